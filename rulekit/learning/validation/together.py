"""Finding the rows that belong together: those of one customer, or copies of one row.

If such rows fall on both sides of a fold, the rules are scored on rows that they have in effect seen.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulekit.data.screen import fewest_people, named_like_id, names_someone
from rulekit.learning.validation.copies import MIN_REPEATS, Copies, find_copies
from rulekit.learning.validation.draws import cell_bits, mixed, value_hashes
from rulekit.learning.validation.people import hidden_key
from rulekit.model.columns import Vector
from rulekit.notices import Notice
from rulekit.options import Options

FILLER_SHARE = 0.1  # an identifier that this share of the rows have, such as 0 or "unknown", names nobody
FILLER_TIMES = 5  # if it also has this many times the rows of the usual one


class Together(NamedTuple):
    """Rows belong together if they have the same identifier, or have none and are equal in the columns `alike`."""

    column: str | None  # the identifier
    notice: Notice | None = None  # unless it was asked for
    filler: int | float | None = None  # a value of the column, as in its Vector, that names nobody
    untestable: bool = False  # the column is among the features, and has to leave them
    alike: tuple[str, ...] = ()  # none stands for all the features and the target
    gathers: bool = False  # rows that are alike have several identifiers, and all go with one of those


class Rows(NamedTuple):
    """A table's rows, or a sample of them."""

    features: Sequence[Vector]
    target: Vector
    aside: Mapping[str, Vector]  # the columns that are not tested
    notices: Sequence[Notice]  # they say which of those were left out as identifiers
    sampled: float = 1.0  # the share of the table that these are; repeats are rarer by as much


def find_together(rows: Rows, options: Options) -> Together | None:
    features = sorted(rows.features, key=lambda vector: vector.column.name)
    if options.group is not None:
        return _given_group(str(options.group), features, rows)
    spoken_for = {
        name
        for option in ("include", "categorical", "ordered", "weights", "frequency", "amounts", "time")
        for name in options.columns_in(option)
    }
    names = sorted(set(rows.aside) - spoken_for - {rows.target.column.name})
    aside = [rows.aside[name] for name in names]
    if found := _known_identifier(aside, rows):
        return found

    copies = find_copies(features, rows.target, rows.sampled)
    suspects = aside + [vector for vector in features if vector.column.name not in spoken_for]
    # A customer's months may look like copies that differ in one column, so only exact copies are set aside.
    among = None if copies is None or copies.differing else copies.originals
    if found := _by_hidden_key(suspects, features, rows.target, among):
        return found
    return None if copies is None else _by_copies(copies, features, rows.target)


def group_hashes(together: Together, rows: Rows) -> np.ndarray:
    """A hash per row that is the same for the rows of a group. A row that names nobody goes with its copies."""
    vectors = {vector.column.name: vector for vector in (*rows.features, rows.target)}
    names = together.alike or (
        *sorted(vector.column.name for vector in rows.features),
        rows.target.column.name,
    )

    def alike() -> np.ndarray:
        return mixed(cell_bits(vectors[name]) for name in names)

    if together.column is None:
        return alike()
    key = vectors[together.column] if together.column in vectors else rows.aside[together.column]
    hashes, nobody = value_hashes(key), ~_named(key, together.filler)
    if nobody.any():
        hashes = np.where(nobody, alike(), hashes)
    return _gathered(hashes, alike()) if together.gathers else hashes


def _gathered(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Each set of copies in one of its groups. Joining those groups instead would soon leave only one."""
    order = np.lexsort((mixed([groups, copies]), copies))
    return groups[order[copies[order].searchsorted(copies)]]


def _given_group(name: str, features: Sequence[Vector], rows: Rows) -> Together:
    if (copies := find_copies(features, rows.target, rows.sampled)) is None:
        return Together(name)
    gathering = _by_copies(copies, features, rows.target)._replace(column=name, gathers=True)
    moved = group_hashes(gathering, rows) != group_hashes(gathering._replace(gathers=False), rows)
    return gathering if moved.mean() > MIN_REPEATS * rows.sampled else Together(name)


def _by_copies(copies: Copies, features: Sequence[Vector], target: Vector) -> Together:
    share = round(1 - len(copies.originals) / len(target.values), 3)
    notice = Notice("near_copies" if copies.differing else "copies", copies.differing, {"share": share})
    names = (vector.column.name for vector in (*features, target))
    return Together(None, notice, alike=tuple(name for name in names if name != copies.differing))


def _named(key: Vector, filler: int | float | None) -> np.ndarray:
    known = np.ones(len(key.values), bool) if key.missing is None else ~key.missing
    return known if filler is None else known & (key.values != filler)


def _by_identifier(key: Vector, filler: int | float | None, untestable: bool = False) -> Together:
    return Together(key.column.name, Notice("repeated_identifier", key.column.name), filler, untestable)


def _census(key: Vector) -> tuple[np.ndarray, int | float | None]:
    """The rows of each value that names someone, and the filler."""
    values, counts = np.unique(key.values[_named(key, None)], return_counts=True)
    if len(counts) and counts.max() > max(FILLER_SHARE * len(key.values), FILLER_TIMES * np.median(counts)):
        return np.delete(counts, counts.argmax()), values[counts.argmax()].item()
    return counts, None


def _known_identifier(aside: Sequence[Vector], rows: Rows) -> Together | None:
    """Of the columns that are known for identifiers, the one that repeats most: the customer, not the order."""
    screened = {notice.column for notice in rows.notices if notice.code == "identifier"}
    best, most = None, MIN_REPEATS * rows.sampled * len(rows.target.values)
    for key in aside:
        if key.column.name in screened or names_someone(key.column.name):
            counts, filler = _census(key)
            repeats = counts.sum() - len(counts)
            if len(counts) >= fewest_people(key.column.name) and repeats > most:
                best, most = _by_identifier(key, filler), repeats
    return best


def _by_hidden_key(
    suspects: Sequence[Vector], features: Sequence[Vector], target: Vector, among: np.ndarray | None
) -> Together | None:
    whole = {vector.column.name: vector for vector in (*suspects, *features)}
    part = whole if among is None else {name: vector.take(among) for name, vector in whole.items()}
    found = hidden_key(
        [part[vector.column.name] for vector in suspects],
        [part[vector.column.name] for vector in features],
        target.values if among is None else target.values[among],
    )
    names = sorted(vector.column.name for vector in found)
    if not names:
        return None
    if len(names) > 1:
        return Together(None, Notice("repeated_pair", names[0], {"other": names[1]}), alike=tuple(names))
    key = whole[names[0]]
    is_label = key.column.categories is not None or named_like_id(key.column.name)
    is_tested = any(key is feature for feature in features)
    return _by_identifier(key, _census(key)[1], untestable=is_label and is_tested)
