"""The sums behind an evaluation. Rows in memory and an engine's grouped rows are added to them alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.analysis.columns import learned_distributions
from rulekit.analysis.groups import Groups
from rulekit.analysis.request import Request
from rulekit.analysis.scorer import NewValues
from rulekit.data.encode import as_categories, encode_series
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.distribution import MAX_CATEGORIES
from rulekit.model.ruleset import RuleSet

MAX_CELLS = 50_000_000  # of groups x rules x classes


class Sum(NamedTuple):
    """Names one array of sums."""

    what: str
    column: str = ""


# Each of these is per cell: a rule (the default last) and a class, then any other class, then no class.
ROWS, WEIGHTS, SQUARED_WEIGHTS = Sum("rows"), Sum("weights"), Sum("squared weights")


class Tally:
    """Every array has a row per group key. Without `by` there is one."""

    def __init__(self, ruleset: RuleSet, request: Request) -> None:
        self.ruleset, self.request = ruleset, request
        self.shape = (len(ruleset.all_rules), len(ruleset.classes) + 2)
        learned = learned_distributions(ruleset)
        self.edges = {
            column.name: learned[column.name].edges
            if column.name in learned
            else _named_values(ruleset, column)
            for column in ruleset.used_columns
        }
        self.groups = Groups(request.by, request.date_order) if request.by else None
        self.new_values = NewValues()
        self._sums: dict[Sum, np.ndarray] = {}
        self._unused: tuple[Sum, ...] = ()

    def keys(self, series: pd.Series | None, rows: int) -> np.ndarray:
        """The number of each row's group key, from its value in `by`."""
        return np.zeros(rows, np.intp) if self.groups is None else self.groups.number(series)

    def add_cells(
        self, name: Sum, keys: np.ndarray, positions: np.ndarray, classes: np.ndarray, values: Any
    ) -> None:
        """`values` is None to count the rows."""
        rules, width = self.shape
        self._add(
            name, keys, positions.astype(np.intp) % rules * width + classes % width, rules * width, values
        )

    def add_bins(self, column: str, keys: np.ndarray, bins: np.ndarray, times: np.ndarray | None) -> None:
        self._add(Sum("bins", column), keys, bins, len(self.edges[column]) + 2, times)

    def add_unknown(
        self, column: Column, keys: np.ndarray, cells: pd.Series, times: np.ndarray | None
    ) -> None:
        """Rows whose cell is none of the column's categories. Those that learning met, but rarely, are not new."""
        found, codes, _ = as_categories(encode_series(column.name, cells))
        values = found.categories or ()
        new = np.array(
            [column.rare is None or format_value(value) not in column.rare for value in values], bool
        )
        rows = new[codes] * (1 if times is None else times)
        counts = np.bincount(codes, rows, len(values)).astype(np.int64).tolist()
        self.new_values.add({column.name: {value: n for value, n in zip(values, counts, strict=True) if n}})
        self._add(Sum("unseen", column.name), keys, np.zeros(len(keys), np.intp), 1, rows)

    def _add(self, name: Sum, keys: np.ndarray, cells: np.ndarray, size: int, values: Any) -> None:
        sums = self._sums.get(name, np.zeros((1, size)))
        if (more := int(keys.max(initial=0)) + 1 - len(sums)) > 0:
            if self.groups and (len(sums) + more) * size > MAX_CELLS:
                raise self.groups.too_many()
            sums = np.pad(sums, ((0, more), (0, 0)))
        places = cells if len(sums) == 1 else keys * size + cells
        self._sums[name] = sums + np.bincount(places, values, sums.size).reshape(sums.shape)

    def of(self, keys: Sequence[int] | None = None) -> dict[Sum, np.ndarray]:
        """The sums over some keys, or all."""
        kept = {name: sums for name, sums in self._sums.items() if name not in self._unused}
        if keys is None:
            return {name: sums.sum(0) for name, sums in kept.items()}
        return {name: sums[[key for key in keys if key < len(sums)]].sum(0) for name, sums in kept.items()}

    def settle_weights(self) -> None:
        """Frequencies give weights only if some are fractions, which is known when all rows are in."""
        if not self.request.weights and WEIGHTS in self._sums:
            is_whole = np.array_equal(self._sums[WEIGHTS], self._sums[ROWS])
            self._unused = (WEIGHTS, SQUARED_WEIGHTS) if is_whole else ()


def _named_values(ruleset: RuleSet, column: Column) -> tuple[Value, ...]:
    """Edges for a column with no learned distribution, so that a recount can give it one."""
    tests = [test for rule in ruleset.rules for test in rule.conditions if test.column == column.name]
    if column.categories is not None:
        return tuple(dict.fromkeys(value for test in tests for value in test.values))[:MAX_CATEGORIES]
    cuts = sorted({column.to_scalar(test.threshold) for test in tests if test.threshold is not None})
    return tuple(
        column.from_scalar(cut) for cut in cuts[:: len(cuts) // MAX_CATEGORIES + 1] if np.isfinite(cut)
    )
