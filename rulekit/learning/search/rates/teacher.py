"""Each row's chance of the positive class, from small boosted trees.

A search on the rows' own classes picks whichever rules were lucky. These chances hold the same pattern with far
less noise, so the search distils them into rules, and counts real rows only for the figures.
"""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.rates.axes import MISSING_BIN, SWEEPS, Grid, Order, sweep
from rulekit.learning.search.rates.sample import Sample
from rulekit.tree.jit import inner, kernel

ROUNDS = 50
DEPTH = 3
LEARNING_RATE = 0.25
RIDGE = 5.0  # added to every Hessian
MIN_HESSIAN = 1.0
MAX_STEP = 3.0  # in log-odds
SPLIT_PRICE = 0.5  # nats; boosting ends when no split pays it
CUT_PRICE = 0.25  # more, times the log of the cuts tried
CATEGORY_PRICE = 0.4  # more for each category past two
FIRST_USE = 2.0  # times the price, for the first split of an axis
PATH_PRICE = 8.0  # nats that a path of the tree must still explain once boosting has ended
PATH_STEPS = 40

GRADIENT, HESSIAN = range(2)


class Teacher(NamedTuple):
    chances: np.ndarray
    importance: np.ndarray  # per axis, the nats that its splits gained


class _Rows(NamedTuple):
    positive: np.ndarray
    weights: np.ndarray
    log_odds: np.ndarray
    slopes: np.ndarray  # per row: GRADIENT and HESSIAN
    nodes: np.ndarray  # per row, its node at the level being split


class _Work(NamedTuple):
    histograms: np.ndarray  # per node and bin, the sums of the slopes
    sides: np.ndarray  # per node and bin, the child that it goes to
    tested: np.ndarray  # per node, its axis
    leaves: np.ndarray  # per leaf, the sums of the slopes
    keys: np.ndarray
    bins: np.ndarray
    importance: np.ndarray


def teach(grid: Grid, sample: Sample, paths: Sequence[np.ndarray]) -> Teacher:
    """`paths` are the rows of the tree's sure nodes. They supply interactions that greedy boosting misses."""
    size, widest, nodes = len(sample), int(grid.axes["n_bins"].max()), 1 << (DEPTH - 1)
    log_odds = np.full(size, log(sample.rate / (1 - sample.rate)))
    positive = sample.positive.astype(np.float64)
    rows = _Rows(positive, sample.weights, log_odds, np.empty((size, 2)), np.empty(size, np.uint8))
    work = _Work(
        np.empty((nodes, grid.n_bins, 2)),
        np.empty((nodes, grid.n_bins), np.uint8),
        np.zeros(nodes, np.int64),
        np.empty((2 * nodes, 2)),
        np.empty(widest),
        np.empty(widest, np.int64),
        np.zeros(len(grid.axes)),
    )
    _boost(grid, rows, work)

    for _ in range(PATH_STEPS):
        chances = 1 / (1 + np.exp(-log_odds))
        gradients, hessians = sample.weights * (positive - chances), sample.weights * chances * (1 - chances)
        sums = [(gradients[path].sum(), hessians[path].sum() + RIDGE) for path in paths]
        gains = [gradient**2 / hessian / 2 for gradient, hessian in sums]
        if max(gains, default=0.0) < PATH_PRICE:
            break
        best = int(np.argmax(gains))
        log_odds[paths[best]] += np.clip(sums[best][GRADIENT] / sums[best][HESSIAN], -MAX_STEP, MAX_STEP)
    return Teacher(chances, work.importance)


