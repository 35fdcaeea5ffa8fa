"""A rule file's YAML: written so that 1.1 and 1.2 readers agree, and read without guessing types."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date
from typing import Any, TypeVar

import numpy as np
import yaml

from rulekit.errors import ExportError, RuleFileError, suggest

MAX_NESTING = 16
LONGEST_SIMPLE_KEY = 1000  # YAML wants a `?` before a key that passes 1,024 characters

T = TypeVar("T")

_WORDS = re.compile(r"[^\W\d][\w ]*(?<! )")
_RESERVED = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_ESCAPED = re.compile('["\\\\\x00-\x1f\x7f-\xa0\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]')
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")
_CODE = re.compile(r"[-+]?0[0-9]|[^.]*[eE]")  # 007 and 1E6: no number is written so
_INFINITIES = {".inf": float("inf"), "+.inf": float("inf"), "-.inf": -float("inf")}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None}
_SLIPS = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space here or on the line above with an ordinary one.",
    "```": "Remove the ``` lines, which belong to Markdown.",
}
_ANY_SLIP = "Line up the indentation, close each bracket and quote, and put text with punctuation in quotes."


def flow(value: Any) -> str:
    """A value, list or mapping on one line."""
    if isinstance(value, str):
        if _WORDS.fullmatch(value) and value.lower() not in _RESERVED:
            return value
        return f'"{_ESCAPED.sub(_escape, value)}"'
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        text = repr(value)
        # YAML 1.1 reads 1e-05 as text.
        return text if "." in text else text.replace("e", ".0e").replace("inf", ".inf").replace("nan", ".nan")
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, Mapping):
        return f"{{{pairs(value)}}}"
    if isinstance(value, date):
        return f'"{value.isoformat()}"'
    if value is None:
        return "null"
    raise ExportError(f"A rule file cannot hold {value!r}. Use text, a number, a date or true/false.")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are worth writing."""
    return {key: value for key, value in fields.items() if value is not None and value is not False}


def pairs(mapping: Mapping[Any, Any]) -> str:
    keys = (key if len(key) < LONGEST_SIMPLE_KEY else f"? {key} " for key in map(flow, mapping))
    return ", ".join(f"{key}: {flow(value)}" for key, value in zip(keys, mapping.values(), strict=True))


def _escape(found: re.Match[str]) -> str:
    if "\ud800" <= found[0] <= "\udfff":
        raise ExportError(
            f"{found.string!a} is not valid Unicode. Read the data again with its own encoding."
        )
    return _SHORT_ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04x}"


class Quoted(str):
    """A scalar that stood in quotes. Bare ones are plain `str`, and one left blank is None."""

    __slots__ = ()


