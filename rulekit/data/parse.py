"""What the text in a column's cells means: decided from the cells for learning, and given for scoring."""

import re
from operator import not_

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rulekit.data.cells import Cells
from rulekit.data.dates import looks_like_date, read_dates
from rulekit.data.notation import Notation, Strays, Unreadable, each_once, is_marker
from rulekit.data.numbers import looks_numeric, read_numbers, read_plain
from rulekit.data.screen import named_like_key, named_like_quantity
from rulekit.data.spellings import respell
from rulekit.data.values import read_truth
from rulekit.model.columns import Column

FEW_VALUES = 10  # up to here, numbers beside words are categories, as in 2, 4, more
FEW_STRAYS = 5
_GLANCE = 50  # distinct cells that settle which type is worth trying
_INT64_DIGITS = 19
_FRACTION = re.compile(rb"[.,][0-9]")
_TIMELY = re.compile("date|day|time", re.IGNORECASE)
_SERIAL_DAYS = (32_874, 51_136)  # 1990 to 2040, as spreadsheets count days


def parse_as(column: Column, cells: Cells, notation: Notation) -> pd.Series:
    """The cells in a known column's type, with other spellings of its categories mapped to the known ones."""
    if column.type == "text":
        return parse_text(cells, respell(column, cells.texts))
    if column.type == "boolean":
        return _booleans(cells, notation)
    if column.type in ("date", "datetime"):
        return read_dates(cells, notation, column.zoned)
    return read_numbers(cells, notation)


def parse_text(cells: Cells, spelled: list[str] | None = None) -> pd.Series:
    """Only a blank cell is missing. `spelled` has a text to take the place of each of `cells.texts`."""
    texts, codes = spelled or cells.texts, cells.codes
    blank = np.fromiter(map(not_, map(str.strip, texts)), bool, len(texts))
    return pd.Series(pd.Series(texts).array.take(np.where(blank[codes], -1, codes), allow_fill=True))


def parse(name: str, cells: Cells, notation: Notation) -> pd.Series | None:
    """The cells as numbers, dates or booleans if that is what they are, markers aside; None for text."""
    numbers = read_plain(cells, notation)
    if numbers is not None and numbers.count() and not _are_codes(cells):
        return numbers
    glance = [text for text in cells.texts[:: max(1, len(cells.texts) // _GLANCE)] if not is_marker(text)]
    if not glance:
        return None if "".join(cells.texts).strip() else pd.Series(np.full(len(cells), np.nan))
    try:
        if all(text.strip().lower() in ("true", "false") or is_marker(text) for text in cells.texts):
            return _booleans(cells, notation)
        if 2 * sum(map(looks_like_date, glance)) >= len(glance):
            return read_dates(cells, notation)
        if 2 * sum(map(looks_numeric, glance)) >= len(glance):
            return _numbers_or_codes(name, cells, notation)
    except Strays as strays:
        notation.remarks.clear()
        _judge(name, cells, strays, notation)
    except Unreadable:
        notation.remarks.clear()
        if not named_like_key(name):
            raise
    return None


def remark_serial_days(name: str, numbers: pd.Series, notation: Notation) -> None:
    serial = numbers.count() and _SERIAL_DAYS[0] <= numbers.min() < numbers.max() < _SERIAL_DAYS[1]
    if serial and (_TIMELY.search(name) or not (named_like_quantity(name) or named_like_key(name))):
        notation.remarks["serial_days"] = {}


def _numbers_or_codes(name: str, cells: Cells, notation: Notation) -> pd.Series | None:
    if _are_codes(cells):
        notation.remarks["codes"] = {}
        return None
    numbers = read_numbers(cells, notation)
    if "unit" in notation.remarks and (len(cells.texts) <= FEW_VALUES or named_like_key(name)):
        notation.remarks.clear()  # 36 months or 60 months: two categories
        return None
    return numbers


def _are_codes(cells: Cells) -> bool:
    """Whether there are no fractions, and a number would lose a cell's leading zeros or last digits."""
    if (b"." in cells.content or b"," in cells.content) and _FRACTION.search(cells.content):
        return False
    array = pc.ascii_trim(cells.array, " ") if b" " in cells.content else cells.array
    lengths = pc.binary_length(array)
    padded = pc.and_(pc.starts_with(array, "0"), pc.greater(lengths, 1))
    suspects = array.filter(pc.or_(padded, pc.greater_equal(lengths, _INT64_DIGITS)))
    digits = suspects.filter(pc.ascii_is_decimal(suspects)).unique().to_pylist()
    return any(text[0] == "0" or len(text) > _INT64_DIGITS or int(text) >= 2**63 for text in digits)


def _judge(name: str, cells: Cells, strays: Strays, notation: Notation) -> None:
    """A few slips in a column of numbers or dates are an error. Words that recur may be its categories."""
    if named_like_key(name) or strays.fitting < len(strays.texts):
        return
    rows, total = cells.count(strays.texts), len(cells)
    rare = rows <= total / 20
    if strays.fitting > FEW_VALUES:
        if len(strays.texts) <= FEW_STRAYS or rare:
            raise strays
    elif rows == 1 and strays.fitting > 3:
        raise strays
    if strays.fitting > FEW_VALUES or rare or rows == 1:
        notation.remarks["mixed"] = {"row": cells.first_row(strays.text)}


def _booleans(cells: Cells, notation: Notation) -> pd.Series:
    def read(texts: list[str]) -> pd.Series:
        if strays := [text for text in texts if read_truth(text) is None]:
            raise Strays(strays, "true or false", len(texts) - len(strays))
        return pd.Series([read_truth(text) for text in texts], dtype=bool)

    return each_once(cells, notation, read)
