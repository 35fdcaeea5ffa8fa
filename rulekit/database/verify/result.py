"""What a verification found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from rulekit.export.wording import count_text, printable, value_text
from rulekit.model.columns import Value

LISTED = 10


class Mismatch(NamedTuple):
    row: int  # from 1, in the order in which the rows were read
    values: dict[str, Any]  # of the columns that the two rules test
    python: tuple[Value, str]  # outcome and rule id
    sql: tuple[Any, str | None]  # no rule id from a bare CASE
    cause: str


@dataclass(repr=False)
class Verification:
    engine: str
    rows: int = 0
    mismatches: int = 0
    causes: Counter[str] = field(default_factory=Counter)  # likely cause -> rows
    examples: list[Mismatch] = field(default_factory=list)  # one for each of the first few causes
    unseen: dict[str, Counter[Value]] = field(default_factory=dict)  # column -> the first categories -> rows
    unseen_rows: Counter[str] = field(default_factory=Counter)  # column -> rows, of all such categories
    # For each table that was compared with the file it came from: how it differs, if it does.
    differences: dict[str, list[str]] = field(default_factory=dict)
    alterations: list[str] = field(default_factory=list)  # values changed in a deployed file
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.mismatches or self.alterations or any(self.differences.values()))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = f"{self.mismatches:,} mismatch{'' if self.mismatches == 1 else 'es'}"
        verdict = "OK" if self.ok else "FAILED"
        compared = f"{count} between SQL and Python in {count_text(self.rows, 'row')} on {self.engine}"
        if any(self.differences.values()) and not self.mismatches:
            compared = f"the table does not get the file's answers, although there are {compared}"
        lines = [f"{verdict}: {compared}."]
        for table, found in self.differences.items():
            if found:
                lines += ["", f"{table} differs from the file:", *(f"  {line}" for line in found[:LISTED])]
                lines += _more(len(found))
            else:
                lines.append(f"{table} gives each rule as many rows as the file does.")
        if self.alterations:
            lines += ["", "The SQL was altered:", *(f"  {line}" for line in self.alterations[:LISTED])]
            lines += _more(len(self.alterations))
        if self.causes:
            lines += ["", "Likely causes:"]
            examples = {example.cause: example for example in self.examples}
            for cause, rows in self.causes.most_common(LISTED):
                lines.append(f"  {count_text(rows, 'row')}: {cause}")
                if cause in examples:
                    lines.append(f"    {_example_text(examples[cause])}")
            lines += _more(len(self.causes))
        if self.unseen:
            lines += ["", "Unseen categories, which fail `in` and pass `not in`:"]
            for name, counts in self.unseen.items():
                shown = ", ".join(f"{value_text(value)} ({rows:,})" for value, rows in counts.most_common(5))
                more = " and others" if len(counts) > 5 else ""
                lines.append(f"  {name}: {count_text(self.unseen_rows[name], 'row')}: {shown}{more}")
        if self.notes:
            lines += ["", *self.notes]
        return "\n".join(map(printable, lines))


def _more(count: int) -> list[str]:
    return [f"  and {count - LISTED:,} more"] if count > LISTED else []


def _example_text(example: Mismatch) -> str:
    def shown(value: Any) -> str:
        return "missing" if pd.isna(value) else value_text(value)

    def answer(outcome: Any, rule: str | None) -> str:
        return shown(outcome) + (f" by {rule}" if rule else "")

    values = ", ".join(f"{name} = {shown(value)}" for name, value in example.values.items())
    return f"row {example.row:,}: Python {answer(*example.python)}, SQL {answer(*example.sql)}; {values}"
