"""A rule set as DMN 1.3: one decision, whose table has the first-hit policy."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

from rulekit.export.dmn import feel
from rulekit.export.dmn.diagram import diagram
from rulekit.export.dmn.readers import FUNCTIONS, RESERVED, reading
from rulekit.export.expression import Cell
from rulekit.export.portable import (
    columns_as_tested,
    evidence_lines,
    expressions,
    figures,
    kind_text,
    remarks,
    summaries,
    xml_text,
)
from rulekit.export.wording import printable
from rulekit.io.files import write_whole
from rulekit.model.columns import Column, Value
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice, warn
from rulekit.version import __version__

NAMESPACE = "https://www.omg.org/spec/DMN/20191111/MODEL/"

_TYPES = {"text": "string", "boolean": "boolean", "date": "date", "datetime": "date and time"}


def to_dmn(ruleset: RuleSet, path: str | PathLike[str] | None = None) -> str:
    columns, target = columns_as_tested(ruleset), ruleset.target.name
    names = feel.names([*(column.name for column in columns), target], RESERVED)
    readings = [reading(names[column.name], Cell.of(column)) for column in columns]
    called = list(dict.fromkeys(function for _, calls in readings for function in calls))

    root = Element("definitions", xmlns=NAMESPACE, id="rules", name=names[target])
    root.attrib |= {"namespace": f"urn:rulekit:{quote(names[target])}"}
    root.attrib |= {"exporter": "rulekit", "exporterVersion": __version__}
    inputs = [f"input_{at}" for at in range(1, len(columns) + 1)]
    root.extend(_input(id_, names[column.name], column) for id_, column in zip(inputs, columns, strict=True))

    decision = SubElement(root, "decision", id="decision", name=names[target])
    SubElement(
        decision, "description"
    ).text = f"Rules for {printable(target)}. The first that matches decides."
    SubElement(decision, "variable", name=names[target], typeRef="Any")
    for id_ in inputs:
        requirement = SubElement(decision, "informationRequirement", id=f"decision_needs_{id_}")
        SubElement(requirement, "requiredInput", href=f"#{id_}")
    _require(decision, called)
    decision.append(_table(ruleset, columns, [expression for expression, _ in readings]))
    root.extend(map(_function, _with_callees(called)))
    root.append(diagram(root))

    text = xml_text(root, "DMN")
    for column in columns:
        if names[column.name] != column.name:
            warn(Notice("renamed_input", column.name, {"name": names[column.name]}))
    if path is not None:
        write_whole({path: text})
    return text


def _type(column: Column) -> str:
    return _TYPES.get(column.type, "number")


def _input(id_: str, name: str, column: Column) -> Element:
    """Drools takes a cell that is not of the declared type for null, so only text declares one."""
    element = Element("inputData", id=id_, name=name, label=printable(column.name))
    SubElement(element, "description").text = f"Pass {kind_text(column)}, or null where it is missing."
    SubElement(element, "variable", name=name, typeRef="string" if column.type == "text" else "Any")
    return element


def _require(element: Element, functions: Iterable[str]) -> None:
    for function in functions:
        requirement = SubElement(element, "knowledgeRequirement", id=f"{element.get('id')}_needs_{function}")
        SubElement(requirement, "requiredKnowledge", href=f"#{function}")


def _with_callees(called: Sequence[str]) -> list[str]:
    needed = set(called)
    for name in reversed(FUNCTIONS):  # each calls only earlier ones
        needed.update(FUNCTIONS[name].calls if name in needed else ())
    return [name for name in FUNCTIONS if name in needed]


def _function(name: str) -> Element:
    function = FUNCTIONS[name]
    element = Element("businessKnowledgeModel", id=name, name=name)
    SubElement(element, "description").text = function.description
    SubElement(element, "variable", name=name, typeRef="Any")
    logic = SubElement(element, "encapsulatedLogic")
    SubElement(logic, "formalParameter", name="cell", typeRef="Any")
    _with_text(logic, "literalExpression", function.body)
    _require(element, function.calls)
    return element


def _with_text(parent: Element, tag: str, text: str) -> Element:
    element = SubElement(parent, tag)
    SubElement(element, "text").text = text
    return element


def _table(ruleset: RuleSet, columns: Sequence[Column], readings: Sequence[str]) -> Element:
    table = Element("decisionTable", id="table", hitPolicy="FIRST")
    for column, expression in zip(columns, readings, strict=True):
        clause = SubElement(table, "input", label=printable(column.name))
        _with_text(clause, "inputExpression", expression).set("typeRef", _type(column))
    if not columns:  # engines want an input, even of a table that has only a default
        _with_text(SubElement(table, "input", label="Always"), "inputExpression", "true").set(
            "typeRef", "boolean"
        )

    rules = ruleset.all_rules
    numbers, texts = figures(ruleset), remarks(ruleset)
    outputs: Mapping[str, Sequence[Value | None]] = {
        "prediction": [rule.outcome for rule in rules],
        "rule": [rule.id for rule in rules],
        **numbers,
        **texts,
    }
    for output, name in feel.names(outputs, ()).items():
        kind = (
            _type(ruleset.target) if output == "prediction" else "number" if output in numbers else "string"
        )
        SubElement(table, "output", name=name, typeRef=kind)
    SubElement(table, "annotation", name="Figures")
    SubElement(table, "annotation", name="Evidence")

    for at, (rule, summary) in enumerate(zip(rules, summaries(ruleset), strict=True)):
        row = SubElement(table, "rule", id=f"rule_{at + 1}", label=printable(rule.id))
        entries = {name: feel.unary_tests(own) for name, own in expressions(rule, ruleset).items()}
        for entry in [entries.get(column.name, "-") for column in columns] or ["-"]:
            _with_text(row, "inputEntry", entry)
        for values in outputs.values():
            _with_text(row, "outputEntry", feel.literal(values[at]))
        _with_text(row, "annotationEntry", summary)
        _with_text(row, "annotationEntry", "\n".join(evidence_lines(rule, ruleset)))
    return table
