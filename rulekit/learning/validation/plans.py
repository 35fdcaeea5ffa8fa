"""Which rows each trial learns from, and which it is scored on."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rulekit.errors import OptionError
from rulekit.learning.validation.data import Data
from rulekit.options import Options

AUTO_FOLDS = 5
LATEST_SHARE = 0.2  # of the rows, that `time` validates on
LARGE_ROWS = 50_000  # from here, one fold of five gives an interval narrower than a point
MANY_GROUPS = 5000  # but not if the rows fall in fewer groups than this


class Plan(NamedTuple):
    method: Literal["cv", "split", "time"]
    trials: int
    folds: int  # that the rows or groups are dealt into; 0 if time alone divides them
    cuts: tuple[int, ...] = ()  # with `time`: the first period of each run of periods that is scored

    def parts(self, data: Data, seed: int) -> Iterator[tuple[Data, Data]]:
        """For each trial, the rows to learn from and the rows to score."""
        for trial in range(self.trials):
            learned, scored = (
                data.fold(trial % self.folds, self.folds, int(seed)) if self.folds else (data, data)
            )
            if self.cuts:
                at = trial % len(self.cuts)
                learned, scored = _by_time(learned, scored, *self.cuts[at : at + 2])
            yield learned, scored


def plan_for(data: Data, options: Options) -> Plan | None:
    """The trials that run the whole procedure again. None if none are asked for, or the rows are too few."""
    cv = "auto" if options.cv is None and options.time is not None else options.cv
    if not cv or options.holdout is not None or options.test is not None:
        return None
    if isinstance(cv, list):
        return Plan("cv", len(cv), len(cv))
    if cv == "auto":
        if len(data) < 2 * AUTO_FOLDS:
            return None
        folds = min(AUTO_FOLDS, data.units)
        trials = 1 if len(data) >= LARGE_ROWS and (not data.together or data.units >= MANY_GROUPS) else folds
        shares = [1 - LATEST_SHARE]
    else:
        folds = trials = int(cv)
        shares = [(fold + 1) / (folds + 1) for fold in range(folds)]
    if not 2 <= folds <= data.units:
        remedy = "Ask for fewer." if data.units > 1 else "Choose another column for group, or set cv to 0."
        raise OptionError(f"cv asks for {max(folds, 2)} folds of {_units(data)}. {remedy}")

    if data.periods is None:
        return Plan("cv" if trials == folds else "split", trials, folds)
    cuts = tuple(data.periods.cuts(shares))
    # The latest rows of a customer are no test of rules that were learned from the same customer's earlier rows.
    return Plan("time", trials, folds, cuts) if data.together else Plan("time", len(cuts), 0, cuts)


def held_out(data: Data, options: Options) -> tuple[Data, Data]:
    """The rows that `holdout` keeps to learn from, and those that it holds out: with `time`, the latest."""
    assert options.holdout is not None
    kept, held = data, data
    if data.periods is None or data.together:
        kept, held = data.hold_out(options.holdout, int(options.seed))
    if data.periods is not None:
        kept, held = _by_time(kept, held, *data.periods.cuts([1 - options.holdout]))
    if not len(kept) or not len(held):
        raise OptionError(f"holdout {options.holdout} of {_units(data)} leaves one side empty. Use cv.")
    return kept, held


def _by_time(learned: Data, scored: Data, cut: int, stop: int | None = None) -> tuple[Data, Data]:
    """Rows with no time are learned from, and never scored."""
    assert learned.periods is not None
    undated = learned.periods.undated
    return learned.during([*range(cut), undated]), scored.during(range(cut, stop or undated))


def _units(data: Data) -> str:
    noun = "row" if data.together is None else "group"
    counted = f"{data.units:,} {noun}" + ("" if data.units == 1 else "s")
    return f"{counted} in {data.together.column!r}" if data.together and data.together.column else counted
