"""An open file as text, with a message for bytes that are not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO

from rulekit.errors import DataError, OptionError
from rulekit.io.opening import Input

HEAD_LINES = 50  # the format and the separator are found from these
BOM = "\ufeff"


class TextFile:
    def __init__(self, opened: Input, encoding: str | None, stack: ExitStack) -> None:
        self.name, self._encoding = opened.name, encoding
        self._stream: IO[str] = opened.stream
        if not isinstance(opened.stream.read(0), str):
            try:
                self._stream = io.TextIOWrapper(opened.stream, encoding or "utf-8", newline="")
            except LookupError:
                raise OptionError(
                    f"Unknown --encoding {encoding!r}. Try cp1252, gb18030 or utf-16."
                ) from None
            stack.callback(self._stream.detach)
        with self._decoding():
            self.head = list(islice(self._stream, HEAD_LINES)) or [""]
            self.head[0] = self.head[0].removeprefix(BOM)
            # ARFF may open with a long comment.
            while self.head[-1].isspace() or self.head[-1].startswith("%"):
                self.head.append(self._stream.readline())
        if "\0" in self.head[0]:
            raise self._not_text()

    def lines(self) -> Iterator[str]:
        yield from self.head
        with self._decoding():
            yield from iter(self._stream.readline, "")

    def more(self, characters: int) -> str:
        """Whole lines from below the head, with about so many characters in all."""
        with self._decoding():
            return self._stream.read(characters) + self._stream.readline()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._not_text() from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"Cannot unpack {self.name}: {error}. Get a whole copy of the file.") from None

    def _not_text(self) -> DataError:
        return DataError(
            f"{self.name} is not {self._encoding or 'UTF-8'} text. Name its encoding with --encoding, such as "
            "cp1252, gb18030 or utf-16, or save it as UTF-8 CSV, Excel or Parquet."
        )
