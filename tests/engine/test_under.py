"""`under=` keeps a call at and below some vertices."""

import random

import pytest
from support.checked import generate

import rgraph
from rgraph import FormatError, Gang, Request, UnknownResourceError

SHAPE = "rack=2/node=2/socket=2/[core=2;gpu]"


def leaves(graph, job):
    return [v.path for v in graph.find(job=job) if v.type in ("core", "gpu")]


@pytest.mark.parametrize("under", ["/cluster0/rack1", "node[2-3]", "2-3", [2, 3], range(2, 4)])
def test_every_call_takes_any_where(under):
    graph = generate(SHAPE)
    assert str(graph.match("node", under=under).hosts) == "node2"
    assert not graph.satisfiable("node=3", under=under)
    assert graph.explain("node=3", under=under).verdict == "impossible"
    graph.allocate(Request("node=2", duration=10), job="a", under=under)
    assert graph.allocate("core", under=under) is None
    assert graph.victims("core", {"a": 1}, under=under) == ["a"]
    assert graph.explain("core", under=under).verdict == "busy"
    assert graph.reserve(Gang("gpu", 3), under=under).start == 10
    assert str(graph.match("node").hosts) == "node0"


def test_an_ancestor_may_be_shared_but_not_held():
    graph = generate("rack/node=2/core=4")
    cores = graph.find(1, type="core")[1:3]
    assert graph.match("node", under=cores) is None
    assert graph.match("rack", under=[0, 1]) is None
    assert graph.match("core", under=cores, policy="lonodex") is None
    assert graph.match("core=3", under=cores) is None
    graph.allocate("rack/node/core=2", job="a", under=cores)
    assert leaves(graph, "a") == [core.path for core in cores]


def test_nothing_is_under_an_empty_list():
    assert not generate(SHAPE).satisfiable("core", under=[])


def test_a_call_that_fails_leaves_no_limit():
    graph = generate(SHAPE)
    graph.allocate("core", job="a")
    with pytest.raises(UnknownResourceError):
        graph.match("core", under=[0, 99])
    with pytest.raises(FormatError):
        graph.match("core", under=1.5)
    with pytest.raises(rgraph.ConflictError):
        graph.allocate("core", job="a", under=0)
    assert graph.match("node=3") is not None


def test_a_limited_search_of_the_future_teaches_the_others_nothing():
    graph = generate("node=2")
    graph.allocate(Request("node", duration=10))
    graph.allocate(Request("node", duration=20))
    for under, start in ((1, 20), (None, 10), (1, 20), (0, 10)):
        assert graph.match("node", reserve=True, under=under).start == start


@pytest.mark.parametrize("seed", range(40))
def test_it_is_as_if_every_other_leaf_were_down(seed):
    rng = random.Random(seed)
    graph = generate(SHAPE)
    for _ in range(rng.randrange(8)):
        graph.reserve(Request(rng.choice(["core", "gpu", "core=2"]), duration=rng.randint(1, 9)))
    under = rng.sample([v.path for v in graph.find() if v.type != "cluster"], rng.randint(1, 12))
    inside = {v.path for v in graph.find(under)}
    twin = graph.copy()
    twin.mark_down([v.path for v in graph.find() if not v.children and v.path not in inside])
    shapes = ["core=3", "node=2/core", "slot=2/[core;gpu]", "[node/core=2;node/[core;gpu]]"]
    requests = [Request(shape, spill=True) for shape in shapes] + [
        Gang("core=2", 3, within="rack", spill=True),
        Gang("node=2/gpu", 2, spill=True),
        Gang("core", 3, within="rack", leader="slot/[core;gpu]", spill=True),
    ]
    for request in requests:
        trial = graph.copy()
        held, expected = trial.reserve(request, under=under), twin.match(request, reserve=True)
        assert (held and held.start) == (expected and expected.start), request
        assert held is None or set(leaves(trial, held.job)) <= inside
