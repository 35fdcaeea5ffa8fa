"""From a fitted model and some rows to a rule set, which is then checked against the model on those rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from rulekit.data.conform import as_frame, conform, named_columns
from rulekit.data.encode import as_categories, encode_series, values_of
from rulekit.data.infer import make_table
from rulekit.errors import DataError, OptionError, suggest
from rulekit.learning.leaves import leaf_rules
from rulekit.learning.privacy import without_rare_values
from rulekit.learning.sklearn_tree.branches import Node, branch_tests
from rulekit.learning.sklearn_tree.features import Feature, features_after
from rulekit.learning.steering import positive_class
from rulekit.model.columns import Value, Vector, format_value
from rulekit.model.distribution import distributions_of
from rulekit.model.evidence import Branch, Split, Tree
from rulekit.model.information import split_figures
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide, holds
from rulekit.notices import Notice

LEAF = -1  # scikit-learn's mark for a node with no children
DECIMALS = 10  # as for rulekit's own trees


class Rows(NamedTuple):
    """The given rows, and the model's own values in the types of their columns."""

    vectors: Mapping[str, Vector]
    target: Vector
    classes: Sequence[Value]  # in the model's order
    encoded: Mapping[Any, Sequence[Value]]  # the categories of each Encoding
    notices: tuple[Notice, ...]


def convert(model: Any, data: Any, target: Any, positive: Any) -> RuleSet:
    steps, fitted = _taken_apart(model)
    if not pd.api.types.is_scalar(target):
        raise OptionError(
            f"target must be the name of one column, not a {type(target).__name__}. Put the classes in the table, "
            'as in pandas.DataFrame(X).assign(label=y), and give target="label".'
        )
    frame = as_frame(data)
    names = _input_names(model, frame, str(target))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # encoders remark on the unknown category that we try
        features = [Feature(name) for name in names]
        for step in steps:
            features = features_after(step, features)
        rows = _read_rows(frame, str(target), features, fitted)
        tree = _tree(fitted, features, rows)
        rules, default = leaf_rules(tree, keep_empty=True)
        ruleset = RuleSet(
            tree.target,
            tree.columns,
            rules,
            default,
            tree.counts,
            tree,
            positive_class(tree.target, tree.counts, positive),
            exclusive=True,
            options={"style": "leaves", **_class_weight(fitted)},
            notices=(Notice("imported", None, {"criterion": fitted.criterion}), *rows.notices),
        )
        _check(ruleset, model, frame, names, rows.classes)
    ruleset = replace(ruleset, distributions=distributions_of(ruleset.used_columns, rows.vectors))
    return without_rare_values(ruleset, rows.vectors)


def _taken_apart(model: Any) -> tuple[list[Any], DecisionTreeClassifier]:
    """The steps before the tree, and the tree."""
    steps = []
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if isinstance(model, Pipeline):
            *before, model = (step for _, step in model.steps)
            steps += before
        else:  # the winner of a grid search
            model = model.best_estimator_
    if not isinstance(model, DecisionTreeClassifier):
        raise OptionError(
            f"from_sklearn takes a DecisionTreeClassifier, or a pipeline that ends in one, not a "
            f"{type(model).__name__}. To explain another model, give rulekit.learn its predictions as the target."
        )
    if not hasattr(model, "tree_"):
        raise OptionError("The tree has not been fitted. Call its fit method first.")
    if model.n_outputs_ > 1:
        raise OptionError(f"The tree predicts {model.n_outputs_} targets at once. Fit a tree for each.")
    return steps, model


def _class_weight(fitted: DecisionTreeClassifier) -> dict[str, Any]:
    """As an option, it tells the report that the tree was not fitted for accuracy."""
    weights = fitted.class_weight
    if isinstance(weights, Mapping):
        weights = {format_value(label): float(weights.get(label, 1)) for label in fitted.classes_.tolist()}
    return {"class_weight": weights} if weights else {}


