"""Files as people save them."""

import csv
import gzip
import io
import sqlite3
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from shared import shared_file

import rulekit
from rulekit.data.infer import make_table
from rulekit.errors import DataError, OptionError
from rulekit.io import delimited
from rulekit.io.read import read_batches, read_for, read_table
from rulekit.model.columns import Column
from rulekit.notices import RulekitWarning

CLEAN = "plan,calls,charge,y\nbasic,1,10.5,no\ngold,,1200.25,yes\nbasic,3,7.0,no\n"
COLUMNS = [Column("plan", "text", ("basic", "gold")), Column("calls", "integer"), Column("charge", "number")]


def read(content, **options):
    """The frame, and the codes of the notices."""
    notices = []
    data = content.encode() if isinstance(content, str) else content
    frame = read_table(io.BytesIO(data), notify=notices.append, **options)
    return frame, {notice.code for notice in notices}


def listed(series):
    return [None if pd.isna(value) else value for value in series.tolist()]


def file_of(cells, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y"], *([cell, "a"] for cell in cells)])
    return text.getvalue()


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return data.getvalue()


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


@pytest.mark.parametrize(
    ("content", "notices"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), ""),
        (CLEAN.replace("\n", "\r").rstrip(), ""),
        (CLEAN.replace("\n", "\r\n", 2) + "\n  \n", ""),
        (CLEAN.replace(",", "\t"), ""),
        (CLEAN.replace(",", "|"), ""),
        (CLEAN.replace(",", ", "), ""),
        ("sep=;\n" + CLEAN.replace(",", ";"), ""),
        (CLEAN.replace(",", ";").replace(".", ","), "decimal_comma"),
        (each_line(lambda line: '"' + line.replace(",", '","') + '"'), ""),
        (each_line(lambda line: '"' + line.replace(",", '", "') + '"'), ""),
        (each_line(lambda line: f",{line},"), ""),
        (CLEAN.replace("o\n", "o, \n"), ""),
        (gzip.compress(CLEAN.encode()), ""),
        ("Churn, by plan\n\n" + CLEAN, "title"),
        ("Report,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN, "title"),
        ("Customer,Usage,,Outcome\n" + CLEAN, "title"),
        ("```csv\n" + CLEAN + "```\n", "title footer"),
        (CLEAN + "Total,4,1217.75,\n", "footer"),
        (CLEAN.replace("gold", ",,,\ngold") + ",,,\n", "empty_rows"),
        (CLEAN.replace("gold", "plan,calls,charge,y\ngold"), "repeated_header"),
        (CLEAN.replace("gold", "gold\0"), "nul"),
        (CLEAN.replace(",,", ",#N/A,"), "markers"),
    ],
)
def test_a_saved_form_reads_as_the_clean_file(content, notices):
    frame, said = read(content)
    pd.testing.assert_frame_equal(frame, read(CLEAN)[0])
    assert said == set(notices.split())
    data = io.BytesIO(content.encode() if isinstance(content, str) else content)
    scored = read_for(data, COLUMNS, notify=lambda notice: None)
    pd.testing.assert_frame_equal(scored[["plan", "calls", "charge"]], frame.iloc[:, :3])


MANY = [str(number) for number in range(20)]


