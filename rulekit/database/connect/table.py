"""A table that stays where it is: in a database, in Spark, or in a file too large for memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from rulekit.database.connect.detect import dialect_of, is_spark_frame
from rulekit.errors import OptionError
from rulekit.options import is_whole

MAX_LEVELS = 200  # a level is one more nested CASE, and Spark's parser fails between 300 and 500

_RANGES = {
    "cut_points": (1, 4096),
    "max_levels": (1, MAX_LEVELS),
    "max_nodes": (1, 4096),
    "max_categories": (2, 100_000),
    "sample_rows": (100, 10_000_000),
}


@dataclass(frozen=True)
class File:
    path: Path
    reading: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class SqlTable:
    """A table or query for the engine to count in. Nothing is opened until it is used.

    connection      a URL, an open connection, a SQLAlchemy engine, a SparkSession, or a Spark DataFrame
    name            the table or view, as name or schema.name
    query           a SELECT, in place of a name
    cut_points      a number with more values than this is cut only at so many quantiles
    max_levels      the tree's depth, and so the number of counting queries, unless max_depth is given
    max_nodes       nodes that may split at one level: those with the most errors
    max_categories  a column with more categories is left out
    sample_rows     about how many rows are fetched, to place the cut points and choose among rules
    """

    connection: Any = field(repr=False)  # a URL may hold a password
    name: str | Sequence[str] | None = None
    _: KW_ONLY
    query: str | None = None
    cut_points: int = 256
    max_levels: int = 32
    max_nodes: int = 128
    max_categories: int = 10_000
    sample_rows: int = 100_000

    def __post_init__(self) -> None:
        given = (self.name is not None) + (self.query is not None)
        if isinstance(self.connection, File) or is_spark_frame(self.connection):
            if given:
                raise OptionError(
                    "A file or a Spark DataFrame is itself the table. Leave out name and query."
                )
        elif given != 1:
            raise OptionError("Give either a table's name (--table) or a query (--query).")
        for bound, (least, most) in _RANGES.items():
            value = getattr(self, bound)
            if not (is_whole(value) and least <= value <= most):
                raise OptionError(f"{bound} must be a whole number from {least} to {most:,}, not {value!r}.")

    @classmethod
    def from_file(
        cls, path: str | PathLike[str], reading: Mapping[str, Any] | None = None, **bounds: int
    ) -> SqlTable:
        """A CSV or Parquet file, counted by embedded DuckDB. `reading` holds options of `read_table`."""
        return cls(File(Path(path), reading or {}), **bounds)  # type: ignore[arg-type]

    @property
    def dialect_name(self) -> str | None:
        """The engine's SQL dialect, where the URL or the kind of connection tells it."""
        from rulekit.export.sql.dialects import known_dialect

        if isinstance(self.connection, File):
            return "duckdb"
        dialect = known_dialect(dialect_of(self.connection) or "")
        return dialect.name if dialect else None


def in_engine(data: Any) -> bool:
    return isinstance(data, SqlTable) or is_spark_frame(data)


def as_table(data: Any) -> SqlTable:
    return data if isinstance(data, SqlTable) else SqlTable(data)
