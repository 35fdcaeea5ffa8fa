"""Names, values and comments, spelled so that an engine reads back exactly what was meant."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from fractions import Fraction
from math import isfinite, ulp
from textwrap import wrap

from rulekit.errors import ExportError
from rulekit.export.sql.dialect import Dialect
from rulekit.export.wording import printable
from rulekit.model.columns import Value

EXACT_DIGITS = 15  # a decimal this short becomes the right double by one exact division
LONGEST_COMMENT = 200
LIST_WIDTH = 200
_UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
_TABLE_PART = re.compile(r'(?:"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^.]+))(?:\.(?!\Z)|\Z)')


def quote_name(name: str, dialect: Dialect) -> str:
    """A name, always in quotes, so that reserved words and letter case survive."""
    reason = None
    if not name or _UNWRITABLE.search(name):
        reason = "no characters, a NUL or a lone surrogate"
    elif dialect.bad_name and re.search(dialect.bad_name[0], name):
        reason = dialect.bad_name[1]
    if reason:
        raise ExportError(
            f"The {dialect.name} dialect cannot write the name {name!r}: it allows no name with {reason}. "
            "Map it to another with columns (--column) or outputs (--output)."
        )
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    escapes = dialect.name_escapes or {closing: closing * 2}
    return opening + "".join(escapes.get(character, character) for character in name) + closing


def quote_column(name: str, dialect: Dialect) -> str:
    if bad := [character for character in name if character in dialect.bad_in_column]:
        raise ExportError(
            f"The {dialect.name} dialect cannot write the name {name!r}: no column's name may hold {bad[0]!r}. "
            "Map it to another with columns (--column) or outputs (--output)."
        )
    return quote_name(name, dialect)


def table_parts(table: str | Sequence[str]) -> list[str]:
    """`schema.table` as its parts. A part that holds a dot is in quotes, or the parts come as a list."""
    if table and not isinstance(table, str):
        return list(table)
    found = list(_TABLE_PART.finditer(str(table or "")))
    if not found or sum(len(part[0]) for part in found) != len(table):
        raise ExportError(f"{table!r} is not a table's name. Write it as name or schema.name.")
    return [part[1].replace('""', '"') if part[1] else part[2] or part[3] or part[4] for part in found]


def quote_table(table: str | Sequence[str], dialect: Dialect) -> str:
    return ".".join(quote_name(part, dialect) for part in table_parts(table))


def literal(value: Value | None, dialect: Dialect) -> str:
    """A value with its own type."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return _text(value, dialect)
    if isinstance(value, bool):
        return dialect.booleans[value]
    if isinstance(value, datetime):
        template = dialect.zoned_literal if value.tzinfo else dialect.datetime_literal
        naive = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return template.format(v=naive.isoformat(" ", "microseconds" if dialect.untyped else "auto"))
    if isinstance(value, date):
        return dialect.date_literal.format(v=value.isoformat())
    if isinstance(value, float):
        return _double(float(value), dialect)
    return str(value)


def number(value: int | float, dialect: Dialect) -> str:
    """A number that is to be compared with a double: the plain digits wherever they are exact."""
    if isinstance(value, int):
        return str(value)
    digits = _digits(value, dialect).removesuffix(".0")
    if isfinite(value) and "e" not in digits and len(digits.lstrip("-0").replace(".", "")) <= EXACT_DIGITS:
        return digits
    return _double(value, dialect)


def comment(text: str, dialect: Dialect) -> str:
    """Text that stays a comment, in the engine and in its usual client."""
    text = re.sub(r"\$(?=[{(])", "$ ", printable(text).rstrip())
    if "&" in dialect.awkward:
        text = text.replace("&", "\N{FULLWIDTH AMPERSAND}").replace("<%", "< %")
    lines = [text] if len(text) <= LONGEST_COMMENT else wrap(text, LONGEST_COMMENT, subsequent_indent="    ")
    # In Spark a final backslash would swallow the next line, and in SQL*Plus a semicolon end the statement.
    return "\n".join(f"-- {line}." if line.endswith(("\\", ";")) else f"-- {line}" for line in lines)


def listing(items: Iterable[str]) -> str:
    """Items with commas between, on several lines if they are many. SQL*Plus ignores a very long line."""
    lines: list[list[str]] = [[]]
    width = 0
    for item in items:
        if width > LIST_WIDTH:
            lines.append([])
            width = 0
        lines[-1].append(item)
        width += len(item) + 2
    return ",\n    ".join(", ".join(line) for line in lines)


def concatenated(texts: Sequence[str], dialect: Dialect, between: str = "") -> str:
    """Text expressions joined end to end. `between` may put each on a line of its own."""
    if len(texts) == 1:
        return texts[0]
    if dialect.concatenate is None:
        return f"CONCAT({f',{between or chr(32)}'.join(texts)})"
    operator = dialect.concatenate.rstrip() + between if between else dialect.concatenate
    return f"({operator.join(texts)})"


def indented(sql: str) -> str:
    return "  " + sql.replace("\n", "\n  ")


def finished(sql: str) -> str:
    """SQL that was laid out with `sheltered` names."""
    return sql.replace("\0", "\n")


def sheltered(quoted_name: str) -> str:
    """A name whose line breaks `indented` leaves alone. No name or literal holds a NUL of its own."""
    return quoted_name.replace("\n", "\0")


def _digits(value: float, dialect: Dialect) -> str:
    shortest = repr(float(value))
    if dialect.rounds_twice and isfinite(value):
        steps_off = abs(Fraction(shortest) - Fraction(value)) / Fraction(ulp(value))
        if steps_off > 0.49:
            return f"{value:.16e}"
    return shortest


def _double(value: float, dialect: Dialect) -> str:
    if not isfinite(value):
        if dialect.infinity is None:
            raise ExportError(f"The {dialect.name} dialect has no literal for {value}. Use a finite number.")
        return dialect.infinity.format(v=value)
    digits = _digits(value, dialect)
    return digits if "e" in digits and dialect.double.endswith("e0") else dialect.double.format(v=digits)


def _text(text: str, dialect: Dialect) -> str:
    if _UNWRITABLE.search(text):
        raise ExportError(
            f"The {dialect.name} dialect cannot write {text!r}, which holds a NUL or a lone surrogate. "
            "Clean that value and learn again."
        )
    if not text and dialect.empty_is_null:
        raise ExportError(
            f"The {dialect.name} dialect cannot write an empty string as a value, since the engine reads it "
            "as NULL. Make those cells missing, or give them a name, and learn again."
        )
    # Controls are never written raw: editors, shells and clients rewrite line ends.
    awkward = f"([\\x01-\\x1f\\x7f{re.escape(dialect.awkward)}])"
    if dialect.escapes == "backslash":
        text = re.sub(r"['\\]", r"\\\g<0>", text)
        return "'" + re.sub(awkward, lambda found: dialect.character.format(v=ord(found[0])), text) + "'"
    if dialect.escapes == "hex":
        if re.search(awkward, text):
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return ("" if text.isascii() else "_utf8mb4") + _quoted(text)
    pieces = [
        dialect.character.format(v=ord(piece)) if at % 2 else dialect.text_prefix + _quoted(piece)
        for at, piece in enumerate(re.split(awkward, text))
        if piece or not text
    ]
    return concatenated(pieces, dialect)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
