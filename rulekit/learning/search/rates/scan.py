"""The one step of every move: given some tests, the best test to add to them, and the best place for the rule."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.rates.axes import MISSING_BIN, SPECIAL_BIN, SWEEPS, Grid, Order, sweep
from rulekit.learning.search.rates.objective import (
    EMPTY,
    EXPECTED,
    FLAGGED,
    LEVEL,
    NOWHERE,
    POSITIVE,
    REST,
    ROWS,
    SLACK,
    SUMS,
    WEIGHT,
    Objective,
    best_place,
    list_loss,
)
from rulekit.tree.jit import inner, kernel

PRIOR_WEIGHT = 5.0  # categories are sorted as if each had this many more rows at the usual rate
GROUPING_COST = 0.15  # in conditions, for each nat that it takes to say which categories a test lists


class Listing(NamedTuple):
    """A list as the rows see it."""

    sums: np.ndarray  # per row: WEIGHT, EXPECTED, POSITIVE and ROWS
    level_of: np.ndarray  # per row
    totals: np.ndarray  # per level, its rows' sums
    levels: np.ndarray  # LEVEL
    matched: np.ndarray  # scratch, like totals

    @classmethod
    def of(cls, sums: np.ndarray, level_of: np.ndarray, n_levels: int) -> "Listing":
        """Its totals are for `tally` to fill in."""
        shape = (n_levels, SUMS)
        return cls(sums, level_of, np.zeros(shape), np.empty(n_levels, LEVEL), np.empty(shape))


class Work(NamedTuple):
    histogram: np.ndarray  # per bin and level that a new rule can take rows from, its rows' sums
    sizes: np.ndarray  # per bin of one axis
    keys: np.ndarray
    bins: np.ndarray
    chosen: np.ndarray  # the bins that pass the best test

    @classmethod
    def of(cls, grid: Grid, n_levels: int) -> "Work":
        widest = int(grid.axes["n_bins"].max())
        scratch = (np.empty(widest, kind) for kind in (np.float64, np.float64, np.int64, np.bool_))
        return cls(np.empty((grid.n_bins, n_levels, SUMS)), *scratch)


@inner
def _clear(sums: np.ndarray) -> None:
    for level in range(len(sums)):
        for part in range(SUMS):
            sums[level, part] = 0.0


@inner
def grouping_cost(listed: int, categories: int) -> float:
    nats = -log(2.0)
    for at in range(min(listed, categories - listed)):
        nats += log((categories - at) / (at + 1))
    return GROUPING_COST * max(nats, 0.0)


@kernel
def tally(objective: Objective, listing: Listing) -> float:
    """Sum each level, unless that has been done, and return the list's loss."""
    summed = 0.0
    for level in range(len(listing.totals)):
        summed += listing.totals[level, ROWS]
    for row in range(0 if summed else len(listing.level_of)):
        for part in range(SUMS):
            listing.totals[listing.level_of[row], part] += listing.sums[row, part]
    return list_loss(objective, listing.totals, listing.levels)


@kernel
def trace(
    objective: Objective, listing: Listing, rows: np.ndarray, ends: np.ndarray, losses: np.ndarray
) -> int:
    """The loss with one more rule that matches the first `ends[i]` of these rows. Returns the last position."""
    _clear(listing.matched)
    start, position = 0, NOWHERE
    for at in range(len(ends)):
        for row in rows[start : ends[at]]:
            for part in range(SUMS):
                listing.matched[listing.level_of[row], part] += listing.sums[row, part]
        losses[at], position = best_place(objective, listing.totals, listing.levels, listing.matched)
        start = ends[at]
    return position


@inner
def _weigh_bins(own: np.ndarray, sizes: np.ndarray) -> int:
    """Fill in each bin's weight, and return how many bins have any."""
    present = 0
    for cell in range(len(own)):
        weight = 0.0
        for level in range(own.shape[1]):
            weight += own[cell, level, WEIGHT] if own[cell, level, ROWS] > EMPTY else 0.0
        sizes[cell] = weight
        present += weight > 0
    return present


