"""Small files that once gave a wrong answer in silence."""

import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from shared import shared_file

import rulekit
from rulekit.analysis.scored_file import score_file
from rulekit.database.connect import embedded
from rulekit.database.connect.table import File
from rulekit.errors import DataError
from rulekit.io.read import read_for
from rulekit.model.columns import Column
from rulekit.model.notation import Notation, as_printed, single_bound

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")


def read(content, **options):
    return rulekit.read_table(io.StringIO(content), **options)


def learn(low, high, separator=",", **reading):
    """Rules from a column x, whose `low` cells are good and whose `high` cells are bad."""
    lines = [
        f'"{cell}"{separator}{y}\n' for cells, y in ((low, "good"), (high, "bad")) for cell in cells * 10
    ]
    return rulekit.learn(read(f"x{separator}y\n" + "".join(lines), **reading), "y", algorithm="c45", cv=0)


def values(rules, source, **reading):
    source = io.StringIO(source) if isinstance(source, str) else source
    return [
        None if pd.isna(value) else value for value in read_for(source, rules.used_columns, **reading)["x"]
    ]


def scored(rules, text):
    out = io.BytesIO()
    score_file(rules, io.StringIO(text), out)
    return out.getvalue().decode().splitlines()[1:]


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return io.BytesIO(data.getvalue())


KILOS = [f"1.{n}50 kg" for n in range(6)], [f"3.{n}50 kg" for n in range(6)]


def test_the_learned_decimal_mark_holds_until_the_user_names_another():
    rules = learn(["1.234,50"], ["3.900,25"], ";")
    assert values(rules, "x\n2.500\n4.200\n") == [2500, 4200]
    assert values(rules, "x\n2.500\n", decimal=".") == [2.5]
    assert rules.predict(pd.DataFrame({"x": ["1.100", "4.200"]})).tolist() == ["good", "bad"]


@pytest.mark.parametrize(
    ("low", "high", "later", "difference"),
    [
        (["1.234,50"], ["3.900,25"], "x,n\n4.200,1\n", "decimal mark"),
        (["01/31/2024"], ["03/30/2024"], "x,n\n05/01/2024,31/01/2024\n", "order of day and month"),
    ],
)
def test_a_frame_that_was_read_by_another_guess_is_refused(low, high, later, difference):
    rules = learn(low, high, ";")
    with pytest.raises(DataError, match=f"another {difference}.*rules=rules"):
        rules.predict(read(later))
    assert rules.predict(read(later, rules=rules)).tolist() == ["bad"]


def test_a_frame_that_was_read_by_proof_is_scored_unless_its_unit_differs():
    assert learn(["1.234,50"], ["3.900,25"], ";").predict(read("x\n4200.5\n")).tolist() == ["bad"]
    with pytest.raises(DataError, match="another unit"):
        learn(["1.5%"], ["4.5%"]).predict(read("x\n2.5\n"))


@pytest.mark.parametrize(
    ("low", "high", "later", "problem"),
    [
        (["clerk", ""], ["?"], ["?", "clerk"], r"'\?' as missing"),
        (["1", "", "more"], ["NA"], ["NA", "1"], "'NA' as missing"),
        (["1.1", "beta"], ["1.10"], ["1.10", "1.1"], "tell '1.1' from '1.10'"),
    ],
)
def test_a_frame_that_has_lost_a_category_in_reading_is_refused(low, high, later, problem):
    frame = pd.DataFrame({"x": low * 10 + high * 10, "y": ["good"] * 10 * len(low) + ["bad"] * 10})
    rules = rulekit.learn(frame, "y", algorithm="id3")
    text = "x,n\n" + "".join(f"{cell},1\n" for cell in later)
    with pytest.raises(DataError, match=f"{problem}.*rules=rules"):
        rules.predict(read(text))
    assert rules.predict(read(text, rules=rules)).tolist() == ["bad", "good"]
    assert len(rules.predict(read("x,n\n,1\n"))) == 1


