"""What runs on Spark's executors. It is sent by value, so they need NumPy and PyArrow but not rulekit.

A cell is slot * classes + class, with slots numbered across all columns. A pack is a matrix of cells, with a
row for each of some rows of the table, and those rows' weights unless each is 1.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

PACK_CELLS = 1 << 22
GRID = 1 << 13


class Route(NamedTuple):
    """How a node's rows come from its parent's. Parents come first, and the root, 0, has no route."""

    parent: int
    column: int
    first: int  # the column's first cell
    parts: (
        np.ndarray
    )  # per cell of the column: 1 if a row comes here, 0 if not, or its share if it is fractional


def bucket(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """np.searchsorted(cuts, values), several times as fast: an even grid settles most values."""
    low, high = float(cuts[0]), float(cuts[-1])
    if not 1e-300 < high - low < 1e300:
        return np.searchsorted(cuts, values)

    def place(x: np.ndarray) -> np.ndarray:
        return ((np.clip(x, low, high) - low) * (GRID / (high - low))).astype(np.intp)

    before = np.searchsorted(place(cuts), np.arange(GRID + 2))
    places = place(values)
    found = before[places]
    unsure = np.flatnonzero((before[1:] > before[:-1])[places])
    found[unsure] = np.searchsorted(cuts, values[unsure])
    return found


def pack_rows(
    batches: Iterator[Any], cuts: Sequence[np.ndarray | None], starts: np.ndarray, n_classes: int, dtype: Any
) -> Iterator[Any]:
    """A batch has numbers to cut, or else slots, for each of `cuts`; then the class, and perhaps a weight."""
    for table in _joined(batches, PACK_CELLS // len(cuts)):
        classes = table.column(len(cuts)).to_numpy()
        cells = np.empty((len(cuts), len(table)), dtype)
        for at, own in enumerate(cuts):
            column = table.column(at)
            slots = (column.fill_null(0) if column.null_count else column).to_numpy()
            if own is not None:
                slots = bucket(slots, own)
                if column.null_count:
                    slots[column.is_null().to_numpy()] = len(own) + 1
            cells[at] = (slots + starts[at]) * n_classes + classes
        weights = table.column(len(cuts) + 1).to_numpy() if table.num_columns > len(cuts) + 1 else np.empty(0)
        yield pa.record_batch({"cells": [cells.T.tobytes()], "weights": [weights.tobytes()]})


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
    batches: Iterator[Any], routes: Sequence[Route], wanted: Sequence[int], width: int, size: int, dtype: Any
) -> Iterator[Any]:
    """The weight of each of `size` cells at each wanted node, over one partition's packs."""
    totals = np.zeros((len(wanted), size))
    for cells, weights in _arrays(batches, dtype, np.float64):
        cells = cells.reshape(-1, width)
        reached = [(np.arange(len(cells)), weights if len(weights) else None)]
        for parent, column, first, parts in routes:
            rows, own = reached[parent]
            tested = cells[:, column][rows] - first
            kept = np.flatnonzero((parts > 0).take(tested))
            own = None if own is None else own[kept]
            if (parts % 1).any():
                own = parts[tested[kept]] * (1.0 if own is None else own)
            reached.append((rows[kept], own))
        for at, node in enumerate(wanted):
            rows, own = reached[node]
            each = None if own is None else np.repeat(own, width)
            totals[at] += np.bincount(cells.take(rows, axis=0).ravel(), each, size)
    yield _sparse(totals.ravel(), 1)


def merge(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """The sum of some results of `count`."""
    yield _sparse(*summed(batches, size))


def summed(batches: Iterator[Any], size: int) -> tuple[np.ndarray, int]:
    """The totals in some results of `count` or `merge`, and how many partitions they come from."""
    totals, partitions = np.zeros(size), 0
    for batch in batches:
        partitions += sum(batch.column("partitions").to_pylist())
        for keys, amounts in _arrays(iter([batch]), np.int64, np.float64):
            totals[keys] += amounts
    return totals, partitions


def _sparse(totals: np.ndarray, partitions: int) -> Any:
    keys = np.flatnonzero(totals).astype(np.int64)
    return pa.record_batch(
        {"keys": [keys.tobytes()], "sums": [totals[keys].tobytes()], "partitions": [partitions]}
    )


def _arrays(batches: Iterator[Any], *dtypes: Any) -> Iterator[list[np.ndarray]]:
    """Row by row, the first columns' bytes as arrays."""
    for batch in batches:
        for row in zip(*batch.columns, strict=True):
            yield [np.frombuffer(value.as_buffer(), dtype) for value, dtype in zip(row, dtypes, strict=False)]
