"""The test on a condition's line, read and written."""

from datetime import date, datetime, timedelta
from functools import partial
from math import inf, isinf, nextafter
from typing import Any

from rulekit.export.rulefile.columns import as_member, as_value
from rulekit.export.rulefile.syntax import Fields, as_flag, each, flow
from rulekit.model.columns import Column, Value
from rulekit.model.predicates import Op, Predicate

LOWER_KEYS, UPPER_KEYS = ("above", "at_least"), ("at_most", "below")
THRESHOLD_KEYS = (*LOWER_KEYS, *UPPER_KEYS)
TEST_KEYS = (*THRESHOLD_KEYS, "in", "not_in", "missing")
EXACT_FLOATS = 2**53  # beyond it, neighbouring whole numbers are the same float


def flow_test(test: Predicate) -> str:
    """A test's keys and values, without its column."""
    if test.op in ("is missing", "is not missing"):
        text = f"missing: {flow(test.op == 'is missing')}"
    elif test.op in ("in", "not in"):
        text = f"{'in' if test.op == 'in' else 'not_in'}: {flow(test.values)}"
    elif test.limit is None:
        text = f"{'above' if test.op == '>' else 'at_most'}: {flow(test.threshold)}"
    else:
        text = f"{'at_least' if test.op == '>' else 'below'}: {flow(test.limit)}"
    return f"{text}, or_missing: true" if test.or_missing else text


def read_tests(fields: Fields, column: Column, withheld: int = 0) -> list[Predicate]:
    """The test on a line, or the two ends of a range. `withheld` counts rare values that a branch leaves out."""
    keys = [key for key in TEST_KEYS if key in fields]
    is_range = len(keys) == 2 and keys[0] in LOWER_KEYS and keys[1] in UPPER_KEYS
    if len(keys) != 1 and not is_range:
        raise fields.problem(
            "column", f"a condition needs one of {', '.join(TEST_KEYS)}. Give each test a line of its own."
        )
    or_missing = fields.optional("or_missing", as_flag, False)
    if keys == ["missing"]:
        return [_read_missing(fields, column, or_missing)]
    if keys in (["in"], ["not_in"]):
        return [_read_members(fields, keys[0], column, or_missing, withheld)]
    return [_read_threshold(fields, key, column, or_missing) for key in keys]


def _read_missing(fields: Fields, column: Column, or_missing: bool) -> Predicate:
    if fields.read("missing", as_flag):
        return Predicate(column.name, "is missing", or_missing=or_missing)
    if or_missing:
        raise fields.problem("missing", "missing: false with or_missing: true passes every row. Remove one.")
    return Predicate(column.name, "is not missing")


def _read_members(fields: Fields, key: str, column: Column, or_missing: bool, withheld: int) -> Predicate:
    values = fields.read(key, each(partial(as_member, column)))
    if not values and not withheld:
        raise fields.problem(key, f"{key} lists no value. Add one, or remove the condition.")
    op: Op = "in" if key == "in" else "not in"
    return Predicate(column.name, op, None, tuple(dict.fromkeys(values)), or_missing, withheld=withheld)


def _read_threshold(fields: Fields, key: str, column: Column, or_missing: bool) -> Predicate:
    if column.categories is not None:
        raise fields.problem(key, f"{column.name!r} has categories, so test it with in or not_in.")
    op: Op = ">" if key in LOWER_KEYS else "<="
    written = fields.read(key, partial(as_value, column))
    if key in ("above", "at_most"):
        return Predicate(column.name, op, written, (), or_missing)
    try:
        return Predicate(column.name, op, _last_before(written, column), (), or_missing, limit=written)
    except OverflowError:
        raise fields.problem(key, f"{key} needs a limit with values on both sides of it.") from None


def _last_before(limit: Any, column: Column) -> Value:
    """Whole numbers step back by a float's least step too, because a scored row may hold a fraction."""
    if isinstance(limit, datetime):
        return limit - timedelta(microseconds=1)
    if isinstance(limit, date):
        return limit - timedelta(days=1)
    if isinf(limit):
        raise OverflowError
    if column.type == "integer" and abs(limit) >= EXACT_FLOATS:
        return int(limit) - 1
    return nextafter(limit, -inf)
