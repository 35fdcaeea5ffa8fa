"""Columns that ride along with the rows, and a numeric target cut in two."""

import numpy as np
import pandas as pd
import pytest

from rulekit.data.conform import conform
from rulekit.data.infer import make_table
from rulekit.errors import OptionError

FRAME = pd.DataFrame(
    {
        "customer_id": [f"C{n}" for n in range(30)],
        "x": np.arange(30) % 7,
        "loss": np.arange(30) * 1.5,
        "n": [0, 2, 3] * 10,
        "region": ["north", "North ", "south"] * 10,
        "y": [None, *["a", "b"] * 14, "a"],
    }
)


def test_carried_columns_are_never_tested_and_follow_their_rows():
    table = make_table(FRAME, "y", amounts="loss", frequency="n", group="region")
    kept = FRAME[FRAME["y"].notna() & (FRAME["n"] > 0)]
    assert [vector.column.name for vector in table.features] == ["x"]
    assert make_table(FRAME, "y", group="region").carried["region"].column.categories == ("north", "south")
    some = table.take(np.array([3, 1]))
    assert some.carried["loss"].values.tolist() == kept["loss"].iloc[[3, 1]].tolist()
    assert some.frequency.tolist() == kept["n"].iloc[[3, 1]].tolist()
    assert set(make_table(FRAME, "y", exclude="x").carried) == {"customer_id", "x"}


def test_above_makes_two_classes_here_and_in_scoring():
    table = make_table(FRAME, "loss", above=30)
    assert (table.target.values.sum(), table.amounts) == (9, ("loss",))
    later = pd.DataFrame({"loss": ["30", "30.5", None]})
    assert conform(later, [table.target.column])["loss"].values.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amounts": "region"}, "amounts needs numbers, but 'region'"),
        ({"above": 1}, "above needs numbers, but 'y'"),
        ({"group": "y"}, "'y' is the target"),
        ({"frequency": -FRAME["n"]}, "frequency of row 2 is -2"),
        ({"amounts": "loss", "include": "loss"}, "never test it"),
    ],
)
def test_a_column_that_cannot_play_its_part_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        make_table(FRAME, "y", **options)


def test_a_blank_is_missing_unless_spellings_are_kept():
    frame = pd.DataFrame({"x": ["a", "", " ", "b"], "y": ["p", "q", "p", " "]})
    table = make_table(frame, "y")
    assert (table.features[0].column.categories, len(table)) == (("a",), 3)
    assert make_table(frame, "y", keep_spellings=True).features[0].column.categories == ("", " ", "a", "b")
