"""The expression means what scoring means."""

import math
import random
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest
from sql_samples import Sample

from rulekit.data.conform import conform
from rulekit.export.expression import NO_VALUE, Among, Cell, Compare, Expression, lower, lower_all
from rulekit.model.columns import Column
from rulekit.model.predicates import Predicate
from rulekit.model.scoring import holds


def read(cell, raw):
    """A stored value as a renderer must read it, knowing nothing but the Cell."""
    if raw is None or (isinstance(raw, float) and math.isnan(raw)):
        return None
    if cell.type == "number" or isinstance(raw, Decimal):
        return float(raw)
    if isinstance(raw, datetime) and cell.type == "date":
        return raw.date()
    return raw.astimezone(UTC) if cell.zoned else raw


def answers(expression, sample):
    cells = sample.arrays[expression.cell.column].to_pylist()
    return [expression.passes(read(expression.cell, raw)) for raw in cells]


@pytest.mark.parametrize("seed", range(3))
def test_every_condition_passes_the_rows_that_scoring_passes(seed):
    sample = Sample(seed, rows=80)
    vectors = conform(sample.frame, sample.columns)
    conditions = list(sample.every_test())
    assert len(conditions) > 500
    for condition in conditions:
        vector = vectors[condition.column]
        assert answers(lower(condition, vector.column), sample) == holds(condition, vector).tolist(), (
            condition
        )


def test_conditions_on_one_column_join_into_one_expression():
    sample, rng = Sample(0, rows=80), random.Random(0)
    conditions = list(sample.every_test())
    for name, vector in conform(sample.frame, sample.columns).items():
        own = [condition for condition in conditions if condition.column == name]
        for _ in range(30):
            some = rng.sample(own, rng.randint(1, 3))
            expected = np.all([holds(condition, vector) for condition in some], axis=0)
            assert answers(lower_all(some, vector.column), sample) == expected.tolist(), some


def test_special_codes_spellings_and_missing_values_are_spelled_out():
    months = Column("months", "integer", special=(-1, 999))
    assert lower(Predicate("months", "<=", 3, or_missing=True), months) == Expression(
        Cell.of(months), (Compare("<=", 3), Among((-1,), negated=True)), passes_missing=True
    )
    assert lower(Predicate("months", "is missing"), months).tests == (NO_VALUE,)
    assert lower(Predicate("months", "is not missing"), months).tests == ()
    tier = Column("tier", "text", ("gold", "tin"), spellings={"GOLD": "gold", "Tin": "tin"})
    assert lower(Predicate("tier", "in", values=("gold",)), tier).tests == (Among(("gold", "GOLD")),)
