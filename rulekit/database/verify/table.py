"""Comparing SQL with Python on one table of one database."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import conform, conform_series, new_categories
from rulekit.data.encode import plain
from rulekit.database.connect.drivers import BATCH_ROWS, Database
from rulekit.database.verify.causes import UNKNOWN, causes
from rulekit.database.verify.deployed import Deployed, declared_dialect
from rulekit.database.verify.result import Mismatch, Verification
from rulekit.database.verify.tally import Tally
from rulekit.errors import DatabaseError, DataError, OptionError, suggest
from rulekit.export.sql import find_dialect, literal, quote_name, quote_table, to_sql
from rulekit.export.sql.names import cased, column_names, identity, output_names
from rulekit.export.sql.outputs import output_values
from rulekit.export.sql.statements import in_order
from rulekit.export.wording import count_text
from rulekit.model.columns import Column, Vector
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide

EMBEDDED = {"duckdb": "duckdb", "sqlite": "sqlite", "postgres": "duckdb"}  # DuckDB reads PostgreSQL's syntax
# The forms of SQL whose conditions differ, as options of to_sql.
_FORMS: tuple[dict[str, Any], ...] = ({}, {"table": "t"}, {"table": "t", "reasons": 2})
KEPT_EXAMPLES = 50
KEPT_CATEGORIES = 1000  # per column, so that memory does not follow the rows


@dataclass
class Comparison:
    """One query returns the inputs beside the SQL's answers, so no key or row order is needed."""

    ruleset: RuleSet
    database: Database
    table: str | Sequence[str] | None
    text: str | None
    outputs: Mapping[str, str] | None
    options: dict[str, Any]
    result: Verification
    tally: Tally | None = None  # of Python's answers

    def __post_init__(self) -> None:
        ruleset, dialect = self.ruleset, self.database.dialect
        self.deployed = None if self.text is None else Deployed(self.text, dialect)
        self.names = column_names(ruleset, dialect, self.options["columns"], self.options["name_case"])
        self.source = self._source()
        self.present = self.database.column_types(self.source)
        self.types = {column.name: self._type_of(column.name) for column in ruleset.used_columns}
        if self.tally:
            self.tally.types = self.types
        self.relation, self.answers = self._deployed(self.deployed) if self.deployed else self._fresh()

    def _source(self) -> str:
        if self.table is not None:
            table = cased(self.table, self.database.dialect, self.options["name_case"])
            return quote_table(table, self.database.dialect)
        if self.deployed and self.deployed.table and not self.deployed.table.startswith("{{"):
            return self.deployed.table
        raise OptionError("Name the table to verify on with table (--table).")

    def _type_of(self, name: str) -> str:
        dialect = self.database.dialect
        for other, engine_type in self.present.items():
            if identity(other, dialect) == identity(self.names[name], dialect):
                return engine_type
        raise DatabaseError(
            f"The rules need the column {self.names[name]!r}, which the table lacks. "
            f"{suggest(self.names[name], self.present)} Map it with columns (--column {name}=OTHER)."
        )

    def _output_names(self, taken: Sequence[str] = ()) -> dict[str, str]:
        keys = output_values(self.ruleset)
        uncompared = ("probability_", "reason_")
        outputs = {key: name for key, name in (self.outputs or {}).items() if not key.startswith(uncompared)}
        columns = [*self.names.values(), *taken]
        return output_names(keys, self.database.dialect, outputs, columns, self.options["name_case"])

    def _fresh(self) -> tuple[str, dict[str, str]]:
        """The relation to read, and the SQL of each answer in it."""
        usual, names = self._output_names(), self._output_names(list(self.present))
        for key in (key for key in names if names[key] != usual[key]):
            self.result.notes.append(
                f"The table already has a column {usual[key]!r}. When you write the SQL, give that output "
                f"another name with outputs (--output {key}=OTHER)."
            )
        dialect = self.database.dialect
        query = to_sql(self.ruleset, dialect, table=self.table, outputs=names, comments=False, **self.options)
        return f"({query})", {key: f"s.{quote_name(names[key], dialect)}" for key in ("prediction", "rule")}

    def _deployed(self, deployed: Deployed) -> tuple[str, dict[str, str]]:
        ruleset, dialect, notes = self.ruleset, self.database.dialect, self.result.notes
        written_in = find_dialect(declared_dialect(deployed.sql) or dialect)
        if dialect.name not in (written_in.name, EMBEDDED.get(written_in.name)):
            raise DataError(
                f"The SQL is in the {written_in.name} dialect, and the engine is {dialect.title}. "
                f"Write it with --dialect {dialect.name}."
            )
        self.result.alterations = deployed.alterations(
            to_sql(ruleset, written_in, comments=False, **form, **self.options) for form in _FORMS
        )
        sql = deployed.reading(self.source)
        if not deployed.is_query:
            gives_ids = deployed.last_value == literal(ruleset.default.id, dialect)
            key = "rule" if gives_ids and ruleset.default.id not in ruleset.classes else "prediction"
            relation, answers = self.source, {key: f"({sql}\n)"}
            ids = [literal(rule.id, dialect) for rule in in_order(ruleset)]
            # Which WHEN fired explains a wrong outcome. It is not compared: the file does not give it.
            if key == "prediction" and (fired := deployed.giving(ids, literal(ruleset.default.id, dialect))):
                answers["fired"] = fired
        else:
            relation, names = f"({sql}\n)", self._output_names()
            returned = {identity(name, dialect) for name in self.database.column_types(relation)}
            # SQL with no CASE reads a view or table that is already scored. Otherwise such a column is stale.
            stored = {identity(name, dialect) for name in self.present if deployed.has_case}
            answers = {
                key: f"s.{quote_name(names[key], dialect)}"
                for key in ("prediction", "rule")
                if identity(names[key], dialect) in returned - stored
            }
            if "prediction" not in answers:
                raise DataError(
                    f"The SQL adds no column {names['prediction']!r} to the table's own. Say what it calls "
                    "the outcome with outputs (--output prediction=NAME)."
                )
            if lacking := [n for n in self.types if identity(self.names[n], dialect) not in returned]:
                raise DataError(
                    f"The SQL does not return the column {self.names[lacking[0]]!r}, so Python cannot score "
                    "its rows. Select the table's columns too, or give the CASE expression alone."
                )
        if not {"prediction", "rule"} <= set(answers):
            compared = "rule id" if "rule" in answers else "outcome"
            notes.append(f"Only the {compared} was compared: the SQL gives no more.")
        return relation, answers

    def run(self) -> None:
        database, before = self.database, self.result.rows
        inputs = [self._fetching(column) for column in self.ruleset.used_columns]
        items = ", ".join(
            f"{sql} AS rulekit_{at}" for at, sql in enumerate([*inputs, *self.answers.values()])
        )
        with closing(database.frames(f"SELECT {items} FROM {self.relation} s", BATCH_ROWS)) as frames:
            for frame in frames:
                answers = frame.iloc[:, len(inputs) :].set_axis(list(self.answers), axis=1)
                self._compare(frame.iloc[:, : len(inputs)].set_axis(list(self.types), axis=1), answers)
        if self.deployed and self.deployed.is_query:
            [(stored,)] = database.rows(f"SELECT COUNT(*) FROM {self.source} s")
            if (returned := self.result.rows - before) != stored:
                self.result.notes.append(f"The SQL returned {count_text(returned, 'row')} of {stored:,}.")

    def _fetching(self, column: Column) -> str:
        sql, engine_type = (
            f"s.{quote_name(self.names[column.name], self.database.dialect)}",
            self.types[column.name],
        )
        if engine_type == "character" and any(str(text).endswith(" ") for text in column.codes):
            return sql  # with the padding of CHAR(n), since that is how learning met it
        return self.database.exactly(sql, engine_type, column.zoned)

    def _compare(self, frame: pd.DataFrame, answers: pd.DataFrame) -> None:
        ruleset, result = self.ruleset, self.result
        rules = ruleset.all_rules
        frame = frame.copy()
        types = dict(self.types)
        for name in types:
            if self.database.dialect.untyped:
                types[name] = pd.api.types.infer_dtype(frame[name])
            elif self.database.is_single(types[name]):
                # Drivers widen a float32, and it has a meaning of its own.
                frame[name] = frame[name].to_numpy(np.float32, na_value=np.nan)
        vectors = conform(frame, ruleset.used_columns)
        self._count_new_categories(frame, vectors)
        ours = decide(ruleset.rules, vectors, len(frame))
        if self.tally:
            self.tally.add(vectors, ours)
        differs = np.zeros(len(frame), bool)
        if "prediction" in answers:
            outcomes = np.array([ruleset.target.codes[rule.outcome] for rule in rules])
            given = conform_series(ruleset.target, answers["prediction"]).values
            differs |= given != outcomes[ours]
        theirs = np.full(len(frame), UNKNOWN)
        if (named := answers.get("rule", answers.get("fired"))) is not None:
            ids = pd.Index([rule.id for rule in rules], dtype=object)
            theirs = ids.get_indexer(pd.Index(named, dtype=object))
        if "rule" in answers:
            differs |= theirs != ours
        wrong = np.flatnonzero(differs)
        for cause, rows in causes(ruleset, vectors, types, ours, theirs, wrong) if len(wrong) else ():
            if cause not in result.causes and len(result.examples) < KEPT_EXAMPLES:
                row = int(rows[0])
                mine = rules[ours[row]]
                tested = [
                    *mine.conditions,
                    *(rules[theirs[row]].conditions if theirs[row] != UNKNOWN else ()),
                ]
                values = {test.column: plain(frame[test.column].iloc[row]) for test in tested}
                said = answers.iloc[row]
                sql = (plain(said.get("prediction")), said.get("rule"))
                result.examples.append(
                    Mismatch(result.rows + row + 1, values, (mine.outcome, mine.id), sql, cause)
                )
            result.causes[cause] += len(rows)
        result.rows += len(frame)
        result.mismatches += len(wrong)

    def _count_new_categories(self, frame: pd.DataFrame, vectors: Mapping[str, Vector]) -> None:
        for name, found in new_categories(frame, vectors).items():
            kept = self.result.unseen.setdefault(name, Counter())
            self.result.unseen_rows[name] += sum(found.values())
            for value, rows in found.items():
                if value in kept or len(kept) < KEPT_CATEGORIES:
                    kept[value] += rows
