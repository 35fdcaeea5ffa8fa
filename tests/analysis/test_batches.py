"""Groups, weights, frequencies, amounts and other names, in frames and files."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulekit
from rulekit.analysis.batches import tally_batches
from rulekit.analysis.request import Request
from rulekit.errors import DataError, OptionError


@pytest.fixture(scope="module")
def frame(loans):
    return loans(3000, 1)


def test_each_group_is_evaluated_as_its_rows_alone_would_be(policy, frame):
    frame = frame.assign(region=frame["region"].mask(frame.index < 50).mask(frame.index > 2900, " NORTH"))
    result = policy.evaluate(frame, by="region")
    assert list(result.groups) == ["east", "north", "south", "(missing)"] and not result.periods
    labels = frame["region"].str.strip().str.lower().fillna("(missing)")
    for label, group in result.groups.items():
        assert group == policy.evaluate(frame[labels == label])
    flagged = (policy.predict(frame) == "yes").groupby(labels).mean()
    assert result.to_frame("groups").set_index("group")["flagged"].to_dict() == pytest.approx(
        flagged.to_dict()
    )
    assert list(policy.evaluate(frame.assign(n=frame["w"] * 5), by="n").groups) == ["5", "10", "15", "20"]


@pytest.mark.parametrize(
    "form", [None, "%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y", "%m/%d/%Y 09:30", "%Y-%m"]
)
def test_dates_group_by_month_however_they_are_written(policy, frame, form):
    frame = frame.sort_values("day")
    expected = frame["day"].dt.strftime("%Y-%m").value_counts().sort_index()
    written = frame.assign(day=frame["day"].dt.strftime(form)) if form else frame
    result = tally_batches(
        policy, [written[:40], written[40:1500], written[1500:]], Request(by="day")
    ).evaluation()
    assert [(label, group.rows) for label, group in result.groups.items()] == list(expected.items())
    assert result.periods


def test_weighted_figures_equal_scikit_learns(policy, frame):
    result, w = policy.evaluate(frame, weights="loss"), frame["loss"]
    actual, flagged = frame["bad"] == "yes", policy.predict(frame) == "yes"
    chance = policy.predict_proba(frame)["yes"]
    assert result.auc == pytest.approx(metrics.roc_auc_score(actual, chance, sample_weight=w))
    assert result.scores.auc == pytest.approx(metrics.roc_auc_score(actual, chance))
    assert result.flagged == pytest.approx(np.average(flagged, weights=w))
    summary = result.summary
    assert summary.precision.share == pytest.approx(metrics.precision_score(actual, flagged, sample_weight=w))
    assert summary.caught.share == pytest.approx(metrics.recall_score(actual, flagged, sample_weight=w))
    assert summary.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(actual, flagged, sample_weight=w)
    )
    assert result.rows == len(frame) and "weighted by loss" in str(result)


def test_a_frequency_is_the_rows_written_out(policy, frame):
    counted = frame.assign(w=frame["w"] - 1, home=frame["home"].mask(frame.index < 30, "boat"))
    options = {"by": "region", "weights": "loss", "amounts": ["loss"]}
    result = policy.evaluate(counted, frequency="w", **options)
    written_out = policy.evaluate(counted.loc[counted.index.repeat(counted["w"])], **options)
    assert result == written_out and result.refreshed() == written_out.refreshed()


def test_amounts_cover_rows_without_a_class(policy, frame):
    frame = frame.assign(
        bad=frame["bad"].mask(frame.index < 500), loss=frame["loss"].mask(frame.index % 7 == 0)
    )
    table = policy.evaluate(frame, amounts="loss").to_frame().set_index("rule")
    expected = frame["loss"].groupby(policy.apply(frame)["rule"]).agg(["sum", "mean"])
    np.testing.assert_allclose(table.loc[expected.index, ["sum_loss", "mean_loss"]], expected)


def test_the_columns_of_learning_are_used_without_being_named(frame):
    rules = rulekit.learn(frame.drop(columns="day"), "bad", frequency="w", amounts=["loss"])
    result = rules.evaluate(frame)
    assert [check.figures.counts for check in result.rules] == [
        rule.figures.counts for rule in rules.all_rules
    ]
    assert result.rules[0].figures.amounts == rules.rules[0].figures.amounts
    assert (
        rules.evaluate(frame, frequency="").rows == rules.evaluate(frame.drop(columns="w")).rows == len(frame)
    )


def test_a_numeric_target_is_cut_as_in_learning(cli, frame, tmp_path):
    frame = frame.assign(loss=frame["loss"] + 900 * frame["arrears"])[["arrears", "loss"]]
    rules = rulekit.learn(frame, "loss", above=2000)
    rules.to_yaml(tmp_path / "rules.yaml")
    frame.to_csv(tmp_path / "new.csv", index=False)
    result = rules.evaluate(frame)
    assert result.scores == rules.training and result.to_dict()["sum_loss"] == frame["loss"].sum()
    assert cli("check", tmp_path / "rules.yaml", tmp_path / "new.csv").out == f"{result}\n"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_with_other_names_gives_the_frames_result(cli, policy, frame, tmp_path, suffix):
    policy.to_yaml(tmp_path / "rules.yaml")
    renamed = frame.rename(columns={"income": "salary", "bad": "outcome"})
    getattr(renamed, f"to_{suffix}")(path := tmp_path / f"new.{suffix}", index=False)
    options = {"by": "day", "weights": "loss", "frequency": "w", "amounts": "loss"}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    flags += [
        "--column",
        "income=salary",
        "--column",
        "bad=outcome",
        "--json",
        "--out",
        tmp_path / "copy.yaml",
    ]
    printed = json.loads(cli("check", tmp_path / "rules.yaml", path, *flags).out)
    expected = policy.evaluate(renamed, columns={"income": "salary", "bad": "outcome"}, **options)
    assert printed == expected.to_dict() | {"failures": []} and expected == policy.evaluate(frame, **options)
    assert rulekit.load(tmp_path / "copy.yaml").rules == expected.refreshed().rules


def test_a_recount_gives_each_condition_its_own_figures(policy, frame):
    recounted = (
        tally_batches(policy, [frame[:1], frame[1:999], frame[999:]], Request(), recount=True)
        .evaluation()
        .refreshed()
    )
    assert recounted == policy.evaluate(frame).refreshed()
    tests = {"<=": pd.Series.le, ">": pd.Series.gt}
    reaching = frame
    for rule in recounted.rules:
        rows = reaching
        for condition in rule.conditions:
            cells = rows[condition.column]
            if condition.op in tests:
                passed = tests[condition.op](cells, condition.threshold)
            else:
                passed = cells.isin(condition.values) == (condition.op in ("in", "is missing"))
            passed = passed.mask(cells.isna(), condition.passes_missing)
            assert condition.rows == len(rows)
            assert condition.gain == pytest.approx(metrics.mutual_info_score(passed, rows["bad"]) / np.log(2))
            rows = rows[passed]
        reaching = reaching.drop(rows.index)
    again = recounted.evaluate(frame)
    assert not again.findings and {check.psi for check in again.columns} == {0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "regoin"}, "no column 'regoin' for by. Did you mean 'region'"),
        ({"by": "income"}, "too many values"),
        ({"by": "doubt"}, "day or the month first"),
        ({"weights": "income"}, "'income' must hold a number, 0 or more.*empty cell"),
        ({"frequency": "negative"}, "a number, 0 or more.*-0.5"),
        ({"weights": "zero"}, "Every weight"),
        ({"amounts": "region"}, "'region'"),
        ({"columns": {"incom": "x"}}, "Did you mean 'income'"),
        ({"columns": {"bad": "y"}}, "no column 'y' for the class"),
        ({"weight": "w"}, "Did you mean 'weights'"),
        ({"by": ["a", "b"]}, "one column"),
    ],
)
def test_bad_options_are_named(policy, frame, options, message):
    with pytest.raises((DataError, OptionError), match=message):
        policy.evaluate(frame.assign(negative=-0.5, zero=0, doubt="01/02/2025"), **options)
