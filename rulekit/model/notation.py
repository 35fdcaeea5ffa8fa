"""How a column's cells are written. Learning settles it, the rule file saves it, and all scoring applies it.

The specification, for a cell of any column:

1. A null or a NaN is missing. So is an empty cell of a file.
2. Text that is blank (nothing but PADDING) is missing, unless the column has a blank category.
3. Text is missing if its `fold` is that of a code in `missing`. So is a number or a date that equals such a
   code, however it is written. In a column that is not text, so are the MARKERS.
4. In a text column, the cell is compared by `Column.key`: its `fold`, or itself if the column is exact.
5. In any other column, a typed cell is taken as it is. Text is trimmed and read by the notation, and text that
   contradicts the notation is an error. `rulekit.data.values.read_cell` does so for one cell.
   - A number has `decimal` as its decimal mark. The other mark, spaces or apostrophes may group its thousands.
     It must have the `unit`, and may have the `currency`. The unit % makes it a fraction: 5% is 0.05.
   - Where `decimal` is None, learning saw no text that settled it. A number as programs write it has a point.
     Other text, with a percent sign or a currency too, is read only where it has one reading.
   - ISO 8601 dates and named months are always read. 01/02/2024 follows `date_order`, and is an error without
     one. A year of two digits is the latest that ends in them, up to `last_year` or else this year.
6. A float32 stands for the decimal that it prints as: 0.2, and not 0.20000000298. If the column was learned from
   float32, every number is first rounded to one, which comes to the same as comparing it with `Column.bound`.

An export that cannot read some text must stop with an error. It must never give that text another value.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

PADDING = " \t\r\n\xa0\u3000"  # with the no-break space and the ideographic space

# As folded. These mean "missing" among numbers, dates and booleans. Among words they are words.
MARKERS = frozenset(
    {
        "",
        "?",
        "-",
        "--",
        "–",
        "—",
        ".",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "<na>",
        "null",
        "none",
        "nil",
        "\\n",
    }
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
UNKNOWN = "?"  # the one marker that is missing among words too, as it is throughout this field's own data

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
# single: learned from float32. stored: a float32 is widened bit for bit, as format 1 files were learned.
Precision = Literal["double", "single", "stored"]


@dataclass(frozen=True)
class Notation:
    decimal: DecimalMark | None = None
    unit: str | None = None  # follows each number: % or kg
    currency: str | None = None  # $ or EUR, before or after a number
    grouped: bool = False  # learning saw thousands marks; Python reads them either way
    date_order: DateOrder | None = None
    last_year: int | None = None  # the latest that two digits can mean
    missing: tuple[str, ...] = ()  # codes for missing, as they are written
    exact: bool = False  # letter case and padding tell categories apart
    precision: Precision = "double"


def fold(text: str) -> str:
    """Text without padding, and with each letter by itself in lower case.

    Libraries differ on two letters, so those are spelled out. Nothing else changes: ß is not ss, nor é e.
    """
    return text.strip(PADDING).replace("İ", "i").lower().replace("ς", "σ")


def as_printed(singles: np.ndarray) -> np.ndarray:
    """Float32 values as the doubles that their shortest decimals mean. Printing each would take far longer."""
    printed = singles.astype(np.float64)
    rows = np.flatnonzero(np.isfinite(printed) & (printed != 0))
    places = 5 - np.floor(np.log10(np.abs(printed[rows]))).astype(np.intp)  # that leave six digits
    extreme = np.abs(places) + 3 >= len(_POWERS)
    printed[rows[extreme]] = singles[rows[extreme]].astype(str).astype(np.float64)
    rows, places = rows[~extreme], places[~extreme]
    for _ in range(4):  # nine digits tell all float32 values apart
        up, down = _POWERS.take(places, mode="clip"), _POWERS.take(-places, mode="clip")
        rounded = np.rint(printed[rows] * up / down) * down / up
        enough = rounded.astype(np.float32) == singles[rows]
        printed[rows[enough]] = rounded[enough]
        rows, places = rows[~enough], places[~enough] + 1
    return printed


def single_bound(threshold: float) -> float:
    """The greatest double that is at most the threshold once it is rounded to a float32 and printed."""
    if abs(threshold) >= float(np.finfo(np.float32).max) / 2:
        return threshold
    below = np.array([threshold], np.float32)
    if as_printed(below)[0] > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    halfway = (float(below[0]) + float(np.nextafter(below, np.float32(np.inf))[0])) / 2
    return halfway if np.float32(halfway) == below[0] else float(np.nextafter(halfway, -np.inf))


_POWERS = np.array([float(10**exponent) for exponent in range(23)])  # those that a double holds exactly
