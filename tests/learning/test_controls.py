"""The options that steer the default learner, and what must not steer it."""

import os
import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from shared import EXAMPLES, data_set
from tables import groups, mixed, passes

import rulekit
from rulekit.learning.search import sampling

FRAME = mixed(3, rows=1500, n_classes=2, blank=0.05)


def size(rules):
    return sum(len(rule.conditions) for rule in rules.rules)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"weights": "w"}, {"cv": 3}], ids=str)
@pytest.mark.parametrize("rows", [300, 2500])
def test_row_and_column_order_change_nothing(rows, options):
    frame = mixed(rows, rows=rows, n_classes=3, blank=0.1).assign(twin=lambda frame: frame["flag"])
    frame = frame.assign(w=np.random.default_rng(0).uniform(0.1, 3, rows))[
        frame["y"].ne("k0") | (frame.index % 2 == 0)
    ]
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    assert rulekit.learn(shuffled, "y", **options).to_yaml() == rulekit.learn(frame, "y", **options).to_yaml()


def test_a_sample_is_drawn_by_content_and_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 500)
    monkeypatch.setattr(sampling, "RARE_ROWS", 100)
    frame = mixed(0, rows=8000, blank=0).assign(y=lambda frame: (frame["x"] > 2.2) & (frame["flag"] == "on"))
    rules = rulekit.learn(frame, "y", style="compact")
    assert rules.training.accuracy == 1
    assert rulekit.learn(frame[::-1], "y", style="compact") == rules


def test_hash_seed_and_threads_change_nothing():
    script = (
        "import sys, pandas, rulekit; frame = pandas.read_csv(sys.argv[1]);"
        "print(rulekit.learn(pandas.concat([frame] * 4), 'churn', exclude=['customer_id']).to_yaml())"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script, EXAMPLES / "customers.csv"],
            env=os.environ | {"PYTHONHASHSEED": n, "NUMBA_NUM_THREADS": n},
            capture_output=True,
            check=True,
        ).stdout
        for n in ("1", "3")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("unit", [1e-9, 0.37, 1e12])
def test_the_unit_of_a_column_changes_no_decision_unless_thresholds_are_rounded(unit):
    scaled = FRAME.assign(x=FRAME["x"] * unit, tied=FRAME["tied"] * unit)
    pd.testing.assert_frame_equal(
        *(rulekit.learn(frame, "y", threshold="short").apply(frame) for frame in (scaled, FRAME))
    )


@pytest.mark.parametrize("kind", ["numbers", "flags", "categories", "rare", "many classes"])
def test_noise_gives_no_rules(kind):
    empty = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        cells = rng.integers(0, {"flags": 2, "categories": 5, "rare": 3}.get(kind, 10**6), (2000, 20))
        frame = pd.DataFrame(cells.astype(str) if kind == "categories" else cells / 2)
        y = (
            rng.random(2000) < 0.05
            if kind == "rare"
            else rng.integers(0, 5 if kind == "many classes" else 2, 2000)
        )
        empty += not rulekit.learn(frame.assign(y=y), "y").rules
    assert empty >= 19


def test_simplicity_scales_the_size():
    sizes = [size(rulekit.learn(FRAME, "y", simplicity=value)) for value in (0.2, 1, 10)]
    assert sizes[0] > sizes[1] > sizes[2] > 0


@pytest.mark.parametrize("name", ["telco-churn", "segment", "car"])
def test_max_rules_beats_a_list_that_is_cut_off(name):
    frame, target, categorical = data_set(name)
    options = {"categorical": categorical, "style": "compact", "threshold": "short"}
    full, better = rulekit.learn(frame, target, **options), 0
    for limit in (1, 2, 3):
        short = rulekit.learn(frame, target, max_rules=limit, **options)
        rest = np.sum([rule.figures.counts for rule in full.all_rules[limit:]], axis=0)
        cut_off = sum(rule.figures.hits for rule in full.rules[:limit]) + rest.max()
        assert 0 < len(short.rules) <= limit
        assert short.training.hits >= cut_off
        better += short.training.hits > cut_off
    assert better


def test_one_rule_is_the_best_single_rule():
    frame = pd.DataFrame(list(product("abc", "uv")) * 40, columns=["p", "q"])
    frame["y"] = (frame["p"] == "a") | ((frame["p"] == "b") & (frame["q"] == "u"))
    assert rulekit.learn(frame, "y", max_rules=1).training.accuracy == pytest.approx(5 / 6)
    assert not rulekit.learn(frame, "y", max_rules=0).rules


@pytest.mark.parametrize("algorithm", ["grouped", "c45", "id3"])
def test_limits_hold(algorithm):
    shallow = rulekit.learn(FRAME, "y", algorithm=algorithm, max_depth=2)
    assert max(len(rule.conditions) for rule in shallow.rules) <= 2
    assert max(len(split.path) for split in shallow.tree.splits) < 2
    large = rulekit.learn(FRAME.dropna().drop(columns="colour"), "y", algorithm=algorithm, min_cases=100)
    assert min(rule.rows for rule in large.rules) >= 100


