from datetime import date

import pytest

from rulekit.export.html.templates import Templates
from rulekit.export.html.wording import Words
from rulekit.export.wording import bits, clause_text, percent
from rulekit.model.columns import Column
from rulekit.model.predicates import Predicate

WHOLE, NUMBER, DAY = Column("x", "integer"), Column("x", "number"), Column("x", "date")
TEXT, CODED = Column("x", "text", ()), Column("x", "integer", special=(-1, -9))


def above(threshold, or_missing=False):
    return Predicate("x", ">", threshold, or_missing=or_missing)


def at_most(threshold, or_missing=False):
    return Predicate("x", "<=", threshold, or_missing=or_missing)


@pytest.mark.parametrize(
    ("tests", "column", "expected"),
    [
        ([above(3)], WHOLE, "x >= 4"),
        ([above(1850)], WHOLE, "x > 1850"),
        ([above(5)], WHOLE, "x >= 6"),
        ([above(20), at_most(21)], WHOLE, "x = 21"),
        ([above(3.5)], WHOLE, "x > 3.5"),
        ([above(3.0)], NUMBER, "x > 3"),
        ([above(3), at_most(7)], WHOLE, "4 <= x <= 7"),
        ([above(3), at_most(4)], WHOLE, "x = 4"),
        ([above(1700000000000001)], WHOLE, "x >= 1700000000000002"),
        ([at_most(0.1 + 0.2)], NUMBER, "x <= 0.30000000000000004"),
        ([above(2.0, True), at_most(5.0, True)], NUMBER, "2 < x <= 5 (or missing)"),
        ([above(2.0, True), at_most(5.0)], NUMBER, "2 < x <= 5"),
        ([at_most(3)], CODED, "x <= 3 (except the codes -1, -9)"),
        ([above(3)], CODED, "x >= 4"),
        (
            [above(date(2024, 1, 1)), at_most(date(2024, 2, 1))],
            DAY,
            "x is after 2024-01-01 and on or before 2024-02-01",
        ),
        ([Predicate("x", "is missing")], TEXT, "x is missing"),
        ([Predicate("x", "in", values=("missing",))], TEXT, 'x is "missing"'),
        ([Predicate("x", "not in", values=("a,b", "", "c"))], TEXT, 'x is not one of "a,b", "", c'),
    ],
)
def test_clauses(tests, column, expected):
    assert clause_text(tests, column) == expected


def test_small_figures_never_read_as_none_or_all():
    shares = [0, 0.00004, 0.006, 0.01, 0.014, 0.99996, 1]
    assert list(map(percent, shares)) == ["0.0%", "0.004%", "0.6%", "1.0%", "1.4%", "99.996%", "100.0%"]
    assert [bits(0.24675), bits(0.000012), bits(0.0)] == ["0.2467", "0.000012", "0.0000"]


@pytest.mark.parametrize(
    ("test", "column", "printed", "reported"),
    [
        (above(-1.0), Column("x", "number", special=(-1,)), "x > -1", "x is above -1"),
        (above(-2), CODED, "x >= -1 (except the code -1)", "x is at least -1 (but not the code -1)"),
        (Predicate("x", "is not missing", or_missing=True), TEXT, "x is anything", "x is anything"),
    ],
)
def test_the_text_and_the_report_say_the_same(test, column, printed, reported):
    assert clause_text([test], column) == printed
    assert Words(Templates(None), "en").clause([test], column).striptags() == reported
