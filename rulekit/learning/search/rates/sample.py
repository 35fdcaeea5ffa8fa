"""The rows that the search sees, in an order drawn from their content."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rulekit.learning.source import Source
from rulekit.model.columns import Vector
from rulekit.tree.features import Encoded

SAMPLE_ROWS = 16_384  # enough to place a few dozen conditions; the rarer side may take half of them


@dataclass(frozen=True)
class Sample:
    source: Source
    everyone: np.ndarray  # the source's rows in an order drawn from their content, as positions
    picks: np.ndarray  # the positions of those in the sample
    positive: np.ndarray  # per row, whether it has the positive class
    weights: np.ndarray  # scaled so that a gain in nats is as hard to get by chance as on independent rows
    stands_for: np.ndarray  # per row, a number of real rows
    inflation: float  # how many times more a gain of the tree varies by chance than on independent rows
    _vectors: dict[str, Vector] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.picks)

    @cached_property
    def rate(self) -> float:
        return float(self.weights[self.positive].sum() / self.weights.sum())

    def vector(self, name: str) -> Vector:
        if name not in self._vectors:
            self._vectors[name] = self.source.vectors[name].take(self.picks)
        return self._vectors[name]

    def codes(self, feature: int) -> np.ndarray:
        return self.source.rows.codes[feature].take(self.picks)


def sample_of(source: Source, positive_class: int, reaching: np.ndarray) -> Sample:
    """`reaching` marks the source's rows that kept rules leave. Both sides must have some."""
    rows = source.rows
    order = rows.shuffled()
    everyone = order[reaching[order]]
    is_positive = rows.classes == positive_class
    rarer, commoner = sorted((everyone[is_positive[everyone]], everyone[~is_positive[everyone]]), key=len)
    n_rarer = min(len(rarer), SAMPLE_ROWS // 2)
    n_commoner = min(len(commoner), SAMPLE_ROWS - n_rarer)
    sides = ((rarer, n_rarer), (commoner, n_commoner))
    picks = np.concatenate([side[np.arange(size) * len(side) // size] for side, size in sides])
    thinning = np.concatenate([np.full(size, len(side) / size) for side, size in sides])

    own = np.ones(len(rows)) if rows.weights is None else rows.weights
    weights = thinning * own[picks]
    weights /= _design_effect(rows, picks, is_positive[picks], weights)
    real_rows = np.array(source.totals) / np.maximum(np.bincount(rows.classes, minlength=rows.n_classes), 1)
    inflation = max(float(np.mean(own**2)), _design_effect(rows, order, is_positive[order], own[order]))
    stands_for = thinning * real_rows[rows.classes[picks]]
    return Sample(source, everyone, picks, is_positive[picks], weights, stands_for, inflation)


def _design_effect(rows: Encoded, picks: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Kish's: the variance of the positives' weight, over what it would be for independent rows of weight 1."""
    rate = weights[positive].sum() / weights.sum()
    residuals = weights * (positive - rate)
    variance = float(residuals @ residuals)
    if rows.groups is not None:
        _, groups = np.unique(rows.groups[picks], return_inverse=True)
        variance = max(variance, float(np.square(np.bincount(groups, residuals)).sum()))
    return round(variance / (weights.sum() * rate * (1 - rate)), 9)