CODED = "Net Sum;rate;y\n" + "1.234,5;1%;good\n-1;2%;good\n3.900,25;9%;bad\n" * 10


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda frame: frame.rename(columns={"Net Sum": "amount"}), "amount"),
        (lambda frame: frame.set_axis(["a", "b", "y"], axis=1).query("b > 0"), "a"),
        (lambda frame: frame[["y", "Net Sum"]].rename(columns={"Net Sum": "net_sum"}), "net_sum"),
    ],
)
def test_a_renamed_column_keeps_its_notation(change, name):
    rules = rulekit.learn(change(read(CODED, missing_values=["-1"])), "y", algorithm="c45")
    assert rules.by_name[name].notation == Notation(",", grouped=True, missing=("-1",))


def test_a_computed_column_takes_no_notation_from_another():
    frame = read(CODED, missing_values=["-1"])
    beside = frame.assign(sign=np.where(frame["y"] == "bad", 2, 1))
    in_place = frame.rename(columns={"rate": "sign"}).assign(sign=np.where(frame["y"] == "bad", 1, -1))
    for changed in (beside, in_place):
        assert rulekit.learn(changed, "y", algorithm="c45").by_name["sign"].notation == Notation()


def test_a_renamed_column_that_was_read_by_another_guess_is_refused():
    with pytest.raises(DataError, match="another decimal mark"):
        learn(["1.234,50"], ["3.900,25"], ";").predict(read("a,n\n4.200,1\n").rename(columns={"a": "x"}))


def test_a_date_that_is_a_code_is_missing_however_it_is_written():
    frame = read("x,n\n1900-01-01 00:00:00,1\n2020-01-01 10:00:00,1\n", missing_values=["1900-01-01"])
    assert frame["x"].isna().tolist() == [True, False]
    assert read("x,n\n1/13/2024 13:30 AM,1\n")["x"][0].hour == 13


def test_a_decimal_comma_elsewhere_in_a_workbook_raises_a_doubt_about_text():
    book = workbook(data=[["km", "price"], ["2.910", "3.442,23"], ["850", "12,5"]]).getvalue()
    with pytest.raises(DataError, match="'2.910' in 'km'.*--decimal"):
        rulekit.read_table(io.BytesIO(book))
    assert rulekit.read_table(io.BytesIO(book), decimal=",")["km"].tolist() == [2910, 850]


def test_whole_numbers_settle_no_mark_for_a_file_with_semicolons():
    with pytest.raises(DataError, match="'1.200'.*--decimal"):
        values(learn(["5"], ["900"]), "x;n\n1.200;1\n")


def test_no_column_changes_how_another_is_read():
    rules = learn(["1.250"], ["3.750"])
    assert values(rules, "x,ip\n1.250,192.168.100.200\n") == [1.25]
    assert values(rules, workbook(data=[["x", "note"], [1.234, "1,2"]])) == [1.234]
    assert read("x,ip\n1.250,192.168.100.200\n")["x"][0] == 1.25
    assert rulekit.read_table(workbook(data=[["x", "note"], [1.234, "1,2"]]))["x"][0] == 1.234


def test_codes_for_missing_are_saved_with_the_rules(tmp_path):
    learn(["1", "2"], ["8", "-999"], missing_values=[-999]).to_yaml(tmp_path / "rules.yaml")
    rules = rulekit.load(tmp_path / "rules.yaml")
    assert values(rules, "x\n-999\n-999.0\n1\n") == [None, None, 1]
    assert rules.columns[0].notation.missing == ("-999",)
    assert rules.predict_proba({"x": -999}).equals(rules.predict_proba({"x": None}))


@pytest.mark.parametrize(
    ("low", "high", "cell", "like"),
    [
        (*KILOS, "20 g", "2.5 kg"),
        (*KILOS, "20", "2.5 kg"),
        (["1.5%"], ["4.5%"], "2.5", "2.5%"),
        (["1.5"], ["4.5"], "2.5%", "2.5"),
        (["$1"], ["$4"], "€2", r"\$2.5"),
    ],
)
def test_a_cell_that_contradicts_the_notation_is_refused(low, high, cell, like):
    rules = learn(low, high)
    with pytest.raises(DataError, match=f"Line 2 .*'{cell}' in 'x'.*like '{like}'"):
        values(rules, f"x\n{cell}\n")
    with pytest.raises(DataError, match=f"'{cell}'.*like '{like}'"):
        rules.predict({"x": cell})


