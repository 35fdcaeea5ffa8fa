"""`rulekit report`: a rule file as one HTML page."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.inputs import reading_options
from rulekit.cli.sql import RuleFile
from rulekit.errors import OptionError

Title = Annotated[str | None, typer.Option(help="The report's heading.")]
Lang = Annotated[str, typer.Option(help="The report's language: en, or zh for Simplified Chinese.")]
Templates = Annotated[
    Path | None, typer.Option(help="A folder whose files replace the report's templates of the same name.")
]


@reading_options
def command(
    rules: RuleFile,
    out: Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")] = None,
    data: Annotated[Path | None, typer.Option(help="New rows, whose figures and verdict then lead.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="With --data: figures per month or category.")
    ] = None,
    title: Title = None,
    lang: Lang = "en",
    templates: Templates = None,
    dialect: Annotated[str, typer.Option(help="The dialect of the SQL in the report.")] = "postgres",
    table: Annotated[str | None, typer.Option(help="The table that the report's SQL selects from.")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write the report: one HTML file that works offline."""
    from rulekit.export.html import check_options, to_html
    from rulekit.export.rulefile import load

    for given in (rules, data):
        if out and given and out.exists() and given.exists() and out.samefile(given):
            raise OptionError(f"--out would overwrite {given}. Name another file.")
    if out and out.suffix.lower() not in ("", ".html", ".htm"):
        exported = out.suffix.lower() in (".xlsx", ".py", ".pmml", ".dmn")
        remedy = f"For {out.suffix}, use `rulekit export`." if exported else "End the name in .html."
        raise OptionError(f"The report is an HTML page, so --out cannot be {out.name}. {remedy}")
    check_options(lang, templates)
    ruleset, evaluation = load(rules), None
    if data is not None:
        from rulekit.analysis.batches import evaluate_file
        from rulekit.analysis.request import Request
        from rulekit.io.reader import Reading

        evaluation = evaluate_file(ruleset, data, Request.of(ruleset, {"by": by}), Reading(**reading))
    options: dict[str, Any] = {"title": title, "lang": lang, "templates": templates, "dialect": dialect}
    page = to_html(ruleset, out, data=evaluation, by=None if evaluation else by, table=table, **options)
    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(page.encode())  # the page says that it is UTF-8, whatever the terminal is
    else:
        print(f"Wrote {out}", file=sys.stderr)
