import sqlite3
import traceback
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pymysql
import pytest
import sqlalchemy
from sql_samples import rule_set

from rulekit.database.connect.connection import connect
from rulekit.errors import DatabaseError
from rulekit.model.columns import Column
from rulekit.model.ruleset import Condition

pytest_plugins = ["engines"]
SERVED = pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
DRIVERS = {"postgresql:": "postgresql+psycopg:", "mysql:": "mysql+pymysql:"}


def alchemy(engine):
    scheme, colon, rest = engine.url.partition(":")
    return sqlalchemy.create_engine(
        DRIVERS.get(scheme + colon, scheme + colon) + rest, poolclass=sqlalchemy.NullPool
    )


def test_types_and_streamed_rows(engine):
    engine.load(
        "numbers", pd.DataFrame({"n": range(5000), "big": pd.array([2**53 + 1, None] * 2500), "s": "5%"})
    )
    with connect(engine.connection) as database:
        assert database.dialect.name == engine.name
        types = database.column_types("numbers")
        assert list(types) == ["n", "big", "s"]
        assert engine.name == "sqlite" or types["n"] == types["big"] != types["s"]
        frames = list(database.frames("SELECT n, big FROM numbers WHERE s = '5%' ORDER BY n", 2048))
        assert len(frames) > 1 or engine.name == "clickhouse"  # which chooses its own blocks
        rows = pd.concat(frames)
        assert list(rows[0]) == list(range(5000))
        assert set(rows[1].dropna()) == {2**53 + 1}
        with closing(database.frames("SELECT n FROM numbers", 10)) as abandoned:
            next(abandoned)
        assert database.rows("SELECT COUNT(*) FROM numbers") == [(5000,)]


@SERVED
@pytest.mark.parametrize("way", ["url", "connection"])
def test_it_only_reads(engine, way):
    engine.load("numbers", pd.DataFrame({"n": [1]}))
    with connect(getattr(engine, way)) as database, pytest.raises(DatabaseError, match="(?i)read.?only"):
        database.rows("DELETE FROM numbers")
    assert engine.rows("SELECT n FROM numbers") == [(1,)]
    engine.load("numbers", pd.DataFrame({"n": [2]}))  # and its owner can still write


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql"], indirect=True)
def test_an_open_transaction_is_seen_and_survives_an_error(engine):
    engine.load("numbers", pd.DataFrame({"n": [1]}))
    with alchemy(engine).connect() as connection:
        connection.exec_driver_sql("INSERT INTO numbers VALUES (2)")
        with connect(connection) as database:
            with pytest.raises(DatabaseError, match="nowhere"):
                database.rows("SELECT * FROM nowhere")
            assert sum(map(len, database.frames("SELECT n FROM numbers"))) == 2
        assert engine.rows("SELECT COUNT(*) FROM numbers") == [(1,)]
        connection.exec_driver_sql("INSERT INTO numbers VALUES (3)")
        connection.commit()
    with connect(alchemy(engine)) as database:
        assert database.rows("SELECT COUNT(*) FROM numbers") == [(3,)]


def test_a_duckdb_transaction_is_left_alone():
    connection = duckdb.connect().execute("BEGIN; CREATE TABLE t AS SELECT 1")
    with connect(connection) as database, pytest.raises(DatabaseError, match="Commit it first"):
        database.rows("SELECT * FROM nowhere")
    assert connection.execute("COMMIT; SELECT * FROM t").fetchall() == [(1,)]


def test_connections_that_make_dictionaries_and_begin_by_themselves(engines):
    lite = sqlite3.connect(":memory:")
    lite.row_factory = lambda cursor, row: {"row": row}
    postgres = psycopg.connect(engines("postgres").url, row_factory=psycopg.rows.dict_row)
    socket = str(engines("mysql").folder / "socket")
    mysql = pymysql.connect(unix_socket=socket, user="root", cursorclass=pymysql.cursors.DictCursor)
    for connection in (lite, postgres, mysql):
        with closing(connection), connect(connection) as database:
            assert database.rows("SELECT 1 AS a, 2 AS a") == [(1, 2)]
            assert connection is not postgres or postgres.info.transaction_status.name == "IDLE"


def test_a_dropped_connection_is_one_message(engines):
    server = engines("postgres")
    with connect(server.url) as database:
        frames = database.frames("SELECT generate_series(1, 100)", 10)
        next(frames)
        server.rows(f"SELECT pg_terminate_backend({database.connection.info.backend_pid}, 5000)")
        with pytest.raises(DatabaseError, match="PostgreSQL could not run the query: .*connection"):
            next(frames)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:s3cret@/postgres?host={postgres}",
        "postgresql://s3cret:s3cret@/postgres?host={postgres}",  # the server quotes the user's name
        "postgresql://s3cret@/postgres?host={postgres}&password=s3cret",
        "postgresql://nobody:a@s3cret@/postgres?host={postgres}",
        "postgresql://nobody:s3cret/postgres?host={postgres}",
        "postgresql://rulekit:s3cret@/postgres?host={postgres}",  # connects; the table is absent
        "postgresql+nodriver://nobody:s3cret@/postgres?host={postgres}",
        "mysql://nobody:s3cret%21@localhost/test?unix_socket={mysql}/socket",
        "sqlite://nobody:s3cret@/file",
        "host={postgres} password=s3cret",
    ],
)
def test_a_password_is_in_no_message(cli, engines, url, tmp_path):
    url = url.format(postgres=engines("postgres").folder, mysql=engines("mysql").folder)
    with pytest.raises(DatabaseError) as error, connect(url) as database:
        database.column_types("nowhere")
    assert "s3cret" not in "".join(traceback.format_exception(error.value))
    rule_set([], [], "bad").to_yaml(tmp_path / "rules.yaml")
    for where in (["--db", url], [url]):
        status, out, err = cli("verify", tmp_path / "rules.yaml", *where, "--table", "nowhere")
        assert (status, out, err.count("\n"), "s3cret" in err) == (2, "", 1, False)


@pytest.mark.parametrize("scheme", ["sqlite", "duckdb"])
def test_an_absent_file_is_not_created(scheme, tmp_path):
    with pytest.raises(DatabaseError, match="no database file"), connect(f"{scheme}:///{tmp_path}/none.db"):
        pass
    assert not list(tmp_path.iterdir())


def test_something_that_is_no_connection():
    with pytest.raises(DatabaseError, match="not a float"), connect(1.5):
        pass


@pytest.mark.parametrize("command", ["verify", "check", "learn"])
def test_a_connection_that_is_lost_mid_query_is_one_line(cli, caplog, engines, command, tmp_path):
    server = engines("postgres")
    server.rows(
        "CREATE OR REPLACE VIEW fatal AS SELECT n AS x, 'bad' AS target FROM generate_series(1, 99) n "
        "WHERE n < 50 OR pg_terminate_backend(pg_backend_pid())"
    )
    rules = rule_set([Column("x", "integer")], [([Condition("x", ">", 5)], "good")], "bad")
    rules.to_yaml(tmp_path / "rules.yaml")
    first = ["--target", "target"] if command == "learn" else [tmp_path / "rules.yaml"]
    arguments = [command, *first, "--db", server.url, "--table", "fatal"]
    status, _, err = cli(*arguments)
    assert (status, err.count("\n"), "connection" in err) == (2, 1, True), err
    assert not caplog.records  # the pool would log a traceback
