"""How fractions, parts, members and slots differ."""

import pytest

import rgraph
from rgraph import Gang, Group

CLUSTER = "node/[core=8;nic;gpu/vram=80{unit:GB}]"


def holding(request):
    graph = rgraph.generate(CLUSTER)
    assert graph.allocate(request, job="j")
    return graph


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        ("nic=0.25", "nic", ["nic0: holds 0.25 in a, 1 in b"]),
        ("gpu=0.25/vram=10", "gpu=0.5/vram=10", ["gpu0: holds 0.25 in a, 0.5 in b"]),
        ("gpu=0.25/vram=10", "gpu/vram=10", ["gpu0: held only in a"]),
        ("slot{x1}/core", "slot{x2}/core", ["slots {'x1': 1} in a, {'x2': 1} in b"]),
        (Group({"p": "core"}), "core", ["a group only in a"]),
        (Gang("core", 1), Group({"p": "core"}), ["a gang in a, a group in b"]),
        (Group({"p": "core"}), Group({"q": "core"}), ["part 'p' only in a", "part 'q' only in b"]),
        (
            Group({"p": "core", "q": "nic"}),
            Group({"p": "nic", "q": "core"}),
            ["held by other parts or members in b"],
        ),
        (Group({"p": "core", "q": "nic"}), Group({"q": "nic", "p": "core"}), []),
        (
            Group({"p": Gang("nic=0.25", "1-2")}),
            Group({"p": Gang("nic=0.5", 1)}),
            ["part 'p': members: 2 in a, 1 in b", "held by other parts or members in b"],
        ),
    ],
)
def test_what_is_said(a, b, said):
    lines = [str(each) for each in rgraph.diff(holding(a), holding(b))]
    assert [line.removeprefix("job 'j', rank 0 (node0)")[2:] for line in lines] == said


def test_labels_that_were_lost_in_r_are_no_difference():
    graph, rebuilt = holding("slot=2{task}/[core;gpu=0.25]"), rgraph.generate(CLUSTER)
    rebuilt.claim(graph.jobs["j"].to_r(), job="j")
    assert rgraph.diff(graph, rebuilt) == []
