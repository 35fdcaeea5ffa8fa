"""Small inputs that break tools of this kind."""

import numpy as np
import pandas as pd
import pytest
from tables import groups

import rulekit
from rulekit.notices import UnseenCategoryWarning
from rulekit.tree.thresholds import between

every_algorithm = pytest.mark.parametrize("algorithm", ["grouped", "c45", "id3"])


def codes(rules):
    return [notice.code for notice in rules.notices]


@every_algorithm
@pytest.mark.parametrize(
    "pair",
    [
        (0.000001, 0.000003),
        (0.3, 0.1 + 0.2),
        (1700000000000001, 1700000000000003),
        (2**62, 2**62 + 1),
        (-(2**63) + 1, 2**63 - 1),
        (0, 1),
        (-np.inf, 0.5),
        (-0.5, np.inf),
        (-np.inf, np.inf),
        (-1.7e308, 1.7e308),
        (5e-324, 1e-323),
        (pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")),
        (pd.Timestamp("2024-01-31 10:00:01", tz="UTC"), pd.Timestamp("2024-01-31 10:00:02", tz="UTC")),
    ],
    ids=str,
)
def test_any_two_values_are_told_apart(pair, algorithm):
    frame = groups((20, pair[0], "good"), (20, pair[1], "bad"))
    rules = rulekit.learn(frame, "y", algorithm=algorithm)
    assert rules.predict(frame).tolist() == frame["y"].tolist()
    assert rules.rules[0].conditions[0].threshold not in (np.inf, -np.inf)


@pytest.mark.parametrize(
    ("low", "high", "kind", "expected"),
    [
        (0.000001, 0.000003, "number", 0.000002),
        (1.7, 1.8, "number", 1.75),
        (29.85, 30.4, "number", 30),
        (-0.4, 0.3, "number", 0),
        (1234.5, 5678.9, "number", 3000),
        (3, 4, "integer", 3),
        (3, 5, "integer", 4),
        (96, 117, "integer", 100),
        (-117, -96, "integer", -100),
    ],
)
def test_a_threshold_is_the_shortest_decimal_in_its_gap(low, high, kind, expected):
    assert between(low, high, kind, "short") == expected


def test_a_small_cut_is_printed_whole():
    assert "2e-06" in repr(rulekit.learn(groups((20, 0.000001, "good"), (20, 0.000003, "bad")), "y"))


@every_algorithm
def test_following_the_printed_rule_by_hand(algorithm):
    rules = rulekit.learn(groups((20, 0, "good"), (20, 1, "bad")), "y", algorithm=algorithm)
    words = " ".join(repr(rules).split())
    assert ("x <= 0" in words and "THEN y = good" in words.split("x <= 0")[1].split("IF")[0]) or (
        "THEN y = bad" in words.split("x >= 1")[1].split("IF")[0]
    )


def test_small_rates_are_told_apart():
    frame = groups((990, "A", "good"), (10, "A", "bad"), (986, "B", "good"), (14, "B", "bad"))
    text = repr(rulekit.learn(frame, "y", algorithm="id3"))
    assert all(shown in text for shown in ("1.0%", "1.4%", "10 of 1,000", "14 of 1,000"))


@every_algorithm
def test_a_missing_value_gets_the_answer_that_the_rules_state(algorithm):
    rules = rulekit.learn(
        groups((33, "A", "good"), (27, "A", "bad"), (40, "B", "bad")), "y", algorithm=algorithm
    )
    stated = next(rule for rule in rules.all_rules if all(c.or_missing for c in rule.conditions))
    assert rules.apply(pd.DataFrame({"x": [None]}))["rule"].tolist() == [stated.id]
    assert stated.outcome == "good" or algorithm == "grouped"


@pytest.mark.parametrize("known", [20, 15, 30])
@pytest.mark.parametrize("labels", [("good", "bad"), ("bad", "good")])
def test_missing_alone(known, labels):
    frame = pd.DataFrame(
        {"income": [*np.linspace(1e4, 9e4, known), *[None] * 20], "y": np.repeat(labels, [known, 20])}
    )
    [rule] = rulekit.learn(frame, "y", style="compact").rules
    assert [(c.column, c.op) for c in rule.conditions] == [("income", "is missing")]
    assert rule.outcome == labels[1]


@every_algorithm
def test_an_unseen_category_goes_with_the_majority_and_is_reported(algorithm):
    rules = rulekit.learn(groups((90, "A", "good"), (10, "B", "bad")), "y", algorithm=algorithm)
    with pytest.warns(UnseenCategoryWarning, match="NEW"):
        assert rules.predict(pd.DataFrame({"x": ["NEW"]})).tolist() == ["good"]


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
@pytest.mark.parametrize("south", [4, 40])
def test_a_value_with_no_rows_at_a_node_gets_that_nodes_class(algorithm, south):
    parts = [
        (30, "N", "a", "yes"),
        (10, "N", "b", "no"),
        (40, "S", "a", "no"),
        (south, "S", "b", "no"),
        (4, "S", "c", "no"),
    ]
    frame = pd.DataFrame(
        [row for count, *row in parts for _ in range(count)], columns=["region", "plan", "y"]
    )
    rules = rulekit.learn(frame, "y", algorithm=algorithm, first_split="region")
    assert rules.predict(pd.DataFrame({"region": ["N"], "plan": ["c"]})).tolist() == ["yes"]
    assert all(rule.rows for rule in rules.rules)


@every_algorithm
def test_special_codes_get_their_own_conditions(algorithm):
    months = [(3, month, "bad" if month <= 3 else "good") for month in range(61)]
    frame = groups(*months, (30, -1, "good"), (30, -9, "bad"))
    rules = rulekit.learn(frame, "y", algorithm=algorithm, special={"x": [-1, -9]})
    assert rules.predict(frame).tolist() == frame["y"].tolist()
    by_id = {rule.id: rule for rule in rules.all_rules}
    for rule in rules.apply(pd.DataFrame({"x": [-1, -9]}))["rule"]:
        assert all(condition.op in ("in", "not in") for condition in by_id[rule].conditions)


@pytest.mark.parametrize("ids", [np.arange(400), [f"C{n}" for n in range(400)]], ids=["numbers", "text"])
def test_an_identifier_is_left_out_and_a_measurement_stays(ids):
    income = np.random.default_rng(0).normal(np.repeat([3e4, 5e4], 200), 5e3)
    frame = pd.DataFrame({"customer_id": ids, "income": income, "y": np.repeat(["bad", "good"], 200)})
    rules = rulekit.learn(frame, "y")
    assert [column.name for column in rules.columns] == ["income"]
    assert "Left out 'customer_id'" in repr(rules)
    assert "customer_id" in rulekit.learn(frame, "y", include=["customer_id"]).by_name


RARE = groups((891, "A", "good"), (9, "A", "bad"), (75, "B", "good"), (25, "B", "bad"))


def test_a_segment_of_a_rare_class_is_shown():
    rules = rulekit.learn(RARE, "y")
    [rule] = rules.rules
    assert (rule.conditions[0].values, rule.outcome, rule.figures.counts) == (("B",), "good", (25, 75))
    assert all(shown in repr(rules) for shown in ("25.0%", "lift 7.35", "class_weight"))


@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"costs": {"bad": {"good": 10}}}])
@every_algorithm
def test_weights_steer_but_real_rows_are_reported(options, algorithm):
    rules = rulekit.learn(RARE, "y", algorithm=algorithm, **options)
    [[prediction, confidence]] = rules.apply(RARE.tail(1))[["prediction", "confidence"]].to_numpy()
    assert (prediction, confidence) == ("bad", pytest.approx(0.25, abs=0.04))
    assert "25 of 100" in repr(rules)


