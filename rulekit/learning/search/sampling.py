"""Which rows a search sees, and in what order. Draws go by the rows' content, never by their position."""

from dataclasses import replace

import numpy as np

from rulekit.tree.counts import INDEX_BITS, INDEX_MASK
from rulekit.tree.features import Encoded
from rulekit.tree.jit import kernel
from rulekit.tree.nodes import LEAF, Nodes, branch_of, offsets

SEARCH_ROWS = 65_536
RARE_ROWS = 8192  # shared among the classes: the least that each keeps in a sample
CLUSTERED_ROWS = 4096  # fewer rows fill so few words that their order does not matter
TURN_BITS = 63 - INDEX_BITS  # what an int64 has left beside a row's index


def sample_of(rows: Encoded) -> Encoded:
    """About SEARCH_ROWS rows at most. A rare class keeps more than its share, at a lower weight."""
    if len(rows) <= SEARCH_ROWS:
        return rows
    sizes = np.bincount(rows.classes, minlength=rows.n_classes)
    shares = sizes * SEARCH_ROWS // len(rows)
    taken = np.maximum(shares, np.minimum(sizes, RARE_ROWS // rows.n_classes))
    picks = [
        start + np.arange(n) * size // n
        for start, size, n in zip(offsets(sizes), sizes, taken, strict=False)
        if n
    ]
    sample = rows.take(rows.shuffled()[np.concatenate(picks)])
    if (taken == shares).all():
        return sample
    weights = (sizes / np.maximum(taken, 1))[sample.classes]
    if sample.weights is not None:
        weights *= sample.weights
    return replace(sample, weights=weights / weights.mean())


def hold_out_third(rows: Encoded) -> tuple[Encoded, Encoded]:
    """Two thirds of each class, and the other third. Groups stay whole."""
    order = rows.shuffled()
    places = np.arange(len(order))
    if rows.groups is not None:
        # A group takes its turn where its first row comes.
        _, firsts, numbers = np.unique(rows.groups[order], return_index=True, return_inverse=True)
        places = np.argsort(np.argsort(firsts))[numbers]
    held = places % 3 == 1
    return rows.take(order[~held]), rows.take(order[held])


def class_design_effect(rows: Encoded) -> float:
    """How many times more a class's share varies by chance than it would among independent rows (Kish).

    It is 1 without groups, and the size of a group if each has one class.
    """
    if rows.groups is None:
        return 1.0
    numbers = np.unique(rows.groups, return_inverse=True)[1]
    return round(_design_effect(numbers, rows.classes), 3)


def design_effects(rows: Encoded) -> np.ndarray:
    """Per feature, how many times its evidence is overstated by taking the rows of a group for independent.

    That needs both the class and the feature to be alike within a group (Moulton).
    """
    effects = np.ones(len(rows.features))
    if rows.groups is None:
        return effects
    numbers = np.unique(rows.groups, return_inverse=True)[1]
    sizes = np.bincount(numbers)
    others = float(sizes @ sizes) / len(rows) - 1  # in the average row's group
    excess = _design_effect(numbers, rows.classes) - 1
    if excess > 0 and others > 0:
        for f, codes in enumerate(rows.codes):
            middle = np.median(codes)
            halves = codes > middle if (codes > middle).any() else codes >= middle
            effects[f] += excess * min((_design_effect(numbers, halves.astype(np.intp)) - 1) / others, 1)
    return effects.round(3)


def _design_effect(groups: np.ndarray, labels: np.ndarray) -> float:
    """The squared deviations of the groups' counts of each label, over what independent rows would give."""
    sizes, shares = np.bincount(groups), np.bincount(labels) / len(labels)
    independent = len(labels) * (1 - shares @ shares)
    if independent <= 0:
        return 1.0
    counts = np.unique(groups * len(shares) + labels, return_counts=True)[1]
    squares = counts @ counts - 2 * (sizes[groups] @ shares[labels]) + (sizes @ sizes) * (shares @ shares)
    return max(float(squares / independent), 1.0)


def clustered(tree: Nodes, rows: Encoded) -> Encoded:
    """The rows in the order of the tree's leaves, so that those of one rule fill few words of a set."""
    if len(rows) < CLUSTERED_ROWS:
        return rows
    turns = np.empty(len(rows), np.int64)
    _find_turns(tree.split_of, tree.splits, tree.routes, rows.codes, turns)
    return rows.take(np.sort(turns << INDEX_BITS | np.arange(len(rows))) & INDEX_MASK)


@kernel
def _find_turns(
    split_of: np.ndarray, splits: np.ndarray, routes: np.ndarray, codes: np.ndarray, turns: np.ndarray
) -> None:
    """Each row's first turns down the tree, a bit each, with the root's highest."""
    for row in range(len(turns)):
        node, path = 0, np.int64(0)
        for bit in range(TURN_BITS - 1, -1, -1):
            if split_of[node] == LEAF:
                break
            split = splits[split_of[node]]
            branch = max(branch_of(split, routes, codes[split.feature, row]), 0)
            node = split.first_child + branch
            path |= np.int64(branch & 1) << bit
        turns[row] = path
