"""A condition with nothing left implicit. Every exporter renders this, so that none interprets a condition.

An expression has three parts, and a renderer needs a function for each:

    cell            how the column's cell is read: it gives a value of one type, or it is missing
    tests           what a value must pass, all of them; special codes and spellings are listed here
    passes_missing  the answer where the cell is missing, in which case no test is asked

`months <= 3 (or missing)`, where -1 is a special code, becomes

    Expression(Cell.of(months), (Compare("<=", 3), Among((-1,), negated=True)), passes_missing=True)
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rulekit.data.values import missing_values
from rulekit.model.columns import Column, Value, ValueType
from rulekit.model.notation import MARKERS, Notation, fold
from rulekit.model.predicates import Predicate

Order = Literal["<=", ">", "<", ">="]

_ORDERS = {"<=": operator.le, ">": operator.gt, "<": operator.lt, ">=": operator.ge}


@dataclass(frozen=True, slots=True)
class Cell:
    """How a column's cell becomes the value that is tested. It is the same for every test of that column.

    `model.notation` has the specification, and these are its terms for one column:

    1. A null or a NaN is missing, and so is text whose `fold` is among `missing_texts`.
    2. In a text column the value is the text, or its `fold` if the cell `folds`.
    3. In any other, text is read by the `notation`, or else is an error. A date column drops a time of day.
    4. A value among `missing_values` is missing.
    """

    column: str
    type: ValueType
    zoned: bool  # a datetime is an instant, read in UTC; otherwise it is the clock on the wall
    folds: bool
    notation: Notation
    missing_texts: tuple[str, ...]  # the blank, the column's codes, and markers such as n/a where they count
    missing_values: tuple[Value, ...]  # the column's codes that are numbers or dates

    @classmethod
    def of(cls, column: Column) -> "Cell":
        texts = {fold(code) for code in column.notation.missing}
        if column.type != "text":
            texts |= MARKERS
        elif not column.blank_is_category:
            texts.add("")
        values = _as_stored(missing_values(column), column)
        return cls(
            column.name, column.type, column.zoned, column.folds, column.notation, (*sorted(texts),), values
        )

    @property
    def is_numeric(self) -> bool:
        return self.type in ("integer", "number")


@dataclass(frozen=True, slots=True)
class Compare:
    """The value lies on one side of the threshold."""

    op: Order
    threshold: Value

    def passes(self, value: Any) -> bool:
        return _ORDERS[self.op](value, self.threshold)


@dataclass(frozen=True, slots=True)
class Among:
    """The value is exactly one of these or, if negated, none of them."""

    values: tuple[Value, ...]
    negated: bool = False

    def passes(self, value: Any) -> bool:
        return (value in self.values) != self.negated


Test = Compare | Among

NO_VALUE = Among(())  # the one test that lists nothing: no value passes it


@dataclass(frozen=True, slots=True)
class Expression:
    cell: Cell
    tests: tuple[Test, ...]  # with none, every value passes
    passes_missing: bool

    def passes(self, value: Value | None) -> bool:
        """The answer for a cell that has been read, which a renderer must reproduce. None is missing."""
        if value is None:
            return self.passes_missing
        return all(test.passes(value) for test in self.tests)


def express(conditions: Sequence[Predicate], column: Column) -> Expression:
    """A condition, or several on one column that must all hold, such as the two ends of a range."""
    tests = [test for condition in conditions for test in _tests_of(condition, column)]
    if NO_VALUE in tests:
        tests = [NO_VALUE]
    passes_missing = all(condition.passes_missing for condition in conditions)
    return Expression(Cell.of(column), tuple(dict.fromkeys(tests)), passes_missing)


def _tests_of(condition: Predicate, column: Column) -> tuple[Test, ...]:
    if condition.op == "is missing":
        return (NO_VALUE,)
    if condition.op == "is not missing":
        return ()
    if condition.op == "in" or condition.op == "not in":
        values, negated = _as_stored(column.keys_of(condition.values), column), condition.op == "not in"
        return () if negated and not values else (Among(values, negated),)
    assert condition.threshold is not None
    if condition.limit is not None and column.notation.precision != "single":
        comparison = Compare("<" if condition.op == "<=" else ">=", _as_read(condition.limit, column))
    else:
        comparison = Compare(condition.op, _as_read(column.bound(condition.threshold), column))
    # A special code passes neither <= nor >. Only those that the comparison would let through need naming.
    codes = _as_stored([code for code in column.special if comparison.passes(code)], column)
    return (comparison, Among(codes, negated=True)) if codes else (comparison,)


def _as_stored(values: Sequence[Any], column: Column) -> tuple[Value, ...]:
    """Values as cells hold them. A column that was learned from float32 may hold one widened."""
    if column.notation.precision == "single":
        values = [*values, *(float(np.float32(value)) for value in values)]
    return tuple(dict.fromkeys(_as_read(value, column) for value in values))


def _as_read(value: Any, column: Column) -> Value:
    """A value in the form that the column's cells are read in."""
    if column.type == "datetime":
        return column.from_scalar(column.to_scalar(value))
    if column.type == "integer" and value % 1 == 0:
        return int(value)
    return float(value) if column.type == "number" else value
