"""Rows written as CSV, with the result of the rule that decided each. No cell can run as a formula."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd

from rulekit.data.encode import plain
from rulekit.data.numbers import looks_numeric
from rulekit.data.records import join, split
from rulekit.model.columns import format_value

# Records as they were read, and for each the position of its row among the results.
Batch = tuple[Iterable[str], np.ndarray]

_FORMULA = re.compile(r"\s*(?:[=@]\s*\S|[-+].*\w)", re.DOTALL)
# Where a cell may start a formula. A search for each sign is far quicker than one search for them all.
_SIGNS = [re.compile(rf'\{sign}(?<![^,"\s]\{sign})(?![0-9.]+[,\t\n])') for sign in "-+"]
_SIGNS += [re.compile(rf'{sign}(?<![^,"\s]{sign})') for sign in "=@"]


def is_formula(text: str) -> bool:
    """A lone sign and a signed number are not formulas."""
    return bool(_FORMULA.match(text)) and not looks_numeric(text)


class CsvWriter:
    def __init__(self, stream: IO[bytes], separator: str, verbatim: bool) -> None:
        self._stream, self._separator, self._verbatim = stream, separator, verbatim
        self.guarded = 0  # cells that were given an apostrophe

    def write(
        self, header: list[str], separator: str, results: pd.DataFrame, batches: Iterable[Batch]
    ) -> None:
        """`separator` is the one in the records."""
        cells = [
            ["", *("" if pd.isna(value) else format_value(plain(value)) for value in row)]
            for row in results.astype(object).itertuples(index=False)
        ]
        endings = np.array([record + "\n" for record in self._joined(cells)], object)
        guards = np.array([0 if self._verbatim else sum(map(is_formula, row)) for row in cells])
        self.guarded = 0
        # The header waits for the first rows, so that a file that cannot be scored writes nothing.
        start = self._joined([[*header, *results.columns]])[0] + "\n"
        for records, positions in batches:
            pieces = [""] * (2 * len(positions))
            pieces[::2], pieces[1::2] = self._rewritten(list(records), separator), endings[positions].tolist()
            self._stream.write((start + "".join(pieces)).encode())
            self.guarded += int(guards[positions].sum())
            start = ""
        self._stream.flush()

    def _rewritten(self, records: list[str], separator: str) -> list[str]:
        """Most records can be written as they were read."""
        text = "\n".join([*records, ""])
        if separator != self._separator:
            if '"' in text:
                return self._joined(split(records, separator))
            if self._separator in text:  # quote the cells that hold it, such as those with a decimal comma
                edge, held = re.escape(separator) + "\n", self._separator
                text = '"'.join(re.split(f"(?<![^{edge}])([^{edge}{held}]*+{held}[^{edge}]*)", text))
            text = text.replace(separator, self._separator)
            records = text.split("\n")[:-1]
        starts = [] if self._verbatim else [match.start() for sign in _SIGNS for match in sign.finditer(text)]
        if starts:
            ends = np.cumsum(np.fromiter(map(len, records), np.int64) + 1)
            suspects = np.unique(np.searchsorted(ends, starts, "right")).tolist()
            safe = self._joined(split((records[at] for at in suspects), self._separator))
            for at, record in zip(suspects, safe, strict=True):
                records[at] = record
        return records

    def _joined(self, rows: list[list[str]]) -> list[str]:
        if not self._verbatim:
            formulas = set(filter(is_formula, filter(_FORMULA.match, set(chain.from_iterable(rows)))))
            if formulas:
                self.guarded += sum(map(formulas.__contains__, chain.from_iterable(rows)))
                rows = [["'" + cell if cell in formulas else cell for cell in row] for row in rows]
        return join(rows, self._separator)
