"""Seeded synthetic tables, and the formulas written out plainly, for the learner's tests."""

import numpy as np
import pandas as pd


def mixed(seed, rows=None, n_classes=None, blank=None):
    """Numbers, whole numbers and categories, with ties, a pattern, noise and perhaps missing values."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(20, 300))
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "tied": rng.normal(size=rows).round(1),
            "count": rng.poisson(3, rows).astype(float),
            "colour": rng.choice(list("abcde"), rows, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
            "flag": rng.choice(["off", "on"], rows),
        }
    )
    signal = rng.normal(size=4) @ [
        frame["x"],
        frame["tied"],
        frame["count"] > 3,
        frame["colour"].isin(["b", "d"]) * 2,
    ]
    signal += (frame["flag"] == "on") * (frame["x"] > 0) * 2 + rng.normal(0, 0.5, rows)
    n_classes = n_classes or int(rng.integers(2, 5))
    frame = frame.mask(rng.random(frame.shape) < (rng.choice([0, 0.15]) if blank is None else blank))
    return frame.assign(y=pd.qcut(signal, n_classes, labels=False).map("k{}".format))


def groups(*parts):
    """A table from (count, value, class) triples."""
    return pd.DataFrame([(value, y) for count, value, y in parts for _ in range(count)], columns=["x", "y"])


def passes(test, frame, special=()):
    values = frame[test.column]
    passed = {
        "<=": lambda: (values <= test.threshold) & ~values.isin(special),
        ">": lambda: (values > test.threshold) & ~values.isin(special),
        "in": lambda: values.isin(test.values),
        "not in": lambda: ~values.isin(test.values),
        "is missing": values.isna,
        "is not missing": values.notna,
    }[test.op]()
    return np.where(values.isna(), test.or_missing or test.op == "is missing", passed)


def entropy(weights):
    shares = np.array([weight for weight in weights if weight > 0]) / sum(weights)
    return float(-(shares * np.log2(shares)).sum())


def gain_and_split_info(y, weights, masks):
    """Of a split whose branches hold these rows. Rows in no branch are unknown."""
    table = np.array([np.bincount(y[mask], weights[mask], y.max() + 1) for mask in masks])
    sizes = table.sum(1)
    expected = sum(size / sizes.sum() * entropy(row) for size, row in zip(sizes, table, strict=True) if size)
    unknown = weights[~np.any(masks, axis=0)].sum()
    return sizes.sum() / weights.sum() * (entropy(table.sum(0)) - expected), entropy([*sizes, unknown])


def walk(rules, frame, weights=None):
    """Each split with the weight of every row at it, and the real rows that reach it."""
    weights = np.ones(len(frame)) if weights is None else weights
    pending = [(split, weights, np.ones(len(frame), bool)) for split in rules.tree.splits[:1]]
    while pending:
        split, weights, real = pending.pop()
        yield split, weights, real
        unknown = frame[split.column].isna().to_numpy() & (split.missing == "fractional")
        for branch in split.branches:
            if branch.child:
                passed = passes(branch.test, frame, rules.by_name[split.column].special)
                share = weights[passed & ~unknown].sum() / (weights[~unknown].sum() or 1)
                pending.append(
                    (
                        rules.tree.by_id[branch.child],
                        weights * np.where(unknown, share, passed),
                        real & passed,
                    )
                )


def customers(seed, people=150, months=12, key="customer_id"):
    """A row per customer and month. Each customer has a random class, and an income that gives them away."""
    rng = np.random.default_rng(seed)
    own = {
        key: [f"C{n:04}" for n in rng.permutation(people)],
        "income": rng.integers(20_000, 90_000, people),
        "age": rng.integers(20, 70, people),
        "y": rng.choice(["no", "yes"], people),
    }
    frame = pd.DataFrame(own).loc[np.repeat(np.arange(people), months)].reset_index(drop=True)
    return frame.assign(month=np.tile(np.arange(1, months + 1), people))


def oversampled(seed, rows=600, copies=9):
    """Random classes, the rarer of which is copied to balance them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(2), columns=list("abcd"))
    frame["y"] = np.where(np.arange(rows) % (copies + 1) == 0, "yes", "no")
    return frame.loc[frame.index.repeat(np.where(frame["y"] == "yes", copies, 1))].reset_index(drop=True)


def drifting(seed, rows=3000):
    """Ten months of rows. A high x means `bad` until the last two months, and then means `good`."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2023-07-01") + pd.to_timedelta(rng.integers(0, 305, rows), "D")
    x = rng.integers(0, 100, rows)
    return pd.DataFrame({"day": day, "x": x, "y": np.where((x > 50) == (day < "2024-03-01"), "bad", "good")})


def among_noise(seed, rows=1000):
    """Two real columns, `grade` and `kind`, and thirty of noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"grade": rng.choice(list("abcd"), rows), "kind": rng.integers(0, 20, rows).astype(str)}
    )
    for at in range(30):
        frame[f"noise{at}"] = rng.choice(list("abcdefg"), rows) if at < 12 else rng.integers(0, 1000, rows)
    rate = np.where(frame["kind"].isin(["0", "1"]), 0.85, np.where(frame["grade"] == "a", 0.6, 0.05))
    return frame.assign(y=rng.random(rows) < rate)
