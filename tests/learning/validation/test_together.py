"""Rows that belong together stay in one fold, so random classes validate at chance."""

import numpy as np
import pandas as pd
import pytest
from tables import customers, mixed, oversampled

import rulekit
from rulekit.learning.search.sampling import hold_out_third
from rulekit.learning.validation.data import FrameData
from rulekit.options import Options

MEMORISING = {"algorithm": "id3", "cv": "auto"}


def codes(rules):
    return [notice.code for notice in rules.notices]


def data_of(frame, **options):
    return FrameData.of(frame, "y", Options.of(options))


def numbered(frame):
    return frame.assign(customer_id=frame["customer_id"].str[1:].astype(int))


@pytest.mark.parametrize(
    ("table", "options", "column"),
    [
        (customers, {}, "customer_id"),
        (customers, {"exclude": "customer_id"}, "customer_id"),
        (customers, {"group": "customer_id"}, "customer_id"),
        (lambda seed: numbered(customers(seed)), {}, "customer_id"),
        (lambda seed: customers(seed, key="PatientNo"), {}, "PatientNo"),
        (lambda seed: customers(seed, key="device_id").drop(columns=["income", "age"]), {}, "device_id"),
        (lambda seed: customers(seed, key="wer"), {}, "wer"),
        (lambda seed: customers(seed).drop(columns="customer_id"), {}, "income"),
        (oversampled, {}, None),
        (lambda seed: oversampled(seed).reset_index(names="row_id"), {}, None),
    ],
    ids=[
        "found",
        "excluded",
        "named",
        "numbers",
        "patient",
        "device",
        "any name",
        "no id",
        "copies",
        "numbered copies",
    ],
)
@pytest.mark.parametrize("options_too", [{"cv": "auto"}, MEMORISING], ids=["default", "id3"])
def test_random_classes_validate_at_chance(table, options, column, options_too):
    learned = [rulekit.learn(table(seed), "y", **options, **options_too) for seed in range(3)]
    assert np.mean([rules.validation.balanced_accuracy for rules in learned]) < 0.55
    for rules in learned:
        assert rules.validation.together == column
        assert column == "income" or column not in rules.by_name
        assert ("group" in options) != (("repeated_identifier" if column else "copies") in codes(rules))


@pytest.mark.parametrize("style", ["ranked", "compact"])
@pytest.mark.parametrize("table", [customers, oversampled])
def test_repeats_are_not_taken_for_evidence(table, style):
    assert sum(bool(rulekit.learn(table(seed), "y", style=style).rules) for seed in range(8)) <= 1


@pytest.mark.parametrize("style", ["ranked", "compact"])
def test_a_real_pattern_among_customers_is_still_found(style):
    frame = customers(0, people=300, months=4)
    frame["y"] = frame["y"].where(frame["age"] > 40, "yes")
    rules = rulekit.learn(frame, "y", style=style, cv=3)
    assert "age" in [column.name for column in rules.used_columns]
    assert rules.validation.auc > 0.7


@pytest.mark.parametrize(
    ("frame", "column"),
    [
        (customers(0, people=9, months=40), "customer_id"),
        (customers(0, 9000, 3).drop(columns="customer_id"), "income"),
    ],
    ids=["nine people", "so many that some share an income"],
)
def test_few_and_many_people(frame, column):
    data = data_of(frame)
    assert (data.together.column, data.units) == (column, frame[column].nunique())


def test_the_interval_counts_customers_and_not_rows():
    low, high = rulekit.learn(customers(0), "y", **MEMORISING).validation.interval
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 150**0.5, abs=0.01)


def test_coarse_rows_repeat_by_nature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (3000, 4)), columns=list("abcd")).astype(str)
    frame["y"] = rng.integers(0, 2, 3**4)[frame.astype(int) @ 3 ** np.arange(4)]
    rules = rulekit.learn(frame, "y", **MEMORISING)
    assert ("copies" in codes(rules), rules.validation.accuracy) == (False, 1)


@pytest.mark.parametrize(
    ("name", "options"), [("product_id", {}), ("customer_id", {"include": "customer_id"})]
)
def test_a_product_or_an_included_column_is_a_category(name, options):
    frame = customers(0, key=name).drop(columns=["income", "age"])
    rules = rulekit.learn(frame, "y", **options, **MEMORISING)
    assert (rules.validation.together, rules.validation.accuracy) == (None, 1)


