"""Repeated tests of one column, merged into as few conditions as mean the same."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.model.evidence import Split
from rulekit.model.predicates import Op, Predicate
from rulekit.model.ruleset import Condition, Origin


def cite(test: Predicate, split: Split | None, origin: Origin = "tree") -> Condition:
    return Condition(*test.key, split, origin="written" if split is None else origin)


def merge(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The conditions, merged column by column in order of first mention."""
    by_column: dict[str, tuple[Condition, ...]] = {}
    for condition in conditions:
        by_column[condition.column] = narrow(by_column.get(condition.column, ()), condition)
    return tuple(condition for merged in by_column.values() for condition in merged)


def narrow(earlier: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """Add a condition to the merged conditions on its column: a range, or a single test.

    A bound cites the split that set it, and a set of categories the last split that narrowed it.
    """
    if not earlier:
        return (new,)
    first = earlier[0]
    or_missing = first.passes_missing and new.passes_missing
    if new.op == "is missing":
        return (new,)
    if first.op == "is missing" or new.op == "is not missing":
        kept = earlier
    elif first.op == "is not missing":
        kept = (new,)
    elif new.op in ("<=", ">") and first.op in ("<=", ">"):
        kept = _range(earlier, new)
    elif new.op in ("<=", ">") or first.op in ("<=", ">"):
        # No special code passes a threshold: `not in` adds nothing, and `in` leaves only missing values.
        bounds, codes = ((new,), first) if new.op in ("<=", ">") else (earlier, new)
        kept = bounds if codes.op == "not in" else (_only_missing(new),)
    else:
        kept = (_intersection(first, new),)
    return tuple(
        [c if c.or_missing == or_missing or c.op == "is missing" else _with(c, or_missing) for c in kept]
    )


def _with(c: Condition, or_missing: bool) -> Condition:
    return replace(c, or_missing=or_missing, effect=None, division=None)


def _only_missing(c: Condition) -> Condition:
    return Condition(c.column, "is missing", split=c.split, origin=c.origin)


def _range(earlier: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    bounds = {bound.op: bound for bound in earlier}
    old = bounds.get(new.op)
    if old is None or (new.threshold < old.threshold) == (new.op == "<="):  # type: ignore[operator]
        bounds[new.op] = new
    return (bounds[">"], bounds["<="]) if len(bounds) == 2 else (bounds[new.op],)


def _intersection(old: Condition, new: Condition) -> Condition:
    op: Op = "not in" if old.op == new.op == "not in" else "in"
    if op == "not in":
        values = tuple(dict.fromkeys(old.values + new.values))
    else:
        listed, other = (new, old) if new.op == "in" else (old, new)
        others = set(other.values)
        values = tuple(value for value in listed.values if (value in others) == (other.op == "in"))
    if not values:
        return _only_missing(new)
    return Condition(new.column, op, None, values, new.or_missing, new.split, origin=new.origin)
