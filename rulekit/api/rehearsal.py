"""Learning from a small synthetic table, only to put a style's search in Numba's cache. See learning/first_run.py."""

import gc
import os
import sys

ROWS = 400
# The tree takes longer to compile than a search, so two of the kernels that it reaches late are compiled here.
LATE = ("choose", "trace_cuts")


def rehearse(style: str) -> None:
    import numpy as np
    import pandas as pd

    from rulekit.api.learn import learn
    from rulekit.tree.jit import Kernel

    Kernel.loaded = True  # so that it starts no helper of its own
    for kernel in Kernel.all:
        if kernel.__module__.startswith("rulekit.tree.") and kernel.plain.__name__ not in LATE:
            kernel.compiled = kernel.plain  # the process that waits is compiling it
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(ROWS), "kind": random.choice(list("abc"), ROWS)})
    rate = 0.05 + 0.5 * (frame["x"] > 0.6) + 0.4 * (frame["kind"] == "a")
    learn(frame.assign(y=random.random(ROWS) < rate), "y", style=style, max_depth=3)


if __name__ == "__main__":
    gc.disable()
    rehearse(sys.argv[1])
    os._exit(0)  # the cache is written, and tidying up would only keep the other process waiting
