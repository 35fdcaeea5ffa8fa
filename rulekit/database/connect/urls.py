"""Database URLs, as SQLAlchemy reads them. No message repeats a URL, which may hold a password."""

from __future__ import annotations

import re
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

from rulekit.errors import DatabaseError

if TYPE_CHECKING:
    from sqlalchemy import URL

URL_FORMS = "postgresql://user@host/name, mysql://user@host/name, sqlite:///file or duckdb:///file"

# For a URL that names no driver: the one that an extra installs, and that extra.
_SCHEMES = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mariadb+pymysql", "mysql"),
}
_FILE_SCHEMES = ("sqlite", "sqlite+pysqlite", "duckdb")
# Also finds one inside another parameter, such as an ODBC connection string.
_SECRET_PARAMETER = re.compile(r"(?:password|passwd|pwd|token|secret|key)\w*=([^;]+)", re.IGNORECASE)


def is_url(target: Any) -> bool:
    return isinstance(target, str) and "://" in target


def parse_url(given: str | URL) -> URL:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(given.strip() if isinstance(given, str) else given)
    except ArgumentError:
        raise DatabaseError(f"The database is not given as a URL. Write it as {URL_FORMS}.") from None
    except ValueError:  # its text would quote a password that was taken for the port
        raise DatabaseError(f"The URL cannot be read. Write it as {URL_FORMS}.") from None
    if isinstance(given, str) and url.password is not None and "@" in f"{url.host}{url.database}":
        # The rest of the password would be looked up as a host.
        raise DatabaseError("The URL has more than one @. Write an @ in a user name or password as %40.")
    return url.set(drivername=url.drivername.lower())


def secrets_of(url: URL) -> list[str]:
    """A URL's passwords and tokens, as they are and as a URL spells them."""
    found = [str(url.password or "")]
    for name, values in url.normalized_query.items():
        for value in values:
            found += _SECRET_PARAMETER.findall(f"{name}={value}")
    return [*found, *map(quote, found), *map(quote_plus, found)]


def open_url(url: URL, stack: ExitStack) -> Any:
    """A connection to a database file, or a SQLAlchemy engine. `stack` closes it."""
    from sqlalchemy import NullPool, create_engine

    if url.drivername in _FILE_SCHEMES:
        return stack.enter_context(closing(_open_file(url)))
    driver, extra = _SCHEMES.get(url.drivername, (url.drivername, None))
    try:
        engine = create_engine(url.set(drivername=driver), poolclass=NullPool)
    except ImportError as error:
        remedy = f"rulekit's extra [{extra}]" if extra else "it"
        raise DatabaseError(
            f"{url.drivername} URLs need the package {error.name}. Install {remedy}."
        ) from None
    stack.callback(engine.dispose)
    return engine


def _open_file(url: URL) -> Any:
    """Read-only, so that a mistyped path creates nothing."""
    scheme = url.get_backend_name()
    if url.host or url.username or not url.database:
        raise DatabaseError(f"Write the URL as {scheme}:///relative/file or {scheme}:////absolute/file.")
    path = Path(url.database)
    if not path.is_file():
        raise DatabaseError(f"There is no database file {str(path)!r}. An absolute path takes four slashes.")
    if scheme == "sqlite":
        return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    import duckdb

    try:
        return duckdb.connect(path, read_only=True)
    except duckdb.ConnectionException:  # this process has it open for writing, and modes cannot be mixed
        return duckdb.connect(path)
