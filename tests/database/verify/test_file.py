"""Will this table get the answers that my file got?"""

import sqlite3
from datetime import date

import duckdb
import pandas as pd
import pytest
from shared import shared_file
from sql_samples import rule_set

import rulekit
from rulekit.errors import DatabaseError
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]
pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")
SERVED = pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)


def one_rule(kind, op, against, categories=None, **notation):
    column = Column("x", kind, categories, notation=Notation(**notation))
    test = Condition("x", op, values=against) if categories else Condition("x", op, against)
    return rule_set([column], [([test], "bad")], "good")


def file_of(tmp_path, *cells):
    (tmp_path / "rows.csv").write_text("".join(f"{line}\n" for line in ["n;x", *(f"1;{c}" for c in cells)]))
    return tmp_path / "rows.csv"


def outcomes(engine, rules, table):
    return [row[0] for row in engine.rows(f"SELECT {rules.to_sql(engine.name)} FROM {table}")]


@SERVED
def test_a_code_for_missing_that_was_named_in_learning(engine, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n" + "-999,good\n1,bad\n2,bad\n50,good\n60,good\n" * 10)
    rules = rulekit.learn(rulekit.read_table(path, missing_values=["-999"]), "y", cv=0)
    engine.load("coded", pd.read_csv(path))
    assert outcomes(engine, rules, "coded") == ["good", "bad", "bad", "good", "good"] * 10
    assert rulekit.verify(rules, engine.connection, "coded", file=path).ok
    by_hand = "CASE WHEN x <= 10 THEN 'bad' ELSE 'good' END"
    assert rulekit.verify(rules, engine.connection, "coded", sql=by_hand).mismatches == 10


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_value_is_on_one_side_as_float32_and_as_double(engine, precision):
    rules = one_rule("number", "<=", 0.2, precision=precision)
    for dtype in ("float32", "float64") if engine.has_singles or precision == "single" else ():
        engine.load("ratings", pd.DataFrame({"x": pd.Series([0.2], dtype=dtype)}))
        assert outcomes(engine, rules, "ratings") == ["bad"]
        assert rulekit.verify(rules, engine.connection, "ratings").ok


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_padded_char_columns(engine):
    engine.rows("DROP TABLE IF EXISTS padded; CREATE TABLE padded (x CHAR(5), y TEXT)")
    engine.rows(
        "INSERT INTO padded VALUES " + ", ".join(["('ab', 'bad'), ('abcde', 'good'), ('c', 'good')"] * 20)
    )
    frame = pd.DataFrame(engine.rows("SELECT x, y FROM padded"), columns=["x", "y"])
    assert "ab   " in set(frame.x)
    rules = rulekit.learn(frame, "y", cv=0)
    assert outcomes(engine, rules, "padded") == list(frame.y)
    assert rulekit.verify(rules, engine.url, "padded", file=frame).ok
    exact = rulekit.learn(frame, "y", cv=0, keep_spellings=True)
    is_right = outcomes(engine, exact, "padded") == list(frame.y)
    assert rulekit.verify(exact, engine.url, "padded").ok == is_right


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_case_padding_and_blanks_as_the_loader_leaves_them(dialect, tmp_path):
    rules = one_rule("text", "not in", ("gold",), ("gold", "tin"))
    result = rulekit.verify(rules, file_of(tmp_path, "GOLD", "gold ", " ", '""', "tin"), dialect=dialect)
    assert result.ok and "gives each rule as many rows as the file does" in str(result)
    by_hand = "CASE WHEN x <> 'gold' THEN 'bad' ELSE 'good' END"
    assert not rulekit.verify(rules, tmp_path / "rows.csv", dialect=dialect, sql=by_hand).ok


@pytest.mark.parametrize(
    ("rules", "cells", "cause"),
    [
        (one_rule("number", ">", 1000.0, decimal=","), ["2.500", "4.200"], "a thousands mark for a decimal"),
        (
            one_rule("date", ">", date(2020, 1, 1), date_order="dmy", last_year=2026),
            ["01.02.24", "03.04.24"],
            "in another order",
        ),
    ],
)
def test_a_loader_that_misreads_the_file_is_named(cli, rules, cells, cause, tmp_path):
    rules.to_yaml(tmp_path / "rules.yaml")
    status, out, _ = cli("verify", tmp_path / "rules.yaml", file_of(tmp_path, *cells))
    assert status == 1 and "read_csv makes differs from the file" in out and cause in out
    assert rulekit.verify(rules, tmp_path / "rows.csv", dialect="sqlite").ok  # which keeps the text


def test_a_query_that_would_stop_on_the_loaded_table_fails(tmp_path):
    rules = one_rule("date", ">", date(2020, 1, 1))
    result = rulekit.verify(rules, file_of(tmp_path, "5 March 2024"), dialect="sqlite")
    assert not result.ok and "the query stops" in str(result) and "5 March 2024" in str(result)


def test_a_table_is_compared_with_the_file_that_it_came_from(cli, tmp_path):
    rules, path = one_rule("number", ">", 0.04, decimal=".", unit="%"), file_of(tmp_path, "3%", "5%")
    rules.to_yaml(tmp_path / "rules.yaml")
    with sqlite3.connect(tmp_path / "crm.db") as connection:
        for name, values in {"fractions": [0.03, 0.05], "points": [3, 5], "short": [0.03]}.items():
            pd.DataFrame({"x": values}).to_sql(name, connection)
    command = ["verify", tmp_path / "rules.yaml", path, "--db", f"sqlite:///{tmp_path}/crm.db", "--table"]
    assert cli(*command, "fractions").status == 0
    for table, cause in (("points", "may hold 5 for 5%"), ("short", "it has 1 row, and the file 2")):
        status, out, _ = cli(*command, table)
        assert status == 1 and cause in out


def test_raw_telco_whose_totals_duckdb_leaves_as_text():
    path = shared_file("data/raw/Telco-Customer-Churn.csv")
    rules = rule_set(
        [Column("TotalCharges", "number")], [([Condition("TotalCharges", ">", 1850.0)], "bad")], "good"
    )
    expected = list(rules.predict(rulekit.read_table(path)))
    assert [
        row[0] for row in duckdb.sql(f"SELECT {rules.to_sql('duckdb')} FROM '{path}'").fetchall()
    ] == expected
    assert rulekit.verify(rules, path).ok


@pytest.mark.parametrize("engine", ["mysql"], indirect=True)
@pytest.mark.parametrize("text", ["1,234", "5%", "$5"])
def test_mysql_stops_at_text_that_it_would_take_for_another_number(engine, text):
    engine.load("texts", pd.DataFrame({"x": [text]}))
    with pytest.raises(DatabaseError, match="x is not a plain number"):
        rulekit.verify(one_rule("number", ">", 2.0), engine.url, "texts")
