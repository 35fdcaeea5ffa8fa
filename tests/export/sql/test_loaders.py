"""Tables as common loaders leave them. The SQL must be right, or stop with an error."""

import shutil
import sqlite3
import subprocess
import warnings
from datetime import date

import duckdb
import pandas as pd
import pytest
from shared import EXAMPLES, shared_file, unavailable
from sql_samples import Sample, deciding, rule_set

import rulekit
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]


def imported(csv, folder):
    if not shutil.which("sqlite3"):
        unavailable("the program sqlite3 is not installed")
    subprocess.run(["sqlite3", folder / "imported.db", f".import --csv '{csv}' data"], check=True)
    return sqlite3.connect(folder / "imported.db")


@pytest.fixture(
    scope="module",
    params=[
        ("telco-churn", "Churn"),
        ("hypothyroid", None),
        ("credit-a", None),
        ("vote", None),
        ("customers", "churn"),
    ],
    ids=lambda param: param[0],
)
def learned(request):
    name, target = request.param
    csv = EXAMPLES / "customers.csv" if name == "customers" else shared_file(f"data/{name}.csv")
    with warnings.catch_warnings(action="ignore"):  # credit-a has codes with leading zeros
        frame = rulekit.read_table(csv)
    ruleset = rulekit.learn(frame, target=target or frame.columns[-1], algorithm="c45")
    return csv, ruleset, ruleset.apply(frame)[["prediction", "rule", "confidence"]].to_numpy().tolist()


def outputs(rows):
    return [list(row[-3:]) for row in rows]


def test_sqlite_import(learned, tmp_path):
    csv, ruleset, expected = learned
    connection = imported(csv, tmp_path)
    assert outputs(connection.execute(ruleset.to_sql("sqlite", table="data"))) == expected
    assert rulekit.verify(ruleset, connection, "data").ok
    with pytest.raises(sqlite3.OperationalError):
        connection.execute(ruleset.to_sql("postgres", table="data"))


def test_pandas_to_sql(learned):
    csv, ruleset, expected = learned
    connection = sqlite3.connect(":memory:")
    pd.read_csv(csv).to_sql("data", connection)
    assert outputs(connection.execute(ruleset.to_sql("sqlite", table="data"))) == expected


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_duckdb_read_csv(learned, dialect):
    csv, ruleset, expected = learned
    connection = duckdb.connect()
    connection.read_csv(csv).project("row_number() OVER () AS line, *").create("data")
    rows = connection.execute(ruleset.to_sql(dialect, table="data")).fetchall()
    assert outputs(sorted(rows)) == expected  # a lateral join need not keep the rows' order
    assert rulekit.verify(ruleset, connection, "data").ok


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_column_as_imported_text(seed, tmp_path):
    sample = Sample(seed)
    # A file cannot tell '' from a gap, and the text inf is refused below.
    sample.columns = [column for column in sample.columns if column.name != "Twins"]
    ruleset, frame = sample.rules("text"), sample.frame.drop(columns="Twins")
    frame = frame.mask(frame.isin([float("inf"), -float("inf")]))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    result = imported(tmp_path / "rows.csv", tmp_path).execute(
        f"SELECT {ruleset.to_sql('sqlite', value='rule')} FROM data"
    )
    assert [rule for (rule,) in result] == [rule.id for rule in deciding(ruleset, frame)]


@pytest.mark.parametrize(
    ("column", "test", "texts"),
    [
        (Column("x", "number"), Condition("x", "<=", 5.0), ["1,5", "$3", "12%", "-inf"]),
        (Column("x", "date"), Condition("x", ">", date(2024, 1, 1)), ["31/01/2024", "45000", "2024-13-01"]),
        (Column("x", "boolean", (False, True)), Condition("x", "in", values=(True,)), ["oui", "2"]),
    ],
)
def test_sqlite_stops_at_text_that_it_would_misread(column, test, texts):
    sql = rule_set([column], [([test], "good")], "bad").to_sql("sqlite")
    for text in texts:
        with pytest.raises(sqlite3.OperationalError, match="x is not a plain") as error:
            sqlite3.connect(":memory:").execute(f"SELECT {sql} FROM (SELECT ? AS x)", [text])
        assert text in str(error.value)


