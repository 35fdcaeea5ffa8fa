"""What to expect of each rule on new rows. A search picks the rules that were lucky, so their own shares flatter."""

from collections.abc import Sequence
from math import log, sqrt

import numpy as np

from rulekit.model.counts import RuleCounts
from rulekit.model.information import entropy, split_figures

LUCK = 2.0  # the nats that choosing one condition gains by chance alone, where the classes are all noise
MOST_SHRINKAGE = 0.7
OUTCOME_MARGIN = 0.8  # shrinking goes at most this far toward the point where another class would lead
PRIOR_ROWS = 1.0  # of the overall shares, added to every rule, so that none is certain
DIGITS = 6


def population(counts: RuleCounts) -> np.ndarray:
    """Per rule and class, its rows in the proportions of their weights, which describe the population."""
    if counts.weights is None:
        return counts.rows.astype(np.float64)
    totals = counts.weights.sum(1, keepdims=True)
    return counts.weights / np.where(totals > 0, totals, 1) * counts.rows.sum(1, keepdims=True)


def overall_shares(counts: RuleCounts) -> np.ndarray:
    totals = (counts.rows if counts.weights is None else counts.weights).sum(0)
    return totals / totals.sum()


def shrunk_shares(counts: RuleCounts, conditions: Sequence[int], design_effect: float = 1.0) -> np.ndarray:
    """Each rule's class shares, drawn toward those of the rows that reach it by the part of its gain that is luck.

    This is James and Stein's estimate. `conditions` is how many a search chose for each rule.
    """
    rows, overall = population(counts), overall_shares(counts)
    sizes = rows.sum(1)
    shares = np.where(sizes[:, None] > 0, rows / np.maximum(sizes, 1e-300)[:, None], overall)
    weights = counts.rows if counts.weights is None else counts.weights
    reaching = np.cumsum(weights[::-1], axis=0)[::-1]
    left = sum(size * entropy(own) for size, own in zip(sizes.tolist(), rows.tolist(), strict=True))
    noise = sqrt(left / max(sizes.sum() * entropy(overall.tolist()), 1e-9))
    for at, chosen in enumerate(conditions):
        if not chosen or not sizes[at] or not reaching[at + 1].any():
            continue
        gain = split_figures((weights[at].tolist(), reaching[at + 1].tolist())).gain
        nats = gain * sizes[at:].sum() * log(2) / design_effect
        usual = reaching[at] / reaching[at].sum()
        shrinkage = min(LUCK * noise * chosen / max(nats, 1e-9), MOST_SHRINKAGE, _room(shares[at], usual))
        shares[at] += shrinkage * (usual - shares[at])
    return shares


def _room(shares: np.ndarray, usual: np.ndarray) -> float:
    """How far shares can go toward the usual ones while the same class leads."""
    leader = int(np.argmax(shares))
    lead, deficit = shares[leader] - shares, usual - usual[leader]
    overtaking = deficit > 0
    return OUTCOME_MARGIN * float((lead / np.maximum(lead + deficit, 1e-12))[overtaking].min(initial=np.inf))


def with_prior(shares: np.ndarray, counts: RuleCounts) -> np.ndarray:
    sizes = counts.rows.sum(1, keepdims=True)
    return (shares * sizes + PRIOR_ROWS * overall_shares(counts)) / (sizes + PRIOR_ROWS)


def with_rates(shares: np.ndarray, positive: int, rates: np.ndarray) -> np.ndarray:
    """The shares with these for the positive class. The other classes keep their proportions."""
    others = shares.copy()
    others[:, positive] = 0
    others *= ((1 - rates) / np.maximum(others.sum(1), 1e-300))[:, None]
    others[:, positive] = 1 - others.sum(1)
    return others


def never_rising(rates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest rates that never rise: isotonic regression, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []  # each has its rate, its weight and its length
    for rate, weight in zip(rates.tolist(), np.maximum(weights, 1e-9).tolist(), strict=True):
        length = 1
        while pools and pools[-1][0] < rate:
            above, heavier, longer = pools.pop()
            rate = (above * heavier + rate * weight) / (heavier + weight)
            weight, length = weight + heavier, length + longer
        pools.append((rate, weight, length))
    return np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])


def rounded(shares: np.ndarray) -> np.ndarray:
    """To the digits that mean something. Each row still sums to 1."""
    shares = shares.round(DIGITS)
    shares[np.arange(len(shares)), shares.argmax(1)] += 1 - shares.sum(1)
    return shares.round(DIGITS)
