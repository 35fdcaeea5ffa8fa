"""Every figure that learning can produce is saved and loaded. All rows here are synthetic."""

import json
import warnings
from dataclasses import fields

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml

import rulekit
from rulekit.export.rulefile import SCHEMA, is_edited, loads
from rulekit.model.distribution import Distribution
from rulekit.model.metrics import Validation
from rulekit.notices import UnseenCategoryWarning
from tests.shared import ROOT

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
KEPT = "format: 2\ntarget: y\nrules:\n  - {name: Old, if: {column: debt, at_least: 0.9}, then: bad}\ndefault: good"


def loans(customers=400, months=3):
    """A row per customer and month."""
    random = np.random.default_rng(1)
    people = pd.DataFrame(
        {
            "customer": [f"C{number}" for number in range(customers)],
            "debt": random.random(customers).round(3),
            "plan": [*random.choice(["NO", "a,b", "高级"], customers - 2), "odd", "unusual"],
            "size": random.integers(1, 4, customers),
        }
    )
    risk = 0.05 + 0.6 * (people["debt"] > 0.7) + 0.3 * (people["plan"] == "NO")
    people["y"] = np.where(random.random(customers) < risk, "bad", "good")
    frame = people.merge(
        pd.DataFrame({"month": pd.date_range("2024-01-01", periods=months, freq="MS")}), "cross"
    )
    return frame.assign(loss=(random.random(len(frame)) * 100 + 100 * (frame["y"] == "bad")).round(2))


CASES = {
    "policy": (
        {
            "budget": 0.3,
            "keep": loads(KEPT),
            "weights": "size",
            "amounts": ["loss"],
            "group": "customer",
            "cv": 3,
        },
        [
            "trade_off",
            "coverage",
            "weights",
            "amounts",
            "stability",
            "agreement",
            "together",
            "design_effect",
            "kept",
        ],
    ),
    "periods": (
        {"time": "month", "exclude": ["loss"]},
        ["periods", "distributions", "estimate", "rankings", "rare"],
    ),
    "holdout": (
        {"holdout": 0.3, "amounts": ["loss"], "style": "compact"},
        ["unseen", "divisions", "effects"],
    ),
    "above": ({"target": "loss", "above": 100, "exclude": ["y"], "style": "leaves"}, ["above", "amounts"]),
}


@pytest.mark.parametrize("case", CASES)
def test_all_that_was_measured_comes_back(case, tmp_path):
    options, keys = CASES[case]
    rules = rulekit.learn(loans(), **{"target": "y"} | options)
    text = rules.to_yaml(tmp_path / "rules.yaml")
    assert [key for key in keys if f"{key}:" not in text] == []
    again = loads(text)
    assert again == rules and again.to_yaml() == text and str(again) == str(rules)
    assert not is_edited(tmp_path / "rules.yaml")
    document = yaml.load(text, yaml.CSafeLoader)
    VALIDATOR.validate(document)
    assert loads(json.dumps(document)) == rules


def test_format_2_opens_for_ever():
    """These files stand for those that users keep. Never rewrite them."""
    paths = [ROOT / "tests" / "fixtures" / f"format_2_{name}.yaml" for name in ("policy", "ranked")]
    policy, ranked = map(rulekit.load, paths)
    for path, rules in zip(paths, (policy, ranked), strict=True):
        VALIDATOR.validate(yaml.safe_load(path.read_bytes()))
        assert loads(rules.to_yaml()) == rules and "edited" not in [notice.code for notice in rules.notices]
        assert all(rule.coverage and rule.figures.estimate and rule.figures.amounts for rule in rules.rules)
        assert len(rules.distributions) == 2 and rules.validation.agreement
    assert [rule.rows for rule in policy.all_rules] == [111, 216, 42, 831]
    assert [[c.rows for c in rule.conditions] for rule in policy.rules] == [[1200], [1089], [873, 258]]
    assert [rule.kept for rule in policy.rules] == [True, False, False]
    assert policy.rules[2].conditions[1].split.id == 4 and policy.rules[1].figures.weights
    assert [line.budget for line in policy.trade_off] == pytest.approx([0.15, 0.3, 0.45, 0.6])
    assert [group.label for group in ranked.periods.groups] == ["2024-01", "2024-02", "2024-03"]
    assert ranked.validation.auc == pytest.approx(0.858, abs=5e-4) and ranked.target.above == 100
    frame = pd.DataFrame({"debt": ["90,0%", "89,9%", "12%", "12%"], "plan": ["高级", "a,b", " no", "odd"]})
    with warnings.catch_warnings(action="error", category=UnseenCategoryWarning):
        assert policy.apply(frame)["rule"].tolist() == ["R1", "R2", "R3", "default"]


def test_the_schema_knows_every_field_of_the_model():
    """A field that is added to one of these must be given a key in the file."""
    evidence = VALIDATOR.schema["$defs"]["evidence"]["properties"]
    validation = evidence["validation"]["properties"]
    assert {field.name for field in fields(Validation)} <= {
        *validation,
        *validation["positive"]["properties"],
    }
    assert set(Distribution._fields) <= set(evidence["distributions"]["items"]["properties"])
