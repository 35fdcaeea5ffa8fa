"""After an edit, each figure that is left is true, and no figure goes without need."""

import json
from dataclasses import replace
from random import Random

import pandas as pd
import pytest
import yaml

import rulekit
from rulekit.data.conform import conform
from rulekit.export.rulefile import is_edited, loads
from rulekit.model.scoring import decide
from tests.shared import EXAMPLES


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(EXAMPLES / "customers.csv").drop(columns=["customer_id", "last_login"])


@pytest.fixture(scope="module")
def learned(frame):
    return {
        "compact": rulekit.learn(frame, "churn", style="compact", cv=2),
        "ranked": rulekit.learn(frame, "churn", cv=2),
        "leaves": rulekit.learn(frame, "churn", style="leaves", max_depth=4, prune=False, cv=2),
    }


def edited(rules, change):
    document = yaml.load(rules.to_yaml(), yaml.CSafeLoader)
    change(document)
    return loads(json.dumps(document))


def uncovered(rules):
    """What a rule matches alone, and shares with others, goes with a change to any rule."""
    return tuple(replace(rule, coverage=None) for rule in rules)


def counted(rules):
    return [rule.figures is not None for rule in rules.all_rules]


def shift(rule, by):
    """Move a rule's first threshold, and return that condition's position."""
    for at, condition in enumerate(rule["if"]):
        for key in {"at_most", "above"} & set(condition):
            condition[key] += by
            return at
    return None


def test_a_changed_threshold(learned):
    rules = learned["compact"]
    at = next(i for i, c in enumerate(rules.rules[1].conditions) if c.threshold is not None)
    new = edited(rules, lambda document: shift(document["rules"][1], 1))
    assert new.rules[:1] == uncovered(rules.rules[:1])
    assert counted(new) == [True] + [False] * len(rules.rules)
    assert [c.split is None for c in new.rules[1].conditions] == [
        i == at for i in range(len(new.rules[1].conditions))
    ]
    assert all(
        c.effect is None and c.gain is None and c.split for rule in new.rules[2:] for c in rule.conditions
    )
    assert new.validation is None and new.training is None and new.tree == rules.tree
    assert "no gain measured" in str(new) and "accuracy" not in str(new)


def test_a_changed_outcome_affects_no_other_rule(learned):
    def flip(document):
        document["rules"][0]["then"] = "no" if document["rules"][0]["then"] == "yes" else "yes"

    rules = learned["compact"]
    new = edited(rules, flip)
    assert new.rules[0].figures is None and new.all_rules[1:] == uncovered(rules.all_rules[1:])
    assert new.validation is None


def test_swapped_rules_leave_those_below_alone(learned):
    rules = learned["compact"]
    new = edited(rules, lambda document: document["rules"].insert(0, document["rules"].pop(1)))
    assert counted(new)[:2] == [False, False] and new.all_rules[2:] == uncovered(rules.all_rules[2:])


def test_names_notes_and_ids_keep_everything(learned, frame):
    rules = learned["compact"]
    texts = {"id": "first", "name": "At risk", "note": "Agreed: #1\nSee sales", "action": "Call"}
    new = edited(rules, lambda document: document["rules"][0].update(texts))
    assert uncovered(new.all_rules) == uncovered((replace(rules.rules[0], **texts), *rules.all_rules[1:]))
    overlaps = [dict(rule.coverage.overlaps).get(rules.rules[0].id) for rule in rules.rules]
    assert any(overlaps) and [dict(rule.coverage.overlaps).get("first") for rule in new.rules] == overlaps
    assert new.validation == rules.validation
    assert (new.apply(frame)["action"] == "Call").sum() == rules.rules[0].rows


def test_leaf_rules_lose_only_what_they_must(learned):
    rules = learned["leaves"]
    backwards = edited(rules, lambda document: document["rules"].reverse())
    assert backwards.rules == rules.rules[::-1] and backwards.exclusive
    assert backwards.validation == rules.validation

    fewer = edited(rules, lambda document: document["rules"].pop(0))
    assert fewer.rules == rules.rules[1:] and fewer.exclusive and fewer.default.figures is None

    wider = edited(rules, lambda document: document["rules"][0]["if"].pop())
    assert not wider.exclusive and not any(counted(wider)[:2]) and counted(wider)[-2]


def test_a_condition_turned_into_its_sibling_loses_its_gain(learned):
    def turn(document):
        condition = next(c for c in document["rules"][0]["if"] if "at_most" in c)
        condition["above"] = condition.pop("at_most")

    new = edited(learned["leaves"], turn)
    assert sum(condition.split is None for condition in new.rules[0].conditions) == 1


def test_replacing_a_threshold_throughout_the_file_cuts_the_tree_there(learned):
    rules = learned["leaves"]
    split = next(s for s in rules.tree.splits[1:] if s.branches[0].test.threshold is not None)
    threshold = split.branches[0].test.threshold
    new = loads(rules.to_yaml().replace(f"at_most: {threshold},", f"at_most: {threshold + 1},"))
    assert split.id not in new.tree.by_id
    for kept in new.tree.splits:
        assert [branch.test for branch in kept.branches] == [
            b.test for b in rules.tree.by_id[kept.id].branches
        ]
    assert loads(new.to_yaml()) == new


def test_a_new_class_and_a_new_column(learned, frame):
    def add(document):
        document["classes"]["categories"].append("review")
        document["columns"].append({"name": "vip", "type": "boolean"})
        document["rules"].append({"if": [{"column": "vip", "in": [True]}], "then": "review"})

    rules = learned["compact"]
    new = edited(rules, add)
    assert new.rules[0].figures.counts == (*rules.rules[0].figures.counts, 0)
    assert (new.predict(frame.assign(vip=True)) == "review").sum() == rules.default.rows
    assert loads(new.to_yaml()) == new


