import re
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest
from shared import EXAMPLES
from sql_samples import Sample, deciding, rule_set

import rulekit
from rulekit.database.verify import table as verify_table
from rulekit.errors import DatabaseError, DataError, OptionError
from rulekit.model.columns import Column
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]
SERVED = pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)

RULES = rule_set(
    [Column("plan", "text", ("basic", "plus")), Column("tenure", "integer"), Column("charge", "number")],
    [
        ([Condition("plan", "in", values=("basic",)), Condition("tenure", "<=", 17, or_missing=True)], "bad"),
        ([Condition("charge", ">", 80.25)], "bad"),
    ],
    "good",
)


def customers(rows=600):
    rng = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "plan": rng.choice(np.array(["basic", "plus", "NEW", "Basic", None]), rows),
            "tenure": pd.Series(rng.integers(0, 40, rows), dtype="Int64").mask(rng.random(rows) < 0.1),
            "charge": rng.integers(20, 100, rows) + 0.5,
        }
    )


FRAME = customers()
REACHED = FRAME[(FRAME.plan == "basic") & (FRAME.charge < 80.25)]  # rows whose outcome hangs on tenure


def altered(sql, old, new):
    assert old in sql
    return sql.replace(old, new)


@SERVED
def test_the_command_on_a_url(cli, engine, tmp_path):
    engine.load("customers", FRAME)
    RULES.to_yaml(tmp_path / "rules.yaml")
    command = ["verify", tmp_path / "rules.yaml", "--db", engine.url, "--table", "customers"]
    status, out, _ = cli(*command)
    assert status == 0
    assert "0 mismatches" in out and "600 rows" in out
    assert f"NEW ({(FRAME.plan == 'NEW').sum()})" in out

    deployed = RULES.to_sql(engine.name, table="customers", view="scored")
    (tmp_path / "view.sql").write_text(f"DROP VIEW IF EXISTS scored;\n{deployed};\n")
    assert cli(*command, "--sql", tmp_path / "view.sql").status == 0
    (tmp_path / "view.sql").write_text(altered(deployed, "17", "29"))
    status, out, _ = cli(*command, "--sql", tmp_path / "view.sql")
    assert status == 1
    assert f"{((FRAME.plan.str.lower() == 'basic') & FRAME.tenure.between(18, 29)).sum()} mismatches" in out
    assert "has 29 where the rules have 17" in out
    assert "tenure <= 17 (or missing), passes only in SQL: its threshold differs" in out


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_the_command_on_a_file(cli, dialect, tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    RULES.to_yaml(tmp_path / "rules.yaml")
    command = ["verify", tmp_path / "rules.yaml", tmp_path / "rows.csv"]
    status, out, _ = cli(*command, "--dialect", dialect)
    assert (status, "600 rows on embedded" in out) == (0, True)
    (tmp_path / "rules.sql").write_text(altered(RULES.to_sql(dialect, table="crm.people"), "80.25", "90.25"))
    status, out, _ = cli(*command, "--sql", tmp_path / "rules.sql")
    assert (status, "charge > 80.25, fails only in SQL" in out) == (1, True)


@pytest.mark.parametrize("options", [{}, {"value": "rule"}, {"table": "t"}, {"table": "crm.t", "dbt": True}])
def test_every_form_can_be_the_deployed_one(options):
    sql = RULES.to_sql("duckdb", **options)
    assert rulekit.verify(RULES, FRAME, sql=sql).ok
    result = rulekit.verify(RULES, FRAME, sql=altered(sql, "17", "14"))
    assert result.mismatches >= REACHED.tenure.between(15, 17).sum() > 0
    assert sum(result.causes.values()) == result.mismatches
    assert all("R1, tenure <= 17" in cause for cause in result.causes)
    example = result.examples[0]
    assert example.values["tenure"] == FRAME.tenure[example.row - 1]
    assert example.python == ("bad", "R1")


def test_an_altered_threshold_fails_even_if_no_row_shows_it():
    result = rulekit.verify(RULES, FRAME, sql=altered(RULES.to_sql(table="t"), "80.25", "80.3"))
    assert (result.ok, result.mismatches) == (False, 0)
    assert "has 80.3 where the rules have 80.25" in str(result)
    assert rulekit.verify(RULES, FRAME, sql=altered(RULES.to_sql(table="t"), "80.25", "80.250")).ok


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" OR t.rk_tenure IS NULL", "", "a missing value"),
        ("t.rk_plan = 'basic'", "t.rk_plan <> 'plus'", "never saw"),
        ("WHEN 'R2' THEN 'bad'", "WHEN 'R2' THEN 'good'", "gives rule R2 another outcome"),
        ("THEN 'R2'", "THEN 'R9'", "other rules than these"),
    ],
)
def test_likely_causes(old, new, cause):
    result = rulekit.verify(RULES, FRAME, sql=altered(RULES.to_sql("duckdb", table="t"), old, new))
    assert result.mismatches > 0
    assert all(cause in found for found in result.causes), result


