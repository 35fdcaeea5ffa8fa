"""A URL or an open connection as a `Database`. No message repeats a URL, which may hold a password."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from rulekit.database.connect.drivers import (
    Chdb,
    ClickHouse,
    Database,
    DuckDB,
    MySQL,
    Postgres,
    Spark,
    SQLite,
    engine_errors,
)
from rulekit.errors import DatabaseError
from rulekit.export.sql import find_dialect

URL_FORMS = "postgresql://user@host/name, mysql://user@host/name, sqlite:///file or duckdb:///file"

# By the package that a connection's class comes from.
_DRIVERS: dict[str, tuple[type[Database], str]] = {
    "sqlite3": (SQLite, "sqlite"),
    "duckdb": (DuckDB, "duckdb"),
    "psycopg": (Postgres, "postgres"),
    "psycopg2": (Postgres, "postgres"),
    "pymysql": (MySQL, "mysql"),
    "pyspark": (Spark, "spark"),
    "chdb": (Chdb, "clickhouse"),
    "clickhouse_connect": (ClickHouse, "clickhouse"),
    "clickhouse_sqlalchemy": (ClickHouse, "clickhouse"),
    "oracledb": (Database, "oracle"),
    "pymssql": (Database, "sqlserver"),
    "snowflake": (Database, "snowflake"),
    "databricks": (Database, "spark"),
}
# For a URL that names no driver: the one that an extra installs, and that extra.
_SCHEMES = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mariadb+pymysql", "mysql"),
}
_SECRET_PARAMETER = re.compile(r"(?:password|passwd|pwd|token|secret|key)\w*=([^&;]+)", re.IGNORECASE)


def is_url(target: Any) -> bool:
    return isinstance(target, str) and "://" in target


@contextmanager
def connect(target: Any, dialect: str | None = None) -> Iterator[Database]:
    """Open a URL, or borrow a connection, a SQLAlchemy engine or a SparkSession and leave it open.

    `dialect` is needed only for a DB-API driver that does not tell its engine, such as ODBC.
    """
    with ExitStack() as stack:
        if hasattr(target, "render_as_string"):
            target = target.render_as_string(hide_password=False)
        secrets = _secrets(target)
        with engine_errors("Could not connect", secrets):
            if isinstance(target, str):
                target = _open(target, stack)
            if "sqlalchemy" in _packages(target):
                if hasattr(target, "get_bind"):
                    target = target.connection()
                dialect = dialect or target.dialect.name
                if hasattr(target, "raw_connection"):
                    target = stack.enter_context(target.connect())
                target = target.connection.driver_connection
        yield _database(target, dialect, secrets)


def _packages(target: Any) -> list[str]:
    return [kind.__module__.partition(".")[0].lstrip("_") for kind in type(target).__mro__]


def _database(connection: Any, dialect: str | None, secrets: list[str]) -> Database:
    known = (_DRIVERS[package] for package in _packages(connection) if package in _DRIVERS)
    driver, engine = next(known, (Database, dialect))
    if not hasattr(connection, "sql" if driver is Spark else "cursor"):
        raise DatabaseError(
            f"Expected a URL, an open connection or a SparkSession, not a {type(connection).__name__}."
        )
    if engine is None:
        raise DatabaseError(f"Which engine is behind this {type(connection).__name__}? Name it with dialect.")
    if dialect is not None and find_dialect(dialect) is not find_dialect(engine):
        raise DatabaseError(f"The connection speaks {engine}, not {dialect}. Leave dialect out.")
    return driver(connection, find_dialect(engine), secrets)


def _secrets(target: Any) -> list[str]:
    """The passwords of a URL, or of the URL behind a SQLAlchemy object, as typed and as decoded."""
    if url := getattr(getattr(target, "engine", None), "url", None):
        target = url.render_as_string(hide_password=False)
    if not isinstance(target, str):
        return []
    password = target.partition("://")[2].rpartition("@")[0].partition(":")[2]
    found = [password, *_SECRET_PARAMETER.findall(target), *_SECRET_PARAMETER.findall(unquote(target))]
    return [*found, *map(unquote, found)]


def _open(url: str, stack: ExitStack) -> Any:
    scheme, separator, rest = url.strip().partition("://")
    if not separator or not re.fullmatch(r"[\w+]+", scheme):
        raise DatabaseError(f"The database is not given as a URL. Write it as {URL_FORMS}.")
    scheme = scheme.lower()
    if scheme in ("sqlite", "sqlite+pysqlite", "duckdb"):
        return stack.enter_context(closing(_open_file(scheme.partition("+")[0], rest)))
    if re.match(r"[^:/@]*:[^@]*@[^?]*@", rest):  # the rest of the password would be looked up as a host
        raise DatabaseError("The URL has more than one @. Write an @ in a user name or password as %40.")
    driver, extra = _SCHEMES.get(scheme, (scheme, "db"))
    try:
        import sqlalchemy

        engine = sqlalchemy.create_engine(f"{driver}://{rest}", poolclass=sqlalchemy.NullPool)
    except ImportError as error:
        remedy = f"rulekit's extra [{extra}]" if extra != "db" or error.name == "sqlalchemy" else "it"
        raise DatabaseError(f"{scheme} URLs need the package {error.name}. Install {remedy}.") from None
    except ValueError:  # its text would quote a password that was taken for the port
        raise DatabaseError(f"The URL cannot be read. Write it as {URL_FORMS}.") from None
    stack.callback(engine.dispose)
    return engine


def _open_file(engine: str, rest: str) -> Any:
    if not rest.startswith("/"):
        raise DatabaseError(f"Write the URL as {engine}:///relative/file or {engine}:////absolute/file.")
    path = Path(rest[1:].partition("?")[0])
    if not path.is_file():
        raise DatabaseError(f"There is no database file {str(path)!r}. An absolute path takes four slashes.")
    if engine == "sqlite":
        return sqlite3.connect(f"file:{quote(path.resolve().as_posix())}?mode=ro", uri=True)
    import duckdb

    try:
        return duckdb.connect(path, read_only=True)
    except duckdb.ConnectionException:  # this process has it open for writing, and modes cannot be mixed
        return duckdb.connect(path)
