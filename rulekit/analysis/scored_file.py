"""Scoring a file of any size: its rows pass through in batches, each with its result added."""

import gzip
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from rulekit.analysis.frames import results
from rulekit.data.conform import conform, new_categories, new_category_notices
from rulekit.data.spellings import match_names
from rulekit.errors import OptionError
from rulekit.io.files import replacing
from rulekit.io.opening import FileLike
from rulekit.io.reader import Reader, Reading
from rulekit.io.write import Batch, CsvWriter
from rulekit.model.columns import Value
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide
from rulekit.notices import Notice, Notify

_DELIMITED = ("", ".csv", ".tsv", ".txt", ".gz")
_TYPED = (".parquet", ".xlsx")
_MAX_COUNTED = 1000  # new categories of a column that are told apart


def score_file(
    ruleset: RuleSet, source: FileLike, out: Path | IO[bytes], verbatim: bool = False, **options: Any
) -> None:
    """Write the file's rows with the columns of `apply` added. A path's extension sets the format."""
    name = Path(out.name.lower() if isinstance(out, Path) else "")
    if name.suffix not in (*_DELIMITED, *_TYPED):
        raise OptionError(f"Cannot write {out}. End the name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    reading = Reading(**options)
    with ExitStack() as stack:
        # Entered first, so that the input is closed by the time that the output replaces it.
        target = stack.enter_context(replacing(out)) if isinstance(out, Path) else out
        reader = stack.enter_context(Reader(source, reading, ruleset.used_columns))
        added = results(ruleset).rename(columns=lambda column: _free_name(column, reader.file.names))
        batches = _decided(ruleset, reader, reading.notify)
        if name.suffix in _TYPED:
            from rulekit.io.write_typed import write_typed

            words = [column.name for column in (*ruleset.columns, ruleset.target) if column.type == "text"]
            text = set(match_names(words, reader.file.names).values())
            write_typed(cast(Path, target), name.suffix == ".xlsx", reader.file, text, added, batches)
            return
        stream: Any = stack.enter_context(target.open("wb")) if isinstance(target, Path) else target
        if name.suffix == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        writer = CsvWriter(stream, "\t" if ".tsv" in name.suffixes[-2:] else ",", verbatim)
        writer.write(reader.file.header, added, batches)
    if writer.guarded:
        reading.notify(Notice("formulas", None, {"cells": writer.guarded}))


def _free_name(name: str, taken: Sequence[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name in folded:
        name = f"rulekit_{name}"
    return name


def _decided(ruleset: RuleSet, reader: Reader, notify: Notify) -> Iterator[Batch]:
    new: dict[str, Counter[Value]] = {}
    for frame, rows in reader.batches(whole=False):
        vectors = conform(frame, ruleset.used_columns)
        for column, found in new_categories(frame, vectors).items():
            counts = new.setdefault(column, Counter())
            for value, count in found.items():
                # Past the bound only the total matters, so the last value takes the rest.
                kept = value in counts or len(counts) < _MAX_COUNTED
                counts[value if kept else next(reversed(counts))] += count
        yield rows, decide(ruleset.rules, vectors, len(frame))
    for notice in new_category_notices(new):
        notify(notice)