def test_hand_written_sql_on_numbers_kept_as_text():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (x TEXT)")
    connection.execute("INSERT INTO t VALUES ('9'), ('10')")
    rules = rule_set([Column("x", "number")], [([Condition("x", "<=", 10.5)], "good")], "bad")
    result = rulekit.verify(rules, connection, "t", sql="CASE WHEN x <= 10.5 THEN 'good' ELSE 'bad' END")
    assert (result.rows, result.mismatches, result.examples[0].values) == (2, 1, {"x": "9"})
    assert "Only the outcome was compared" in str(result)
    assert "the rules test number values, and the column's type is string" in str(result)


def test_a_view_that_is_already_deployed():
    connection = duckdb.connect()
    connection.register("t", FRAME)
    for threshold, ok in (("17", True), ("19", False)):
        view = RULES.to_sql("duckdb", table="t", view=f"v{threshold}")
        connection.execute(altered(view, "<= 17", f"<= {threshold}"))
        assert rulekit.verify(RULES, connection, sql=f"SELECT * FROM v{threshold}").ok == ok


def test_a_filter_in_the_deployed_sql_is_pointed_out():
    sql = RULES.to_sql("duckdb", table="t") + "WHERE charge > 50"
    assert f"returned {(FRAME.charge > 50).sum()} rows of 600" in str(rulekit.verify(RULES, FRAME, sql=sql))


def test_a_table_that_was_scored_before():
    connection = duckdb.connect()
    connection.register("t", FRAME.assign(prediction="stale", rule="stale"))
    result = rulekit.verify(RULES, connection, "t")
    assert result.ok and "already has a column 'prediction'" in str(result)
    with pytest.raises(DataError, match="adds no column 'prediction'"):
        rulekit.verify(RULES, connection, "t", sql=RULES.to_sql("duckdb", table="t"))


@SERVED
def test_what_is_wrong_with_the_table_is_named(engine):
    engine.load("customers", FRAME.rename(columns={"tenure": "tenure_months"}))
    with pytest.raises(DatabaseError, match="'tenure', which the table lacks. Did you mean 'tenure_months'"):
        rulekit.verify(RULES, engine.url, "customers")
    assert rulekit.verify(RULES, engine.url, "customers", columns={"tenure": "tenure_months"}).ok
    with pytest.raises(DatabaseError, match="nowhere"):
        rulekit.verify(RULES, engine.url, "nowhere")
    with pytest.raises(OptionError, match="--table"):
        rulekit.verify(RULES, engine.url)
    engine.load("customers", FRAME)
    engine.rows("DELETE FROM customers")
    engine.connection.commit()
    with pytest.raises(DataError, match="no rows"):
        rulekit.verify(RULES, engine.url, "customers")


@pytest.mark.parametrize("sql", ["DELETE FROM t\n", "SELECT 1; DELETE FROM t", "-- nothing\n"])
def test_a_file_that_is_not_one_query_is_not_run(sql):
    with pytest.raises(DataError, match="one CASE, SELECT or view"):
        rulekit.verify(RULES, FRAME, sql=sql)


