"""Safe defaults and advice for times, partial leaks, lists in cells and counts as targets."""

import numpy as np
import pandas as pd
import pytest

import rulekit

ROWS = 4000
list_styles = pytest.mark.parametrize("style", ["ranked", "compact"])


def noticed(rules, code):
    return [notice.column for notice in rules.notices if notice.code == code]


def spike(times):
    """Six months of rows. The class is common on two days."""
    rng = np.random.default_rng(0)
    stamp = pd.Series(
        pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 182 * 86400, 3 * ROWS), "s")
    )
    rate = np.where(stamp.between("2024-02-10", "2024-02-12"), 0.9, 0.05)
    return pd.DataFrame(
        {"created": times(stamp), "x": rng.random(len(stamp)), "y": rng.random(len(stamp)) < rate}
    )


@list_styles
@pytest.mark.parametrize(
    "times",
    [
        lambda stamp: stamp,
        lambda stamp: stamp.dt.normalize(),
        lambda stamp: stamp.dt.strftime("%Y%m%d").astype(int),
        lambda stamp: (stamp - pd.Timestamp(0)) // pd.Timedelta("1s"),
    ],
    ids=["time", "date", "yyyymmdd", "epoch"],
)
def test_no_rule_is_closed_on_both_sides_in_time(times, style):
    frame = spike(times)
    rules = rulekit.learn(frame, "y", style=style)
    assert all(sum(c.column == "created" for c in rule.conditions) <= 1 for rule in rules.rules)
    assert not rules.predict(frame).any()  # nor do two rules make the range between them


def test_days_as_numbers_or_text_are_known_under_any_name():
    frame = spike(lambda stamp: stamp.dt.strftime("%Y%m%d").astype(int)).rename(columns={"created": "k"})
    assert not rulekit.learn(frame, "y").predict(frame).any()
    amounts = frame.assign(k=frame["k"] + 50)
    assert rulekit.learn(amounts, "y").predict(amounts).any()
    texts = spike(lambda stamp: stamp.dt.strftime("%d/%m/%Y"))
    assert noticed(rulekit.learn(texts, "y"), "periods") == ["created"]
    assert noticed(rulekit.learn(texts, "y", include="created"), "ages") == ["created"]


def periods(form):
    """Synthetic: 24 periods, in one of which the class is common. So it is where x is high."""
    rng = np.random.default_rng(0)
    at, x = rng.integers(0, 24, ROWS), rng.random(ROWS)
    y = rng.random(ROWS) < np.where((at == 7) | (x > 0.9), 0.9, 0.05)
    return pd.DataFrame({"k": np.array([form(n) for n in range(24)])[at], "x": x, "y": y})


def month(n):
    return pd.Period("2023-01") + n


@list_styles
@pytest.mark.parametrize(
    "form",
    [
        lambda n: f"2023-W{n + 25}",
        lambda n: f"{2020 + n // 4}Q{n % 4 + 1}",
        lambda n: month(n).strftime("%b %Y"),
        lambda n: month(n).strftime("%b-%y"),
        lambda n: str(month(n)),
    ],
    ids=["week", "quarter", "month's name", "short year", "month"],
)
def test_no_rule_names_periods_that_are_text(form, style):
    rules = rulekit.learn(periods(form), "y", style=style)
    assert [column.name for column in rules.used_columns] == ["x"]
    assert noticed(rules, "periods") == ["k"]
    assert not rulekit.learn(periods(form).drop(columns="x"), "y", style=style).rules


@list_styles
def test_periods_as_codes_are_not_named_unless_asked_for(style):
    frame = periods(lambda n: 202325 + n).rename(columns={"k": "week"})

    def tests_week(**options):
        rules = rulekit.learn(frame, "y", style=style, categorical="week", **options)
        return "week" in [column.name for column in rules.used_columns]

    assert not tests_week() and tests_week(include="week") and tests_week(first_split="week")


@pytest.mark.parametrize(
    "form", [lambda n: f"{4100 + n}-07", lambda n: f"{1940 + 3 * n}-05"], ids=["part numbers", "decades"]
)
def test_other_codes_are_still_named(form):
    assert "k" in [column.name for column in rulekit.learn(periods(form), "y").used_columns]


