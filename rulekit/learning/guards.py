"""Safe defaults and advice for columns that mislead a learner: times, lists in cells, and counts as targets."""

from collections.abc import Iterator, Mapping

import numpy as np

from rulekit.data.dates import looks_like_date
from rulekit.data.screen import holds_lists, named_like_birth, named_like_moment, named_like_quantity
from rulekit.learning.validation.periods import PERIOD_TEXT
from rulekit.model.columns import Column, Vector
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice
from rulekit.options import Options

YYYYMM, YYYYMMDD = 100, 10_000  # a year, in numbers that are written so
YEAR = {"date": 365, "datetime": 365 * 86_400_000_000}  # in days, and in microseconds
GENERATION_YEARS = 8  # the middle half of people's birth dates spans more, and that of most records less
EPOCH_SECONDS = (8e8, 2.5e9)  # 1995 to 2049
YEARS = (1900, 2100)

FEW_NUMBERS = 5  # up to here, whole numbers are taken for grades or labels
MANY_NUMBERS = 20  # and from here for a count, whatever their name and their rows
TAIL = 10  # a count has values that are this many times rarer than its commonest


def own_times(vectors: Mapping[str, Vector], options: Options) -> frozenset[str]:
    """The columns that say when a row happened. New rows lie later, so a range that is closed never fires again.

    A birth date is not one of them, since new rows have the same birth dates as old ones.
    """
    included = options.columns_in("include")
    return frozenset(
        name for name, vector in vectors.items() if name not in included and _is_own_time(vector)
    )


def _is_own_time(vector: Vector) -> bool:
    column = vector.column
    if column.categories is not None or named_like_birth(column.name) or not _is_time(vector):
        return False
    if named_like_moment(column.name):
        return True
    low, high = np.quantile(_known(vector), [0.25, 0.75])
    return (high - low) / YEAR.get(column.type, YYYYMMDD) < GENERATION_YEARS


def _known(vector: Vector) -> np.ndarray:
    return vector.values if vector.missing is None else vector.values[~vector.missing]


def _is_time(vector: Vector) -> bool:
    """Dates, and times that are written as text or as numbers: 2024-03, 202403, 20240305, seconds since 1970."""
    column = vector.column
    if column.type == "text":
        return all(map(_is_time_text, map(str, column.categories or ())))
    if column.categories is not None or not len(values := _known(vector)):
        return False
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


def _is_time_text(text: str) -> bool:
    return not text.isdecimal() and (bool(PERIOD_TEXT.fullmatch(text)) or looks_like_date(text))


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
