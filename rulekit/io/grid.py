"""The table among a file's rows: its header, and its data without titles, empty rows and totals."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat

import numpy as np

from rulekit.data.notation import is_marker
from rulekit.data.numbers import looks_numeric
from rulekit.data.records import NO_RECORDS, Records, join, split
from rulekit.data.spellings import match_names
from rulekit.errors import DataError, OptionError
from rulekit.io.sources import HEAD_ROWS
from rulekit.notices import Notice, Notify

MAX_TITLE_ROWS = 30
MAX_FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計)\s?[:：]?", re.IGNORECASE
)


class Grid:
    def __init__(
        self,
        name: str,
        separator: str,
        batches: Iterator[Records],
        notify: Notify,
        header_line: int | None = None,
        skip_lines: Collection[int] = (),
        needed: Sequence[str] = (),
    ) -> None:
        """`needed` names the columns that rules test, when the rows are to be scored."""
        self.name, self.separator, self._notify, self._skip = name, separator, notify, list(skip_lines)
        self._skipped: dict[str, list[int]] = {}  # notice code -> [rows, first line]
        head, starts = NO_RECORDS, np.zeros(0, int)
        for head in batches:
            wanted = ~np.isin(head.lines, self._skip) & (head.lines >= (header_line or 0))
            if len(starts := np.flatnonzero(wanted & ~self._empty(head))[:HEAD_ROWS]):
                break
        if header_line is not None and header_line not in head.lines[starts[:1]]:
            raise OptionError(f"Line {header_line} of {name} holds no header. Correct --header-line.")
        if not len(starts):
            raise DataError(f"{name} is empty. Give a table with a header and at least one row.")
        rows = split((head.texts[at] for at in starts), separator)
        after_gap = np.flatnonzero(np.diff(starts) > 1) + 1
        titles = _find_header(rows, after_gap, needed) if header_line is None else 0
        if titles:
            notify(Notice("title", None, {"line": int(head.lines[starts[titles]])}))
        self.header = rows[titles][: max(map(_extent, rows[titles:]))]  # as written
        self.names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(self.header)]
        self.sample = [row for row in rows[titles + 1 :] if len(row) >= len(self.header)]
        self._header_text = head.texts[starts[titles]]
        # With no other column to show that it is there, a row whose values are all missing looks empty.
        self._keeps_empty = len(match_names(needed, self.names)) == len(self.names)
        self._batches = chain([head.take(slice(starts[titles] + 1, None))], batches)

    def __iter__(self) -> Iterator[Records]:
        """At least one batch. Every record has the header's width."""
        held = NO_RECORDS
        for batch in map(self._without_gaps, self._batches):
            if held.texts and len(batch.texts) > MAX_FOOTER_ROWS:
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

    def _empty(self, batch: Records) -> np.ndarray:
        rests = list(map(str.lstrip, batch.texts, repeat(self.separator + '" \t\xa0\u3000')))
        empty = np.zeros(len(rests), bool)
        if "" in rests:
            for at in np.flatnonzero(np.array(rests, object) == ""):
                empty[at] = not _filled(split([batch.texts[at]], self.separator)[0])
        return empty

    def _without_gaps(self, batch: Records) -> Records:
        width = len(self.header)
        dropped = self._empty(batch)
        if self._keeps_empty:  # one column's missing value is written as "", to tell it from a blank line
            dropped &= batch.widths < width if width > 1 else np.array(batch.texts, object) != '""'
        self._count("empty_rows", batch.lines[dropped & (batch.widths > 1)])  # a blank line is no row at all
        if width > 1 and self._header_text in batch.texts:
            again = np.array(batch.texts, object) == self._header_text
            self._count("repeated_header", batch.lines[again])
            dropped |= again
        dropped |= np.isin(batch.lines, self._skip)
        return batch.take(~dropped) if dropped.any() else batch

    def _without_footer(self, batch: Records) -> Records:
        end = len(batch.texts)
        while end > max(1, len(batch.texts) - MAX_FOOTER_ROWS) and self._is_footer(batch.texts, end - 1):
            end -= 1
        self._count("footer", batch.lines[end:])
        return batch.take(slice(end))

    def _is_footer(self, texts: list[str], at: int) -> bool:
        [row] = split([texts[at]], self.separator)
        filled = _filled(row)
        if len(self.header) == 1 or not filled:
            return False
        if len(row) == 1:  # a remark, unless it is the start of a row that was cut short
            return not re.fullmatch(r"[\w.-]+", row[0], re.ASCII)
        place = filled[0]
        if not _TOTAL.fullmatch(row[place].strip()) or not all(
            looks_numeric(row[other]) for other in filled[1:]
        ):
            return False
        above = split((text for text in texts[:at] if row[place] in text), self.separator)
        return not any(other[place : place + 1] == [row[place]] for other in above)  # if so, it is a category

    def _squared(self, batch: Records) -> Records:
        width = len(self.header)
        odd = np.flatnonzero(batch.widths != width)
        for at, cells in zip(odd.tolist(), batch.widths[odd].tolist(), strict=True):
            text = batch.texts[at]
            if cells > width and text.endswith(self.separator * (cells - width)):
                batch.texts[at] = text[: width - cells]
                continue
            [row] = split([text], self.separator)
            if cells < width or _filled(row[width:]):
                line = batch.lines[at]
                raise DataError(
                    f"Line {line:,} of {self.name} has {cells:,} cell{'s' * (cells > 1)}, "
                    f"but the header has {width:,}. Correct it or give --skip-line {line}. "
                    "If all lines differ, give --separator or --header-line."
                )
            [batch.texts[at]] = join([row[:width]], self.separator)
        return batch


