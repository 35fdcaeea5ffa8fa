"""No saved file holds a value that few rows share, unless a rule names it. All rows here are synthetic."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.export.rulefile import loads
from rulekit.notices import UnseenCategoryWarning


def named(rules):
    return {value for rule in rules.rules for condition in rule.conditions for value in condition.values}


def outputs(rules):
    return "\n".join([rules.to_yaml(), rules.to_html(), rules.to_sql(), str(rules), rules.tree.to_dot()])


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "email": [f"person{n % 300}@example.org" for n in range(900)],
            "plan": [*random.choice(["basic", "gold"], 888), *(f"bespoke{n}" for n in range(12))],
            "salary": random.normal(50_000, 9_000, 900).round(2),
        }
    )
    bad = (frame["plan"] == "gold") & (frame["salary"] < 52_000)
    return frame.assign(y=np.where(bad ^ (random.random(900) < 0.1), "bad", "good"))


@pytest.mark.parametrize("options", [{}, {"style": "compact"}, {"algorithm": "c45"}, {"include": ["email"]}])
def test_rare_values_are_saved_only_where_a_rule_names_them(people, options):
    rules = rulekit.learn(people, "y", **options)
    assert rules.rules
    text = outputs(rules)
    assert set(re.findall(r"person\d+@example\.org|bespoke\d+", text)) <= named(rules)
    thresholds = {repr(c.threshold) for rule in rules.rules for c in rule.conditions}
    exact = {repr(salary) for salary in people["salary"] if round(salary, 1) != salary}
    assert set(re.findall(r"\d{5}\.\d\d\b", text)) & exact <= thresholds
    assert loads(rules.to_yaml()) == rules


def test_a_tree_counts_the_values_that_it_withholds():
    rows = [("north", "bad")] * 200 + [("south", "good")] * 300
    rows += [(f"village{n}", "bad" if n % 2 else "good") for n in range(6) for _ in range(3)]
    rules = rulekit.learn(pd.DataFrame(rows, columns=["place", "y"]), "y", algorithm="id3", max_rules=1)
    assert set(re.findall(r"village\d", outputs(rules))) <= named(rules)
    assert "a rare value" in str(rules.tree)
    assert loads(rules.to_yaml()) == rules


def test_a_rare_value_keeps_its_rule_and_is_not_called_new(people):
    rules = loads(rulekit.learn(people.drop(columns="email"), "y").to_yaml())
    hidden = sorted(set(people["plan"]) - set(rules.by_name["plan"].categories))
    assert hidden
    with warnings.catch_warnings(action="error"):
        decided = rules.apply(people)["rule"]
    assert [(decided == rule.id).sum() for rule in rules.all_rules] == [rule.rows for rule in rules.all_rules]
    assert not rules.evaluate(people).unseen
    explanation = rules.explain({"plan": hidden[0], "salary": 40_000})
    assert (explanation.values["plan"], explanation.unseen) == (hidden[0], ())
    with pytest.warns(UnseenCategoryWarning, match="platinum"):
        rules.predict({"plan": "platinum", "salary": 40_000})


def test_a_person_with_many_rows_is_not_listed():
    frame = pd.DataFrame({"who": [f"person{n // 12}" for n in range(2400)], "x": np.arange(2400) % 12})
    rules = rulekit.learn(frame.assign(y=frame["x"] > 8), "y", include=["who"])
    assert rules.by_name["who"].rare.count == 200 and "person" not in rules.to_yaml()


@pytest.mark.parametrize("rows", [[12] * 40, [3] * 300 + [20]], ids=["few people", "one busy person"])
def test_a_column_that_no_rule_tests_lists_no_person(rows):
    who = np.repeat([f"person{n}" for n in range(len(rows))], rows)
    frame = pd.DataFrame({"who": who, "x": np.arange(len(who)) % 3})
    rules = rulekit.learn(frame.assign(y=frame["x"] > 1), "y", include=["who"])
    assert rules.by_name["who"].rare.count == len(rows) and not re.search(r"person\d", outputs(rules))


def test_the_common_values_of_a_small_table_stay():
    rows = [("a", "p", "bad"), ("a", "q", "bad"), ("b", "p", "good"), ("b", "q", "good")] * 3
    rules = rulekit.learn(pd.DataFrame(rows, columns=["tested", "other", "y"]), "y")
    assert rules.by_name["other"].categories == ("p", "q")
