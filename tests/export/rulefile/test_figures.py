"""Every figure that learning can produce is saved and loaded. All rows here are synthetic."""

import json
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


def test_the_schema_knows_every_field_of_the_model():
    """A field that is added to one of these must be given a key in the file."""
    evidence = VALIDATOR.schema["$defs"]["evidence"]["properties"]
    validation = evidence["validation"]["properties"]
    assert {field.name for field in fields(Validation)} <= {
        *validation,
        *validation["positive"]["properties"],
    }
    assert set(Distribution._fields) <= set(evidence["distributions"]["items"]["properties"])
