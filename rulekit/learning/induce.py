"""From rows to a rule set: grow a tree, prune it or search it for a short list, and describe the result."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import ceil

import numpy as np

from rulekit.learning import estimates
from rulekit.learning.controls import find_column
from rulekit.learning.finishing import by_gain, with_figures, without_dead_values
from rulekit.learning.first_run import search_compiled_meanwhile
from rulekit.learning.given import with_named_categories
from rulekit.learning.leaks import leaks
from rulekit.learning.leaves import leaf_rules
from rulekit.learning.rated import Rated, RatedLearner
from rulekit.learning.search.build import bare_rules
from rulekit.learning.search.lists import MAX_RULES
from rulekit.learning.search.rates.ranked import LEAST_SHARE
from rulekit.learning.search.sampling import class_design_effect
from rulekit.learning.search.select import negligible_errors, select
from rulekit.learning.source import Source
from rulekit.learning.steering import positive_class
from rulekit.model.distribution import distributions_of
from rulekit.model.evidence import Tree
from rulekit.model.figures import Line
from rulekit.model.ruleset import DEFAULT_ID, Condition, Rule, RuleSet
from rulekit.notices import Notice
from rulekit.options import MAX_DEPTH, Options
from rulekit.tree.choose import Choice
from rulekit.tree.describe import describe
from rulekit.tree.features import Encoded, Feature
from rulekit.tree.grow import Frontier, Growth, grow
from rulekit.tree.jit import each
from rulekit.tree.nodes import Nodes
from rulekit.tree.outline import Shown, labels_of
from rulekit.tree.prune import collapse, prune
from rulekit.tree.rows import Rows
from rulekit.tree.scores import Search, Treatment
from rulekit.tree.thresholds import centre_cuts

Progress = Callable[[str], None]


@contextmanager
def _no_collection() -> Iterator[None]:
    """Describing a large tree makes many small objects, and collecting garbage among them is slow.

    No callback of the user's may run inside this.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def induce(source: Source, options: Options, progress: Progress, brief: bool = False) -> RuleSet:
    """`brief` leaves out what only a reader needs, for rules that are learned to be scored and dropped."""
    positive = positive_class(source.target, source.totals, options.positive)
    if options.first_split is not None:
        find_column("first_split", options.first_split, {column.name: column for column in source.columns})
    if options.min_cases is not None and options.min_cases < 1:
        options = replace(options, min_cases=max(ceil(options.min_cases * sum(source.totals) - 1e-9), 1))

    progress("Growing the tree")
    with search_compiled_meanwhile(options.style):
        nodes = build_tree(
            source.root, source.pruning_rows, source.rows.features, source.class_weights, options
        )
    notices = [] if brief else list(leaks(nodes, source.rows))
    if options.max_depth is None and len(nodes.levels()) >= MAX_DEPTH:
        notices.append(Notice("depth_limit", None, {"depth": MAX_DEPTH}))

    trade_off: tuple[Line, ...] = ()
    if options.style == "leaves":
        progress("Gathering the evidence")
        rules, tree = _leaves(source, nodes, options)
        has_pattern = len(nodes.splits) > 0
    elif options.style == "compact" or positive is None:
        progress("Searching for short rules")
        rules, tree, has_pattern = _compact(source, nodes, options, brief)
        if len(rules) > MAX_RULES:
            notices.append(Notice("rule_limit", None, {"rules": MAX_RULES}))
    else:
        progress("Searching for short rules")
        rated = RatedLearner(source, nodes, source.target.codes[positive], options).learn(brief)
        rules, tree = _cited(rated, source, nodes, options)
        notices, trade_off = notices + rated.notices, rated.trade_off
        has_pattern = False

    *rules, default = rules
    if not rules and all(notice.code not in ("no_budget", "too_precise") for notice in notices):
        notices.append(Notice(_why_no_rules(source, options, has_pattern)))
    columns = with_named_categories(source.columns, rules) if options.policy else source.columns
    ruleset = RuleSet(
        source.target,
        columns,
        tuple(rules),
        default,
        source.totals,
        replace(tree, columns=columns),
        positive,
        exclusive=options.style == "leaves",
        notices=(*source.notices, *notices),
        trade_off=trade_off,
    )
    if brief:
        return ruleset
    tested = [source.vectors[column.name].column for column in ruleset.used_columns]
    work = len(tested) * len(source.rows)
    distributions = each(lambda column: distributions_of([column], source.vectors)[0], tested, work)
    return replace(ruleset, distributions=tuple(distributions))


def _described(
    source: Source, nodes: Nodes, splits: np.ndarray, options: Options, gaps: dict[int, tuple[int, int]]
) -> Tree:
    """The tree with the evidence for these splits, which come parents first."""
    classes, labels = source.target.categories or (), labels_of(nodes.weights, source.steering.losses)
    with _no_collection():
        shown = Shown(nodes, splits, source.rows.features, labels, options, gaps)
        spread = options.missing == "fractional" and nodes.absent[splits].any()
        counts = source.count_branches(shown.outline) if len(splits) and (source.weighted or spread) else None
        return Tree(
            source.target, source.columns, source.totals, classes[labels[0]], describe(shown, classes, counts)
        )


