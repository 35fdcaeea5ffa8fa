"""The seeded property tests of the SQL, for any engine of `engines` or `outside_engines`."""

import warnings
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
from sql_samples import Sample, deciding, rule_set

import rulekit
from rulekit.data.conform import conform
from rulekit.errors import DataError
from rulekit.export.sql import DIALECTS, Operand
from rulekit.export.sql.quoting import concatenated
from rulekit.export.sql.select import Select
from rulekit.export.sql.statements import read_cells
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule
from rulekit.model.scoring import holds

TESTS_PER_QUERY = 100


def load_sample(engine, sample):
    """Load it as the table `sample`, and give the names that had to change."""
    names = engine.names(sample.arrays)
    table = sample.table
    engine.load("sample", table.rename_columns([names.get(n, n) for n in table.column_names]), sample.loose)
    return names


def check_every_test(engine, read_once, every=1):
    """Each test of each column, or one in `every`, with the cell read in the test or once before all."""
    sample, dialect = Sample(seed=1, rows=40, notations=True), DIALECTS[engine.name]
    names = load_sample(engine, sample)
    vectors = conform(sample.frame_in(engine), sample.columns)
    tests, wrong = list(sample.every_test()), []
    assert len(tests) > 600
    tests = sorted(sample.random.sample(tests, len(tests) // every), key=lambda test: test.column)
    for start in range(0, len(tests), TESTS_PER_QUERY):
        some = tests[start : start + TESTS_PER_QUERY]
        columns = {test.column: vectors[test.column].column for test in some}
        operands = {n: Operand(c, f"t.{engine.quote(names.get(n, n))}", dialect) for n, c in columns.items()}
        select = Select("sample", dialect)
        if read_once:
            operands = read_cells(select, operands, some, sample.arrays, note="")
        refusals = [operand.unreadable for operand in operands.values() if operand.unreadable]
        sql = [operands[test.column].test(test) for test in some]
        digits = [f"CASE WHEN {test} THEN '1' ELSE '0' END" for test in [*sql, *refusals]]
        parts = [concatenated(digits[at : at + 10], dialect) for at in range(0, len(digits), 10)]
        found = select.add("r", {"rk_found": concatenated(parts, dialect)})["rk_found"]
        rows = engine.rows(f"SELECT found FROM ({select.giving({'found': found})}) s ORDER BY n")
        passed = np.array([[digit == "1" for digit in row] for (row,) in rows]).T
        assert [test for test, found in zip(refusals, passed[len(sql) :], strict=True) if found.any()] == []
        for test, theirs in zip(some, passed, strict=False):
            if len(rows := np.flatnonzero(theirs != holds(test, vectors[test.column]))):
                wrong.append((test.key, sample.arrays[test.column][rows[0]].as_py()))
    assert not wrong, "\n".join(map(str, wrong))


def check_generated_rules(engine, kind, rows=400):
    sample = Sample(f"{kind} 0", rows, notations=True)
    ruleset, names = sample.rules(kind), load_sample(engine, sample)
    expected = deciding(ruleset, sample.frame_in(engine))
    assert len({rule.id for rule in expected}) > 5

    def typed(outcome):
        return outcome.isoformat() if kind == "date" and engine.name == "sqlite" else outcome

    select = ruleset.to_sql(engine.name, table="sample", columns=names)
    outputs = ", ".join(map(engine.quote, ("prediction", "rule", "confidence", "note")))
    assert engine.rows(f"SELECT {outputs} FROM ({select}) s ORDER BY n") == [
        (typed(rule.outcome), rule.id, rule.confidence, rule.note) for rule in expected
    ]
    bare = engine.rows(f"SELECT {ruleset.to_sql(engine.name, columns=names)} FROM sample ORDER BY n")
    assert bare == [(typed(rule.outcome),) for rule in expected]
    if engine.connection is not None:
        verified = rulekit.verify(ruleset, engine.connection, "sample")
        assert (verified.rows, verified.mismatches) == (sample.size, 0), verified


def check_reasons(engine):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 10, (120, 3)), columns=["a", "b", "c"])
    rules = [
        Rule(f"R{at}", (Condition("abc"[at % 3], ">", 8 - at // 3),), "bad" if at % 4 else "good")
        for at in range(12)
    ]
    rules[5] = replace(rules[5], name="Früh")
    ruleset = rule_set([Column(name, "integer") for name in "abc"], rules, "good")
    engine.load("cases", frame.assign(n=range(len(frame))))
    expected = ruleset.apply(frame, reasons=3).filter(like="reason").astype(object)
    assert expected.notna().any().all() and expected.isna().any().all()
    select = ruleset.to_sql(engine.name, table="cases", reasons=3)
    found = engine.rows(f"SELECT {', '.join(map(engine.quote, expected))} FROM ({select}) s ORDER BY n")
    assert found == list(expected.where(expected.notna(), None).itertuples(index=False, name=None))


def _above(kind, threshold, **notation):
    column = Column("x", kind, notation=Notation(**notation))
    rules = [([Condition("x", ">", threshold)], "high"), ([Condition("x", "is missing")], "none")]
    return rule_set([column], rules, "low", ("high", "low", "none"))


TRAPS = [
    (_above("number", 100.0, decimal="."), ["1,234", "500%", "$500", "12 kg", "abc", " ", "n/a"]),
    (_above("number", 100.0, decimal=","), ["150.5", "1.23,4"]),
    (_above("number", 2.0, decimal=".", unit="kg"), ["20 g", "20"]),
    (_above("date", date(2024, 3, 1)), ["05/01/2024", "01.04.24", "45000", "", "n/a", "2024-04-31"]),
    (_above("date", date(2024, 3, 1), date_order="dmy"), ["04/13/2024", "31/04/2024", "5 April 2024"]),
]


def check_unreadable_text(engine):
    """The SQL gives Python's answer or an error, and an error wherever Python has no answer."""
    texts = [text for _, own in TRAPS for text in own]
    engine.load("traps", pd.DataFrame({f"c{at}": [text] for at, text in enumerate(texts)}))
    columns, wrong = (f"c{at}" for at in range(len(texts))), []
    for ruleset, own in TRAPS:
        for text in own:
            try:
                with warnings.catch_warnings(action="ignore"):
                    expected = ruleset.predict(pd.DataFrame({"x": [text]}))[0]
            except DataError:
                expected = "an error"
            options = {"columns": {"x": next(columns)}, "comments": False}
            bare, select = (
                ruleset.to_sql(engine.name, **options, **form) for form in ({}, {"table": "traps"})
            )
            for query in (f"SELECT {bare} FROM traps", f"SELECT prediction FROM ({select}) s"):
                try:
                    [(found,)] = engine.rows(query)
                except (
                    Exception
                ):  # drivers share no class of errors; the other checks prove that this SQL runs
                    continue
                if found != expected:
                    wrong.append((text, found, expected, query[:12]))
    assert not wrong, wrong
