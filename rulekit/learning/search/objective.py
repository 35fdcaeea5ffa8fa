"""What a list is worth. The compact search minimises errors + price x cost.

The errors are the sum of the rows' losses. The cost is the number of conditions, plus the doubts of their tests.
"""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.lists import Plan
from rulekit.learning.search.pool import Pool
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner

THIN_SUPPORT = 40  # a test costs 1 more if its split was measured on this many times the price in rows
DIGITS = 6  # totals are rounded to this many, so that the order of a sum breaks no tie


class Errors(NamedTuple):
    """The objective of a compact list."""

    losses: np.ndarray  # per unit of weight: [actual][predicted]
    price: float  # of a unit of cost, in errors
    most: float  # the most that one row loses by a mistake
    least: float

    @classmethod
    def of(cls, losses: np.ndarray, weights: np.ndarray, price: float = 0.0) -> "Errors":
        mistakes = losses[~np.eye(len(losses), dtype=bool)]
        return cls(losses, float(price), weights.max() * mistakes.max(), weights.min() * mistakes.min())

    def at(self, price: float) -> "Errors":
        return self._replace(price=float(price))

    def total(self, plan: Plan) -> float:
        """The figure to minimise."""
        return round(plan.loss + self.price * plan.cost, DIGITS)

    def row_losses(self, plan: Plan, positions: np.ndarray, data: Encoded) -> np.ndarray:
        """Each row's loss, given the position of the rule that decides it."""
        outcomes = np.array([outcome for _, outcome in plan.rules] + [plan.default])
        return loss_of(self, weights_of(data), data.classes, outcomes[positions])

    def stakes(self, data: Encoded) -> np.ndarray:
        """How much each row matters: its loss, summed over the outcomes that it could get."""
        return self.losses.sum(1)[data.classes] * weights_of(data)

    def best_outcomes(self, class_weights: np.ndarray) -> list[int]:
        """The outcomes in order of what these rows would lose by them."""
        return np.argsort(class_weights @ self.losses, kind="stable").tolist()


def weights_of(data: Encoded) -> np.ndarray:
    return np.ones(len(data)) if data.weights is None else data.weights


@inner
def loss_of(objective: Errors, weight: Any, actual: Any, outcome: Any) -> Any:
    """What a row of this weight and class loses by an outcome. From Python, it also takes arrays of rows."""
    return weight * objective.losses[actual, outcome]


@inner
def cost_of(pool: Pool, rule: Any) -> float:
    """The number of conditions that a rule's tests merge into, plus their doubts."""
    tests, cost = rule.tests[: rule.length], 0.0
    for i in range(len(tests)):
        merged = False
        for j in range(i):
            merged |= pool.tests[tests[i]].slot == pool.tests[tests[j]].slot
        cost += pool.doubts[tests[i]] + (0 if merged else 1)
    return cost


@inner
def cost_of_test(pool: Pool, rule: Any, at: int) -> float:
    """How much less a rule would cost without one of its tests."""
    own, sharing = rule.tests[at], 0
    for test in rule.tests[: rule.length]:
        sharing += pool.tests[test].slot == pool.tests[own].slot
    return pool.doubts[own] + (1 if sharing == 1 else 0)


def doubt_thin_support(pool: Pool, price: float, rows: int, tree_weight: float) -> Pool:
    """The pool with more doubt on tests whose splits were measured on few of the `rows`, for the price."""
    support = pool.tests["support"] * rows / tree_weight
    return pool._replace(doubts=pool.doubts + THIN_SUPPORT * price / support)
