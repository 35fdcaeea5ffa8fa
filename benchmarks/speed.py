"""Speed as ratios to peers in the same run, with peak memory.

python benchmarks/speed.py [--seed N] [--repeats N] [WORD ...]     # WORD picks the lines that contain it
"""

import argparse
import pkgutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import races
import shapes
from peers import SPAWN, learn
from races import seconds, timed

import rulekit


def all_races(seed, folder):
    for module in pkgutil.iter_modules(races.__path__):
        yield from import_module(f"races.{module.name}").races(seed, folder)


def race(timers, repeats):
    """Medians of our time, the fastest peer's, and their ratio. Quick races are repeated more."""
    ours, *peers = timers
    ours()
    first = [peer() for peer in peers]
    fastest = peers[int(np.argmin(first))]
    pairs = [(ours(), fastest()) for _ in range(repeats * (5 if min(first) < 1 else 1))]
    return median(a for a, _ in pairs), median(b for _, b in pairs), median(b / a for a, b in pairs)


def growth_with_rows(seed, repeats):
    ratios = []
    for rows in (2_000, 20_000, 100_000):
        small, large = shapes.numbers(rows, seed), shapes.numbers(10 * rows, seed)
        *times, ratio = race([timed(learn, small), timed(learn, large)], repeats)
        print(
            f"{rows:,} to {10 * rows:,} rows: {times[0]:.2f} s to {times[1]:.2f} s, {ratio:.1f} times (at most 14)"
        )
        ratios.append(ratio)
    return max(ratios) <= 14


def _resident(field):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024


def _learning_memory(path):
    frame = pd.read_pickle(path)
    learn(frame.head(20_000))
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _resident("VmRSS")
    learn(frame)
    return _resident("VmHWM") - before, frame.memory_usage().sum()


def peak_memory(seed, folder):
    shapes.numbers(1_000_000, seed).to_pickle(folder / "frame.pickle")
    with ProcessPoolExecutor(1, SPAWN) as pool:
        peak, size = pool.submit(_learning_memory, folder / "frame.pickle").result()
    print(f"peak memory, 1M x 20: {peak / 1e6:.0f} MB, {peak / size:.2f} times the frame (under 3)")
    return peak < 3 * size


def growth_with_rules(seed, repeats, folder):
    path, table = folder / "leaves.yaml", {}
    for rows in (1_300, 14_000, 85_000):
        rules = learn(shapes.numbers(rows, seed), algorithm="id3")
        work = {
            "save": partial(rules.to_yaml, path),
            "load": partial(rulekit.load, path),
            "SQL": rules.to_sql,
            "HTML": rules.to_html,
        }
        size = sum(len(rule.conditions) for rule in rules.rules)
        table[f"{len(rules.rules):,} rules, {size:,} conditions"] = {
            name: median(seconds(job) for _ in range(repeats)) for name, job in work.items()
        }
    print(pd.DataFrame(table).T.round(3).to_string())


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(args)

    def wanted(name):
        return not args.words or any(word in name for word in args.words)

    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"{'':44}{'peer':36}{'rulekit s':>10}{'peer s':>10}{'ratio':>8}{'target':>8}")
        for work, peer, target, prepare in all_races(args.seed, folder):
            if wanted(work):
                ours, theirs, ratio = race(prepare(), args.repeats)
                met.append(ratio >= target)
                verdict = "" if met[-1] else "  missed"
                print(
                    f"{work:44}{peer:36}{ours:10.3f}{theirs:10.3f}{ratio:8.2f}{target:8.3g}{verdict}",
                    flush=True,
                )
        if wanted("growth"):
            met.append(growth_with_rows(args.seed, args.repeats))
            growth_with_rules(args.seed, args.repeats, folder)
        if wanted("memory"):
            met.append(peak_memory(args.seed, folder))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