def _filled(row: list[str]) -> list[int]:
    return [place for place, cell in enumerate(row) if cell.strip()]


def _extent(row: list[str]) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _find_header(rows: list[list[str]], after_gap: np.ndarray, needed: Sequence[str]) -> int:
    """The first row that names the needed columns, or else the first that spans the table.

    `after_gap` holds the positions of the rows that follow an empty one.
    """
    top = rows[:MAX_TITLE_ROWS]
    widths = [len(_filled(row)) for row in top]
    usual = sorted(widths)[len(widths) * 3 // 4]
    spanning = [at for at, width in enumerate(widths) if 2 * width > usual or _is_indexed(top[at], usual)]
    for at in spanning if needed else ():
        if len(match_names(needed, top[at])) == len(needed):
            return at
    first = spanning[0]
    sparse_names = _extent(top[first - 1]) >= usual and not _could_name(top[first], rows[first + 1 :])
    if first and (sparse_names or all(map(looks_numeric, top[first]))):
        return first - 1  # this row is data already
    # Group names or export details can fill much of a row. The names fill more, or start a new block.
    for at in range(first + 1, len(top) - 1):
        if any(map(looks_numeric, top[at])) and widths[at] >= max(usual, 3):
            break
        fuller = widths[at] > max(widths[:at])
        if (fuller or (at in after_gap and _starts_table(rows, at))) and _could_name(top[at], rows[at + 1 :]):
            return at
    return first


def _starts_table(rows: list[list[str]], at: int) -> bool:
    """Whether values repeat below this row, and none of those above it is among them."""
    below = [(place, row[place]) for row in rows[at + 1 :] for place in _filled(row)]
    above = {(place, row[place]) for row in rows[:at] for place in _filled(row)}
    return (
        len(set(below)) < 0.8 * len(below) and above.isdisjoint(below) and not any(map(is_marker, rows[at]))
    )


def _is_indexed(row: list[str], width: int) -> bool:
    """A header whose first column has no name, as pandas and R write it."""
    return _filled(row) == list(range(1, width))


def _could_name(row: list[str], below: list[list[str]]) -> bool:
    """Names are not numbers, and do not come up again in their columns."""
    filled = _filled(row)
    repeats = (other[place] == row[place] for other in below for place in filled if place < len(other))
    return not any(map(looks_numeric, row)) and not any(repeats)
