"""What changed between two rule sets, and which rows it matters to."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rulekit.data.conform import as_frame, conform
from rulekit.errors import OptionError
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Rule, RuleSet
from rulekit.model.scoring import decide

RULE_FIELDS = ("id", "name", "note", "action")
NOTATION_FIELDS = {
    "decimal": "decimal mark",
    "unit": "unit",
    "currency": "currency",
    "date_order": "date order",
    "exact": "exact spelling",
}
MAX_PAIRS = 250_000  # with more unmatched pairs than this, rules are reported as removed and added


class RuleChange(NamedTuple):
    old: Rule | None  # None if it was added
    new: Rule | None  # None if it was removed
    changed: tuple[str, ...] = ()  # of conditions, outcome, position, id, name, note and action
    # After `start`: the gain that the change adds, or that a removed rule would add.
    bits: float | None = None


class Setting(NamedTuple):
    """A change outside the rules."""

    what: str
    old: Any
    new: Any


class Move(NamedTuple):
    """Rows whose outcome changes, by the rule that decided them and the one that does now."""

    old: Rule
    new: Rule
    rows: int


@dataclass(frozen=True, repr=False)
class Diff:
    """True if anything differs. Counts and gains are not compared."""

    old: RuleSet
    new: RuleSet
    rules: tuple[RuleChange, ...]  # those removed, then the others in their new order
    settings: tuple[Setting, ...]
    rows: int | None = None  # of the data, if there was any
    moves: tuple[Move, ...] = ()  # the most rows first

    @property
    def changed_rows(self) -> int | None:
        return None if self.rows is None else sum(move.rows for move in self.moves)

    @property
    def relearned(self) -> bool:
        """Whether the new rules were learned with the old ones as their `start`."""
        return _reasons(self.old, self.new) is not None

    def __bool__(self) -> bool:
        return bool(self.rules or self.settings or self.moves)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rulekit diff --json` prints them."""
        from rulekit.export.monitoring import diff_dict

        return diff_dict(self)

    def __repr__(self) -> str:
        from rulekit.export.monitoring import diff_text

        return diff_text(self)


def diff(old: RuleSet, new: RuleSet, data: Any = None) -> Diff:
    """The rules that were added, removed, changed or moved and, given data, the rows that change outcome."""
    if not (isinstance(old, RuleSet) and isinstance(new, RuleSet)):
        raise OptionError("diff compares two rule sets. Open a rule file with rulekit.load first.")
    return diff_batches(old, new, None if data is None else lambda _: [as_frame(data)])


