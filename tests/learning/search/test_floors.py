"""Floors on accuracy and ceilings on size, for seeded synthetic tables. A weaker search falls through them."""

import numpy as np
import pandas as pd
import pytest

import rulekit


def planted(seed, rows):
    """Three rules with seven conditions in all, and a tenth of the classes flipped."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 10, (rows, 10)), columns=list("abcdefghij"))
    y = frame.eval("(a > 5 & b > 3) | (c < 3 & d > 4) | (e > 6 & f < 5 & g > 2)")
    return frame.assign(y=y ^ (rng.random(rows) < 0.1))


def clouds(seed, rows):
    """Eight classes of three overlapping clouds each. The paths of one tree fit them poorly."""
    centres = np.random.default_rng(0).normal(size=(24, 8))
    rng = np.random.default_rng(seed)
    cloud = rng.integers(0, 24, rows)
    points = centres[cloud] + rng.normal(0, 0.6, (rows, 8))
    return pd.DataFrame(points, columns=list("abcdefgh")).assign(y=cloud % 8)


def lookup(seed, rows):
    """An arbitrary function of nine flags. It has no noise, but looks like noise at the starting price."""
    table = np.random.default_rng(0).integers(0, 2, 2**9)
    flags = np.random.default_rng(seed).integers(0, 2, (rows, 9))
    return pd.DataFrame(flags, columns=list("abcdefghi")).assign(y=table[flags @ 2 ** np.arange(9)])


@pytest.mark.parametrize(
    ("table", "rows", "floor", "ceiling"),
    [
        (planted, 1500, 0.895, 7),  # 0.9 is the most that can be had
        (clouds, 1500, 0.715, 135),  # 0.724, and 0.703 if no test is added or exchanged
        (lookup, 3000, 0.98, 480),  # 0.991, and 0.78 without the price trial
    ],
)
def test_accuracy_on_new_rows_and_size(table, rows, floor, ceiling):
    learned = [rulekit.learn(table(seed, rows), "y", style="compact") for seed in (1, 2, 3)]
    new = table(99, 10_000)
    assert np.mean([(rules.predict(new) == new["y"]).mean() for rules in learned]) >= floor
    assert np.mean([sum(len(rule.conditions) for rule in rules.rules) for rules in learned]) <= ceiling


def test_the_price_trial_does_not_buy_noise():
    rules = rulekit.learn(planted(1, 6000), "y", style="compact")
    assert sum(len(rule.conditions) for rule in rules.rules) == 7
