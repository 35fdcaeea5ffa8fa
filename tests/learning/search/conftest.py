import pytest

import rulekit
from rulekit.learning.search import select


@pytest.fixture
def learn(monkeypatch):
    """Learn compact rules, and give the tree, pool, plan and rows that they came from as well."""
    seen, selection_of = [], select.selection_of

    def watched(*args):
        seen[:] = args
        return selection_of(*args)

    monkeypatch.setattr(select, "selection_of", watched)
    return lambda frame, **options: (rulekit.learn(frame, "y", style="compact", **options), *seen)
