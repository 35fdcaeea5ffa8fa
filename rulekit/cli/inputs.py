"""The options of every command that reads a table from a file."""

import csv
import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

# Keyword of read_table -> flag, type, placeholder, help
_OPTIONS: dict[str, tuple[str, Any, str, str]] = {
    "sheet": ("--sheet", str, "NAME", "Excel sheet, by name or by number from 1."),
    "encoding": ("--encoding", str, "NAME", "Encoding of a file that is not UTF-8, such as cp1252."),
    "separator": ("--separator", str, "CHAR", "What separates cells, such as : or the word tab or space."),
    "decimal": ("--decimal", str, ".|,", "The decimal mark, where 1,234 could be read both ways."),
    "date_order": ("--date-order", str, "dmy|mdy", "Whether 01/02/2024 has the day or the month first."),
    "last_year": ("--last-year", int, "YEAR", "The latest year that two digits can mean."),
    "names": ("--names", str, "A,B,...", "The column names of a file that has no header."),
    "header_line": ("--header-line", int, "N", "The line that holds the column names."),
    "skip_lines": ("--skip-line", list[int], "N", "A line to pass over. Repeat for more."),
    "missing_values": ("--missing-value", list[str], "TEXT", "A cell that means missing. Repeat for more."),
    "text": ("--text", list[str], "COLUMN", "Learn from this column as text. Repeat for more."),
    "numeric": ("--numeric", list[str], "COLUMN", "Learn from this column as numbers. Repeat for more."),
}


def tell(notice: object) -> None:
    print(notice, file=sys.stderr)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the file options, in one argument: `read_table(path, **reading)`."""
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    shared = [
        inspect.Parameter(
            f"reading_{name}",
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(flag, metavar=placeholder, help=text)],
        )
        for name, (flag, kind, placeholder, text) in _OPTIONS.items()
        # Only learning decides types. Elsewhere they come from the rule file.
        if name not in ("text", "numeric") or "target" in signature.parameters
    ]

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        given = {name: arguments.pop(f"reading_{name}", None) for name in _OPTIONS}
        reading = {name: value for name, value in given.items() if value is not None}
        if "names" in reading:
            reading["names"] = next(csv.reader([reading["names"]], skipinitialspace=True))
        command(**arguments, reading={**reading, "notify": tell})

    parameters = [*own, *shared]
    with_reading.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_reading