def test_reordered_classes_take_all_counts_with_them(learned):
    new = edited(learned["compact"], lambda document: document["classes"]["categories"].reverse())
    assert not any(counted(new)) and not any(new.totals) and not new.tree.splits


def test_no_export_shows_an_edited_rules_old_figures(learned):
    rules = learned["compact"]
    new = edited(rules, lambda document: shift(document["rules"][0], 1))
    rule = rules.rules[0]
    counts = f"{rule.figures.hits:,} of {rule.rows:,}"
    for export in (str, lambda ruleset: ruleset.to_sql("postgres"), lambda ruleset: ruleset.to_html()):
        assert counts in export(rules) and counts not in export(new)


def test_a_new_special_code_changes_the_conditions_on_its_column(learned):
    rules = learned["compact"]
    name = next(c.column for c in rules.rules[0].conditions if c.threshold is not None)
    new = edited(rules, lambda d: next(c for c in d["columns"] if c["name"] == name).update(special=[1]))
    assert not any(counted(new))
    assert all(c.split is None for rule in new.rules for c in rule.conditions if c.column == name)


def test_a_rule_pasted_from_another_file_brings_no_figures(learned):
    foreign = yaml.safe_load(learned["compact"].to_yaml())

    def paste(document):
        document["rules"].append(foreign["rules"][0] | {"id": "pasted"})
        document["evidence"]["rules"].append(foreign["evidence"]["rules"][0])

    new = edited(learned["leaves"], paste)
    assert new.rules[-1].figures is None and not new.exclusive


EDITS = {
    "delete": lambda rules, i, j: rules.pop(i),
    "move": lambda rules, i, j: rules.insert(j, rules.pop(i)),
    "copy": lambda rules, i, j: rules.insert(
        j, {"if": [*map(dict, rules[i]["if"])], "then": rules[i]["then"]}
    ),
    "raise": lambda rules, i, j: shift(rules[i], 1 + j),
    "lower": lambda rules, i, j: shift(rules[i], -0.5 - j),
    "shorten": lambda rules, i, j: len(rules[i]["if"]) > 1 and rules[i]["if"].pop(j % len(rules[i]["if"])),
    "lengthen": lambda rules, i, j: rules[i]["if"].append(dict(rules[j]["if"][-1])),
    "missing": lambda rules, i, j: (
        "missing" in rules[i]["if"][0] or rules[i]["if"][0].update(or_missing=True)
    ),
    "outcome": lambda rules, i, j: rules[i].update(then="no"),
}


@pytest.mark.parametrize("style", ["ranked", "compact", "leaves"])
@pytest.mark.parametrize("seed", range(27))
def test_what_is_left_after_any_edits_is_true(learned, frame, style, seed):
    def change(document):
        random, rules = Random(seed), document["rules"]
        for edit in random.choices(list(EDITS.values()), k=1 + seed % 3):
            edit(rules, random.randrange(len(rules)), random.randrange(len(rules)))

    new = edited(learned[style], change)
    for rule, fresh in zip(new.all_rules, new.evaluate(frame).refreshed().all_rules, strict=True):
        assert rule.figures is None or rule.figures.counts == fresh.figures.counts
        if style != "leaves":
            assert rule.coverage in (None, fresh.coverage)
            for condition, recounted in zip(rule.conditions, fresh.conditions, strict=True):
                assert condition.division in (None, recounted.division)
    if new.validation:
        assert new.predict(frame).equals(learned[style].predict(frame))
    if new.exclusive:
        vectors = conform(frame, new.used_columns)
        assert sum(decide([rule], vectors, len(frame)) == 0 for rule in new.rules).max() == 1
    assert loads(new.to_yaml()) == new


def test_an_edited_leaf_rule_cites_its_splits_but_claims_no_gain(learned):
    new = edited(learned["leaves"], lambda document: document["rules"][0]["if"].pop(0))
    assert all(c.split and c.gain is None for c in new.rules[0].conditions)
    assert all(c.gain == c.split.gain for c in learned["leaves"].rules[0].conditions)


def test_another_positive_class_costs_only_what_was_about_the_first(learned):
    rules = learned["ranked"]
    new = edited(rules, lambda document: document.update(positive="no"))
    assert rules.validation.auc and new.validation.auc is None
    assert new.validation.confusion == rules.validation.confusion and new.rules == rules.rules


def test_a_changed_figure_is_dropped(learned):
    def flatter(document):
        document["evidence"]["rules"][0]["estimate"] = [0.01, 0.99]
        document["evidence"]["distributions"][0]["missing"] += 1

    rules = learned["ranked"]
    new = edited(rules, flatter)
    assert new.rules[0].figures is None and new.distributions == rules.distributions[1:]


def test_is_edited(learned, frame, tmp_path):
    path, text = tmp_path / "rules.yaml", learned["leaves"].to_yaml()

    def check(content):
        path.write_bytes(content.encode())
        return is_edited(path)

    assert is_edited(path)  # there is none to read
    assert not check(text) and not check(loads(text).to_yaml())
    assert not check("\ufeff" + text.replace("\n", "\r\n")) and not check(text.rstrip())
    assert check("# ours\n" + text) and check(text + "# ours\n") and check(text[:500])
    changes = [
        lambda document: document["rules"].reverse(),
        lambda document: document["rules"][0].update(id="first"),
        lambda document: document["default"].update(note="Agreed"),
        lambda document: document["rules"].pop(),
        lambda document: document.update(positive="no"),
    ]
    for change in changes:
        new = edited(learned["leaves"], change)
        assert check(loads(new.to_yaml()).to_yaml())
        assert check(new.evaluate(frame).refreshed().to_yaml())
