"""Telling from their content that one or two columns say who a row is.

Such a key goes with the class in a way that has nothing to do with its order: rows with the same value agree, and
rows with the next value do not. A real pattern in a number is shared by its neighbours.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from rulekit.data.screen import named_like_catalogue, named_like_id
from rulekit.learning.validation.draws import cell_bits, count_distinct, mixed, some_values, value_hashes
from rulekit.model.columns import Vector
from rulekit.tree.features import dense_ranks

LOOKED_AT = 16_384  # about how many rows are searched
FEW_GROUPS = 20  # from fewer values, their content tells nothing
MANY_GROUPS = 50  # and under this many, they must fix the class
ALL_CATEGORIES = 500  # a sample of so few categories would leave too few
MIN_ROWS_PER_VALUE = 1.3
MIN_REPEATING = 0.3  # of the rows, that share their value with another
DENSE_CELLS = 4  # times the rows: up to here a table of all possible values is quicker than a sort

CLASS_CLUSTERING = 0.3  # with less, knowing who a row is tells little of its class
FIXED_CLUSTERING = 0.8  # a column is fixed if it goes with the value this closely; two people may share one
MAX_NEIGHBOURS_AGREE = 0.7  # one that neighbouring values share too, such as a band of them, shows nothing
HALF_CLUSTERING = 0.03  # half of a key has this much, if up to about 30 people share each of its values
HALVES = 3  # the likeliest are tried in pairs
SPARSE = 0.5  # people fill at most this share of the pairs of values that so many rows would


class _Groups(NamedTuple):
    rows: np.ndarray | slice  # all the rows of some of a key's values
    ranks: np.ndarray  # of each one's value, from 0 and without gaps
    sizes: np.ndarray  # per rank


class _Clustering(NamedTuple):
    within: float  # the chance that a row has the same code as another row of its group
    neighbours: float  # as a row of the next group
    chance: float  # and as a row of any group

    @property
    def beyond_neighbours(self) -> float:
        """From 0, if the group tells nothing more than the next does, to 1, if it fixes the code."""
        return (self.within - self.neighbours) / (1 - self.neighbours) if self.neighbours < 1 else 0.0

    @property
    def is_arbitrary(self) -> bool:
        """Whether the group fixes the code, while neighbours differ at least half as often as any two rows."""
        return self.beyond_neighbours >= FIXED_CLUSTERING and 1 - self.neighbours >= (1 - self.chance) / 2


def hidden_key(suspects: Sequence[Vector], features: Sequence[Vector], classes: np.ndarray) -> list[Vector]:
    """An identifier under a name that we do not know, a number such as an income, or two such as age and height."""
    halves = []
    for key in sorted(suspects, key=lambda vector: vector.column.categories is None):
        if named_like_catalogue(key.column.name) or not (groups := _groups_of(key)):
            continue
        found = _clustering(groups, classes[groups.rows])
        is_many = np.count_nonzero(groups.sizes > 1) > MANY_GROUPS
        tells_class = found.beyond_neighbours >= CLASS_CLUSTERING if is_many else found.is_arbitrary
        if tells_class and _fixes_others(key, groups, features):
            return [key]
        if found.beyond_neighbours >= HALF_CLUSTERING and any(key is feature for feature in features):
            halves.append((found.beyond_neighbours, key))
    likeliest = [key for _, key in sorted(halves, key=lambda half: -half[0])[:HALVES]]
    return next((list(pair) for pair in combinations(likeliest, 2) if _is_key(*pair, classes)), [])


def _fixes_others(key: Vector, groups: _Groups, features: Sequence[Vector]) -> bool:
    def fixed() -> Iterator[Vector]:
        for other in features:
            if other is not key:
                found = _clustering(groups, _ranks(cell_bits(other)[groups.rows]))
                if found.neighbours <= MAX_NEIGHBOURS_AGREE and found.beyond_neighbours >= FIXED_CLUSTERING:
                    yield other

    needed = 0 if named_like_id(key.column.name) else 1 if key.column.categories is None else 2
    return len(list(islice(fixed(), needed))) == needed


def _is_key(first: Vector, second: Vector, classes: np.ndarray) -> bool:
    """Whether two columns fix the class together, in few of their possible pairs. A look-up table has them all."""
    rows = some_values(mixed([value_hashes(first), value_hashes(second)]), LOOKED_AT)
    if len(rows) < MANY_GROUPS:
        return False
    one, other = (_ranks(_in_order(half.take(rows))) for half in (first, second))
    widths = int(one.max()) + 1, int(other.max()) + 1
    # A real pattern shows among the neighbours along one of the columns at least.
    for values in (one * widths[1] + other, other * widths[0] + one):
        groups = _repeating(rows, _ranks(values), MANY_GROUPS)
        if not groups or not _clustering(groups, classes[rows]).is_arbitrary:
            return False
        if not max(widths) < len(groups.sizes) <= SPARSE * min(widths[0] * widths[1], len(rows)):
            return False
    return True


def _in_order(key: Vector) -> np.ndarray:
    """Categories have no order but that of their hashes, which the order of the rows cannot change."""
    if key.column.categories is not None:
        return value_hashes(key)
    return key.values if key.missing is None else np.where(key.missing, -np.inf, key.values)


def _groups_of(key: Vector) -> _Groups | None:
    """None if a column has few values, or they hardly repeat."""
    categories = key.column.categories
    if categories is not None and len(categories) < FEW_GROUPS:
        return None
    if categories is not None and len(categories) <= ALL_CATEGORIES:
        known = slice(None) if key.missing is None else np.flatnonzero(~key.missing)
        places = _ranks(value_hashes(Vector(key.column, np.arange(len(categories)), None)))
        return _repeating(known, _ranks(places[key.values[known]]), FEW_GROUPS)
    values = key.values if categories is None else value_hashes(key)
    rows = some_values(values.view(np.uint64) if values.itemsize == 8 else cell_bits(key), LOOKED_AT)
    if key.missing is not None:
        rows = rows[~key.missing[rows]]
    distinct = count_distinct(values := values[rows])
    if distinct < FEW_GROUPS or len(rows) < MIN_ROWS_PER_VALUE * distinct:
        return None
    return _repeating(rows, _ranks(values), FEW_GROUPS)


def _repeating(rows: np.ndarray | slice, ranks: np.ndarray, fewest: int) -> _Groups | None:
    sizes = np.bincount(ranks)
    repeating = np.sort(sizes[sizes > 1])[:-1]  # without the commonest, which may mean none
    is_enough = len(repeating) >= fewest and repeating.sum() >= MIN_REPEATING * len(ranks)
    return _Groups(rows, ranks, sizes) if is_enough else None


def _ranks(values: np.ndarray) -> np.ndarray:
    return dense_ranks(values).astype(np.intp)


def _clustering(groups: _Groups, codes: np.ndarray) -> _Clustering:
    """Each group of two rows or more counts once, so a filler cannot decide."""
    n_codes, sizes = int(codes.max()) + 1, groups.sizes
    keys, n_cells = groups.ranks * n_codes + codes, len(sizes) * n_codes
    if n_cells <= DENSE_CELLS * len(keys):
        table = np.bincount(keys)
        counts = table[cells := np.flatnonzero(table)]
    else:
        cells, counts = np.unique(keys, return_counts=True)
    owners, beside = cells // n_codes, (cells + n_codes) % n_cells
    found = np.minimum(np.searchsorted(cells, beside), len(cells) - 1)
    shares = counts / sizes[owners]
    in_next = np.where(cells[found] == beside, shares[found], 0.0)
    in_own = (counts - 1) / np.maximum(sizes[owners] - 1, 1)
    weights = shares * (sizes[owners] > 1) / np.count_nonzero(sizes > 1)
    overall = np.bincount(cells % n_codes, weights)
    # Rounded, so that shares which add up to 1 give exactly that.
    return _Clustering(
        *(round(float(p), 12) for p in (in_own @ weights, in_next @ weights, overall @ overall))
    )
