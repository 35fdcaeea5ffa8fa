"""What runs on Spark's executors. It is sent by value, so they need NumPy and PyArrow but not rulekit.

A pack is a matrix with a row for each of some rows of the table: each column's slot, and then the class. With it
go those rows' weights, unless each is 1. A cell is slot * classes + class, with slots numbered across all columns.
Spark spends most of a level on sending the packs, so each has the narrowest type that holds it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

PACK_CELLS = 1 << 22
GRID = 1 << 13


class Route(NamedTuple):
    """How a node's rows come from its parent's. Parents come first, and the root, 0, has no route."""

    parent: int
    column: int
    parts: np.ndarray  # per slot: 1 if a row comes here, 0 if not, or its share if it is fractional


class Item(NamedTuple):
    """Where a pack's column comes from."""

    array: str  # Spark sends an array of numbers much faster than as many columns
    position: int
    cuts: np.ndarray | None  # None if it is a slot already


def bucket(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """np.searchsorted(cuts, values), several times as fast: an even grid leaves most values one cut to pass."""
    low, high = float(cuts[0]), float(cuts[-1])
    if len(cuts) == 1:
        return (values > cuts[0]).astype(np.intp)
    if not 1e-300 < high - low < 1e300:
        return np.searchsorted(cuts, values)

    def place(x: np.ndarray) -> np.ndarray:
        return ((np.clip(x, low, high) - low) * (GRID / (high - low))).astype(np.intp)

    before = np.searchsorted(place(cuts), np.arange(GRID + 2))
    places = place(values)
    found = before.take(places)
    found += values > cuts.take(found)  # the last cut is in the last place, so each place has a next cut
    if (crowded := np.diff(before) > 1).any():
        unsure = np.flatnonzero(crowded.take(places))
        found[unsure] = np.searchsorted(cuts, values[unsure])
    return found


def pack_rows(batches: Iterator[Any], items: Sequence[Item]) -> Iterator[Any]:
    """A batch has the items' arrays, and perhaps a weight."""
    for table in _joined(batches, PACK_CELLS // len(items)):
        arrays = {name: _unnested(table[name]) for name in {item.array for item in items}}
        slots = np.empty((len(items), len(table)), np.uint32)
        for at, (name, position, cuts) in enumerate(items):
            values, nulls = arrays[name]
            slots[at] = values[position] if cuts is None else bucket(values[position], cuts)
            if cuts is not None and nulls is not None:
                slots[at, nulls[position]] = len(cuts) + 1
        pack = slots.astype(np.min_scalar_type(slots.max()))
        weights = table["weight"].to_numpy() if "weight" in table.column_names else np.empty(0)
        yield pa.record_batch(
            {"slots": [pack.T.tobytes()], "weights": [weights.tobytes()], "bytes": [pack.itemsize]}
        )


def _unnested(arrays: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """A column of equally long arrays, by position and then row: the values, and which are NULL if any is."""
    parts = [(chunk.flatten(), len(chunk)) for chunk in arrays.chunks if len(chunk)]
    shape = (len(parts[0][0]) // parts[0][1], len(arrays))

    def joined(read: Callable[[Any], Any]) -> np.ndarray:
        blocks = [read(flat).to_numpy(zero_copy_only=False).reshape(rows, -1).T for flat, rows in parts]
        return np.concatenate(blocks, axis=1, out=np.empty(shape, blocks[0].dtype))

    if not any(flat.null_count for flat, _ in parts):
        return joined(lambda flat: flat), None
    return joined(lambda flat: flat.fill_null(0)), joined(lambda flat: flat.is_null())


def _joined(batches: Iterator[Any], rows: int) -> Iterator[Any]:
    held: list[Any] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= rows:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def count(
    batches: Iterator[Any], routes: Sequence[Route], wanted: Sequence[int], starts: np.ndarray, n_classes: int
) -> Iterator[Any]:
    """The weight of each cell at each wanted node, over one partition's packs.

    `starts` has each column's first slot, and then the number of slots.
    """
    width, size = len(starts) - 1, int(starts[-1]) * n_classes
    firsts = (starts[:-1] * n_classes).astype(np.min_scalar_type(size))
    totals = np.zeros((len(wanted), size))
    for slots, weights, itemsize in _rows(batches):
        pack = _array(slots, f"u{itemsize.as_py()}").reshape(-1, width + 1)
        weights = _array(weights, np.float64)
        reached = [(np.arange(len(pack)), weights if len(weights) else None)]
        for parent, column, parts in routes:
            rows, own = reached[parent]
            tested = pack[:, column][rows]
            kept = np.flatnonzero((parts > 0).take(tested))
            own = None if own is None else own[kept]
            if (parts % 1).any():
                own = parts[tested[kept]] * (1.0 if own is None else own)
            reached.append((rows[kept], own))
        for at, node in enumerate(wanted):
            rows, own = reached[node]
            taken = pack.take(rows, axis=0).astype(firsts.dtype)
            cells = taken[:, :-1] * n_classes + firsts + taken[:, -1:]
            totals[at] += np.bincount(cells.ravel(), None if own is None else np.repeat(own, width), size)
    yield _sparse(totals.ravel(), 1)


def merge(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """The sum of some results of `count`."""
    yield _sparse(*summed(batches, size))


def summed(batches: Iterator[Any], size: int) -> tuple[np.ndarray, int]:
    """The totals in some results of `count` or `merge`, and how many partitions they come from."""
    totals, partitions = np.zeros(size), 0
    for keys, amounts, own in _rows(batches):
        totals[_array(keys, np.int64)] += _array(amounts, np.float64)
        partitions += own.as_py()
    return totals, partitions


def _sparse(totals: np.ndarray, partitions: int) -> Any:
    keys = np.flatnonzero(totals).astype(np.int64)
    return pa.record_batch(
        {"keys": [keys.tobytes()], "sums": [totals[keys].tobytes()], "partitions": [partitions]}
    )


def _rows(batches: Iterator[Any]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*batch.columns, strict=True)


def _array(binary: Any, dtype: Any) -> np.ndarray:
    return np.frombuffer(binary.as_buffer(), dtype)
