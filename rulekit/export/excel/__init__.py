"""A rule set as a workbook: a decision table, and the evidence for each of its conditions."""

from collections.abc import Callable, Sequence
from io import BytesIO
from itertools import accumulate
from os import PathLike

from xlsxwriter import Workbook

from rulekit.export.excel.sheet import AMOUNT, BITS, COUNT, PERCENT, TEXT, TIMES, Band, Cell, Field, Sheet
from rulekit.export.portable import by_column, columns_as_tested, marks, remarks
from rulekit.export.wording import (
    bits,
    clause_text,
    is_for_flagging,
    percent,
    positive_text,
    printable,
    split_remarks,
    weighs_classes,
)
from rulekit.io.files import write_whole
from rulekit.model.columns import Column, format_value
from rulekit.model.evidence import Split
from rulekit.model.figures import Figures
from rulekit.model.metrics import Scores
from rulekit.model.ruleset import Condition, RuleSet, clauses
from rulekit.version import __version__

GREY, BLUE, GREEN = ("#4A5563", "#ECEEF1"), ("#1F5A96", "#E1ECF7"), ("#22704A", "#E0F1E7")
RULE, IF, THEN = Band("", *GREY), Band("IF", *BLUE, marks_cells=True), Band("THEN", *GREEN)
COUNTED = Band("The rows that it decides", *GREY)


def to_excel(ruleset: RuleSet, path: str | PathLike[str]) -> None:
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"comments": f"Written by rulekit {__version__}"})
        _decision_table(Sheet(book, "Rules"), ruleset)
        _evidence(Sheet(book, "Evidence"), ruleset)
    write_whole({path: content.getvalue()})


def _decision_table(sheet: Sheet, ruleset: RuleSet) -> None:
    rules, texts = ruleset.all_rules, remarks(ruleset)
    fields = [Field(RULE, "Rule", [rule.id for rule in rules])]
    fields += [Field(RULE, "Name", texts["name"])] if "name" in texts else []
    tested = [by_column(rule) for rule in rules]
    for column in columns_as_tested(ruleset):
        fields.append(Field(IF, column.name, [_entry(own.get(column.name, ()), column) for own in tested]))
    fields.append(Field(THEN, _target_text(ruleset), [format_value(rule.outcome) for rule in rules]))
    fields += [Field(THEN, "Action", texts["action"])] if "action" in texts else []
    fields.append(Field(THEN, "Confidence", [rule.confidence for rule in rules], PERCENT))
    fields += _figures(ruleset)
    if any(cautions := ["; ".join(marks(rule)) for rule in rules]):
        fields.append(Field(COUNTED, "Remarks", cautions))
    fields += [Field(COUNTED, "Note", texts["note"])] if "note" in texts else []

    order = "The rule" if ruleset.exclusive else "Read from the top. The first rule"
    sheet.title(
        f"Rules for {printable(_target_text(ruleset))}",
        f"{order} whose conditions all hold decides, and the default decides all other cases.",
        "An empty cell allows any value. A missing value meets a condition only where the condition says so.",
        *_about_the_figures(ruleset),
    )
    sheet.table(fields)


def _target_text(ruleset: RuleSet) -> str:
    target = ruleset.target
    return target.name if target.above is None else f"{target.name} > {format_value(target.above)}"


def _entry(conditions: Sequence[Condition], column: Column) -> str:
    """A rule's conditions on a column, without the name that heads the column."""
    name = printable(column.name)
    phrases = (clause_text(group, column, units=True) for group in clauses(conditions))
    return " AND ".join(phrase.removeprefix(f"{name} ").removeprefix("is ") for phrase in phrases)


def _about_the_figures(ruleset: RuleSet) -> list[str]:
    sentences = [f"Counted on {sum(ruleset.totals):,} rows."]
    if (scores := ruleset.validation) is not None:
        sentences.append(f"On rows left out of learning, {_achieved(ruleset, scores)}.")
    legend = (
        "Confidence is how often the outcome should be right. Lift is a rule's rate over that of all rows."
    )
    if ruleset.style in ("ranked", "policy"):
        legend += f" Caught so far is the share of all {positive_text(ruleset)} in this rule and those above."
    return [legend, " ".join(sentences)]


def _achieved(ruleset: RuleSet, scores: Scores) -> str:
    """The figure that the rules were learned for. Rules that flag a rare class are seldom the most accurate."""
    if ruleset.positive is not None and is_for_flagging(ruleset):
        code = ruleset.target.codes[ruleset.positive]
        flagged = _ratio(sum(predicted[code] for predicted in scores.confusion), scores.rows)
        return f"flagging {percent(flagged)} caught {percent(scores.recall[code])} of all {positive_text(ruleset)}"
    if ruleset.style == "ranked" and scores.auc is not None:
        return f"the AUC was {scores.auc:.3f}, where 0.5 is luck and 1 is a perfect ranking"
    if weighs_classes(ruleset):
        return f"{percent(scores.balanced_accuracy)} of a class was found on average"
    return (
        f"{percent(scores.accuracy)} of the outcomes were right, against {percent(scores.baseline)} for always "
        "giving the commonest"
    )


