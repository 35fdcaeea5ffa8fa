"""Rules from rows, wherever they are, validated if asked."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.analysis.evaluate import Evaluation
from rulekit.learning.guards import advice, own_times, unnamed_periods
from rulekit.learning.induce import Progress, induce
from rulekit.learning.privacy import without_rare_values
from rulekit.learning.search.sampling import class_design_effect
from rulekit.learning.source import Source
from rulekit.learning.steering import class_scales, cost_matrix
from rulekit.learning.validation.data import Data
from rulekit.learning.validation.periods import UNDATED
from rulekit.learning.validation.plans import Plan, held_out, plan_for
from rulekit.learning.validation.stability import Likeness
from rulekit.learning.validation.trials import Trial, pooled, with_held_out, with_tested
from rulekit.model.columns import Column, format_value
from rulekit.model.figures import Breakdown, Group
from rulekit.model.metrics import Validation
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice
from rulekit.options import Options

Evaluate = Callable[[RuleSet, Any], Evaluation]


def learn_from(data: Data, options: Options, progress: Progress, evaluate: Evaluate) -> RuleSet:
    options = options.for_classes(int(np.count_nonzero(data.totals)))
    if options.above is not None and options.positive is None:
        options = replace(options, positive=True)
    plan = plan_for(data, options)
    learned, held = (data, None) if options.holdout is None else held_out(data, options)

    source = learned.source(options)
    source.one_sided = own_times(source.vectors, options)
    rules = induce(source, options, progress)
    rules = replace(rules, options=_recorded(options, rules.target))
    if held is not None:
        rules = with_held_out(rules, held.count(rules))
    elif options.test is not None:
        rules = with_tested(rules, evaluate(rules, options.test))
    elif plan is not None:
        rules = _validated(rules, source, data, plan, options, progress)

    notices = [
        *rules.notices,
        *advice(rules, source.vectors, options),
        *unnamed_periods(rules, source.one_sided),
    ]
    if data.together and data.together.notice:
        notices.append(data.together.notice)
    is_divided_here = rules.validation and options.test is None and not isinstance(options.cv, list)
    if data.together and rules.validation and is_divided_here:
        effect = _design_effect(source, data, rules.validation, by_time=bool(plan and plan.cuts))
        validation = replace(rules.validation, together=data.together.column, design_effect=effect)
        rules = replace(rules, validation=validation)
    if data.periods is not None:
        rules = replace(rules, periods=_by_period(rules, data))
        if is_divided_here:
            [first, *_] = plan.cuts if plan else data.periods.cuts([1 - float(options.holdout or 0)])
            notices.append(Notice("latest", data.periods.column, {"first": data.periods.labels[first]}))
    rules = replace(rules, notices=tuple(notices))
    return without_rare_values(rules, source.vectors, None)


def _validated(
    rules: RuleSet, source: Source, data: Data, plan: Plan, options: Options, progress: Progress
) -> RuleSet:
    """The rules, with the scores and the stability of the whole procedure run again on parts of the rows."""
    options = replace(options, positive=rules.positive)  # the rarer class of a part may be the other one
    likeness, trials = Likeness(rules, source.vectors, len(source.rows)), []
    for number, (learned, scored) in enumerate(plan.parts(data, options.seed), 1):
        progress(f"Validating on fold {number} of {plan.trials}" if plan.trials > 1 else "Validating")
        if not len(learned) or not len(scored):
            continue
        part = learned.source(options)
        part.one_sided = source.one_sided
        again = induce(part, options, lambda stage: None, brief=True)
        trials.append(Trial(again, scored.count(again).rows))
        likeness.add(again)
    if not trials:
        return replace(rules, notices=(*rules.notices, Notice("not_validated")))
    validation = replace(pooled(trials, plan.method), agreement=likeness.agreement)
    return replace(likeness.with_stability(), validation=validation)


def _design_effect(source: Source, data: Data, validation: Validation, by_time: bool) -> float:
    """That of the scored rows. It grows with a group's rows, of which a sample has some, and the latest periods few."""
    effect = class_design_effect(source.rows)
    if data.together and data.together.column is not None:
        effect = 1 + (effect - 1) * sum(source.totals) / len(source.rows)
        effect *= validation.rows / len(data) if by_time else 1
    return max(round(effect, 3), 1.0)


def _by_period(rules: RuleSet, data: Data) -> Breakdown:
    assert data.periods is not None
    counted = zip((*data.periods.labels, UNDATED), data.count_by_period(rules), strict=True)
    groups = (Group(label, tuple(map(tuple, counts.tolist()))) for label, counts in counted if counts.any())
    return Breakdown(data.periods.column, tuple(groups))


def _recorded(options: Options, target: Column) -> dict[str, Any]:
    """The options as plain values for the rule file, without any rows that they hold."""
    classes = [format_value(value) for value in target.categories or ()]
    values = {option.name: getattr(options, option.name) for option in fields(options)} | {"test": None}
    for name in ("weights", "frequency"):
        if values[name] is not None and not options.columns_in(name):
            values[name] = True
    if isinstance(options.cv, list):
        values["cv"] = len(options.cv)
    for name in ("keep", "start"):
        if (given := getattr(options, name)) is not None:
            count = len(given.rules)
            values[name] = f"{count} rule" if count == 1 else f"{count} rules"
    if options.class_weight is not None and not isinstance(options.class_weight, str):
        scales = class_scales(options.class_weight, target, np.ones(len(classes)))
        values["class_weight"] = dict(zip(classes, scales, strict=True))
    if options.costs is not None:
        rows = zip(classes, cost_matrix(options.costs, target), strict=True)
        values["costs"] = {actual: dict(zip(classes, costs, strict=True)) for actual, costs in rows}
    plain = {name: _plain(value) for name, value in values.items() if value is not None}
    return {name: value for name, value in plain.items() if value not in ([], {})}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [
            _plain(item) for item in (sorted(value, key=str) if isinstance(value, set | frozenset) else value)
        ]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)
