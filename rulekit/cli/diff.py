"""`rulekit diff`: what changed between two rule files."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.check import AsJson
from rulekit.cli.inputs import reading_options


@reading_options
def command(
    old: Annotated[Path, typer.Argument(help="The earlier rule file.")],
    new: Annotated[Path, typer.Argument(help="The later one.")],
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="Count its rows that change outcome.")
    ] = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what changed between two rule files, and how many rows it matters to."""
    from rulekit.analysis.compare import diff_batches
    from rulekit.export.rulefile import load
    from rulekit.io.options import Reading
    from rulekit.io.reader import Reader

    rulesets = load(old), load(new)
    # The rows are read once for each rule file: a pipe is kept in memory, and each notice is told once.
    piped = None
    if data == "-" or (data is not None and Path(data).is_fifo()):
        piped = sys.stdin.buffer.read() if data == "-" else Path(data).read_bytes()
    tell = cache(reading["notify"])
    options = replace(Reading.of(reading), notify=lambda notice: tell(str(notice)))

    def read(columns: Sequence[Any]) -> Iterator[Any]:
        with Reader(str(data) if piped is None else BytesIO(piped), options, columns) as reader:
            yield from (frame for frame, _ in reader.batches(whole=False))

    changes = diff_batches(*rulesets, None if data is None else read)
    print(json.dumps(changes.to_dict(), indent=2) if as_json else changes)