@pytest.mark.parametrize(
    ("cells", "values", "notices"),
    [
        (["NA", "EU", "", "None", " "], ["NA", "EU", None, "None", None], ""),
        (["1", "?", "NA", "n/a", " ", " 2 "], [1, None, None, None, None, 2], "markers"),
        (["007", "12"], ["007", "12"], "codes"),
        (["1" * 21, "2"], ["1" * 21, "2"], "codes"),
        ([str(2**63 - 1), ""], [2**63 - 1, None], ""),
        ([str(2**63), "1"], [str(2**63), "1"], "codes"),
        (["0.1", "1e-5", "-inf", ".5"], [0.1, 1e-5, -np.inf, 0.5], ""),
        (["1,234.5", "12,34,567", "8"], [1234.5, 1234567, 8], "thousands"),
        (["1.234,5", "1 000,25", "8"], [1234.5, 1000.25, 8], "decimal_comma"),
        (["$5", "-$1.50", "($2.25)", "3"], [5, -1.5, -2.25, 3], "currency"),
        (["7%", "0.7 %"], [0.07, 0.007], "percent"),
        (["１２", "−3"], [12, -3], ""),
        ([f"{number} kg" for number in MANY], list(range(20)), "unit"),
        (["36 months", "60 months"], ["36 months", "60 months"], ""),
        (["2", "4", "more", "more"], ["2", "4", "more", "more"], ""),
        (["1_000", "2_000"], ["1_000", "2_000"], ""),
        (["10.0.0.1", "1.2.10"], ["10.0.0.1", "1.2.10"], ""),
        (["TRUE", "false", ""], [True, False, None], ""),
        (["yes", "no", "T"], ["yes", "no", "T"], ""),
        (["monthly", "monthly."], ["monthly", "monthly."], "lookalike"),
        (["12k", "15k"] * 6 + [f"{number}k" for number in range(10)], None, ""),
        (["-5", "-3", "-"], [-5, -3, None], "markers"),
    ],
)
def test_what_cells_mean(cells, values, notices):
    frame, said = read(file_of(cells))
    assert (listed(frame["x"]), said) == (values or cells, set(notices.split()))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y年%m月%d日",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M:%S", " %I:%M %p"])
def test_dates_become_dates(form, clock):
    moments = [datetime(2024, 2, 1, 0, 5), datetime(1999, 1, 31, 15, 30)]
    frame, _ = read(file_of([*(moment.strftime(form + clock) for moment in moments), "NA"]))
    expected = moments if clock else [moment.replace(hour=0, minute=0) for moment in moments]
    assert listed(frame["x"]) == [*expected, None]


def test_serial_numbers_are_pointed_out():
    assert read("joined\n45292\n45300\n")[1] == {"serial_days"}
    assert read("income\n45292\n45300\n")[1] == set()
    with pytest.raises(DataError, match="serial number"):
        read_for(io.StringIO("joined\n45292\n"), [Column("joined", "date")])


def test_offsets_make_instants():
    frame, _ = read(file_of(["2024-01-01T12:00:00+02:00", "2024-01-01 10:00:00Z"]))
    assert listed(frame["x"]) == [pd.Timestamp("2024-01-01 10:00Z")] * 2


