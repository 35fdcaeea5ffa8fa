"""The price of a condition, in errors, and the best list at that price."""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np

from rulekit.learning.search.lists import QUICK, Constraints, Lists, Plan
from rulekit.tree.features import Encoded
from rulekit.tree.jit import both
from rulekit.tree.nodes import LEAF, Nodes

TRIAL_ROWS = 2000  # with fewer, a third of them cannot tell two prices apart
TRIAL_Z = 1.5
WORTHWHILE = 0.005  # half the price about doubles the list, so it must win this share of the rows
LOWEST_PRICE = 0.2

Regrow = Callable[[Encoded], Nodes]


def best_list(
    tree: Nodes,
    data: Encoded,
    limits: Constraints,
    simplicity: float,
    max_rules: int | None,
    regrow: Regrow | None,
) -> tuple[Lists, Plan]:
    """The starting price takes a complex pattern for noise, so it is halved while that wins in a trial.

    The trial needs `regrow`, which grows a tree on other rows. It runs beside the search, a step ahead.
    """
    if regrow is None or len(data) < TRIAL_ROWS:
        lists, price = _start(tree, data, limits)
        plan = _search(lists, price * simplicity)
    else:
        (lists, price), trial = both(lambda: _start(tree, data, limits), lambda: _Trial(data, limits, regrow))
        plan, wins = both(lambda: _search(lists, price * simplicity), lambda: trial.start(price))
        while wins:
            price /= 2
            plan, wins = both(
                partial(lists.improve, plan, [price * simplicity], 0), partial(trial.halving_wins, price)
            )
    price *= simplicity
    if max_rules is not None and len(plan.rules) > max_rules:
        # Cut the long list down, and build one up from each default. Both go on to exchange rules.
        prices = [price * step for step in limits.effort.schedule]
        plans = [lists.improve(Plan((), default), prices, 0, max_rules) for default in lists.defaults]
        plan = min(
            lists.improve(plan, (price / 2, price), 0, max_rules), *plans, key=lambda it: it.total(price)
        )
    return lists, plan


def _start(tree: Nodes, data: Encoded, limits: Constraints) -> tuple[Lists, float]:
    """Chance moves the errors by about their square root, so noisy data pays more for a condition.

    With more classes the errors are spread thinner, and chance mends fewer of them.
    """
    lists, rough = Lists(tree, data, limits), max(0.85, 0.024 * sqrt(len(data)))
    first = lists.improve(Plan((), lists.defaults[0]), (3 * rough, rough), 2)
    return lists, 0.12 + 0.08 * sqrt(first.squared_loss / sqrt(np.count_nonzero(tree.weights[0]) - 1))


def _search(lists: Lists, price: float) -> Plan:
    effort = lists.limits.effort
    prices = [price * step for step in effort.schedule]
    plans = [lists.improve(Plan((), default), prices, effort.vary_from) for default in lists.defaults]
    return min(plans, key=lambda plan: (plan.total(price), lists.negations(plan)))


class _Trial:
    """A quick search on two thirds of the rows, with a tree of their own, scored on the other third."""

    SCALE = sqrt(2 / 3)

    def __init__(self, data: Encoded, limits: Constraints, regrow: Regrow) -> None:
        order = data.shuffled()
        aside = np.arange(len(order)) % 3 == 1
        rest, self.held = data.take(order[~aside]), data.take(order[aside])
        tree = regrow(rest)
        self.lists = (
            None
            if tree.split_of[0] == LEAF
            else Lists(tree, rest, limits._replace(effort=QUICK, locked=False))
        )

    def start(self, price: float) -> bool:
        if self.lists is None:
            return False
        prices = [price * self.SCALE * step for step in QUICK.schedule]
        self.plan = self.lists.improve(Plan((), self.lists.defaults[0]), prices, QUICK.vary_from)
        self.losses = self.lists.row_losses(self.plan, self.held)
        return self.halving_wins(price)

    def halving_wins(self, price: float) -> bool:
        if self.lists is None or price / 2 < LOWEST_PRICE:
            return False
        self.plan = self.lists.improve(self.plan, [price / 2 * self.SCALE], 0)
        before, self.losses = self.losses, self.lists.row_losses(self.plan, self.held)
        saved = before - self.losses
        return saved.sum() > max(TRIAL_Z * sqrt(np.square(saved).sum()), WORTHWHILE * len(saved))