def test_the_learned_date_order_holds():
    rules = learn(["01/31/2024"], ["06/30/2024"])
    assert values(rules, "x,other\n01/05/2024,31/01/2024\n") == [datetime(2024, 1, 5)]
    with pytest.raises(DataError, match="mdy order"):
        values(rules, "x\n31/01/2024\n")


def test_two_digits_give_no_year_in_the_future():
    now = date.today().year
    births = "x\n06/15/50\n06/20/64\n06/20/99\n06/20/05\n"
    assert read(births)["x"].dt.year.tolist() == [1950, 1964, 1999, 2005]
    assert read(births, last_year=2070)["x"].dt.year.tolist() == [2050, 2064, 1999, 2005]
    with pytest.raises(DataError, match="--last-year"):
        read("x\n" + "".join(f"06/15/{year % 100:02}\n" for year in range(now - 2, now + 3)))
    rules = learn(["06/15/20"], ["06/15/24"])
    assert values(rules, f"x\n06/15/{(now + 1) % 100:02}\n")[0].year == now + 1


def test_dates_that_may_have_the_year_first_are_refused():
    days = pd.date_range("2022-11-01", "2024-02-01", freq="11D")
    with pytest.raises(DataError, match="'22-11-01' in 'x'.*year first.*four digits"):
        read("x\n" + "\n".join(days.strftime("%y-%m-%d")))
    for real in (days, pd.date_range("2001-01-01", "2024-02-01", freq="100D")):
        assert read("x\n" + "\n".join(real.strftime("%d-%m-%y")))["x"].tolist() == real.tolist()


def test_a_float32_is_read_as_it_prints():
    rng = np.random.default_rng(0)
    singles = (rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 30, 20_000)).astype(np.float32)
    assert as_printed(singles).tolist() == [float(str(value)) for value in singles]
    for threshold in (0.2, 4.4, -0.3, 0.0, 0.123456789, 2.0**24 + 1):
        bound = single_bound(threshold)
        below, above = as_printed(np.float32([bound, np.nextafter(bound, np.inf)]))
        assert below <= threshold < above


@pytest.mark.parametrize("stored", [np.float32, np.float64])
@pytest.mark.parametrize("cut", [0.2, 0.7, 4.4])
def test_a_value_is_on_one_side_however_it_is_stored(stored, cut):
    low, high = [round(cut - 0.1, 1), cut], [round(cut + 0.1, 1), 9.5]
    frame = pd.DataFrame({"x": stored([*low, *high] * 10), "y": ["good", "good", "bad", "bad"] * 10})
    rules = rulekit.learn(frame, "y", algorithm="c45", cv=0)
    for cells in (np.float32([cut, high[0]]), [cut, high[0]], [str(cut), str(high[0])]):
        assert rules.predict(pd.DataFrame({"x": cells})).tolist() == ["good", "bad"]


def test_padding_case_and_blanks_mean_the_same_in_frames_and_files():
    rules = learn(["gold", "café"], ["basic", ""])
    cells = [" GOLD\xa0", "CAFE\u0301", "Basic", " ", ""]
    expected = rules.apply(pd.DataFrame({"x": ["gold", "café", "basic", None, None]}))
    pd.testing.assert_frame_equal(rules.apply(pd.DataFrame({"x": cells})), expected)
    text = "x,n\n" + "".join(f"{cell},1\n" for cell in cells)
    assert [line.split(",")[3] for line in scored(rules, text)] == expected["rule"].tolist()


def test_scoring_gives_a_row_for_every_row_or_an_error():
    rules = learn(["Shell"], ["Esso"])
    assert len(scored(rules, "x,n\nShell,1\nEsso,9\nTotal,4\n")) == 3
    assert len(scored(rules, "x,n,m\nShell,1,2\n,,\nTotal,4,\n")) == 3
    assert len(scored(rules, "x\nShell\n\nEsso\n")) == 3
    assert len(scored(rules, "x,n\nShell,1\nEsso,9\nTotal,10\n\nSource: sales\n")) == 2
    with pytest.raises(DataError, match="Line 3"):
        scored(rules, "x,n\nShell,1\nNew Yor")


