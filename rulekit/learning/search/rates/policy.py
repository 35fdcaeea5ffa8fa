"""A policy: rules whose union catches the most positives within a budget, or at a least precision."""

from collections.abc import Sequence
from math import inf, sqrt

import numpy as np

from rulekit.learning.search.rates.moves import GAIN_SLACK, Search
from rulekit.learning.search.rates.objective import FLAGGED, POSITIVE, SLACK, WEIGHT, Objective
from rulekit.learning.search.rates.polish import move_one_threshold, polish
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.problem import Problem

PRICE = 0.1  # of a condition, times the standard deviation of the positives among the flagged rows
CLARITY = 3.0  # a rule must flag rows whose real rate is this many standard errors above that of the rest
LEAST_SHARE = 1 / 300  # of the catch

# A firm budget would stop every move that shrinks one rule to make room for another. So the search first trades
# rows at about the rate of the last row worth flagging: these are the credit and the charge, as multiples of it.
TRADES = ((0.9, 1.1), (0.7, 1.5))
MARGINS = (0.7, 1.0, 1.4)  # times that rate, which is only a guess; each gives a list, and the best is kept
OVERSPENDING = 1000.0  # the charge that drives a list back within its budget
SWEEPS = 2


def best_policy(problem: Problem, budget: float, precision: float, old: Sequence[Tests]) -> Search:
    """The search, at its end. `budget` is in the sample's weights, and may be infinite."""
    sample = problem.sample
    order = np.argsort(-problem.chances, kind="stable")
    weights, chances = sample.weights[order], problem.chances[order]
    expected = weights * chances
    worthwhile = max(int(np.count_nonzero((weights.cumsum() <= budget) & (chances >= precision))), 1)
    flagged, caught = weights[:worthwhile].sum(), expected[:worthwhile].sum()
    spread = sqrt(flagged * min(0.25, 2 * sample.rate))
    price = max(PRICE * spread, LEAST_SHARE * caught) * problem.controls.simplicity
    rest = float(expected[worthwhile:].sum() / max(weights[worthwhile:].sum(), 1e-9))
    # Unspent budget is worth what rows drawn by lot would catch. Without a budget, only precision holds a rule back.
    credit = min(max(rest, precision / 2), sample.rate + precision)
    firm = Objective(True, price, problem.controls.min_rows, budget, credit, inf, precision, CLARITY)
    margin = max(float(chances[worthwhile - 1]), sample.rate)

    search = Search(problem, firm, old)
    if old or budget == inf:
        search.adopt(old[: search.max_rules])
        _settle(search, firm, SWEEPS + 1)
    else:
        _trade(search, firm, margin)
    if not search.rules:  # the user asked whom to flag, so any rule that fits is better than none
        _settle(search, firm._replace(price=price / 8, clarity=0.0), SWEEPS + 1)
    _drop_trimmings(search, margin)
    polish(search)
    return search


def spend_less(search: Search, weight: float) -> None:
    """Cut a finished policy back by at least this weight."""
    firm = search.objective._replace(budget=search.listing.totals[FLAGGED, WEIGHT] - weight)
    search.aim_at(firm._replace(charge=OVERSPENDING))
    move_one_threshold(search)
    _settle(search, firm)
    polish(search)


def _trade(search: Search, firm: Objective, margin: float) -> None:
    traded: list[Tests] = []
    settled: dict[frozenset[Tests], tuple[float, list[Tests]]] = {}
    for factor in MARGINS:
        search.adopt(traded)
        for low, high in TRADES:
            search.aim_at(firm._replace(credit=low * factor * margin, charge=high * factor * margin))
            search.improve(SWEEPS, thorough=(low, high) == TRADES[0])
        if frozenset(traded := search.rules) not in settled:
            _settle(search, firm)
            settled[frozenset(traded)] = round(search.total, 6), search.rules
    search.adopt(min(settled.values())[1])
    search.aim_at(firm)


def _settle(search: Search, firm: Objective, sweeps: int = 1) -> None:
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
    search.improve(sweeps, thorough=True)


def _drop_trimmings(search: Search, margin: float) -> None:
    """Drop tests that only shave a few rows off to fit the budget, where a finer threshold can do that."""
    firm = search.objective
    while firm.budget < inf:
        before, total = search.rules, search.total
        search.aim_at(firm._replace(charge=margin))
        for shorter in [rules for worth, rules in sorted(search.shortened()) if worth < total]:
            search.adopt(shorter)
            search.aim_at(firm._replace(charge=OVERSPENDING))
            move_one_threshold(search)
            search.aim_at(firm)
            if search.total < total - GAIN_SLACK:
                break
        else:
            search.adopt(before)
            search.aim_at(firm)
            return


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
