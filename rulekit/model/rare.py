"""A column's rare categories, remembered well enough not to call them new, but not well enough to list them."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b

from rulekit.model.notation import fold

MARKS_PER_VALUE = 256  # so at most one new category in 256 shares a rare one's mark, and is taken for it


@dataclass(frozen=True)
class Rare:
    """`text in rare` is true of each rare category's text, whatever its padding and letter case.

    A mark is the start of a hash: so short that countless other texts have the same one.
    """

    count: int
    marks: frozenset[str] = frozenset()  # none for a column that no rule tests, since scoring never reads it

    @classmethod
    def of(cls, texts: Collection[str]) -> Rare:
        return cls(len(texts), frozenset(_mark(text, len(texts)) for text in texts))

    def __contains__(self, text: str) -> bool:
        return _mark(text, self.count) in self.marks


def _mark(text: str, count: int) -> str:
    digits = len(f"{count * MARKS_PER_VALUE - 1:x}")
    folded = fold(unicodedata.normalize("NFC", text))
    return blake2b(folded.encode(errors="surrogatepass"), digest_size=8).hexdigest()[:digits]
