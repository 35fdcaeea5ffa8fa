"""Opening a source, and a delimited file as records, with their line numbers."""

import csv
import gzip
import io
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice, pairwise, repeat
from typing import IO, Any, NamedTuple, cast

import numpy as np

from rulekit.data.records import Records, join, split
from rulekit.errors import DataError, OptionError
from rulekit.notices import Notice, Notify

FileLike = str | os.PathLike[str] | IO[Any]

HEAD_ROWS = 200  # the separator and the header are found from these
BATCH_CHARACTERS = 1 << 21
BATCH_ROWS = 2000  # at least, so that a wide file is not read a few rows at a time
MAX_CELL = 1 << 24  # characters
SEPARATORS = ",;\t|"
_GLANCE = 50_000  # characters of a line


class OpenFile(NamedTuple):
    name: str  # for messages
    format: str  # "text", "workbook" or "parquet", told from the first bytes rather than from the name
    stream: IO[Any]


def open_source(source: FileLike, stack: ExitStack) -> OpenFile:
    stream: Any
    if isinstance(source, str | os.PathLike) and os.fspath(source) == "-":
        name, stream = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            stream = stack.enter_context(open(os.path.expanduser(name), "rb"))  # noqa: SIM115
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    elif hasattr(source, "read"):
        name, stream = str(getattr(source, "name", "the stream")), source
    else:
        raise DataError(f"Expected a path or an open file, not a {type(source).__name__}.")
    if isinstance(stream.read(0), str):
        return OpenFile(name, "text", stream)
    if not hasattr(stream, "peek"):
        stream = io.BufferedReader(stream)
        stack.callback(stream.detach)  # the caller's stream stays open
    start = stream.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return OpenFile(name, "text", cast(IO[bytes], stack.enter_context(gzip.open(stream))))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return OpenFile(name, "workbook", stream)
    return OpenFile(name, "parquet" if start.startswith(b"PAR1\x15") else "text", stream)


def text_records(
    opened: OpenFile, encoding: str | None, separator: str | None, notify: Notify, stack: ExitStack
) -> tuple[str, Iterator[Records]]:
    """The separator, and the rows in batches."""
    stream = opened.stream
    if not isinstance(stream.read(0), str):
        try:
            stream = io.TextIOWrapper(stream, encoding or "utf-8", newline="")
        except LookupError:
            raise OptionError(f"Unknown --encoding {encoding!r}. Try cp1252, gb18030 or utf-16.") from None
        stack.callback(stream.detach)
    with _decoding(opened.name, encoding):
        head = list(islice(stream, HEAD_ROWS))
    if head:
        head[0] = head[0].removeprefix("\ufeff")
        if "\0" in head[0]:
            raise _not_text(opened.name, encoding)
        if stated := re.fullmatch(r'"?sep=([ -~\t])"?\s*', head[0]):  # Excel's own convention
            separator, head[0] = separator or stated[1], "\n"
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    glance = [line[:_GLANCE].replace("\r", "\n").partition("\n")[0] for line in head]
    mark = separator or max(SEPARATORS, key=lambda candidate: _regularity(glance, candidate))
    # Padding is part of a value's spelling, and is only dropped where it would hide a quote.
    spaced = any(
        cell.startswith(' "')
        for row in split((line for line in glance if ' "' in line), mark)
        for cell in row
    )

    def batches() -> Iterator[Records]:
        first, clean = 1, True
        with _decoding(opened.name, encoding):
            lines = head + stream.readlines(BATCH_CHARACTERS)
            while lines:
                lines += islice(stream, max(0, BATCH_ROWS - len(lines)))
                text = "".join(lines)
                if "\0" in text:
                    if clean:
                        notify(Notice("nul", None, {"line": first + text.count("\n", 0, text.index("\0"))}))
                    clean, text, lines = (
                        False,
                        text.replace("\0", ""),
                        [line.replace("\0", "") for line in lines],
                    )
                if '"' in text and (spaced or not _quotes_are_idle(text, mark)):
                    yield _quoted_records(lines, stream, first, mark, spaced, opened.name)
                else:
                    yield _plain_records(text.replace('"', ""), first, mark)
                first += len(lines)
                lines = stream.readlines(BATCH_CHARACTERS)

    return mark, batches()


def _regularity(lines: list[str], separator: str) -> tuple[int, bool, int]:
    """How many lines a separator cuts into the same number of cells, if that is more than one."""
    rows = csv.reader(lines[:50], delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # In a tie, commas are more likely to be part of the values than tabs or semicolons are.
    ranks = ((count, separator in ";\t", width) for width, count in widths.items())
    return max(ranks, default=(0, False, 0))


def _quotes_are_idle(text: str, separator: str) -> bool:
    """Whether every pair of quotes wraps a whole cell that would read the same without them."""
    data = np.frombuffer(f"\n{text}\n".encode(), np.uint8)
    edges = (data == ord(separator)) | (data == ord("\n")) | (data == ord("\r"))
    quotes = np.flatnonzero(data == ord('"'))
    if (
        len(quotes) % 2
        or separator not in text
        or not (edges[quotes[::2] - 1] & edges[quotes[1::2] + 1]).all()
    ):
        return False
    return not np.logical_or.reduceat(edges, quotes)[::2].any()


def _plain_records(text: str, first: int, separator: str) -> Records:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    texts = text.removesuffix("\n").split("\n")
    widths = np.fromiter(map(str.count, texts, repeat(separator)), np.int64, len(texts)) + 1
    return Records(texts, np.arange(first, first + len(texts)), widths)


def _quoted_records(
    lines: list[str], more: Iterator[str], first: int, separator: str, spaced: bool, name: str
) -> Records:
    """A quoted cell may span lines. `lines` grows from `more` until its last record is whole."""

    def further() -> Iterator[str]:
        for line in more:
            lines.append(line.replace("\0", ""))
            yield line

    reader = csv.reader(chain(lines[:], further()), delimiter=separator, skipinitialspace=spaced, strict=True)
    ends, widths, rows = [0], [], []
    try:
        for row in reader:
            ends.append(reader.line_num)
            widths.append(len(row) or 1)
            if spaced:
                rows.append(row)
            if ends[-1] == len(lines):
                break
    except csv.Error as error:
        raise DataError(
            f"Cannot read line {first + ends[-1]:,} of {name}: {error}. "
            "A quoted cell must end with a quote, and quotes inside it must be doubled."
        ) from None
    whole = lines if len(widths) == len(lines) else ["".join(lines[a:b]) for a, b in pairwise(ends)]
    texts = join(rows, separator) if spaced else list(map(str.rstrip, whole, repeat("\r\n")))
    return Records(texts, first + np.array(ends[:-1]), np.array(widths))


@contextmanager
def _decoding(name: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _not_text(name, encoding) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"Cannot unpack {name}: {error}. Get a whole copy of the file.") from None


def _not_text(name: str, encoding: str | None) -> DataError:
    return DataError(
        f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as cp1252, "
        "gb18030 or utf-16, or save it as UTF-8 CSV, Excel or Parquet."
    )
