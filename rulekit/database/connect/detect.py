"""What a connection is: its driver and its dialect, told without opening or importing anything heavy."""

from typing import Any

from rulekit.database.connect.urls import parse_url

# By the package that a connection's class comes from.
DIALECT_OF_DRIVER = {
    "sqlite3": "sqlite",
    "duckdb": "duckdb",
    "psycopg": "postgres",
    "psycopg2": "postgres",
    "pymysql": "mysql",
    "pyspark": "spark",
    "chdb": "clickhouse",
    "clickhouse_connect": "clickhouse",
    "clickhouse_sqlalchemy": "clickhouse",
    "trino": "trino",
    "pyathena": "trino",
    "oracledb": "oracle",
    "pymssql": "sqlserver",
    "snowflake": "snowflake",
    "databricks": "spark",
}


def driver_of(connection: Any) -> str | None:
    """The package behind a connection, if it is one of `DIALECT_OF_DRIVER`."""
    return next((package for package in _packages(connection) if package in DIALECT_OF_DRIVER), None)


def dialect_of(target: Any) -> str | None:
    """What a URL, a connection or a SQLAlchemy object calls its engine, if it tells."""
    if isinstance(target, str) or is_sqlalchemy_url(target):
        return parse_url(target).get_backend_name()
    if is_sqlalchemy(target):
        return (target.get_bind() if hasattr(target, "get_bind") else target).dialect.name
    return DIALECT_OF_DRIVER.get(driver_of(target) or "")


def is_sqlalchemy(target: Any) -> bool:
    return "sqlalchemy" in _packages(target)


def is_sqlalchemy_url(target: Any) -> bool:
    return is_sqlalchemy(target) and hasattr(target, "render_as_string")


def is_spark_frame(data: Any) -> bool:
    return driver_of(data) == "pyspark" and hasattr(type(data), "createTempView")


def _packages(target: Any) -> list[str]:
    return [kind.__module__.partition(".")[0].lstrip("_") for kind in type(target).__mro__]
