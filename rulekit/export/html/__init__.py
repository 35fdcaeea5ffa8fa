"""The report: one offline HTML file made from the rule set alone. Python computes; templates present."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from rulekit.errors import OptionError
from rulekit.export.html import (
    about,
    breakdown,
    case,
    check,
    finding,
    line,
    picture,
    quality,
    rules,
    splits,
    tree,
    ways,
)
from rulekit.export.html.classes import Classes
from rulekit.export.html.context import Context, Detail
from rulekit.export.html.samples import samples_of
from rulekit.export.html.templates import Templates
from rulekit.export.html.wording import Words
from rulekit.model.evidence import Tree
from rulekit.model.ruleset import RuleSet

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation

NOTEBOOK_RULES = 50
# The page keeps to this size by shortening the evidence of its minor splits, and then by less and less detail.
PAGE_BYTES, BYTES_PER_RULE, FREE_RULES = 298_000, 15_000, 20
FRAME_BYTES = 5_000  # for the section around the splits' cards, and a last card that is larger than usual
DETAILS = (
    Detail(),
    Detail(tree_nodes=80, listed_values=40),
    Detail(tree_nodes=20, all_code=False, listed_values=12, working=False),
    Detail(tree_nodes=20, all_code=False, listed_values=12, working=False, ways=5),
)
# Users' text cannot hold this: its control characters are spelled out.
_EVIDENCE_SLOT = Markup("\0evidence\0")

Folder = str | PathLike[str] | None


def check_options(lang: str, templates: Folder) -> None:
    """Refuse a language or a template folder that no report could use, before any long work."""
    Words(Templates(templates), lang)


def to_html(
    ruleset: RuleSet,
    path: str | PathLike[str] | None = None,
    *,
    title: str | None = None,
    lang: str = "en",
    templates: Folder = None,
    data: Any = None,
    by: str | None = None,
    dialect: str = "postgres",
    table: str | None = None,
) -> str:
    """The report's text, also written to `path` if one is given.

    title      the heading; by default it names the target
    lang       "en", "zh", or a language that `templates` supplies
    templates  a folder whose files replace the built-in ones of the same name
    data       new rows, or the result of `evaluate` on them: their figures then lead
    by         a column of `data`, to show its figures per month or category
    dialect, table   for the SQL, as in `to_sql`
    """
    source = Templates(templates)
    context = _context(ruleset, Words(source, lang), _evaluation(ruleset, data, by))
    heading = context.words.name(title) if title else context.words.text("page.title", target=context.target)
    limit = PAGE_BYTES + BYTES_PER_RULE * _extra_rules(ruleset)
    for detail in DETAILS:
        page = _page(source, replace(context, detail=detail), heading, lang, dialect, table)
        if len(page.encode()) <= limit:
            break
    if path is not None:
        from rulekit.io.files import write_whole

        write_whole({path: page})
    return page


def _page(source: Templates, context: Context, title: str, lang: str, dialect: str, table: str | None) -> str:
    shared = {"t": context.words, "lang": lang, "classes": context.classes, "ruleset": context.ruleset}
    extra_rules = _extra_rules(context.ruleset)
    drawing, choice, verdict = tree.view(context, extra_rules), line.view(context), check.view(context)
    checked = verdict["marks"] if verdict else {}
    page = source.render(
        "report.html",
        **shared,
        title=title,
        check=verdict,
        finding=finding.view(context, checked),
        rules=rules.view(context, checked),
        line=choice,
        breakdowns=breakdown.views(context),
        ways=ways.view(context),
        tree=drawing,
        evidence=_EVIDENCE_SLOT,
        case=case.view(context),
        quality=quality.view(context, with_gains=choice is None),
        about=about.view(context, dialect, table, extra_rules),
    )

    def card(name: str, split: dict[str, Any]) -> str:
        return source.render(name, **shared, split=split)

    room = PAGE_BYTES - FRAME_BYTES - len(page.encode())
    evidence = splits.view(context, drawing["splits"], room, extra_rules, card)
    return page.replace(_EVIDENCE_SLOT, source.render("splits.html", **shared, splits=evidence))


def _extra_rules(ruleset: RuleSet) -> int:
    return max(0, len(ruleset.rules) - FREE_RULES)


def _evaluation(ruleset: RuleSet, data: Any, by: str | None) -> "Evaluation | None":
    if data is None:
        if by is not None:
            raise OptionError("by groups the new rows, so it needs data (--data).")
        return None
    from rulekit.analysis.evaluate import Evaluation

    if not isinstance(data, Evaluation):
        return ruleset.evaluate(data, by=by)
    if by is not None:
        raise OptionError("data is an evaluation already. Give by to evaluate, and not to to_html.")
    if data.ruleset.all_rules != ruleset.all_rules:
        raise OptionError("data is an evaluation of other rules. Give the rows, or these rules' evaluation.")
    return data


def _context(ruleset: RuleSet, words: Words, evaluation: "Evaluation | None", linked: bool = True) -> Context:
    classes = Classes(ruleset.target, ruleset.positive, words)
    return Context(ruleset, samples_of(ruleset, evaluation), words, classes, linked)


def notebook_html(ruleset: RuleSet) -> str:
    """The finding and the rules, with no script and with styles that stay inside the cell."""
    source = Templates(None)
    context = _context(ruleset, Words(source, "en"), None, linked=False)
    return source.render(
        "notebook.html",
        t=context.words,
        classes=context.classes,
        ruleset=ruleset,
        finding=finding.view(context, {}),
        rules=rules.view(context, {}, limit=NOTEBOOK_RULES),
    )


def tree_svg(drawn: Tree) -> str:
    """The whole tree as a picture that needs no stylesheet."""
    source = Templates(None)
    labels = drawn.target.categories or ()
    rarer = labels[drawn.counts[1] < drawn.counts[0]] if len(labels) == 2 else None  # as a report colours it
    words = Words(source, "en")
    classes = Classes(drawn.target, rarer, words)
    return source.render("tree.svg", t=words, classes=classes, picture=picture.view(drawn, words, classes))
