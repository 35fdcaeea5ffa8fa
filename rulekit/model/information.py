"""Entropy, gain and split information: the one place where their formulas are written.

With f(n) = n lg n, a set's weight times its entropy is f(its weight) less the sum of f(each class's weight).
So every figure of a split is a sum of such terms, divided by the node's weight at the end. `undivided` and
`with_branches` are that arithmetic alone, so they serve numbers, NumPy arrays and the compiled search alike.
"""

from collections.abc import Sequence
from math import log2
from typing import Any, NamedTuple

ROUNDING = 1e-13  # of n lg n of the whole weight: what the sums' rounding errors can reach


class Bits(NamedTuple):
    """A split's figures times the node's weight. They are final once every branch has been counted in."""

    gain: Any  # a float, or an array with one for each split
    split_info: Any


class Figures(NamedTuple):
    entropy: float  # before the split, of the rows that take a branch
    gain: float
    split_info: float
    gain_ratio: float  # 0 if all the rows go one way


def n_lg_n(weight: float) -> float:
    return weight * log2(weight) if weight > 0 else 0.0


def undivided(whole: Any, unknown: Any, known: Any, classes: Any) -> Bits:
    """A node before any branch is counted in.

    The arguments are n lg n of its whole weight, of the weight that takes no one branch and of the rest, and
    the sum of n lg n over the classes of that rest.
    """
    return Bits(known - classes, whole - unknown)


def with_branches(bits: Bits, branches: Any, cells: Any) -> Bits:
    """Count in some branches, given the sums of n lg n over their weights and over their class weights."""
    return Bits(bits.gain - branches + cells, bits.split_info - branches)


def entropy(weights: Sequence[float]) -> float:
    """In bits, of a weight or a number of rows for each class."""
    total = sum(weights)
    return max(n_lg_n(total) - sum(map(n_lg_n, weights)), 0.0) / total if total > 0 else 0.0


def split_figures(branches: Sequence[Sequence[float]], unknown: float = 0.0) -> Figures:
    """The figures of a split, from each branch's class weights. A branch may be empty.

    `unknown` is the weight of C4.5's fractional rows, which take no one branch.
    """
    classes = [sum(weights) for weights in zip(*branches, strict=True)]
    known = sum(classes)
    if known <= 0:
        return Figures(0.0, 0.0, 0.0, 0.0)
    whole = known + unknown
    bits = undivided(n_lg_n(whole), n_lg_n(unknown), n_lg_n(known), sum(map(n_lg_n, classes)))
    for weights in branches:
        bits = with_branches(bits, n_lg_n(sum(weights)), sum(map(n_lg_n, weights)))
    noise = ROUNDING * max(abs(n_lg_n(whole)), whole)
    gain, split_info = (figure / whole if figure > noise else 0.0 for figure in bits)
    return Figures(entropy(classes), gain, split_info, gain / split_info if split_info > 0 else 0.0)
