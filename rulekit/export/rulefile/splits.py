"""The tree, from a rule file's list of splits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from rulekit.export.rulefile.columns import as_member, as_value
from rulekit.export.rulefile.conditions import TEST_KEYS, read_tests
from rulekit.export.rulefile.fingerprints import SPLIT_FIGURES, Fingerprints
from rulekit.export.rulefile.numbers import (
    RESTORE,
    as_count,
    as_counts,
    as_figure,
    as_figures,
    as_row,
    padded,
)
from rulekit.export.rulefile.syntax import Fields, Problem, as_fields, as_flag, as_text, each
from rulekit.model.columns import Column
from rulekit.model.evidence import Branch, Cut, Reason, Rival, Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import RuleSet

SPLIT_KEYS = (
    *("id", "column", "branches", *SPLIT_FIGURES, "decided_by", "average_gain", "missing", "missing_weights"),
    *("empty", "origin", "binned", "more_rivals", "rivals", "cuts", "check"),
)
BRANCH_KEYS = (*TEST_KEYS, "or_missing", "withheld", "counts", "weights", "then", "split")

_REASONS = get_args(Reason)


def read_splits(entries: Sequence[Fields], ruleset: RuleSet, prints: Fingerprints) -> tuple[Split, ...]:
    """The splits that are as they were saved, as are all above them. The others' branches become leaves."""
    splits: dict[int, Split] = {}
    # By a split's id: the path to its parent, the test that leads on to it, and the parent's check.
    entrances: dict[int | None, tuple[tuple[Predicate, ...], Predicate, str]] = {}
    for entry in entries:
        split_id = entry.allow(SPLIT_KEYS).read("id", as_count)
        path: tuple[Predicate, ...] = ()
        parent = ""
        if split_id in entrances:
            path, test, parent = entrances.pop(split_id)
            path = (*path, test)
        check = entry.read("check", as_text)
        split = _read_split(split_id, path, entry, ruleset)
        if split is not None and prints.of_split(split, parent) == check:
            splits[split_id] = split
            entrances.update((branch.child, (path, branch.test, check)) for branch in split.branches)
    return tuple(_completed(split, splits, len(ruleset.classes)) for split in splits.values())


def _completed(split: Split, kept: dict[int, Split], classes: int) -> Split:
    if all(len(b.counts) == classes and (b.child is None or b.child in kept) for b in split.branches):
        return split
    branches = tuple(
        b._replace(
            counts=padded(b.counts, classes, 0),
            weights=padded(b.weights, classes, 0.0),
            child=b.child if b.child in kept else None,
        )
        for b in split.branches
    )
    return replace(split, branches=branches)


def _read_split(split_id: int, path: tuple[Predicate, ...], entry: Fields, ruleset: RuleSet) -> Split | None:
    """None if an edit to the columns has left the split without a meaning."""
    lines = [line.allow(BRANCH_KEYS) for line in entry.read("branches", each(as_fields))]
    if (column := ruleset.by_name.get(entry.read("column", as_text))) is None:
        return None
    try:
        branches = tuple(_read_branch(line, column, ruleset.target) for line in lines)
        empty = entry.optional("empty", each(partial(as_member, column)), ())
        cuts = entry.optional("cuts", each(partial(_as_cut, column)), ())
    except Problem:
        return None
    words: dict[str, Any] = {key: entry.read(key, as_text) for key in ("missing", "decided_by")}
    words["origin"] = entry.optional("origin", as_text, "best")
    figures: dict[str, Any] = {key: entry.read(key, as_figure) for key in SPLIT_FIGURES}
    return Split(
        split_id,
        column.name,
        path,
        branches,
        missing_weights=padded(entry.optional("missing_weights", as_figures, ()), len(ruleset.classes), 0.0),
        average_gain=entry.optional("average_gain", as_figure),
        rivals=entry.optional("rivals", each(_as_rival), ()),
        more_rivals=entry.optional("more_rivals", as_count, 0),
        cuts=cuts,
        empty=empty,
        binned=entry.optional("binned", as_flag, False),
        **words,
        **figures,
    )


def _read_branch(line: Fields, column: Column, target: Column) -> Branch:
    counts = line.read("counts", as_counts)
    return Branch(
        read_tests(line, column, line.optional("withheld", as_count, 0))[0],
        counts,
        line.optional("weights", as_figures) or tuple(map(float, counts)),
        line.read("then", partial(as_member, target)),
        line.optional("split", as_count),
    )


def _as_rival(node: Any) -> Rival:
    column, *figures, reason = as_row(len(Rival._fields), node)
    if reason not in _REASONS:
        raise ValueError(f"expected the reason why a rival lost. {RESTORE}")
    return Rival._make((as_text(column), *map(as_figure, figures), as_text(reason)))


def _as_cut(column: Column, node: Any) -> Cut:
    threshold, gain, gain_ratio = as_row(len(Cut._fields), node)
    return Cut(as_value(column, threshold), as_figure(gain), as_figure(gain_ratio))
