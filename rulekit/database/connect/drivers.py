"""Reading from an open connection of each kind, without writing and without harming its transaction."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import Any, ClassVar, TypeVar

import pandas as pd

from rulekit.errors import DatabaseError, RulekitError
from rulekit.export.sql import Dialect
from rulekit.export.wording import printable

T = TypeVar("T")

BATCH_ROWS = 50_000
MESSAGE_CHARACTERS = 400
_LAST_LINE = re.compile(r"\n\s*(LINE \d+:|JVM stacktrace|== SQL|'?Project |\tat )| In scope | SQLSTATE:")


class Database:
    """Any DB-API connection. `source` arguments are SQL: a quoted table, or a query in brackets."""

    # By the engine's type: how to fetch a column so that the driver hands over the value that is stored.
    lossless: ClassVar[Mapping[str, str]] = {}
    in_utc: ClassVar[Mapping[str, str]] = {}  # for instants that the driver would give on a local clock
    singles: ClassVar[Sequence[str]] = ()  # the engine's names for float32

    def __init__(self, connection: Any, dialect: Dialect, secrets: Sequence[str] = ()) -> None:
        self.connection, self.dialect, self._secrets = connection, dialect, secrets

    def column_types(self, source: str) -> dict[str, str]:
        """Each column's type as the engine names it, in lower case."""
        with self._guarded():
            return {name: kind.lower() for name, kind in self._describe(f"SELECT * FROM {source} s")}

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """The whole of a small result."""
        with self._guarded():
            return self._fetch(sql)

    def frames(self, sql: str, size: int = BATCH_ROWS) -> Generator[pd.DataFrame, None, None]:
        """A result of any length, about `size` rows at a time, with its columns numbered from 0.

        Finish or close the iterator before the next query.
        """
        with self._guarded():
            yield from self._stream(sql, size)

    def exactly(self, column: str, engine_type: str, zoned: bool = False) -> str:
        """The expression that fetches a column unchanged; with `zoned`, as an instant."""
        forms = [*(self.in_utc.items() if zoned else ()), *self.lossless.items()]
        found = (form for pattern, form in forms if re.search(pattern, engine_type))
        return next(found, "{x}").format(x=column)

    def is_single(self, engine_type: str) -> bool:
        return engine_type in self.singles

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with engine_errors(f"{self.dialect.title} could not run the query", self._secrets), self._read_only():
            yield

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        yield

    @contextmanager
    def _until(self, *undo: str) -> Iterator[None]:
        """Run `undo` at the end. If the connection is gone by then, the first error is the one to tell."""
        try:
            yield
        finally:
            with suppress(Exception):
                for statement in undo:
                    self._fetch(statement)

    @contextmanager
    def _executed(self, sql: str) -> Iterator[Any]:
        with closing(self._cursor()) as cursor:
            cursor.execute(sql)  # with no parameters, so that % and : in a literal mean nothing
            yield cursor

    def _cursor(self) -> Any:
        return self.connection.cursor()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self._executed(sql) as cursor:
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def _stream(self, sql: str, size: int) -> Iterator[pd.DataFrame]:
        with self._executed(sql) as cursor:
            while rows := cursor.fetchmany(size):
                yield _frame(rows)

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        with self._executed(f"{sql} WHERE 1 = 0") as cursor:
            return [(entry[0], str(entry[1])) for entry in cursor.description]


class SQLite(Database):
    """A SQLite column has no fixed type, so `column_types` gives none."""

    def _cursor(self) -> Any:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return cursor

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        return [(name, "") for name, _ in super()._describe(sql)]

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        [(before,)] = self._fetch("PRAGMA query_only")
        self._fetch("PRAGMA query_only = 1")
        with self._until(f"PRAGMA query_only = {before}"):
            yield


