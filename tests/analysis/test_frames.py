"""Scoring frames."""

import re
import warnings
from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from shared import EXAMPLES

import rulekit
from rulekit.errors import DataError, OptionError
from rulekit.notices import RulekitWarning, UnseenCategoryWarning


def two_sided(low, high, classes=("good", "bad"), **options):
    """Rules that tell two values of x apart."""
    frame = pd.DataFrame({"x": [low] * 20 + [high] * 10, "y": pd.Series(classes).repeat([20, 10]).array})
    return rulekit.learn(frame, "y", algorithm="c45", **options)


def scored(rules, values, dtype=None):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return rules.predict(pd.DataFrame({"x": pd.Series(values, dtype=dtype)})).tolist()


@pytest.fixture(scope="module")
def customers():
    frame = rulekit.read_table(EXAMPLES / "customers.csv")
    return frame, rulekit.learn(frame, "churn")


@pytest.mark.parametrize(
    "classes",
    [
        pd.Series([True, False]),
        pd.Series([7, 0]),
        pd.Series([1.0, 0.0]),
        pd.Series([0.5, 2.0]),
        pd.Series(["1", "0"]),
        pd.Series(pd.Categorical(["lo", "hi"], ["lo", "mid", "hi"], ordered=True)),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_predictions_have_the_frames_index_and_the_targets_type(classes):
    frame = pd.DataFrame({"x": ["a", "b"]}, ["k", "k"])
    predicted = two_sided("a", "b", classes).predict(frame)
    pd.testing.assert_series_equal(predicted, classes.set_axis(frame.index).rename("y"))


def test_apply_and_probabilities_agree_with_the_rules_figures(customers):
    frame, rules = customers
    applied, shares = rules.apply(frame), rules.predict_proba(frame)
    assert list(applied.columns) == ["prediction", "rule", "confidence"]
    assert applied["prediction"].tolist() == rules.predict(frame).tolist()
    assert applied["rule"].value_counts().to_dict() == {rule.id: rule.rows for rule in rules.all_rules}
    actual = (frame["churn"] == "yes").groupby(applied["rule"]).transform("mean")
    np.testing.assert_allclose(shares["yes"], actual, atol=0.1)
    estimates = {rule.id: rule.figures.estimate[1] for rule in rules.all_rules}
    np.testing.assert_array_equal(shares["yes"], applied["rule"].map(estimates))
    both = rules.apply(frame, probabilities=True)
    assert list(both.columns[3:]) == ["probability_no", "probability_yes"]
    np.testing.assert_array_equal(both.iloc[:, 3:], shares)
    np.testing.assert_allclose(shares.max(axis=1), applied["confidence"])


def test_every_form_of_the_same_rows_scores_alike(customers):
    frame, rules = customers
    expected = rules.predict(frame).tolist()
    plain = pd.read_csv(EXAMPLES / "customers.csv")  # dates as text, whole numbers with gaps as floats
    forms = [
        frame.iloc[:, ::-1].assign(extra=1),
        plain,
        plain.astype(object),
        plain.astype("category"),
        pd.read_csv(EXAMPLES / "customers.csv", dtype=str, keep_default_na=False),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
    ]
    for form in forms:
        assert rules.predict(form).tolist() == expected
    for row in range(10):
        assert rules.predict(frame.iloc[row]).to_dict() == {row: expected[row]}
        assert rules.predict(frame.iloc[row].to_dict()).tolist() == [expected[row]]
    assert rules.apply(frame.iloc[:0]).shape == (0, 3)


def test_an_absent_column_is_named_with_the_nearest(customers):
    frame, rules = customers
    with pytest.raises(DataError, match="need the column 'contract'.*Did you mean 'Contracts'"):
        rules.predict(frame.rename(columns={"contract": "Contracts"}))


def test_unseen_categories_are_reported_but_other_spellings_are_not():
    with pytest.warns(UnseenCategoryWarning, match="'x', 2 of the rows .*: 'NEW'") as caught:
        predicted = two_sided("A", "B").predict(pd.DataFrame({"x": ["NEW", "B", "b", "NEW", None]}))
    assert predicted.tolist() == ["good", "bad", "bad", "good", "good"]
    assert caught[0].filename == __file__


def test_categories_that_another_reader_retyped_still_match():
    assert scored(two_sided("007", "010"), [10, 7]) == ["bad", "good"]
    assert scored(two_sided("No", "Yes"), [True, False]) == ["bad", "good"]
    assert scored(two_sided(1, 2, categorical="x"), ["2", "1", "NA"]) == ["bad", "good", "good"]
    assert scored(two_sided(1, 2, categorical="x"), [2.0, np.nan]) == ["bad", "good"]
    assert (
        scored(two_sided(False, True), [1, 0])
        == scored(two_sided(False, True), ["TRUE", "f"])
        == ["bad", "good"]
    )


def test_numbers_compare_exactly():
    assert scored(two_sided(2**60, 2**60 + 1), [2**60, 2**60 + 1, None], "Int64") == ["good", "bad", "good"]
    assert scored(two_sided(0, 1), [-0.5, 1.5, np.inf]) == ["good", "bad", "bad"]
    assert scored(two_sided(0, 10), [10, "0", " ", "NA", None, "10"], object) == ["bad", *["good"] * 4, "bad"]


def test_dates_and_times_meet_on_the_columns_scale():
    by_day = two_sided(date(2024, 1, 1), date(2024, 1, 2))
    assert scored(by_day, [datetime(2024, 1, 1, 23, 59), datetime(2024, 1, 2)]) == ["good", "bad"]
    assert scored(by_day, [date(2024, 1, 2), None], "date32[pyarrow]") == ["bad", "good"]
    for dtype in (None, object):
        assert scored(by_day, [pd.Timestamp("2024-01-02 01:00+09:00")], dtype) == ["bad"]
    by_instant = two_sided(pd.Timestamp("2024-01-01 10:00Z"), pd.Timestamp("2024-01-01 12:00Z"))
    assert scored(by_instant, ["2024-01-01T12:00+02:00", "2024-01-01 12:00"]) == ["good", "bad"]


@pytest.mark.parametrize(
    ("values", "message"),
    [(["3", "many"], "'x' holds 'many', which is not a number"), ([date(2024, 1, 1)], "'x' holds dates")],
)
def test_values_of_another_type_are_refused(values, message):
    with pytest.raises(DataError, match=message):
        scored(two_sided(0, 10), values)


def test_reasons_are_the_first_rules_that_match_and_agree(customers, monkeypatch):
    monkeypatch.setattr("rulekit.model.scoring.BLOCK_ROWS", 1500)
    frame, rules = customers
    rules = replace(rules, rules=(replace(rules.rules[0], name="First"), *rules.rules[1:]))
    applied = rules.apply(frame, reasons=3)
    alone = {rule: replace(rules, rules=(rule,)).apply(frame)["rule"].to_numpy() for rule in rules.rules}
    expected = [
        [rule.id for rule, ids in alone.items() if ids[row] == rule.id and rule.outcome == outcome][:3]
        for row, outcome in enumerate(applied["prediction"])
    ]
    given = applied[["reason_1", "reason_2", "reason_3"]].to_numpy()
    assert [[reason for reason in row if pd.notna(reason)] for row in given] == expected
    assert {len(reasons) for reasons in expected} == {0, 1, 2, 3}
    assert applied["reason_1_name"].notna().equals(applied["rule"] == rules.rules[0].id)
    with pytest.raises(OptionError, match="reasons must be a whole number"):
        rules.apply(frame, reasons=-1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda income: None, "'income' has no value in any of the 400 rows"),
        (
            lambda income: income.mask(income.index < 160),
            r"no value in 4\d% of the rows, against 3% in learning",
        ),
        (lambda income: income * 12, r"'income' is above \d+ in 9\d% .* Check its unit"),
        (lambda income: income / 1000, r"'income' is at most \d+ in 100%"),
    ],
)
def test_a_tested_column_that_has_changed_gets_a_notice(cli, policy, loans, tmp_path, change, message):
    frame = loans(400, 1)
    frame["income"] = change(frame["income"])
    for score in (policy.predict, policy.apply):
        with pytest.warns(RulekitWarning, match=message):
            score(frame)
    policy.to_yaml(tmp_path / "rules.yaml")
    frame.to_csv(tmp_path / "new.csv", index=False)
    assert re.search(message, cli("predict", tmp_path / "rules.yaml", tmp_path / "new.csv").err)


@pytest.mark.filterwarnings("error")
def test_ordinary_batches_and_single_odd_rows_get_no_notice(policy, loans):
    for seed, rows in enumerate([1, 5, 20, 100, 1000] * 8, 1):
        policy.predict(loans(rows, seed))
    policy.predict({"income": None, "arrears": 99, "home": None})


def test_the_example_is_what_its_generator_writes():
    script = {"__name__": "example"}
    exec((EXAMPLES / "make_customers.py").read_text(), script)
    written = script["make_customers"]().to_csv(index=False, float_format="%.2f", lineterminator="\n")
    assert written == (EXAMPLES / "customers.csv").read_text()
