"""One number that piles up far outside a column's learned range."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.analysis.piles import Piles
from rulekit.data.conform import conform

DRAWS = {
    "age": lambda rng, rows: rng.integers(18, 80, rows),
    "income": lambda rng, rows: rng.lognormal(10, 0.5, rows).round(),
    "claims": lambda rng, rows: rng.negative_binomial(1, 0.4, rows),
    "loss": lambda rng, rows: (rng.pareto(1.5, rows) * 10).round(),
}


def learned(draw):
    x = draw(np.random.default_rng(0), 3000)
    return rulekit.learn(pd.DataFrame({"x": x, "y": x > np.median(x)}), "y")


def notices(rules, values, batches=1):
    piles = Piles(rules)
    for part in np.array_split(values, batches):
        piles.add(conform(pd.DataFrame({"x": part}), rules.used_columns))
    return list(piles.notices())


@pytest.mark.parametrize("batches", [1, 40])
@pytest.mark.parametrize(("name", "code"), [("age", -999), ("age", 0), ("income", -1), ("claims", 99)])
def test_a_new_code_is_noticed_in_few_of_the_rows(name, code, batches):
    values = DRAWS[name](np.random.default_rng(1), 1000)
    values[::25] = code
    [notice] = notices(learned(DRAWS[name]), values, batches)
    assert f"'x' is {code} in 4% of the rows" in str(notice)


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_ordinary_rows_and_scattered_outliers_are_not_noticed(draw):
    rules, rng = learned(draw), np.random.default_rng(1)
    for rows in (10, 100, 1000, 20_000):
        values = draw(rng, rows)
        assert not notices(rules, values)
        values[::20] = rng.integers(10**6, 10**7, len(values[::20]))
        assert not notices(rules, values)


def test_the_next_whole_number_is_not_a_code():
    values = DRAWS["age"](np.random.default_rng(1), 1000)
    values[::10] = 85
    assert not notices(learned(DRAWS["age"]), values)
