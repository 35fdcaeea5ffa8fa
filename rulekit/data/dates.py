"""Dates and times as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from unicodedata import normalize

from rulekit.data.unreadable import Unreadable
from rulekit.model.notation import DateOrder, Notation

YEARS_AHEAD = 10  # how long saved rules should go on reading two digits as a recent year
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
Parts = dict[str, str]  # the named groups of a form; "one" and "two" are the day and the month, in some order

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
_SERIAL = re.compile(r"\d{5}(\.\d+)?")


def read_moment(text: str, notation: Notation, order: DateOrder | None = None) -> datetime:
    """A date or a time in a notation. `order` is one that the user or the column's other cells have given."""
    if _ISO.fullmatch(text.strip()) and (moment := read_iso(text.strip())):
        return moment
    parts = split_date(text)
    if _SERIAL.fullmatch(text):
        problem = "is not a date, and may be a spreadsheet's serial number for one"
        raise Unreadable(text, problem, "Format the column as dates")
    if parts is None:
        raise Unreadable(text, "is not a date")
    order = order or notation.date_order or proven_order([parts])
    # Those who write dots put the day first.
    if order is None and needs_order(parts) and parts["mark"] != ".":
        raise Unreadable(text, "may have the day or the month first", "Give --date-order dmy or mdy")
    if moment := _moment(parts, order or "dmy", notation.last_year or date.today().year):
        return moment
    if not looks_like_date(text):
        raise Unreadable(text, "is not a date")
    problem = f"is not a date in {order or 'dmy'} order"
    raise Unreadable(text, problem, "Use one order throughout, and name it with --date-order")


def read_iso(text: str) -> datetime | None:
    """A date or a time as ISO 8601 writes it."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def on_clock(moment: datetime, zoned: bool) -> datetime:
    """A zoned column holds instants, and takes a bare time for UTC. Any other reads the clock on the wall."""
    if not zoned:
        return moment.replace(tzinfo=None)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def split_date(text: str) -> Parts | None:
    text = normalize("NFKC", text).strip()
    return next((match.groupdict("") for form in _FORMS if (match := form.fullmatch(text))), None)


def looks_like_date(text: str) -> bool:
    parts = split_date(text)
    return parts is not None and any(_moment(parts, order, 2099) for order in ORDERS)


def needs_order(parts: Parts) -> bool:
    return int(parts.get("one", 0)) != int(parts.get("two", 0))


def proven_order(cells: Iterable[Parts | None]) -> DateOrder | None:
    """The order of the first date that can be read in only one."""
    for parts in cells:
        if parts and "one" in parts and (int(parts["one"]) > 12) != (int(parts["two"]) > 12):
            return "dmy" if int(parts["one"]) > 12 else "mdy"
    return None


def full_year(short: int, last_year: int) -> int:
    return last_year - (last_year - short) % 100


def _moment(parts: Parts, order: DateOrder, last_year: int) -> datetime | None:
    if "one" in parts:
        day, month = (parts["one"], parts["two"]) if order == "dmy" else (parts["two"], parts["one"])
    else:
        day, month = parts["day"], str(_MONTHS.get(parts["month"].lower(), parts["month"]))
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year = full_year(year, last_year)
    if parts["half"] and hour <= 12:  # 13:30 is after noon, whatever follows it
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    zone = "Z" if parts["zone"].isalpha() else parts["zone"]
    return read_iso(
        f"{year:04}-{month:0>2}-{day:0>2}T{hour:02}:{parts['minute']:0>2}:{parts['second']:0>2}{zone}"
    )
