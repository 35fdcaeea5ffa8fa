"""A rule set as a Python module that needs only the standard library."""

from contextlib import suppress
from os import PathLike
from typing import Any

import pandas as pd

from rulekit.data.conform import conform_series
from rulekit.export.expression import NO_VALUE, Among, Cell, Compare, Expression
from rulekit.export.portable import (
    columns_as_tested,
    evidence_lines,
    expressions,
    kind_text,
    remarks,
    summaries,
)
from rulekit.export.python.source import WIDTH, assignment, borrowed, comment, filled, literal, variables
from rulekit.export.wording import printable
from rulekit.io.files import write_whole
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.notation import MARKERS
from rulekit.model.ruleset import RuleSet
from rulekit.version import __version__

READERS = {"text": "read_text", "boolean": "read_truth", "date": "read_date", "datetime": "read_time"}

# No text of the user's goes into a docstring: it is only ever a literal or a comment.
DOCSTRING = f'''"""Rules written by rulekit {__version__}. They need Python 3.11 or later, and nothing else.

Call `decide` with a dict that has a key for each of COLUMNS, and None where a value is missing. The rules are in
`matching_rules`, and the first that matches decides. To change one, edit the rule file and export it again.
"""'''

DECIDE = '''def decide(row: Mapping, *, probabilities: bool = False, reasons: int = 0) -> dict:
    """The prediction for a row, the rule that decided it, and that rule's confidence.

    `probabilities` adds each class's probability. `reasons=N` adds reason_1 to reason_N: the first N rules that
    match the row and conclude its outcome, and None where there are fewer.
    """
    matches = matching_rules(row)
    first = next(matches)
    result = RESULTS[first].copy()
    if probabilities:
        result.update(PROBABILITIES[first])
    if reasons:
        *rules, _default = first, *matches
        agreeing = [RESULTS[rule] for rule in rules if RESULTS[rule]["prediction"] == result["prediction"]]
        for n in range(1, reasons + 1):
            reason = agreeing[n - 1] if n <= len(agreeing) else {}
            result[f"reason_{n}"] = reason.get("rule")
            if "name" in result:
                result[f"reason_{n}_name"] = reason.get("name")
    return result'''


def to_python(ruleset: RuleSet, path: str | PathLike[str] | None = None) -> str:
    columns = {column.name: kind_text(column) for column in columns_as_tested(ruleset)}
    own = [
        assignment("COLUMNS", columns),
        DECIDE,
        _matching_rules(ruleset),
        "\n\n".join(
            [assignment("RESULTS", _results(ruleset)), assignment("PROBABILITIES", _probabilities(ruleset))]
        ),
    ]
    imports, constants, functions = borrowed("\n".join(own))
    parts = ["\n\n".join([DOCSTRING, "\n".join(imports), own[0]]), *own[1:]]
    if functions:
        parts += ["\n".join(["# The rest reads cells as rulekit does.", *constants]), *functions]
    text = "\n\n\n".join(parts) + "\n"
    if path is not None:
        write_whole({path: text})
    return text


def _results(ruleset: RuleSet) -> dict[str, dict[str, Any]]:
    texts = remarks(ruleset)
    return {
        rule.id: {"prediction": rule.outcome, "rule": rule.id, "confidence": rule.confidence}
        | {remark: own[at] for remark, own in texts.items()}
        for at, rule in enumerate(ruleset.all_rules)
    }


def _probabilities(ruleset: RuleSet) -> dict[str, dict[str, float | None]]:
    names = [f"probability_{format_value(label)}" for label in ruleset.classes]
    return {
        rule.id: dict(zip(names, ruleset.probabilities(rule) or [None] * len(names), strict=True))
        for rule in ruleset.all_rules
    }


