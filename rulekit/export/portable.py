"""What the Python module, the workbook, PMML and DMN share: a rule's tests by column, its outputs and its evidence."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from rulekit.errors import ExportError
from rulekit.export.expression import Expression, express
from rulekit.export.wording import (
    bits,
    clause_text,
    condition_evidence,
    outcome_text,
    percent,
    positive_text,
    printable,
)
from rulekit.model.columns import Column, format_value
from rulekit.model.notation import Notation
from rulekit.model.ruleset import REMARKS, Condition, Rule, RuleSet

LISTED_VALUES = 12  # in a comment; the test beside it has them all

_SPACES = " \xa0\u202f"  # spreadsheets group thousands with the two that do not break
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def by_column(rule: Rule) -> dict[str, list[Condition]]:
    conditions: dict[str, list[Condition]] = {}
    for condition in rule.conditions:
        conditions.setdefault(condition.column, []).append(condition)
    return conditions


def expressions(rule: Rule, ruleset: RuleSet) -> dict[str, Expression]:
    """All that a rule asks of each column that it tests."""
    return {name: express(own, ruleset.by_name[name]) for name, own in by_column(rule).items()}


def columns_as_tested(ruleset: RuleSet) -> list[Column]:
    """In the order in which the rules first test them, so that a decision table reads from its top left."""
    names = dict.fromkeys(condition.column for rule in ruleset.rules for condition in rule.conditions)
    return [ruleset.by_name[name] for name in names]


def remarks(ruleset: RuleSet) -> dict[str, list[str | None]]:
    """The names, notes and actions of all the rules, where any rule has one."""
    texts = {remark: [getattr(rule, remark) for rule in ruleset.all_rules] for remark in REMARKS}
    return {remark: own for remark, own in texts.items() if any(own)}


def figures(ruleset: RuleSet) -> dict[str, list[float | None]]:
    """Each rule's confidence and, since ranked rules may all share one outcome, the positive class's probability."""
    outputs = {"confidence": [rule.confidence for rule in ruleset.all_rules]}
    if ruleset.positive is not None:
        code = ruleset.target.codes[ruleset.positive]
        shares = [ruleset.probabilities(rule) for rule in ruleset.all_rules]
        outputs[f"probability_{format_value(ruleset.positive)}"] = [
            None if own is None else own[code] for own in shares
        ]
    return outputs


def marks(rule: Rule) -> list[str]:
    found = [f"fragile: found again in {rule.stability:.0%} of folds"] if rule.fragile else []
    return [*found, "kept as written"] if rule.kept else found


def summaries(ruleset: RuleSet) -> list[str]:
    """A line on each rule: what it concludes, and how well."""
    gains: Sequence[float | None] = ruleset.gains or [None] * len(ruleset.rules)
    lines = []
    for rule, gain in zip(ruleset.all_rules, [*gains, None], strict=True):
        parts = [outcome_text(ruleset.target, rule.outcome)]
        if rule.figures is not None:
            parts.append(f"right for {rule.figures.hits:,} of {rule.figures.rows:,} rows")
            parts.append(f"confidence {percent(rule.confidence)}")
            if ruleset.positive is not None and rule.outcome != ruleset.positive and rule.figures.rows:
                # Ranked rules may all conclude the other class, and then only this rate tells them apart.
                positives = rule.figures.counts[ruleset.target.codes[ruleset.positive]]
                parts.append(f"rate of {positive_text(ruleset)} {percent(positives / rule.figures.rows)}")
        if gain is not None:
            parts.append(f"adds {bits(gain)} bits")
        title = rule.id if rule.name is None else f"{rule.id} ({rule.name})"
        lines.append(f"{printable(title)}: {', '.join([*parts, *marks(rule)])}")
    return lines


def evidence_lines(rule: Rule, ruleset: RuleSet) -> list[str]:
    """A line on each condition, with its gain and gain ratio."""
    return [
        f"{clause_text([each], ruleset.by_name[each.column], LISTED_VALUES)}: {condition_evidence(each)}"
        for each in rule.conditions
    ]


def kind_text(column: Column) -> str:
    """What a caller should pass for a column."""
    if column.type in ("integer", "number"):
        unit = column.notation.unit or column.notation.currency
        return "a number" + (
            ", with 5% as 0.05" if unit == "%" else f", in {printable(unit)}" if unit else ""
        )
    if column.type == "datetime":
        return "a date and time" + (", in UTC if it has no zone" if column.zoned else "")
    return {"text": "text", "boolean": "true or false", "date": "a date"}[column.type]


class WrittenNumber(NamedTuple):
    """Regular expressions for a number in a notation, in the syntax that PMML and DMN share."""

    mark: str  # the decimal mark
    whole: str  # matches a trimmed cell that can be read
    clutter: str  # matches all in such a cell but its sign, digits and mark

    @classmethod
    def of(cls, notation: Notation) -> "WrittenNumber":
        mark = notation.decimal or "."
        other_mark = {".": ",", ",": ".", None: ""}[notation.decimal]
        money = f"({_verbatim(notation.currency)})?" if notation.currency else ""
        unit = _verbatim(notation.unit) if notation.unit else ""
        digits = f"([0-9]+|[1-9][0-9]?[0-9]?([{other_mark}'{_SPACES}][0-9]{{3}})+)([{mark}][0-9]+)?"
        whole = f"^(-?{money}|{money}-)[{_SPACES}]?{digits}[{_SPACES}]?{unit or money}$"
        other = f"[^-0-9{mark}]"
        return cls(mark, whole, f"{unit}$|{other}" if unit else other)  # a unit may hold digits, as m2 does


def _verbatim(text: str) -> str:
    return re.sub(r"[\\|.?*+(){}$^\[\]]", r"\\\g<0>", text)


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def xml_text(root: ElementTree.Element, language: str) -> str:
    """A whole document. XML has no way to write most control characters, so text that holds one is refused."""
    for element in root.iter():
        for text in (element.text or "", *element.attrib.values()):
            if found := _NOT_XML.search(text):
                raise ExportError(
                    f"{language} cannot hold the character {found[0]!r} in {text[:80]!r}. "
                    "Remove it from the table or the rule file, or export a Python module."
                )
    ElementTree.indent(root)
    # A parser would turn a bare carriage return into a line feed.
    body = ElementTree.tostring(root, encoding="unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