def test_a_missing_period_may_be_tested():
    frame = periods(lambda n: str(month(n)))
    rules = rulekit.learn(frame.assign(k=frame["k"].where(frame["k"] != "2023-08")), "y")
    assert {test.op for rule in rules.rules for test in rule.conditions if test.column == "k"} == {
        "is missing"
    }


@list_styles
def test_include_allows_a_range_in_time_which_is_said_to_age(style):
    rules = rulekit.learn(spike(lambda stamp: stamp), "y", style=style, include="created")
    assert rules.training.recall[1] > 0.1
    assert noticed(rules, "ages") == ["created"]


@list_styles
@pytest.mark.parametrize(("name", "years"), [("dob", 10), ("d", 60)])
def test_a_pattern_in_birth_dates_is_found(name, years, style):
    days = np.random.default_rng(0).integers(0, 365 * years, ROWS)
    middle = np.abs(days / (365 * years) - 0.5) < 0.15
    frame = pd.DataFrame({name: pd.Timestamp("1945-01-01") + pd.to_timedelta(days, "D"), "y": middle})
    rules = rulekit.learn(frame, "y", style=style)
    assert rules.training.accuracy > 0.98
    assert noticed(rules, "ages") == [name]


@pytest.mark.parametrize(
    "column",
    [
        lambda marked, n: pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "D")).where(marked),
        lambda marked, n: np.where(marked, n + 1, 0),
        lambda marked, n: np.where(marked, np.array(["moved", "price"])[n % 2], "none"),
        lambda marked, n: np.where(marked, np.nan, n),
        lambda marked, n: np.where(marked, "closed", np.array(["gold", "silver", "basic"])[n % 3]),
    ],
    ids=["filled", "not zero", "a reason", "blank", "a status"],
)
@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_a_column_that_marks_most_of_one_class_is_a_possible_leak(column, rate):
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < rate
    marked, n = y & (rng.random(ROWS) < 0.85), rng.integers(0, 300, ROWS)
    frame = pd.DataFrame({"age": rng.integers(20, 70, ROWS) + 9 * y, "after": column(marked, n), "y": y})
    assert noticed(rulekit.learn(frame, "y"), "partial_leak") == ["after"]
    honest = frame.assign(after=column(marked | (rng.random(ROWS) < 0.1), n))
    assert not noticed(rulekit.learn(honest, "y"), "partial_leak")


def cells(stock, form, rows=600):
    rng = np.random.default_rng(0)
    texts = [form(rng.choice(stock, rng.integers(1, 5), replace=False).tolist()) for _ in range(rows)]
    return pd.DataFrame({"tags": texts, "y": rng.random(rows) < 0.5})


@pytest.mark.parametrize(
    "form", [";".join, "|".join, ", ".join, str], ids=["semicolon", "bar", "comma", "python"]
)
def test_lists_in_cells_are_called_lists(form):
    stock = [f"item {letter}" for letter in "abcdefghijklmnopqrst"]
    assert noticed(rulekit.learn(cells(stock, form), "y"), "lists") == ["tags"]
    few = cells(stock[:5], lambda items: form(sorted(items)))
    assert noticed(rulekit.learn(few, "y"), "lists_as_categories") == ["tags"]
    assert not rulekit.learn(few, "y", include="tags").notices[1:]


def test_places_and_names_are_not_lists():
    rng = np.random.default_rng(0)
    places = [f"Town {rng.integers(12)}, Land {rng.integers(4)}" for _ in range(600)]
    rules = rulekit.learn(pd.DataFrame({"place": places, "y": rng.random(600) < 0.5}), "y")
    assert not noticed(rules, "lists") + noticed(rules, "lists_as_categories")


def test_a_count_as_the_target_is_pointed_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.random(ROWS), "y": rng.poisson(4, ROWS), "digit": rng.integers(0, 10, ROWS)}
    )
    [notice] = (notice for notice in rulekit.learn(frame, "y").notices if notice.code == "count_target")
    assert "set above to 4" in str(notice)
    for target, options in [("y", {"above": 4}), ("y", {"categorical": "y"}), ("digit", {})]:
        assert not noticed(rulekit.learn(frame, target, **options), "count_target")
