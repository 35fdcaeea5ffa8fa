"""An open file, and the steps from its rows to typed columns."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.conform import absent, refuse_duplicates
from rulekit.data.notation import Notation, Unreadable
from rulekit.data.parse import parse, parse_as, parse_text, remark_serial_days
from rulekit.data.spellings import PADDING, match_names, respell
from rulekit.errors import DataError, OptionError, suggest
from rulekit.io.delimited import DelimitedFile
from rulekit.io.grid import Grid
from rulekit.io.opening import FileLike, open_input
from rulekit.io.rows import Rows
from rulekit.model.columns import Column
from rulekit.notices import Notice, Notify, warn

if TYPE_CHECKING:
    from rulekit.io.parquet import ParquetFile

MAX_TIDIED = 20_000  # distinct texts in a column whose padding is trimmed


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`. Each is needed only where the file leaves a doubt."""

    sheet: str | int | None = None  # a name, or a number counted from 1
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header_line: int | None = None
    skip_lines: Collection[int] = ()
    missing_values: Collection[str] = ()
    text: Collection[str] = ()  # columns to read as text
    numeric: Collection[str] = ()  # columns to read as numbers, despite leading zeros
    unused: Collection[str] = ()  # columns whose type does not matter; the file need not have them
    notify: Notify = warn

    def __post_init__(self) -> None:
        for name in ("skip_lines", "missing_values", "text", "numeric", "unused"):
            given = getattr(self, name)
            object.__setattr__(self, name, [given] if isinstance(given, str | int) else list(given or ()))
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise OptionError(
                f"--separator must be one ASCII character or the word tab, not {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal must be a point or a comma, not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise OptionError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")


