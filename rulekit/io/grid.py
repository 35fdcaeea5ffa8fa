"""The table among a file's rows: its header, and its data without titles, empty rows and totals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT
from rulekit.data.spellings import match_names
from rulekit.data.values import is_category
from rulekit.errors import DataError, OptionError
from rulekit.io.footer import MAX_FOOTER_ROWS, footer_start
from rulekit.io.header import extent, find_header, is_data
from rulekit.io.options import Reading
from rulekit.io.rows import Rows, stacked
from rulekit.io.subtotals import Subtotals
from rulekit.io.text import BOM
from rulekit.model.columns import Column
from rulekit.notices import Notice

HEAD_ROWS = 200  # the header is found from these

# Checking passes over only the rows that cannot be data. Scoring also keeps the empty ones, for a row out per row in.
Purpose = Literal["learning", "checking", "scoring"]


class Grid:
    def __init__(
        self,
        name: str,
        batches: Iterable[Rows],
        reading: Reading,
        columns: Sequence[Column] = (),
        purpose: Purpose = "learning",
        declared: bool = False,
    ) -> None:
        """`columns` are those that rules test.

        A file whose columns are `declared` holds nothing but data.
        """
        self.name, self._notify, self._skip = name, reading.notify, list(reading.skip_lines)
        self._purpose, self._declared, self._named = purpose, declared, bool(reading.names)
        self._columns, needed = columns, [column.name for column in columns]
        self._skipped: dict[str, list[int]] = {}  # notice code -> [rows, first line]
        self._subtotals = Subtotals(self._is_category)
        batches = iter(batches)
        head, starts = self._head(batches, reading.header_line)
        rows = head[starts].written()
        if reading.names:
            self.header, first = list(reading.names), int(reading.header_line is not None)
        else:
            at = 0 if reading.header_line else self._find_header(rows, head.lines[starts], starts, needed)
            self.header, first = rows[at][: max(map(extent, rows[at:]))], at + 1  # as written
        self.names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(self.header)]
        self.sample = [row for row in rows[first:] if len(row) >= len(self.header)]
        # With no other column to show that it is there, a row whose values are all missing looks empty.
        all_needed = len(match_names(needed, self.names)) == len(self.names)
        self._keeps_empty = purpose == "scoring" or (purpose == "checking" and all_needed)
        self._batches = chain([head[starts[first - 1] + 1 :] if first else head], batches)

    def _find_header(
        self, rows: list[list[str]], lines: np.ndarray, starts: np.ndarray, needed: Sequence[str]
    ) -> int:
        at = find_header(rows, np.flatnonzero(np.diff(starts) > 1) + 1, needed)
        if not match_names(needed, rows[at]) and is_data(rows[at], rows[at + 1 :]):
            shown = ", ".join(rows[at][:4])[:60] + ", ..." * (len(rows[at]) > 4)
            raise DataError(
                f"{self.name} seems to have no header: line {lines[at]:,} holds {shown}. Name its "
                f"{extent(rows[at]):,} columns with --names, or give --header-line {lines[at]} if those are the names."
            )
        if at:
            self._notify(Notice("title", None, {"line": int(lines[at])}))
        return at

    def _head(self, batches: Iterator[Rows], header_line: int | None) -> tuple[Rows, np.ndarray]:
        """The first batch that may hold the header, and the positions of its first rows that are not empty."""
        for batch in batches:
            wanted = ~np.isin(batch.lines, self._skip) & (batch.lines >= (header_line or 0))
            starts = np.flatnonzero(wanted & ~batch.blank_from(0))[:HEAD_ROWS]
            if not len(starts):
                continue
            if header_line in (None, batch.lines[starts[0]]):
                return batch, starts
            break
        if header_line is not None:
            raise OptionError(f"Line {header_line} of {self.name} holds no header. Correct --header-line.")
        raise DataError(f"{self.name} is empty. Give a table with at least one row.")

    def __iter__(self) -> Iterator[Rows]:
        """At least one batch. Every row has the header's width."""
        batches = map(self._without_gaps, self._batches)
        whole = True
        held = next(batches)  # until it is known not to end in a footer
        for batch in batches:
            if len(held) and len(batch) > MAX_FOOTER_ROWS:
                yield self._squared(self._without_subtotals(held))
                held, whole = batch, False
            else:
                held = stacked([held, batch])
        end = len(held)
        if not self._declared:
            end = footer_start(held, len(self.header), whole, self._purpose != "learning", self._is_category)
        self._count("footer", held.lines[end:][~held[end:].blank_from(0)])
        yield self._squared(self._without_subtotals(held[:end]))
        self._report()

    def _without_subtotals(self, batch: Rows) -> Rows:
        if self._declared or self._purpose == "scoring":
            return batch
        found = self._subtotals.among(batch)
        self._count("subtotals", batch.lines[found])
        return batch[np.delete(np.arange(len(batch)), found)] if len(found) else batch

    def _is_category(self, text: str) -> bool:
        return any(is_category(column, text) for column in self._columns)

    def gathered(self, limit: int | None) -> Rows:
        """The first rows, or all."""
        batches = []
        for batch in self:
            batches.append(batch[:limit])
            if limit is not None and (limit := limit - len(batch)) <= 0:
                self._report()
                break
        return stacked(batches)

    def _report(self) -> None:
        for code, (rows, line) in self._skipped.items():
            self._notify(Notice(code, None, {"rows": rows, "line": line}))

    def _count(self, code: str, lines: np.ndarray) -> None:
        if len(lines):
            self._skipped.setdefault(code, [0, int(lines[0])])[0] += len(lines)

    def _without_gaps(self, batch: Rows) -> Rows:
        width, widths = len(self.header), batch.widths()
        empty = batch.blank_from(0)
        # A blank line is no row at all, unless a row has only one cell.
        dropped = empty & (widths < width) & (width > 1) if self._keeps_empty else empty.copy()
        self._count("empty_rows", batch.lines[dropped & (widths > 1)])
        if 1 < width <= batch.table.num_columns and not self._declared:
            again = batch.where(self._is_name, range(width))
            self._count("repeated_header", batch.lines[again])
            dropped |= again
        dropped |= np.isin(batch.lines, self._skip)
        return batch[np.flatnonzero(~dropped)] if dropped.any() else batch

    def _is_name(self, place: int, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        """Where files were joined end to end, each header may begin with its own byte order mark."""
        name = self.header[place]
        if place:
            return pc.equal(cells, name)
        return pc.is_in(cells, pa.array([name, BOM + name, f'{BOM}"{name}"'], TEXT))

    def _squared(self, batch: Rows) -> Rows:
        width, widths = len(self.header), batch.widths()
        wrong = ((widths < width) & (width > 1)) | ~batch.blank_from(width)
        if self._purpose == "scoring":
            self._count("empty_scored", batch.lines[batch.blank_from(0)])
        if wrong.any():
            line, cells = int(batch.lines[wrong.argmax()]), int(widths[wrong.argmax()])
            expected = "the list of names has" if self._named else "the header has"
            expected = "the file's columns number" if self._declared else expected
            option = "--names" if self._named else "--header-line"
            otherwise = "" if self._declared else f" If all lines differ, give --separator or {option}."
            raise DataError(
                f"Line {line:,} of {self.name} has {cells:,} cell{'s' * (cells > 1)}, "
                f"but {expected} {width:,}. Correct it or give --skip-line {line}.{otherwise}"
            )
        if batch.table.num_columns < width:  # the first lines were mostly titles
            return Rows.of([row[:width] for row in batch.written()], batch.lines, width)
        return replace(batch, table=batch.table.select(range(width)), ragged={})
