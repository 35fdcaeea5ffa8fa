"""Notices about scoring rows and writing the results."""

KEPT: dict[str, str] = {}

PASSING = {
    "new_category": "In {column!r}, {rows:,} of the rows hold a category never seen in learning: {values}.",
    "more_gaps": "{column!r} has no value in {share:.0%} of the rows, against {learned:.0%} in learning. "
    "The rules test it, so these results may be wrong. Check where the column comes from.",
    "blank_column": "{column!r} has no value in any of the {rows:,} rows. "
    "The rules test it, so these results may be wrong. Check where the column comes from.",
    "out_of_range": "{column!r} is {side} {edge} in {share:.0%} of the rows with a value, against {learned:.0%} "
    "in learning. The rules test it, so these results may be wrong. {advice}",
    "pile": "{column!r} is {value} in {share:.0%} of the rows with a value, far outside its range in learning. "
    "The rules test it as a number, so these results may be wrong. If it is a code for missing, empty those cells.",
    "formulas": "Put an apostrophe before cells that a spreadsheet would run as formulas: {cells:,}. "
    "--verbatim writes them as they are.",
}
