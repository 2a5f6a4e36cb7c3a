from itertools import combinations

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


def test_statements_that_are_left_out_take_their_arrows_with_them():
    graph = lay_out({"a": ["gone"], "b": []})
    assert (graph.edges, list(graph.centres)) == ([], ["a", "b"])
