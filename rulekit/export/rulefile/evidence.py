"""Gives a file's rules the stored figures that are still true of them, and no others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rulekit.export.rulefile.columns import as_member
from rulekit.export.rulefile.fingerprints import ORIGIN_MARKS, Fingerprints, of_classes
from rulekit.export.rulefile.measures import read_distributions, read_periods, read_trade_off, read_validation
from rulekit.export.rulefile.numbers import as_counts, padded
from rulekit.export.rulefile.records import Record
from rulekit.export.rulefile.splits import read_splits
from rulekit.export.rulefile.syntax import Fields, as_fields, as_flag, as_text, each
from rulekit.model.evidence import Split, Tree
from rulekit.model.regions import overlaps
from rulekit.model.ruleset import Condition, Origin, Rule, RuleSet
from rulekit.notices import Notice

EVIDENCE_KEYS = (
    *("for", "exclusive", "counts", "root", "check"),
    *("validation", "trade_off", "periods", "distributions", "rules", "splits"),
)
ABOUT_THE_RULES = ("one_class", "no_columns", "no_pattern", "segments")  # notices that an edit can falsify
EDITED = Notice("edited")


def with_evidence(
    ruleset: RuleSet, claims: Sequence[Sequence[Any]], evidence: Fields | None, version: int
) -> RuleSet:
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
    entries = evidence.read("rules", each(as_fields))
    records = [Record.read(position, entry, made_for) for position, entry in enumerate(entries)]
    matched = _match(records, list(prints.of_rules(was_exclusive)))
    exclusive = was_exclusive and (untouched or _still_exclusive(ruleset, matched))

    # Format 1 did not record origins. Its leaf rules were its only exclusive ones.
    citations = _Citations(records, tree, prints, "path" if version == 1 and was_exclusive else "tree")
    rules = []
    for rule, split_ids, record in zip(ruleset.all_rules, claims, matched, strict=True):
        rule = replace(rule, conditions=citations.conditions(rule, split_ids, record))
        if record is not None:
            rule = record.with_figures(rule, ruleset.target.codes[rule.outcome], totals)
            # These depend on every rule above, which the record of an exclusive rule does not vouch for.
            if untouched or not was_exclusive or (exclusive and all(matched)):
                rule = _with_divisions(rule, record, classes)
        rules.append(rule)

    ruleset = replace(
        ruleset,
        rules=tuple(rules[:-1]),
        default=rules[-1],
        totals=totals,
        tree=tree,
        exclusive=exclusive,
        distributions=evidence.optional(
            "distributions", partial(read_distributions, ruleset=ruleset, prints=prints), ()
        ),
    )
    if same_rules := all(matched):
        ruleset = _with_whole_list(ruleset, evidence, [record for record in matched if record], prints)
    return ruleset if untouched else _marked(ruleset, same_rules=same_rules)


def _marked(ruleset: RuleSet, *, same_rules: bool) -> RuleSet:
    kept = (n for n in ruleset.notices if n != EDITED and (same_rules or n.code not in ABOUT_THE_RULES))
    return replace(ruleset, notices=(*kept, EDITED))


def _match(records: Sequence[Record], keys: Sequence[str]) -> list[Record | None]:
    """The record that was measured for each rule as it now stands, if there is one."""
    by_key = {record.key: record for record in records if record.intact}
    return [by_key.pop(key, None) for key in keys]  # popped, so that a copy of a rule counts as a new one


def _still_exclusive(ruleset: RuleSet, matched: list[Record | None]) -> bool:
    """Also takes the record from each rule that a changed one above it can now take rows from."""
    changed = [position for position, record in enumerate(matched[:-1]) if record is None]
    later = overlaps(ruleset, changed)
    for position in later:
        matched[position] = None
    return not later


def _with_divisions(rule: Rule, record: Record, classes: int) -> Rule:
    if "effects" not in record.measured and "divisions" not in record.measured:
        return rule
    count = len(rule.conditions)
    measured = zip(rule.conditions, record.effects(count), record.divisions(count, classes), strict=True)
    return replace(rule, conditions=tuple(replace(c, effect=e, division=d) for c, e, d in measured))


def _with_whole_list(
    ruleset: RuleSet, evidence: Fields, records: Sequence[Record], prints: Fingerprints
) -> RuleSet:
    """Adds what depends on every rule. `records` has the one of each rule, so none has changed."""
    made_for, classes = evidence.read("for", as_text), len(ruleset.classes)
    ids = {record.id: rule.id for record, rule in zip(records, ruleset.all_rules, strict=True)}
    rules = tuple(
        replace(rule, coverage=coverage) if (coverage := record.coverage(ids, classes)) else rule
        for rule, record in zip(ruleset.rules, records, strict=False)
    )
    ruleset = replace(ruleset, rules=rules)
    about = prints.of_positive(made_for)
    if fields := evidence.optional("validation", as_fields):
        ruleset = replace(ruleset, validation=read_validation(fields, made_for, about, classes))
    if fields := evidence.optional("trade_off", as_fields):
        ruleset = replace(ruleset, trade_off=read_trade_off(fields, about))
    if fields := evidence.optional("periods", as_fields):
        positions = [record.position for record in records]
        ruleset = replace(ruleset, periods=read_periods(fields, made_for, positions, classes))
    return ruleset


class _Citations:
    """A condition keeps its split if it stood, as it is now, in the same rule when the file was saved."""

    def __init__(self, records: Sequence[Record], tree: Tree, prints: Fingerprints, unmarked: Origin) -> None:
        self._splits, self._prints = tree.by_id, prints
        self._origins = {mark: origin for origin, mark in ORIGIN_MARKS.items()} | {"": unmarked}
        self._by_id = {record.id: self._parsed(record.cites) for record in records}
        # These find a rule whose id alone was changed.
        self._by_cites = {tuple(cited): cited for cited in self._by_id.values()}

    def _parsed(self, cites: str) -> dict[str, Origin]:
        marked = (cite.partition("/") for cite in cites.split())
        return {cite: self._origins.get(mark, "tree") for cite, _, mark in marked}

    def conditions(
        self, rule: Rule, split_ids: Sequence[Any], record: Record | None
    ) -> tuple[Condition, ...]:
        cites = list(map(self._prints.of_citation, rule.conditions, split_ids))
        if record is not None:
            saved = self._parsed(record.cites)
        else:
            saved = self._by_cites.get(tuple(cites)) or self._by_id.get(rule.id, {})
        is_leaf = record is not None and "counts" in record.measured
        return tuple(
            _cited(condition, self._splits.get(split_id), saved.get(cite), is_leaf)
            for condition, split_id, cite in zip(rule.conditions, split_ids, cites, strict=True)
        )


def _cited(test: Condition, split: Split | None, origin: Origin | None, is_leaf: bool) -> Condition:
    if split is None or origin is None:
        return test
    if origin == "path" and not is_leaf:  # the split's rows are no longer the rule's own
        origin = "tree"
    return Condition(*test.key, split, origin=origin, limit=test.limit)
