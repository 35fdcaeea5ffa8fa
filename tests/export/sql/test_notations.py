"""One table in many notations, loaded by each engine's own loader: the same rule for each row, or an error."""

import io
import subprocess
from functools import cache

import numpy as np
import pandas as pd
import pytest
from engines import program
from notations import STYLES, truth

import rulekit
from rulekit.data.values import read_cell
from rulekit.errors import DataError

pytest_plugins = ["engines"]
pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")
LOADED = pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql"], indirect=True)
FRAME = truth(5)


@cache
def learned(name):
    style = STYLES[name]
    table = rulekit.read_table(io.StringIO(style.csv(style.cells(FRAME))), **style.reading)
    rules = rulekit.learn(table, "y", algorithm="c45", prune=False, min_cases=8, cv=0)
    assert len(rules.used_columns) == 6
    return rules


def load(engine, style, cells, tmp_path):
    """Make the table `loaded` from a file, with every column as text."""
    path = tmp_path / "rows.csv"
    path.write_text(style.csv(cells), "utf-8")
    engine.rows("DROP TABLE IF EXISTS loaded")
    if engine.name == "sqlite":
        commands = [".mode csv", f".separator '{style.separator}'", f".import '{path}' loaded"]
        subprocess.run([program("sqlite3"), engine.folder / "test.db", *commands], check=True)
        return
    if engine.name == "duckdb":
        engine.connection.read_csv(path, sep=style.separator, header=True, all_varchar=True).create("loaded")
        return
    engine.rows(f"CREATE TABLE loaded ({', '.join(f'{engine.quote(name)} TEXT' for name in cells)})")
    if engine.name == "postgres":
        statement = f"COPY loaded FROM STDIN (FORMAT csv, HEADER, DELIMITER '{style.separator}')"
        with engine.connection.cursor().copy(statement) as copy:
            copy.write(path.read_bytes())
    else:
        engine.rows(
            f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE loaded CHARACTER SET utf8mb4 FIELDS TERMINATED BY "
            f"'{style.separator}' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
        )


def queries(rules, engine):
    """The rule of each row in the file's order, by the SELECT and by the bare CASE."""
    select = rules.to_sql(engine.name, table="loaded", comments=False)
    yield f"SELECT {engine.quote('rule')} FROM ({select}) s ORDER BY line"
    yield f"SELECT {rules.to_sql(engine.name, value='rule', comments=False)} FROM loaded ORDER BY line"


def numbered(cells):
    return cells.assign(line=[f"line {at:04}" for at in range(len(cells))])


@LOADED
@pytest.mark.parametrize("name", STYLES)
def test_the_learned_notation_and_a_typed_table_get_the_files_rules(engine, name, tmp_path):
    rules, style, frame = learned(name), STYLES[name], FRAME[:100]
    expected = [(rule,) for rule in rules.apply(frame)["rule"]]
    load(engine, style, numbered(style.cells(frame, seed=9)), tmp_path)
    select, bare = queries(rules, engine)
    assert engine.rows(select) == expected
    if engine.name == "postgres" and style.missing == "N/A":  # a bare CASE has only the engine's own cast
        with pytest.raises(Exception, match="N/A"):
            engine.rows(bare)
    else:
        assert engine.rows(bare) == expected
    engine.load("loaded", numbered(frame))
    assert engine.rows(select) == expected


@LOADED
@pytest.mark.parametrize("name", ["coded", "american", "german"])
def test_another_notation_gets_what_python_makes_of_it_or_an_error(engine, name, tmp_path):
    """Each time, one column of a few rows is written as another system writes it."""
    rules, rng, answered = learned(name), np.random.default_rng(0), set()
    select = next(queries(rules, engine))
    for other in STYLES.values():
        for column in rng.choice(rules.used_columns, 2, replace=False):
            frame = FRAME.sample(rng.choice([1, 5]), random_state=rng)
            cells = STYLES[name].cells(frame).assign(**{column.name: other.cells(frame)[column.name]})
            load(engine, other, numbered(cells), tmp_path)
            try:
                found = [rule for (rule,) in engine.rows(select)]
            except Exception as error:  # drivers share no class of errors
                assert f"{column.name} is not a plain" in str(error)
                answered.add(False)
                continue
            answered.add(True)
            for at, rule in enumerate(found):
                assert rule == rule_in_python(rules, cells[at : at + 1], column)
    assert answered == {False, True}


def rule_in_python(rules, row, column):
    """A query need not stop at an unreadable cell that the row's rule does not hang on."""
    try:
        return rules.apply(row)["rule"].item()
    except DataError:
        values = FRAME[column.name].drop_duplicates()
        typed = {
            each.name: read_cell(each, row[each.name].item()) for each in rules.used_columns if each != column
        }
        [rule] = set(rules.apply(pd.DataFrame({column.name: values}).assign(**typed))["rule"])
        return rule


@pytest.mark.parametrize("name", STYLES)
def test_where_duckdb_guesses_the_types_the_rules_are_the_files_or_verify_says_why(name, engines, tmp_path):
    rules, style, engine = learned(name), STYLES[name], engines("duckdb")
    frame = FRAME[FRAME.amount % 1 == 0][:40]  # whole thousands, which have two readings
    cells = numbered(style.cells(frame))
    cells["amount"] = cells["amount"].str.strip("€ ")
    (path := tmp_path / "rows.csv").write_text(style.csv(cells), "utf-8")
    engine.rows(f"CREATE OR REPLACE TABLE loaded AS FROM read_csv('{path}')")
    same = engine.rows(next(queries(rules, engine))) == [(rule,) for rule in rules.apply(frame)["rule"]]
    result = rulekit.verify(rules, path)
    assert result.ok == same, result
    assert name != "german" or "thousands mark for a decimal point" in str(result)
