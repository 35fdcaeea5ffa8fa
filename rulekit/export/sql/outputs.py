"""The columns that the SQL adds, each looked up from the rule that decides, or from a rule that supports it."""

import re
from collections.abc import Callable, Mapping, Sequence

from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import concatenated, indented, listing, literal
from rulekit.model.columns import Value, format_value
from rulekit.model.ruleset import REMARKS, Rule, RuleSet

Pick = Callable[[Rule], Value | None]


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


def lookup(ruleset: RuleSet, dialect: Dialect, key: str, pick: Pick, rule_id: str) -> str:
    """An output, from the id of the rule that decided."""
    if key == "rule":
        return rule_id
    otherwise = pick(ruleset.default)
    values = {rule.id: value for rule in ruleset.rules if (value := pick(rule)) != otherwise}
    if not values:
        return constant(otherwise, key, dialect)
    subject, item = _by_id(ruleset, dialect, rule_id)
    return _switch(subject, {item(id_): value for id_, value in values.items()}, otherwise, dialect)


def constant(value: Value | None, key: str, dialect: Dialect) -> str:
    if value is None and dialect.types_null:
        is_figure = key.startswith(("confidence", "probability_"))
        return (dialect.number if is_figure else dialect.text).format(x="NULL")
    return comparable(literal(value, dialect), [value], dialect)


def comparable(sql: str, values: Sequence[Value | None], dialect: Dialect) -> str:
    """An output that gives these values, in a form that the user's own queries can compare."""
    if all(
        value.isascii() and value.isprintable() and "\\" not in value
        for value in values
        if isinstance(value, str)
    ):
        return sql
    return dialect.text_output.format(x=sql)


def supporters(ruleset: RuleSet, dialect: Dialect, rule_id: str, matches: Callable[[Rule], str]) -> str:
    """Text that holds the number of each rule that matches a row and concludes its outcome, in order."""
    by_outcome: dict[Value, list[Rule]] = {}
    for rule in ruleset.rules:
        by_outcome.setdefault(rule.outcome, []).append(rule)
    numbers, (subject, item) = _numbers(ruleset), _by_id(ruleset, dialect, rule_id)
    arms = []
    for rules in by_outcome.values():
        pieces = [f"CASE WHEN {matches(rule)} THEN '{numbers[rule.id]}' ELSE '' END" for rule in rules]
        found = concatenated(pieces, dialect, between="\n  ")
        arms.append(f"WHEN {subject} IN ({listing(item(rule.id) for rule in rules)})\nTHEN {found}")
    return "CASE\n" + indented("\n".join(arms)) + "\nEND"


def reason_keys(ruleset: RuleSet, reasons: int) -> list[str]:
    suffixes = ["", "_name"] if any(rule.name for rule in ruleset.rules) else [""]
    return [f"reason_{place}{suffix}" for place in range(1, reasons + 1) for suffix in suffixes]


def reason(ruleset: RuleSet, dialect: Dialect, key: str, rule_id: str, supporting: str | None) -> str:
    """One of `reason_keys`. `supporting` is the result of `supporters`, or None if no rule has a second."""
    place = int(key.split("_")[1])
    # A rule cannot be a row's third reason unless two with its outcome stand before it.
    values, before = {}, dict.fromkeys(ruleset.classes, 0)
    for rule in ruleset.rules:
        before[rule.outcome] += 1
        if before[rule.outcome] >= place and (value := rule.name if key.endswith("_name") else rule.id):
            values[rule.id] = value
    if not values or (place > 1 and supporting is None):
        return constant(None, key, dialect)
    if place == 1:
        subject, item = _by_id(ruleset, dialect, rule_id)
        return _switch(subject, {item(id_): value for id_, value in values.items()}, None, dialect)
    numbers, width = _numbers(ruleset), len(str(len(ruleset.rules)))
    subject = f"{dialect.substring}({supporting}, {(place - 1) * width + 1}, {width})"
    return _switch(subject, {f"'{numbers[id_]}'": value for id_, value in values.items()}, None, dialect)


def _numbers(ruleset: RuleSet) -> dict[str, str]:
    """Each rule's place in the list, all in as many digits."""
    width = len(str(len(ruleset.rules)))
    return {rule.id: f"{place:0{width}}" for place, rule in enumerate(ruleset.rules, 1)}


def _by_id(ruleset: RuleSet, dialect: Dialect, rule_id: str) -> tuple[str, Callable[[str], str]]:
    """The two sides of a comparison of rule ids. It is exact where a collation could confuse two of them."""
    ids = [rule.id for rule in ruleset.all_rules]
    if len({*map(str.lower, ids)}) == len(ids) and re.fullmatch(r"\w*", "".join(ids), re.ASCII):
        return rule_id, lambda id_: literal(id_, dialect)
    exact = dialect.key.format(x=dialect.text.format(x=rule_id))
    return exact, lambda id_: dialect.text_item.format(v=literal(id_, dialect))


def _switch(
    subject: str, values: Mapping[str, Value | None], otherwise: Value | None, dialect: Dialect
) -> str:
    lines = [f"WHEN {item} THEN {literal(value, dialect)}" for item, value in values.items()]
    if otherwise is not None:
        lines.append(f"ELSE {literal(otherwise, dialect)}")
    sql = f"CASE {subject}\n" + indented("\n".join(lines)) + "\nEND"
    return comparable(sql, [*values.values(), otherwise], dialect)
