"""A count table gives what its rows give when they are written out."""

import numpy as np
import pandas as pd
import pytest
from tables import mixed

import rulekit
from rulekit.errors import DataError
from rulekit.learning import source


def counted(rows=80, most=40):
    frame = mixed(3, rows=rows, n_classes=2, blank=0.05)
    frame["n"] = np.random.default_rng(0).integers(1, most, rows)
    return frame, frame.loc[frame.index.repeat(frame["n"])].drop(columns="n").reset_index(drop=True)


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45"}, {"class_weight": "balanced", "cv": 3}], ids=str
)
def test_the_rules_and_figures_are_those_of_the_rows_written_out(options):
    frame, written = counted()
    ours, theirs = rulekit.learn(frame, "y", frequency="n", **options), rulekit.learn(written, "y", **options)
    assert ours.rules
    assert (ours.all_rules, ours.tree, ours.validation) == (theirs.all_rules, theirs.tree, theirs.validation)


def test_past_the_bound_the_tree_and_the_counts_stay_exact(monkeypatch):
    frame, written = counted()
    theirs = rulekit.learn(written, "y", style="leaves")
    monkeypatch.setattr(source, "WRITTEN_ROWS", 200)
    ours = rulekit.learn(frame, "y", frequency="n", style="leaves")
    assert ours.to_frame().equals(theirs.to_frame())
    listed = rulekit.learn(frame, "y", frequency="n")
    assert [rule.rows for rule in listed.all_rules] == [
        (listed.apply(written)["rule"] == rule.id).sum() for rule in listed.all_rules
    ]


def test_billions_of_rows_take_little_memory(monkeypatch):
    monkeypatch.setattr(source, "WRITTEN_ROWS", 5000)
    frame = pd.DataFrame({"x": list("aabb"), "y": list("pqpq"), "n": np.array([9, 1, 2, 8]) * 10**9})
    rules = rulekit.learn(frame, "y", frequency="n")
    assert sorted(rule.figures.counts for rule in rules.all_rules) == [(2e9, 8e9), (9e9, 1e9)]
    with pytest.raises(DataError, match="frequencies add up"):
        rulekit.learn(frame.assign(n=1e15), "y", frequency="n")
