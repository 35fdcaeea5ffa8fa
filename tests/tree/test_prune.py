"""Subtree raising, on tables small enough to work by hand.

U(n, e) is C4.5's estimate of the errors of a leaf with n rows, e of them wrong. A node compares L, its estimate
as a leaf; S, the sum over its leaves; and B, that sum with all its rows sent down its heaviest branch. It becomes
a leaf if L <= min(S, B) + 0.1. If not, the heaviest branch takes its place if B <= S + 0.1.
"""

from statistics import NormalDist

import pandas as pd
import pytest

import rulekit
from rulekit.tree.criteria import estimated_errors

# The root splits on b, and b = p splits on a.
#   S = U(3, 1) + U(3, 1) + U(4, 0) = 5.26
#   B = U(3, 1) + U(7, 1)           = 4.39
#   L = U(10, 3)                    = 4.56
AGREES = {("u", "p"): (2, 1), ("v", "p"): (1, 2), ("v", "q"): (0, 4)}
# The same tree, but the rows with b = q would spoil the leaf for a = u.
#   S = U(6, 1) + U(6, 1) + U(9, 0) = 5.89
#   B = U(15, 5) + U(6, 1)          = 9.10
CONTRADICTS = {("u", "p"): (5, 1), ("v", "p"): (1, 5), ("u", "q"): (0, 9)}


def table(cells):
    """From {(a, b): (rows of class no, rows of class yes)}."""
    rows = [(a, b, y) for (a, b), (no, yes) in cells.items() for y in ["no"] * no + ["yes"] * yes]
    return pd.DataFrame(rows, columns=["a", "b", "y"])


def shape(frame, **options):
    splits = rulekit.learn(frame, "y", algorithm="c45", **options).tree.splits
    return [(split.column, split.origin, [branch.counts for branch in split.branches]) for split in splits]


@pytest.mark.parametrize(
    ("rows", "errors", "estimate"),
    [(3, 1, 2.04), (4, 0, 1.17), (7, 1, 2.34), (10, 3, 4.56), (6, 1, 2.30), (9, 0, 1.28), (15, 5, 6.80)],
)
def test_the_estimates_used_here(rows, errors, estimate):
    z = NormalDist().inv_cdf(0.75)
    assert estimated_errors(rows, errors, 0.25, z) == pytest.approx(estimate, abs=0.006)


@pytest.mark.parametrize("numeric", [False, True])
def test_the_heaviest_branch_takes_the_place_of_a_split_that_adds_nothing(numeric):
    frame = table(AGREES)
    if numeric:  # with cuts alone, pruning sends down only the rows of the other branches
        frame = frame.assign(a=frame["a"].map({"u": 0.5, "v": 1.5}), b=frame["b"].map({"p": 0.5, "q": 1.5}))
    assert shape(frame, prune=False) == [("b", "best", [(3, 3), (0, 4)]), ("a", "best", [(2, 1), (1, 2)])]
    assert shape(frame) == [("a", "raised", [(2, 1), (1, 6)])]


def test_a_raised_split_has_the_gain_of_its_new_rows():
    (split,) = rulekit.learn(table(AGREES), "y", algorithm="c45").tree.splits
    # H(3, 7) - 0.3 H(2, 1) - 0.7 H(1, 6), where it was 1 - H(2, 1) = 0.082 as it grew.
    assert split.gain == pytest.approx(0.8813 - 0.3 * 0.9183 - 0.7 * 0.5917, abs=1e-4)
    assert [(rival.column, rival.reason) for rival in split.rivals] == [("b", "raised")]


def test_a_branch_is_not_raised_over_rows_that_contradict_it():
    assert shape(table(CONTRADICTS)) == [("b", "best", [(6, 6), (0, 9)]), ("a", "best", [(5, 1), (1, 5)])]


def test_nothing_is_raised_over_a_first_split():
    assert shape(table(AGREES), first_split="b")[0] == ("b", "best", [(3, 3), (0, 4)])
