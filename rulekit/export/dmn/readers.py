"""FEEL that reads a cell as `model.notation` specifies. Text that it cannot read fails the decision."""

from typing import NamedTuple

from rulekit.export.dmn.feel import literal
from rulekit.export.expression import Cell
from rulekit.export.portable import WrittenNumber
from rulekit.model.notation import MARKERS, PADDING, Notation


class Function(NamedTuple):
    """A business knowledge model of one parameter, `cell`."""

    description: str
    body: str
    calls: tuple[str, ...] = ()


_TRIMMED = f'replace(cell, {literal(f"^[{PADDING}]+|[{PADDING}]+$")}, "")'
_BLANK = "if is_blank(cell) then null\nelse "
_ZONE = literal("(Z|[+-][0-9][0-9]:[0-9][0-9](@.*)?|@.*)$")
_ISO = 'replace(trim(string(cell)), " ", "T")'

FUNCTIONS = {
    "trim": Function("Text without the spaces around it.", _TRIMMED),
    "fold": Function(
        "Text without the spaces around it, in lower case.",
        'if cell = null then null\nelse replace(lower case(replace(trim(cell), "[İI]", "i")), "ς", "σ")',
        ("trim",),
    ),
    "is_blank": Function(
        "Whether a cell that should hold a number, a date or a truth stands for a missing value.",
        f"if cell instance of string then list contains([{', '.join(map(literal, sorted(MARKERS)))}], fold(cell))\n"
        "else cell = null",
        ("fold",),
    ),
    "as_number": Function(
        "A number, or text that spells one as programs do.",
        f'{_BLANK}if cell instance of number then cell\nelse number(trim(cell), null, ".")',
        ("is_blank", "trim"),
    ),
    "as_truth": Function(
        "True or false, or yes or no, or 1 or 0.",
        f'{_BLANK}if fold(string(cell)) in ("true", "t", "yes", "y", "1", "1.0") then true\n'
        'else if fold(string(cell)) in ("false", "f", "no", "n", "0", "0.0") then false\n'
        'else number("neither true nor false", null, ".")',
        ("is_blank", "fold"),
    ),
    "as_time": Function(
        "A date and time as the clock on the wall shows it, whatever its zone.",
        f'{_BLANK}date and time(replace({_ISO}, {_ZONE}, ""))',
        ("is_blank", "trim"),
    ),
    "as_date": Function(
        "A date, without any time of day.", f"{_BLANK}date(as_time(cell))", ("is_blank", "as_time")
    ),
    "as_utc": Function(
        "An instant as the clock shows it in UTC. One with no zone is in UTC already.",
        f"{_BLANK}if matches({_ISO}, {_ZONE})\n"
        f'then date and time("1970-01-01T00:00:00") + (date and time({_ISO}) - date and time("1970-01-01T00:00:00Z"))\n'
        "else as_time(cell)",
        ("is_blank", "trim", "as_time"),
    ),
}
# An input may not take the name of a function that its own expression calls.
RESERVED = frozenset({*FUNCTIONS, "date", "time", "string", "number", "replace", "matches"})

_READERS = {"integer": "as_number", "number": "as_number", "boolean": "as_truth", "date": "as_date"}


def reading(name: str, cell: Cell) -> tuple[str, list[str]]:
    """The expression that reads the input `name`, and the functions that it calls."""
    codes = ", ".join(
        literal(text) for text in cell.missing_texts if cell.type == "text" or text not in MARKERS
    )
    if cell.type == "text":
        value = f"fold({name})" if cell.folds else name
        return f"if fold({name}) in ({codes}) then null else {value}" if codes else value, ["fold"]

    reader = _READERS.get(cell.type) or ("as_utc" if cell.zoned else "as_time")
    value, calls = f"{reader}({name})", [reader]
    notation = cell.notation
    if cell.is_numeric and (
        notation.decimal == "," or notation.grouped or notation.unit or notation.currency
    ):
        value = (
            f"(if is_blank({name}) or {name} instance of number then {value} else {_written(name, notation)})"
        )
        calls += ["is_blank", "trim"]
    if cell.missing_values:
        value = f"if {value} in ({', '.join(map(literal, cell.missing_values))}) then null else {value}"
    if codes:
        value = f"if {name} != null and fold(string({name})) in ({codes}) then null else {value}"
        calls.append("fold")
    return value, calls


def _written(name: str, notation: Notation) -> str:
    """Text with a decimal mark, thousands marks, a currency or a unit, as a number."""
    mark, whole, clutter = WrittenNumber.of(notation)
    plain = f'replace(trim({name}), {literal(clutter)}, "")'
    checked = f'if matches(trim({name}), {literal(whole)}) then {plain} else "not written as in learning"'
    return f'number({checked}, null, "{mark}"){" / 100" if notation.unit == "%" else ""}'
