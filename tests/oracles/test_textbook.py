"""The worked examples of ID3 and C4.5, to four decimals."""

import pandas as pd
import pytest
from shared import EXAMPLES

import rulekit


def learn(name, **options):
    frame = pd.read_csv(EXAMPLES / f"{name}.csv")
    return rulekit.learn(frame, frame.columns[-1], **options)


def close(*figures):
    return pytest.approx(figures, abs=5e-5)


@pytest.mark.parametrize("name", ["allelectronics", "allelectronics_zh"])
@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_root_and_its_rivals(name, algorithm):
    rules = learn(name, algorithm=algorithm)
    root, *lower = rules.tree.splits
    age, income, student, credit = (column.name for column in rules.columns)
    assert root.column == age
    assert (root.entropy, root.expected_entropy) == close(0.9403, 0.6935)
    figures = {
        split.column: (split.gain, split.split_info, split.gain_ratio) for split in (root, *root.rivals)
    }
    assert figures == {
        age: close(0.2467, 1.5774, 0.1564),
        income: close(0.0292, 1.5567, 0.0188),
        student: close(0.1518, 1.0, 0.1518),
        credit: close(0.0481, 0.9852, 0.0488),
    }
    assert [(split.gain, split.gain_ratio) for split in lower] == [close(0.9710, 1.0)] * 2
    assert root.decided_by == {"id3": "gain", "c45": "gain_ratio"}[algorithm]


def test_why_the_rivals_lost():
    rivals = learn("allelectronics", algorithm="c45").tree.splits[0].rivals
    assert [(rival.column, rival.reason) for rival in rivals] == [
        ("student", "lower_score"),
        ("credit_rating", "below_average_gain"),
        ("income", "below_average_gain"),
    ]


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_the_five_rules(algorithm):
    rules = learn("allelectronics", algorithm=algorithm).rules
    assert {
        (*((c.column, *c.values) for c in rule.conditions), rule.outcome, rule.rows) for rule in rules
    } == {
        (("age", "<=30"), ("student", "no"), "no", 3),
        (("age", "<=30"), ("student", "yes"), "yes", 2),
        (("age", "31..40"), "yes", 4),
        (("age", ">40"), ("credit_rating", "fair"), "yes", 3),
        (("age", ">40"), ("credit_rating", "excellent"), "no", 2),
    }


def by_value(split, figure):
    found = {branch.test.values[0]: figure(branch) for branch in split.branches}
    return tuple(found[value] for value in ("<=40", "41~50", ">50"))


def test_mode_fill():
    [split] = learn("insurance_missing", algorithm="id3").tree.splits
    assert by_value(split, lambda branch: sum(branch.weights)) == (4, 4, 6)
    assert by_value(split, lambda branch: branch.test.or_missing) == (False, False, True)
    figures = split.entropy, split.expected_entropy, split.gain, split.split_info, split.gain_ratio
    assert figures == close(0.9403, 0.6253, 0.3149, 1.5567, 0.2023)


def test_fractional_rows():
    [split] = learn("insurance_missing", algorithm="id3", missing="fractional").tree.splits
    assert by_value(split, lambda b: sum(split.weights_below(b))) == close(4 + 4 / 13, 4 + 4 / 13, 5 + 5 / 13)
    assert by_value(split, lambda branch: sum(branch.counts)) == (4, 4, 6)
    figures = split.entropy, split.expected_entropy, split.gain, split.split_info, split.gain_ratio
    assert figures == close(0.9612, 0.6231, 0.3140, 1.8352, 0.1711)


def test_c45_prunes_the_insurance_tree_to_one_leaf():
    assert len(learn("insurance_missing", algorithm="c45", prune=False).rules) == 3
    pruned = learn("insurance_missing", algorithm="c45")
    assert (pruned.rules, pruned.default.outcome) == ((), "c1")


CUTS = [
    (65, 67.5, 0.0477, 0.1285),
    (70, 72.5, 0.0150, 0.0173),
    (75, 76.5, 0.0453, 0.0482),
    (78, 79, 0.0903, 0.0916),
    (80, 82.5, 0.1022, 0.1087),
    (85, 87.5, 0.0251, 0.0291),
    (90, 92.5, 0.0103, 0.0174),
    (95, 95.5, 0.0477, 0.1285),
]


@pytest.mark.parametrize("threshold", ["lower", "midpoint"])
def test_gain_and_ratio_at_every_cut(threshold):
    root = learn("continuous", algorithm="id3", threshold=threshold).tree.splits[0]
    assert list(root.cuts) == [close(cut[threshold == "midpoint"], *cut[2:]) for cut in CUTS]


@pytest.mark.parametrize(
    ("options", "cut", "figures"),
    [
        ({"cut_by": "gain_ratio"}, 65, (0.8926, 0.0477, 0.3712, 0.1285)),
        ({"cut_by": "gain"}, 80, (0.8380, 0.1022, 0.9403, 0.1087)),
        ({"cut_by": "gain_ratio", "min_cases": 2}, 80, (0.8380, 0.1022, 0.9403, 0.1087)),
    ],
)
def test_the_cut_that_wins(options, cut, figures):
    root = learn("continuous", algorithm="id3", threshold="lower", **options).tree.splits[0]
    assert root.branches[0].test.threshold == cut
    assert (root.expected_entropy, root.gain, root.split_info, root.gain_ratio) == close(*figures)


def test_the_penalty_forbids_the_split():
    assert not learn("continuous", algorithm="c45", prune=False).rules
    forced = learn("continuous", algorithm="c45", first_split="A").tree.splits[0]
    assert (forced.gain, forced.penalty) == close(0.1022, 0.1846)
