"""Exported rules, run by the programs that they are for, give each row the rule that rulekit gives it."""

import csv
import math
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache

import export_engines
import pandas as pd
import pytest
from export_engines import ERROR, in_bare_python
from lxml import etree
from shared import EXAMPLES
from sql_samples import AWKWARD, OUTCOMES, Sample, deciding, rule_set

import rulekit
from rulekit.data.values import EXACT_FLOATS, read_cell
from rulekit.errors import ExportError
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import DEFAULT_ID, Condition, Rule

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")


class Format:
    def __init__(self, name, engine, schema=None):
        self.name, self.engine, self.schema = name, engine, schema

    def export(self, ruleset):
        text = getattr(ruleset, f"to_{self.name}")()
        if self.schema is not None:
            self.schema.assertValid(etree.fromstring(text.encode()))
        return text

    def answers(self, ruleset, rows, as_written=True):
        passed = [
            {own.name: self.cell(own, row[own.name], as_written) for own in ruleset.used_columns}
            for row in rows
        ]
        answers = self.engine(self.export(ruleset), passed)
        assert answers != ERROR, self.engine.messages
        return answers

    def answer(self, ruleset, row):
        return (
            self.engine.one(self.export(ruleset), row)
            if self.name == "dmn"
            else self.answers(ruleset, [row])[0]
        )

    def cell(self, column, cell, as_written):
        """As a caller must pass it: JSON has no NaN or infinity, and PMML's inputs have one type each."""
        if self.name != "python" and not as_written and column.type != "text" and isinstance(cell, str):
            cell = read_cell(column, cell)
        if self.name == "pmml" and not as_written and not pd.isna(cell):
            if column.notation.unit == "%":
                return f"{Decimal(str(cell)).scaleb(2):f}%"
            if column.notation.decimal == ",":
                return str(cell).replace(".", ",")
        if self.name == "dmn" and isinstance(cell, float) and not math.isfinite(cell):
            return None if math.isnan(cell) else math.copysign(1e300, cell)
        if self.name == "pmml" and isinstance(cell, datetime):
            clock = (cell.astimezone(UTC) if column.zoned else cell).replace(tzinfo=None)
            return clock.date() if column.type == "date" else clock
        return cell

    def expresses(self, test):
        return not (
            self.name == "pmml" and isinstance(test.threshold, int) and abs(test.threshold) >= EXACT_FLOATS
        )


@pytest.fixture(scope="module", params=["python", "pmml", "dmn"])
def exported(request, tmp_path_factory):
    if request.param == "python":
        yield Format("python", in_bare_python)
    elif request.param == "pmml":
        with export_engines.jpmml() as engine:
            yield Format("pmml", engine, export_engines.pmml_schema())
    else:
        with export_engines.drools(tmp_path_factory.mktemp("drools")) as engine:
            yield Format("dmn", engine, export_engines.dmn_schema())


def mismatches(exported, ruleset, frame):
    rows = frame.to_dict("records")
    return [
        (rule.id, answer, {name: row[name] for name in {test.column for test in rule.conditions}})
        for row, rule, answer in zip(
            rows, deciding(ruleset, frame), exported.answers(ruleset, rows, as_written=False), strict=True
        )
        if answer == ERROR or (answer["rule"], str(answer["prediction"])) not in outcomes_of(rule)
    ]


def outcomes_of(rule):
    """Engines give a date or a very large class as text, and Drools gives 2.0 as 2."""
    return {(rule.id, str(rule.outcome)), (rule.id, str(rule.outcome).removesuffix(".0"))}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(OUTCOMES)))
def test_random_rules_on_awkward_values_and_names(exported, seed, kind):
    sample = Sample(seed, rows=150, notations=seed % 2 == 1)
    ruleset = sample.rules(kind)
    ruleset = replace(
        ruleset, rules=tuple(r for r in ruleset.rules if all(map(exported.expresses, r.conditions)))
    )
    assert len({rule.id for rule in deciding(ruleset, sample.frame)}) > 5
    assert not mismatches(exported, ruleset, sample.frame)


def test_every_test_on_every_value(exported):
    """A second column picks the rule, so that no rule hides another."""
    sample = Sample(11, notations=True)
    picker = Column("picked", "integer")
    for column in sample.columns:
        tests = [
            test for test in sample.every_test() if test.column == column.name and exported.expresses(test)
        ]
        rules = [((Condition("picked", "in", values=(at,)), test), "bad") for at, test in enumerate(tests)]
        values = sample.frame[[column.name]]
        values = values[~values[column.name].map(repr).duplicated()]
        picks = values.merge(pd.DataFrame({"picked": range(len(tests))}), how="cross")
        if exported.name == "dmn":  # it takes a millisecond for each cell of the table
            picks = picks.sample(min(len(picks), 150), random_state=0)
        assert not mismatches(exported, rule_set([column, picker], rules, "good"), picks), column.name


