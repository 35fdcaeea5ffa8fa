"""Shuffles that are drawn from the rows' content, so that the order of rows and columns never changes a fold."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rulekit.model.columns import Vector

GOLDEN = 0x9E3779B97F4A7C15  # these two are SplitMix64's
MIXER = np.uint64(0xBF58476D1CE4E5B9)
NO_VALUE = np.uint64(0x7FF8DEADBEEF0001)  # a NaN, so no number has these bits
CLASS_SHIFT, SIZE_SHIFT = np.uint64(53), np.uint64(47)  # a sort key is a class, a size, and the top of a hash


def cell_bits(vector: Vector) -> np.ndarray:
    """A uint64 per row that is equal where the cells are."""
    _, values, missing = vector
    # Adding zero turns -0.0 into 0.0.
    same_width = values + 0.0 if values.dtype.kind == "f" else values.astype(np.int64, copy=False)
    bits = same_width.view(np.uint64)
    return bits if missing is None else np.where(missing, NO_VALUE, bits)


def value_hashes(vector: Vector) -> np.ndarray:
    """As `cell_bits`, but well mixed, and also for categories that are numbered in the order they were met."""
    categories = vector.column.categories
    if categories is None:
        return mixed([cell_bits(vector)])
    texts = np.array([*map(str, categories), ""], object)
    return pd.util.hash_array(texts, categorize=False)[vector.values]


def mixed(columns: Iterable[np.ndarray], seed: int = 0) -> np.ndarray:
    """A hash of each row of one or more uint64 columns."""
    first, *others = columns
    hashes = first + np.uint64((seed + 1) * GOLDEN % 2**64)
    for column in (*others, np.uint64(0)):
        hashes *= MIXER
        hashes ^= hashes >> np.uint64(29)
        hashes += column
    hashes *= MIXER
    return hashes


def some_values(bits: np.ndarray, about: int) -> np.ndarray:
    """The positions of about so many rows: all those of some of the values, so that repeats stay as common."""
    if len(bits) <= about:
        return np.arange(len(bits))
    return np.flatnonzero(bits * MIXER < np.uint64(2**64 * about // len(bits)))


def count_distinct(values: np.ndarray) -> int:
    """Several times quicker than `np.unique`."""
    ordered = np.sort(values)
    return min(len(ordered), 1) + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def row_places(classes: np.ndarray, hashes: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place in a shuffle, class after class. So every k-th place is a stratified sample."""
    return _places(classes, np.zeros(1, np.uint64), hashes, seed)


def group_places(groups: np.ndarray, classes: np.ndarray, rows: np.ndarray | None, seed: int) -> np.ndarray:
    """The place of each row's group in a shuffle of the groups, by their rarest class and then by size.

    `groups` holds hashes. If `rows` is given, each entry stands for that many rows.
    """
    hashes, numbers = np.unique(groups, return_inverse=True)
    rarity = np.argsort(np.argsort(np.bincount(classes, rows), kind="stable"))
    rarest = np.full(len(hashes), len(rarity))
    np.minimum.at(rarest, numbers, rarity[classes])
    magnitudes = np.log2(np.maximum(np.bincount(numbers, rows), 1)).astype(np.uint64)
    return _places(rarest, magnitudes, hashes, seed)[numbers]


def _places(classes: np.ndarray, magnitudes: np.ndarray, hashes: np.ndarray, seed: int) -> np.ndarray:
    drawn = mixed([hashes], int(seed)) >> (np.uint64(64) - SIZE_SHIFT)
    order = np.argsort(classes.astype(np.uint64) << CLASS_SHIFT | magnitudes << SIZE_SHIFT | drawn)
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def in_share(places: np.ndarray, share: float) -> np.ndarray:
    """Which places are taken, if this share of them is taken at even steps."""
    return np.floor((places + 1) * share + 0.5) > np.floor(places * share + 0.5)
