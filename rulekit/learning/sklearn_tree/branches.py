"""A node of a scikit-learn tree as two tests of an original column."""

from collections.abc import Sequence
from dataclasses import replace
from math import floor, inf, isnan
from typing import NamedTuple

import numpy as np

from rulekit.learning.sklearn_tree.features import Feature
from rulekit.model.columns import Column, Value
from rulekit.model.notation import as_printed
from rulekit.model.predicates import Predicate


class Node(NamedTuple):
    threshold: float  # infinite where the node only parts missing values from the others
    missing_left: bool

    def goes_left(self, number: float) -> bool:
        return self.missing_left if isnan(number) else float(np.float32(number)) <= self.threshold


def short_threshold(threshold: float) -> float:
    """The shortest decimal that parts the same two float32 values as this threshold does."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-inf))
    low, high = as_printed(np.array([below, np.nextafter(below, np.float32(inf))])).tolist()
    shortened = (float(f"{near:.{digits}g}") for digits in range(1, 17) for near in (low, (low + high) / 2))
    return next((short for short in shortened if low <= short < high), low)


def branch_tests(
    node: Node, feature: Feature, column: Column, encoded: Sequence[Value]
) -> tuple[Predicate, Predicate]:
    """The tests of the left and the right branch. `encoded` has the encoder's categories in the column's type.

    A missing value that the pipeline refuses passes neither test.
    """
    if feature.encoding is not None:
        left, right, missing_left = _of_encoded(node, feature, column, encoded)
    else:
        left, right = _of_numbers(node, column)
        missing_left = node.missing_left if feature.fill is None else node.goes_left(float(feature.fill))
    if missing_left is None:
        return left, right
    return _with_missing(left, missing_left), _with_missing(right, not missing_left)


def _of_numbers(node: Node, column: Column) -> tuple[Predicate, Predicate]:
    name = column.name
    if node.threshold == inf:
        return Predicate(name, "is not missing"), Predicate(name, "in")
    if column.type == "boolean":
        left = tuple(truth for truth in (False, True) if node.goes_left(truth))
        right = tuple(truth for truth in (False, True) if truth not in left)
        return Predicate(name, "in", values=left), Predicate(name, "in", values=right)
    threshold = short_threshold(node.threshold)
    if column.type == "integer" and threshold.is_integer():
        threshold = floor(threshold)
    return Predicate(name, "<=", threshold), Predicate(name, ">", threshold)


def _of_encoded(
    node: Node, feature: Feature, column: Column, encoded: Sequence[Value]
) -> tuple[Predicate, Predicate, bool | None]:
    encoding, output = feature.encoding, feature.output
    assert encoding is not None
    sides = [node.goes_left(number) for number in encoding.known[:, [output]].toarray()[:, 0].tolist()]
    left = tuple(value for value, side in zip(encoded, sides, strict=True) if side)
    right = tuple(value for value, side in zip(encoded, sides, strict=True) if not side)

    unknown_left = None if encoding.unknown is None else node.goes_left(encoding.unknown[output])
    if feature.fill is None:
        missing_left = None if encoding.missing is None else node.goes_left(encoding.missing[output])
    elif feature.fill in encoding.categories:
        missing_left = sides[encoding.categories.index(feature.fill)]
    else:
        missing_left = unknown_left

    # New categories pass `not in`. Where the encoder refuses them, the longer list is the one left unsaid.
    if unknown_left is None and len(left) != len(right):
        unknown_left = len(left) > len(right)
    name = column.name
    return (
        Predicate(name, "not in", values=right)
        if unknown_left is True
        else Predicate(name, "in", values=left),
        Predicate(name, "not in", values=left)
        if unknown_left is False
        else Predicate(name, "in", values=right),
        missing_left,
    )


def _with_missing(test: Predicate, passes_missing: bool) -> Predicate:
    if test.op in ("in", "not in") and not test.values:
        test = Predicate(test.column, "is missing" if test.op == "in" else "is not missing")
    return test if test.op == "is missing" else replace(test, or_missing=passes_missing)
