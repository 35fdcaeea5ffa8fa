"""A URL or an open connection as a `Database`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rulekit.database.connect.detect import dialect_of, driver_of, is_sqlalchemy, is_sqlalchemy_url
from rulekit.database.connect.drivers import (
    Chdb,
    ClickHouse,
    Database,
    DuckDB,
    MySQL,
    Postgres,
    Spark,
    SQLite,
    Trino,
    engine_errors,
)
from rulekit.database.connect.urls import open_url, parse_url, secrets_of
from rulekit.errors import DatabaseError
from rulekit.export.sql import find_dialect

# Any other driver is read as plain DB-API.
_DATABASE_OF_DRIVER: dict[str | None, type[Database]] = {
    "sqlite3": SQLite,
    "duckdb": DuckDB,
    "psycopg": Postgres,
    "psycopg2": Postgres,
    "pymysql": MySQL,
    "pyspark": Spark,
    "trino": Trino,
    "pyathena": Trino,
    "chdb": Chdb,
    "clickhouse_connect": ClickHouse,
    "clickhouse_sqlalchemy": ClickHouse,
}


@contextmanager
def connect(target: Any, dialect: str | None = None) -> Iterator[Database]:
    """Open a URL, or borrow a connection, a SQLAlchemy engine or a SparkSession and leave it open.

    `dialect` is needed only for a DB-API driver that does not tell its engine, such as ODBC.
    """
    with ExitStack() as stack:
        secrets: list[str] = []
        if isinstance(target, str) or is_sqlalchemy_url(target):
            url = parse_url(target)
            secrets = secrets_of(url)
            with engine_errors("Could not connect", secrets):
                target = open_url(url, stack)
        elif is_sqlalchemy(target) and hasattr(target, "engine"):
            secrets = secrets_of(target.engine.url)
        if is_sqlalchemy(target):
            with engine_errors("Could not connect", secrets):
                dialect = dialect or dialect_of(target)
                target = _driver_connection(target, stack)
        yield _database(target, dialect, secrets)


def _driver_connection(target: Any, stack: ExitStack) -> Any:
    """The DB-API connection under a SQLAlchemy session, engine or connection."""
    if hasattr(target, "get_bind"):
        target = target.connection()
    if hasattr(target, "raw_connection"):
        target = stack.enter_context(target.connect())
        stack.callback(_discard_if_lost, target)
    return target.connection.driver_connection


def _discard_if_lost(connection: Any) -> None:
    """The pool rolls back whatever it is handed, and logs a traceback if that fails."""
    try:
        connection.connection.driver_connection.rollback()
    except Exception:  # drivers share no class of errors
        connection.invalidate()


def _database(connection: Any, dialect: str | None, secrets: list[str]) -> Database:
    kind = _DATABASE_OF_DRIVER.get(driver_of(connection), Database)
    if not hasattr(connection, "sql" if kind is Spark else "cursor"):
        raise DatabaseError(
            f"Expected a URL, an open connection or a SparkSession, not a {type(connection).__name__}."
        )
    spoken = dialect_of(connection) or dialect
    if spoken is None:
        raise DatabaseError(f"Which engine is behind this {type(connection).__name__}? Name it with dialect.")
    if dialect is not None and find_dialect(dialect) is not find_dialect(spoken):
        raise DatabaseError(f"The connection speaks {spoken}, not {dialect}. Leave dialect out.")
    return kind(connection, find_dialect(spoken), secrets)
