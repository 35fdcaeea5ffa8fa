"""A rule set as the text of a rule file. Lines are written directly: PyYAML's dumper is many times slower."""

from collections.abc import Iterator, Sequence

from rulekit.export.rulefile.columns import column_fields
from rulekit.export.rulefile.conditions import flow_test
from rulekit.export.rulefile.fingerprints import SPLIT_FIGURES, Fingerprints, of_classes
from rulekit.export.rulefile.measures import measure_lines
from rulekit.export.rulefile.records import record_fields
from rulekit.export.rulefile.syntax import flow, given, pairs
from rulekit.export.wording import bits
from rulekit.model.evidence import Branch, Split
from rulekit.model.ruleset import REMARKS, Condition, Rule, RuleSet

FORMAT = 2

HEADER = """\
# The first rule whose conditions all hold decides; if none does, the default decides.
# You can change, reorder, add and delete rules, and give any a name, a note or an action.
# Tests: at_most, above, at_least, below, in, not_in, missing. A missing value passes only with or_missing: true.
# Rows, gains, rates, confidence and lift are for reading. Loading drops those that an edit has made untrue."""


def write(ruleset: RuleSet) -> str:
    lines = [HEADER, f"format: {FORMAT}", f"target: {flow(ruleset.target.name)}"]
    lines += _section("rules", list(_rule_lines(ruleset)))
    lines += ["default:", *_outcome_lines(ruleset.default, ruleset, "  "), ""]
    lines.append(f"classes: {flow(column_fields(ruleset.target))}")
    if ruleset.positive is not None:
        lines.append(f"positive: {flow(ruleset.positive)}")
    lines += _section(
        "columns", [f"  - {flow({'name': c.name} | column_fields(c))}" for c in ruleset.columns]
    )
    if ruleset.options:
        lines += ["options:", *(f"  {pairs({name: value})}" for name, value in ruleset.options.items())]
    if ruleset.notices:
        notices = (given(code=n.code, column=n.column, details=n.details or None) for n in ruleset.notices)
        lines += ["notices:", *(f"  - {flow(notice)}" for notice in notices)]
    if any(ruleset.totals) or any(ruleset.tree.counts):
        lines += ["", "# What was measured. Leave this as it is when you edit the rules.", "evidence:"]
        lines += _evidence_lines(ruleset)
    return "\n".join(lines) + "\n"


def _section(key: str, lines: Sequence[str]) -> list[str]:
    return [f"{key}:", *lines] if lines else [f"{key}: []"]


def _condition_line(condition: Condition) -> str:
    text = f"column: {flow(condition.column)}, {flow_test(condition)}"
    if (own := condition.evidence) is not None:
        text += f", rows: {own.rows}, gain: {bits(own.gain)}, gain_ratio: {bits(own.gain_ratio)}"
    if (split := condition.split) is not None:
        if split.origin not in ("imported", "lookahead"):
            text += f", decided_by: {'first_split' if split.origin == 'forced' else split.decided_by}"
        text += f", split: {split.id}"
    return f"      - {{{text}}}"


def _rule_lines(ruleset: RuleSet) -> Iterator[str]:
    written: dict[tuple, str] = {}  # leaf rules repeat the conditions near the root
    for rule in ruleset.rules:
        yield f"  - id: {flow(rule.id)}\n    if:"
        for c in rule.conditions:
            key = (c.key, c.limit, c.split and c.split.id, c.origin, c.division)
            yield written.get(key) or written.setdefault(key, _condition_line(c))
        yield from _outcome_lines(rule, ruleset, "    ")


def _outcome_lines(rule: Rule, ruleset: RuleSet, indent: str) -> Iterator[str]:
    yield f"{indent}then: {flow(rule.outcome)}"
    for key in REMARKS:
        if (text := getattr(rule, key)) is not None:
            yield f"{indent}{key}: {flow(text)}"
    if rule.kept:
        yield f"{indent}kept: true"
    if (figures := rule.figures) is not None:
        yield f"{indent}rows: {figures.rows}"
    if figures is not None and figures.rows:
        if ruleset.positive is not None and ruleset.style in ("ranked", "policy"):
            yield f"{indent}rate: {bits(figures.counts[ruleset.target.codes[ruleset.positive]] / figures.rows)}"
        yield f"{indent}confidence: {bits(figures.confidence)}\n{indent}lift: {figures.lift:.2f}"
    if rule.fragile:
        yield f"{indent}fragile: true"


def _evidence_lines(ruleset: RuleSet) -> Iterator[str]:
    prints, tree = Fingerprints(ruleset), ruleset.tree
    made_for = prints.of_ruleset(ruleset.exclusive)
    yield f"  for: {flow(made_for)}\n  exclusive: {flow(ruleset.exclusive)}\n  counts: {flow(ruleset.totals)}"
    yield f"  root: {{counts: {flow(tree.counts)}, then: {flow(tree.outcome)}}}"
    yield f"  check: {flow(of_classes(ruleset.target, ruleset.totals, tree.counts))}"
    yield from measure_lines(ruleset, made_for, prints)
    yield "  rules:"
    for rule, key in zip(ruleset.all_rules, prints.of_rules(ruleset.exclusive), strict=True):
        yield f"    - {flow(record_fields(rule, prints.of_citations(rule), key, made_for))}"
    yield "  splits:" if tree.splits else "  splits: []"
    parents: dict[int | None, str] = {}
    for split in tree.splits:
        check = prints.of_split(split, parents.get(split.id, ""))
        parents.update((branch.child, check) for branch in split.branches)
        yield from _split_lines(split, check)


def _branch_text(branch: Branch) -> str:
    text = flow_test(branch.test)
    if branch.test.withheld:
        text += f", withheld: {branch.test.withheld}"
    text += f", counts: {flow(branch.counts)}"
    if branch.weights != branch.counts:
        text += f", weights: {flow(branch.weights)}"
    text += f", then: {flow(branch.outcome)}"
    return text if branch.child is None else f"{text}, split: {branch.child}"


def _split_lines(split: Split, check: str) -> Iterator[str]:
    yield f"    - id: {split.id}\n      column: {flow(split.column)}\n      branches:"
    for branch in split.branches:
        yield f"        - {{{_branch_text(branch)}}}"
    fields = {name: getattr(split, name) for name in SPLIT_FIGURES} | given(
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
