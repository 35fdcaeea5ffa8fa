"""Files as frames: CSV and TSV (also gzipped), Excel, Parquet, ARFF and C4.5's own."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from rulekit.io.opening import FileLike
from rulekit.io.options import Reading
from rulekit.io.reader import Reader
from rulekit.model.columns import Column
from rulekit.model.ruleset import RuleSet


def read_table(
    source: FileLike, *, rows: int | None = None, rules: RuleSet | None = None, **options: Any
) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet, ARFF or C4.5 file as a typed frame. `source` is a path, an open file or "-".

    Options: sheet, encoding, separator, decimal, date_order, last_year, names, header_line, skip_lines,
    missing_values, text, numeric. `rows` reads only the first so many. Whatever was skipped or reinterpreted
    is passed to `notify`, which by default issues a RulekitWarning.

    Give `rules` for a file that they will score. It is then read as `rulekit predict` reads it.
    """
    if rules is not None:
        return _read_to_score(source, rules, rows, Reading.of(options))
    with Reader(source, Reading.of(options), purpose="learning") as reader:
        return reader.table(rows)


def _read_to_score(source: FileLike, rules: RuleSet, limit: int | None, reading: Reading) -> pd.DataFrame:
    frames, count = [], 0
    with Reader(
        source, reading, rules.used_columns, [rules.target], "scoring", rules.distributions
    ) as reader:
        for frame, _ in reader.batches(whole=True):
            frames.append(frame)
            count += len(frame)
            if limit is not None and count >= limit:
                break
    return pd.concat(frames, ignore_index=True).iloc[:limit]


def read_batches(
    source: FileLike, columns: Sequence[Column], *, optional: Sequence[Column] = (), **options: Any
) -> Iterator[pd.DataFrame]:
    """Rows to score, in at least one batch. `columns`, and those of `optional` that the file has, take their
    known names and types. The other columns of a CSV file or a workbook are text."""
    with Reader(source, Reading.of(options), columns, optional) as reader:
        for frame, _ in reader.batches(whole=True):
            yield frame


def read_for(source: FileLike, columns: Sequence[Column], **options: Any) -> pd.DataFrame:
    """All of `read_batches` in one frame."""
    return pd.concat(read_batches(source, columns, **options), ignore_index=True)
