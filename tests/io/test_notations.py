"""The same cell gets the same rule, however it arrives and whatever comes with it."""

import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from notations import STYLES, truth

import rulekit
from rulekit.analysis.scored_file import score_file
from rulekit.data.conform import conform
from rulekit.data.values import read_cell
from rulekit.errors import DataError
from rulekit.io.read import read_for

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")

# Cells that once changed how their neighbours were read.
COMPANY = ["192.168.100.200", "1,2", "0.5", "31/01/2024", "01/31/2024"]


def learned(style, frame, tmp_path):
    text = io.StringIO(style.csv(style.cells(frame)))
    table = frame if style is STYLES["plain"] else rulekit.read_table(text, **style.reading)
    rulekit.learn(table, "y", algorithm="c45", prune=False, cv=0).to_yaml(tmp_path / "rules.yaml")
    rules = rulekit.load(tmp_path / "rules.yaml")
    assert len(rules.used_columns) == 6
    return rules


def as_xlsx(frame):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([frame.columns, *frame.astype(object).values]):
            sheet.write_row(at, 0, [None if pd.isna(cell) else cell for cell in row])
    return io.BytesIO(data.getvalue())


def ways_in(rules, frame):
    """A frame as it is, and as it is read from a workbook and from Parquet."""
    yield lambda: frame
    yield lambda: read_for(as_xlsx(frame), rules.used_columns)
    yield lambda: read_for(io.BytesIO(frame.to_parquet()), rules.used_columns)


def rules_of(rules, frame):
    return rules.apply(frame)["rule"].tolist()


def values_of(rules, frame):
    """What the rules see of each cell, which tells more than the rule that it gets."""
    vectors = conform(frame, rules.used_columns).values()
    return [np.where(False if v.missing is None else v.missing, -1, v.values).tolist() for v in vectors]


@pytest.mark.parametrize("name", STYLES)
def test_the_learned_notation_and_typed_cells_always_give_the_same_values(name, tmp_path):
    style, frame, rng = STYLES[name], truth(1), np.random.default_rng(0)
    rules = learned(style, frame, tmp_path)
    for size in (1, 1, 3, 60):
        typed = frame.iloc[rng.choice(len(frame), size)].assign(other=rng.choice(COMPANY))
        cells = style.cells(typed.drop(columns="other"), seed=size).assign(other=typed["other"].to_numpy())
        single = typed.astype(dict.fromkeys(["rate", "weight", "amount"], np.float32))
        ways = [*ways_in(rules, typed), *ways_in(rules, cells), lambda single=single: single]
        ways.append(lambda cells=cells: read_for(io.StringIO(style.csv(cells)), rules.used_columns))
        for way in ways:
            assert values_of(rules, way()) == values_of(rules, typed)
        for column in rules.used_columns:
            one_by_one = [read_cell(column, cell) for cell in cells[column.name]]
            assert one_by_one == [read_cell(column, cell) for cell in typed[column.name].astype(object)]


@pytest.mark.parametrize("name", STYLES)
def test_a_cell_of_any_notation_is_read_by_itself_or_refused(name, tmp_path):
    """Another notation can give a text another meaning, but never one that depends on its company."""
    frame, rng = truth(2), np.random.default_rng(0)
    rules = learned(STYLES[name], frame, tmp_path)
    outcomes = set()

    def read(style, cells, column):
        text = style.csv(cells[[column.name]].assign(other=rng.choice(COMPANY)))
        try:
            return [read_cell(column, cell) for cell in read_for(io.StringIO(text), [column])[column.name]]
        except DataError as error:
            assert column.name in str(error)
            return None

    for style in STYLES.values():
        typed = frame.iloc[rng.choice(len(frame), 6)]
        cells = style.cells(typed)
        for column in rules.used_columns:
            together, alone = read(style, cells, column), read(style, cells[:1], column)
            outcomes.add("read" if together else "refused")
            if together:  # a cell that is refused by itself can only be read as what it is
                assert together[:1] == (alone or [read_cell(column, typed[column.name].iloc[0])])
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("name", STYLES)
def test_scored_files_read_back_to_the_same_values(name, tmp_path):
    style, frame = STYLES[name], truth(3)
    rules, frame = learned(style, frame, tmp_path), frame[:80]
    sources = [style.csv(style.cells(frame)).encode(), as_xlsx(frame).getvalue(), frame.to_parquet()]
    for source in sources:
        for out in (tmp_path / f"out.{extension}" for extension in ("csv", "xlsx", "parquet")):
            score_file(rules, io.BytesIO(source), out)
            again = read_for(out, rules.used_columns)
            assert values_of(rules, again) == values_of(rules, frame)
            assert list(map(str, again["rule"])) == rules_of(rules, frame)
