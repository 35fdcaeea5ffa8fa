"""Leaving out the columns that are noise.

Among many columns of noise, some test always mends a few errors by chance, and enough to pay its price. Weak real
columns look no better one by one. But taken together they still tell something of what the strong columns leave
unexplained, and noise does not. So the weak columns all stay, or all go.
"""

from collections.abc import Sequence
from math import log2, sqrt

import numpy as np

from rulekit.learning.search.compact.searcher import Searcher
from rulekit.learning.search.lists import Plan
from rulekit.learning.search.objective import loss_of, weights_of
from rulekit.tree.counts import SPECIAL
from rulekit.tree.criteria import SLACK
from rulekit.tree.features import Encoded

FEW_ROWS = 200  # too few to show what weak columns hold
FEW_COLUMNS = 4  # weak ones; chance finds little among so few
NOISY = 0.25  # where a rough list leaves a smaller share of the errors, even small splits are real
MARGIN_BITS = 2  # beyond the bits that it takes to name a column and a split
SIGNAL_Z = 2.5
BINS = 4  # of a number
MAX_BINS = 16  # of categories
NOISE_DOUBT = 1000  # more than any test saves by chance


def rule_out_noise(searcher: Searcher, rough: Plan, prices: Sequence[float]) -> None:
    """Forbid the tests of the weak columns, if those are noise. `rough` is a list that was found at these prices."""
    tree, data, pool = searcher.tree, searcher.data, searcher.pool
    [empty, *_] = searcher.empty_plans()
    without_rules = loss_of(searcher.objective, weights_of(data), data.classes, empty.default).sum()
    if len(data) < FEW_ROWS or rough.loss < NOISY * without_rules:
        return
    by_chance = log2(len(data.features) * len(tree.splits)) + MARGIN_BITS
    is_weak = (pool.tests["column_bits"] < by_chance) & ~pool.tests["required"]
    strong = set(tree.splits["feature"][pool.tests["split"][~is_weak]].tolist())
    weak = [f for f in range(len(data.features)) if f not in strong]
    if len(weak) < FEW_COLUMNS or not strong or not is_weak.any():
        return
    searcher.pool = pool._replace(doubts=pool.doubts + NOISE_DOUBT * is_weak)
    without_them = searcher.improve(empty, prices, vary_from=len(prices))
    if _signal(data, weak, without_them.positions(tree, pool, data)) > SIGNAL_Z:
        searcher.pool = pool


def _signal(data: Encoded, features: list[int], positions: np.ndarray) -> float:
    """How far these features together go with what a list leaves unexplained, in standard deviations.

    It is the sum of their chi-squares against the residuals of the commonest class within each rule.
    """
    weights = weights_of(data)
    is_commonest = data.classes == data.class_weights().argmax()
    rates = np.bincount(positions, weights * is_commonest) / np.maximum(
        np.bincount(positions, weights), SLACK
    )
    residuals = weights * (is_commonest - rates[positions])
    variances = weights**2 * (rates * (1 - rates))[positions]
    chi_square = degrees = 0.0
    for f in features:
        bins = _bins(data.codes[f], data.features[f].is_ordered)
        sums, spreads = np.bincount(bins, residuals), np.bincount(bins, variances)
        filled = spreads > SLACK
        chi_square += float(np.sum(sums[filled] ** 2 / spreads[filled]))
        degrees += max(int(filled.sum()) - 1, 0)
    return round((chi_square - degrees) / sqrt(2 * degrees), 6) if degrees else 0.0


def _bins(codes: np.ndarray, is_ordered: bool) -> np.ndarray:
    """A few bins of a feature's codes, with the last for missing values and special codes."""
    known = codes < SPECIAL
    if is_ordered:
        bins = codes.astype(np.int64) * BINS // (int(codes.max(where=known, initial=0)) + 1)
    else:
        bins = codes % MAX_BINS
    return np.where(known, bins, MAX_BINS)
