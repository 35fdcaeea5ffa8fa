"""Each rule's rate of the positive class, and how much the rules down to it hold."""

from collections.abc import Sequence
from typing import NamedTuple

from rulekit.model.ruleset import RuleSet


class Standing(NamedTuple):
    """A figure is None where nothing defines it."""

    rate: float | None
    lift: float | None
    running_share: float | None  # of all rows, in this rule and those above it
    running_caught: float | None  # of the positive rows, likewise


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def weight_totals(ruleset: RuleSet) -> list[float] | None:
    """The weight of each class, if the rows have weights and every rule has its figures."""
    weights = [rule.figures.weights for rule in ruleset.all_rules if rule.figures and rule.figures.weights]
    if len(weights) <= len(ruleset.rules):
        return None
    return [sum(of_class) for of_class in zip(*weights, strict=True)]


def standings(ruleset: RuleSet, by_weight: bool = False) -> list[Standing | None]:
    """For each rule and the default. A policy's running figures count only the rules that flag."""
    totals: Sequence[float] | None = weight_totals(ruleset) if by_weight else ruleset.totals
    if ruleset.positive is None or totals is None:
        return [None] * len(ruleset.all_rules)
    code, all_rows = ruleset.target.codes[ruleset.positive], sum(totals)
    found: list[Standing | None] = []
    rows_so_far = caught_so_far = 0.0
    complete = True  # no rule above has lost its figures
    for rule in ruleset.all_rules:
        counts = rule.figures and (rule.figures.weights if by_weight else rule.figures.counts)
        if not counts:
            found.append(None)
            complete = False
            continue
        rate = ratio(counts[code], sum(counts))
        lift = None if rate is None else ratio(rate * all_rows, totals[code])
        counted = complete and (ruleset.style != "policy" or rule.outcome == ruleset.positive)
        if not counted:
            found.append(Standing(rate, lift, None, None))
            continue
        rows_so_far += sum(counts)
        caught_so_far += counts[code]
        found.append(Standing(rate, lift, ratio(rows_so_far, all_rows), ratio(caught_so_far, totals[code])))
    return found