def diff_batches(
    old: RuleSet, new: RuleSet, read: Callable[[Sequence[Column]], Iterable[Any]] | None
) -> Diff:
    """`read` gives the same rows for each rule set's columns, as the two may type a column differently."""
    changes = (_rule_changes(old, new), tuple(_settings(old, new)))
    if read is None:
        return Diff(old, new, *changes)
    before, after = (_positions(ruleset, read(ruleset.used_columns)) for ruleset in (old, new))
    old_rules, new_rules = old.all_rules, new.all_rules
    pairs, counts = np.unique(before.astype(np.int64) * len(new_rules) + after, return_counts=True)
    moves = [
        Move(old_rules[pair // len(new_rules)], new_rules[pair % len(new_rules)], rows)
        for pair, rows in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]
    moves = [move for move in moves if _outcome(move.old) != _outcome(move.new)]
    return Diff(old, new, *changes, len(before), tuple(sorted(moves, key=lambda move: -move.rows)))


def _positions(ruleset: RuleSet, batches: Iterable[Any]) -> np.ndarray:
    found = [decide(ruleset.rules, conform(frame, ruleset.used_columns), len(frame)) for frame in batches]
    return np.concatenate([np.zeros(0, np.int32), *found])


def _outcome(rule: Rule) -> str:
    """As text, so that the class 1 in a file written by hand equals a learned "1"."""
    return format_value(rule.outcome)


def identity(test: Predicate) -> Hashable:
    """Equal for tests that pass the same rows, whatever their evidence and the order of their values."""
    return test.column, test.op, test.threshold, frozenset(test.values), test.passes_missing


def _tests(rule: Rule) -> frozenset[Hashable]:
    return frozenset(map(identity, rule.conditions))


def _shape(rule: Rule) -> frozenset[Hashable]:
    return frozenset((test.column, test.op) for test in rule.conditions)


def _match(old: Sequence[Rule], new: Sequence[Rule]) -> dict[int, int]:
    """The old position of each new rule that has one. Learning again renumbers rules, so ids count least."""
    likenesses: list[Callable[[Rule], Hashable]] = [
        lambda rule: (_tests(rule), rule.id),
        _tests,
        lambda rule: (_shape(rule), rule.id),
        lambda rule: (_shape(rule), _outcome(rule)),
    ]
    matched: dict[int, int] = {}
    for likeness in likenesses:
        taken = set(matched.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, rule in enumerate(old):
            if at not in taken:
                waiting[likeness(rule)].append(at)
        for at, rule in enumerate(new):
            if at not in matched and (alike := waiting.get(likeness(rule))):
                matched[at] = alike.popleft()
    _match_similar(old, new, matched)
    return matched


def _match_similar(old: Sequence[Rule], new: Sequence[Rule], matched: dict[int, int]) -> None:
    """Pairs the rest, likest first, where they share half their tests, or their id and a column."""
    taken = set(matched.values())
    olds = {at: _tests(rule) for at, rule in enumerate(old) if at not in taken}
    news = {at: _tests(rule) for at, rule in enumerate(new) if at not in matched}
    if len(olds) * len(news) > MAX_PAIRS:
        return
    pairs = []
    for was, at in product(olds, news):
        shared = len(olds[was] & news[at]) / len(olds[was] | news[at])
        if shared >= 0.5 or (old[was].id == new[at].id and _columns(old[was]) & _columns(new[at])):
            pairs.append((-shared, at, was))
    for _, at, was in sorted(pairs):
        if at not in matched and was not in taken:
            matched[at] = was
            taken.add(was)


def _columns(rule: Rule) -> set[str]:
    return {test.column for test in rule.conditions}


def _moved(matched: Mapping[int, int]) -> set[int]:
    """The fewest rules whose moving explains the new order: all but a longest increasing subsequence."""
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for at in sorted(matched):
        length = bisect_left(ends, matched[at], key=matched.__getitem__)
        previous[at] = ends[length - 1] if length else None
        ends[length : length + 1] = [at]
    moved, last = set(matched), ends[-1] if ends else None
    while last is not None:
        moved.remove(last)
        last = previous[last]
    return moved


def _reasons(old: RuleSet, new: RuleSet) -> dict[str, float] | None:
    """The gain behind each change, by rule id, if `new` was learned from `old` and neither was edited since."""
    if "start" not in new.options:
        return None
    told = {str(notice.details["rule"]): notice for notice in new.notices if notice.code.startswith("start_")}
    before, after = ({rule.id: _tests(rule) for rule in side.rules} for side in (old, new))
    given = {rule.id for rule in new.rules if rule.kept}
    for rule_id in (before.keys() | after.keys() | told.keys()) - given:
        was, now = before.get(rule_id), after.get(rule_id)
        allowed = {
            "start_added": was is None and now is not None,
            "start_dropped": was is not None and now is None,
            "start_changed": was is not None and now is not None,
            None: was == now,
        }
        if not allowed.get(told[rule_id].code if rule_id in told else None):
            return None
    return {rule_id: float(notice.details["bits"]) for rule_id, notice in told.items()}


def _match_ids(old: Sequence[Rule], new: Sequence[Rule]) -> dict[int, int]:
    places = {rule.id: at for at, rule in enumerate(old)}
    return {at: places[rule.id] for at, rule in enumerate(new) if rule.id in places}


def _rule_changes(old: RuleSet, new: RuleSet) -> tuple[RuleChange, ...]:
    reasons = _reasons(old, new)
    matched = (_match if reasons is None else _match_ids)(old.rules, new.rules)
    bits = (reasons or {}).get
    moved = set() if old.exclusive and new.exclusive else _moved(matched)
    kept = set(matched.values())
    changes = [
        RuleChange(rule, None, (), bits(rule.id)) for at, rule in enumerate(old.rules) if at not in kept
    ]
    for at, rule in enumerate(new.all_rules):
        before = old.default if rule is new.default else old.rules[matched[at]] if at in matched else None
        if before is None:
            changes.append(RuleChange(None, rule, (), bits(rule.id)))
            continue
        differs = {
            "conditions": _tests(before) != _tests(rule),
            "outcome": _outcome(before) != _outcome(rule),
            "position": at in moved,
        } | {name: getattr(before, name) != getattr(rule, name) for name in RULE_FIELDS}
        if changed := tuple(name for name, different in differs.items() if different):
            changes.append(RuleChange(before, rule, changed, bits(rule.id)))
    return tuple(changes)


def _settings(old: RuleSet, new: RuleSet) -> Iterable[Setting]:
    """What decides an outcome besides the rules: the target, and how the tested columns are read."""
    found = [
        Setting("target", old.target.name, new.target.name),
        Setting("threshold of the target", old.target.above, new.target.above),
        Setting("classes", _sorted(old.classes), _sorted(new.classes)),
        Setting("positive class", old.positive, new.positive),
    ]
    for before in old.used_columns:
        if (after := new.by_name.get(before.name)) is not None:
            found += [
                Setting(f"type of {before.name}", before.type, after.type),
                Setting(f"time zones of {before.name}", before.zoned, after.zoned),
                Setting(f"special codes of {before.name}", _sorted(before.special), _sorted(after.special)),
                Setting(f"spellings of {before.name}", _spellings(before), _spellings(after)),
            ]
            was, now = before.notation, after.notation
            found.append(Setting(f"missing codes of {before.name}", sorted(was.missing), sorted(now.missing)))
            found += [
                Setting(f"{words} of {before.name}", getattr(was, name), getattr(now, name))
                for name, words in NOTATION_FIELDS.items()
            ]
    return (setting for setting in found if setting.old != setting.new)


def _sorted(values: Iterable[Value]) -> list[str]:
    return sorted(map(format_value, values))


def _spellings(column: Column) -> list[str]:
    return sorted(f"{spelling!r} for {category!r}" for spelling, category in column.spellings.items())
