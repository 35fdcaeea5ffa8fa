"""What the table calls each column, and what each output is called."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, count

from rulekit.errors import ExportError, suggest
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import table_parts
from rulekit.model.ruleset import RuleSet

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
HELPER_LETTERS = 24  # of a column's name, in the name of the helper that holds its value
_CASES: dict[str, Callable[[str], str]] = {"keep": str, "upper": str.upper, "lower": str.lower}


def _folding(name_case: str | None, dialect: Dialect) -> Callable[[str], str]:
    """By default, a name is as the engine would store it if it needed no quotes and was given none."""
    if name_case is None:
        return lambda name: name.upper() if dialect.upper_names and _PLAIN.fullmatch(name) else name
    if name_case not in _CASES:
        raise ExportError(f"name_case cannot be {name_case!r}. {suggest(name_case, _CASES)}")
    return _CASES[name_case]


def cased(table: str | Sequence[str], dialect: Dialect, name_case: str | None) -> list[str]:
    return list(map(_folding(name_case, dialect), table_parts(table)))


def column_names(
    ruleset: RuleSet, dialect: Dialect, columns: Mapping[str, str] | None, name_case: str | None
) -> dict[str, str]:
    """The table's name for each column that it is known to have."""
    fold = _folding(name_case, dialect)
    left_out = [notice.column for notice in ruleset.notices if notice.column is not None]
    names = {name: fold(name) for name in [*ruleset.by_name, ruleset.target.name, *left_out]}
    for name, other in (columns or {}).items():
        if name not in names:
            raise ExportError(f"The rules have no column {name!r} to map. {suggest(name, names)}")
        names[name] = other
    used = {column.name for column in ruleset.used_columns}
    first: dict[str | bytes, str] = {}
    for name, other in names.items():
        twin = first.setdefault(identity(other, dialect), name)
        if names[twin] != other and used & {twin, name}:
            raise ExportError(
                f"The {dialect.name} dialect cannot tell the columns {names[twin]!r} and {other!r} apart. "
                "Give their names in the table with columns (--column)."
            )
    return names


def output_names(
    keys: Collection[str],
    dialect: Dialect,
    outputs: Mapping[str, str] | None,
    columns: Iterable[str],
    name_case: str | None,
) -> dict[str, str]:
    """The name of each output. One that a column of the table already has is prefixed with rulekit_."""
    fold, outputs = _folding(name_case, dialect), outputs or {}
    taken = {identity(name, dialect) for name in columns}
    for key, name in outputs.items():
        if key not in keys:
            raise ExportError(f"There is no output {key!r} to rename. {suggest(key, keys)}")
        if identity(name, dialect) in taken:
            raise ExportError(f"The output {key!r} cannot be named {name!r}: another column has that name.")
        taken.add(identity(name, dialect))
    names = {}
    for key in keys:
        name = outputs.get(key, fold(key.translate(dict.fromkeys(map(ord, dialect.bad_in_column), "_"))))
        while key not in outputs and identity(name, dialect) in taken:
            name = fold("rulekit_") + name
        taken.add(identity(name, dialect))
        names[key] = name
    return names


def helper_names(wanted: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """For each name, one like it that needs no quotes and that no column has."""
    used = {name.lower() for name in taken}
    names = {}
    for name in wanted:
        stem = "_".join(["rk", *re.findall(r"[a-z0-9]+", name.lower())])[: 3 + HELPER_LETTERS]
        candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
        names[name] = next(candidate for candidate in candidates if candidate not in used)
        used.add(names[name])
    return names


def identity(name: str, dialect: Dialect) -> str | bytes:
    """What the engine makes of a name."""
    name = name if dialect.name_case_matters else name.lower()
    return name.encode(errors="replace")[: dialect.name_bytes]
