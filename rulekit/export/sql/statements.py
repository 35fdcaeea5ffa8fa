"""A rule set as a CASE expression, a SELECT, a view or a dbt model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from rulekit.errors import ExportError, suggest
from rulekit.export.expression import Expression, express
from rulekit.export.sql import outputs as added
from rulekit.export.sql.comments import about_condition, about_rule, heading
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.dialects import find_dialect
from rulekit.export.sql.names import cased, column_names, helper_names, output_names
from rulekit.export.sql.operands import Operand, cited_by
from rulekit.export.sql.outputs import Pick, output_values
from rulekit.export.sql.quoting import (
    comment,
    finished,
    indented,
    literal,
    quote_column,
    quote_table,
    sheltered,
    table_parts,
)
from rulekit.export.sql.select import TABLE, Select
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import REMARKS, Rule, RuleSet, clauses
from rulekit.options import is_whole

Table = str | Sequence[str]

MOST_REASONS = 100
_DBT_TABLE = "\1"  # stands for the table while Jinja's braces are escaped; no SQL of ours holds it raw


def to_sql(
    ruleset: RuleSet,
    dialect: str | Dialect = "postgres",
    *,
    table: Table | None = None,
    view: Table | None = None,
    dbt: bool = False,
    value: str = "prediction",
    probabilities: bool = False,
    reasons: int = 0,
    columns: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
    name_case: str | None = None,
    comments: bool = True,
) -> str:
    """The rules as SQL, with no final semicolon, so that it can stand inside another query.

    table          SELECT this table's columns, then the outputs. Without it: a bare CASE expression
    view           CREATE VIEW of this name over that SELECT
    dbt            that SELECT as a dbt model: `table` is a ref, or a source if it is written source.table
    value          which output a bare CASE gives: prediction, rule, confidence, name, note or action
    probabilities  add an output per class, named probability_<class>
    reasons        add reason_1 and so on: the first rules that match a row and conclude its outcome
    columns        the table's name for a column of the rules, where it differs
    outputs        another name for an output, such as {"prediction": "churn_flag"}
    name_case      keep, upper or lower. By default names are kept, but plain ones are upper in Oracle and Snowflake
    comments       write each rule's counts and each condition's gain and gain ratio above it
    """
    dialect = find_dialect(dialect)
    if not (is_whole(reasons) and 0 <= reasons <= MOST_REASONS):
        raise ExportError(f"reasons must be a whole number from 0 to {MOST_REASONS}, not {reasons!r}.")
    names = column_names(ruleset, dialect, columns, name_case)
    head = "".join(f"{comment(line, dialect)}\n" for line in heading(ruleset, dialect)) if comments else ""
    if table is None:
        wanted = {
            "view": view,
            "dbt": dbt,
            "probabilities": probabilities,
            "reasons": reasons,
            "outputs": outputs,
        }
        if asked := [option for option, given in wanted.items() if given]:
            raise ExportError(f"{asked[0]} needs a table to select from. Name one with table (--table).")
        return finished(f"{head}{_bare_case(ruleset, dialect, names, value, comments)}\n")
    if value != "prediction":
        raise ExportError("value chooses what a bare CASE gives. A SELECT has every output: leave it out.")
    if view is not None and dbt:
        raise ExportError("A dbt model is a SELECT, and dbt makes the view. Give either view or dbt.")

    picks = output_values(ruleset, probabilities)
    keys = [*picks, *added.reason_keys(ruleset, reasons)]
    renamed = output_names(keys, dialect, outputs, names.values(), name_case)
    source = _DBT_TABLE if dbt else sheltered(quote_table(cased(table, dialect, name_case), dialect))
    query = finished(_select(ruleset, Select(source, dialect), names, picks, renamed, comments))
    if dbt:
        before, _, after = _not_jinja(head + query).partition(f"FROM {_DBT_TABLE} ")
        return f"{before}FROM {_dbt_source(table)} {after}\n"
    if view is not None:
        _check_view(table, query, dialect)
        head += f"CREATE VIEW {quote_table(cased(view, dialect, name_case), dialect)} AS\n"
    return f"{head}{query}\n"


def _operands(
    ruleset: RuleSet, dialect: Dialect, names: Mapping[str, str], prefix: str
) -> dict[str, Operand]:
    return {
        column.name: Operand(column, prefix + sheltered(quote_column(names[column.name], dialect)), dialect)
        for column in ruleset.used_columns
    }


def _bare_case(
    ruleset: RuleSet, dialect: Dialect, names: Mapping[str, str], value: str, comments: bool
) -> str:
    picks = output_values(ruleset, probabilities=True, remarks=REMARKS)
    if value not in picks:
        raise ExportError(f"There is no output {value!r}. {suggest(value, picks)}")
    values = [picks[value](rule) for rule in ruleset.all_rules]
    if all(each is None for each in values):
        return added.constant(None, value, dialect)
    case = _Cases(ruleset, dialect, _operands(ruleset, dialect, names, "")).deciding(picks[value], comments)
    return added.comparable(case, values, dialect)


def _select(
    ruleset: RuleSet,
    select: Select,
    names: Mapping[str, str],
    picks: Mapping[str, Pick],
    renamed: Mapping[str, str],
    comments: bool,
) -> str:
    """Read each cell once, find the rule, and look the outputs up from its id."""
    dialect = select.dialect
    taken = [*names.values(), *renamed.values()]

    def note(text: str) -> str:
        return comment(text, dialect) if comments else ""

    operands = _operands(ruleset, dialect, names, f"{TABLE}.")
    if operands:
        conditions = {(test.key, test.limit): test for rule in ruleset.rules for test in rule.conditions}
        about = note(
            "Each tested cell as rulekit reads it. Text is trimmed, and whatever is missing is NULL."
        )
        operands = read_cells(select, operands, conditions.values(), taken, about)
        taken += [operand.sql.partition(".")[2] for operand in operands.values()]
    cases = _Cases(ruleset, dialect, operands)
    id_name, reasons_name = helper_names(["rule id", "reasons"], taken).values()
    rule_id = select.add("r", {id_name: cases.deciding(lambda rule: rule.id, comments)})[id_name]
    supporting = None
    if "reason_2" in renamed and ruleset.rules and not ruleset.exclusive:
        found = added.supporters(ruleset, dialect, rule_id, lambda rule: " AND ".join(cases.tests(rule)))
        about = note("The place in the list of each rule that matches and has the deciding rule's outcome.")
        supporting = select.add("m", {reasons_name: found}, about)[reasons_name]
    outputs = {}
    for key, name in renamed.items():
        if key in picks:
            sql = added.lookup(ruleset, dialect, key, picks[key], rule_id)
        else:
            sql = added.reason(ruleset, dialect, key, rule_id, supporting)
        outputs[sheltered(quote_column(name, dialect))] = sql
    return select.giving(outputs)


def read_cells(
    select: Select,
    operands: Mapping[str, Operand],
    conditions: Iterable[Predicate],
    taken: Iterable[str],
    note: str,
) -> dict[str, Operand]:
    """Add the step that reads each operand's cell for these conditions, and give the operands that it makes."""
    expressions: dict[str, list[Expression]] = {name: [] for name in operands}
    for condition in conditions:
        expressions[condition.column].append(express([condition], operands[condition.column].column))
    helpers, cells, kinds = helper_names(operands, taken), {}, {}
    for name, operand in operands.items():
        cited = cited_by(expressions[name])
        cells[helpers[name]], kinds[helpers[name]] = operand.read(cited), operand.reader.kind_read(cited)
    read = select.add_cells(cells, kinds, note)
    return {
        name: replace(operand, sql=read[helpers[name]], is_read=True) for name, operand in operands.items()
    }


