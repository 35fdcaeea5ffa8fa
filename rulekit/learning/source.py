"""Where the learner's rows are. A table in memory is one such place, and a database another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rulekit.errors import DataError
from rulekit.learning.steering import Steering
from rulekit.model.columns import Column, Table, Vector
from rulekit.model.counts import Labelled, RuleCounts, count_rules
from rulekit.model.ruleset import Rule
from rulekit.model.scoring import holds
from rulekit.notices import Notice
from rulekit.options import Options
from rulekit.tree.counts import MAX_ROWS
from rulekit.tree.features import Encoded, encode_rows
from rulekit.tree.grow import Frontier
from rulekit.tree.nodes import Nodes, offsets
from rulekit.tree.outline import Outline
from rulekit.tree.rows import Rows

# A count table is written out to no more than these, beyond its own size.
WRITTEN_ROWS = 2_000_000
WRITTEN_CELLS = 20_000_000
MAX_FREQUENCY = 10**12  # in all; sums of n lg n over more rows lose the digits that tell splits apart


class Source(Protocol):
    target: Column
    columns: tuple[Column, ...]
    notices: tuple[Notice, ...]
    totals: tuple[int, ...]  # real rows per class
    steering: Steering
    weighted: bool  # some row's weight is not 1
    class_weights: np.ndarray  # at the root; they sum to the number of rows that have weight
    rows: Encoded  # the rows that have weight, or a sample of them, with their features
    complete: frozenset[str]  # the columns in which no value is missing
    one_sided: frozenset[str]  # the columns on which no rule may be closed on both sides

    @property
    def vectors(self) -> Mapping[str, Vector]:
        """Each column's real values, row for row with `rows`."""

    def root(self) -> Frontier: ...

    def pruning_rows(self, tree: Nodes) -> Encoded:
        """All the rows that have weight. Those that no split of the tree tells apart may be merged."""

    def count_branches(self, outline: Outline) -> np.ndarray:
        """Real rows per branch, split after split, and class."""

    def count_rules(self, rules: Sequence[Rule], detail: bool = True, exclusive: bool = False) -> RuleCounts:
        """On all the real rows. `exclusive` promises that no row matches two of the rules."""


def in_learning_order(columns: Sequence[Column], options: Options) -> list[int]:
    """ID3 and C4.5 give a tie to the first column. Otherwise it goes by name, so that order never matters."""
    positions = range(len(columns))
    return (
        sorted(positions, key=lambda at: columns[at].name)
        if options.algorithm == "grouped"
        else list(positions)
    )


