"""Which of the tree's splits a condition cites: the largest that makes its test, or else the most like it."""

import numpy as np

from rulekit.learning.search.rates.problem import Problem
from rulekit.model.predicates import Predicate
from rulekit.model.scoring import holds
from rulekit.tree.nodes import Nodes

LARGEST = 32  # of a feature's splits, those that are compared with a condition
HALVING = 0.03  # a split of half the rows must agree with a condition on this much more of the sample


class Citations:
    def __init__(self, problem: Problem, tree: Nodes) -> None:
        self.problem, self.tree = problem, tree
        reached = np.concatenate([np.empty(0, np.intp), *tree.levels()])
        sizes = tree.weights[tree.splits["node"][reached]].sum(1).round(6)
        order = np.argsort(-sizes, kind="stable")
        self.splits, self.halvings = reached[order], np.log2(sizes.max(initial=1) / sizes[order])

    def split_for(self, test: Predicate) -> int | None:
        """Its row of the tree's splits. None if the tree never tests the column."""
        passes = holds(test, self.problem.sample.vector(test.column))
        offers: list[tuple[float, int]] = []
        for axis in self.problem.all_axes:
            if axis.feature.column.name != test.column:
                continue
            own = np.flatnonzero(self.tree.splits["feature"][self.splits] == axis.number)[:LARGEST]
            sizes, passing = (
                np.bincount(axis.bins, None, axis.size),
                np.bincount(axis.bins, passes, axis.size),
            )
            branches = axis.branches(self.tree, self.splits[own])
            differing = np.full(len(own), float(len(passes)))
            for branch in range(branches.max(initial=-1) + 1):
                differing = np.minimum(differing, np.abs((branches == branch) * sizes - passing).sum(1))
            merits = np.where(differing > 0, differing / len(passes), -1) + HALVING * self.halvings[own]
            offers += zip(merits.round(9).tolist(), self.splits[own].tolist(), strict=True)
        return min(offers)[1] if offers else None
