"""Columns that name a row rather than describe it. They fit the learning rows and no others."""

import re
from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd

from rulekit.model.columns import Column, Vector

FEW_ROWS = 8  # below this, any column may be all distinct by chance
ENOUGH_ROWS = 20  # from here, text that never repeats needs no telling name
RUN_ROWS = 50  # from here, neither do whole numbers that fill their range and never repeat
MANY_VALUES = 100
PROSE_WORDS = 5  # words in the average value

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|#")
_KEY = re.compile(
    r"(^|.* )(id|uid|uuid|guid|key|pk|identifier|ssn)( .*|$)"
    r"|(^|.* )(no|nr|num|number|code|ref|reference|index|idx|row|seq|serial|phone|account|#)$"
    r"|(user|customer|cust|client|member|order|account|row|record|patient|person|product|item)(id|no|num)$"
    r"|unnamed$|.*(nummer|编号|序号|编码|学号|工号|账号|单号|番号)$"
)
_QUANTITY = re.compile(
    r"\b(age|year|month|week|day|hour|minute|second|time|tenure|duration|income|salary|amount|price|cost"
    r"|balance|revenue|spend|score|value|size|weight|height|length|distance|temperature|count|total)s?\b"
)
_VARIABLE = re.compile(r"[xyz]_?\d*")
_DECIMAL = re.compile(r"\n *-?\d*\.\d+ *(?=\n)")


def screen(vector: Vector) -> str | None:
    """The code of the notice that says why a column is left out; None if it stays."""
    column, values, missing = vector
    if column.type not in ("text", "integer"):
        return None
    if column.categories is not None and len(column.categories) < FEW_ROWS:
        return None
    known = values if missing is None else values[~missing]
    if not len(known):
        return None
    if column.categories is not None:
        return screen_categories(column, np.bincount(known))
    span = int(known.max()) - int(known.min()) + 1
    return "identifier" if is_key(column.name, len(known), span, lambda: len(pd.unique(known))) else None


def screen_categories(column: Column, counts: np.ndarray) -> str | None:
    """As `screen`, from the rows of each category."""
    distinct = np.count_nonzero(counts)
    if column.ordered or distinct < (FEW_ROWS if named_like_key(column.name) else ENOUGH_ROWS):
        return None
    # One filler, such as "none" or an empty string, must not hide that the rest never repeats.
    if distinct / (counts.sum() - counts.max() + 1) <= (0.6 if distinct >= MANY_VALUES else 0.9):
        return None
    if column.type != "text":
        return "identifier"
    texts = cast(tuple[str, ...], column.categories)
    joined = "\n".join(texts)
    if joined.count(" ") / len(texts) + 1 >= PROSE_WORDS:
        return "free_text"
    return "numbers_as_text" if len(_DECIMAL.findall(joined)) > len(texts) / 2 else "identifier"


def is_key(name: str, rows: int, span: int, distinct: Callable[[], int]) -> bool:
    """Whether whole numbers are a key, from their known rows, max - min + 1 and distinct values."""
    if rows < FEW_ROWS:
        return False
    if named_like_key(name):
        # A customer's id may repeat over a few rows. "Number" and "index" also end the names of measurements.
        enough = max(MANY_VALUES, rows / 3) if _words(name).endswith("id") else rows
        return distinct() >= min(enough, 0.95 * rows)
    if rows < RUN_ROWS or not 0.95 * rows < span <= 2 * rows or named_like_quantity(name):
        return False
    # A measurement that filled half of its range would repeat a fifth of its values by chance alone.
    return distinct() > 0.98 * rows


def named_like_key(name: str) -> bool:
    return bool(_KEY.match(_words(name)))


def named_like_quantity(name: str) -> bool:
    return bool(_QUANTITY.search(_words(name)) or _VARIABLE.fullmatch(name))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
