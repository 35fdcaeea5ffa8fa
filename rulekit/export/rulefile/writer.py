"""A rule set as the text of a rule file. Lines are written directly: PyYAML's dumper is many times slower."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulekit.export.rulefile.fingerprints import SPLIT_FIGURES, Fingerprints, fingerprint, of_classes
from rulekit.export.rulefile.syntax import flow, pairs
from rulekit.export.wording import bits
from rulekit.model.columns import Column
from rulekit.model.evidence import Branch, Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, Rule, RuleSet

FORMAT = 1
OP_KEYS = {"<=": "at_most", ">": "above", "in": "in", "not in": "not_in"}
TEXT_KEYS = ("name", "note", "action")

HEADER = """\
# The first rule whose conditions all hold decides; if none does, the default decides.
# You can change, reorder, add and delete rules, and give any a name, a note or an action.
# Tests: at_most, above, in, not_in, missing. A missing value passes only with or_missing: true.
# Gains, rows, confidence and lift are for reading. Loading drops those that an edit has made untrue."""


def write(ruleset: RuleSet) -> str:
    lines = [HEADER, f"format: {FORMAT}", f"target: {flow(ruleset.target.name)}"]
    lines += _section("rules", list(_rule_lines(ruleset)))
    lines += ["default:", *_outcome_lines(ruleset.default, "  "), ""]
    lines.append(f"classes: {flow(_column_fields(ruleset.target))}")
    if ruleset.positive is not None:
        lines.append(f"positive: {flow(ruleset.positive)}")
    lines += _section(
        "columns", [f"  - {flow({'name': c.name} | _column_fields(c))}" for c in ruleset.columns]
    )
    if ruleset.options:
        lines += ["options:", *(f"  {pairs({name: value})}" for name, value in ruleset.options.items())]
    if ruleset.notices:
        notices = (_given(code=n.code, column=n.column, details=n.details or None) for n in ruleset.notices)
        lines += ["notices:", *(f"  - {flow(notice)}" for notice in notices)]
    if any(ruleset.totals) or any(ruleset.tree.counts):
        lines += ["", "# What was measured. Leave this as it is when you edit the rules.", "evidence:"]
        lines += _evidence_lines(ruleset)
    return "\n".join(lines) + "\n"


def _section(key: str, lines: Sequence[str]) -> list[str]:
    return [f"{key}:", *lines] if lines else [f"{key}: []"]


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None and value is not False}


def _column_fields(column: Column) -> dict[str, Any]:
    return _given(
        type=column.type,
        categories=column.categories,
        ordered=column.ordered,
        declared=column.declared,
        special=column.special or None,
        spellings=list(column.spellings.items()) or None,
        zoned=column.zoned,
    )


def _test_text(test: Predicate) -> str:
    if test.op in OP_KEYS:
        text = f"{OP_KEYS[test.op]}: {flow(test.values if test.threshold is None else test.threshold)}"
    else:
        text = f"missing: {flow(test.op == 'is missing')}"
    return f"{text}, or_missing: true" if test.or_missing else text


def _condition_line(condition: Condition) -> str:
    text = f"column: {flow(condition.column)}, {_test_text(condition)}"
    if split := condition.split:
        decided_by = "first_split" if split.origin == "forced" else split.decided_by
        text += f", gain: {bits(split.gain)}, gain_ratio: {bits(split.gain_ratio)}"
        text += f", decided_by: {decided_by}, split: {split.id}"
    return f"      - {{{text}}}"


def _rule_lines(ruleset: RuleSet) -> Iterator[str]:
    written: dict[tuple, str] = {}  # leaf rules repeat the conditions near the root
    for rule in ruleset.rules:
        yield f"  - id: {flow(rule.id)}\n    if:"
        for c in rule.conditions:
            key = (c.column, c.op, c.threshold, c.values, c.or_missing, c.split and c.split.id)
            yield written.get(key) or written.setdefault(key, _condition_line(c))
        yield from _outcome_lines(rule, "    ")


