"""Patterns that a greedy tree misses, and columns of many rare categories. All tables are synthetic."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import rulekit

STYLES = ["ranked", "compact", "leaves"]


def xor(seed, rows, kind):
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(-1, 1, (rows, 12))
    frame = pd.DataFrame(numbers, columns=[f"x{at}" for at in range(12)])
    if kind == "flags":
        frame = frame.gt(0).replace({True: "on", False: "off"})
    elif kind == "categories":
        frame = frame.map(lambda x: "adbecf"[int((x + 1) * 3)])
    return frame.assign(y=np.where((numbers[:, 4] > 0) != (numbers[:, 9] > 0), "yes", "no"))


def accuracy(rules, frame):
    return (rules.predict(frame) == frame["y"]).mean()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["numbers", "flags", "categories"])
def test_an_exclusive_or_among_noise(kind, style):
    for seed in range(3):
        rules = rulekit.learn(xor(seed, 600, kind), "y", style=style)
        assert accuracy(rules, xor(99, 1000, kind)) > 0.96
        assert style == "leaves" or {column.name for column in rules.used_columns} == {"x4", "x9"}


def test_the_evidence_says_why_a_split_with_no_gain_was_made():
    frame = xor(0, 6000, "numbers")
    rules = rulekit.learn(frame, "y", style="leaves")
    root = rules.tree.splits[0]
    assert (root.column, root.origin, root.penalty) == ("x4", "lookahead", 0)
    assert root.gain < 0.01
    assert {rival.reason for rival in root.rivals} <= {"lookahead", "penalty"}
    shuffled = frame.sample(frac=1, random_state=0)[frame.columns[::-1]]
    assert rulekit.learn(shuffled, "y", style="leaves").rules == rules.rules


@pytest.mark.parametrize("style", STYLES)
def test_monk_1(style):
    """The class is a1 = a2 or a5 = 1. The problem's own training set is 124 of these 432 rows."""
    values = product("123", "123", "12", "123", "1234", "12")
    frame = pd.DataFrame(values, columns=[f"a{at}" for at in range(1, 7)]).map("v{}".format)
    frame["y"] = (frame["a1"] == frame["a2"]) | (frame["a5"] == "v1")
    assert accuracy(rulekit.learn(frame, "y", style=style), frame) == 1
    assert accuracy(rulekit.learn(frame.sample(124, random_state=0), "y", style=style), frame) > 0.9


@pytest.mark.parametrize("missing", ["learned", "fractional", "mode"])
@pytest.mark.parametrize("kind", ["numbers", "flags", "categories"])
def test_an_exclusive_or_with_gaps(kind, missing):
    frame = xor(1, 600, kind)
    gaps = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05).assign(y=frame["y"])
    rules = rulekit.learn(gaps, "y", style="leaves", missing=missing)
    assert rules.tree.splits[0].origin == "lookahead"
    assert accuracy(rules, frame) > 0.95
    assert rules.training.accuracy == pytest.approx(accuracy(rules, gaps))


def test_noise_holds_no_interaction():
    frames = (xor(seed, 400, "numbers").drop(columns="x4") for seed in range(20))
    trees = [rulekit.learn(frame, "y", style="leaves", prune=False).tree for frame in frames]
    assert sum(split.origin == "lookahead" for tree in trees for split in tree.splits) <= 1


def test_c45_does_not_look_ahead():
    assert not rulekit.learn(xor(0, 600, "numbers"), "y", algorithm="c45").rules


@pytest.mark.parametrize(("style", "classes"), [("compact", 100), ("leaves", 100), ("compact", 250)])
def test_a_look_up_table_of_many_products_and_classes(style, classes):
    products = np.random.default_rng(0).integers(0, 1000, 5000)
    frame = pd.DataFrame(
        {"product": [f"p{p}" for p in products], "y": [f"k{p * 7 % classes}" for p in products]}
    )
    assert accuracy(rulekit.learn(frame, "y", style=style), frame) > 0.97


def jobs(seed, risky):
    """About 1.4% are bad. The rate rises with debt, and is high in two common jobs if they are `risky`."""
    rng = np.random.default_rng(seed)
    often = 1 / np.arange(10, 4010)
    job, debt = rng.choice(4000, 20_000, p=often / often.sum()), rng.random(20_000).round(2)
    rate = np.where(debt > 0.8, 0.045, 0.005) + 0.2 * (risky & np.isin(job, [2, 5]))
    bad = np.where(rng.random(len(job)) < rate, "bad", "good")
    return pd.DataFrame({"job": [f"job {j}" for j in job], "debt": debt, "y": bad})


@pytest.mark.parametrize("risky", [False, True])
@pytest.mark.parametrize("style", ["ranked", "compact"])
def test_rare_categories_are_not_sorted_by_their_own_few_rows(style, risky):
    rules = rulekit.learn(jobs(0, risky), "y", style=style, class_weight="balanced")
    named = {value for rule in rules.rules for test in rule.conditions for value in test.values}
    assert "debt" in {column.name for column in rules.used_columns}
    assert named >= ({"job 2", "job 5"} if risky else set())
    assert len(named) <= (4 if risky else 0)
