"""A SELECT that keeps a table's columns and adds outputs, by way of helper columns that it does not return."""

from collections.abc import Mapping

from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import indented

TABLE = "t"  # the alias under which every step finds the table's own columns

# By the kind of a cell's value: how it goes into MySQL's JSON, and the type in which it comes out unchanged.
_THROUGH_JSON = {
    "text": ("CONVERT({x} USING utf8mb4)", "LONGBLOB"),
    "boolean": ("({x}) + 0", "DOUBLE"),
    "number": ("{x}", "DOUBLE"),
    "integer": ("{x}", "DECIMAL(65, 20)"),
    "zoned": ("{x}", "DECIMAL(65, 20)"),
    "date": ("CAST({x} AS CHAR)", "DATE"),
    "datetime": ("CAST({x} AS CHAR)", "DATETIME(6)"),
}


class Select:
    def __init__(self, table: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self._source = f"{table} {TABLE}"
        self._helpers: list[str] = []
        self._cells: str | None = None  # a subquery that every later step selects from

    def add_cells(self, cells: Mapping[str, str], kinds: Mapping[str, str], note: str) -> dict[str, str]:
        """`add` for the first step, which has the value of each tested cell."""
        if self.dialect.reading_step:
            self._source += "\n" + self.dialect.reading_step.format(items=_listed(cells, note), alias="c")
        elif self.dialect.cells_by == "step":
            return self.add("c", cells, note)
        elif self.dialect.cells_by == "subquery":
            self._cells = f"(SELECT\n{_listed(cells, note)}\n) c"
        else:
            values = (_THROUGH_JSON[kinds[name]][0].format(x=sql) for name, sql in cells.items())
            columns = (
                f"{name} {_THROUGH_JSON[kinds[name]][1]} PATH '$[{at}]'" for at, name in enumerate(cells)
            )
            row, typed = _noted(",\n".join(values), note), indented(",\n".join(columns))
            self._source += f"\nCROSS JOIN JSON_TABLE(JSON_ARRAY(\n{row}\n), '$' COLUMNS (\n{typed}\n)) c"
        return {name: f"c.{name}" for name in cells}

    def add(self, alias: str, items: Mapping[str, str], note: str = "") -> dict[str, str]:
        """Work out these helper columns, and give the SQL by which later steps refer to each.

        `note` is a comment.
        """
        dialect, listed = self.dialect, _listed(items, note)
        if dialect.exclude:
            self._helpers += items
            self._source = f"(SELECT {TABLE}.*,\n{listed}\nFROM {self._source}) {TABLE}"
            return {name: f"{TABLE}.{name}" for name in items}
        if dialect.step_value:
            [(name, sql)] = items.items()
            value = _noted(sql, note)
            if self._cells:
                value = f"(SELECT\n{value}\nFROM {self._cells})"
            self._source += "\n" + dialect.step.format(x=value, alias=alias)
            return {name: f"{alias}.{dialect.step_value}"}
        self._source += "\n" + dialect.step.format(items=listed, alias=alias)
        return {name: f"{alias}.{name}" for name in items}

    def giving(self, outputs: Mapping[str, str]) -> str:
        """The whole query. `outputs` has the SQL for each quoted name."""
        own = (
            f"{TABLE}.* {self.dialect.exclude} ({', '.join(self._helpers)})"
            if self._helpers
            else f"{TABLE}.*"
        )
        items = ",\n".join([own, *(f"{sql} AS {name}" for name, sql in outputs.items())])
        return f"SELECT\n{indented(items)}\nFROM {self._source}"


def _listed(items: Mapping[str, str], note: str) -> str:
    return _noted(",\n".join(f"{sql} AS {name}" for name, sql in items.items()), note)


def _noted(sql: str, note: str) -> str:
    return indented(f"{note}\n{sql}" if note else sql)
