"""A rule set as a CASE expression, a SELECT, a view or a dbt model."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from rulekit.errors import ExportError, suggest
from rulekit.export.sql.dialects import Dialect, find_dialect
from rulekit.export.sql.names import cased, column_names, output_names
from rulekit.export.sql.operands import Operand
from rulekit.export.sql.quoting import comment, literal, quote_name, quote_table, table_parts
from rulekit.export.wording import count_text, evidence_text, value_text
from rulekit.model.columns import Value, format_value
from rulekit.model.ruleset import Condition, Rule, RuleSet, clauses

Table = str | Sequence[str]
Pick = Callable[[Rule], Value | None]

REMARKS = ("name", "note", "action")


def to_sql(
    ruleset: RuleSet,
    dialect: str | Dialect = "postgres",
    *,
    table: Table | None = None,
    view: Table | None = None,
    dbt: bool = False,
    value: str = "prediction",
    probabilities: bool = False,
    columns: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
    name_case: str = "keep",
    comments: bool = True,
    keep_blanks: bool = False,
) -> str:
    """The rules as SQL, with no final semicolon, so that it can stand inside another query.

    table          SELECT this table's columns, then the outputs. Without it: a bare CASE expression
    view           CREATE VIEW of this name over that SELECT
    dbt            that SELECT as a dbt model: `table` is a ref, or a source if it is written source.table
    value          which output a bare CASE gives: prediction, rule, confidence, name, note or action
    probabilities  add an output per class, named probability_<class>
    columns        the table's name for a column of the rules, where it differs
    outputs        another name for an output, such as {"prediction": "churn_flag"}
    name_case      upper or lower: fold the names, for tables that were created without quotes
    comments       write each rule's counts and each condition's gain and gain ratio above it
    keep_blanks    SQLite only: '' in a text column is a value even if it was never seen in learning
    """
    dialect = find_dialect(dialect)
    names = column_names(ruleset, dialect, columns, name_case)
    alias = "" if table is None else "t."
    operands = {
        column.name: Operand(column, alias + quote_name(names[column.name], dialect), dialect, keep_blanks)
        for column in ruleset.used_columns
    }
    head = _heading(ruleset, dialect) if comments else ""
    if table is None:
        wanted = {"view": view, "dbt": dbt, "probabilities": probabilities, "outputs": outputs}
        if asked := [option for option, given in wanted.items() if given]:
            raise ExportError(f"{asked[0]} needs a table to select from. Name one with table (--table).")
        picks = output_values(ruleset, probabilities=True, remarks=REMARKS)
        if value not in picks:
            raise ExportError(f"There is no output {value!r}. {suggest(value, picks)}")
        return f"{head}{case_sql(ruleset, dialect, operands, picks[value], comments)}\n"
    if value != "prediction":
        raise ExportError("value chooses what a bare CASE gives. A SELECT has every output: leave it out.")
    if view is not None and dbt:
        raise ExportError("A dbt model is a SELECT, and dbt makes the view. Give either view or dbt.")

    picks = output_values(ruleset, probabilities)
    renamed = output_names(picks, dialect, outputs, names.values(), name_case)
    items = [
        f"  {_lookup(ruleset, dialect, key, pick)} AS {quote_name(renamed[key], dialect)}"
        for key, pick in picks.items()
    ]
    case = case_sql(ruleset, dialect, operands, lambda rule: rule.id, comments)
    body = ",\n".join(items)
    if dbt:
        head, body, case = map(_not_jinja, (head, body, case))
        source = _dbt_source(table)
    else:
        source = quote_table(cased(table, name_case), dialect)
    if view is not None:
        head += f"CREATE VIEW {quote_table(cased(view, name_case), dialect)} AS\n"
    return f"{head}{dialect.select.format(table=source, case=case, outputs=body)}\n"


def case_sql(
    ruleset: RuleSet, dialect: Dialect, operands: Mapping[str, Operand], pick: Pick, comments: bool = False
) -> str:
    """A flat CASE that gives `pick(rule)` for the rule that decides. `operands` has each column in use."""
    rules = in_order(ruleset)
    last = [*_about(ruleset.default)] if comments else []
    otherwise = literal(pick(ruleset.default), dialect)
    if not rules:
        return "\n".join([*last, otherwise])
    lines = [*_refusals(operands.values(), comments)]
    rendered: dict[tuple[Any, ...], str] = {}  # leaf rules repeat the same few tests many times
    cited: dict[tuple[str, int], str] = {}
    for rule in rules:
        groups = clauses(rule.conditions)
        if comments:
            lines += _about(rule)
            for test in chain.from_iterable(groups):
                if (source := (test.column, id(test.split))) not in cited:
                    cited[source] = _evidence(test)
                lines.append(cited[source])
        for at, group in enumerate(groups):
            key = tuple(test.key for test in group)
            if key not in rendered:
                rendered[key] = " AND ".join(operands[test.column].test(test, group) for test in group)
            lines.append(f"{' AND' if at else 'WHEN'} {rendered[key]}")
        if not groups:
            lines.append("WHEN 1 = 1")
        lines.append(f"THEN {literal(pick(rule), dialect)}")
    return "\n".join(["CASE", *(f"  {line}" for line in [*lines, *last, f"ELSE {otherwise}"]), "END"])


def in_order(ruleset: RuleSet) -> Sequence[Rule]:
    """The rules as the CASE lists them: the busiest first, if their order does not matter."""
    return sorted(ruleset.rules, key=lambda rule: -(rule.rows or 0)) if ruleset.exclusive else ruleset.rules


def output_values(
    ruleset: RuleSet, probabilities: bool = False, remarks: Sequence[str] = ()
) -> dict[str, Pick]:
    """Each output, as a function of the rule that decides."""

    def remark(name: str) -> Pick:
        return lambda rule: getattr(rule, name) or None

    def probability(code: int) -> Pick:
        return lambda rule: shares[code] if (shares := ruleset.probabilities(rule)) else None

    picks: dict[str, Pick] = {
        "prediction": lambda rule: rule.outcome,
        "rule": lambda rule: rule.id,
        "confidence": lambda rule: rule.confidence,
    }
    for name in REMARKS:
        if name in remarks or any(getattr(rule, name) for rule in ruleset.all_rules):
            picks[name] = remark(name)
    for code, label in enumerate(ruleset.classes if probabilities else ()):
        picks[f"probability_{format_value(label)}"] = probability(code)
    return picks


def _lookup(ruleset: RuleSet, dialect: Dialect, key: str, pick: Pick) -> str:
    """An output, from the id of the rule that decided."""
    if key == "rule":
        return dialect.rule_id
    otherwise = pick(ruleset.default)
    values = {rule.id: value for rule in ruleset.rules if (value := pick(rule)) != otherwise}
    if not values:
        return literal(otherwise, dialect)
    decided, item = dialect.rule_id, "{v}"
    ids = [rule.id for rule in ruleset.all_rules]
    if len({*map(str.lower, ids)}) < len(ids) or not re.fullmatch(r"\w*", "".join(ids), re.ASCII):
        decided, item = dialect.text.format(x=decided), dialect.text_item  # a collation could confuse them
    lines = [f"CASE {decided}"]
    for id_, value in values.items():
        lines.append(f"    WHEN {item.format(v=literal(id_, dialect))} THEN {literal(value, dialect)}")
    return "\n".join([*lines, f"    ELSE {literal(otherwise, dialect)}", "  END"])


def _heading(ruleset: RuleSet, dialect: Dialect) -> str:
    rules = count_text(len(ruleset.rules), "rule")
    lines = [f"Dialect: {dialect.name} ({dialect.title}). {rules} for {ruleset.target.name}, by rulekit."]
    if len(ruleset.rules) > 1:
        lines.append(
            "No row matches two rules, so the busiest come first."
            if ruleset.exclusive
            else "The first rule that matches decides: keep them in this order."
        )
    return "".join(f"{comment(line)}\n" for line in lines)


def _about(rule: Rule) -> Iterator[str]:
    counts = "no figures, since the rules were edited"
    if figures := rule.figures:
        counts = (
            f"{figures.hits:,} of {count_text(figures.rows, 'training row')}, "
            f"confidence {figures.confidence:.3f}, lift {figures.lift:.2f}"
        )
    yield comment(f"{rule.id} -> {value_text(rule.outcome)}: {counts}")
    for name in REMARKS:
        if text := getattr(rule, name):
            yield comment(f"  {name}: {text.strip()}")


def _evidence(condition: Condition) -> str:
    """The threshold is not repeated here, so that it stands in one place."""
    split = f" (split {condition.split.id})" if condition.split else ""
    return comment(f"  {condition.column}{split}: {evidence_text(condition.split)}")


def _refusals(operands: Iterable[Operand], comments: bool) -> Iterator[str]:
    """SQLite has no function that raises an error, but it quotes a bad JSON path in one."""
    checks = [(operand, check) for operand in operands if (check := operand.unreadable)]
    if checks and comments:
        yield comment("Stop at text such as 1,5 or 31/01/2024, which SQLite would misread.")
    for operand, check in checks:
        message = f"rulekit: {operand.column.name} is not a plain {operand.column.type}: "
        yield f"WHEN {check}"
        yield f"THEN json_extract('0', {literal(message, operand.dialect)} || {operand.sql})"


def _not_jinja(sql: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", sql)


def _dbt_source(table: Table) -> str:
    parts = table_parts(table)
    if len(parts) > 2:
        raise ExportError(f"A dbt model reads a model or a source.table, and {table!r} is neither.")
    return f"{{{{ {'ref' if len(parts) == 1 else 'source'}({', '.join(map(repr, parts))}) }}}}"