@every_algorithm
@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (groups((5, "a", "good"), (5, "b", "good")), "one_class"),
        (groups((1, "a", "good")), "one_class"),
        (groups((6, "a", "good"), (5, "a", "bad")).assign(empty=np.nan, one=1), "no_columns"),
        (groups((6, "a", "good"), (5, "a", "bad"))[["y"]], "no_columns"),
    ],
)
def test_nothing_to_learn(frame, reason, algorithm):
    rules = rulekit.learn(frame, "y", algorithm=algorithm, cv="auto")
    assert (rules.rules, codes(rules), rules.default.rows) == ((), [reason], len(frame))
    assert set(rules.predict(frame)) == {"good"}


def test_a_leak_is_pointed_out():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 600)
    frame = pd.DataFrame(
        {
            "refund": y * 10 + rng.random(600),
            "status": np.array(list("abc"))[y],
            "age": y + rng.normal(size=600),
            "y": y,
        }
    )
    assert {notice.column for notice in rulekit.learn(frame, "y").notices if notice.code == "leak"} == {
        "refund",
        "status",
    }
    assert "leak" not in codes(rulekit.learn(frame, "y", exclude=["refund", "status"]))


def test_a_tie_is_stated():
    frame = groups((20, "p", "good"), (20, "q", "bad")).assign(twin=lambda frame: frame["x"])
    split = rulekit.learn(frame, "y").rules[0].conditions[0].split
    assert (split.column, split.ties) == ("twin", ("x",))


def test_exclusive_or():
    frame = pd.DataFrame([(a, b, a != b) for a in "01" for b in "01"] * 50, columns=["a", "b", "y"])
    assert rulekit.learn(frame, "y").training.accuracy == 1


def test_a_very_deep_tree(tmp_path):
    frame = pd.DataFrame({"x": np.arange(1501) * 1.5, "y": np.arange(1501) % 2})
    rules = rulekit.learn(frame, "y", algorithm="id3", include=["x"])
    assert max(len(split.path) for split in rules.tree.splits) == 1499
    rules.to_yaml(tmp_path / "rules.yaml")
    assert rulekit.load(tmp_path / "rules.yaml").predict(frame).tolist() == frame["y"].tolist()
    assert "R1501" in rules.to_sql("duckdb")
    assert "</html>" in rules.to_html()


def test_a_compact_rule_lists_no_level_that_cannot_reach_it():
    levels = [2, 5, 10, 25, 50, 100]
    frame = groups(*((20, level, y) for level, y in zip(levels, "aaabbc", strict=True)))
    rules = rulekit.learn(frame, "y", ordered={"x": levels})
    assert {rule.outcome: rule.conditions[0].values for rule in rules.rules} == {"b": (25, 50), "c": (100,)}


def test_a_compact_list_says_why_a_rare_segment_is_not_shown():
    rules = rulekit.learn(RARE, "y", style="compact")
    assert (rules.rules, codes(rules)) == ((), ["no_majority"])
