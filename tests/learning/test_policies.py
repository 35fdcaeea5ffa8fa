"""Budgets, least precisions, kept rules, rules to start from, directions and steps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from risks import keys, loans, passes, size
from tables import groups

import rulekit
from rulekit.errors import OptionError
from rulekit.learning.search.rates import sample

LOANS = loans()
NEW = loans(20_000, seed=1)

EXISTING = """\
format: 2
target: bad
rules:
  - id: K1
    name: Arrears
    action: Decline
    if: [{column: late, at_least: 3}]
    then: "yes"
  - id: R1
    if: [{column: purpose, in: [gambling, TRAVEL]}, {column: income, below: 1500}]
    then: "yes"
default: {then: "no"}
"""


@pytest.fixture
def existing(tmp_path):
    (tmp_path / "policy.yaml").write_text(EXISTING)
    return tmp_path / "policy.yaml"


def flagged(rules, frame=LOANS):
    return rules.predict(frame) == "yes"


def test_the_share_flagged_follows_the_budget_and_never_passes_it():
    for budget in (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3):
        rules = rulekit.learn(LOANS, "bad", budget=budget)
        assert 0.8 * budget <= flagged(rules).mean() <= budget
        assert {rule.outcome for rule in rules.rules} == {"yes"} and rules.default.outcome == "no"


def test_a_budget_catches_nearly_what_the_true_chances_would():
    rules = rulekit.learn(LOANS, "bad", budget=0.1)
    assert flagged(rules, NEW)[NEW["bad"] == "yes"].mean() > 0.33 and size(rules) <= 9


def test_each_rule_stands_alone():
    rules = rulekit.learn(LOANS, "bad", budget=0.2)
    matches = [np.all([passes(c, LOANS) for c in rule.conditions], axis=0) for rule in rules.rules]
    assert len(matches) > 1 and (np.any(matches, axis=0) == flagged(rules)).all()
    assert [sum(rule.coverage.alone) for rule in rules.rules] == [match.sum() for match in matches]


@pytest.mark.parametrize("seed", range(4))
def test_the_budget_holds_on_all_the_rows_when_the_search_saw_a_sample(seed, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1200)
    frame = loans(8000, seed)
    assert 0.075 <= flagged(rulekit.learn(frame, "bad", budget=0.1), frame).mean() <= 0.1


def test_with_weights_the_budget_is_in_weight():
    money = np.where(LOANS["age"] < 25, 20.0, 1.0)
    rules = rulekit.learn(LOANS, "bad", budget=0.1, weights=money)
    assert 0.08 <= money[flagged(rules)].sum() / money.sum() <= 0.1


def test_the_trade_off_is_what_those_budgets_give():
    lines = rulekit.learn(LOANS, "bad", budget=0.1).trade_off
    assert [line.budget for line in lines] == [0.05, 0.1, 0.15, 0.2]
    for line in lines:
        rules = rulekit.learn(LOANS, "bad", budget=line.budget)
        caught = flagged(rules)[LOANS["bad"] == "yes"].mean()
        assert (line.flagged, line.caught, line.conditions) == pytest.approx(
            (flagged(rules).mean(), caught, size(rules))
        )


@pytest.mark.parametrize("least", [0.3, 0.5])
def test_a_least_precision_holds_on_new_rows(least):
    rules = rulekit.learn(LOANS, "bad", min_precision=least)
    assert min(rule.confidence for rule in rules.rules) >= least
    assert least - 0.04 < (NEW["bad"] == "yes")[flagged(rules, NEW)].mean() < least + 0.15


@pytest.mark.parametrize("seed", range(6))
def test_lucky_rules_to_start_from_do_not_hide_those_that_reach_a_precision(seed):
    lucky, frame = rulekit.learn(loans(400, seed + 10), "bad", budget=0.04, simplicity=0.2), loans(800, seed)
    fresh = rulekit.learn(frame, "bad", min_precision=0.4)
    again = rulekit.learn(frame, "bad", min_precision=0.4, start=lucky)
    assert bool(again.rules) >= bool(fresh.rules)
    assert all(rule.confidence >= 0.4 for rule in again.rules)


def test_what_nothing_fits_is_said():
    assert "min_precision" in str(rulekit.learn(LOANS, "bad", min_precision=0.99).notices[-1])
    coarse = groups((300, "A", "bad"), (200, "A", "good"), (50, "B", "bad"), (450, "B", "good"))
    rules = rulekit.learn(coarse, "y", budget=0.1)
    assert not rules.rules and [notice.code for notice in rules.notices] == ["no_budget"]
    with pytest.raises(OptionError, match="Raise budget"):
        rulekit.learn(LOANS, "bad", budget=0.0001)


@pytest.mark.parametrize("options", [{"budget": 0.1}, {}])
def test_kept_rules_stay_first_and_unchanged(existing, options, tmp_path):
    given = rulekit.load(existing)
    rules = rulekit.learn(LOANS, "bad", keep=existing, **options)
    first, second, *new = rules.rules
    assert (first.id, first.name, first.action, first.kept, second.id) == (
        "K1",
        "Arrears",
        "Decline",
        True,
        "R1",
    )
    assert (first.conditions[0].limit, first.rows) == (3, (LOANS["late"] >= 3).sum())
    assert new and not any(rule.kept for rule in new)
    assert len({rule.id for rule in rules.rules}) == len(rules.rules)
    probe = pd.concat([LOANS, LOANS.assign(purpose="gambling")], ignore_index=True)
    with pytest.warns(UserWarning):
        before = given.apply(probe)["rule"]
    after = rules.apply(probe)["rule"]
    assert after.where(after.isin(["K1", "R1"]), "default").tolist() == before.tolist()
    assert not options or 0.08 < flagged(rules).mean() <= 0.1
    rules.to_yaml(tmp_path / "rules.yaml")
    assert rulekit.load(tmp_path / "rules.yaml") == rules


def test_kept_rules_that_cannot_work_are_refused(existing):
    with pytest.raises(OptionError, match="kept rules alone flag"):
        rulekit.learn(LOANS, "bad", keep=existing, budget=0.01)
    with pytest.raises(OptionError, match="'late'"):
        rulekit.learn(LOANS.drop(columns="late"), "bad", keep=existing)
    with pytest.raises(OptionError, match="'K1' goes against monotone"):
        rulekit.learn(LOANS, "bad", keep=existing, monotone={"late": "down"})


@pytest.mark.parametrize("options", [{}, {"budget": 0.15}])
def test_start_keeps_the_rules_on_like_rows(options):
    old = rulekit.learn(LOANS.sample(frac=0.9, random_state=0), "bad", **options)
    named = tuple(replace(rule, name=f"Group {rule.id}", action="Call") for rule in old.rules)
    rows = LOANS.sample(frac=0.9, random_state=1)
    new = rulekit.learn(rows, "bad", start=replace(old, rules=named), **options)
    same = [key for key in keys(old) if key in keys(new)]
    assert len(same) >= len(old.rules) - 1
    assert all(rule.name == f"Group {rule.id}" for rule in new.rules if rule.id in dict(keys(old)))
    assert not options or flagged(new, rows).mean() <= 0.15


@pytest.mark.parametrize("options", [{}, {"budget": 0.15}])
def test_start_follows_a_real_change_and_says_why(options):
    old, rows = rulekit.learn(LOANS, "bad", **options), loans(6000, seed=2, shift=True)
    new, later = rulekit.learn(rows, "bad", start=old, **options), loans(20_000, seed=3, shift=True)
    fresh = rulekit.learn(rows, "bad", **options)
    assert "purpose" in {column.name for column in new.used_columns}
    assert new.evaluate(later).scores.auc > fresh.evaluate(later).scores.auc - 0.02
    told = {notice.details["rule"] for notice in new.notices if notice.code.startswith("start_")}
    assert told == {
        id
        for id, tests in (*keys(old), *keys(new))
        if (id, tests) not in keys(old) or (id, tests) not in keys(new)
    }


@pytest.mark.filterwarnings("ignore:.*in learning")
@pytest.mark.parametrize("seed", range(6))
def test_the_rate_never_moves_against_a_monotone_column(seed, existing):
    """The true risk is not monotone, so the constraint has work to do."""
    rng, frame = np.random.default_rng(seed), loans(3000, seed)
    bump = frame["age"].between(45, 52) | (frame["debt"] < 0.1) | (frame["purpose"] == "home")
    frame.loc[bump & (rng.random(3000) < 0.4), "bad"] = "yes"
    order = ["car", "home", "study", "travel", "other"]
    monotone = {"age": "down", "debt": "up", "income": "down", "late": "up"}
    options = [{}, {"budget": 0.2}, {"budget": 0.2, "keep": existing}, {"keep": existing}][seed % 4]
    if "keep" not in options:
        monotone["purpose"] = "up"
    rules = rulekit.learn(frame, "bad", monotone=monotone, ordered={"purpose": order}, **options)
    assert len(rules.rules) >= 2
    before, kept = rules.predict_proba(frame)["yes"], [rule.id for rule in rules.rules if rule.kept]
    for name, direction in monotone.items():
        if name == "purpose":
            higher = frame[name].map(dict(zip(order, [*order[1:], order[-1]], strict=True)))
        else:
            higher = frame[name] + (rng.random(3000) * frame[name].std() * 2).astype(frame[name].dtype)
        moved, sign = frame.assign(**{name: higher}), 1 if direction == "up" else -1
        # A kept rule has its own rate, which may lie below that of a later rule.
        learned = ~(rules.apply(moved)["rule"].isin(kept) | rules.apply(frame)["rule"].isin(kept))
        assert (sign * (rules.predict_proba(moved)["yes"] - before))[learned].min() >= 0
        assert (sign * (flagged(rules, moved).astype(int) - flagged(rules, frame))).min() >= 0


@pytest.mark.parametrize("options", [{}, {"budget": 0.2}])
def test_thresholds_are_multiples_of_their_step(options):
    rules = rulekit.learn(LOANS, "bad", step={"income": 700, "debt": 0.15, "age": 4}, **options)
    allowed = {"income": range(0, 30_000, 700), "debt": (0.15, 0.3, 0.45, 0.6, 0.75), "age": range(0, 80, 4)}
    stepped = [c for rule in rules.rules for c in rule.conditions if c.column in allowed]
    assert len(stepped) >= 2 and all(c.threshold in allowed[c.column] for c in stepped)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"monotone": {"purpose": "up"}}, "have no order"),
        ({"monotone": {"incom": "up"}}, "'income'"),
        ({"step": {"purpose": 5}}, "no thresholds"),
        ({"step": {"age": 2.5}}, "whole numbers"),
    ],
)
def test_a_direction_or_step_that_cannot_work_is_refused(options, words):
    with pytest.raises(rulekit.RulekitError, match=words):
        rulekit.learn(LOANS, "bad", **options)
