"""Groups and times in an engine are found and kept as they are in memory."""

import numpy as np
import pytest
from tables import customers, drifting, oversampled

import rulekit
from rulekit.database.counting import data, periods

pytest_plugins = ["engines"]

MEMORISING = {"algorithm": "id3", "cv": 2, "max_depth": 7}
FRAME = drifting(0, rows=1000)


def on(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def learn_both(engine, frame, bounds=None, **options):
    engine.load("rows", frame)
    table = rulekit.SqlTable(engine.connection, "rows", **bounds or {})
    return rulekit.learn(table, "y", **options), rulekit.learn(frame, "y", **options)


def with_filler(frame):
    return frame.assign(customer_id=frame["customer_id"].mask(frame.index < 240, "unknown"))


GROUPED = {
    "found": (customers(0), {}),
    "named": (customers(0), {"group": "customer_id"}),
    "excluded": (customers(0, key="customer"), {"exclude": "customer"}),
    "any name": (customers(0, key="wer"), {}),
    "no id": (customers(0).drop(columns="customer_id"), {}),
    "filler": (with_filler(customers(0)), {}),
    "copies": (oversampled(0), {}),
}


@on("duckdb")
@pytest.mark.parametrize(("frame", "options"), GROUPED.values(), ids=GROUPED)
def test_the_same_rows_belong_together(engine, frame, options):
    ours, theirs = learn_both(engine, frame, **MEMORISING, **options)
    assert (ours.validation.together, ours.columns) == (theirs.validation.together, theirs.columns)
    assert ours.validation.design_effect == theirs.validation.design_effect > 4
    assert ours.validation.rows == len(frame)
    assert ours.validation.balanced_accuracy < 0.6 < ours.training.balanced_accuracy


@on("duckdb")
@pytest.mark.parametrize(("values", "options"), [(10**6, {}), (30, {"group": "k"})], ids=["near", "spread"])
def test_copies_that_differ_in_a_column_stay_together(engine, values, options):
    frame = oversampled(0)
    frame["k"] = np.random.default_rng(0).integers(0, values, len(frame))
    ours, theirs = learn_both(engine, frame, **MEMORISING, **options)
    assert ours.notices == theirs.notices and ours.validation.rows == len(frame)
    assert ours.validation.balanced_accuracy < 0.6 < ours.training.balanced_accuracy


@on("duckdb", "postgres")
@pytest.mark.parametrize("listed", [data.LISTED_GROUPS, 10], ids=["few groups", "many groups"])
def test_a_holdout_keeps_customers_whole(engine, listed, monkeypatch):
    monkeypatch.setattr(data, "LISTED_GROUPS", listed)
    ours, _ = learn_both(engine, customers(0, months=13), holdout=0.3, max_depth=1)
    held = np.array(ours.validation.totals)
    assert (held % 13 == 0).all() and held.sum() + sum(ours.totals) == 1950
    assert held.sum() / 1950 == pytest.approx(0.3, abs=0.01 if listed > 10 else 0.12)


TIMES = {
    "date": FRAME["day"].dt.date.mask(FRAME.index < 30, None),
    "time": FRAME["day"] + np.timedelta64(1439, "m"),
    "text": FRAME["day"].dt.strftime("%Y-%m"),
    "number": FRAME["day"].dt.strftime("%Y%m%d").astype(int),
}


@on("duckdb", "postgres")
@pytest.mark.parametrize("day", TIMES.values(), ids=TIMES)
def test_periods_and_the_latest_rows_are_those_in_memory(engine, day):
    ours, theirs = learn_both(engine, FRAME.assign(day=day), time="day", max_depth=1)
    assert (ours.periods, ours.validation) == (theirs.periods, theirs.validation)


@on("spark")
def test_time_and_group_together(engine):
    ours, theirs = learn_both(engine, customers(0), time="month", holdout=0.5, max_rules=0, max_depth=0)
    assert (ours.periods, ours.validation.rows) == (theirs.periods, theirs.validation.rows)


@on("duckdb")
def test_very_many_numbers_are_fetched_by_ranges(engine, monkeypatch):
    monkeypatch.setattr(periods, "MAX_TIMES", 200)
    ours, _ = learn_both(engine, FRAME.assign(day=np.arange(1000) * 7), time="day", max_depth=1)
    sizes = [np.sum(group.counts) for group in ours.periods.groups]
    assert len(sizes) == 12 and sum(sizes) == 1000 and max(sizes) < 95


@on("duckdb")
def test_a_group_with_no_values_is_refused(engine):
    engine.load("rows", FRAME.assign(site=np.nan))
    with pytest.raises(rulekit.RulekitError, match="'site' has no values, so it cannot be the group"):
        rulekit.learn(rulekit.SqlTable(engine.connection, "rows"), "y", group="site", cv=2)
