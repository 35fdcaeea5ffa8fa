"""Everything that is counted of a list of rules on some rows."""

from typing import NamedTuple

import numpy as np

from rulekit.model.figures import Amount, Coverage, Division, Effect


class RuleCounts(NamedTuple):
    """In the order of the rules. `rows`, `weights` and `amounts` end with the default's."""

    rows: np.ndarray  # real rows, per rule and class
    weights: np.ndarray | None  # the sums of the rows' own weights, likewise
    amounts: list[tuple[Amount, ...]]
    coverages: list[Coverage]
    divisions: list[list[Division]]  # per rule and condition, in the conditions' order
    effects: list[list[Effect]]
