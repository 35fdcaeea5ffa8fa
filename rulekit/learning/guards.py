"""Safe defaults and advice for columns that mislead a learner: times, lists in cells, and counts as targets."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from rulekit.data.dates import looks_like_date, split_date
from rulekit.data.screen import holds_lists, named_like_birth, named_like_moment, named_like_quantity
from rulekit.model.columns import Column, Vector, format_value
from rulekit.model.notation import MARKERS, fold
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice
from rulekit.options import Options

YYYYMM, YYYYMMDD = 100, 10_000  # a year, in numbers that are written so
YEAR = {"date": 365, "datetime": 365 * 86_400_000_000}  # in days, and in microseconds
GENERATION_YEARS = 8  # the middle half of people's birth dates spans more, and that of most records less
EPOCH_SECONDS = (8e8, 2.5e9)  # 1995 to 2049
YEARS = (1900, 2100)
MAX_DIGITS = 19  # a code this long may not fit a 64-bit number

_YEAR = r"(?:fy ?)?(?P<year>(?:19|20)\d\d)"
_MONTH_NAME = (
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?"
)
_NAMED_PART = rf"{_MONTH_NAME}|q[1-4]|h[12]|(w|wk|cw|kw|week) ?[0-5]?\d|[mp][01]?\d"
_PERIOD_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/ ._]?({_NAMED_PART})",  # 2023-W32, 2023Q3
        rf"{_YEAR}[-/ ._年][0-5]?\d月?",  # 2023-08, of a month or a week
        rf"({_NAMED_PART})[-/ ._,]*{_YEAR}",  # Aug 2023, Q3 2023
        rf"(0?[1-9]|1[0-2])[-/.]{_YEAR}",  # 08/2023
        rf"({_MONTH_NAME}|q[1-4])[- ']+(?P<year>\d\d)",  # Aug-23
    )
]

FEW_NUMBERS = 5  # up to here, whole numbers are taken for grades or labels
MANY_NUMBERS = 20  # and from here for a count, whatever their name and their rows
TAIL = 10  # a count has values that are this many times rarer than its commonest


def own_times(vectors: Mapping[str, Vector], options: Options) -> frozenset[str]:
    """The columns that say when a row happened. New rows lie later, so a range that is closed never fires again.

    A birth date is not one of them, since new rows have the same birth dates as old ones.
    """
    wanted = set(options.columns_in("include"))
    if (first := vectors.get(str(options.first_split))) is not None and _is_unordered(first.column):
        wanted.add(first.column.name)  # every rule must name some of its values
    return frozenset(name for name, vector in vectors.items() if name not in wanted and _is_own_time(vector))


def _is_unordered(column: Column) -> bool:
    return column.categories is not None and not column.ordered


def _is_own_time(vector: Vector) -> bool:
    column = vector.column
    if named_like_birth(column.name) or not _is_time(vector):
        return False
    if named_like_moment(column.name):
        return True
    low, high = np.quantile(_in_years(vector), [0.25, 0.75])
    return high - low < GENERATION_YEARS


def _in_years(vector: Vector) -> np.ndarray:
    column, values = vector.column, _known(vector)
    if column.categories is None:
        return values / YEAR.get(column.type, YYYYMMDD)
    years = np.array([_year_of(format_value(value)) for value in column.categories], float)[values]
    return years[~np.isnan(years)] if not np.isnan(years).all() else np.zeros(1)


def _year_of(text: str) -> int | None:
    """The year of a date or a period that is written as text; None for any other text."""
    if text.isdecimal():
        return int(text[:4])
    for form in _PERIOD_FORMS:
        if match := form.fullmatch(text.strip()):
            return int(match["year"])
    parts = split_date(text)
    return int(parts["year"]) if parts and looks_like_date(text) else None


def _known(vector: Vector) -> np.ndarray:
    return vector.values if vector.missing is None else vector.values[~vector.missing]


def _is_time(vector: Vector) -> bool:
    """Dates, and times that are written as text or as numbers: 2024-03, 202403, 20240305, seconds since 1970."""
    column, values = vector.column, _known(vector)
    if column.type == "boolean" or not len(values):
        return False
    if column.categories is not None and column.type not in ("date", "datetime"):
        texts = (text for text in map(format_value, column.categories) if fold(text) not in MARKERS)
        if not (first := next(texts, "")).isdecimal():
            return all(not text.isdecimal() and _year_of(text) is not None for text in chain([first], texts))
        codes = [first, *texts]
        if not all(code.isdecimal() and len(code) < MAX_DIGITS for code in codes):
            return False
        values = np.array([int(code) for code in codes])
    if column.type in ("date", "datetime"):
        return True
    low, high = values.min(), values.max()

    def spans_years(unit: int) -> bool:
        return YEARS[0] * unit <= low and high < YEARS[1] * unit

    if not named_like_moment(column.name):
        return spans_years(YYYYMMDD) and _are_days(values)
    if any(EPOCH_SECONDS[0] * unit <= low and high <= EPOCH_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    if column.name.lower() == "year":  # and not the year that a house was built
        return spans_years(1)
    return spans_years(YYYYMM) or spans_years(YYYYMMDD)


def _are_days(numbers: np.ndarray) -> bool:
    """Whether numbers of eight digits all end in a month and a day, as other numbers would not."""
    months, days = numbers // 100 % 100, numbers % 100
    return bool(np.ptp(months)) and bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def advice(rules: RuleSet, vectors: Mapping[str, Vector], options: Options) -> Iterator[Notice]:
    """What a user should know about the target, and about the columns that the rules were learned from."""
    if (middle := _middle_of_count(rules, options)) is not None:
        yield Notice("count_target", rules.target.name, {"classes": len(rules.classes), "middle": middle})
    for column in rules.columns:
        if column.name not in options.columns_in("include") and holds_lists(column):
            yield Notice("lists_as_categories", column.name)
    for column in rules.used_columns:
        if _tests_values(rules, column) and _is_time(vectors[column.name]):
            yield Notice("ages", column.name)


def unnamed_periods(rules: RuleSet, one_sided: frozenset[str]) -> Iterator[Notice]:
    """The times that are held as categories. With no order they have no open side, so a list names none of them."""
    for column in () if rules.exclusive else rules.columns:
        if column.name in one_sided and _is_unordered(column) and not _tests_values(rules, column):
            yield Notice("periods", column.name)


def _tests_values(rules: RuleSet, column: Column) -> bool:
    tests = (test for rule in rules.rules for test in rule.conditions if test.column == column.name)
    return any(test.op not in ("is missing", "is not missing") for test in tests)


def _middle_of_count(rules: RuleSet, options: Options) -> int | None:
    """The median of a target that looks like a count, or None."""
    target, totals = rules.target, np.array(rules.totals)
    numbers = [value for value in rules.classes if isinstance(value, int | float) and value == int(value)]
    declared = target.declared or target.ordered or target.name in options.columns_in("categorical")
    if declared or len(numbers) < len(rules.classes) or len(numbers) <= FEW_NUMBERS:
        return None
    has_tail = totals.max() >= TAIL * totals.min() and numbers[-1] - numbers[0] < 3 * len(numbers)
    if not (len(numbers) >= MANY_NUMBERS or has_tail or named_like_quantity(target.name)):
        return None
    return int(numbers[min(int(np.searchsorted(totals.cumsum(), totals.sum() / 2)), len(numbers) - 2)])