def above(column, threshold):
    gap, high = Condition(column.name, "is missing"), Condition(column.name, ">", threshold)
    return rule_set([column], [Rule("gap", (gap,), "bad"), Rule("high", (high,), "bad")], "good")


def number(**notation):
    return Column("x", "number", notation=Notation(**notation))


def day(**notation):
    return Column("x", "date", notation=Notation(**notation))


TEXT = Column("x", "text", ("Gold", "ΟΔΟΣ", "İzmir", "Café"), notation=Notation(missing=("Unknown",)))
LISTED = [
    Rule("gap", (Condition("x", "is missing"),), "bad"),
    Rule("high", (Condition("x", "in", values=TEXT.categories),), "bad"),
]
ALL, TEXT_READERS = ("python", "pmml", "dmn"), ("python", "dmn")
TRUE = Rule("high", (Condition("x", "in", values=(True,)),), "bad")
JUNE = date(2024, 6, 1)
WRITTEN = [
    (ALL, rule_set([TEXT], LISTED, "good"), {
        "high": [" GOLD\xa0", "gold\r\n", "οδος", "οδοσ", "IZMIR", "CAFE\u0301"],
        "gap": [None, "", " \u3000", " UNKNOWN"],
        "default": ["go ld", "cafe", "n/a", "gold\u2028", "gold \u2028", "gold\x85"],
    }),
    (ALL, above(number(missing=("-999", "none given")), 5.0), {
        "high": [6, "5.5"], "gap": [-999, -999.0, "-999.0", "none given", "", "NA"], "default": [5, "-998"],
        ERROR: ["abc", "5 kg", "1,250"],
    }),
    (ALL, above(number(precision="single"), 0.2), {"default": [0.2, 0.20000000298023224], "high": [0.20000002]}),
    (ALL, above(number(decimal=",", currency="€", missing=("9.999",)), 1000.0), {
        "high": ["1.250", "€1.000,01", "1 250,5 €", "1\u202f250,5\xa0€", 1001],
        "default": ["1,250", "1.000", "-€2.000"], "gap": [" n/a ", "9.999", "9999,0", None],
        ERROR: ["1250.5", "$1.250", "1.25"],
    }),
    (TEXT_READERS, above(number(decimal=","), 1000.0), {"high": [1000.5], "default": [1.25]}),
    (ALL, above(number(decimal=".", unit="%"), 0.143), {
        "high": ["14.31%", "1,000 %"], "default": ["14.3%", "-20%"], ERROR: ["8", "7,1%"],
    }),
    (TEXT_READERS, above(number(decimal=".", unit="%"), 0.07), {"high": [0.08], "default": [0.07]}),
    (TEXT_READERS, above(number(decimal=".", unit="m2"), 50.0), {"high": ["51 m2"], "default": ["49 m2"]}),
    (ALL, above(day(), JUNE), {"high": ["2024-06-02"], "default": [JUNE], "gap": [""], ERROR: ["02/07/2024"]}),
    (("python",), above(day(date_order="dmy", last_year=2030, missing=("01/01/1900",)), JUNE), {
        "high": ["02/06/2024", "01.07.24", "2 Jun 2024", "June 2, 2024", "2024/06/02"],
        "default": ["06/02/2024", "02/06/31", "01/06/2024 11:59 PM"], "gap": ["01/01/1900", date(1900, 1, 1)],
        ERROR: ["06/13/2024", "45000"],
    }),
    (TEXT_READERS, above(Column("x", "datetime", zoned=True), datetime(2024, 6, 1, 12, tzinfo=UTC)), {
        "high": ["2024-06-01 12:00:01", "2024-06-01T08:00:01-04:00"], "default": ["2024-06-01T21:00:00+09:00"],
    }),
    (TEXT_READERS, above(Column("x", "datetime"), datetime(2024, 6, 1, 12)), {
        "high": ["2024-06-01T13:00:00+09:00"], "default": ["2024-06-01T12:00:00-04:00", "2024-06-01"],
    }),
    (TEXT_READERS, rule_set([Column("x", "boolean", (False, True))], [TRUE], "good"), {
        "high": [True, 1, " Yes"], "default": [False, "f", 0.0, None], ERROR: ["perhaps"],
    }),
]  # fmt: skip


@pytest.mark.parametrize(("formats", "ruleset", "cells"), WRITTEN)
def test_a_cell_means_what_it_means_to_rulekit_or_is_an_error(exported, formats, ruleset, cells):
    """A format that is not expected to read a notation must refuse its text."""
    for wanted, listed in cells.items():
        for cell in listed:
            if wanted != ERROR:
                assert ruleset.apply([{"x": cell}]).rule[0] == wanted, cell
            answer = exported.answer(ruleset, {"x": cell})
            allowed = {wanted} if exported.name in formats else {wanted, ERROR}
            assert (answer if answer == ERROR else answer["rule"]) in allowed, cell


