"""What differs between engines, as one record each. In a template, {x} is a column and {v} a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf, nan
from typing import Literal

from rulekit.errors import ExportError, suggest

# Ways to evaluate the CASE once and look the other outputs up from its rule id. None is a join
# with a second table, so none disturbs the order of the rows.
_OPENING = "SELECT\n  t.*,\n{outputs}\nFROM {table} t\n"
_LATERAL = _OPENING + "CROSS JOIN LATERAL (SELECT\n{case} AS rule_id\n) r"
_APPLY = _OPENING + "CROSS APPLY (SELECT\n{case} AS rule_id\n%s) r"
_NESTED = (
    "SELECT\n  r.* %s (rulekit_rule_id),\n{outputs}\n"
    "FROM (SELECT t.*,\n{case} AS rulekit_rule_id\nFROM {table} t) r"
)
# SQLite's date functions round to milliseconds, so the fraction is taken off and put back as text.
_FRACTION = " || substr(printf('%.6f', CAST('0' || substr({x}, 20, 7) AS REAL)), 2)"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    title: str

    # Names
    quotes: str = '""'
    name_escapes: Mapping[str, str] = field(default_factory=dict)  # by default the closing quote is doubled
    bad_name: tuple[str, str] | None = None  # a pattern that no name may hold, and the reason
    name_bytes: int | None = None  # the engine cuts longer names, so two of them can become one
    name_case_matters: bool = False

    # Literals
    escapes: Literal["concatenate", "backslash", "hex"] = "concatenate"
    awkward: str = ""  # characters, besides controls, that the engine or its usual client would act on
    character: str = "CHR({v})"  # how `escapes` writes one code point
    concatenate: str = " || "
    text_prefix: str = ""
    empty_is_null: bool = False
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    double: str = "{v}e0"  # without the exponent most engines read a decimal
    infinity: str | None = "CAST('{v}' AS DOUBLE)"
    rounds_twice: bool = False  # the parser can be one step off on a decimal that is almost a tie
    date_literal: str = "DATE '{v}'"
    datetime_literal: str = "TIMESTAMP '{v}'"
    zoned_literal: str = "TIMESTAMP '{v}+00:00'"

    # A column as it is compared, by the type that the rules give it
    text: str
    text_item: str = "{v}"  # the other side of that comparison
    boolean: str = "CAST({x} AS BOOLEAN)"
    integer: str = "{x}"
    number: str = "CAST({x} AS DOUBLE)"
    date: str = "CAST({x} AS DATE)"
    datetime: str = "CAST({x} AS TIMESTAMP)"
    zoned: str = "CAST({x} AS TIMESTAMP)"
    zoned_as_seconds: bool = False  # `zoned` gives seconds since 1970
    bound: str | None = None  # a threshold that converts the column by itself, so that it needs no cast

    # Guards
    nan: tuple[str, str] | None = None  # a value in a number column is not a number, and is one
    nan_compares_as: float = inf
    makes_booleans: bool = False  # a loader may have turned words such as Yes and No into booleans
    code_item: str | None = "{v}"  # a code such as '007' that equals that text exactly, and the number 7
    untyped: bool = False  # any column can hold text, and an empty cell of an imported file is ''
    list_limit: float = inf

    # Statements
    select: str = _LATERAL
    rule_id: str = "r.rule_id"


_ALL = (
    Dialect(
        name="postgres",
        title="PostgreSQL",
        name_bytes=63,
        name_case_matters=True,
        awkward="\\",  # standard_conforming_strings changes its meaning
        double="'{v}'::float8",
        infinity="'{v}'::float8",
        zoned_literal="TIMESTAMPTZ '{v}+00:00'",
        text='{x}::text COLLATE "C"',  # citext ignores a collation, and an enum refuses unknown labels
        boolean="{x}::boolean",
        number="{x}::float8",
        date="{x}::date",
        datetime="{x}::timestamp",
        zoned="{x}::timestamptz",
        nan=("{x} = 'NaN'::float8", "{x} <> 'NaN'::float8"),
        makes_booleans=True,
    ),
    Dialect(
        name="sqlite",
        title="SQLite",
        quotes="``",  # an unknown name in double quotes would be read as a string
        character="char({v})",
        booleans=("0", "1"),  # TRUE would mean a column of that name
        double="{v}",
        infinity=None,
        rounds_twice=True,
        date_literal="'{v}'",
        datetime_literal="'{v}'",
        zoned_literal="'{v}'",
        text="CAST({x} AS TEXT) COLLATE BINARY",
        boolean="iif(lower({x}) IN ('1', '1.0', 'true'), 1, "
        "iif(lower({x}) IN ('0', '0.0', 'false'), 0, NULL))",
        # Text that is not a number stays text. It sorts above all numbers, as NaN does elsewhere.
        integer="iif(CAST({x} AS NUMERIC) = {x}, CAST({x} AS NUMERIC), {x})",
        number="iif(CAST({x} AS NUMERIC) = {x}, CAST({x} AS REAL), {x})",
        bound="CAST({v} AS NUMERIC)",
        nan=("CAST({x} AS NUMERIC) <> {x}", "CAST({x} AS NUMERIC) = {x}"),
        date="date(substr({x}, 1, 10))",
        datetime="datetime(substr({x}, 1, 19))" + _FRACTION,
        zoned="datetime(substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))" + _FRACTION,
        untyped=True,
        select=_OPENING + "CROSS JOIN json_each(json_array(\n{case}\n)) r",
        rule_id="r.value",
    ),
    Dialect(
        name="duckdb",
        title="DuckDB",
        zoned_literal="TIMESTAMPTZ '{v}+00:00'",
        text='{x}::VARCHAR COLLATE "binary"',
        boolean="{x}::BOOLEAN",
        number="{x}::DOUBLE",
        date="{x}::DATE",
        datetime="{x}::TIMESTAMP",
        zoned="{x}::TIMESTAMPTZ",
        nan=("isnan({x})", "NOT isnan({x})"),
        makes_booleans=True,
        select=_NESTED % "EXCLUDE",
        rule_id="r.rulekit_rule_id",
    ),
    Dialect(
        name="mysql",
        title="MySQL/MariaDB",
        quotes="``",
        bad_name=(r"(?s)^.{65}| \Z|[\U00010000-\U0010ffff]", "over 64 characters, a final space or an emoji"),
        escapes="hex",
        awkward="\\",  # NO_BACKSLASH_ESCAPES changes its meaning
        infinity=None,
        zoned_literal="TIMESTAMP '{v}'",
        text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",  # the _bin collations ignore trailing spaces
        boolean="({x} = TRUE OR LOWER({x}) = 'true')",
        datetime="CAST({x} AS DATETIME(6))",
        zoned="UNIX_TIMESTAMP({x})",
        zoned_as_seconds=True,
        # It has no NaN, but where numbers are kept as text it reads a blank or NA as 0.
        nan=("{x} NOT REGEXP '[0-9]'", "{x} REGEXP '[0-9]'"),
        nan_compares_as=0,
        code_item="_binary{v} COLLATE `binary`",
        select=_OPENING + "CROSS JOIN JSON_TABLE(JSON_ARRAY(\n{case}\n), "
        "'$[*]' COLUMNS (rule_id TEXT CHARACTER SET utf8mb4 PATH '$')) r",
    ),
    Dialect(
        name="spark",
        title="Spark/Databricks",
        quotes="``",
        bad_name=(r"\$\{", "${, which Spark replaces"),
        escapes="backslash",
        awkward="{",  # ${x} is replaced even inside a literal
        character="\\u{v:04x}",
        datetime_literal="TIMESTAMP_NTZ '{v}'",
        text="CAST({x} AS STRING) COLLATE UTF8_BINARY",
        datetime="CAST({x} AS TIMESTAMP_NTZ)",
        nan=("isnan({x})", "NOT isnan({x})"),
        select=_NESTED % "EXCEPT",
        rule_id="r.rulekit_rule_id",
    ),
    Dialect(
        name="clickhouse",
        title="ClickHouse",
        quotes="``",
        name_escapes={"`": "\\`", "\\": "\\\\"},
        name_case_matters=True,
        escapes="backslash",
        character="\\x{v:02x}",
        infinity="{v}",
        date_literal="toDate32('{v}')",
        datetime_literal="toDateTime64('{v}', 6, 'UTC')",
        zoned_literal="toDateTime64('{v}', 6, 'UTC')",
        text="toString({x})",
        boolean="toBool({x})",
        # Its own conversion of a long decimal can be a step off. That of the decimal's text is not.
        number="if(match(toTypeName({x}), 'Decimal'), toFloat64(toString({x})), toFloat64({x}))",
        date="toDate32({x})",
        datetime="toDateTime64(toString({x}), 6, 'UTC')",  # every time has a zone here: read its clock
        zoned="toDateTime64({x}, 6, 'UTC')",
        nan=("isNaN(toFloat64({x}))", "NOT isNaN(toFloat64({x}))"),
        nan_compares_as=nan,
        select=_NESTED % "EXCEPT",
        rule_id="r.rulekit_rule_id",
    ),
    Dialect(
        name="sqlserver",
        title="SQL Server",
        quotes="[]",
        bad_name=(r"(?s)^.{129}", "over 128 characters"),
        awkward="$",  # sqlcmd replaces $(x)
        character="NCHAR({v})",
        concatenate=" + ",
        text_prefix="N",
        booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        infinity=None,
        date_literal="CAST('{v}' AS DATE)",
        datetime_literal="CAST('{v}' AS DATETIME2)",
        zoned_literal="CAST('{v} +00:00' AS DATETIMEOFFSET)",
        # = ignores trailing spaces under every collation.
        text="CAST(CAST({x} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
        text_item="CAST({v} AS VARBINARY(MAX))",
        boolean="CAST({x} AS BIT)",
        number="CAST({x} AS FLOAT)",
        datetime="CAST({x} AS DATETIME2)",
        zoned="CAST({x} AS DATETIMEOFFSET)",
        code_item=None,
        select=_APPLY % "",
    ),
    Dialect(
        name="oracle",
        title="Oracle",
        bad_name=(r'(?s)"|^.{129}', "a double quote, or over 128 characters"),
        name_case_matters=True,
        awkward="&",  # SQL*Plus asks for a value for &x
        empty_is_null=True,
        booleans=("0", "1"),
        double="TO_BINARY_DOUBLE({v})",
        infinity=None,
        zoned_literal="TIMESTAMP '{v} +00:00'",
        text="NLSSORT(TO_CHAR({x}), 'NLS_SORT=BINARY')",
        text_item="NLSSORT({v}, 'NLS_SORT=BINARY')",
        boolean="{x}",
        number="TO_BINARY_DOUBLE({x})",
        date="TRUNC({x})",  # a DATE has a time of day
        zoned="{x}",
        nan=("{x} = BINARY_DOUBLE_NAN", "{x} <> BINARY_DOUBLE_NAN"),
        code_item=None,
        list_limit=1000,
        select=_APPLY % "FROM DUAL",
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        bad_name=(r"(?s)^.{256}", "over 255 characters"),
        name_case_matters=True,
        escapes="backslash",
        character="\\u{v:04x}",
        double="'{v}'::FLOAT",
        infinity="'{v}'::FLOAT",
        datetime_literal="'{v}'::TIMESTAMP_NTZ",
        zoned_literal="'{v} +00:00'::TIMESTAMP_TZ",
        text="COLLATE({x}::VARCHAR, 'utf8')",
        number="{x}::FLOAT",
        datetime="{x}::TIMESTAMP_NTZ",
        zoned="{x}::TIMESTAMP_TZ",
        nan=("{x}::FLOAT = 'NaN'", "{x}::FLOAT <> 'NaN'"),
        code_item=None,
        list_limit=16384,
        select=_NESTED % "EXCLUDE",
        rule_id="r.rulekit_rule_id",
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        quotes="``",
        name_escapes={"`": "\\`", "\\": "\\\\"},
        bad_name=(r"(?s)[\r\n]|^.{301}", "a line break, or over 300 characters"),
        escapes="backslash",
        character="\\u{v:04x}",
        infinity="CAST('{v}' AS FLOAT64)",
        datetime_literal="DATETIME '{v}'",
        text="COLLATE(CAST({x} AS STRING), '')",
        boolean="CAST({x} AS BOOL)",
        number="CAST({x} AS FLOAT64)",
        datetime="CAST({x} AS DATETIME)",
        nan=("IS_NAN({x})", "NOT IS_NAN({x})"),
        code_item=None,
        nan_compares_as=nan,
        select=_NESTED % "EXCEPT",
        rule_id="r.rulekit_rule_id",
    ),
)

DIALECTS = {dialect.name: dialect for dialect in _ALL}
_ALIASES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "databricks": "spark",
    "mssql": "sqlserver",
    "clickhousedb": "clickhouse",
}


def known_dialect(name: str) -> Dialect | None:
    key = name.lower().replace(" ", "")
    return DIALECTS.get(_ALIASES.get(key, key))


def find_dialect(name: str | Dialect) -> Dialect:
    if isinstance(name, Dialect):
        return name
    if found := known_dialect(str(name)):
        return found
    raise ExportError(f"There is no SQL dialect {name!r}. {suggest(str(name), DIALECTS)}")
