"""The formulas of a split or a condition, with their numbers filled in, in the notation of the textbooks."""

from collections.abc import Sequence
from typing import NamedTuple

from rulekit.export.html.wording import Words
from rulekit.export.wording import bits
from rulekit.model.evidence import Branch, Split
from rulekit.model.figures import Division
from rulekit.model.information import entropy, split_figures

MOST_TERMS = 5  # a longer I(...) is not also written out term by term
MOST_ARGUMENTS, FEW_CLASSES = 30, 3
MOST_TRIALS_BITS = 20  # past a million cuts or groupings, their logarithm is easier to read


class Step(NamedTuple):
    name: str  # a key of the wording's [step] section
    working: list[str]  # expressions that are equal
    result: str


def worked_solution(split: Split, shown: Sequence[Branch], order: Sequence[int], words: Words) -> list[Step]:
    """`shown` are the branches that get a term of their own; `order` is that of the classes."""
    column = words.name(split.column)
    sizes = [sum(branch.weights) for branch in split.branches]
    classes = [sum(branch.weights[code] for branch in split.branches) for code in order]
    known = sum(sizes)
    unknown = sum(split.missing_weights) if split.missing == "fractional" else 0.0
    more = " + …" if len(shown) < len(split.branches) else ""
    shares = [
        (f"{_number(sum(b.weights))}/{_number(known)}", [b.weights[code] for code in order])
        for b in shown
        if any(b.weights)
    ]
    expected = [
        " + ".join(f"{share} × {_information(weights)}" for share, weights in shares) + more,
        " + ".join(f"{share} × {bits(entropy(weights))}" for share, weights in shares) + more,
    ]
    drop = f"{bits(split.entropy)} − {bits(split.expected_entropy)}"
    if unknown:
        drop = f"{_number(known)}/{_number(known + unknown)} × ({drop})"
    steps = [
        Step("entropy", _written_out(classes), bits(split.entropy)),
        Step("expected", [f"E({column})", *expected], bits(split.expected_entropy)),
        Step("gain", [f"Gain({column})", drop], bits(split.gain)),
    ]
    net = bits(split.gain)
    if split.penalty:
        steps.append(Step("penalty", [_penalty(split.penalty, known + unknown)], bits(split.penalty)))
        net = f"({net} − {bits(split.penalty)})"
    return [
        *steps,
        Step(
            "split_info", [f"SplitInfo({column})", *_written_out([*sizes, unknown])], bits(split.split_info)
        ),
        Step(
            "gain_ratio",
            [f"GainRatio({column})", f"{net} / {bits(split.split_info)}"],
            bits(split.gain_ratio),
        ),
    ]


def worked_division(division: Division, order: Sequence[int], in_full: bool) -> list[Step]:
    """A condition's gain and gain ratio, from the rows that pass it and the rows that fail it."""
    sides = [[side[code] for code in order] for side in division if any(side)]
    if len(sides) < 2:
        return []
    figures, sizes = split_figures(sides), [sum(side) for side in sides]
    before = _information([passed + failed for passed, failed in zip(*sides, strict=True)])
    after = " − ".join(f"{sum(side)}/{division.rows} × {_information(side)}" for side in sides)
    drop = f"{bits(figures.entropy)} − {bits(max(figures.entropy - figures.gain, 0))}"
    ratio = [f"{bits(figures.gain)} / {form}" for form in (_information(sizes), bits(figures.split_info))]
    first = 0 if in_full else 1
    return [
        Step("gain", [f"{before} − {after}", drop][first:], bits(figures.gain)),
        Step("gain_ratio", ratio[first:], bits(figures.gain_ratio)),
    ]


def _number(weight: float) -> str:
    return f"{weight:.4f}".rstrip("0").rstrip(".") if weight >= 0.1 else f"{weight:.4g}"


def _information(weights: Sequence[float]) -> str:
    """I(4, 0) keeps its zero, as the textbooks do; among many classes, zeros are noise."""
    listed = weights if len(weights) <= FEW_CLASSES else [weight for weight in weights if weight]
    return f"I({', '.join(map(_number, listed[:MOST_ARGUMENTS]))}{', …' * (len(listed) > MOST_ARGUMENTS)})"


def _written_out(weights: Sequence[float]) -> list[str]:
    present = [weight for weight in weights if weight]
    if len(present) > MOST_TERMS:
        return [_information(present)]
    shares = [f"{_number(weight)}/{_number(sum(present))}" for weight in present]
    return [_information(present), "−" + " − ".join(f"{share} log₂({share})" for share in shares)]


def _penalty(penalty: float, weight: float) -> str:
    cost = penalty * weight
    if cost <= MOST_TRIALS_BITS and abs(2**cost - round(2**cost)) < 1e-3:
        return f"log₂({round(2**cost)}) / {_number(weight)}"
    return f"{_number(cost)} / {_number(weight)}"
