"""Notices about scoring rows and writing the results."""

KEPT: dict[str, str] = {}

PASSING = {
    "new_category": "In {column!r}, {rows:,} of the rows hold a category never seen in learning: {values}.",
    "formulas": "Put an apostrophe before cells that a spreadsheet would run as formulas: {cells:,}. "
    "--verbatim writes them as they are.",
}
