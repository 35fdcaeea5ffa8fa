"""How a file writes its values, and the ways in which a cell can fail to be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.cells import Cells

# These mean "missing" among numbers, dates and booleans. Among words they are words.
MARKERS = frozenset(
    {
        "",
        "?",
        "-",
        "--",
        "–",
        "—",
        ".",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "<na>",
        "null",
        "none",
        "nil",
        "\\n",
    }
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)


@dataclass
class Notation:
    """One column's conventions. What its cells settle is kept, so that later batches are read alike."""

    decimal: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    separator: str | None = ","  # None in a workbook
    sample: Sequence[Sequence[str]] = ()  # the file's first rows: other columns may settle a doubt
    remarks: dict[str, dict[str, Any]] = field(default_factory=dict)  # notice code -> details


class Unreadable(Exception):
    """A cell that cannot be read as it stands. The caller knows its column and line."""

    def __init__(self, text: str, problem: str, remedy: str | None = None) -> None:
        self.text, self.problem, self.remedy = text, problem, remedy


class Strays(Unreadable):
    """Cells that are not of the type that was tried."""

    def __init__(self, texts: Sequence[str], kind: str, fitting: int) -> None:
        super().__init__(texts[0], f"is not {kind}")
        self.texts, self.fitting = texts, fitting  # both distinct; markers are in neither


def is_marker(text: str) -> bool:
    return text.strip().lower() in MARKERS


def each_once(cells: Cells, notation: Notation, read: Callable[[list[str]], pd.Series]) -> pd.Series:
    """Read the distinct texts that are not markers, and spread the results over the rows."""
    texts, codes = cells.texts, cells.codes
    markers = {text for text in texts if text.strip().lower() in MARKERS}
    if not markers:
        return pd.Series(read(texts).array.take(codes))
    if written := [text for text in markers if text.strip()]:
        notation.remarks.setdefault("markers", {"rows": 0})["rows"] += cells.count(written)
    values = read([text for text in texts if text not in markers])
    if values.dtype.kind in "ib":
        values = values.convert_dtypes()
    known = np.array([text not in markers for text in texts])
    return pd.Series(values.array.take(np.where(known, known.cumsum() - 1, -1)[codes], allow_fill=True))
