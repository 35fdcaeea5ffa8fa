"""How often the folds find each rule again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data.conform import conform
from rulekit.learning.validation.stability import Likeness
from rulekit.model.ruleset import Condition, Rule

GRID = pd.DataFrame([(a, b) for a in range(10) for b in range(10)], columns=["a", "b"])
LEARNED = rulekit.learn(GRID.assign(y=np.where(GRID["a"] > 6, "bad", "good")), "y")


def rules_of(*rules):
    """Each rule is written as (column, operator, threshold) triples, and concludes `bad`."""
    listed = (
        Rule(f"R{n}", tuple(Condition(*test) for test in tests), "bad") for n, tests in enumerate(rules)
    )
    return replace(LEARNED, rules=tuple(listed))


def compared(rules, *others):
    likeness = Likeness(rules, conform(GRID, LEARNED.columns), len(GRID))
    for other in others:
        likeness.add(other)
    return [rule.stability for rule in likeness.with_stability().rules], likeness.agreement


HIGH_A, HIGH_B = [("a", ">", 5)], [("b", ">", 2)]


def test_a_rule_is_found_again_if_it_takes_about_the_same_rows():
    nearly, half = rules_of([("a", ">", 6)]), rules_of([("a", ">", 7)])
    assert compared(rules_of(HIGH_A), nearly, half) == ([0.5], pytest.approx(50 / 80))


def test_another_order_or_a_test_that_the_rules_above_imply_makes_no_other_rule():
    swapped, spelled_out = rules_of(HIGH_B, HIGH_A), rules_of(HIGH_A, [*HIGH_B, ("a", "<=", 5)])
    assert compared(rules_of(HIGH_A, HIGH_B), swapped, spelled_out) == ([1, 1], 1)


def test_folds_with_no_rules_find_none_and_one_fold_tells_nothing():
    assert compared(rules_of(HIGH_B), rules_of(), rules_of()) == ([0], 0)
    assert compared(rules_of(HIGH_A), rules_of(HIGH_A)) == ([None], 1)


def test_a_real_rule_is_stable_and_rules_about_noise_are_fragile():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((1000, 8)).round(3), columns=list("abcdefgh"))
    frame["y"] = (frame["a"] > 0.7) | (rng.random(1000) < 0.2)
    rules = rulekit.learn(frame, "y", cv=5)
    assert rules.rules[0].stability == 1 and rules.validation.agreement > 0.9
    overfitted = rulekit.learn(frame, "y", cv=5, algorithm="id3")
    assert np.mean([rule.fragile for rule in overfitted.rules]) > 0.5
    assert rulekit.learn(frame, "y", holdout=0.2).rules[0].stability is None
