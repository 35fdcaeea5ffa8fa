"""What counting needs of an engine beyond the exporter's dialect: hashes, arrays and quick look-ups."""

import json
from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame
from rulekit.database.connect.drivers import Database, DuckDB, Postgres, Spark, engine_errors
from rulekit.errors import DatabaseError
from rulekit.export.sql import literal
from rulekit.model.columns import Value

HASHES = 1 << 31  # a row's hash is below this
GRID_CELLS = 4096


class Engine(ABC):
    # In a template, {x} is one expression or several with commas between.
    hash: str
    explode: str  # a row for each of several whole numbers
    days: str  # a date as days since 1970
    micros: str  # a time as microseconds since 1970

    def __init__(self, database: Database) -> None:
        self.database = database
        self.held = ExitStack()  # what the engine keeps for the tree that is growing
        # Columns are cast once, as they enter a query (see Field), so their tests need no guards.
        self.dialect = replace(database.dialect, text="{x}", nan=None, makes_booleans=False)

    def literal(self, value: Value) -> str:
        return literal(value, self.dialect)

    def frame(self, sql: str, width: int) -> pd.DataFrame:
        """A whole result, with its columns numbered from 0."""
        return pd.DataFrame(self.database.rows(sql), columns=range(width), dtype=object)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Where the engine can, let all queries see the same rows."""
        yield

    @abstractmethod
    def element(self, values: np.ndarray, at: str) -> str:
        """values[at], from 0."""

    @abstractmethod
    def position(self, x: str, texts: Sequence[str]) -> str:
        """The position of x among the texts, from 0, or NULL."""

    def bucket(self, x: str, cuts: np.ndarray) -> str:
        """How many of the ascending cuts lie below x, or NULL.

        A binary search by nested CASE costs DuckDB ten times as much as looking x up in an even grid with at
        most one cut in each cell. Cuts too uneven for one small grid are shared among a few.
        """
        pieces, first = [], 0
        while first < len(cuts):
            own = _even_start(cuts[first:])
            pieces.append((self.literal(own.item(-1)), self._piece(x, own, first)))
            first += len(own)
        *lower, (_, last) = pieces
        arms = " ".join(f"WHEN {x} <= {end} THEN {piece}" for end, piece in lower)
        return f"CASE {arms} ELSE {last} END" if lower else last

    def _piece(self, x: str, cuts: np.ndarray, below: int) -> str:
        low, high = cuts.item(0), cuts.item(-1)
        if len(cuts) <= 2 or (grid := _grid(cuts)) is None:
            steps = (f"CAST({x} > {self.literal(cut)} AS INT)" for cut in cuts.tolist())
            return f"({' + '.join([str(below), *steps])})"
        if cuts.dtype.kind == "i" and high - low <= GRID_CELLS:
            clamped = f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high + 1} ELSE {x} END"
            at = f"CAST({clamped} - ({low}) AS INT)"
            if high - low < len(cuts):
                return f"({below} + {at})"
            return self.element(below + np.searchsorted(cuts - low, np.arange(high - low + 2)), at)
        # Exact despite rounding: the cell never falls as x rises, and the engine rounds as NumPy does.
        scale, cells = grid
        before = np.searchsorted(cells, np.arange(cells[-1] + 1))
        low, high, scale = (self.literal(float(value)) for value in (low, high, scale))
        at = f"CAST(FLOOR((LEAST(GREATEST(CAST({x} AS DOUBLE), {low}), {high}) - ({low})) * {scale}) AS INT)"
        return f"({self.element(below + before, at)} + CAST({x} > {self.element(cuts[before], at)} AS INT))"


def _even_start(cuts: np.ndarray) -> np.ndarray:
    """As many of the first cuts as fit one grid, and at least two."""
    return cuts[: 2 + bisect(range(3, len(cuts) + 1), False, key=lambda n: _grid(cuts[:n]) is None)]


def _grid(cuts: np.ndarray) -> tuple[Any, np.ndarray] | None:
    """Cells per unit, and the cell of each cut, unless it takes too many cells to keep the cuts apart."""
    places = cuts.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 1.001 / np.diff(places).min()
        cells = np.floor((places - places[0]) * scale)
        return (scale, cells) if cells[-1] <= GRID_CELLS and (np.diff(cells) > 0).all() else None


class DuckDBEngine(Engine):
    hash = "CAST(hash(hash({seed}, {x})) >> 33 AS BIGINT)"
    explode = "unnest([{x}])"
    days = "({x} - DATE '1970-01-01')"
    micros = "epoch_us({x})"

    def frame(self, sql: str, width: int) -> pd.DataFrame:
        frames = list(self.database.frames(sql, 1 << 20))
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=range(width))

    def element(self, values: np.ndarray, at: str) -> str:
        return f"CAST('{values.tolist()}' AS {_array_type(values)}[])[{at} + 1]"

    def position(self, x: str, texts: Sequence[str]) -> str:
        labels = ", ".join("'" + text.replace("'", "''") + "'" for text in texts)  # a type takes no CHR()
        return f"CAST(enum_code(TRY_CAST({x} AS ENUM({labels}))) AS INT)"


class PostgresEngine(Engine):
    hash = f"(hash_record_extended(ROW({{x}}), {{seed}}) & {HASHES - 1})"
    explode = "unnest(ARRAY[{x}])"
    days = "({x} - DATE '1970-01-01')"
    micros = "CAST(EXTRACT(EPOCH FROM {x}) * 1000000 AS BIGINT)"

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Each query then runs under a savepoint. JIT costs more than it saves on such long expressions."""
        connection = self.database.connection
        if connection.info.server_version < 140000:
            raise DatabaseError("Learning inside PostgreSQL needs version 14 or later.")
        idle = connection.info.transaction_status == Postgres.IDLE
        if idle:
            self._run(*["BEGIN"] * connection.autocommit, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        else:
            self._run("SAVEPOINT rulekit_learning")
        try:
            self._run("SET LOCAL jit = off", "SET LOCAL work_mem = '64MB'")
            yield
        finally:
            with suppress(Exception):  # if the connection is gone, the first error is the one to tell
                if idle:
                    self._run("ROLLBACK")
                    connection.rollback()
                else:
                    self._run("ROLLBACK TO rulekit_learning", "RELEASE rulekit_learning")

    def _run(self, *statements: str) -> None:
        with (
            engine_errors("PostgreSQL could not begin to read", ()),
            closing(self.database.connection.cursor()) as cursor,
        ):
            for statement in statements:
                cursor.execute(statement)

    def element(self, values: np.ndarray, at: str) -> str:
        return f"({self._array(values)})[{at} + 1]"

    def position(self, x: str, texts: Sequence[str]) -> str:
        return f"CAST(CAST({self.literal(_positions(texts))} AS JSONB) ->> {x} AS INT)"

    def bucket(self, x: str, cuts: np.ndarray) -> str:
        """width_bucket wants the least value of each bucket."""
        least = cuts + 1 if cuts.dtype.kind == "i" else np.nextafter(cuts, np.inf)
        return f"width_bucket({x}, {self._array(least)})"

    def _array(self, values: np.ndarray) -> str:
        kind = "BIGINT" if values.dtype.kind == "i" else "FLOAT8"
        return f"CAST('{{{','.join(map(repr, values.tolist()))}}}' AS {kind}[])"


class SparkEngine(Engine):
    hash = f"(xxhash64({{seed}}, {{x}}) & {HASHES - 1})"
    explode = "explode(array({x}))"
    days = "unix_date({x})"
    micros = "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {x})"

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Spark may make one method of a whole query, and the JVM never compiles one over 8,000 bytes."""
        settings, key = self.database.connection.conf, "spark.sql.codegen.hugeMethodLimit"
        with ExitStack() as stack:
            with suppress(Exception):  # a managed service may keep its settings to itself
                before = settings.get(key)
                settings.set(key, "8000")
                stack.callback(settings.set, key, before)
            try:
                yield
            finally:
                with suppress(Exception):  # if the session is gone, the first error is the one to tell
                    self.held.close()
                with suppress(Exception):
                    stack.close()

    def frame(self, sql: str, width: int) -> pd.DataFrame:
        with engine_errors("Spark could not run the query", ()):
            table = self.database.connection.sql(sql).toArrow()
        return as_frame(table.rename_columns([str(at) for at in range(width)])).set_axis(range(width), axis=1)

    def element(self, values: np.ndarray, at: str) -> str:
        """One string becomes one constant, where array(...) would be thousands of nodes to plan."""
        return f"from_json('{values.tolist()}', 'array<{_array_type(values)}>')[{at}]"

    def position(self, x: str, texts: Sequence[str]) -> str:
        return f"try_element_at(from_json({self.literal(_positions(texts))}, 'map<string, int>'), {x})"


def _array_type(values: np.ndarray) -> str:
    if values.dtype.kind == "f":
        return "DOUBLE"
    return "INT" if values.min() > -(2**30) and values.max() < 2**30 else "BIGINT"


def _positions(texts: Sequence[str]) -> str:
    return json.dumps({text: at for at, text in enumerate(texts)}, ensure_ascii=False)


def engine_for(database: Database) -> Engine:
    kinds = {DuckDB: DuckDBEngine, Postgres: PostgresEngine, Spark: SparkEngine}
    if type(database) not in kinds:
        raise DatabaseError(
            f"rulekit learns inside DuckDB, PostgreSQL and Spark, but not {database.dialect.title}. "
            "Export the table as CSV or Parquet, or read it with pandas.read_sql, and learn from that."
        )
    return kinds[type(database)](database)  # type: ignore[abstract]
