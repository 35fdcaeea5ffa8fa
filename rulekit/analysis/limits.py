"""Limits that a scheduled check holds an evaluation to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from math import inf
from typing import TYPE_CHECKING, Any

from rulekit.analysis.findings import Finding, Tolerances, alarms
from rulekit.errors import DataError, OptionError, suggest
from rulekit.model.metrics import wilson_interval
from rulekit.model.ruleset import DEFAULT_ID
from rulekit.options import is_number

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation

ROUNDING = 1e-12  # the interval of a perfect rule can end a hair below 1

_RECOUNT = "Write a copy with fresh figures with `rulekit check --out`."
_FACTOR = (1, inf, "a factor of 1 or more, such as 2 for doubled or halved")
_INDEX = (0, inf, "0 or more")
_SHARE = (0, 1, "a share from 0 to 1, such as 0.8 for 80%")
_RANGES = dict.fromkeys(("max_volume_change", "max_rate_change", "max_flagged_change"), _FACTOR)
_RANGES |= dict.fromkeys(("max_psi", "max_drift"), _INDEX)

_NEED_CLASSES = (
    *("min_accuracy", "min_balanced_accuracy", "min_precision", "min_auc", "max_drop"),
    *("max_rate_change", "max_precision_drop", "max_auc_drop"),
)
_NEED_FIGURES = (
    *("max_psi", "max_drop", "min_auc", "max_volume_change", "max_rate_change", "max_flagged_change"),
    *("max_precision_drop", "max_auc_drop"),
)
_NEED_POSITIVE = ("max_flagged", "min_precision", "min_auc", "max_flagged_change", "max_auc_drop")


@dataclass(frozen=True)
class Limits:
    """A limit that cannot be measured is an error, so that a job never passes for want of data."""

    # Bounds on a figure, however few the rows.
    max_psi: float | None = None
    min_accuracy: float | None = None
    min_balanced_accuracy: float | None = None
    max_drop: float | None = None  # from a rule's learning confidence to the top of its new interval
    max_unseen: float | None = None  # a share of any one column
    no_dead_rules: bool = False
    max_flagged: float | None = None
    min_precision: float | None = None
    min_auc: float | None = None

    # Changes since learning, which must also be more than chance. See Tolerances.
    max_volume_change: float | None = None
    max_rate_change: float | None = None
    max_flagged_change: float | None = None
    max_precision_drop: float | None = None
    max_auc_drop: float | None = None
    max_gaps: float | None = None
    max_drift: float | None = None
    sensible: bool = False  # those of the changes that are not given get their sensible tolerance

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Limits":
        for name in given:
            if name not in cls.__dataclass_fields__:
                raise OptionError(
                    f"There is no limit {name!r}. {suggest(name, cls.__dataclass_fields__, 20)}"
                )
        return cls(**given)

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            least, most, wanted = _RANGES.get(name, _SHARE)
            if limit is None or name in ("sensible", "no_dead_rules"):
                continue
            if not ((is_number(limit) or limit == inf) and least <= limit <= most):
                raise OptionError(f"{name} must be {wanted}, not {limit}.")

    def changes(self, evaluation: "Evaluation") -> list[Finding]:
        """The changes since learning that pass a limit, worst first."""
        given = {option.name: getattr(self, option.name) for option in fields(Tolerances)}
        if self.sensible:
            given = {name: limit for name, limit in given.items() if limit is not None}
        if self.max_unseen is not None:
            given["max_unseen"] = None  # it is a bound
        found = alarms(evaluation, Tolerances(**given))
        hidden = [finding for finding in evaluation.findings if self._would_hide(finding)]
        return [finding for finding in hidden if finding not in found] + found

    def _would_hide(self, finding: Finding) -> bool:
        """Whether a bound is meant to catch this change, and yet its figure hardly shows it."""
        if finding.code in ("blank_column", "no_rule_fires", "rule_stopped"):
            return self.max_psi is not None  # by its formula, a PSI is infinite once a share is 0
        if (finding.code, finding.rule) != ("rate_rose", DEFAULT_ID) or self.max_drop is None:
            return False
        before, now, rows = (finding.details[key] for key in ("before", "now", "rows"))
        return wilson_interval(now * rows, rows)[1] >= 2 * before or now >= 1.75 * before

    def require(self, evaluation: "Evaluation") -> None:
        """Refuses a limit that cannot be measured."""
        ruleset = evaluation.ruleset
        given = [name for name, limit in vars(self).items() if limit is not None and limit is not False]
        for name in given:
            if name in _NEED_CLASSES and evaluation.scores is None:
                raise DataError(
                    f"{name} needs each row's class. Add the column {ruleset.target.name!r} to the data."
                )
            if name in _NEED_POSITIVE and ruleset.positive is None:
                raise DataError(f"{name} needs a positive class. Name one under 'positive' in the rule file.")
            if name in (*_NEED_FIGURES, "sensible") and evaluation.psi is None:
                raise DataError(
                    f"{name} needs the learning figures, and an edit has left a rule without them. {_RECOUNT}"
                )
            unknown = [check.column.name for check in evaluation.columns if check.learned is None]
            if name in ("max_gaps", "max_drift") and unknown:
                raise DataError(f"{name} needs to know what {unknown[0]!r} was like in learning. {_RECOUNT}")
            if name in ("min_auc", "max_auc_drop") and evaluation.summary.auc is None:
                raise DataError(f"{name} needs rows of the positive class and of another. Check more rows.")

    def bounds(self, evaluation: "Evaluation") -> Iterator[str]:
        """A sentence for each bound that is passed."""
        summary = evaluation.summary
        if self.max_psi is not None and evaluation.psi is not None and evaluation.psi > self.max_psi:
            yield f"PSI is {evaluation.psi:.6g}, above {self.max_psi:g}."
        if self.max_flagged is not None and summary.flagged.share > self.max_flagged + ROUNDING:
            yield f"The share flagged is {summary.flagged.share:.6g}, above {self.max_flagged:g}."
        if self.min_precision is not None and not summary.precision.rows:
            yield f"No flagged row has a class, so precision does not reach {self.min_precision:g}."
        elif evaluation.scores is not None:
            yield from _below("Precision", summary.precision.share, self.min_precision)
        if evaluation.scores is not None:
            yield from _below("Accuracy", summary.accuracy.share, self.min_accuracy)
            yield from _below("Balanced accuracy", summary.balanced_accuracy, self.min_balanced_accuracy)
            yield from _below("AUC", summary.auc or 0.0, self.min_auc)
        if self.max_drop is not None:
            for check in evaluation.rules:
                before, now = check.rule.figures, check.figures
                if before and now:
                    # An estimate is of weighted rows if learning had weights, and these are real rows.
                    promised = before.confidence if before.weights is None else before.share
                    if promised - now.interval[1] > self.max_drop + ROUNDING:
                        yield (
                            f"The confidence of {check.rule.id!r} fell from {promised:.4g} to "
                            f"{now.confidence:.4g}, by more than {self.max_drop:g}."
                        )
        if self.max_unseen is not None:
            for name, counts in evaluation.unseen.items():
                if (share := sum(counts.values()) / evaluation.rows) > self.max_unseen:
                    yield f"Unseen values fill {share:.6g} of {name!r}, above {self.max_unseen:g}."
        if self.no_dead_rules:
            yield from (f"{rule_id!r} can never fire." for rule_id in evaluation.never_fire)


def _below(name: str, score: float, limit: float | None) -> Iterator[str]:
    if limit is not None and score < limit - ROUNDING:
        yield f"{name} is {score:.6g}, below {limit:g}."
