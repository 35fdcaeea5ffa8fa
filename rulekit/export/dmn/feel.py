"""Values, names and tests in FEEL, the expression language of DMN."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise
from math import inf, nextafter
from typing import Any

from rulekit.data.values import EXACT_FLOATS
from rulekit.export.expression import Among, Compare, Expression
from rulekit.export.portable import unused_name
from rulekit.model.columns import Value

KEYWORDS = frozenset(
    {"and", "or", "not", "in", "if", "then", "else", "for", "return", "some", "every", "satisfies", "between"}
    | {"instance", "of", "function", "external", "true", "false", "null"}
)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_WORD = r"[^\W\d]\w*"
_NAME = re.compile(rf"{_WORD}([ -]{_WORD})*")
# FEEL's names have no ª, µ or º, although those are letters.
_NOT_IN_A_NAME = re.compile(r"[\W\x80-\xbf\u2000-\u206f]+")


def literal(value: Value | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return f'"{"".join(map(_escaped, value))}"'
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):  # the table holds instants as UTC's clock shows them
        clock = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return f'date and time("{clock.isoformat()}")'
    if isinstance(value, date):
        return f'date("{value.isoformat()}")'
    return f"{Decimal(str(value)):f}".removesuffix(".0")  # FEEL has no exponents


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable() or ord(character) > 0xFFFF:
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04X}"


def names(given: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """A name for each of these. It is its own if FEEL allows that, and otherwise has underscores."""
    listed = list(given)
    chosen = {name: name for name in listed if _is_name(name) and name not in reserved}
    taken = {*chosen, *reserved, *KEYWORDS}
    for name in listed:
        if name not in chosen:
            plain = _NOT_IN_A_NAME.sub("_", name).strip("_")
            chosen[name] = unused_name(plain if re.fullmatch(_WORD, plain) else f"column_{plain}", taken)
            taken.add(chosen[name])
    return {name: chosen[name] for name in listed}


def _is_name(text: str) -> bool:
    words = re.split("[ -]", text)
    return bool(_NAME.fullmatch(text)) and not any(
        word in KEYWORDS or _NOT_IN_A_NAME.search(word) for word in words
    )


def unary_tests(expression: Expression) -> str:
    """A cell of a decision table: a list of values and ranges of which one must hold, or not(such a list)."""
    lists = [test for test in expression.tests if isinstance(test, Among)]
    bounds = [test for test in expression.tests if isinstance(test, Compare)]
    barred = list(dict.fromkeys(value for test in lists if test.negated for value in test.values))
    if allowed := [test for test in lists if not test.negated]:
        choices = [literal(value) for value in allowed[0].values if expression.passes(value)]
    elif bounds:
        choices = _ranges(bounds, [value for value in barred if all(b.passes(value) for b in bounds)])
    else:
        others = [*map(literal, barred), *([] if expression.passes_missing else ["null"])]
        return f"not({', '.join(others)})" if others else "-"
    if expression.passes_missing:
        choices.append("null")
    return ", ".join(choices) or "? = null and ? != null"  # conditions that contradict each other


def _ranges(bounds: Sequence[Compare], holes: list[Any]) -> list[str]:
    """The range that the bounds leave, cut in pieces at the special codes inside it."""
    lower = _tightest([bound for bound in bounds if bound.op in (">", ">=")])
    upper = _tightest([bound for bound in bounds if bound.op in ("<", "<=")])
    cuts = [(Compare("<", hole), Compare(">", hole)) for hole in sorted(holes)]
    pieces = pairwise([(None, lower), *cuts, (upper, None)])
    return [text for (_, low), (high, _) in pieces if (text := _range(low, high))]


def _tightest(bounds: Sequence[Compare]) -> Compare | None:
    tightest = None
    for bound in bounds:
        if tightest is None or not bound.passes(tightest.threshold):
            tightest = bound
    return tightest


def _range(low: Compare | None, high: Compare | None) -> str | None:
    """None if no value lies between the two."""
    if low is None or high is None:
        end = low or high
        assert end is not None
        return f"{end.op} {_end(end)}"
    start: Any = low.threshold
    if not (start < high.threshold or (low.passes(high.threshold) and high.passes(start))):
        return None
    return f"{'(' if low.op == '>' else '['}{_end(low)}..{_end(high)}{')' if high.op == '<' else ']'}"


def _end(bound: Compare) -> str:
    """FEEL's numbers have 34 digits. Past 2^53 many whole numbers round to one float, and must go with it."""
    threshold = bound.threshold
    if isinstance(threshold, float) and abs(threshold) >= EXACT_FLOATS:
        outward = 1 if bound.op in ("<=", ">") else -1
        edge = (int(threshold) + int(nextafter(threshold, outward * inf))) // 2
        return literal(edge if float(edge) == threshold else edge - outward)
    return literal(threshold)
