"""The expression means what scoring means."""

import math
import random
from datetime import datetime
from decimal import Decimal

import numpy as np
import pytest
from sql_samples import Sample

from rulekit.data.conform import conform
from rulekit.data.dates import on_clock, read_moment
from rulekit.data.numbers import read_number
from rulekit.export.expression import NO_VALUE, Among, Cell, Compare, Expression, express
from rulekit.model.columns import Column
from rulekit.model.notation import Notation, fold
from rulekit.model.predicates import Predicate
from rulekit.model.scoring import holds


def read(cell, raw):
    """A stored value as a renderer must read it, knowing nothing but the Cell."""
    if raw is None or (isinstance(raw, float) and math.isnan(raw)):
        return None
    if isinstance(raw, str):
        if fold(raw) in cell.missing_texts:
            return None
        if cell.type == "text":
            return fold(raw) if cell.folds else raw
        raw = (read_number if cell.is_numeric else read_moment)(raw, cell.notation)
    if cell.type == "number" or isinstance(raw, Decimal):
        raw = float(raw)
    elif isinstance(raw, datetime):
        raw = raw.date() if cell.type == "date" else on_clock(raw, cell.zoned)
    return None if raw in cell.missing_values else raw


def answers(expression, sample):
    cells = sample.arrays[expression.cell.column].to_pylist()
    return [expression.passes(read(expression.cell, raw)) for raw in cells]


@pytest.mark.parametrize("seed", range(3))
def test_every_condition_passes_the_rows_that_scoring_passes(seed):
    sample = Sample(seed, rows=80, notations=True)
    vectors = conform(sample.frame, sample.columns)
    conditions = list(sample.every_test())
    assert len(conditions) > 500
    for condition in conditions:
        vector = vectors[condition.column]
        assert answers(express([condition], vector.column), sample) == holds(condition, vector).tolist(), (
            condition
        )


def test_conditions_on_one_column_join_into_one_expression():
    sample, rng = Sample(0, rows=80, notations=True), random.Random(0)
    conditions = list(sample.every_test())
    for name, vector in conform(sample.frame, sample.columns).items():
        own = [condition for condition in conditions if condition.column == name]
        for _ in range(30):
            some = rng.sample(own, rng.randint(1, 3))
            expected = np.all([holds(condition, vector) for condition in some], axis=0)
            assert answers(express(some, vector.column), sample) == expected.tolist(), some


def test_special_codes_spellings_and_missing_values_are_spelled_out():
    months = Column("months", "integer", special=(-1, 999), notation=Notation(missing=("-99",)))
    assert express([Predicate("months", "<=", 3, or_missing=True)], months) == Expression(
        Cell.of(months), (Compare("<=", 3), Among((-1,), negated=True)), passes_missing=True
    )
    assert Cell.of(months).missing_values == (-99,)
    assert express([Predicate("months", "is missing")], months).tests == (NO_VALUE,)
    assert express([Predicate("months", "is not missing")], months).tests == ()
    tier = Column("tier", "text", ("Gold", "tin"), spellings={"ＧＯＬＤ": "Gold"})
    assert express([Predicate("tier", "in", values=("Gold",))], tier).tests == (Among(("gold", "ｇｏｌｄ")),)


def test_a_limit_stands_as_it_was_written():
    at_least = Predicate("x", ">", math.nextafter(0, -1), limit=0.0)
    assert express([at_least], Column("x", "number")).tests == (Compare(">=", 0.0),)
