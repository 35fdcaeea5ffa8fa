"""The SQL as text: its forms, its comments and its refusals."""

import re
import sqlite3
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import jinja2
import pandas as pd
import pytest
import sqlglot
from shared import EXAMPLES
from sql_samples import AWKWARD, Sample, rule_set
from sqlglot import exp

import rulekit
from rulekit.errors import ExportError
from rulekit.export.sql import DIALECTS, literal
from rulekit.export.sql.quoting import number, table_parts
from rulekit.model.columns import Column
from rulekit.model.figures import Division, Figures
from rulekit.model.ruleset import Condition, Rule
from rulekit.notices import Notice

NOT_EXECUTED = {"sqlserver": "tsql", "oracle": "oracle", "snowflake": "snowflake", "bigquery": "bigquery"}
X = Column("x", "number")
LOW = rule_set([X], [([Condition("x", "<=", 0.3)], "good")], "bad")


def by_category(*categories, name="c"):
    column = Column(name, "text", categories)
    return rule_set([column], [([Condition(name, "in", values=categories)], "good")], "bad")


def conditions(sql):
    return re.findall(r"(?m)^ *(?:WHEN| AND) (.*)", sql)


@pytest.fixture(scope="module")
def textbook():
    frame = pd.read_csv(EXAMPLES / "allelectronics.csv")
    return rulekit.learn(frame, target=frame.columns[-1], algorithm="id3")


def test_the_default_dialect_is_postgres_and_the_first_comment_says_so():
    assert LOW.to_sql() == LOW.to_sql("PostgreSQL")
    assert LOW.to_sql().startswith("-- Dialect: postgres ")
    assert LOW.to_sql("MariaDB") == LOW.to_sql("mysql")
    with pytest.raises(ExportError, match="Did you mean 'snowflake'"):
        LOW.to_sql("snowflak")


def test_each_rule_is_one_when_under_its_counts_and_gains(textbook):
    sql = textbook.to_sql()
    assert len(re.findall("(?m)^  WHEN", sql)) == 5
    for rule in textbook.rules:
        above = re.search(rf"-- {rule.id} -> (.*?)WHEN", sql, re.DOTALL)[1]
        assert f"{rule.rows} of {rule.rows} training rows" in above
        for split in (condition.split for condition in rule.conditions):
            assert f"gain {split.gain:.4f} (decided), gain ratio {split.gain_ratio:.4f}" in above
    assert "--" not in textbook.to_sql(table="t", comments=False)


def test_only_exclusive_rules_are_put_busiest_first():
    def rule(id_, rows):
        return Rule(id_, (Condition("x", "<=", float(rows)),), "good", Figures.of((0, rows), 1, (9, 9)))

    rules = rule_set([X], [rule("few", 1), rule("most", 9), rule("some", 5)], "bad")
    assert re.findall(r"THEN '(\w+)'", rules.to_sql(value="rule")) == ["few", "most", "some"]
    busiest = replace(rules, exclusive=True).to_sql(value="rule")
    assert re.findall(r"THEN '(\w+)'", busiest) == ["most", "some", "few"]


def test_a_select_reads_each_cell_once_and_its_rules_are_plain():
    low, high = Condition("x", "<=", 5.0), Condition("x", ">", 0.5, or_missing=True)
    sql = rule_set([X], [([low], "good"), ([high], "good")], "bad").to_sql("duckdb", table="t")
    assert [test for test in conditions(sql) if "rk_x" in test] == [
        "t.rk_x <= 5",
        "(t.rk_x > 0.5 OR t.rk_x IS NULL)",
    ]
    assert sql.count("AS rk_x") == 1


