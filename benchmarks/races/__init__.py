"""Races against peers. Each module here has `races(seed, folder)`, which yields `Race`s for speed.py to run."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
RULEKIT = [sys.executable, "-m", "rulekit"]

Timer = Callable[[], float]


class Race(NamedTuple):
    name: str
    peer: str
    target: float  # the least that the peer's time divided by rulekit's may be
    prepare: Callable[[], Sequence[Timer]]  # gives rulekit's timer, and then each peer's


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(work, *args, **options):
    return partial(seconds, partial(work, *args, **options))


def run(*command):
    return partial(subprocess.run, command, check=True, capture_output=True)
