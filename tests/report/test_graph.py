import re
from itertools import combinations, pairwise

import numpy as np
import pytest

from checks.papers import OUTLINE, STATEMENTS
from rposat.report.page.graph import NODE_HEIGHT, NODE_WIDTH, lay_out


@pytest.fixture(scope="module")
def graph():
    return lay_out({id: statement.rests_on for id, statement in STATEMENTS.items()})


def test_following_the_arrows_gives_exactly_what_a_statement_rests_on(graph):
    def reached(id):
        sources = {edge.source for edge in graph.edges if edge.target == id}
        return sources.union(*map(reached, sources))

    assert {id: reached(id) for id in STATEMENTS} == {id: OUTLINE.foundations[id] for id in STATEMENTS}


def test_arrows_point_down_and_no_statement_covers_another_or_leaves_the_picture(graph):
    assert all(graph.centres[edge.source][1] < graph.centres[edge.target][1] for edge in graph.edges)
    for (x, y), (other_x, other_y) in combinations(graph.centres.values(), 2):
        assert abs(x - other_x) > NODE_WIDTH or abs(y - other_y) > NODE_HEIGHT
    for x, y in graph.centres.values():
        assert NODE_WIDTH / 2 < x < graph.width - NODE_WIDTH / 2
        assert NODE_HEIGHT / 2 < y < graph.height - NODE_HEIGHT / 2


def test_no_arrow_passes_behind_a_statement(graph):
    """An arrow is straight lines down and curves, each of which stays in the box of its two ends."""
    centres, half = np.array([*graph.centres.values()]), np.array([NODE_WIDTH, NODE_HEIGHT]) / 2
    for edge in graph.edges:
        corners = []
        for letter, numbers in re.findall(r"([MVC])([\d ]+)", edge.path):
            values = [*map(int, numbers.split())]
            corners.append([corners[-1][0], *values] if letter == "V" else values[-2:])
        for ends in pairwise(corners):
            overlaps = (np.min(ends, axis=0) < centres + half) & (np.max(ends, axis=0) > centres - half)
            assert not overlaps.all(axis=1).any(), edge


def test_a_statement_sits_just_above_its_first_user():
    centres = lay_out({"a": [], "b": ["a"], "late": [], "c": ["b", "late"]}).centres
    assert centres["late"][1] == centres["b"][1]


def test_a_single_statement_is_in_the_middle():
    graph = lay_out({"a": []})
    assert graph.centres == {"a": (graph.width / 2, graph.height / 2)}


def test_statements_that_are_left_out_take_their_arrows_with_them():
    graph = lay_out({"a": ["gone"], "b": []})
    assert (graph.edges, list(graph.centres)) == ([], ["a", "b"])
