"""The last step of a search: thresholds move to the best or roundest value, and lists of categories get short."""

from dataclasses import replace
from math import inf

import numpy as np

from rulekit.learning.search.rates.axes import Order
from rulekit.learning.search.rates.moves import Search
from rulekit.learning.search.rates.objective import SLACK
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.scan import Listing, trace
from rulekit.learning.search.rounding import Scalar, round_threshold
from rulekit.model.columns import Column, Value, Vector
from rulekit.model.predicates import Predicate
from rulekit.tree.thresholds import MIDPOINT_SLACK, threshold

# A threshold is about as good as the best if it loses at most a part of a condition's price. In a ranked list it
# may also lose a part of its rule's worth, while it stays in the 95% confidence set of a change point (Hansen).
PRICE_SHARE, WORTH_SHARE, CHANGE_POINT_NATS = 0.25, 0.02, 3.67
NEAR_BINS = 3  # a threshold moves at most this many bins


def polish(search: Search) -> None:
    used: dict[str, set[Scalar]] = {}
    for rule in list(search.rules):
        if rule not in search.rules or rule in search.old:
            continue
        others = [other for other in search.rules if other != rule]
        listing, loss_without = search.listing_of(others)
        tolerance = PRICE_SHARE * search.objective.price
        if not search.objective.is_policy:
            worth = (loss_without - search.loss) / len(rule)
            tolerance = max(tolerance, min(WORTH_SHARE * worth, CHANGE_POINT_NATS) if worth < inf else 0.0)
        polished = rule
        for number in rule:
            predicate, _, _, axis = search.pool[number]
            if axis is None or axis.stepped:
                continue
            stem, column = tuple(test for test in polished if test != number), axis.feature.column
            if predicate.threshold is not None:
                value = _best_value(
                    search, listing, stem, number, tolerance, used.setdefault(column.name, set())
                )
                used[column.name].add(column.to_scalar(value))
                predicate = replace(predicate, threshold=value)
            elif predicate.values and axis.order == Order.NONE and not axis.feature.of_special:
                vector = search.problem.sample.vector(column.name).take(search.pool.rows(stem))
                predicate = _shortest(predicate, vector, axis.has_rare)
            else:
                continue
            polished = tuple(sorted({*stem, search.pool.changed(number, predicate)}))
        if offers := search.as_it_is(polished, listing):
            search.put(offers[0], others)
        else:
            search.adopt([polished if other == rule else other for other in search.rules])


def move_one_threshold(search: Search) -> None:
    """Move whichever threshold then gives the best list. It may land between the edges of two bins."""
    lists, tolerance = [(round(search.total, 6), search.rules)], PRICE_SHARE * search.objective.price
    for rule in search.rules:
        others = [other for other in search.rules if other != rule]
        listing, _ = search.listing_of(others)
        for number in () if rule in search.old else rule:
            predicate, _, _, axis = search.pool[number]
            if axis is None or axis.stepped or predicate.threshold is None:
                continue
            stem = tuple(test for test in rule if test != number)
            value = _best_value(search, listing, stem, number, tolerance, set())
            moved = tuple(sorted({*stem, search.pool.changed(number, replace(predicate, threshold=value))}))
            lists += [search.totalled(offer, others) for offer in search.as_it_is(moved, listing)]
    search.adopt(min(lists, key=lambda found: found[0])[1])


def _shortest(test: Predicate, vector: Vector, same_op: bool) -> Predicate:
    """The test in the fewest categories that divide these rows as it does. A tie goes to `in`."""
    categories = vector.column.categories or ()
    present = [categories[code] for code in np.unique(vector.values[vector.values >= 0]).tolist()]
    passing = tuple(value for value in present if (value in test.values) == (test.op == "in"))
    failing = tuple(value for value in present if value not in passing)
    if not passing or not failing:
        return test
    shorter = len(failing) < min(len(passing), len(categories) / 2)
    if test.op == "not in" if same_op else shorter:
        return replace(test, op="not in", values=failing)
    return replace(test, op="in", values=passing)


def _best_value(
    search: Search, listing: Listing, stem: Tests, number: int, tolerance: float, used: set[Scalar]
) -> Value:
    predicate, passes, _, axis = search.pool[number]
    assert axis is not None and axis.edges is not None and predicate.threshold is not None
    column, method = axis.feature.column, search.problem.controls.threshold
    values, edge = search.problem.sample.vector(column.name).values, column.to_scalar(predicate.threshold)
    rows, own_bin = search.pool.rows(stem), int(axis.edges.searchsorted(edge))
    bins, last_bin = axis.bins[rows], len(axis.edges)
    for reach in (NEAR_BINS, last_bin + 1):  # further, if the nearby bins hold no rows on one side
        near = (bins > own_bin - reach) & (bins <= min(own_bin + reach, last_bin))
        moving = rows[near][values[rows[near]].argsort()]
        if len(moving) and values[moving[0]] <= edge < values[moving[-1]]:
            break
    else:  # it only tells the missing values from the others
        moving = np.flatnonzero(axis.bins <= last_bin)
        gap = np.array(
            [values[moving][values[moving] <= edge].max(), values[moving][values[moving] > edge].min()]
        )
        return _in_gap(column, values[moving], gap, "short" if method == "round" else method)

    ascending, staying = values[moving], rows[~near & passes[rows]]
    ends = np.flatnonzero(ascending[:-1] != ascending[1:]) + 1
    distinct, losses = np.append(ascending[:1], ascending[ends]), np.empty(len(ends))
    if predicate.op == ">":
        moving, ends = moving[::-1], len(moving) - ends[::-1]
    trace(search.objective, listing, np.concatenate([staying, moving]), len(staying) + ends, losses)
    losses = (losses[::-1] if predicate.op == ">" else losses).round(7)
    if np.isinf(losses).all():  # the list is not allowed as it stands, and the caller will mend that
        losses[distinct.searchsorted(edge, "right") - 1] = 0.0
    if method == "round":
        return round_threshold(column, distinct, losses, tolerance, used)
    best = int(np.argmax(losses <= losses.min() + SLACK))
    return _in_gap(column, values[axis.bins <= last_bin], distinct[best : best + 2], method)


def _in_gap(column: Column, values: np.ndarray, gap: np.ndarray, method: str) -> Value:
    low, high = gap.tolist()
    last = low
    if method == "observed":
        middle = low + (high / 2 - low / 2) * (1 + 2 * MIDPOINT_SLACK)
        last = values.max(where=(values <= middle) & (values < high), initial=low).item()
    return threshold(column, low, last, high, method)
