"""SqlTable as users meet it: files, checks, the command line, and what goes wrong."""

import gzip
import os
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest
from database.counting.test_learning import assert_same, on, synthetic
from shared import EXAMPLES

import rulekit
from rulekit import RulekitError, SqlTable
from rulekit.database.connect import embedded
from rulekit.database.counting import check
from rulekit.errors import DatabaseError

pytest_plugins = ["engines"]

CUSTOMERS = EXAMPLES / "customers.csv"


@pytest.fixture(scope="module")
def frame():
    return synthetic(400).drop(columns=["seen", "weight"])


@pytest.fixture
def duck(frame):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT * FROM frame")
        yield connection


@pytest.mark.parametrize("style", ["compact", "leaves"])
def test_checking_in_any_engine_equals_checking_in_memory(engine, frame, style, monkeypatch):
    monkeypatch.setattr(check, "RULES_PER_QUERY", 4)
    rules = rulekit.learn(frame, "risk", style=style, max_depth=3, first_split="plan's")
    later = synthetic(300, seed=1)[frame.columns]
    later.loc[:4, "plan's"], later.loc[5:6, "plan's"], later.loc[3:8, "risk"] = "new", "NEW", "unheard of"
    engine.load("later", later)
    ours, theirs = rules.evaluate(SqlTable(engine.connection, "later")), rules.evaluate(later)
    assert ours.unseen == {"plan's": {"new": 5, "NEW": 2}, "risk": {"unheard of": 6}}
    assert ours.to_dict() == theirs.to_dict()


def test_checking_needs_no_class_but_every_tested_column(duck, frame):
    rules = rulekit.learn(frame, "risk", first_split="age")
    ours = rules.evaluate(SqlTable(duck, query="SELECT * EXCLUDE (risk) FROM t -- no class"))
    assert ours.scores is None and ours.to_dict() == rules.evaluate(frame.drop(columns="risk")).to_dict()
    with pytest.raises(RulekitError, match="need the column 'age'"):
        rules.evaluate(SqlTable(duck, query="SELECT * EXCLUDE (age) FROM t;"))


def test_test_rows_may_be_in_an_engine(duck, frame):
    learning = synthetic(400, seed=2)[frame.columns]
    assert_same(*(rulekit.learn(learning, "risk", test=test) for test in (SqlTable(duck, "t"), frame)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Risk"}, "no column 'Risk' for target. Did you mean 'risk'"),
        ({"target": "id"}, "'id' is not a set of classes"),
        ({"exclude": ["ages"]}, "no column 'ages' for exclude"),
        ({"exclude": ["age"], "include": ["age"]}, "'age' is in include"),
        ({"ordered": {"size": ["S", "M"]}}, "must list every value of 'size'"),
        ({"weights": np.ones(400)}, "In a database, weights must be the name of one column"),
        ({"weights": "size"}, "weights must be numbers"),
        ({"weights": "score"}, "'score' is missing, negative or infinite"),
        ({"max_depth": 201}, "max_depth can be at most 200"),
        ({"categorical": ["id"]}, "'id' has more than 50 categories"),
    ],
)
def test_what_cannot_work_is_refused_by_name(duck, options, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.learn(SqlTable(duck, "t", max_categories=50), **{"target": "risk"} | options)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM t WHERE false", "no rows"),
        ("SELECT age, NULL::TEXT AS risk FROM t", "No row has a value in the target"),
        ("SELECT range AS x, range / 7 AS risk FROM range(9000)", "more than 4,000 distinct values"),
        ("SELECT age, [risk] AS risk FROM t", "which rules cannot test"),
        ("SELECT * FROM t WHERE random() < 0.8", "rows changed between one query and the next"),
        ("SELECT * FROM absent", "absent does not exist"),
    ],
)
def test_rows_that_cannot_be_learned_from_get_one_message(duck, query, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.learn(SqlTable(duck, query=query), "risk")


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("SELECT risk FROM t", "no_columns"),
        ("SELECT age, 'low' AS risk FROM t", "one_class"),
        ("SELECT risk, [age] AS ages FROM t", "unsupported"),
        ("SELECT risk, (id % 60)::TEXT AS shop FROM t", "many_categories"),
    ],
)
def test_a_table_with_nothing_to_learn_says_why(duck, query, code):
    rules = rulekit.learn(SqlTable(duck, query=query, max_categories=50), "risk", cv=2)
    assert not rules.rules and code in [notice.code for notice in rules.notices]


