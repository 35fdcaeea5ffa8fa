"""Engines that .ci/install/engines.sh installs: MySQL 8, Trino, and ZetaSQL for the BigQuery dialect."""

import getpass
import os
import re
import socket
import subprocess
import time
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from engines import QUIET, ZONE, Engine, MariaDB, module, wait_until
from shared import unavailable


def tool(path):
    found = Path(os.environ.get("RULEKIT_TOOLS", "absent")) / path
    if not found.exists():
        unavailable(f"{path} is not in RULEKIT_TOOLS; see .ci/install/engines.sh")
    return found


class MySQL8(MariaDB):
    def initialise(self):
        command = [tool("mysql/bin/mysqld"), "--no-defaults", f"--datadir={self.folder}/data"]
        command += [f"--user={getpass.getuser()}", "--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]
        subprocess.run([*command, "--initialize-insecure"], check=True, **QUIET)
        return [*command, "--mysqlx=OFF", "--local-infile=ON", "--performance-schema=OFF"]


class Trino(Engine):
    loose_text = "VARCHAR"
    types = {
        "double": "DOUBLE",
        "float": "REAL",
        "bool": "BOOLEAN",
        "date32[day]": "DATE",
        "timestamp": "TIMESTAMP(6)",
        "zoned": "TIMESTAMP(6) WITH TIME ZONE",
        "text": "VARCHAR",
    }

    def start(self):
        trino, home = module("trino"), tool("trino/opt/trino-server")
        with closing(socket.create_server(("127.0.0.1", 0))) as free:
            port = free.getsockname()[1]
        (self.folder / "etc/catalog").mkdir(parents=True)
        (self.folder / "etc/catalog/memory.properties").write_text("connector.name=memory")
        (self.folder / "plugin").mkdir()
        (self.folder / "plugin/memory").symlink_to(home / "plugin/memory")
        (self.folder / "etc/config.properties").write_text(
            f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\nnode.environment=test\n"
            "node.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\ntask.concurrency=1\nweb-ui.enabled=false\n"
        )
        java = [tool("trino/bin/java"), "-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        java += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties", "-cp", home / "lib/*"]
        with open(self.folder / "log", "w") as log:
            server = subprocess.Popen(
                [*java, "io.trino.server.TrinoServer"], cwd=self.folder, stdout=log, stderr=log
            )
        self.stack.enter_context(server)
        self.stack.callback(server.kill)
        wait_until(lambda: "SERVER STARTED" in (self.folder / "log").read_text(), server)
        connection = trino.dbapi.connect(
            "127.0.0.1", port, user="rulekit", catalog="memory", schema="default", timezone=ZONE
        )
        self.connection = self.stack.enter_context(connection)
        wait_until(lambda: self.has_worker(trino), server)
        return connection

    def has_worker(self, trino):
        try:
            return bool(self.rows("CREATE TABLE IF NOT EXISTS started AS SELECT 1 AS n"))
        except trino.exceptions.TrinoQueryError:
            time.sleep(0.5)
            return False

    def create(self, table, data, loose):
        """One string per column, split by the server, since it plans a long VALUES slowly."""
        arrays, items = [], []
        for at, field in enumerate(data.schema):
            arrays.append(f"split('{','.join(map(as_hex, data[at].to_pylist()))}', ',')")
            text = f"from_utf8(from_hex(nullif(c{at}, '-')))"
            items.append(f"CAST({text} AS {self.type_of(field.type)}) AS {self.quote(field.name)}")
        names = ", ".join(f"c{at}" for at in range(data.num_columns))
        self.rows(
            f"CREATE TABLE {table} AS SELECT {', '.join(items)} FROM UNNEST({', '.join(arrays)}) u({names})"
        )


def as_hex(value):
    """A value's text in hexadecimal, so that it passes through none of the quoting that is being tested."""
    if value is None:
        return "-"
    if isinstance(value, float):
        value = repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return (f"{value:f}" if isinstance(value, Decimal) else str(value)).encode().hex()


class ZetaSQL(Engine):
    """Google's reference engine for BigQuery's language. It stores nothing, so a table is a WITH clause."""

    has_singles = False
    connection = None
    types = {
        "double": "FLOAT64",
        "float": "FLOAT64",
        "bool": "BOOL",
        "date32[day]": "DATE",
        "timestamp": "DATETIME",
        "zoned": "TIMESTAMP",
        "text": "STRING",
    }

    def start(self):
        kinds = module("zetasql.types")
        language = kinds.LanguageOptions.maximum_features()
        features = kinds.LanguageFeature.__members__.items()
        wanted = [
            feature
            for name, feature in features
            if name.endswith(("COLLATION_SUPPORT", "ANNOTATION_FRAMEWORK"))
        ]
        language.enabled_language_features = [*{*language.enabled_language_features, *wanted}]
        language.product_mode = kinds.ProductMode.PRODUCT_EXTERNAL
        functions = kinds.ZetaSQLBuiltinFunctionOptions(language_options=language)
        catalog = module("zetasql.api").CatalogBuilder("test").with_builtin_functions(functions).build()
        self.service = module("zetasql.core.local_service").ZetaSqlLocalService.get_instance()
        self.catalog = self.service.register_catalog(simple_catalog=catalog).registered_id
        self.options = kinds.AnalyzerOptions(language_options=language, default_timezone="UTC")
        self.tables = {}

    def type_of(self, kind):
        if pa.types.is_decimal(kind):
            return "BIGNUMERIC"
        return "INT64" if pa.types.is_integer(kind) else super().type_of(kind)

    def load(self, table, data, loose=()):
        data = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data, preserve_index=False)
        lines = (",".join(map(as_hex, row.values())) for row in data.to_pylist())
        items = [
            f"CAST(CAST(FROM_HEX(NULLIF(cells[OFFSET({at})], '-')) AS STRING) AS {self.type_of(field.type)}) "
            f"AS {self.quote(field.name)}"
            for at, field in enumerate(data.schema)
        ]
        cells = f"SELECT SPLIT(line, ',') AS cells FROM UNNEST(SPLIT('{';'.join(lines)}', ';')) line"
        self.tables[table] = f"SELECT {', '.join(items)} FROM ({cells})"

    def rows(self, sql):
        used = [
            f"`{name}` AS ({query})" for name, query in self.tables.items() if re.search(rf"\b{name}\b", sql)
        ]
        sql = f"WITH {', '.join(used)}\n{sql}" if used else sql
        response = self.service.evaluate_query(
            sql=sql, options=self.options, registered_catalog_id=self.catalog
        )
        return [tuple(map(self.plain, row.cell)) for row in response.to_proto().content.table_data.row]

    @staticmethod
    def plain(cell):
        kind = cell.WhichOneof("value")
        if kind == "date_value":
            return date(1970, 1, 1) + timedelta(cell.date_value)
        return kind and getattr(cell, kind)


KINDS = {"mysql8": (MySQL8, "mysql"), "trino": (Trino, "trino"), "zetasql": (ZetaSQL, "bigquery")}
