"""Files are written whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import TypeVar

AnyPath = TypeVar("AnyPath", bound="str | os.PathLike[str]")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` only if the block ends without an error."""
    given = Path(path)
    if given.exists() and not given.is_file() and not given.is_dir():
        yield given  # a pipe or a device cannot be replaced, and has no earlier content to lose
        return
    final = Path(os.path.realpath(given))  # write through a link, as open() does
    scratch = final.with_name(f".rulekit-{token_hex(6)}.part")
    try:
        if final.exists():
            final.open("ab").close()  # a folder or a read-only file fails here, before any work
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        if final.exists():
            shutil.copymode(final, scratch)
        yield scratch
        _flush(scratch)
        scratch.replace(final)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = str(given)
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


def write_whole(contents: Mapping[AnyPath, str | bytes]) -> None:
    """Write several files. None replaces an earlier one until all are safely on disk. Text is UTF-8."""
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
            _flush(scratch)


def _flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    if path.is_file():
        with path.open("ab") as file:
            os.fsync(file.fileno())