def test_memory_does_not_follow_the_rows(monkeypatch):
    monkeypatch.setattr(verify_table, "BATCH_ROWS", 2048)
    never = replace(RULES, default=replace(RULES.default, outcome="bad"))

    def peak(rows):
        connection = duckdb.connect()
        connection.execute(
            f"CREATE TABLE t AS SELECT 'p' || i AS plan, i AS tenure, 0.5 AS charge FROM range({rows}) r(i)"
        )
        tracemalloc.start()
        try:
            result = rulekit.verify(RULES, connection, "t", sql=never.to_sql("duckdb", table="t"))
            assert result.rows == result.mismatches == result.unseen_rows["plan"] == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(60_000) < 2 * peak(6_000)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_every_kind_of_column_goes_through_an_embedded_engine(dialect):
    sample = Sample(dialect)
    rules, frame = sample.rules("text", count=40), sample.frame
    result = rulekit.verify(rules, frame, dialect=dialect)
    assert (result.rows, result.ok) == (sample.size, True), result
    # Against SQL that always says default, the mismatches are the rows that Python gives to a rule.
    decided = sum(rule is not rules.default for rule in deciding(rules, frame))
    assert rulekit.verify(rules, frame, dialect=dialect, sql="'default'\n").mismatches == decided
    assert rulekit.verify(rules, frame.iloc[:0].reindex([0]), dialect=dialect).ok  # one row of gaps


def test_a_file_with_other_names_and_rules_that_use_no_column(tmp_path):
    FRAME.rename(columns={"tenure": "months"}).to_csv(tmp_path / "rows.csv", index=False)
    assert rulekit.verify(RULES, tmp_path / "rows.csv", columns={"tenure": "months"}).rows == 600
    assert rulekit.verify(rule_set([], [], "bad"), tmp_path / "rows.csv").rows == 600


def test_rules_without_a_zone_read_the_connections_clock(engine):
    times = pd.date_range("2024-01-31", periods=48, freq="h", tz="Asia/Kolkata", unit="ns")
    engine.load("times", pd.DataFrame({"at": times, "day": times}))
    noon, day = datetime(2024, 1, 31, 12), date(2024, 1, 31)
    rules = rule_set(
        [Column("at", "datetime"), Column("day", "date")],
        [([Condition("at", "<=", noon)], "good"), ([Condition("day", ">", day)], "good")],
        "bad",
    )
    assert rulekit.verify(rules, engine.connection, "times").ok
    assert engine.rows(f"SELECT {rules.to_sql(engine.name)} FROM times").count(("good",)) == 13 + 24


def test_rules_with_a_zone_take_a_bare_time_for_utc(engine):
    engine.load("times", pd.DataFrame({"at": pd.date_range("2024-01-31", periods=24, freq="h", unit="us")}))
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    rules = rule_set([Column("at", "datetime", zoned=True)], [([Condition("at", "<=", noon)], "good")], "bad")
    result = rulekit.verify(rules, engine.connection, "times")
    if engine.name == "mysql":  # MariaDB cannot tell a DATETIME from a TIMESTAMP, so verify must
        assert not result.ok and "time zone" in str(result)
    elif engine.name != "clickhouse":  # where every time has a zone
        assert result.ok
        assert engine.rows(f"SELECT {rules.to_sql(engine.name)} FROM times").count(("good",)) == 13


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("style", ["compact", "leaves"])
def test_the_cause_in_a_bare_case_of_learned_rules(dialect, style):
    frame = rulekit.read_table(EXAMPLES / "customers.csv")
    rules = rulekit.learn(frame, target="churn", style=style, cv=0)
    sql = re.sub(r"(tenure_months[^<>\n]* <= )", r"\1-", rules.to_sql(dialect))
    result = rulekit.verify(rules, frame, sql=sql)
    named = sum(rows for cause, rows in result.causes.items() if "tenure_months" in cause)
    assert named > 0.9 * result.mismatches > 0


def test_sql_for_another_engine_and_a_database_given_as_a_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "crm.db")) as connection:
        FRAME.to_sql("t", connection)
        with pytest.raises(DataError, match="in the postgres dialect.*--dialect sqlite"):
            rulekit.verify(RULES, connection, "t", sql=RULES.to_sql())
    with pytest.raises(DatabaseError, match="sqlite:///"):
        rulekit.verify(RULES, tmp_path / "crm.db", "t")
