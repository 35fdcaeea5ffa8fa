"""How values, figures and conditions are put into words, for every export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from math import floor, log10
from typing import Any, Literal, NamedTuple

from rulekit.model.columns import Column, Value, format_value
from rulekit.model.evidence import Split
from rulekit.model.figures import Division
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, Rule, RuleSet, clauses

LISTED_VALUES = 50  # a printed condition counts the rest; the rule file and to_frame hold them all
LISTED_TIES = 3
ROUND_STEP, ROUND_FROM = 5, 10  # a whole number that is a multiple of the one and at least the other is round

# Controls, line separators, direction overrides and lone surrogates: a terminal would obey or refuse them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Text that could be mistaken for nothing, for several values or for the words around it.
_AMBIGUOUS = re.compile(r'^$|^\s|\s$|[,"]|^(missing$|not |one of )|\(or missing\)| AND ')


def printable(text: str) -> str:
    """Text with each control character spelled as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def value_text(value: Value) -> str:
    """A value as it stands in a sentence: in quotes only where it could be misread."""
    text = format_value(value)
    if _AMBIGUOUS.search(text) or _UNPRINTABLE.search(text):
        return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    return text


def with_unit(number: str, unit: str | None) -> str:
    return number if unit is None else number + unit if unit == "%" else f"{number} {printable(unit)}"


def limit_text(value: Value, column: Column) -> str:
    """A threshold on the scale that its column is written in: 5%, and not 0.05."""
    text, unit = format_value(value), column.notation.unit
    return with_unit(f"{Decimal(text).scaleb(2).normalize():f}" if unit == "%" else text, unit)


def _decimals(distance: float, least: int) -> int:
    """Enough decimals to show two digits of a small distance, so that it does not read as zero."""
    return max(least, 1 - floor(log10(distance))) if 0 < distance < 1 else least


def percent(share: float | None) -> str:
    """One decimal, and more close to the ends: only none is 0.0% and only all is 100.0%."""
    if share is None:
        return "-"
    points = round(100 * share, 10)
    digits = f"{points:.{_decimals(points if points < 1 else 10 * (100 - points), 1)}f}".rstrip("0")
    return f"{digits}0%" if digits.endswith(".") else f"{digits}%"


def bits(figure: float) -> str:
    """A gain or a gain ratio."""
    return f"{figure:.{_decimals(abs(figure), 4) if abs(figure) < 0.0001 else 4}f}"


def count_text(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Sequence[Value], limit: int | None = None) -> str:
    shown = values[:limit]
    more = f" and {len(values) - len(shown):,} more" if len(shown) < len(values) else ""
    return ", ".join(map(value_text, shown)) + more


def rate_text(count: int, rows: int) -> str:
    return f"{percent(count / rows)} ({count:,} of {rows:,})" if rows else "-"


def amount_text(amount: float | None) -> str:
    """A sum or a mean: whole from a thousand, and to four digits below."""
    if amount is None:
        return "-"
    return f"{amount:,.0f}" if 1000 <= abs(amount) < 1e15 else f"{amount:,.4g}"


def interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{percent(low).removesuffix('%')}-{percent(high)}"


Shape = Literal[
    "missing",
    "known",
    "anything",
    "in",
    "not_in",
    # Numbers: one end, then both.
    "above",
    "at_least",
    "at_most",
    "below",
    "above_at_most",
    "above_below",
    "from_to",
    "at_least_below",
    "exactly",
    # Dates and times, likewise.
    "after",
    "since",
    "until",
    "before",
    "after_until",
    "after_before",
    "since_until",
    "since_before",
]


@dataclass(frozen=True)
class Clause:
    """What there is to say about a test or a range, in any language. Its shape names the phrase for it."""

    shape: Shape
    values: tuple[Value, ...] = ()
    low: Value | None = None
    high: Value | None = None
    but_codes: tuple[int | float, ...] = ()  # special codes that lie in the range, and yet fail it
    or_missing: bool = False
    withheld: int = 0  # rare values that a tree's test has besides `values`


def clause_of(tests: Sequence[Predicate], column: Column) -> Clause:
    """One test, or a range as `clauses` pairs it."""
    test = tests[0]
    or_missing = all(each.or_missing for each in tests)
    if test.op == "is missing":
        return Clause("missing")
    if test.op == "is not missing":
        return Clause("anything" if or_missing else "known")
    if test.op in ("in", "not in"):
        shape: Shape = "in" if test.op == "in" else "not_in"
        return Clause(shape, test.values, or_missing=or_missing, withheld=test.withheld)
    by_op = {each.op: each for each in tests}
    codes = tuple(code for code in column.special if all(_is_within(code, each) for each in tests))
    return replace(_range(by_op.get(">"), by_op.get("<="), column), but_codes=codes, or_missing=or_missing)


