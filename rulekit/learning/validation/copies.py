"""Telling copies, as from oversampling a rare class, from rows that are equal by nature."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from rulekit.learning.validation.draws import cell_bits, mixed
from rulekit.model.columns import Vector

MIN_REPEATS = 0.02  # a smaller share of repeated rows cannot move a score by much more than a point
MIN_DISTINCT = 50  # fewer distinct rows tell nothing of how they came about
LARGEST_COPY = 0.2  # of the rows; one that is commoner repeats by nature
BY_NATURE = 0.1  # a row that chance would give this many twins may repeat by nature
MIN_COPIES = 0.05  # of the rows, that repeat a row which does not
OVERSAMPLED = 1.25  # times its distinct rows: a class of this many rows may have been copied
COPY_AGREEMENT = 0.9  # copies have one class, while rows that are only alike often differ in it

FINE_VALUES = 20  # from here, neighbouring values of a number are about as common as each other
SPARE_TWINS = 0.25  # of a class's rows: so many more have a twin than a neighbour
CLEAR = 4.0  # standard deviations
NARROWER = 2.0  # a class that keeps to this many times fewer values of a number repeats by nature


def originals_of(features: Sequence[Vector], target: Vector, sampled: float) -> np.ndarray | None:
    """One row of each set of equal rows, if those are copies. `sampled` is the share of the table that is here."""
    size = len(target.values)
    least = MIN_COPIES * sampled * size
    if size < MIN_DISTINCT or not features:
        return None
    # Most tables show in their first columns that no rows are equal.
    for width in (1, 4):
        ordered = np.sort(mixed(map(cell_bits, features[:width])))
        if np.count_nonzero(ordered[1:] == ordered[:-1]) <= least:
            return None
    cells = mixed(map(cell_bits, features))
    _, originals, counts = np.unique(mixed([cells, cell_bits(target)]), return_index=True, return_counts=True)
    repeats = size - len(originals)
    if repeats <= least or len(originals) < MIN_DISTINCT or counts.max() > LARGEST_COPY * size:
        return None

    distinct, classes = [vector.take(originals) for vector in features], target.values[originals]
    copied = _has_spare_twins(distinct, classes, counts)[classes]
    if repeats >= COPY_AGREEMENT * (size - len(np.unique(cells))):
        copied |= _is_filled_up(classes, counts)[classes]
        copied |= _twins_by_nature([cell_bits(vector) for vector in distinct]) < BY_NATURE
    return originals if (counts - 1)[copied].sum() > least else None


def _is_filled_up(classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Per class. It is not nature that fills up the other classes with repeats and spares the most varied one."""
    distinct, totals = np.bincount(classes), np.bincount(classes, counts)
    spared = distinct.argmax()
    is_spared = totals[spared] <= (1 + MIN_REPEATS) * distinct[spared]
    return is_spared & (totals >= OVERSAMPLED * distinct) & (totals <= OVERSAMPLED * totals[spared])


def _has_spare_twins(distinct: Sequence[Vector], classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Per class: whether it was copied, in a table so coarse that every class has equal rows.

    A row's neighbour is equal to it but for having the next value of the finest number. By nature a row has a
    twin about as often as a neighbour, and copying adds only twins. The most varied class shows how far the
    table itself departs from that.
    """
    sizes = np.bincount(classes)
    copied = np.zeros(len(sizes), bool)
    numbers = [vector for vector in distinct if vector.column.categories is None]
    finest = max(numbers, key=lambda vector: len(np.unique(cell_bits(vector))), default=None)
    if finest is None:
        return copied
    known = np.arange(len(classes)) if finest.missing is None else np.flatnonzero(~finest.missing)
    values, ranks = np.unique(finest.values[known], return_inverse=True)
    if len(values) < FINE_VALUES:
        return copied
    others = [cell_bits(vector) for vector in distinct if vector is not finest]
    places = mixed([classes.astype(np.uint64), *others])[known] + ranks.astype(np.uint64)
    classes, counts = classes[known], counts[known]
    spare = (counts > 1).astype(float) - np.isin(places + np.uint64(1), places)

    def spare_share(own: np.ndarray) -> float:
        return float(np.average(spare[own], weights=counts[own]))

    def spread(own: np.ndarray) -> float:
        """Over how many values, in effect."""
        rows = np.bincount(ranks[own], counts[own])
        return float(rows.sum() ** 2 / (rows @ rows))

    enough = np.flatnonzero(np.bincount(classes) >= MIN_DISTINCT)
    if sizes.argmax() not in enough:
        return copied
    varied = classes == sizes.argmax()
    for code in enough:
        own = classes == code
        error = sqrt(counts[own] @ counts[own]) / counts[own].sum() / 2
        more = spare_share(own) - max(spare_share(varied), 0.0)
        copied[code] = more > max(SPARE_TWINS, CLEAR * error) and NARROWER * spread(own) > spread(varied)
    return copied


def _twins_by_nature(columns: list[np.ndarray]) -> np.ndarray:
    """For each of some distinct rows, about how many equal rows chance would give it.

    The rows that differ from it in just one column tell how crowded its place is, and that column's own values
    tell how often one of them would have been equal there too.
    """
    hashes = [mixed([column], seed) for seed, column in enumerate(columns)]
    whole, twins = np.sum(hashes, axis=0, dtype=np.uint64), np.zeros(len(columns[0]))
    for own in hashes:
        shares = np.unique(own, return_counts=True)[1] / len(own)
        if (equal := float(shares @ shares)) < 1:
            _, places, crowds = np.unique(whole - own, return_inverse=True, return_counts=True)
            twins = np.maximum(twins, (crowds[places] - 1) * equal / (1 - equal))
    return twins
