"""One synthetic table, written in many notations. Every copy holds the same values."""

import csv
import io
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

PLANS = ["gold", "basic", "Élite", "两年"]
NUMBERS = ["amount", "rate", "weight", "months"]


def truth(seed, rows=400):
    """The typed values. Each column bears on the class y, and each has gaps."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            # Whole thousands, and thousandths, are written in ways that have two readings.
            "amount": np.where(
                rng.random(rows) < 0.5,
                rng.integers(1, 50, rows) * 100.0,
                rng.integers(1, 500_000, rows) / 100,
            ),
            "rate": rng.integers(1, 200, rows) / 1000,
            "weight": rng.integers(500, 3000, rows) / 1000,
            "months": rng.integers(0, 60, rows).astype(float),
            "joined": pd.to_datetime(
                [date(2015, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 3000, rows)]
            ),
            "plan": rng.choice(PLANS, rows),
        }
    )
    signs = [frame.amount > 2500, frame.rate > 0.1, frame.weight > 1.7, frame.months < 30]
    signs += [frame.joined > "2019-02-06", frame.plan.isin(PLANS[::2])]
    frame = frame.mask(rng.random(frame.shape) < 0.04)
    return frame.assign(y=np.where(np.sum(signs, axis=0) > 3, "bad", "good"))


@dataclass(frozen=True)
class Style:
    """How one system writes the table."""

    separator: str = ","
    decimal: str = "."
    thousands: str = ""
    currency: str = "{}"
    percent: bool = False
    unit: str = ""
    dates: str = "%Y-%m-%d"
    missing: str = ""  # what stands in a gap among numbers
    untidy: bool = False  # categories have padding and any letter case, and their gaps may be a space

    @property
    def reading(self):
        """What the user must say, once, in learning."""
        return {"missing_values": [self.missing]} if self.missing.startswith("-") else {}

    def number(self, value, places, grouped=False):
        text = f"{value:,.{places}f}" if grouped else f"{value:.{places}f}"
        return text.translate({ord(","): self.thousands, ord("."): self.decimal})

    def cells(self, frame, seed=0):
        """The frame as text."""
        rng = np.random.default_rng(seed)
        spellings = [str, str.upper, str.lower, " {}".format, "{}  ".format] if self.untidy else [str]
        writers = {
            "amount": lambda v: self.currency.format(self.number(v, 2 if v % 1 else 0, grouped=True)),
            "rate": lambda v: self.number(v * 100, 1) + "%" if self.percent else self.number(v, 3),
            "weight": lambda v: self.number(v, 3) + self.unit,
            "months": lambda v: self.number(v, 0),
            "joined": lambda v: v.strftime(self.dates),
            "plan": lambda v: spellings[rng.integers(len(spellings))](v),
            "y": str,
        }
        gaps = dict.fromkeys(NUMBERS, self.missing) | {"plan": " " * self.untidy}
        texts = {
            name: [gaps.get(name, "") if pd.isna(value) else writers[name](value) for value in values]
            for name, values in frame.items()
        }
        return pd.DataFrame(texts, frame.index, dtype=object)

    def csv(self, cells):
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="\n").writerows(
            [cells.columns, *cells.values]
        )
        return text.getvalue()


STYLES = {
    "plain": Style(),
    "coded": Style(missing="-999", untidy=True),
    "american": Style(
        thousands=",", currency="${}", percent=True, unit=" kg", dates="%m/%d/%Y", missing="N/A"
    ),
    "british": Style("\t", thousands=",", currency="£{}", unit="kg", dates="%d/%m/%y", untidy=True),
    "german": Style(";", ",", ".", "{} €", percent=True, dates="%d.%m.%Y", untidy=True),
    "french": Style(";", ",", " ", unit=" kg", dates="%d/%m/%Y", missing="-1"),
}
