"""Rows inside a table that hold the sums of the rows above them, told from data by adding those up."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from rulekit.data.cells import Cells
from rulekit.data.numbers import looks_numeric, split_number
from rulekit.data.parse import Clues, plain_numbers, proves_mark
from rulekit.data.values import is_marker
from rulekit.io.rows import Rows, stacked
from rulekit.model.notation import DecimalMark

FIRST_ROWS = 10_000  # searching costs time, so it goes on only if these have a label
LABEL_COLUMNS = 4  # a label stands in one of the first columns
MAX_CARRIED = 100_000  # rows of a group that are kept from one batch to the next
MAX_LEVELS = 20  # earlier subtotals at which a wider group may begin
MAX_MISSES = 5  # a label that has failed this much more often than it has added up is a value
MAX_TRIALS = 100  # the same for all labels together, before the search is given up

_WORDS = ("total", "totaal", "sum", "gesamt", "ergebnis", "小计", "小計", "合计", "合計", "汇总")
_WORD = "(sub-? ?|sous-)?(totals?|totale|totaal)|sum|(zwischen)?summe|gesamt|ergebnis"
_LABEL = rf"(?i)^\s*({_WORD})\b|\b({_WORD})\s*:?\s*$|小计|小計|合计|合計|汇总"
# No brand is called this.
_SUBTOTAL = re.compile(r"(sub-? ?|sous-)total|zwischensumme|小计|小計", re.IGNORECASE)


class Subtotals:
    """Takes a file's batches in order. Later ones are searched only if the first has a subtotal."""

    def __init__(self, is_known: Callable[[str], bool]) -> None:
        """`is_known` tells a category of the rules, which is never a label."""
        self._is_known = is_known
        self._searching, self._found = True, False
        self._open: Rows | None = None  # the rows since the last subtotal

    def among(self, batch: Rows) -> np.ndarray:
        """The positions of the batch's subtotals."""
        if self._searching and not self._found:
            self._searching = bool(_labels(batch[:FIRST_ROWS]))
        if not self._searching:
            return np.array([], np.intp)
        rows = batch if self._open is None else stacked([self._open, batch])
        carried = len(rows) - len(batch)
        labels = {at + carried: label for at, label in _labels(batch).items() if not self._is_known(label)}
        found = self._search(rows, labels) if labels else []
        self._searching = self._found = self._found or bool(found)
        self._open = rows[found[-1] + 1 if found else 0 :][-MAX_CARRIED:] if self._found else None
        return np.array(found, np.intp) - carried

    def _search(self, rows: Rows, labels: dict[int, str]) -> list[int]:
        numbers = cache(partial(_numbers, rows))
        proven = {labels[at] for at in _adding_up(rows, labels, numbers, strictly=True)}
        if not (proven or self._found):
            return []
        # Among many rows of the brand Total, one may be a sum by chance.
        sums = Counter(labels[at] for at in _adding_up(rows, labels, numbers, strictly=False))
        values = {label for label, met in Counter(labels.values()).items() if 2 * sums[label] <= met}
        if not self._found and values >= proven:
            return []
        labels = {at: label for at, label in labels.items() if label not in values}
        return _adding_up(rows, labels, numbers, strictly=False)


def _labels(rows: Rows) -> dict[int, str]:
    """By the position of its row, each cell that may be a label."""
    labels: dict[int, str] = {}
    for place in range(min(LABEL_COLUMNS, rows.table.num_columns)):
        cells = rows.cells(place)
        content = cells.content.lower()
        if any(word.encode() in content for word in _WORDS):
            matching = pc.match_substring_regex(cells.array, _LABEL)
            positions = np.flatnonzero(np.asarray(matching)).tolist()
            labels = dict(zip(positions, cells.array.filter(matching).to_pylist(), strict=True)) | labels
    return dict(sorted(labels.items()))


