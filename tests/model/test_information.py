"""The shared formulas against the textbook's numbers, and against the formulas written out plainly."""

import numpy as np
import pytest
from tables import gain_and_split_info

from rulekit.model.information import entropy, split_figures
from rulekit.tree.criteria import measure


def test_outlook_in_the_weather_table():
    figures = split_figures([(2, 3), (4, 0), (3, 2)])
    assert figures == pytest.approx((0.940, 0.247, 1.577, 0.156), abs=5e-4)


def test_outlook_with_one_value_unknown():
    figures = split_figures([(2, 3), (3, 0), (3, 2)], unknown=1)
    assert figures[:3] == pytest.approx((0.961, 0.199, 1.809), abs=5e-4)


def test_a_split_that_divides_nothing():
    assert split_figures([(0.1, 0.7), (0, 0)])[1:] == (0, 0, 0)
    assert split_figures([(0, 0), (0, 0)]) == (0, 0, 0, 0)
    assert split_figures([(100, 100), (100, 100)]).gain == 0
    assert entropy([]) == entropy([5, 0]) == 0


@pytest.mark.parametrize("seed", range(10))
def test_one_split_and_many_agree_with_the_definition(seed):
    rng = np.random.default_rng(seed)
    y, branch, weights = rng.integers(0, 3, 60), rng.integers(-1, 3, 60), rng.uniform(0.1, 3, 60)
    masks = [branch == b for b in range(3)]
    cells = np.array([np.bincount(y[mask], weights[mask], 3) for mask in masks])
    unknown = weights[branch < 0].sum()
    expected = pytest.approx(gain_and_split_info(y, weights, masks))
    one, many = split_figures(cells.tolist(), unknown), measure(cells, np.array([0]), np.array([unknown]))
    assert (one.gain, one.split_info) == expected
    assert (many.gain[0], many.split_info[0]) == expected
