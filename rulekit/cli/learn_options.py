"""The learning options as flags, made from their one definition in `rulekit.options`."""

import csv
from collections.abc import Callable
from dataclasses import Field, fields
from decimal import Decimal, InvalidOperation
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rulekit.errors import OptionError
from rulekit.options import Options

NAMES = ("exclude", "include", "categorical", "amounts")
ONE_NAME = ("first_split", "weights", "frequency", "group", "time")
PER_COLUMN = ("ordered", "special", "monotone", "step")
SHARES = ("budget", "min_precision", "holdout", "min_cases")

# How each option is typed on a command line. Any other is one word.
_FORMS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(NAMES, (list[str], "COLUMN,...")),
    **dict.fromkeys(ONE_NAME, (str, "COLUMN")),
    **dict.fromkeys(SHARES, (str, "SHARE")),
    **dict.fromkeys(("max_rules", "max_depth", "seed"), (int, "N")),
    **dict.fromkeys(("simplicity", "confidence", "above"), (float, "NUMBER")),
    **dict.fromkeys(("prune", "keep_spellings"), (bool, "")),
    **dict.fromkeys(("keep", "start"), (Path, "RULES")),
    "min_cases": (str, "N|SHARE"),
    "ordered": (list[str], "COLUMN=FIRST,..."),
    "special": (list[str], "COLUMN=CODE,..."),
    "monotone": (list[str], "COLUMN=up|down,..."),
    "step": (list[str], "COLUMN=NUMBER,..."),
    "class_weight": (list[str], "balanced|CLASS=WEIGHT,..."),
    "costs": (list[str], "ACTUAL:PREDICTED=COST,..."),
    "positive": (str, "CLASS"),
    "cv": (str, "N|auto"),
    "test": (Path, "FILE"),
}

EVERYDAY = ("file", "target", "out", "positive", "exclude", "budget", "max_rules", "help")
_OUTPUT = ("force", "dialect", "title", "lang", "templates")
_DATABASE = ("db", "table", "query", "bound")
# The groups of --help, in order, with their headings.
_HEADINGS = {
    "Everyday": "Everyday options",
    "Policy": "Setting a policy",
    "Rules": "The rules' style and size",
    "Columns": "Columns",
    "Classes": "Classes, weights and amounts",
    "Validation": "Validation",
    "Output": "The files in --out",
    "Reading": "Reading the file",
    "Database": "Learning in a database",
    "Tree": "The tree, as in ID3 and C4.5",
}


class GroupedHelp(TyperCommand):
    """A command whose --help lists the few everyday options first, and the others by subject."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = {option.name: option.metadata["group"] for option in fields(Options)}
        for group, names in (("Output", _OUTPUT), ("Database", _DATABASE), ("Everyday", EVERYDAY)):
            groups |= dict.fromkeys(names, group)
        records: dict[str, list[tuple[str, str]]] = {group: [] for group in _HEADINGS}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                records[groups.get(parameter.name or "", "Reading")].append(record)
        for group, heading in _HEADINGS.items():
            with formatter.section(heading):
                formatter.write_dl(records[group])


def _parameter(option: Field) -> Parameter:
    kind, metavar = _FORMS.get(option.name, (str, "|".join(option.metadata["choices"])))
    default = "auto" if option.name == "cv" else None if option.default == () else option.default
    flag = typer.Option(help=option.metadata["help"], metavar=metavar or None)
    return Parameter(
        option.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, flag]
    )


def learning_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option, passed to it as one argument, `options`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        options = {option.name: given.pop(option.name) for option in fields(Options)}
        command(
            **given, options=_parsed({name: value for name, value in options.items() if value is not None})
        )

    own = [parameter for name, parameter in signature(command).parameters.items() if name != "options"]
    with_flags.__signature__ = signature(command).replace(  # type: ignore[attr-defined]
        parameters=[*own, *map(_parameter, fields(Options))]
    )
    return with_flags


def _parsed(options: dict[str, Any]) -> dict[str, Any]:
    for name in ("ordered", "special"):
        if name in options:
            options[name] = {
                column: items(values) for column, values in _pairs(name, options[name], str.partition)
            }
    for name in SHARES:
        if name in options:
            options[name] = _share(name, options[name])
    if "monotone" in options:
        options["monotone"] = dict(_listed_pairs("monotone", options["monotone"]))
    if "step" in options:
        options["step"] = {column: _plain(size) for column, size in _numbers("step", options["step"])}
    if "above" in options:
        options["above"] = _plain(options["above"])
    if options.get("class_weight") == ["balanced"]:
        options["class_weight"] = "balanced"
    elif "class_weight" in options:
        options["class_weight"] = dict(_numbers("class_weight", options["class_weight"]))
    if "costs" in options:
        costs = _numbers("costs", options["costs"])
        options["costs"] = {_mistake(key): cost for key, cost in costs}
    if options["cv"].isdecimal():
        options["cv"] = int(options["cv"])
    return options


def as_spelled(target: str, options: dict[str, Any], header: list[str]) -> tuple[str, dict[str, Any]]:
    """The target and the options, with each column's name as the header spells it."""
    from rulekit.data.spellings import match_names

    def spelled(name: str) -> str:
        found = match_names([name], header)
        return header[found[name]] if found else name

    options = dict(options)
    for option, value in options.items():
        if option in NAMES:
            # Commas separate names, unless the whole is a column's name.
            options[option] = [
                spelled(name) for text in value for name in ([text] if text in header else items(text))
            ]
        elif option in PER_COLUMN:
            options[option] = {spelled(name): values for name, values in value.items()}
        elif option in ONE_NAME:
            options[option] = spelled(value)
    return spelled(target), options


def items(text: str, separator: str = ",") -> list[str]:
    """As in a CSV file, an item in double quotes may hold the separator."""
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _malformed(name: str, text: str) -> OptionError:
    return OptionError(f"--{name.replace('_', '-')} takes {_FORMS[name][1]}, not {text!r}.")


def _pairs(
    name: str, given: list[str], split: Callable[[str, str], tuple[str, str, str]]
) -> list[tuple[str, str]]:
    for text in given:
        if "=" not in text:
            raise _malformed(name, text)
    return [split(text, "=")[::2] for text in given]


def _listed_pairs(name: str, given: list[str]) -> list[tuple[str, str]]:
    return _pairs(name, [item for text in given for item in items(text)], str.rpartition)


def _numbers(name: str, given: list[str]) -> list[tuple[str, float]]:
    pairs = _listed_pairs(name, given)
    try:
        return [(key, float(number)) for key, number in pairs]
    except ValueError:
        raise _malformed(name, ",".join(given)) from None


def _share(name: str, text: str) -> float:
    """A number, or a percentage such as 10%."""
    try:
        return _plain(float(Decimal(text[:-1]) / 100 if text.endswith("%") else text))
    except (ValueError, InvalidOperation):
        raise OptionError(
            f"--{name.replace('_', '-')} takes a number, such as 0.1 or 10%, not {text!r}."
        ) from None


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else number


def _mistake(key: str) -> tuple[str, ...]:
    if len(classes := items(key, ":")) != 2:
        raise _malformed("costs", key)
    return tuple(classes)
