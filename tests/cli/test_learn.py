"""`rulekit learn`, from a file to its three outputs."""

import os
import pty
import sqlite3
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
from shared import EXAMPLES, shared_file

import rulekit

CUSTOMERS = EXAMPLES / "customers.csv"
TEXTBOOK = EXAMPLES / "allelectronics.csv"


@pytest.mark.parametrize(
    ("name", "target"), [("telco-churn", "Churn"), ("credit-a", "class"), ("hypothyroid", "Class")]
)
def test_the_sql_equals_predict_on_real_data(cli, tmp_path, name, target):
    path = shared_file(f"data/{name}.csv")
    result = cli("learn", path, "--target", target, "--out", tmp_path)
    assert result.status == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == ["report.html", "rules.sql", "rules.yaml"]
    frame, rules = rulekit.read_table(path, notify=lambda notice: None), rulekit.load(tmp_path / "rules.yaml")
    expected = rules.predict(frame).tolist()
    assert len(set(expected)) > 1
    embedded = duckdb.connect()
    embedded.register(name.replace("-", "_"), frame.assign(line=range(len(frame))))
    written = (tmp_path / "rules.sql").read_text()
    assert embedded.execute(written).df().sort_values("line")["prediction"].tolist() == expected
    lite = sqlite3.connect(":memory:")
    frame.to_sql("rows", lite)
    case = cli("sql", tmp_path / "rules.yaml", "--dialect", "sqlite").out
    assert [row[0] for row in lite.execute(f"SELECT {case} FROM rows")] == expected


def test_what_is_printed_and_where(cli, tmp_path):
    result = cli("learn", CUSTOMERS, "--target", "churn", "--out", tmp_path)
    for shown in ("4,000 rows", "whole numbers", "last_login", "THEN churn = yes", "5-fold", "rules.yaml"):
        assert shown in result.out
    assert "Left out 'customer_id'" in result.err
    assert "customer_id" not in result.out


def test_the_three_interfaces_learn_the_same_rules(cli, tmp_path):
    flags = [
        "--max-rules",
        4,
        "--exclude",
        "region,age",
        "--costs",
        "yes:no=3",
        "--special",
        "support_calls=0",
    ]
    flags += [
        "--ordered",
        "contract=monthly,one year,two years",
        "--class-weight",
        "no=1.5",
        "--positive",
        "no",
    ]
    assert cli("learn", CUSTOMERS, "--target", "churn", "--out", tmp_path, "--cv", 0, *flags).status == 0
    options = {
        "max_rules": 4,
        "exclude": ["region", "age"],
        "costs": {"yes": {"no": 3}},
        "special": {"support_calls": [0]},
        "ordered": {"contract": ["monthly", "one year", "two years"]},
        "class_weight": {"no": 1.5},
        "positive": "no",
    }
    frame = rulekit.read_table(CUSTOMERS)
    library = rulekit.learn(frame, "churn", **options)
    estimator = rulekit.RuleClassifier(**options).fit(frame.drop(columns="churn"), frame["churn"])
    assert rulekit.load(tmp_path / "rules.yaml").rules == library.rules == estimator.rules_.rules
    assert 0 < len(library.rules) <= 4


def test_a_test_file_gives_each_rule_unseen_figures(cli, tmp_path):
    frame = pd.read_csv(CUSTOMERS, dtype=str)
    frame[:3000].to_csv(tmp_path / "train.csv", index=False)
    frame[3000:].rename(columns=str.upper).to_csv(tmp_path / "test.csv", index=False, sep=";")
    cli(
        "learn",
        tmp_path / "train.csv",
        "--target",
        "CHURN",
        "--test",
        tmp_path / "test.csv",
        "--out",
        tmp_path,
    )
    assert sum(rule.unseen.rows for rule in rulekit.load(tmp_path / "rules.yaml").all_rules) == 1000


def test_an_excluded_column_need_not_be_readable(cli, tmp_path):
    frame = pd.read_csv(CUSTOMERS, dtype=str).rename(columns={"age": "age, years"})
    frame.loc[7, "age, years"] = "unknown?"
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert cli("learn", tmp_path / "rows.csv", "--target", "churn", "--cv", 0).status == 2
    assert (
        cli("learn", tmp_path / "rows.csv", "--target", "churn", "--cv", 0, "--exclude", "age, years").status
        == 0
    )


def test_learning_again_keeps_an_edited_rule_file(cli, tmp_path):
    command = ("learn", TEXTBOOK, "--target", "buys_computer", "--algorithm", "id3", "--out", tmp_path)
    cli(*command)
    first = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert cli(*command).status == 0
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == first

    edited = first[tmp_path / "rules.yaml"] + b"# approved\n"
    (tmp_path / "rules.yaml").write_bytes(edited)
    refused = cli(*command)
    assert (refused.status, (tmp_path / "rules.yaml").read_bytes()) == (2, edited)
    assert "--force" in refused.err
    assert cli(*command, "--force").status == 0
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == first


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (b"a,churn\n1,x\n2,y\n", ["--target", "chrn"], "Did you mean 'churn'"),
        (b"a,churn\n", ["--target", "churn"], "no rows"),
        (b"", ["--target", "churn"], "empty"),
        (bytes(range(256)) * 9, ["--target", "churn"], "rows.csv"),
        (None, ["--target", "churn"], "rows.csv"),
        (b"a,churn\n1,x\n2,y\n", ["--target", "churn", "--costs", "x=3"], "ACTUAL:PREDICTED=COST"),
        (b"a,churn\n1,x\n2,y\n", ["--target", "churn", "--cv", "many"], "cv must be"),
        (b"a,churn\n1,x\n2,y\n", ["--target", "churn", "--dialect", "db2"], "db2"),
        (b"a,churn\n1,x\n2,y\n", ["--target", "churn", "--bound", "cuts=3"], "cut_points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(cli, tmp_path, content, flags, message):
    if content is not None:
        (tmp_path / "rows.csv").write_bytes(content)
    result = cli("learn", tmp_path / "rows.csv", *flags, "--out", tmp_path / "out")
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_progress_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rulekit", "learn", CUSTOMERS, "--target", "churn"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Left out" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0
    assert b"Validating on fold 5 of 5" in shown


def test_only_learning_loads_numba_and_help_loads_no_pandas(cli, tmp_path):
    cli("learn", TEXTBOOK, "--target", "buys_computer", "--out", tmp_path)
    script = """
import sys
from rulekit.cli.app import main
rules, rows = sys.argv[1:]
for args in (["--help"], ["predict", rules, rows], ["sql", rules], ["report", rules], ["check", rules, rows],
             ["explain", rules, rows, "--row", "1"], ["diff", rules, rules], ["verify", rules, rows]):
    try:
        main(args)
    except SystemExit as stop:
        assert not stop.code, args
    assert ("numpy" if args == ["--help"] else "numba") not in sys.modules, args
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "rules.yaml", TEXTBOOK], check=True)
