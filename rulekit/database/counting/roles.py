"""The columns of an engine's table that describe its rows and are never tested, as data/roles.py has in memory."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulekit.database.counting.fields import Field
from rulekit.database.counting.relation import Relation
from rulekit.errors import OptionError
from rulekit.learning.source import check_total_frequency
from rulekit.model.columns import Column


class Roles:
    """Each method checks a column, and may change `relation` to give it its role."""

    def __init__(self, relation: Relation, fields: Mapping[str, Field]) -> None:
        self.relation, self.fields, self.engine = relation, dict(fields), relation.engine

    def number(self, option: str, name: str) -> str:
        """The SQL of a column as a double."""
        field = self.fields[name]
        flags_count = option in ("weights", "frequency")
        if field.stored.type not in ("integer", "number") and not (
            flags_count and field.stored.type == "boolean"
        ):
            raise OptionError(f"{option} must be numbers, and {name!r} is not. Give a numeric column.")
        return self.engine.dialect.number.format(x=f"({field.scalar()})")

    def exceeding(self, name: str, above: float) -> Field:
        """A numeric target as the classes false and true."""
        bound = self.fields[name].bounds(np.array([float(above)])).item()
        test = f"{self.number('above', name)} > {self.engine.literal(bound)}"
        self.relation = self.relation.adding("exceeds", test)
        return Field(self.engine, Column(name, "boolean"), "exceeds")

    def check_finite(self, amounts: Mapping[str, str]) -> None:
        if amounts:
            tests = [f"ABS({amount}) = {self.engine.literal(np.inf)}" for amount in amounts.values()]
            for name, rows in zip(amounts, self.relation.sums(tests)[1][0], strict=True):
                if rows:
                    raise OptionError(f"{name!r} holds an infinite number, so it has no sum. Correct it.")

    def weigh(self, target: Field, weights: str | None, frequency: str | None) -> str | None:
        """The SQL of a row's weight. With a frequency, the relation's rows are counted from here on."""
        weight = None if weights is None else self._checked("weights", weights, target)
        if frequency is None:
            return weight
        times, relation = self._checked("frequency", frequency, target), self.relation
        relation = relation.where(f"{times} > 0 AND {times} < {self.engine.literal(np.inf)}")
        items = f"SUM(CEIL({times})), MAX(CEIL({times}) - {times})"
        [(total, fraction)] = self.engine.database.rows(f"SELECT {items} FROM ({relation.sql}) r")
        check_total_frequency(float(total))
        if fraction:  # a fraction of a row is a whole row with less weight
            relation = relation.adding("part", f"{times} / CEIL({times})")
            weight = "part" if weight is None else f"({weight} * part)"
        columns = tuple(alias for alias in relation.columns if alias != self.fields[frequency].alias)
        names, rows = ", ".join(columns), f"CAST(SUM(CEIL({times})) AS BIGINT)"
        sql = f"SELECT {names}, {rows} AS n FROM ({relation.sql}) r GROUP BY {names}"
        self.relation = replace(relation, sql=sql, columns=columns, counted=True)
        return weight

    def _checked(self, option: str, name: str, target: Field) -> str:
        x, plural = self.number(option, name), "Weights" if option == "weights" else "Frequencies"
        unusable = f"{x} IS NULL OR {x} < 0 OR {x} = {self.engine.literal(np.inf)}"
        classed = self.relation.where(f"{target.alias} IS NOT NULL")
        [[bad, positive, rows]] = classed.sums([unusable, f"{x} > 0", "1 = 1"])[1].tolist()
        if bad:
            raise OptionError(
                f"{name!r} is missing, negative or infinite in {bad:,} of the rows. "
                f"{plural} must be finite and not negative."
            )
        if not positive and (rows or option == "frequency"):
            raise OptionError(f"All {plural.lower()} are zero. Give at least one row a value above zero.")
        return x
