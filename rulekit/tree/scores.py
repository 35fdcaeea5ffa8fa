"""What the split search is told, and what it reports."""

from enum import IntEnum
from typing import NamedTuple

from rulekit.tree.jit import inner, record

# Where missing values go, when not down a numbered branch.
OWN_BRANCH, HEAVIEST, COMMONEST = -1, -2, -3

MAX_MIN_SPLIT = 25  # Release 8 asks a tenth of a class's mean weight on each side of a cut, up to this

# The best split of one feature at one node.
SCORE = record(
    gain="f8",
    penalty="f8",
    split_info="f8",  # 0 if the column offers no split
    kind="i4",
    cut="i4",  # the last code on the lower side
    missing="i4",
    commonest="i4",
    values="i4",  # distinct codes at the node, for GROUPS and VALUES
    long_tailed="i4",  # set beforehand, as `kind` is: whether the column has many categories
)


class Treatment(IntEnum):
    """What a split does with missing values."""

    LEARNED = 0  # they take the branch where they gain most
    FRACTIONAL = 1  # each takes every branch, in part
    MODE = 2  # they count as the commonest value


class Search(NamedTuple):
    min_cases: float
    missing: int  # a Treatment's value, since Numba is slow to take an enum from Python
    cut_by_ratio: bool
    release_8: bool  # cuts and groupings pay a penalty, and a cut leaves a larger minimum on each side


@inner
def min_cut_side(search: Search, known: float, n_classes: int) -> float:
    return max(search.min_cases, min(0.1 * known / n_classes, MAX_MIN_SPLIT) if search.release_8 else 0.0)
