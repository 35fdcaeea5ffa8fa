"""Count lists: the one form in which the learner sees data.

A count list is a column's (value, class, weight) triples at one node, sorted by value and then class. Rows
in memory give a triple each; a database's GROUP BY gives one per value and class.

An entry packs a triple into an int64: the value's code, the class, and an index into the weights.
"""

from typing import NamedTuple

import numpy as np

from rulekit.tree.jit import inner

INDEX_BITS = 26
CLASS_BITS = 11
CODE_SHIFT = INDEX_BITS + CLASS_BITS
INDEX_MASK = (1 << INDEX_BITS) - 1
CLASS_MASK = (1 << CLASS_BITS) - 1

# Codes that sort after every ordinary value.
MISSING = (1 << (63 - CODE_SHIFT)) - 1
SPECIAL = MISSING - 1

MAX_ROWS = 60_000_000
UNIT_WEIGHTS = np.empty(0)  # stands for a weight of 1 on every entry


class CountList(NamedTuple):
    entries: np.ndarray
    weights: np.ndarray  # by an entry's index, or UNIT_WEIGHTS


class Block(NamedTuple):
    """The count lists of a run of features at a run of nodes.

    The list of feature `first + f` at node n is `entries[bounds[f, n]:bounds[f, n + 1]]`. It may be empty if
    the feature is constant there.
    """

    first: int
    entries: np.ndarray
    bounds: np.ndarray
    weights: np.ndarray


@inner
def code_of(entry: int) -> int:
    return entry >> CODE_SHIFT


@inner
def class_of(entry: int) -> int:
    return (entry >> INDEX_BITS) & CLASS_MASK


@inner
def weight_of(entry: int, weights: np.ndarray) -> float:
    return weights[entry & INDEX_MASK] if len(weights) else 1.0
