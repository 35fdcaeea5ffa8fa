"""The price of a condition, in errors, and the best list at that price."""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np

from rulekit.learning.search.compact.noise import rule_out_noise
from rulekit.learning.search.compact.searcher import QUICK, Constraints, Searcher
from rulekit.learning.search.lists import Plan
from rulekit.learning.search.sampling import hold_out_third
from rulekit.tree.features import Encoded
from rulekit.tree.jit import both
from rulekit.tree.nodes import LEAF, Nodes

TRIAL_ROWS = 2000  # with fewer, a third of them cannot tell two prices apart
TRIAL_Z = 1.5  # half the price must win by this many standard errors
WORTHWHILE = 0.005  # half the price about doubles the list, so it must also win this share of the rows
LOWEST_PRICE = 0.2

Regrow = Callable[[Encoded], Nodes]


def best_list(
    tree: Nodes,
    data: Encoded,
    limits: Constraints,
    simplicity: float,
    max_rules: int | None,
    regrow: Regrow,
) -> tuple[Searcher, Plan]:
    """The starting price mistakes a complex pattern for noise, so it is halved while that wins in a trial.

    The trial needs `regrow`, which grows a tree on other rows. It runs beside the search, a step ahead.
    """
    if len(data) < TRIAL_ROWS:
        searcher, price = _start(tree, data, limits)
        plan = _search(searcher, price * simplicity)
    else:
        (searcher, price), trial = both(
            partial(_start, tree, data, limits), partial(_Trial, data, limits, regrow)
        )
        plan, wins = both(partial(_search, searcher, price * simplicity), partial(trial.start, price))
        while wins:
            price /= 2
            plan, wins = both(
                partial(searcher.improve, plan, [price * simplicity]), partial(trial.halving_wins, price)
            )
    if max_rules is not None and len(plan.rules) > max_rules:
        plan = _search_within(searcher, plan, price * simplicity, max_rules)
    return searcher, plan


def _start(tree: Nodes, data: Encoded, limits: Constraints) -> tuple[Searcher, float]:
    """A searcher and the starting price, which comes from the errors of a rough list.

    Chance moves the errors by about their square root, so noisy data pays more for a condition. With more classes
    the errors are spread thinner, and chance mends fewer of them. The constants were fitted on the benchmark sets.
    """
    searcher = Searcher(tree, data, limits)
    rough_price = max(0.85, 0.024 * sqrt(len(data)))
    prices = (3 * rough_price, rough_price)
    rough = searcher.improve(searcher.empty_plans()[0], prices, vary_from=len(prices))
    rule_out_noise(searcher, rough, prices)
    other_classes = np.count_nonzero(tree.weights[0]) - 1
    effects = limits.terms.design_effects
    variance = rough.squared_loss * (1.0 if effects is None else float(effects.mean()))
    return searcher, 0.12 + 0.08 * sqrt(variance / sqrt(other_classes))


def _search(searcher: Searcher, price: float) -> Plan:
    effort, objective = searcher.limits.effort, searcher.objective.at(price)
    prices = [price * step for step in effort.schedule]
    plans = [searcher.improve(empty, prices, effort.vary_from) for empty in searcher.empty_plans()]
    return min(plans, key=lambda plan: (objective.total(plan), searcher.negations(plan)))


def _search_within(searcher: Searcher, too_long: Plan, price: float, max_rules: int) -> Plan:
    """Cut the long list down, and build one up from each default. All go on to replace rules."""
    prices = [price * step for step in searcher.limits.effort.schedule]
    cut_down = searcher.improve(too_long, (price / 2, price), max_rules=max_rules)
    built_up = [searcher.improve(empty, prices, max_rules=max_rules) for empty in searcher.empty_plans()]
    return min(cut_down, *built_up, key=searcher.objective.at(price).total)


class _Trial:
    """A quick search on two thirds of the rows, with a tree of their own, scored on the other third."""

    SCALE = sqrt(2 / 3)  # a price grows with the square root of the rows

    def __init__(self, data: Encoded, limits: Constraints, regrow: Regrow) -> None:
        rest, self.held = hold_out_third(data)
        tree = regrow(rest)
        self.searcher = None
        if tree.split_of[0] != LEAF:
            terms = limits.terms._replace(root_required=False)
            self.searcher = Searcher(tree, rest, limits._replace(effort=QUICK, terms=terms))

    def start(self, price: float) -> bool:
        """Search at the starting price, and say whether half of it wins."""
        if self.searcher is None:
            return False
        prices = [price * self.SCALE * step for step in QUICK.schedule]
        self.plan = self.searcher.improve(self.searcher.empty_plans()[0], prices, QUICK.vary_from)
        self.losses = self.searcher.row_losses(self.plan, self.held)
        return self.halving_wins(price)

    def halving_wins(self, price: float) -> bool:
        if self.searcher is None or price / 2 < LOWEST_PRICE:
            return False
        self.plan = self.searcher.improve(self.plan, [price / 2 * self.SCALE])
        before, self.losses = self.losses, self.searcher.row_losses(self.plan, self.held)
        saved = before - self.losses
        return saved.sum() > max(TRIAL_Z * sqrt(np.square(saved).sum()), WORTHWHILE * len(saved))
