"""Notices about files and their cells."""

KEPT: dict[str, str] = {}

PASSING = {
    "sheet": "Read the sheet {sheet!r}, one of {count}. Choose another with --sheet.",
    "title": "Took line {line:,} as the header and skipped the title above it. "
    "Choose another with --header-line.",
    "nul": "Dropped NUL characters, which are not text, from line {line:,} on.",
    "empty_rows": "Skipped empty rows: {rows:,}, from line {line:,}.",
    "empty_scored": "Scored empty rows as rows whose values are all missing: {rows:,}, from line {line:,}.",
    "question_marks": "In {column!r}, ? is read as missing: {rows:,} of the rows. "
    "Name the column in --text to keep it as a category.",
    "repeated_header": "Skipped rows that repeat the header: {rows:,}, from line {line:,}.",
    "footer": "Skipped totals or notes below the table: {rows:,}, from line {line:,}.",
    "subtotals": "Skipped subtotals, which hold the sums of the rows above them: {rows:,}, from line {line:,}.",
    "markers": "In {column!r}, markers such as ?, NA or #N/A are read as missing: {rows:,} of the rows.",
    "codes": "Read {column!r} as codes, because it has leading zeros or too many digits. "
    "Name it in --numeric to read it as numbers.",
    "mixed": "Read {column!r} as text, because it has words among its numbers or dates, as on line {line:,}. "
    "If they mean missing, name them in --missing-value.",
    "lookalike": "In {column!r}, the value on line {line:,} differs from another only by a final period or "
    "comma. They are read as two categories.",
    "decimal_comma": "Read {column!r} as numbers with a decimal comma. Change that with --decimal.",
    "thousands": "Read {column!r} as numbers with thousands commas. Change that with --decimal.",
    "percent": "Read the percentages in {column!r} as fractions: 5% is 0.05.",
    "currency": "Read {column!r} as numbers, without the currency.",
    "unit": "Read {column!r} as numbers, without the unit that follows each.",
    "date_order": "Read the dates in {column!r} with the {first} first. Change that with --date-order.",
    "short_years": "In {column!r}, years with two digits are read as {first} to {last}. "
    "If they can lie in the future, give --last-year.",
    "serial_days": "Read {column!r} as numbers. If they are a spreadsheet's serial numbers for dates, "
    "format them as dates.",
}
