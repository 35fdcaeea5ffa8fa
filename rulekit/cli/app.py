"""The `rulekit` command. Command modules import the library inside their functions, to keep --help quick."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

from rulekit.errors import RulekitError
from rulekit.version import __version__

# Each is the function `command` in the module of its name, which may also have a class `Command` for its help.
COMMANDS = ("learn", "predict", "sql", "export", "verify", "report", "explain", "check", "diff")
ERROR_STATUS = 2  # 1 is for a check that ran and failed
NO_MEMORY = (
    "There is not enough memory. Use fewer rows or columns, or let an engine count them: "
    "learn with --db, or with --bound sample_rows=100000 for a CSV or Parquet file."
)


class _Stop:
    """Ctrl-C, or a scheduler's stop. Either unwinds, so that it leaves no scratch file and no running query."""

    number: int | None = None  # of the signal, once one has come

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._unwind)
                atexit.register(signal.signal, number, signal.SIG_DFL)
        sys.unraisablehook = self._swallowed

    def _unwind(self, number: int, _: Any) -> NoReturn:
        self.number = number
        raise KeyboardInterrupt

    def _swallowed(self, report: Any) -> None:
        """Python drops what is raised in a destructor or a callback from C, and compiling runs many of those."""
        if self.number is None:
            sys.__unraisablehook__(report)
        elif report.exc_type is KeyboardInterrupt:
            from threading import Timer

            again = Timer(0.02, signal.raise_signal, [self.number])
            again.daemon = True
            again.start()


def main(args: list[str] | None = None) -> None:
    stop = _Stop()
    try:
        if args is None:
            stop.listen()
            # Imports make many objects and no garbage. Collecting among them, and again at exit, takes 0.15 s.
            gc.set_threshold(200_000)
            atexit.register(gc.freeze)
        _run(sys.argv[1:] if args is None else args)
    except BaseException as error:
        if stop.number is not None:  # a library may have turned the interruption into any error
            signal.signal(stop.number, signal.SIG_DFL)
            sys.exit(128 + stop.number)
        if (message := _message(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(ERROR_STATUS)


def _message(error: BaseException) -> str | None:
    """None for what is no fault of the input or of the machine."""
    if isinstance(error, RulekitError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException":  # DuckDB's
        return NO_MEMORY
    if isinstance(error, OSError):
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        return f"{error.strerror or error}{where}"
    return None


def _run(args: list[str]) -> None:
    import typer

    def print_version(asked: bool) -> None:
        if asked:
            print(f"rulekit {__version__}")
            raise typer.Exit

    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Learn short IF-THEN rules from a table, run them in SQL, and explain them."""

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files that rulekit writes
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(root)
    for name in args[:1] if args and args[0] in COMMANDS else COMMANDS:
        module = import_module(f"rulekit.cli.{name}")
        app.command(name, cls=getattr(module, "Command", None))(module.command)
    app(args, prog_name="rulekit")
