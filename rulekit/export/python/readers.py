"""How an exported module reads its cells, as `model.notation` specifies. Text that it cannot read is an error.

The functions that a rule set needs are copied into its module, so they may use only each other and the standard
library.
"""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from rulekit.model.notation import MARKERS, PADDING, fold

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


def is_missing(cell: Any, codes: tuple) -> bool:
    """Whether a cell that should hold a number, a date or a truth is None, NaN, blank, a marker or a code."""
    text = fold(str(cell))
    return text in MARKERS or text in codes


def read_text(
    row: Mapping, column: str, missing: tuple = ("",), exact: bool = False, typed: Mapping | None = None
) -> str | None:
    """Text, without padding or capitals unless `exact`. `typed` has the text for which True or 7 may stand."""
    cell = row[column]
    if not isinstance(cell, str):
        if is_missing(cell, ()):
            return None
        cell = str(cell).lower() if str(cell) in ("True", "False") else str(cell).removesuffix(".0")
        cell = typed.get(cell, cell) if typed else cell
    folded = fold(cell)
    return None if folded in missing else cell if exact else folded


def read_truth(row: Mapping, column: str, missing: tuple = ()) -> bool | None:
    cell = row[column]
    if cell is True or cell is False:
        return cell
    if is_missing(cell, missing):
        return None
    if fold(str(cell)) not in TRUTHS:
        raise ValueError(f"Column {column!r} holds {cell!r}, which is not true or false.")
    return TRUTHS[fold(str(cell))]


def read_number(
    row: Mapping,
    column: str,
    missing: tuple = (),
    whole: bool = False,
    widen: bool = False,
    decimal: str = "",
    unit: str = "",
    currency: str = "",
) -> float | None:
    """A number, or text that spells one. A float32 means the decimal that it prints as, unless `widen`."""
    number = cell = row[column]
    if type(cell) is not float and type(cell) is not int:
        if cell is None or is_missing(cell, missing):
            return None
        try:
            if isinstance(cell, str):
                number = parse_number(cell, decimal, unit, currency)
            elif getattr(cell, "dtype", None) == "float32" and not widen:
                number = float(str(cell))
            else:  # a Decimal, a truth or one of NumPy's numbers
                number = int(cell) if float(cell).is_integer() and int(cell) == cell else float(cell)
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {column!r} holds {cell!r}, which is not a number as the rules expect it. Pass a float."
            ) from None
    if number != number or number in missing:
        return None
    return number if whole else float(number)


def parse_number(text: str, decimal: str, unit: str, currency: str) -> float:
    text = re.sub(r"\s", " ", text.strip(PADDING))
    if text.lower().lstrip("+-") in ("inf", "infinity"):
        return float(text)
    if text.startswith("(") and text.endswith(")"):  # as accountants write a loss
        text = f"-{text[1:-1]}"
    group, money = {".": "[,' ]", ",": "[.' ]", "": "[' ]"}[decimal], f"(?:{re.escape(currency)})?"
    found = re.fullmatch(
        rf"(?P<sign>[-+]? ?{money}|{money} ?-) ?(?=[.,]?\d)(?P<whole>\d*|[1-9]\d?\d?(?:{group}\d\d\d)+)"
        rf"(?:{re.escape(decimal or '.')}(?P<part>\d+))?(?:[eE](?P<power>[-+]?\d{{1,3}}))?"
        rf" ?{re.escape(unit) or money}",
        text,
        re.ASCII,
    )
    if found is None:
        raise ValueError(text)
    digits = "-" * ("-" in found["sign"]) + re.sub(group, "", found["whole"])
    power = int(found["power"] or 0) - 2 * (unit == "%")
    return float(f"{digits}.{found['part'] or 0}e{power}") if found["part"] or power else int(digits)


def read_date(
    row: Mapping, column: str, missing: tuple = (), order: str = "", last_year: int = 0
) -> date | None:
    """A date, without any time of day."""
    moment = read_time(row, column, missing, False, order, last_year)
    return None if moment is None or moment.date() in missing else moment.date()


def read_time(
    row: Mapping, column: str, missing: tuple = (), zoned: bool = False, order: str = "", last_year: int = 0
) -> datetime | None:
    """An instant if `zoned`, and else the clock on the wall."""
    cell = row[column]
    if is_missing(cell, missing):
        return None
    try:
        moment = parse_time(str(cell).strip(PADDING), order, last_year)
    except ValueError:
        raise ValueError(
            f"Column {column!r} holds {cell!r}, which is not a date as the rules expect it. "
            "Write it like 2024-01-31 or 2024-01-31 23:59."
        ) from None
    moment = moment.replace(tzinfo=(moment.tzinfo or UTC) if zoned else None)
    return None if moment in missing else moment


def parse_time(text: str, order: str, last_year: int) -> datetime:
    """`order` is dmy or mdy, and `last_year` is the latest year that two digits can mean."""
    if re.match(r"\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d(?!.*m))", text, re.IGNORECASE):
        return datetime.fromisoformat(text)
    found = re.fullmatch(
        r"(\w+)[-/. ](\w+),?[-/. ](\d+)(?:,? (\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?)?", text.lower()
    )
    if found is None:
        raise ValueError(text)
    first, second, last, hour, minute, seconds, half = found.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, last
    elif first.isalpha() or (order == "mdy" and second.isdigit()):
        month, day, year = first, second, last
    elif second.isalpha() or order == "dmy":
        day, month, year = first, second, last
    else:
        raise ValueError(text)
    if len(year) == 2:
        last_year = last_year or date.today().year
        year = str(last_year - (last_year - int(year)) % 100)
    number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    clock = time(hours, int(minute or 0), int(seconds or 0))
    return datetime.combine(date.fromisoformat(f"{year}-{number:02}-{day:0>2}"), clock)
