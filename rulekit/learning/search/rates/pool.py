"""The pool of tests that the search has met: from the tree's paths, from scans, or from rules that it was given."""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.rates.axes import MISSING_BIN, SPECIAL_BIN, Axis, Order
from rulekit.learning.search.rates.sample import Sample
from rulekit.learning.search.rates.scan import grouping_cost
from rulekit.model.predicates import Predicate
from rulekit.model.scoring import holds
from rulekit.tree.nodes import Nodes

Tests = tuple[int, ...]  # a rule: positions in the pool, ascending

# Each test past the first few costs this much more, since long rules are hard to read.
SHORT, LONG_COST = 3, 0.5
CACHED_RULES = 512


class Test(NamedTuple):
    predicate: Predicate
    passes: np.ndarray  # per row of the sample
    cost: float  # in conditions
    axis: Axis | None  # None if it came with a given rule, and so must stay as it is


class Pool:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.tests: list[Test] = []
        self._known: dict[object, int] = {}
        self.rows, self.cost = lru_cache(CACHED_RULES)(self._rows), cache(self._cost)

    def copy(self) -> "Pool":
        other = Pool(self.sample)
        other.tests, other._known = self.tests.copy(), self._known.copy()
        return other

    def _cost(self, rule: Tests) -> float:
        return sum([self.tests[number].cost for number in rule]) + LONG_COST * max(len(rule) - SHORT, 0)

    def __getitem__(self, number: int) -> Test:
        return self.tests[number]

    def _rows(self, rule: Tests) -> np.ndarray:
        """The positions of the rows that match a rule."""
        if not rule:
            return np.arange(len(self.sample))
        return reduce(and_, (self.tests[number].passes for number in rule)).nonzero()[0]

    def of_bins(self, axis: Axis, passing: np.ndarray) -> int:
        key = (axis.number, passing.tobytes())
        if key not in self._known:
            cost = 1.0
            if axis.order == Order.NONE:
                cost += grouping_cost(int(passing[:SPECIAL_BIN].sum()), axis.size + SPECIAL_BIN)
            self._add(key, Test(_predicate(axis, passing), passing[axis.bins], cost, axis))
        return self._known[key]

    def given(self, predicate: Predicate) -> int:
        return self._of_predicate(predicate, 1.0, None)

    def changed(self, number: int, predicate: Predicate) -> int:
        """A test with another threshold or wording."""
        return self._of_predicate(predicate, self.tests[number].cost, self.tests[number].axis)

    def as_applied(self, number: int) -> int:
        """The test as its rule will apply it. The search bins a row of a scored axis without its own class."""
        predicate, _, _, axis = self.tests[number]
        return self.changed(number, predicate) if axis is not None and axis.scored else number

    def _of_predicate(self, predicate: Predicate, cost: float, axis: Axis | None) -> int:
        key = (predicate.key, axis is None)
        if key not in self._known:
            passes = holds(predicate, self.sample.vector(predicate.column))
            self._add(key, Test(predicate, passes, cost, axis))
        return self._known[key]

    def _add(self, key: object, test: Test) -> None:
        self._known[key] = len(self.tests)
        self.tests.append(test)

    def paths(self, tree: Nodes, splits: np.ndarray, axes: Sequence[Axis]) -> dict[int, list[int]]:
        """By node, the tests on the way to each child of these splits, which come parents first.

        A test is left out if it is not on one of these axes, or goes against that axis's order.
        """
        features, tests = tree.splits["feature"][splits], {}
        for axis in axes:
            own = splits[features == axis.number]
            if len(own) and not axis.scored:
                for split, branches in zip(own.tolist(), axis.branches(tree, own), strict=True):
                    for branch, child in enumerate(tree.children(split)):
                        if _is_test(axis, passing := branches == branch):
                            tests[child] = self.of_bins(axis, passing)
        paths: dict[int, list[int]] = {0: []}
        for split, node in zip(splits.tolist(), tree.splits["node"][splits].tolist(), strict=True):
            for child in tree.children(split):
                paths[child] = paths[node] + ([tests[child]] if child in tests else [])
        return {node: path for node, path in paths.items() if path}


def _is_test(axis: Axis, passing: np.ndarray) -> bool:
    """Whether a branch's bins can be a condition. Missing values pass only if learning met some."""
    passing[MISSING_BIN] &= axis.has_missing
    passing[SPECIAL_BIN] = False
    ordinary = passing[:SPECIAL_BIN]
    if not ordinary.any():
        return bool(passing[MISSING_BIN])
    if ordinary.all():
        return axis.has_missing and not passing[MISSING_BIN] and not axis.feature.column.special
    return axis.order != (Order.UP if ordinary[0] else Order.DOWN)


def _predicate(axis: Axis, passing: np.ndarray) -> Predicate:
    """A number's threshold is an edge for now. Categories are listed in the shorter of the two ways."""
    column, ordinary, or_missing = axis.feature.column, passing[:SPECIAL_BIN], bool(passing[MISSING_BIN])
    listed = ordinary if axis.bin_of is None else passing[axis.bin_of]
    count = int(np.count_nonzero(listed))
    if not count:
        return Predicate(column.name, "is missing") if or_missing else Predicate(column.name, "in")
    if count == len(listed) and not or_missing:
        return Predicate(column.name, "is not missing")
    if axis.edges is not None:
        edge = axis.edges[count - 1 if listed[0] else len(axis.edges) - count].item()
        return Predicate(column.name, "<=" if listed[0] else ">", column.from_scalar(edge), (), or_missing)
    if axis.feature.of_special:  # its last code stands for the ordinary numbers, which cannot be listed
        values, negated = column.special, bool(listed[-1])
    else:
        values = column.categories or ()  # type: ignore[assignment]
        negated = count > len(listed) / 2 and not column.ordered
        if axis.has_rare:  # they are never named
            negated = bool(passing[SPECIAL_BIN])
        negated &= count < len(listed)
    named = tuple(value for value, passes in zip(values, listed.tolist(), strict=False) if passes != negated)
    return Predicate(column.name, "not in" if negated else "in", None, named, or_missing)
