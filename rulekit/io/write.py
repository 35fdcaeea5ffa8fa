"""Rows written as CSV, each with the results of the rule that decided it. No cell can run as a formula."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.encode import plain
from rulekit.data.numbers import write_number
from rulekit.io.formulas import needing_guard
from rulekit.io.rows import Rows
from rulekit.model.columns import format_value
from rulekit.model.notation import Notation


class Scored(NamedTuple):
    """A file's rows, and what is added to each."""

    header: list[str]
    separator: str | None  # of the file that they come from, if that is CSV
    notations: Mapping[int, Notation]  # by place, for the columns that the rules know
    results: Sequence[pd.DataFrame]  # small tables, whose columns follow the file's
    batches: Iterable[tuple[Rows, Sequence[np.ndarray]]]  # with each row's position in each of the results

    @property
    def added(self) -> list[str]:
        return [name for table in self.results for name in table.columns]


class CsvWriter:
    def __init__(self, stream: IO[bytes], separator: str, verbatim: bool) -> None:
        self._stream, self._separator, self._verbatim = stream, separator, verbatim
        self.guarded = 0  # cells that were given an apostrophe

    def write(self, scored: Scored) -> None:
        from_csv = scored.separator is not None
        results = [self._result_texts(table) for table in scored.results]
        endings = [text for text, _ in results]
        endings[-1] = _concatenated(endings[-1], "\n")
        self.guarded = 0
        names = [self._written(Cells.of([name]), from_csv) for name in (*scored.header, *scored.added)]
        # The header waits for the first rows, so that a file that cannot be scored writes nothing.
        start = Cells(_concatenated(self._joined(names), "\n")).content
        for rows, positions in scored.batches:
            written = [
                self._written(as_text(rows, place, scored.notations.get(place)), from_csv)
                for place in range(rows.table.num_columns)
            ]
            written += [ending.take(at) for ending, at in zip(endings, positions, strict=True)]
            self._stream.write(start)
            self._stream.write(Cells(self._joined(written)).buffer)
            self.guarded += sum(
                int(guards[at].sum()) for (_, guards), at in zip(results, positions, strict=True)
            )
            start = b""
        self._stream.flush()

    def _result_texts(self, table: pd.DataFrame) -> tuple[pa.Array, np.ndarray]:
        """Each row of a table of results as CSV, and how many of its cells are guarded."""
        columns = [Cells.of(map(_result_text, values.astype(object))) for _, values in table.items()]
        guards = np.sum([needing_guard(cells, False) for cells in columns], axis=0) * (not self._verbatim)
        return self._joined([self._written(cells, False) for cells in columns]), guards

    def _joined(self, columns: list[pa.Array]) -> pa.Array:
        return pc.binary_join_element_wise(*columns, pa.scalar(self._separator, TEXT))

    def _written(self, cells: Cells, from_csv: bool) -> pa.Array:
        """The cells with an apostrophe before each formula, and in quotes where they need them."""
        array = cells.array
        if not self._verbatim and (formulas := needing_guard(cells, from_csv)).any():
            self.guarded += int(formulas.sum())
            array = pc.if_else(formulas, _concatenated("'", array), array)
        special = f'"\r\n{self._separator}'
        if any(character in cells.content for character in special.encode()):
            quoted = _concatenated('"', pc.replace_substring(array, '"', '""'), '"')
            array = pc.if_else(pc.match_substring_regex(array, f"[{special}]"), quoted, array)
        return array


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
