"""The tree as SVG and as DOT, and trees too deep to draw on the page."""

import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
from pages import awkward, customers, table, text, textbook
from shared import unavailable

import rulekit


def labels(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def through_graphviz(tree):
    if not shutil.which("dot"):
        unavailable("Graphviz's dot is not on PATH")
    done = subprocess.run(["dot", "-Tsvg"], input=tree.to_dot().encode(), capture_output=True, check=True)
    assert not done.stderr
    return labels(done.stdout)


def test_the_svg_has_every_node_with_its_evidence():
    drawn = labels(textbook().tree.to_svg())
    assert {"age", "<=30", "student", "14 rows · gain 0.2467 · ratio 0.1564", "4 of 4"} <= set(drawn)
    assert sum(" of " in label for label in drawn) == 5
    assert {"</script>", "R&D", "0<=X<200"} <= set(labels(awkward().tree.to_svg()))


def test_no_two_nodes_of_the_svg_overlap():
    picture = ElementTree.fromstring(customers().tree.to_svg())
    boxes = []
    for group in picture.findall("{*}g"):
        x, y = map(float, group.get("transform")[len("translate(") : -1].split())
        boxes.append((x, y, x + float(group[0].get("width")), y + float(group[0].get("height"))))
    assert len(boxes) > 5
    for at, (left, top, right, bottom) in enumerate(boxes):
        assert right <= float(picture.get("width")) and bottom <= float(picture.get("height"))
        assert not any(left < r and lt < right and top < b and t < bottom for lt, t, r, b in boxes[:at])


def test_graphviz_draws_the_dot():
    drawn = through_graphviz(textbook().tree)
    assert {"age", "gain 0.2467 (decided), gain ratio 0.1564", "age is >40", "4 of 4"} <= set(drawn)
    values = ["A\\", "\\N", "&amp;", "<b>"]
    frame = table(*((5, value, str(at)) for at, value in enumerate(values)), (5, 'a"b', "quote"))
    drawn = through_graphviz(rulekit.learn(frame, "y", algorithm="id3").tree)
    assert {f"x is {value}" for value in values} <= {label.removesuffix(" (or missing)") for label in drawn}


def test_a_tree_with_no_split_is_one_leaf():
    tree = rulekit.learn(table((3, 1, "a")), "y").tree
    assert "3 of 3" in labels(tree.to_svg())
    assert "3 of 3" in through_graphviz(tree)


def test_a_tree_1500_levels_deep_is_drawn_or_its_cut_is_stated():
    frame = pd.DataFrame({"x": range(1_501), "y": [n % 2 for n in range(1_501)]})
    rules = rulekit.learn(frame, "y", algorithm="id3", include=["x"], max_depth=1_500)
    splits = len(rules.tree.splits)
    assert max(len(split.path) for split in rules.tree.splits) >= 1_499
    assert labels(rules.tree.to_svg()).count("x") == splits
    assert rules.tree.to_dot().count(" -> ") == 2 * splits
    assert f"{splits - 100:,} small or very deep splits are not drawn" in text(rules.to_html(), "tree")
    last = replace(rules, rules=rules.rules[-20:], exclusive=False).to_html()
    assert len(last.encode()) < 300_000
    assert "are only in the rule file" in text(last, "splits")
