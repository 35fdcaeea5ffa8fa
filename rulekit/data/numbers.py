"""Numbers as people write them: with decimal commas, thousands marks, currencies, percent signs and units."""

import re
from decimal import Decimal
from typing import NamedTuple

from rulekit.data.unreadable import Unreadable
from rulekit.model.notation import DecimalMark, Notation

MARKS: tuple[DecimalMark, ...] = (".", ",")

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD)"
_MAGNITUDE = r"(?i:k|m|mn|mio|b|bn|thousand|million|billion|千|万|万元|亿|亿元)"  # not units: 12k is not 12
_CELL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf" ?(?:(?P<after>{_CURRENCY})"
    rf"|(?P<unit>%|(?!{_MAGNITUDE}\b)°?[^\W\d_]+(?:/[^\W\d_]+)?[23]?\.?))?(?(open)\))"
)
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# Thousands come in threes, or in twos and a last three as in India.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
# Full-width forms, narrow spaces and typeset signs. Raised digits stay what they are: 10² is not 102.
_TYPOGRAPHY = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TYPOGRAPHY |= str.maketrans("−–’\xa0\u2009\u202f\u3000￥￡", "--'    ¥£")


class Written(NamedTuple):
    """A number's parts, before its marks have a meaning."""

    negative: bool
    digits: str  # with their decimal and thousands marks
    exponent: str
    unit: str | None
    currency: str | None

    @property
    def is_marked(self) -> bool:
        return "." in self.digits or "," in self.digits

    def fits(self, mark: DecimalMark) -> bool:
        return bool(_DIGITS[mark].fullmatch(self.digits))

    @property
    def proven_mark(self) -> DecimalMark | None:
        """The only decimal mark that these digits allow. 12 and 1.234 allow both."""
        fitting = [mark for mark in MARKS if self.fits(mark)] if self.is_marked else []
        return fitting[0] if len(fitting) == 1 else None

    @property
    def is_ambiguous(self) -> bool:
        return self.is_marked and all(map(self.fits, MARKS))

    def value(self, mark: DecimalMark) -> int | float:
        exponent = self.exponent
        if self.unit == "%":  # dividing by 100 would round twice
            exponent = f"e{int(exponent[1:] or 0) - 2}"
        text = "-" * self.negative + self.digits.translate(_PLAIN[mark]) + exponent
        whole = not exponent and "." not in text and abs(float(text)) < 2**64
        return int(Decimal(text)) if whole else float(text)


def split_number(text: str) -> Written | None:
    cell = _CELL.fullmatch((text if text.isascii() else text.translate(_TYPOGRAPHY)).strip())
    if cell is None or (cell["unit"] and cell["unit"][0].isnumeric() and not cell["unit"][0].isalpha()):
        return None
    negative = bool(cell["open"] or cell["late_sign"] or cell["sign"] == "-")
    currency = cell["before"] or cell["after"]
    return Written(negative, cell["digits"], cell["exponent"] or "", cell["unit"], currency)


def is_infinite(text: str) -> bool:
    return bool(_INFINITY.fullmatch(text.strip()))


def looks_numeric(text: str) -> bool:
    return split_number(text) is not None or is_infinite(text)


def read_number(text: str, notation: Notation, mark: DecimalMark | None = None) -> int | float:
    """A number in a notation. `mark` is a decimal mark that the user or the column's other cells have given."""
    written = split_number(text)
    if written is None and is_infinite(text):
        return float(text)
    if written is None or not any(map(written.fits, MARKS)):
        raise Unreadable(text, "is not a number")
    _check_affixes(text, written, notation)
    mark = mark or notation.decimal
    if mark is None and written.is_ambiguous and "," in written.digits:
        raise two_readings(text)
    if mark is not None and not written.fits(mark):
        problem = f"is not a number with {mark!r} as its decimal mark"
        raise Unreadable(text, problem, "Use one mark throughout, and name it with --decimal")
    return written.value(mark or written.proven_mark or ".")


def two_readings(text: str) -> Unreadable:
    return Unreadable(text, "may have a decimal mark or a thousands mark", "Give --decimal '.' or ','")


def _check_affixes(text: str, written: Written, notation: Notation) -> None:
    if not (notation.decimal or notation.unit or notation.currency):  # learning saw no text
        if written.unit not in (None, "%"):
            remedy = (
                f"Remove the unit, or give the column notation: {{unit: {written.unit}}} in the rule file"
            )
            raise Unreadable(text, "is not a number without a unit, as the rules expect", remedy)
    elif written.unit != notation.unit or written.currency not in (None, notation.currency):
        example = write_number("0.025" if notation.unit == "%" else "2.5", notation)
        example = f"{notation.currency or ''}{example}"
        problem = f"is not written like {example!r}, as the numbers were that the rules were learned from"
        raise Unreadable(text, problem, "Write it that way, or change the column's notation in the rule file")


def write_number(plain: str, notation: Notation) -> str:
    """A number as programs write it, rewritten so that the notation reads it as the same number."""
    if not plain or is_infinite(plain) or plain.lower() == "nan":
        return plain
    if notation.unit == "%":
        plain = f"{Decimal(plain).scaleb(2):f}"
    unit = "" if notation.unit is None else "%" if notation.unit == "%" else f" {notation.unit}"
    return plain.replace(".", notation.decimal or ".") + unit
