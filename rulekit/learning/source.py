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
from rulekit.tree.nodes import Nodes
from rulekit.tree.outline import Outline
from rulekit.tree.rows import Rows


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
        self.labelled = Labelled({v.column.name: v for v in vectors}, table.target, table.weights)
        self.complete = frozenset(v.column.name for v in vectors if v.missing is None or not v.missing.any())

        rows = replace(encode_rows(vectors, table.target), groups=groups)
        self.classes = rows.classes
        self.totals = tuple(np.bincount(rows.classes, minlength=rows.n_classes).tolist())
        self.steering = Steering.of(
            options, self.target, replace(rows, weights=table.weights).class_weights()
        )
        weights = self.steering.scales[rows.classes] * (1.0 if table.weights is None else table.weights)
        self.weighted = bool((weights != weights[0]).any())
        self._order: np.ndarray | slice = slice(None)
        if self.weighted:
            # Sums of fractions depend on their order, so fix one that the table's own order cannot change.
            order = np.lexsort(
                (weights, rows.hashes()) if groups is None else (groups, weights, rows.hashes())
            )
            self._order = order = order[weights[order] > 0]
            rows = replace(rows.take(order), weights=weights[order] / weights[order].mean())
        self.rows, self.class_weights = rows, rows.class_weights()

    @cached_property
    def vectors(self) -> Mapping[str, Vector]:
        return {name: vector.take(self._order) for name, vector in self.labelled.vectors.items()}

    def root(self) -> Frontier:
        return Rows.of(self.rows)

    def pruning_rows(self, tree: Nodes) -> Encoded:
        return self.rows

    def count_branches(self, outline: Outline) -> np.ndarray:
        counts = []
        reaching = {0: np.arange(len(self.classes))}
        for at, (tests, children) in enumerate(zip(outline.tests, outline.children, strict=True)):
            rows = reaching.pop(at)
            vector = self.labelled.vectors[tests[0].column].take(rows)
            for test, child in zip(tests, children, strict=True):
                passed = rows[holds(test, vector)]
                counts.append(np.bincount(self.classes[passed], minlength=len(self.totals)))
                if child is not None:
                    reaching[child] = passed
        return np.array(counts)

    def count_rules(self, rules: Sequence[Rule], detail: bool = True, exclusive: bool = False) -> RuleCounts:
        return count_rules(rules, self.labelled, detail)
