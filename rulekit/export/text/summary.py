"""What the printed rules say of the list as a whole: the opening above the rules, and the parts below them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len

from rulekit.export.text.layout import WIDTH, table_lines, wrapped
from rulekit.export.text.rates import Standing, ratio, weight_totals
from rulekit.export.text.scores import figures_label, validation_label
from rulekit.export.wording import bits, count_text, outcome_text, percent, positive_words, printable
from rulekit.model.information import entropy
from rulekit.model.ruleset import Rule, RuleSet

LATEST_PERIODS = 12
MOST_PERIOD_RULES = 12  # more would never fit on a line


def leads_with_rates(ruleset: RuleSet) -> bool:
    return ruleset.style in ("ranked", "policy") and ruleset.positive is not None and bool(ruleset.rules)


def opening_lines(ruleset: RuleSet, standings: Sequence[Standing | None]) -> list[str]:
    counted = all(rule.figures is not None for rule in ruleset.all_rules)
    if leads_with_rates(ruleset) and ruleset.style == "policy" and counted and any(ruleset.totals):
        paragraphs = list(_policy_opening(ruleset))
    else:
        paragraphs = list(_list_opening(ruleset, standings))
    if not counted:
        paragraphs.append("Rules that were edited, or that an edit affects, have no figures.")
    return [line for paragraph in paragraphs for line in wrapped(paragraph)]


def _list_opening(ruleset: RuleSet, standings: Sequence[Standing | None]) -> Iterator[str]:
    rules = count_text(len(ruleset.rules), "rule") if ruleset.rules else "No rules"
    positive = positive_words(ruleset)
    heading = f"{rules} for {printable(ruleset.target.name)}"
    if len(ruleset.rules) < 2:
        yield f"{heading}."
    elif ruleset.exclusive:
        yield f"{heading}. No row matches two."
    elif leads_with_rates(ruleset) and _is_falling(standings):
        yield f"{heading}, highest rate of {positive.noun} first. The first that matches decides."
    else:
        yield f"{heading}. The first that matches decides."
    if rows := sum(ruleset.totals):
        counts = f"Counts are of the {count_text(rows, figures_label(ruleset) + ' row')}"
        if ruleset.positive is not None:
            share = ruleset.totals[ruleset.target.codes[ruleset.positive]] / rows
            counts += f", {percent(share)} of them {positive.defined}"
        yield counts + ("." if leads_with_rates(ruleset) else "; ranges are 95% intervals.")
    if leads_with_rates(ruleset) and len({rule.outcome for rule in ruleset.all_rules}) == 1:
        yield (
            f"No rule changes the outcome: every row gets {outcome_text(ruleset.target, ruleset.default.outcome)}. "
            "To flag the rows with the highest rates, set budget (0.1 flags a tenth), or give costs or class_weight."
        )


def _is_falling(standings: Sequence[Standing | None]) -> bool:
    """An edit, or a count on other rows, may have undone the order that learning gave."""
    rates = [standing.rate for standing in standings if standing and standing.rate is not None]
    return None not in standings and all(above >= below for above, below in pairwise(rates))


def _policy_opening(ruleset: RuleSet) -> Iterator[str]:
    assert ruleset.positive is not None
    code, positive = ruleset.target.codes[ruleset.positive], positive_words(ruleset)
    flagging = [
        rule.figures for rule in ruleset.all_rules if rule.figures and rule.outcome == ruleset.positive
    ]
    flagged, caught = sum(f.rows for f in flagging), sum(f.counts[code] for f in flagging)
    rows, positives = sum(ruleset.totals), ruleset.totals[code]
    flag, catch = ("flags", "catches") if len(ruleset.rules) == 1 else ("flag", "catch")
    yield (
        f"{count_text(len(ruleset.rules), 'rule')} for {printable(ruleset.target.name)} {flag} "
        f"{percent(flagged / rows)} of the rows ({flagged:,} of {rows:,}) and {catch} "
        f"{percent(ratio(caught, positives))} of {positive.noun} ({caught:,} of {positives:,})."
    )
    yield (
        f"{percent(ratio(caught, flagged))} of the flagged rows are {positive.defined}, against "
        f"{percent(positives / rows)} of all {figures_label(ruleset)} rows."
    )
    if totals := weight_totals(ruleset):
        weights = [figures.weights for figures in flagging if figures.weights]
        shares = _policy_shares(
            sum(map(sum, weights)), sum(w[code] for w in weights), sum(totals), totals[code]
        )
        yield f"By weight: {shares}."
    if (unseen := ruleset.validation) and unseen.rows:
        predicted = [row[code] for row in unseen.confusion]
        shares = _policy_shares(sum(predicted), predicted[code], unseen.rows, unseen.totals[code])
        yield f"On unseen rows ({validation_label(unseen)}): {shares}."
    yield " ".join(_policy_terms(ruleset))


def _policy_shares(flagged: float, caught: float, rows: float, positives: float) -> str:
    return (
        f"{percent(ratio(flagged, rows))} flagged, {percent(ratio(caught, positives))} caught, "
        f"precision {percent(ratio(caught, flagged))}"
    )


def _policy_terms(ruleset: RuleSet) -> Iterator[str]:
    for option, label in (("budget", "The budget is"), ("min_precision", "The least precision asked for is")):
        if isinstance(share := ruleset.options.get(option), int | float):
            yield f"{label} {100 * share:g}%{' by weight' if weight_totals(ruleset) else ''}."
    if all(rule.outcome == ruleset.positive for rule in ruleset.rules):
        yield "Any rule flags a row, and the first that matches counts it."
    else:
        yield "The first rule that matches decides."


def trade_off_lines(ruleset: RuleSet) -> list[str]:
    if not ruleset.trade_off:
        return []
    rows = [["  budget", "flagged", "caught", "precision", "rules", "conditions", ""]]
    for line in ruleset.trade_off:
        shares = map(percent, (line.flagged, line.caught, line.precision if line.flagged else None))
        mark = "<- these rules" if line.budget == ruleset.options.get("budget") else ""
        rows.append([f"{100 * line.budget:.3g}%", *shares, f"{line.rules:,}", f"{line.conditions:,}", mark])
    by_weight = ", by weight" if weight_totals(ruleset) else ""
    return [f"The best rules for other budgets, on the training rows{by_weight}:", *table_lines(rows, left=0)]


def period_lines(ruleset: RuleSet) -> list[str]:
    """A line per period and a column per rule, for as many rules as fit."""
    if ruleset.periods is None or not ruleset.periods.groups:
        return []
    groups = ruleset.periods.groups[-LATEST_PERIODS:]
    columns = [
        [f"  {printable(ruleset.periods.column)}", *(f"  {printable(group.label)}" for group in groups)]
    ]
    used = max(map(cell_len, columns[0]))
    for at, rule in enumerate(ruleset.all_rules[:MOST_PERIOD_RULES]):
        column = [printable(rule.id), *(_period_cell(rule, group.counts[at], ruleset) for group in groups)]
        used += 2 + max(map(cell_len, column))
        if used > WIDTH and at:
            break
        columns.append(column)
    what = "share that is right" if ruleset.positive is None else f"rate of {positive_words(ruleset).noun}"
    title = f"Each rule's {what}, and its rows, by period"
    if len(groups) < len(ruleset.periods.groups):
        title += f" (the latest {len(groups)} of {len(ruleset.periods.groups):,})"
    lines = [f"{title}:", *table_lines(list(zip(*columns, strict=True)))]
    if left_out := len(ruleset.all_rules) - len(columns) + 1:
        lines.append(f"  The report has the other {count_text(left_out, 'rule')} too.")
    return lines


def _period_cell(rule: Rule, counts: Sequence[int], ruleset: RuleSet) -> str:
    code = ruleset.target.codes[rule.outcome if ruleset.positive is None else ruleset.positive]
    return f"{percent(counts[code] / sum(counts))} of {sum(counts):,}" if any(counts) else "no rows"


def closing_lines(ruleset: RuleSet, gains: Sequence[float] | None) -> list[str]:
    """The list's gain, and what the figures that have been shown mean."""
    sentences = []
    if gains:
        sentences.append(
            f"Together the rules gain {bits(sum(gains))} bits, of the {bits(entropy(ruleset.totals))} that "
            f"would tell {printable(ruleset.target.name)} for certain."
        )
    if any(condition.division for rule in ruleset.rules for condition in rule.conditions):
        sentences.append("A condition's gain is on the rows that reach its rule and pass the lines above it.")
    if any(rule.figures and rule.figures.estimate for rule in ruleset.all_rules):
        sentences.append("Confidence is an estimate of how often the outcome will be right on new rows.")
    if any(rule.stability is not None for rule in ruleset.rules):
        sentences.append("Stability is the share of the validation folds that found the rule again.")
    if ruleset.validation and ruleset.validation.agreement is not None:
        sentences.append(
            f"Of the rows that these rules or a fold's rules flag, {percent(ruleset.validation.agreement)} "
            "are flagged by both."
        )
    return [line for sentence in sentences for line in wrapped(sentence)]
