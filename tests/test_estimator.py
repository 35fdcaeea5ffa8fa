import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import rulekit
from rulekit import RuleClassifier
from rulekit.options import Options
from tests.shared import EXAMPLES


@pytest.fixture(scope="module")
def frame():
    frame = pd.read_csv(EXAMPLES / "customers.csv", parse_dates=["last_login"], nrows=1000)
    assert frame.isna().any(axis=None)
    return frame


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("algorithm", ["grouped", "c45", "id3"])
def test_scikit_learn_checks(algorithm):
    results = check_estimator(RuleClassifier(algorithm=algorithm), on_skip=None)
    assert len(results) > 50
    assert {r["check_name"] for r in results if r["status"] != "passed"} <= {"check_array_api_input"}


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("RuleClassifier", RuleClassifier())


def test_parameters_are_the_options():
    assert RuleClassifier().get_params() == asdict(Options())


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45"}, {"class_weight": {"yes": 3}, "weights": "support_calls"}]
)
def test_the_same_rules_as_learn(frame, options):
    X = frame.drop(columns="churn")
    model = RuleClassifier(**options).fit(X, frame["churn"])
    rules = rulekit.learn(frame, "churn", **options)
    assert model.rules_ == rules and "churn" not in X
    copy = pickle.loads(pickle.dumps(model))
    assert copy.rules_ == rules
    assert copy.predict(X).tolist() == rules.predict(X).tolist()
    assert np.array_equal(copy.predict_proba(X), rules.predict_proba(X)[list(model.classes_)])


def test_pipeline_and_grid_search(frame):
    select = make_column_transformer(
        ("drop", ["customer_id"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(select.set_output(transform="pandas"), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [0, 6]}, scoring="roc_auc", cv=3)
    search.fit(frame.drop(columns="churn"), frame["churn"])
    assert search.best_params_ == {"ruleclassifier__max_rules": 6} and search.best_score_ > 0.75


@pytest.mark.parametrize(
    "convert", [list, lambda rows: np.array(rows, object), lambda rows: pl.DataFrame(rows, orient="row")]
)
def test_rows_of_text_and_numbers(convert):
    rows = [[kind, size] for kind in ("a", "b", None) for size in (1.5, 2.5, 3.5, 4.5)] * 10
    y = [kind == "a" and size > 3 for kind, size in rows]
    model = RuleClassifier().fit(convert(rows), y)
    assert model.predict(convert([["a", 9.0], ["a", 0.0], [None, 9.0]])).tolist() == [True, False, False]


def test_probabilities_follow_classes_whatever_order_the_target_declares():
    X = pd.DataFrame({"x": [0, 1] * 20})
    y = pd.Series(pd.Categorical(["low", "high"] * 20, ["low", "unused", "high"], ordered=True))
    model = RuleClassifier().fit(X, y)
    assert model.classes_.tolist() == ["high", "low"]
    assert model.predict(X[:2]).tolist() == ["low", "high"]
    assert model.predict_proba(X[:2]).round().tolist() == [[0, 1], [1, 0]]


def test_a_whole_sample_weight_repeats_its_row(frame):
    X, y = frame.drop(columns=["churn", "customer_id"])[:300], frame["churn"][:300]
    times = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = RuleClassifier().fit(X, y, sample_weight=times)
    repeated = RuleClassifier().fit(X.loc[X.index.repeat(times)], y.repeat(times))
    assert weighted.rules_.rules and weighted.rules_.all_rules == repeated.rules_.all_rules


def test_fractions_of_a_row_steer():
    X, y = pd.DataFrame({"x": ["a"] * 100 + ["b"] * 100}), np.repeat(["no", "yes", "no"], [60, 40, 100])
    assert RuleClassifier().fit(X, y).predict(X[:1]) == ["no"]
    model = RuleClassifier().fit(X, y, sample_weight=np.where(y == "yes", 0.02, 0.002))
    assert model.predict(X[:1]) == ["yes"]
    with pytest.raises(ValueError, match="not both"):
        RuleClassifier(frequency="x").fit(X, y, sample_weight=np.ones(200))


@pytest.mark.parametrize("kind", [float, int])
def test_above_turns_numbers_into_two_classes(kind):
    X = pd.DataFrame({"size": np.arange(200) % 50})
    price = (X["size"] * 20.5).astype(kind)
    model = RuleClassifier(above=500).fit(X, price)
    assert model.classes_.tolist() == [False, True]
    assert model.predict(X).tolist() == (price > 500).tolist()
    assert (model.predict_proba(X)[:, 1] > 0.5).tolist() == (price > 500).tolist()
    assert model.score(X, price) == model.score(X, price > 500) == 1
