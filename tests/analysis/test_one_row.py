"""A dict is scored from memory, and must get what a frame of it gets."""

import gc
import pickle
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from random import Random

import numpy as np
import pandas as pd
import pytest

from rulekit.analysis import one_row
from rulekit.errors import DataError
from rulekit.export.rulefile import loads
from rulekit.model.notation import Notation
from rulekit.notices import UnseenCategoryWarning

GAPS = [None, float("nan"), pd.NA, "", "NA"]
CELLS = {
    "x": [
        -999,
        -999.0,
        -1,
        -1.0000000001,
        0,
        0.2,
        np.float32(0.2),
        0.2 + 1e-12,
        0.21,
        "0.2",
        Decimal("0.2"),
        np.inf,
    ],
    "n": [0, 2, 2.0, 2.5, 3, "3", np.int64(3), True, 2**60, 2**60 + 1, float(2**60), -999],
    "d": [
        date(2024, 1, 1),
        datetime(2024, 1, 1, 23),
        "2024-01-02",
        pd.Timestamp("2024-01-02 01:00+09:00"),
        pd.NaT,
    ],
    "c": ["p", " P", "q", "r", 7, "007"],
}
TESTS = ["x, at_most: 0.2", "x, above: 0.2", "x, above: -5", "x, in: [-1]", "n, at_most: 2", "n, above: 2"]
TESTS += [
    f"n, above: {2**60}",
    "d, at_most: 2024-01-01",
    "d, above: 2024-01-01",
    "c, in: [p, '007']",
    "c, not_in: [q]",
]
TESTS += [f"{test}, or_missing: true" for test in TESTS] + [f"{name}, missing: true" for name in CELLS]
COLUMNS = "{name: x, type: number, special: [-1]}, {name: n, type: integer}, {name: d, type: date}, "
COLUMNS += "{name: c, categories: [p, q, r, '007']}"


def random_rules(random, notation):
    conditions = (", ".join(f"{{column: {test}}}" for test in random.sample(TESTS, 2)) for _ in range(12))
    lines = ", ".join(f"{{id: R{at}, if: [{own}], then: high}}" for at, own in enumerate(conditions))
    rules = loads(
        f"{{format: 2, target: y, classes: [low, high], columns: [{COLUMNS}], rules: [{lines}], default: low}}"
    )
    x, *others = rules.columns
    return replace(rules, columns=(replace(x, notation=notation), *others))


@pytest.mark.filterwarnings("ignore::rulekit.notices.UnseenCategoryWarning")
@pytest.mark.parametrize("notation", [Notation(), Notation(missing=("-999",)), Notation(precision="single")])
def test_a_dict_gets_what_a_frame_gets(notation):
    for random in map(Random, range(3)):
        rules = random_rules(random, notation)
        for _ in range(60):
            row = {name: random.choice(cells + GAPS) for name, cells in CELLS.items()}
            assert rules.apply(row).equals(rules.apply(pd.DataFrame([row], dtype=object))), row


def test_a_remembered_answer_is_the_callers_own(policy):
    row = {"income": 15_000, "arrears": 3, "home": "rent"}
    for score in (policy.predict, policy.predict_proba, policy.apply):
        expected, first = score(pd.DataFrame([row])), score(row)
        first.iloc[0] = None
        first.index.name = "mine"
        again = score(row)
        assert again.equals(expected) and again.index.name is None
    assert policy.predict({name: [cell] * 2 for name, cell in row.items()}).tolist() == ["yes"] * 2
    assert pickle.loads(pickle.dumps(policy)).predict(row).tolist() == ["yes"]


def test_notices_and_errors_come_every_time(policy):
    row = {"income": 15_000, "arrears": 0, "home": "rent"}
    policy.predict(row)
    for _ in range(2):
        with pytest.warns(UnseenCategoryWarning, match="boat"):
            policy.predict(row | {"home": "boat"})
        with pytest.raises(DataError, match="'plenty'"):
            policy.predict(row | {"income": "plenty"})
        with pytest.raises(DataError, match="need the column"):
            policy.predict({"income": 1})


def test_the_memory_goes_with_its_rules(policy):
    rules = replace(policy)
    rules.predict({"income": 1, "arrears": 0, "home": "own"})
    assert (key := id(rules)) in one_row._memories
    del rules
    gc.collect()
    assert key not in one_row._memories