def _matching_rules(ruleset: RuleSet) -> str:
    columns = columns_as_tested(ruleset)
    names = variables(column.name for column in columns)
    lines = [
        "def matching_rules(row: Mapping) -> Iterator[str]:",
        '    """The ids of the rules that a row matches, in order, and last the default\'s."""',
        *(f"    {names[column.name]} = {_reading(column)}" for column in columns),
    ]
    for rule, summary in zip(ruleset.all_rules, summaries(ruleset), strict=True):
        lines += ["", *comment(summary, "    ")]
        if rule.action:
            lines += comment(f"Action: {printable(rule.action)}", "    ")
        for line in evidence_lines(rule, ruleset):
            lines += comment(f"  {line}", "    ")
        tests = [_test(names[name], expression) for name, expression in expressions(rule, ruleset).items()]
        lines += _if(tests) if tests else []
        lines.append(f"{'        ' if tests else '    '}yield {literal(rule.id)}")
    return "\n".join(lines)


def _if(tests: list[str]) -> list[str]:
    if len(line := f"    if {' and '.join(tests)}:") <= WIDTH:
        return [line.replace("\n", " ")]
    lines = ["    if ("]
    for at, test in enumerate(tests):
        first, *rest = filled(f"{'and ' * bool(at)}{test}".split("\n"), WIDTH - 12)
        lines += [f"        {first}", *(f"            {more}" for more in rest)]
    return [*lines, "    ):"]


def _test(name: str, expression: Expression) -> str:
    """A line break stands where a long test may be wrapped. Literals never hold one."""
    tests, passes_missing = expression.tests, expression.passes_missing
    if tests == (NO_VALUE,):
        return f"{name} is None" if passes_missing else "False"
    if not tests:
        return "True" if passes_missing else f"{name} is not None"
    if len(tests) == 1 and isinstance(among := tests[0], Among):
        gap = [None] if passes_missing != among.negated else []
        return _membership(name, [*among.values, *gap], among.negated)
    passed = " and ".join(
        f"{name} {test.op} {literal(test.threshold)}"
        if isinstance(test, Compare)
        else _membership(name, list(test.values), test.negated)
        for test in tests
    )
    if not passes_missing:
        return f"{name} is not None and {passed}"
    return f"({name} is None or {passed if len(tests) == 1 else f'({passed})'})"


def _membership(name: str, values: list[Any], negated: bool) -> str:
    if len(values) == 1:
        sign = ("is not" if negated else "is") if isinstance(values[0], bool) else "!=" if negated else "=="
        return f"{name} {sign} {literal(values[0])}"
    return f"{name} {'not in' if negated else 'in'} {{" + ",\n".join(map(literal, values)) + "}"


def _reading(column: Column) -> str:
    """The call that reads a column's cell, with only the arguments that differ from the usual."""
    cell, notation = Cell.of(column), column.notation
    options: dict[str, Any]
    if cell.type == "text":
        options = {"exact": not cell.folds, "typed": _typed_forms(column)}
    elif cell.is_numeric:
        options = {"whole": cell.type == "integer", "widen": notation.precision == "stored"}
        options |= {"decimal": notation.decimal, "unit": notation.unit, "currency": notation.currency}
    else:
        options = {"zoned": cell.zoned, "order": notation.date_order, "last_year": notation.last_year}
    arguments = ["row", literal(column.name)]
    if cell.type == "text" and cell.missing_texts != ("",):
        arguments.append(f"missing={literal(cell.missing_texts)}")
    elif cell.type != "text":
        codes = (*(text for text in cell.missing_texts if text not in MARKERS), *cell.missing_values)
        options = {"missing": codes, **options}
    arguments += [f"{key}={literal(value)}" for key, value in options.items() if value]
    return f"{READERS.get(cell.type, 'read_number')}({', '.join(arguments)})"


def _typed_forms(column: Column) -> dict[str, Value]:
    """JSON may bring True for the category Yes, and 7 for 007. These are the ones that rulekit would match."""
    categories, numbers = column.categories or (), []
    for category in categories:
        with suppress(ValueError):
            numbers.append(float(str(category)))
    forms = {}
    for cells in ([False, True], numbers):
        codes = conform_series(column, pd.Series(cells)).values.tolist() if cells else []
        for form, code in zip(map(format_value, cells), codes, strict=True):
            if 0 <= code < len(categories) and column.keys.get(column.key(form)) != code:
                forms[form] = categories[code]
    return forms
