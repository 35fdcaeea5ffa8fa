"""What the table calls each column, and what each output is called."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from rulekit.errors import ExportError, suggest
from rulekit.export.sql.dialects import Dialect
from rulekit.export.sql.quoting import table_parts
from rulekit.model.ruleset import RuleSet

_CASES: dict[str, Callable[[str], str]] = {"keep": str, "upper": str.upper, "lower": str.lower}


def _folding(name_case: str) -> Callable[[str], str]:
    if name_case not in _CASES:
        raise ExportError(f"name_case cannot be {name_case!r}. {suggest(name_case, _CASES)}")
    return _CASES[name_case]


def cased(table: str | Sequence[str], name_case: str) -> list[str]:
    return list(map(_folding(name_case), table_parts(table)))


def column_names(
    ruleset: RuleSet, dialect: Dialect, columns: Mapping[str, str] | None, name_case: str
) -> dict[str, str]:
    """The table's name for each column that it is known to have."""
    fold = _folding(name_case)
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
    name_case: str,
) -> dict[str, str]:
    """The name of each output. One that a column of the table already has is prefixed with rulekit_."""
    fold, outputs = _folding(name_case), outputs or {}
    taken = {identity(name, dialect) for name in columns}
    for key, name in outputs.items():
        if key not in keys:
            raise ExportError(f"There is no output {key!r} to rename. {suggest(key, keys)}")
        if identity(name, dialect) in taken:
            raise ExportError(f"The output {key!r} cannot be named {name!r}: another column has that name.")
        taken.add(identity(name, dialect))
    names = {}
    for key in keys:
        name = outputs.get(key, fold(key))
        while key not in outputs and identity(name, dialect) in taken:
            name = fold("rulekit_") + name
        taken.add(identity(name, dialect))
        names[key] = name
    return names


def identity(name: str, dialect: Dialect) -> str | bytes:
    """What the engine makes of a name."""
    name = name if dialect.name_case_matters else name.lower()
    return name.encode(errors="replace")[: dialect.name_bytes]
