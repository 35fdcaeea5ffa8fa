"""The SQL and YAML to copy, and how the rules were made."""

import html
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from markupsafe import Markup

from rulekit.errors import ExportError
from rulekit.export.html.context import Context
from rulekit.export.html.wording import Words
from rulekit.export.sql.dialects import find_dialect
from rulekit.model.rare import Rare
from rulekit.model.ruleset import RuleSet

CODE_BYTES, CODE_BYTES_PER_RULE = 30_000, 1_500  # a longer text is left out, with a line that says so
SOME_TABLE = "your_table"  # a bare CASE would not run
MOST_SPLITS = 60  # the evidence of more would crowd the rules out of the YAML
MOST_NAMES, MOST_OPTION_LETTERS = 40, 200


def view(context: Context, dialect: str, table: str | None, extra_rules: int) -> dict[str, Any]:
    ruleset, words = context.ruleset, context.words
    room, all_code = CODE_BYTES + CODE_BYTES_PER_RULE * extra_rules, context.detail.all_code
    used = [column.name for column in ruleset.used_columns]
    unused = sorted(set(ruleset.by_name) - set(used))

    def names(listed: Sequence[str]) -> Markup:
        return words.series([words.name(name) for name in listed[:MOST_NAMES]], "and", len(listed))

    def yaml_with(evidence: bool) -> Markup | None:
        return _code(_shareable(ruleset, evidence).to_yaml(), room) if all_code else None

    yaml = yaml_with(evidence=True) if len(ruleset.tree.splits) <= MOST_SPLITS else None
    dialect = find_dialect(dialect).name
    try:
        select = partial(ruleset.to_sql, dialect, table=table or SOME_TABLE)
        sql, refusal = _code(select(comments=all_code), room) or _code(select(comments=False), room), None
    except ExportError as error:
        if table is not None:
            raise
        # One name or value that the dialect cannot hold is no reason to have no report.
        sql, refusal = None, words.name(str(error))
    return {
        "dialect": dialect,
        "sql": sql,
        "placeholder": None if table else SOME_TABLE,
        "sql_refusal": refusal,
        "yaml": yaml or yaml_with(evidence=False),
        "yaml_evidence": yaml is not None,
        "samples": [sample for sample in context.samples.all if sample.rows],
        "used": names(used),
        "unused": names(unused),
        "options": [
            (words.name(name), _option(value))
            for name, value in sorted(
                ruleset.options.items(), key=lambda item: (isinstance(item[1], list | dict), item[0])
            )
            if value is not None and value not in ([], {}, ())
        ],
    }


def _code(text: str, room: int) -> Markup | None:
    # A browser would turn a bare carriage return into a line feed, and so change a quoted value.
    escaped = html.escape(text, quote=False).replace("\r", "&#13;")
    return Markup(escaped) if len(escaped.encode()) <= room else None


def _option(value: Any) -> str:
    text = Words.name(_spelled(value))
    return text if len(text) <= MOST_OPTION_LETTERS else text[:MOST_OPTION_LETTERS] + "…"


def _spelled(value: Any, inner: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_spelled(own, inner=True)}" for key, own in value.items())
    elif isinstance(value, list | tuple):
        text = ", ".join(_spelled(each, inner=True) for each in value)
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    return f"({text})" if inner else text


def _shareable(ruleset: RuleSet, evidence: bool) -> RuleSet:
    """The same rules without the rivals, or what could describe single rows: cuts, and untested columns."""
    splits = {
        split.id: replace(split, cuts=(), rivals=(), more_rivals=split.more_rivals + len(split.rivals))
        for split in (ruleset.tree.splits if evidence else ())
    }
    tested = {split.column for split in splits.values()} | {column.name for column in ruleset.used_columns}
    columns = tuple(
        replace(column, rare=column.rare and Rare(column.rare.count))
        for column in ruleset.columns
        if column.name in tested
    )
    rules = tuple(
        replace(
            rule,
            conditions=tuple(replace(c, split=c.split and splits.get(c.split.id)) for c in rule.conditions),
        )
        for rule in ruleset.rules
    )
    tree = replace(ruleset.tree, columns=columns, splits=tuple(splits.values()))
    return replace(ruleset, columns=columns, rules=rules, tree=tree)
