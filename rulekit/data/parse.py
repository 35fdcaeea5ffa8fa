"""A column's cells read by its notation. Each distinct text is read once, and plain ones are left to Arrow."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT, Cells
from rulekit.data.dates import on_clock, proven_order, read_moment, split_date
from rulekit.data.numbers import read_number, split_number, two_readings
from rulekit.data.unreadable import Unreadable
from rulekit.data.values import is_marker, is_missing, missing_values, read_truth
from rulekit.model.columns import Column
from rulekit.model.notation import MARKERS, DateOrder, DecimalMark

GLANCE = 100  # cells that settle most questions about a column
# A mark that cannot part thousands: it is not before three digits, or it is after four, or after a lone 0.
_PROVES = r"[MARK](\d{0,2}|\d{4,})(\D|$)|\d{4}[MARK]|(^|\D)0[MARK]"


@dataclass
class Clues:
    """What is known of one column of one file, beside its notation. It is kept from batch to batch."""

    decimal: DecimalMark | None = None  # as the user gave it, or as the column's own cells have proved it
    date_order: DateOrder | None = None
    separator: str | None = None  # a semicolon hints at a decimal comma
    remarks: dict[str, dict[str, Any]] = field(default_factory=dict)  # notice code -> details
    met: DecimalMark | None = None  # the mark that the cells were read with, if the notation has none
    other_zone: str | None = None  # a cell that has a time zone where its column has none, or the reverse
    guessed: list[str] = field(default_factory=list)  # parts of the notation that the cells do not prove


def parse_as(column: Column, cells: Cells, clues: Clues) -> pd.Series:
    """The cells in a column's type. Whole numbers are int64, or Int64 with gaps."""
    if column.type == "text":
        return parse_text(cells, column.notation.missing, column.blank_is_category)
    if column.type in ("date", "datetime"):
        values = _dates(column, cells, clues)
    elif column.type == "boolean" and column.above is None:
        values = _each_once(column, cells, clues, _truths)
    else:
        values = _numbers(column, cells, clues)
    return without_code_values(column, values)


def parse_text(cells: Cells, codes: Collection[str] = (), keeps_padding: bool = False) -> pd.Series:
    """The cells as they are, but missing where they are blank or hold a code. An empty cell always is."""
    chunks = []
    for part in cells.parts():
        missing = part.empty() if keeps_padding else pa.array(part.blank())
        chunks.append(part.without(pc.or_(missing, part.spelling(codes)) if codes else missing))
    return pa.chunked_array(chunks).to_pandas()


def without_code_values(column: Column, values: pd.Series) -> pd.Series:
    codes: list[Any] = list(missing_values(column))
    if column.type == "date":
        coded = values.dt.normalize().isin(map(pd.Timestamp, codes)) if codes else None
    else:
        coded = values.isin(codes) if codes else None
    if coded is None or not coded.any():
        return values
    return (values.astype("Int64") if values.dtype.kind == "i" else values).mask(coded)


def _each_once(
    column: Column, cells: Cells, clues: Clues, read: Callable[[list[str]], pd.Series]
) -> pd.Series:
    """Read the distinct texts that are not missing, and spread the results over the rows."""
    known = np.array([not is_missing(column, text) for text in cells.texts], bool)
    values = read([text for text, wanted in zip(cells.texts, known, strict=True) if wanted])
    if known.all():
        return pd.Series(values.array.take(cells.codes))
    _remark_markers(cells.count([text for text in cells.texts if text.strip() and is_marker(text)]), clues)
    if values.dtype.kind in "ib":
        values = values.convert_dtypes()
    return pd.Series(values.array.take(np.where(known, known.cumsum() - 1, -1)[cells.codes], allow_fill=True))


def _remark_markers(rows: int, clues: Clues) -> None:
    if rows:
        clues.remarks.setdefault("markers", {"rows": 0})["rows"] += rows


def _truths(texts: list[str]) -> pd.Series:
    for text in texts:
        if read_truth(text) is None:
            raise Unreadable(text, "is not true or false")
    return pd.Series([read_truth(text) for text in texts], dtype=bool)


def _numbers(column: Column, cells: Cells, clues: Clues) -> pd.Series:
    if cells.typed is not None:
        stored = plain_numbers(cells.blanked(~cells.typed), ".", clues)
        assert stored is not None
        return _merged(stored, _numbers(column, cells.blanked(cells.typed), clues), cells.typed)
    notation = column.notation
    mark = clues.decimal or notation.decimal
    if (
        clues.separator == ";"
        and column.type == "integer"
        and not notation.grouped
        and notation.decimal == "."
    ):
        mark = clues.decimal  # whole numbers showed no mark, so here 1.200 is as likely to be 1200
    if notation.unit is None:
        trusted = mark or clues.separator != ";" or not cells.has_any(b".") or proves_mark(cells, ".")
        if trusted and (numbers := plain_numbers(cells, mark or ".", clues)) is not None:
            if mark is None and cells.has_any(b"."):
                clues.met = "."
            return numbers

    def read(texts: list[str]) -> pd.Series:
        own = mark or _own_mark(texts, clues.separator)
        if clues.separator == ";":
            clues.decimal = own
        if own and not notation.decimal:
            clues.met = own
            if own == "," and cells.has_any(b",."):
                clues.remarks["decimal_comma"] = {}
        numbers = [read_number(text, notation, own) for text in texts]
        if not notation.unit and cells.has_any(b"%"):
            clues.remarks["percent"] = {}
        whole = all(isinstance(number, int) and -(2**63) <= number < 2**63 for number in numbers)
        return pd.Series(numbers, dtype=np.int64 if whole else np.float64)

    return _each_once(column, cells, clues, read)


