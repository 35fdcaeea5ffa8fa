from datetime import date

import numpy as np
import pandas as pd
import pytest

from rulekit.data.encode import encode_series
from rulekit.model.distribution import distributions_of

RANDOM = np.random.default_rng(0)


def of(cells, frequencies=None):
    vector = encode_series("x", pd.Series(cells))
    return distributions_of([vector.column], {"x": vector}, frequencies)[0]


@pytest.mark.parametrize(
    "cells",
    [
        RANDOM.lognormal(10, 1, 3000),
        RANDOM.normal(0, 1e-9, 3000),
        RANDOM.integers(2**60, 2**61, 3000),
        np.append(RANDOM.normal(size=3000), [np.inf, -np.inf, np.nan]),
        RANDOM.normal(size=14),
    ],
)
def test_edges_are_nobodys_own_value_and_enclose_the_range(cells):
    found = of(cells)
    assert not set(found.edges) & set(cells.tolist()) and list(found.edges) == sorted(found.edges)
    known = cells[~np.isnan(cells)]
    assert np.cumsum(found.counts).tolist() == [*((known <= edge).sum() for edge in found.edges), len(known)]
    assert max(found.counts[0], found.counts[-1]) <= 0.01 * len(cells) and found.rows == len(cells)
    assert of(cells[::-1]) == found


def test_only_common_categories_are_named():
    assert of(["a"] * 50 + ["b"] * 60 + ["ann@example.com", None])[1:] == (("b", "a"), (60, 50, 1), 1)


def test_frequencies_are_the_rows_written_out():
    cells, times = RANDOM.poisson(0.4, 200) * RANDOM.normal(size=200), RANDOM.integers(1, 30, 200)
    assert of(cells, times.astype(float)) == of(cells.repeat(times))


@pytest.mark.parametrize(
    "cells",
    [[None] * 3, [5] * 9, [1.7e308, -1.7e308], [date.max, date.min], [5e-324, 0.0], [1.4e308, 1.2e308]],
)
def test_odd_columns(cells):
    assert of(cells).rows == len(cells)