def test_limits_as_people_write_them_and_contradictions(exported):
    months = Column("months", "integer", special=(-1, 5))
    from_3, below_7 = Condition("months", ">", 2, limit=3), Condition("months", "<=", 6, limit=7)
    never = (Condition("months", ">", 8), Condition("months", "<=", 8))
    code = (Condition("months", "in", values=(-1, 5)), Condition("months", "not in", values=(5,)))
    ruleset = rule_set([months], [(never, "bad"), ((from_3, below_7), "bad"), (code, "bad")], "good")
    answers = exported.answers(ruleset, [{"months": n} for n in (2, 3, 5, 6, 7, 8, -1, None)])
    assert [answer["rule"] for answer in answers] == [
        *("default", "R2", "default", "R2", "default", "default", "R3", "default")
    ]


def test_names_that_a_language_keeps_for_itself(exported):
    names = ["date", "rule", "in", "row", "fold", "class", "a b", "a-b", "a_b", "a.b", "1", "ﬁ", "fi", "µ"]
    names += ["not sure", "a", "prediction", "float", "cell", "years and months", "duration", "sum", "m²"]
    columns = [Column(name, "integer") for name in names]
    ruleset = rule_set(columns, [((Condition(column.name, ">", 0),), "bad") for column in columns], "good")
    rows = [{other.name: int(other is column) for other in columns} for column in columns]
    answers = exported.answers(ruleset, rows)
    output = "rule_" if exported.name == "pmml" else "rule"  # PMML's outputs give way to its inputs
    assert [answer[output] for answer in answers] == [rule.id for rule in ruleset.rules]


def test_ids_names_notes_and_actions_stay_text(exported):
    column = Column("x", "integer")
    texts = [*AWKWARD, '"""', "<a>&amp;]]>", "# coding: utf-7", "\u202e", '" + "']
    rules = [
        Rule(f"R {text}", (Condition("x", "<=", at),), "bad", name=text, note=text, action=text)
        for at, text in enumerate(texts)
    ]
    answers = exported.answers(rule_set([column], rules, "good"), [{"x": at} for at in range(len(texts) + 1)])
    found = [
        tuple(answer[key] for key in ("rule", "name", "note", "action", "confidence")) for answer in answers
    ]
    assert found == [
        *((f"R {text}", text, text, text, None) for text in texts),
        (DEFAULT_ID, None, None, None, None),
    ]


def test_a_default_alone(exported):
    assert exported.answer(rule_set([], [], "good"), {})["prediction"] == "good"


@cache
def churn():
    customers = rulekit.read_table(EXAMPLES / "customers.csv")
    return rulekit.learn(customers, target="churn"), customers.head(300)


def test_learned_rules_with_their_figures(exported):
    rules, customers = churn()
    rules = replace(rules, rules=(replace(rules.rules[0], stability=0.2), *rules.rules[1:]))
    with (EXAMPLES / "customers.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))[: len(customers)]
    expected, answers = rules.apply(customers, probabilities=True), exported.answers(rules, rows)
    for key in ["prediction", "rule", "confidence"] + ["probability_yes"] * (exported.name != "python"):
        assert [answer[key] for answer in answers] == expected[key].tolist()
    text = exported.export(rules)
    assert text.count("fragile") == 1
    for condition in (condition for rule in rules.rules for condition in rule.conditions):
        assert f"gain {condition.gain:.4f}" in text


def test_what_xml_or_pmml_cannot_hold_is_refused_by_name(tmp_path):
    bell = rule_set(
        [Column("x", "text", ("a\x07",))], [((Condition("x", "in", values=("a\x07",)),), "bad")], "good"
    )
    with pytest.raises(ExportError, match=r"PMML cannot hold the character '\\x07'"):
        bell.to_pmml(tmp_path / "rules.pmml")
    with pytest.raises(ExportError, match="Rule high compares 'id' with 9007199254740993"):
        above(Column("id", "integer"), 2**53 + 1).to_pmml(tmp_path / "rules.pmml")
    with pytest.raises(ExportError, match="empty name"):
        above(Column("", "integer"), 1).to_pmml(tmp_path / "rules.pmml")
    assert not list(tmp_path.iterdir())


def test_a_number_that_pmml_takes_as_text_is_named():
    with pytest.warns(UserWarning, match="takes 'x' as text, written as in learning, such as 12,5%"):
        above(number(decimal=",", unit="%"), 0.5).to_pmml()


def test_a_rule_for_the_other_class_states_its_rate_of_the_positive_one():
    rows = pd.DataFrame({"x": [9] * 200 + [1] * 600, "y": ["bad"] * 60 + ["good"] * 734 + ["bad"] * 6})
    rules = rulekit.learn(rows, "y")
    for text in (rules.to_python(), rules.to_pmml(), rules.to_dmn()):
        assert "R1: y = good, right for 140 of 200 rows" in text
        assert "rate of bad 30.0%" in text


def test_an_input_that_dmn_renames_is_named():
    with pytest.warns(UserWarning, match=r"'price \(\$\)', so pass that column as 'price'"):
        above(Column("price ($)", "number"), 1.0).to_dmn()
