"""Scoring rows batch by batch, and watching the tested columns on the way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from rulekit.analysis.columns import ColumnCheck, learned_distributions
from rulekit.analysis.piles import Piles
from rulekit.data.conform import conform, new_categories, new_category_notices
from rulekit.data.misread import refuse_unlikely_guesses
from rulekit.errors import OptionError, RuleFileError
from rulekit.model.columns import Column, Value, Vector, format_value
from rulekit.model.distribution import Distribution
from rulekit.model.ruleset import REMARKS, RuleSet
from rulekit.model.scoring import decide, supporters
from rulekit.notices import Notice
from rulekit.options import is_whole

MAX_REASONS = 100
MAX_COUNTED = 1000  # new categories of a column that are told apart


class NewValues:
    """The categories that learning never saw, with their rows, in bounded memory."""

    def __init__(self) -> None:
        self._found: dict[str, Counter[Value]] = {}

    def add(self, found: Mapping[str, Mapping[Value, int]]) -> None:
        for column, values in found.items():
            counts = self._found.setdefault(column, Counter())
            for value, rows in values.items():
                # Past the bound only the total matters, so the last value takes the rest.
                kept = value in counts or len(counts) < MAX_COUNTED
                counts[value if kept else next(reversed(counts))] += rows

    def commonest_first(self) -> dict[str, dict[Value, int]]:
        return {
            column: dict(sorted(counts.items(), key=lambda pair: (-pair[1], format_value(pair[0]))))
            for column, counts in sorted(self._found.items())
            if counts
        }


class Scorer:
    """Results are given as positions in small tables, so that a writer formats each text only once."""

    def __init__(self, ruleset: RuleSet, probabilities: bool = False, reasons: int = 0) -> None:
        if not (is_whole(reasons) and 0 <= reasons <= MAX_REASONS):
            raise OptionError(f"reasons must be a whole number from 0 to {MAX_REASONS}, not {reasons!r}.")
        self.ruleset, self.probabilities, self.reasons = ruleset, probabilities, int(reasons)
        self._new, self._piles = NewValues(), Piles(ruleset)
        self._ranges = {name: _range_of(each) for name, each in learned_distributions(ruleset).items()}
        self._counts = {column.name: np.zeros(4, np.int64) for column in ruleset.used_columns}

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        """The columns to add: the results, then a table per reason. Each has a row per rule and the default."""
        own = results(self.ruleset)
        if self.probabilities:
            names = [f"probability_{format_value(label)}" for label in self.ruleset.classes]
            own = pd.concat([own, pd.DataFrame(class_shares(self.ruleset), columns=names)], axis=1)
        return [own, *(_reason_table(self.ruleset, n) for n in range(1, self.reasons + 1))]

    def score(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """For each of `tables`, the row of it that each of the frame's rows gets."""
        rules = self.ruleset.rules
        vectors = conform(frame, self.ruleset.used_columns)
        refuse_unlikely_guesses(frame, self.ruleset.used_columns, learned_distributions(self.ruleset))
        self._new.add(new_categories(frame, vectors))
        self._piles.add(vectors)
        for name, vector in vectors.items():
            self._counts[name] += _count_ends(vector, self._ranges.get(name))
        decided = decide(rules, vectors, len(frame))
        return [decided, *(supporters(rules, vectors, decided, self.reasons) if self.reasons else ())]

    def notices(self) -> Iterator[Notice]:
        """About all the rows so far."""
        for column in self.ruleset.used_columns:
            *counts, missing = self._counts[column.name].tolist()
            learned = self._ranges.get(column.name)
            now = Distribution(column.name, learned.edges if learned else (), tuple(counts), missing)
            yield from ColumnCheck(column, now, learned).notices()
        yield from self._piles.notices()
        yield from new_category_notices(self._new.commonest_first())


def _range_of(learned: Distribution) -> Distribution:
    """With only the outer edges, which are all that scoring looks at."""
    if not learned.edges:
        return learned
    first, *inner, last = learned.counts
    return learned._replace(edges=(learned.edges[0], learned.edges[-1]), counts=(first, sum(inner), last))


def _count_ends(vector: Vector, learned: Distribution | None) -> list[int]:
    """The rows below the column's range, inside it, above it, and with no value."""
    column, values, missing = vector
    gaps = 0 if missing is None else int(np.count_nonzero(missing))
    below = above = 0
    if learned and learned.edges and column.categories is None:
        low, high = map(column.to_scalar, learned.edges)
        below, above = (
            int(np.count_nonzero(past if missing is None else past & ~missing))
            for past in (values <= low, values > high)
        )
    return [below, len(values) - below - above - gaps, above, gaps]


def results(ruleset: RuleSet) -> pd.DataFrame:
    """What each rule gives the rows that it decides: a row per rule, with the default last."""
    rules = ruleset.all_rules
    columns = {
        "prediction": outcomes(ruleset),
        "rule": pd.Series([rule.id for rule in rules]),
        "confidence": pd.Series([rule.confidence for rule in rules], dtype=np.float64),
    }
    for remark in REMARKS:
        if any(texts := [getattr(rule, remark) for rule in rules]):
            columns[remark] = pd.Series(texts)
    return pd.DataFrame(columns)


def _reason_table(ruleset: RuleSet, n: int) -> pd.DataFrame:
    """The default's row is empty: it stands for no further reason."""
    text = pd.Series([""]).dtype
    columns = {f"reason_{n}": pd.Series([*(rule.id for rule in ruleset.rules), None], dtype=text)}
    if any(names := [rule.name for rule in ruleset.rules]):
        columns[f"reason_{n}_name"] = pd.Series([*names, None], dtype=text)
    return pd.DataFrame(columns)


def outcomes(ruleset: RuleSet) -> pd.Series:
    """Each rule's outcome, in the target's own type."""
    return _typed(ruleset.target, [rule.outcome for rule in ruleset.all_rules])


def _typed(target: Column, values: Sequence[Value]) -> pd.Series:
    if target.declared:
        return pd.Series(values, dtype=pd.CategoricalDtype(list(target.categories or ()), target.ordered))
    return pd.Series(values, dtype=np.float64 if target.type == "number" else None)


def class_shares(ruleset: RuleSet) -> np.ndarray:
    """Each class's probability, by [rule][class]."""
    shares = [ruleset.probabilities(rule) for rule in ruleset.all_rules]
    if None in shares:
        raise RuleFileError(
            f"Rule {ruleset.all_rules[shares.index(None)].id} has no class shares, because an edit made its "
            "figures untrue. Write a copy with fresh figures with `rulekit check --out`."
        )
    return np.array(shares)
