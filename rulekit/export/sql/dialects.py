"""The dialects. `dialect.Dialect` says what each field means."""

from rulekit.errors import ExportError, suggest
from rulekit.export.sql.dialect import Dialect

_APPLY = "CROSS APPLY (SELECT\n{items}\n%s) {alias}"
_TRUTH = (
    "CASE WHEN %s IN ('true', 't', 'yes', 'y', '1', '1.0') THEN 1 "
    "WHEN %s IN ('false', 'f', 'no', 'n', '0', '0.0') THEN 0 END"
)
_ESCAPED_PADDING = r"' \t\r\n\u00a0\u3000'"
_JOINED_PADDING = r"E' \t\r\n' || chr(160) || chr(12288)"
# A cast alone makes 0000-00-00 of a blank, and keeps 31 April. Arithmetic on either gives NULL.
_MYSQL_DATE = "(CAST({x} AS DATE) + INTERVAL 0 DAY)"
_MYSQL_DATETIME = "(CAST({x} AS DATETIME(6)) + INTERVAL 0 DAY)"
_MYSQL_PADDING = "CHAR(32, 9, 13, 10, 0xC2A0, 0xE38080 USING utf8mb4)"
# Its own conversion of a long decimal can be a step off. That of the decimal's text is not.
_CLICKHOUSE_NUMBER = "if(match(toTypeName({x}), 'Decimal'), toFloat64(toString({x})), toFloat64({x}))"
_SQLSERVER_TEXT = "CAST({x} AS NVARCHAR(MAX))"
# SQLite's date functions round to milliseconds, so the fraction is taken off and put back as text.
_FRACTION = " || substr(printf('%.6f', CAST('0' || substr({x}, 20, 7) AS REAL)), 2)"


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
        bare_as_utc="CASE WHEN pg_typeof({x}) IN ('timestamp', 'date') "
        "THEN {x}::timestamp AT TIME ZONE 'UTC' ELSE {v} END",
        nan="NULLIF({v}, 'NaN')",
        printed="CASE WHEN pg_typeof({x}) = pg_typeof(0::real) THEN {x}::text::float8 ELSE {v} END",
        is_text="pg_typeof({x}) IN ('text', 'varchar', 'bpchar')",
        # pg_typeof is called for each row. The planner works this out once: only text keeps both zeros.
        number_is_text="COALESCE(CASE WHEN FALSE THEN {x} END, '00')::text = '00'",
        trim=f"trim({{x}}, {_JOINED_PADDING})",
        lower_misses="all but ASCII",
        translate="translate({x}, {v}, {w})",
        slow_fold=True,
        matches="{x} ~ {v}",
        substitute="regexp_replace({x}, {v}, '', 'g')",
        number_of_text="CAST({x} AS float8)",
        makes_booleans=True,
        reading_step="CROSS JOIN LATERAL (SELECT\n{items}\nOFFSET 0) {alias}",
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
        boolean=_TRUTH % (("lower(trim({x}))",) * 2),
        integer="iif(CAST({x} AS NUMERIC) = {x}, CAST({x} AS NUMERIC), NULL)",
        number="iif(CAST({x} AS NUMERIC) = {x}, CAST({x} AS REAL), NULL)",
        date="date(substr({x}, 1, 10))",
        datetime="datetime(substr({x}, 1, 19))" + _FRACTION,
        zoned="datetime(substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))" + _FRACTION,
        is_text="typeof({x}) = 'text'",
        trim="trim({x}, char(32, 9, 13, 10, 160, 12288))",
        lower_misses="all but ASCII",
        matches=None,
        starts_as_iso="{x} GLOB '[0-9][0-9][0-9][0-9]-*' AND datetime({x}) IS NOT NULL AND {x} NOT GLOB '*[ T]24:*' "
        "AND date(substr({x}, 1, 10), '+0 days') = substr({x}, 1, 10)",
        number_of_text="CAST({x} AS REAL)",
        stop="json_extract('0', {v} || {x})",  # it has no function for errors, but quotes a bad JSON path
        untyped=True,
        step="CROSS JOIN json_each(json_array(\n{x}\n)) {alias}",
        step_value="value",
        cells_by="subquery",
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
        bare_as_utc="if(typeof({x}) IN ('TIMESTAMP WITH TIME ZONE', 'VARCHAR'), {v}, "
        "TRY_CAST({x} AS TIMESTAMP) AT TIME ZONE 'UTC')",
        lenient={
            "number": "TRY_CAST({x} AS DOUBLE)",
            "boolean": "TRY_CAST({x} AS BOOLEAN)",
            "date": "TRY_CAST({x} AS DATE)",
            "datetime": "TRY_CAST({x} AS TIMESTAMP)",
            "zoned": "TRY_CAST({x} AS TIMESTAMPTZ)",
        },
        nan="NULLIF({v}, 'NaN')",
        printed="if(typeof({x}) = 'FLOAT', {x}::VARCHAR::DOUBLE, {v})",
        is_text="typeof({x}) = 'VARCHAR'",
        trim=f"trim({{x}}, {_JOINED_PADDING})",
        matches="regexp_matches({x}, {v})",
        substitute="regexp_replace({x}, {v}, '', 'g')",
        stop="error({v} || {x})",
        makes_booleans=True,
        exclude="EXCLUDE",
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
        concatenate=None,
        text="CONVERT({x} USING utf8mb4)",
        key="CAST({x} AS BINARY)",  # the _bin collations ignore trailing spaces
        boolean="({x} + 0)",
        date=_MYSQL_DATE,
        datetime=_MYSQL_DATETIME,
        # Outside its range, which a DATETIME can leave, UNIX_TIMESTAMP gives 0 or NULL.
        zoned="COALESCE(NULLIF(UNIX_TIMESTAMP({x}), 0), TIMESTAMPDIFF(SECOND, '1970-01-01', {x}))",
        zoned_as_seconds=True,
        # Only JSON tells a DATETIME from a TIMESTAMP. In MariaDB it calls both a STRING.
        bare_as_utc="IF(JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({x}), '$[0]')) IN ('DATETIME', 'DATE'), "
        "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) * 0.000001, {v})",
        lenient={
            "number": "IF({x} REGEXP '^[^#]*[0-9]', CAST({x} AS DOUBLE), NULL)",  # a cast makes 0 of n/a
            "boolean": f"IF(CHARSET({{x}}) = 'binary', {{x}} + 0, {_TRUTH % (('LOWER(TRIM({x}))',) * 2)})",
            "date": _MYSQL_DATE,
            "datetime": _MYSQL_DATETIME,
        },
        is_single="CONCAT({x}) + 0 <> {x}",  # it tells no column's type, but only a FLOAT's text loses digits
        is_text="CHARSET({x}) <> 'binary'",
        trim=f"REGEXP_REPLACE({{x}}, REPLACE('^[_]+|[_]+$', '_', {_MYSQL_PADDING}), '')",
        lower_misses="all but ASCII",  # MariaDB's usual collation knows only the letters of Unicode 3
        matches="{x} REGEXP CONCAT('(?-i)', {v})",
        reads_offsets=False,
        bad_date_is_null=True,
        stop="EXP(710 + LENGTH(CONCAT({v}, {x})))",  # it has no function for errors, but quotes an overflow
        text_output="CONVERT({x} USING utf8mb4)",  # or comparing it under another collation is an error
        step="CROSS JOIN JSON_TABLE(JSON_ARRAY(\n{x}\n), "
        "'$[*]' COLUMNS (value TEXT CHARACTER SET utf8mb4 PATH '$')) {alias}",
        step_value="value",
        cells_by="json",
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
        bare_as_utc="if(typeof({x}) IN ('timestamp_ntz', 'date'), "
        "CAST(CAST(CAST({x} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP), {v})",
        lenient={
            "number": "try_cast({x} AS DOUBLE)",
            "boolean": "try_cast({x} AS BOOLEAN)",
            "date": "try_cast({x} AS DATE)",
            "datetime": "try_cast({x} AS TIMESTAMP_NTZ)",
            "zoned": "try_cast({x} AS TIMESTAMP)",
        },
        nan="nanvl({v}, NULL)",
        printed="if(typeof({x}) = 'float', CAST(CAST({x} AS STRING) AS DOUBLE), {v})",
        is_text="startswith(typeof({x}), 'string')",
        trim=f"btrim({{x}}, {_ESCAPED_PADDING})",
        lower_misses="dotted I",
        matches="{x} RLIKE {v}",
        bad_date_is_null=True,  # outside ANSI mode
        stop="raise_error({v} || {x})",
        scientific_from=1e7,
        exclude="EXCEPT",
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
        number=_CLICKHOUSE_NUMBER,
        date="toDate32({x})",
        datetime="toDateTime64(toString({x}), 6, 'UTC')",  # every time has a zone here: read its clock
        zoned="toDateTime64({x}, 6, 'UTC')",
        # Its casts give NULL for bad text if the column is Nullable.
        lenient={"number": _CLICKHOUSE_NUMBER, "boolean": "toBool({x})"},
        nan="if(isNaN(toFloat64({x})), NULL, {v})",
        printed="if(match(toTypeName({x}), 'Decimal|Float32'), toFloat64(toString({x})), toFloat64({x}))",
        is_text="match(toTypeName({x}), 'String')",
        trim=r"replaceRegexpAll({x}, replaceAll('^[_]+|[_]+$', '_', ' \t\r\n\xc2\xa0\xe3\x80\x80'), '')",
        lower_misses="all but ASCII",
        matches="match({x}, {v})",
        substitute="replaceRegexpAll({x}, {v}, '')",
        number_of_text="toFloat64({x})",
        reads_offsets=False,
        stop="toString(throwIf({x} != '', {v}))",
        exclude="EXCEPT",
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
        text=_SQLSERVER_TEXT + " COLLATE Latin1_General_100_BIN2",
        key="CAST({x} AS VARBINARY(MAX))",  # = ignores trailing spaces under every collation
        text_item="CAST({v} AS VARBINARY(MAX))",
        boolean="CAST({x} AS BIT)",
        number="CAST({x} AS FLOAT)",
        # By its text, since a DATETIME of .003 would be cast to .0033333.
        datetime="CAST(CONVERT(VARCHAR(40), {x}, 121) AS DATETIME2(6))",
        zoned="CAST({x} AS DATETIMEOFFSET)",
        # A cast makes 0 of a blank, or 1 January 1900.
        lenient={
            kind: f"IIF(TRIM({_SQLSERVER_TEXT}) IN ('', '-', '.'), NULL, {cast})"
            for kind, cast in {
                "number": "TRY_CAST({x} AS FLOAT)",
                "boolean": "TRY_CAST({x} AS BIT)",
                "date": "TRY_CAST({x} AS DATE)",
                "datetime": "TRY_CAST(CONVERT(VARCHAR(40), {x}, 121) AS DATETIME2(6))",
                "zoned": "TRY_CAST({x} AS DATETIMEOFFSET)",
            }.items()
        },
        is_single="DATALENGTH({x}) = 4",
        # Text alone is stored as the bytes of its own cast to text.
        is_text="CAST({x} AS VARBINARY(MAX)) IN (CAST(CAST({x} AS VARCHAR(MAX)) AS VARBINARY(MAX)), "
        f"CAST({_SQLSERVER_TEXT} AS VARBINARY(MAX)))",
        trim="TRIM(N' ' + NCHAR(9) + NCHAR(13) + NCHAR(10) + NCHAR(160) + NCHAR(12288) FROM {x})",
        lower_misses="all but ASCII",
        matches=None,
        substring="SUBSTRING",
        starts_as_iso=_SQLSERVER_TEXT + " LIKE '[0-9][0-9][0-9][0-9]-%'",
        number_of_text="CAST({x} AS FLOAT)",
        stop="{v} + {x}",
        has_truth_values=False,
        types_null=True,
        step=_APPLY % "",
    ),
    Dialect(
        name="oracle",
        title="Oracle",
        bad_name=(r'(?s)"|^.{129}', "a double quote, or over 128 characters"),
        name_case_matters=True,
        upper_names=True,
        awkward="&",  # SQL*Plus asks for a value for &x
        empty_is_null=True,
        booleans=("0", "1"),
        double="TO_BINARY_DOUBLE({v})",
        infinity=None,
        zoned_literal="TIMESTAMP '{v} +00:00'",
        text="TO_CHAR({x})",
        key="NLSSORT({x}, 'NLS_SORT=BINARY')",
        text_item="NLSSORT({v}, 'NLS_SORT=BINARY')",
        boolean="{x}",
        number="TO_BINARY_DOUBLE({x})",
        date="TRUNC(CAST({x} AS DATE))",  # a DATE has a time of day
        zoned="{x}",
        # DUMP gives the type's code: a DATE is 12 or 13, a TIMESTAMP 180 or 187, and a BINARY_FLOAT 100.
        bare_as_utc="CASE WHEN REGEXP_LIKE(DUMP({x}), '^Typ=(12|13|180|187) ') "
        "THEN FROM_TZ(CAST({x} AS TIMESTAMP), '+00:00') ELSE CAST({v} AS TIMESTAMP WITH TIME ZONE) END",
        nan="NANVL({v}, NULL)",
        is_single="DUMP({x}) LIKE 'Typ=100 %'",
        is_text="REGEXP_LIKE(DUMP({x}), '^Typ=(1|96) ')",
        trim=r"LTRIM(RTRIM({x}, %s), %s)" % ((r"TO_CHAR(UNISTR(' \0009\000D\000A\00A0\3000'))",) * 2),
        lower_misses="all but ASCII",
        matches="REGEXP_LIKE({x}, {v}, 'c')",
        reads_dates=False,
        number_of_text="TO_BINARY_DOUBLE({x})",
        list_limit=1000,
        has_truth_values=False,
        step=_APPLY % "FROM DUAL",
    ),
    Dialect(
        name="snowflake",
        title="Snowflake",
        bad_name=(r"(?s)^.{256}", "over 255 characters"),
        name_case_matters=True,
        upper_names=True,
        escapes="backslash",
        awkward="&<",  # its clients replace &x and <% x %>
        character="\\u{v:04x}",
        double="'{v}'::FLOAT",
        infinity="'{v}'::FLOAT",
        datetime_literal="'{v}'::TIMESTAMP_NTZ",
        zoned_literal="'{v} +00:00'::TIMESTAMP_TZ",
        text="COLLATE({x}::VARCHAR, '')",
        number="{x}::FLOAT",
        datetime="{x}::TIMESTAMP_NTZ",
        zoned="{x}::TIMESTAMP_TZ",
        bare_as_utc="IFF(TYPEOF({x}::VARIANT) IN ('TIMESTAMP_NTZ', 'DATE'), "
        "(TO_VARCHAR({x}::TIMESTAMP_NTZ, 'YYYY-MM-DD HH24:MI:SS.FF6') || ' +00:00')::TIMESTAMP_TZ, {v})",
        nan="NULLIF({v}, 'NaN'::FLOAT)",
        is_text="TYPEOF({x}::VARIANT) = 'VARCHAR'",
        trim=f"TRIM({{x}}, {_ESCAPED_PADDING})",
        lower_misses="dotted I",
        matches="REGEXP_LIKE({x}, {v})",
        number_of_text="CAST({x} AS FLOAT)",
        list_limit=16384,
        exclude="EXCLUDE",
    ),
    Dialect(
        name="bigquery",
        title="BigQuery",
        quotes="``",
        name_escapes={"`": "\\`", "\\": "\\\\"},
        bad_name=(r"(?s)[\r\n]|^.{301}", "a line break, or over 300 characters"),
        bad_in_column='!"$()*,./;?@[\\]^`{}~',
        escapes="backslash",
        character="\\u{v:04x}",
        infinity="CAST('{v}' AS FLOAT64)",
        datetime_literal="DATETIME '{v}'",
        text="COLLATE(CAST({x} AS STRING), '')",
        boolean="CAST({x} AS BOOL)",
        number="CAST({x} AS FLOAT64)",
        datetime="CAST({x} AS DATETIME)",
        nan="IF(IS_NAN({v}), NULL, {v})",
        is_text="TYPEOF({x}) = 'STRING'",
        number_is_text="TYPEOF({x}) = 'STRING'",
        trim=f"TRIM({{x}}, {_ESCAPED_PADDING})",
        lower_misses="dotted I",
        matches="REGEXP_CONTAINS({x}, {v})",
        number_of_text="CAST({x} AS FLOAT64)",
        stop="CAST(ERROR({v} || {x}) AS STRING)",
        makes_booleans=True,
        exclude="EXCEPT",
        view_characters=256 * 1024,
        view_needs_schema=True,
    ),
    Dialect(
        name="trino",
        title="Trino/Athena",
        infinity="{v}inity()",  # Python writes inf
        zoned_literal="TIMESTAMP '{v} +00:00'",
        text="CAST({x} AS VARCHAR)",
        datetime="CAST({x} AS TIMESTAMP(6))",
        zoned="CAST({x} AS TIMESTAMP(6) WITH TIME ZONE)",
        bare_as_utc="IF(regexp_like(typeof({x}), 'zone|char'), {v}, with_timezone(CAST({x} AS TIMESTAMP(6)), 'UTC'))",
        nan="IF(is_nan({v}), NULL, {v})",
        is_single="typeof({x}) = 'real'",
        is_text="strpos(typeof({x}), 'char') > 0",
        number_is_text="strpos(typeof({x}), 'char') > 0",
        trim=r"trim({x}, U&' \0009\000D\000A\00A0\3000')",
        matches="regexp_like({x}, {v})",
        stop="fail({v} || {x})",
        scientific_from=0,
        types_null=True,
    ),
)

DIALECTS = {dialect.name: dialect for dialect in _ALL}
_ALIASES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "databricks": "spark",
    "mssql": "sqlserver",
    "clickhousedb": "clickhouse",
    "athena": "trino",
    "awsathena": "trino",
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
