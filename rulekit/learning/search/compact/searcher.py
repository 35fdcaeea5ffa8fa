"""A local search among the ordered lists that one tree offers for one set of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.compact.extend import extend
from rulekit.learning.search.compact.shorten import shortened_paths
from rulekit.learning.search.compact.state import State
from rulekit.learning.search.compact.tidy import Terms, tidy
from rulekit.learning.search.compact.vary import Bench, variations
from rulekit.learning.search.covers import Candidates
from rulekit.learning.search.lists import MAX_RULES, Plan
from rulekit.learning.search.objective import Errors, doubt_thin_support, weights_of
from rulekit.learning.search.pool import Pool, PoolTerms, pool_of
from rulekit.learning.search.sampling import clustered
from rulekit.model.scoring import pack
from rulekit.tree.features import Encoded
from rulekit.tree.nodes import Kind, Nodes
from rulekit.tree.outline import labels_of


class Effort(NamedTuple):
    reach: float  # how far paths are shortened
    schedule: tuple[float, ...]  # times the price: broad rules first, then too many, then the best of those
    vary_from: int  # the step from which the rules' tests are varied too
    rounds: int
    defaults: int  # how many of two classes are tried as the default


THOROUGH = Effort(reach=2 / 3, schedule=(8, 3, 1.5, 0.35, 0.6, 1), vary_from=3, rounds=3, defaults=2)
QUICK = Effort(reach=0.2, schedule=(4, 1.5, 1), vary_from=2, rounds=1, defaults=1)


def effort_for(rows: int) -> Effort:
    """More rows make each move dearer, and leave less to gain from a longer search."""
    if rows < 12_000:
        return THOROUGH
    return QUICK._replace(rounds=2) if rows < 40_000 else QUICK


class Constraints(NamedTuple):
    losses: np.ndarray  # [actual][predicted]
    effort: Effort
    min_rows: int
    max_tests: int
    terms: PoolTerms


class Searcher:
    """Holds what every search of these rows shares: the pool, the objective and the first candidates."""

    def __init__(self, tree: Nodes, data: Encoded, limits: Constraints) -> None:
        data = clustered(tree, data)
        self.tree, self.data, self.limits = tree, data, limits
        self.objective = Errors.of(limits.losses, weights_of(data))
        self.pool, paths = pool_of(tree, data, limits.terms)
        self.bench = Bench.of(self.pool)
        self.class_rows = np.array([pack(data.classes == c) for c in range(data.n_classes)])
        self.everyone = np.bitwise_or.reduce(self.class_rows)
        self.capacity = min(MAX_RULES, 2 * len(paths.nodes))

        labels, stakes = labels_of(tree.weights[paths.nodes], limits.losses), self.objective.stakes(data)
        rules = shortened_paths(self.pool, paths, labels, self.class_rows, stakes, limits.effort.reach)
        self.candidates = Candidates.of(rules, self.pool, self.everyone)

    def empty_plans(self) -> list[Plan]:
        """A list with no rules for each default that is worth trying, the likeliest first."""
        tried = self.limits.effort.defaults if np.count_nonzero(self.tree.weights[0]) == 2 else 1
        defaults = self.objective.best_outcomes(self.data.class_weights())
        return [Plan((), default) for default in defaults[:tried]]

    def row_losses(self, plan: Plan, data: Encoded) -> np.ndarray:
        return self.objective.row_losses(plan, plan.positions(self.tree, self.pool, data), data)

    def negations(self, plan: Plan) -> int:
        """How many tests say `is not missing`. Of two equal lists, the one with fewer reads better."""
        kinds = self.tree.splits["kind"][self.pool.tests["split"][plan.tests]]
        known = self.pool.tests["branch"][plan.tests] == 0
        return int(np.count_nonzero((kinds == Kind.PRESENCE) & known))

    def improve(
        self, plan: Plan, prices: Sequence[float], vary_from: int = 0, max_rules: int = MAX_RULES
    ) -> Plan:
        """Search from a plan at each price in turn, also varying the rules' tests from step `vary_from` on."""
        limits, final_price = self.limits, prices[-1]
        pool = doubt_thin_support(self.pool, final_price, len(self.data), self.tree.weights[0].sum())
        state = State.of(plan, self.capacity, self.data, self.class_rows)
        # Weighing every candidate as a replacement is slow, and is needed only where the list may be full.
        may_replace = max_rules < MAX_RULES
        for step, price in enumerate(prices):
            objective = self.objective.at(price)
            # While the price is high the list is too short to judge its default by.
            may_relabel = price < 2 * final_price
            terms = Terms(min(max_rules, self.capacity), limits.min_rows, may_relabel)
            tidy(objective, pool, state, terms, is_new=step == 0)
            for _ in range(limits.effort.rounds):
                moved = _bring_in(objective, pool, state, self.candidates, terms, may_replace)
                if step >= vary_from:
                    moved |= self._vary(objective, pool, state, terms)
                if not moved:
                    break
        return state.plan()

    def _vary(self, objective: Errors, pool: Pool, state: State, terms: Terms) -> bool:
        """Let variations of the rules replace them or join them. Returns whether any did."""
        moved = False
        for _ in range(self.limits.effort.rounds):
            rules = variations(objective, pool, state, self.bench, self.limits.max_tests)
            candidates = Candidates.of(rules, pool, self.everyone)
            if not _bring_in(objective, pool, state, candidates, terms, may_replace=True):
                break
            moved = True
        return moved


def _bring_in(
    objective: Errors, pool: Pool, state: State, candidates: Candidates, terms: Terms, may_replace: bool
) -> bool:
    """Extend the list with the candidates that pay, and tidy it after them. Returns whether any did."""
    if not extend(objective, pool, state, candidates, terms.max_rules, may_replace):
        return False
    tidy(objective, pool, state, terms, is_new=False)
    return True
