"""Evaluating rows in memory: a frame, or a file of any size in batches."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.analysis.evaluate import Evaluation, evaluation_of
from rulekit.analysis.recount import has_own_figures, together
from rulekit.analysis.request import Request, number_column
from rulekit.analysis.tally import ROWS, SQUARED_WEIGHTS, WEIGHTS, Sum, Tally
from rulekit.data.conform import absent, as_frame, conform_series, named_columns
from rulekit.errors import DataError
from rulekit.io.opening import FileLike
from rulekit.io.options import Reading
from rulekit.io.reader import Reader
from rulekit.model.columns import Vector
from rulekit.model.counts import Labelled, RuleCounts, count_rules
from rulekit.model.distribution import bins_of
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide


def evaluate_frame(ruleset: RuleSet, data: Any, request: Request) -> Evaluation:
    frame = as_frame(data).copy(deep=False)
    tally = _tally(ruleset, request, list(map(str, frame.columns)))
    _Batch(tally, frame).add()
    return evaluation_of(tally, partial(_count_conditions, tally, frame))


def evaluate_file(
    ruleset: RuleSet, source: FileLike, request: Request, reading: Reading, recount: bool = False
) -> Evaluation:
    """A pipe can be read only once, so `recount` says now whether `refreshed` will be called."""
    return tally_file(ruleset, source, request, reading, recount).evaluation()


class Tallied(NamedTuple):
    tally: Tally
    details: RuleCounts | None  # of the conditions, if they were asked for

    def evaluation(self) -> Evaluation:
        details = self.details
        return evaluation_of(self.tally, None if details is None else lambda: details)


def tally_file(
    ruleset: RuleSet, source: FileLike, request: Request, reading: Reading, recount: bool = False
) -> Tallied:
    columns = [replace(column, name=request.name_in_data(column.name)) for column in request.wanted(ruleset)]
    request = replace(request, date_order=request.date_order or reading.date_order)
    tested = len(ruleset.used_columns)
    with Reader(source, reading, columns[:tested], columns[tested:]) as reader:
        frames = (frame for frame, _ in reader.batches(whole=False))
        return tally_batches(ruleset, frames, request, recount, reader.names)


def tally_batches(
    ruleset: RuleSet,
    frames: Iterable[pd.DataFrame],
    request: Request,
    recount: bool = False,
    names: Iterable[str] = (),
) -> Tallied:
    """`names` are those of a file's other columns, to suggest in an error."""
    tally, details = None, None
    for frame in frames:
        tally = tally or _tally(ruleset, request, [*map(str, frame.columns)], names)
        batch = _Batch(tally, frame)
        batch.add()
        if recount and has_own_figures(ruleset):
            details = together(ruleset.rules, details, batch.count_conditions())
    return Tallied(tally or Tally(ruleset, request), details)


def _tally(ruleset: RuleSet, request: Request, present: list[str], names: Iterable[str] = ()) -> Tally:
    for column in ruleset.used_columns:
        if request.name_in_data(column.name) not in present:
            raise absent(request.name_in_data(column.name), present)
    found = [
        column.name for column in request.wanted(ruleset) if request.name_in_data(column.name) in present
    ]
    return Tally(ruleset, request.settled(ruleset, found, list(names) or present))


def _count_conditions(tally: Tally, frame: pd.DataFrame) -> RuleCounts:
    return _Batch(tally, frame).count_conditions()


class _Batch:
    def __init__(self, tally: Tally, frame: pd.DataFrame) -> None:
        self.tally, self.ruleset, self.request, self.rows = tally, tally.ruleset, tally.request, len(frame)
        self._present = named_columns(frame)
        target = self.ruleset.target
        columns = [*self.ruleset.used_columns, *([target] if self._cells(target.name) is not None else [])]
        self.vectors: Mapping[str, Vector] = {
            column.name: conform_series(column, self._cells(column.name)) for column in columns
        }
        labels = self.vectors.get(target.name)
        self.classes = np.full(self.rows, -1) if labels is None else labels.values.astype(np.intp)
        self.frequency = self._multiples(self.request.frequency)
        self.times = None if self.frequency is None else np.ceil(self.frequency)

    def _cells(self, name: str | None) -> Any:
        return None if name is None else self._present.get(self.request.name_in_data(name))

    def _numbers(self, name: str) -> np.ndarray:
        """NaN where there is no value."""
        _, values, missing = conform_series(number_column(self.ruleset, name), self._cells(name))
        return values.astype(np.float64) if missing is None else np.where(missing, np.nan, values)

    def _multiples(self, name: str | None) -> np.ndarray | None:
        if name is None:
            return None
        values = self._numbers(name)
        fit = np.isfinite(values) & (values >= 0)
        if not fit.all():
            value = values[~fit][0]
            raise unfit(name, "an empty cell" if np.isnan(value) else f"{value:g}")
        return values

    def _weights(self) -> np.ndarray | None:
        """As in learning, a fraction of a row is a whole row with less weight."""
        weights = self._multiples(self.request.weights)
        if self.frequency is None or self.times is None:
            return weights
        parts = self.frequency / np.maximum(self.times, 1)
        return parts if weights is None else weights * parts

    def add(self) -> None:
        tally, times = self.tally, self.times
        keys = tally.keys(self._cells(self.request.by), self.rows)
        positions = decide(self.ruleset.rules, self.vectors, self.rows)

        def add_cells(name: Sum, values: np.ndarray) -> None:
            tally.add_cells(name, keys, positions, self.classes, values if times is None else values * times)

        tally.add_cells(ROWS, keys, positions, self.classes, times)
        if (weights := self._weights()) is not None:
            add_cells(WEIGHTS, weights)
            add_cells(SQUARED_WEIGHTS, weights * weights)
        for name in self.request.amounts or ():
            known = np.isfinite(values := self._numbers(name))
            add_cells(Sum("sum", name), np.where(known, values, 0))
            add_cells(Sum("count", name), known)
        for name, vector in self.vectors.items():
            if name in tally.edges:
                tally.add_bins(name, keys, bins_of(vector, tally.edges[name]), times)
            categories = vector.column.categories
            if categories is not None and (rows := np.flatnonzero(vector.values == len(categories))).size:
                cells = self._cells(name).iloc[rows]
                tally.add_unknown(vector.column, keys[rows], cells, None if times is None else times[rows])

    def count_conditions(self) -> RuleCounts:
        rows = np.flatnonzero((self.classes >= 0) & (self.classes < len(self.ruleset.classes)))
        vectors = {name: vector.take(rows) for name, vector in self.vectors.items()}
        target = Vector(self.ruleset.target, self.classes[rows], None)
        times = None if self.times is None else self.times[rows]
        return count_rules(self.ruleset.rules, Labelled(vectors, target, frequency=times))


def unfit(name: str, what: str) -> DataError:
    return DataError(
        f"{name!r} must hold a number, 0 or more, in every row, but it has {what}. Correct those rows."
    )