@pytest.mark.parametrize("seed", range(6))
def test_ordinary_tables_have_no_groups(seed):
    frame = mixed(seed, rows=2000)
    frame = frame.assign(score=frame["x"].round(2), band=frame["x"].round(2) // 0.5)
    assert data_of(frame).together is None


def test_folds_keep_groups_whole_and_share_out_the_classes():
    data = data_of(customers(0, people=100, months=3), group="customer_id")
    parts = [data.fold(fold, 5, 0) for fold in range(5)] + [data.hold_out(0.2, 0)]
    for rest, held in parts:
        assert not set(rest.groups) & set(held.groups)
        assert np.abs(held.totals - data.totals / 5).max() <= 3
    assert sum(len(held) for _, held in parts[:5]) == len(data)
    rest, held = hold_out_third(data.source(Options.of({})).rows)
    assert not set(rest.groups) & set(held.groups) and len(held) == 99


@pytest.mark.parametrize("nobody", [None, "unknown"])
def test_rows_that_name_nobody_are_not_one_group(nobody):
    frame = customers(0, people=200, months=3)
    frame.loc[:299, "customer_id"] = nobody
    assert data_of(frame).units == 400


@pytest.mark.parametrize("table", [customers, oversampled, lambda seed: customers(seed, key="wer")])
def test_row_and_column_order_change_nothing(table):
    frame = table(1)
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    first, second = (rulekit.learn(rows, "y", style="leaves", cv=3) for rows in (frame, shuffled))
    assert first.validation == second.validation and first.rules == second.rules


def test_few_groups_give_fewer_folds_or_a_clear_line():
    frame = mixed(0, rows=300, n_classes=2).assign(site=np.arange(300) % 3, everywhere=1)
    assert rulekit.learn(frame, "y", group="site", cv="auto").validation.folds == 3
    with pytest.raises(rulekit.RulekitError, match="5 folds of 3 groups in 'site'"):
        rulekit.learn(frame, "y", group="site", cv=5)
    with pytest.raises(rulekit.RulekitError, match="1 group in 'everywhere'. Choose another"):
        rulekit.learn(frame, "y", group="everywhere", cv="auto")


def test_a_value_for_none_does_not_make_an_identifier():
    rng = np.random.default_rng(0)
    called = rng.random(5000) < 0.2
    frame = pd.DataFrame({"days_since_call": np.where(called, rng.integers(1, 300, 5000), -1)})
    frame["calls"] = np.where(called, rng.integers(1, 9, 5000), 0)
    assert data_of(frame.assign(y=rng.random(5000) < np.where(called, 0.6, 0.05))).together is None


def coarse(seed, rate=lambda frame: 0.15):
    """Synthetic: so few and so coarse columns that most rows have a twin by nature."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"stage": rng.integers(0, 4, 3000), "site": rng.choice(list("abc"), 3000)})
    frame["age"] = rng.gamma(3, 14, 3000).astype(int)
    return frame.assign(y=rng.random(3000) < rate(frame))


def test_an_oversampled_class_is_found_among_coarse_columns():
    frame = coarse(0)
    rare = frame[frame["y"]]
    rules = rulekit.learn(pd.concat([frame, rare.sample(2000, replace=True, random_state=0)]), "y", cv=3)
    assert "copies" in codes(rules) and rules.validation.auc < 0.55 and not rules.rules


@pytest.mark.parametrize(
    "rate",
    [
        lambda frame: 0.15,
        lambda frame: np.where(frame["age"].between(20, 32), 0.9, 0.01),
        lambda frame: np.where(frame["age"] % 6 == 0, 0.9, 0.0),
    ],
    ids=["anywhere", "in a band", "at round numbers"],
)
def test_a_class_that_is_crowded_by_nature_is_not_taken_for_copies(rate):
    assert data_of(coarse(1, rate)).together is None


def test_given_folds_may_not_score_the_rows_that_they_learn_from():
    with pytest.raises(rulekit.RulekitError, match="score rows that it also learns from"):
        data_of(coarse(0), cv=[(np.arange(2000), np.arange(1999, 3000))])


def near_copies(seed):
    frame = oversampled(seed)
    return frame.assign(load=np.random.default_rng(seed).random(len(frame)))


def spread_copies(seed):
    frame = oversampled(seed)
    return frame.assign(site=np.random.default_rng(seed).integers(0, 30, len(frame)))


def forty_people(seed):
    return customers(seed, people=40, months=30, key="wer")


def age_and_height(seed, people=300):
    """Synthetic: six visits of each person, who has a random class and no identifier."""
    rng = np.random.default_rng(seed)
    own = {"age": rng.integers(20, 65, people), "height": rng.integers(155, 195, people)}
    frame = pd.DataFrame(own | {"y": rng.choice(["no", "yes"], people)}).loc[np.repeat(range(people), 6)]
    return frame.assign(pulse=rng.normal(size=len(frame)), wait=rng.random(len(frame))).reset_index(drop=True)


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (near_copies, {}, "near_copies"),
        (spread_copies, {"group": "site"}, "copies"),
        (forty_people, {}, "repeated_identifier"),
        (age_and_height, {}, "repeated_pair"),
    ],
)
def test_less_plain_repeats_validate_at_chance(table, options, code):
    learned = [rulekit.learn(table(seed), "y", **options, **MEMORISING) for seed in range(3)]
    assert all(code in codes(rules) for rules in learned)
    assert np.mean([rules.validation.balanced_accuracy for rules in learned]) < 0.55


def test_copies_within_a_given_group_need_no_notice():
    frame = customers(0).drop(columns="month")
    assert data_of(frame, group="customer_id").together.notice is None


@pytest.mark.parametrize(
    "label",
    [
        lambda age, height, rng: age + height > 217,
        lambda age, height, rng: (age > 40) ^ (height > 175),
        lambda age, height, rng: rng.random((65, 195))[age, height] < 0.5,
        lambda age, height, rng: rng.random(65)[age] < 0.5,
    ],
    ids=["slope", "xor", "look-up table", "one column"],
)
def test_a_real_pattern_in_two_columns_is_not_taken_for_people(label):
    rng = np.random.default_rng(0)
    age, height = rng.integers(20, 65, 6000), rng.integers(155, 195, 6000)
    frame = pd.DataFrame({"age": age, "height": height, "a": rng.random(6000), "b": rng.random(6000)})
    assert data_of(frame.assign(y=label(age, height, rng))).together is None
