import json
from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import pytest

from sapwood.experiments.play.outline import NODE_HEIGHT, Focus, outline
from sapwood.experiments.play.thinker import Thinker
from sapwood.experiments.play.tree_files import save_tree


@pytest.fixture
def thinker(connect4):
    made = Thinker(connect4, connect4.game.position("4"))
    made.think(1500)
    return made


def branches(thinker, **focus):
    return {branch.path: branch for branch in outline(thinker, thinker.report(), Focus(**focus)).walk()}


def test_an_outline_fills_its_room_with_the_trees_own_numbers(thinker):
    shown = branches(thinker, rows=9, columns=4)
    assert sum(not branch.children for branch in shown.values()) == 9
    line = thinker.report().line
    assert {path for path, branch in shown.items() if branch.principal} == {
        line[:n] for n in range(len(line) + 1)
    }
    for path, branch in shown.items():
        report = thinker.report(path)
        assert (branch.visits, branch.value) == (report.visits, report.value * (-1) ** len(path))
        assert len(branch.children) + branch.hidden == sum(row.visits > 0 for row in report.rows)
    assert all(
        one.x != other.x or abs(one.y - other.y) > NODE_HEIGHT
        for one, other in combinations(shown.values(), 2)
    )


def test_edges_are_as_wide_as_their_visits(thinker):
    ratios = [width / child.visits for child, _, width in branches(thinker)[()].edges() if width > 1]
    assert len(ratios) > 2
    assert ratios == pytest.approx([ratios[0]] * len(ratios))


def test_nodes_open_and_close_on_demand(thinker):
    least = (thinker.report().rows[-1].move,)
    assert least not in branches(thinker, rows=2)
    assert len(branches(thinker, rows=2, opened={least: 3})[least].children) == 3
    assert list(branches(thinker, opened={(): 0})) == [()]


def test_a_tree_is_saved_whole_as_json_and_in_outline_as_svg(thinker, tmp_path):
    save_tree(thinker, tmp_path / "tree.json")
    nodes, below = json.loads((tmp_path / "tree.json").read_text())["nodes"], Counter()
    for node in nodes[1:]:
        below[node["parent"]] += node["visits"]
    assert len(nodes) == len(thinker.analysis.nodes)
    assert all(nodes[parent]["visits"] == visits + 1 for parent, visits in below.items())

    save_tree(thinker, tmp_path / "tree.svg", Focus())
    drawing = ElementTree.parse(tmp_path / "tree.svg").getroot()
    assert [group[1].text for group in drawing.findall("{*}g")] == [
        each.name for each in branches(thinker).values()
    ]
