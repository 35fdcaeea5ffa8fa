"""What to expect of each rule on new rows. A search picks the rules that were lucky, so their own shares flatter."""

from collections.abc import Sequence
from math import log, sqrt

import numpy as np

from rulekit.model.counts import RuleCounts
from rulekit.model.information import Figures, split_figures

LUCK = 3.5  # the nats that choosing one condition gains by chance alone, where the classes are all noise
RANKED_LUCK = 1.6  # less, since those conditions are chosen on the teacher's chances
TIE_BREAK = 0.05
MOST_SHRINKAGE = 0.9
OUTCOME_MARGIN = 0.8  # shrinking goes at most this far toward the point where another class would lead
PRIOR_ROWS = 1.0  # of the overall shares, added to every rule, so that none is certain
DIGITS = 6


def overall_shares(counts: RuleCounts) -> np.ndarray:
    totals = (counts.rows if counts.weights is None else counts.weights).sum(0)
    return totals / totals.sum()


def plain_shares(counts: RuleCounts) -> np.ndarray:
    """Per rule, its classes' shares by weight, since weights describe the population. With no rows, the overall."""
    weights = counts.rows if counts.weights is None else counts.weights
    totals = weights.sum(1, keepdims=True)
    return np.where(totals > 0, weights / np.where(totals > 0, totals, 1), overall_shares(counts))


def shrunk_shares(
    counts: RuleCounts, conditions: Sequence[int], design_effect: float = 1.0, keep_leaders: bool = True
) -> np.ndarray:
    """Each rule's class shares, drawn toward those of the rows that reach it by the part of its gain that is luck.

    This is James and Stein's estimate. `conditions` is how many a search chose for each rule. The default is
    what they all leave, so it is drawn toward the overall shares by the luck of the whole list.
    """
    shares, sizes, overall = plain_shares(counts), counts.rows.sum(1), overall_shares(counts)
    weights = counts.rows if counts.weights is None else counts.weights
    reaching = np.cumsum(weights[::-1], axis=0)[::-1]
    whole = split_figures(weights.tolist())

    def shrink(at: int, chosen: int, bits: float, toward: np.ndarray) -> None:
        luck = LUCK * _noise(whole) * chosen * design_effect / max(bits * log(2), 1e-9)
        room = _room(shares[at], toward) if keep_leaders else 1.0
        shares[at] += min(luck, MOST_SHRINKAGE, room) * (toward - shares[at])

    for at, chosen in enumerate(conditions):
        if chosen and reaching[at].any():
            gain = split_figures((weights[at].tolist(), reaching[at + 1].tolist())).gain
            shrink(at, chosen, gain * sizes[at:].sum(), reaching[at] / reaching[at].sum())
    shrink(-1, sum(conditions), whole.gain * sizes.sum(), overall)
    return shares


def ranked_rates(
    rates: np.ndarray, weights: np.ndarray, rows: np.ndarray, conditions: int, design_effect: float
) -> np.ndarray:
    """The rates of a ranked list and its default, all drawn toward their mean by the luck of the whole list.

    They never rise, and those that fall stay apart.
    """
    whole = split_figures(np.stack([rates * weights, (1 - rates) * weights], 1).tolist())
    mean = rates @ weights / weights.sum()
    luck = (
        RANKED_LUCK * _noise(whole) * conditions * design_effect / max(whole.gain * rows.sum() * log(2), 1e-9)
    )
    shrunk = rates + min(luck, MOST_SHRINKAGE) * (mean - rates)
    expected = never_rising((shrunk * rows + PRIOR_ROWS * mean) / (rows + PRIOR_ROWS), rows)
    return expected + TIE_BREAK * (never_rising(shrunk, rows) - expected)


def _noise(whole: Figures) -> float:
    """From 0 where the rules leave no doubt about the class, to 1 where they say nothing of it."""
    return sqrt(max(1 - whole.gain / whole.entropy, 0.0)) if whole.entropy else 0.0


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
