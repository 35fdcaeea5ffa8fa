"""The learner's Source, for rows that an engine counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulekit.data.conform import conform_series
from rulekit.database.connect.table import SqlTable
from rulekit.database.counting.engines import SparkEngine
from rulekit.database.counting.frontier import Counter, Level, LevelCounts, Node, changed
from rulekit.database.counting.profile import Profile
from rulekit.database.counting.relation import Relation, sampling_rates
from rulekit.database.counting.rules import RuleCounter
from rulekit.learning.source import in_learning_order
from rulekit.learning.steering import Steering
from rulekit.model.columns import Vector
from rulekit.model.counts import RuleCounts
from rulekit.model.ruleset import Rule
from rulekit.notices import Notice
from rulekit.options import Options
from rulekit.tree.features import Encoded
from rulekit.tree.grow import Frontier, Step, Whole
from rulekit.tree.nodes import Nodes
from rulekit.tree.outline import Outline

MAX_CELLS = 1 << 22  # counts fetched for one level; a wide table gets fewer nodes
PRUNING_ROWS = 5  # times sample_rows: the most distinct rows that are fetched for exact pruning


@dataclass
class EngineRows:
    """A table's rows, or a part of them."""

    profile: Profile
    relation: Relation
    bounds: SqlTable
    progress: Callable[[str], None]

    @cached_property
    def totals(self) -> np.ndarray:
        if self.relation is self.profile.relation:
            return self.profile.totals
        return self.tally("0", 1)[0]

    def __len__(self) -> int:
        return int(self.totals.sum())

    def tally(self, position: str, size: int) -> np.ndarray:
        """Rows per position and class. Negative positions are not counted."""
        keys, rows = self.relation.sums(["k0 >= 0"], [position, "y"])
        counts = np.zeros((size, len(self.profile.totals)), np.int64)
        np.add.at(counts, tuple(keys.T), rows[:, 0])
        return counts


def _counter_for(relation: Relation) -> type[Counter]:
    if not isinstance(relation.engine, SparkEngine):
        return Counter
    from rulekit.database.counting.spark import SparkCounter

    return SparkCounter


def _fixed_order(rows: Encoded, vectors: Sequence[Vector] = ()) -> np.ndarray:
    """The rows that have weight, in an order that the engine's own cannot change.

    The real values in `vectors` tell apart rows that share every bin.
    """
    assert rows.weights is not None
    mixed = np.zeros(len(rows), np.uint64)
    for _, values, missing in vectors:
        known = (values if missing is None else np.where(missing, 0, values)) + 0.0  # never -0.0
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9) + known.view(np.uint64)
    order = np.lexsort((*([] if rows.groups is None else [rows.groups]), mixed, rows.weights, rows.hashes()))
    return order[rows.weights[order] > 0]


