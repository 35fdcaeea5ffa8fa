"""An engine counts of a list what is counted in memory."""

import numpy as np
import pytest
from tables import mixed

import rulekit
from rulekit.database.counting import rules as counting
from rulekit.database.counting.data import engine_data
from rulekit.learning.validation.data import FrameData
from rulekit.options import Options

pytest_plugins = ["engines"]


@pytest.mark.parametrize("few_tests", [0, 30])
@pytest.mark.parametrize("style", ["compact", "leaves"])
@pytest.mark.parametrize("engine", ["duckdb", "postgres"], indirect=True)
def test_counts_at_thresholds_that_are_no_bins_edge(engine, style, few_tests, monkeypatch):
    monkeypatch.setattr(counting, "FEW_TESTS", few_tests)
    monkeypatch.setattr(counting, "RULES_PER_QUERY", 7)
    monkeypatch.setattr(counting, "RULES_PER_WORD", 3)
    frame = mixed(2, rows=500, n_classes=3, blank=0.1).assign(w=np.random.default_rng(0).random(500))
    learned = rulekit.learn(frame, "y", style=style, exclude=["w"])
    options = Options.of({"weights": "w", "style": style})
    asked = (learned.rules, style == "compact", style == "leaves")
    expected = FrameData.of(frame, "y", options).source(options).count_rules(*asked)
    engine.load("rows", frame)
    table = rulekit.SqlTable(engine.connection, "rows", cut_points=8)
    with engine_data(table, "y", options, lambda stage: None) as data:
        source = data.source(options)
        found = source.count_rules(*asked)
    assert found.rows.tolist() == expected.rows.tolist()
    assert found.weights == pytest.approx(expected.weights)
    assert found[2:] == expected[2:]
    x = next(slots for slots in source.slots if slots.column.name == "x")
    assert (x.encode(source.vectors["x"])[0] == source.rows.codes[source.slots.index(x)]).all()
