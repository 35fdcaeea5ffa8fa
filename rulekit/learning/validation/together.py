"""Finding the rows that belong together: those of one customer, or copies of one row.

If such rows fall on both sides of a fold, the rules are scored on rows that they have in effect seen.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulekit.data.screen import fewest_people, named_like_catalogue, named_like_id, names_someone
from rulekit.learning.validation.copies import MIN_REPEATS, originals_of
from rulekit.learning.validation.draws import MIXER, cell_bits, mixed, value_hashes
from rulekit.model.columns import Vector
from rulekit.notices import Notice
from rulekit.options import Options

FILLER_SHARE = 0.1  # an identifier that this share of the rows have, such as 0 or "unknown", names nobody
FILLER_TIMES = 5  # if it also has this many times the rows of the usual one
MIN_GROUPS = 50  # from fewer values, their content tells nothing

LOOKED_AT = 16_384  # about how many rows are searched for an identifier that has no telling name
MIN_ROWS_PER_VALUE = 1.3
MIN_REPEATING = 0.3  # of the rows, that share their value with another
CLASS_CLUSTERING = 0.3  # with less, knowing who a row is tells little of its class
FIXED_CLUSTERING = 0.8  # a column is fixed if it goes with the value this closely; two people may share one
MAX_NEIGHBOURS_AGREE = 0.7  # one that neighbouring values share too, such as a band of them, shows nothing


class Together(NamedTuple):
    column: str | None  # None for copies
    notice: Notice | None = None  # unless it was asked for
    filler: int | float | None = None  # a value of the column, as in its Vector, that names nobody
    untestable: bool = False  # the column is among the features, and has to leave them


class Rows(NamedTuple):
    """A table's rows, or a sample of them."""

    features: Sequence[Vector]
    target: Vector
    aside: Mapping[str, Vector]  # the columns that are not tested
    notices: Sequence[Notice]  # they say which of those were left out as identifiers
    sampled: float = 1.0  # the share of the table that these are; repeats are rarer by as much


def find_together(rows: Rows, options: Options) -> Together | None:
    if options.group is not None:
        return Together(str(options.group))
    spoken_for = {
        name
        for option in ("include", "categorical", "ordered", "weights", "frequency", "amounts", "time")
        for name in options.columns_in(option)
    }
    names = sorted(set(rows.aside) - spoken_for - {rows.target.column.name})
    aside = [rows.aside[name] for name in names]
    if found := _known_identifier(aside, rows):
        return found

    features = sorted(rows.features, key=lambda vector: vector.column.name)
    originals = originals_of(features, rows.target, rows.sampled)
    suspects = aside + [vector for vector in features if vector.column.name not in spoken_for]
    if found := _hidden_identifier(suspects, features, rows, originals):
        return found
    if originals is None:
        return None
    return Together(
        None, Notice("copies", None, {"share": round(1 - len(originals) / len(rows.target.values), 3)})
    )


def group_hashes(together: Together, rows: Rows) -> np.ndarray:
    """A hash per row that is the same for the rows of a group. A row that names nobody goes with its copies."""
    features = sorted(rows.features, key=lambda vector: vector.column.name)
    if together.column is None:
        return _row_hashes(features, rows.target)
    by_name = {vector.column.name: vector for vector in features}
    key = by_name[together.column] if together.column in by_name else rows.aside[together.column]
    hashes, nobody = value_hashes(key), ~_named(key, together.filler)
    return np.where(nobody, _row_hashes(features, rows.target), hashes) if nobody.any() else hashes


def _row_hashes(features: Sequence[Vector], target: Vector) -> np.ndarray:
    return mixed(map(cell_bits, (*features, target)))


def _named(key: Vector, filler: int | float | None) -> np.ndarray:
    known = np.ones(len(key.values), bool) if key.missing is None else ~key.missing
    return known if filler is None else known & (key.values != filler)


def _by_identifier(key: Vector, filler: int | float | None, untestable: bool = False) -> Together:
    return Together(key.column.name, Notice("repeated_identifier", key.column.name), filler, untestable)


def _census(key: Vector) -> tuple[np.ndarray, int | float | None]:
    """The rows of each value that names someone, and the filler."""
    values, counts = np.unique(key.values[_named(key, None)], return_counts=True)
    if len(counts) and counts.max() > max(FILLER_SHARE * len(key.values), FILLER_TIMES * np.median(counts)):
        return np.delete(counts, counts.argmax()), values[counts.argmax()].item()
    return counts, None


