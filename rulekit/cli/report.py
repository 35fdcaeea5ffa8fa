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
    data: Annotated[Path | None, typer.Option(help="New rows, whose figures are added.")] = None,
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
    check_options(lang, templates)
    ruleset, frame = load(rules), None
    if data is not None:
        from rulekit.io.read import read_for

        frame = read_for(data, ruleset.used_columns, optional=[ruleset.target], **reading)
    page = to_html(
        ruleset, out, title=title, lang=lang, templates=templates, data=frame, dialect=dialect, table=table
    )
    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(page.encode())  # the page says that it is UTF-8, whatever the terminal is
    else:
        print(f"Wrote {out}", file=sys.stderr)