@inner
def _rank_bins(own: np.ndarray, work: Work) -> None:
    """Fill in the keys: how far each bin's rate lies above that of the levels that its rows are in."""
    for cell in range(len(own)):
        work.keys[cell] = 0.0
    for level in range(own.shape[1]):
        weight = expected = 0.0
        for cell in range(len(own)):
            weight += own[cell, level, WEIGHT]
            expected += own[cell, level, EXPECTED]
        for cell in range(len(own)):
            if own[cell, level, ROWS] > EMPTY:
                excess = own[cell, level, EXPECTED] - expected / weight * own[cell, level, WEIGHT]
                work.keys[cell] += excess / (work.sizes[cell] + PRIOR_WEIGHT)


@inner
def _add_row(histogram: np.ndarray, cells: np.ndarray, level: int, sums: np.ndarray, sign: float) -> None:
    weight, expected = sign * sums[WEIGHT], sign * sums[EXPECTED]
    positive, count = sign * sums[POSITIVE], sign * sums[ROWS]
    for number in range(len(cells)):
        cell = histogram[cells[number], level]
        cell[WEIGHT] += weight
        cell[EXPECTED] += expected
        cell[POSITIVE] += positive
        cell[ROWS] += count


@kernel
def add_rows(histogram: np.ndarray, grid: Grid, sums: np.ndarray, rows: np.ndarray) -> None:
    """Add rows to a policy's histogram, as if none were flagged."""
    for row in rows:
        _add_row(histogram, grid.cells[row], REST, sums[row], 1.0)


@kernel
def scan(
    objective: Objective, listing: Listing, grid: Grid, rows: np.ndarray, allowed: np.ndarray, work: Work
) -> tuple[float, int, int]:
    """The best test of an allowed axis for a new rule that so far matches these rows.

    Returns the list's loss, the rule's position and the axis, and leaves the test's bins in `work.chosen`.
    For a policy, `work.histogram` must hold these rows already, from `add_rows`.
    """
    histogram, matched = work.histogram, listing.matched[: work.histogram.shape[1]]
    if objective.is_policy:  # few rows are flagged, so it is quicker to take those away
        for row in rows:
            if listing.level_of[row] == FLAGGED:
                _add_row(histogram, grid.cells[row], REST, listing.sums[row], -1.0)
    else:
        for cell in range(len(histogram)):
            _clear(histogram[cell])
        for row in rows:
            _add_row(histogram, grid.cells[row], listing.level_of[row], listing.sums[row], 1.0)

    least, best_loss, best_position, best_axis = inf, inf, NOWHERE, NOWHERE
    for number in range(len(grid.axes)):
        if not allowed[number]:
            continue
        axis = grid.axes[number]
        own = histogram[axis.first : axis.first + axis.n_bins]
        present = _weigh_bins(own, work.sizes)
        if axis.order == Order.NONE:
            _rank_bins(own, work)
        last_ordinary = axis.n_bins + SPECIAL_BIN - 1
        has_special = work.sizes[axis.n_bins + SPECIAL_BIN] > 0
        for way in range(SWEEPS):
            length = sweep(axis, way, work.sizes[axis.n_bins + MISSING_BIN] > 0, work.keys, work.bins)
            if has_special and length and work.bins[length - 1] in (0, last_ordinary):
                length -= 1  # no threshold passes every ordinary number
            _clear(matched)
            listed = taken = 0
            for at in range(length):
                if work.sizes[work.bins[at]] == 0:
                    continue
                listed += 1
                if listed == present:
                    break
                for level in range(len(matched)):
                    for part in range(SUMS):
                        matched[level, part] += own[work.bins[at], level, part]
                loss, position = best_place(objective, listing.totals, listing.levels, matched)
                total = loss
                if total < least and axis.order == Order.NONE:
                    total += objective.price * grouping_cost(listed, present)
                if total < least - SLACK:
                    least, best_loss, best_position, best_axis, taken = total, loss, position, number, at + 1
            if taken:
                for cell in range(axis.n_bins):
                    work.chosen[cell] = False
                for at in range(taken):
                    work.chosen[work.bins[at]] = work.sizes[work.bins[at]] > 0 or axis.order != Order.NONE
    return best_loss, best_position, best_axis
