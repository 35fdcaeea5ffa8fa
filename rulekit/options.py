"""Every learning option, defined once for Python, the command line and the estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import isfinite
from numbers import Integral, Real
from typing import Any

from rulekit.errors import OptionError, suggest

MAX_DEPTH = 2000

# What each algorithm sets, unless the option is given.
BUNDLES: dict[str, dict[str, Any]] = {
    "grouped": {"style": "compact", "criterion": "gain_ratio", "missing": "learned", "threshold": "short"},
    "c45": {"style": "leaves", "criterion": "gain_ratio", "missing": "fractional", "threshold": "observed"},
    "id3": {"style": "leaves", "criterion": "gain", "missing": "mode", "threshold": "short", "min_cases": 1},
}


def _option(default: Any, group: str, help: str, *choices: str) -> Any:
    return field(default=default, metadata={"group": group, "help": help, "choices": choices})


@dataclass(frozen=True)
class Options:
    """None means that `algorithm` decides, or that the option is off."""

    algorithm: str = _option("grouped", "Tree", "A bundle of defaults for the options below.", *BUNDLES)
    style: str | None = _option(
        None, "Rules", "Highest rate first, fewest errors, or a rule per leaf.", "ranked", "compact", "leaves"
    )
    max_rules: int | None = _option(None, "Rules", "Find the best list of at most this many rules.")
    simplicity: float = _option(1.0, "Rules", "Scale the price of a condition: more gives fewer of them.")
    min_cases: float | None = _option(
        None, "Rules", "Fewest rows in a branch and in a rule; below 1, a share."
    )
    max_depth: int | None = _option(None, "Rules", "Most splits on a path, and so conditions in a rule.")
    first_split: str | None = _option(None, "Rules", "The column that the root must test.")

    budget: float | None = _option(None, "Policy", "Flag at most this share of the rows.")
    min_precision: float | None = _option(None, "Policy", "Flag all that can be flagged at this precision.")
    keep: Any = _option(None, "Policy", "A rule file whose rules stay first, unchanged.")
    start: Any = _option(None, "Policy", "A rule file to change only where these rows clearly call for it.")
    monotone: Mapping[str, str] | None = _option(
        None, "Policy", "Per column, up or down: how the rate may move."
    )
    step: Mapping[str, float] | None = _option(
        None, "Policy", "Per column, what thresholds are multiples of."
    )

    exclude: Sequence[str] = _option((), "Columns", "Columns to leave out.")
    include: Sequence[str] = _option(
        (), "Columns", "Columns to use though they look like identifiers or text."
    )
    categorical: Sequence[str] = _option((), "Columns", "Columns whose numbers are codes.")
    ordered: Mapping[str, Sequence[Any]] | None = _option(None, "Columns", "A column's categories, in order.")
    special: Mapping[str, Sequence[Any]] | None = _option(None, "Columns", "Codes among a column's numbers.")
    keep_spellings: bool = _option(False, "Columns", "Keep apart spellings that differ in case or padding.")

    weights: Any = _option(None, "Classes", "The column that holds each row's weight.")
    frequency: Any = _option(None, "Classes", "The column that says how many rows each row stands for.")
    amounts: Sequence[str] = _option(
        (), "Classes", "Numeric columns to sum and average per rule; never tested."
    )
    above: float | None = _option(None, "Classes", "Turn a numeric target into two classes at this value.")
    class_weight: str | Mapping[Any, float] | None = _option(
        None, "Classes", "balanced, or a weight per class."
    )
    costs: Any = _option(None, "Classes", "The cost of each mistake, by actual and then predicted class.")
    positive: Any = _option(None, "Classes", "The class whose rate is shown; by default the rarer of two.")

    cv: int | str | None = _option(
        None, "Validation", "Folds; auto is 5, or one split on large data; 0 is off."
    )
    holdout: float | None = _option(
        None, "Validation", "The share of rows to keep out of learning and test on."
    )
    test: Any = _option(None, "Validation", "Other rows to test on.")
    group: str | None = _option(None, "Validation", "The column whose rows stay in one fold; never tested.")
    time: str | None = _option(None, "Validation", "The column whose latest rows validate; never tested.")
    seed: int = _option(0, "Validation", "Decides the folds and the holdout.")

    criterion: str | None = _option(None, "Tree", "What picks the column.", "gain", "gain_ratio")
    cut_by: str = _option("gain", "Tree", "What picks a number's cut.", "gain", "gain_ratio")
    threshold: str | None = _option(
        None, "Tree", "Where a threshold lies.", "round", "short", "observed", "midpoint", "lower"
    )
    missing: str | None = _option(None, "Tree", "Where missing values go.", "learned", "fractional", "mode")
    prune: bool | None = _option(None, "Tree", "Prune by estimated errors, with subtree raising.")
    confidence: float = _option(0.25, "Tree", "C4.5's CF: less prunes more.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """The options checked, with the algorithm's defaults filled in."""
        names = [option.name for option in fields(cls)]
        for name in given:
            if name not in names:
                raise OptionError(f"There is no option {name!r}. {suggest(name, names, len(names))}")
        options = cls(**given)
        options._check()
        bundle: dict[str, Any] = {"min_cases": 2} | BUNDLES[options.algorithm]
        if options.max_rules is not None or options.simplicity != 1:
            if options.style == "leaves":
                raise OptionError(
                    "max_rules and simplicity need style compact. For fewer leaves, set max_depth."
                )
            bundle["style"] = "compact"
        leaves = (options.style or bundle["style"]) == "leaves"
        bundle["prune"] = options.algorithm == "c45" or (options.algorithm == "grouped" and leaves)
        return replace(options, **{k: v for k, v in bundle.items() if getattr(options, k) is None})

    def _check(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if value is None and option.default is None:
                continue
            if choices and value not in choices:
                raise OptionError(f"{option.name} cannot be {value!r}. {suggest(str(value), choices)}")
            if option.name in _RANGES:
                accepts, wanted = _RANGES[option.name]
                if not accepts(value):
                    raise OptionError(f"{option.name} must be {wanted}, not {value!r}.")
        if self.holdout is not None and self.test is not None:
            raise OptionError("Give holdout or test, not both.")
        if self.cv not in (None, 0, "auto") and (self.holdout is not None or self.test is not None):
            raise OptionError("Give cv, or else holdout or test: a rule set reports one validation.")


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


_RANGES = {
    "max_rules": (lambda v: is_whole(v) and v >= 0, "a whole number, 0 or more"),
    "simplicity": (lambda v: is_number(v) and v > 0, "a number above 0"),
    "min_cases": (lambda v: is_whole(v) and v >= 1, "a whole number, 1 or more"),
    "max_depth": (lambda v: is_whole(v) and 0 <= v <= MAX_DEPTH, f"a whole number from 0 to {MAX_DEPTH}"),
    "cv": (
        lambda v: v == "auto" or (is_whole(v) and (v == 0 or 2 <= v <= 100)),
        "auto, 0, or 2 to 100 folds",
    ),
    "holdout": (lambda v: is_number(v) and 0 < v < 1, "a share between 0 and 1"),
    "seed": (lambda v: is_whole(v) and 0 <= v < 2**63, "a whole number, 0 or more"),
    "confidence": (lambda v: is_number(v) and 0 < v <= 0.5, "above 0 and at most 0.5"),
    "prune": (lambda v: v in (True, False), "true or false"),
    "keep_spellings": (lambda v: v in (True, False), "true or false"),
}
