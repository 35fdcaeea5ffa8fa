"""Frames as tables to learn from."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shared import DATA_SETS, data_set

import rulekit
from rulekit.data.encode import values_of
from rulekit.data.infer import make_table, parse_value
from rulekit.errors import DataError, OptionError

RANDOM = np.random.default_rng(0)


def with_class(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=np.where(np.arange(len(frame)) < len(frame) // 2, "good", "bad"))


def rows_of(vector):
    known = np.ones(len(vector.values), bool) if vector.missing is None else ~vector.missing
    values = iter(values_of(vector.take(known)))
    return [next(values) if present else None for present in known]


def feature(values, dtype=None, **options):
    return make_table(with_class(x=pd.Series(values, dtype=dtype)), "y", **options).features[0]


def left_out(frame, target="y", **options):
    table = make_table(frame, target, **options)
    return {notice.column: notice.code for notice in table.notices}


DAYS = [date(2024, 1, 31), None, date(1969, 12, 31)]
TIMES = [datetime(2024, 1, 31, 8, 30, 0, 5), None, datetime(1960, 1, 1)]


@pytest.mark.parametrize(
    ("values", "kind", "dtypes"),
    [
        (["b", None, "a", "c"], "text", [None, object, "string", "category", pd.ArrowDtype(pa.string())]),
        (["a\0b", "a\0c", "a"], "text", [None, object, "string[python]"]),
        ([3, None, -1], "integer", [object, float, "float32", "Int8", "Float64", "int32[pyarrow]"]),
        ([2**60 + 1, None, 2**60], "integer", [object, "Int64", "UInt64", "int64[pyarrow]"]),
        ([0.5, None, np.inf], "number", [object, float, "float32", "Float32", "double[pyarrow]"]),
        ([True, None, False], "boolean", [object, "boolean", "bool[pyarrow]", "category"]),
        ([True, False], "boolean", [bool]),
        (DAYS, "date", [object, "datetime64[ns]", "datetime64[s]", "date32[pyarrow]"]),
        (TIMES, "datetime", [object, "datetime64[ns]", "timestamp[us][pyarrow]"]),
        ([None, None], "integer", [object, float, "string"]),
    ],
)
def test_the_values_decide_the_type_whatever_the_dtype(values, kind, dtypes):
    for dtype in dtypes:
        vector = feature(values, dtype)
        assert (vector.column.type, rows_of(vector)) == (kind, values), dtype


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.decimal128(10, 2))])
def test_decimals_are_numbers(dtype):
    assert rows_of(feature([Decimal("0.10"), None, Decimal("2.00")], dtype)) == [0.1, None, 2.0]


def test_instants_are_in_utc():
    local = pd.to_datetime(["2024-07-01 00:00", "2024-01-01 12:00"]).tz_localize("Europe/Berlin")
    for dtype in (None, object, pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin"))):
        assert rows_of(feature(local, dtype)) == [
            datetime(2024, 6, 30, 22, tzinfo=UTC),
            datetime(2024, 1, 1, 11, tzinfo=UTC),
        ]


def test_polars_and_arrow_tables_equal_pandas():
    columns = {
        "big": [2**60 + 1, None, 3],
        "text": ["b", None, "a"],
        "flag": [True, None, False],
        "price": [Decimal("0.10"), None, Decimal("2.50")],
        "day": DAYS,
        "instant": [time and time.replace(tzinfo=UTC) for time in TIMES],
        "y": ["p", "q", "p"],
    }
    tables = [
        pd.DataFrame(columns, dtype=object),
        pl.DataFrame(columns),
        pl.LazyFrame(columns),
        pa.table(columns),
    ]
    first, *others = ([(v.column, rows_of(v)) for v in make_table(table, "y").features] for table in tables)
    assert len(first) == 6
    assert others == [first] * 3


def test_a_polars_enum_is_ordered():
    sizes = pl.Series(["L", "S"], dtype=pl.Enum(["S", "M", "L"]))
    [vector] = make_table(pl.DataFrame({"x": sizes, "y": [0, 1]}), "y").features
    assert (vector.column.categories, vector.column.ordered) == (("S", "M", "L"), True)


def test_floats_are_shared_and_the_frame_is_unchanged():
    frame = with_class(x=RANDOM.random(100), text=["a ", "A"] * 50, whole=[1.0, np.nan] * 50)
    before = frame.copy(deep=True)
    table = make_table(frame, "y", categorical="whole")
    assert np.shares_memory(table.features[0].values, frame["x"].to_numpy())
    pd.testing.assert_frame_equal(frame, before)


@given(
    st.lists(st.sampled_from(["a", "A", " a", "é", "e\u0301", "B", "ｂ", "", None]), min_size=1), st.randoms()
)
def test_row_order_never_changes_a_column(values, random):
    order = random.sample(range(len(values)), len(values))
    plain, shuffled = feature(values, object), feature([values[at] for at in order], object)
    assert plain.column == shuffled.column
    assert [rows_of(plain)[at] for at in order] == rows_of(shuffled)


def test_rows_that_share_objects_encode_as_those_that_do_not():
    values = ["ab", None, "".join("ab"), "c", np.nan] * 1000
    assert rows_of(feature(values, object)) == ["ab", None, "ab", "c", None] * 1000


def test_spellings_are_learned_as_one_and_recorded():
    frame = with_class(x=["Gold", "Gold", "gold", " Gold ", " Gold ", " Gold ", "Café", "Cafe\u0301", "Café"])
    table = make_table(frame, "y")
    column = table.features[0].column
    assert column.categories == ("Café", "Gold")
    assert column.spellings == {"gold": "Gold", " Gold ": "Gold", "Cafe\u0301": "Café"}
    assert [(notice.code, notice.details) for notice in table.notices] == [("spellings", {"count": 3})]
    assert len(make_table(frame, "y", keep_spellings=True).features[0].column.categories) == 5


def test_a_categorical_declares_values_and_their_order():
    column = feature(pd.Categorical(["lo", "hi"], ["lo", "mid", "hi"], ordered=True)).column
    assert (column.categories, column.ordered, column.declared) == (("lo", "mid", "hi"), True, True)
    assert feature(pd.cut([1, 9], [0, 5, 10])).column.categories == ("(0, 5]", "(5, 10]")


def test_options_may_give_values_as_text():
    ordered = feature([1, 3, 3], ordered={"x": ["3", "2", "1"]})
    assert (ordered.column.categories, rows_of(ordered)) == ((3, 2, 1), [1, 3, 3])
    assert feature([1, -9, 3], special={"x": ["-1", -9.0]}).column.special == (-9, -1)
    assert parse_value(feature([True, False]).column, "TRUE") is True
    assert parse_value(feature(["Yes", "No"]).column, "yes") == "Yes"
    assert parse_value(feature(DAYS).column, "2024-02-01") == date(2024, 2, 1)
    with pytest.raises(OptionError, match="'yse' is not a value of 'x'. Did you mean 'Yes'"):
        parse_value(feature(["Yes", "No"]).column, "yse")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "plam"}, "no column 'plam' for exclude. Did you mean 'plan'"),
        ({"exclude": ["y"]}, "'y' is the target"),
        ({"exclude": "plan", "include": "plan"}, "'plan' is in include"),
        ({"ordered": {"plan": ["a"]}}, "Add 'b'"),
        ({"ordered": {"plan": ["a", "b", "a"]}}, "'a' twice"),
        ({"ordered": ["plan"]}, "must map"),
        ({"special": {"plan": [1]}}, "holds categories"),
        ({"special": {"n": ["never"]}}, "'never' cannot be a value of 'n'"),
        ({"weights": [1]}, "each of 2 rows"),
        ({"weights": [1, -1]}, "row 2 is -1"),
        ({"weights": [0, 0]}, "All weights are zero"),
        ({"weights": "plan"}, "must be numbers"),
        ({"weights": pd.Series([1, 2], [7, 8])}, "index of weights"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(OptionError, match=message):
        make_table(with_class(plan=["a", "b"], n=[1, 2]), "y", **options)


def test_rows_without_a_class_are_counted_and_leave_no_trace():
    frame = pd.DataFrame({0: ["a", "only", "b"], "w": [1, None, 3], "y": ["p", None, "q"]})
    table = make_table(frame, "y", weights="w")
    assert [(v.column.name, v.column.categories) for v in table.features] == [("0", ("a", "b"))]
    assert table.weights.tolist() == [1, 3]
    assert str(table.notices[0]) == "Left out rows that have no value in 'y': 1."
    assert make_table(frame, "y", weights=pd.Series([7, 8, 9], [2, 1, 0])).weights.tolist() == [9, 7]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame([[1, 2, 3]], columns=[1, "1", "y"]), "Duplicate column names: '1'"),
        (pd.DataFrame({"y": []}), "no rows"),
        (pd.DataFrame({"y": [None]}), "No row has a value"),
        (pd.DataFrame({"y": RANDOM.random(5000)}), "not a set of classes: it has 5,000 distinct values"),
        (pd.DataFrame({"y": RANDOM.integers(0, 500, 5000)}), "not a set of classes"),
        ("customers.csv", "read_table"),
    ],
)
def test_tables_that_cannot_be_learned_from(frame, message):
    with pytest.raises(DataError, match=message):
        make_table(frame, "y")


def test_many_numbered_classes_can_be_declared():
    frame = pd.DataFrame({"y": np.arange(2000) % 200})
    assert len(make_table(frame, "y", categorical="y").target.column.categories) == 200


def test_values_that_rules_cannot_test_are_left_out():
    frame = with_class(tags=[[1], [2]], wait=pd.to_timedelta([1, 2], "D"), blob=[b"a", b"b"])
    assert left_out(frame) == dict.fromkeys(["tags", "wait", "blob"], "unsupported")
    with pytest.raises(DataError, match="'tags' holds values of type list"):
        make_table(frame, "y", include="tags")


def test_columns_that_name_a_row_are_left_out():
    rows = np.arange(400)
    frame = with_class(
        customer_id=rows,
        code=[f"C{row}" for row in rows],
        kunde=rows + 1001,
        accountNo=RANDOM.choice(10**9, 400, replace=False),
        UserID=rows // 2,
        email=[f"user{row}@example.com" for row in rows],
        name=[f"First{row % 37} Last{row % 41}" for row in rows],
        comment=[f"called us about invoice {row} again" if row % 3 == 0 else "none" for row in rows],
        charges=[f"{row}.5" for row in rows],
    )
    expected = dict.fromkeys(frame.columns[:7], "identifier") | {
        "comment": "free_text",
        "charges": "numbers_as_text",
    }
    assert left_out(frame) == expected
    assert left_out(frame.sample(frac=1, random_state=0).iloc[:, ::-1]) == expected
    assert left_out(frame[["customer_id", "code", "y"]], include="code") == {"customer_id": "identifier"}


def test_an_identifier_gives_no_rules_unless_included():
    frame = with_class(customer_id=np.arange(400))
    assert rulekit.learn(frame, "y").rules == ()
    assert rulekit.learn(frame, "y", include="customer_id").rules[0].conditions[0].column == "customer_id"


def test_measurements_and_repeating_categories_stay():
    frame = with_class(
        income=RANDOM.choice(np.arange(20_000, 60_000), 30_000, replace=False),
        reading=RANDOM.choice(10**7, 30_000, replace=False),
        paid=RANDOM.random(30_000),
        store_id=RANDOM.integers(0, 50, 30_000),
        merchant_id=[f"M{code}" for code in RANDOM.integers(0, 10_000, 30_000)],
        day=pd.date_range("1950-01-01", periods=30_000),
    )
    assert left_out(frame) == {}
    assert left_out(with_class(colour=list("abcdefghijklmn"), a=np.arange(14))) == {}


@pytest.mark.parametrize("name", DATA_SETS)
def test_nothing_is_left_out_of_the_public_sets(name):
    frame, target, _ = data_set(name)
    assert left_out(frame, target) == {}
