"""From rows to a rule set: grow a tree, prune it or search it for a short list, and describe the result."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from rulekit.data.infer import parse_value
from rulekit.errors import OptionError, suggest
from rulekit.learning.leaks import leaks
from rulekit.learning.leaves import leaf_rules
from rulekit.learning.search.build import compact_rules
from rulekit.learning.search.lists import MAX_RULES
from rulekit.learning.search.select import negligible_errors, select
from rulekit.learning.source import Source
from rulekit.model.columns import Value, format_value
from rulekit.model.evidence import Tree
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice
from rulekit.options import MAX_DEPTH, Options
from rulekit.tree.choose import Choice
from rulekit.tree.describe import describe
from rulekit.tree.features import Encoded, Feature
from rulekit.tree.grow import Frontier, Growth, grow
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
    if options.style == "ranked":
        options = replace(options, style="compact")
    rows, losses, classes = source.rows, source.steering.losses, source.target.categories or ()
    positive = _positive(source, options)
    if options.first_split is not None and str(options.first_split) not in (
        names := [c.name for c in source.columns]
    ):
        raise OptionError(
            f"first_split: {options.first_split!r} is not among the columns in use. "
            + suggest(str(options.first_split), names)
        )

    progress("Growing the tree")
    nodes = build_tree(source.root, source.pruning_rows, rows.features, source.class_weights, options)
    labels = labels_of(nodes.weights, losses)
    levels = nodes.levels()
    cited = np.concatenate([np.empty(0, np.intp), *levels])
    notices = [*source.notices, *leaks(nodes, rows)]
    if options.max_depth is None and len(levels) >= MAX_DEPTH:
        notices.append(Notice("depth_limit", None, {"depth": MAX_DEPTH}))

    selection = None
    if options.style == "compact":
        progress("Searching for short rules")

        def regrow(part: Encoded) -> Nodes:
            return build_tree(
                lambda: Rows.of(part),
                lambda _: part,
                part.features,
                part.class_weights(),
                replace(options, first_split=None),
            )

        selection = select(nodes, rows, losses, options, regrow)
        cited = selection.splits

    progress("Gathering the evidence")
    with _no_collection():
        shown = Shown(nodes, cited, rows.features, labels, options, selection.gaps if selection else {})
        spread = options.missing == "fractional" and nodes.absent[cited].any()
        counts = source.count_branches(shown.outline) if len(cited) and (source.weighted or spread) else None
        splits = describe(shown, classes, counts)
        tree = Tree(source.target, source.columns, source.totals, classes[labels[0]], splits)
        rules, default = leaf_rules(tree) if selection is None else compact_rules(selection, tree, source)

    if selection and len(rules) >= MAX_RULES:
        notices.append(Notice("rule_limit", None, {"rules": MAX_RULES}))
    if not rules:
        notices.append(Notice(_why_no_rules(source, options)))
    elif selection and selection.segments:
        rarest = classes[_rarest(source.totals)] if positive is None else positive
        notices.append(Notice("segments", None, {"positive": format_value(rarest)}))
    return RuleSet(
        source.target,
        source.columns,
        rules,
        default,
        source.totals,
        tree,
        positive,
        exclusive=selection is None,
        notices=tuple(notices),
    )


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
        negligible=negligible_errors(class_weights, options) if options.style == "compact" else 0.0,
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


def _rarest(totals: tuple[int, ...]) -> int:
    """The last of the rarest classes that have rows: of 0 and 1, or no and yes, in equal numbers, the latter."""
    return min((c for c in reversed(range(len(totals))) if totals[c]), key=totals.__getitem__)


def _positive(source: Source, options: Options) -> Value | None:
    if options.positive is None:
        classes = source.target.categories or ()
        return classes[_rarest(source.totals)] if np.count_nonzero(source.totals) == 2 else None
    try:
        return parse_value(source.target, options.positive)
    except OptionError as error:
        raise OptionError(f"positive: {error}") from None


def _why_no_rules(source: Source, options: Options) -> str:
    if np.count_nonzero(source.totals) == 1:
        return "one_class"
    if (source.rows.codes == source.rows.codes[:, :1]).all():
        return "no_columns"
    return "no_room" if 0 in (options.max_rules, options.max_depth) else "no_pattern"
