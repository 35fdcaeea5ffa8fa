"""The type that a column of text can take in Parquet or Excel without a value merged, rounded or misread."""

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.cells import TEXT

_WHOLE = r"-?(0|[1-9]\d*)"
_DAY = r"\d{4}-\d\d-\d\d"
_SURE_DIGITS = 15  # a double keeps every decimal of this many

# A style writes each value in one way only, so 1.10 and 1.1 share none, and 007 has none.
_STYLES: list[tuple[pa.DataType, str]] = [
    (pa.int64(), r"0|-?[1-9]\d*"),
    (pa.float64(), rf"{_WHOLE}(\.\d*[1-9])?(e[-+]\d+)?"),
    (pa.float64(), rf"{_WHOLE}\.(0|\d*[1-9])|-?[1-9](\.\d*[1-9])?e[-+]\d+"),
    *((pa.float64(), rf"{_WHOLE}\.\d{{{places}}}") for places in range(1, 10)),
    (pa.date32(), _DAY),
    (pa.timestamp("us"), rf"{_DAY}( \d\d:\d\d:\d\d(\.\d{{3}}|\.\d{{6}})?)?"),
    (pa.timestamp("us"), rf"{_DAY}T\d\d:\d\d:\d\d(\.\d{{3}}|\.\d{{6}})?"),
    *((pa.bool_(), words) for words in ("true|false", "True|False", "TRUE|FALSE")),
]


class LosslessType:
    """The styles that all cells so far are written in."""

    def __init__(self, point_is_decimal: bool) -> None:
        self._styles = [style for style in _STYLES if point_is_decimal or style[0] != pa.float64()]
        self._empty = True

    def see(self, cells: pa.Array) -> None:
        filled = cells.filter(pc.greater(pc.binary_length(cells), 0))
        if len(filled) and self._styles:
            self._empty, first = False, filled[0].as_py()
            self._styles = [
                (kind, pattern)
                for kind, pattern in self._styles
                if re.fullmatch(pattern, first) and _all_fit(filled, kind, pattern)
            ]

    @property
    def type(self) -> pa.DataType:
        return self._styles[0][0] if self._styles and not self._empty else TEXT


def _all_fit(cells: pa.Array, kind: pa.DataType, pattern: str) -> bool:
    if pc.match_substring_regex(cells, f"^({pattern})$").false_count:
        return False
    try:
        values = cells.cast(kind)
    except pa.ArrowInvalid:
        return False
    if kind != pa.float64():
        return True
    long = pc.or_(pc.greater(pc.binary_length(cells), _SURE_DIGITS), pc.match_substring(cells, "e"))
    doubtful = cells.filter(long).filter(pc.not_equal(values.filter(long).cast(TEXT), cells.filter(long)))
    return all(Decimal(text) == Decimal(repr(float(text))) for text in doubtful.to_pylist())
