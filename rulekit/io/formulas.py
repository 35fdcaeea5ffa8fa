"""Text that a spreadsheet would run. In CSV it is written with an apostrophe in front, and read without it."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.numbers import looks_numeric

_FORMULA = re.compile(r"\s*(?:[=@]\s*\S|[-+].*\w)", re.DOTALL)
# Arrow finds the few cells that are worth asking `is_formula` about.
_SIGNED = r"^'*[\pZ\pC]*([=@]|[-+][0-9.]*[^0-9.])"
_ALPHANUMERIC = np.array([bytes([code]).isalnum() for code in range(256)])


def is_formula(text: str) -> bool:
    """A lone sign and a signed number are not formulas."""
    return bool(_FORMULA.match(text)) and not looks_numeric(text)


def is_guarded(text: str) -> bool:
    return text.startswith("'") and is_formula(text.lstrip("'"))


def needing_guard(cells: Cells, as_in_csv: bool) -> np.ndarray:
    """Which cells get an apostrophe. One that only looks guarded gets another, unless it comes from CSV."""
    if not cells.has_any(b"=@+-"):
        return np.zeros(len(cells), bool)
    suspects = cells.array.take(_suspects(cells))
    signed = suspects.filter(pc.match_substring_regex(suspects, _SIGNED)).unique().to_pylist()
    needy = [text for text in signed if is_formula(text) or (not as_in_csv and is_guarded(text))]
    if not needy:
        return np.zeros(len(cells), bool)
    return pc.is_in(cells.array, pa.array(needy, TEXT)).to_numpy(zero_copy_only=False)


def _suspects(cells: Cells) -> np.ndarray:
    """The rows that start with no letter or digit, but for plain negative numbers. The regex is slow."""
    content = np.frombuffer(cells.content, np.uint8)
    lengths = pc.binary_length(cells.array).to_numpy()
    rows = np.flatnonzero(lengths)
    ends = lengths.cumsum()
    starts = (ends - lengths)[rows]
    negative = content[starts] == ord("-")
    suspects = rows[~_ALPHANUMERIC[content[starts]] & ~negative]
    if not negative.any():
        return suspects
    odd = (content - np.uint8(ord("0")) > 9) & (content != ord("."))
    odd[starts] = False
    return np.union1d(suspects, np.searchsorted(ends, np.flatnonzero(odd), "right"))


def unguarded(text: str) -> str:
    return text[1:] if is_guarded(text) else text


def without_guards(cells: Cells, is_known: Callable[[str], bool] = lambda text: False) -> Cells:
    """An apostrophe stays where it is part of a known value."""

    def read(text: str) -> str:
        bare = unguarded(text)
        return text if bare == text or (is_known(text) and not is_known(bare)) else bare

    if any(pc.starts_with(chunk, "'").true_count for chunk in cells.chunks):
        return cells.rewritten(read)
    return cells
