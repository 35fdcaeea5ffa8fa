"""Class weights and costs, as a weight for each class and a loss for each mistake."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.infer import parse_value
from rulekit.errors import OptionError
from rulekit.model.columns import Column, Value, format_value
from rulekit.options import Options, is_number


class Steering(NamedTuple):
    """A row's weight is its own times `scales[class]`; predicting p for it then loses `losses[class, p]` of that.

    Costs go into the scales as far as they can, since the tree sees only weights. For a ranked list all goes
    into the losses, since it only moves the line between the outcomes.
    """

    scales: np.ndarray
    losses: np.ndarray

    @classmethod
    def of(cls, options: Options, target: Column, class_totals: np.ndarray) -> "Steering":
        n_classes = len(class_totals)
        scales, losses = class_scales(options.class_weight, target, class_totals), 1 - np.eye(n_classes)
        if options.costs is not None and n_classes > 1:
            costs = cost_matrix(options.costs, target)
            mean_costs = costs.sum(1) / (n_classes - 1)
            scales, losses = scales * mean_costs, costs / np.where(mean_costs > 0, mean_costs, 1)[:, None]
        if not (scales * class_totals).any():
            raise OptionError(
                "Every row has a weight of 0. Give some rows or classes a weight or cost above 0."
            )
        if options.style == "ranked":
            return cls(np.ones(n_classes), losses * (scales / scales.max())[:, None])
        return cls(scales, losses)


def positive_class(target: Column, totals: Sequence[int], wanted: Any) -> Value | None:
    """The class that was asked for, or else the rarer of two. In equal numbers it is the later: 1, or yes."""
    classes = target.categories or ()
    if wanted is not None:
        return classes[_position("positive", target, wanted)]
    present = [code for code in reversed(range(len(totals))) if totals[code]]
    return classes[min(present, key=totals.__getitem__)] if len(present) == 2 else None


def _position(option: str, target: Column, value: Any) -> int:
    try:
        return target.codes[parse_value(target, value)]
    except OptionError as error:
        raise OptionError(f"{option}: {error}") from None


def _amount(option: str, value: Any) -> float:
    if not is_number(value) or value < 0:
        raise OptionError(f"{option} needs numbers of 0 or more, not {value!r}.")
    return float(value)


def class_scales(class_weight: Any, target: Column, class_totals: np.ndarray) -> np.ndarray:
    scales = np.ones(len(class_totals))
    if isinstance(class_weight, Mapping | pd.Series):
        for value, weight in class_weight.items():
            scales[_position("class_weight", target, value)] = _amount("class_weight", weight)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        scales /= np.where(class_totals > 0, class_totals, 1)
    elif class_weight is not None:
        raise OptionError(f"class_weight must be 'balanced' or map classes to weights, not {class_weight!r}.")
    return scales


def cost_matrix(costs: Any, target: Column) -> np.ndarray:
    """[actual][predicted], less the cost of being right. A mistake that is not named costs 1."""
    classes = target.categories or ()
    matrix = 1 - np.eye(len(classes))
    for actual, predicted, cost in _cells(costs, classes):
        matrix[_position("costs", target, actual), _position("costs", target, predicted)] = _amount(
            "costs", cost
        )
    matrix -= matrix.diagonal().copy()[:, None]
    for actual, predicted in np.argwhere(matrix < 0):
        raise OptionError(
            f"costs: predicting {format_value(classes[predicted])!r} for {format_value(classes[actual])!r} "
            "costs less than being right. Give each mistake at least that cost."
        )
    return matrix


def _cells(costs: Any, classes: tuple) -> Iterator[tuple[Any, Any, Any]]:
    if isinstance(costs, pd.DataFrame):
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        for key, value in costs.items():
            if isinstance(value, Mapping):
                yield from ((key, predicted, cost) for predicted, cost in value.items())
            elif isinstance(key, tuple) and len(key) == 2:
                yield key[0], key[1], value
            else:
                raise OptionError(
                    f"costs must be {{actual: {{predicted: cost}}}}, but {key!r} maps to {value!r}."
                )
        return
    matrix = np.asarray(costs, object)
    if matrix.shape != (len(classes), len(classes)):
        raise OptionError(
            f"costs must be {{actual: {{predicted: cost}}}}, or a {len(classes)} x {len(classes)} matrix "
            f"in the order {', '.join(map(format_value, classes))}."
        )
    yield from ((classes[a], classes[p], cost) for (a, p), cost in np.ndenumerate(matrix))
