"""The SQL, executed on real engines, against Python."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from shared import DATA_SETS, data_set, unavailable
from sql_checks import check_every_test, check_generated_rules, check_reasons, check_unreadable_text
from sql_samples import AWKWARD, OUTCOMES, rule_set

import rulekit
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule

pytest_plugins = ["engines"]
pytestmark = pytest.mark.filterwarnings("ignore::rulekit.notices.UnseenCategoryWarning")


def answers(engine, ruleset, frame):
    """The outcome and rule id of each row, from the SELECT."""
    engine.load("rows", frame.assign(n=range(len(frame))))
    outputs = ", ".join(map(engine.quote, ("prediction", "rule")))
    return engine.rows(f"SELECT {outputs} FROM ({ruleset.to_sql(engine.name, table='rows')}) s ORDER BY n")


def applied(ruleset, frame):
    result = ruleset.apply(frame)
    return list(zip(result.prediction, result.rule, strict=True))


@pytest.mark.parametrize("read_once", [False, True], ids=["in each condition", "once"])
def test_every_kind_of_test_passes_the_rows_that_python_passes(engine, read_once):
    check_every_test(engine, read_once, every=6 if engine.name == "spark" and not read_once else 1)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_generated_rule_sets_give_pythons_answer_on_every_row(engine, kind):
    check_generated_rules(engine, kind)


def test_reasons_are_those_of_apply(engine):
    check_reasons(engine)


def test_text_that_would_be_misread_is_right_or_stops_the_query(engine):
    check_unreadable_text(engine)


@pytest.mark.parametrize("name", DATA_SETS)
def test_default_rules_of_public_data_with_a_tenth_blanked(engines, name):
    frame, target, categorical = data_set(name)
    blank = pd.DataFrame(np.random.default_rng(4).random(frame.shape) < 0.1, columns=frame.columns)
    frame = frame.mask(blank.assign(**{target: False}))
    ruleset = rulekit.learn(frame, target=target, categorical=categorical)
    assert ruleset.rules
    frame = frame[[column.name for column in ruleset.used_columns]]
    expected = applied(ruleset, frame)
    for dialect in ("sqlite", "duckdb", "postgres"):
        assert answers(engines(dialect), ruleset, frame) == expected


@pytest.mark.parametrize("pair", [(0.3, 0.1 + 0.2), (1700000000000001, 1700000000000003), (1e-6, 3e-6)])
def test_neighbouring_values_are_separated(engine, pair):
    frame = pd.DataFrame({"x": pair * 20, "class": ["good", "bad"] * 20})
    ruleset = rulekit.learn(frame, target="class")
    assert [outcome for outcome, _ in answers(engine, ruleset, frame)] == list(frame["class"])


@pytest.mark.parametrize("algorithm", ["id3", "c45", "grouped"])
def test_a_missing_value_has_one_answer(engine, algorithm):
    frame = pd.DataFrame({"x": ["A"] * 60 + ["B"] * 40, "class": ["good"] * 33 + ["bad"] * 67})
    ruleset = rulekit.learn(frame, target="class", algorithm=algorithm)
    rows = pd.DataFrame({"x": ["A", "B", None]})
    assert answers(engine, ruleset, rows) == applied(ruleset, rows)


def test_being_missing_is_a_condition(engine):
    frame = pd.DataFrame(
        {"income": [*range(1000, 21000, 1000), *[None] * 20], "class": ["good"] * 20 + ["bad"] * 20}
    )
    ruleset = rulekit.learn(frame, target="class", style="leaves")
    assert "IS NULL" in ruleset.to_sql(engine.name, table="t")
    assert [outcome for outcome, _ in answers(engine, ruleset, frame)] == list(frame["class"])


def test_awkward_text_survives_as_category_outcome_id_and_comment(engine):
    rules = [Rule(text, (Condition("c", "in", values=(text,)),), text, name=text) for text in AWKWARD]
    ruleset = rule_set([Column("c", "text", AWKWARD)], rules, "other", (*AWKWARD, "other"))
    assert answers(engine, ruleset, pd.DataFrame({"c": AWKWARD})) == [(text, text) for text in AWKWARD]


@pytest.mark.parametrize("table", [None, "rows"])
def test_a_column_that_the_table_lacks_is_an_error(engine, table):
    ruleset = rule_set([Column("nope", "integer")], [([Condition("nope", ">", 3)], "good")], "bad")
    engine.load("rows", pd.DataFrame({"x": [1]}))
    sql = ruleset.to_sql(engine.name, table=table)
    with pytest.raises(Exception, match="nope"):
        engine.rows(sql if table else f"SELECT {sql} FROM {engine.quote('rows')}")


def test_a_default_alone_and_a_rule_without_conditions(engine):
    frame, alone = pd.DataFrame({"x": [1, 2]}), rule_set([], [], "bad")
    assert answers(engine, alone, frame) == [("bad", "default")] * 2
    assert engine.rows(f"SELECT {alone.to_sql(engine.name)}") == [("bad",)]
    assert rulekit.verify(alone, engine.connection, "rows").rows == 2
    assert answers(engine, rule_set([], [([], "good")], "bad"), frame) == [("good", "R1")] * 2


def test_a_view_in_a_schema_with_other_names_and_every_output(engine):
    frame = pd.DataFrame({"x": [1.5, 2.5, 7.5, 8.5] * 10, "class": ["é\\", "é\\", "b", "b"] * 9 + ["b"] * 4})
    ruleset = rulekit.learn(frame, target="class")
    ruleset = replace(
        ruleset, rules=(replace(ruleset.rules[0], name="Low", action="Call"), *ruleset.rules[1:])
    )
    engine.load("rows", pd.DataFrame({"n": range(40), "Other x": frame.x}))
    schemas = {
        "sqlite": "main",
        "duckdb": "main",
        "postgres": "public",
        "mysql": "test",
        "clickhouse": "default",
    }
    table = f"{schemas[engine.name]}.rows" if engine.name in schemas else "rows"
    names = {"columns": {"x": "Other x"}, "outputs": {"prediction": "order"}}
    sql = ruleset.to_sql(engine.name, table=table, view="scored", probabilities=True, **names)
    # Spark keeps no lasting view of a temporary table.
    engine.rows(sql.replace("CREATE", "CREATE TEMP") if engine.name == "spark" else sql)
    try:
        result = engine.rows("SELECT * FROM scored ORDER BY n")
    finally:
        engine.rows("DROP VIEW scored")
    expected = pd.concat([frame.x, ruleset.apply(frame), ruleset.predict_proba(frame)], axis=1).astype(object)
    assert result == list(expected.where(expected.notna(), None).itertuples(name=None))
    assert rulekit.verify(ruleset, engine.connection, table, sql=sql, **names).ok


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
@pytest.mark.parametrize("kind", ["citext", "CHAR(5)", "level"])
def test_postgres_text_types(engine, kind):
    engine.rows("CREATE EXTENSION IF NOT EXISTS citext; DROP TYPE IF EXISTS level CASCADE")
    engine.rows("CREATE TYPE level AS ENUM ('low', 'LOW'); DROP TABLE IF EXISTS typed")
    engine.rows(f"CREATE TABLE typed (c {kind}); INSERT INTO typed VALUES ('low'), ('LOW')")
    column = Column("c", "text", ("low", "not a label"), notation=Notation(exact=True))
    ruleset = rule_set([column], [([Condition("c", "in", values=column.categories)], "good")], "bad")
    assert engine.rows(f"SELECT {ruleset.to_sql()} FROM typed") == [("good",), ("bad",)]
    assert rulekit.verify(ruleset, engine.connection, "typed").ok


@pytest.mark.parametrize(
    ("engine", "setting", "undo"),
    [
        ("postgres", "SET standard_conforming_strings = off", "RESET standard_conforming_strings"),
        ("mysql", "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'", "SET sql_mode = DEFAULT"),
    ],
    indirect=["engine"],
)
def test_a_backslash_survives_server_settings(engine, setting, undo):
    column = Column("c", "text", ("A\\", "\\n"))
    ruleset = rule_set([column], [([Condition("c", "in", values=column.categories)], "good")], "bad")
    engine.load("slashes", pd.DataFrame({"c": ["A\\", "\\n", "\n"]}))
    engine.rows(setting)
    try:
        assert engine.rows(f"SELECT {ruleset.to_sql(engine.name)} FROM slashes") == [
            ("good",),
            ("good",),
            ("bad",),
        ]
    finally:
        engine.rows(undo)


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql"], indirect=True)
def test_a_file_run_by_the_engines_own_client(engine):
    rules = [([Condition("c", "in", values=(text,))], "good") for text in AWKWARD]
    ruleset = rule_set([Column("c", "text", AWKWARD)], rules, "bad")
    ruleset = replace(ruleset, rules=tuple(replace(r, note=r.conditions[0].values[0]) for r in ruleset.rules))
    engine.load("rows", pd.DataFrame({"c": AWKWARD}))
    client = {
        "sqlite": ["sqlite3", engine.folder / "test.db"],
        "postgres": ["psql", "-X", engine.url],
        "mysql": ["mariadb", "--no-defaults", "-S", engine.folder / "socket", "-u", "root", "test"],
    }[engine.name]
    if not shutil.which(client[0]):
        unavailable(f"the program {client[0]} is not installed")
    script = ruleset.to_sql(engine.name, table="rows", view="pasted")
    subprocess.run(client, input=script.encode(), check=True)
    try:
        assert engine.rows("SELECT DISTINCT prediction FROM pasted") == [("good",)]
    finally:
        engine.rows("DROP VIEW pasted")


def test_columns_named_like_the_querys_own_aliases(engine):
    names = ["t", "r", "s", "rule_id", "value"]
    rules = [([Condition(name, ">", 0)], "good") for name in reversed(names)]
    ruleset = rule_set([Column(name, "integer") for name in names], rules, "bad")
    frame = pd.DataFrame(np.eye(len(names) + 1, len(names), dtype=int), columns=names)
    assert answers(engine, ruleset, frame) == applied(ruleset, frame)
    assert rulekit.verify(ruleset, engine.connection, "rows").ok
    assert rulekit.verify(ruleset, engine.connection, "rows", sql=ruleset.to_sql(engine.name)).ok
