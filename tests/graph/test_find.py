import pytest

import rgraph
from rgraph import FormatError, Request


@pytest.fixture(scope="module")
def graph():
    """node0 is held, node1 is shared, node2 is reserved and node3 is down."""
    graph = rgraph.generate("node=4/core=2")
    graph.mark_down(3)
    graph.set_property("node[1-2]", "Big", "yes")
    graph.allocate("slot/node", job=1)
    graph.allocate("core", job="web")
    graph.reserve(Request("node", duration=5), not_before=10, job=2)
    return graph


@pytest.mark.parametrize(
    ("expression", "nodes", "cores"),
    [
        ("status=down", [3], 2),
        ("STATUS=Up", [0, 1, 2], 6),
        ("sched-now=allocated", [0], 3),
        ("sched-now=free", [1, 2, 3], 5),
        ("sched-future=reserved", [2], 2),
        ("sched-future=free sched-now=free and status=up", [1], 1),
        ("status=up or sched-now=free", [0, 1, 2, 3], 8),
        ("status=down or sched-now=free", [1, 2, 3], 5),
        ("names=node[1,3],core0", [1, 3], 4),
        ("property=Big", [1, 2], 0),
        ("property=Big=no or property=big", [], 0),
        ("names=node0 or names=node3 and status=down", [3], 0),
        ("names=node0 or (names=node3 and status=down)", [0, 3], 0),
        ("jobid-alloc=1 or jobid-alloc=2 or jobid-alloc=9", [0], 0),
        ("jobid-reserved=2 or jobid-reserved=1", [2], 2),
        ("jobid-alloc=web", [], 1),
        ("jobid-span=web", [1], 0),
        ("jobid-tag=web", [1], 1),
    ],
)
def test_an_expression_combines_with_the_other_tests(graph, expression, nodes, cores):
    assert [node.id for node in graph.find(type="node", matching=expression)] == nodes
    assert len(graph.find(type="core", matching=expression)) == cores


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("", "the end"),
        ("status=up and", "the end"),
        ("or status=up", "'or'"),
        ("status", "up or down"),
        ("colour=red", "'colour=red'"),
        ("names=", "'names='"),
        ("names=a[", "a\\["),
        ("(status=up", "parentheses"),
        ("status=up)", "parentheses"),
        ("()", "'\\)'"),
        pytest.param("(" * 100_000, "nested over 64 deep", id="deep"),
        (7, "7"),
    ],
)
def test_a_bad_expression_is_refused(graph, expression, cause):
    with pytest.raises(FormatError, match=cause):
        graph.find(matching=expression)
