"""Notations that people write by hand."""

import pytest

from rulekit.errors import RuleFileError
from rulekit.export.rulefile import loads


def written(notation):
    return loads(
        f"format: 2\ntarget: y\ncolumns: [{{name: x, type: number, notation: {{{notation}}}}}]\n"
        "rules:\n  - {if: {column: x, above: 5}, then: hit}\ndefault: miss\n"
    )


@pytest.mark.parametrize(
    ("wrong", "right", "cell"), [("unit: €", "currency: €", "7 €"), ("currency: kr", "unit: kr", "7 kr")]
)
def test_a_notation_that_no_cell_could_fit_is_refused(wrong, right, cell):
    with pytest.raises(RuleFileError, match=f"line 3.*under {right.partition(':')[0]}"):
        written(wrong)
    assert written(right).predict({"x": cell}).tolist() == ["hit"]
