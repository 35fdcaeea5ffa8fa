"""An open file, and the steps from its records to typed columns."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np
import pandas as pd

from rulekit.data.conform import absent, refuse_duplicates
from rulekit.data.encode import EXACT_FLOATS
from rulekit.data.notation import Notation, Unreadable
from rulekit.data.numbers import file_mark
from rulekit.data.parse import parse, parse_as, parse_text, remark_serial_days
from rulekit.data.records import Cells, as_bytes, join, read_columns
from rulekit.data.spellings import PADDING, match_names, respell
from rulekit.errors import DataError, OptionError, suggest
from rulekit.io.grid import Grid
from rulekit.io.sources import FileLike, open_source, text_records
from rulekit.model.columns import Column
from rulekit.notices import Notice, Notify, warn

if TYPE_CHECKING:
    from rulekit.io.parquet import ParquetFile

MAX_TIDIED = 20_000  # distinct texts in a column whose padding is trimmed
BULK_BYTES = 1 << 18  # from here it pays to have the tokenizer convert plain numbers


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
        self._plain: dict[int, str] | None = None  # columns that the tokenizer converts, once that is known
        self._mark: str | None = None  # their decimal mark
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
        reading, opened = self._reading, open_source(source, stack)
        if opened.format == "parquet":
            from rulekit.io.parquet import ParquetFile

            return ParquetFile(opened, stack)
        if opened.format == "workbook":
            from rulekit.io.sheets import sheet_records

            separator, records = ",", sheet_records(opened, reading.sheet, reading.decimal, reading.notify)
        else:
            separator, records = text_records(
                opened, reading.encoding, reading.separator, reading.notify, stack
            )
            self._notation.separator = separator
        grid = Grid(
            opened.name, separator, records, reading.notify, reading.header_line, reading.skip_lines, needed
        )
        self._notation.sample = grid.sample
        return grid

    def table(self, rows: int | None = None) -> pd.DataFrame:
        """The whole file, with each column's type decided from its cells."""
        grid = self.file
        if not isinstance(grid, Grid):
            return grid.frame(rows)
        text, numeric = (
            self._places("text", self._reading.text),
            self._places("numeric", self._reading.numeric),
        )
        text |= set(match_names(self._reading.unused, grid.names).values())
        data, lines = _gathered(grid, rows)
        notations = {place: replace(self._notation, remarks={}) for place in range(len(grid.names))}
        # A number hides its leading zeros, so whole numbers are read as text if any cell might have one.
        padded = re.compile(rb"0(?<![0-9.:+/-]0)[0-9]").search(data) is not None
        bulk = {
            place: kinds for place in notations if place not in text and (kinds := "f" if padded else "if")
        }
        columns, padding = {}, {}
        for place, cells in self._columns(grid, data, notations, bulk):
            name, notation = grid.names[place], notations[place]
            if not isinstance(cells, Cells):
                series = cells
            elif not grid.header[place].strip() and not "".join(cells.texts).strip():
                continue
            else:
                with self._naming(name, cells, lines, "name the column in --text"):
                    if place in numeric:
                        typed: pd.Series | None = parse_as(Column(name, "number"), cells, notation)
                    else:
                        typed = None if place in text else parse(name, cells, notation)
                if typed is None:
                    cells, padding[name] = _tidied(cells, notation)
                series = parse_text(cells) if typed is None else typed
            if series.dtype.kind in "if":
                remark_serial_days(name, series, notation)
            self._remark(name, notation, lines)
            columns[name] = series
        frame = pd.DataFrame(columns, copy=False)
        if any(padding.values()):
            frame.attrs[PADDING] = json.dumps(padding)  # as text, because pandas copies attrs at every step
        return frame

    def batches(self, whole: bool) -> Iterator[tuple[pd.DataFrame, Iterable[str]]]:
        """Frames of the known columns (or, if `whole`, of all), each with its rows as delimited text."""
        grid, known = self.file, self._known
        names = [known[place].name if place in known else name for place, name in enumerate(grid.names)]
        if not isinstance(grid, Grid):
            records = (record for rows in grid.texts() for record in join(rows, grid.separator))
            for frame in grid.frames():
                yield _respelled(frame.set_axis(names, axis=1), known.values()), islice(records, len(frame))
            return
        notations = {
            place: replace(self._notation, remarks={}) for place in (range(len(names)) if whole else known)
        }
        bulk = {place: "if" for place, column in known.items() if column.type in ("integer", "number")}
        start = 0
        for texts, lines, _ in grid:
            columns = {}
            for place, cells in self._columns(grid, as_bytes(texts), notations, bulk):
                if not isinstance(cells, Cells):
                    columns[names[place]] = cells.array
                elif place not in known:
                    columns[names[place]] = parse_text(cells).array
                else:
                    with self._naming(grid.names[place], cells, lines):
                        columns[names[place]] = parse_as(known[place], cells, notations[place]).array
            yield pd.DataFrame(columns, pd.RangeIndex(start, start := start + len(texts)), copy=False), texts
        for place, notation in notations.items():
            self._remark(grid.names[place], notation, lines)

    def _columns(
        self, grid: Grid, data: bytes, notations: Mapping[int, Notation], bulk: Mapping[int, str]
    ) -> Iterator[tuple[int, Cells | pd.Series]]:
        """Each column's cells; or its numbers, if plain and of a kind ("i" or "f") that `bulk` allows."""
        if self._plain is None and len(data) >= BULK_BYTES:
            self._mark = self._notation.decimal or file_mark(self._notation)
            self._plain = (
                self._plain_columns(grid, bulk) if self._mark and not self._reading.missing_values else {}
            )
        mark, shape = self._mark or ".", (data, grid.separator, len(grid.names))
        plain = {
            place: kind
            for place, kind in (self._plain or {}).items()
            if notations[place].decimal in (None, mark)
        }
        try:
            arrays = read_columns(*shape, notations, plain, mark)
        except ValueError:  # a marker or a word further down
            arrays, plain, self._plain = read_columns(*shape, notations), {}, {}
        numbers = {place: _numbers(arrays[place], kind) for place, kind in plain.items()}
        arrays |= read_columns(*shape, [place for place, series in numbers.items() if series is None])
        missing = {str(value).strip() for value in self._reading.missing_values}
        for place, notation in notations.items():
            if (series := numbers.get(place)) is not None:
                if plain[place] == "f" and mark == ",":
                    notation.remarks["decimal_comma"] = {}
                yield place, series
                continue
            texts, codes = Cells.of(arrays.pop(place))
            if missing:
                texts = ["" if text.strip() in missing else text for text in texts]
            yield place, Cells(texts, codes)

    def _plain_columns(self, grid: Grid, bulk: Mapping[int, str]) -> dict[int, str]:
        """The columns whose first rows are numbers with no mark but the decimal one, each with its kind."""
        plain: dict[int, str] = {}
        for place, kinds in bulk.items():
            notation = replace(self._notation, remarks={})
            with suppress(Unreadable):
                first = parse("", Cells.of([row[place] for row in grid.sample]), notation)
                unmarked = set(notation.remarks) <= {"decimal_comma"} and notation.decimal in (
                    None,
                    self._mark,
                )
                if first is not None and first.count() and first.dtype.kind in kinds and unmarked:
                    plain[place] = first.dtype.kind
        return plain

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


