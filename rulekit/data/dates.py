"""Dates and times as people write them."""

import re
from collections.abc import Iterable
from datetime import datetime
from unicodedata import normalize

import pandas as pd

from rulekit.data.cells import Cells
from rulekit.data.notation import Notation, Strays, Unreadable, each_once
from rulekit.data.values import on_clock, read_iso

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",
        # 1.2.10 is a version, so a short year needs slashes or two digits in each part.
        r"(?=\d+/|\d\d.\d\d.|\d+\D+\d+\D+\d{4})(?P<one>\d\d?)(?P<mark>[-/.]) ?(?P<two>\d\d?)(?P=mark) ?"
        + _YEAR,
        r"(?:[a-z]{3,9}, )?(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{3,9})\.?,?[- /]?" + _YEAR,
        r"(?:[a-z]{3,9}, )?(?P<month>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4})",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d{8}")
_LAST_SHORT_YEAR = 68  # as POSIX has it: 68 is 2068, and 69 is 1969


def read_dates(cells: Cells, notation: Notation, zoned: bool | None = None) -> pd.Series:
    """If `zoned`, bare times are in UTC; if not, offsets are dropped; if None, the cells decide."""
    return each_once(cells, notation, lambda texts: _read(texts, notation, zoned))


def looks_like_date(text: str) -> bool:
    parts = _parts(text)
    return parts is not None and any(_moment(parts, order) for order in ("dmy", "mdy"))


def _parts(text: str) -> dict[str, str] | None:
    text = normalize("NFKC", text).strip()
    return next((match.groupdict("") for form in _FORMS if (match := form.fullmatch(text))), None)


def _read(texts: list[str], notation: Notation, zoned: bool | None) -> pd.Series:
    moments = {text: read_iso(text) if _ISO.fullmatch(text) else None for text in texts}
    others = {text: parts for text in texts if not moments[text] and (parts := _parts(text))}
    order = _order(others, notation)
    moments.update({text: _moment(parts, order) for text, parts in others.items()})
    if strays := [text for text in texts if not moments[text]]:
        if all(map(looks_like_date, strays)):
            problem = f"is not a date in {order} order"
            raise Unreadable(strays[0], problem, "Use one order throughout, and name it with --date-order")
        if zoned is not None and re.fullmatch(r"\d{5}(\.\d+)?", strays[0]):
            problem = "is not a date, and may be a spreadsheet's serial number for one"
            raise Unreadable(strays[0], problem, "Format the column as dates")
        raise Strays(strays, "a date", len(texts) - len(strays))
    if any(len(parts["year"]) == 2 for parts in others.values()):
        notation.remarks["short_years"] = {}
    found = list(filter(None, moments.values()))
    aware = [moment.tzinfo is not None for moment in found]
    if zoned is None and len(set(aware)) > 1:
        problem = "has no time zone, while others in the column have one"
        raise Unreadable(texts[aware.index(False)], problem, "Give each a zone")
    zoned = any(aware) if zoned is None else zoned
    if zoned or any(aware):
        found = [on_clock(moment, zoned) for moment in found]
    return pd.Series(found, dtype="datetime64[us, UTC]" if zoned else "datetime64[us]")


def _order(cells: dict[str, dict[str, str]], notation: Notation) -> str:
    """Whether 01/02/2024 has the day or the month first."""
    doubtful = {
        text: parts for text, parts in cells.items() if int(parts.get("one", 0)) != int(parts.get("two", 0))
    }
    if notation.date_order or not doubtful:
        return notation.date_order or "dmy"
    order = _proven(doubtful.values()) or _proven(_parts(cell) for row in notation.sample for cell in row)
    example, parts = next(iter(doubtful.items()))
    if not order and parts["mark"] != ".":  # those who write dots put the day first
        raise Unreadable(example, "may have the day or the month first", "Give --date-order dmy or mdy")
    notation.date_order = order or "dmy"
    notation.remarks["date_order"] = {"first": "day" if notation.date_order == "dmy" else "month"}
    return notation.date_order


def _proven(cells: Iterable[dict[str, str] | None]) -> str | None:
    for parts in cells:
        if parts and "one" in parts and (int(parts["one"]) > 12) != (int(parts["two"]) > 12):
            return "dmy" if int(parts["one"]) > 12 else "mdy"
    return None


def _moment(parts: dict[str, str], order: str) -> datetime | None:
    if "one" in parts:
        day, month = (parts["one"], parts["two"]) if order == "dmy" else (parts["two"], parts["one"])
    else:
        day, month = parts["day"], str(_MONTHS.get(parts["month"].lower(), parts["month"]))
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    zone = "Z" if parts["zone"].isalpha() else parts["zone"]
    return read_iso(
        f"{year:04}-{month:0>2}-{day:0>2}T{hour:02}:{parts['minute']:0>2}:{parts['second']:0>2}{zone}"
    )
