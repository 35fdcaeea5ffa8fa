"""What became of the rules that a search started from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulekit.learning.search.rates.pool import Pool, Tests
from rulekit.model.information import split_figures
from rulekit.model.ruleset import Rule
from rulekit.notices import Notice

ALIKE = 0.3  # a new rule succeeds an old one if they share a column, and this much of the rows that either matches


def successors(old: Mapping[Tests, Rule], new: Mapping[Tests, Rule], pool: Pool) -> list[Rule]:
    """The new rules. One that is much like an old rule that has gone takes its id, name, note and action."""
    pairs = []
    for gone in (tests for tests in old if tests not in new):
        columns = {condition.column for condition in old[gone].conditions}
        for come in (tests for tests in new if tests not in old):
            if columns & {condition.column for condition in new[come].conditions}:
                both = len(pool.rows(tuple(sorted({*gone, *come}))))
                pairs.append((both / (len(pool.rows(gone)) + len(pool.rows(come)) - both), gone, come))
    rules = dict(new)
    used: set[Tests] = set()
    for likeness, gone, come in sorted(pairs, reverse=True):
        if likeness >= ALIKE and not used & {gone, come}:
            used |= {gone, come}
            rules[come] = replace(old[gone], conditions=new[come].conditions)
    return list(rules.values())


def changes(
    old: Sequence[Rule],
    new: Sequence[Rule],
    kept: Sequence[Rule],
    count: Callable[[Sequence[Rule]], np.ndarray],
) -> list[Notice]:
    """A notice for each rule that was added, changed or dropped, with the bits per row that are at stake in it.

    `count` gives the rows per rule and class of any list.
    """

    def gain(rules: Sequence[Rule]) -> float:
        return split_figures(count([*kept, *rules]).tolist()).gain

    def notice(code: str, rule: Rule, bits: float) -> Notice:
        return Notice(code, None, {"rule": rule.id, "bits": round(bits, 6) + 0.0})

    before, now, notices = {rule.id: rule for rule in old}, gain(new), []
    for at, rule in enumerate(new):
        if rule.id not in before:
            notices.append(notice("start_added", rule, now - gain([*new[:at], *new[at + 1 :]])))
        elif rule.conditions != before[rule.id].conditions:
            notices.append(
                notice("start_changed", rule, now - gain([*new[:at], before[rule.id], *new[at + 1 :]]))
            )
    for rule in old:
        if all(rule.id != other.id for other in new):
            notices.append(notice("start_dropped", rule, gain([*new, rule]) - now))
    return notices