@pytest.mark.parametrize(("categories", "outcome"), [(("a",), "good"), (("a", ""), "bad")])
def test_a_blank_is_a_gap_unless_it_is_known_as_a_value(engine, categories, outcome):
    ruleset = rule_set([Column("c", "text", categories)], [([Condition("c", "is missing")], "good")], "bad")
    engine.load("blanks", pd.DataFrame({"c": ["", " "]}))
    assert engine.rows(f"SELECT {ruleset.to_sql(engine.name)} FROM blanks") == [(outcome,)] * 2


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
@pytest.mark.parametrize(
    ("first", "second"), [("Yes", "No"), ("t", "f"), ("TRUE", "FALSE"), ("9:30", "17:00")]
)
@pytest.mark.parametrize("op", ["in", "not in"])
def test_words_that_read_csv_gave_another_type(dialect, first, second, op, tmp_path):
    (tmp_path / "rows.csv").write_text(f"n,c\n1,{first}\n2,{second}\n3,\n")
    column = Column("c", "text", (first, second, "other"))
    ruleset = rule_set([column], [([Condition("c", op, values=(first, "other"))], "good")], "bad")
    connection = duckdb.connect()
    rows = connection.read_csv(tmp_path / "rows.csv")
    assert str(rows.types[1]) != "VARCHAR"
    result = rows.query("data", f"SELECT {ruleset.to_sql(dialect)} FROM data").fetchall()
    assert [outcome == "good" for (outcome,) in result] == [op == "in", op == "not in", False]


@pytest.mark.parametrize("engine", ["duckdb", "postgres"], indirect=True)
def test_thousands_that_a_loader_took_for_fractions_stop_the_query(engine):
    column = Column("km", "integer", notation=Notation(",", grouped=True))
    ruleset = rule_set([column], [([Condition("km", ">", 1000)], "good")], "bad")
    for cells in (["850", "2.500", None], [850, 2500, None], [850, 2500.5, None]):
        engine.load("trips", pd.DataFrame({"km": cells}))
        assert engine.rows(f"SELECT {ruleset.to_sql(engine.name)} FROM trips") == [
            ("bad",),
            ("good",),
            ("bad",),
        ]
        assert rulekit.verify(ruleset, engine.connection, "trips").ok
    engine.load("trips", pd.DataFrame({"km": [850, 2.5]}))
    for sql in (
        ruleset.to_sql(engine.name, table="trips"),
        f"SELECT {ruleset.to_sql(engine.name)} FROM trips",
    ):
        with pytest.raises(Exception, match="km has a fraction.*Load it as text.*: 2.5"):
            engine.rows(sql)


@pytest.mark.parametrize("engine", ["sqlite", "mysql", "duckdb"], indirect=True)
def test_numbers_kept_as_text_with_blanks_among_them(engine):
    engine.load("texts", pd.DataFrame({"x": ["9", "10.5", "11", "-2", " ", "", "NA", None]}))
    for op, passing in (("<=", [True, True, False, True]), (">", [False, False, True, False])):
        for or_missing in (False, True):
            test = Condition("x", op, 10.5, or_missing=or_missing)
            sql = rule_set([Column("x", "number")], [([test], "good")], "bad").to_sql(engine.name)
            result = engine.rows(f"SELECT {sql} FROM texts")
            assert [outcome == "good" for (outcome,) in result] == passing + [or_missing] * 4


@pytest.mark.parametrize("dtype", ["Int64", "float64"])
@pytest.mark.parametrize("op", ["in", "not in"])
def test_codes_that_pandas_read_as_numbers(engine, dtype, op):
    engine.load("codes", pd.DataFrame({"n": range(4), "c": pd.Series([7, 12, 3, None], dtype=dtype)}))
    column = Column("c", "text", ("007", "12", "03"))
    ruleset = rule_set([column], [([Condition("c", op, values=("007", "12"))], "good")], "bad")
    result = engine.rows(f"SELECT {ruleset.to_sql(engine.name)} FROM codes ORDER BY n")
    assert [outcome == "good" for (outcome,) in result] == [op == "in", op == "in", op == "not in", False]
    assert rulekit.verify(ruleset, engine.connection, "codes").ok
