"""A column's type and notation, settled from its cells. Only learning does this."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise

import pandas as pd
import pyarrow.compute as pc

from rulekit.data.cells import Cells
from rulekit.data.dates import (
    YEARS_AHEAD,
    Parts,
    full_year,
    looks_like_date,
    needs_order,
    proven_order,
    read_moment,
    split_date,
)
from rulekit.data.numbers import MARKS, Written, is_infinite, looks_numeric, split_number, two_readings
from rulekit.data.parse import Clues, parse_as, plain_dates, plain_numbers, proves_mark
from rulekit.data.screen import named_like_key, named_like_quantity
from rulekit.data.unreadable import Strays, Unreadable
from rulekit.data.values import is_marker
from rulekit.model.columns import Column
from rulekit.model.notation import DateOrder, DecimalMark, Notation

FEW_VALUES = 10  # up to here, numbers beside words are categories, as in 2, 4, more
FEW_STRAYS = 5
MANY_DAYS, FEW_YEARS = 15, 12  # distinct values in the last part of a date, and the span of its first
_GLANCE = 50  # distinct cells that settle which type is worth trying
_INT64_DIGITS = 19
_FRACTION = re.compile(rb"[.,][0-9]")
_TIMELY = re.compile("date|day|time", re.IGNORECASE)
_SERIAL_DAYS = (32_874, 51_136)  # 1990 to 2040, as spreadsheets count days

Settled = tuple[pd.Series, Notation]


@dataclass
class FileHints:
    """What the rest of a file says, for a column whose own cells leave a doubt."""

    separator: str | None  # None in a workbook, whose cells come from many hands and can only raise a doubt
    sample: Sequence[Sequence[str]]  # the first rows

    @cached_property
    def proven_marks(self) -> set[DecimalMark]:
        marked = {cell for row in self.sample[:50] for cell in row if "." in cell or "," in cell}
        # An address such as 192.168.100.200 proves nothing, so a comma must be there to prove itself.
        numbers = (written for written in map(split_number, marked) if written)
        return {mark for written in numbers if (mark := written.proven_mark) and mark in written.digits}

    @cached_property
    def decimal(self) -> DecimalMark | None:
        proven = self.proven_marks
        if self.separator == ",":  # a comma in its cells may be a list, as in 1,2, so it only raises a doubt
            return None if proven == {","} else "."
        return next(iter(proven)) if len(proven) == 1 and self.separator else None

    @cached_property
    def date_order(self) -> DateOrder | None:
        proven = {proven_order([split_date(cell)]) for cell in {cell for row in self.sample for cell in row}}
        proven.discard(None)
        return proven.pop() if len(proven) == 1 else None


def settle(name: str, cells: Cells, given: Notation, hints: FileHints, clues: Clues) -> Settled | None:
    """The cells as numbers, dates or booleans if that is what they are, markers aside; None for text."""
    try:
        return _settle_plain(name, cells, given, hints, clues) or _settle_written(
            name, cells, given, hints, clues
        )
    except Strays as strays:
        clues.remarks.clear()
        _judge(name, cells, strays, clues)
    except Unreadable:
        clues.remarks.clear()
        if not named_like_key(name):
            raise
    return None


def _settle_plain(name: str, cells: Cells, given: Notation, hints: FileHints, clues: Clues) -> Settled | None:
    """The quick way, for columns as programs write them."""
    if cells.typed is not None:
        return None
    mark = given.decimal or hints.decimal
    trial = Clues()
    numbers = plain_numbers(cells, mark or ".", trial)
    if numbers is None or not numbers.count():
        for zoned in (False, True):
            if (moments := plain_dates(cells, zoned)) is not None and moments.count():
                return moments, replace(given, decimal=None)
        return None
    if are_codes(cells):
        return None
    if not given.decimal and cells.has_any(b".,"):
        if proves_mark(cells, mark or "."):
            mark = mark or "."
        elif mark:
            clues.guessed.append("decimal")
        else:
            return None
    if mark == "," and cells.has_any(b","):
        trial.remarks["decimal_comma"] = {}
    clues.remarks |= trial.remarks
    _remark_serial_days(name, numbers, clues)
    return numbers, Notation(decimal=mark, missing=given.missing)


def _settle_written(
    name: str, cells: Cells, given: Notation, hints: FileHints, clues: Clues
) -> Settled | None:
    glance = [text for text in cells.glance(_GLANCE) if not is_marker(text)]
    bare = Notation(missing=given.missing)
    if not glance:
        blank = not "".join(cells.texts).strip()
        return (pd.Series(float("nan"), range(len(cells))), bare) if blank else None
    if all(map(is_truth, glance)) and all(is_truth(text) or is_marker(text) for text in cells.texts):
        return parse_as(Column(name, "boolean", notation=bare), cells, clues), bare
    if 2 * sum(map(looks_like_date, glance)) >= len(glance):
        return _settle_dates(name, cells, given, hints, clues)
    if 2 * sum(map(looks_numeric, glance)) < len(glance):
        return None
    if are_codes(cells):
        clues.remarks["codes"] = {}
        return None
    numbers, notation = settle_numbers(name, cells, given, hints, clues)
    if "unit" in clues.remarks and (len(cells.texts) <= FEW_VALUES or named_like_key(name)):
        clues.remarks.clear()  # 36 months or 60 months: two categories
        return None
    _remark_serial_days(name, numbers, clues)
    return numbers, notation


def is_truth(text: str) -> bool:
    return text.strip().lower() in ("true", "false")


def are_codes(cells: Cells) -> bool:
    """Whether there are no fractions, and a number would lose a cell's leading zeros or last digits."""
    if any(part.has_any(b".,") and _FRACTION.search(part.content) for part in cells.parts()):
        return False
    return first_code(cells) is not None


