"""Why an engine and Python chose different rules for some rows."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rulekit.export.wording import clause_text, printable
from rulekit.model.columns import Vector
from rulekit.model.ruleset import Condition, Rule, RuleSet
from rulekit.model.scoring import holds

UNKNOWN = -1  # the position of a rule id that the rules do not have
_TEXT_TYPE = re.compile("char|text|string|blob|enum")


def causes(
    ruleset: RuleSet,
    vectors: Mapping[str, Vector],
    engine_types: Mapping[str, str],
    ours: np.ndarray,
    theirs: np.ndarray,
    wrong: np.ndarray,
) -> Iterator[tuple[str, np.ndarray]]:
    """Each likely cause with its rows. `ours` and `theirs` are rule positions; `wrong` lists the rows."""
    rules = ruleset.all_rules
    pairs = (ours[wrong].astype(np.int64) * (len(rules) + 1)) + theirs[wrong] + 1
    order = np.argsort(pairs, kind="stable")
    for rows in np.split(wrong[order], np.flatnonzero(np.diff(pairs[order])) + 1):
        mine, other = int(ours[rows[0]]), int(theirs[rows[0]])
        if other == UNKNOWN:
            yield (
                "the SQL has other rules than these: it was written from another rule file, or by hand",
                rows,
            )
        elif other == mine:
            yield f"the SQL gives rule {printable(rules[mine].id)} another outcome", rows
        elif other < mine or (ruleset.exclusive and other < len(ruleset.rules)):
            # The engine passed a rule that Python fails, so the failing condition is known for certain.
            for condition in rules[other].conditions:
                vector = vectors[condition.column]
                passed = holds(condition, vector.take(rows))
                yield from _explained(rules[other], condition, vector, engine_types, rows[~passed], "passes")
                rows = rows[passed]
        else:
            agreed = np.flatnonzero((ours == mine) & (theirs == mine))
            overlaps = {test: _overlap(vectors[test.column], rows, agreed) for test in rules[mine].conditions}
            suspects = [test for test in overlaps if overlaps[test] == min(overlaps.values())]
            names = dict.fromkeys(printable(test.column) for test in suspects)
            if len(names) == 1:
                vector = vectors[suspects[0].column]
                culprit = _nearest(suspects, vector, rows)
                yield from _explained(rules[mine], culprit, vector, engine_types, rows, "fails")
            else:
                where = f": a condition on {' or '.join(names)} differs" if names else ""
                yield f"{printable(rules[mine].id)} fails only in SQL{where}", rows


def _nearest(tests: Sequence[Condition], vector: Vector, rows: np.ndarray) -> Condition:
    """The end of a range that these rows lie by."""
    middle = float(np.median(vector.values[rows]))
    return min(
        tests, key=lambda t: 0 if t.threshold is None else abs(vector.column.to_scalar(t.threshold) - middle)
    )


def _overlap(vector: Vector, wrong: np.ndarray, agreed: np.ndarray) -> int:
    """How many rows look like the wrong ones in this column, and yet are right. The culprit has fewest."""
    missing = np.zeros(len(vector.values), bool) if vector.missing is None else vector.missing
    values, others = vector.values[wrong[~missing[wrong]]], vector.values[agreed[~missing[agreed]]]
    alike = int(missing[agreed].sum()) if missing[wrong].any() else 0
    if vector.column.categories is not None or not len(values):
        return alike + int(np.isin(others, values).sum())
    return alike + int(((others >= values.min()) & (others <= values.max())).sum())


def _explained(
    rule: Rule,
    condition: Condition,
    vector: Vector,
    engine_types: Mapping[str, str],
    rows: np.ndarray,
    verdict: str,
) -> Iterator[tuple[str, np.ndarray]]:
    column, engine_type = vector.column, engine_types[vector.column.name]
    missing = np.zeros(len(rows), bool) if vector.missing is None else vector.missing[rows]
    new = np.zeros(len(rows), bool)
    if column.categories is not None:
        new = vector.values[rows] == len(column.categories)
    if column.type in ("date", "datetime"):
        usual = "the date differs, or the connection's time zone does"
    elif (column.type == "text") != bool(_TEXT_TYPE.search(engine_type)):
        usual = f"the rules test {column.type} values, and the column's type is {engine_type}"
    elif column.categories is not None or condition.threshold is None:
        usual = "the values that it lists differ"
        if column.type == "text":
            usual += ", or letter case and padding are treated differently"
    elif engine_type in ("real", "float", "float32"):
        usual = "its threshold differs, or the column's single precision moves a value across it"
    else:
        usual = "its threshold differs, or is rounded"
    where = f"{printable(rule.id)}, {clause_text([condition], column, 5)}, {verdict} only in SQL"
    for reason, chosen in (
        ("a missing value (NULL, NaN, a blank or a code for missing) is treated differently", missing),
        ("a category that learning never saw is treated differently, or matched loosely", new),
        (usual, ~missing & ~new),
    ):
        if chosen.any():
            yield f"{where}: {reason}", rows[chosen]
