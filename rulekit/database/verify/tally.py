"""How many rows each rule decides and each condition passes: enough to tell two copies of a table apart.

A database keeps no order, so its rows cannot be matched with a file's one by one.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from rulekit.export.wording import clause_text, count_text, printable
from rulekit.model.columns import Column, Vector
from rulekit.model.ruleset import Condition, RuleSet
from rulekit.model.scoring import holds


class Tally:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset
        self.conditions = {test.key: test for rule in ruleset.rules for test in rule.conditions}
        self.decided = np.zeros(len(ruleset.all_rules), np.int64)
        self.passed: Counter[tuple] = Counter()
        self.types: Mapping[str, str] = {}  # what the engine calls each column's type

    def add(self, vectors: Mapping[str, Vector], positions: np.ndarray) -> None:
        self.decided += np.bincount(positions, minlength=len(self.decided))
        for key, condition in self.conditions.items():
            self.passed[key] += int(holds(condition, vectors[condition.column]).sum())


def differences(file: Tally, table: Tally) -> Iterator[str]:
    """How a table that was loaded from a file differs from it, with the likely cause."""
    if (rows := int(table.decided.sum())) != (expected := int(file.decided.sum())):
        yield f"it has {count_text(rows, 'row')}, and the file {expected:,}"
        return
    gaps = {test: abs(file.passed[key] - table.passed[key]) for key, test in file.conditions.items()}
    worst: dict[str, Condition] = {}
    for condition in sorted((test for test in gaps if gaps[test]), key=lambda test: -gaps[test]):
        worst.setdefault(condition.column, condition)
    for name, condition in worst.items():
        column = file.ruleset.by_name[name]
        yield (
            f"{clause_text([condition], column, 5)} holds for {count_text(table.passed[condition.key], 'row')}, "
            f"and for {file.passed[condition.key]:,} in the file: {_cause(column, table.types.get(name, ''))}"
        )
    if not worst and (moved := np.flatnonzero(file.decided != table.decided)).size:
        rule = file.ruleset.all_rules[moved[0]]
        yield (
            f"{printable(rule.id)} decides {count_text(int(table.decided[moved[0]]), 'row')}, "
            f"and {file.decided[moved[0]]:,} in the file: these are other rows"
        )


def _cause(column: Column, engine_type: str) -> str:
    stored = f"the column is {engine_type}" if engine_type else "the column is typed"
    remedy = "Load it as text, which the SQL reads as the file was read"
    if column.notation.decimal == ",":
        return f"{stored}, so its loader may have taken a thousands mark for a decimal point. {remedy}"
    if column.notation.date_order:
        return (
            f"{stored}, so its loader may have taken another century, or the parts in another order. {remedy}"
        )
    if column.notation.unit == "%":
        return f"{stored}, and may hold 5 for 5%, where the rules have 0.05. {remedy}"
    if column.type == "text":
        return f"{stored}, and holds other text: its loader may have retyped, cut or re-encoded it"
    return f"{stored}, and holds other values: its loader may have rounded them, or made 0 of a blank"
