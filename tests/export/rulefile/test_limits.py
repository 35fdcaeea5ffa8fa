"""at_least and below, which people write by hand."""

from datetime import date, datetime, timedelta
from math import inf, nextafter

import pandas as pd
import pytest

from rulekit.errors import RuleFileError
from rulekit.export.rulefile import loads


def written(kind, test):
    return loads(
        f"format: 2\ntarget: y\ncolumns: [{{name: x, type: {kind}}}]\n"
        f"rules:\n  - {{if: {{column: x, {test}}}, then: hit}}\ndefault: miss\n"
    )


def around(number):
    return [nextafter(number, -inf), number, nextafter(number, inf)]


NOON = datetime(2024, 2, 1, 12)


@pytest.mark.parametrize(
    ("kind", "limit", "values"),
    [
        ("number", "0.3", around(0.3)),
        ("number", "0", around(0.0)),
        ("integer", "650", [649, 650, 651]),
        ("integer", "-4", [-4.5, -4.0, -3.5]),
        ("integer", "1700000000000000001", [1700000000000000000, 1700000000000000001, 1700000000000000002]),
        ("date", "2024-03-01", [date(2024, 2, 29), date(2024, 3, 1), date(2024, 3, 2)]),
        ("datetime", '"2024-02-01T12:00:00"', [NOON + timedelta(microseconds=step) for step in (-1, 0, 1)]),
    ],
)
def test_the_limit_itself_passes_at_least_and_fails_below(kind, limit, values):
    frame = pd.DataFrame({"x": values})
    for key, expected in (("at_least", ["miss", "hit", "hit"]), ("below", ["hit", "miss", "miss"])):
        rules = written(kind, f"{key}: {limit}")
        assert rules.predict(frame).tolist() == expected
        assert f"{key}: " in rules.to_yaml() and loads(rules.to_yaml()) == rules


@pytest.mark.parametrize(
    ("kind", "test", "printed"),
    [
        ("number", "at_least: 0.3", "x >= 0.3"),
        ("number", "below: 0", "x < 0"),
        ("integer", "at_least: 18, below: 65", "18 <= x < 65"),
        ("integer", "above: 20, below: 65", "20 < x < 65"),
        ("number", "at_least: 1, at_most: 2", "1 <= x <= 2"),
        (
            "date",
            "at_least: 2024-01-01, below: 2024-02-01",
            "x is on or after 2024-01-01 and before 2024-02-01",
        ),
    ],
)
def test_they_are_printed_as_written(kind, test, printed):
    assert written(kind, test).to_frame()["conditions"][0] == printed


@pytest.mark.parametrize(
    ("kind", "test", "message"),
    [
        ("number", "above: 1, at_least: 2", "a line of its own"),
        ("number", "at_least: -.inf", "values on both sides"),
        ("date", "below: 0001-01-01", "values on both sides"),
    ],
)
def test_what_has_no_meaning_is_refused(kind, test, message):
    with pytest.raises(RuleFileError, match=f"line 5: .*{message}"):
        written(kind, test)