def _input_names(model: Any, frame: pd.DataFrame, target: str) -> list[str]:
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    names = [name for name in named_columns(frame) if name != target]
    if len(names) != getattr(model, "n_features_in_", len(names)):
        raise DataError(
            f"The model was fitted on {model.n_features_in_:,} columns without names, and the table has "
            f"{len(names):,} beside the target. Give just those columns, in the model's order, and the target."
        )
    return names


def _read_rows(frame: pd.DataFrame, target: str, features: Sequence[Feature], fitted: Any) -> Rows:
    present = named_columns(frame)
    used = list(dict.fromkeys(feature.column for feature in features))
    for name in [target, *used]:
        if name not in present:
            role = "for the target" if name == target else "that the model was fitted on"
            raise DataError(f"The table lacks the column {name!r} {role}. {suggest(name, present)}")
    if target in used:
        raise OptionError(f"The target {target!r} is one of the model's inputs. Name the column of classes.")
    encodings = {feature.encoding: feature.column for feature in features if feature.encoding}
    coded = set(encodings.values())
    if both := {feature.column for feature in features if not feature.encoding} & coded:
        raise OptionError(
            f"The pipeline uses {min(both)!r} both as a number and as categories. Give it a copy for one of them."
        )
    series = {name: present[name] if name in coded else _as_numbers(name, present[name]) for name in used}
    chosen = pd.DataFrame(series | {target: present[target]})
    chosen.attrs = frame.attrs  # how a file wrote its columns
    table = make_table(
        chosen,
        target,
        include=used,
        categorical=[target, *coded],
        keep_spellings=True,  # scikit-learn compares text exactly
    )

    vectors = {vector.column.name: vector for vector in table.features}
    encoded = {}
    for encoding, name in encodings.items():
        vectors[name], encoded[encoding] = _with_categories(vectors[name], encoding.categories)
    for name, vector in vectors.items():
        if vector.column.type == "boolean":
            vectors[name], _ = _with_categories(vector, [False, True])
        elif name not in coded:  # scikit-learn rounds every number to a float32
            notation = replace(vector.column.notation, precision="single")
            vectors[name] = vector._replace(column=replace(vector.column, notation=notation))
    labels, classes = _with_categories(table.target, fitted.classes_.tolist())
    if not set(classes) & set(table.target.column.codes):
        raise DataError(
            f"The model predicts {format_value(fitted.classes_.tolist()[0])!r} and the like, which "
            f"{target!r} never holds. Give the classes as the model was fitted on them."
        )
    return Rows(vectors, labels, classes, encoded, table.notices)


def _as_numbers(name: str, series: pd.Series) -> pd.Series:
    """A column that reaches the tree as it is, where scikit-learn takes it for numbers."""
    column = encode_series(name, series).column
    if column.type == "boolean" or (column.type in ("integer", "number") and column.categories is None):
        return series
    try:
        return series.astype(object).mask(series.isna(), np.nan).astype(np.float64)
    except (TypeError, ValueError):
        raise DataError(
            f"The tree takes {name!r} as numbers, and the table holds other values there. Pass the whole pipeline, "
            "with its encoder, or the rows as the tree saw them."
        ) from None


def _with_categories(vector: Vector, values: Sequence[Any]) -> tuple[Vector, list[Value]]:
    """The vector with those of the model's categories that the rows lack, and all of them in its type."""
    column = vector.column
    found = as_categories(encode_series(column.name, pd.Series(values, dtype=object)))
    if not column.categories:  # the rows have no value here, so they do not tell its type
        column = replace(column, type=found.column.type)
    typed = values_of(found)
    if column.type == "text":
        typed = [format_value(value) for value in typed]
    elif found.column.type == "text":
        raise DataError(
            f"The model knows {column.name!r} as text, such as {typed[0]!r}, and the table holds {column.type} "
            "values there. Give the column as the model was fitted on it."
        )
    elif column.type == "number":
        typed = [float(cast(float, value)) for value in typed]
    elif found.column.type == "number":  # the rows happen to hold only its whole numbers
        whole = cast(tuple[int, ...], column.categories)
        column = replace(column, type="number", categories=tuple(map(float, whole)))
    known = column.categories or ()
    categories = tuple(dict.fromkeys([*known, *typed]))
    own = dict(zip(categories, categories, strict=True))  # so that 1 becomes True among booleans
    return vector._replace(column=replace(column, categories=categories)), [own[value] for value in typed]


