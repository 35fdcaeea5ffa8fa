"""What the SQL's comments say of the rules."""

from rulekit.export.sql.dialect import Dialect
from rulekit.export.wording import bits, condition_evidence, count_text, value_text
from rulekit.model.ruleset import REMARKS, Condition, Rule, RuleSet


def heading(ruleset: RuleSet, dialect: Dialect) -> list[str]:
    rules = count_text(len(ruleset.rules), "rule")
    lines = [f"Dialect: {dialect.name} ({dialect.title}). {rules} for {ruleset.target.name}, by rulekit."]
    if len(ruleset.rules) > 1:
        lines.append(
            "No row matches two rules, so the busiest come first."
            if ruleset.exclusive
            else "The first rule that matches decides: keep them in this order."
        )
    if ruleset.rules and ruleset.gain is not None:
        lines.append(f"Information gain of the whole list: {bits(ruleset.gain)} bits.")
    # A loader would make 2.5 of 2.500, or 2001 of 01.02.24, and no query could tell afterwards.
    for column in ruleset.used_columns:
        notation = column.notation
        if notation.decimal == ",":
            lines.append(f"{column.name} has a decimal comma: load it as text, or tell the loader so.")
        elif notation.date_order:
            first = "day" if notation.date_order == "dmy" else "month"
            lines.append(f"{column.name} has the {first} first: load it as text, or tell the loader so.")
        if column.zoned and dialect.zoned_as_seconds:
            lines.append(f"In MariaDB, if {column.name} is a DATETIME, first SET time_zone = '+00:00'.")
    return lines


def about_rule(rule: Rule, gain: float | None = None) -> list[str]:
    """`gain` is what the rule adds to the list's."""
    parts = ["no figures, since the rules were edited"]
    if figures := rule.figures:
        expected = "" if figures.estimate is None else " (estimated for new rows)"
        parts = [
            f"{figures.hits:,} of {count_text(figures.rows, 'training row')}",
            f"confidence {figures.confidence:.3f}{expected}",
            f"lift {figures.lift:.2f}",
        ]
    if gain is not None:
        parts.append(f"adds {bits(gain)} bits")
    lines = [f"{rule.id} -> {value_text(rule.outcome)}: {', '.join(parts)}"]
    if rule.kept:
        lines.append("  kept: it was given, and not learned")
    if rule.fragile:
        lines.append(f"  fragile: found again in only {rule.stability:.2f} of the validation folds")
    return lines + [f"  {name}: {text.strip()}" for name in REMARKS if (text := getattr(rule, name))]


def about_condition(condition: Condition) -> str:
    """The threshold is not repeated here, so that it stands in one place."""
    return f"  {condition.column}: {condition_evidence(condition)}"