def test_a_last_row_that_begins_with_a_known_category_is_scored():
    rules = learn(["Shell", "# 1 Oil"], ["Total"])
    for last in ("Total,10", "Total,900", "# 1 Oil,"):
        assert len(scored(rules, "x,n\n" + "Shell,0.5\n" * 20 + last)) == 21


def test_an_apostrophe_that_is_part_of_a_category_stays():
    frame = pd.DataFrame({"x": ["'@ann"] * 10 + ["bo"] * 20, "y": ["bad"] * 10 + ["good"] * 20})
    rules = rulekit.learn(frame, "y", algorithm="id3")
    assert values(rules, "x\n'@ann\n''@ann\n'@bo\n") == ["'@ann", "'@ann", "@bo"]


def test_footers_are_not_learned_from():
    rows = [["name", "n", "y"], *([f"c{n % 4}", n, n % 2] for n in range(40))]
    for footer in (
        [["Total", 780, 20], ["Source: sales"]],
        [["Total (40)", "", 20]],
        [["Total", "", 20], ["Kept by Ann"]],
        [["Total", 780, 20], ["Average", 19.5, 0.5], ["Max", 39, 1]],
        [["Count", 40, 40], ["Total", "", 20]],
        [["Mean", 19.5, 0.5]],
    ):
        text = "".join(",".join(map(str, row)) + "\n" for row in rows + footer)
        assert len(read(text)) == len(rulekit.read_table(workbook(data=rows + footer))) == 40
    for last in (["Total", 7, 1], ["Max", 39, 1], ["Average", 20, 1]):
        assert len(rulekit.read_table(workbook(data=[*rows, last]))) == 41


def test_a_short_first_sheet_is_the_one_that_is_scored():
    book = workbook(new=[["x", "n"], [1, 1]], old=[["x", "n"], *[[9, 9]] * 20]).getvalue()
    assert values(learn(["1"], ["9"]), io.BytesIO(book)) == [1]
    assert len(rulekit.read_table(io.BytesIO(book))) == 1


def test_a_short_first_sheet_with_a_title_is_no_cover_page():
    book = workbook(new=[["Sales"], ["x", "n"], [1, 1]], old=[["x", "n"], *[[9, 9]] * 20])
    assert list(rulekit.read_table(book)["x"]) == [1]


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b'<c s="0" r="B2">', "Cell B2"),
        (b"<c r='B2' t='str'>", "Cell B2"),
        (b"<c>", "A cell in the sheet 'data'"),
    ],
)
def test_an_unsaved_formula_is_found_however_its_cell_is_written(start, named):
    saved, unsaved = zipfile.ZipFile(workbook(data=[["x", "n"], [1, "=A2*2"]])), io.BytesIO()
    with zipfile.ZipFile(unsaved, "w") as archive:
        for name in saved.namelist():
            archive.writestr(
                name, saved.read(name).replace(b"</f><v>0</v>", b"</f>").replace(b'<c r="B2">', start)
            )
    with pytest.raises(DataError, match=f"{named} .* formula"):
        rulekit.read_table(io.BytesIO(unsaved.getvalue()))


def test_a_formula_with_no_saved_value_is_refused():
    saved, unsaved = zipfile.ZipFile(workbook(data=[["x", "n"], [1, "=A2*2"]])), io.BytesIO()
    with zipfile.ZipFile(unsaved, "w") as archive:
        for name in saved.namelist():
            archive.writestr(name, saved.read(name).replace(b"</f><v>0</v>", b"</f><v></v>"))
    with pytest.raises(DataError, match="Cell B2 .* formula"):
        rulekit.read_table(io.BytesIO(unsaved.getvalue()))


def test_parquet_gives_periods_and_intervals_as_its_frame_does():
    frame = pd.DataFrame(
        {"month": pd.period_range("2024-01", periods=2, freq="M"), "band": pd.interval_range(0, 2)}
    )
    pd.testing.assert_frame_equal(rulekit.read_table(io.BytesIO(frame.to_parquet())), frame)


