"""Limits that a scheduled check holds an evaluation to."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from rulekit.errors import DataError, OptionError

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation

ROUNDING = 1e-12  # the interval of a perfect rule can end a hair below 1
_RECOUNT = "an edit has left a rule without them. Write a copy with fresh figures with `rulekit check --out`."


@dataclass(frozen=True)
class Limits:
    """A limit that cannot be measured is an error, so that a job never passes for want of data."""

    max_psi: float | None = None
    min_accuracy: float | None = None
    min_balanced_accuracy: float | None = None
    max_drop: float | None = None  # from a rule's learning confidence to the top of its new interval
    max_unseen: float | None = None  # a share of any one column
    no_dead_rules: bool = False

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not 0 <= limit <= (inf if name == "max_psi" else 1):
                wanted = "0 or more" if name == "max_psi" else "a share from 0 to 1, such as 0.8 for 80%"
                raise OptionError(f"{name} must be {wanted}, not {limit}.")

    def failures(self, evaluation: "Evaluation") -> Iterator[str]:
        for name in ("min_accuracy", "min_balanced_accuracy", "max_drop"):
            if getattr(self, name) is not None and evaluation.scores is None:
                target = evaluation.ruleset.target.name
                raise DataError(f"{name} needs each row's class. Add the column {target!r} to the data.")
        for name in ("max_psi", "max_drop"):
            if getattr(self, name) is not None and evaluation.psi is None:
                raise DataError(f"{name} needs the learning figures, and {_RECOUNT}")

        if self.max_psi is not None and evaluation.psi is not None and evaluation.psi > self.max_psi:
            yield f"PSI is {evaluation.psi:.6g}, above {self.max_psi:g}."
        for name in ("accuracy", "balanced_accuracy"):
            limit = getattr(self, f"min_{name}")
            if limit is not None and (score := getattr(evaluation.scores, name)) < limit:
                yield f"{name.replace('_', ' ').capitalize()} is {score:.6g}, below {limit:g}."
        if self.max_drop is not None:
            for check in evaluation.rules:
                before, now = check.rule.figures, check.figures
                if before and now and before.confidence - now.interval[1] > self.max_drop + ROUNDING:
                    yield (
                        f"The confidence of {check.rule.id!r} fell from {before.confidence:.4g} to "
                        f"{now.confidence:.4g}, by more than {self.max_drop:g}."
                    )
        if self.max_unseen is not None:
            for name, counts in evaluation.unseen.items():
                if (share := sum(counts.values()) / evaluation.rows) > self.max_unseen:
                    yield f"Unseen values fill {share:.6g} of {name!r}, above {self.max_unseen:g}."
        if self.no_dead_rules:
            yield from (f"{rule_id!r} can never fire." for rule_id in evaluation.never_fire)
