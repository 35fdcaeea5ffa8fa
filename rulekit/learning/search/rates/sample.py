"""The rows that the search sees, in an order drawn from their content."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rulekit.learning.search.sampling import design_effects
from rulekit.learning.search.select import FEW_ROWS
from rulekit.learning.source import Source
from rulekit.model.columns import Vector

SAMPLE_ROWS = 16_384  # enough to place a few dozen conditions; the rarer side may take half of them


@dataclass(frozen=True)
class Sample:
    source: Source
    everyone: np.ndarray  # the source's rows in an order drawn from their content, as positions
    picks: np.ndarray  # the positions of those in the sample
    positive: np.ndarray  # per row, whether it has the positive class
    weights: np.ndarray  # scaled so that a gain in nats is as hard to get by chance as on independent rows
    stands_for: np.ndarray  # per row, a number of real rows
    # Per feature, how many times more its gain varies by chance than on independent rows of weight 1:
    inflation: np.ndarray  # in these weights
    tree_inflation: np.ndarray  # in the tree's
    _vectors: dict[str, Vector] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.picks)

    @cached_property
    def rate(self) -> float:
        return float(self.weights[self.positive].sum() / self.weights.sum())

    @cached_property
    def is_small(self) -> bool:
        """Too few rows to tell any pattern from chance, so the rules just describe them."""
        return round(self.stands_for.sum()) < FEW_ROWS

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
    # An engine's rows are a sample, which holds only a part of each group.
    effects = 1 + (design_effects(rows) - 1) * sum(source.totals) / len(rows)
    usual = float(np.median(effects)) if len(effects) else 1.0
    weights /= usual * _weighting_effect(is_positive[picks], weights)
    real_rows = np.array(source.totals) / np.maximum(np.bincount(rows.classes, minlength=rows.n_classes), 1)
    stands_for = thinning * real_rows[rows.classes[picks]]
    return Sample(
        source,
        everyone,
        picks,
        is_positive[picks],
        weights,
        stands_for,
        effects / usual,
        effects * np.mean(own**2),
    )


def _weighting_effect(positive: np.ndarray, weights: np.ndarray) -> float:
    """The variance of the positives' weight, over what it would be for as many rows of weight 1."""
    rate = weights[positive].sum() / weights.sum()
    return round(float(np.square(weights * (positive - rate)).sum() / (weights.sum() * rate * (1 - rate))), 9)
