"""One column's cells, as the text that was written in them."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa

TEXT = pa.large_string()


class Cells:
    """Most columns repeat a few texts, so each distinct text is read once and spread over its rows."""

    def __init__(self, array: pa.Array | pa.ChunkedArray) -> None:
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

    @cached_property
    def content(self) -> bytes:
        """All cells end to end, in UTF-8. A search here is far quicker than one in each cell."""
        _, offsets, data = self.array.buffers()
        first, last = np.frombuffer(offsets, np.int64)[[self.array.offset, self.array.offset + len(self)]]
        return data[first:last].to_pybytes()

    def first_row(self, text: str) -> int:
        return int((self.codes == self.texts.index(text)).argmax())

    def count(self, texts: Collection[str]) -> int:
        wanted = set(texts)
        return int(np.array([text in wanted for text in self.texts], bool)[self.codes].sum())
