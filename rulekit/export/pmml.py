"""A rule set as PMML 4.4: a RuleSetModel in which the first rule that matches decides."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from os import PathLike
from xml.etree.ElementTree import Element, SubElement

from rulekit.data.values import EXACT_FLOATS
from rulekit.errors import ExportError
from rulekit.export.expression import NO_VALUE, Cell, Compare, Expression, Test
from rulekit.export.portable import (
    WrittenNumber,
    columns_as_tested,
    evidence_lines,
    expressions,
    figures,
    kind_text,
    remarks,
    summaries,
    unused_name,
    xml_text,
)
from rulekit.io.files import write_whole
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.notation import PADDING
from rulekit.model.ruleset import Rule, RuleSet
from rulekit.notices import Notice, warn
from rulekit.version import __version__

NAMESPACE = "http://www.dmg.org/PMML-4_4"
LARGEST_INTEGER = 2**31 - 1  # engines keep PMML's integers in 32 bits, so whole numbers are read as doubles
USUAL_MARKERS = ("", " ", "?", "NA", "N/A", "NaN")  # an engine refuses any other text among numbers or dates

_TYPES = {"text": "string", "boolean": "boolean", "date": "date", "datetime": "dateTime"}
_OPERATORS = {"<=": "lessOrEqual", ">": "greaterThan", "<": "lessThan", ">=": "greaterOrEqual"}
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')  # engines differ on an array's escapes and spaces


def to_pmml(ruleset: RuleSet, path: str | PathLike[str] | None = None) -> str:
    columns, target = columns_as_tested(ruleset), ruleset.target
    if not all(column.name for column in (*columns, target)):
        raise ExportError("A column has an empty name, which PMML does not allow. Name it in the rule file.")
    root = Element("PMML", xmlns=NAMESPACE, version="4.4")
    header = SubElement(
        root, "Header", description=f"Rules for {target.name}. The first that matches decides."
    )
    SubElement(header, "Application", name="rulekit", version=__version__)

    dictionary = SubElement(root, "DataDictionary", numberOfFields=str(len(columns) + 1))
    dictionary.extend(map(_data_field, columns))
    classes = SubElement(
        dictionary, "DataField", name=target.name, optype="categorical", dataType=_outcome_type(target)
    )
    classes.extend(Element("Value", value=_text(label)) for label in ruleset.classes)

    # Inputs, derived fields and outputs share one set of names.
    taken = {target.name, *(column.name for column in columns)}
    fields = {column.name: column.name for column in columns}
    if texts := [cell for cell in map(Cell.of, columns) if _comes_as_text(cell)]:
        transformations = SubElement(root, "TransformationDictionary")
        transformations.extend([_trim_function(), _fold_function()])
        for cell in texts:
            derived = _read_number(cell, taken) if cell.is_numeric else [_compared_text(cell, taken)]
            transformations.extend(derived)
            fields[cell.column] = derived[-1].attrib["name"]

    model = SubElement(root, "RuleSetModel", modelName=target.name, functionName="classification")
    schema = SubElement(model, "MiningSchema")
    schema.extend(Element("MiningField", name=column.name) for column in columns)
    SubElement(schema, "MiningField", name=target.name, usageType="target")
    model.append(_outputs(ruleset, taken))
    rules = SubElement(model, "RuleSet", recordCount=str(sum(ruleset.totals)))
    rules.set("defaultScore", _text(ruleset.default.outcome))
    SubElement(rules, "RuleSelectionMethod", criterion="firstHit")
    # The default is a rule as well, since defaultScore has no id.
    for rule, summary in zip(ruleset.all_rules, summaries(ruleset), strict=True):
        rules.append(_rule(rule, summary, ruleset, fields))

    text = xml_text(root, "PMML")
    for cell in texts:
        if cell.is_numeric:
            warn(Notice("written_numbers", cell.column, {"example": _example(cell)}))
    if path is not None:
        write_whole({path: text})
    return text


def _text(value: Value) -> str:
    if isinstance(value, datetime):  # PMML's times have no zone
        return (value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat()
    return format_value(value)


def _outcome_type(target: Column) -> str:
    if target.type == "integer":
        fits = all(
            isinstance(label, int) and abs(label) <= LARGEST_INTEGER for label in target.categories or ()
        )
        return "integer" if fits else "string"
    return {"boolean": "boolean", "number": "double"}.get(target.type, "string")


def _comes_as_text(cell: Cell) -> bool:
    """An engine reads a numeric input itself. It would take 1.250 for 1.25, and 5 among percentages for 500%."""
    return cell.type == "text" or (
        cell.is_numeric and (cell.notation.decimal == "," or cell.notation.unit == "%")
    )


def _example(cell: Cell) -> str:
    whole = "12" if cell.notation.unit == "%" else "1.250"
    fraction = "" if cell.type == "integer" else f"{cell.notation.decimal or '.'}5"
    return whole + fraction + (cell.notation.unit or "")


def _data_field(column: Column) -> Element:
    """It lists no valid values, so that an engine lets a new category through to the rules."""
    cell = Cell.of(column)
    if cell.is_numeric and _comes_as_text(cell):
        field = Element("DataField", name=column.name, optype="categorical", dataType="string")
        _extend(field, "pass", f"a number as text, written as in learning, such as {_example(cell)}")
        return field
    optype = "continuous" if column.categories is None else "categorical"
    field = Element("DataField", name=column.name, optype=optype, dataType=_TYPES.get(column.type, "double"))
    _extend(field, "pass", kind_text(column).replace(" if it has no zone", ", without a zone"))
    if column.type != "text":
        codes = [*USUAL_MARKERS, *column.notation.missing, *map(_text, cell.missing_values)]
        field.extend(Element("Value", value=code, property="missing") for code in dict.fromkeys(codes))
    return field


def _extend(element: Element, name: str, value: str) -> None:
    SubElement(element, "Extension", extender="rulekit", name=name, value=value)


def _apply(function: str, *arguments: Element | str) -> Element:
    call = Element("Apply", function=function)
    for argument in arguments:
        if isinstance(argument, str):
            SubElement(call, "Constant", dataType="string").text = argument
        else:
            call.append(argument)
    return call


def _field(name: str) -> Element:
    return Element("FieldRef", field=name)


def _text_function(name: str, body: Element) -> Element:
    function = Element("DefineFunction", name=name, optype="categorical", dataType="string")
    SubElement(function, "ParameterField", name="text", optype="categorical", dataType="string")
    function.append(body)
    return function


def _trim_function() -> Element:
    padding = "".join(ascii(space)[1:-1] if space.isascii() else space for space in PADDING)
    return _text_function("trim", _apply("replace", _field("text"), f"^[{padding}]+|[{padding}]+$", ""))


def _fold_function() -> Element:
    """`model.notation.fold`."""
    # Under a Turkish locale, Java would lower I to a dotless ı.
    lowered = _apply("lowercase", _apply("replace", _apply("trim", _field("text")), "[İI]", "i"))
    return _text_function("fold", _apply("replace", lowered, "ς", "σ"))


def _derived(name: str, data_type: str, value: Element, taken: set[str]) -> Element:
    name = unused_name(name, taken)
    taken.add(name)
    optype = "continuous" if data_type == "double" else "categorical"
    field = Element("DerivedField", name=name, optype=optype, dataType=data_type)
    field.append(value)
    return field


def _unless_missing(cell: Cell, value: Element) -> Element:
    """An `if` with no third argument gives a missing value."""
    if cell.missing_texts:
        value = _apply(
            "if", _apply("isNotIn", _apply("fold", _field(cell.column)), *cell.missing_texts), value
        )
    return _apply("if", _apply("isNotMissing", _field(cell.column)), value)


def _compared_text(cell: Cell, taken: set[str]) -> Element:
    """A text column as its tests see it."""
    value = _apply("fold", _field(cell.column)) if cell.folds else _field(cell.column)
    return _derived(f"{cell.column} as compared", "string", _unless_missing(cell, value), taken)


def _read_number(cell: Cell, taken: set[str]) -> list[Element]:
    """Fields that read text by the column's notation. The last is the one to test."""
    mark, whole, clutter = WrittenNumber.of(cell.notation)
    plain = _apply("replace", _apply("trim", _field(cell.column)), clutter, "")
    if mark == ",":
        plain = _apply("replace", plain, ",", ".")
    if cell.notation.unit == "%":  # dividing would round twice: 14.3 / 100 is not 0.143
        plain = _apply("concat", plain, "e-2")
    readable = _apply("matches", _apply("trim", _field(cell.column)), whole)
    # The message is no number, so the engine stops with it.
    text = _apply("if", readable, plain, f"{cell.column} is not written as in learning")
    number = _derived(f"{cell.column} as a number", "double", _unless_missing(cell, text), taken)
    if not cell.missing_values:
        return [number]
    name = number.attrib["name"]
    is_no_code = _apply("isNotIn", _field(name))
    for code in cell.missing_values:
        SubElement(is_no_code, "Constant", dataType="double").text = _text(code)
    known = _apply("if", _apply("isNotMissing", _field(name)), _apply("if", is_no_code, _field(name)))
    return [number, _derived(f"{cell.column} as compared", "double", known, taken)]