class Reader(ExitStack):
    """To score a file, give the columns that the rules know."""

    def __init__(
        self,
        source: FileLike,
        reading: Reading,
        columns: Sequence[Column] = (),
        optional: Sequence[Column] = (),
    ) -> None:
        super().__init__()
        self._reading = reading
        self._notation = Notation(reading.decimal, reading.date_order, None)
        with ExitStack() as stack:
            self.file = self._open(source, [column.name for column in columns], stack)
            refuse_duplicates(self.file.names)
            places = match_names((column.name for column in (*columns, *optional)), self.file.names)
            for column in columns:
                if column.name not in places:
                    raise absent(column.name, self.file.names)
            self._known = {
                places[column.name]: column for column in (*optional, *columns) if column.name in places
            }
            self.push(stack.pop_all())

    def _open(self, source: FileLike, needed: list[str], stack: ExitStack) -> "Grid | ParquetFile":
        reading, opened = self._reading, open_input(source, stack)
        if opened.format == "parquet":
            from rulekit.io.parquet import ParquetFile

            return ParquetFile(opened, stack)
        batches: Iterable[Rows]
        if opened.format == "workbook":
            from rulekit.io.sheets import sheet_rows

            batches = sheet_rows(opened, reading.sheet, reading.decimal, reading.notify)
        else:
            batches = DelimitedFile(opened, reading.encoding, reading.separator, reading.notify, stack)
            self._notation.separator = batches.separator
        grid = Grid(opened.name, batches, reading.notify, reading.header_line, reading.skip_lines, needed)
        self._notation.sample = grid.sample
        return grid

    def table(self, rows: int | None = None) -> pd.DataFrame:
        """The whole file, with each column's type decided from its cells."""
        grid = self.file
        if not isinstance(grid, Grid):
            return grid.frame(rows)
        text = self._places("text", self._reading.text)
        text |= set(match_names(self._reading.unused, grid.names).values())
        numeric = self._places("numeric", self._reading.numeric)
        table, lines = _gathered(grid, rows)
        columns, padding = {}, {}
        for place, name in enumerate(grid.names):
            cells, notation = self._cells(table, place), replace(self._notation, remarks={})
            if not grid.header[place].strip() and not cells.content.decode().strip():
                continue
            with self._naming(name, cells, lines, "name the column in --text"):
                if place in numeric:
                    series: pd.Series | None = parse_as(Column(name, "number"), cells, notation)
                else:
                    series = None if place in text else parse(name, cells, notation)
            if series is None:
                padding[name] = _tidy_forms(cells, notation)
                series = parse_text(cells, [padding[name].get(text, text) for text in cells.texts])
            elif series.dtype.kind in "if":
                remark_serial_days(name, series, notation)
            self._remark(name, notation, lines)
            columns[name] = series
        frame = pd.DataFrame(columns, copy=False)
        if any(padding.values()):
            frame.attrs[PADDING] = json.dumps(padding)  # as text, because pandas copies attrs at every step
        return frame

    def batches(self, whole: bool) -> Iterator[tuple[pd.DataFrame, pa.Table]]:
        """Frames of the known columns (or, if `whole`, of all), each with its rows as cells of text."""
        grid, known = self.file, self._known
        names = [known[place].name if place in known else name for place, name in enumerate(grid.names)]
        if not isinstance(grid, Grid):
            for frame, table in grid.batches():
                yield _respelled(frame.set_axis(names, axis=1), known.values()), table
            return
        notations = {
            place: replace(self._notation, remarks={}) for place in (range(len(names)) if whole else known)
        }
        start = 0
        for batch in grid:
            columns, lines = {}, batch.lines
            for place, notation in notations.items():
                cells = self._cells(batch.table, place)
                with self._naming(grid.names[place], cells, lines):
                    series = parse_as(known[place], cells, notation) if place in known else parse_text(cells)
                columns[names[place]] = series.array
            yield pd.DataFrame(columns, pd.RangeIndex(start, start + len(batch)), copy=False), batch.table
            start += len(batch)
        for place, notation in notations.items():
            self._remark(grid.names[place], notation, lines)

    def _cells(self, table: pa.Table, place: int) -> Cells:
        """A column's cells, blank where they hold one of the user's codes for missing."""
        cells = table.column(place)
        if codes := [str(value).strip() for value in self._reading.missing_values]:
            missing = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(codes, TEXT))
            cells = pc.if_else(missing, pa.scalar("", TEXT), cells)
        return Cells(cells)

    def _places(self, option: str, names: Collection[str]) -> set[int]:
        places = match_names(names, self.file.names)
        for name in names:
            if name not in places:
                raise OptionError(
                    f"There is no column {name!r} for {option}. {suggest(name, self.file.names)}"
                )
        return set(places.values())

    def _remark(self, name: str, notation: Notation, lines: np.ndarray) -> None:
        for code, details in notation.remarks.items():
            placed = {"line": int(lines[details["row"]])} if "row" in details else details
            self._reading.notify(Notice(code, name, placed))

    @contextmanager
    def _naming(self, name: str, cells: Cells, lines: np.ndarray, *also: str) -> Iterator[None]:
        """Word an unreadable cell with its line, its column and the remedies."""
        try:
            yield
        except Unreadable as error:
            line = lines[cells.first_row(error.text)]
            usual = ["Correct it", "name it in --missing-value", f"give --skip-line {line}"]
            *remedies, last = [error.remedy, *also] if error.remedy else [*usual, *also]
            raise DataError(
                f"Line {line:,} of {self.file.name} has {error.text[:60]!r} in {name!r}, "
                f"which {error.problem}. {', '.join([*remedies, 'or ' + last]) if remedies else last}."
            ) from None


def _gathered(grid: Grid, limit: int | None) -> tuple[pa.Table, np.ndarray]:
    """The first rows, or all, and the line of each."""
    tables, lines = [], []
    for batch in grid:
        tables.append(batch.table[:limit])
        lines.append(batch.lines[:limit])
        if limit is not None and (limit := limit - len(batch)) <= 0:
            grid.report()
            break
    return pa.concat_tables(tables), np.concatenate(lines)


def _tidy_forms(cells: Cells, notation: Notation) -> dict[str, str]:
    """Each written text's trimmed and composed form, where that merges no two spellings."""
    if len(cells.texts) > MAX_TIDIED:
        return {}
    texts = set(cells.texts)
    if alike := [text for text in texts if text[-1:] in ".," and len(text) > 2 and text[:-1] in texts]:
        notation.remarks["lookalike"] = {"row": cells.first_row(min(alike))}
    written = {normalize("NFC", text).strip(): text for text in sorted(texts)}
    return {text: form for form, text in written.items() if form and form not in texts}


def _respelled(frame: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    for column in columns:
        if column.type == "text" and pd.api.types.infer_dtype(frame[column.name]) == "string":
            codes, texts = pd.factorize(frame[column.name])
            frame[column.name] = pd.Series(respell(column, texts.tolist())).array.take(codes, allow_fill=True)
    return frame