class Problem(RuleFileError):
    """A fault at a line. `loads` adds the file's name."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


class _Located:
    __slots__ = ()
    line: int
    lines: dict[Any, int] | None  # of the keys or positions that are not on `line`

    def line_of(self, place: str | int) -> int:
        return self.lines.get(place, self.line) if self.lines else self.line


class Items(_Located, list):
    __slots__ = ("line", "lines")


class Fields(_Located, dict):
    """A mapping that knows its lines. A converter given to it raises ValueError with what it expected."""

    __slots__ = ("line", "lines")

    @classmethod
    def at(cls, line: int, content: Mapping[str, Any]) -> "Fields":
        fields = cls(content)
        fields.line, fields.lines = line, None
        return fields

    def problem(self, key: str, message: str) -> Problem:
        return Problem(self.line_of(key), message)

    def allow(self, known: Collection[str], hints: Mapping[str, str] | None = None) -> "Fields":
        for key in self:
            if key not in known:
                hint = (hints or {}).get(key) or suggest(key, known)
                if self[key] is None:
                    hint = (
                        "Quote text that has a comma, write numbers as 1234.5, and put a space after a colon."
                    )
                raise self.problem(key, f"unknown key {key!r}. {hint}")
        return self

    def read(self, key: str, convert: Callable[[Any], T]) -> T:
        if (node := self.get(key)) is None:
            raise self.problem(key, f"{key!r} is missing or has no value. Give it one.")
        try:
            return convert(node)
        except Problem:
            raise
        except ValueError as error:
            raise self.problem(key, f"{key}: {error}") from None

    def optional(self, key: str, convert: Callable[[Any], T], default: Any = None) -> T | Any:
        return default if self.get(key) is None else self.read(key, convert)


def _describe(node: Any) -> str:
    if isinstance(node, str):
        return repr(node[:60])
    return "nothing" if node is None else "a list" if isinstance(node, Items) else "keys with values"


def as_text(node: Any) -> str:
    if not isinstance(node, str):
        raise ValueError(
            f"expected one value but found {_describe(node)}. Put text with [ ] {{ }} or : in quotes."
        )
    return str(node)


def as_number(node: Any) -> int | float:
    text = as_text(node)
    if _WHOLE.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text):
        return float(text)
    if text.lower() in _INFINITIES:
        return _INFINITIES[text.lower()]
    raise ValueError(
        f"{_describe(text)} is not a number. Write it like 1234.5, with no unit or thousands mark."
    )


def as_flag(node: Any) -> bool:
    if (flag := _FLAGS.get(as_text(node).lower())) is None:
        raise ValueError(f"expected true or false but found {_describe(node)}.")
    return flag


def as_fields(node: Any) -> Fields:
    if not isinstance(node, Fields):
        raise ValueError(f"expected keys with values, like {{key: value}}, but found {_describe(node)}.")
    return node


def each(convert: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    """A converter of lists. A lone item counts as a list of one."""

    def convert_all(node: Any) -> tuple[T, ...]:
        if not isinstance(node, Items):
            return (convert(node),)
        converted: list[T] = []
        try:
            converted.extend(map(convert, node))
        except Problem:
            raise
        except ValueError as error:
            raise Problem(node.line_of(len(converted)), str(error)) from None
        return tuple(converted)

    return convert_all


def as_plain(node: Any) -> Any:
    """A value whose type nothing declares. All is text but bare numbers, true, false and null."""
    if isinstance(node, Items):
        return [as_plain(item) for item in node]
    if isinstance(node, Fields):
        return {as_plain(key): as_plain(value) for key, value in node.items()}
    if node is None or isinstance(node, Quoted):
        return node if node is None else str(node)
    if node.lower() in _CONSTANTS:
        return _CONSTANTS[node.lower()]
    if node in _INFINITIES or (_NUMBER.fullmatch(node) and not _CODE.match(node)):
        return as_number(node)
    return node


def parse(data: bytes) -> Any:
    """The document as Fields, Items and strings.

    This reads the parser's events, because its composer recurses, expands aliases and keeps the last of two
    equal keys.
    """
    try:
        return _compose(yaml.CBaseLoader(data).get_event)
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark is not None
        line, start = error.problem_mark.line + 1, error.context_mark
        inside = f" in what starts on line {start.line + 1}" if start and start.line + 1 != line else ""
        # The parser often trips on the line after the slip.
        near = b"\n".join(data.split(b"\n", line)[max(line - 2, 0) : line]).decode(errors="replace")
        remedy = next((remedy for slip, remedy in _SLIPS.items() if slip in near), _ANY_SLIP)
        raise Problem(line, f"this is not YAML: {error.problem}{inside}. {remedy}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise Problem(line, f"this is not readable text ({error.reason}). Save the file as UTF-8.") from None


def _compose(next_event: Callable[[], Any]) -> Any:
    documents = Items()
    documents.line, documents.lines = 1, None
    parent: Any = documents
    above: list[Any] = []
    key = None  # in a mapping, the key that awaits its value
    shared: dict[str, str] = {}  # one copy of each key
    while True:
        event = next_event()
        kind = type(event)
        node: Any
        if kind is yaml.ScalarEvent:
            node = Quoted(event.value) if event.style else event.value or None
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            parent = above.pop()
            continue
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            node = Fields() if kind is yaml.MappingStartEvent else Items()
        elif kind is yaml.StreamEndEvent:
            break
        elif kind is not yaml.AliasEvent:
            continue
        line = event.start_mark.line + 1
        if event.anchor or event.tag:
            raise Problem(
                line,
                "aliases, anchors and tags are not allowed. Write the value out, in quotes if it starts "
                "with * & or !.",
            )
        if key is not None:
            parent[key], key = node, None
        else:
            place: Any
            if type(parent) is Items:
                place = len(parent)
                parent.append(node)
            elif not isinstance(node, str):
                raise Problem(line, "a key must be a word. Check the brackets and colons.")
            elif node in parent:
                raise Problem(
                    line, f"the key {node!r} appears twice. Keep one, or start a new item with '- '."
                )
            else:
                key = place = shared.setdefault(node, node) if type(node) is str else node
            if line != parent.line:
                if parent.lines is None:
                    parent.lines = {}
                parent.lines[place] = line
        if kind is not yaml.ScalarEvent:
            if len(above) == MAX_NESTING:
                raise Problem(
                    line, f"nested more than {MAX_NESTING} deep, which no rule file is. Check the brackets."
                )
            node.line, node.lines = line, None
            above.append(parent)
            parent = node
    filled = [position for position, document in enumerate(documents) if document is not None]
    if len(filled) > 1:
        raise Problem(
            documents.line_of(filled[1]), "a second document starts here. Remove the '---' above it."
        )
    return documents[filled[0]] if filled else None
