"""An open file of any format, and the steps from its rows to typed columns."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from rulekit.data.cells import TEXT, Cells
from rulekit.data.conform import absent, refuse_duplicates
from rulekit.data.doubts import lacks_notation, refuse_shrunk
from rulekit.data.noted import masked, note, note_codes
from rulekit.data.parse import Clues, parse_as, proves_mark, without_code_values
from rulekit.data.settle import FileHints, first_code, is_truth, settle, settle_numbers
from rulekit.data.spellings import PADDING, match_names
from rulekit.data.unreadable import Unreadable
from rulekit.data.values import is_category, is_missing
from rulekit.data.words import read_declared, read_words
from rulekit.errors import DataError, OptionError, suggest
from rulekit.io.declared import Attribute, c45_attributes, is_arff, read_arff, read_c45
from rulekit.io.delimited import DelimitedFile
from rulekit.io.formulas import is_guarded, unguarded, without_guards
from rulekit.io.grid import Grid, Purpose
from rulekit.io.opening import FileLike, Input, open_input
from rulekit.io.options import Reading
from rulekit.io.parallel import in_order
from rulekit.io.rows import Rows
from rulekit.io.text import TextFile
from rulekit.model.columns import Column
from rulekit.model.distribution import Distribution
from rulekit.model.notation import UNKNOWN, DecimalMark, Notation
from rulekit.notices import Notice

if TYPE_CHECKING:
    from rulekit.io.parquet import ParquetFile

PARALLEL_ROWS = 20_000  # from here, Arrow's share of a column's work is worth a thread


class _Read(NamedTuple):
    values: pd.Series
    notation: Notation
    tidied: dict[str, str]
    clues: Clues


class Reader(ExitStack):
    def __init__(
        self,
        source: FileLike,
        reading: Reading,
        columns: Sequence[Column] = (),
        optional: Sequence[Column] = (),
        purpose: Purpose = "checking",
        learned: Sequence[Distribution] = (),
    ) -> None:
        """`columns` are those that rules know, and `learned` is what their values were like."""
        super().__init__()
        self._reading, self._given, self._purpose = reading, reading.notation, purpose
        self.separator: str | None = None  # of a CSV file
        self.marks_met: dict[str, DecimalMark] = {}  # by `batches`, in columns whose notation has none
        self.unknown_met: set[str] = set()  # columns of text in which `batches` took ? for missing
        self._learned = {distribution.column: distribution for distribution in learned}
        self._pointed: set[str] = set()  # columns whose cells have proved a decimal point
        self._attributes: list[Attribute] = []
        with ExitStack() as stack:
            self.file = self._open(open_input(source, stack), columns, purpose, stack)
            self.names = [unguarded(name) if self.separator else name for name in self.file.names]
            refuse_duplicates(self.names)
            places = match_names((column.name for column in (*columns, *optional)), self.names)
            for column in columns:
                if column.name not in places:
                    raise absent(column.name, self.names)
            self.known = {
                places[column.name]: self._as_told(column)
                for column in (*optional, *columns)
                if column.name in places
            }
            self.push(stack.pop_all())

    def _open(
        self, opened: Input, columns: Sequence[Column], purpose: Purpose, stack: ExitStack
    ) -> "Grid | ParquetFile":
        reading, needed = self._reading, [column.name for column in columns]
        batches: Iterable[Rows]
        if opened.format == "parquet":
            from rulekit.io.parquet import ParquetFile

            return ParquetFile(opened, stack)
        if opened.format == "workbook":
            from rulekit.io.sheets import read_sheet

            return Grid(opened.name, read_sheet(opened, reading, needed), reading, columns, purpose)
        text = TextFile(opened, reading.encoding, stack)
        beside = (
            c45_attributes(Path(opened.path), reading.encoding) if opened.path and not reading.names else None
        )
        if beside or is_arff(text.head):
            self._attributes, batches = (
                read_c45(beside, text.lines()) if beside else read_arff(text.name, text.lines())
            )
            self._given = replace(self._given, decimal=".", missing=(*self._given.missing, UNKNOWN))
            names = [attribute.name for attribute in self._attributes]
            return Grid(opened.name, batches, replace(reading, names=names), columns, purpose, declared=True)
        batches = DelimitedFile(text, reading.separator, reading.notify)
        self.separator = batches.separator
        return Grid(opened.name, batches, reading, columns, purpose)

    def _as_told(self, column: Column) -> Column:
        """What the user says of this file takes the place of what learning saved."""
        saved, given = column.notation, self._given
        codes = [
            code
            for code in given.missing
            if code != UNKNOWN or code not in column.codes or not self._attributes
        ]
        missing = tuple(dict.fromkeys([*saved.missing, *codes]))
        decimal = saved.decimal and (given.decimal or saved.decimal)
        last_year = given.last_year or saved.last_year
        return replace(column, notation=replace(saved, decimal=decimal, last_year=last_year, missing=missing))

    def table(self, limit: int | None = None) -> pd.DataFrame:
        """The whole file, with each column's type and notation settled from its cells."""
        text = self._places("text", self._reading.text)
        numeric = self._places("numeric", self._reading.numeric)
        if not isinstance(self.file, Grid):
            return self._stored_table(self.file.frame(limit))
        unused = set(match_names(self._reading.unused, self.names).values())
        rows = self.file.gathered(limit)
        hints = FileHints(self.separator, self.file.sample)

        def read(place: int) -> _Read | None:
            name, cells, clues = self.names[place], rows.cells(place), Clues()
            attribute = self._attributes[place] if self._attributes else Attribute(name, "any")
            if place in text or place in unused or place in numeric:
                attribute = Attribute(name, "number" if place in numeric else "text")
            if attribute.kind == "ignored" or (not self.file.header[place].strip() and cells.blank().all()):
                return None
            with self._naming(name, cells, rows.lines, "name the column in --text"):
                return _Read(*_settled(attribute, cells, self._given, hints, clues), clues)

        columns, settled, padding, guessed = {}, {}, {}, {}
        each = in_order if len(rows) >= PARALLEL_ROWS else map
        for name, found in zip(self.names, each(read, range(len(self.names))), strict=True):
            if found is not None:
                columns[name], settled[name], padding[name], clues = found
                guessed[name] = clues.guessed
                self._remark(name, clues, rows.lines)
        frame = pd.DataFrame(columns, copy=False)
        note(frame, settled, guessed)
        if any(padding.values()):
            frame.attrs[PADDING] = json.dumps(padding)  # as text, because pandas copies attrs at every step
        return frame

    def _stored_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A file that has types of its own takes only the codes for missing from the options."""
        if self._given.missing:
            for name in frame:
                frame[name] = masked(str(name), frame[name], self._given.missing)
            note_codes(frame, self._given.missing)
        return frame

    def batches(self, whole: bool) -> Iterator[tuple[pd.DataFrame, Rows]]:
        """Frames of the known columns (or, if `whole`, of all), each with its rows as the file has them.

        In learning, the known columns were settled from the first rows, and must hold for the rest.
        """
        given, start = self._given, 0
        columns = {
            place: self.known.get(place) or Column(name, "text", notation=Notation(missing=given.missing))
            for place, name in enumerate(self.names)
            if whole or place in self.known
        }
        orders = {place: attribute.date_order for place, attribute in enumerate(self._attributes)}
        clues = {
            place: Clues(given.decimal, given.date_order or orders.get(place), self.separator)
            for place in columns
        }
        for rows in self._rows():
            values = {
                column.name: self._values(rows, place, column, clues[place]).array
                for place, column in columns.items()
            }
            yield pd.DataFrame(values, pd.RangeIndex(start, start + len(rows)), copy=False), rows
            start += len(rows)
        for place, column in columns.items():
            if mark := clues[place].met:
                self.marks_met[column.name] = mark
            self._remark(self.names[place], clues[place], rows.lines)

    def _rows(self) -> Iterator[Rows]:
        if isinstance(self.file, Grid):
            yield from self.file
            return
        start = 1
        for table in self.file.tables():
            yield Rows(table, np.arange(start, start + len(table)), {})
            start += len(table)

    def _values(self, rows: Rows, place: int, column: Column, clues: Clues) -> pd.Series:
        if isinstance(self.file, Grid):
            cells = rows.cells(place)
            if self.separator and column.type == "text":
                cells = without_guards(cells, partial(is_category, column))
        else:
            from rulekit.io.parquet import as_series

            stored = rows.table.column(place)
            is_text = pa.types.is_string(stored.type) or pa.types.is_large_string(stored.type)
            if not is_text or column.type == "text":
                return masked(column.name, as_series(stored), self._given.missing)
            cells = Cells(stored.cast(TEXT).fill_null(""))
        with self._naming(self.names[place], cells, rows.lines):
            if self._purpose == "learning":
                return self._as_in_first_rows(place, column, cells, clues)
            values = parse_as(column, cells, clues)
            if lacks_notation(column, self._learned.get(column.name)):
                self._refuse_doubts(column, cells)
            return values

    def _as_in_first_rows(self, place: int, column: Column, cells: Cells, clues: Clues) -> pd.Series:
        """Later cells of a file that is learned from: as `table` would read them, or refused."""
        as_numbers = place in self._places("numeric", self._reading.numeric)
        if column.type == "integer" and not as_numbers and (code := first_code(cells)):
            problem = "is a code, though the first rows held only numbers"
            raise Unreadable(code, problem, "Name the column in --text or in --numeric")
        if column.type == "boolean":
            for text in cells.texts:
                if not (is_truth(text) or is_missing(column, text)):
                    problem = "is not true or false, as the first rows were"
                    raise Unreadable(text, problem, "Correct it, or name the column in --text")
        if (
            column.type == "text"
            and not self._attributes
            and place not in self._places("text", self._reading.text)
            and cells.has_any(UNKNOWN.encode())
            and (unknown := cells.spelling([UNKNOWN])).any()
        ):
            clues.remarks.setdefault("question_marks", {"rows": 0})["rows"] += int(unknown.sum())
            self.unknown_met.add(column.name)
            cells = cells.blanked(unknown)
        values = parse_as(column, cells, clues)
        if clues.other_zone:
            problem = "differs from the first rows in whether it has a time zone"
            raise Unreadable(clues.other_zone, problem, "Give each a zone")
        return values

    def _refuse_doubts(self, column: Column, cells: Cells) -> None:
        learned = self._learned[column.name]
        if self._given.decimal or column.name in self._pointed:
            return
        written = cells if cells.typed is None else cells.blanked(cells.typed)
        if not written.has_any(b"."):
            return
        if proves_mark(written, "."):
            self._pointed.add(column.name)
        else:
            refuse_shrunk(column, learned, written.texts)

    def _places(self, option: str, names: Collection[str]) -> set[int]:
        places = match_names(names, self.names)
        for name in names:
            if name not in places:
                raise OptionError(f"There is no column {name!r} for {option}. {suggest(name, self.names)}")
        return set(places.values())

    def _remark(self, name: str, clues: Clues, lines: np.ndarray) -> None:
        for code, details in clues.remarks.items():
            placed = {"line": int(lines[details["row"]])} if "row" in details else details
            self._reading.notify(Notice(code, name, placed))

    @contextmanager
    def _naming(self, name: str, cells: Cells, lines: np.ndarray, *also: str) -> Iterator[None]:
        """Word an unreadable cell with its line, its column and the remedies."""
        try:
            yield
        except Unreadable as error:
            line, lined = lines[cells.first_row(error.text)], isinstance(self.file, Grid)
            usual = ["Correct it", "name it in --missing-value", *[f"give --skip-line {line}"] * lined]
            *remedies, last = [error.remedy, *also] if error.remedy else [*usual, *also]
            raise DataError(
                f"{'Line' if lined else 'Row'} {line:,} of {self.file.name} has {error.text[:60]!r} in {name!r}, "
                f"which {error.problem}. {', '.join([*remedies, 'or ' + last]) if remedies else last}."
            ) from None


def _settled(
    attribute: Attribute, cells: Cells, given: Notation, hints: FileHints, clues: Clues
) -> tuple[pd.Series, Notation, dict[str, str]]:
    """A column's values and notation and, if it is text, the written forms that were tidied."""
    name, kind, declared, ordered, date_order = attribute
    given = replace(given, date_order=given.date_order or date_order)
    if given.missing:
        cells = cells.blanked(cells.spelling(given.missing))
    if declared:
        return read_declared(cells, declared, ordered), Notation(missing=given.missing), {}
    if kind != "text" and (
        found := (settle_numbers if kind == "number" else settle)(name, cells, given, hints, clues)
    ):
        values, notation = found
        if values.dtype.kind in "if":
            values = without_code_values(Column(name, "number", notation=notation), values)
        elif values.dtype.kind == "M":
            zoned = values.dt.tz is not None
            values = without_code_values(Column(name, "datetime", zoned=zoned, notation=notation), values)
        return values, notation, {}
    codes, guarded = given.missing, []
    if hints.separator and cells.kinds.has_any(b"'"):
        guarded, cells = list(filter(is_guarded, cells.texts)), without_guards(cells)
    if (
        kind != "text"
        and cells.kinds.has_any(UNKNOWN.encode())
        and (unknown := cells.spelling([UNKNOWN])).any()
    ):
        clues.remarks["question_marks"] = {"rows": int(unknown.sum())}
        cells, codes = cells.blanked(unknown), (*codes, UNKNOWN)
    values, tidy = read_words(cells, clues)
    tidy |= {
        text: tidy.get(unguarded(text), unguarded(text)) for text in guarded
    }  # as a database would load it
    return values, Notation(missing=codes), tidy
