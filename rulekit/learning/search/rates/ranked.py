"""The ranked list: the most information gain for its size, with the highest rate first."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from rulekit.learning.search.rates.moves import GAIN_SLACK, Search, falling
from rulekit.learning.search.rates.objective import EXPECTED, POSITIVE, ROWS, WEIGHT, Objective
from rulekit.learning.search.rates.polish import polish
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.problem import Problem

# The price of a condition, in nats, is the greatest of four.
LEAST_PRICE = 0.7
CHANCE_PRICE = 0.135  # times the root of the information in doubt: about what chance gives a condition
CLASS_PRICE = 2.5  # what chance gives one where the rows' own classes are trusted
LEAST_SHARE = 1 / 500  # of all the information, or a large table would get more rules than anyone reads
SMALL_PRICE = 0.11  # times the root of the rows, for a table so small that its rules just describe it
REAL_PRICE = 0.5  # what a condition must also gain by the rows' own classes

# The search runs at these multiples of the price, and then at the price: broad rules first, then too many, and
# then the best of those. A brief search leaves out the second, and revises less.
HIGH, BRIEF_HIGH, LOW = 3.0, 2.0, 0.6
SWEEPS = 2
# It is brief with so many rows on each side, where moves are dear and first choices are good.
PLENTY = 4000
# It is also brief once the broad rules alone have so many conditions, with so few rows for each.
LONG_LIST, ROWS_EACH = 8, 120


def price_of(problem: Problem) -> float:
    if problem.sample.is_small:
        price = SMALL_PRICE * sqrt(problem.sample.weights.sum())
    else:
        in_doubt = problem.information * problem.noise / (problem.information + problem.noise)
        chance = CHANCE_PRICE * sqrt(in_doubt)
        price = max(LEAST_PRICE, chance, CLASS_PRICE * problem.trust, LEAST_SHARE * problem.information)
    return price * problem.controls.simplicity


def ranked_list(problem: Problem, old: Sequence[Tests]) -> list[Tests]:
    """The search starts from the `old` rules."""
    price = price_of(problem)
    search = Search(problem, Objective(False, price, problem.controls.min_rows), old)
    search.adopt(_in_order(search, old)[: search.max_rules])

    def improve(factor: float, brief: bool) -> None:
        search.aim_at(search.objective._replace(price=factor * price))
        search.improve(1 if brief else SWEEPS, thorough=factor == 1 and not brief)

    positives = int(np.count_nonzero(problem.sample.positive))
    brief = min(positives, len(problem.sample) - positives) >= PLENTY
    if not old:
        improve(BRIEF_HIGH if brief else HIGH, brief)
        brief |= sum(map(len, search.rules)) >= max(LONG_LIST, len(problem.sample) / ROWS_EACH)
        if not brief:
            improve(LOW, brief)
    improve(1, brief)
    search.revise_all()
    polish(search)
    return _borne_out(search)


def _in_order(search: Search, rules: Sequence[Tests]) -> list[Tests]:
    def rates(rules: Sequence[Tests]) -> list[float | None]:
        totals = search.listing_of(rules)[0].totals.tolist()
        return [own[POSITIVE] / own[WEIGHT] if own[ROWS] else None for own in totals]

    return falling(rules, rates)


def _borne_out(search: Search) -> list[Tests]:
    """The list without any rule or test that only the teacher believes in, so that each has a gain to show."""
    problem, pool = search.problem, search.pool
    sums = problem.sums.copy()
    sums[:, EXPECTED] = sums[:, POSITIVE]
    objective = search.objective._replace(price=min(REAL_PRICE, search.objective.price))
    real = Search(replace(problem, sums=sums), objective, search.old)

    applied = {test: pool.as_applied(test) for rule in search.rules for test in rule}
    searched = {new: test for test, new in applied.items()}
    real.adopt(_in_order(real, [tuple(sorted({applied[test] for test in rule})) for rule in search.rules]))
    while (best := min(real.shortened(), default=None)) and best[0] < real.total - GAIN_SLACK:
        real.adopt(best[1])
    return [tuple(sorted(searched[test] for test in rule)) for rule in real.rules]