def test_a_table_is_described_once_and_never_shows_its_password():
    for arguments in ({}, {"name": "t", "query": "SELECT 1"}, {"name": "t", "cut_points": 0}):
        with pytest.raises(RulekitError):
            SqlTable("duckdb:///x", **arguments)
    described = SqlTable("postgresql://ann:s3cret@/shop", "t")
    assert "s3cret" not in repr(described) and described.dialect_name == "postgres"


@on("sqlite")
def test_other_engines_are_refused_with_a_way_out(engine, frame):
    engine.load("t", frame)
    with pytest.raises(DatabaseError, match="not SQLite. Export"):
        rulekit.learn(SqlTable(engine.url, "t"), "risk")


@on("duckdb", "postgres")
def test_an_engines_own_types_are_learned_as_they_would_be_in_memory(engine):
    engine.rows("DROP TABLE IF EXISTS typed")
    engine.rows("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    engine.rows(
        """CREATE TABLE typed AS SELECT (CASE WHEN n % 2 = 0 THEN 'sad' ELSE 'glad' END)::mood AS mood,
        (n % 7 / 4.0)::DECIMAL(6, 2) AS price, (n % 5 / 10.0)::REAL AS "Rate", (n % 3)::SMALLINT AS "order",
        (CASE WHEN n % 11 = 0 THEN 'NaN' WHEN n % 11 = 1 THEN '-Infinity' ELSE '1' END)::FLOAT8 AS odd,
        (CASE WHEN n % 13 < 6 THEN 'infinity' ELSE '2024-01-01' END)::DATE AS until,
        (n % 2 + n % 7 / 4.0 + n % 5 / 2.0 + n % 3 + (n % 11 < 2)::INT + (n % 13 < 6)::INT > 4)::INT AS y
        FROM generate_series(0, 999) AS s(n)"""
    )
    n = np.arange(1000)
    frame = pd.DataFrame(
        {
            "mood": np.where(n % 2, "glad", "sad"),
            "price": [Decimal(int(k)) / 4 for k in n % 7],
            "Rate": (n % 5 / 10).astype(np.float32),
            "order": n % 3,
            "odd": np.select([n % 11 == 0, n % 11 == 1], [np.nan, -np.inf], 1),
            "until": np.where(n % 13 < 6, "9999-12-31", "2024-01-01").astype("datetime64[s]"),
            "y": (n % 2 + n % 7 / 4 + n % 5 / 2 + n % 3 + (n % 11 < 2) + (n % 13 < 6) > 4).astype(int),
        }
    )
    ours = rulekit.learn(SqlTable(engine.connection, "typed"), "y", style="leaves")
    assert len(ours.used_columns) == 6
    assert_same(ours, rulekit.learn(frame, "y", style="leaves"))


@pytest.fixture
def reader(engines, frame):
    """The server, and the URL of a user who may only read one table."""
    server = engines("postgres")
    server.load("t", frame)
    if not server.rows("SELECT 1 FROM pg_roles WHERE rolname = 'reader'"):
        server.rows("CREATE USER reader PASSWORD 's3cret'")
        server.rows("ALTER USER reader SET default_transaction_read_only = on")
    server.rows("GRANT SELECT ON t TO reader")
    return server, server.url.replace("rulekit@", "reader:s3cret@")


def test_read_access_is_enough_and_rows_written_meanwhile_are_not_seen(reader, frame):
    server, url = reader
    rules = rulekit.learn(
        SqlTable(url, "public.t"),
        "risk",
        progress=lambda stage: "level" in stage and server.rows("INSERT INTO t SELECT * FROM t LIMIT 9"),
    )
    assert server.rows("SELECT COUNT(*) FROM t")[0][0] > len(frame)
    assert_same(rules, rulekit.learn(frame, "risk"))


def test_an_open_transaction_is_left_as_it_was(reader):
    server, _ = reader
    with server.connection.transaction(force_rollback=True):
        server.rows("DELETE FROM t WHERE id >= 100 OR risk IS NULL")
        before = server.rows("SELECT COUNT(*), current_setting('jit') FROM t")
        assert sum(rulekit.learn(SqlTable(server.connection, "t"), "risk").totals) == before[0][0]
        with pytest.raises(DatabaseError):
            rulekit.learn(SqlTable(server.connection, "absent"), "risk")
        assert server.rows("SELECT COUNT(*), current_setting('jit') FROM t") == before