def _merged(stored: pd.Series, written: pd.Series, typed: np.ndarray) -> pd.Series:
    if not written.count():
        return stored
    if "f" in (stored.dtype.kind, written.dtype.kind):
        return stored.astype(np.float64).where(typed, written.astype(np.float64))
    merged = stored.where(typed, written)
    return merged if merged.hasnans else merged.astype(np.int64)


def _own_mark(texts: list[str], separator: str | None) -> DecimalMark | None:
    """The mark that the cells prove, for a column that learning saw no text of.

    By itself 1.234 is read with a point, except between semicolons. Other cells must never change that.
    """
    found = [(text, written) for text in texts if (written := split_number(text)) and written.is_marked]
    proven = next((mark for _, written in found if (mark := written.proven_mark)), None)
    if proven is None if separator == ";" else proven == ",":
        for text, written in found:
            if written.is_ambiguous and "." in written.digits:
                raise two_readings(text)
    return proven


def proves_mark(cells: Cells, mark: DecimalMark) -> bool:
    parts = (cells.chunks[0][:GLANCE], *cells.chunks)
    return any(pc.match_substring_regex(part, _PROVES.replace("MARK", mark)).true_count for part in parts)


def plain_numbers(cells: Cells, mark: DecimalMark, clues: Clues) -> pd.Series | None:
    """The quick way, for markers and numbers that have no mark but the decimal one. None for other columns."""
    head = cells.chunks[0][:GLANCE].to_pylist()
    if any(text.strip("0123456789+-eE " + mark) and not is_marker(text) for text in head):
        return None
    chunks, markers = [], 0
    for part in cells.parts():
        if (found := _plain_part(part, mark)) is None:
            return None
        chunks.append(found[0])
        markers += found[1]
    _remark_markers(markers, clues)
    if any(chunk.type == pa.float64() for chunk in chunks):
        chunks = [chunk.cast(pa.float64(), safe=False) for chunk in chunks]
    elif any(chunk.null_count for chunk in chunks):
        return pa.chunked_array(chunks).to_pandas(types_mapper=lambda _: pd.Int64Dtype())
    return pd.Series(np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks]), copy=False)


def _plain_part(cells: Cells, mark: DecimalMark) -> tuple[pa.Array, int] | None:
    """The numbers, and how many cells held a marker."""
    if mark == "," and cells.has_any(b"."):
        return None
    if cells.has_any(b" "):
        cells = Cells(pc.ascii_trim(cells.array, " "))
    if mark == ",":
        cells = Cells(pc.replace_substring(cells.array, ",", "."))
    if cells.has_any(b"+") and pc.starts_with(cells.array, "+").true_count:
        cells = Cells(pc.replace_substring_regex(cells.array, r"^\+(\d)", r"\1"))
    blank = cells.empty()
    # Arrow reads nan, inf and 0x1F too, and is slow to fail, so letters are looked for first.
    if not cells.has_any(b"nNxX?#") and (numbers := _cast(cells, blank, cells.has_any(b".eE"))) is not None:
        return numbers, 0
    gaps = pc.is_in(pc.ascii_lower(cells.array), pa.array(MARKERS, TEXT))
    marks = Cells(cells.array.filter(pc.invert(gaps))).content.translate(None, b"0123456789+-")
    if marks.translate(None, b".eE") or (numbers := _cast(cells, gaps, bool(marks))) is None:
        return None
    return numbers, gaps.true_count - blank.true_count


def _cast(cells: Cells, gaps: pa.Array, fractions: bool) -> pa.Array | None:
    try:
        return cells.without(gaps).cast(pa.float64() if fractions else pa.int64())
    except pa.ArrowInvalid:
        return None


def _dates(column: Column, cells: Cells, clues: Clues) -> pd.Series:
    if (moments := plain_dates(cells, column.zoned)) is not None:
        return moments
    notation = column.notation

    def read(texts: list[str]) -> pd.Series:
        if not (clues.date_order or notation.date_order):
            # By itself 01.02.2024 has the day first, and other cells must never change that.
            slashed = (parts for parts in map(split_date, texts) if parts and parts.get("mark") != ".")
            clues.date_order = proven_order(slashed)
        written = {text: read_moment(text, notation, clues.date_order) for text in texts}
        others = (text for text, moment in written.items() if (moment.tzinfo is not None) != column.zoned)
        clues.other_zone = next(others, None)
        moments = [on_clock(moment, column.zoned) for moment in written.values()]
        if not notation.last_year and (years := _short_years(texts, moments)):
            clues.remarks["short_years"] = {"first": min(years), "last": max(years)}
        return pd.Series(moments, dtype="datetime64[us, UTC]" if column.zoned else "datetime64[us]")

    return _each_once(column, cells, clues, read)


def _short_years(texts: list[str], moments: list[datetime]) -> list[int]:
    """The years that were written with two digits."""
    return [moment.year for text, moment in zip(texts, moments, strict=True) if str(moment.year) not in text]


def plain_dates(cells: Cells, zoned: bool) -> pd.Series | None:
    """The quick way, for blanks and ISO dates that all have an offset, or that all have none."""
    kind = pa.timestamp("us", "UTC" if zoned else None)
    try:
        head = Cells(cells.chunks[0][:GLANCE])  # first, because Arrow is slow to fail
        _, *chunks = [part.without(part.empty()).cast(kind) for part in (head, *cells.parts())]
    except pa.ArrowInvalid:
        return None
    moments = pa.chunked_array(chunks).to_pandas().copy()
    return None if moments.min().year < 1 else moments  # Python has no year 0