def test_comments_mark_estimates_and_kept_and_fragile_rules():
    condition = Condition("x", "<=", 5.0, division=Division((10, 30), (90, 70)))
    figures = Figures.of((10, 30), 1, (100, 100), estimate=(0.3, 0.7))
    rule = Rule("R1", (condition,), "good", figures, kept=True, stability=0.2)
    rules = rule_set([X], [rule], Rule("default", (), "bad", Figures.of((90, 70), 0, (100, 100))))
    sql = rules.to_sql(table="t", probabilities=True)
    assert "30 of 40 training rows, confidence 0.700 (estimated for new rows)" in sql
    assert f"gain {condition.gain:.4f}, gain ratio {condition.gain_ratio:.4f}, 200 rows" in sql
    assert f"whole list: {rules.gain:.4f} bits" in sql and f"adds {rules.gain:.4f} bits" in sql
    assert "kept:" in sql and "fragile:" in sql
    assert sql.count("'::float8") == 6 and "'0.7'" in sql and "'0.75'" not in sql


@pytest.mark.parametrize("dialect", ["oracle", "snowflake"])
def test_plain_names_are_upper_case_where_tables_store_them_so(dialect):
    assert '"X"' in LOW.to_sql(dialect) and 'FROM "CRM"."T" t' in LOW.to_sql(dialect, table="crm.t")
    assert '"x"' in LOW.to_sql(dialect, name_case="keep")
    assert '"a b"' in by_category("a", name="a b").to_sql(dialect)


@pytest.mark.parametrize("dialect", ["oracle", "snowflake"])
def test_nothing_is_left_that_a_vendors_client_acts_on(dialect):
    rules = by_category("R&D", "<% x %>", *map(str, range(2000)))
    rules = replace(rules, rules=(replace(rules.rules[0], note="R&D <% x %> " * 400 + ";"),))
    lines = rules.to_sql(dialect).splitlines()
    assert not [line for line in lines if "&" in line or line.endswith(";") or len(line) > 2499]
    assert dialect == "oracle" or "<%" not in "".join(lines)


def test_what_bigquery_allows_of_outputs_and_views():
    rules = rule_set([X], [([Condition("x", "<=", 1.0)], "a (b)")], "a [b]", ("a (b)", "a [b]"))
    sql = rules.to_sql("bigquery", table="d.t", view="d.v", probabilities=True)
    assert "`probability_a _b_`" in sql and "`rulekit_probability_a _b_`" in sql
    with pytest.raises(ExportError, match="without its dataset"):
        rules.to_sql("bigquery", table="t", view="d.v")
    with pytest.raises(ExportError, match="the most is 262,144"):
        by_category(*(f"category {at}" for at in range(20_000))).to_sql("bigquery", table="d.t", view="d.v")


def test_sql_server_gets_no_case_of_nulls_and_no_zero_for_a_blank():
    assert LOW.to_sql("sqlserver", value="confidence", comments=False) == "CAST(NULL AS FLOAT)\n"
    assert "IN ('', '-', '.'), NULL, TRY_CAST([x] AS FLOAT))" in LOW.to_sql("sqlserver")


@pytest.mark.parametrize(
    ("value", "dialect", "text"),
    [
        (0.3, "duckdb", "0.3"),
        (0.1 + 0.2, "duckdb", "0.30000000000000004e0"),
        (2e-06, "mysql", "2e-06"),
        (44.269482, "postgres", "44.269482"),
        (44.269482, "sqlite", "4.4269482000000004e+01"),
        (88.105, "sqlite", "88.105"),
    ],
)
def test_literals_are_short_wherever_that_is_exact(value, dialect, text):
    assert number(value, DIALECTS[dialect]) == text


