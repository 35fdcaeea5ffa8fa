"""Ranked lists, as users ask for them."""

import numpy as np
import pandas as pd
import pytest
from risks import keys, loans, passes, rates, size
from shared import EXAMPLES
from sklearn.metrics import mutual_info_score, roc_auc_score
from tables import groups

import rulekit
from rulekit.errors import OptionError
from rulekit.learning.search.rates import sample
from rulekit.tree import jit

LOANS = loans()


@pytest.fixture(scope="module")
def rules():
    return rulekit.learn(LOANS, "bad")


def bits(labels, sides):
    return mutual_info_score(labels, sides) / np.log(2)


def test_two_classes_are_ranked_and_the_rates_fall(rules):
    assert rules.style == "ranked" and len(rules.rules) >= 3
    assert rates(rules) == sorted(rates(rules), reverse=True)
    expected = [rules.probabilities(rule)[1] for rule in rules.all_rules]
    assert expected == sorted(expected, reverse=True)


def test_it_finds_the_risk_in_few_conditions(rules):
    new = loans(20_000, seed=1)
    assert roc_auc_score(new["bad"] == "yes", rules.predict_proba(new)["yes"]) > 0.78
    assert size(rules) <= 16
    assert {column.name for column in rules.used_columns} == {"income", "debt", "age", "late"}


def test_the_figures_are_scikit_learns(rules):
    assert rules.training.auc == pytest.approx(
        roc_auc_score(LOANS["bad"] == "yes", rules.predict_proba(LOANS)["yes"])
    )
    assert rules.gain == pytest.approx(bits(LOANS["bad"], rules.apply(LOANS)["rule"]))


@pytest.mark.parametrize(
    "options", [{}, {"style": "compact"}, {"budget": 0.15}, {"class_weight": "balanced"}]
)
def test_each_conditions_gain_is_on_its_own_rules_rows(options):
    rules, left = rulekit.learn(LOANS, "bad", **options), LOANS
    assert rules.rules
    for rule in rules.rules:
        rows = left
        for at, condition in enumerate(rule.conditions):
            passing = passes(condition, rows)
            gain = bits(rows["bad"], passing)
            assert (condition.rows, condition.gain) == (len(rows), pytest.approx(gain, abs=1e-9))
            assert condition.gain_ratio == pytest.approx(gain / bits(passing, passing))
            assert condition.split.column == condition.column
            if len({c.column for c in rule.conditions}) == len(rule.conditions):  # a range stays together
                assert all(gain >= bits(rows["bad"], passes(c, rows)) - 1e-9 for c in rule.conditions[at:])
            rows = rows[passing]
        assert rule.rows == len(rows)
        left = left.drop(rows.index)


def test_a_condition_says_whether_the_tree_made_it(rules):
    for condition in (c for rule in rules.rules for c in rule.conditions):
        as_made = condition.key in [branch.test.key for branch in condition.split.branches]
        assert condition.origin == ("tree" if as_made else "moved")


@pytest.mark.parametrize("options", [{}, {"budget": 0.1}, {"weights": "noise_weight"}])
@pytest.mark.parametrize("sampled", [False, True])
def test_order_and_threads_change_nothing(options, sampled, monkeypatch):
    if sampled:
        monkeypatch.setattr(sample, "SAMPLE_ROWS", 1500)
    frame = LOANS.assign(noise_weight=LOANS["age"] % 3 + 0.5) if "weights" in options else LOANS
    first = rulekit.learn(frame, "bad", **options)
    monkeypatch.setattr(jit, "THREADS", 1)
    again = rulekit.learn(frame.sample(frac=1, random_state=1).iloc[:, ::-1], "bad", **options)
    assert keys(again) == keys(first)
    assert [rule.figures for rule in again.all_rules] == [rule.figures for rule in first.all_rules]