def test_parquet_gives_what_its_frame_gives():
    times = pd.to_datetime(["2024-07-01 23:30", None]).tz_localize("Europe/Berlin")
    frame = pd.DataFrame(
        {"k": [1, 2], "K": [3.5, 4.5], "at": times, "c": pd.Categorical(["b", "a"], ["b", "a"])}, [7, 3]
    )
    frame["flag"], frame["n"] = pd.array([True, None]), pd.array([1, None])
    again = rulekit.read_table(io.BytesIO(frame.to_parquet()))
    pd.testing.assert_frame_equal(again, frame.reset_index(drop=True))
    assert list(rulekit.read_table(io.BytesIO(frame.set_index("k").to_parquet()))) == list(frame)[1:]


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_output_reads_back_to_the_same_values(tmp_path, extension):
    columns = {
        "x": ["@ann", "+1-555-0100", "'=quoted"],
        "version": ["1.10", "1.1", "1.2"],
        "long": ["0.123456789012345678", "0.5", "0.25"],
        "id": ["123456789012345678", "1", "2"],
    }
    rules = rulekit.learn(
        pd.DataFrame({"x": columns["x"] * 10, "y": ["+ve", "-ve", "-ve"] * 10}), "y", algorithm="id3"
    )
    out = tmp_path / f"out.{extension}"
    score_file(rules, io.BytesIO(pd.DataFrame(columns).to_parquet()), tmp_path / "first.csv")
    score_file(rules, tmp_path / "first.csv", out)
    again = read_for(out, rules.used_columns).astype(str).to_dict("list")
    assert {name: again[name] for name in columns} == columns
    assert again["prediction"] == ["+ve", "-ve", "-ve"]


def test_stored_values_are_not_rounded_in_excel(tmp_path):
    table = pa.table(
        {"x": [0.1 + 0.2], "single": np.float32([0.2]), "exact": [Decimal("0.123456789012345678")]}
    )
    pq.write_table(table, tmp_path / "in.parquet")
    score_file(learn(["0.1"], ["9"]), tmp_path / "in.parquet", tmp_path / "out.xlsx")
    again = read_for(tmp_path / "out.xlsx", [Column("x", "number")])
    assert again.iloc[0, :3].tolist() == [0.1 + 0.2, "0.2", "0.123456789012345678"]


@pytest.mark.parametrize(
    ("early", "late", "problem"),
    [("true", "yes", "not true or false"), ("2024-01-01 10:00", "2024-01-01 10:30+02:00", "time zone")],
)
def test_a_late_cell_of_another_kind_in_a_counted_file_is_refused(
    tmp_path, monkeypatch, early, late, problem
):
    monkeypatch.setattr(embedded, "HEAD_ROWS", 5)
    (path := tmp_path / "a.csv").write_text("x,y\n" + f"{early},a\n" * 9 + f"{late},b\n")
    with pytest.raises(DataError, match=f"Line 11 .*{problem}"), embedded.open_table(File(path, {}), len):
        pass


@pytest.mark.parametrize("reading", [{}, {"text": ["x"]}])
def test_a_late_question_mark_in_a_counted_file_is_read_as_in_memory(tmp_path, monkeypatch, reading):
    monkeypatch.setattr(embedded, "HEAD_ROWS", 5)
    (path := tmp_path / "a.csv").write_text("x,y\n" + "p,a\n" * 9 + "?,b\n")
    frame = rulekit.read_table(path, **reading)
    with embedded.open_table(File(path, reading), len) as (connection, attrs):
        assert connection.sql("SELECT count(x) FROM file").fetchall() == [(frame["x"].count(),)]
        assert attrs.get("rulekit.notations") == frame.attrs.get("rulekit.notations")


def test_a_late_code_in_a_counted_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "HEAD_ROWS", 5)
    (tmp_path / "a.csv").write_text("x,y\n" + "7,a\n" * 9 + "007,b\n")
    with (
        pytest.raises(DataError, match="Line 11 .*'007'.*--text"),
        embedded.open_table(File(tmp_path / "a.csv", {}), len),
    ):
        pass


@pytest.mark.parametrize("rows", ["20,1.5,no\n21,2.5,no\n35,0.5,yes\n", "a,x,no\nb,x,no\na,y,yes\nb,y,no\n"])
def test_a_file_with_no_header_needs_names(rows):
    with pytest.raises(DataError, match="no header.*3 columns with --names"):
        read(rows)
    frame = read(rows, names=["a", "b", "y"])
    assert (list(frame), len(frame)) == (["a", "b", "y"], rows.count("\n"))
    assert len(read(rows, header_line=1)) == len(frame) - 1