@pytest.mark.parametrize("dialect", NOT_EXECUTED)
@pytest.mark.parametrize("kind", ["text", "date"])
def test_the_dialects_of_hosted_engines_parse(dialect, kind):
    sample = Sample(kind, rows=1, notations=True)
    rules = sample.rules(kind, count=40)
    if dialect == "oracle":  # it has no empty string
        kept = [rule for rule in rules.rules if not any("" in test.values for test in rule.conditions)]
        rules = replace(rules, rules=tuple(kept))
    bad = set(DIALECTS[dialect].bad_in_column + '"')
    names = {column.name: f"c{at}" for at, column in enumerate(rules.columns) if bad & set(column.name)}
    for options in ({}, {"table": "s.t", "probabilities": True, "reasons": 2, "view": "v"}):
        sql = rules.to_sql(dialect, columns=names, name_case="keep", **options)
        [tree] = sqlglot.parse(sql, NOT_EXECUTED[dialect])
        cases = [case.args["ifs"] for case in tree.find_all(exp.Case) if case.this is None]
        results = [[arm for arm in arms if not isinstance(arm.args["true"], exp.Null)] for arms in cases]
        assert len(rules.rules) in map(len, results)
        found = {column.name for column in tree.find_all(exp.Column) if column.this.args.get("quoted")}
        assert found == {names.get(column.name, column.name) for column in rules.used_columns}


@pytest.mark.parametrize("dialect", ["sqlserver", "oracle"])
def test_concatenated_literals_spell_the_value(dialect):
    for text in AWKWARD:
        tree = sqlglot.parse_one(literal(text, DIALECTS[dialect]), NOT_EXECUTED[dialect])
        pieces = tree.find_all(exp.Literal, exp.National, bfs=False)
        assert "".join(chr(int(p.this)) if p.is_number else p.this for p in pieces) == text


@pytest.mark.parametrize(
    ("dialect", "rules", "words"),
    [
        ("oracle", by_category(""), "empty string"),
        ("oracle", by_category("a", name='say "x"'), "double quote"),
        ("spark", by_category("a", name="${x}"), "Spark replaces"),
        ("mysql", by_category("a", name="x" * 65), "64 characters"),
        ("mysql", by_category("a", name="x "), "final space"),
        ("bigquery", by_category("a", name="price ($)"), "no column's name may hold"),
        ("sqlite", by_category("a\0b"), "NUL"),
        ("postgres", by_category("a", name=""), "no characters"),
        ("duckdb", replace(LOW, columns=(X, Column("X", "number"))), "cannot tell the columns 'x' and 'X'"),
        (
            "mysql",
            rule_set(
                [Column("at", "datetime", zoned=True)],
                [([Condition("at", "<=", datetime(1960, 1, 1, tzinfo=UTC))], "good")],
                "bad",
            ),
            "1970 to 2038",
        ),
    ],
)
def test_what_a_dialect_cannot_express_is_refused_by_name(dialect, rules, words):
    with pytest.raises(ExportError, match=f"{dialect} dialect.*{words}"):
        rules.to_sql(dialect)


def test_postgres_names_that_differ_only_past_63_bytes_are_refused():
    first, second = "é" * 32 + "1", "é" * 32 + "2"
    rules = by_category("a", name=first)
    rules = replace(rules, columns=(*rules.columns, Column(second, "number")))
    with pytest.raises(ExportError, match="cannot tell"):
        rules.to_sql()
    assert '"short"' in rules.to_sql(columns={first: "short"})


def test_long_lists_are_split_for_oracle():
    rules = by_category(*map(str, range(2500)))
    lists = sqlglot.parse_one(rules.to_sql("oracle"), "oracle").find_all(exp.In)
    assert sorted(len(found.expressions) for found in lists) == [500, 1000, 1000]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"view": "v"}, "view needs a table"),
        ({"probabilities": True}, "probabilities needs a table"),
        ({"reasons": 2}, "reasons needs a table"),
        ({"table": "t", "reasons": -1}, "from 0 to 100"),
        ({"table": "t", "view": "v", "dbt": True}, "either view or dbt"),
        ({"table": "t", "value": "rule"}, "bare CASE"),
        ({"value": "rul"}, "Did you mean 'rule'"),
        ({"columns": {"y": "z"}}, "no column 'y'"),
        ({"table": "t", "outputs": {"predicton": "p"}}, "Did you mean 'prediction'"),
        ({"table": "t", "outputs": {"rule": "x"}}, "another column has that name"),
        ({"table": "a..b"}, "not a table's name"),
        ({"table": []}, "not a table's name"),
        ({"name_case": "title"}, "'keep', 'upper', 'lower'"),
    ],
)
def test_options_that_cannot_work(options, words):
    with pytest.raises(ExportError, match=words):
        LOW.to_sql(**options)


