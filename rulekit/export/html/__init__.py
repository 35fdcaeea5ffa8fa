"""The report: one offline HTML file made from the rule set alone. Python computes; templates present."""

from os import PathLike
from typing import Any

from markupsafe import Markup

from rulekit.export.html import about, case, finding, picture, quality, rules, splits, tree
from rulekit.export.html.classes import Classes
from rulekit.export.html.samples import samples_of
from rulekit.export.html.templates import Templates
from rulekit.export.html.wording import Words
from rulekit.model.evidence import Tree
from rulekit.model.ruleset import RuleSet

NOTEBOOK_RULES = 50
# The size that the page keeps to by shortening the evidence of its minor splits.
PAGE_BYTES, BYTES_PER_RULE, FREE_RULES = 285_000, 2_500, 20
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
    dialect: str = "postgres",
    table: str | None = None,
) -> str:
    """The report's text, also written to `path` if one is given.

    title      the heading; by default it names the target
    lang       "en", "zh", or a language that `templates` supplies
    templates  a folder whose files replace the built-in ones of the same name
    data       new rows, whose figures are shown beside the others
    dialect, table   for the SQL, as in `to_sql`
    """
    source = Templates(templates)
    words, classes = Words(source, lang), Classes(ruleset.target, ruleset.positive)
    samples = samples_of(ruleset, data)
    extra_rules = max(0, len(ruleset.rules) - FREE_RULES)
    shared = {"t": words, "lang": lang, "classes": classes, "ruleset": ruleset}
    drawing = tree.view(ruleset, words, classes)
    page = source.render(
        "report.html",
        **shared,
        title=words.name(title)
        if title
        else words.text("page.title", target=words.name(ruleset.target.name)),
        finding=finding.view(ruleset, samples, words, classes),
        rules=rules.view(ruleset, samples, words, classes),
        tree=drawing,
        evidence=_EVIDENCE_SLOT,
        case=case.view(ruleset, words, classes),
        quality=quality.view(ruleset, samples, words, classes),
        about=about.view(ruleset, samples, words, dialect, table, extra_rules),
    )
    room = PAGE_BYTES + BYTES_PER_RULE * extra_rules - len(page.encode())
    evidence = splits.view(
        ruleset,
        drawing["splits"],
        words,
        classes,
        room,
        lambda card: source.render("split.html", **shared, split=card),
    )
    page = page.replace(_EVIDENCE_SLOT, source.render("splits.html", **shared, splits=evidence))
    if path is not None:
        from rulekit.io.files import write_whole

        write_whole({path: page})
    return page


def notebook_html(ruleset: RuleSet) -> str:
    """The finding and the rules, with no script and with styles that stay inside the cell."""
    source = Templates(None)
    words, classes = Words(source, "en"), Classes(ruleset.target, ruleset.positive)
    samples = samples_of(ruleset, None)
    return source.render(
        "notebook.html",
        t=words,
        classes=classes,
        ruleset=ruleset,
        finding=finding.view(ruleset, samples, words, classes, linked=False),
        rules=rules.view(ruleset, samples, words, classes, linked=False, limit=NOTEBOOK_RULES),
    )


def tree_svg(drawn: Tree) -> str:
    """The whole tree as a picture that needs no stylesheet."""
    source = Templates(None)
    labels = drawn.target.categories or ()
    rarer = labels[drawn.counts[1] < drawn.counts[0]] if len(labels) == 2 else None  # as a report colours it
    words, classes = Words(source, "en"), Classes(drawn.target, rarer)
    return source.render("tree.svg", t=words, classes=classes, picture=picture.view(drawn, words, classes))
