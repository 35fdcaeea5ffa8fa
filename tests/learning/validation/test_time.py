"""Validation on the latest rows, and each rule period by period."""

import numpy as np
import pandas as pd
import pytest
from tables import customers, drifting

import rulekit

FRAME = drifting(0)
LATEST = FRAME["day"] >= "2024-03-01"
MONTHS = FRAME["day"].dt.strftime("%Y-%m")


def labels(rules):
    return [group.label for group in rules.periods.groups]


@pytest.mark.parametrize(
    "day",
    [
        FRAME["day"],
        FRAME["day"] + pd.Timedelta("13h 5min"),
        FRAME["day"].dt.tz_localize("UTC"),
        MONTHS,
        MONTHS.str.replace("-", "").astype(int),
    ],
    ids=["date", "time", "instant", "text", "number"],
)
def test_the_latest_rows_show_that_a_pattern_has_ended(day):
    rules = rulekit.learn(FRAME.assign(day=day), "y", time="day")
    assert (rules.validation.method, rules.validation.rows) == ("time", LATEST.sum())
    assert rules.validation.accuracy < 0.02
    assert sum(rules.totals) == len(FRAME) and "day" not in rules.by_name
    assert "latest" in [notice.code for notice in rules.notices]


def test_each_rule_is_counted_in_each_period():
    rules = rulekit.learn(FRAME, "y", time="day", cv=0)
    assert rules.validation is None and labels(rules) == sorted(set(MONTHS))
    decided = rules.apply(FRAME)["rule"]
    for label, counts in rules.periods.groups:
        for rule, own in zip(rules.all_rules, counts, strict=True):
            classes = FRAME["y"][(label == MONTHS) & (decided == rule.id)]
            assert own == tuple((classes == c).sum() for c in rules.classes)


def test_a_holdout_takes_the_latest_rows():
    rules = rulekit.learn(FRAME, "y", time="day", holdout=0.2)
    assert (sum(rules.totals), rules.validation.rows) == ((~LATEST).sum(), LATEST.sum())
    assert rules.training.accuracy > 0.98 > 0.02 > rules.validation.accuracy


def test_each_fold_learns_from_all_that_came_before_it():
    rules = rulekit.learn(FRAME, "y", time="day", cv=4)
    assert (rules.validation.folds, rules.validation.rows) == (4, (MONTHS >= "2023-09").sum())
    assert [round(ranking.auc) for ranking in rules.validation.rankings] == [1, 1, 1, 0]


def test_a_customer_is_not_scored_by_rules_from_their_own_past():
    learned = [rulekit.learn(customers(seed), "y", time="month", algorithm="id3") for seed in range(3)]
    assert {(rules.validation.rows, rules.validation.design_effect) for rules in learned} == {(300, 2)}
    assert np.mean([rules.validation.accuracy for rules in learned]) < 0.56


def test_rows_with_no_time_are_learned_from_and_not_scored():
    frame = FRAME.assign(day=FRAME["day"].mask(FRAME.index < 100))
    rules = rulekit.learn(frame, "y", time="day")
    assert (labels(rules)[-1], np.sum(rules.periods.groups[-1].counts)) == ("missing", 100)
    assert rules.validation.rows == LATEST[100:].sum()


@pytest.mark.parametrize(
    ("step", "first"),
    [("1min", "2024-01-01 00:00"), ("30min", "2024-01-01"), ("2h", "2024-W01"), ("1D", "2024-01"),
     ("5D", "2024-Q1"), ("30D", "2024")],
)  # fmt: skip
def test_the_length_of_a_period_suits_the_span(step, first):
    frame = FRAME[:300].assign(day=pd.date_range("2024-01-01", periods=300, freq=step))
    found = labels(rulekit.learn(frame, "y", time="day"))
    assert found[0] == first and 3 <= len(found) <= 36


def test_many_numbers_are_shown_in_ranges():
    rules = rulekit.learn(FRAME.assign(day=np.arange(3000)), "y", time="day")
    assert labels(rules)[:2] == ["from 0", "from 250"]


def test_text_needs_an_order():
    frame = FRAME.assign(day=FRAME["day"].dt.strftime("%b"))
    with pytest.raises(rulekit.RulekitError, match="holds text such as 'Apr'.*ordered"):
        rulekit.learn(frame, "y", time="day")
    order = FRAME["day"].sort_values().dt.strftime("%b").unique().tolist()
    assert labels(rulekit.learn(frame, "y", time="day", ordered={"day": order})) == order


def test_too_few_periods():
    with pytest.raises(rulekit.RulekitError, match="at least 2 periods.*'day' has 1"):
        rulekit.learn(FRAME.assign(day=5), "y", time="day")
    with pytest.raises(rulekit.RulekitError, match="Ask for fewer folds"):
        rulekit.learn(FRAME, "y", time="day", cv=10)


def test_a_last_month_with_most_of_the_rows_is_divided():
    days = np.random.default_rng(0).exponential(25, len(FRAME)).clip(0, 150).astype(int)
    rules = rulekit.learn(
        FRAME.assign(day=pd.Timestamp("2024-06-30") - pd.to_timedelta(days, "D")), "y", time="day"
    )
    assert labels(rules)[-1] == "2024-W26"
    assert rules.validation.rows / len(FRAME) == pytest.approx(0.2, abs=0.06)
