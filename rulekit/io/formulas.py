"""Text that a spreadsheet would run. In CSV it is written with an apostrophe in front, and read without it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.numbers import looks_numeric

_FORMULA = re.compile(r"\s*(?:[=@]\s*\S|[-+].*\w)", re.DOTALL)
# Arrow finds the few cells that are worth asking `is_formula` about.
_SIGNED = r"^'*[\pZ\pC]*([=@]|[-+][0-9.]*[^0-9.])"


def is_formula(text: str) -> bool:
    """A lone sign and a signed number are not formulas."""
    return bool(_FORMULA.match(text)) and not looks_numeric(text)


def is_guarded(text: str) -> bool:
    return text.startswith("'") and is_formula(text.lstrip("'"))


def needing_guard(cells: Cells, as_in_csv: bool) -> np.ndarray:
    """Which cells get an apostrophe. One that only looks guarded gets another, unless it comes from CSV."""
    if not any(sign in cells.content for sign in b"=@+-"):
        return np.zeros(len(cells), bool)
    signed = cells.array.filter(pc.match_substring_regex(cells.array, _SIGNED)).unique().to_pylist()
    needy = [text for text in signed if is_formula(text) or (not as_in_csv and is_guarded(text))]
    return pc.is_in(cells.array, pa.array(needy, TEXT)).to_numpy(zero_copy_only=False)


def unguarded(text: str) -> str:
    return text[1:] if is_guarded(text) else text


def without_guards(cells: Cells) -> Cells:
    if b"'" in cells.content and pc.starts_with(cells.array, "'").true_count:
        return cells.rewritten(unguarded)
    return cells
