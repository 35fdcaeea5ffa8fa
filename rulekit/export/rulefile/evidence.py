"""Gives a file's rules the stored figures that are still true of them, and no others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rulekit.export.rulefile.columns import as_member
from rulekit.export.rulefile.fingerprints import Fingerprints, fingerprint, of_classes
from rulekit.export.rulefile.splits import as_count, as_counts, as_figure, as_row, padded, read_splits
from rulekit.export.rulefile.syntax import Fields, as_fields, as_flag, as_plain, as_text, each
from rulekit.model.evidence import Tree
from rulekit.model.metrics import Validation
from rulekit.model.regions import overlaps
from rulekit.model.ruleset import Condition, Effect, Figures, Rule, RuleSet
from rulekit.notices import Notice

EVIDENCE_KEYS = ("for", "exclusive", "counts", "root", "check", "validation", "rules", "splits")
RECORD_KEYS = ("id", "counts", "unseen", "effects", "cites", "for", "check")
VALIDATION_KEYS = ("method", "folds", "confusion", "baseline_hits", "check")
ABOUT_THE_RULES = ("one_class", "no_columns", "no_pattern", "segments")  # notices that an edit can falsify
EDITED = Notice("edited")


def with_evidence(ruleset: RuleSet, claims: Sequence[Sequence[Any]], evidence: Fields | None) -> RuleSet:
    """`claims` has, for each condition of each rule, the id of the split that its line names."""
    if evidence is None:  # written by hand or, if it has notices, learned and stripped of its evidence
        return _marked(ruleset, same_rules=False) if ruleset.notices else ruleset
    root = evidence.allow(EVIDENCE_KEYS).read("root", as_fields).allow(("counts", "then"))
    totals, root_counts = evidence.read("counts", as_counts), root.read("counts", as_counts)
    if evidence.read("check", as_text) != of_classes(ruleset.target, totals, root_counts):
        return _marked(ruleset, same_rules=False)

    prints, classes = Fingerprints(ruleset), len(ruleset.classes)
    made_for, was_exclusive = evidence.read("for", as_text), evidence.read("exclusive", as_flag)
    untouched = prints.of_ruleset(was_exclusive) == made_for
    totals = padded(totals, classes, 0)
    tree = Tree(
        ruleset.target,
        ruleset.columns,
        padded(root_counts, classes, 0),
        root.read("then", partial(as_member, ruleset.target)),
        read_splits(evidence.optional("splits", each(as_fields), ()), ruleset, prints),
    )
    records = [record.allow(RECORD_KEYS) for record in evidence.read("rules", each(as_fields))]
    by_key = {record.read("for", as_text): record for record in records if _is_intact(record, made_for)}
    # Popped, so that a copy of a rule counts as a new one.
    matched = [by_key.pop(key, None) for key in prints.of_rules(was_exclusive)]
    exclusive = was_exclusive and (untouched or _still_exclusive(ruleset, matched))

    citations = _Citations(
        records, tree, prints, "path" if ruleset.options.get("style") == "leaves" else "tree"
    )
    rules = []
    for rule, split_ids, record in zip(ruleset.all_rules, claims, matched, strict=True):
        # Effects depend on every rule above, which the record of an exclusive rule does not vouch for.
        effects = (
            record.optional("effects", each(_as_effect))
            if record and (untouched or not was_exclusive)
            else None
        )
        rule = replace(rule, conditions=citations.conditions(rule, split_ids, effects))
        rules.append(rule if record is None else _with_figures(rule, record, ruleset, totals))

    same_rules = all(matched)
    validation = evidence.optional("validation", as_fields)
    ruleset = replace(
        ruleset,
        rules=tuple(rules[:-1]),
        default=rules[-1],
        totals=totals,
        tree=tree,
        exclusive=exclusive,
        validation=_read_validation(validation, made_for, classes) if validation and same_rules else None,
    )
    return ruleset if untouched else _marked(ruleset, same_rules=same_rules)


def _marked(ruleset: RuleSet, *, same_rules: bool) -> RuleSet:
    kept = (n for n in ruleset.notices if n != EDITED and (same_rules or n.code not in ABOUT_THE_RULES))
    return replace(ruleset, notices=(*kept, EDITED))


def _is_intact(record: Fields, made_for: str) -> bool:
    unseen = record.optional("unseen", as_fields)
    counts = (record.optional("counts", as_counts), unseen and unseen.read("counts", as_counts))
    return record.read("check", as_text) == fingerprint(made_for, record.read("for", as_text), *counts)


def _still_exclusive(ruleset: RuleSet, matched: list[Fields | None]) -> bool:
    """Also takes the record from each rule that a changed one above it can now take rows from."""
    changed = [position for position, record in enumerate(matched[:-1]) if record is None]
    later = overlaps(ruleset, changed)
    for position in later:
        matched[position] = None
    return not later


class _Citations:
    """A condition keeps its split if it stood, as it is now, in the same rule when the file was saved."""

    def __init__(self, records: Sequence[Fields], tree: Tree, prints: Fingerprints, origin: Any) -> None:
        self._origin = origin
        self._by_id = {
            record.read("id", as_text): record.optional("cites", as_text, "") for record in records
        }
        self._whole = set(self._by_id.values())  # finds a rule whose id alone was changed
        self._splits, self._prints = tree.by_id, prints

    def conditions(
        self, rule: Rule, split_ids: Sequence[Any], effects: Sequence[Effect | None] | None
    ) -> tuple[Condition, ...]:
        cites = list(map(self._prints.of_citation, rule.conditions, split_ids))
        saved = set(cites if " ".join(cites) in self._whole else self._by_id.get(rule.id, "").split())
        if effects is None or len(effects) != len(cites):
            effects = [None] * len(cites)
        return tuple(
            Condition(
                c.column,
                c.op,
                c.threshold,
                c.values,
                c.or_missing,
                split,
                effect,
                origin=self._origin if split else "written",
            )
            for c, split_id, cite, effect in zip(rule.conditions, split_ids, cites, effects, strict=True)
            for split in [self._splits.get(split_id) if cite in saved else None]
        )


def _as_effect(node: Any) -> Effect | None:
    return None if as_plain(node) is None else Effect._make(map(as_count, as_row(len(Effect._fields), node)))


def _with_figures(rule: Rule, record: Fields, ruleset: RuleSet, totals: tuple[int, ...]) -> Rule:
    outcome, figures, unseen = ruleset.target.codes[rule.outcome], None, None
    if counts := record.optional("counts", as_counts):
        figures = Figures.of(padded(counts, len(totals), 0), outcome, totals)
    if stored := record.optional("unseen", as_fields):
        counts = padded(
            stored.allow(("counts", "confidence", "lift")).read("counts", as_counts), len(totals), 0
        )
        unseen = Figures(
            counts, counts[outcome], stored.read("confidence", as_figure), stored.read("lift", as_figure)
        )
    return replace(rule, figures=figures, unseen=unseen)


def _read_validation(fields: Fields, made_for: str, classes: int) -> Validation | None:
    method: Any = fields.allow(VALIDATION_KEYS).read("method", as_text)
    folds, confusion = fields.read("folds", as_count), fields.read("confusion", each(as_counts))
    baseline_hits = fields.read("baseline_hits", as_count)
    if fields.read("check", as_text) != fingerprint(made_for, method, folds, confusion, baseline_hits):
        return None
    rows = (*confusion, *[()] * (classes - len(confusion)))
    return Validation(tuple(padded(row, classes, 0) for row in rows), baseline_hits, method, folds)
