"""Which splits of a pruned tree must meet the rows again: the raised ones, and those on the way to them."""

import numpy as np

from rulekit.tree.nodes import LEAF, Nodes, Origin, offsets

UNPLACED = -1


class Replay:
    def __init__(self, guide: Nodes) -> None:
        self.guide = guide
        self.repeated = guide.splits["origin"] == Origin.RAISED
        self.places = np.full(len(guide.weights), UNPLACED)  # per node, its number in the new tree
        levels = guide.levels()
        for splits in reversed(levels):
            below = self.repeats(guide.split_of[guide.children_of(splits)])
            self.repeated[splits] |= np.logical_or.reduceat(
                below, offsets(guide.splits["children"][splits])[:-1]
            )
        reached = np.concatenate([np.empty(0, np.intp), *levels])
        self.unmoved = reached[~self.repeated[reached]]
        self.note(guide.split_of[:1], 0)

    def repeats(self, splits: np.ndarray) -> np.ndarray:
        """Of the guide's splits, among which there may be LEAF."""
        return (splits != LEAF) & self.repeated[splits]

    def note(self, splits: np.ndarray, first_node: int) -> None:
        """New nodes, numbered from `first_node`, are to have these splits of the guide."""
        tops = np.flatnonzero((splits != LEAF) & ~self.repeated[splits])
        self.places[self.guide.splits["node"][splits[tops]]] = first_node + tops

    def rest(self, first_node: int) -> tuple[np.ndarray, Nodes]:
        """The number of each of the guide's nodes, and the splits that keep their figures, to go on the end."""
        guide, unmoved = self.guide, self.unmoved
        nodes = np.where(self.places == UNPLACED, first_node + np.arange(len(self.places)), self.places)
        return nodes, guide._replace(
            splits=guide.splits[unmoved], absent=guide.absent[unmoved], rivals=guide.rivals[unmoved]
        )
