"""What a check finds, and the limits that fail on it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rulekit
from rulekit.analysis.chance import Rate, chi_square_bar, deviation
from rulekit.analysis.findings import ORDER, Finding
from rulekit.errors import DataError, OptionError
from rulekit.export.monitoring import finding_text


def codes(evaluation):
    return [finding.code for finding in evaluation.alarms]


def deciding(rules, frame):
    return rules.apply(frame)["rule"]


def doubled(rules, frame, seed=0):
    turned = (deciding(rules, frame) == "default") & (
        np.random.default_rng(seed).random(len(frame)) < 0.08 / 0.92
    )
    return frame.assign(bad=frame["bad"].mask(turned, "yes"))


def run(cli, tmp_path, rules, frame, *options):
    rules.to_yaml(tmp_path / "rules.yaml")
    frame.to_csv(tmp_path / "new.csv", index=False)
    return cli("check", tmp_path / "rules.yaml", tmp_path / "new.csv", *options)


def test_the_statistics_agree_with_scipy():
    for table in ([[30, 970], [25, 475]], [[40, 960], [0, 500]], [[5, 5], [90, 10]]):
        before, now = (Rate.of(row[0], sum(row)) for row in table)
        g = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
        assert deviation(before, now) ** 2 == pytest.approx(g)
    assert chi_square_bar(10, 3) == pytest.approx(stats.chi2.isf(stats.norm.sf(3), 10), rel=0.02)


def test_monthly_batches_of_500_rows(policy, loans):
    main = max(policy.rules, key=lambda rule: rule.rows * rule.confidence * (rule.outcome == "yes")).id
    faults = {
        "none": lambda frame, seed: frame,
        "blank": lambda frame, seed: frame.assign(**{["income", "arrears", "home"][seed % 3]: None}),
        "unit": lambda frame, seed: frame.assign(
            income=frame["income"] * [100, 12, 1 / 12, 1 / 1000][seed % 4]
        ),
        "stopped": lambda frame, seed: frame[deciding(policy, frame) != main],
        "doubled": lambda frame, seed: doubled(policy, frame, seed),
    }
    months = [loans(500, seed) for seed in range(1, 61)]
    for name, fault in faults.items():
        drawn = months if name in ("none", "doubled") else months[:20]
        batches = [fault(month, 100 + seed) for seed, month in enumerate(drawn)]
        failed = np.mean([bool(policy.evaluate(batch).failures(sensible=True)) for batch in batches])
        assert failed <= 0.05 if name == "none" else failed >= 0.95, name


def test_a_column_that_has_gone_blank_is_named_first(cli, tmp_path, policy, loans):
    frame = loans(1000, 1).assign(income=None)
    for limit in (["--sensible"], ["--max-psi", 9], ["--max-gaps", 0.2]):
        result = run(cli, tmp_path, policy, frame, *limit)
        assert result.status == 1 and result.err.startswith("Failed: income has gone blank")
    assert result.out.splitlines()[1].startswith("  1. income has gone blank")
    assert run(cli, tmp_path, policy, frame).status == 0
    # Rules saved without their columns' distributions still notice it.
    assert codes(replace(policy, distributions=()).evaluate(frame))[0] == "blank_column"


@pytest.mark.parametrize("limits", [["--sensible"], ["--max-psi", 0.5, "--max-drop", 0.1]])
def test_silent_rules_and_a_doubled_default_fail_the_usual_limits(cli, tmp_path, policy, loans, limits):
    frame = loans(3000, 2)
    assert run(cli, tmp_path, policy, frame, *limits).status == 0
    silent = run(cli, tmp_path, policy, frame[deciding(policy, frame) == "default"], *limits)
    assert silent.status == 1 and "1. No rule fires any more" in silent.out.splitlines()[1]
    assert "(small)" not in silent.out
    worse = run(cli, tmp_path, policy, doubled(policy, frame), *limits)
    assert (
        worse.status == 1 and "1. The rate of bad = yes under the default rose" in worse.out.splitlines()[1]
    )


def test_each_watch_has_its_own_limit(policy, loans):
    frame = loans(6000, 3)
    flagged = policy.predict(frame) == "yes"
    shuffled = frame.assign(bad=np.random.default_rng(0).permutation(frame["bad"]))
    crowded = pd.concat([frame, *[frame[flagged]] * 3])
    cases = {
        "max_volume_change": (crowded, 2, 5, "up from"),
        "max_flagged_change": (crowded, 2, 5, "share of rows flagged"),
        "max_flagged": (crowded, 0.1, 0.3, "share flagged"),
        "max_rate_change": (shuffled, 2, 20, "fell from"),
        "max_precision_drop": (shuffled, 0.2, 0.8, "Precision fell"),
        "min_precision": (shuffled, 0.5, 0.05, "Precision is"),
        "max_auc_drop": (shuffled, 0.05, 0.4, "AUC fell"),
        "min_auc": (shuffled, 0.6, 0.4, "AUC is"),
        "max_gaps": (
            frame.assign(home=frame["home"].mask(frame.index < 1800)),
            0.2,
            0.4,
            "no value in 30.0%",
        ),
        "max_drift": (frame.assign(income=frame["income"] * 1.5), 0.25, 2, "have drifted"),
    }
    calm = policy.evaluate(frame)
    for name, (changed, tight, loose, words) in cases.items():
        result = policy.evaluate(changed)
        assert words in " ".join(result.failures(**{name: tight})), name
        assert not result.failures(**{name: loose}) and not calm.failures(**{name: tight}), name
    assert not policy.evaluate(cases["max_gaps"][0]).failures(
        sensible=True, max_gaps=0.4, max_volume_change=9
    )


def test_a_limit_that_cannot_be_measured_is_an_error(policy, loans):
    frame = loans(300, 4)
    blind = policy.evaluate(frame.drop(columns="bad"))
    assert blind.failures(sensible=True) == [] and [f.code for f in blind.findings] == ["no_classes"]
    for result, limit, message in [
        (blind, {"max_auc_drop": 0.1}, "each row's class"),
        (policy.evaluate(frame.assign(bad="no")), {"min_auc": 0.5}, "rows of the positive class"),
        (replace(policy, positive=None).evaluate(frame), {"max_flagged": 0.5}, "a positive class"),
        (replace(policy, distributions=()).evaluate(frame), {"max_drift": 0.5}, "like in learning"),
    ]:
        with pytest.raises(DataError, match=message):
            result.failures(**limit)
    for limit, message in [
        ({"max_rate_change": 0.5}, "a factor"),
        ({"max_gap": 1}, "Did you mean 'max_gaps'"),
    ]:
        with pytest.raises(OptionError, match=message):
            blind.failures(**limit)


def test_new_categories_are_an_alarm_only_when_they_are_many(policy, loans):
    frame = loans(2000, 5)
    few, many = (
        policy.evaluate(frame.assign(home=frame["home"].mask(frame.index < n, "boat"))) for n in (5, 400)
    )
    assert [(f.code, f.severity) for f in few.findings] == [("new_values", "note")]
    assert codes(many) == ["new_values"] and "boat, in 20.0% (400 of 2,000)" in str(many)
    recoded = codes(policy.evaluate(frame.assign(home=frame["home"].str[0])))
    assert recoded[0] == "new_values" and "rule_stopped" in recoded  # the cause comes before its effects


def test_a_change_of_unit_shows_where_most_rows_are_zero():
    random = np.random.default_rng(0)
    gain = np.where(random.random(8000) < 0.06, random.lognormal(8, 1, 8000).round(), 0)
    frame = pd.DataFrame({"gain": gain, "y": (gain > 0) ^ (random.random(8000) < 0.05)})
    rules, new = rulekit.learn(frame[:7000], "y"), frame[7000:]
    assert not rules.evaluate(new).alarms
    assert codes(rules.evaluate(new.assign(gain=new["gain"] * 12))) == ["column_drift"]


def test_an_edited_rule_that_does_worse_than_chance(policy, loans):
    first = replace(policy.rules[0], outcome="no", figures=None)
    result = replace(policy, rules=(first, *policy.rules[1:])).evaluate(loans(3000, 6))
    assert [finding.code for finding in result.findings_of(first.id)] == ["rule_misleads", "no_figures"]


def test_many_classes_are_watched_by_accuracy(loans):
    frame = loans(4000, 7).assign(band=lambda f: pd.cut(f["loss"], [-1, 600, 1200, 1e9], labels=False))
    rules, new = rulekit.learn(frame[["loss", "band"]][:3000], "band"), frame[3000:]
    assert not rules.evaluate(new).alarms
    assert codes(rules.evaluate(new.assign(band=new["band"].to_numpy()[::-1])))[0] == "accuracy_fell"


def test_weights_on_one_side_only_raise_no_false_alarm(loans):
    whole = loans(30_000, 8)[["income", "arrears", "home", "bad"]]
    sample = whole[(whole["bad"] == "yes") | (whole.index % 5 == 0)]
    sample = sample.assign(w=np.where(sample["bad"] == "yes", 1, 5))
    rules = rulekit.learn(sample, "bad", weights="w")
    assert not rules.evaluate(loans(3000, 9).drop(columns="w")).alarms
    assert not rules.evaluate(sample).alarms
    assert "rate_rose" in codes(rules.evaluate(doubled(rules, sample).assign(w=sample["w"])))


def test_the_latest_period_is_not_lost_among_the_others(cli, tmp_path, policy, loans):
    frame = loans(8000, 10)
    late = loans(400, 11).assign(day=pd.Timestamp("2025-05-02"), home=None)
    assert run(cli, tmp_path, policy, frame, "--sensible", "--by", "day").status == 0
    result = run(cli, tmp_path, policy, pd.concat([frame, late]), "--sensible", "--by", "day")
    assert result.status == 1 and "Failed: In 2025-05: home has gone blank" in result.err
    assert "only lately" in result.out.splitlines()[0]


def test_a_month_that_has_just_begun_does_not_hide_a_bad_one(policy, loans):
    bad = loans(400, 11).assign(day=pd.Timestamp("2025-05-02"), home=None)
    begun = loans(20, 12).assign(day=pd.Timestamp("2025-06-01"))
    result = policy.evaluate(pd.concat([loans(8000, 10), bad, begun]), by="day")
    assert result.failures(sensible=True)[0].startswith("In 2025-05: home has gone blank")
    mended = loans(400, 12).assign(day=pd.Timestamp("2025-06-20"))
    assert not policy.evaluate(pd.concat([loans(8000, 10), bad, mended]), by="day").failures(sensible=True)


@pytest.mark.parametrize(
    "months",
    [
        ["2024-9", "2024-10", "2025-1"],
        ["09/2024", "10/2024", "01/2025"],
        ["Sep 2024", "Oct 2024", "Jan 2025"],
        [20240930, 20241001, 20250115],
    ],
    ids=lambda months: str(months[0]),
)
def test_months_are_periods_however_they_are_written(policy, loans, months):
    result = policy.evaluate(loans(90, 12).assign(month=months * 30), by="month")
    assert result.periods and list(result.groups) == ["2024-09", "2024-10", "2025-01"]


def test_every_finding_has_words_and_plain_values(cli, tmp_path, policy, loans):
    result = policy.evaluate(loans(100, 12))
    details = {"before": 0.1, "now": 0.3, "rows": 9, "label": "yes", "psi": 1, "side": "above", "edge": "5"}
    for code in set(ORDER) - {"default_rate_rose"}:
        assert "{" not in finding_text(result, Finding(code, "R1", "income", details | {"covered_by": []}))
    printed = json.loads(
        run(cli, tmp_path, policy, loans(900, 12).assign(income=1), "--json", "--by", "day").out
    )
    assert (
        printed["findings"][0]["code"] == "out_of_range"
        and printed["columns"][-1]["status"] == "out of range"
    )
    assert [group["group"] for group in printed["groups"]] == ["2025-01", "2025-02", "2025-03", "2025-04"]
