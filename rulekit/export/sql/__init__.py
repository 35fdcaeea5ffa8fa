"""Rules as SQL that gives Python's answer on every row."""

from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.dialects import DIALECTS, find_dialect
from rulekit.export.sql.operands import Operand
from rulekit.export.sql.quoting import literal, quote_name, quote_table
from rulekit.export.sql.statements import to_sql

__all__ = [
    "DIALECTS",
    "Dialect",
    "Operand",
    "find_dialect",
    "literal",
    "quote_name",
    "quote_table",
    "to_sql",
]
