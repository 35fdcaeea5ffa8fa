"""A SELECT that keeps a table's columns and adds outputs, by way of helper columns that it does not return."""

from collections.abc import Mapping

from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import indented

TABLE = "t"  # the alias under which every step finds the table's own columns


class Select:
    def __init__(self, table: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self._source = f"{table} {TABLE}"
        self._helpers: list[str] = []

    @property
    def adds_many(self) -> bool:
        """Whether a step can add several columns."""
        return self.dialect.step_value is None

    def add(self, alias: str, items: Mapping[str, str], note: str = "", once: bool = False) -> dict[str, str]:
        """Work out these helper columns, and give the SQL by which later steps refer to each.

        `note` is a comment. With `once`, the engine is kept from copying an item to wherever it is used.
        """
        dialect = self.dialect
        note = f"{note}\n" if note else ""
        listed = indented(note + ",\n".join(f"{sql} AS {name}" for name, sql in items.items()))
        if dialect.exclude:
            self._helpers += items
            self._source = f"(SELECT {TABLE}.*,\n{listed}\nFROM {self._source}) {TABLE}"
            return {name: f"{TABLE}.{name}" for name in items}
        if dialect.step_value:
            [(name, sql)] = items.items()
            self._source += "\n" + dialect.step.format(x=indented(note + sql), alias=alias)
            return {name: f"{alias}.{dialect.step_value}"}
        step = dialect.reading_step if once and dialect.reading_step else dialect.step
        self._source += "\n" + step.format(items=listed, alias=alias)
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
