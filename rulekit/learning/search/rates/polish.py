"""The last step of a search: thresholds move to the best or roundest value, and lists of categories get short."""

from dataclasses import replace

import numpy as np

from rulekit.learning.search.rates.axes import Order
from rulekit.learning.search.rates.moves import Search
from rulekit.learning.search.rates.objective import SLACK
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.scan import Listing, trace
from rulekit.learning.search.rounding import Scalar, round_threshold
from rulekit.model.columns import Column, Value, Vector
from rulekit.model.predicates import Predicate
from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.thresholds import MIDPOINT_SLACK, threshold


def polish(search: Search, tolerance: float) -> None:
    """A threshold is about as good as the best if the list loses at most `tolerance` more by it."""
    used: dict[str, set[Scalar]] = {}
    for rule in list(search.rules):
        if rule not in search.rules or rule in search.old:
            continue
        others = [other for other in search.rules if other != rule]
        listing, _ = search.listing_of(others)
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
                predicate = _shortest(
                    predicate, search.problem.sample.vector(column.name).take(search.pool.rows(stem))
                )
            else:
                continue
            polished = tuple(sorted({*stem, search.pool.changed(number, predicate)}))
        if offers := search.as_it_is(polished, listing):
            search.put(offers[0], others)
        else:
            search.adopt([polished if other == rule else other for other in search.rules])


def _shortest(test: Predicate, vector: Vector) -> Predicate:
    """The test in the fewest categories that divide these rows as it does. A tie goes to `in`."""
    categories = vector.column.categories or ()
    present = [categories[code] for code in np.unique(vector.values[vector.values >= 0]).tolist()]
    passing = tuple(value for value in present if (value in test.values) == (test.op == "in"))
    failing = tuple(value for value in present if value not in passing)
    if not passing or not failing:
        return test
    if len(failing) < len(passing) and len(failing) < len(categories) / 2:
        return replace(test, op="not in", values=failing)
    return replace(test, op="in", values=passing)


def _best_value(
    search: Search, listing: Listing, stem: Tests, number: int, tolerance: float, used: set[Scalar]
) -> Value:
    (predicate, _, _, axis), sample = search.pool[number], search.problem.sample
    assert axis is not None and predicate.threshold is not None
    column, everyones = axis.feature.column, sample.vector(predicate.column).values
    rows = search.pool.rows(stem)
    codes = sample.codes(axis.number)[rows]
    joining, rows = rows[(codes == MISSING) & predicate.or_missing], rows[codes < SPECIAL]
    rows = rows[everyones[rows].argsort()]
    values = everyones[rows]
    ends = np.flatnonzero(values[:-1] != values[1:]) + 1
    distinct = np.append(values[:1], values[ends])

    losses = np.empty(len(ends))
    if predicate.op == "<=":
        trace(search.objective, listing, np.concatenate([joining, rows]), len(joining) + ends, losses)
    else:
        from_above = len(joining) + len(rows) - ends[::-1]
        trace(search.objective, listing, np.concatenate([joining, rows[::-1]]), from_above, losses)
        losses = losses[::-1]
    ordinary = everyones[sample.codes(axis.number) < SPECIAL]
    if not np.isfinite(losses).any():  # it only tells the missing values from the others
        edge = column.to_scalar(predicate.threshold)
        distinct, losses = (
            np.array([ordinary[ordinary <= edge].max(), ordinary[ordinary > edge].min()]),
            np.zeros(1),
        )
    losses, method = losses.round(7), search.problem.controls.threshold
    if method == "round":
        return round_threshold(column, distinct, losses, tolerance, used)
    best = int(np.argmax(losses <= losses.min() + SLACK))
    return _in_gap(column, ordinary, distinct[best].item(), distinct[best + 1].item(), method)


def _in_gap(column: Column, values: np.ndarray, low: Scalar, high: Scalar, method: str) -> Value:
    last = low
    if method == "observed":
        middle = low + (high / 2 - low / 2) * (1 + 2 * MIDPOINT_SLACK)
        last = values.max(where=(values <= middle) & (values < high), initial=low).item()
    return threshold(column, low, last, high, method)
