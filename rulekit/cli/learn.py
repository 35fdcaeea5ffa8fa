"""`rulekit learn`: a table in; rules, SQL and a report out."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulekit.cli.inputs import reading_options, tell
from rulekit.cli.learn_options import GroupedHelp, as_spelled, items, learning_options
from rulekit.cli.report import Lang, Templates, Title
from rulekit.cli.sql import pairs
from rulekit.database.connect.table import SqlTable
from rulekit.errors import OptionError, suggest
from rulekit.options import Options

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation
    from rulekit.model.ruleset import RuleSet

RULE_FILE, SQL_FILE, REPORT_FILE = "rules.yaml", "rules.sql", "report.html"
MAX_LISTED = 30  # columns of one type
TYPE_NAMES = {
    "text": "categories",
    "boolean": "true or false",
    "integer": "whole numbers",
    "number": "numbers",
    "date": "dates",
    "datetime": "times",
}

Command = GroupedHelp


@reading_options
@learning_options
def command(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet file, or - for standard input."),
    ] = None,
    *,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write rules.yaml, rules.sql and report.html here.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a rule file that was edited.")] = False,
    db: Annotated[str | None, typer.Option(metavar="URL", help="Learn inside this database.")] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The table to learn from with --db, and that rules.sql selects from."
        ),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="SQL", help="With --db: learn from this SELECT.")
    ] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=N", help="A bound on learning in an engine, such as cut_points=64."),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="The dialect of rules.sql: that of --db, or postgres.")
    ] = None,
    title: Title = None,
    lang: Lang = "en",
    templates: Templates = None,
    options: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Learn rules from a file or a database table, and validate them."""
    Options.of(options)
    if (file is None) == (db is None):
        raise OptionError("Give a file to learn from, or --db with --table or --query, but not both.")
    if query is not None and db is None:
        raise OptionError("--query needs --db.")

    from rulekit.api.learn import learn
    from rulekit.export.html import check_options
    from rulekit.export.rulefile import load
    from rulekit.export.sql.dialects import find_dialect
    from rulekit.export.text import rules_text
    from rulekit.io.files import write_whole

    check_options(lang, templates)
    find_dialect(dialect or "postgres")
    _check_folder(out, force)
    options |= {name: load(options[name]) for name in ("keep", "start") if name in options}
    with _progress() as progress:
        progress("Reading")
        excluded = options.get("exclude", [])
        unused = [*excluded, *(name for text in excluded for name in items(text))]
        data = _rows(file, db, table, query, _bounds(bound), reading | {"unused": unused})
        target, options = as_spelled(target, options, [str(name) for name in getattr(data, "columns", ())])
        if "test" in options:
            options["test"] = _test_on(options["test"], reading)
        rules = learn(data, target, progress=progress, **options)
        files = {}
        if out is not None:
            progress("Writing")
            dialect = dialect or (data.dialect_name if db else None) or "postgres"
            table = table or _table_name(file)
            report = rules.to_html(title=title, lang=lang, templates=templates, dialect=dialect, table=table)
            texts = {
                RULE_FILE: rules.to_yaml(),
                SQL_FILE: rules.to_sql(dialect, table=table),
                REPORT_FILE: report,
            }
            files = {out / name: text for name, text in texts.items()}
            _check_folder(out, force)
            write_whole(files)

    print(*_summary(rules), "", rules_text(rules, notices=False), sep="\n")
    if files:
        print(f"\nWrote {', '.join(map(str, files))}")
    sys.stdout.flush()
    for notice in rules.notices:
        tell(notice)
    if not files:
        print("Add --out FOLDER to write the rule file, the SQL and the report.", file=sys.stderr)


def _check_folder(out: Path | None, force: bool) -> None:
    from rulekit.export.rulefile import is_edited

    if out is not None and out.exists() and not out.is_dir():
        raise OptionError(f"--out takes a folder, and {out} is a file.")
    if out is not None and not force and (out / RULE_FILE).exists() and is_edited(out / RULE_FILE):
        raise OptionError(
            f"{out / RULE_FILE} has been edited since it was learned. "
            "Name another folder in --out, or add --force to overwrite it."
        )


def _table_name(file: Path | None) -> str:
    """What rules.sql selects from unless told: a table named after the file."""
    stem = "" if file is None else re.sub(r"\W+", "_", file.name.partition(".")[0]).strip("_").lower()
    return stem if stem[:1].isalpha() else "your_table"


def _bounds(given: list[str] | None) -> dict[str, int]:
    bounds = {name.replace("-", "_"): value for name, value in pairs("--bound", given).items()}
    known = [field.name for field in fields(SqlTable) if isinstance(field.default, int)]
    for name, value in bounds.items():
        if name not in known:
            raise OptionError(f"--bound cannot set {name!r}. {suggest(name, known)}")
        if not value.isdecimal():
            raise OptionError(f"--bound {name} takes a whole number, not {value!r}.")
    return {name: int(value) for name, value in bounds.items()}


def _rows(
    file: Path | None,
    db: str | None,
    table: str | None,
    query: str | None,
    bounds: dict[str, int],
    reading: dict[str, Any],
) -> Any:
    from rulekit.io.read import read_table

    if file is None:
        return SqlTable(db, table, query=query, **bounds)
    from rulekit.database.connect.embedded import too_large

    if bounds or too_large(file):
        return SqlTable.from_file(file, reading, **bounds)
    return read_table(file, **reading)


def _test_on(file: Path, reading: dict[str, Any]) -> Callable[["RuleSet"], "Evaluation"]:
    from rulekit.analysis.batches import evaluate_file
    from rulekit.analysis.request import Request
    from rulekit.io.options import Reading

    file.stat()
    return lambda rules: evaluate_file(rules, file, Request(), Reading.of(reading))


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda stage: status.update(Text(stage))


def _summary(rules: "RuleSet") -> Iterator[str]:
    from rulekit.export.wording import count_text, printable, value_text

    def listed(items: list[str]) -> str:
        more = f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
        return ", ".join(items[:MAX_LISTED]) + more

    rows = [
        (
            "target",
            f"{printable(rules.target.name)}: "
            + listed([f"{value_text(c)} {n:,}" for c, n in zip(rules.classes, rules.totals, strict=True)]),
        )
    ]
    by_type: dict[str, list[str]] = {name: [] for name in TYPE_NAMES.values()}
    for column in rules.columns:
        coded = column.categories is not None and column.type != "boolean"
        by_type[TYPE_NAMES["text" if coded else column.type]].append(printable(column.name))
    rows += [(kind, listed(names)) for kind, names in by_type.items() if names]
    yield f"Learned from {count_text(sum(rules.totals), 'row')} and {count_text(len(rules.columns), 'column')}."
    yield from (f"  {kind:<14} {text}" for kind, text in rows)
