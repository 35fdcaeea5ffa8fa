"""Columns that alone predict the class so well that they may have been recorded after it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit.model.information import entropy
from rulekit.notices import Notice
from rulekit.tree.choose import Choice
from rulekit.tree.features import Encoded
from rulekit.tree.grow import Growth, grow
from rulekit.tree.nodes import LEAF, Nodes
from rulekit.tree.rows import Rows
from rulekit.tree.scores import Search, Treatment

MIN_ROWS = 30
STRONG_GAIN = 0.6  # of the most that two branches can gain; weaker columns are not looked into
MIN_ACCURACY = 0.97
MAX_ERRORS_LEFT = 0.1  # of those made by always answering the commonest class


def leaks(tree: Nodes, rows: Encoded) -> Iterator[Notice]:
    """Grow a small tree on each strong column of the root, alone."""
    if len(rows) < MIN_ROWS or not len(tree.splits):
        return
    root, n_classes = tree.weights[0], np.count_nonzero(tree.weights[0])
    floor = STRONG_GAIN * min(1.0, entropy(root.tolist()))
    contenders = [
        (split["feature"], split["gain"] - split["penalty"]) for split in (tree.splits[0], *tree.rivals[0])
    ]
    names = dict.fromkeys(rows.features[f].column.name for f, gain in contenders if gain >= floor)
    growth = Growth(
        Search(min_cases=2.0, missing=Treatment.LEARNED.value, cut_by_ratio=False, release_8=True),
        Choice(by_ratio=False, needs_gain=True),
        grouped=True,
        max_depth=int(n_classes) + 1,
    )
    for name in names:
        own = [f for f, feature in enumerate(rows.features) if feature.column.name == name]
        alone = replace(
            rows, features=tuple(rows.features[f] for f in own), codes=rows.codes[own], weights=None
        )
        small = grow(Rows.of(alone), alone.features, alone.class_weights(), growth)
        errors = small.weights.sum(1) - small.weights.max(1)
        left = errors[small.split_of == LEAF].sum()
        if left <= min(MAX_ERRORS_LEFT * errors[0], (1 - MIN_ACCURACY) * len(rows)):
            yield Notice("leak", name, {"accuracy": round(1 - float(left) / len(rows), 4)})
