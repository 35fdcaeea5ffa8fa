"""What `notations` does, for SQLite, which has no regular expressions.

Each function gives a subquery that names its steps. It yields the trimmed text as SQLite's own cast reads it, or
NULL if the text does not fit the notation.
"""

from rulekit.export.expression import Cell
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.notations import SPACES
from rulekit.export.sql.quoting import literal

_DIGITS = "'0123456789'"
# With _ for a thousands mark, and a point after the whole number: what well-grouped digits never look like.
_BADLY_GROUPED = (
    "[^1-9]*_*",
    "*[0-9][0-9][0-9][0-9]_*",
    "*_[^0-9]*",
    "*_?[^0-9]*",
    "*_??[^0-9]*",
    "*_???[0-9]*",
    "*.*_*",
)


def plain_number(text: str, cell: Cell, dialect: Dialect) -> str:
    notation, bare, checks = cell.notation, "t", ["CAST(n AS NUMERIC) = n", "instr(t, '_') = 0"]
    for space in SPACES[1:]:
        text = f"replace({text}, char({ord(space)}), ' ')"
    if notation.unit:
        unit = literal(notation.unit, dialect)
        checks.append(f"substr(rtrim(t, ')'), -{len(notation.unit)}) = {unit}")
        bare = f"replace({bare}, {unit}, '')"
    if notation.currency:
        checks.append(f"t NOT GLOB {literal(f'*[0-9]*{notation.currency}*[0-9]*', dialect)}")
        bare = f"replace({bare}, {literal(notation.currency, dialect)}, '')"
    grouped = "trim(iif(s GLOB '(*)', substr(s, 2, length(s) - 2), iif(s GLOB '-*', substr(s, 2), s)))"
    if notation.decimal:
        for mark in ("','" if notation.decimal == "." else "'.'", "' '", "''''"):
            grouped = f"replace({grouped}, {mark}, '_')"
        grouped = f"replace({grouped}, ',', '.')" if notation.decimal == "," else grouped
        checks += [f"g || '.' NOT GLOB '{pattern}'" for pattern in _BADLY_GROUPED]
    else:
        checks.append("instr(g, '.') = 0" if notation.unit else "(instr(g, '.') = 0 OR t = s)")
    percent = " || 'e-2'" if notation.unit == "%" else ""
    steps = [
        f"a(t) AS (SELECT {text})",
        f"b(t, s) AS (SELECT t, trim({bare}) FROM a)",
        f"c(t, s, g) AS (SELECT t, s, {grouped} FROM b)",
        f"d(t, s, g, n) AS (SELECT t, s, g, iif(s GLOB '[-(]*', '-', '') || replace(g, '_', ''){percent} FROM c)",
    ]
    return _query(steps, "n FROM d", checks)


def iso_date(text: str, cell: Cell) -> str:
    """For a column with a `date_order`. Text that starts with its year is read too."""
    notation = cell.notation
    day, month = ("one", "two") if notation.date_order == "dmy" else ("two", "one")
    year, lengths = "CAST(v AS INT)", "4"
    if notation.last_year is not None:
        last = notation.last_year
        year, lengths = f"iif(size = 2, {last} - ({last} - {year}) % 100, {year})", "2, 4"
    clock = "iif(clock GLOB ' [0-9]:*', ' 0' || substr(clock, 2), clock)"
    rebuilt = f"printf('%04d-%02d-%02d', {year}, {month}, {day}) || {clock}"
    steps = [
        f"a(t) AS (SELECT {text})",
        f"b(t, u) AS (SELECT t, substr(ltrim(t, {_DIGITS}), 2) FROM a)",
        f"c(t, u, v) AS (SELECT t, u, substr(ltrim(u, {_DIGITS}), 2) FROM b)",
        "d(t, one, two, v, size, clock) AS (SELECT t, CAST(t AS INT), CAST(u AS INT), v, "
        f"length(v) - length(ltrim(v, {_DIGITS})), ltrim(v, {_DIGITS}) FROM c)",
        "e(iso) AS (SELECT CASE WHEN t GLOB '[0-9][0-9][0-9][0-9][-/]*' THEN replace(t, '/', '-') "
        f"WHEN t GLOB '[0-9]*[-/.][0-9]*[-/.][0-9]*' AND size IN ({lengths}) THEN {rebuilt} END FROM d)",
    ]
    is_real_day = "date(substr(iso, 1, 10), '+0 days') = substr(iso, 1, 10)"
    return _query(steps, "iso FROM e", ["datetime(iso) IS NOT NULL", is_real_day, "iso NOT GLOB '*[ T]24:*'"])


def _query(steps: list[str], result: str, checks: list[str]) -> str:
    return "(WITH " + ",\n  ".join(steps) + f"\n  SELECT {result} WHERE {' AND '.join(checks)})"
