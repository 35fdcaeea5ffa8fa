"""Learning in an engine reads each cell as learning in memory does."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit import SqlTable
from rulekit.errors import DataError

pytest_plugins = ["engines"]

STYLES = [{}, {"algorithm": "c45"}]


def untidy(rows=800):
    """Synthetic. Spellings, blanks and float32 all lie where the class changes."""
    rng = np.random.default_rng(0)
    tier = rng.choice(["gold", "gold", "GOLD", " gold ", "iron", "iron", "Iron\t", "", " ", "tin"], rows)
    rating = rng.choice([0.1, 0.2, 0.3, 4.4, 4.5, -0.7], rows).astype(np.float32)
    gold, blank = np.char.lower(np.char.strip(tier)) == "gold", np.char.strip(tier) == ""
    y = np.where((gold & (rating > np.float32(0.2))) | blank | (rating < 0), "yes", "no").astype(object)
    y[::40], y[1::40] = " ", "YES "
    return pd.DataFrame({"tier": tier.astype(object), "rating": rating, "y": y})


def assert_alike(ours, theirs):
    assert theirs.rules
    assert (ours.columns, ours.target, ours.totals) == (theirs.columns, theirs.target, theirs.totals)
    assert [notice for notice in ours.notices if notice.column] == [n for n in theirs.notices if n.column]
    assert str(ours.to_frame()) == str(theirs.to_frame())
    assert [rule.figures.counts for rule in ours.all_rules] == [r.figures.counts for r in theirs.all_rules]


@pytest.mark.parametrize(
    "options",
    [*STYLES, {"special": {"rating": [-0.7]}}, {"categorical": ["rating"]}, {"keep_spellings": True}],
    ids=str,
)
@pytest.mark.parametrize("engine", ["duckdb", "postgres"], indirect=True)
def test_spellings_blanks_and_float32(engine, options):
    engine.load("rows", frame := untidy())
    assert_alike(
        *(rulekit.learn(data, "y", **options) for data in (SqlTable(engine.connection, "rows"), frame))
    )


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
def test_a_float32_target_exceeds_what_it_prints_as(engine):
    engine.load("rows", frame := untidy())
    tables = (SqlTable(engine.connection, "rows"), frame)
    assert_alike(*(rulekit.learn(data, "rating", above=0.2) for data in tables))


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_a_column_of_fixed_width(engine):
    engine.load("rows", frame := untidy())
    query = "SELECT CAST(tier AS CHAR(8)) AS tier, rating, y FROM rows"
    rules = rulekit.learn(SqlTable(engine.connection, query=query), "y")
    padded = frame.assign(tier=frame["tier"].str.ljust(8))
    assert rules.predict(padded).equals(rulekit.learn(frame, "y").predict(frame))
    assert (
        rules.evaluate(SqlTable(engine.connection, query=query)).scores.confusion == rules.training.confusion
    )


@pytest.mark.parametrize("options", STYLES, ids=str)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_file_keeps_its_notation_and_its_codes_for_missing(tmp_path, suffix, options):
    frame, path = (
        untidy().assign(debt=np.resize([1250.5, -999, 20.25, 7000, 3.5, 80, 9], 800)),
        tmp_path / "rows",
    )
    frame.loc[frame["debt"] < 0, "y"] = "yes"
    frame.loc[::9, "tier"], frame.loc[5::50, "y"] = "n/k", "n/k"
    if suffix == ".csv":
        frame.to_csv(path := path.with_suffix(suffix), sep=";", decimal=",", index=False, float_format="%g")
    else:
        frame.to_parquet(path := path.with_suffix(suffix))
    reading = {"missing_values": ["-999", "n/k"]}
    ours = rulekit.learn(SqlTable.from_file(path, reading=reading), "y", **options)
    assert_alike(ours, rulekit.learn(rulekit.read_table(path, **reading), "y", **options))
    assert "-999" in ours.by_name["debt"].notation.missing


def test_a_code_with_leading_zeros_after_the_rows_that_settled_the_types(tmp_path, monkeypatch):
    monkeypatch.setattr("rulekit.database.connect.embedded.HEAD_ROWS", 100)
    (path := tmp_path / "rows.csv").write_text("code,y\n" + "7,a\n8,b\n" * 100 + "007,b\n" * 50)
    with pytest.raises(DataError, match="007"):
        rulekit.learn(SqlTable.from_file(path), "y")
    rules = rulekit.learn(SqlTable.from_file(path, reading={"text": ["code"]}), "y")
    assert rules.by_name["code"].categories == ("007", "7", "8")
