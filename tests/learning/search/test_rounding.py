"""The roundest threshold that is about as good."""

from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulekit.learning.search.rounding import round_threshold
from rulekit.model.columns import Column

NUMBER, WHOLE = Column("x", "number"), Column("x", "integer")


@pytest.mark.parametrize(
    ("column", "values", "losses", "expected"),
    [
        (NUMBER, [87.2, 87.9, 88.1, 88.11, 89.4], [5, 0.5, 0, 5], 88),
        (NUMBER, [1840.0, 1849.5, 1856.7, 1856.9, 1901.0], [5, 0.5, 0, 5], 1850),
        (NUMBER, [87.2, 87.9, 88.1, 88.11, 89.4], [5, 5, 0, 5], 88.1),  # 88 is clearly worse
        (NUMBER, [79.0, 81.0, 82.2, 82.4], [0, 5, 0.1], 80),
        (NUMBER, [20.0, 100.0], [0], 50),  # a wide gap leaves a margin on both sides
        (NUMBER, [0.0, 1.0], [0], 0),  # but not between neighbours on the data's own scale
        (NUMBER, [0.1, 0.29, 0.31], [5, 0], 0.3),
        (WHOLE, [28, 29, 30, 31, 32, 33], [5, 0.9, 0.5, 0, 5], 30),
        (WHOLE, [3, 4], [0], 3),
        (NUMBER, [1.0, 2.0, 9.0, 11.0], [0, np.inf, 0.1], 1),  # never across where none may lie
    ],
)
def test_numbers(column, values, losses, expected):
    assert round_threshold(column, np.array(values), np.array(losses, float), 1.0) == expected


def test_a_threshold_in_use_wins_over_a_rounder_one():
    assert round_threshold(NUMBER, np.array([85.0, 89.0, 93.0]), np.array([0.5, 0.0]), 1.0, {88.0}) == 88


def test_dates_end_a_month_and_times_start_a_day():
    days = Column("x", "date")
    around = np.array([days.to_scalar(date(2024, 2, 20)), days.to_scalar(date(2024, 3, 9))])
    assert round_threshold(days, around, np.zeros(1), 0.0) == date(2024, 2, 29)
    times = Column("x", "datetime")
    around = np.array([times.to_scalar(datetime(2024, 2, 20, 17)), times.to_scalar(datetime(2024, 2, 21, 9))])
    assert round_threshold(times, around, np.zeros(1), 0.0) == datetime(2024, 2, 21)


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=8, unique=True), st.data())
def test_it_never_loses_more_than_the_tolerance(values, data):
    values = np.unique(np.array(values) + 0.0)
    losses = np.array([data.draw(st.floats(0, 3)) for _ in values[1:]])
    threshold = round_threshold(NUMBER, values, losses, 1.0)
    assert np.isfinite(threshold) or values[1] == -np.finfo(float).max
    assert losses[values.searchsorted(threshold, "right") - 1] <= losses.min() + 1 + 1e-9
    assert values[0] <= threshold < values[-1]
