"""The `rulekit` command. Command modules import the library inside their functions, to keep --help quick."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from rulekit.errors import RulekitError
from rulekit.version import __version__

# Each is the function `command` in the module of its name, which may also have a class `Command` for its help.
COMMANDS = ("learn", "predict", "sql", "verify", "report", "explain", "check", "diff")
ERROR_STATUS = 2  # 1 is for a check that ran and failed


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rulekit {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learn short IF-THEN rules from a table, run them in SQL, and explain them."""


def main(args: list[str] | None = None) -> None:
    if args is None:
        args = sys.argv[1:]
        # Imports make many objects and no garbage. Collecting among them, and again at exit, takes 0.15 s.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # Unwind as for Ctrl-C, so that a scheduler's stop leaves no scratch file and no running query.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files that rulekit writes
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name in args[:1] if args and args[0] in COMMANDS else COMMANDS:
        module = import_module(f"rulekit.cli.{name}")
        app.command(name, cls=getattr(module, "Command", None))(module.command)
    try:
        app(args, prog_name="rulekit")
    except RulekitError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(ERROR_STATUS)
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        print(f"Error: {error.strerror or error}{where}", file=sys.stderr)
        sys.exit(ERROR_STATUS)
