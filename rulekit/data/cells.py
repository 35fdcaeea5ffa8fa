"""One column's cells, as the text that was written in them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.model.notation import PADDING, fold

TEXT = pa.large_string()
MANY_TEXTS = 20_000


class Cells:
    """Most columns repeat a few texts, so each distinct text is read once and spread over its rows."""

    def __init__(self, array: pa.Array | pa.ChunkedArray, typed: np.ndarray | None = None) -> None:
        """`typed` marks the cells that a workbook stores as numbers. No notation applies to them."""
        self.typed = typed if typed is not None and typed.any() else None
        self.chunks: list[pa.Array] = (array.chunks if isinstance(array, pa.ChunkedArray) else [array]) or [
            pa.array([], TEXT)
        ]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Cells":
        return cls(pa.array(texts, TEXT))

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    @cached_property
    def array(self) -> pa.Array:
        return self.chunks[0] if len(self.chunks) == 1 else pa.concat_arrays(self.chunks)

    def parts(self) -> Iterator["Cells"]:
        """The batches that the column came in. Work on each in turn stays in the processor's cache."""
        return iter([self]) if len(self.chunks) == 1 else map(Cells, self.chunks)

    def has_any(self, characters: bytes) -> bool:
        """Whether a cell holds one of these ASCII characters."""
        return any(character in part.content for part in self.parts() for character in characters)

    def without(self, rows: pa.BooleanArray) -> pa.Array:
        """The cells, null in these rows."""
        if not rows.true_count:
            return self.array
        if self.array.offset:
            return pc.if_else(rows, pa.scalar(None, TEXT), self.array)
        _, offsets, data = self.array.buffers()  # shared, to save a copy
        return pa.Array.from_buffers(TEXT, len(self), [pc.invert(rows).buffers()[1], offsets, data])

    @cached_property
    def _unique(self) -> pa.Array:
        return pa.chunked_array(self.chunks).unique()

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts, in order of appearance."""
        return self._unique.to_pylist()

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position in `texts`."""
        return pc.index_in(pa.chunked_array(self.chunks), self._unique).to_numpy()

    @cached_property
    def is_varied(self) -> bool:
        """Whether there are more than MANY_TEXTS distinct texts. Identifiers show it in their first rows."""
        head = pa.chunked_array(self.chunks)[: 2 * MANY_TEXTS]
        return len(self) > MANY_TEXTS and (len(head.unique()) > MANY_TEXTS or len(self._unique) > MANY_TEXTS)

    @property
    def kinds(self) -> "Cells":
        """Each text at least once: the quickest cells to search."""
        return self if self.is_varied else Cells(self._unique)

    def glance(self, count: int) -> list[str]:
        """About so many of the distinct texts, from all over the column."""
        kinds = self.kinds
        step = max(1, len(kinds) // count)
        return list(dict.fromkeys(text for chunk in kinds.chunks for text in chunk[::step].to_pylist()))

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

    def empty(self) -> pa.BooleanArray:
        return pc.equal(pc.binary_length(self.array), 0)

    def blank(self) -> np.ndarray:
        """Whether each row holds nothing but padding."""
        if not pc.utf8_is_space(self.array).true_count:
            return np.asarray(self.empty())
        return np.asarray(Cells(pc.utf8_trim(self.array, PADDING)).empty())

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
