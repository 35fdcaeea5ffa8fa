"""What a ranked list or a policy is worth: a loss to minimise, to which each condition adds a price.

A level is the rows that get one answer. A ranked list has one for each rule and one for the default. Its loss is
the entropy left in them, in nats, plus their errors, so minimising it maximises information gain. Its rates must
fall. A policy has two levels, the flagged rows and the rest, and its loss is the positives that it misses.
"""

from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from rulekit.model.information import entropy
from rulekit.tree.jit import inner, record

# What is summed over rows: weight, the weight expected to be positive, the weight that is, and real rows.
WEIGHT, EXPECTED, POSITIVE, ROWS = range(4)
SUMS = 4
REST, FLAGGED = range(2)  # a policy's levels; a new rule changes nothing for the flagged rows
NOWHERE = -1
SLACK = 1e-9  # on rates and losses, so that the order of a sum breaks no tie
EMPTY = 1e-6  # fewer rows than this are what a subtraction left of none

ERROR_NATS = 1.0  # the loss of an error, which makes rules end where the outcome changes
CURVE_STEPS = 1024


def _curve() -> np.ndarray:
    """The loss of a row by its level's rate. Steps are even in the root of the rarer side's share, where it bends."""
    shares = np.minimum(np.arange(CURVE_STEPS + 2) / CURVE_STEPS, 1) ** 2 / 2
    return np.array([entropy((share, 1 - share)) * log(2) + ERROR_NATS * share for share in shares.tolist()])


class Objective(NamedTuple):
    is_policy: bool
    price: float  # of a condition
    min_rows: float  # that a rule decides
    budget: float = inf  # the weight that a policy may flag
    credit: float = 0.0  # the positives that a unit of unspent budget is worth
    charge: float = inf  # the same for a unit over the budget
    precision: float = 0.0  # the least that a policy's rule is expected to have
    clarity: float = 0.0  # by how many standard errors its real rate must pass that of the unflagged rows
    curve: np.ndarray = _curve()


LEVEL = record(
    loss="f8",
    above="f8",  # the loss of the levels above it
    rate="f8",
    ceiling="f8",  # the highest rate of a rule put just above it; negative if the rates above do not fall
)


@inner
def _level_loss(curve: np.ndarray, weight: float, expected: float) -> float:
    share = max(min(expected, weight - expected), 0.0) / weight
    place = sqrt(2 * share) * CURVE_STEPS
    step = np.uint64(place)
    return weight * (curve[step] + (place - step) * (curve[step + np.uint64(1)] - curve[step]))


@inner
def _missed(objective: Objective, weight: float, caught: float) -> float:
    if weight > objective.budget + SLACK:
        return objective.credit * objective.budget + objective.charge * (weight - objective.budget) - caught
    return objective.credit * weight - caught


@inner
def list_loss(objective: Objective, totals: np.ndarray, levels: np.ndarray) -> float:
    """The loss of a list whose levels have these sums; infinite if it is not allowed. Fills in `levels`."""
    if objective.is_policy:
        return _missed(objective, totals[FLAGGED, WEIGHT], totals[FLAGGED, EXPECTED])
    loss, ceiling = 0.0, inf
    for at in range(len(totals)):
        level = levels[at]
        level.above, level.ceiling, level.loss = loss, ceiling, 0.0
        if totals[at, ROWS] > EMPTY:
            level.loss = _level_loss(objective.curve, totals[at, WEIGHT], totals[at, EXPECTED])
            level.rate = totals[at, POSITIVE] / totals[at, WEIGHT]
            loss += level.loss
            ceiling = level.rate + SLACK if level.rate <= ceiling else -1.0
    return loss if ceiling >= 0 and totals[len(totals) - 1, ROWS] > EMPTY else inf


@inner
def best_place(
    objective: Objective, totals: np.ndarray, levels: np.ndarray, matched: np.ndarray
) -> tuple[float, int]:
    """The least loss with one more rule, and its position then. `matched` sums its rows in each level."""
    if objective.is_policy:
        weight, expected = matched[REST, WEIGHT], matched[REST, EXPECTED]
        if matched[REST, ROWS] < objective.min_rows or expected < objective.precision * weight:
            return inf, NOWHERE
        if totals[REST, ROWS] - matched[REST, ROWS] < EMPTY:
            return inf, NOWHERE
        usual = totals[REST, POSITIVE] / totals[REST, WEIGHT]
        spread = sqrt(max(weight * usual * (1 - usual) * (1 - weight / totals[REST, WEIGHT]), 0.0))
        if matched[REST, POSITIVE] - usual * weight <= objective.clarity * spread + SLACK:
            return inf, NOWHERE
        return _missed(objective, totals[FLAGGED, WEIGHT] + weight, totals[FLAGGED, EXPECTED] + expected), 0

    # The higher it stands, the more levels it takes rows from.
    best, position, default = inf, NOWHERE, len(totals) - 1
    weight = expected = positive = rows = below = floor = all_positive = 0.0
    for at in range(len(matched)):
        all_positive += matched[at, POSITIVE]
    for at in range(default, -1, -1):
        level, left = levels[at], totals[at, ROWS] - matched[at, ROWS]
        weight += matched[at, WEIGHT]
        expected += matched[at, EXPECTED]
        positive += matched[at, POSITIVE]
        rows += matched[at, ROWS]
        if left > EMPTY:
            remaining, untouched = totals[at, WEIGHT] - matched[at, WEIGHT], matched[at, ROWS] == 0
            rate = level.rate if untouched else (totals[at, POSITIVE] - matched[at, POSITIVE]) / remaining
            if rate < floor or (left < objective.min_rows and at < default and not untouched):
                break
            floor = rate - SLACK
            if all_positive < floor * (weight - positive + all_positive):
                break  # its rate cannot reach this level's, even if it took only positives from those above
            if untouched:
                below += level.loss
            else:
                below += _level_loss(objective.curve, remaining, totals[at, EXPECTED] - matched[at, EXPECTED])
        elif at == default:
            break
        if rows >= objective.min_rows and floor * weight <= positive <= level.ceiling * weight:
            loss = level.above + below + _level_loss(objective.curve, weight, expected)
            if loss < best - SLACK:
                best, position = loss, at
    return best, position
