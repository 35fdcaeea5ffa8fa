"""Round thresholds in a compact list."""

import numpy as np
import pandas as pd
import pytest
from tables import mixed

import rulekit


def thresholds(rules):
    return {condition.threshold for rule in rules.rules for condition in rule.conditions}


def test_a_threshold_moves_past_rows_that_hardly_matter():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 300, 6000).round(3)
    frame = pd.DataFrame({"x": x, "y": np.digitize(x + rng.normal(0, 8, len(x)), [100, 200])})
    exact, rounded = (rulekit.learn(frame, "y", threshold=way) for way in ("short", "round"))
    assert any(threshold % 1 for threshold in thresholds(exact))
    assert not any(threshold % 1 for threshold in thresholds(rounded))
    assert rounded.training.hits >= exact.training.hits - 5
    assert rounded.training.hits == (rounded.predict(frame) == frame["y"]).sum()
    assert "moved" in {condition.origin for rule in rounded.rules for condition in rule.conditions}


def test_a_sharp_edge_stays_where_it_is():
    x = np.arange(3000) / 100
    rules = rulekit.learn(pd.DataFrame({"x": x, "y": np.digitize(x, [8.875, 21.375])}), "y")
    assert rules.training.accuracy == 1


@pytest.mark.parametrize("seed", range(6))
def test_rounding_keeps_min_cases_and_about_the_same_errors(seed):
    frame = mixed(seed, rows=1500, n_classes=3)
    exact, rounded = (rulekit.learn(frame, "y", threshold=way, min_cases=60) for way in ("short", "round"))
    assert min(rule.rows for rule in rounded.rules) >= 60
    assert rounded.training.accuracy >= exact.training.accuracy - 0.003