@inner
def _split(grid: Grid, work: _Work, node: int) -> bool:
    """Find a node's best split by Newton's gain, and mark its sides. Returns whether it pays."""
    histogram, first_axis = work.histograms[node], grid.axes[0]
    gradient = hessian = 0.0
    for cell in range(first_axis.n_bins):
        gradient += histogram[cell, GRADIENT]
        hessian += histogram[cell, HESSIAN]
    for cell in range(len(histogram)):
        work.sides[node, cell] = 0
    if hessian < 2 * MIN_HESSIAN:
        return False

    mean, before, best = gradient / hessian, gradient**2 / (hessian + RIDGE), 0.0
    for number in range(len(grid.axes)):
        axis = grid.axes[number]
        own = histogram[axis.first : axis.first + axis.n_bins]
        price = SPLIT_PRICE + CUT_PRICE * log(max(axis.n_bins - 3, 1))
        if axis.order == Order.NONE:
            price = SPLIT_PRICE - 2 * CATEGORY_PRICE
            for cell in range(axis.n_bins):
                excess = own[cell, GRADIENT] - own[cell, HESSIAN] * mean
                work.keys[cell] = excess / (own[cell, HESSIAN] + RIDGE)
                price += CATEGORY_PRICE * (own[cell, HESSIAN] > 0)
        if work.importance[number] == 0:
            price = FIRST_USE * price + SPLIT_PRICE
        for way in range(SWEEPS):
            length = sweep(axis, way, own[MISSING_BIN, HESSIAN] > 0, work.keys, work.bins)
            upper = weight = 0.0
            taken = 0
            for at in range(length):
                upper += own[work.bins[at], GRADIENT]
                weight += own[work.bins[at], HESSIAN]
                if upper > weight * mean and MIN_HESSIAN <= weight <= hessian - MIN_HESSIAN:
                    after = upper**2 / (weight + RIDGE) + (gradient - upper) ** 2 / (hessian - weight + RIDGE)
                    if (after - before) / 2 - price > best:
                        best, taken = (after - before) / 2 - price, at + 1
            if taken:
                work.tested[node] = number
                for cell in range(axis.n_bins):
                    work.sides[node, axis.first + cell] = 0
                for at in range(taken):
                    work.sides[node, axis.first + work.bins[at]] = 1
    work.importance[work.tested[node]] += best
    return best > 0


@kernel
def _boost(grid: Grid, rows: _Rows, work: _Work) -> None:
    cells, slopes, nodes = grid.cells, rows.slopes, rows.nodes
    for _ in range(ROUNDS):
        for row in range(len(nodes)):
            chance = 1 / (1 + exp(-rows.log_odds[row]))
            slopes[row, GRADIENT] = rows.weights[row] * (rows.positive[row] - chance)
            slopes[row, HESSIAN] = rows.weights[row] * chance * (1 - chance)
            nodes[row] = 0

        for level in range(DEPTH):
            for node in range(1 << level):
                for cell in range(work.histograms.shape[1]):
                    work.histograms[node, cell, GRADIENT] = work.histograms[node, cell, HESSIAN] = 0.0
            for row in range(len(nodes)):
                histogram, gradient, hessian = (
                    work.histograms[nodes[row]],
                    slopes[row, GRADIENT],
                    slopes[row, HESSIAN],
                )
                for axis in range(cells.shape[1]):
                    histogram[cells[row, axis], GRADIENT] += gradient
                    histogram[cells[row, axis], HESSIAN] += hessian
            splits = 0
            for node in range(1 << level):
                splits += _split(grid, work, node)
            if level == 0 and splits == 0:
                return
            for row in range(len(nodes)):
                node = nodes[row]
                nodes[row] = 2 * node + work.sides[node, cells[row, work.tested[node]]]

        for leaf in range(len(work.leaves)):
            work.leaves[leaf, GRADIENT], work.leaves[leaf, HESSIAN] = 0.0, RIDGE
        for row in range(len(nodes)):
            work.leaves[nodes[row], GRADIENT] += slopes[row, GRADIENT]
            work.leaves[nodes[row], HESSIAN] += slopes[row, HESSIAN]
        for row in range(len(nodes)):
            step = work.leaves[nodes[row], GRADIENT] / work.leaves[nodes[row], HESSIAN]
            rows.log_odds[row] += LEARNING_RATE * min(max(step, -MAX_STEP), MAX_STEP)
