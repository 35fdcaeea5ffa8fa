"""A policy: rules whose union catches the most positives within a budget, or at a least precision."""

from collections.abc import Sequence
from math import inf, sqrt

import numpy as np

from rulekit.learning.search.rates.moves import Search
from rulekit.learning.search.rates.objective import FLAGGED, POSITIVE, SLACK, WEIGHT, Objective
from rulekit.learning.search.rates.polish import polish
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.problem import Problem

PRICE = 0.1  # of a condition, times the standard deviation of the positives among the flagged rows
CLARITY = 3.0  # a rule must flag rows whose real rate is this many standard errors above that of the rest
LEAST_SHARE = 1 / 300  # of the catch

# A firm budget would stop every move that shrinks one rule to make room for another. So the search first trades
# rows at about the rate of the last row worth flagging: these are the credit and the charge, as multiples of it.
TRADES = ((0.9, 1.1), (0.7, 1.5))
STARTS = (1.0, 0.75, 1.3)  # times that rate; a search starts from each
OVERSPENDING = 1000.0  # the charge that drives a list back within its budget
SWEEPS = 2


def best_policy(problem: Problem, budget: float, precision: float, old: Sequence[Tests]) -> Search:
    """The search, at its end. `budget` is in the sample's weights, and may be infinite."""
    sample = problem.sample
    order = np.argsort(-problem.chances, kind="stable")
    weights, chances = sample.weights[order], problem.chances[order]
    worthwhile = max(int(np.count_nonzero((weights.cumsum() <= budget) & (chances >= precision))), 1)
    flagged, caught = weights[:worthwhile].sum(), weights[:worthwhile] @ chances[:worthwhile]
    spread = sqrt(flagged * min(0.25, 2 * sample.rate))
    price = max(PRICE * spread, LEAST_SHARE * caught) * problem.controls.simplicity
    rest = float(weights[worthwhile:] @ chances[worthwhile:] / max(weights[worthwhile:].sum(), 1e-9))
    # Unspent budget is worth what rows drawn by lot would catch. Without a budget, only precision holds a rule back.
    credit = min(max(rest, precision / 2), sample.rate + precision)
    firm = Objective(True, price, problem.controls.min_rows, budget, credit, inf, precision, CLARITY)
    margin = max(float(chances[worthwhile - 1]), sample.rate)

    searches = []
    for start in STARTS[:1] if old or budget == inf else STARTS:
        search = Search(problem, firm, old)
        search.adopt(old[: search.max_rules])
        for low, high in TRADES if budget < inf and not old else ():
            search.aim_at(firm._replace(credit=low * start * margin, charge=high * start * margin))
            search.improve(SWEEPS)
        _settle(search, firm)
        searches.append(search)
    best = min(searches, key=lambda search: round(search.total, 6))
    if not best.rules:  # the user asked whom to flag, so any rule that fits is better than none
        _settle(best, firm._replace(price=price / 8, clarity=0.0))
    polish(best)
    return best


def spend_less(search: Search, weight: float) -> None:
    """Cut a finished policy back by at least this weight."""
    _settle(search, search.objective._replace(budget=search.listing.totals[FLAGGED, WEIGHT] - weight))
    polish(search)


def _settle(search: Search, firm: Objective) -> None:
    search.aim_at(firm._replace(charge=OVERSPENDING))
    while search.rules and search.listing.totals[FLAGGED, WEIGHT] > firm.budget + SLACK:
        # Whichever rule is revised takes the whole cut, so try each.
        before, trials = search.rules, []
        for rule in before:
            search.adopt(before)
            if search.revise(rule):
                trials.append((round(search.total, 6), search.rules))
        search.adopt(min(trials)[1] if trials else before[:-1])
    search.aim_at(firm)
    search.improve(SWEEPS + 1, thorough=True)


def by_precision(search: Search) -> list[Tests]:
    """A policy's rules, each the most precise on the rows that those before it leave."""
    free, waiting, listed = np.ones(len(search.problem.sums), bool), sorted(search.rules), []

    def merit(rule: Tests) -> tuple[float, float]:
        rows = search.pool.rows(rule)
        sums = search.problem.sums[rows[free[rows]]].sum(0)
        return round(sums[POSITIVE] / max(sums[WEIGHT], 1e-9), 9), round(sums[WEIGHT], 6)

    while waiting:
        listed.append(max(waiting, key=merit))
        waiting.remove(listed[-1])
        free[search.pool.rows(listed[-1])] = False
    return listed
