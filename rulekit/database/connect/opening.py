"""A SqlTable as an open connection, and the SQL that names its rows there."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple
from uuid import uuid4

from rulekit.database.connect.connection import connect
from rulekit.database.connect.detect import is_spark_frame
from rulekit.database.connect.drivers import Database, engine_errors
from rulekit.database.connect.embedded import Attrs, open_table
from rulekit.database.connect.table import File, SqlTable
from rulekit.export.sql import quote_table


class OpenTable(NamedTuple):
    database: Database
    source: str  # a quoted name, or a query in brackets
    attrs: Attrs  # of a text file: what `read_table` would note of it, such as its notations


@contextmanager
def opened(table: SqlTable, progress: Callable[[str], None] = lambda stage: None) -> Iterator[OpenTable]:
    with ExitStack() as stack:
        connection, name = table.connection, table.name
        attrs: Attrs = {}
        if isinstance(connection, File):
            (connection, attrs), name = stack.enter_context(open_table(connection, progress)), "file"
        elif is_spark_frame(connection):
            connection, name = connection.sparkSession, stack.enter_context(_view(connection))
        database = stack.enter_context(connect(connection))
        if name is None:  # the line break ends any comment
            yield OpenTable(database, f"({str(table.query).strip().rstrip(';')}\n)", attrs)
        else:
            yield OpenTable(database, quote_table(name, database.dialect), attrs)


@contextmanager
def _view(frame: Any) -> Iterator[str]:
    name = f"rulekit_{uuid4().hex}"
    with engine_errors("Spark could not read the DataFrame", ()):
        # Dropping a view uncaches the plan behind it, so give it a plan that is not the user's.
        frame.where(f"'{name}' IS NOT NULL").createTempView(name)
    try:
        yield name
    finally:
        with suppress(Exception):  # if the session is gone, the first error is the one to tell
            frame.sparkSession.catalog.dropTempView(name)