def _known_identifier(aside: Sequence[Vector], rows: Rows) -> Together | None:
    """Of the columns that are known for identifiers, the one that repeats most: the customer, not the order."""
    screened = {notice.column for notice in rows.notices if notice.code == "identifier"}
    best, most = None, MIN_REPEATS * rows.sampled * len(rows.target.values)
    for key in aside:
        if key.column.name in screened or names_someone(key.column.name):
            counts, filler = _census(key)
            repeats = counts.sum() - len(counts)
            if len(counts) >= fewest_people(key.column.name) and repeats > most:
                best, most = _by_identifier(key, filler), repeats
    return best


def _hidden_identifier(
    suspects: Sequence[Vector], features: Sequence[Vector], rows: Rows, originals: np.ndarray | None
) -> Together | None:
    """A column whose values go with the class and fix other columns, in a way that has nothing to do with their order.

    It is an identifier under a name that we do not know, or a number, such as an income, that gives a person away.
    """
    among = slice(None) if originals is None else originals
    tested = {vector.column.name for vector in features}
    for key in sorted(suspects, key=lambda vector: vector.column.categories is None):
        column = key.column
        if named_like_catalogue(column.name) or (column.categories and len(column.categories) < MIN_GROUPS):
            continue
        if not (found := _some_groups(key.take(among))):
            continue
        picked, groups = found
        if _clustering(groups, rows.target.values[among][picked]).beyond_neighbours < CLASS_CLUSTERING:
            continue
        others = (other.take(among).take(picked) for other in features if other is not key)
        needed = 0 if named_like_id(column.name) else 1 if column.categories is None else 2
        if sum(1 for _ in zip(range(needed), _fixed(groups, others), strict=False)) == needed:
            is_label = column.categories is not None or named_like_id(column.name)
            return _by_identifier(key, _census(key)[1], untestable=is_label and column.name in tested)
    return None


def _some_groups(key: Vector) -> tuple[np.ndarray, np.ndarray] | None:
    """All the rows of some of a column's values, and the rank of each one's value. None if those hardly repeat."""
    order_by = key.values if key.column.categories is None else value_hashes(key)
    if len(order_by) > LOOKED_AT:
        hashes = cell_bits(key) * MIXER if key.column.categories is None else order_by
        picked = np.flatnonzero(hashes < np.uint64(2**64 * LOOKED_AT // len(order_by)))
    else:
        picked = np.arange(len(order_by))
    if key.missing is not None:
        picked = picked[~key.missing[picked]]
    ordered = np.sort(order_by[picked])
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if distinct < MIN_GROUPS or len(ordered) < MIN_ROWS_PER_VALUE * distinct:
        return None
    _, groups, sizes = np.unique(order_by[picked], return_inverse=True, return_counts=True)
    repeating = np.sort(sizes[sizes > 1])[:-1]  # without the commonest, which may mean none
    is_enough = len(repeating) >= MIN_GROUPS and repeating.sum() >= MIN_REPEATING * len(picked)
    return (picked, groups) if is_enough else None


def _fixed(groups: np.ndarray, others: Iterator[Vector]) -> Iterator[Vector]:
    for other in others:
        found = _clustering(groups, np.unique(cell_bits(other), return_inverse=True)[1])
        if found.neighbours <= MAX_NEIGHBOURS_AGREE and found.beyond_neighbours >= FIXED_CLUSTERING:
            yield other


class _Clustering(NamedTuple):
    within: float  # the chance that a row has the same code as another row of its group
    neighbours: float  # and as a row of the next group

    @property
    def beyond_neighbours(self) -> float:
        """From 0, if the group tells nothing more than the next does, to 1, if it fixes the code."""
        return (self.within - self.neighbours) / (1 - self.neighbours) if self.neighbours < 1 else 0.0


def _clustering(groups: np.ndarray, codes: np.ndarray) -> _Clustering:
    """Groups are numbered from 0, without gaps. Each of two rows or more counts once, so a filler cannot decide."""
    n_codes, sizes = int(codes.max()) + 1, np.bincount(groups)
    cells, counts = np.unique(groups * n_codes + codes, return_counts=True)
    owners = cells // n_codes
    beside = (cells + n_codes) % (len(sizes) * n_codes)
    found = np.minimum(np.searchsorted(cells, beside), len(cells) - 1)
    in_next = np.where(cells[found] == beside, counts[found] / sizes[owners[found]], 0.0)
    in_own = (counts - 1) / np.maximum(sizes[owners] - 1, 1)
    weights = counts / sizes[owners] * (sizes[owners] > 1)
    return _Clustering(
        float(np.average(in_own, weights=weights)), float(np.average(in_next, weights=weights))
    )
