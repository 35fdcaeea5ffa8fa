"""A tree's splits as tests on the columns' own values."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulekit.model.columns import Value
from rulekit.model.predicates import Predicate
from rulekit.options import Options
from rulekit.tree.criteria import SLACK
from rulekit.tree.features import Feature
from rulekit.tree.nodes import LEAF, SPECIAL_BRANCH, SPLIT, Kind, Nodes
from rulekit.tree.thresholds import threshold

MAX_EMPTY = 50  # a split lists the values that have no rows only if there are this few

Record = namedtuple("Record", SPLIT.names)  # type: ignore[misc, arg-type]


@dataclass(frozen=True)
class Outline:
    """Splits, parents first, as tests alone: enough to count the real rows of each branch."""

    tests: list[tuple[Predicate, ...]]
    children: list[tuple[int | None, ...]]  # for each branch, the position of the split below


def labels_of(weights: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """For each row of class weights, the first class whose loss is least. `losses` is [actual][predicted]."""
    loss = weights @ losses
    return np.argmax(loss <= loss.min(1, keepdims=True) + SLACK, axis=1)


class Shown:
    """The splits to show: `rows` of `tree.splits`, parents first, with every parent among them.

    `labels` holds each node's class. `gaps` narrows the (low, high) codes between which a split's threshold
    must lie.
    """

    def __init__(
        self,
        tree: Nodes,
        rows: np.ndarray,
        features: Sequence[Feature],
        labels: np.ndarray,
        options: Options,
        gaps: Mapping[int, tuple[int, int]],
    ) -> None:
        self.tree, self.rows, self.features, self.options = tree, rows, features, options
        self.labels: list[int] = labels.tolist()
        self.records: list[Any] = list(map(Record._make, tree.splits[rows].tolist()))
        self.node_weights: list[float] = tree.weights.sum(1).tolist()
        self.empty: dict[int, tuple[Value, ...]] = {}  # by node
        positions = {split: at for at, split in enumerate(rows.tolist())}
        for split, (low, high) in gaps.items():
            self.records[positions[split]] = self.records[positions[split]]._replace(low=low, high=high)
        below = [positions.get(split) for split in tree.split_of.tolist()]
        # In this order, each feature's levels are worked out once.
        self.by_feature: list[int] = np.argsort(tree.splits["feature"][rows], kind="stable").tolist()
        tests = {at: self._tests(self.records[at]) for at in self.by_feature}
        self.outline = Outline(
            [tests[at] for at in range(len(tests))],
            [tuple(below[r.first_child : r.first_child + r.children]) for r in self.records],
        )

    def method(self, feature: Feature) -> str:
        """Where a feature's thresholds lie in their gaps. Nothing is known of the values inside a bin."""
        if feature.binned:
            return "lower"
        # It is the search that rounds.
        return "short" if self.options.threshold == "round" else str(self.options.threshold)

    def _tests(self, split: Any) -> tuple[Predicate, ...]:
        feature = self.features[split.feature]
        column, name = feature.column, feature.column.name
        if split.kind == Kind.PRESENCE:
            return Predicate(name, "is not missing"), Predicate(name, "is missing")
        if feature.levels is None:
            return self._memberships(split, feature)
        level = feature.levels().item
        value = threshold(column, level(split.low), level(split.cut), level(split.high), self.method(feature))
        lower = Predicate(name, "<=", value, (), split.missing == 0)
        upper = Predicate(name, ">", value, (), split.missing == 1)
        if split.children <= SPECIAL_BRANCH:
            return lower, upper
        return lower, upper, Predicate(name, "in", None, column.special, split.missing == SPECIAL_BRANCH)

    def _memberships(self, split: Any, feature: Feature) -> tuple[Predicate, ...]:
        """One branch, `rest`, may be written as `not in` the values of all the others."""
        groups: list[list[int]] = [[] for _ in range(split.children + 1)]  # the last takes no branch
        for code, branch in self.tree.routes[split.first_route : split.first_route + split.routes].tolist():
            groups[branch].append(code)
        rest = split.other if split.kind == Kind.GROUPS else None
        values = feature.column.special if feature.of_special else feature.column.categories or ()
        if split.kind == Kind.CUT:
            groups = [list(range(split.cut + 1)), list(range(split.cut + 1, feature.n_values))]
        elif feature.of_special:  # ordinary numbers cannot be listed
            groups[split.other] += set(range(feature.n_values)).difference(*groups)
            rest = next(branch for branch, group in enumerate(groups) if len(values) in group)
        elif split.kind == Kind.VALUES and split.routes < feature.n_values:
            rest = self._place_empty(split, feature, groups)

        def test(branch: int) -> Predicate:
            others = (code for other, group in enumerate(groups) if other != branch for code in group)
            listed = tuple(values[code] for code in sorted(others if branch == rest else groups[branch]))
            if not listed:
                return Predicate(feature.column.name, "is not missing" if branch == rest else "is missing")
            return Predicate(
                feature.column.name,
                "not in" if branch == rest else "in",
                None,
                listed,
                split.missing == branch,
            )

        return tuple(map(test, range(split.children)))

    def _place_empty(self, split: Any, feature: Feature, groups: list[list[int]]) -> int | None:
        """Under leaf rules, a value with no rows here should get this node's class.

        If the default rule has that class, the value needs no branch. If not, it joins a sibling that has it.
        Returns the branch to write as `not in`, if any.
        """
        n_empty, empty = feature.n_values - split.routes, []
        if n_empty <= MAX_EMPTY:
            empty = sorted(set(range(feature.n_values)).difference(*groups))
            self.empty[split.node] = tuple((feature.column.categories or ())[code] for code in empty)
        label = self.labels[split.node]
        if label == self.labels[0] or self.options.style != "leaves":
            return None

        def fitness(branch: int) -> tuple[bool, bool, float]:
            child = split.first_child + branch
            return self.labels[child] == label, self.tree.split_of[child] == LEAF, self.node_weights[child]

        sibling = max(range(split.children), key=fitness)
        if not empty or n_empty > split.routes:
            return sibling
        groups[sibling] += empty
        return None
