"""The part of a rule file that people write: the rules, the columns and the classes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from rulekit.errors import suggest
from rulekit.export.rulefile.columns import (
    COLUMN_KEYS,
    Usage,
    as_member,
    is_complete,
    read_column,
)
from rulekit.export.rulefile.conditions import TEST_KEYS, THRESHOLD_KEYS, read_tests
from rulekit.export.rulefile.evidence import with_evidence
from rulekit.export.rulefile.syntax import (
    Fields,
    Problem,
    as_fields,
    as_flag,
    as_number,
    as_plain,
    as_text,
    each,
)
from rulekit.export.rulefile.writer import FORMAT
from rulekit.model.columns import Column
from rulekit.model.evidence import Tree
from rulekit.model.ruleset import DEFAULT_ID, REMARKS, Condition, Rule, RuleSet
from rulekit.notices import Notice

FILE_KEYS = (
    *("format", "target", "rules", "default", "classes", "positive", "columns"),
    *("options", "notices", "evidence", "checksum"),
)
DEFAULT_KEYS = ("then", *REMARKS, "kept", "rows", "rate", "confidence", "lift", "fragile")
RULE_KEYS = ("id", "if", *DEFAULT_KEYS)
CONDITION_KEYS = ("column", *TEST_KEYS, "or_missing", "rows", "gain", "gain_ratio", "decided_by", "split")
_HINTS = {
    **dict.fromkeys((">", "greater_than", "more_than", "over"), "Use above."),
    **dict.fromkeys((">=", "min", "from"), "Use at_least."),
    **dict.fromkeys(("<", "less_than", "under"), "Use below."),
    **dict.fromkeys(("<=", "max", "to"), "Use at_most."),
    **dict.fromkeys(("is", "equals", "=", "==", "value"), "Use in: [value]."),
}


def read(document: Any) -> RuleSet:
    top = _checked_format(document).allow(FILE_KEYS)
    version = _version(top)
    if "rules" not in top:
        raise top.problem("rules", "'rules' is missing. List them, or write rules: [] for none.")
    listed = [rule.allow(RULE_KEYS) for rule in top.optional("rules", each(as_fields), ())]
    default = _spelled_out(top, "default", "then", required=True).allow(DEFAULT_KEYS)
    lines = [_condition_lines(rule) for rule in listed]
    target = _read_target(top, [*listed, default])
    columns = _read_columns(top, [line for rule_lines in lines for line in rule_lines], target)

    known: dict[tuple, list[tuple[Condition, Any]]] = {}  # leaf rules repeat the conditions near the root
    rules, claims = [], []
    for rule_id, fields, rule_lines in zip(_read_ids(listed), listed, lines, strict=True):
        cited = []
        for line in rule_lines:
            key = (*line, *map(repr, line.values()))
            cited += known.get(key) or known.setdefault(key, _read_conditions(line, columns))
        conditions, split_ids = zip(*cited, strict=True)
        rules.append(_read_rule(rule_id, conditions, fields, target))
        claims.append(split_ids)

    no_rows = (0,) * len(target.categories or ())
    last = _read_rule(DEFAULT_ID, (), default, target)
    ruleset = RuleSet(
        target,
        tuple(columns.values()),
        tuple(rules),
        last,
        no_rows,
        Tree(target, tuple(columns.values()), no_rows, last.outcome),
        positive=top.optional("positive", partial(as_member, target)),
        options=as_plain(top.optional("options", as_fields)) or {},
        notices=tuple(_read_notices(top.optional("notices", each(as_fields), ()))),
    )
    return with_evidence(ruleset, [*claims, ()], top.optional("evidence", as_fields), version)


def _version(top: Fields) -> int:
    return int(top.read("format", as_number))


def _checked_format(document: Any) -> Fields:
    if not isinstance(document, Fields) or "format" not in document:
        raise Problem(
            1, f"this is not a rule file, which has the keys format: {FORMAT}, target, rules and default."
        )
    version = document.read("format", as_number)
    if version not in range(1, FORMAT + 1):
        remedy = "Upgrade rulekit to open it." if version > FORMAT else f"Write format: {FORMAT}."
        raise document.problem(
            "format", f"this file has format {version}, and this rulekit reads 1 to {FORMAT}. {remedy}"
        )
    return document


def _spelled_out(parent: Fields, key: str, short_for: str, *, required: bool = False) -> Fields:
    """The fields under a key, where `default: no` is short for `default: {then: no}`."""
    node = parent.read(key, lambda node: node) if required else parent.get(key)
    if isinstance(node, Fields):
        return node
    return Fields.at(parent.line_of(key), {} if node is None else {short_for: node})


def _condition_lines(rule: Fields) -> Sequence[Fields]:
    def as_line(node: Any) -> Fields:
        if not isinstance(node, Fields):
            raise ValueError("write each condition like {column: age, at_most: 30}.")
        return node

    if not (lines := rule.optional("if", each(as_line))):
        raise rule.problem("if", "this rule has no conditions. Add one under 'if', or delete the rule.")
    return lines


def _read_target(top: Fields, rules: Sequence[Fields]) -> Column:
    usage = Usage()
    for rule in rules:
        usage.add(rule, ["then"])
    usage.add(top, ["positive"])
    fields = _spelled_out(top, "classes", "categories").allow(COLUMN_KEYS)
    return read_column(top.read("target", as_text), fields, usage, version=_version(top), is_target=True)


def _read_columns(top: Fields, lines: Sequence[Fields], target: Column) -> dict[str, Column]:
    entries: dict[str, Fields] = {}
    for entry in top.optional("columns", each(as_fields), ()):
        name = entry.allow(("name", *COLUMN_KEYS)).read("name", as_text)
        if name in entries:
            raise entry.problem("name", f"the column {name!r} is listed twice. Keep one.")
        entries[name] = entry
    usages: dict[str, Usage] = defaultdict(Usage)
    if not entries or not all(map(is_complete, entries.values())):
        for line in lines:
            usages[line.read("column", as_text)].add(line, ["in", "not_in"], THRESHOLD_KEYS)
    entries = entries or {name: Fields.at(top.line, {}) for name in usages}
    if target.name in entries:
        raise top.problem(
            "target", f"{target.name!r} is the target, so it cannot be a column that rules test."
        )
    return {
        name: read_column(name, entry, usages[name], version=_version(top)) for name, entry in entries.items()
    }


def _read_ids(rules: Sequence[Fields]) -> list[str]:
    """A rule without an id is numbered on from those that have one."""
    ids = [rule.optional("id", as_text) for rule in rules]
    taken = {DEFAULT_ID, ""}
    for rule_id, rule in zip(ids, rules, strict=True):
        if rule_id in taken:
            raise rule.problem(
                "id", f"the id {rule_id!r} cannot be used here. Give each rule one of its own."
            )
        if rule_id is not None:
            taken.add(rule_id)
    free = (name for number in count(len(taken) - 1) if (name := f"R{number}") not in taken)
    return [rule_id or next(free) for rule_id in ids]


def _read_conditions(line: Fields, columns: Mapping[str, Column]) -> list[tuple[Condition, Any]]:
    """Each with the id of the split that it claims to come from."""
    name = line.allow(CONDITION_KEYS, _HINTS).read("column", as_text)
    if name not in columns:
        raise line.problem(
            "column",
            f"there is no column {name!r}. {suggest(name, columns)} If it is new, add it under 'columns'.",
        )
    split_id = line.optional("split", as_number)
    tests = read_tests(line, columns[name])
    return [(Condition(*t.key, limit=t.limit), split_id) for t in tests]


def _read_rule(rule_id: str, conditions: tuple[Condition, ...], fields: Fields, target: Column) -> Rule:
    texts: dict[str, Any] = {key: fields.optional(key, as_text) for key in REMARKS}
    outcome = fields.read("then", partial(as_member, target))
    return Rule(rule_id, conditions, outcome, kept=fields.optional("kept", as_flag, False), **texts)


def _read_notices(entries: Sequence[Fields]) -> Iterator[Notice]:
    for entry in entries:
        entry.allow(("code", "column", "details"))
        details = as_plain(entry.optional("details", as_fields)) or {}
        notice = Notice(entry.read("code", as_text), entry.optional("column", as_text), details)
        # A notice that this version cannot word is no reason to refuse the rules.
        with suppress(KeyError, ValueError, TypeError):
            str(notice)
            yield notice
