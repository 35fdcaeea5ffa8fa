"""The figures of splits, for kernels and for whole arrays, and C4.5's error estimate."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from rulekit.model import information
from rulekit.model.information import Bits, undivided, with_branches
from rulekit.tree.jit import inner

# Kernels call the model's own formulas.
inner(information.n_lg_n)
inner(undivided)
inner(with_branches)

SLACK = 1e-6  # J48's: a challenger must win by more. It applies to weights and scores, never to values.
TABLE_SIZE = 1 << 18


def _n_lg_n(weights: np.ndarray) -> np.ndarray:
    return weights * np.log2(np.where(weights > 0, weights, 1))


@lru_cache(4)
def _table(size: int) -> np.ndarray:
    return _n_lg_n(np.arange(size, dtype=np.float64))


def n_lg_n_table(rows: float) -> np.ndarray:
    return _table(min(1 << int(rows).bit_length(), TABLE_SIZE))


@inner
def n_lg_n(weight: float, table: np.ndarray) -> float:
    """Whole weights are looked up in the table."""
    whole = int(weight)
    if np.uint64(whole) < np.uint64(len(table)) and whole == weight:
        return table[np.uint64(whole)]
    return information.n_lg_n(weight)


@inner
def before_split(known: np.ndarray, unknown: float, table: np.ndarray) -> tuple[Bits, float]:
    """A node with these class weights, and fractional rows besides. Also returns the sum of `known`."""
    weight = classes = 0.0
    for part in known:
        weight += part
        classes += n_lg_n(part, table)
    whole = n_lg_n(weight + unknown, table)
    return undivided(whole, n_lg_n(unknown, table), n_lg_n(weight, table), classes), weight


@inner
def with_branch(bits: Bits, branch: np.ndarray, table: np.ndarray) -> tuple[Bits, float]:
    """Count in a branch with these class weights. Also returns their sum."""
    weight = cells = 0.0
    for part in branch:
        weight += part
        cells += n_lg_n(part, table)
    return with_branches(bits, n_lg_n(weight, table), cells), weight


class Measures(NamedTuple):
    """Each is an array, with a figure for each split."""

    entropy: np.ndarray
    expected_entropy: np.ndarray
    known_fraction: np.ndarray
    gain: np.ndarray
    split_info: np.ndarray


def measure(branches: np.ndarray, firsts: np.ndarray, unknown: np.ndarray) -> Measures:
    """The figures of many splits at once.

    `branches` holds class weights; split s has the rows from `firsts[s]` to the next split's first.
    `unknown[s]` is the weight that takes no one branch.
    """
    classes = np.add.reduceat(branches, firsts)
    known = classes.sum(1)
    whole = known + unknown
    start = undivided(_n_lg_n(whole), _n_lg_n(unknown), _n_lg_n(known), _n_lg_n(classes).sum(1))
    bits = with_branches(
        start,
        np.add.reduceat(_n_lg_n(branches.sum(1)), firsts),
        np.add.reduceat(_n_lg_n(branches).sum(1), firsts),
    )
    return Measures(
        entropy=np.maximum(start.gain / known, 0),
        expected_entropy=np.maximum((start.gain - bits.gain) / known, 0),
        known_fraction=known / whole,
        gain=np.maximum(bits.gain / whole, 0),
        split_info=np.maximum(bits.split_info / whole, 0),
    )


@inner
def _upper_limit(weight: float, errors: float, z: float) -> float:
    f = errors + 0.5
    if f >= weight:
        return max(weight, errors)
    return weight * (f + z * z / 2 + z * sqrt(f * (1 - f / weight) + z * z / 4)) / (weight + z * z)


@inner
def estimated_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """C4.5's U(n, e). z is the normal quantile at 1 - confidence."""
    if weight < SLACK:
        return 0.0
    if errors >= 1:
        return _upper_limit(weight, errors, z)
    return (1 - errors) * weight * (1 - confidence ** (1 / weight)) + errors * _upper_limit(weight, 1.0, z)
