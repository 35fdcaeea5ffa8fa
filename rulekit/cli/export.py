"""`rulekit export`: a rule file as a Python module, an Excel workbook, PMML or DMN."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from rulekit.errors import OptionError

METHODS = {".py": "to_python", ".xlsx": "to_excel", ".pmml": "to_pmml", ".dmn": "to_dmn"}
ELSEWHERE = {".sql": "rulekit sql", ".html": "rulekit report"}


def command(
    rules: Annotated[Path, typer.Argument(metavar="RULES", help="A rule file, such as churn/rules.yaml.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Its suffix picks the format: .py, .xlsx, .pmml or .dmn.")
    ],
) -> None:
    """Write the rules as a Python module, an Excel table, PMML or DMN."""
    from rulekit.export.rulefile import load

    suffix = out.suffix.lower()
    if suffix not in METHODS:
        other = f" For {suffix}, use `{ELSEWHERE[suffix]}`." if suffix in ELSEWHERE else ""
        raise OptionError(f"--out must end in .py, .xlsx, .pmml or .dmn, and {out.name!r} does not.{other}")
    if out.exists() and out.samefile(rules):
        raise OptionError(f"--out would overwrite the rule file {rules}. Name another file.")
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        getattr(load(rules), METHODS[suffix])(out)
    for notice in notices:
        print(notice.message, file=sys.stderr)
    print(f"Wrote {out}", file=sys.stderr)
