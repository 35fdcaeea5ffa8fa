"""Errors cross from one process to another, and faults of the machine end in one line."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rulekit.cli import app
from rulekit.data.encode import UnsupportedType
from rulekit.errors import OptionError

EXAMPLE = Path(__file__).parents[1] / "examples" / "customers.csv"


@pytest.mark.parametrize("error", [OptionError("Wrong."), UnsupportedType("tags", "list")], ids=repr)
def test_an_error_pickles(error):
    again = pickle.loads(pickle.dumps(error))
    assert (type(again), str(again), vars(again)) == (type(error), str(error), vars(error))


def test_no_memory(cli, monkeypatch):
    def allocate(*_, **__):
        return bytearray(1 << 60)

    monkeypatch.setattr("rulekit.api.learn.learn", allocate)
    assert cli("learn", EXAMPLE, "--target", "churn") == (2, "", f"Error: {app.NO_MEMORY}\n")


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_while_compiling(tmp_path):
    command = [
        sys.executable,
        "-m",
        "rulekit",
        "learn",
        EXAMPLE,
        "--target",
        "churn",
        "--out",
        tmp_path / "out",
    ]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert "Compiling" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert run.communicate(timeout=60) == ("", "")
    assert run.returncode == 130
    assert not (tmp_path / "out").exists()
