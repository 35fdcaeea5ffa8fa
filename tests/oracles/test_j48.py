"""`c45` against the trees that Weka's J48 prints."""

import csv
import re

import pandas as pd
import pytest
from shared import shared_file

import rulekit

SETS = [
    *("breast-cancer", "contact-lenses", "credit-g", "diabetes", "glass", "ionosphere", "iris", "labor"),
    *("segment-challenge", "soybean", "vote", "weather.nominal", "weather.numeric"),
]


@pytest.fixture(autouse=True)
def name_every_value(monkeypatch):
    """A saved tree withholds rare categories, and these tests must follow every branch."""
    monkeypatch.setattr("rulekit.learning.privacy._rare_values", lambda *_: set())


def cells(text):
    return [
        cell.strip()
        for cell in next(csv.reader([text.replace("\t", " ")], quotechar="'", skipinitialspace=True))
    ]


def read_arff(name):
    lines = [line.strip() for line in shared_file(f"j48/{name}.arff").read_text().splitlines()]
    lines = [line for line in lines if line and not line.startswith("%")]
    declared = {}
    for line in lines:
        if found := re.match(r"@attribute\s+('[^']*'|\S+)\s+(.*)", line, re.IGNORECASE):
            declared[found[1].strip("'")] = cells(found[2].strip("{}")) if "{" in found[2] else None
    frame = pd.DataFrame([cells(line) for line in lines if not line.startswith("@")], columns=list(declared))
    frame = frame.where(frame != "?")
    return frame.astype(
        {name: pd.CategoricalDtype(values) if values else float for name, values in declared.items()}
    )


def j48_lines(name, kind):
    """(depth, column, operator, value, label, weight, errors) for each branch."""
    for line in shared_file(f"j48/{name}.{kind}.txt").read_text().splitlines():
        if found := re.fullmatch(r"((?:\|   )*)(.+?) (<=|>|=) (.+?)(?:: (.+) \(([\d.]+)/?([\d.]*)\))?", line):
            bars, column, op, value, label, weight, errors = found.groups()
            value = value if op == "=" else float(value)
            yield len(bars) // 4, column, op, value, label, float(weight or 0), float(errors or 0)


def our_lines(rules, split, label, depth=0):
    by_value = {}
    for branch in split.branches:
        if branch.test.threshold is not None:
            by_value[branch.test.op, branch.test.threshold] = branch
        else:
            categories = rules.by_name[split.column].categories
            [value] = [
                v
                for v in categories
                if (v in branch.test.values) == (branch.test.op == "in") and v not in split.empty
            ]
            by_value["=", value] = branch
    if categories := rules.by_name[split.column].categories:
        by_value = {("=", value): by_value.get(("=", value)) for value in categories}
    for (op, value), branch in by_value.items():
        if branch is None:
            yield depth, split.column, op, value, label, 0, 0
        elif branch.child is None:
            weights = split.weights_below(branch)
            yield depth, split.column, op, value, branch.outcome, sum(weights), sum(weights) - max(weights)
        else:
            yield depth, split.column, op, value, None, 0, 0
            yield from our_lines(rules, rules.tree.by_id[branch.child], branch.outcome, depth + 1)


def grown(frame, kind):
    rules = rulekit.learn(frame, frame.columns[-1], algorithm="c45", prune=kind == "pruned")
    return list(our_lines(rules, rules.tree.splits[0], rules.tree.outcome))


@pytest.mark.parametrize("kind", ["pruned", "unpruned"])
@pytest.mark.parametrize("name", SETS)
def test_same_tree_as_j48(name, kind):
    ours, theirs = grown(read_arff(name), kind), list(j48_lines(name, kind))
    if name == "glass":
        # J48 tries no cut between values 1e-5 apart. With those cuts counted, RI's gain no longer pays its
        # penalty at one node, whose subtree becomes a leaf.
        at = theirs.index((3, "Si", ">", 72.49, None, 0, 0))
        theirs[at : at + 9] = [(3, "Si", ">", 72.49, "build wind non-float", 39, 6)]
    assert [line[:3] + line[4:5] for line in ours] == [line[:3] + line[4:5] for line in theirs]
    for mine, oracle in zip(ours, theirs, strict=True):
        # J48 takes values within 1e-6 as equal, which moves one threshold in segment-challenge.
        expected = 0.833336 if oracle[3] == 0.833335 else oracle[3]
        assert mine[3] == (expected if mine[2] == "=" else pytest.approx(expected, abs=5.1e-7))
        assert mine[5:] == pytest.approx(oracle[5:], abs=0.0051)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_a_column_changes_only_its_thresholds(unit):
    frame = read_arff("glass")
    scaled = frame.assign(**{name: frame[name] * unit for name in frame.columns[:-1]})
    expected = [
        (*line[:3], pytest.approx(line[3] * unit, rel=1e-9, abs=0), *line[4:])
        for line in grown(frame, "pruned")
    ]
    assert grown(scaled, "pruned") == expected