def _figures(ruleset: RuleSet) -> list[Field]:
    """A rule whose figures an edit has made untrue has empty cells."""
    counted = [rule.figures for rule in ruleset.all_rules]

    def field(heading: str, shown_as: str, figure: Callable[[Figures], Cell]) -> Field:
        return Field(COUNTED, heading, [None if own is None else figure(own) for own in counted], shown_as)

    fields = [field("Rows", COUNT, lambda own: own.rows), field("Rows right", COUNT, lambda own: own.hits)]
    if ruleset.positive is None or not ruleset.totals[code := ruleset.target.codes[ruleset.positive]]:
        fields.append(field("Lift", TIMES, lambda own: own.lift))
    else:
        positive, rows, positives = positive_text(ruleset), sum(ruleset.totals), ruleset.totals[code]
        rate = field(f"Rate of {positive}", PERCENT, lambda own: _ratio(own.counts[code], own.rows))
        lift = field("Lift", TIMES, lambda own: _ratio(own.counts[code] * rows, own.rows * positives))
        fields += [rate, lift]
        if ruleset.style in ("ranked", "policy") and None not in counted:
            reached = accumulate(own.rows for own in counted if own)
            caught = accumulate(own.counts[code] for own in counted if own)
            fields.append(Field(COUNTED, "Rows so far", [count / rows for count in reached], PERCENT))
            fields.append(Field(COUNTED, "Caught so far", [count / positives for count in caught], PERCENT))
    amounts = [{amount.column: amount for amount in own.amounts} if own else {} for own in counted]
    for name in dict.fromkeys(name for own in amounts for name in own):
        totals = [own[name].total if name in own else None for own in amounts]
        means = [own[name].mean if name in own else None for own in amounts]
        fields += [
            Field(COUNTED, f"Total {name}", totals, AMOUNT),
            Field(COUNTED, f"Mean {name}", means, AMOUNT),
        ]
    if ruleset.gains:
        fields.append(Field(COUNTED, "Gain added", [*ruleset.gains, None], BITS))
    return fields


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _evidence(sheet: Sheet, ruleset: RuleSet) -> None:
    cited = [(rule, condition) for rule in ruleset.rules for condition in rule.conditions]
    conditions = [condition for _, condition in cited]
    own, found = Band("Its own figures", *BLUE), Band("The tree's split that found it", *GREEN)

    def of_splits(heading: str, shown_as: str, figure: Callable[[Split], Cell]) -> Field:
        return Field(
            found, heading, [figure(each.split) if each.split else None for each in conditions], shown_as
        )

    whole = "" if ruleset.gain is None else f" All the rules together gain {bits(ruleset.gain)} bits."
    sheet.title(
        "The evidence for each condition",
        "A condition divides the rows that reach its rule and meet the conditions before it."
        if not ruleset.exclusive
        else "A condition is a branch of a split of the tree, and has the figures of that split.",
        f"Its gain is how much that tells about the outcome, in bits: 0 is nothing.{whole}",
        "The gain ratio is the gain divided by the information in the division itself.",
    )
    sheet.table(
        [
            Field(RULE, "Rule", [rule.id for rule, _ in cited]),
            Field(
                RULE,
                "Condition",
                [clause_text([c], ruleset.by_name[c.column], units=True) for c in conditions],
            ),
            Field(own, "Rows", [condition.rows for condition in conditions], COUNT),
            Field(own, "Gain", [condition.gain for condition in conditions], BITS),
            Field(own, "Gain ratio", [condition.gain_ratio for condition in conditions], BITS),
            of_splits("Split", "0", lambda split: split.id),
            of_splits("Rows", COUNT, lambda split: split.rows),
            of_splits("Gain", BITS, lambda split: split.gain),
            of_splits("Gain ratio", BITS, lambda split: split.gain_ratio),
            Field(found, "Remarks", [_origin(condition) for condition in conditions], TEXT),
        ]
    )


def _origin(condition: Condition) -> str:
    split = condition.split
    if split is None:
        return "written by hand" if condition.origin == "written" else ""
    chosen = [f"chosen by {split.decided_by.replace('_', ' ')}"] if split.origin in ("best", "raised") else []
    moved = ["the rule adjusts its test"] if condition.origin == "moved" else []
    return ", ".join([*chosen, *split_remarks(split), *moved])