class EngineSource:
    def __init__(self, data: EngineRows, options: Options) -> None:
        self.data, self.options = data, options
        profile = data.profile
        order = in_learning_order([slots.column for slots in profile.slots], options)
        self.slots = [profile.slots[at] for at in order]
        self.target, self.notices = profile.target, profile.notices
        self.columns = tuple(slots.column for slots in self.slots)
        self.totals = tuple(data.totals.tolist())
        self.complete: frozenset[str] = frozenset()  # known once the root is counted
        self.one_sided: frozenset[str] = frozenset()
        self.relation = data.relation.where(f"{profile.weight} > 0") if profile.weight else data.relation

        rows, weights, least, most = self._weights()
        self.steering = Steering.of(options, self.target, weights)
        scales = self.steering.scales
        self.class_rows = np.where(scales > 0, rows, 0)
        self.scales = scales * self.class_rows.sum() / (scales @ weights)
        ends = np.concatenate([(scales * least)[rows > 0], (scales * most)[rows > 0]])
        self.weighted = bool(rows.sum() < len(data) or (ends != ends[0]).any())
        if not self.weighted and profile.weight is None:
            self.scales = np.ones(len(scales))
        self.class_weights = self.scales * weights
        self.counter = _counter_for(data.relation)(self.relation, self.slots, profile.weight, self.scales)
        self.rows, self.vectors = self._sample(rows)
        if self.sampled and options.style != "leaves":
            self._notify(Notice("sampled", None, {"rows": len(self.rows)}))

    def _weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Per class: the rows that have weight, and the sum, least and greatest of their weights."""
        totals, weight, relation = self.data.totals, self.data.profile.weight, self.relation
        figures = np.array([totals, totals, totals > 0, totals > 0], np.float64)
        if weight is not None:
            items = f"y, {relation.total}, SUM({relation.n} * {weight}), MIN({weight}), MAX({weight})"
            found = relation.engine.frame(f"SELECT {items} FROM ({relation.sql}) r GROUP BY y", 5)
            figures[:] = 0
            figures[:, found[0].to_numpy(np.int64)] = found.iloc[:, 1:].to_numpy(np.float64).T
        return tuple(figures)

    def _sample(self, class_rows: np.ndarray) -> tuple[Encoded, dict[str, Vector]]:
        profile, group, groups = self.data.profile, self.relation.group, None
        if self.relation is profile.relation:
            vectors, rates = profile.sample, profile.rates
            classes, weights = vectors[self.target.name].values, 1 / rates
        else:
            rates = sampling_rates(class_rows, self.data.bounds.sample_rows)
            fields = [profile.fields[column.name] for column in self.columns]
            items = [*(field.scalar() for field in fields), "y", profile.weight or "1", group or "0"]
            found = self.relation.sample(items, "y", list(map(str, range(len(rates)))), rates)
            vectors = {
                column.name: conform_series(column, field.series(found[at]))
                for at, (column, field) in enumerate(zip(self.columns, fields, strict=True))
            }
            classes = found[len(fields)].to_numpy(np.int32)
            weights = found[len(fields) + 1].to_numpy(np.float64) / rates[classes]
            groups = None if group is None else found[len(fields) + 2].to_numpy(np.int64)
        self.sampled = bool(rates.min() < 1)
        own = [vectors[column.name] for column in self.columns]
        codes = [slots.encode(vector) for slots, vector in zip(self.slots, own, strict=True)]
        rows = self._encoded(np.vstack([np.empty((0, len(classes)), np.int32), *codes]), classes, weights)
        rows = replace(rows, groups=groups)
        order = _fixed_order(rows, own)
        rows = rows.take(order)
        assert rows.weights is not None
        even = (rows.weights == rows.weights[:1]).all() and not self.weighted
        rows = replace(rows, weights=None if even else rows.weights / rows.weights.mean())
        return rows, {vector.column.name: vector.take(order) for vector in own}

    def _encoded(self, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Encoded:
        features, classes = tuple(self.counter.features), classes.astype(np.int32)
        return Encoded(features, codes, classes, len(self.totals), weights * self.scales[classes])

    def _notify(self, notice: Notice) -> None:
        if notice not in self.notices:
            self.notices += (notice,)

    @cached_property
    def _root_cells(self) -> LevelCounts:
        self.data.progress("Counting level 1")
        cells = self.counter.cells([Node()])
        gaps = np.isin(self.counter.starts[1:] - 1, cells.slots)
        self.complete = frozenset(c.name for c, gap in zip(self.columns, gaps, strict=True) if not gap)
        return cells

    def root(self) -> Frontier:
        operands, weights = self.data.profile.operands, self.class_weights[None]
        whole = Whole(self.rows, self.class_rows)
        return Level(self.counter, whole, operands, self._admit, [Node()], weights, lambda: self._root_cells)

    def _admit(self, step: Step, depth: int) -> np.ndarray:
        bounds, growing = self.data.bounds, step.growing
        if self.options.max_depth is None and depth >= bounds.max_levels:
            self._notify(Notice("growth_bound", None, {"bound": "max_levels", "value": bounds.max_levels}))
            return growing[:0]
        most = bounds.max_nodes
        if len(self.data) * len(self.columns) > MAX_CELLS:
            most = min(most, max(MAX_CELLS // (self.counter.n_slots * len(self.totals)), 2))
        if len(growing) > most:
            self._notify(Notice("growth_bound", None, {"bound": "max_nodes", "value": most}))
            errors = step.weights[growing].sum(1) - step.weights[growing].max(1)
            growing = np.sort(growing[np.argsort(-errors.round(6), kind="stable")[:most]])
        self.data.progress(f"Counting level {depth + 1}")
        return growing

    def pruning_rows(self, tree: Nodes) -> Encoded:
        """The table's distinct rows, in the columns that the tree tests, if they are few enough to fetch."""
        if not self.sampled:
            return self.rows
        tested = {self.rows.features[f].column.name for f in np.unique(tree.splits["feature"])}
        used = [slots for slots in self.slots if slots.column.name in tested]
        mine = np.array([feature.column.name in tested for feature in self.rows.features])
        limit, relation = PRUNING_ROWS * self.data.bounds.sample_rows, self.relation
        distinct = len(np.unique(replace(self.rows, codes=self.rows.codes[mine]).hashes()))
        if len(self.data) <= limit or distinct < 0.9 * len(self.rows):
            weight = f"{relation.n} * {self.data.profile.weight or relation.engine.literal(1.0)}"
            items = ", ".join(f"{slots.sql} AS k{at}" for at, slots in enumerate(used))
            keys = ", ".join(f"k{at}" for at in range(len(used)))
            found = relation.engine.frame(
                f"SELECT y, SUM(amount), {keys} FROM (SELECT y, {weight} AS amount, {items} "
                f"FROM ({relation.sql}) r) r GROUP BY y, {keys} LIMIT {limit + 1}",
                len(used) + 2,
            )
            if len(found) <= limit:
                codes, classes = np.zeros((len(mine), len(found)), np.int32), found[0].to_numpy(np.int32)
                codes[mine] = np.vstack(
                    [s.codes[:, found[at].to_numpy(np.int64)] for at, s in enumerate(used, 2)]
                )
                rows = self._encoded(codes, classes, found[1].to_numpy(np.float64))
                return rows.take(_fixed_order(rows))
        self._notify(Notice("sampled", None, {"rows": len(self.rows)}))
        return self.rows

    def count_branches(self, outline: Outline) -> np.ndarray:
        """One query finds the last branch that each row takes, and those counts are summed upwards."""
        operands = self.data.profile.operands
        firsts = np.cumsum([0, *map(len, outline.tests)]).tolist()
        above = {
            child: firsts[at] + b for at, own in enumerate(outline.children) for b, child in enumerate(own)
        }
        cases: dict[int | None, str] = {}
        for at in reversed(range(len(outline.tests))):
            arms = (
                f"WHEN {operands[test.column].test(test)} THEN {cases.pop(child, branch)}"
                for branch, (test, child) in enumerate(
                    zip(outline.tests[at], outline.children[at], strict=True), firsts[at]
                )
            )
            cases[at] = f"CASE {' '.join(arms)} ELSE {above.get(at, -1)} END"
        counts = self.data.tally(cases[0], firsts[-1])
        for at in reversed(range(1, len(outline.tests))):
            counts[above[at]] += counts[firsts[at] : firsts[at + 1]].sum(0)
        return counts

    @cached_property
    def _rule_counter(self) -> RuleCounter:
        profile = self.data.profile
        return RuleCounter(self.data.relation, self.target, profile.operands, profile.weight, profile.amounts)

    def count_rules(self, rules: Sequence[Rule], detail: bool = True, exclusive: bool = False) -> RuleCounts:
        counts = self._rule_counter.count(rules, detail, exclusive)
        if (counts.rows.sum(0) != self.totals).any():
            raise changed()
        return counts
