"""Scoring a file of any size: its rows pass through in batches, each with its result added."""

import gzip
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from rulekit.analysis.scorer import Scorer
from rulekit.data.spellings import match_names
from rulekit.errors import OptionError
from rulekit.io.files import replacing
from rulekit.io.grid import Grid
from rulekit.io.opening import FileLike
from rulekit.io.options import Reading
from rulekit.io.reader import Reader
from rulekit.io.write import CsvWriter, Scored
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice

_DELIMITED = ("", ".csv", ".tsv", ".txt", ".gz")
_TYPED = (".parquet", ".xlsx")


def score_file(
    ruleset: RuleSet,
    source: FileLike,
    out: Path | IO[bytes],
    verbatim: bool = False,
    probabilities: bool = False,
    reasons: int = 0,
    **options: Any,
) -> None:
    """Write the file's rows with the columns of `apply` added. A path's extension sets the format."""
    name = Path(out.name.lower() if isinstance(out, Path) else "")
    if name.suffix not in (*_DELIMITED, *_TYPED):
        raise OptionError(f"Cannot write {out}. End the name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    reading, scorer = Reading.of(options), Scorer(ruleset, probabilities, reasons)
    with ExitStack() as stack:
        # Entered first, so that the input is closed by the time that the output replaces it.
        target = stack.enter_context(replacing(out)) if isinstance(out, Path) else out
        reader = stack.enter_context(
            Reader(source, reading, ruleset.used_columns, purpose="scoring", learned=ruleset.distributions)
        )
        columns = {column.name: column for column in (*ruleset.columns, ruleset.target)}
        known = {
            place: columns[name] for name, place in match_names(columns, reader.names).items()
        } | reader.known
        scored = Scored(
            reader.file.header,
            reader.separator,
            {place: column.notation for place, column in known.items()},
            [table.rename(columns=lambda added: _free_name(added, reader.names)) for table in scorer.tables],
            ((rows, scorer.score(frame)) for frame, rows in reader.batches(whole=False)),
        )
        if name.suffix in _TYPED:
            from rulekit.io.write_typed import write_typed

            text = [place for place, column in known.items() if column.type == "text"]
            scored = scored._replace(header=reader.file.names)
            write_typed(
                cast(Path, target),
                name.suffix == ".xlsx",
                scored,
                text if isinstance(reader.file, Grid) else None,
            )
        else:
            stream: Any = stack.enter_context(target.open("wb")) if isinstance(target, Path) else target
            if name.suffix == ".gz":
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            writer = CsvWriter(stream, "\t" if ".tsv" in name.suffixes[-2:] else ",", verbatim)
            if guarded := writer.write(scored):
                reading.notify(Notice("formulas", None, {"cells": guarded}))
    for notice in scorer.notices():
        reading.notify(notice)


def _free_name(name: str, taken: Sequence[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name = f"rulekit_{name}"
    return name
