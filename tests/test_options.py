"""Options that settle each other, and options that contradict each other."""

import pytest
from tables import groups

import rulekit
from rulekit.options import Options

FRAME = groups((60, 1, "good"), (40, 2, "bad")).assign(z=1)


@pytest.mark.parametrize(
    ("given", "classes", "style", "threshold"),
    [
        ({}, 2, "ranked", "round"),
        ({}, 3, "compact", "round"),
        ({}, 1, "compact", "round"),
        ({"positive": "a"}, 3, "compact", "round"),
        ({"positive": "a", "style": "ranked"}, 3, "ranked", "round"),
        ({"positive": "a", "budget": 0.1}, 3, "ranked", "round"),
        ({"style": "compact", "threshold": "lower"}, 2, "compact", "lower"),
        ({"style": "leaves"}, 2, "leaves", "short"),
        ({"algorithm": "c45"}, 2, "leaves", "observed"),
        ({"algorithm": "c45", "max_rules": 3}, 2, "ranked", "observed"),
        ({"algorithm": "id3", "simplicity": 2}, 3, "compact", "short"),
        ({"algorithm": "id3", "step": {"x": 5}}, 2, "ranked", "short"),
        ({"style": "compact", "monotone": {}}, 2, "compact", "round"),
    ],
    ids=str,
)
def test_the_style_follows_from_the_classes(given, classes, style, threshold):
    options = Options.of(given).for_classes(classes)
    assert (options.style, options.threshold) == (style, threshold)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 10}, "such as 0.1 for a tenth, not 10"),
        ({"min_precision": 0}, "min_precision must be a share"),
        ({"min_cases": 2.5}, "or a share between 0 and 1"),
        ({"budget": 0.1, "style": "compact"}, "budget needs style ranked"),
        ({"budget": 0.1, "class_weight": "balanced"}, "budget and class_weight both decide"),
        ({"min_precision": 0.5, "costs": [[0, 1], [2, 0]]}, "min_precision and costs both decide"),
        ({"monotone": ["x"]}, "mapping from columns to up or down"),
        ({"monotone": {"x": 1}}, "monotone for 'x' must be up or down, not 1"),
        ({"step": {"x": 0}}, "step for 'x' must be a number above 0"),
        ({"monotone": {"x": "up"}, "exclude": "x"}, "'x' is in exclude, so no rule can test it"),
        ({"amounts": ["x"], "step": {"x": 1}}, "'x' is in amounts"),
        ({"group": "x", "include": ["x"]}, "'x' is in group"),
        ({"group": "x", "time": "x"}, "group and time both name 'x'"),
        ({"weights": "z", "frequency": "z"}, "weights and frequency both name 'z'"),
        ({"amounts": ["z"], "frequency": "z"}, "amounts and frequency both name 'z'"),
        ({"group": "z", "frequency": "z"}, "group and frequency both name 'z'"),
        ({"weights": "x", "monotone": {"x": "up"}}, "'x' is in weights, so no rule can test it"),
        ({"above": 1, "categorical": "y"}, "above needs 'y' as numbers"),
        ({"group": FRAME["z"]}, "group must be the name of one column, not a Series"),
        ({"time": "y"}, "'y' is the target"),
        ({"monotone": {"xx": "up"}}, "monotone.*'xx'.*Did you mean 'x'"),
        ({"above": "5"}, "above must be a number"),
        ({"keep": [1]}, "keep must be a RuleSet or the path of a rule file, not a list"),
        ({"start": "no such file.yaml"}, "Cannot read the rule file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_one_clear_line(options, message):
    with pytest.raises(rulekit.RulekitError, match=message) as error:
        rulekit.learn(FRAME, "y", **options)
    assert "\n" not in str(error.value)


def test_a_policy_needs_one_class_against_the_rest():
    with pytest.raises(rulekit.RulekitError, match="budget sets one class against the rest.*positive"):
        rulekit.learn(groups((9, 1, "a"), (9, 2, "b"), (9, 3, "c")), "y", budget=0.1)
    with pytest.raises(rulekit.RulekitError, match="budget needs rows of two classes"):
        rulekit.learn(groups((9, 1, "a")), "y", budget=0.1)


@pytest.mark.parametrize("option", ["keep", "start"])
def test_given_rules_may_be_a_path_which_is_not_recorded(option, tmp_path):
    old = rulekit.learn(FRAME, "y")
    old.to_yaml(path := tmp_path / "private.yaml")
    rules = rulekit.learn(FRAME, "y", **{option: path})
    assert rules.options[option] == "1 rule"
    assert rules.to_yaml() == rulekit.learn(FRAME, "y", **{option: old}).to_yaml()