@pytest.mark.parametrize("seed", range(4))
def test_the_rates_fall_on_all_the_rows_when_the_search_saw_a_sample(seed, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 600)
    rules = rulekit.learn(loans(6000, seed), "bad", simplicity=0.3, min_cases=30)
    assert rates(rules) == sorted(rates(rules), reverse=True)
    assert min(rule.rows for rule in rules.rules) >= 30


def noise(rng, rows, numbers, categories):
    columns = {f"n{at}": rng.normal(size=rows) for at in range(numbers)}
    columns |= {f"c{at}": rng.choice(list("abcdefg"), rows) for at in range(categories)}
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("rows", "share"), [(150, 0.5), (1000, 0.3), (3000, 0.02)])
def test_pure_noise_gives_no_rules(rows, share):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        rules = rulekit.learn(noise(rng, rows, 6, 4).assign(y=rng.random(rows) < share), "y")
        assert (rules.rules, [notice.code for notice in rules.notices]) == ((), ["no_pattern"])


def test_noise_columns_beside_real_ones_stay_out():
    clean = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = noise(rng, 1000, 18, 12).assign(
            severity=rng.choice(["trivial", "minor", "major", "total"], 1000),
            hobby=[f"h{n}" for n in rng.integers(0, 20, 1000)],
        )
        chance = np.where(
            frame["hobby"].isin(["h1", "h2"]), 0.8, np.where(frame["severity"] == "major", 0.6, 0.07)
        )
        used = {c.name for c in rulekit.learn(frame.assign(y=rng.random(1000) < chance), "y").used_columns}
        assert used >= {"severity", "hobby"}
        clean += len(used) == 2
    assert clean >= 18


@pytest.mark.parametrize("style", ["ranked", "compact"])
def test_confidence_is_what_new_rows_get(style):
    new, stated, counted = loans(30_000, seed=99), [], []
    for seed in range(12):
        rules = rulekit.learn(loans(700, seed), "bad", style=style, class_weight="balanced")
        shares = dict(zip([rule.id for rule in rules.all_rules], rates(rules), strict=True))
        expected = rules.predict_proba(new)["yes"]
        top = expected >= expected.quantile(0.9)
        real = (new["bad"] == "yes")[top].mean()
        stated.append(expected[top].mean() - real)
        counted.append(rules.apply(new)["rule"][top].map(shares).mean() - real)
    assert abs(np.mean(stated)) < min(0.05, np.mean(counted) / 2)


def test_weights_describe_the_population():
    """All the bad rows, and a tenth of the good ones."""
    frame = groups((200, "A", "bad"), (9, "A", "good"), (100, "B", "bad"), (900, "B", "good"))
    rules = rulekit.learn(frame, "y", weights=np.where(frame["y"] == "good", 10, 1), positive="bad")
    [rule] = rules.rules
    assert rule.figures.share == pytest.approx(200 / 209)
    assert rule.confidence == pytest.approx(200 / 290, abs=0.03)


@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"costs": {"yes": {"no": 7}}}])
def test_class_weights_and_costs_only_move_the_line(rules, options):
    steered = rulekit.learn(LOANS, "bad", **options)
    assert keys(steered) == keys(rules)
    assert steered.predict_proba(LOANS).equals(rules.predict_proba(LOANS))
    assert (steered.predict(LOANS) == "yes").sum() > (rules.predict(LOANS) == "yes").sum()


def test_a_threshold_is_the_roundest_that_is_about_as_good():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1000, 3000, 600).round(1)})
    frame["y"] = rng.random(600) < np.where(frame["x"] > 2003.7, 0.85, 0.1)
    [rule] = rulekit.learn(frame, "y").rules
    assert rule.conditions[0].threshold == 2000
    assert rule.rows == passes(rule.conditions[0], frame).sum()
    [exact] = rulekit.learn(frame, "y", threshold="lower").rules
    assert exact.conditions[0].threshold in set(frame["x"])