def _gathered(grid: Grid, limit: int | None) -> tuple[bytes, np.ndarray]:
    """The records as one text, and the line of each."""
    pieces, lines = [], []
    for batch in grid:
        pieces.append(as_bytes(batch.texts[:limit]))
        lines.append(batch.lines)
        if limit is not None and (limit := limit - len(batch.texts)) <= 0:
            grid.report()
            break
    return b"".join(pieces), np.concatenate(lines)


def _numbers(values: np.ndarray, kind: str) -> pd.Series | None:
    """None if floats may have rounded whole numbers."""
    if kind == "f":
        return pd.Series(values, copy=False)
    gaps = np.isnan(values)
    filled = np.where(gaps, 0, values)
    if np.abs(filled).max() >= EXACT_FLOATS or (filled != np.floor(filled)).any():
        return None
    whole = filled.astype(np.int64)
    return pd.Series(pd.arrays.IntegerArray(whole, gaps) if gaps.any() else whole, copy=False)


def _tidied(cells: Cells, notation: Notation) -> tuple[Cells, dict[str, str]]:
    """Text trimmed and composed where that merges no two spellings, and each written form's tidy form."""
    if len(cells.texts) > MAX_TIDIED:
        return cells, {}
    texts = set(cells.texts)
    if alike := [text for text in texts if text[-1:] in ".," and len(text) > 2 and text[:-1] in texts]:
        notation.remarks["lookalike"] = {"row": cells.first_row(min(alike))}
    written = {normalize("NFC", text).strip(): text for text in sorted(texts)}
    tidy = {text: form for form, text in written.items() if form and form not in texts}
    return cells._replace(texts=[tidy.get(text, text) for text in cells.texts]), tidy


def _respelled(frame: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    for column in columns:
        if column.type == "text" and pd.api.types.infer_dtype(frame[column.name]) == "string":
            codes, texts = pd.factorize(frame[column.name])
            frame[column.name] = pd.Series(respell(column, texts.tolist())).array.take(codes, allow_fill=True)
    return frame