def first_code(cells: Cells) -> str | None:
    return next(filter(None, map(_first_code, cells.parts())), None)


def _first_code(cells: Cells) -> str | None:
    array = pc.ascii_trim(cells.array, " ") if cells.has_any(b" ") else cells.array
    lengths = pc.binary_length(array)
    padded = pc.and_(pc.starts_with(array, "0"), pc.greater(lengths, 1))
    suspects = cells.array.filter(pc.or_(padded, pc.greater_equal(lengths, _INT64_DIGITS)))
    for text in suspects.filter(pc.ascii_is_decimal(pc.ascii_trim(suspects, " "))).unique().to_pylist():
        digits = text.strip()
        if digits[0] == "0" or len(digits) > _INT64_DIGITS or int(digits) >= 2**63:
            return text
    return None


def settle_numbers(name: str, cells: Cells, given: Notation, hints: FileHints, clues: Clues) -> Settled:
    written = cells if cells.typed is None else cells.blanked(cells.typed)
    texts = [text for text in written.texts if not is_marker(text) and not is_infinite(text)]
    numbers = _on_one_scale({text: number for text in texts if (number := split_number(text))})
    marked = [(text, number) for text, number in numbers.items() if number.is_marked]
    if strays := [text for text in texts if text not in numbers]:
        raise Strays(strays, "a number", sum(not is_marker(text) for text in cells.texts) - len(strays))

    proofs = Counter(mark for _, number in marked if (mark := number.proven_mark))
    mark = given.decimal or (proofs.most_common(1)[0][0] if proofs else hints.decimal)
    if mark is None and marked:  # every cell is like 1,234 or 1.234
        example = marked[0][0]
        if hints.separator in (";", ",") or "," in example or "," in hints.proven_marks:
            raise two_readings(example)
        mark = "."
    if marked and not proofs and not given.decimal:
        clues.guessed.append("decimal")
    unit = next((number.unit for number in numbers.values()), None)
    currency = next((number.currency for number in numbers.values() if number.currency), None)
    if marked and mark == ",":
        clues.remarks["decimal_comma"] = {}
    elif any("," in number.digits for _, number in marked):
        clues.remarks["thousands"] = {}
    if unit or currency:
        clues.remarks["percent" if unit == "%" else "unit" if unit else "currency"] = {}
    grouping = " '" + ("." if mark == "," else ",")
    grouped = any(sign in number.digits for number in numbers.values() for sign in grouping)
    notation = Notation(mark, unit, currency, grouped, missing=given.missing)
    return parse_as(Column(name, "number", notation=notation), cells, clues), notation


def _on_one_scale(numbers: dict[str, Written]) -> dict[str, Written]:
    """12 kg beside 500 g, $5 beside €5, or 5% beside 5 share no scale. A bare number fits a currency."""
    numbers = {text: number for text, number in numbers.items() if any(map(number.fits, MARKS))}
    units = Counter(number.unit for number in numbers.values())
    commonest = max(units, key=units.__getitem__, default=None)
    kept = {text: number for text, number in numbers.items() if number.unit == commonest}
    first = next((number.currency for number in kept.values() if number.currency), None)
    return {text: number for text, number in kept.items() if number.currency in (None, first)}


