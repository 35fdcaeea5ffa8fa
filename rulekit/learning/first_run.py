"""Halving the first run's wait: while this process compiles the tree, another compiles the search for a list.

Numba compiles one function at a time in a process. The other process leaves its work in Numba's cache. If it
cannot, or fails, this one compiles the search when it gets there, as it would have anyway.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rulekit.tree.jit import THREADS, Kernel, on_compile

MOST_SECONDS = 60  # to wait for the other process once the tree is grown


@contextmanager
def search_compiled_meanwhile(style: str | None) -> Iterator[None]:
    """To go around the growing of a tree. It does nothing unless that is the process's first, and compiles."""
    if Kernel.loaded or THREADS == 1 or style == "leaves" or getattr(sys, "frozen", False):
        yield
        return
    started: list[subprocess.Popen] = []

    def start() -> None:
        paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        command = [sys.executable, "-P", "-m", "rulekit.api.rehearsal", str(style)]
        quiet = subprocess.DEVNULL
        with suppress(OSError):
            started.append(
                subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)
            )

    try:
        with on_compile(start):
            yield
        for process in started:
            with suppress(subprocess.TimeoutExpired):
                process.wait(MOST_SECONDS)
    finally:
        for process in started:
            process.kill()
            process.wait()
