"""Cut points, and the quick ways to find a value's bin, against a plain binary search."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulekit.database.connect.connection import connect
from rulekit.database.counting.bins import quantile_cuts
from rulekit.database.counting.engines import engine_for
from rulekit.database.counting.executors import bucket

pytest_plugins = ["engines"]

RANDOM = np.random.default_rng(0)
CUTS = [
    np.unique(cuts)
    for cuts in (
        RANDOM.normal(size=200).round(2),
        RANDOM.lognormal(0, 4, 60),
        np.array([-np.inf, -1e308, -0.1, 0.0, 5e-324, 0.1, 0.2, 0.30000000000000004, 1e308]),
        np.array([0.5]),
        np.arange(-5, 9),
        RANDOM.integers(-900, 900, 50),
        RANDOM.integers(0, 10**15, 50),
        2**60 + np.array([0, 1, 2, 5, 9]),
        np.array([-(2**63) + 1, -7, 0, 3, 2**63 - 2]),
    )
]


def around(cuts):
    if cuts.dtype.kind == "i":
        return np.concatenate([cuts - 1, cuts, cuts + 1, [-(2**63), 2**63 - 1]])
    return np.concatenate(
        [np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf), [-np.inf, np.inf, -0.0]]
    )


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)
def test_an_engine_puts_values_on_and_beside_each_cut_in_the_right_bin(engine):
    columns = {f"x{at}": np.resize(around(cuts), 700) for at, cuts in enumerate(CUTS)}
    arrays = {name: pa.array([*values.tolist(), None]) for name, values in columns.items()}
    engine.load("edges", pa.table({"line": np.arange(701), **arrays}))
    with connect(engine.connection) as database:
        items = ", ".join(map(engine_for(database).bucket, columns, CUTS))
        found = database.rows(f"SELECT {items} FROM edges ORDER BY line")
    for bins, values, cuts in zip(zip(*found, strict=True), columns.values(), CUTS, strict=True):
        assert list(bins) == [*np.searchsorted(cuts, values), None]


@pytest.mark.parametrize("cuts", CUTS)
def test_so_do_sparks_executors(cuts):
    assert (bucket(around(cuts), cuts) == np.searchsorted(cuts, around(cuts))).all()


@given(
    st.dictionaries(st.floats(allow_nan=False), st.integers(1, 1000), min_size=3, max_size=60),
    st.integers(1, 30),
)
def test_cuts_ascend_and_leave_no_bin_empty(counts, most):
    values, rows = map(np.array, zip(*sorted(counts.items()), strict=True))
    cuts = quantile_cuts(values, rows, "number", most)
    assert 1 <= len(cuts) <= most
    assert set(np.searchsorted(cuts, values)) == set(range(len(cuts) + 1))


def test_cuts_are_short_decimals_that_share_out_the_rows_and_set_a_common_value_apart():
    amounts = np.concatenate([np.random.default_rng(0).lognormal(3, 1, 50_000), np.zeros(50_000)])
    cuts = quantile_cuts(*np.unique(amounts, return_counts=True), "number", 256)
    sizes = np.bincount(np.searchsorted(cuts, amounts))
    assert len(cuts) > 250 and sizes[0] == 50_000 and sizes[1:].max() < 2.1 * 50_000 / 255
    assert {10, 20, 50, 100} <= set(cuts) and (cuts.round(2) == cuts).all()
