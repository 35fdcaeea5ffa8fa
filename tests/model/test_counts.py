"""Everything that is counted of a list, against counting it with plain masks."""

from dataclasses import replace

import numpy as np
import pytest
from tables import mixed, passes

import rulekit
from rulekit.data.conform import conform
from rulekit.model.counts import Labelled, count_rules


@pytest.mark.parametrize("seed", range(4))
def test_against_plain_masks(seed):
    frame, rng = mixed(seed, rows=500, n_classes=3, blank=0.1), np.random.default_rng(seed)
    learned = rulekit.learn(frame, "y", style="compact", simplicity=0.3)
    rules = [*learned.rules, replace(learned.default, id="all")]  # the last has no condition
    assert len(rules) > 3
    times = rng.integers(0, 9, len(frame)) if seed % 2 else np.ones(len(frame), int)
    weights, vectors = rng.random(len(frame)), conform(frame, (*learned.columns, learned.target))
    rows = Labelled(vectors, vectors["y"], weights, times if seed % 2 else None, [vectors["x"]])
    counts, y = count_rules(rules, rows), vectors["y"].values

    def tally(mask, values=1):
        return tuple(np.bincount(y[mask], (times * values)[mask], 3))

    everyone = np.ones(len(frame), bool)
    tests = [[passes(test, frame) for test in rule.conditions] for rule in rules]
    matches, reaching = np.array([np.all([everyone, *own], axis=0) for own in tests]), everyone
    for at, (rule, own) in enumerate(zip(rules, tests, strict=True)):
        decided, wrong = reaching & matches[at], y != learned.classes.index(rule.outcome)
        assert tuple(counts.rows[at]) == tally(decided)
        assert tuple(counts.weights[at]) == pytest.approx(tally(decided, weights))
        known = decided & frame["x"].notna().to_numpy()
        assert counts.amounts[at] == (
            ("x", pytest.approx(tally(known, frame["x"].to_numpy())), tally(known)),
        )
        assert len(counts.divisions[at]) == len(counts.effects[at]) == len(own)
        for c, test in enumerate(own):
            before = np.all([reaching, *own[:c]], axis=0)
            assert counts.divisions[at][c] == (tally(before & test), tally(before & ~test))
            without = np.all([reaching, *own[:c], *own[c + 1 :]], axis=0)
            masks = (decided, decided & wrong, without, without & wrong)
            assert counts.effects[at][c] == tuple(times[mask].sum() for mask in masks)
        shared = [
            (other.id, times[matches[at] & match].sum()) for other, match in zip(rules, matches, strict=True)
        ]
        overlaps = tuple(pair for pair in shared if pair[1] and pair[0] != rule.id)
        assert counts.coverages[at] == (
            tally(matches[at]),
            tally(matches[at] & (matches.sum(0) == 1)),
            overlaps,
        )
        reaching = reaching & ~decided


def test_no_rules():
    frame = mixed(0, rows=50, n_classes=2)
    target = conform(frame, [rulekit.learn(frame, "y").target])["y"]
    assert count_rules([], Labelled({}, target)).rows.tolist() == [[25, 25]]
