"""Rows written as CSV, with the result of the rule that decided each. No cell can run as a formula."""

import re
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.encode import plain
from rulekit.data.numbers import looks_numeric
from rulekit.model.columns import format_value

# Rows as cells of text, and for each row its position among the results.
Batch = tuple[pa.Table, np.ndarray]

_FORMULA = re.compile(r"\s*(?:[=@]\s*\S|[-+].*\w)", re.DOTALL)
# Arrow finds the few cells that are worth asking `is_formula` about.
_SIGNED = r"^[\pZ\pC]*([=@]|[-+][0-9.]*[^0-9.])"


def is_formula(text: str) -> bool:
    """A lone sign and a signed number are not formulas."""
    return bool(_FORMULA.match(text)) and not looks_numeric(text)


class CsvWriter:
    def __init__(self, stream: IO[bytes], separator: str, verbatim: bool) -> None:
        self._stream, self._separator, self._verbatim = stream, separator, verbatim
        self.guarded = 0  # cells that were given an apostrophe

    def write(self, header: list[str], results: pd.DataFrame, batches: Iterable[Batch]) -> None:
        added = [Cells.of(map(_as_text, values.astype(object))) for _, values in results.items()]
        endings = self._lines(added)
        guards = np.sum([self._formulas(cells) for cells in added], axis=0)
        self.guarded = 0
        # The header waits for the first rows, so that a file that cannot be scored writes nothing.
        start = self._lines([Cells.of([name]) for name in (*header, *results.columns)]).content
        for rows, positions in batches:
            written = [self._written(Cells(column)) for column in rows.columns]
            self._stream.write(start)
            self._stream.write(self._joined([*written, endings.array.take(positions)]).content)
            self.guarded += int(guards[positions].sum())
            start = b""
        self._stream.flush()

    def _lines(self, columns: list[Cells]) -> Cells:
        joined = self._joined([self._written(cells) for cells in columns])
        return Cells(_concatenated(joined.array, "\n"))

    def _joined(self, columns: list[pa.Array]) -> Cells:
        return Cells(pc.binary_join_element_wise(*columns, pa.scalar(self._separator, TEXT)))

    def _written(self, cells: Cells) -> pa.Array:
        """The cells with an apostrophe before each formula, and in quotes where they need them."""
        array = cells.array
        if (formulas := self._formulas(cells)).any():
            self.guarded += int(formulas.sum())
            array = pc.if_else(formulas, _concatenated("'", array), array)
        special = f'"\r\n{self._separator}'
        if any(character in cells.content for character in special.encode()):
            quoted = _concatenated('"', pc.replace_substring(array, '"', '""'), '"')
            array = pc.if_else(pc.match_substring_regex(array, f"[{special}]"), quoted, array)
        return array

    def _formulas(self, cells: Cells) -> np.ndarray:
        if self._verbatim or not any(sign in cells.content for sign in b"=@+-"):
            return np.zeros(len(cells), bool)
        signed = cells.array.filter(pc.match_substring_regex(cells.array, _SIGNED)).unique().to_pylist()
        formulas = pa.array(filter(is_formula, signed), TEXT)
        return pc.is_in(cells.array, formulas).to_numpy(zero_copy_only=False)


def _as_text(value: Any) -> str:
    return "" if pd.isna(value) else format_value(plain(value))


def _concatenated(*parts: pa.Array | str) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, pa.scalar("", TEXT))
