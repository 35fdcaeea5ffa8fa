"""Values, names and borrowed functions as Python source."""

import ast
import inspect
import keyword
import re
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple
from unicodedata import normalize

from rulekit.export.portable import unused_name
from rulekit.export.python import readers

WIDTH = 110
_BRACKETS: dict[type, tuple[str, str]] = {tuple: ("(", ")"), frozenset: ("{", "}"), dict: ("{", "}")}
_IMPORTS = {
    "collections.abc": ("Iterator", "Mapping"),
    "datetime": ("UTC", "date", "datetime", "time"),
    "typing": ("Any",),
}
_IMPORTED = {"re", *(name for names in _IMPORTS.values() for name in names)}
_RESERVED = {*vars(readers), *_IMPORTED, *keyword.kwlist, "row", "__debug__"}


def literal(value: Any) -> str:
    if isinstance(value, str):
        text = repr(value)
        return text if '"' in value or "'" in value else f'"{text[1:-1]}"'
    if isinstance(value, datetime):
        parts = [*value.timetuple()[:6], value.microsecond]
        while len(parts) > 3 and not parts[-1]:
            parts.pop()
        return f"datetime({', '.join(map(str, parts))}{', tzinfo=UTC' if value.tzinfo else ''})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    if type(value) in _BRACKETS:
        opening, closing = _BRACKETS[type(value)]
        return (
            opening
            + ", ".join(_items(value))
            + "," * (isinstance(value, tuple) and len(value) == 1)
            + closing
        )
    return repr(float(value)) if isinstance(value, float) else repr(value)


def _items(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{literal(key)}: {literal(item)}" for key, item in value.items()]
    return [literal(item) for item in (sorted(value) if isinstance(value, frozenset) else value)]


def assignment(name: str, value: Any) -> str:
    if len(line := f"{name} = {literal(value)}") <= WIDTH:
        return line
    opening, closing = _BRACKETS[type(value)]
    items = [f"{item}," for item in _items(value)]
    nested = isinstance(value, dict) and any(isinstance(item, dict | str) for item in value.values())
    lines = items if nested else filled(items, WIDTH - 4)
    return "\n".join([f"{name} = {opening}", *(f"    {line}" for line in lines), closing])


def filled(words: Sequence[str], width: int) -> list[str]:
    """Lines of these words, none of which is broken, although it may hold spaces."""
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def comment(text: str, indent: str = "") -> list[str]:
    """`text` must be printable, so that it cannot end its line."""
    return textwrap.wrap(text, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}#       ")


def variables(columns: Iterable[str]) -> dict[str, str]:
    """A variable for each column, as near to its name as Python allows."""
    names: dict[str, str] = {}
    taken = set(_RESERVED)
    for column in columns:
        letters = (c if f"_{c}".isidentifier() else " " for c in normalize("NFKC", column))
        name = normalize("NFKC", re.sub(" +", "_", "".join(letters).strip()))
        names[column] = unused_name(name if name.isidentifier() else f"column_{name}", taken)
        taken.add(names[column])
    return names


class Borrowed(NamedTuple):
    imports: list[str]
    constants: list[str]
    functions: list[str]


def borrowed(code: str) -> Borrowed:
    """What some code needs of the standard library and of `readers`, directly or through what it borrows."""
    offered = {name: member for name, member in vars(readers).items() if name not in _IMPORTED}
    used: set[str] = set()
    pending = [code]
    while pending:
        new = {node.id for node in ast.walk(ast.parse(pending.pop())) if isinstance(node, ast.Name)} - used
        used |= new
        pending += [inspect.getsource(offered[name]) for name in new if inspect.isfunction(offered.get(name))]

    found = Borrowed(["import re"] if "re" in used else [], [], [])
    for module, names in _IMPORTS.items():
        if wanted := [name for name in names if name in used]:
            found.imports.append(f"from {module} import {', '.join(wanted)}")
    for name, member in offered.items():
        if name in used and inspect.isfunction(member):
            found.functions.append(inspect.getsource(member).rstrip())
        elif name in used:
            found.constants.append(assignment(name, member))
    return found