def _tree(fitted: DecisionTreeClassifier, features: Sequence[Feature], rows: Rows) -> Tree:
    nodes, target = fitted.tree_, rows.target.column
    outcomes = [rows.classes[best] for best in nodes.value[:, 0].argmax(1)]
    lefts, rights = nodes.children_left.tolist(), nodes.children_right.tolist()
    inner = [node for node, left in enumerate(lefts) if left != LEAF]  # parents come first
    ids = {node: split_id for split_id, node in enumerate(inner, 1)}

    def count(which: np.ndarray) -> tuple[int, ...]:
        return tuple(np.bincount(rows.target.values[which], minlength=len(target.codes)).tolist())

    everyone = np.arange(len(rows.target.values))
    reaching: dict[int, tuple[np.ndarray, tuple[Predicate, ...]]] = {0: (everyone, ())}
    splits = []
    for node in inner:
        here, path = reaching.pop(node)
        feature = features[nodes.feature[node]]
        vector = rows.vectors[feature.column].take(here)
        cut = Node(float(nodes.threshold[node]), bool(nodes.missing_go_to_left[node]))
        tests = branch_tests(cut, feature, vector.column, rows.encoded.get(feature.encoding, ()))
        branches = []
        for test, child in zip(tests, (lefts[node], rights[node]), strict=True):
            passed = here[holds(test, vector)]
            counts = count(passed)
            branches.append(Branch(test, counts, tuple(map(float, counts)), outcomes[child], ids.get(child)))
            if child in ids:
                reaching[child] = passed, (*path, test)
        gaps = count(here[:0] if vector.missing is None else here[vector.missing])
        splits.append(_measured(ids[node], path, branches, gaps))
    columns = tuple(vector.column for vector in rows.vectors.values())
    return Tree(target, columns, count(everyone), outcomes[0], tuple(splits))


def _measured(
    split_id: int, path: tuple[Predicate, ...], branches: Sequence[Branch], gaps: Sequence[int]
) -> Split:
    figures = split_figures([branch.counts for branch in branches])
    return Split(
        id=split_id,
        column=branches[0].test.column,
        path=path,
        branches=tuple(branches),
        missing="learned",
        missing_weights=tuple(map(float, gaps)),
        entropy=round(figures.entropy, DECIMALS),
        expected_entropy=round(max(figures.entropy - figures.gain, 0.0), DECIMALS),
        known_fraction=1.0,
        gain=round(figures.gain, DECIMALS),
        penalty=0.0,
        split_info=round(figures.split_info, DECIMALS),
        gain_ratio=round(figures.gain_ratio, DECIMALS),
        decided_by="gain",
        average_gain=None,
        rivals=(),
        origin="imported",
    )


def _check(
    ruleset: RuleSet, model: Any, frame: pd.DataFrame, names: Sequence[str], classes: Sequence[Value]
) -> None:
    """Refuse rules that would answer differently from the model on one of the given rows."""
    present = named_columns(frame)
    inputs = pd.DataFrame({name: present[name] for name in names if name in present})
    try:
        predicted = model.predict(inputs)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"The model itself cannot score these rows: {str(error).splitlines()[0].rstrip('.')}. "
            "Give rows like those that it was fitted on."
        ) from None
    codes = ruleset.target.codes
    theirs = np.array([codes[value] for value in classes])[pd.Index(model.classes_).get_indexer(predicted)]
    positions = decide(ruleset.rules, conform(frame, ruleset.used_columns), len(frame))
    ours = np.array([codes[rule.outcome] for rule in ruleset.all_rules])[positions]
    if (differing := np.flatnonzero(ours != theirs)).size:
        raise DataError(
            f"The rules would differ from the model on {len(differing):,} rows, first on row {differing[0] + 1:,}. "
            "The model may tell apart two kinds of missing value, such as None and NaN, which rules treat "
            "alike. Use one kind, and fit it again."
        )
