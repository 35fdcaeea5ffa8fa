"""The groups that `by` makes: a month for each date, and otherwise one for each value."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from math import inf, isnan

import numpy as np
import pandas as pd

from rulekit.data.conform import conform_series
from rulekit.data.dates import looks_like_date, read_iso
from rulekit.data.encode import as_categories, encode_series
from rulekit.errors import DataError
from rulekit.model.columns import Column, Value, Vector, format_value
from rulekit.model.notation import MARKERS, PADDING, Notation, fold

MAX_GROUPS = 1000
MAX_KEYS = 40_000  # dates that are written as text are told apart by day until all have been seen
NO_VALUE = "(missing)"

_TIME_OF_DAY = r"(?:T|,? +)\d\d?:\d\d.*$"
_OFFSET = re.compile(r":\d\d(\.\d+)? ?[-+]\d\d(:?\d\d)?$")
_MONTH_FORMS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y", "%b-%Y", "%B %Y")
_DAY_NUMBER = re.compile(r"(19|20)\d{6}")  # 20240305
_PERIOD = re.compile(r"\d{4}[-/ ]?(0[1-9]|1[0-2]|[QqHh][1-4]|[Ww]\d\d)|(19|20)\d\d")


class Groups:
    """Numbers each row's key batch by batch. Only at the end is it known which keys make one group."""

    def __init__(self, name: str, date_order: str | None = None) -> None:
        self.name, self._date_order = name, date_order
        self._keys: dict[str | None, int] = {}

    def number(self, series: pd.Series) -> np.ndarray:
        vector = encode_series(self.name, series)  # in UTC if it has a zone, as an engine holds it
        column, codes, _ = as_categories(_first_of_month(vector))
        keys = _without_time([_key(value) for value in column.categories or ()])
        used = np.flatnonzero(np.bincount(codes.astype(np.intp) + 1))
        numbers = np.zeros(len(keys) + 1, np.intp)
        for code in used.tolist():
            numbers[code] = self._keys.setdefault(keys[code - 1] if code else None, len(self._keys))
            if len(self._keys) > MAX_KEYS:
                raise self.too_many()
        return numbers[codes.astype(np.intp) + 1]

    def settle(self) -> tuple[dict[str, list[int]], bool]:
        """Each group's label and the numbers of its keys, in order; and whether the groups are periods."""
        texts = [key for key in self._keys if key is not None]
        labels = dict(zip(texts, self._months(texts) or _spelled_alike(texts), strict=True))
        groups: dict[str, list[int]] = {}
        for key, number in self._keys.items():
            groups.setdefault(labels.get(key or "") or NO_VALUE, []).append(number)
        if len(groups) > MAX_GROUPS:
            raise self.too_many()
        named = [label for label in groups if label != NO_VALUE]
        periods = bool(named) and all(map(_PERIOD.fullmatch, named))
        return {label: groups[label] for label in sorted(groups, key=_order)}, periods

    def too_many(self) -> DataError:
        return DataError(
            f"{self.name!r} has too many values to group by. Choose a column of dates, or one with at most "
            f"{MAX_GROUPS:,} values."
        )

    def _months(self, texts: Sequence[str]) -> list[str | None] | None:
        """The month of each text, if they are dates."""
        if not _are_dates(texts):
            return _named_months(texts)
        readings = []
        for order in [self._date_order] if self._date_order else ["dmy", "mdy"]:
            column = Column(self.name, "date", notation=Notation(date_order=order))  # type: ignore[arg-type]
            try:
                _, days, missing = conform_series(column, pd.Series(texts, dtype=object))
            except DataError as error:
                refusal = error
                continue
            months = days.astype("datetime64[D]").astype("datetime64[M]").astype(str).astype(object)
            readings.append((months if missing is None else np.where(missing, "", months)).tolist())
        if not readings:
            raise refusal
        if readings[0] != readings[-1]:
            raise DataError(
                f"The dates in {self.name!r} may have the day or the month first. "
                "Give date_order (--date-order) as dmy or mdy."
            )
        return readings[0]


def _named_months(texts: Sequence[str]) -> list[str | None] | None:
    """The month of each text, if all are written in one way such as 3/2024, which does not sort as time does."""
    known = [text for text in texts if fold(text) not in MARKERS]
    for form in ["%Y%m%d"] if all(map(_DAY_NUMBER.fullmatch, known)) else _MONTH_FORMS:
        try:
            months = {text: datetime.strptime(text, form).isoformat()[:7] for text in known}
        except ValueError:
            continue
        if months and all(month.startswith(("19", "20")) for month in months.values()):
            return [months.get(text) for text in texts]
    return None


def _first_of_month(vector: Vector) -> Vector:
    column, values, missing = vector
    if column.type not in ("date", "datetime") or column.categories is not None:
        return vector
    months = values.astype("datetime64[D]" if column.type == "date" else "datetime64[us]").astype(
        "datetime64[M]"
    )
    return Vector(Column(column.name, "date"), months.astype("datetime64[D]").view(np.int64), missing)


def _key(value: Value) -> str:
    return value.isoformat()[:10] if isinstance(value, date) else format_value(value).strip(PADDING)


def _are_dates(texts: Sequence[str]) -> bool:
    known = [text for text in texts if fold(text) not in MARKERS]
    return bool(known) and all(map(looks_like_date, known))


def _without_time(keys: list[str]) -> list[str]:
    if not _are_dates(keys[:20]):
        return keys
    return pd.Series(map(_in_utc, keys)).str.replace(_TIME_OF_DAY, "", regex=True).tolist()


def _in_utc(text: str) -> str:
    moment = read_iso(text) if _OFFSET.search(text) else None
    if moment is None or moment.year in (date.min.year, date.max.year):  # those may have no time in UTC
        return text
    return moment.astimezone(UTC).date().isoformat()


def _spelled_alike(texts: Sequence[str]) -> list[str | None]:
    """One spelling for texts that differ only in letter case."""
    spelling = {fold(text): text for text in sorted(texts, key=lambda text: (text.istitle(), text))}
    return [spelling[fold(text)] for text in texts]


def _order(label: str) -> tuple[bool, float, str]:
    """Numbers by size, then words, and the rows with no value last."""
    try:
        size = float(label)
    except ValueError:
        size = inf
    return label == NO_VALUE, inf if isnan(size) else size, label.casefold()
