"""The fast split search against one that tries everything."""

from itertools import combinations
from math import log2

import numpy as np
import pytest
from tables import gain_and_split_info, mixed, walk

import rulekit
from rulekit.tree import rows


def ways(values, numeric, grouped, method, weights):
    """Every way to split a column, as a mask per branch."""
    absent = values.isna().to_numpy()
    if absent.all():
        return
    if method == "mode":
        totals = {
            value: weights[(values == value).to_numpy()].sum() for value in sorted(values.dropna().unique())
        }
        values, absent = values.fillna(max(totals, key=totals.get)), np.zeros(len(values), bool)
    sides = [(values == value).to_numpy() for value in sorted(values.dropna().unique())]
    learned = method == "learned" and bool(absent.any())
    if numeric:
        for lower in np.logical_or.accumulate(sides)[:-1]:
            upper = ~lower & ~absent
            yield from [(lower | absent, upper), (lower, upper | absent)] if learned else [(lower, upper)]
        if learned:
            yield ~absent, absent
        return
    sides += [absent] * learned
    if not grouped:
        yield sides
        return
    for size in range(1, len(sides)):
        for group in combinations(sides[1:], size):
            yield np.any(group, axis=0), np.any(sides, axis=0) & ~np.any(group, axis=0)


def naive(frame, column, y, weights, options):
    """The best (gain, penalty) that a column offers, or None."""
    values, algorithm, least = frame[column], options["algorithm"], options["min_cases"]
    numeric, grouped = values.dtype.kind == "f", algorithm == "grouped"
    known = weights[values.notna()].sum() if options["missing"] == "fractional" else weights.sum()
    least_cut = max(least, min(25, 0.1 * known / 2)) if numeric and algorithm != "id3" else least
    found, tried = [], 0
    for masks in ways(values, numeric, grouped, options["missing"], weights):
        tried += 1
        alone = options["missing"] == "learned" and (masks[-1] == values.isna()).all()
        if sum(weights[mask].sum() >= (least if alone else least_cut) - 1e-6 for mask in masks) >= 2:
            found.append(gain_and_split_info(y, weights, masks))
    if not found:
        return None
    by_ratio = numeric and options["cut_by"] == "gain_ratio"
    gain, split_info = max(found, key=lambda pair: pair[0] / pair[1] if by_ratio else pair[0])
    tried = len(found) if numeric else tried
    charged = algorithm != "id3" and not by_ratio and (numeric or grouped)
    return gain / split_info if by_ratio else gain, log2(tried) / weights.sum() if charged else 0


@pytest.mark.parametrize("seed", range(36))
def test_every_column_at_every_node(seed):
    algorithm = ["id3", "c45", "grouped"][seed % 3]
    missing = ["learned", "fractional", "mode"][seed // 3 % 3]
    cut_by = "gain_ratio" if seed // 9 == 3 else "gain"
    frame = mixed(seed, rows=120, n_classes=2, blank=0.15 * (seed >= 9))
    given = np.random.default_rng(seed).uniform(0.5, 2, len(frame)) if seed // 9 == 2 else np.ones(len(frame))
    # Ordering by class share finds the best of all groupings only if no side can be too light.
    options = {"missing": missing, "cut_by": cut_by, "min_cases": 1 if algorithm == "grouped" else 2}
    rules = rulekit.learn(
        frame, "y", algorithm=algorithm, style="leaves", prune=False, max_depth=3, weights=given, **options
    )
    y = (frame["y"] == "k1").to_numpy().astype(int)
    assert rules.tree.splits
    for split, weights, _ in walk(rules, frame, given / given.mean()):
        here, offers = weights > 0, {}
        for offer in (split, *split.rivals):
            expected = naive(frame[here], offer.column, y[here], weights[here], rules.options)
            numeric = frame[offer.column].dtype.kind == "f"
            if not numeric and algorithm == "grouped" and weights[here].min() < 1:
                offers[offer.column] = offer
                continue
            assert (expected is None) == (offer.split_info == 0)
            if expected:
                merit = offer.gain_ratio if numeric and cut_by == "gain_ratio" else offer.gain
                assert (merit, offer.penalty) == pytest.approx(expected, abs=2e-6)
            offers[offer.column] = offer
        assert len(offers) == 5
        contenders = [rival for rival in split.rivals if rival.reason in ("tie", "lower_score")]
        if split.decided_by == "gain_ratio":
            assert all(rival.gain_ratio <= split.gain_ratio + 1e-6 for rival in contenders)
            assert split.gain - split.penalty >= split.average_gain - 1e-3
        else:
            assert all(rival.gain <= split.gain + 1e-6 for rival in split.rivals)


def test_children_that_take_turns_grow_the_same_tree(monkeypatch):
    frame = mixed(1, rows=600, blank=0.3)
    together = rulekit.learn(frame, "y", algorithm="c45", prune=False)
    monkeypatch.setattr(rows, "BATCH_ROWS", 10)
    monkeypatch.setattr(rows, "BLOCK_ENTRIES", 1200)
    assert rulekit.learn(frame, "y", algorithm="c45", prune=False) == together
