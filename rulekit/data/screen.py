"""Columns that name a row rather than describe it. They fit the learning rows and no others."""

import re
from collections.abc import Callable
from heapq import nsmallest
from typing import cast
from zlib import crc32

import numpy as np
import pandas as pd

from rulekit.model.columns import Column, Vector

FEW_ROWS = 8  # below this, any column may be all distinct by chance
ENOUGH_ROWS = 20  # from here, text that never repeats needs no telling name
RUN_ROWS = 50  # from here, neither do whole numbers that fill their range and never repeat
MANY_VALUES = 100
PROSE_WORDS = 5  # words in the average value
LIST_SEPARATORS = ";|,"
LISTS_LOOKED_AT = 500  # distinct values

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|#")
_KEY = re.compile(
    r"(^|.* )(id|uid|uuid|guid|key|pk|identifier|ssn)( .*|$)"
    r"|(^|.* )(no|nr|num|number|code|ref|reference|index|idx|row|seq|serial|phone|account|#)$"
    r"|(user|customer|cust|client|member|order|account|row|record|patient|person|product|item)(id|no|num)$"
    r"|unnamed$|.*(nummer|编号|序号|编码|学号|工号|账号|单号|番号)$"
)
_SOMEONE = re.compile(
    r"(.* )?(customer|cust|client|user|member|patient|person|employee|student|subject|participant|respondent"
    r"|applicant|borrower|subscriber|visitor|household|account|acct|loan|kunden?|cliente)"
    r" ?(id|uid|uuid|key|no|nr|num|number|nummer|code|ref|name|hash|#)"
    r"|(id|uid|uuid|guid|ssn|msisdn|iban|e ?mail( address)?|customer|client|user|patient|participant|respondent)"
    r"|id (customer|client|cliente|user|patient)|(客户|用户|会员|患者|员工)(编号|编码|号| id)|学号|工号|账号"
)
_ID = re.compile(r".*(\b(id|uid|uuid|guid|key|identifier)|nummer|编号)")
# Things that new rows will name again, so that a rule about one of them is of use.
_CATALOGUE = re.compile(
    r"\b(product|item|sku|article|model|brand|category|type|class|status|reason|error|fault|diagnosis|plan|tariff"
    r"|store|shop|branch|merchant|dealer|supplier|vendor|campaign|channel|job|title|occupation|department"
    r"|region|country|state|county|city|district|zip|zipcode|postcode|postal|route|airport|station)s?(id)?\b"
)
_BIRTH = re.compile(r"birth|\b(dob|born|bday)\b|geburt|naissance|nacimiento|出生|生日")
_MOMENT = re.compile(
    r"\b(date|time|timestamp|datetime|ts|epoch|day|week|month|quarter|year|period|yyyymm|yyyymmdd|created|at)\b"
    r"|日期|时间|月份"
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
    if names_someone(column.name) and distinct >= fewest_people(column.name):
        return "identifier"
    # One filler, such as "none" or an empty string, must not hide that the rest never repeats.
    if distinct / (counts.sum() - counts.max() + 1) <= (0.6 if distinct >= MANY_VALUES else 0.9):
        return None
    if column.type != "text":
        return "identifier"
    if holds_lists(column):
        return "lists"
    texts = cast(tuple[str, ...], column.categories)
    joined = "\n".join(texts)
    if joined.count(" ") / len(texts) + 1 >= PROSE_WORDS:
        return "free_text"
    return "numbers_as_text" if len(_DECIMAL.findall(joined)) > len(texts) / 2 else "identifier"


def is_key(name: str, rows: int, span: int, distinct: Callable[[], int]) -> bool:
    """Whether whole numbers are a key, from their known rows, max - min + 1 and distinct values."""
    if rows < FEW_ROWS:
        return False
    # "User" or "patient" alone may count people, so whole numbers need a name such as "user id".
    if names_someone(name) and named_like_key(name) and distinct() >= fewest_people(name):
        return True
    if named_like_key(name):
        # An order's id may repeat over a few rows. "Number" and "index" also end the names of measurements.
        enough = max(MANY_VALUES, rows / 3) if _words(name).endswith("id") else rows
        return distinct() >= min(enough, 0.95 * rows)
    if rows < RUN_ROWS or not 0.95 * rows < span <= 2 * rows or named_like_quantity(name):
        return False
    # A measurement that filled half of its range would repeat a fifth of its values by chance alone.
    return distinct() > 0.98 * rows


def holds_lists(column: Column) -> bool:
    """Whether cells list a varying number of items from one small stock, such as `tv;fibre`."""
    if column.type != "text" or column.ordered or len(column.categories or ()) < FEW_ROWS:
        return False
    categories = cast(tuple[str, ...], column.categories)
    joined = "".join(categories)
    if sum(map(joined.count, LIST_SEPARATORS)) < len(categories) / 3:
        return False
    texts = nsmallest(LISTS_LOOKED_AT, categories, key=_checksum)
    for separator in LIST_SEPARATORS:
        if sum(separator in text for text in texts) < len(texts) / 3:
            continue
        lists = [[item.strip(" []{}'\"") for item in text.split(separator)] for text in texts]
        stock = {item for items in lists for item in items}
        # "Smith, Ann" and "Leeds, UK" always have two parts, and no part of theirs is both first and last.
        at_both_ends = {items[0] for items in lists} & {items[-1] for items in lists}
        varied = len({len(items) for items in lists}) > 1 and len(at_both_ends) >= len(stock) / 4
        if varied and len(stock) <= 0.7 * len(texts) and not all(item.isdecimal() for item in stock):
            return True
    return False


def _checksum(text: str) -> int:
    """An order that has nothing to do with the rows' order, or with the alphabet's."""
    return crc32(text.encode(errors="surrogatepass"))


def names_someone(name: str) -> bool:
    """Whether a column is named as the identifier of a person or an account, whose rows may be many."""
    return bool(_SOMEONE.fullmatch(_words(name)))


def fewest_people(name: str) -> int:
    """From how many values a column may identify people. A few under "customer" may be kinds of customer."""
    return FEW_ROWS if named_like_key(name) else ENOUGH_ROWS


def may_identify(name: str) -> bool:
    return named_like_key(name) or names_someone(name)


def named_like_id(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def named_like_catalogue(name: str) -> bool:
    return bool(_CATALOGUE.search(_words(name)))


def named_like_birth(name: str) -> bool:
    return bool(_BIRTH.search(_words(name)))


def named_like_moment(name: str) -> bool:
    return bool(_MOMENT.search(_words(name)))


def named_like_key(name: str) -> bool:
    return bool(_KEY.match(_words(name)))


def named_like_quantity(name: str) -> bool:
    return bool(_QUANTITY.search(_words(name)) or _VARIABLE.fullmatch(name))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
