"""A path, a stream or standard input, opened and told by its first bytes."""

import gzip
import io
import os
import sys
from contextlib import ExitStack
from typing import IO, Any, Literal, NamedTuple, cast

from rulekit.errors import DataError

FileLike = str | os.PathLike[str] | IO[Any]


class Input(NamedTuple):
    name: str  # for messages
    format: Literal["text", "workbook", "parquet"]
    stream: IO[Any]
    path: str | None = None  # if it is an ordinary file, and not packed


def open_input(source: FileLike, stack: ExitStack) -> Input:
    stream: Any
    path = None
    if isinstance(source, str | os.PathLike) and os.fspath(source) == "-":
        name, stream = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if name.endswith(".names"):  # C4.5 keeps the rows beside their description
            name = name.removesuffix(".names") + ".data"
        path = os.path.expanduser(name) if os.path.isfile(os.path.expanduser(name)) else None
        try:
            stream = stack.enter_context(open(os.path.expanduser(name), "rb"))  # noqa: SIM115
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    elif hasattr(source, "read"):
        name, stream = str(getattr(source, "name", "the stream")), source
    else:
        raise DataError(f"Expected a path or an open file, not a {type(source).__name__}.")
    if isinstance(stream.read(0), str):
        return Input(name, "text", stream)
    if not hasattr(stream, "peek"):
        stream = io.BufferedReader(stream)
        stack.callback(stream.detach)  # the caller's stream stays open
    start = stream.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return Input(name, "text", cast(IO[bytes], stack.enter_context(gzip.open(stream))))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Input(name, "workbook", stream)
    return Input(name, "parquet" if start.startswith(b"PAR1\x15") else "text", stream, path)