@pytest.mark.parametrize("algorithm", ["grouped", "c45", "id3"])
def test_first_split(algorithm):
    rules = rulekit.learn(FRAME, "y", algorithm=algorithm, first_split="flag", cv=2)
    root = rules.tree.splits[0]
    assert (root.column, root.origin, root.rivals[0].reason) == ("flag", "forced", "forced")
    assert rules.rules
    assert all(rule.conditions[0].column == "flag" for rule in rules.rules)


@pytest.mark.parametrize("as_option", [True, False])
def test_ordered_categories_are_cut_in_order(as_option):
    order = ["small", "medium", "large"]
    frame = groups((30, "small", "a"), (30, "medium", "b"), (30, "large", "a"))
    if not as_option:
        frame["x"] = pd.Categorical(frame["x"], order, ordered=True)
    rules = rulekit.learn(frame, "y", ordered={"x": order} if as_option else None)
    assert [branch.test.values for branch in rules.tree.splits[0].branches] == [
        ("small",),
        ("medium", "large"),
    ]
    assert rules.training.accuracy == 1


def test_categorical_numbers_are_grouped():
    frame = groups(*((20, code, "odd" if code % 2 else "even") for code in range(6)))
    [rule] = rulekit.learn(frame, "y", categorical=["x"]).rules
    assert rule.conditions[0].values in ((0, 2, 4), (1, 3, 5))


def test_row_weights_steer_whatever_their_unit():
    frame = groups((60, "A", "good"), (40, "A", "bad"), (100, "B", "good"))
    weights = np.where(frame["y"] == "bad", 4, 1)
    rules = rulekit.learn(frame, "y", weights=weights)
    assert (rules.rules[0].outcome, rules.rules[0].figures.share) == ("bad", 0.4)
    assert rules.rules[0].confidence == pytest.approx(160 / 220, abs=0.03)  # weights describe the population
    pd.testing.assert_frame_equal(
        rulekit.learn(frame, "y", weights=weights * 1024.0).apply(frame), rules.apply(frame)
    )


def test_rows_of_no_weight_are_counted_but_not_learned_from():
    frame = groups((30, 1, "good"), (30, 9, "bad"), (50, 1, "bad"))
    rules = rulekit.learn(frame, "y", weights=[1] * 60 + [0] * 50)
    [rule] = (rule for rule in rules.all_rules if rule.id == rules.apply(frame.head(1))["rule"][0])
    assert (rule.outcome, rule.figures.hits, rule.rows) == ("good", 30, 80)


@pytest.mark.parametrize("style", ["compact", "leaves"])
def test_a_cost_matrix_picks_the_cheapest_class(style):
    frame = groups((50, "A", "low"), (10, "A", "mid"), (40, "A", "high"), (100, "B", "low"))
    costs = {"low": {"high": 9}, "high": {"low": 9}}
    rules = rulekit.learn(frame, "y", costs=costs, style=style, prune=False)
    assert rules.predict(pd.DataFrame({"x": ["A", "B"]})).tolist() == ["mid", "low"]
    assert (
        rulekit.learn(frame, "y", costs=[[0, 9, 1], [9, 0, 1], [1, 1, 0]], style=style, prune=False) == rules
    )


def test_positive_is_the_rarer_of_two_unless_named():
    frame = groups((30, "A", "stay"), (10, "B", "leave"))
    assert rulekit.learn(frame, "y").positive == "leave"
    assert rulekit.learn(frame, "y", positive="stay").positive == "stay"


def test_no_condition_is_idle():
    for rule in rulekit.learn(FRAME, "y").rules:
        assert all(c.effect.rows_without > c.effect.rows for c in rule.conditions)
        assert np.all([passes(c, FRAME) for c in rule.conditions], axis=0).sum() >= rule.rows


def test_rules_pickle():
    rules = rulekit.learn(FRAME, "y")
    assert pickle.loads(pickle.dumps(rules)) == rules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rule": 3}, "no option 'max_rule'. Did you mean 'max_rules'"),
        ({"algorithm": "c4.5"}, "Did you mean 'c45'"),
        ({"min_cases": 0}, "min_cases must be a whole number, 1 or more"),
        ({"simplicity": float("nan")}, "simplicity must be a number above 0"),
        ({"style": "leaves", "max_rules": 3}, "need style compact"),
        ({"first_split": "flags"}, "Did you mean 'flag'"),
        ({"first_split": "flag", "min_cases": 740}, "cannot divide the rows"),
        ({"positive": "k9"}, "positive: 'k9' is not a value of 'y'"),
        ({"class_weight": "even"}, "must be 'balanced'"),
        ({"class_weight": {"k0": -1}}, "numbers of 0 or more"),
        ({"class_weight": {"k0": 0, "k1": 0}}, "Every row has a weight of 0"),
        ({"costs": [[0, 1]]}, "2 x 2 matrix in the order k0, k1"),
        ({"costs": {"k0": {"k0": 5}}}, "less than being right"),
        ({"cv": 1}, "cv must be"),
        ({"cv": 5, "holdout": 0.3}, "one validation"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_options(options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.learn(FRAME, "y", **options)