class DuckDB(Database):
    lossless = {"hugeint|decimal|uuid|^time$": "{x}::VARCHAR", "^timestamp(tz| with )": "{x}::TIMESTAMP"}
    in_utc = {"^timestamp(tz| with )": "{x} AT TIME ZONE 'UTC'"}
    singles = ("float",)
    VECTOR_ROWS = 2048

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        # A cursor would not see temporary tables or registered frames.
        return self._interruptibly(lambda: self.connection.execute(sql).fetchall())

    def _stream(self, sql: str, size: int) -> Iterator[pd.DataFrame]:
        self._interruptibly(lambda: self.connection.execute(sql))
        vectors = -(-size // self.VECTOR_ROWS)
        while len(frame := self._interruptibly(lambda: self.connection.fetch_df_chunk(vectors))):
            yield frame.set_axis(range(frame.shape[1]), axis=1)

    def _interruptibly(self, work: Callable[[], T]) -> T:
        """On a thread, because DuckDB can miss Ctrl-C on the main one, or turn it into an error of its own."""
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(work)
            try:
                return job.result()
            finally:
                while not job.done():
                    self.connection.interrupt()
                    wait([job], 0.05)

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        return [row[:2] for row in self._fetch(f"DESCRIBE {sql}")]

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        if self._fetch("SELECT txid_current()") == self._fetch("SELECT txid_current()"):
            raise DatabaseError(
                "This DuckDB connection is in a transaction, which any failed query would abort. "
                "Commit it first, or pass connection.cursor() to read what is already committed."
            )
        self._fetch("BEGIN TRANSACTION READ ONLY")
        with self._until("ROLLBACK"):
            yield


class Postgres(Database):
    lossless = {"^real$": "{x}::float8", "^character$": "{x}::text", "^timestamp with ": "{x}::timestamp"}
    in_utc = {"^timestamp with ": "{x} AT TIME ZONE 'UTC'"}
    singles = ("real",)
    IDLE = 0

    def _cursor(self) -> Any:
        # The connection's own row factory may make dictionaries, in which columns of one name collapse.
        if hasattr(self.connection, "row_factory"):
            from psycopg.rows import tuple_row

            return self.connection.cursor(row_factory=tuple_row)
        from psycopg2.extensions import cursor

        return self.connection.cursor(cursor_factory=cursor)

    def _stream(self, sql: str, size: int) -> Iterator[pd.DataFrame]:
        self._fetch(f"DECLARE rulekit_rows NO SCROLL CURSOR FOR {sql}")
        while rows := self._fetch(f"FETCH {size} FROM rulekit_rows"):
            yield _frame(rows)

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        described = super()._describe(sql)
        names = dict(self._fetch("SELECT oid::text, format_type(oid, NULL) FROM pg_type WHERE typrelid = 0"))
        return [(name, names.get(oid, "record")) for name, oid in described]

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        idle = self.connection.info.transaction_status == self.IDLE
        if not idle:
            self._fetch("SAVEPOINT rulekit")
        elif self.connection.autocommit:
            self._fetch("BEGIN")
        try:
            with self._until(*(["ROLLBACK"] if idle else ["ROLLBACK TO rulekit", "RELEASE rulekit"])):
                self._fetch("SET TRANSACTION READ ONLY")
                yield
        finally:
            if idle:
                with suppress(Exception):
                    self.connection.rollback()  # psycopg2 keeps its own record of an open transaction


class MySQL(Database):
    lossless = {"^float$": "CAST({x} AS DOUBLE)", "^bit$": "{x} + 0"}
    in_utc = {
        "^timestamp$": "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({x}) * 1000000 MICROSECOND"
    }
    singles = ("float",)
    IN_TRANSACTION = 1568  # the error for changing a transaction that has begun

    def _cursor(self) -> Any:
        from pymysql.cursors import SSCursor

        return self.connection.cursor(SSCursor)

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        from pymysql.constants import FIELD_TYPE

        names = {str(code): name for name, code in reversed(vars(FIELD_TYPE).items()) if name.isupper()}
        return [(name, names.get(code, code)) for name, code in super()._describe(sql)]

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        undo = []
        try:
            self._fetch("SET TRANSACTION READ ONLY")
            self._fetch("START TRANSACTION")
            undo = ["ROLLBACK"]
        except self.connection.Error as error:
            if error.args[0] != self.IN_TRANSACTION:  # the user's goes on: a failed SELECT does not end it
                raise
        with self._until(*undo):
            yield


class Spark(Database):
    lossless = {"^timestamp$": "CAST({x} AS TIMESTAMP_NTZ)"}
    in_utc = {"^timestamp$": "timestampadd(MICROSECOND, unix_micros({x}), TIMESTAMP_NTZ '1970-01-01')"}
    singles = ("float",)

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.connection.sql(sql).collect()]

    def _stream(self, sql: str, size: int) -> Iterator[pd.DataFrame]:
        rows = self.connection.sql(sql).toLocalIterator()
        while batch := list(islice(rows, size)):
            yield _frame(batch)

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        return self.connection.sql(sql).dtypes


class Trino(Database):
    lossless = {"^real$": "CAST({x} AS DOUBLE)"}
    singles = ("real",)


class ClickHouse(Database):
    lossless = {"float32": "toFloat64({x})", "fixedstring|enum|uuid|datetime": "toString({x})"}
    in_utc = {"datetime": "toDateTime64({x}, 6, 'UTC')"}
    singles = ("float32", "nullable(float32)")

    def _describe(self, sql: str) -> list[tuple[str, str]]:
        return [row[:2] for row in self._fetch(f"DESCRIBE ({sql})")]


class Chdb(ClickHouse):
    def _stream(self, sql: str, size: int) -> Iterator[pd.DataFrame]:
        # Its cursor holds the whole result, and gives nullable numbers as text.
        with closing(self.connection.send_query(sql, "Arrow")) as result:
            for batch in result.record_batch(size):
                yield _frame([*zip(*(column.to_pylist() for column in batch), strict=True)])


def _frame(rows: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """As objects: pandas would turn whole numbers beside a NULL into floats."""
    return pd.DataFrame([tuple(row) for row in rows], dtype=object)


@contextmanager
def engine_errors(what: str, secrets: Sequence[str]) -> Iterator[None]:
    """Drivers share no base class for their errors. The original is not chained: it may hold a password."""
    try:
        yield
    except (RulekitError, MemoryError):
        raise
    except Exception as error:
        message = str(getattr(error, "orig", None) or error)
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = message.replace(secret, "***")
        message = printable(" ".join(_LAST_LINE.split(message)[0].split()))
        more = "..." if len(message) > MESSAGE_CHARACTERS else ""
        raise DatabaseError(f"{what}: {message[:MESSAGE_CHARACTERS]}{more}") from None
