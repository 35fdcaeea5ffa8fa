"""What the kernels rely on in Numba, and that they also run without it."""

import errno
import gc
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from tables import mixed

import rulekit
from rulekit.tree import jit

PACKAGE = Path(rulekit.__file__).parent
OPTIONS = [
    {"algorithm": "c45"},
    {"algorithm": "id3"},
    {"style": "compact"},
    {"positive": "k0", "style": "ranked", "max_rules": 3},
    {"style": "leaves", "special": {"count": [0]}},
]
LEARN = """
import json, sys
import pandas as pd
import rulekit
from rulekit.tree.jit import Kernel

frame, options = pd.read_pickle(sys.argv[1]), json.loads(sys.argv[2])
print(json.dumps([rulekit.learn(frame, "y", **each).to_yaml() for each in options]))
assert not Kernel.loaded
"""
KERNEL = """
from rulekit.tree.jit import kernel

@kernel
def double(x):
    return 2 * x
"""

compiled = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


def test_plain_python_learns_the_same_rules(tmp_path):
    frame = mixed(1, rows=150, n_classes=3, blank=0.1)
    frame.to_pickle(tmp_path / "table")
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", LEARN, tmp_path / "table", json.dumps(OPTIONS)],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    learned = [rulekit.learn(frame, "y", **options) for options in OPTIONS]
    assert all(rules.rules for rules in learned)
    assert json.loads(done.stdout) == [rules.to_yaml() for rules in learned]


@compiled
def test_numba_names_the_cache_by_the_edition_and_tells_of_compiling(tmp_path):
    (source := tmp_path / "doubling.py").write_text(KERNEL)
    double, announced = runpy.run_path(str(source))["double"], []
    with jit.on_compile(lambda: announced.append(gc.isenabled())):
        assert double(2) == 4
    assert announced == [True]
    assert gc.isenabled()
    assert list(Path(double.compiled.stats.cache_path).glob(f"*double_{jit.edition(source)}*"))


@compiled
@pytest.mark.parametrize("content", [b"", b"\x80\x04 not a pickle"])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_broken_cache_is_written_again(tmp_path, suffix, content):
    (source := tmp_path / "doubling.py").write_text(KERNEL)
    first, second, third = (runpy.run_path(str(source))["double"] for _ in range(3))
    assert first(2) == 4
    (path,) = Path(first.compiled.stats.cache_path).glob(f"*.{suffix}")
    path.write_bytes(content)
    assert second(2) == third(2) == 4
    assert third.compiled.stats.cache_hits


@compiled
def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (source := tmp_path / "doubling.py").write_text(KERNEL)
    monkeypatch.setattr(os, "replace", full)
    assert runpy.run_path(str(source))["double"](2) == 4


@compiled
def test_numba_counts_no_references_in_an_inner_function():
    @jit.inner
    def allocate(size):
        return len(np.empty(size))

    with pytest.raises(Exception, match="NRT required but not enabled"):
        numba.njit(lambda size: allocate(size))(3)


def test_an_edition_covers_what_a_kernel_can_reach_and_no_later_stage():
    reached = {
        path.relative_to(PACKAGE).as_posix() for path in jit.reached_sources(PACKAGE / "tree/search.py")
    }
    assert {"tree/search.py", "tree/scan.py", "tree/counts.py", "model/information.py"} <= reached
    assert not [path for path in reached if path.startswith("learning/") or path == "tree/prune.py"]


def test_a_record_has_no_field_that_numpy_would_hide():
    with pytest.raises(ValueError, match="size"):
        jit.record(gain="f8", size="i4")


def test_the_garbage_collector_runs_during_a_callback():
    seen = []
    rulekit.learn(mixed(1), "y", style="leaves", cv=2, progress=lambda stage: seen.append(gc.isenabled()))
    assert len(seen) >= 4
    assert all(seen)


@compiled
def test_the_rehearsal_compiles_the_search_and_leaves_most_of_the_tree():
    check = """
from rulekit.api.rehearsal import rehearse
from rulekit.tree.jit import Kernel

rehearse("ranked")
print(*(kernel.__module__ for kernel in Kernel.all if getattr(kernel.compiled, "signatures", ())))
"""
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    modules = set(done.stdout.split())
    searching = {module for module in modules if module.startswith("rulekit.learning.search.")}
    assert searching, done.stderr
    assert modules - searching == {"rulekit.tree.choose", "rulekit.tree.trace"}


@compiled
def test_a_textbook_table_is_learned_without_compiling():
    check = """
import sys, rulekit
from rulekit.tree.jit import Kernel

print(rulekit.learn(rulekit.read_table(sys.argv[1]), "buys_computer", cv=2).to_yaml(), end="")
assert not Kernel.loaded
"""
    table = Path(__file__).parents[2] / "examples" / "allelectronics.csv"
    done = subprocess.run([sys.executable, "-c", check, table], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rulekit.learn(mixed(1, rows=200), "y")  # from here on, this process runs compiled code
    assert done.stdout == rulekit.learn(rulekit.read_table(table), "buys_computer", cv=2).to_yaml()
