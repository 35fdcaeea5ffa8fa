"""Telling copies, as from oversampling a rare class, from rows that are equal by nature."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from math import sqrt
from operator import iadd
from typing import NamedTuple
from zlib import crc32

import numpy as np

from rulekit.learning.validation.draws import GOLDEN, MIXER, cell_bits, count_distinct, mixed, some_values
from rulekit.model.columns import Vector

MIN_REPEATS = 0.02  # a smaller share of repeated rows cannot move a score by much more than a point
MIN_DISTINCT = 50  # fewer distinct rows tell nothing of how they came about
LARGEST_COPY = 0.2  # of the rows; one that is commoner repeats by nature
BY_NATURE = 0.1  # a row that chance would give this many twins may repeat by nature
MIN_COPIES = 0.05  # of the rows, that repeat a row which does not
OVERSAMPLED = 1.25  # times its distinct rows: a class of this many rows may have been copied
COPY_AGREEMENT = 0.9  # copies have one class, while rows that are only alike often differ in it

LOOKED_AT = 2048  # about how many rows show whether there are repeats
FIRST_COLUMNS = 4
STANDS_OUT = (
    4.0  # without the column in which copies differ, so many times more rows repeat than without another
)
MAX_DISAGREEMENT = 0.1  # and their classes differ at most this share as often as those of any two rows

FINE_VALUES = 20  # from here, neighbouring values of a number are about as common as each other
SPARE_TWINS = 0.25  # of a class's rows: so many more have a twin than a neighbour
CLEAR = 4.0  # standard deviations
NARROWER = 2.0  # a class that keeps to this many times fewer values of a number repeats by nature


class Copies(NamedTuple):
    originals: np.ndarray  # one row of each set
    differing: str | None = None  # a column in which copies need not be equal, such as the time of loading


def find_copies(features: Sequence[Vector], target: Vector, sampled: float) -> Copies | None:
    """`sampled` is the share of the table that is here."""
    if len(target.values) < MIN_DISTINCT or not features:
        return None
    least = MIN_COPIES * sampled / 2  # halved, since a look at some of the rows only has to rule copies out
    about = int(LOOKED_AT / sampled)
    # Copies are equal in one of any two sets of columns. Most tables show in their first that no rows are.
    first = _telling_apart(features, least, about)
    if first and _telling_apart(features[first:], least, about):
        return None
    cells = _summed(features)
    if (odd := _odd_column(features, target, cells, least, about)) is not None:
        rest = [vector for vector in features if vector is not odd]
        originals = _originals(rest, cells - _cell_hashes(odd), target, sampled)
        if originals is not None:
            return Copies(originals, odd.column.name)
    originals = _originals(features, cells, target, sampled) if _repeats(cells, about) > least else None
    return None if originals is None else Copies(originals)


def _telling_apart(features: Sequence[Vector], least: float, about: int) -> int:
    """How many of the first few columns it takes until hardly any rows are equal; 0 if they are not enough."""
    for width, hashes in enumerate(accumulate(map(_cell_hashes, features[:FIRST_COLUMNS]), iadd), 1):
        if _repeats(hashes, about) <= least:
            return width
    return 0


def _odd_column(
    features: Sequence[Vector], target: Vector, cells: np.ndarray, least: float, about: int
) -> Vector | None:
    """The one column that alone keeps many rows of one class from being equal, if there is such a column."""
    if len(features) < 3:
        return None
    equal = _repeats(cells, about)
    gains = np.array([_repeats(cells - _cell_hashes(vector), about) for vector in features]) - equal
    second, best = np.sort(gains)[-2:]
    if best <= max(least, STANDS_OUT * second):
        return None
    odd = features[gains.argmax()]
    rest = cells - _cell_hashes(odd)
    rows = some_values(rest, about)
    alike, classes = rest[rows], target.values[rows]
    differ = _repeats(alike, len(rows)) - _repeats(alike + classes.astype(np.uint64), len(rows))
    shares = np.bincount(classes) / len(classes)
    return odd if differ <= MAX_DISAGREEMENT * (1 - shares @ shares) * (best + equal) else None


def _summed(vectors: Sequence[Vector]) -> np.ndarray:
    """A hash of each row that is a sum over the columns, so that one of them can be taken out again."""
    return reduce(iadd, map(_cell_hashes, vectors))


def _cell_hashes(vector: Vector) -> np.ndarray:
    salt = crc32(vector.column.name.encode(errors="replace")) * GOLDEN % 2**64
    hashes = cell_bits(vector) + np.uint64(salt)
    hashes ^= hashes >> np.uint64(32)
    hashes *= MIXER
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _repeats(hashes: np.ndarray, about: int) -> float:
    """About what share of the rows repeat an earlier one."""
    drawn = hashes[some_values(hashes, about)]
    if len(drawn) < min(len(hashes), about) / 2:  # a few values have most of the rows, and were not drawn
        drawn = hashes
    return 1 - count_distinct(drawn) / len(drawn)


def _originals(
    features: Sequence[Vector], cells: np.ndarray, target: Vector, sampled: float
) -> np.ndarray | None:
    """One row of each set of equal rows, if those are copies. `cells` is a hash of each row's features."""
    size = len(target.values)
    least = MIN_COPIES * sampled * size
    hashes = cells + cell_bits(target)
    repeats = size - count_distinct(hashes)
    if repeats <= least or size - repeats < MIN_DISTINCT:
        return None
    order = hashes.argsort()
    starts = np.flatnonzero(np.append(True, np.diff(hashes[order]) != 0))
    originals, counts = np.minimum.reduceat(order, starts), np.diff(starts, append=size)
    if counts.max() > LARGEST_COPY * size:
        return None

    distinct, classes = [vector.take(originals) for vector in features], target.values[originals]
    copied = _has_spare_twins(distinct, classes, counts)[classes]
    if repeats >= COPY_AGREEMENT * (size - count_distinct(cells)):
        copied |= _is_filled_up(classes, counts)[classes]
        doubtful = np.flatnonzero((counts > 1) & ~copied)
        copied[doubtful] = True
        for twins in _twins_by_nature(distinct, doubtful):
            copied[doubtful] = twins < BY_NATURE
            if (counts - 1)[copied].sum() <= least:
                return None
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
    finest = max(numbers, key=lambda vector: count_distinct(cell_bits(vector)), default=None)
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


def _twins_by_nature(distinct: Sequence[Vector], rows: np.ndarray) -> Iterator[np.ndarray]:
    """For each of these among the distinct rows, about how many equal rows chance would give it.

    The rows that differ from it in just one column tell how crowded its place is, and that column's own values
    tell how often one of them would have been equal there too. The estimate can only rise, column by column.
    """
    hashes = [_cell_hashes(vector) for vector in distinct]
    whole, twins = np.sum(hashes, axis=0, dtype=np.uint64), np.zeros(len(rows))
    for own in hashes:
        rest = whole - own
        ordered = np.sort(rest)
        crowded = ordered[1:][ordered[1:] == ordered[:-1]]  # each place, once for every row past its first
        if not len(crowded):
            continue
        shares = np.unique(own, return_counts=True)[1] / len(own)
        if (equal := float(shares @ shares)) < 1:
            others = crowded.searchsorted(rest[rows], "right") - crowded.searchsorted(rest[rows])
            yield (twins := np.maximum(twins, others * equal / (1 - equal)))
