"""Scoring one dict at a time, as a service does, without the cost of making a frame of it.

Nothing here says what a condition means. The first cell of each kind is scored as a frame's would be, and the
rules that it fails are remembered. Cells are of one kind if they are equal, or lie between the same thresholds.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from math import inf, nextafter
from typing import Any, TypeVar
from weakref import finalize

import numpy as np
import pandas as pd

from rulekit.data.conform import conform, new_categories
from rulekit.data.unreadable import Unreadable
from rulekit.data.values import EXACT_FLOATS, missing_values, read_cell
from rulekit.model.columns import Column
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Rule, RuleSet
from rulekit.model.scoring import holds

MAX_REMEMBERED = 10_000  # kinds of cell in a column
MAX_PREPARED = 20_000_000  # cells x rules that are scored in advance

# A dict that holds anything else may be a table, with a list for each column.
_CELL_TYPES = {
    str,
    int,
    float,
    bool,
    type(None),
    Decimal,
    date,
    datetime,
    pd.Timestamp,
    type(pd.NA),
    type(pd.NaT),
}
_CELL_TYPES |= {np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.bool_, np.str_}

Answer = TypeVar("Answer", pd.Series, pd.DataFrame)


class _ColumnMemory:
    def __init__(self, column: Column, rules: Sequence[Rule]) -> None:
        self.column, self._n_rules = column, len(rules)
        self._tests: dict[Hashable, tuple[Predicate, list[int]]] = {}  # each with the rules that have it
        for at, rule in enumerate(rules):
            for test in rule.conditions:
                if test.column == column.name:
                    self._tests.setdefault(test.key, (test, []))[1].append(at)
        self._points = None if column.categories is not None else self._turning_points()
        # Rounding to a float32 could turn a number into a code, but it moves none past a threshold's bound.
        coded = (
            column.special or column.notation.missing or any(test.values for test, _ in self._tests.values())
        )
        self._takes_numbers = column.type in ("integer", "number") and not (
            coded and column.notation.precision == "single"
        )
        self._failed: dict[Hashable, int] = {}  # by the kind of cell: the rules that it fails, a bit for each
        if cells := self._likely_cells()[: min(MAX_REMEMBERED // 2, MAX_PREPARED // len(rules))]:
            self._failed.update(zip(map(self._kind, cells), self._score(cells) or (), strict=False))

    def _likely_cells(self) -> list[Any]:
        """Scoring these together is far quicker than meeting them one by one."""
        column = self.column
        if self._points is None:
            return list(column.categories or ())
        if not self._takes_numbers:
            return []
        points = [float(point) for point in self._points if abs(point) < EXACT_FLOATS]
        return [cell for point in points for cell in (nextafter(point, -inf), point, nextafter(point, inf))]

    def _turning_points(self) -> list[int | float]:
        column = self.column
        named = [*column.special, *missing_values(column)]
        for test, _ in self._tests.values():
            named += test.values if test.threshold is None else (test.threshold, column.bound(test.threshold))
        return sorted(set(map(column.to_scalar, named)))

    def _kind(self, cell: Any) -> Any:
        if self._points is None:
            return type(cell), cell if isinstance(cell, str) else repr(cell)  # no NaN equals another
        if self._takes_numbers and type(cell) in (float, int) and cell == cell:
            scalar = cell
        elif cell is pd.NA or (value := read_cell(self.column, cell)) is None:
            return None
        else:
            scalar = self.column.to_scalar(value)
        if abs(scalar) >= EXACT_FLOATS and self.column.type != "datetime":
            return type(cell), cell  # its type decides how it is rounded
        return bisect_left(self._points, scalar) + bisect_right(self._points, scalar)

    def failed_by(self, cell: Any) -> int | None:
        """The rules that a cell fails. None for a new category, which needs its notice."""
        kind = self._kind(cell)
        failed = self._failed.get(kind)
        if failed is None and (scored := self._score([cell])):
            failed = scored[0]
            if len(self._failed) < MAX_REMEMBERED:
                self._failed[kind] = failed
        return failed

    def _score(self, cells: Sequence[Any]) -> list[int] | None:
        name = self.column.name
        frame = pd.DataFrame({name: pd.Series(cells, dtype=object)})
        vectors = conform(frame, [self.column])
        if new_categories(frame, vectors):
            return None
        failed = np.zeros((self._n_rules, len(cells)), bool)
        for test, rules in self._tests.values():
            failed[rules] |= ~holds(test, vectors[name])
        return [
            int.from_bytes(bits.tobytes(), "little") for bits in np.packbits(failed.T, 1, bitorder="little")
        ]


class _Memory:
    """It does not refer to its rule set, and so goes when that does."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.columns = [
            (column.name, _ColumnMemory(column, ruleset.rules)) for column in ruleset.used_columns
        ]
        self.tables: dict[Hashable, Any] = {}
        self.answers: dict[tuple[Hashable, int], Any] = {}

    def decide(self, row: Mapping[Any, Any]) -> int | None:
        """The position of the deciding rule, or None if the row needs more care."""
        failed = 0
        for name, column in self.columns:
            try:
                own = column.failed_by(row[name])
            except (KeyError, Unreadable, TypeError, ValueError, OverflowError):
                return None  # a frame gets the error, in its own words
            if own is None:
                return None
            failed |= own
        return (~failed & (failed + 1)).bit_length() - 1  # the lowest bit that is not set


_memories: dict[int, _Memory] = {}


def remembered(ruleset: RuleSet, data: Any, question: Hashable, table: Callable[[], Answer]) -> Answer | None:
    """A dict's own row of a table that has one for each rule. None for data that must be scored as a frame."""
    if type(data) is not dict or not _CELL_TYPES.issuperset(map(type, data.values())) or not data:
        return None
    memory = _memories.get(id(ruleset))
    if memory is None:
        memory = _memories[id(ruleset)] = _Memory(ruleset)
        finalize(ruleset, _memories.pop, id(ruleset), None)
    if (position := memory.decide(data)) is None:
        return None
    answer = memory.answers.get((question, position))
    if answer is None:
        if question not in memory.tables:
            memory.tables[question] = table()
        answer = memory.tables[question].take([position]).reset_index(drop=True)
        memory.answers[question, position] = answer
    return answer.copy()
