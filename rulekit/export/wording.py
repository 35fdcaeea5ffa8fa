"""How values, figures and conditions are put into words, for every export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, log10
from typing import Any, Literal

from rulekit.model.columns import Column, Value, format_value
from rulekit.model.evidence import Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Rule, RuleSet, clauses

LISTED_VALUES = 50  # a printed condition counts the rest; the rule file and to_frame hold them all
LISTED_TIES = 3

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


def interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{percent(low).removesuffix('%')}-{percent(high)}"


Shape = Literal[
    "missing",
    "known",
    "anything",
    "in",
    "not_in",
    "at_most",
    "above",
    "above_at_most",
    "at_least",  # this and the next two are for whole numbers, where "above 3" reads better as "at least 4"
    "from_to",
    "exactly",
    "until",  # this and the next two are for dates and times
    "after",
    "after_until",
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


def clause_of(tests: Sequence[Predicate], column: Column) -> Clause:
    """One test, or a range as `clauses` pairs it."""
    test = tests[0]
    or_missing = all(each.or_missing for each in tests)
    if test.op == "is missing":
        return Clause("missing")
    if test.op == "is not missing":
        return Clause("anything" if or_missing else "known")
    if test.op in ("in", "not in"):
        return Clause("in" if test.op == "in" else "not_in", test.values, or_missing=or_missing)
    thresholds: dict[str, Any] = {each.op: each.threshold for each in tests}
    above, at_most = thresholds.get(">"), thresholds.get("<=")
    codes = tuple(
        code
        for code in column.special
        if (above is None or code > above) and (at_most is None or code <= at_most)
    )
    return replace(_range(above, at_most, column), but_codes=codes, or_missing=or_missing)


def _range(above: Any, at_most: Any, column: Column) -> Clause:
    dated = column.type in ("date", "datetime")
    if above is None:
        return Clause("until" if dated else "at_most", high=at_most)
    if dated:
        return Clause("after" if at_most is None else "after_until", low=above, high=at_most)
    if column.type != "integer" or above % 1 != 0:
        return Clause("above" if at_most is None else "above_at_most", low=above, high=at_most)
    at_least = int(above) + 1
    if at_most is None:
        return Clause("at_least", low=at_least)
    return Clause("exactly" if at_least == at_most else "from_to", low=at_least, high=at_most)


# The short form, for the terminal and for comments. The report has whole words, in templates/wording.
_PHRASES: dict[Shape, str] = {
    "missing": "{column} is missing",
    "known": "{column} is not missing",
    "anything": "{column} is anything",
    "in": "{column} is {values}",
    "not_in": "{column} is not {values}",
    "at_most": "{column} <= {high}",
    "above": "{column} > {low}",
    "above_at_most": "{low} < {column} <= {high}",
    "at_least": "{column} >= {low}",
    "from_to": "{low} <= {column} <= {high}",
    "exactly": "{column} = {low}",
    "until": "{column} is {on} or before {high}",
    "after": "{column} is after {low}",
    "after_until": "{column} is after {low} and {on} or before {high}",
}


def clause_text(tests: Sequence[Predicate], column: Column, limit: int | None = None) -> str:
    """One test, or a range as `clauses` pairs it. `limit` shortens a long list of values."""
    clause = clause_of(tests, column)
    text = _PHRASES[clause.shape].format(
        column=printable(column.name),
        values=("one of " if len(clause.values) != 1 else "") + listed(clause.values, limit),
        low="" if clause.low is None else format_value(clause.low),
        high="" if clause.high is None else format_value(clause.high),
        on="on" if column.type == "date" else "at",
    )
    if clause.but_codes:
        noun = "code" if len(clause.but_codes) == 1 else "codes"
        text += f" (except the {noun} {listed(clause.but_codes)})"
    return f"{text} (or missing)" if clause.or_missing else text


def conditions_text(rule: Rule, ruleset: RuleSet, limit: int | None = None) -> str:
    """All of a rule's conditions on one line."""
    groups = clauses(rule.conditions)
    return " AND ".join(clause_text(group, ruleset.by_name[group[0].column], limit) for group in groups)


def evidence_text(split: Split | None) -> str:
    """The gain and gain ratio behind a condition, which of them decided, and any tie."""
    if split is None:
        return "written by hand, no gain measured"
    figures = {"gain": f"gain {bits(split.gain)}", "gain_ratio": f"gain ratio {bits(split.gain_ratio)}"}
    if split.origin != "forced":
        figures[split.decided_by] += " (decided)"
    parts = list(figures.values())
    if split.origin != "best":
        parts.append("set by first_split" if split.origin == "forced" else "raised by pruning")
    if ties := split.ties:
        parts.append(f"tied with {listed(ties, LISTED_TIES)}")
    return ", ".join(parts)
