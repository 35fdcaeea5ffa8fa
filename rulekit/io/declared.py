"""Files that declare their columns and values: Weka's ARFF, and C4.5's .names beside a .data file."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from rulekit.errors import DataError
from rulekit.io.rows import BATCH_ROWS, Rows
from rulekit.model.notation import DateOrder

C45_DATA = (".data", ".test", ".cases")
_MAX_NAMES_BYTES = 1 << 24

_ARFF_WORD = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|"""
_ARFF_CELL = re.compile(rf"""[ \t]*({_ARFF_WORD}[^,\t%]*?) *(?:(,|\t+,?)|%.*|$)""")
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_ARFF_WORD}[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ARFF_SPARSE = re.compile(rf"(\d+)\s+({_ARFF_WORD}[^,}}\s]+)")
_ARFF_TYPES: dict[str, "Kind"] = {"string": "text", "date": "any"}
_ARFF_TYPES |= dict.fromkeys(("numeric", "real", "integer"), "number")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

_C45_COMMENT = re.compile(r"(\\.)|\|.*")
_C45_END = re.compile(r"(?<!\\)\.(?:\s+|$)|\n(?=[^\n:,]+:)")  # a full stop, which is often left out
_C45_COMMA = re.compile(r"(?<!\\),")
_C45_TYPES: dict[str, "Kind"] = {"continuous": "number", "ignore": "ignored", "label": "text"}
_C45_TYPES |= dict.fromkeys(("date", "time", "timestamp"), "any")

Kind = Literal["number", "text", "any", "ignored"]
Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: Kind
    values: tuple[str, ...] = ()  # the declared ones, in their order
    ordered: bool = False
    date_order: DateOrder | None = None


class DeclaredFile(NamedTuple):
    attributes: list[Attribute]
    batches: Iterator[Rows]


def is_arff(head: Iterable[str]) -> bool:
    lines = (line.strip().lower() for line in head)
    return next((line for line in lines if line and line[0] != "%"), "").startswith("@relation")


def read_arff(name: str, text: Iterable[str]) -> DeclaredFile:
    lines: Lines = ((number, line.strip()) for number, line in enumerate(text, 1))
    lines = ((number, line) for number, line in lines if line and line[0] != "%")
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return DeclaredFile(
                attributes, _batches(lines, lambda row: _arff_row(row, attributes), len(attributes))
            )
        if not line.lower().startswith("@relation"):
            attributes.append(_arff_attribute(line, f"Line {number:,} of {name}"))
    raise DataError(f"{name} has no @data line below its attributes. Get a whole copy of the file.")


def _arff_attribute(line: str, where: str) -> Attribute:
    if match := _ARFF_ATTRIBUTE.fullmatch(line):
        name, kind = _arff_text(match[1]), match[2]
        if kind.startswith("{") and "}" in kind:
            values = _arff_cells(kind[1 : kind.rindex("}")].strip())
            return Attribute(name, "text", tuple(dict.fromkeys(values)))
        if (word := re.split(r"[\s%]", kind)[0].lower()) in _ARFF_TYPES:
            return Attribute(name, _ARFF_TYPES[word], date_order=_arff_date_order(kind))
    raise DataError(
        f"{where} is not an attribute that is numeric, a string, a date or a {{list, of, values}}. Correct it."
    )


def _arff_date_order(kind: str) -> DateOrder | None:
    """A date may declare its pattern, as in: date "MM.dd.yyyy"."""
    start = re.match(r"""(?i:date)\s+['"]?([dM])""", kind)
    return None if start is None else "dmy" if start[1] == "d" else "mdy"


def _arff_row(line: str, attributes: list[Attribute]) -> list[str]:
    if not line.startswith("{"):
        return _arff_cells(line)
    # A sparse row lists only the cells that are not zero or the first value.
    row = [attribute.values[0] if attribute.values else "0" for attribute in attributes]
    for place, cell in _ARFF_SPARSE.findall(line):
        if int(place) < len(row):
            row[int(place)] = _arff_text(cell)
        else:
            row.append(cell)  # refused later, with its line, as one cell too many
    return row


def _arff_cells(line: str) -> list[str]:
    cells = []
    for cell in _ARFF_CELL.finditer(line):
        cells.append(_arff_text(cell[1]))
        if not cell[2]:
            break
    return cells


def _arff_text(word: str) -> str:
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])
    return word


def c45_attributes(data: Path, encoding: str | None) -> list[Attribute] | None:
    """What the .names file beside a data file declares. None if there is none, or if it is prose, as many are."""
    names = data.with_suffix(".names")
    if data.suffix not in C45_DATA or not names.is_file() or names.stat().st_size > _MAX_NAMES_BYTES:
        return None
    text = _C45_COMMENT.sub(r"\1", names.read_text(encoding or "utf-8-sig", errors="replace"))
    classes, *entries = [entry for entry in map(str.strip, _C45_END.split(text)) if entry] or [""]
    declared = [re.fullmatch(r"((?:[^:\\\n]|\\.)+):(?!=)((?:[^:\\]|\\.|:\S)+)", entry) for entry in entries]
    if not entries or ":" in classes or not all(declared):
        return None
    attributes = [_c45_attribute(_c45_text(match[1]), match[2].strip()) for match in declared if match]
    if _c45_text(classes) in (attribute.name for attribute in attributes):  # C5.0 names its target here
        return attributes
    return [*attributes, _c45_attribute("class", classes)] if "," in classes else None


def _c45_attribute(name: str, kind: str) -> Attribute:
    if kind.lower() in _C45_TYPES:
        return Attribute(name, _C45_TYPES[kind.lower()])
    if re.fullmatch(r"discrete \d+", kind):
        return Attribute(name, "text")
    values = _c45_cells(kind.removeprefix("[ordered]"))
    return Attribute(name, "text", tuple(dict.fromkeys(values)), kind.startswith("[ordered]"))


def read_c45(attributes: list[Attribute], text: Iterable[str]) -> DeclaredFile:
    lines: Lines = ((number, _C45_COMMENT.sub(r"\1", line).strip()) for number, line in enumerate(text, 1))
    lines = ((number, re.sub(r"(?<!\\)\.$", "", line)) for number, line in lines if line)
    return DeclaredFile(attributes, _batches(lines, _c45_cells, len(attributes)))


def _c45_cells(line: str) -> list[str]:
    return [_c45_text(cell) for cell in _C45_COMMA.split(line)]


def _c45_text(word: str) -> str:
    word = " ".join(word.split())
    return re.sub(r"\\(.)", r"\1", word) if "\\" in word else word


def _batches(lines: Lines, split: Callable[[str], list[str]], width: int) -> Iterator[Rows]:
    while batch := list(islice(lines, 10 * BATCH_ROWS)):
        yield Rows.of([split(line) for _, line in batch], np.array([number for number, _ in batch]), width)
