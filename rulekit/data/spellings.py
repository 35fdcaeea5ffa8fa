"""Spellings that differ only in case, padding or Unicode form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, cast
from unicodedata import normalize

import numpy as np

from rulekit.data.encode import recode
from rulekit.model.columns import Vector
from rulekit.model.notation import fold

# The key in a frame's attrs under which read_table records, as JSON, each column's padded -> trimmed texts.
PADDING = "rulekit.padding"


_RAISED = re.compile("[²³¹¼-¾⁰-₟]")


def likeness(text: str) -> str:
    """What all spellings of a text have in common. It is wider than `fold`, so only learning can use it."""
    if text.isascii():
        return text.strip().lower()
    form: Literal["NFC", "NFKC"] = "NFC" if _RAISED.search(text) else "NFKC"  # 10² is not 102
    return normalize(form, fold(normalize(form, fold(text))).casefold()).strip()


def merge_spellings(vector: Vector) -> Vector:
    """One category for all spellings of a text, named by the commonest that has no padding."""
    column = vector.column
    texts = cast(tuple[str, ...], column.categories)
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(likeness(text), []).append(text)
    if len(groups) == len(texts):
        return vector
    counts = np.bincount(vector.values.astype(np.intp) + 1, minlength=len(texts) + 1)[1:]
    rows = dict(zip(texts, counts.tolist(), strict=True))
    names, spellings = [], {}
    for group in groups.values():
        name, *others = sorted(group, key=lambda text: (text != text.strip(), -rows[text], text))
        names.append(name)
        spellings.update(dict.fromkeys(others, name))
    merged = replace(column, categories=tuple(names), spellings=dict(sorted(spellings.items())))
    return Vector(merged, recode(vector.values, [merged.codes[text] for text in texts]), vector.missing)


def with_padding(vector: Vector, trimmed: Mapping[str, str]) -> Vector:
    """Record how the file padded each category, so that SQL on the raw table still matches it."""
    column = vector.column
    padded = {
        text: column.spellings.get(bare, bare) for text, bare in trimmed.items() if bare in column.codes
    }
    new = {text: category for text, category in padded.items() if column.key(text) not in column.keys}
    return vector._replace(column=replace(column, spellings={**column.spellings, **new}))


def match_names(wanted: Iterable[str], header: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name in a header: exact, or but for case, padding and punctuation."""
    found: dict[str, int] = {}
    names = list(dict.fromkeys(wanted))
    for key in (str, likeness, _letters):
        taken = set(found.values())
        free: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            if position not in taken:
                free.setdefault(key(name), []).append(position)
        for name in names:
            if name not in found and key(name) and len(free.get(key(name), ())) == 1:
                found[name] = free[key(name)].pop()
        if len(found) == len(names):
            break
    return found


def _letters(name: str) -> str:
    return re.sub(r"[\s_.-]", "", likeness(name))
