"""A newcomer's first `rulekit learn`, with nothing in the compile cache."""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from races import RULEKIT, Race, run, seconds, timed

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PEER = "import pandas, sklearn.tree"


def races(seed, folder):
    def first_time(name, target):
        with TemporaryDirectory() as fresh:
            command = run(
                *RULEKIT, "learn", EXAMPLES / name, "--target", target, "--out", Path(fresh) / "out"
            )
            return seconds(partial(command, env=os.environ | {"NUMBA_CACHE_DIR": fresh}))

    def prepare(name, target):
        return partial(first_time, name, target), timed(run(sys.executable, "-c", PEER))

    yield Race("first run, the example", PEER, 1 / 7, partial(prepare, "customers.csv", "churn"))
    yield Race("first run, 14 rows", PEER, 1 / 2, partial(prepare, "allelectronics.csv", "buys_computer"))