def _outputs(ruleset: RuleSet, taken: set[str]) -> Element:
    outputs = Element("Output")

    def add(name: str, data_type: str, feature: str) -> Element:
        name = unused_name(name, taken)
        taken.add(name)
        optype = "continuous" if data_type == "double" else "categorical"
        return SubElement(
            outputs, "OutputField", name=name, optype=optype, dataType=data_type, feature=feature
        )

    add("prediction", _outcome_type(ruleset.target), "predictedValue")
    rule = add("rule", "string", "entityId").attrib["name"]
    ids = [each.id for each in ruleset.all_rules]
    for name, numbers in figures(ruleset).items():
        add(name, "double", "transformedValue").append(_lookup(rule, ids, numbers, "double"))
    for name, texts in remarks(ruleset).items():
        add(name, "string", "transformedValue").append(_lookup(rule, ids, texts, "string"))
    return outputs


def _lookup(field: str, ids: Sequence[str], values: Sequence[Value | None], data_type: str) -> Element:
    """The deciding rule's own value, and a missing one where it has none."""
    if all(value is None for value in values):  # engines refuse an empty table
        return Element("Constant", dataType=data_type, missing="true")
    lookup = Element("MapValues", outputColumn="value", dataType=data_type)
    SubElement(lookup, "FieldColumnPair", field=field, column="rule")
    table = SubElement(lookup, "InlineTable")
    for rule, value in zip(ids, values, strict=True):
        if value is not None:
            row = SubElement(table, "row")
            SubElement(row, "rule").text = rule
            SubElement(row, "value").text = _text(value)
    return lookup


