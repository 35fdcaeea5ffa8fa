"""Every learning option, defined once for Python, the command line and the estimator."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from math import isfinite
from numbers import Integral, Real
from typing import Any

from rulekit.errors import OptionError, suggest

MAX_DEPTH = 2000

# What each algorithm sets, unless the option is given. `grouped` leaves the style to `for_classes`.
BUNDLES: dict[str, dict[str, Any]] = {
    "grouped": {"criterion": "gain_ratio", "missing": "learned", "threshold": "short"},
    "c45": {"style": "leaves", "criterion": "gain_ratio", "missing": "fractional", "threshold": "observed"},
    "id3": {"style": "leaves", "criterion": "gain", "missing": "mode", "threshold": "short", "min_cases": 1},
}
POLICY = ("budget", "min_precision", "keep", "start", "monotone", "step")  # these need a ranked list

# The options that name columns. Those of the first kind are carried beside the rows and never tested.
CARRYING = ("frequency", "amounts", "group", "time")
TESTING = ("first_split", "monotone", "step")


def _option(default: Any, group: str, help: str, *choices: str) -> Any:
    return field(default=default, metadata={"group": group, "help": help, "choices": choices})


@dataclass(frozen=True)
class Options:
    """None means that `algorithm` decides, or that the option is off."""

    algorithm: str = _option("grouped", "Tree", "A bundle of defaults for the tree and the style.", *BUNDLES)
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
    positive: Any = _option(None, "Classes", "The class to rank or flag; by default the rarer of two.")

    cv: int | str | list[tuple[Any, Any]] | None = _option(
        None, "Validation", "Folds; auto is 5, or one split on large data; 0 is off."
    )
    holdout: float | None = _option(
        None, "Validation", "The share of rows to keep out of learning and test on."
    )
    test: Any = _option(None, "Validation", "Other rows to test on.")
    group: str | None = _option(
        None, "Validation", "A column, such as a customer's id, whose rows stay in one fold."
    )
    time: str | None = _option(
        None, "Validation", "A column of dates or periods: validate on its latest rows."
    )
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
        """The options checked, with the algorithm's defaults filled in. The style may still be open."""
        names = [option.name for option in fields(cls)]
        for name in given:
            if name not in names:
                raise OptionError(f"There is no option {name!r}. {suggest(name, names, len(names))}")
        options = cls(**given)
        options._check_values()
        options._check_style()
        options._check_validation()
        options._check_columns()

        bundle: dict[str, Any] = {"min_cases": 2} | BUNDLES[options.algorithm]
        if options.policy:
            bundle["style"] = "ranked"
        elif options.max_rules is not None or options.simplicity != 1:
            bundle["style"] = None
        leaves = (options.style or bundle.get("style")) == "leaves"
        bundle["prune"] = options.algorithm == "c45" or (options.algorithm == "grouped" and leaves)
        if options.algorithm == "grouped" and not leaves:
            bundle["threshold"] = "round"
        return replace(options, **{k: v for k, v in bundle.items() if getattr(options, k) is None})

    def for_classes(self, n_classes: int) -> "Options":
        """The options with the style settled, for a target that has rows in this many classes."""
        if self.style is None:
            return replace(self, style="ranked" if n_classes == 2 else "compact")
        if self.style != "ranked" or n_classes == 2:
            return self
        asked = self.policy[0] if self.policy else "style ranked"
        if n_classes > 2 and self.positive is None:
            raise OptionError(
                f"{asked} sets one class against the rest, and the target has {n_classes:,}. "
                "Name that class in positive."
            )
        if n_classes < 2 and self.policy:
            raise OptionError(f"{asked} needs rows of two classes, and all these rows have the same one.")
        return self if n_classes > 2 else replace(self, style="compact")

    @property
    def policy(self) -> list[str]:
        """The names of the policy options that are given."""
        values = {name: getattr(self, name) for name in POLICY}
        return [name for name, value in values.items() if value is not None and value != {}]

    def columns_in(self, option: str) -> list[str]:
        """The columns that an option names. Weights and frequencies that are given as arrays name none."""
        value = getattr(self, option)
        if value is None:
            return []
        if isinstance(value, str) or not isinstance(value, Iterable):
            return [str(value)]
        return [] if option in ("weights", "frequency") else [str(name) for name in value]

    def including_tested(self, columns: Collection[str]) -> "Options":
        """With `include` naming too the columns that other options want tested, however much like identifiers.

        Those that the table lacks are left to be refused under their own option's name.
        """
        given = [rules for rules in (self.keep, self.start) if rules is not None]
        tested = {column.name for rules in given for column in rules.used_columns}
        tested |= {name for option in TESTING for name in self.columns_in(option)}
        tested -= {name for option in ("exclude", "weights", *CARRYING) for name in self.columns_in(option)}
        return replace(self, include=[*self.columns_in("include"), *sorted(tested.intersection(columns))])

    def check_target(self, target: Any) -> None:
        for option in (*CARRYING, *TESTING):
            is_own_amount = option == "amounts" and self.above is not None
            if str(target) in self.columns_in(option) and not is_own_amount:
                raise OptionError(f"{str(target)!r} is the target, so {option} cannot name it.")
        if self.above is not None and str(target) in self.columns_in("categorical"):
            raise OptionError(f"above needs {str(target)!r} as numbers. Take it out of categorical.")

    def _check_values(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if value is None and option.default is None:
                continue
            if choices and value not in choices:
                raise OptionError(f"{option.name} cannot be {value!r}. {suggest(str(value), choices)}")
            if option.name in _RANGES:
                accepts, wanted = _RANGES[option.name]
                if not accepts(value):
                    raise OptionError(f"{option.name} must be {wanted}, not {_shown(value)}.")
        for option_name, (accepts, wanted) in _PER_COLUMN.items():
            for column, value in (getattr(self, option_name) or {}).items():
                if not accepts(value):
                    raise OptionError(f"{option_name} for {column!r} must be {wanted}, not {_shown(value)}.")

    def _check_style(self) -> None:
        if self.policy and self.style not in (None, "ranked"):
            raise OptionError(f"{self.policy[0]} needs style ranked, not {self.style}. Leave style out.")
        if self.style == "leaves" and (self.max_rules is not None or self.simplicity != 1):
            raise OptionError(
                "max_rules and simplicity need style compact or ranked. For fewer leaves, set max_depth."
            )
        for line, steering in product(("budget", "min_precision"), ("class_weight", "costs")):
            if getattr(self, line) is not None and getattr(self, steering) is not None:
                raise OptionError(
                    f"{line} and {steering} both decide which rows are flagged. Give one of them."
                )

    def _check_validation(self) -> None:
        if self.holdout is not None and self.test is not None:
            raise OptionError("Give holdout or test, not both.")
        if self.cv not in (None, 0, "auto") and (self.holdout is not None or self.test is not None):
            raise OptionError("Give cv, or else holdout or test: a rule set reports one validation.")
        if isinstance(self.cv, list) and self.time is not None:
            raise OptionError("cv lists the rows to score, and time would choose others. Give one of them.")

    def _check_columns(self) -> None:
        clashes = [*product(CARRYING, (*TESTING, "include")), *product(("exclude", "weights"), TESTING)]
        for untested, testing in clashes:
            if both := self._named_by_both(untested, testing):
                raise OptionError(
                    f"{both!r} is in {untested}, so no rule can test it. Take it out of {testing}."
                )
        with_frequency = product(("weights", "amounts", "group", "time"), ["frequency"])
        for first, second in (("group", "time"), *with_frequency):
            if both := self._named_by_both(first, second):
                raise OptionError(f"{first} and {second} both name {both!r}. Give it to one of them.")

    def _named_by_both(self, first: str, second: str) -> str | None:
        return min(set(self.columns_in(first)) & set(self.columns_in(second)), default=None)


def _shown(value: Any) -> str:
    """A value for a message of one line."""
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"a {type(value).__name__}"


def _are_splits(value: Any) -> bool:
    """Pairs of row positions to learn from and to score, as scikit-learn's splitters give them."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(pair, tuple) and len(pair) == 2 for pair in value)
    )


def _is_name(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


_RANGES = {
    "max_rules": (lambda v: is_whole(v) and v >= 0, "a whole number, 0 or more"),
    "simplicity": (lambda v: is_number(v) and v > 0, "a number above 0"),
    "min_cases": (
        lambda v: is_number(v) and (0 < v < 1 or (v >= 1 and v == int(v))),
        "a whole number, 1 or more, or a share between 0 and 1",
    ),
    "budget": (lambda v: is_number(v) and 0 < v < 1, "a share between 0 and 1, such as 0.1 for a tenth"),
    "min_precision": (lambda v: is_number(v) and 0 < v < 1, "a share between 0 and 1, such as 0.5 for half"),
    "monotone": (lambda v: isinstance(v, Mapping), "a mapping from columns to up or down"),
    "step": (lambda v: isinstance(v, Mapping), "a mapping from columns to numbers"),
    "above": (is_number, "a number"),
    "first_split": (_is_name, "the name of one column"),
    "group": (_is_name, "the name of one column"),
    "time": (_is_name, "the name of one column"),
    "max_depth": (lambda v: is_whole(v) and 0 <= v <= MAX_DEPTH, f"a whole number from 0 to {MAX_DEPTH}"),
    "cv": (
        lambda v: _are_splits(v) or (is_whole(v) and (v == 0 or 2 <= v <= 100)) or str(v) == "auto",
        "auto, 0, or 2 to 100 folds (in Python, also list(splitter.split(rows)))",
    ),
    "holdout": (lambda v: is_number(v) and 0 < v < 1, "a share between 0 and 1"),
    "seed": (lambda v: is_whole(v) and 0 <= v < 2**63, "a whole number, 0 or more"),
    "confidence": (lambda v: is_number(v) and 0 < v <= 0.5, "above 0 and at most 0.5"),
    "prune": (lambda v: v in (True, False), "true or false"),
    "keep_spellings": (lambda v: v in (True, False), "true or false"),
}
_PER_COLUMN = {
    "monotone": (lambda v: isinstance(v, str) and v in ("up", "down"), "up or down"),
    "step": (lambda v: is_number(v) and v > 0, "a number above 0"),
}