def _outcome_lines(rule: Rule, indent: str) -> Iterator[str]:
    yield f"{indent}then: {flow(rule.outcome)}"
    for key in TEXT_KEYS:
        if (text := getattr(rule, key)) is not None:
            yield f"{indent}{key}: {flow(text)}"
    if (figures := rule.figures) is not None:
        yield f"{indent}rows: {figures.rows}"
        if figures.rows:
            yield f"{indent}confidence: {bits(figures.confidence)}\n{indent}lift: {figures.lift:.2f}"


def _evidence_lines(ruleset: RuleSet) -> Iterator[str]:
    prints, tree = Fingerprints(ruleset), ruleset.tree
    made_for = prints.of_ruleset(ruleset.exclusive)
    yield f"  for: {flow(made_for)}\n  exclusive: {flow(ruleset.exclusive)}\n  counts: {flow(ruleset.totals)}"
    yield f"  root: {{counts: {flow(tree.counts)}, then: {flow(tree.outcome)}}}"
    yield f"  check: {flow(of_classes(ruleset.target, ruleset.totals, tree.counts))}"
    if scores := ruleset.validation:
        fields = {key: getattr(scores, key) for key in ("method", "folds", "confusion", "baseline_hits")}
        yield f"  validation: {flow(fields | {'check': fingerprint(made_for, *fields.values())})}"
    yield "  rules:"
    for rule, key in zip(ruleset.all_rules, prints.of_rules(ruleset.exclusive), strict=True):
        yield f"    - {_record_text(rule, key, made_for, prints)}"
    yield "  splits:" if tree.splits else "  splits: []"
    parents: dict[int | None, str] = {}
    for split in tree.splits:
        check = prints.of_split(split, parents.get(split.id, ""))
        parents.update((branch.child, check) for branch in split.branches)
        yield from _split_lines(split, check)


def _record_text(rule: Rule, key: str, made_for: str, prints: Fingerprints) -> str:
    counts = rule.figures.counts if rule.figures else None
    unseen = rule.unseen
    effects = [condition.effect for condition in rule.conditions]
    record = _given(
        id=rule.id,
        counts=counts,
        unseen=unseen and {"counts": unseen.counts, "confidence": unseen.confidence, "lift": unseen.lift},
        effects=effects if any(effects) else None,
        cites=" ".join(prints.of_citation(c, c.split.id) for c in rule.conditions if c.split) or None,
    )
    return flow(record | {"for": key, "check": fingerprint(made_for, key, counts, unseen and unseen.counts)})


def _branch_text(branch: Branch) -> str:
    text = f"{_test_text(branch.test)}, counts: {flow(branch.counts)}"
    if branch.weights != branch.counts:
        text += f", weights: {flow(branch.weights)}"
    text += f", then: {flow(branch.outcome)}"
    return text if branch.child is None else f"{text}, split: {branch.child}"


def _split_lines(split: Split, check: str) -> Iterator[str]:
    yield f"    - id: {split.id}\n      column: {flow(split.column)}\n      branches:"
    for branch in split.branches:
        yield f"        - {{{_branch_text(branch)}}}"
    fields = {name: getattr(split, name) for name in SPLIT_FIGURES} | _given(
        decided_by=split.decided_by,
        average_gain=split.average_gain,
        missing=split.missing,
        missing_weights=split.missing_weights if any(split.missing_weights) else None,
        empty=split.empty or None,
        origin=split.origin != "best" and split.origin,
        binned=split.binned,
        more_rivals=split.more_rivals or None,
    )
    for key, value in fields.items():
        yield f"      {key}: {flow(value)}"
    if split.rivals:
        yield "      rivals:" + "  # column, gain, penalty, split_info, gain_ratio, why it lost" * (
            split.id == 1
        )
        for rival in split.rivals:
            yield f"        - {flow(rival)}"
    if split.cuts:
        yield f"      cuts: {flow(tuple(split.cuts))}"
    yield f"      check: {flow(check)}"