@pytest.mark.parametrize(
    ("content", "message", "remedy", "first"),
    [
        (file_of(["01/02/2024"]), "Line 2 .*--date-order", {"date_order": "mdy"}, datetime(2024, 1, 2)),
        (file_of(["1.234", "2"], ";"), "Line 2 .*--decimal", {"decimal": ","}, 1234),
        (file_of(["1,234", "2"], "\t"), "Line 2 .*--decimal", {"decimal": ","}, 1.234),
        (file_of([*MANY, "ten"]), "Line 22 .*'ten' in 'x'.*--missing-value", {"missing_values": "ten"}, 0),
        (file_of([*MANY, "ten"]), "--text", {"text": "x"}, "0"),
        (file_of([*MANY, "ten"]), "not a number", {"unused": ["x", "absent"]}, "0"),
        (file_of(["kg", *MANY]), "--skip-line 2", {"skip_lines": [2]}, 0),
        (file_of([*MANY, "5%"]), "Line 22 .*'5%'", {"skip_lines": 22}, 0),
        (file_of([*(f"${number}" for number in MANY), "€5"]), "Line 22 .*'€5'", {"skip_lines": 22}, 0),
        (file_of(["1.5", "2.5", "3,5"]), "Line 4 .*'3,5'.*decimal mark", {"skip_lines": 4}, 1.5),
        (file_of(["31/01/2024", "01/31/2024"]), "Line 3 .*dmy", {"text": ["x"]}, "31/01/2024"),
        ('x,y\n"a\nb",1\nc,2,3\n', "Line 4 .* 3 cells, but the header has 2", {"skip_lines": 4}, "a\nb"),
        ("x,y\na,1\nC10", "Line 3 .* 1 cell", {"skip_lines": 3}, "a"),
        ("x\n1,5\n2,5\n", "Line 2 .*--separator", {"separator": ";"}, 1.5),
        ("x,y,z\na,1,2\nb,1\n", "Line 3 .* 2 cells", {"skip_lines": 3}, "a"),
        ("x,y\né,1\n".encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}, "é"),
        ("x,y\n高,1\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, "高"),
        ("x,y\na,1\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, "a"),
        ("a,a\nx,y\nb,c\n", "Duplicate column names: 'a'", {"header_line": 2}, "b"),
    ],
)
def test_a_doubt_is_refused_with_a_remedy_that_works(content, message, remedy, first):
    with pytest.raises(DataError, match=message):
        read(content)
    assert read(content, **remedy)[0]["x"][0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "is empty"),
        ('x,y\na,1\n"b,2\nc,3\n', "line 3 .*quote"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot unpack"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (workbook(data=[["x"], [1]])[:-200], "as a workbook"),
        (b"PAR1\x15 cut short", "as Parquet"),
    ],
)
def test_broken_files(content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_other_columns_settle_a_doubt():
    frame, _ = read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n")
    assert frame.iloc[0].tolist() == [1234, 0.5, datetime(2024, 2, 1), datetime(2024, 1, 31)]


def test_details_above_a_narrow_table_are_a_title():
    table = "age,y\n" + "young,a\nold,b\n" * 3
    assert list(read("Exported by,Anna\nRows,6\n\n" + table)[0]) == ["age", "y"]
    assert len(read(table.replace("a\n", "a\n\nmiddle,c\n", 1))[0]) == 7


def test_rows_that_only_look_like_layout_stay():
    assert read("loss,n\ntotal,1\npartial,2\ntotal,3\n")[0]["n"].tolist() == [1, 2, 3]
    assert list(read(",x\n0,a\n1,b\n")[0].columns) == ["Unnamed: 0", "x"]
    assert read("x,,,y\na,b,c,d\ne,b,f,d\n")[0]["x"].tolist() == ["a", "e"]


def test_notices_are_warnings_by_default():
    with pytest.warns(RulekitWarning, match="--numeric"):
        read_table(io.StringIO("x\n007\n"))
    assert read("x\n007\n", numeric="x")[0]["x"].tolist() == [7]


def test_padding_is_trimmed_and_sql_still_matches_the_raw_table():
    raw = [(" gold", " yes"), (" basic", " no"), (" Gold ", " yes")] * 10
    frame, _ = read("n,plan,y\n" + "".join(f"1,{plan},{y}\n" for plan, y in raw))
    rules = rulekit.learn(frame, "y")
    assert rules.classes == ("no", "yes")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (plan, y)")
    database.executemany("INSERT INTO t VALUES (?, ?)", raw)
    predicted = database.execute(f"SELECT {rules.to_sql('sqlite')} FROM t").fetchall()
    database.close()
    assert predicted == [(y.strip(),) for _, y in raw]


def test_scoring_takes_types_and_names_from_the_rules():
    known = [Column("Plan code", "text", ("1", "Gold")), Column("n", "number")]
    content = "other, N ,plan_code\n5,007,1\n6,8, GOLD\n7,9,2\n"
    frame = read_for(io.StringIO(content), known, optional=[Column("y", "boolean")])
    assert frame.to_dict("list") == {
        "other": ["5", "6", "7"],
        "n": [7, 8, 9],
        "Plan code": ["1", " GOLD", "2"],
    }


def test_a_row_of_missing_values_is_scored():
    assert len(read_for(io.StringIO("plan,calls,charge\n,,\ngold,1,2\n"), COLUMNS)) == 2
    assert listed(read_for(io.StringIO('calls\n""\n\n3\n'), COLUMNS[1:2])["calls"]) == [None, None, 3]


def test_workbooks():
    rows = [
        ["code", "n", "day", "flag"],
        ["007", 1.234, date(2024, 1, 31), True],
        ["010", "2", "2024-02-01", False],
    ]
    content = workbook(notes=[["Read me"]], data=[[], ["Title"], *rows], more=[["z"], [1]])
    frame, said = read(content)
    assert frame.values.tolist() == [
        ["007", 1.234, datetime(2024, 1, 31), True],
        ["010", 2, datetime(2024, 2, 1), False],
    ]
    assert said == {"sheet", "title", "codes"}
    assert list(read(content, sheet="more")[0]) == list(read(content, sheet=3)[0]) == ["z"]
    with pytest.raises(OptionError, match="Did you mean 'data'"):
        read(content, sheet="date")


def test_a_merged_cell_holds_for_each_of_its_rows():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "region")
        sheet.merge_range("B3:B4", "north")
        sheet.write_column("C2", ["n", 1])
        sheet.write_formula("C4", "=1/0", value="#DIV/0!")
    frame, said = read(data.getvalue())
    assert (frame.to_dict("list"), said) == ({"region": ["north", "north"], "n": [1, None]}, {"markers"})


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"code": ["007", "NA"], "n": pd.array([2**60 + 1, None]), "x": np.float32([0.3, 1])})
    path = tmp_path / "n=7" / "it's [1].parquet"
    path.parent.mkdir()
    frame.to_parquet(path)
    for source in (path, io.BytesIO(path.read_bytes())):
        assert read_table(source).to_dict("list") == frame.to_dict("list")
    assert listed(read_for(path, [Column("CODE", "text", ("na",))])["CODE"]) == ["007", "NA"]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("rulekit.io.text.HEAD_LINES", 2)
    monkeypatch.setattr(delimited, "BATCH_ROWS", 14)
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 1)