def _rule(rule: Rule, summary: str, ruleset: RuleSet, fields: Mapping[str, str]) -> Element:
    element = Element("SimpleRule", id=rule.id, score=_text(rule.outcome))
    _extend(element, "summary", summary)
    for line in evidence_lines(rule, ruleset):
        _extend(element, "condition", line)
    tested = expressions(rule, ruleset)
    for expression in tested.values():
        _check_precision(rule, expression)
    element.append(_joined("and", [_predicate(fields[name], own) for name, own in tested.items()]))
    if (counted := rule.figures) is not None:
        element.attrib |= {"recordCount": str(counted.rows), "nbCorrect": str(counted.hits)}
        element.set("confidence", _text(counted.confidence))
        for label, count, share in zip(
            ruleset.classes, counted.counts, ruleset.probabilities(rule) or (), strict=True
        ):
            SubElement(
                element,
                "ScoreDistribution",
                value=_text(label),
                recordCount=str(count),
                probability=_text(share),
            )
    return element


def _check_precision(rule: Rule, expression: Expression) -> None:
    for test in expression.tests if expression.cell.type == "integer" else ():
        for value in (test.threshold,) if isinstance(test, Compare) else test.values:
            if (
                isinstance(value, int)
                and abs(value) >= EXACT_FLOATS
                and expression.cell.notation.precision != "single"
            ):
                raise ExportError(
                    f"Rule {rule.id} compares {expression.cell.column!r} with {value}, and PMML cannot tell whole "
                    "numbers of that size from their neighbours. Export DMN or a Python module."
                )


def _joined(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) < 2:
        return predicates[0] if predicates else Element("True" if operator == "and" else "False")
    compound = Element("CompoundPredicate", booleanOperator=operator)
    compound.extend(predicates)
    return compound


def _predicate(field: str, expression: Expression) -> Element:
    """A test of a missing value is neither true nor false, and so does not match."""
    gap = [Element("SimplePredicate", field=field, operator="isMissing")] if expression.passes_missing else []
    if expression.tests == (NO_VALUE,):
        return _joined("or", gap)
    known = Element("SimplePredicate", field=field, operator="isNotMissing")
    tests = [_test(field, test, expression.cell) for test in expression.tests]
    return _joined("or", [*gap, _joined("and", tests or [known])])


def _test(field: str, test: Test, cell: Cell) -> Element:
    if isinstance(test, Compare):
        return Element(
            "SimplePredicate", field=field, operator=_OPERATORS[test.op], value=_text(test.threshold)
        )
    texts = [_text(value) for value in test.values]
    if len(texts) > 1 and cell.type == "text" and all(map(_FITS_AN_ARRAY.fullmatch, texts)):
        among = Element(
            "SimpleSetPredicate", field=field, booleanOperator="isNotIn" if test.negated else "isIn"
        )
        SubElement(among, "Array", type="string", n=str(len(texts))).text = " ".join(
            f'"{text}"' for text in texts
        )
        return among
    operator, joiner = ("notEqual", "and") if test.negated else ("equal", "or")
    return _joined(
        joiner, [Element("SimplePredicate", field=field, operator=operator, value=text) for text in texts]
    )
