"""Numbers as people write them: with decimal commas, thousands marks, currencies, percent signs and units."""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.notation import Notation, Strays, Unreadable, each_once

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD)"
_MAGNITUDE = r"(?i:k|m|mn|mio|b|bn|thousand|million|billion|千|万|万元|亿|亿元)"  # not units: 12k is not 12
_CELL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf" ?(?:(?P<after>{_CURRENCY})"
    rf"|(?P<unit>%|(?!{_MAGNITUDE}\b)°?[^\W\d_]+(?:/[^\W\d_]+)?[23]?\.?))?(?(open)\))"
)
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# Thousands come in threes, or in twos and a last three as in India.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
# A point that cannot mark thousands: it is not before three digits, or it is after four, or after a lone 0.
_PROVES_POINT = r"\.(\d{0,2}|\d{4,})(\D|$)|\d{4}\.|(^|\D)0\."
_GLANCE = 100  # cells that settle most questions about a column


def read_numbers(cells: Cells, notation: Notation) -> pd.Series:
    """int64 (Int64 with gaps) if every number is written as a whole one, and otherwise float64."""
    if (numbers := read_plain(cells, notation)) is not None:
        return numbers
    return each_once(cells, notation, lambda texts: _read(texts, notation))


def looks_numeric(text: str) -> bool:
    return _parts(text) is not None or bool(_INFINITY.fullmatch(text.strip()))


def file_mark(notation: Notation) -> str | None:
    """The decimal mark that the file's first rows prove, or else the one that its separator suggests."""
    proven: set[str] = set()
    marked = {cell for row in notation.sample[:50] for cell in row if "." in cell or "," in cell}
    for parts in filter(None, map(_parts, marked)):
        marks = [mark for mark in ".," if _DIGITS[mark].fullmatch(parts["digits"])]
        proven.update(marks if len(marks) == 1 else ())
    return proven.pop() if len(proven) == 1 else "." if notation.separator == "," else None


def read_plain(cells: Cells, notation: Notation) -> pd.Series | None:
    """The quick way, for a column of blanks and numbers as programs write them. None for any other."""
    marks = cells.content.translate(None, b"0123456789+- ")
    if marks.translate(None, b".eE"):
        return None
    if b"." in marks and not (notation.decimal == "." if notation.decimal else _proves_point(cells)):
        return None
    array = pc.ascii_trim(cells.array, " ") if b" " in cells.content else cells.array
    if b"+" in cells.content:
        array = pc.replace_substring_regex(array, r"^\+(\d)", r"\1")
    blank = pc.equal(pc.binary_length(array), 0)
    if blank.true_count:
        array = pc.if_else(blank, pa.scalar(None, TEXT), array)
    try:
        numbers = array.cast(pa.float64() if marks else pa.int64())
    except pa.ArrowInvalid:
        return None
    if b"." in marks:
        notation.decimal = "."
    return numbers.to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get if blank.true_count else None
    ).copy()


def _proves_point(cells: Cells) -> bool:
    parts = (cells.array[:_GLANCE], cells.array)
    return any(pc.match_substring_regex(part, _PROVES_POINT).true_count for part in parts)


def _parts(text: str) -> re.Match[str] | None:
    return _CELL.fullmatch(
        (text if text.isascii() else normalize("NFKC", text).translate(_TYPOGRAPHY)).strip()
    )


def _read(texts: list[str], notation: Notation) -> pd.Series:
    if (numbers := read_plain(Cells.of(texts), notation)) is not None:
        return numbers
    cells = {text: parts for text in texts if (parts := _parts(text))}
    infinite = {text for text in texts if text not in cells and _INFINITY.fullmatch(text.strip())}
    cells = _with_commonest_unit(cells)
    fits = {mark: {text for text in cells if _DIGITS[mark].fullmatch(cells[text]["digits"])} for mark in ".,"}
    mark = notation.decimal or max(".,", key=lambda mark: len(fits[mark]))
    if strays := [text for text in texts if text not in fits[mark] and text not in infinite]:
        if all(text in fits["."] or text in fits[","] for text in strays):
            problem = f"is not a number with {mark!r} as its decimal mark"
            raise Unreadable(strays[0], problem, "Use one mark throughout, and name it with --decimal")
        raise Strays(strays, "a number", len(texts) - len(strays))
    if marked := [text for text, parts in cells.items() if "." in parts["digits"] or "," in parts["digits"]]:
        if notation.decimal is None and fits["."] == fits[","]:
            mark = _settle_mark(marked[0], notation)
        notation.decimal = mark
    _remark(cells, mark, notation)
    written = [text if text in infinite else _plain(cells[text], mark) for text in texts]
    values = read_plain(Cells.of(written), Notation("."))
    return pd.Series([float(text) for text in written], dtype=np.float64) if values is None else values


def _with_commonest_unit(cells: dict[str, re.Match[str]]) -> dict[str, re.Match[str]]:
    """12 kg beside 500 g, $5 beside €5, or 5% beside 5 share no scale. A bare number fits a currency."""
    by_unit: dict[str | None, list[str]] = {}
    for text, parts in cells.items():
        by_unit.setdefault(parts["unit"], []).append(text)
    kept = max(by_unit.values(), key=len, default=[])
    currencies = {text: cells[text]["before"] or cells[text]["after"] for text in kept}
    first = next(filter(None, currencies.values()), None)
    return {text: cells[text] for text in kept if currencies[text] in (None, first)}


def _settle_mark(example: str, notation: Notation) -> str:
    """Every cell is like 1,234 or 1.234. Semicolons and commas both hint at a decimal comma."""
    if mark := file_mark(notation):
        return mark
    if notation.separator != ";" and "," not in example:
        return "."
    problem = "may have a decimal mark or a thousands mark"
    raise Unreadable(example, problem, "Give --decimal . or --decimal ,")


def _remark(cells: dict[str, re.Match[str]], mark: str, notation: Notation) -> None:
    found = cells.values()
    if mark == "," and any("," in parts["digits"] or "." in parts["digits"] for parts in found):
        notation.remarks["decimal_comma"] = {}
    elif any("," in parts["digits"] for parts in found):
        notation.remarks["thousands"] = {}
    if any(parts["unit"] == "%" for parts in found):
        notation.remarks["percent"] = {}
    elif any(parts["unit"] for parts in found):
        notation.remarks["unit"] = {}
    elif any(parts["before"] or parts["after"] for parts in found):
        notation.remarks["currency"] = {}


def _plain(parts: re.Match[str], mark: str) -> str:
    sign = "-" if parts["open"] or parts["late_sign"] or parts["sign"] == "-" else ""
    exponent = parts["exponent"] or ""
    if parts["unit"] == "%":  # dividing by 100 would round twice
        exponent = f"e{int(exponent[1:] or 0) - 2}"
    return sign + parts["digits"].translate(_PLAIN[mark]) + exponent
