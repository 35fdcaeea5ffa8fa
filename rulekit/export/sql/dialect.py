"""What differs between engines, as a record. In a template, {x} is a column or an expression, and {v} a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal

LATERAL = "CROSS JOIN LATERAL (SELECT\n{items}\n) {alias}"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    title: str

    # Names
    quotes: str = '""'
    name_escapes: Mapping[str, str] = field(default_factory=dict)  # by default the closing quote is doubled
    bad_name: tuple[str, str] | None = None  # a pattern that no name may hold, and the reason
    bad_in_column: str = ""  # characters that a column's name cannot hold, though a table's may
    name_bytes: int | None = None  # the engine cuts longer names, so two of them can become one
    name_case_matters: bool = False
    upper_names: bool = False  # a name that was not quoted when its table was made is stored in upper case

    # Literals and comments
    escapes: Literal["concatenate", "backslash", "hex"] = "concatenate"
    awkward: str = ""  # characters, besides controls, that the engine or its usual client would act on
    character: str = "CHR({v})"  # how `escapes` writes one code point
    concatenate: str | None = " || "  # None where there is only the function CONCAT
    text_prefix: str = ""
    empty_is_null: bool = False
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    double: str = "{v}e0"  # without the exponent most engines read a decimal
    infinity: str | None = "CAST('{v}' AS DOUBLE)"
    rounds_twice: bool = False  # the parser can be one step off on a decimal that is almost a tie
    date_literal: str = "DATE '{v}'"
    datetime_literal: str = "TIMESTAMP '{v}'"
    zoned_literal: str = "TIMESTAMP '{v}+00:00'"

    # A column in the type that the rules give it
    text: str  # under a collation that tells all characters apart, where the engine has one
    key: str = "{x}"  # text as it is compared, where it has none
    text_item: str = "{v}"  # the other side of that comparison
    boolean: str = "CAST({x} AS BOOLEAN)"
    integer: str = "{x}"
    number: str = "CAST({x} AS DOUBLE)"
    date: str = "CAST({x} AS DATE)"
    datetime: str = "CAST({x} AS TIMESTAMP)"
    zoned: str = "CAST({x} AS TIMESTAMP)"
    bare_as_utc: str | None = None  # {v}, which is {x} as `zoned`, or a time without a zone taken for UTC
    zoned_as_seconds: bool = False  # `zoned` gives seconds since 1970
    # By type, a form that gives NULL for text such as n/a, and which `Reader.unreadable` therefore guards.
    lenient: Mapping[str, str] = field(default_factory=dict)
    nan: str | None = None  # {v}, which is {x} as a number, or NULL if it is NaN
    printed: str | None = None  # {v}, or where {x} is a float32, the decimal that it prints as
    is_single: str | None = None  # where it prints too few digits for that: {x} is a float32

    # Reading text
    is_text: str  # the cell is stored as text
    # Where `number` reads text such as 0x500: `is_text` for a column of numbers, at no cost for each row.
    number_is_text: str | None = None
    trim: str  # without model.notation.PADDING
    lower_misses: Literal["nothing", "dotted I", "all but ASCII"] = "nothing"
    translate: str | None = None  # each of the letters {v} becomes the one at its place in {w}
    slow_fold: bool = False  # so much slower than a comparison that known spellings are tried first
    matches: str | None  # {x} holds the regular expression {v}; None where the engine has none
    substitute: str = "REGEXP_REPLACE({x}, {v}, '')"  # without any match of {v}
    substring: str = "SUBSTR"
    starts_as_iso: str = ""  # where there is no `matches`: text begins with a year and a hyphen
    number_of_text: str = "CAST({x} AS DOUBLE)"
    reads_dates: bool = True  # a cast reads ISO text whatever the session's settings
    reads_offsets: bool = True  # `zoned` obeys an offset in text
    bad_date_is_null: bool = False  # casting 30 February is no error
    # An error with the message {v}, at the latest when it is cast to a number or date.
    stop: str = "{v} || {x}"
    makes_booleans: bool = False  # its loaders guess types, and may have turned Yes and No into booleans
    scientific_from: float = inf  # a double this large is printed as 1.2E7
    untyped: bool = False  # any column can hold any type

    # Statements
    list_limit: float = inf
    has_truth_values: bool = True  # a comparison is a value, which COALESCE can take
    types_null: bool = False  # an output that is always NULL needs a type
    text_output: str = "{x}"  # for an output that holds text beyond ASCII
    # A SELECT works out helper columns in steps. None is a join with a second table.
    step: str = LATERAL  # adds {items}, or the one value {x}, under {alias}
    reading_step: str | None = None  # for the cells, where `step` would copy an item to each use of it
    step_value: str | None = None  # the name of that one value, where a step can add no more
    # Where it can add no more, the cells reach it by a subquery around its value, or as one row of JSON.
    cells_by: Literal["step", "subquery", "json"] = "step"
    exclude: str | None = None  # where there is no `step`: the word that takes helper columns out of t.*
    view_characters: float = inf
    view_needs_schema: bool = False
