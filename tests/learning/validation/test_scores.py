"""Figures on unseen rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tables import mixed

import rulekit
from rulekit.learning.validation import plans
from rulekit.model.metrics import wilson_interval

FRAME = mixed(5, rows=900, n_classes=3, blank=0.05)


def test_validation_happens_only_when_asked_and_changes_no_rule():
    plain, validated = rulekit.learn(FRAME, "y"), rulekit.learn(FRAME, "y", cv=4)
    assert plain.validation is None
    assert tuple(replace(rule, stability=None) for rule in validated.rules) == plain.rules
    assert (validated.validation.method, validated.validation.folds) == ("cv", 4)
    assert tuple(map(sum, validated.validation.confusion)) == plain.totals


def test_cross_validation_sees_through_a_tree_that_memorises():
    noise = FRAME.assign(y=np.random.default_rng(0).integers(0, 2, len(FRAME)))
    rules = rulekit.learn(noise, "y", algorithm="id3", cv=5)
    assert rules.training.accuracy > 0.95
    assert rules.validation.accuracy < 0.56


def test_the_seed_decides_the_folds():
    first, again, other = (rulekit.learn(FRAME, "y", cv=3, seed=seed).validation for seed in (1, 1, 2))
    assert first == again != other


def test_large_data_gets_one_split(monkeypatch):
    monkeypatch.setattr(plans, "LARGE_ROWS", 500)
    rules = rulekit.learn(FRAME, "y", cv="auto")
    assert (rules.validation.method, rules.validation.rows, sum(rules.totals)) == ("split", 180, 900)


def test_holdout_rows_are_not_learned_from():
    rules = rulekit.learn(FRAME, "y", holdout=0.3)
    assert rules.totals == (210, 210, 210)
    assert sum(rule.unseen.rows for rule in rules.all_rules) == rules.validation.rows == 270


def test_test_figures_agree_with_scikit_learn():
    train, test = FRAME[:600], FRAME[600:]
    rules = rulekit.learn(train, "y", test=test)
    applied, scores = rules.apply(test), rules.validation
    actual, predicted = test["y"], applied["prediction"]
    assert scores.accuracy == metrics.accuracy_score(actual, predicted)
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(actual, predicted))
    assert scores.precision == pytest.approx(metrics.precision_score(actual, predicted, average=None))
    assert scores.recall == pytest.approx(metrics.recall_score(actual, predicted, average=None))
    assert scores.baseline == (actual == train["y"].value_counts().idxmax()).mean()
    for rule in rules.all_rules:
        decided = applied["rule"] == rule.id
        assert (rule.unseen.rows, rule.unseen.hits) == (
            decided.sum(),
            (actual[decided] == rule.outcome).sum(),
        )


def test_a_test_class_that_learning_never_saw_is_named():
    with pytest.raises(rulekit.RulekitError, match="such as 'other'"):
        rulekit.learn(FRAME, "y", test=pd.concat([FRAME, FRAME.head(1).assign(y="other")]))


def test_wilson_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_the_folds_may_be_given_as_scikit_learn_gives_them():
    frame = FRAME.assign(y=FRAME["y"].mask(FRAME.index < 50))
    splits = [(np.arange(600), np.arange(600, 900)), (np.arange(300, 900), np.arange(300))]
    alone = [rulekit.learn(frame.iloc[learned], "y", test=frame.iloc[scored]) for learned, scored in splits]
    rules = rulekit.learn(frame, "y", cv=splits)
    assert (rules.validation.rows, rules.options["cv"]) == (550, 2)
    assert rules.validation.hits == sum(own.validation.hits for own in alone)


def test_unseen_rows_have_their_frequencies_weights_and_amounts():
    rng = np.random.default_rng(0)
    frame = FRAME.assign(n=rng.integers(1, 4, 900), w=rng.integers(1, 9, 900), loss=rng.integers(0, 99, 900))
    options = {"frequency": "n", "weights": "w", "amounts": ["loss"]}

    def sums(figures):
        return np.sum(
            [(own.rows, sum(own.weights), own.amounts[0].total) for own in figures], axis=0
        ).tolist()

    whole = [frame["n"].sum(), frame["n"] @ frame["w"], frame["n"] @ frame["loss"]]
    assert sums(rule.unseen for rule in rulekit.learn(frame, "y", test=frame, **options).all_rules) == whole
    rules = rulekit.learn(frame, "y", holdout=0.3, **options).all_rules
    assert sums([rule.unseen for rule in rules] + [rule.figures for rule in rules]) == whole