def _leaves(source: Source, nodes: Nodes, options: Options) -> tuple[list[Rule], Tree]:
    tree = _described(source, nodes, np.concatenate([np.empty(0, np.intp), *nodes.levels()]), options, {})
    with _no_collection():
        rules, default = leaf_rules(tree)
    if options.weights is None and not options.columns_in("amounts") and options.above is None:
        return [*rules, default], tree
    counts = source.count_rules(rules, detail=False, exclusive=True)
    return with_figures([*rules, default], counts, source, None), tree


def _compact(source: Source, nodes: Nodes, options: Options, brief: bool) -> tuple[list[Rule], Tree, bool]:
    """The rules with the default, the tree, and whether that has more of a pattern than chance gives."""

    def regrow(part: Encoded) -> Nodes:
        unforced = replace(options, first_split=None)
        return build_tree(
            lambda: Rows.of(part), lambda _: part, part.features, part.class_weights(), unforced
        )

    selection = select(nodes, source.rows, source.steering.losses, options, regrow, source.one_sided)
    tree = _described(source, nodes, selection.splits, options, selection.gaps)
    rules, outcome = bare_rules(selection, tree, source)
    if not brief:
        first = None if options.first_split is None else str(options.first_split)
        rules = by_gain(without_dead_values(rules), source, first)
    counts = source.count_rules(rules, detail=not brief)
    chosen = [len(rule.conditions) for rule in rules]
    steered = options.class_weight is not None or options.costs is not None
    shares = estimates.shrunk_shares(
        counts, chosen, class_design_effect(source.rows), keep_leaders=not steered
    )
    shares = estimates.rounded(estimates.with_prior(shares, counts))
    return (
        with_figures([*rules, Rule(DEFAULT_ID, (), outcome)], counts, source, shares),
        tree,
        selection.beats_chance,
    )


def _cited(rated: Rated, source: Source, nodes: Nodes, options: Options) -> tuple[list[Rule], Tree]:
    cited = np.array(list(rated.splits.values()), np.intp)
    shown = nodes.with_ancestors(cited) if len(cited) else cited
    tree = _described(source, nodes, shown, options, {})
    splits = dict(zip(shown.tolist(), tree.splits, strict=True))

    def with_split(condition: Condition) -> Condition:
        if condition.key not in rated.splits:
            return condition
        split = splits[rated.splits[condition.key]]
        as_made = any(branch.test.key == condition.key for branch in split.branches)
        return replace(condition, split=split, origin="tree" if as_made else "moved")

    return [
        rule if rule.kept else replace(rule, conditions=tuple(map(with_split, rule.conditions)))
        for rule in rated.rules
    ], tree


def build_tree(
    root: Callable[[], Frontier],
    pruning_rows: Callable[[Nodes], Encoded],
    features: tuple[Feature, ...],
    class_weights: np.ndarray,
    options: Options,
) -> Nodes:
    """Grow, collapse and prune, as the options say."""
    missing = Treatment[str(options.missing).upper()]
    growth = Growth(
        Search(
            min_cases=float(options.min_cases or 1),
            missing=missing.value,
            cut_by_ratio=options.cut_by == "gain_ratio",
            release_8=options.algorithm != "id3",
        ),
        Choice(by_ratio=options.criterion == "gain_ratio", needs_gain=options.algorithm == "c45"),
        grouped=options.algorithm == "grouped",
        max_depth=MAX_DEPTH if options.max_depth is None else int(options.max_depth),
        first_split=None if options.first_split is None else str(options.first_split),
        negligible=_negligible(class_weights, options),
    )
    tree = grow(root(), features, class_weights, growth)
    if options.threshold != "lower":
        centre_cuts(tree, features)
    if not len(tree.splits):
        return tree
    keep_root = options.first_split is not None
    if options.algorithm == "c45" or options.prune:
        tree = collapse(tree, keep_root)
    if options.prune:
        fractional = missing == Treatment.FRACTIONAL
        tree, raised = prune(tree, pruning_rows(tree), options.confidence, fractional, keep_root)
        if raised:
            tree = grow(root(), features, class_weights, growth, guide=tree)
    return tree


def _negligible(class_weights: np.ndarray, options: Options) -> float:
    """A node with so few errors is not split, since no list could pay for a condition from it."""
    if options.style == "leaves":
        return 0.0
    negligible = negligible_errors(class_weights, options)
    if options.style == "ranked" and np.count_nonzero(class_weights) == 2:
        return max(
            negligible, LEAST_SHARE * min(options.simplicity, 1) * class_weights[class_weights > 0].min()
        )
    return negligible


def _why_no_rules(source: Source, options: Options, has_pattern: bool) -> str:
    if np.count_nonzero(source.totals) == 1:
        return "one_class"
    if (source.rows.codes == source.rows.codes[:, :1]).all():
        return "no_columns"
    if 0 in (options.max_rules, options.max_depth):
        return "no_room"
    return "no_majority" if has_pattern else "no_pattern"
