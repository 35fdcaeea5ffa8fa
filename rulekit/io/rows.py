"""A batch of a file's rows, cut into cells of text, with the line where each row starts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells

BATCH_ROWS = 2000  # at least, so that a wide file is not read a few rows at a time


@dataclass(frozen=True)
class Rows:
    table: pa.Table  # a row with too few or too many cells is padded or cut to fit
    lines: np.ndarray  # counted from 1, and rising
    ragged: Mapping[int, list[str]]  # by line, the cells of those rows as written; a blank line has none
    typed: np.ndarray | None = None  # by row and place, the cells that a workbook stores as numbers

    @classmethod
    def of(cls, rows: Sequence[list[str]], lines: np.ndarray, width: int) -> "Rows":
        ragged = {line: row for line, row in zip(lines.tolist(), rows, strict=True) if len(row) != width}
        columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(width)]
        return cls(pa.table(columns, schema=text_schema(width)), lines, ragged)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        """The rows in a slice, or at rising positions."""
        table = self.table[rows] if isinstance(rows, slice) else self.table.take(rows)
        lines = self.lines[rows]
        kept = lines[np.isin(lines, list(self.ragged))].tolist()
        return Rows(
            table,
            lines,
            {line: self.ragged[line] for line in kept},
            None if self.typed is None else self.typed[rows],
        )

    def cells(self, place: int) -> Cells:
        return Cells(self.table.column(place), None if self.typed is None else self.typed[:, place])

    def written(self) -> list[list[str]]:
        """Each row's cells. This is slow, and meant for a few rows."""
        rows = zip(*(column.to_pylist() for column in self.table.columns), strict=True)
        return [self.ragged.get(line, list(row)) for line, row in zip(self.lines.tolist(), rows, strict=True)]

    def widths(self) -> np.ndarray:
        """How many cells each row was written with."""
        widths = np.full(len(self), self.table.num_columns)
        widths[np.searchsorted(self.lines, list(self.ragged))] = [len(row) for row in self.ragged.values()]
        return widths

    def where(self, test: Callable[[int, pa.ChunkedArray], pa.ChunkedArray], places: range) -> np.ndarray:
        """Whether a row's cells at all these places pass a test. Most rows fail at the first."""
        passed = np.ones(len(self), bool)
        for place in places:
            passed &= test(place, self.table.column(place)).to_numpy()
            if not passed.any():
                break
        return passed

    def blank_from(self, start: int) -> np.ndarray:
        """Whether each row holds nothing but spaces from this place on."""
        blank = self.where(lambda _, cells: is_blank(cells), range(start, self.table.num_columns))
        positions = np.searchsorted(self.lines, list(self.ragged))
        blank[positions] = [not "".join(row[start:]).strip() for row in self.ragged.values()]
        return blank


def stacked(batches: Sequence[Rows]) -> Rows:
    """Batches as one. A workbook comes in a single batch."""
    if len(batches) == 1:
        return batches[0]
    ragged = {line: cells for batch in batches for line, cells in batch.ragged.items()}
    lines = np.concatenate([batch.lines for batch in batches])
    return Rows(pa.concat_tables(batch.table for batch in batches), lines, ragged)


def text_schema(width: int) -> pa.Schema:
    return pa.schema([(str(place), TEXT) for place in range(width)])


def is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells))