def test_controls():
    assert len(rulekit.learn(LOANS, "bad", max_rules=2).rules) == 2
    assert size(rulekit.learn(LOANS, "bad", simplicity=8)) < size(rulekit.learn(LOANS, "bad", simplicity=0.5))
    assert {len(rule.conditions) for rule in rulekit.learn(LOANS, "bad", max_depth=1).rules} == {1}
    assert min(rule.rows for rule in rulekit.learn(LOANS, "bad", min_cases=0.08).rules) >= 320
    forced = rulekit.learn(LOANS, "bad", first_split="age").rules
    assert forced and all(rule.conditions[0].column == "age" for rule in forced)


def test_one_class_among_several_is_ranked_against_the_rest():
    frame = LOANS.assign(bad=LOANS["bad"].where(LOANS["bad"] == "yes", LOANS["branch"]))
    rules = rulekit.learn(frame, "bad", style="ranked", positive="yes")
    assert rates(rules) == sorted(rates(rules), reverse=True) and rules.training.auc > 0.79
    assert np.allclose(rules.predict_proba(frame).sum(axis=1), 1)
    with pytest.raises(OptionError, match="positive"):
        rulekit.learn(frame, "bad", style="ranked")


def test_a_teaching_table_gets_rules_that_describe_it():
    rules = rulekit.learn(rulekit.read_table(EXAMPLES / "allelectronics.csv"), "buys_computer")
    assert rules.training.accuracy == 1 and size(rules) <= 5


@pytest.mark.parametrize("style", ["ranked", "compact"])
def test_no_rule_lists_a_level_that_cannot_reach_it(style):
    parts = [(2, 5), (5, 5), (10, 5), (25, 120), (50, 120), (100, 195)]
    frame = groups(*((n, k, y) for k, bad in parts for n, y in ((bad, "bad"), (200 - bad, "good"))))
    rules = rulekit.learn(frame, "y", style=style, ordered={"x": [2, 5, 10, 25, 50, 100]})
    decided = rules.apply(frame)["rule"]
    for rule in rules.rules:
        assert set(rule.conditions[0].values) == set(frame["x"][decided == rule.id])


def test_a_yes_or_no_column_is_worded_plainly():
    frame = groups((80, "yes", "bad"), (20, "yes", "good"), (10, "no", "bad"), (290, "no", "good"))
    [rule] = rulekit.learn(frame, "y").rules
    assert [condition.key for condition in rule.conditions] == [("x", "in", None, ("yes",), False)]


def test_a_lookup_among_many_categories_is_found():
    rng = np.random.default_rng(0)
    product = rng.integers(0, 800, 6000)
    frame = pd.DataFrame({"product": [f"p{n}" for n in product], "y": (rng.random(800) < 0.3)[product]})
    rules = rulekit.learn(frame[:5000], "y", include=["product"])
    assert rules.training.accuracy > 0.99


@pytest.mark.parametrize("rows", [60, 600])
def test_no_rule_or_condition_divides_rows_of_one_class(rows):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=["a", "b", "c"])
        frame["y"] = frame["a"] + frame["b"] + rng.normal(0, 0.3, rows) > 1
        rules = rulekit.learn(frame, "y", simplicity=0.5)
        assert rules.rules and min(rules.gains) > 0
        assert all(c.division.passed[1] for rule in rules.rules for c in rule.conditions)


def test_a_category_of_one_or_two_rows_is_never_named():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        town = np.append(rng.choice(["York", "Leeds", "Hull"], 860), [f"hamlet {n // 2}" for n in range(40)])
        frame = pd.DataFrame({"town": town, "y": rng.random(900) < np.where(town == "York", 0.9, 0.1)})
        for options in ({}, {"budget": 0.35}):
            rules = rulekit.learn(frame, "y", **options).rules
            assert rules and not any(
                "hamlet" in value for rule in rules for c in rule.conditions for value in c.values
            )
