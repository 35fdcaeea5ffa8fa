"""The SQL on MySQL 8, Trino and ZetaSQL, and the dbt model built by dbt."""

import os
import subprocess
from datetime import UTC, datetime

import duckdb
import pandas as pd
import pytest
from engines import DuckDB
from outside_engines import tool
from sql_checks import check_every_test, check_generated_rules, check_reasons, check_unreadable_text
from sql_samples import Sample, deciding, rule_set

from rulekit.model.columns import Column
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]
OUTSIDE = pytest.mark.parametrize("engine", ["mysql8", "trino", "zetasql"], indirect=True)


@OUTSIDE
@pytest.mark.parametrize("read_once", [False, True], ids=["in each condition", "once"])
def test_every_kind_of_test_passes_the_rows_that_python_passes(engine, read_once):
    check_every_test(engine, read_once, every={"mysql": 1, "trino": 4, "bigquery": 2}[engine.name])


@OUTSIDE
@pytest.mark.parametrize("kind", ["text", "date"])
def test_generated_rule_sets_give_pythons_answer_on_every_row(engine, kind):
    check_generated_rules(engine, kind, rows=100)


@OUTSIDE
def test_reasons_are_those_of_apply(engine):
    check_reasons(engine)


@OUTSIDE
def test_text_that_would_be_misread_is_right_or_stops_the_query(engine):
    check_unreadable_text(engine)


@pytest.mark.parametrize("engine", ["mysql8"], indirect=True)
@pytest.mark.parametrize("zone", [None, "UTC"], ids=["DATETIME", "TIMESTAMP"])
def test_mysql_takes_a_bare_time_for_utc_whatever_the_connections_zone(engine, zone):
    engine.load("times", pd.DataFrame({"at": pd.date_range("2024-01-31", periods=24, freq="h", tz=zone)}))
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    rules = rule_set([Column("at", "datetime", zoned=True)], [([Condition("at", "<=", noon)], "good")], "bad")
    select = rules.to_sql("mysql", table="times")
    for query in (f"SELECT {rules.to_sql('mysql')} FROM times", f"SELECT prediction FROM ({select}) s"):
        assert engine.rows(query).count(("good",)) == 13


@pytest.mark.parametrize("engine", ["zetasql"], indirect=True)
def test_words_and_codes_that_bigquerys_loader_retyped(engine):
    engine.load("typed", pd.DataFrame({"n": range(4), "paid": [True, False] * 2, "zip": [2134, 2134, 7, 7]}))
    columns = [Column("paid", "text", ("No", "Yes")), Column("zip", "text", ("02134", "10001"))]
    both = [Condition("paid", "in", values=("Yes",)), Condition("zip", "in", values=("02134",))]
    sql = rule_set(columns, [(both, "good")], "bad").to_sql("bigquery")
    assert engine.rows(f"SELECT {sql} FROM typed ORDER BY n") == [("good",), ("bad",), ("bad",), ("bad",)]


@pytest.mark.parametrize("engine", ["mysql8", "mysql"], indirect=True)
def test_mysql_outputs_compare_under_any_collation_and_fill_a_table(engine):
    engine.load("flags", pd.DataFrame({"flag": ["true", "False", "1", ""]}))
    column = Column("flag", "boolean", (False, True))
    rules = rule_set([column], [([Condition("flag", "in", values=(True,))], "bön")], "bad", ("bad", "bön"))
    engine.rows(rules.to_sql("mysql", table="flags", view="flagged"))
    engine.rows("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci")
    try:
        assert engine.rows("SELECT COUNT(*) FROM flagged WHERE prediction = 'bad'") == [(2,)]
        engine.rows(f"CREATE TEMPORARY TABLE kept AS {rules.to_sql('mysql', table='flags')}")
        assert engine.rows("SELECT COUNT(*) FROM kept WHERE prediction = 'bön'") == [(2,)]
    finally:
        engine.rows("SET NAMES utf8mb4")
        engine.rows("DROP VIEW flagged")


def test_dbt_builds_the_model(tmp_path):
    dbt = tool("dbt/bin/dbt")
    sample = Sample("dbt", notations=True)
    rules = sample.rules("text", count=40)
    assert any("{{" in (rule.note or "") or "{%" in (rule.note or "") for rule in rules.rules)
    (tmp_path / "models").mkdir()
    duckdb.from_arrow(sample.table).write_parquet(str(tmp_path / "rows.parquet"))
    (tmp_path / "models/people.sql").write_text(f"SELECT * FROM '{tmp_path}/rows.parquet'")
    (tmp_path / "models/scored.sql").write_text(
        f"{{{{ config(materialized='external', location='{tmp_path}/scored.parquet') }}}}\n"
        + rules.to_sql("duckdb", table="people", dbt=True),
        "utf-8",
    )
    (tmp_path / "dbt_project.yml").write_text(
        "name: crm\nprofile: crm\nflags: {send_anonymous_usage_stats: false}"
    )
    (tmp_path / "profiles.yml").write_text(
        "crm: {target: dev, outputs: {dev: {type: duckdb, path: crm.duckdb}}}"
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    built = subprocess.run([dbt, "run"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout
    found = duckdb.sql(f"SELECT rule, note FROM '{tmp_path}/scored.parquet' ORDER BY n").fetchall()
    frame = sample.frame_in(DuckDB)
    assert found == [(rule.id, rule.note) for rule in deciding(rules, frame)]
