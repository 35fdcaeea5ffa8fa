"""Spellings that differ only in case, padding or Unicode form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import cast
from unicodedata import normalize

import numpy as np

from rulekit.data.encode import recode
from rulekit.model.columns import Column, Vector

# The key in a frame's attrs under which read_table records, as JSON, each column's padded -> trimmed texts.
PADDING = "rulekit.padding"


def fold(text: str) -> str:
    """What all spellings of a text have in common."""
    if text.isascii():
        return text.strip().lower()
    return normalize("NFKC", normalize("NFKC", text).casefold()).strip()


def by_fold(texts: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(fold(text), []).append(text)
    return groups


_folded = lru_cache(maxsize=64)(by_fold)  # a large file asks again with each batch


def merge_spellings(vector: Vector) -> Vector:
    """One category for all spellings of a text, named by the commonest that has no padding."""
    column = vector.column
    texts = cast(tuple[str, ...], column.categories)
    groups = by_fold(texts)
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
    new = {text: category for text, category in padded.items() if text not in column.codes}
    return vector._replace(column=replace(column, spellings={**column.spellings, **new}))


def respell(column: Column, texts: list[str]) -> list[str]:
    """Each text in a spelling that the column knows, if it is a spelling of exactly one category."""
    if all(text in column.codes or not text for text in texts):
        return texts
    known = _folded(cast(tuple[str, ...], column.categories or ()))
    alike = [[text] if text in column.codes else known.get(fold(text), []) for text in texts]
    return [group[0] if len(group) == 1 else text for text, group in zip(texts, alike, strict=True)]


def match_names(wanted: Iterable[str], header: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name in a header: exact, or but for case, padding and punctuation."""
    found: dict[str, int] = {}
    names = list(dict.fromkeys(wanted))
    for key in (str, fold, _letters):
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
    return re.sub(r"[\s_.-]", "", fold(name))
