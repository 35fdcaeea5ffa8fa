"""The main job from an installed copy, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from shared import EXAMPLES, ROOT, unavailable


def pip(*args):
    subprocess.run(
        [sys.executable, "-m", "pip", *args, "--quiet", "--no-deps", "--no-build-isolation"], check=True
    )


def learn_with(site, folder, **environment):
    """The script's own output, after checking that it ran the installed copy."""
    environment = {
        name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"
    } | environment
    run = {
        "cwd": folder,
        "env": environment | {"PYTHONPATH": str(site)},
        "capture_output": True,
        "text": True,
    }
    where = subprocess.run([sys.executable, "-c", "import rulekit; print(rulekit.__file__)"], **run)
    assert where.stdout.startswith(str(site))
    # The teaching table's gains, in enough rows to be worth compiling for.
    header, *rows = (EXAMPLES / "allelectronics.csv").read_text().splitlines()
    (folder / "table.csv").write_text("\n".join([header, *rows * 10]))
    learn = ["learn", "table.csv", "--target", "buys_computer", "--algorithm", "id3"]
    result = subprocess.run([site / "bin" / "rulekit", *learn, "--out", "out"], **run)
    assert result.returncode == 0, result.stderr
    assert "0.2467" in (folder / "out" / "report.html").read_text()
    assert "0.2467" in (folder / "out" / "rules.sql").read_text()
    return result


def test_from_a_wheel_and_the_compiled_code_is_kept(tmp_path):
    pip("wheel", ROOT, "--wheel-dir", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", tmp_path / "site")
    assert (tmp_path / "site" / "rulekit" / "export" / "rulefile" / "schema.json").exists()
    assert "Compiling" in learn_with(tmp_path / "site", tmp_path).stderr
    assert "Compiling" not in learn_with(tmp_path / "site", tmp_path).stderr


@pytest.mark.skipif(os.name != "posix", reason="blocks the cache folders in a POSIX way")
def test_from_a_git_url_where_nothing_can_be_cached(tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        unavailable("needs git and a clone")
    pip("install", f"git+{ROOT.as_uri()}", "--target", tmp_path / "site", "--no-compile")
    # Files where the caches would go stop even root from writing them.
    for package in (tmp_path / "site").rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    learn_with(
        tmp_path / "site", tmp_path, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home")
    )