def test_the_command_line_learns_and_checks(cli, reader, tmp_path):
    _, url = reader
    learned = cli("learn", "--db", url, "--table", "t", "--target", "risk", "--out", tmp_path)
    assert learned.status == 0 and "IF " in learned.out
    checked = cli("check", tmp_path / "rules.yaml", "--db", url, "--query", "SELECT * FROM t WHERE id < 300")
    assert checked.status == 0 and "300" in checked.out
    assert all("s3cret" not in path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize("trouble", ["absent table", "dropped connection"])
def test_trouble_gives_one_line_with_no_password_and_no_file(cli, reader, tmp_path, trouble):
    server, url = reader
    # The query ends its own connection, once the columns have been described.
    dropping = "SELECT * FROM t WHERE pg_terminate_backend(pg_backend_pid())"
    rows = ["--table", "absent"] if trouble == "absent table" else ["--query", dropping]
    result = cli("learn", "--db", url, *rows, "--target", "risk", "--out", tmp_path / "out")
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert "s3cret" not in result.err and trouble.split()[trouble != "absent table"] in result.err
    assert not list(tmp_path.rglob("*.*"))


@on("duckdb", "postgres")
def test_a_long_query_can_be_interrupted_and_the_connection_used_again(engine, request):
    # A shell that starts the tests in the background has them ignore the signal.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    endless = "SELECT a.n % 2 AS y, b.n FROM generate_series(1, 300000) a(n), generate_series(1, 300000) b(n)"
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        rulekit.learn(SqlTable(engine.connection, query=endless), "y", progress=lambda _: timer.start())
    assert engine.rows("SELECT 1") == [(1,)]


def test_a_parquet_file_gives_the_rules_of_its_frame(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "it's [1].parquet")
    assert_same(rulekit.learn(SqlTable.from_file(path), "risk"), rulekit.learn(frame, "risk"))


def test_a_csv_file_is_typed_as_read_table_types_it(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "HEAD_ROWS", 300)
    lines = ["Export of 2024", "", "zip;plan;amount;day;ok;y"] + [
        f"0{n % 4}1; {'ab'[n % 2]};{'NA' if n % 9 == 0 else n % 7}{',5' * (n > 29_000 and n % 9 > 0)};"
        f"{13 + n % 5}/01/2024;{n % 3 == 0};{'yes' if n % 4 + n % 7 + n % 5 + 3 * (n % 3 == 0) > 7 else 'no'}"
        for n in range(30_000)
    ]
    (path := tmp_path / "rows.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    ours, theirs = [], []
    rules = rulekit.learn(SqlTable.from_file(path, {"notify": ours.append}), "y")
    frame = rulekit.read_table(path, notify=theirs.append)
    assert_same(rules, rulekit.learn(frame, "y"))
    assert sorted(map(str, ours)) == sorted(map(str, theirs))
    checked = rules.evaluate(SqlTable.from_file(path, {"notify": ours.append}))
    assert checked.to_dict() == rules.evaluate(frame).to_dict()


def test_a_large_file_takes_the_engines_path_with_no_set_up(cli, tmp_path, monkeypatch):
    rulekit.read_table(CUSTOMERS).to_parquet(parquet := tmp_path / "customers.parquet")
    assert not embedded.too_large(CUSTOMERS) and not embedded.too_large(tmp_path / "absent.csv")
    monkeypatch.setattr(embedded, "SMALL_BYTES", 0)
    assert not embedded.too_large(parquet)
    monkeypatch.setattr(embedded, "LARGE_CELLS", 10_000)
    assert embedded.too_large(CUSTOMERS) and embedded.too_large(parquet)
    assert cli("learn", parquet, "--target", "churn", "--cv", 0, "--out", tmp_path / "out").status == 0
    assert any(split.binned for split in rulekit.load(tmp_path / "out" / "rules.yaml").tree.splits)


def test_describing_and_checking_a_table_need_no_numba():
    code = "import sys, rulekit.database.connect.table; assert 'pandas' not in sys.modules; "
    code += "import rulekit.database.counting.check; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
