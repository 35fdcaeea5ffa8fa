"""Numbers and dates that are stored as text, read by their column's notation with regular expressions.

Each function gives arms for a CASE: a test of the trimmed text, and that text as the engine's own cast reads it.
They accept the usual ways of writing a value, which is less than Python does. Other text stops the query.
"""

from typing import NamedTuple

from rulekit.export.expression import Cell
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import concatenated, literal
from rulekit.model.notation import Notation

# The patterns have no backslash and no brace, which many dialects would have to escape.
_EXPONENT = "([eE][-+]?[0-9]+)?"
PLAIN_NUMBER = f"^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+){_EXPONENT}$"
PROGRAMMERS_NUMBER = "^.*[0-9][a-df-zA-DF-Z_].*$"  # such as 0x500, 5f or 1_000
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_PAIR, _THREE, _YEAR = "[0-9]" * 2, "[0-9]" * 3, "[0-9]" * 4
# A date's time is dropped unread, and some engines take 24:00 or a 60th second for the next day or minute.
_HOUR, _SIXTY = "([01][0-9]|2[0-3])", "[0-5][0-9]"
_CLOCK = f":{_SIXTY}(:{_SIXTY}([.][0-9]+)?)?"
_OFFSET = f" ?(Z|[-+]{_HOUR}(:?{_SIXTY})?)"
# Days and the months that have them. Some engines would take 31 April for a date.
_CALENDAR = (
    ("(0?[1-9]|[12][0-9])", "(0?[1-9]|1[0-2])"),
    ("30", "(0?[13-9]|1[0-2])"),
    ("31", "(0?[13578]|1[02])"),
)


class Arm(NamedTuple):
    when: str
    then: str


def needs_reading(cell: Cell) -> bool:
    """Whether the column's own text is more than a cast can read."""
    notation = cell.notation
    if cell.is_numeric:
        return bool(notation.decimal == "," or notation.unit or notation.currency or notation.grouped)
    return notation.date_order is not None


def plain_pattern(cell: Cell) -> str:
    """The text that an engine's cast reads as Python does."""
    if cell.is_numeric:
        return PLAIN_NUMBER
    if cell.zoned:  # a bare time would be read in the connection's zone
        return f"{_year_first('-')}[ T]{_HOUR}{_CLOCK}{_OFFSET}$"
    return f"{_year_first('-')}([ T]{_HOUR}{_CLOCK})?$"


def _year_first(mark: str) -> str:
    days = "|".join(f"{month}{mark}{day}" for day, month in _CALENDAR)
    return f"^{_YEAR}{mark}({days.replace('0?', '0')})"


def matches(text: str, pattern: str, dialect: Dialect) -> str:
    assert dialect.matches is not None
    return dialect.matches.format(x=text, v=literal(pattern, dialect))


def number_arms(text: str, cell: Cell, dialect: Dialect) -> list[Arm]:
    notation, arms = cell.notation, []
    if notation.decimal != "," and not notation.unit:
        arms.append(Arm(matches(text, PLAIN_NUMBER, dialect), text))
    if needs_reading(cell):
        arms.append(Arm(matches(text, _number_pattern(notation), dialect), _digits(text, notation, dialect)))
    return arms


def _number_pattern(notation: Notation) -> str:
    space, digits = f"[{SPACES}]?", "[0-9]+"
    if mark := notation.decimal:
        group = f"[{'.' if mark == ',' else ','}'{SPACES}]"
        whole = f"[0-9]+|[1-9][0-9]?[0-9]?({group}{_THREE})+"
        if mark == ".":
            whole += f"|[1-9][0-9]?(,{_PAIR})+,{_THREE}"  # as in India
        digits = f"(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)"
    before, after, signed = "", "", "[-+]?"
    if notation.currency:
        currency = _verbatim(notation.currency)
        before, after = f"({currency}{space})?", f"({space}{currency})?"
        signed = f"([-+]?{before}|{currency}{space}-)"
    if notation.unit:
        after += space + _verbatim(notation.unit)
    after = after or _EXPONENT
    return f"^({signed}{digits}{after}|[(]{before}{digits}{after}[)])$"


def _verbatim(text: str) -> str:
    return "".join(f"[{character}]" if character in "$.()*+?|" else character for character in text)


def _digits(text: str, notation: Notation, dialect: Dialect) -> str:
    """Text that fits `_number_pattern` as a plain number. Brackets are an accountant's minus sign."""
    if notation.unit:
        text = f"REPLACE({text}, {literal(notation.unit, dialect)}, '')"  # it may hold a digit, as m2 does
    exponent = "" if notation.unit or notation.currency else "eE"
    text = _without(text, f"[^-(0-9{exponent}{notation.decimal or ''}]", dialect)
    text = f"REPLACE({text}, '(', '-')"
    if notation.decimal == ",":
        text = f"REPLACE({text}, ',', '.')"
    # Dividing by 100 would round twice.
    return concatenated([text, "'e-2'"], dialect) if notation.unit == "%" else text


def date_arms(text: str, cell: Cell, dialect: Dialect) -> list[Arm]:
    if cell.zoned:
        iso = Arm(matches(text, plain_pattern(cell), dialect), f"REPLACE({text}, 'T', ' ')")
        return [iso] if dialect.reads_offsets else []
    clock = f"([ T]([0-9]|{_HOUR}){_CLOCK}({_OFFSET})?)?$"
    parts = [
        _without(text, "[-/.].*", dialect),
        _without(text, "^[0-9]+[-/.]|[-/.][0-9]+([ T].*)?$", dialect),
        _without(text, "^[0-9]+[-/.][0-9]+[-/.]|[ T].*", dialect),
    ]
    # The rules speak of the clock on the wall, so an offset is dropped.
    time = (
        [] if cell.type == "date" else [_without(f"REPLACE({text}, 'T', ' ')", f"^[^ ]+|{_OFFSET}$", dialect)]
    )
    day = f"REPLACE({dialect.substring}({text}, 1, 10), '/', '-')"
    arms = [Arm(matches(text, _year_first("[-/]") + clock, dialect), concatenated([day, *time], dialect))]
    if order := cell.notation.date_order:
        pairs = (pair if order == "dmy" else pair[::-1] for pair in _CALENDAR)
        start = f"^({'|'.join(map('[-/.]'.join, pairs))})[-/.]"
        day, month = parts[:2] if order == "dmy" else parts[1::-1]
        for century, years in _years(cell.notation.last_year):
            iso_parts = [*century, parts[2], "'-'", month, "'-'", day, *time]
            arms.append(Arm(matches(text, start + years + clock, dialect), concatenated(iso_parts, dialect)))
    return arms


def _years(last_year: int | None) -> list[tuple[list[str], str]]:
    """The ways of writing a year, in the order to try them: what goes before its digits, and their pattern."""
    ways: list[tuple[list[str], str]] = [([], _YEAR)]
    if last_year is not None:
        century, tens, ones = last_year // 100, last_year // 10 % 10, last_year % 10
        earlier_tens = f"[0-{tens - 1}][0-9]|" if tens else ""
        ways += [([f"'{century}'"], f"({earlier_tens}{tens}[0-{ones}])"), ([f"'{century - 1}'"], _PAIR)]
    return ways


def _without(text: str, pattern: str, dialect: Dialect) -> str:
    return dialect.substitute.format(x=text, v=literal(pattern, dialect))