def written_out(table: Table) -> Table:
    """A count table with each row repeated as often as its frequency says, so that it has none.

    Past WRITTEN_CELLS the repeats are fewer, and each keeps a whole frequency. A fraction of a row is a whole row
    with less weight.
    """
    if table.frequency is None:
        return table
    check_total_frequency(total := np.ceil(table.frequency).sum())
    whole = np.ceil(table.frequency).astype(np.int64)
    if (whole != table.frequency).any():
        table = replace(
            table, weights=table.frequency / whole * (1.0 if table.weights is None else table.weights)
        )
    most_rows = min(WRITTEN_ROWS, WRITTEN_CELLS // max(len(table.features), 1))
    each = -(-int(total) // most_rows)  # the most real rows that one repeat stands for
    repeats = -(-whole // each)
    rows = np.repeat(np.arange(len(table)), repeats)
    if each == 1:
        return replace(table.take(rows), frequency=None)
    least, spare = np.divmod(whole, repeats)
    turn = np.arange(len(rows)) - offsets(repeats)[rows]
    return replace(table.take(rows), frequency=(least[rows] + (turn < spare[rows])).astype(np.float64))


def check_total_frequency(total: float) -> None:
    if total > MAX_FREQUENCY:
        raise DataError(
            f"The frequencies add up to {total:.3g} rows. Scale them to {MAX_FREQUENCY:.0e} at most."
        )


def frequency_of(table: Table) -> np.ndarray | None:
    """Of a table that has been written out."""
    return None if table.frequency is None else table.frequency.astype(np.int64)


class InMemory:
    def __init__(
        self,
        table: Table,
        options: Options,
        groups: np.ndarray | None = None,
        one_sided: frozenset[str] = frozenset(),
    ) -> None:
        """`groups` gives the same whole number to rows that must stay together."""
        if len(table) > MAX_ROWS:
            raise DataError(
                f"The table has {len(table):,} rows, and at most {MAX_ROWS:,} can be learned from in memory. "
                "Learn from a database or a Parquet file with rulekit.SqlTable."
            )
        self.target, self.notices, self.one_sided = table.target.column, table.notices, one_sided
        columns = [vector.column for vector in table.features]
        vectors = [table.features[at] for at in in_learning_order(columns, options)]
        self.columns = tuple(vector.column for vector in vectors)
        frequency, amounts = frequency_of(table), [table.carried[name] for name in table.amounts]
        by_name = {vector.column.name: vector for vector in vectors}
        self.labelled = Labelled(by_name, table.target, table.weights, frequency, amounts)
        self.complete = frozenset(v.column.name for v in vectors if v.missing is None or not v.missing.any())

        rows = replace(encode_rows(vectors, table.target), groups=groups)
        self.classes, self.n_classes = rows.classes, rows.n_classes
        self.totals = tuple(self._real_rows(slice(None)).tolist())
        times = 1.0 if frequency is None else frequency
        own = 1.0 if table.weights is None else table.weights
        plain = frequency is None and table.weights is None
        given = np.bincount(rows.classes, None if plain else own * times, rows.n_classes).astype(np.float64)
        self.steering = Steering.of(options, self.target, given)
        weights = self.steering.scales[rows.classes] * own
        self.weighted = bool((weights != weights[0]).any())
        self._order: np.ndarray | slice = slice(None)
        self.rows = self._all_rows = rows
        if self.weighted or frequency is not None:
            # Sums of fractions depend on their order, so fix one that the table's own order cannot change.
            weights = weights * times
            ties = [array for array in (groups, frequency) if array is not None]
            order = np.lexsort((*ties, weights, rows.hashes()))
            self._order = order = order[weights[order] > 0]
            self.rows = self._all_rows = replace(
                rows.take(order), weights=weights[order] / weights[order].mean()
            )
            if frequency is not None:  # a search sees the repeats as a sample, and the tree every real row
                scale = frequency[order].sum() / weights[order].sum()
                self._all_rows = replace(self.rows, weights=weights[order] * scale)
        self._class_rows = self._real_rows(self._order)
        self.class_weights = self._all_rows.class_weights()

    def _real_rows(self, rows: np.ndarray | slice) -> np.ndarray:
        """Per class."""
        frequency = None if self.labelled.frequency is None else self.labelled.frequency[rows]
        return np.bincount(self.classes[rows], frequency, self.n_classes).astype(np.int64)

    @cached_property
    def vectors(self) -> Mapping[str, Vector]:
        return {name: vector.take(self._order) for name, vector in self.labelled.vectors.items()}

    def root(self) -> Frontier:
        return Rows.of(self._all_rows, self._class_rows)

    def pruning_rows(self, tree: Nodes) -> Encoded:
        return self._all_rows

    def count_branches(self, outline: Outline) -> np.ndarray:
        counts = []
        reaching = {0: np.arange(len(self.classes))}
        for at, (tests, children) in enumerate(zip(outline.tests, outline.children, strict=True)):
            rows = reaching.pop(at)
            vector = self.labelled.vectors[tests[0].column].take(rows)
            for test, child in zip(tests, children, strict=True):
                passed = rows[holds(test, vector)]
                counts.append(self._real_rows(passed))
                if child is not None:
                    reaching[child] = passed
        return np.array(counts)

    def count_rules(self, rules: Sequence[Rule], detail: bool = True, exclusive: bool = False) -> RuleCounts:
        return count_rules(rules, self.labelled, detail)
