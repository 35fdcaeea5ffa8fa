"""Which column wins at a node, and why each of the others lost."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel, record
from rulekit.tree.nodes import Kind

MAX_RIVALS = 10
AVERAGE_SLACK = 1e-3  # J48's, on the average-gain filter
NO_FEATURE = -1
AHEAD = 1e9  # more than any merit, in units of SLACK

RIVAL = record(gain="f8", penalty="f8", split_info="f8", feature="i4", reason="i4")


class Lost(IntEnum):
    """Why a feature was not chosen. The evidence has the same reasons in lower case, but for BETTER."""

    TIE = 0
    LOWER_SCORE = 1
    BELOW_AVERAGE_GAIN = 2
    PENALTY = 3
    NO_SPLIT = 4
    BETTER = 5  # it would have won, but the split was forced or raised
    NOT_BARRED = 6  # only its merit can tell


class Choice(NamedTuple):
    by_ratio: bool
    needs_gain: bool  # as J48; a split at no gain is what lets a tree learn XOR


class Verdicts(NamedTuple):
    """For each node."""

    winners: np.ndarray  # a feature, or NO_FEATURE
    averages: np.ndarray  # of the features' gains
    rivals: np.ndarray  # a row of RIVAL, strongest first


@inner
def _merit(score: Any, choice: Choice) -> float:
    net = score.gain - score.penalty
    return net / score.split_info if choice.by_ratio else net


@inner
def _barred(score: Any, choice: Choice, average: float) -> Lost:
    """The reason that a split cannot win whatever its merit."""
    net = score.gain - score.penalty
    if score.split_info <= 0:
        return Lost.NO_SPLIT
    if net < SLACK and score.penalty > 0:
        return Lost.PENALTY
    if net < SLACK and choice.needs_gain and score.kind != Kind.VALUES:
        return Lost.LOWER_SCORE
    if choice.by_ratio and net < average - AVERAGE_SLACK:
        return Lost.BELOW_AVERAGE_GAIN
    return Lost.NOT_BARRED


@inner
def _list_rivals(
    scores: np.ndarray, chosen: int, choice: Choice, average: float, rivals: np.ndarray, strengths: np.ndarray
) -> None:
    """Keep the strongest of one node's other features in `rivals`, by insertion."""
    own = -np.inf
    if _barred(scores[chosen], choice, average) == Lost.NOT_BARRED:
        own = _merit(scores[chosen], choice)
    n_listed = 0
    for f in range(len(scores)):
        if f == chosen:
            continue
        score = scores[f]
        reason = _barred(score, choice, average)
        merit = -np.inf if reason == Lost.NO_SPLIT else _merit(score, choice)
        strength = np.floor(merit / SLACK + 0.5)  # rounding keeps equal rivals in column order
        if reason == Lost.NOT_BARRED:
            # Ties and better splits must be listed, whatever else is.
            if merit > own + SLACK:
                reason, strength = Lost.BETTER, strength + AHEAD
            elif merit >= own - SLACK:
                reason, strength = Lost.TIE, np.inf
            else:
                reason = Lost.LOWER_SCORE
        at = n_listed
        while at > 0 and strengths[at - 1] < strength:
            if at < len(rivals):
                strengths[at], rivals[at] = strengths[at - 1], rivals[at - 1]
            at -= 1
        if at < len(rivals):
            rival = rivals[at]
            rival.gain, rival.penalty, rival.split_info = score.gain, score.penalty, score.split_info
            rival.feature, rival.reason, strengths[at] = f, reason, strength
            n_listed = min(n_listed + 1, len(rivals))


@kernel
def choose(
    scores: np.ndarray, averaged: np.ndarray, choice: Choice, imposed: np.ndarray, verdicts: Verdicts
) -> None:
    """Fill in the verdicts from `scores[feature, node]`.

    `averaged` marks the features that count towards the average. Where `imposed` names a feature, the rivals
    are those of that feature rather than of the winner.
    """
    n_features, n_nodes = scores.shape
    strengths = np.empty(verdicts.rivals.shape[1])
    for node in range(n_nodes):
        total, count = 0.0, 0
        for f in range(n_features):
            score = scores[f, node]
            if averaged[f] and _barred(score, choice, -np.inf) == Lost.NOT_BARRED:
                total += score.gain - score.penalty
                count += 1
        average = total / max(count, 1)

        winner, best = NO_FEATURE, 0.0 if choice.needs_gain else -1.0
        if count:
            for f in range(n_features):
                score = scores[f, node]
                if (
                    _barred(score, choice, average) == Lost.NOT_BARRED
                    and _merit(score, choice) > best + SLACK
                ):
                    winner, best = f, _merit(score, choice)
        verdicts.winners[node], verdicts.averages[node] = winner, average

        chosen = winner if imposed[node] == NO_FEATURE else imposed[node]
        if chosen != NO_FEATURE:
            _list_rivals(scores[:, node], chosen, choice, average, verdicts.rivals[node], strengths)
