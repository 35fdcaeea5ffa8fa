"""The table among a file's rows: its header, and its data without titles, empty rows and totals."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from rulekit.data.numbers import looks_numeric
from rulekit.data.spellings import match_names
from rulekit.errors import DataError, OptionError
from rulekit.io.header import extent, filled_places, find_header
from rulekit.io.rows import Rows
from rulekit.notices import Notice, Notify

HEAD_ROWS = 200  # the header is found from these
MAX_FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計)\s?[:：]?", re.IGNORECASE
)


class Grid:
    def __init__(
        self,
        name: str,
        batches: Iterable[Rows],
        notify: Notify,
        header_line: int | None = None,
        skip_lines: Collection[int] = (),
        needed: Sequence[str] = (),
    ) -> None:
        """`needed` names the columns that rules test, when the rows are to be scored."""
        self.name, self._notify, self._skip = name, notify, list(skip_lines)
        self._skipped: dict[str, list[int]] = {}  # notice code -> [rows, first line]
        batches = iter(batches)
        head, starts = self._head(batches, header_line)
        rows = head[starts].written()
        after_gap = np.flatnonzero(np.diff(starts) > 1) + 1
        titles = find_header(rows, after_gap, needed) if header_line is None else 0
        if titles:
            notify(Notice("title", None, {"line": int(head.lines[starts[titles]])}))
        self.header = rows[titles][: max(map(extent, rows[titles:]))]  # as written
        self.names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(self.header)]
        self.sample = [row for row in rows[titles + 1 :] if len(row) >= len(self.header)]
        # With no other column to show that it is there, a row whose values are all missing looks empty.
        self._keeps_empty = len(match_names(needed, self.names)) == len(self.names)
        self._batches = chain([head[starts[titles] + 1 :]], batches)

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
        raise DataError(f"{self.name} is empty. Give a table with a header and at least one row.")

    def __iter__(self) -> Iterator[Rows]:
        """At least one batch. Every row has the header's width."""
        batches = map(self._without_gaps, self._batches)
        held = next(batches)  # until it is known not to end in a footer
        for batch in batches:
            if len(held) and len(batch) > MAX_FOOTER_ROWS:
                yield self._squared(held)
                held = batch
            else:
                held = held.then(batch)
        yield self._squared(self._without_footer(held))
        self.report()

    def report(self) -> None:
        for code, (rows, line) in self._skipped.items():
            self._notify(Notice(code, None, {"rows": rows, "line": line}))

    def _count(self, code: str, lines: np.ndarray) -> None:
        if len(lines):
            self._skipped.setdefault(code, [0, int(lines[0])])[0] += len(lines)

    def _without_gaps(self, batch: Rows) -> Rows:
        width, widths = len(self.header), batch.widths()
        dropped = batch.blank_from(0)
        if self._keeps_empty:  # one column's missing value is written as "", to tell it from a blank line
            dropped &= widths < width
        self._count("empty_rows", batch.lines[dropped & (widths > 1)])  # a blank line is no row at all
        if 1 < width <= batch.table.num_columns:
            again = batch.where(lambda place, cells: pc.equal(cells, self.header[place]), range(width))
            self._count("repeated_header", batch.lines[again])
            dropped |= again
        dropped |= np.isin(batch.lines, self._skip)
        return batch[np.flatnonzero(~dropped)] if dropped.any() else batch

    def _without_footer(self, batch: Rows) -> Rows:
        end = len(batch)
        while end > max(1, len(batch) - MAX_FOOTER_ROWS) and self._ends_in_footer(batch[:end]):
            end -= 1
        self._count("footer", batch.lines[end:])
        return batch[:end]

    def _ends_in_footer(self, batch: Rows) -> bool:
        [row] = batch[-1:].written()
        filled = filled_places(row)
        if len(self.header) == 1 or not filled or filled[0] >= batch.table.num_columns:
            return False
        if len(row) == 1:  # a remark, unless it is the start of a row that was cut short
            return not re.fullmatch(r"[\w.-]+", row[0], re.ASCII)
        place, *others = filled
        if not _TOTAL.fullmatch(row[place].strip()) or not all(looks_numeric(row[other]) for other in others):
            return False
        above = batch.table.column(place)[:-1]
        return not pc.any(pc.equal(above, row[place])).as_py()  # if it is there too, it is a category

    def _squared(self, batch: Rows) -> Rows:
        width, widths = len(self.header), batch.widths()
        wrong = (widths < width) | ~batch.blank_from(width)
        if wrong.any():
            line, cells = int(batch.lines[wrong.argmax()]), int(widths[wrong.argmax()])
            raise DataError(
                f"Line {line:,} of {self.name} has {cells:,} cell{'s' * (cells > 1)}, "
                f"but the header has {width:,}. Correct it or give --skip-line {line}. "
                "If all lines differ, give --separator or --header-line."
            )
        if batch.table.num_columns < width:  # the first lines were mostly titles
            return Rows.of([row[:width] for row in batch.written()], batch.lines, width)
        return Rows(batch.table.select(range(width)), batch.lines, {})
