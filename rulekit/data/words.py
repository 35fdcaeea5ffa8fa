"""A file's column of text, made ready for learning."""

from collections.abc import Sequence
from unicodedata import normalize

import pandas as pd

from rulekit.data.cells import Cells
from rulekit.data.parse import Clues, parse_text
from rulekit.data.unreadable import Unreadable
from rulekit.model.notation import UNKNOWN


def read_words(cells: Cells, clues: Clues) -> tuple[pd.Series, dict[str, str]]:
    """The column with blanks missing, and each written text that was trimmed or composed, with its new form."""
    tidy = _tidy_forms(cells, clues) if not cells.is_varied else {}
    padded = cells.is_varied or any(text.isspace() for text in cells.texts)
    if tidy:
        cells = cells.rewritten(lambda text: tidy.get(text, text))
    return parse_text(cells, keeps_padding=not padded), tidy


def _tidy_forms(cells: Cells, clues: Clues) -> dict[str, str]:
    """Only where that merges no two spellings: whether to do so is for learning to say."""
    texts = set(cells.texts)
    if alike := [text for text in texts if text[-1:] in ".," and len(text) > 2 and text[:-1] in texts]:
        clues.remarks["lookalike"] = {"row": cells.first_row(min(alike))}
    written = {normalize("NFC", text).strip(): text for text in sorted(texts)}
    return {text: form for form, text in written.items() if form and form not in texts}


def read_declared(cells: Cells, values: Sequence[str], ordered: bool) -> pd.Series:
    """A column whose file lists its values."""
    positions = {value: position for position, value in enumerate(values) if value != UNKNOWN} | {"": -1}
    for text in cells.texts:
        if text not in positions:
            raise Unreadable(text, "is not among its declared values", "Declare it, correct it")
    kept = pd.CategoricalDtype([value for value in values if value not in (UNKNOWN, "")], ordered)
    return parse_text(cells).astype(kept)
