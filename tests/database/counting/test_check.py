"""Groups, weights and recounts inside an engine give what they give in memory."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit import SqlTable
from rulekit.database.counting import check
from rulekit.errors import DataError

pytest_plugins = ["engines"]


def synthetic(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": random.integers(0, 100, rows) / 4,
            "home": random.choice(["own", "rent"], rows),
            "region": random.choice(["north", "south", None], rows),
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 2000, rows), "h"),
            "w": random.integers(1, 9, rows) / 2,
            "n": random.integers(0, 4, rows),
        }
    )
    risk = 0.05 + 0.5 * (frame["debt"] > 15) + 0.3 * (frame["home"] == "rent")
    frame["bad"] = np.where(random.random(rows) < risk, "yes", "no")
    return frame.assign(debt=frame["debt"].mask(frame.index % 11 == 0))


@pytest.fixture(scope="module")
def rules():
    return rulekit.learn(synthetic(2000, 0)[["debt", "home", "bad"]], "bad")


@pytest.fixture(scope="module")
def later():
    frame = synthetic(400, 1)
    return frame.assign(
        home=frame["home"].mask(frame.index < 9, "böat"), bad=frame["bad"].mask(frame.index > 390)
    )


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres", "mysql", "clickhouse"])
def test_every_option_in_any_engine(engines, name, rules, later):
    engine = engines(name)
    engine.load("months", later.rename(columns={"debt": "owed"}))
    table, options = (
        SqlTable(engine.connection, "months"),
        {"weights": "w", "frequency": "n", "amounts": ["debt"]},
    )
    ours = rules.evaluate(table, by="day", columns={"debt": "owed"}, **options)
    theirs = rules.evaluate(later, by="day", **options)
    assert ours.to_dict() == theirs.to_dict() and list(ours.groups) == ["2025-01", "2025-02", "2025-03"]
    assert ours.refreshed() == theirs.refreshed()
    assert rules.evaluate(table, by="region", columns={"debt": "owed"}) == rules.evaluate(later, by="region")
    ours = rules.evaluate(table, frequency="w", columns={"debt": "owed"})
    theirs = rules.evaluate(later, frequency="w")
    assert (ours.rows, ours.flagged) == (theirs.rows, pytest.approx(theirs.flagged, abs=1e-5))
    for option in ({"frequency": "debt"}, {"weights": "debt"}):
        with pytest.raises(DataError, match="must hold a"):
            rules.evaluate(table, columns={"debt": "owed"}, **option)


def test_a_file_as_a_table(rules, later, tmp_path):
    later.to_csv(tmp_path / "later.csv", index=False)
    options = {"by": "day", "weights": "w", "frequency": "n"}
    assert rules.evaluate(SqlTable.from_file(tmp_path / "later.csv"), **options) == rules.evaluate(
        later, **options
    )


def test_a_fractional_frequency_counts_as_in_learning():
    frame = synthetic(600, 2)[["debt", "home", "w", "bad"]]
    rules = rulekit.learn(frame, "bad", frequency="w")
    result = rules.evaluate(frame)
    assert result.rows == sum(rules.totals) and not result.findings
    assert result.flagged == pytest.approx(
        np.average(rules.predict(frame) == rules.positive, weights=frame["w"])
    )
    for check_of_rule, rule in zip(result.rules, rules.all_rules, strict=True):
        assert check_of_rule.figures.counts == rule.figures.counts


@pytest.mark.parametrize("learned_too", [False, True])
def test_times_with_a_zone_go_by_their_month_in_utc(later, tmp_path, learned_too):
    frame = later.assign(day=later["day"].dt.tz_localize("Asia/Tokyo"))
    rules = rulekit.learn(frame[["debt", "home", "bad", *["day"] * learned_too]], "bad")
    expected = frame["day"].dt.tz_convert("UTC").dt.strftime("%Y-%m").value_counts().to_dict()
    assert expected != frame["day"].dt.strftime("%Y-%m").value_counts().to_dict()
    texts = frame.assign(day=frame["day"].astype(str))
    texts.to_csv(tmp_path / "rows.csv", index=False)
    with duckdb.connect() as duck, closing(sqlite3.connect(":memory:")) as lite:
        duck.execute("SET TimeZone = 'America/Denver'; CREATE TABLE t AS SELECT * FROM frame")
        texts.to_sql("t", lite)
        tables = SqlTable(duck, "t"), SqlTable(lite, "t"), SqlTable.from_file(tmp_path / "rows.csv")
        for rows in (frame, texts, *tables):
            groups = rules.evaluate(rows, by="day").groups
            assert {month: group.rows for month, group in groups.items()} == expected


def test_names_in_upper_case_are_found(engines, rules, later):
    postgres = engines("postgres")
    postgres.load("shouted", later.rename(columns=str.upper))
    assert rules.evaluate(SqlTable(postgres.connection, "shouted"), by="day") == rules.evaluate(
        later, by="day"
    )


def test_new_categories_are_not_read_from_the_key_that_compares_them(rules, later, monkeypatch):
    """SQL Server and Oracle compare text by bytes that are not UTF-8."""

    class Keyed(check.Operand):
        @property
        def value(self):
            return f"utf16({super().value})" if self.column.type == "text" else super().value

        def test(self, *conditions):
            return plain(self.column, self.sql, self.dialect).test(*conditions)

    plain = check.Operand
    monkeypatch.setattr(check, "Operand", Keyed)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("utf16", 1, lambda text: text.encode("utf-16-le"))
        later.to_sql("t", connection, index=False)
        assert rules.evaluate(SqlTable(connection, "t")).unseen == {"home": {"böat": 9}}


def test_rare_categories_are_not_new_and_numeric_targets_are_cut(engines):
    frame = synthetic(600, 2)
    frame = frame.assign(
        home=frame["home"].mask(frame.index < 2, "tent"), loss=frame["w"] + 4 * (frame["home"] == "rent")
    )
    rules = rulekit.learn(frame[["home", "loss"]], "loss", above=5)
    duck = engines("duckdb")
    duck.load("losses", frame)
    result = rules.evaluate(SqlTable(duck.connection, "losses"))
    assert result == rules.evaluate(frame) and result.scores == rules.training and not result.unseen


def test_text_in_an_engine_is_read_by_its_notation(engines, tmp_path):
    frame = synthetic(600, 3).dropna(subset="debt")
    written = frame.assign(debt=frame["debt"].map("{:.2f} €".format).str.replace(".", ","))
    written = written.assign(day=frame["day"].dt.strftime("%d/%m/%Y").str.replace(r"^\d\d", "01", regex=True))
    written[["debt", "home", "bad"]].to_csv(tmp_path / "rows.csv", sep=";", index=False)
    rules = rulekit.learn(rulekit.read_table(tmp_path / "rows.csv", notify=lambda notice: None), "bad")
    duck = engines("duckdb")
    duck.load("written", written)
    ours = rules.evaluate(SqlTable(duck.connection, "written"), by="day", date_order="dmy", amounts="debt")
    assert ours == rules.evaluate(frame, by="day", amounts="debt")
