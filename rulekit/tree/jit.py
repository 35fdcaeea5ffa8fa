"""Compiling the hot loops, and running them on several threads."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property, update_wrapper
from inspect import signature
from pathlib import Path
from threading import current_thread
from time import perf_counter
from typing import Any, ClassVar, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.core import event
from numba.core.errors import NumbaError

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

THREADS = min(numba.config.NUMBA_NUM_THREADS, 16)
_THREAD_NAME = "rulekit-worker"
PARALLEL_WORK = 100_000  # fewer cells than this are done before another thread wakes

PLAIN_CELLS = 250
PLAIN_SECONDS = 1.0
_plain_seconds = 0.0
# With NUMBA_DISABLE_JIT=1 every kernel stays Python, to be stepped through.
_plainly = ContextVar("plainly", default=bool(numba.config.DISABLE_JIT))

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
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


class Kernel:
    """A function that Python calls, compiled on its first use and kept in Numba's cache."""

    loaded = False  # whether this process has compiled or loaded any kernel yet
    all: ClassVar[list["Kernel"]] = []

    def __init__(self, function: Callable[..., Any]) -> None:
        self.plain = np.errstate(all="ignore")(function)  # compiled arithmetic does not warn either
        function.__qualname__ += f"_{edition(Path(function.__code__.co_filename))}"
        update_wrapper(self, function)
        self._function = function
        Kernel.all.append(self)

    @cached_property
    def compiled(self) -> Any:
        try:
            return numba.njit(self._function, cache=True, **_OPTIONS)
        except RuntimeError:  # no folder can be written, so compile on each run
            return numba.njit(self._function, **_OPTIONS)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if _plainly.get():
            return self.plain(*arguments, **named)
        Kernel.loaded = True
        try:
            return self.compiled(*arguments, **named)
        except Exception as error:
            bound = signature(self._function).bind(*arguments, **named)
            types = tuple(map(numba.typeof, bound.args))
            ran = types in self.compiled.signatures and not isinstance(error, OSError)
            if ran or isinstance(error, MemoryError | NumbaError):
                raise
        self._mend_cache(types)
        return self.compiled(*arguments, **named)

    def _mend_cache(self, types: tuple) -> None:
        """Its files are broken, or cannot be read or written. Replace them if possible, or else do without."""
        try:
            for path in Path(self.compiled.stats.cache_path).glob(f"*{self._function.__qualname__}*"):
                path.unlink(missing_ok=True)
            self.compiled.compile(types)
        except OSError:
            if types not in self.compiled.signatures:
                self.compiled = numba.njit(self._function, **_OPTIONS)


def kernel(function: F) -> F:
    """Make a Kernel, which no other kernel may call."""
    return cast(F, Kernel(function))


@contextmanager
def sized(cells: int) -> Iterator[None]:
    """Run kernels as plain Python for a table so small that loading them would take longer than learning it.

    That stops once a process has spent about as long on such tables as loading takes.
    """
    global _plain_seconds
    if cells > PLAIN_CELLS or Kernel.loaded or _plain_seconds > PLAIN_SECONDS:
        yield
        return
    token, start = _plainly.set(True), perf_counter()
    try:
        yield
    finally:
        _plainly.reset(token)
        _plain_seconds += perf_counter() - start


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
    nested = current_thread().name.startswith(_THREAD_NAME)
    if THREADS == 1 or work < PARALLEL_WORK or nested or _plainly.get():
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
