"""Compiling the hot loops, and running them on several threads."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import current_thread
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

THREADS = min(numba.config.NUMBA_NUM_THREADS, 16)
_THREAD_NAME = "rulekit-worker"
PARALLEL_WORK = 100_000  # fewer cells than this are done before another thread wakes

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from rulekit([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _imports(path: Path) -> Iterator[Path]:
    """The files of this package that a file imports from."""
    for module, names in _IMPORT.findall(_source(path)):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        if place.is_dir():
            yield from (place / f"{name}.py" for name in re.findall(r"\w+", names.decode()))
        else:
            yield place.with_suffix(".py")


def reached_sources(path: Path) -> list[Path]:
    """The files that a kernel in this file can take code or constants from.

    They are the file and its imports, and in turn the imports of those that hold compiled code.
    """
    reached, pending = {path}, [path]
    while pending:
        for imported in set(_imports(pending.pop())) - reached:
            reached.add(imported)
            if re.search(rb"^@(inner|kernel)", _source(imported), re.MULTILINE):
                pending.append(imported)
    return sorted(reached)


@cache
def edition(path: Path) -> str:
    """A digest of all that goes into a file's kernels, to name their cache files by.

    Numba watches only a kernel's own file, so after an upgrade it would keep the old helpers from other files.
    """
    return f"{crc32(b''.join(map(_source, reached_sources(path)))):08x}"


def kernel(function: F) -> F:
    """A compiled function that Python calls. With NUMBA_DISABLE_JIT=1 it stays Python, to be stepped through."""
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # compiled arithmetic does not warn either
    function.__qualname__ += f"_{edition(Path(function.__code__.co_filename))}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # no folder can be written, so compile on each run
        return cast(F, numba.njit(function, **options))


def inner(function: F) -> F:
    """A function that kernels call, and Python can too.

    It counts no references, which is much of its speed. So it must neither allocate an array nor return one.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.extending.register_jitable(error_model="numpy", **options)(function))


def record(**fields: str) -> np.dtype:
    """The dtype of an array of records whose fields a kernel reads as attributes, compiled or not."""
    if taken := [name for name in fields if hasattr(np.record, name)]:
        raise ValueError(f"NumPy's records have attributes of their own named {taken}.")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(THREADS, _THREAD_NAME)


def each(function: Callable[[T], R], items: Iterable[T], work: int) -> list[R]:
    """`function` of every item, in order, on several threads if there are `work` cells enough to share."""
    if THREADS == 1 or work < PARALLEL_WORK or current_thread().name.startswith(_THREAD_NAME):
        return list(map(function, items))
    return list(_pool(os.getpid()).map(function, items))


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    return cast(tuple[T, R], tuple(each(lambda job: job(), (first, second), PARALLEL_WORK)))


@contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if Numba has to compile rather than load from its cache."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
