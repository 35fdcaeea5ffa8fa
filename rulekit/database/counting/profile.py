"""What a table's columns are, decided by the code that does so in memory.

That code is given a sample, and with it any values that the table holds and the sample lacks.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import conform_series
from rulekit.data.encode import EXACT_FLOATS, UnsupportedType, encode_series
from rulekit.data.infer import MAX_CLASSES, make_table
from rulekit.data.noted import noted, with_notation
from rulekit.data.screen import is_key, may_identify, names_someone, screen, screen_categories
from rulekit.data.spellings import PADDING
from rulekit.database.connect.opening import OpenTable
from rulekit.database.connect.table import SqlTable
from rulekit.database.counting.bins import Slots, category_slots, number_slots
from rulekit.database.counting.engines import Engine
from rulekit.database.counting.fields import Field, stored_column
from rulekit.database.counting.relation import Relation, sampling_rates
from rulekit.database.counting.roles import Roles
from rulekit.errors import DataError, OptionError, suggest
from rulekit.export.sql import Operand
from rulekit.model.columns import Carried, Column, Vector
from rulekit.model.notation import Notation
from rulekit.notices import Notice
from rulekit.options import Options

MAX_LABELS = 4 * MAX_CLASSES  # a class may have several spellings
STRAY_ROWS = 20_000  # fetched at a time, of the rows with a value that the sample lacks
NAMING = ("identifier", "many_categories")  # why a column that may name someone is left out
DAY = 86_400_000_000  # microseconds


@dataclass(frozen=True)
class Profile:
    relation: Relation  # the rows that have a class, with its code as y
    target: Column
    slots: tuple[Slots, ...]  # of the columns to learn from
    fields: Mapping[str, Field]
    weight: str | None  # the SQL of a row's weight
    notices: tuple[Notice, ...]
    totals: np.ndarray  # rows per class
    sample: dict[str, Vector]  # with the target
    rates: np.ndarray  # per row of the sample, the share of its class that was taken
    amounts: Mapping[str, str]  # the SQL of each, by name
    aside: Mapping[str, Vector]  # for the same sample: `group`, `time`, and columns that may name someone

    @cached_property
    def operands(self) -> dict[str, Operand]:
        return {slots.column.name: slots.operand for slots in self.slots}


def _listed(given: Any) -> list[str]:
    return [] if given is None else [str(given)] if pd.api.types.is_scalar(given) else list(map(str, given))


class Profiler:
    def __init__(
        self, engine: Engine, opened: OpenTable, target: Any, options: Options, bounds: SqlTable
    ) -> None:
        self.engine, self.options, self.bounds = engine, options, bounds
        self.types, self.attrs = engine.database.column_types(opened.source), opened.attrs
        self.target = self._named("target", target)
        self.weights, self.frequency, group, time = (
            None if getattr(options, role) is None else self._named(role, getattr(options, role))
            for role in ("weights", "frequency", "group", "time")
        )
        self.amounts = [self._named("amounts", name) for name in dict.fromkeys(_listed(options.amounts))]
        self.carried = [name for name in (group, time) if name is not None]
        self.coded = {*_listed(options.categorical), *_listed(options.ordered)}
        self.wanted = {*self.coded, *_listed(options.include), *_listed(options.special)}
        for name in (*self.amounts, self.frequency):
            if name in self.wanted - {self.target} and name not in self.carried:
                raise OptionError(
                    f"{name!r} is an amount or a frequency, so rules never test it. Copy it to do both."
                )
        self.left_out: dict[str, Notice] = {}
        self.fields: dict[str, Field] = {}
        notations = noted(self._frame({}))
        needed = {self.target, self.weights, self.frequency, *self.amounts, *self.carried}
        excluded = set(_listed(options.exclude))
        # An excluded identifier may still tell which rows belong together.
        self.carried += [name for name in self.types if name in excluded - needed and may_identify(name)]
        self.untested = needed | set(self.carried)
        for at, (name, engine_type) in enumerate(self.types.items()):
            if name in excluded - self.untested:
                continue
            if stored := stored_column(name, engine_type, notations.get(name, Notation()).missing):
                self.fields[name] = Field(engine, stored, f"c{at}")
            elif name in needed | self.wanted:
                raise UnsupportedType(name, engine_type)
            elif name not in excluded:
                self.left_out[name] = Notice("unsupported", name, {"type": engine_type})
        items = ", ".join(f"{field.cast} AS {field.alias}" for field in self.fields.values())
        aliases = tuple(field.alias for field in self.fields.values())
        self.relation = Relation(engine, f"SELECT {items} FROM {opened.source} s", aliases)

    def _named(self, option: str, name: Any) -> str:
        if not pd.api.types.is_scalar(name):
            raise OptionError(
                f"In a database, {option} must be the name of one column, not a {type(name).__name__}."
            )
        if str(name) not in self.types:
            raise OptionError(f"There is no column {name!r} for {option}. {suggest(str(name), self.types)}")
        return str(name)

    def run(self) -> Profile:
        engine, roles = self.engine, Roles(self.relation, self.fields)
        above, numbers = self.options.above, self.fields[self.target]
        amounts = {name: roles.number("amounts", name) for name in self.amounts}
        if above is not None:
            amounts[self.target] = roles.number("above", self.target)
            self.fields[self.target] = roles.exceeding(self.target, above)
        target = self.fields[self.target]
        weight = roles.weigh(target, self.weights, self.frequency)
        roles.check_finite(amounts)
        self.relation = roles.relation
        if self.frequency is not None:
            del self.fields[self.frequency]
        labels, rows, notices = self._classes()
        rates = sampling_rates(rows, self.bounds.sample_rows)
        items = [field.scalar() for field in self.fields.values()]
        fetched = self.relation.sample(
            items, target.scalar(), list(map(engine.literal, labels.tolist())), rates
        )
        sample = {name: fetched[at] for at, name in enumerate(self.fields)}
        size, sampled = len(fetched), bool(rates.min() < 1)

        known = {name: values for name, values in sample.items() if name not in self.untested}
        if sampled:
            known = self._completed(known)
        for name, values in known.items():
            self._screen(name, values, round(rows.sum() * sample[name].notna().mean()) if sampled else None)
        known = {name: values for name, values in known.items() if name not in self.left_out}
        length = max([size + sampled * len(labels), *map(len, known.values())])
        classes = _joined(sample[self.target], np.resize(labels.to_numpy(object), length - size))
        known[self.target] = classes
        frame = self._frame(known).reindex(columns=list(self.types))
        if above is not None:  # any numbers on the two sides will do
            frame[self.target] = np.where(
                frame[self.target].fillna(False), np.nextafter(above, np.inf), above
            )
        unused = [name for name in self.types if name not in known]
        given = {
            name: getattr(self.options, name)
            for name in ("categorical", "ordered", "special", "keep_spellings", "above")
        }
        table = make_table(
            frame,
            self.target,
            exclude=[*_listed(self.options.exclude), *unused],
            include=[*_listed(self.options.include), *known.keys() - {self.target}],
            **given,
        )

        slots = [self._slots(vector, known[vector.column.name]) for vector in (table.target, *table.features)]
        code = slots[0].sql
        if slots[0].codes[0, :-1].tolist() != list(range(len(slots[0]) - 1)):
            code = engine.element(slots[0].codes[0], code)
        column = table.target.column
        if above is None:
            codes = conform_series(column, target.series(labels)).values
        else:
            codes = labels.to_numpy(np.int64)
            notation = replace(column.notation, precision=numbers.stored.notation.precision)
            column = replace(column, notation=notation)
        order = {
            name: at for at, name in enumerate([self.target, *(n for n in self.types if n != self.target)])
        }
        notices += sorted(
            [*table.notices, *self.left_out.values()], key=lambda notice: order[str(notice.column)]
        )
        aside = [*self.carried, *(n for n, why in self.left_out.items() if why.code in NAMING)]

        def encoded(name: str) -> Vector:
            return encode_series(name, self.fields[name].series(sample[name]))

        return Profile(
            self.relation.adding("y", code),
            column,
            tuple(slots[1:]),
            self.fields,
            weight,
            tuple(notices),
            np.bincount(codes, rows, len(column.categories or ())).astype(np.int64),
            {vector.column.name: vector.take(slice(size)) for vector in (table.target, *table.features)},
            rates[pd.Index(labels.tolist()).get_indexer(pd.Index(sample[self.target].tolist()))],
            amounts,
            Carried({name: partial(encoded, name) for name in aside if name in self.fields}),
        )

    def _frame(self, fetched: Mapping[str, pd.Series]) -> pd.DataFrame:
        """With the notations of the file that the table came from, if it did."""
        frame = pd.DataFrame({name: self.fields[name].series(values) for name, values in fetched.items()})
        frame.attrs.update(self.attrs)
        for name, trimmed in json.loads(self.attrs.get(PADDING, "{}")).items():
            if name in frame:  # as `read_table` would have it
                frame[name] = frame[name].replace(trimmed)
        return frame

    def _classes(self) -> tuple[pd.Series, np.ndarray, list[Notice]]:
        """The target's values and their rows. From here on, the relation has only rows with a class."""
        field = self.fields[self.target]
        labels, rows, relation = self.relation.census(field.scalar(), MAX_LABELS + 1)
        missing = labels.isna().to_numpy()
        classed = f"{field.alias} IS NOT NULL"
        if field.stored.type == "text" and not missing.all():
            texts = encode_series(self.target, field.series(labels))
            read = with_notation(texts, field.stored.notation, self.options.keep_spellings)
            if read.missing is not None and len(blanks := labels[read.missing & ~missing]):
                classed += f" AND {field.alias} NOT IN ({', '.join(map(self.engine.literal, blanks))})"
                missing = read.missing
        if not len(labels):
            raise DataError("The table has no rows. Give a table or query with at least one row.")
        if missing.all():
            raise DataError(
                f"No row has a value in the target {self.target!r}. Choose a column that holds the classes."
            )
        if len(labels) > MAX_LABELS:
            raise DataError(
                f"The target {self.target!r} is not a set of classes: it has more than {MAX_LABELS:,} "
                "distinct values. Group them into a few, such as low and high, or choose another column."
            )
        self.relation = relation.where(classed)
        notices = (
            [Notice("no_class", self.target, {"rows": int(rows[missing].sum())})] if missing.any() else []
        )
        return labels[~missing], rows[~missing], notices

    def _limit(self, name: str) -> int:
        """How many distinct values are worth knowing."""
        if name in self.coded or self.fields[name].stored.type in ("text", "boolean"):
            return self.bounds.max_categories
        special = self.options.special if isinstance(self.options.special, Mapping) else {}
        return self.bounds.cut_points + 1 + len(_listed(special.get(name)))

    def _completed(self, sample: dict[str, pd.Series]) -> dict[str, pd.Series]:
        """The sample, then the values that it lacks, and any value that would change a column's type."""
        known = dict(sample)
        while tests := {name: test for name, values in known.items() if (test := self._stray(name, values))}:
            items = (
                f"CASE WHEN {test} THEN {self.fields[name].scalar()} END AS v{at}"
                for at, (name, test) in enumerate(tests.items())
            )
            order = ", ".join(f"v{at}" for at in range(len(tests)))
            rows = self.relation.where(" OR ".join(tests.values())).sql
            found = self.engine.frame(
                f"SELECT DISTINCT {', '.join(items)} FROM ({rows}) r ORDER BY {order} LIMIT {STRAY_ROWS}",
                len(tests),
            )
            for at, name in enumerate(tests):
                known[name] = _joined(known[name], found[at].dropna().drop_duplicates().to_numpy(object))
            if len(found) < STRAY_ROWS:
                break
        return known

    def _stray(self, name: str, values: pd.Series) -> str | None:
        """A test for the values that would tell us something new about a column."""
        field, distinct = self.fields[name], values.dropna().unique()
        x = field.scalar()
        if len(distinct) <= self._limit(name):
            listed = ", ".join(map(self.engine.literal, distinct.tolist()))
            return f"{x} NOT IN ({listed})" if listed else f"{x} IS NOT NULL"
        if field.stored.type not in ("number", "datetime"):
            return None
        tests = {"integer": f"{x} <> FLOOR({x}) OR ABS({x}) > {EXACT_FLOATS}", "date": f"{x} % {DAY} <> 0"}
        return tests.get(encode_series(name, field.series(values)).column.type)

    def _screen(self, name: str, values: pd.Series, filled: int | None) -> None:
        """`filled` is about how many of the table's rows have a value, or None if the sample is the table."""
        field, limit = self.fields[name], self.bounds.max_categories
        too_many = (field.stored.type == "text" or name in self.coded) and values.nunique() > limit
        if name in self.wanted:
            if too_many:
                raise OptionError(
                    f"{name!r} has more than {limit:,} categories. Raise max_categories, or exclude it."
                )
            return
        vector = encode_series(name, field.series(values))
        reason, rows = screen(vector), f"({self.relation.where(f'{field.alias} IS NOT NULL').sql}) r"
        # A sample repeats its values less than the table does.
        if filled is not None and vector.column.type == "integer" and (known := values.dropna()).size:

            def distinct() -> int:
                return self.engine.database.rows(f"SELECT COUNT(DISTINCT {field.alias}) FROM {rows}")[0][0]

            span = int(known.max()) - int(known.min()) + 1
            # Whatever repeats this often in a sample is no key, and counting its values would take a scan.
            rare = names_someone(name) or known.nunique() > len(known) / 5
            reason = "identifier" if rare and is_key(name, filled, span, distinct) else None
        elif filled is not None and reason and not too_many:
            found = self.engine.frame(
                f"SELECT {field.alias}, {self.relation.total} FROM {rows} GROUP BY {field.alias}", 2
            )
            reason = screen_categories(Column(name, "text", tuple(found[0])), found[1].to_numpy(np.int64))
        if reason or too_many:
            self.left_out[name] = (
                Notice(reason, name) if reason else Notice("many_categories", name, {"limit": limit})
            )

    def _slots(self, vector: Vector, cells: pd.Series) -> Slots:
        field = self.fields[vector.column.name]
        if vector.column.categories is None:
            return number_slots(field, vector, self.bounds.cut_points)
        return category_slots(field, vector.column, cells)


def _joined(values: pd.Series, more: np.ndarray) -> pd.Series:
    """As objects, so that whole numbers beside a NULL stay exact."""
    return pd.Series(np.concatenate([values.to_numpy(object), more]), dtype=object) if len(more) else values