class _Cases:
    """The rules' conditions in SQL. `operands` has each column in use."""

    def __init__(self, ruleset: RuleSet, dialect: Dialect, operands: Mapping[str, Operand]) -> None:
        self.ruleset, self.dialect, self.operands = ruleset, dialect, operands
        self._rendered: dict[tuple[Any, ...], str] = {}  # leaf rules repeat the same few tests many times

    def tests(self, rule: Rule) -> list[str]:
        tests = []
        for group in clauses(rule.conditions):
            key = tuple((test.key, test.limit) for test in group)
            if key not in self._rendered:
                self._rendered[key] = self.operands[group[0].column].test(*group)
            tests.append(self._rendered[key])
        return tests or ["1 = 1"]

    def deciding(self, pick: Pick, comments: bool) -> str:
        """A flat CASE that gives `pick(rule)` for the rule that decides."""
        ruleset, dialect = self.ruleset, self.dialect
        ids = [rule.id for rule in ruleset.rules]
        gains = {} if ruleset.exclusive or not comments else dict(zip(ids, ruleset.gains or (), strict=False))

        def about(rule: Rule) -> list[str]:
            if not comments:
                return []
            conditions = chain.from_iterable(clauses(rule.conditions))
            lines = [*about_rule(rule, gains.get(rule.id)), *map(about_condition, conditions)]
            return [comment(line, dialect) for line in lines]

        otherwise = literal(pick(ruleset.default), dialect)
        if not ruleset.rules:
            return "\n".join([*about(ruleset.default), otherwise])
        lines = self._refusals(comments)
        for rule in in_order(ruleset):
            lines += about(rule)
            lines.append("WHEN " + "\n AND ".join(self.tests(rule)))
            lines.append(f"THEN {literal(pick(rule), dialect)}")
        lines += [*about(ruleset.default), f"ELSE {otherwise}"]
        return "CASE\n" + indented("\n".join(lines)) + "\nEND"

    def _refusals(self, comments: bool) -> list[str]:
        lines = [
            f"WHEN {operand.refusal(unreadable)} THEN NULL"
            for operand in self.operands.values()
            if (unreadable := operand.unreadable)
        ]
        if lines and comments:
            lines.insert(
                0, comment("Stop at text such as 1,5 or 31/01/2024, which would be misread.", self.dialect)
            )
        return lines


def in_order(ruleset: RuleSet) -> Sequence[Rule]:
    """The rules as the CASE lists them: the busiest first, if their order does not matter."""
    return sorted(ruleset.rules, key=lambda rule: -(rule.rows or 0)) if ruleset.exclusive else ruleset.rules


def _check_view(table: Table, query: str, dialect: Dialect) -> None:
    if dialect.view_needs_schema and "." not in ".".join(table_parts(table)):
        raise ExportError(
            f"The {dialect.name} dialect cannot write a view over {table!r} without its dataset. "
            "Give the table as dataset.name."
        )
    if len(query) > dialect.view_characters:
        raise ExportError(
            f"The {dialect.name} dialect cannot write a view of {len(query):,} characters: the most is "
            f"{dialect.view_characters:,}. Leave out the comments (--no-comments), or learn fewer rules."
        )


def _not_jinja(sql: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", sql)


def _dbt_source(table: Table) -> str:
    parts = table_parts(table)
    if len(parts) > 2:
        raise ExportError(f"A dbt model reads a model or a source.table, and {table!r} is neither.")
    return f"{{{{ {'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))}) }}}}"