def test_table_names():
    assert table_parts("sales.customers") == ["sales", "customers"]
    assert table_parts('"v1.2"."a ""b"""') == ["v1.2", 'a "b"']
    assert table_parts("[a.b].`c.d`") == ["a.b", "c.d"]
    assert 'FROM "data.2024" t' in LOW.to_sql(table=["data.2024"])
    upper = LOW.to_sql("snowflake", table="s.t", name_case="upper")
    assert set(re.findall('"(.*?)"', upper)) == {"PREDICTION", "RULE", "CONFIDENCE", "X", "S", "T"}


def test_an_output_never_takes_the_name_of_a_known_column():
    rules = replace(by_category("a", name="Rule"), notices=(Notice("identifier", "confidence"),))
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t AS SELECT 'a' AS Rule, 1 AS confidence")
    result = pd.read_sql(rules.to_sql("sqlite", table="t"), connection)
    assert list(result) == ["Rule", "confidence", "prediction", "rulekit_rule", "rulekit_confidence"]
    assert list(result.iloc[0])[:4] == ["a", 1, "good", "R1"]


def test_a_dbt_model_compiles_to_the_select():
    rules = by_category(*AWKWARD, "{{{", "{# c #}", name="{{ c }}")
    names = {"ref": lambda name: f'"{name}"', "source": lambda schema, name: f'"{schema}"."{name}"'}
    for table in ("customers", "crm.customers"):
        model = jinja2.Template(rules.to_sql(table=table, dbt=True), keep_trailing_newline=True)
        assert model.render(names) == rules.to_sql(table=table)


def test_plain_rules_hold_nothing_that_a_driver_takes_for_a_parameter(textbook):
    for dialect in DIALECTS:
        assert not re.search(r"[%?;]|(?<![:\w]):\w", textbook.to_sql(dialect, table="t"))


def test_size_grows_linearly_with_the_rules():
    def size(count):
        rules = [([Condition("x", "<=", float(at))], "good") for at in range(count)]
        return len(rule_set([X], rules, "bad").to_sql(table="t"))

    assert size(5000) < 11 * size(500)


def test_writing_sql_imports_nothing_heavy():
    code = (
        "import sys, rulekit.export.sql; print({'pandas', 'numba', 'sqlglot', 'duckdb'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_command(cli, textbook, tmp_path):
    path, column = tmp_path / "rules.yaml", textbook.used_columns[0].name
    textbook.to_yaml(path)
    assert cli("sql", path) == (0, textbook.to_sql(), "")
    options = ["--dialect", "mysql", "--table", "crm.people", "--view", "scored", "--no-comments"]
    options += ["--column", f"{column}=other", "--output", "rule=why", "--probabilities", "--reasons", "2"]
    assert cli("sql", path, *options, "--out", tmp_path / "out.sql") == (0, "", "")
    assert (tmp_path / "out.sql").read_text() == textbook.to_sql(
        "mysql",
        table="crm.people",
        view="scored",
        comments=False,
        columns={column: "other"},
        outputs={"rule": "why"},
        probabilities=True,
        reasons=2,
    )
    for wrong in (["--column", "age"], ["--dialect", "access"], ["--out", path]):
        status, out, err = cli("sql", path, *wrong)
        assert (status, out, err.count("\n")) == (2, "", 1)
    assert rulekit.load(path).to_sql() == textbook.to_sql()
