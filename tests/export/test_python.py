"""What the Python module has beyond the other exports. test_portable.py holds its answers to rulekit's."""

import random
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from export_engines import in_bare_python
from sql_samples import Sample, rule_set

from rulekit.data.numbers import read_number
from rulekit.data.unreadable import Unreadable
from rulekit.export.python.readers import parse_number
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Figures

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")


def decide_of(ruleset):
    module = {}
    exec(ruleset.to_python(), module)
    return module["decide"]


@pytest.mark.parametrize("named", [False, True])
def test_reasons_and_probabilities_are_those_of_apply(named):
    sample = Sample(3, rows=150)
    ruleset = sample.rules("boolean", count=30)
    figures = Figures.of((3, 4), 0, ruleset.totals)
    *rules, default = (
        replace(rule, figures=rule.figures or figures, name=f"Name {at}" if named and at % 2 else None)
        for at, rule in enumerate(ruleset.all_rules)
    )
    ruleset = replace(ruleset, rules=tuple(rules), default=default)
    expected = ruleset.apply(sample.frame, probabilities=True, reasons=3)
    assert expected.reason_3.notna().any() and expected.reason_2.isna().any()
    answers = in_bare_python(ruleset.to_python(), sample.table.to_pylist(), probabilities=True, reasons=3)
    assert list(answers[0]) == list(expected.columns)
    assert answers == expected.astype(object).where(expected.notna(), None).to_dict("records")


def test_cells_from_pandas_numpy_and_json():
    columns = [
        Column("x", "number"),
        Column("answer", "text", ("No", "Yes")),
        Column("zip", "text", ("007", "12")),
    ]
    tests = [
        Condition("x", "<=", 0.2),
        Condition("answer", "in", values=("Yes",)),
        Condition("zip", "in", values=("007",)),
    ]
    decide = decide_of(rule_set(columns, [((test,), "bad") for test in tests], "good"))
    empty = {"x": pd.NA, "answer": np.nan, "zip": pd.NaT}
    for cells, rule in [
        ({}, "default"),
        ({"x": np.float32(0.2)}, "R1"),
        ({"x": Decimal("0.2")}, "R1"),
        ({"x": np.int64(1)}, "default"),
        ({"answer": True}, "R2"),
        ({"answer": np.False_}, "default"),
        ({"zip": 7}, "R3"),
        ({"zip": "7"}, "default"),
    ]:
        assert decide(empty | cells)["rule"] == rule, cells
    with pytest.raises(ValueError, match="Column 'x' holds 'lots'"):
        decide(empty | {"x": "lots"})
    with pytest.raises(KeyError, match="zip"):
        decide({"x": 0.1, "answer": None})


def test_a_caller_may_change_the_answer():
    decide = decide_of(rule_set([], [], "good"))
    decide({}).clear()
    assert decide({})["rule"] == "default"


def test_text_is_never_read_as_another_number_than_rulekit_reads():
    rng, read = random.Random(0), 0
    pieces = [
        "1",
        "25",
        "300",
        "007",
        ".",
        ",",
        " ",
        "'",
        "-",
        "+",
        "(",
        ")",
        "€",
        "$",
        "%",
        "kg",
        "e2",
        "\xa0",
    ]
    for _ in range(30_000):
        text = "".join(rng.choices(pieces, [6, 6, 9, 2, 4, 4] + [1] * 12, k=rng.randint(1, 5)))
        written = rng.choice([("", "", ""), (".", "", "€"), (",", "", "€"), (",", "%", ""), (".", "kg", "")])
        try:
            number = parse_number(text, *written)
        except ValueError:
            continue
        read += 1
        try:
            assert number == read_number(text, Notation(*(part or None for part in written))), (text, written)
        except Unreadable:
            pytest.fail(f"rulekit refuses {text!r} in {written}")
    assert read > 3000
