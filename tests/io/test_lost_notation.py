"""Rules from a frame that has been through other tools, at work on the raw files."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.database.connect.embedded import open_table
from rulekit.database.connect.table import File
from rulekit.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")


@cache
def typed_rules(low, high, rows=40):
    values = np.linspace(low, high, rows).astype(type(high))
    frame = pd.DataFrame({"amount": values, "y": np.where(values > (low + high) / 2, "bad", "good")})
    return rulekit.learn(frame, "y", algorithm="c45", cv=0)


def read(rules, cells, **options):
    text = "amount,note\n" + "".join(f"{cell},a\n" for cell in cells)
    return rulekit.read_table(io.StringIO(text), rules=rules, **options)


def test_parquet_keeps_the_notation_of_its_frame(tmp_path):
    text = "amount;y\n" + "1.234,50;good\n3.900,25;bad\n" * 10 + "-999;good\n"
    frame = rulekit.read_table(io.StringIO(text), missing_values=["-999"])
    frame.to_parquet(path := tmp_path / "rows.parquet")
    assert rulekit.read_table(path).attrs == frame.attrs
    again = rulekit.read_table(path, missing_values=["-1"])
    rules = rulekit.learn(again, "y", algorithm="c45", cv=0)
    assert list(read(rules, ["2.500", "-999", "-1"])["amount"].fillna(0)) == [2500, 0, 0]
    with open_table(File(path, {"missing_values": ["-1"]}), print) as (_, attrs):
        assert attrs == again.attrs


@pytest.mark.parametrize("ends", [(1000.5, 4000.5), (0.0, 4000.5), (0, 4000)])
def test_a_point_that_is_far_likelier_to_part_thousands_is_refused(ends):
    rules = typed_rules(*ends)
    with pytest.raises(DataError, match=r"Line 3 .* '2.500' in 'amount', which may be 2.5 or.* 2500"):
        read(rules, ["800", "2.500"])
    with pytest.raises(DataError, match="guessed that 'amount' has a decimal point"):
        rules.predict(read(None, ["2.500"]))
    assert list(rules.predict(read(rules, ["2.500"], decimal=","))) == ["bad"]
    assert list(rules.predict(read(rules, ["2.500"], decimal="."))) == ["good"]
    assert list(read(rules, ["2.500", "1200.25"])["amount"]) == [2.5, 1200.25]


def test_another_code_that_many_rows_hold_is_pointed_out():
    rules = typed_rules(18, 90, rows=1000)
    with pytest.warns(rulekit.notices.RulekitWarning, match="'amount' is -1 in 20% of the rows"):
        rules.predict(read(rules, [30, 40, 50, 60, -1] * 200))


def test_three_decimals_are_read_where_the_thousands_would_be_out_of_range():
    rules = typed_rules(0.5, 4.0)
    assert (
        list(rules.predict(read(rules, ["2.500"]))) == list(rules.predict(read(None, ["2.500"]))) == ["bad"]
    )


@pytest.mark.parametrize("far", [-999, 9999])
def test_a_number_far_outside_the_range_is_read_as_it_is_in_a_frame(far):
    assert list(read(typed_rules(18, 90), [30, far])["amount"]) == [30, far]
