"""Which of a file's first rows holds the names of its columns."""

from collections.abc import Sequence

import numpy as np

from rulekit.data.dates import looks_like_date
from rulekit.data.numbers import looks_numeric, split_number
from rulekit.data.spellings import match_names
from rulekit.data.values import is_marker

MAX_TITLE_ROWS = 30


def filled_places(row: list[str]) -> list[int]:
    return [place for place, cell in enumerate(row) if cell.strip()]


def extent(row: list[str]) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def find_header(rows: list[list[str]], after_gap: np.ndarray, needed: Sequence[str]) -> int:
    """The first row that names the needed columns, or else the first that spans the table.

    `after_gap` holds the positions of the rows that follow an empty one.
    """
    top = rows[:MAX_TITLE_ROWS]
    widths = [len(filled_places(row)) for row in top]
    usual = sorted(widths)[len(widths) * 3 // 4]
    spanning = [at for at, width in enumerate(widths) if 2 * width > usual or _is_indexed(top[at], usual)]
    for at in spanning if needed else ():
        if len(match_names(needed, top[at])) == len(needed):
            return at
    first = spanning[0]
    sparse_names = extent(top[first - 1]) >= usual and not _could_name(top[first], rows[first + 1 :])
    if first and (sparse_names or all(map(looks_numeric, top[first]))):
        return first - 1  # this row is data already
    # Group names or export details can fill much of a row. The names fill more, or start a new block.
    for at in range(first + 1, len(top) - 1):
        if any(map(looks_numeric, top[at])) and widths[at] >= max(usual, 3):
            break
        fuller = widths[at] > max(widths[:at])
        if (fuller or (at in after_gap and _starts_table(rows, at))) and _could_name(top[at], rows[at + 1 :]):
            return at
    return first


def is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row that would be the header is more like the rows below it than like their names."""
    below = [other for other in below if other != row and len(other) >= len(row)]
    columns = [[other[place] for other in below if not is_marker(other[place])] for place in range(len(row))]
    named = [
        (cell, column) for cell, column in zip(row, columns, strict=True) if column and not is_marker(cell)
    ]
    measured = [cell for cell, column in named if all(map(_is_measure, column))]
    recurring = [cell in column for cell, column in named if not all(map(_is_measure, column))]
    if not measured:
        return len(row) > 1 and len(below) > 2 and 2 * sum(recurring) > len(recurring)
    return all(map(_is_measure, measured)) and (any(recurring) or not _is_series(measured))


def _is_measure(cell: str) -> bool:
    """Not one with a unit, since names such as 1st and 30d look like that."""
    number = split_number(cell)
    return number.unit in (None, "%") if number else looks_like_date(cell)


def _is_series(names: list[str]) -> bool:
    """Whether numbers or dates that head their columns count them off, as 0, 1, 2 or years do."""
    if all(map(looks_like_date, names)):
        return len(set(names)) > 1
    try:
        numbers = np.array([float(name) for name in names])
    except ValueError:
        return False
    steps = np.diff(numbers)
    counting = numbers[0] in (0, 1) and (steps == 1).all()
    if counting or ((numbers >= 1900) & (numbers <= 2100)).all():
        return bool(steps.all())
    return len(steps) > 1 and bool((steps > 0).all() and (np.allclose(steps, steps[0]) or len(steps) > 6))


def _starts_table(rows: list[list[str]], at: int) -> bool:
    """Whether values repeat below this row, and none of those above it is among them."""
    below = [(place, row[place]) for row in rows[at + 1 :] for place in filled_places(row)]
    above = {(place, row[place]) for row in rows[:at] for place in filled_places(row)}
    return (
        len(set(below)) < 0.8 * len(below) and above.isdisjoint(below) and not any(map(is_marker, rows[at]))
    )


def _is_indexed(row: list[str], width: int) -> bool:
    """A header whose first column has no name, as pandas and R write it."""
    return filled_places(row) == list(range(1, width))


def _could_name(row: list[str], below: list[list[str]]) -> bool:
    """Names are not numbers, and do not come up again in their columns."""
    filled = filled_places(row)
    repeats = (other[place] == row[place] for other in below for place in filled if place < len(other))
    return not any(map(looks_numeric, row)) and not any(repeats)