@pytest.mark.parametrize("header", ["0,1,y", "2019,2020,y", "1st,2nd,y", "a,2020,y"])
def test_names_may_look_like_numbers(header):
    assert list(read(header + "\n5,7,no\n6,8,no\n")) == header.split(",")


def test_spaces_separate_cells():
    expected = read("a,b,y\n1,0.4,no way\n22,0.1,yes\n")
    pd.testing.assert_frame_equal(read('  a   b y\n 1\t 0.4  "no way" \n22 0.1 yes\n'), expected)
    assert list(read("full name\nAnn Lee\nBo Ek\n")) == ["full name"]
    assert list(read("full name\nAnn Lee\nBo Ek\n", separator="space")) == ["full", "name"]


ARFF = """% a comment
@RELATION 'a test'
@attribute 'wage rate' REAL
@attribute code {2, 1, 'it\\'s, odd'}
@attribute y {yes,no,never}
@data
1.250, 'it\\'s, odd', no % a remark
?,1,yes
{0 4, 2 no}
"""


def test_arff_files_load_with_their_declared_values():
    frame = read(ARFF)
    assert frame["wage rate"].tolist()[::2] == [1.25, 4] and pd.isna(frame["wage rate"][1])
    assert frame["code"].tolist() == ["it's, odd", "1", "2"]
    assert frame["y"].cat.categories.tolist() == ["yes", "no", "never"]
    with pytest.raises(DataError, match="Line 10 .*'3' in 'code'.*declared"):
        read(ARFF + "1,3,no\n")


def test_an_arff_date_follows_its_declared_pattern():
    text = '@relation r\n@attribute x date "MM.dd.yyyy"\n@attribute y {a}\n@data\n01.02.2024,a\n'
    assert read(text)["x"].tolist() == [datetime(2024, 1, 2)]
    assert values(learn(["13.01.2024"], ["13.06.2024"]), text) == [datetime(2024, 1, 2)]


@pytest.mark.parametrize(("name", "shape"), [("labor", (57, 17)), ("credit.g", (1000, 21))])
def test_published_arff_files_load(name, shape):
    assert rulekit.read_table(shared_file(f"data/raw/{name}.arff")).shape == shape


def test_c45_files_load_with_their_declared_values(tmp_path):
    names = "| golf\nPlay, Don't Play.\n\noutlook: sunny, overcast,\n  rain.\nday: ignore.\nheat: continuous. | F\n"
    (tmp_path / "golf.names").write_text(names)
    (tmp_path / "golf.data").write_text("| rows\nrain, 1, 70.5, Don't Play.\n?, 2, ?, Play\n")
    for name in ("golf.data", "golf.names"):
        frame = rulekit.read_table(tmp_path / name)
        assert (list(frame), frame.iloc[0].tolist()) == (
            ["outlook", "heat", "class"],
            ["rain", 70.5, "Don't Play"],
        )
        assert frame["outlook"].cat.categories.tolist() == ["sunny", "overcast", "rain"]
        assert frame.iloc[1].isna().tolist() == [True, True, False]
    (tmp_path / "golf.names").write_text("1. Title: Golf\n\n2. Sources: none, that we know of.\n")
    (tmp_path / "golf.data").write_text("a,y\n1,no\n")
    assert list(rulekit.read_table(tmp_path / "golf.data")) == ["a", "y"]


def test_odd_cells():
    assert read("x,n\nclerk,1\n?,2\n")["x"].isna().tolist() == [False, True]
    assert read("x,n\nclerk,1\n?,2\n", text="x")["x"][1] == "?"
    assert read("x,n\n10²,1\n10³,2\n")["x"].tolist() == ["10²", "10³"]
    assert len(read('\ufeff"x","n"\n"a",1\n' * 2)) == 2
    assert (
        read_for(io.StringIO("x\n12 m²\n"), [Column("x", "number", notation=Notation(unit="m²"))])["x"][0]
        == 12
    )
