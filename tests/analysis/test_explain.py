"""Explanations of single rows, held against predict."""

import json
from math import inf, nextafter

import pandas as pd
import pytest
from pages import VALUES, customer_rows, customers, random_rows, random_rules, table, textbook, written
from shared import EXAMPLES

import rulekit
from rulekit.errors import DataError
from rulekit.export.rulefile import loads
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")


def changes(explanation):
    return [(change.column, change.value, change.outcome) for change in explanation.changes]


def test_the_text_gives_the_rule_the_values_the_evidence_and_the_changes():
    row = {"age": ">40", "student": "no", "credit_rating": "excellent"}
    said = str(textbook().explain(row))
    for line in (
        "buys_computer = no, by rule R",
        "age is >40 (here: >40)\n      gain 0.2467 (decided), gain ratio 0.1564",
        "credit_rating is excellent (here: excellent)\n      gain 0.9710 (decided)",
        "age: >40 -> 31..40 gives yes",
        "credit_rating: excellent -> fair gives yes",
    ):
        assert line in said
    assert "student:" not in said


@pytest.mark.parametrize("seed", range(6))
def test_changes_are_confirmed_complete_and_smallest(seed):
    rules = random_rules(seed, 8)
    for _, row in random_rows(seed, 8).iterrows():
        explanation = rules.explain(row)
        json.dumps(explanation.to_dict(), allow_nan=False)
        assert explanation.rule.id == rules.apply(row)["rule"].item()
        assert [each.rule for each in explanation.earlier] == list(rules.rules[: len(explanation.earlier)])
        assert all(each.failed for each in explanation.earlier)

        offered = [(c, value) for c in explanation.changes for value in (c.value, *c.others[:3])]
        tried = [(column, value) for column in rules.used_columns for value in VALUES[column.name]]
        edits = [(c.column, value) for c, value in offered] + [(c.name, value) for c, value in tried]
        decided = rules.apply(pd.DataFrame([{**row, name: value} for name, value in edits], dtype=object))
        assert decided["rule"].tolist()[: len(offered)] == [change.rule.id for change, _ in offered]
        assert all(change.outcome != explanation.outcome for change in explanation.changes)

        for (column, value), outcome in zip(tried, decided["prediction"][len(offered) :], strict=True):
            if outcome == explanation.outcome or (column.categories and value not in column.codes):
                continue
            found = [change.value for change in explanation.changes if change.column == column.name]
            own = row[column.name]
            assert found, (column.name, own, value)
            if not column.categories and own is not None and not {own, value} & set(column.special):
                assert any(own < near <= value or value <= near < own for near in found)


def test_a_number_moves_to_the_nearest_value_on_each_side():
    columns = (Column("n", "integer", special=(6,)), Column("x", "number"))
    rules = written(
        [
            Rule("R1", (Condition("n", ">", 5),), "b"),
            Rule("R2", (Condition("n", "<=", 1),), "c"),
            Rule("R3", (Condition("x", ">", 2.5),), "b"),
        ],
        columns,
    )
    explanation = rules.explain({"n": 2, "x": 1.0})
    assert changes(explanation) == [("n", 1, "c"), ("n", 7, "b"), ("x", nextafter(2.5, inf), "b")]
    assert "x: 1 -> just above 2.5 gives b, by R3" in str(explanation)
    assert "R1 needs n >= 6 (except the code 6) (here: 2)" in str(explanation)


def test_a_written_limit_is_offered_as_it_was_written():
    rules = loads("format: 2\ntarget: y\nrules:\n  - {if: {column: x, at_least: 2.5}, then: b}\ndefault: a")
    assert "x: 1 -> 2.5 gives b" in str(rules.explain({"x": 1}))
    assert "x: 3 -> just below 2.5 gives a" in str(rules.explain({"x": 3}))


def test_a_float32_column_moves_by_a_step_that_it_can_tell():
    columns = (Column("x", "number", notation=Notation(precision="single")),)
    rules = written([Rule("R1", (Condition("x", ">", 0.2),), "b")], columns)
    assert "x: 0.1 -> just above 0.2 gives b" in str(rules.explain({"x": 0.1}))


def test_an_ordered_category_moves_to_its_nearest_level():
    sizes = (Column("size", "text", ("S", "M", "L", "XL"), ordered=True),)
    rules = written([Rule("R1", (Condition("size", "in", values=("L", "XL")),), "b")], sizes)
    assert changes(rules.explain({"size": "S"})) == [("size", "L", "b")]


def test_missing_and_unseen_values_are_named():
    rules = rulekit.learn(table((20, 5.0, "good"), (20, None, "bad")), "y")
    assert changes(rules.explain({"x": 5.0})) == [("x", None, "bad")]
    assert [change.outcome for change in rules.explain({"x": None}).changes] == ["good"]
    explanation = rulekit.learn(table((90, "A", "good"), (10, "B", "bad")), "y").explain({"x": "NEW"})
    assert (explanation.outcome, explanation.unseen) == ("good", ("x",))
    assert "x: NEW, never seen in learning -> B gives bad" in str(explanation)


def test_a_default_only_set_has_nothing_to_change():
    said = str(rulekit.learn(table((3, 1, "a")), "y").explain({"x": 1}))
    assert "by the default" in said
    assert "No change to a single column alters the outcome." in said


def test_one_row_is_asked_for():
    with pytest.raises(DataError, match="one row"):
        customers().explain(customer_rows())


def test_the_command_counts_rows_from_one(cli, tmp_path):
    rules, data = tmp_path / "rules.yaml", EXAMPLES / "customers.csv"
    customers().to_yaml(rules)
    expected = customers().explain(customer_rows().iloc[16])
    assert cli("explain", rules, data, "--row", 17).out == f"{expected}\n"
    assert json.loads(cli("explain", rules, data, "--row", 17, "--json").out) == expected.to_dict()
    for wrong in (["--row", 0], ["--row", 10**6], []):
        result = cli("explain", rules, data, *wrong)
        assert result.status == 2
        assert f"from 1 to {len(customer_rows()):,}" in result.err