def _adding_up(
    rows: Rows, labels: dict[int, str], numbers: Callable[[int], np.ndarray], strictly: bool
) -> list[int]:
    """Once a table is known to have subtotals, less proof will do, as for a group of one row."""
    found: list[int] = []
    misses: Counter[str] = Counter()
    for previous, at in pairwise([-1, *labels]):
        label = labels[at]
        if strictly and misses.total() >= MAX_TRIALS:
            break
        if at == 0 or misses[label] >= MAX_MISSES:
            continue
        # A wider group, such as a country's after those of its towns, begins at an earlier subtotal.
        ends = sorted({-1, previous, *found[-MAX_LEVELS:]}, reverse=True)
        groups = (np.setdiff1d(np.arange(end + 1, at), found, assume_unique=True) for end in ends)
        if _is_subtotal(rows, at, label, groups, numbers, strictly):
            found.append(at)
            misses[label] -= 1
        else:
            misses[label] += 1
    return found


def _is_subtotal(
    rows: Rows,
    at: int,
    label: str,
    groups: Iterable[np.ndarray],
    numbers: Callable[[int], np.ndarray],
    strictly: bool,
) -> bool:
    """Each of `groups` has the positions of rows that this one may sum up."""
    is_named = bool(_SUBTOTAL.search(label))
    if is_named and not strictly:
        return True
    above, row = rows[at - 1 : at + 1].written()
    cells = {place: cell for place, cell in enumerate(row[: rows.table.num_columns]) if cell != label}
    figures = [place for place, cell in cells.items() if looks_numeric(cell)]
    # Adding up is the slow part, and most records could not pass even if all their figures were sums.
    if not figures or not (is_named or _is_no_record(cells, above, figures, figures)):
        return False
    for group in groups:
        sums = [place for place in figures if _is_sum(numbers(place)[at], numbers(place)[group])]
        telling = [
            place for place in sums if np.count_nonzero(numbers(place)[group]) > (1 if strictly else 0)
        ]
        if telling and (is_named or _is_no_record(cells, above, sums, telling)):
            return True
    return False


def _is_no_record(
    cells: dict[int, str], above: list[str], sums: Collection[int], telling: Collection[int]
) -> bool:
    """Whether more than one sum speaks against a row: it lacks a cell, or it holds little but sums."""
    others = {place: cell for place, cell in cells.items() if place not in sums}
    filled_above = {place for place, cell in enumerate(above) if not is_marker(cell)}
    if any(is_marker(cell) and place in filled_above for place, cell in others.items()):
        return True
    words = [place for place, cell in others.items() if not is_marker(cell) and not looks_numeric(cell)]
    if any(place > min(sums) for place in words):  # such as a class; words before the figures name the group
        return False
    return len(telling) > 1 or all(map(is_marker, others.values()))


def _is_sum(total: float, parts: np.ndarray) -> bool:
    """Printed fractions were rounded, so they may miss their printed sum by a little."""
    is_whole = total % 1 == 0 and not (parts % 1).any()
    return bool(abs(total - parts.sum()) <= (0 if is_whole else 0.001 * abs(total)))


def _numbers(rows: Rows, place: int) -> np.ndarray:
    """A column's cells as numbers, with 0 for those that are none."""
    cells = Cells(rows.table.column(place))
    is_plain = not cells.has_any(b".") or proves_mark(cells, ".")
    if is_plain and (plain := plain_numbers(cells, ".", Clues())) is not None:
        return np.nan_to_num(plain.to_numpy(np.float64, na_value=0), posinf=0, neginf=0)
    written = [split_number(text) for text in cells.texts]
    # Where nothing proves a decimal mark, the marks part thousands.
    unused: DecimalMark = "." if cells.has_any(b",") else ","
    mark = next((each.proven_mark for each in written if each and each.proven_mark), unused)
    values = [each.value(mark) if each and each.fits(mark) else 0 for each in written]
    return np.nan_to_num(np.array(values, np.float64), posinf=0, neginf=0)[cells.codes]