def _is_within(code: float, test: Predicate) -> bool:
    threshold: Any = test.threshold
    return code > threshold if test.op == ">" else code <= threshold


# The shape for numbers and the one for dates, by how the lower and the upper end compare.
_RANGES: dict[tuple[str, str], tuple[Shape, Shape]] = {
    (">", ""): ("above", "after"),
    (">=", ""): ("at_least", "since"),
    ("", "<="): ("at_most", "until"),
    ("", "<"): ("below", "before"),
    (">", "<="): ("above_at_most", "after_until"),
    (">", "<"): ("above_below", "after_before"),
    (">=", "<="): ("from_to", "since_until"),
    (">=", "<"): ("at_least_below", "since_before"),
}


def _range(lower: Predicate | None, upper: Predicate | None, column: Column) -> Clause:
    (low_sign, low), (high_sign, high) = _end(lower), _end(upper)
    if column.type == "integer" and low_sign == ">" and low % 1 == 0:
        # "At least 4" reads better than "above 3", but "above 1850" better than "at least 1851".
        is_round = low % ROUND_STEP == 0 and abs(low) >= ROUND_FROM
        if not is_round or (high_sign, high) == ("<=", low + 1):
            low_sign, low = ">=", int(low) + 1
    for_numbers, for_dates = _RANGES[low_sign, high_sign]
    if column.type in ("date", "datetime"):
        return Clause(for_dates, low=low, high=high)
    return Clause("exactly" if for_numbers == "from_to" and low == high else for_numbers, low=low, high=high)


def _end(test: Predicate | None) -> tuple[str, Any]:
    """The sign and the value of one end of a range, as it was written."""
    if test is None:
        return "", None
    if test.limit is None:
        return test.op, test.threshold
    return (">=" if test.op == ">" else "<"), test.limit


# The short form, for the terminal and for comments. The report has whole words, in templates/wording.
_PHRASES: dict[Shape, str] = {
    "missing": "{column} is missing",
    "known": "{column} is not missing",
    "anything": "{column} is anything",
    "in": "{column} is {values}",
    "not_in": "{column} is not {values}",
    "above": "{column} > {low}",
    "at_least": "{column} >= {low}",
    "at_most": "{column} <= {high}",
    "below": "{column} < {high}",
    "above_at_most": "{low} < {column} <= {high}",
    "above_below": "{low} < {column} < {high}",
    "from_to": "{low} <= {column} <= {high}",
    "at_least_below": "{low} <= {column} < {high}",
    "exactly": "{column} = {low}",
    "after": "{column} is after {low}",
    "since": "{column} is {on} or after {low}",
    "until": "{column} is {on} or before {high}",
    "before": "{column} is before {high}",
    "after_until": "{column} is after {low} and {on} or before {high}",
    "after_before": "{column} is after {low} and before {high}",
    "since_until": "{column} is {on} or after {low} and {on} or before {high}",
    "since_before": "{column} is {on} or after {low} and before {high}",
}


def clause_text(
    tests: Sequence[Predicate], column: Column, limit: int | None = None, *, units: bool = False
) -> str:
    """One test, or a range as `clauses` pairs it. `limit` shortens a long list of values.

    With `units`, thresholds are as the table writes them, for readers who never see the stored numbers.
    """

    def end(value: Value | None) -> str:
        if value is None:
            return ""
        return limit_text(value, column) if units else format_value(value)

    clause = clause_of(tests, column)
    text = _PHRASES[clause.shape].format(
        column=printable(column.name),
        values=_members_text(clause, limit),
        low=end(clause.low),
        high=end(clause.high),
        on="on" if column.type == "date" else "at",
    )
    if clause.but_codes:
        noun = "code" if len(clause.but_codes) == 1 else "codes"
        text += f" (except the {noun} {listed(clause.but_codes)})"
    return f"{text} (or missing)" if clause.or_missing else text


def _members_text(clause: Clause, limit: int | None) -> str:
    if not clause.withheld:
        return ("one of " if len(clause.values) != 1 else "") + listed(clause.values, limit)
    if not clause.values:
        return "a rare value" if clause.withheld == 1 else f"one of {clause.withheld:,} rare values"
    return f"one of {listed(clause.values, limit)} and {count_text(clause.withheld, 'rare value')}"


