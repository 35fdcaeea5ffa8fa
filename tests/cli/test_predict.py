"""`rulekit predict`, and files that are written whole or not at all."""

import csv
import errno
import io
import os
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from shared import EXAMPLES

import rulekit
from rulekit.io import delimited, write_typed
from rulekit.io.files import write_whole

CUSTOMERS = EXAMPLES / "customers.csv"
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =A1", "\t=A1", '=HYPERLINK("a","b")']
HARMLESS = [
    "-5",
    "+1.5e3",
    "-5%",
    "-",
    "+",
    "a=b",
    "x - y",
    "me@example.com",
    "<r>a</r>",
    'say "a,b"\nc',
    "007",
]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.yaml"
    rulekit.learn(rulekit.read_table(CUSTOMERS), "churn").to_yaml(path)
    return path


@pytest.fixture
def plans(tmp_path):
    """Rules on one text column, and a function that writes rows to score."""
    frame = pd.DataFrame({"plan": ["basic"] * 20 + ["gold"] * 10, "y": ["no"] * 20 + ["=yes"] * 10})
    rulekit.learn(frame, "y").to_yaml(tmp_path / "plans.yaml")

    def write(rows, separator=","):
        with (tmp_path / "new.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
        return "predict", tmp_path / "plans.yaml", tmp_path / "new.csv"

    return write


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_rows_pass_through_unchanged_in_batches(cli, rules, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "BATCH_ROWS", 500)
    status, out, err = cli("predict", rules, CUSTOMERS)
    assert (status, err) == (0, "")
    assert [line.rsplit(",", 3)[0] for line in out.splitlines()] == CUSTOMERS.read_text().splitlines()
    written = pd.read_csv(io.StringIO(out)).iloc[:, -3:]
    pd.testing.assert_frame_equal(written, rulekit.load(rules).apply(rulekit.read_table(CUSTOMERS)))


@pytest.mark.parametrize("extension", ["tsv", "csv.gz", "parquet", "XLSX"])
def test_every_format_holds_the_same_table_and_can_be_scored_again(cli, rules, tmp_path, extension):
    out = tmp_path / f"scored.{extension}"
    assert cli("predict", rules, CUSTOMERS, "--out", out) == (0, "", "")
    expected = rulekit.read_table(io.StringIO(cli("predict", rules, CUSTOMERS).out))
    pd.testing.assert_frame_equal(rulekit.read_table(out), expected, check_dtype=False)
    for again in (tmp_path / "again.csv", tmp_path / "again.parquet"):
        assert cli("predict", rules, out, "--out", again).status == 0
        assert rulekit.read_table(again)["rulekit_rule"].tolist() == expected["rule"].tolist()


def test_standard_input_needs_no_numba(rules, tmp_path):
    script = "import sys; sys.modules.update(numba=None); from rulekit.cli.app import main; main()"
    command = [sys.executable, "-c", script, "predict", rules, "-"]
    subprocess.run([*command, "--out", tmp_path / "a.parquet"], input=CUSTOMERS.read_bytes(), check=True)
    done = subprocess.run(
        command, input=(tmp_path / "a.parquet").read_bytes(), capture_output=True, check=True
    )
    assert len(done.stdout.splitlines()) == 4001


def test_spellings_are_mapped_and_unseen_categories_reported(cli, plans):
    status, out, err = cli(
        *plans([[" PLAN", "n"], ["Gold ", "1,5"], ["new", "2"], ["new", "3"]], ";"), "--verbatim"
    )
    assert [row[:3] for row in rows_of(out)] == [
        [" PLAN", "n", "prediction"],
        ["Gold ", "1,5", "=yes"],
        ["new", "2", "no"],
        ["new", "3", "no"],
    ]
    assert (status, err) == (0, "In 'plan', 2 of the rows hold a category never seen in learning: 'new'.\n")


@pytest.mark.parametrize("separator", ",;\t")
def test_formulas_stay_text_in_csv(cli, plans, separator):
    for cell in FORMULAS + HARMLESS:
        _, out, err = cli(*plans([["=note", "plan", "end"], [cell, "gold", cell]], separator))
        written = "'" * (cell in FORMULAS) + cell
        assert [row[:4] for row in rows_of(out)] == [
            ["'=note", "plan", "end", "prediction"],
            [written, "gold", written, "'=yes"],
        ]
        assert f"formulas: {4 if cell in FORMULAS else 2}." in err


def test_formulas_stay_text_in_excel(cli, plans, tmp_path):
    cells = FORMULAS + HARMLESS
    rows = [
        ["note", "plan", "n", "long", "day"],
        *([cell, "gold", "1.50", 10**17 + 1, "2024-01-31"] for cell in cells),
    ]
    assert cli(*plans(rows), "--out", tmp_path / "a.xlsx").status == 0
    _, *written = (
        CalamineWorkbook.from_path(tmp_path / "a.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[:6] for row in written] == [
        [cell, "gold", 1.5, str(10**17 + 1), date(2024, 1, 31), "=yes"] for cell in cells
    ]


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_a_file_with_no_rows_gives_a_header(cli, plans, tmp_path, extension):
    assert cli(*plans([["plan", "n"]]), "--out", tmp_path / f"a.{extension}").status == 0
    frame = rulekit.read_table(tmp_path / f"a.{extension}")
    assert (list(frame), len(frame)) == (["plan", "n", "prediction", "rule", "confidence"], 0)


def test_errors_write_nothing(cli, plans, tmp_path, monkeypatch):
    monkeypatch.setattr(write_typed, "EXCEL_ROWS", 1)
    out = tmp_path / "a.xlsx"
    out.write_text("earlier")
    for rows, options, message in [
        ([["plans"], ["gold"]], [], "Did you mean 'plans'"),
        ([["plan", "n"], ["gold", 1], ["gold", 1, 2]], [], "Line 3"),
        ([["plan"], ["gold"], ["gold"]], ["--out", out], "An Excel sheet holds"),
        ([["plan", "n"], ["gold", "x" * 40_000]], ["--out", out], "more characters in 'n'"),
        ([["plan"], ["gold"]], ["--out", tmp_path / "plans.yaml"], "End the name in"),
    ]:
        status, printed, err = cli(*plans(rows), *options)
        assert (status, printed, err.count("\n")) == (2, "", 1)
        assert message in err
    assert out.read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["a.xlsx", "new.csv", "plans.yaml"]


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(rules, tmp_path, extension):
    pytest.importorskip("resource")
    out = tmp_path / f"a.{extension}"
    out.write_text("earlier")
    script = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)); "
    script += "from rulekit.cli.app import main; main()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, "predict", rules, CUSTOMERS, "--out", out], capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr
    assert (os.listdir(tmp_path), out.read_text()) == ([out.name], "earlier")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_no_file_is_replaced_until_all_are_written(tmp_path, monkeypatch, failure):
    paths = [tmp_path / "a", tmp_path / "b"]
    write_whole(dict.fromkeys(paths, "earlier"))
    outcomes = [failure, None]

    def fsync(descriptor):
        if error := outcomes.pop():
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(failure)):
        write_whole(dict.fromkeys(paths, "later"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "earlier")


def test_a_rewritten_file_keeps_its_mode_and_its_links(tmp_path):
    real, link = tmp_path / "new" / "real", tmp_path / "link"
    write_whole({real: b"earlier"})
    real.chmod(0o600)
    link.symlink_to(real)
    write_whole({link: "é\n"})
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        "é\n".encode(),
        0o600,
    )
