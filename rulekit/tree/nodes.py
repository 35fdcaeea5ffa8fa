"""A tree as flat arrays, and the branch that a value takes."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.jit import inner, record

LEAF = -1
NO_BRANCH = -1
SPECIAL_BRANCH = 2  # of a cut, after the lower and the upper
NO_TRACE = -1
TRACE_POINTS = 24
CODE, BRANCH = range(2)  # the columns of `routes`


class Kind(IntEnum):
    """How a split divides the values of its feature."""

    CUT = 0  # at a threshold, with a third branch for any special codes
    GROUPS = 1  # into two groups of categories
    VALUES = 2  # a branch for each category
    PRESENCE = 3  # known against missing
    UNSCORED = 4  # tells the search to pass over a feature at a node


class Origin(IntEnum):
    """How a split came to its node. The evidence has the same names in lower case."""

    BEST = 0
    FORCED = 1  # by first_split
    RAISED = 2  # by pruning
    LOOKAHEAD = 3  # for what it gains together with a split below it


SPLIT = record(
    gain="f8",  # the best that the feature offered here
    penalty="f8",
    average="f8",
    node="i4",
    feature="i4",
    kind="i4",
    low="i4",  # the gap's neighbours at this node: low <= cut < high
    cut="i4",
    high="i4",
    missing="i4",  # the branch for a missing value
    commonest="i4",
    other="i4",  # the branch for a code with no route
    first_child="i4",
    children="i4",
    first_route="i4",
    routes="i4",
    origin="i4",
    trace_row="i4",  # its row of `traces`, or NO_TRACE
)
TRACE = record(gain="f8", gain_ratio="f8", low="i4", high="i4")


class Nodes(NamedTuple):
    """Node 0 is the root, and a node's children are consecutive and come after it."""

    split_of: np.ndarray  # per node: its row of `splits`, or LEAF
    weights: np.ndarray  # per node and class
    measured: np.ndarray  # the same without the fractional rows of the split above
    splits: np.ndarray
    routes: np.ndarray  # (code, branch) pairs, by code within a split
    absent: np.ndarray  # per split and class: the weight with no value
    rivals: np.ndarray
    traces: np.ndarray  # gain against threshold; unused points have high 0

    def children(self, split: int) -> range:
        first = int(self.splits["first_child"][split])
        return range(first, first + int(self.splits["children"][split]))

    def levels(self) -> list[np.ndarray]:
        """The splits that can be reached, depth by depth."""
        levels, nodes = [], np.zeros(1, np.intp)
        while len(splits := (found := self.split_of[nodes])[found != LEAF]):
            levels.append(splits)
            nodes = self.children_of(splits)
        return levels

    def with_ancestors(self, splits: np.ndarray) -> np.ndarray:
        """These splits and all above them, parents first."""
        order = np.concatenate([np.empty(0, np.intp), *self.levels()])
        above = np.full(len(self.split_of), LEAF)
        above[self.children_of(order)] = np.repeat(order, self.splits["children"][order])
        shown = np.zeros(len(self.splits), bool)
        while len(splits):
            shown[splits] = True
            splits = above[self.splits["node"][splits]]
            splits = splits[(splits != LEAF) & ~shown[splits]]
        return order[shown[order]]

    def children_of(self, splits: np.ndarray) -> np.ndarray:
        return ranges(self.splits["first_child"][splits], self.splits["children"][splits])


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs starts, and where the last ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=bounds[1:])
    return bounds


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges from each start, end to end."""
    bounds = offsets(sizes)
    return (starts - bounds[:-1]).repeat(sizes) + np.arange(bounds[-1])


@inner
def branch_of(split: Any, routes: np.ndarray, code: Any) -> int:
    """Give the code as an int64, or Numba compiles this again."""
    if code == MISSING:
        return split.missing
    if split.kind == Kind.PRESENCE:
        return 0
    if split.kind == Kind.CUT and code != SPECIAL:
        return int(code > split.cut)
    low, high = split.first_route, split.first_route + split.routes
    while low < high:
        middle = (low + high) >> 1
        if routes[middle, CODE] == code:
            return routes[middle, BRANCH]
        if routes[middle, CODE] < code:
            low = middle + 1
        else:
            high = middle
    return split.other
