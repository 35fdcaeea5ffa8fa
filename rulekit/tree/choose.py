"""Which column wins at a node, and why each of the others lost."""

from typing import Any, NamedTuple, get_args

import numpy as np

from rulekit.model.evidence import Reason
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel, record
from rulekit.tree.search import VALUES

MAX_RIVALS = 10
AVERAGE_SLACK = 1e-3  # J48's, on the average-gain filter

REASONS = get_args(Reason)
TIE, LOWER_SCORE, BELOW_AVERAGE_GAIN, PENALTY, NO_SPLIT, FORCED, RAISED = range(len(REASONS))

RIVAL = record(gain="f8", penalty="f8", split_info="f8", feature="i4", reason="i4")


class Choice(NamedTuple):
    by_ratio: bool
    needs_gain: bool  # as J48; a split at no gain is what lets a tree learn XOR


@inner
def _merit(score: Any, choice: Choice) -> float:
    net = score.gain - score.penalty
    return net / score.split_info if choice.by_ratio else net


@inner
def _barred(score: Any, choice: Choice, average: float) -> int:
    """The reason that a split cannot win whatever its merit, or -1."""
    net = score.gain - score.penalty
    if score.split_info <= 0:
        return NO_SPLIT
    if net < SLACK and (score.penalty > 0 or (choice.needs_gain and score.kind != VALUES)):
        return PENALTY if score.penalty > 0 else LOWER_SCORE
    return BELOW_AVERAGE_GAIN if choice.by_ratio and net < average - AVERAGE_SLACK else -1


@kernel
def choose(
    scores: np.ndarray,
    averaged: np.ndarray,
    choice: Choice,
    imposed: np.ndarray,
    winners: np.ndarray,
    averages: np.ndarray,
    rivals: np.ndarray,
) -> None:
    """Set each node's winning feature (-1 for none), average gain and strongest rivals.

    `averaged` marks the features that count towards the average. Where `imposed` names a feature, the rivals
    are those of that feature rather than of the winner.
    """
    strengths = np.empty(rivals.shape[1] + 1)
    for node in range(scores.shape[1]):
        total, count = 0.0, 0
        for f in range(len(scores)):
            if averaged[f] and _barred(scores[f, node], choice, -np.inf) < 0:
                total += scores[f, node].gain - scores[f, node].penalty
                count += 1
        average = averages[node] = total / max(count, 1)
        winner, best = -1, 0.0 if choice.needs_gain else -1.0
        for f in range(len(scores) if count else 0):
            if (
                _barred(scores[f, node], choice, average) < 0
                and _merit(scores[f, node], choice) > best + SLACK
            ):
                winner, best = f, _merit(scores[f, node], choice)
        winners[node] = winner
        chosen = imposed[node] if imposed[node] >= 0 else winner
        if chosen < 0:
            continue

        own = (
            -np.inf
            if _barred(scores[chosen, node], choice, average) >= 0
            else _merit(scores[chosen, node], choice)
        )
        listed = 0
        for f in range(len(scores)):
            if f == chosen:
                continue
            score = scores[f, node]
            reason = _barred(score, choice, average)
            strength = -np.inf if reason == NO_SPLIT else _merit(score, choice)
            if reason < 0:
                reason = RAISED if strength > own + SLACK else TIE if strength >= own - SLACK else LOWER_SCORE
            # Ties and better splits must be listed; rounding keeps equal rivals in column order.
            strength = (
                np.inf
                if reason == TIE
                else np.floor(strength / SLACK + 0.5) + (1e9 if reason == RAISED else 0)
            )
            at = listed
            while at > 0 and strengths[at - 1] < strength:
                if at < rivals.shape[1]:
                    strengths[at], rivals[node, at] = strengths[at - 1], rivals[node, at - 1]
                at -= 1
            if at < rivals.shape[1]:
                rival = rivals[node, at]
                rival.gain, rival.penalty, rival.split_info = score.gain, score.penalty, score.split_info
                rival.feature, rival.reason, strengths[at] = f, reason, strength
                listed = min(listed + 1, rivals.shape[1])
