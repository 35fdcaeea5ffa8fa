"""Rows that can be learned from, divided and scored: what they must offer, and those in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, named_columns
from rulekit.data.infer import make_table
from rulekit.errors import OptionError
from rulekit.learning.source import InMemory, Source, frequency_of, written_out
from rulekit.learning.validation.draws import (
    cell_bits,
    group_places,
    in_share,
    mixed,
    row_places,
    value_hashes,
)
from rulekit.learning.validation.periods import HOUR, Periods, periods_of
from rulekit.learning.validation.together import Rows, Together, find_together, group_hashes
from rulekit.model.columns import Carried, Table
from rulekit.model.counts import Labelled, RuleCounts, count_rules
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide
from rulekit.options import CARRYING, Options

DESCRIBING = ("exclude", "include", "categorical", "ordered", "special", "keep_spellings", "weights", "above")


class Data(Protocol):
    """Rows, wherever they are. Dividing them keeps whole the groups that `together` describes."""

    together: Together | None
    periods: Periods | None

    @property
    def totals(self) -> np.ndarray:
        """Rows per class."""

    @property
    def units(self) -> int:
        """How many groups there are to divide, or how many rows if there are no groups."""

    def __len__(self) -> int: ...

    def source(self, options: Options) -> Source: ...

    def count(self, rules: RuleSet) -> RuleCounts:
        """Without the detail of the conditions."""

    def count_by_period(self, rules: RuleSet) -> np.ndarray:
        """Rows per period (the undated last), rule and class."""

    def fold(self, fold: int, folds: int, seed: int) -> tuple[Self, Self]:
        """The rows outside a fold, and those in it."""

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        """The rows kept, and those held out."""

    def during(self, periods: Sequence[int]) -> Self: ...


@dataclass
class FrameData:
    """Rows in memory."""

    table: Table
    together: Together | None = None
    groups: np.ndarray | None = None  # per row, a hash of its group
    periods: Periods | None = None
    splits: list[tuple[np.ndarray, np.ndarray]] | None = None  # the folds, as masks, if the user gave them
    _places: dict[int, np.ndarray] = field(default_factory=dict, init=False)  # by seed

    @classmethod
    def of(cls, frame: Any, target: Any, options: Options) -> Self:
        frame = as_frame(frame)
        options = options.including_tested(named_columns(frame))
        given = {name: getattr(options, name) for name in (*DESCRIBING, *CARRYING)}
        if isinstance(options.cv, list):
            table, splits = _with_splits(frame, target, given, options)
        else:
            table, splits = written_out(make_table(frame, target, **given)), None
        rows = Rows(table.features, table.target, table.carried, table.notices)
        together, groups = find_together(rows, options), None
        if together is not None:
            groups = group_hashes(together, rows)
            if together.untestable:
                table = replace(
                    table, features=tuple(v for v in table.features if v.column.name != together.column)
                )
        periods = None if options.time is None else _periods(table, str(options.time))
        return cls(table, together, groups, periods, splits)

    @cached_property
    def totals(self) -> np.ndarray:
        return self._tally(0, 1)[0]

    @cached_property
    def units(self) -> int:
        return len(self.table) if self.groups is None else len(np.unique(self.groups))

    def __len__(self) -> int:
        return int(self.totals.sum())

    def source(self, options: Options) -> Source:
        return InMemory(self.table, options, self.groups)

    def count(self, rules: RuleSet) -> RuleCounts:
        table = self.table
        vectors = {vector.column.name: vector for vector in table.features}
        amounts = [table.carried[name] for name in table.amounts]
        rows = Labelled(vectors, table.target, table.weights, frequency_of(table), amounts)
        return count_rules(rules.rules, rows, detail=False)

    def count_by_period(self, rules: RuleSet) -> np.ndarray:
        assert self.periods is not None
        shape = (self.periods.undated + 1, len(rules.all_rules))
        cells = self._period_of_rows * shape[1] + self._positions(rules)
        return self._tally(cells, shape[0] * shape[1]).reshape(*shape, -1)

    def fold(self, fold: int, folds: int, seed: int) -> tuple[Self, Self]:
        if self.splits is not None:
            learned, scored = self.splits[fold]
            return self._part(learned), self._part(scored)
        held = self._shuffled(seed) % folds == fold
        return self._part(~held), self._part(held)

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        held = in_share(self._shuffled(seed), share)
        return self._part(~held), self._part(held)

    def during(self, periods: Sequence[int]) -> Self:
        return self._part(np.isin(self._period_of_rows, periods))

    def _positions(self, rules: RuleSet) -> np.ndarray:
        return decide(rules.rules, {v.column.name: v for v in self.table.features}, len(self.table))

    def _tally(self, cells: np.ndarray | int, size: int) -> np.ndarray:
        """Real rows per cell and class."""
        target = self.table.target
        n_classes = len(target.column.categories or ())
        keys = np.asarray(cells, np.int64) * n_classes + target.values
        counts = np.bincount(keys, self.table.frequency, size * n_classes)
        return counts.astype(np.int64).reshape(size, n_classes)

    @cached_property
    def _period_of_rows(self) -> np.ndarray:
        assert self.periods is not None
        _, values, missing = self.table.carried[self.periods.column]
        numbers = np.searchsorted(self.periods.starts[1:], values, "right")
        return numbers if missing is None else np.where(missing, self.periods.undated, numbers)

    def _shuffled(self, seed: int) -> np.ndarray:
        """The place of each row, or of its group."""
        table, classes = self.table, self.table.target.values
        if seed in self._places:
            return self._places[seed]
        if self.groups is not None:
            self._places[seed] = group_places(self.groups, classes, table.frequency, seed)
        else:
            # Rows that share a hash must be alike in all that is learned from or counted.
            features = sorted(table.features, key=lambda vector: vector.column.name)
            columns = [cell_bits(vector) for vector in (table.target, *features)]
            columns += [value_hashes(table.carried[name]) for name in table.amounts]
            columns += [own.view(np.uint64) for own in (table.weights, table.frequency) if own is not None]
            self._places[seed] = row_places(classes, mixed(columns), seed)
        return self._places[seed]

    def _part(self, mask: np.ndarray) -> Self:
        rows = np.flatnonzero(mask)
        return replace(
            self, table=self.table.take(rows), groups=None if self.groups is None else self.groups[rows]
        )


def _with_splits(
    frame: pd.DataFrame, target: Any, given: dict[str, Any], options: Options
) -> tuple[Table, list[tuple[np.ndarray, np.ndarray]]]:
    """The table and the user's folds. Those name rows of the frame, which the table may drop or repeat."""
    assert isinstance(options.cv, list)
    name = "#" * (1 + max(len(str(column)) for column in frame.columns))
    numbered = frame.assign(**{name: np.arange(len(frame))})
    given = given | {"exclude": [*options.columns_in("exclude"), name]}
    table = written_out(make_table(numbered, target, **given))
    origins = table.carried[name].values
    others = {other: partial(table.carried.__getitem__, other) for other in table.carried if other != name}
    table = replace(table, carried=Carried(others))

    def mask(positions: Any) -> np.ndarray:
        chosen = np.zeros(len(frame), bool)
        try:
            chosen[positions] = True
        except IndexError:
            raise OptionError(f"cv must list positions among the table's {len(frame):,} rows.") from None
        return chosen[origins]

    splits = [(mask(learned), mask(scored)) for learned, scored in options.cv]
    if any((learned & scored).any() for learned, scored in splits):
        raise OptionError("cv would score rows that it also learns from. Put each row on one side of a pair.")
    return table, splits


def _periods(table: Table, name: str) -> Periods:
    column, values, missing = table.carried[name]
    known = slice(None) if missing is None else ~missing
    times = (
        values[known] // HOUR * HOUR if column.type == "datetime" and not column.categories else values[known]
    )
    distinct, numbers = np.unique(times, return_inverse=True)
    rows = np.bincount(numbers, None if table.frequency is None else table.frequency[known])
    return periods_of(column, distinct, rows.astype(np.int64))
