"""Rows written as CSV, each with the results of the rule that decided it. No cell can run as a formula."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.encode import plain
from rulekit.data.numbers import write_number
from rulekit.io.formulas import needing_guard
from rulekit.io.parallel import in_order
from rulekit.io.rows import Rows
from rulekit.model.columns import format_value
from rulekit.model.notation import Notation

Batch = tuple[Rows, Sequence[np.ndarray]]  # with each row's position in each of the results


class _Written(NamedTuple):
    texts: pa.Array
    guards: np.ndarray  # the apostrophes put into each


class Scored(NamedTuple):
    """A file's rows, and what is added to each."""

    header: list[str]
    separator: str | None  # of the file that they come from, if that is CSV
    notations: Mapping[int, Notation]  # by place, for the columns that the rules know
    results: Sequence[pd.DataFrame]  # small tables, whose columns follow the file's
    batches: Iterable[Batch]

    @property
    def added(self) -> list[str]:
        return [name for table in self.results for name in table.columns]


class CsvWriter:
    def __init__(self, stream: IO[bytes], separator: str, verbatim: bool) -> None:
        self._stream, self._separator, self._verbatim = stream, separator, verbatim

    def write(self, scored: Scored) -> int:
        """Gives the number of cells that got an apostrophe."""
        from_csv = scored.separator is not None
        results = [self._lines(_result_cells(table), from_csv=False) for table in scored.results]
        results[-1] = results[-1]._replace(texts=_concatenated(results[-1].texts, "\n"))

        def lines(batch: Batch) -> tuple[pa.Buffer, int]:
            rows, positions = batch
            places = range(rows.table.num_columns)
            parts = [
                self._written(as_text(rows, place, scored.notations.get(place)), from_csv) for place in places
            ]
            for result, at in zip(results, positions, strict=True):
                parts.append(_Written(result.texts.take(at), result.guards[at]))
            texts, guards = self._joined(parts)
            return Cells(texts).buffer, int(guards.sum())

        header = self._lines([Cells.of([name]) for name in (*scored.header, *scored.added)], from_csv)
        # The header waits for the first rows, so that a file that cannot be scored writes nothing.
        start, guarded = Cells(header.texts).content + b"\n", int(header.guards.sum())
        for data, guards in in_order(lines, scored.batches):
            self._stream.write(start)
            self._stream.write(data)
            start, guarded = b"", guarded + guards
        self._stream.flush()
        return guarded

    def _lines(self, columns: list[Cells], from_csv: bool) -> _Written:
        return self._joined([self._written(cells, from_csv) for cells in columns])

    def _joined(self, parts: list[_Written]) -> _Written:
        texts = pc.binary_join_element_wise(*(part.texts for part in parts), pa.scalar(self._separator, TEXT))
        return _Written(texts, np.sum([part.guards for part in parts], axis=0))

    def _written(self, cells: Cells, from_csv: bool) -> _Written:
        """The cells with an apostrophe before each formula, and in quotes where they need them."""
        texts = cells.array
        guards = np.zeros(len(cells), bool) if self._verbatim else needing_guard(cells, from_csv)
        if guards.any():
            texts = pc.if_else(guards, _concatenated("'", texts), texts)
        if special := [
            character for character in f'"\r\n{self._separator}' if cells.has_any(character.encode())
        ]:
            needy = reduce(pc.or_, (pc.match_substring(texts, character) for character in special))
            doubled = pc.replace_substring(texts, '"', '""') if '"' in special else texts
            texts = pc.if_else(needy, _concatenated('"', doubled, '"'), texts)
        return _Written(texts, guards)


def _result_cells(table: pd.DataFrame) -> list[Cells]:
    return [Cells.of(map(_result_text, values.astype(object))) for _, values in table.items()]


def as_text(rows: Rows, place: int, notation: Notation | None) -> Cells:
    """A column as text. Stored numbers are written in their column's notation, so that they read back the same."""
    stored = rows.table.column(place)
    cells = Cells(_stored_as_text(stored), None if rows.typed is None else rows.typed[:, place])
    if notation is None or (notation.decimal != "," and notation.unit is None):
        return cells
    kind = stored.type
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if (typed := np.ones(len(cells), bool) if numeric else cells.typed) is None:
        return cells
    numbers = cells.blanked(~typed).rewritten(lambda text: write_number(text, notation))
    return Cells(pc.if_else(typed, numbers.array, cells.array))


def _stored_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if kind == TEXT and not column.null_count:
        return column
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        return pa.array(["" if value is None else str(value) for value in column.to_pylist()], TEXT)
    if pa.types.is_duration(kind):
        return pa.array(map(_result_text, column.to_pandas()), TEXT)
    text = column.cast(TEXT).fill_null("")
    if pa.types.is_timestamp(kind):  # without the zeros that pad its fraction of a second
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def _result_text(value: Any) -> str:
    return "" if pd.isna(value) else format_value(plain(value))


def _concatenated(*parts: pa.Array | str) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, pa.scalar("", TEXT))
