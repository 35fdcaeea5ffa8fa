"""Subtotals are skipped, and rows that only look like them stay."""

import io

import numpy as np
import pytest

import rulekit
from rulekit.io.rows import Rows
from rulekit.io.subtotals import Subtotals

GROUPS = {"North": [(1200, 1), (830, 0), (45, 1)], "East": [(7, 1)], "South": [(2500, 0), (61, 1), (9, 1)]}


def read(lines):
    notices = []
    return rulekit.read_table(io.StringIO("\n".join(lines) + "\n"), notify=notices.append), notices


@pytest.mark.parametrize(
    "subtotal",
    [
        "Subtotal;;{amount};{bad}",
        "{region} total;;{amount};",
        "Total {region};;{amount};{bad}",
        "{region};Total;{amount};{bad}",
        "{region} Ergebnis;;{amount};{bad}",
        "小计;;{amount};",
    ],
)
@pytest.mark.parametrize("write", [str, lambda amount: f"{amount:,},00 €".replace(",", ".", amount > 999)])
def test_subtotals_are_not_learned_from(subtotal, write):
    lines = ["region;shop;amount;bad"]
    for region, rows in GROUPS.items():
        lines += [f"{region};shop {amount};{write(amount)};{bad}" for amount, bad in rows]
        amount, bad = map(sum, zip(*rows, strict=True))
        lines.append(subtotal.format(region=region, amount=write(amount), bad=bad))
    frame, notices = read([*lines, f"Grand total;;{write(4652)};5"])
    assert list(zip(frame["amount"], frame["bad"], strict=True)) == sum(GROUPS.values(), [])
    assert [notice.details["line"] for notice in notices if notice.code == "subtotals"] == [5]


def test_subtotals_of_subtotals_are_skipped_and_the_brand_total_among_them_stays():
    lines = ["brand,litres,y", "Shell,10,a", "Total,25,b", "Lyon total,35,", "Esso,4,a", "Total,9,a"]
    frame, _ = read([*lines, "Nice total,13,", "France total,48,", "Aral,5,b", "Total,8,a"])
    assert list(frame["litres"]) == [10, 25, 4, 9, 5, 8]


def test_a_whole_row_of_the_brand_total_stays_though_it_is_a_sum():
    frame, notices = read(["brand,litres,y", "Shell,10,a", "Esso,20,b", "Total,30,b", "Aral,5,a"])
    assert len(frame) == 4 and not notices


def test_a_common_brand_stays_where_small_numbers_add_up_by_chance():
    rng = np.random.default_rng(0)
    for _ in range(20):
        rows = [f"{rng.choice(['Total', 'Esso'])},{rng.integers(4)},{rng.integers(2)}" for _ in range(40)]
        assert len(read(["brand,visits,y", "Esso,1,0", "Esso,2,0", "Total,3,0", *rows])[0]) == 43


def test_a_group_may_run_from_one_batch_into_the_next():
    cells = [["a", "1", "x"], ["b", "2", "x"], ["North total", "3", ""], ["c", "4", "x"], ["d", "5", "x"]]
    rows = Rows.of([*cells, ["South total", "9", ""]], np.arange(1, 7), 3)
    subtotals = Subtotals(lambda _: False)
    assert [list(subtotals.among(batch)) for batch in (rows[:4], rows[4:])] == [[2], [1]]
