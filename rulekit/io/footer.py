"""Totals and remarks below a table, told from its last rows of data."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from rulekit.data.numbers import looks_numeric, split_number
from rulekit.data.values import is_marker
from rulekit.io.header import filled_places
from rulekit.io.rows import Rows

MAX_FOOTER_ROWS = 10
_ROUNDING = 0.005  # the share by which a printed total may miss the sum of printed cells
_WORDS = "totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計"
_TOTAL = re.compile(_WORDS, re.IGNORECASE)  # this much may be a value too, such as the brand Total
_LABEL = re.compile(
    rf"(grand |sub-? ?)?({_WORDS})( general| général)?\s?[:：]?\s?(\(.*\d.*\))?", re.IGNORECASE
)
_STATISTIC = re.compile(
    r"(average|avg|mean|median|min(imum)?|max(imum)?|count|mittelwert|durchschnitt|moyenne|平均值?)\.?\s?[:：]?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(sources?|notes?|quelle|注|备注|来源|数据来源)\s?[:：]|(generated|exported|printed|created) (on|by|at|from)\b"
    r"|\(?\d[\d,]* (rows?|records?)( affected| selected)?\)?\.?$|[*#] |©|```|end of (report|file|data)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w.-]+", re.ASCII)


def footer_start(rows: Rows, width: int, whole: bool, scoring: bool, is_known: Callable[[str], bool]) -> int:
    """The position of the footer's first row, or len(rows). `whole` says that no rows came before these.

    In scoring, a row that may be data is never taken for a footer, nor is one that begins with a known value.
    """
    first = max(1, len(rows) - MAX_FOOTER_ROWS)
    start, has_total = len(rows), False
    if width == 1:
        return start
    for at in reversed(range(first, len(rows))):
        [row] = rows[at : at + 1].written()
        if not (filled := filled_places(row)):
            continue
        label, above = row[filled[0]].strip(), rows[:at]
        if is_known(label):
            break
        if len(filled) == 1 and not _LABEL.fullmatch(label):
            after_gap = rows.lines[at] - rows.lines[at - 1] > 1 or rows[at - 1 : at].blank_from(0)[0]
            if _is_remark(label, len(row) == 1, after_gap, scoring):
                start = at
        elif _STATISTIC.fullmatch(label) and _labels_numbers(row, above):
            # Max may be a name and Average a grade, so these need a total beside them, or their figures.
            if has_total or (not scoring and _are_means(row, above)):
                start = at
        elif (
            _LABEL.fullmatch(label) and _labels_numbers(row, above) and _is_total(row, above, whole, scoring)
        ):
            start, has_total = at, True
        else:
            break
    # Empty rows between the table and its footer belong to neither.
    while 1 < start < len(rows) and rows[start - 1 : start].blank_from(0)[0]:
        start -= 1
    return start


def _is_remark(text: str, alone: bool, after_gap: bool, scoring: bool) -> bool:
    """`alone` says that its line has no separators. A lone word may be a row that was cut short."""
    if _REMARK.match(text):
        return True
    if _WORD.fullmatch(text):
        return False
    return (alone and after_gap) if scoring else (alone or after_gap)


def _labels_numbers(row: list[str], above: Rows) -> bool:
    """Whether a row has only numbers after its first cell, and that cell is no category of the rows above."""
    place, *others = filled_places(row)
    if max([place, *others]) >= above.table.num_columns:
        return False
    if not all(looks_numeric(row[other]) or is_marker(row[other]) for other in others):
        return False
    return not pc.any(pc.equal(above.table.column(place), row[place])).as_py()


def _are_means(row: list[str], above: Rows) -> bool:
    """Whether each number is the mean of those above it, as rounded, and one is not a value of its column."""
    is_new = False
    for place in filled_places(row)[1:]:
        cell, numbers = _number(row[place]), _numbers(above, place)
        if cell is None or not len(numbers):
            continue
        decimals = len(re.split("[.,]", row[place] + ".")[1])
        if abs(cell - numbers.mean()) > 10.0**-decimals / 2 + _ROUNDING * abs(cell):
            return False
        is_new |= cell not in numbers
    return is_new


def _is_total(row: list[str], above: Rows, whole: bool, scoring: bool) -> bool:
    place, *others = filled_places(row)
    label = row[place].strip()
    if not _TOTAL.fullmatch(label) or len(_numbers(above, place)) > len(above) / 2:
        return True  # no value is written like this, or stands among numbers
    if any(_is_sum(row[other], _numbers(above, other), whole) for other in others):
        return True
    # A row to learn from has a class, and most often all the cells that the other rows have.
    return not scoring and len(others) + 1 < min(map(len, map(filled_places, above[-50:].written())))


def _numbers(rows: Rows, place: int) -> np.ndarray:
    found = (_number(text) for text in rows.table.column(place).to_pylist())
    return np.array([number for number in found if number is not None], float)


def _number(text: str) -> float | None:
    if (written := split_number(text)) is None or not (written.fits(".") or written.fits(",")):
        return None
    return written.value(written.proven_mark or ".")


def _is_sum(text: str, numbers: np.ndarray, whole: bool) -> bool:
    """Whether a cell is the sum of the numbers above it, and too large to be one of them."""
    total = _number(text)
    if total is None or np.count_nonzero(numbers) < 2 or abs(total) <= np.abs(numbers).max():
        return False
    if whole and abs(total - numbers.sum()) <= _ROUNDING * abs(total):
        return True
    # With earlier batches, filtered rows or thousands marks, the sum is not known. It is still far out of range.
    return len(numbers) >= 20 and abs(total) >= max(abs(numbers.sum()) / 2, 5 * np.abs(numbers).max())
