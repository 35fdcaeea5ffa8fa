"""Which features can be told from noise. The search tests no others.

A feature gets in by its own link with the class, by a split of the tree that chance cannot explain, or by what it
adds to the others. The bar is Bonferroni's, for as many features as seem to be noise: it is high among many
useless ones, and low among few.
"""

from collections.abc import Sequence
from math import erfc, log, sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.rates.axes import Axis, Order
from rulekit.learning.search.rates.sample import Sample
from rulekit.model.information import split_figures
from rulekit.tree.nodes import Nodes

ANY_PATTERN = 0.005  # the chance of rules from a table of pure noise
ANY_NOISE = 0.1  # the chance that some useless feature gets in beside the real ones
GREED = 8  # a tree seeks out chance patterns, so a split that is the only evidence must be this much surer
LEAST_VARIANCE = 0.5
LEVELS_TRIED = 4  # about how many times over the splits of a tree could have shown a feature by chance


class Screening(NamedTuple):
    admitted: list[Axis]
    splits: np.ndarray  # those of the tree that chance cannot explain, with all above them; parents first
    bar: float  # the p-value that a feature had to beat


def screen(axes: Sequence[Axis], sample: Sample, tree: Nodes) -> Screening:
    n_features = len(sample.source.rows.features)
    own = np.array([_own_chances(axis, sample) for axis in axes])
    # Storey's estimate: half of the useless features have a chance above a half.
    useless = min(n_features, n_features - len(axes) + 2 * (int(np.count_nonzero(own[:, 0] > 0.5)) + 1))
    chances = 2 * own.min(1)

    reached = np.concatenate(tree.levels())
    split_chances = _split_chances(tree, reached, sample.tree_inflation)
    if min(chances.min(), GREED * split_chances.min()) * n_features > ANY_PATTERN:
        return Screening([], reached[:0], 0.0)
    bar = ANY_NOISE / useless
    sure = tree.with_ancestors(reached[split_chances < bar / 2])
    by_tree = set(tree.splits["feature"][sure].tolist())
    return Screening(
        [a for a, p in zip(axes, chances, strict=True) if p < bar or a.number in by_tree], sure, bar
    )


def explains_residuals(axis: Axis, sample: Sample, chances: np.ndarray, bar: float) -> bool:
    """Whether a feature tells where the teacher errs. Some matter only once others are known (Rao's score test)."""
    weights = sample.weights / sample.inflation[axis.number]
    gradients = np.bincount(axis.bins, weights * (sample.positive - chances), axis.size)
    hessians = np.bincount(axis.bins, weights * chances * (1 - chances), axis.size)
    gradients, hessians = gradients[hessians > 0], hessians[hessians > 0]
    if len(hessians) < 2:
        return False
    total, gradients = hessians.sum(), gradients - hessians * gradients.sum() / hessians.sum()
    if axis.order != Order.NONE:
        gradients, hessians = gradients.cumsum()[:-1], hessians.cumsum()[:-1]
    # The added variance keeps one or two surprising rows from counting as proof.
    statistic = float((np.square(gradients) / (hessians * (1 - hessians / total) + LEAST_VARIANCE)).max())
    return len(hessians) * erfc(sqrt(statistic / 2)) < bar


def _own_chances(axis: Axis, sample: Sample) -> tuple[float, float]:
    """The p-values of Pearson's test on all its bins, and of its best cut or best single category."""
    weights = sample.weights / sample.inflation[axis.number]
    sizes = np.bincount(axis.bins, weights, axis.size)
    hits = np.bincount(axis.bins, weights * sample.positive, axis.size)[sizes > 0]
    sizes = sizes[sizes > 0]
    if len(sizes) < 2:
        return 1.0, 1.0
    total, positives = sizes.sum(), hits.sum()
    rate = positives / total
    spread = rate * (1 - rate)
    pearson = (np.square(hits - sizes * rate) / sizes).sum() / spread
    # Haldane's variance, since bins that expect few positives make the statistic vary more.
    freedom = len(sizes) - 1
    variance = 2 * freedom + max(0.0, (1 / spread - 6) * (1 / sizes).sum())
    overall = _chi_squared_tail(2 * freedom * pearson / variance, 2 * freedom**2 / variance)

    tries: float = freedom if freedom == 1 else len(sizes)
    if axis.order != Order.NONE:
        sizes, hits = sizes.cumsum()[:-1], hits.cumsum()[:-1]
        tries = (freedom + 1) / 2  # neighbouring cuts are alike
    best = int(np.argmax(np.square(hits - sizes * rate) / (sizes * (total - sizes))))
    inside = (hits[best], sizes[best] - hits[best])
    outside = (positives - inside[0], total - positives - inside[1])
    nats = split_figures((inside, outside)).gain * total * log(2)
    return overall, min(1.0, tries * erfc(sqrt(nats)))


def _chi_squared_tail(statistic: float, freedom: float) -> float:
    """Wilson and Hilferty's approximation."""
    variance = 2 / (9 * freedom)
    return erfc(((statistic / freedom) ** (1 / 3) - 1 + variance) / sqrt(2 * variance)) / 2


def _split_chances(tree: Nodes, reached: np.ndarray, inflation: np.ndarray) -> np.ndarray:
    """About the chance of each split's gain, for all the nodes of its size that a tree can have."""
    splits = tree.splits[reached]
    weights = tree.weights[splits["node"]]
    sizes = weights.sum(1)
    freedom = (np.count_nonzero(weights, axis=1) - 1) * (splits["children"] - 1)
    bits = sizes * (splits["gain"] / inflation[splits["feature"]] - splits["penalty"]) - 1.5 * (freedom - 1)
    tails = np.array([erfc(sqrt(max(own, 0.0) * log(2))) for own in bits.tolist()])
    return tails * LEVELS_TRIED * tree.weights[0].sum() / sizes
