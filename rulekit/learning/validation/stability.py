"""How far the rules depend on which rows happened to be learned from.

The rules of each fold are laid beside the final rules, on the same rows. Rules are compared by the rows that
they take and not by their words, so a threshold of 12 in place of 11 is still the same rule.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulekit.model.columns import Vector
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide, holds, pack

SAME_RULE = 2 / 3  # of the rows that either of two rules takes, the share that both must take


class Likeness:
    """Compares other rules with `rules`, on the rows in `vectors`."""

    def __init__(self, rules: RuleSet, vectors: Mapping[str, Vector], rows: int) -> None:
        self.rules, self.vectors, self.rows = rules, vectors, rows
        self.positions = decide(rules.rules, vectors, rows)
        self.matches = None if rules.exclusive else self._matches(rules)
        self.found = np.zeros(len(rules.rules), np.int64)
        self.compared = self.flagged_by_both = self.flagged_by_either = 0

    def add(self, other: RuleSet) -> None:
        positions = decide(other.rules, self.vectors, self.rows)
        self.found += self._found_in(other, positions)
        self.compared += 1
        ours, theirs = _flags(self.rules)[self.positions], _flags(other)[positions]
        self.flagged_by_both += int(np.count_nonzero(ours & theirs))
        self.flagged_by_either += int(np.count_nonzero(ours | theirs))

    @property
    def agreement(self) -> float | None:
        """Of the rows that the rules or a fold's rules flag, the share that both do."""
        return self.flagged_by_both / self.flagged_by_either if self.flagged_by_either else None

    def with_stability(self) -> RuleSet:
        """The rules, each with the share of the folds that found it again. One fold is too few to tell."""
        if self.compared < 2:
            return self.rules
        shares = (self.found / self.compared).tolist()
        rules = (
            rule if rule.kept else replace(rule, stability=share)
            for rule, share in zip(self.rules.rules, shares, strict=True)
        )
        return replace(self.rules, rules=tuple(rules))

    def _found_in(self, other: RuleSet, positions: np.ndarray) -> np.ndarray:
        """Which rules have their like in `other`: one that decides the same rows, or matches the same rows.

        The first holds when a rule leaves to the rules above a test that its like makes itself, and the second
        when the order has changed.
        """
        n_ours, n_theirs = len(self.rules.all_rules), len(other.all_rules)
        pairs, shared = np.unique(self.positions.astype(np.int64) * n_theirs + positions, return_counts=True)
        ours, theirs = np.divmod(pairs, n_theirs)
        either = np.bincount(ours, shared)[ours] + np.bincount(theirs, shared)[theirs] - shared
        alike = shared >= SAME_RULE * either
        # A fold may leave a rule's rows to its default, which is the same finding only if the outcome is.
        outcomes = np.array([rule.outcome == other.default.outcome for rule in self.rules.all_rules])
        alike &= (theirs < n_theirs - 1) | (outcomes[ours] & bool(other.rules))
        found = np.bincount(ours[alike], minlength=n_ours)[:-1] > 0
        if self.matches is None or found.all() or not other.rules:
            return found

        their_matches = self._matches(other)
        their_sizes = _sizes(their_matches)
        for at in np.flatnonzero(~found):
            size = _sizes(self.matches[at])
            near = (their_sizes >= SAME_RULE * size) & (SAME_RULE * their_sizes <= size)
            shared = _sizes(their_matches[near] & self.matches[at])
            found[at] = (shared >= SAME_RULE * (their_sizes[near] + size - shared)).any()
        return found

    def _matches(self, rules: RuleSet) -> np.ndarray:
        """For each rule, the set of rows that pass its conditions."""
        everyone = pack(np.ones(self.rows, bool))
        tests = {test.key: test for rule in rules.rules for test in rule.conditions}
        passes = {key: pack(holds(test, self.vectors[test.column])) for key, test in tests.items()}
        matches: Sequence[np.ndarray] = [
            np.bitwise_and.reduce([everyone, *(passes[test.key] for test in rule.conditions)])
            for rule in rules.rules
        ]
        return np.array(matches, np.uint64).reshape(len(matches), len(everyone))


def _flags(rules: RuleSet) -> np.ndarray:
    return np.array(
        [rules.positive is not None and rule.outcome == rules.positive for rule in rules.all_rules]
    )


def _sizes(sets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(sets).sum(-1, dtype=np.int64)
