"""Columns as integer codes. A number's code is its rank, so its unit never matters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from rulekit.model.columns import Column, Vector
from rulekit.tree.counts import CLASS_BITS, MISSING, SPECIAL
from rulekit.tree.jit import each

DENSE_RANGE = 4  # whole numbers that span at most this many times the rows are ranked without a sort
KEPT_LEVELS = 1 << 22  # to keep those of every column would double the memory of learning from a large table


@dataclass(frozen=True)
class Feature:
    """What one row of codes stands for.

    A column with special codes gives two features. One cuts its ordinary numbers. The other, with
    `of_special` set, tells the special codes apart; its last code stands for all ordinary numbers.
    """

    column: Column
    levels: Callable[[], np.ndarray] | None = None  # a number's value for each code, ascending
    of_special: bool = False
    binned: bool = False  # a level is the upper end of a range of values

    @property
    def is_ordered(self) -> bool:
        return self.levels is not None or self.column.ordered

    @property
    def n_values(self) -> int:
        """Declared values; 0 for a number."""
        return len(self.column.special) + 1 if self.of_special else len(self.column.categories or ())


@dataclass(frozen=True)
class Encoded:
    """Rows in memory."""

    features: tuple[Feature, ...]
    codes: np.ndarray  # int32, per feature and row
    classes: np.ndarray  # int32
    n_classes: int
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # a whole number per row, equal for rows that must stay together

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: np.ndarray) -> "Encoded":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        codes, classes = self.codes.take(rows, axis=1), self.classes[rows]
        return replace(self, codes=codes, classes=classes, weights=weights, groups=groups)

    def class_weights(self) -> np.ndarray:
        return np.bincount(self.classes, self.weights, self.n_classes).astype(np.float64)

    def hashes(self, seed: int = 0) -> np.ndarray:
        """A pseudo-random uint64 from each row's codes, so that draws do not depend on row order."""
        mixed = np.full(len(self), seed * 0x9E3779B97F4A7C15 % 2**64, np.uint64)
        for codes in (*self.codes, self.classes):
            mixed += codes.view(np.uint32)
            mixed *= np.uint64(0xBF58476D1CE4E5B9)
            mixed ^= mixed >> np.uint64(29)
        return mixed * np.uint64(0x94D049BB133111EB)

    def shuffled(self, seed: int = 0) -> np.ndarray:
        """The rows, class by class, in an order drawn from their content. Every k-th is a stratified sample."""
        keys = self.hashes(seed) >> np.uint64(CLASS_BITS) | self.classes.astype(np.uint64) << np.uint64(
            64 - CLASS_BITS
        )
        ties = [array for array in (self.groups, self.weights) if array is not None]
        return np.lexsort((*ties, keys)) if ties else np.argsort(keys)


def _ordinary(vector: Vector) -> np.ndarray | slice:
    """The rows that hold neither a missing value nor a special code."""
    skipped = vector.missing
    if vector.column.special:
        special = np.isin(vector.values, vector.column.special)
        skipped = special if skipped is None else special | skipped
    return slice(None) if skipped is None else np.flatnonzero(~skipped)


def dense_ranks(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "i" and len(values):
        least = values.min()
        if int(values.max()) - int(least) <= DENSE_RANGE * len(values):
            above = values - least
            return (np.cumsum(np.bincount(above) > 0, dtype=np.int32) - 1)[above]
    order = values.argsort()
    ascending, ranks = values[order], np.zeros(len(values), np.int32)
    ranks[order[1:]] = np.add.accumulate(ascending[1:] != ascending[:-1], dtype=np.int32)
    return ranks


def _levels(vector: Vector, codes: np.ndarray) -> np.ndarray:
    rows = _ordinary(vector)
    ranks = codes[rows].astype(np.intp)
    levels = np.empty(ranks.max(initial=-1) + 1, vector.values.dtype)
    levels[ranks] = vector.values[rows]
    levels += 0  # never -0.0
    return levels


def _write_codes(feature: Feature, vector: Vector, codes: np.ndarray) -> None:
    if feature.of_special:
        codes[:] = len(vector.column.special)
        for code, value in enumerate(vector.column.special):
            codes[vector.values == value] = code
    elif feature.levels is None:
        codes[:] = vector.values
    else:
        rows = _ordinary(vector)
        codes.fill(SPECIAL)
        codes[rows] = dense_ranks(vector.values[rows])
    if vector.missing is not None:
        codes[vector.missing] = MISSING


def encode_rows(vectors: Sequence[Vector], target: Vector) -> Encoded:
    owners = [vector for vector in vectors for _ in range(2 if vector.column.special else 1)]
    codes = np.empty((len(owners), len(target.values)), np.int32)
    levels = lru_cache(max(KEPT_LEVELS // max(codes.shape[1], 1), 1))(lambda f: _levels(owners[f], codes[f]))
    features: list[Feature] = []
    for column, *_ in vectors:
        features.append(
            Feature(column, partial(levels, len(features)) if column.categories is None else None)
        )
        if column.special:
            features.append(Feature(column, of_special=True))
    work = codes.size * (codes.shape[1] > 4000)
    each(lambda f: _write_codes(features[f], owners[f], codes[f]), range(len(owners)), work)
    classes = target.values.astype(np.int32)
    return Encoded(tuple(features), codes, classes, len(target.column.categories or ()))
