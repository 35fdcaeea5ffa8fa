"""Columns that give the class away so well that they may have been recorded after it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit.model.information import entropy
from rulekit.notices import Notice
from rulekit.tree.choose import Choice
from rulekit.tree.counts import MISSING
from rulekit.tree.features import Encoded
from rulekit.tree.grow import Growth, grow
from rulekit.tree.nodes import LEAF, Nodes
from rulekit.tree.rows import Rows
from rulekit.tree.scores import Search, Treatment

MIN_ROWS = 30
STRONG_GAIN = 0.6  # of the most that two branches can gain; weaker columns are not looked into
MIN_ACCURACY = 0.97
MAX_ERRORS_LEFT = 0.1  # of those made by always answering the commonest class

# A partial leak marks some rows of one class, and almost no others.
MARKED_SHARE = 0.25  # the least share of the class
EXPECTED_OTHERS = 20  # rows of other classes that a mark unrelated to the class would be on
STRAY_SHARE = 0.02  # of those, at most this share are


def leaks(tree: Nodes, rows: Encoded) -> Iterator[Notice]:
    """Look into the columns that the root tests or nearly chose."""
    if len(rows) < MIN_ROWS or not len(tree.splits):
        return
    strong = STRONG_GAIN * min(1.0, entropy(tree.weights[0].tolist()))
    shares = tree.weights[0][tree.weights[0] > 0] / tree.weights[0].sum()
    least = MARKED_SHARE / 2 * float((-shares * np.log2(shares)).min())  # less than any mark would gain
    gains: dict[str, float] = {}
    for split in (tree.splits[0], *tree.rivals[0]):
        if (gain := split["gain"] - split["penalty"]) > least:
            name = rows.features[split["feature"]].column.name
            gains[name] = max(gain, gains.get(name, 0))
    for name, gain in gains.items():
        own = [f for f, feature in enumerate(rows.features) if feature.column.name == name]
        alone = replace(
            rows, features=tuple(rows.features[f] for f in own), codes=rows.codes[own], weights=None
        )
        if gain >= strong and (accuracy := _accuracy_if_leak(alone)) is not None:
            yield Notice("leak", name, {"accuracy": round(accuracy, 4)})
        elif share := _marked_share(alone):
            yield Notice("partial_leak", name, {"share": share})


def _marked_share(alone: Encoded) -> float | None:
    """If a mark is on the rows of one class only: the share of that class that has it.

    A mark is having a value, lacking one, differing from a filler, or a status such as "closed".
    """
    codes, totals = alone.codes[0], np.bincount(alone.classes)
    missing, commonest = codes == MISSING, int(totals.argmax())
    # A filler, such as 0 or "none", is what nearly all rows of the commonest class have. So it is their median.
    usual = np.sort(codes[alone.classes == commonest])
    marks = [codes != usual[len(usual) // 2]] + ([missing, ~missing] if missing.any() else [])
    if np.count_nonzero(totals) == 2 and alone.features[0].levels is None:
        marks.append(_in_rare_statuses(codes, alone.classes == commonest))
    for mark in marks:
        counts = np.bincount(alone.classes[mark], minlength=len(totals))
        c = int(counts.argmax())
        share = counts[c] / max(totals[c], 1)
        expected = share * (totals.sum() - totals[c])
        is_variety = mark is marks[0] and c == commonest
        evidence, strays = min(expected, counts[c]), counts.sum() - counts[c]
        is_clear = evidence >= EXPECTED_OTHERS and strays <= STRAY_SHARE * evidence
        if share >= MARKED_SHARE and is_clear and not is_variety:
            return round(float(share), 4)
    return None


def _in_rare_statuses(codes: np.ndarray, is_common: np.ndarray) -> np.ndarray:
    """The rows of those categories that many of the rare class have, and hardly any of the common one."""
    _, categories = np.unique(codes, return_inverse=True)
    common, rare = np.bincount(categories, is_common), np.bincount(categories, ~is_common)
    return ((rare >= EXPECTED_OTHERS) & (common <= STRAY_SHARE * rare))[categories]


def _accuracy_if_leak(alone: Encoded) -> float | None:
    """The accuracy of a small tree on one column alone, if that is high enough to suspect it."""
    n_classes = len(np.unique(alone.classes))
    growth = Growth(
        Search(min_cases=2.0, missing=Treatment.LEARNED.value, cut_by_ratio=False, release_8=True),
        Choice(by_ratio=False, needs_gain=True),
        grouped=True,
        max_depth=int(n_classes) + 1,
    )
    small = grow(Rows.of(alone), alone.features, alone.class_weights(), growth)
    errors = small.weights.sum(1) - small.weights.max(1)
    left = float(errors[small.split_of == LEAF].sum())
    is_leak = left <= min(MAX_ERRORS_LEFT * errors[0], (1 - MIN_ACCURACY) * len(alone))
    return 1 - left / len(alone) if is_leak else None
