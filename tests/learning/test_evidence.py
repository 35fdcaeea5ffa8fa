"""Every figure is true of the rows that it names, and rules mean what their tree does."""

import numpy as np
import pytest
from shared import data_set
from tables import entropy, gain_and_split_info, mixed, passes, walk

import rulekit

OPTIONS = [
    {},
    {"algorithm": "c45"},
    {"algorithm": "id3"},
    {"style": "leaves"},
    {"algorithm": "c45", "style": "compact"},
    {"algorithm": "c45", "missing": "learned", "threshold": "lower"},
    {"algorithm": "id3", "prune": True, "threshold": "midpoint"},
    {"missing": "fractional", "style": "leaves", "ordered": {"colour": list("badce")}},
    {"missing": "mode", "special": {"count": [0, 4]}},
    {"algorithm": "c45", "special": {"count": [0, 4]}},
    {"style": "leaves", "special": {"count": [0, 4]}, "first_split": "count"},
]


@pytest.fixture(autouse=True)
def name_every_value(monkeypatch):
    """A saved tree withholds rare categories, and these tests must follow every branch."""
    monkeypatch.setattr("rulekit.learning.privacy._rare_values", lambda *_: set())


def class_counts(rules, y, rows):
    return tuple(np.bincount(y[rows], minlength=len(rules.classes)))


def check_splits(rules, frame, y):
    for split, weights, real in walk(rules, frame):
        special = rules.by_name[split.column].special
        named = [passes(test, frame, rules.by_name[test.column].special) for test in split.path]
        assert (np.all([*named, np.ones(len(frame), bool)], axis=0) == real).all()
        masks = [passes(branch.test, frame, special) for branch in split.branches]
        assert [branch.counts for branch in split.branches] == [
            class_counts(rules, y, real & m) for m in masks
        ]
        known = ~(frame[split.column].isna().to_numpy() & (split.missing == "fractional"))
        assert (np.sum(masks, axis=0)[weights > 0] == 1).all()
        gain, split_info = gain_and_split_info(y, weights, [mask & known for mask in masks])
        assert (split.gain, split.split_info) == pytest.approx((gain, split_info), abs=1e-8)
        assert split.entropy == pytest.approx(entropy(np.bincount(y[known], weights[known])), abs=1e-8)
        assert split.gain == pytest.approx(
            split.known_fraction * (split.entropy - split.expected_entropy), abs=1e-8
        )
        assert split.gain_ratio == pytest.approx((gain - split.penalty) / split_info, abs=1e-6)
        if split.cuts:
            [chosen] = [cut for cut in split.cuts if cut.threshold == split.branches[0].test.threshold]
            assert chosen.gain == pytest.approx(gain, abs=1e-8)
            assert [cut.threshold for cut in split.cuts] == sorted({cut.threshold for cut in split.cuts})


def check_rules(rules, frame, y):
    undecided = np.ones(len(frame), bool)
    for rule in rules.all_rules:
        masks = [passes(c, frame, rules.by_name[c.column].special) for c in rule.conditions]
        decided, wrong = np.all([undecided, *masks], axis=0), y != rules.classes.index(rule.outcome)
        assert rule.figures.counts == class_counts(rules, y, decided)
        assert rule.rows or rule is rules.default
        for at, condition in enumerate(rule.conditions):
            assert condition.split is rules.tree.by_id[condition.split.id]
            assert condition.split.column == condition.column
            if not rules.exclusive:
                wider = np.all([undecided, *masks[:at], *masks[at + 1 :]], axis=0)
                assert condition.effect == (
                    decided.sum(),
                    (decided & wrong).sum(),
                    wider.sum(),
                    (wider & wrong).sum(),
                )
        undecided &= ~decided


def check(frame, target, **options):
    rules = rulekit.learn(frame, target, **options)
    y = frame[target].map(rules.classes.index).to_numpy()
    check_splits(rules, frame, y)
    check_rules(rules, frame, y)
    return rules


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_synthetic_tables(options):
    learned = [check(mixed(seed), "y", **options) for seed in range(6)]
    assert sum(bool(rules.rules) for rules in learned) >= 4


@pytest.mark.parametrize("algorithm", ["grouped", "c45"])
@pytest.mark.parametrize("name", ["labor", "soybean", "credit-g", "titanic"])
def test_public_data(name, algorithm):
    frame, target, categorical = data_set(name)
    assert check(frame, target, algorithm=algorithm, categorical=categorical).rules


def test_a_raised_split_is_measured_on_its_new_rows():
    frame, target, _ = data_set("soybean")
    raised = [
        split for split in check(frame, target, algorithm="c45").tree.splits if split.origin == "raised"
    ]
    assert any(rival.reason == "raised" for split in raised for rival in split.rivals)


@pytest.mark.filterwarnings("ignore:.*never seen")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_leaf_rules_equal_walking_the_tree(options):
    for seed in range(6):
        rules = rulekit.learn(mixed(seed), "y", **options | {"style": "leaves"})
        new = mixed(seed + 100, rows=400, blank=0.2).replace({"colour": {"e": "unseen"}})
        walked = np.full(len(new), rules.tree.outcome, object)
        for split, _, real in walk(rules, new):
            for branch in split.branches:
                if branch.child is None and any(branch.counts):
                    walked[real & passes(branch.test, new, rules.by_name[split.column].special)] = (
                        branch.outcome
                    )
        assert rules.predict(new).tolist() == walked.tolist()
        covers = [
            np.all([passes(c, new, rules.by_name[c.column].special) for c in rule.conditions], axis=0)
            for rule in rules.rules
        ]
        assert np.all(np.sum(covers, axis=0) <= 1)
        for rule in rules.rules:
            assert len({(c.column, c.op == ">") for c in rule.conditions}) == len(rule.conditions)
