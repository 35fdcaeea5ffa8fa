"""One column's cells, as the text that was written in them."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.model.notation import PADDING, fold

TEXT = pa.large_string()


class Cells:
    """Most columns repeat a few texts, so each distinct text is read once and spread over its rows."""

    def __init__(self, array: pa.Array | pa.ChunkedArray, typed: np.ndarray | None = None) -> None:
        """`typed` marks the cells that a workbook stores as numbers. No notation applies to them."""
        self.typed = typed if typed is not None and typed.any() else None
        self.array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        return cls(pa.array(texts, TEXT))

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def _dictionary(self) -> pa.DictionaryArray:
        return self.array.dictionary_encode()

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts, in order of appearance."""
        return self._dictionary.dictionary.to_pylist()

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position in `texts`."""
        return self._dictionary.indices.to_numpy()

    @property
    def distinct(self) -> int:
        return len(self._dictionary.dictionary)

    def glance(self, count: int) -> list[str]:
        """About so many of the distinct texts, from all over the column."""
        return self._dictionary.dictionary[:: max(1, self.distinct // count)].to_pylist()

    @property
    def buffer(self) -> pa.Buffer:
        """All cells end to end, in UTF-8."""
        _, offsets, data = self.array.buffers()
        if not len(self):
            return pa.py_buffer(b"")
        first, last = np.frombuffer(offsets, np.int64)[[self.array.offset, self.array.offset + len(self)]]
        return data[first:last]

    @cached_property
    def content(self) -> bytes:
        """The same as bytes. A search here is far quicker than one in each cell."""
        return self.buffer.to_pybytes()

    def spelling(self, codes: Collection[str]) -> np.ndarray:
        """Whether each row holds one of these codes, but for padding and letter case."""
        folded = pc.utf8_lower(pc.utf8_trim(self.array, PADDING))
        return pc.is_in(folded, pa.array(map(fold, codes), TEXT)).to_numpy(zero_copy_only=False)

    def blank(self) -> np.ndarray:
        trimmed = pc.utf8_trim(self._dictionary.dictionary, PADDING)
        return (pc.binary_length(trimmed).to_numpy() == 0)[self.codes]

    def blanked(self, rows: np.ndarray) -> "Cells":
        """These cells with the rows of a mask emptied."""
        if not rows.any():
            return self
        typed = None if self.typed is None else self.typed & ~rows
        return Cells(pc.if_else(rows, pa.scalar("", TEXT), self.array), typed)

    def rewritten(self, rewrite: Callable[[str], str]) -> "Cells":
        return Cells(pa.array(map(rewrite, self.texts), TEXT).take(self.codes), self.typed)

    def holding(self, texts: Collection[str]) -> np.ndarray:
        """Whether each row holds one of these texts."""
        wanted = set(texts)
        return np.array([text in wanted for text in self.texts], bool)[self.codes]

    def first_row(self, text: str) -> int:
        return int((self.codes == self.texts.index(text)).argmax())

    def count(self, texts: Collection[str]) -> int:
        return int(self.holding(texts).sum())
