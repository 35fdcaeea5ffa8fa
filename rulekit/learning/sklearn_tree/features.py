"""What a scikit-learn pipeline makes of the original columns, on their way to its tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from rulekit.errors import OptionError


class Encoding:
    """The numbers that an encoder gives for one of its columns.

    They are found by asking it, so dropped and infrequent categories and its other options need no code here.
    """

    def __init__(self, encoder: OneHotEncoder | OrdinalEncoder, position: int, outputs: slice) -> None:
        self._encoder, self._position, self._outputs = encoder, position, outputs
        self._fitted = encoder.categories_[position]
        self.categories = self._fitted[~pd.isna(self._fitted)].tolist()

    @cached_property
    def known(self) -> sparse.csc_array:
        """A row per category, and a column per output."""
        return self._encode(self._fitted[~pd.isna(self._fitted)])

    @cached_property
    def missing(self) -> np.ndarray | None:
        """The outputs for a missing value; None if the encoder refuses one."""
        gaps = self._fitted[pd.isna(self._fitted)]
        return self._encode(gaps[-1:]).toarray()[0] if len(gaps) else self.unknown

    @cached_property
    def unknown(self) -> np.ndarray | None:
        """The outputs for a category that the encoder never saw; None if it refuses one."""
        if self._encoder.handle_unknown == "error":
            return None
        if self._fitted.dtype.kind in "biuf":
            stranger = np.array([2.0 * max(map(abs, self.categories), default=0) + 2])
        else:
            stranger = np.array([max(map(str, self.categories), default="") + "?"], object)
        return self._encode(stranger).toarray()[0]

    def _encode(self, values: np.ndarray) -> sparse.csc_array:
        columns = [np.repeat(fitted[:1], len(values)) for fitted in self._encoder.categories_]
        columns[self._position] = values
        names = getattr(self._encoder, "feature_names_in_", range(len(columns)))
        rows = pd.DataFrame(
            {name: pd.Series(own, dtype=own.dtype) for name, own in zip(names, columns, strict=True)}
        )
        encoded = self._encoder.transform(rows)
        if not sparse.issparse(encoded):
            encoded = np.asarray(encoded, np.float64)
        return sparse.csc_array(encoded, dtype=np.float64)[:, self._outputs]


@dataclass(frozen=True)
class Feature:
    """One of the numbers that the tree sees: a column's own value, or one output of its encoding."""

    column: str
    encoding: Encoding | None = None
    output: int = 0
    fill: Any = None  # what an imputer puts in place of a missing value, before any encoding


def features_after(step: Any, features: Sequence[Feature]) -> list[Feature]:
    """The features that come out of a fitted step, given those that go in."""
    if step == "drop" or not features:
        return []
    if step in (None, "passthrough") or (isinstance(step, FunctionTransformer) and step.func is None):
        return list(features)
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            features = features_after(inner, features)
        return list(features)
    if isinstance(step, ColumnTransformer) and not step.transformer_weights:
        return [
            feature
            for _, inner, selection in step.transformers_
            for feature in features_after(inner, [features[at] for at in _selected(step, selection)])
        ]
    if not isinstance(step, OneHotEncoder | OrdinalEncoder | SimpleImputer):
        raise _refusal(type(step).__name__)
    if any(feature.encoding for feature in features):
        raise _refusal(f"{type(step).__name__} after an encoder")
    return _imputed(step, features) if isinstance(step, SimpleImputer) else _encoded(step, features)


def _selected(transformer: ColumnTransformer, selection: Any) -> list[int]:
    """The positions of the columns that names, positions, a slice or a mask select."""
    positions = pd.Series(range(transformer.n_features_in_), getattr(transformer, "feature_names_in_", None))
    keys = [selection.start, selection.stop] if isinstance(selection, slice) else list(selection)
    by_name = any(isinstance(key, str) for key in keys)
    return (positions.loc if by_name else positions.iloc)[
        selection if isinstance(selection, slice) else keys
    ].tolist()


def _imputed(imputer: SimpleImputer, features: Sequence[Feature]) -> list[Feature]:
    if imputer.add_indicator or not pd.isna(imputer.missing_values):
        raise _refusal("SimpleImputer with add_indicator or missing_values")
    return [
        feature if feature.fill is not None else replace(feature, fill=fill)
        for feature, fill in zip(features, imputer.statistics_.tolist(), strict=True)
        if not pd.isna(fill)  # it drops a column that had no values
    ]


def _encoded(encoder: OneHotEncoder | OrdinalEncoder, features: Sequence[Feature]) -> list[Feature]:
    outputs: list[Feature] = []
    for position, feature in enumerate(features):
        width = _one_hot_width(encoder, position) if isinstance(encoder, OneHotEncoder) else 1
        encoding = Encoding(encoder, position, slice(len(outputs), len(outputs) + width))
        outputs += [replace(feature, encoding=encoding, output=output) for output in range(width)]
    return outputs


def _one_hot_width(encoder: OneHotEncoder, position: int) -> int:
    width = len(encoder.categories_[position])
    infrequent = getattr(encoder, "infrequent_categories_", None)
    if infrequent is not None and infrequent[position] is not None:
        width -= len(infrequent[position]) - 1  # they share one output
    if encoder.drop_idx_ is not None and encoder.drop_idx_[position] is not None:
        width -= 1
    return width


def _refusal(step: str) -> OptionError:
    return OptionError(
        f"from_sklearn cannot turn the pipeline's {step} back into the original columns. Before the tree it "
        "follows OneHotEncoder, OrdinalEncoder and SimpleImputer, alone or in a ColumnTransformer. "
        "Fit the tree without that step (a tree needs no scaling), or pass the tree alone with the rows that it saw."
    )