@given(
    st.lists(st.text('a,;"\n\r \t\\#é\ufeff\x0c\u2028', max_size=4), max_size=30),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cells_survive_across_batches(small_batches, cells, quoting):
    text = io.StringIO(newline="")
    csv.writer(text, quoting=quoting).writerows([["x", "n", "z"], *([cell, 1, cell] for cell in cells)])
    frame, _ = read(text.getvalue(), separator=",", header_line=1, rows=len(cells))
    scored = read_for(io.BytesIO(text.getvalue().encode()), [Column("n", "integer")], separator=",")
    assert len(frame) == len(cells)
    assert (
        listed(scored["x"])
        == listed(scored["z"])
        == [cell if cell.strip(" \t\r\n") else None for cell in cells]
    )


@pytest.mark.parametrize(
    "late", ["5", "", "2.5", "NA", "007", str(2**60 + 1), "1,500", "1e3", "True", "nan", "+5", "0x1F"]
)
@pytest.mark.parametrize("marks", [",.", ";,"])
def test_the_quick_way_for_plain_numbers_changes_nothing(late, marks):
    floats = np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-150, 150)
    content = (
        "i,f\n" + "".join(f"{at},{value!r}\n" for at, value in enumerate(floats.tolist())) + f'"{late}",1\n'
    )

    content = content.translate(str.maketrans(",.", marks))

    def outcome(content):
        try:
            frame, said = read(content)
        except DataError as error:
            return str(error)
        assert frame["f"].tolist() == [*floats, 1]
        return listed(frame["i"]), said

    # One no-break space sends a column the slow way.
    assert outcome(content) == outcome(content.replace(f"\n0{marks[0]}", f"\n0\xa0{marks[0]}\xa0"))


def test_one_convention_holds_for_all_batches(small_batches):
    content = "d;n\n31/01/2024;0,5\n" + "01/02/2024;1.234\n" * 40
    columns = [Column("d", "date"), Column("n", "number")]
    *earlier, last = read_batches(io.StringIO(content), columns, notify=lambda notice: None)
    assert earlier
    assert last.loc[40].tolist() == [datetime(2024, 2, 1), 1234]
    assert len(read(content, rows=12)[0]) == 12


@pytest.mark.parametrize(
    ("name", "target", "identifiers", "number"),
    [
        ("Telco-Customer-Churn.csv", "Churn", {"customerID"}, "TotalCharges"),
        ("titanic.csv", "Survived", {"PassengerId", "Name", "Ticket", "Cabin"}, "Fare"),
        ("bank.csv", "y", set(), "balance"),
    ],
)
def test_published_files_need_only_a_target(name, target, identifiers, number):
    frame, _ = read(shared_file(f"data/raw/{name}").read_bytes())
    columns = {vector.column.name: vector.column for vector in make_table(frame, target).features}
    assert set(frame.columns) - {target, *columns} == identifiers
    assert columns[number].categories is None
