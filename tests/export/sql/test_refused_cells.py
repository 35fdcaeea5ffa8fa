"""Cells that an engine's cast would read, though Python does not, or would lose."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest
from sql_samples import rule_set

from rulekit.errors import DataError
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]


def at_most(column, threshold):
    return rule_set([column], [([Condition("x", "<=", threshold)], "good")], "bad")


def queries(rules, engine):
    select = rules.to_sql(engine.name, table="cells", comments=False)
    yield f"SELECT {engine.quote('prediction')} FROM ({select}) s"
    yield f"SELECT {rules.to_sql(engine.name, comments=False)} FROM cells"


def assert_refused(rules, engine, cell):
    frame = pd.DataFrame({"x": [cell]})
    with pytest.raises(DataError):
        rules.predict(frame)
    engine.load("cells", frame)
    for query in queries(rules, engine):
        with pytest.raises(Exception, match="x is not a plain"):
            engine.rows(query)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
@pytest.mark.parametrize("order", [None, "dmy"])
def test_a_time_that_no_clock_shows_stops_the_query(engine, order):
    rules = at_most(Column("x", "date", notation=Notation(date_order=order)), date(2024, 6, 1))
    day = "31/01/2024" if order else "2024-01-31"
    for clock in ("25:00", "24:30", "12:60", "12:00:61"):
        assert_refused(rules, engine, f"{day} {clock}")
    engine.load("cells", pd.DataFrame({"x": [f"{day} 23:59:59"]}))
    assert [engine.rows(query) for query in queries(rules, engine)] == [[("good",)]] * 2


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
def test_a_programmers_number_stops_the_query(engine):
    rules = at_most(Column("x", "number"), 2000.0)
    for cell in ("0x500", "-0X1p3", "1_000", "5f"):
        assert_refused(rules, engine, cell)
    engine.load("cells", pd.DataFrame({"x": [" 1e3 "]}))
    assert [engine.rows(query) for query in queries(rules, engine)] == [[("good",)]] * 2


@pytest.mark.parametrize("kind", ["int", "bigint", "real", "float8", "numeric(9, 2)"])
def test_postgres_plans_that_check_away_for_a_column_of_numbers(engines, kind):
    case = at_most(Column("x", "number"), 2000.0).to_sql("postgres", comments=False)
    engine = engines("postgres")
    engine.rows(f"DROP TABLE IF EXISTS cells; CREATE TABLE cells (x {kind})")
    plan = str(engine.rows(f"EXPLAIN VERBOSE SELECT {case} FROM cells"))
    assert "rulekit:" in case and "rulekit:" not in plan and plan.count("WHEN") == 1


def test_mysql_compares_a_datetime_outside_the_range_of_a_timestamp(engines):
    rules = rule_set(
        [Column("x", "datetime", zoned=True)],
        [([Condition("x", op, datetime(2024, 1, 1, tzinfo=UTC))], "good") for op in ("<=", ">")],
        "bad",
    )
    engine = engines("mysql")
    frame = pd.DataFrame({"x": pd.Series([datetime(1960, 1, 1), datetime(2200, 1, 1), None], dtype="M8[us]")})
    engine.load("cells", frame)
    found = engine.rows(f"SELECT {rules.to_sql('mysql', value='rule')} FROM cells")
    assert [rule for (rule,) in found] == list(rules.apply(frame)["rule"])


def test_oracle_asks_for_the_type_of_a_float_and_of_a_time():
    """No test runs Oracle, so this holds only the text."""
    assert "LIKE 'Typ=100 %' THEN TO_BINARY_DOUBLE(0.2)" in at_most(Column("x", "number"), 0.2).to_sql(
        "oracle"
    )
    zoned = at_most(Column("x", "datetime", zoned=True), datetime(2024, 1, 1, tzinfo=UTC))
    assert "FROM_TZ(CAST(\"X\" AS TIMESTAMP), '+00:00')" in zoned.to_sql("oracle")
