"""The learner as a scikit-learn classifier."""

from dataclasses import field, fields, make_dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, conform_series
from rulekit.options import Options

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError("RuleClassifier needs scikit-learn 1.6 or newer: pip install scikit-learn") from error

# scikit-learn finds an estimator's parameters in the signature of its __init__.
_Parameters: Any = make_dataclass(
    "_Parameters",
    [(option.name, option.type, field(default=option.default)) for option in fields(Options)],
    kw_only=True,
    repr=False,
    eq=False,
)


class RuleClassifier(ClassifierMixin, _Parameters, BaseEstimator):
    """IF-THEN rules from a frame or an array, which may hold text and missing values.

    The parameters are the options of `rulekit.learn`, and give the same rules. After `fit`, `rules_` is the
    RuleSet. The columns of an array are named x0, x1 and so on.

    `sample_weight` is the option `frequency`: as scikit-learn defines it, a weight of 2 is the row twice over.
    To steer the learning and leave the counts alone, name a column of X in `weights` instead.

    With `above`, y holds numbers, and the classes are False and True.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        from rulekit.api.learn import learn

        frame = self._frame(X, reset=True)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(frame, labels)
        if pd.isna(labels).any():
            raise ValueError("Input y contains NaN. Leave out the rows that have no class.")
        if self.above is None:
            check_classification_targets(labels)
        target = y.name if isinstance(getattr(y, "name", None), str) and y.name else "class"
        while target in frame:
            target += "_"
        frame = frame.copy(deep=False)
        frame[target] = y.array if isinstance(y, pd.Series) else labels  # a Categorical declares its order
        options, counted = self.get_params(deep=False), np.arange(len(frame))
        if sample_weight is not None:
            options["frequency"] = self._frequencies(sample_weight, len(frame))
            counted = np.flatnonzero(options["frequency"])
        self.rules_ = learn(frame, target, **options)
        if self.above is not None:
            self.classes_ = np.array(self.rules_.classes)
            self._codes = np.arange(len(self.classes_))
            return self
        self.classes_, firsts = np.unique(labels[counted], return_index=True)
        first_rows = counted[firsts]
        # Learning may order the classes another way, or take two spellings for one class.
        self._codes = conform_series(self.rules_.target, frame[target].iloc[first_rows]).values
        return self

    def predict(self, X: Any) -> np.ndarray:
        frame = self._frame(X, reset=False)
        codes = conform_series(self.rules_.target, self.rules_.predict(frame)).values
        return self.classes_[self._places()[codes]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The deciding rule's probability of each class, as in `RuleSet.predict_proba`."""
        frame = self._frame(X, reset=False)
        shares = self.rules_.predict_proba(frame).to_numpy()
        first = self._places()[self._codes] == np.arange(len(self.classes_))
        return shares[:, self._codes] * first

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With `above`, y holds numbers as it did in `fit`, or else their classes."""
        if self.above is not None and (numbers := column_or_1d(y)).dtype != bool:
            y = numbers > self.above
        return super().score(X, y, sample_weight)

    def _frequencies(self, sample_weight: Any, rows: int) -> np.ndarray:
        if self.frequency is not None:
            raise ValueError("Give sample_weight or the parameter frequency, not both.")
        given = np.full(rows, sample_weight) if isinstance(sample_weight, Real) else sample_weight
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != (rows,):
            raise ValueError(f"sample_weight has shape {weights.shape}. Give one for each of {rows:,} rows.")
        if weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight must not be negative, and not all its weights may be zero.")
        return weights

    def _places(self) -> np.ndarray:
        """The position in `classes_` of each of the rule set's classes."""
        places = np.zeros(len(self.rules_.classes), np.intp)
        places[self._codes[::-1]] = np.arange(len(self.classes_))[::-1]
        return places

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        is_table = hasattr(X, "columns")
        if is_table:
            X = as_frame(X)
        elif isinstance(X, list | tuple):
            X = np.array(X, object)  # or text beside numbers would turn the numbers into text
        checks: dict[str, Any] = {"skip_check_array": True} if is_table else {"dtype": None}
        X = validate_data(self, X, reset=reset, ensure_all_finite=False, **checks)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        return (X if is_table else pd.DataFrame(X, copy=False)).set_axis(list(names), axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