def _settle_dates(name: str, cells: Cells, given: Notation, hints: FileHints, clues: Clues) -> Settled:
    texts = [text for text in cells.texts if not is_marker(text)]
    dates = {text: parts for text in texts if (parts := split_date(text))}
    notation = Notation(
        date_order=_date_order(dates, given, hints, clues),
        last_year=_last_year(dates, given, clues),
        missing=given.missing,
    )
    strays, zones = [], {}
    for text in texts:
        try:
            zones[read_moment(text, notation).tzinfo is not None] = text
        except Unreadable:
            strays.append(text)
    if not all(map(looks_like_date, strays)):
        raise Strays(strays, "a date", len(texts) - len(strays))
    if len(zones) > 1:
        raise Unreadable(
            zones[False], "has no time zone, while others in the column have one", "Give each a zone"
        )
    return parse_as(Column(name, "datetime", zoned=True in zones, notation=notation), cells, clues), notation


def _date_order(dates: dict[str, Parts], given: Notation, hints: FileHints, clues: Clues) -> DateOrder | None:
    """Whether 01/02/2024 has the day or the month first. None if nothing tells."""
    doubtful = [parts for parts in dates.values() if needs_order(parts)]
    if given.date_order or not doubtful:
        return given.date_order
    if _may_lead_with_years(doubtful):
        remedy = "Write the years with four digits or, if the day is first, give --date-order dmy"
        raise Unreadable(
            next(text for text in dates if needs_order(dates[text])), "may have the year first", remedy
        )
    order = proven_order(doubtful) or hints.date_order or ("dmy" if doubtful[0]["mark"] == "." else None)
    if not proven_order(doubtful):
        clues.guessed.append("date_order")
    if order:
        clues.remarks["date_order"] = {"first": "day" if order == "dmy" else "month"}
    return order


def _may_lead_with_years(dates: Sequence[Parts]) -> bool:
    """As in 24-01-15: the last parts run through a month's days, and the first through a few past years."""
    if any(len(parts["year"]) > 2 or "one" not in parts for parts in dates):
        return False
    first, last = ({int(parts[key]) for parts in dates} for key in ("one", "year"))
    are_days = min(last) >= 1 and max(last) <= 31 and len(last) >= MANY_DAYS
    are_years = max(first) - min(first) < FEW_YEARS and 12 < max(first) <= date.today().year % 100 + 1
    return are_days and are_years


def _last_year(dates: dict[str, Parts], given: Notation, clues: Clues) -> int | None:
    """Two digits give no year in the future, unless the user says so."""
    short = {int(parts["year"]): text for text, parts in dates.items() if len(parts["year"]) == 2}
    if given.last_year or not short:
        return given.last_year
    now = date.today().year
    years = sorted(full_year(year, now) for year in short)
    if years[-1] - years[0] > 90 and any(later - earlier > 50 for earlier, later in pairwise(years)):
        problem = (
            f"may be in {years[0]} or, like the column's other dates, close to today: in {years[0] + 100}"
        )
        raise Unreadable(
            short[years[0] % 100], problem, "Give --last-year with the latest year that can occur"
        )
    # The years that these cells leave free are shared between the past and the future.
    last_year = now + min(YEARS_AHEAD, (years[0] - (now - 99)) // 2)
    clues.guessed.append("last_year")
    clues.remarks["short_years"] = {"first": years[0], "last": years[-1]}
    return last_year


def _remark_serial_days(name: str, numbers: pd.Series, clues: Clues) -> None:
    serial = numbers.count() and _SERIAL_DAYS[0] <= numbers.min() < numbers.max() < _SERIAL_DAYS[1]
    if serial and (_TIMELY.search(name) or not (named_like_quantity(name) or named_like_key(name))):
        clues.remarks["serial_days"] = {}


def _judge(name: str, cells: Cells, strays: Strays, clues: Clues) -> None:
    """A few slips in a column of numbers or dates are an error. Words that recur may be its categories."""
    if named_like_key(name) or strays.fitting < len(strays.texts):
        return
    rows = cells.count(strays.texts)
    rare = rows <= len(cells) / 20
    if strays.fitting > FEW_VALUES:
        if len(strays.texts) <= FEW_STRAYS or rare:
            raise strays
    elif rows == 1 and strays.fitting > 3:
        raise strays
    if strays.fitting > FEW_VALUES or rare or rows == 1:
        clues.remarks["mixed"] = {"row": cells.first_row(strays.text)}
