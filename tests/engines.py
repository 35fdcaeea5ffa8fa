"""Real SQL engines as fixtures. A test module asks for them with `pytest_plugins = ["engines"]`.

`engine` is each of the six in turn; narrow it with `parametrize("engine", [...], indirect=True)`.
`engines(name)` gives one by its dialect's name, or one of `outside_engines`.
Servers start on first use, on private sockets.
Every connection's time zone is ZONE, so that SQL which assumes UTC is caught.
"""

import getpass
import math
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from importlib import import_module
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shared import unavailable

from rulekit.export.sql import DIALECTS, quote_name

ZONE = "Asia/Kolkata"
START_SECONDS = 300
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def module(name):
    try:
        return import_module(name)
    except ImportError:
        unavailable(f"the package {name} is not installed")


def program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    return shutil.which(name, path=path) or unavailable(f"the program {name} is not installed")


def wait_until(ready, server):
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        assert server.poll() is None and time.monotonic() < deadline, f"{server.args[0]} did not start"
        time.sleep(0.1)


class Engine:
    """Rows go in as parameters or Parquet, never through the literals that are being tested."""

    url = None  # for the engines that have one
    has_singles = True  # it has a float32 type
    loose_text = None  # a text type that ignores letter case

    def __init__(self, name, stack):
        self.name, self.stack = name, stack
        # Not under pytest's own folder: a socket's path is limited to about 100 bytes.
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rk-")))
        self.connection = self.start()

    def quote(self, name):
        return quote_name(name, DIALECTS[self.name])

    def names(self, names):
        """What a table must call columns of these names, where the engine does not allow them."""
        bad = DIALECTS[self.name].bad_in_column
        return {name: f"column {at}" for at, name in enumerate(names) if set(name) & set(bad)}

    def rows(self, sql):
        """Run any statement."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def load(self, table, data, loose=()):
        """Replace a table by a DataFrame or an Arrow table. The `loose` text columns ignore letter case."""
        data = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data, preserve_index=False)
        self.rows(f"DROP TABLE IF EXISTS {self.quote(table)}")
        self.create(self.quote(table), data, loose)

    def create(self, table, data, loose):
        columns = [
            f"{self.quote(f.name)} {self.loose_text if f.name in loose else self.type_of(f.type)}"
            for f in data.schema
        ]
        self.rows(f"CREATE TABLE {table} ({', '.join(columns)})")
        rows = zip(*([self.adapt(value) for value in column.to_pylist()] for column in data), strict=True)
        self.insert(table, list(rows), data.num_columns)

    def type_of(self, kind):
        if pa.types.is_decimal(kind):
            return f"DECIMAL({kind.precision}, {kind.scale})"
        if pa.types.is_timestamp(kind):
            return self.types["zoned" if kind.tz else "timestamp"]
        if pa.types.is_integer(kind):
            return "BIGINT"
        return self.types.get(str(kind)) or self.types.get("text", "TEXT")

    def adapt(self, value):
        return value

    def parquet(self, data):
        path = Path(tempfile.mkdtemp(dir=self.folder)) / "rows.parquet"
        pq.write_table(data, path, coerce_timestamps="us")
        return path


class SQLite(Engine):
    has_singles = False
    loose_text = "TEXT COLLATE NOCASE"
    types = {
        "double": "REAL",
        "float": "REAL",
        "bool": "BOOLEAN",
        "timestamp": "TIMESTAMP",
        "zoned": "TIMESTAMP",
    }

    def start(self):
        self.url = f"sqlite:///{self.folder}/test.db"
        connection = self.stack.enter_context(closing(sqlite3.connect(self.folder / "test.db")))
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def adapt(self, value):
        return (
            str(value) if isinstance(value, date) else float(value) if isinstance(value, Decimal) else value
        )

    def insert(self, table, rows, width):
        with self.connection:
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", rows)


class DuckDB(Engine):
    def start(self):
        self.url = f"duckdb:///{self.folder}/test.duckdb"
        connection = self.stack.enter_context(duckdb.connect(self.folder / "test.duckdb"))
        return connection.execute(f"SET GLOBAL TimeZone = '{ZONE}'")

    def create(self, table, data, loose):
        items = [
            self.quote(name) + f" COLLATE NOCASE.NOACCENT AS {self.quote(name)}" * (name in loose)
            for name in data.column_names
        ]
        self.connection.from_arrow(data).query(
            "rows_in", f"CREATE TABLE {table} AS SELECT {', '.join(items)} FROM rows_in"
        )


class Postgres(Engine):
    loose_text = "TEXT COLLATE loose"
    types = {
        "double": "DOUBLE PRECISION",
        "float": "REAL",
        "bool": "BOOLEAN",
        "date32[day]": "DATE",
        "timestamp": "TIMESTAMP",
        "zoned": "TIMESTAMPTZ",
    }

    def start(self):
        psycopg = module("psycopg")
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb, control = program("initdb", *folders), program("pg_ctl", *folders)
        user = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(self.folder, "postgres")
            user = {"user": "postgres"}
        data = self.folder / "data"

        def run(*command):
            subprocess.run(
                [*command, "-D", data], check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **user
            )

        run(initdb, "-U", "rulekit", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")
        settings = f"-k {self.folder} -c listen_addresses= -c fsync=off -c timezone={ZONE}"
        run(control, "start", "-w", "-l", self.folder / "log", "-o", settings)
        self.stack.callback(run, control, "stop", "-m", "immediate")
        self.url = f"postgresql://rulekit@/postgres?host={self.folder}"
        connection = self.stack.enter_context(closing(psycopg.connect(self.url, autocommit=True)))
        connection.execute(
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
        return connection

    def insert(self, table, rows, width):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


class MariaDB(Engine):
    loose_text = "TEXT"
    types = {
        "double": "DOUBLE",
        "float": "FLOAT",
        "bool": "BOOLEAN",
        "date32[day]": "DATE",
        "timestamp": "DATETIME(6)",
        "zoned": "TIMESTAMP(6) NULL",
    }

    def initialise(self):
        """Make the data folder, and give the command that serves it."""
        install, daemon = program("mariadb-install-db"), program("mariadbd", "/usr/sbin")
        options = ["--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        plain_root = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *options, *plain_root], check=True, **QUIET)
        return [daemon, *options]

    def start(self):
        pymysql, socket = module("pymysql"), self.folder / "socket"
        options = [f"--socket={socket}", "--skip-networking", "--character-set-server=utf8mb4"]
        server = subprocess.Popen([*self.initialise(), *options, "--default-time-zone=+05:30"], **QUIET)
        self.stack.enter_context(server)
        self.stack.callback(server.kill)
        wait_until(socket.exists, server)
        connection = pymysql.connect(unix_socket=str(socket), user="root", autocommit=True, local_infile=True)
        self.stack.callback(connection.close)
        connection.query("CREATE DATABASE test CHARACTER SET utf8mb4")
        connection.select_db("test")
        self.url = f"mysql://root@localhost/test?unix_socket={socket}"
        return connection

    def adapt(self, value):
        if isinstance(value, float) and not math.isfinite(value):  # it has neither NaN nor infinity
            return None if math.isnan(value) else math.copysign(1e38, value)
        zoned = isinstance(value, datetime) and value.tzinfo
        return value.astimezone(UTC).replace(tzinfo=None) if zoned else value

    def insert(self, table, rows, width):
        self.rows("SET time_zone = '+00:00'")
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * width)})", rows)
        self.rows("SET time_zone = DEFAULT")


class Spark(Engine):
    def start(self):
        builder = module("pyspark.sql").SparkSession.builder
        program("java", Path(os.environ.get("JAVA_HOME", "/usr")) / "bin")
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        settings = {
            "spark.master": "local[2]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": str(self.folder),
        }
        session = builder.config(map=settings).getOrCreate()
        self.stack.callback(session.stop)
        return session

    def rows(self, sql):
        return [tuple(row) for row in self.connection.sql(sql).collect()]

    def create(self, table, data, loose):
        items = [
            self.quote(name) + f" COLLATE UNICODE_CI_AI AS {self.quote(name)}" * (name in loose)
            for name in data.column_names
        ]
        self.rows(
            f"CREATE TEMP VIEW {table} AS SELECT {', '.join(items)} FROM parquet.`{self.parquet(data)}`"
        )


class ClickHouse(Engine):
    def start(self):
        connection = self.stack.enter_context(closing(module("chdb").connect(":memory:")))
        connection.query(f"SET session_timezone = '{ZONE}'")
        return connection

    def rows(self, sql):
        table = self.connection.query(sql, "ArrowTable")
        return list(zip(*(column.to_pylist() for column in table), strict=True))

    def create(self, table, data, loose):
        def item(field):
            name = self.quote(field.name)
            if not pa.types.is_timestamp(field.type):
                return f"f.{name}"
            # It has no naive times, and reads Parquet's as UTC: keep their clock, in the connection's zone.
            instant = f"f.{name}" if field.type.tz else f"toString(f.{name})"
            return f"toDateTime64({instant}, 6, '{ZONE}') AS {name}"

        items = map(item, data.schema)
        source = f"file('{self.parquet(data)}') f"
        self.rows(f"CREATE TABLE {table} ENGINE = Memory AS SELECT {', '.join(items)} FROM {source}")


KINDS = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": Postgres,
    "mysql": MariaDB,
    "clickhouse": ClickHouse,
    "spark": Spark,
}


@pytest.fixture(scope="session")
def engines():
    with ExitStack() as stack:

        @cache
        def start(name):
            if name in KINDS:
                return KINDS[name](name, stack)
            kind, dialect = import_module("outside_engines").KINDS[name]
            return kind(dialect, stack)

        yield start


@pytest.fixture(params=KINDS)
def engine(request, engines):
    return engines(request.param)
