"""Columns of noise stay out of a compact list, and weak real columns stay in."""

import numpy as np
from tables import among_noise

import rulekit


def used(frame):
    return {column.name for column in rulekit.learn(frame, "y", style="compact").used_columns}


def test_thirty_columns_of_noise_get_no_conditions():
    assert sum(used(among_noise(seed)) == {"grade", "kind"} for seed in range(20)) >= 18


def test_many_weak_columns_are_not_taken_for_noise():
    frame, rng = among_noise(0).iloc[:, :22], np.random.default_rng(0)
    weak = (frame.iloc[:, 14:] - 500).sum(axis=1) / 800
    frame["y"] = 1.5 * (frame["grade"] == "a") + 0.6 * weak + rng.normal(size=len(frame)) > 0.4
    assert len(used(frame) & set(frame.columns[14:])) >= 3


def test_two_columns_that_only_act_together_are_kept():
    frame, rng = among_noise(0).iloc[:, 12:22], np.random.default_rng(0)
    frame["y"] = (frame["noise12"] > 500) ^ (frame["noise13"] > 500) ^ (rng.random(len(frame)) < 0.2)
    assert used(frame) == {"noise12", "noise13"}