def read_out(conditions: Sequence[Condition]) -> list[tuple[Condition, ...]]:
    """A rule's clauses. Figures that were counted condition by condition hold only in that order, so the two
    ends of a range are then not brought together.
    """
    if any(condition.division for condition in conditions):
        return [(condition,) for condition in conditions]
    return clauses(conditions)


def conditions_text(rule: Rule, ruleset: RuleSet, limit: int | None = None) -> str:
    """All of a rule's conditions on one line."""
    groups = read_out(rule.conditions)
    return " AND ".join(clause_text(group, ruleset.by_name[group[0].column], limit) for group in groups)


def outcome_text(target: Column, outcome: Value) -> str:
    """The conclusion of a rule or a leaf."""
    if target.above is not None:
        return f"{printable(target.name)} {'>' if outcome else '<='} {format_value(target.above)}"
    return f"{printable(target.name)} = {value_text(outcome)}"


def positive_text(ruleset: RuleSet) -> str:
    """The positive class. A bare 1 or true would say nothing, and gets its column."""
    if ruleset.positive is None:
        return ""
    text = value_text(ruleset.positive)
    is_word = isinstance(ruleset.positive, str) and len(text) > 1 and not text[0].isdigit()
    return text if is_word else outcome_text(ruleset.target, ruleset.positive)


class PositiveWords(NamedTuple):
    """The positive class in running text. One that is not a word is called positive, and defined once."""

    adjective: str  # 12% yes
    noun: str  # 40% of yes caught
    defined: str  # the adjective where it is first used


def positive_words(ruleset: RuleSet) -> PositiveWords:
    text = positive_text(ruleset)
    if ruleset.positive is None or text == value_text(ruleset.positive):
        return PositiveWords(text, text, text)
    return PositiveWords("positive", "positives", f"positive ({text})")


def weighs_classes(ruleset: RuleSet) -> bool:
    """Whether some mistakes were to count for more than others, so that accuracy is not the figure to quote."""
    return any(ruleset.options.get(name) for name in ("class_weight", "costs"))


def is_for_flagging(ruleset: RuleSet) -> bool:
    """Whether the rules are judged by what they flag and catch, as are knock-out rules written by hand."""
    knocks_out = "style" not in ruleset.options and ruleset.default.outcome != ruleset.positive
    return ruleset.positive is not None and (
        ruleset.style == "policy" or weighs_classes(ruleset) or knocks_out
    )


def dated_columns(rule: Rule, ruleset: RuleSet) -> list[str]:
    """The columns that a rule compares with a fixed date, and that make it age."""
    compared = dict.fromkeys(c.column for c in rule.conditions if c.threshold is not None)
    return [name for name in compared if ruleset.by_name[name].type in ("date", "datetime")]


_SPLIT_ORIGINS = {
    "forced": "set by first_split",
    "raised": "raised by pruning",
    "lookahead": "chosen together with the next split",
}


def evidence_text(split: Split | None) -> str:
    """A split's gain and gain ratio, which of them decided, and any tie."""
    if split is None:
        return "written by hand, no gain measured"
    return ", ".join([_gains_text(split), *split_remarks(split)])


def condition_evidence(condition: Condition) -> str:
    """A condition's own gain, gain ratio and rows, and the split that found it."""
    split, own = condition.split, condition.evidence
    if own is None:
        if split is None:
            return evidence_text(None) if condition.origin == "written" else "no gain measured"
        return f"from split {split.id}, which had {evidence_text(split)}"
    parts = [_gains_text(own), count_text(own.rows, "row")]
    if split is not None:
        parts += [f"split {split.id}", *split_remarks(split, listed_ties=1)]
    return ", ".join(parts)


def _gains_text(measured: Split | Division) -> str:
    figures = {"gain": f"gain {bits(measured.gain)}", "gain_ratio": f"gain ratio {bits(measured.gain_ratio)}"}
    if isinstance(measured, Split) and measured.origin in ("best", "raised"):
        figures[measured.decided_by] += " (decided)"
    return ", ".join(figures.values())


def split_remarks(split: Split, listed_ties: int = LISTED_TIES) -> list[str]:
    remarks = [_SPLIT_ORIGINS[split.origin]] if split.origin in _SPLIT_ORIGINS else []
    if ties := split.ties:
        remarks.append(f"tied with {listed(ties, listed_ties)}")
    return remarks
