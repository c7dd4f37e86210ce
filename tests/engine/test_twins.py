"""Claiming among vertices that have one path and rank."""

import json
import pickle

import pytest
from support.documents import jgf_document

import rgraph
from rgraph import Allocation, ConflictError, Gang, UnknownResourceError


def pickled(allocation):
    return pickle.loads(pickle.dumps(allocation))


def with_twins(moved="socket"):
    """What node1 had of a type is now beside its namesakes in node0."""
    graph = rgraph.generate("node=2/socket/[core=3;memory=4{unit:GB}]")
    parent = graph[0] if moved == "socket" else graph[0].children[0]
    graph.move(graph.find(1, type=moved), parent)
    return graph


def members(allocation):
    return [member.vertices() for member in allocation.members]


@pytest.mark.parametrize("carry", [lambda held: held, pickled, lambda held: pickled(pickled(held))])
@pytest.mark.parametrize("moved", ["socket", "core", "memory"])
@pytest.mark.parametrize(
    "shape", ["core", "core=2", "memory=3", "slot/socket", Gang("core=2", 2), Gang("memory=2", 3)]
)
def test_each_job_claims_back_the_vertices_that_it_had(carry, moved, shape):
    graph = with_twins(moved)
    jobs = list(iter(lambda: graph.allocate(shape), None))
    assert jobs
    for held in jobs:
        carried = carry(held)
        graph.release(held.job)
        assert members(graph.claim(carried, job=held.job)) == members(held)
        graph.check()


def as_text(format):
    return lambda held: json.loads(held.to_text(format))


WRITERS = [Allocation.to_r, Allocation.to_jgf, *map(as_text, ["jgf", "jgf_shorthand", "rv1"])]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("moved", ["socket", "core", "memory"])
@pytest.mark.parametrize("shape", ["core", "core=2", "core=0.5", "memory=3", "slot/socket"])
def test_a_document_says_which_twin_a_job_has(write, moved, shape):
    graph = with_twins(moved)
    jobs = list(iter(lambda: graph.allocate(shape, under=0), None))
    assert jobs
    for held in jobs:
        document = write(held)
        assert write(pickled(held)) == document
        graph.release(held.job)
        assert graph.claim(document, job=held.job).vertices() == held.vertices()


@pytest.mark.parametrize("carry", [lambda held: held, pickled, Allocation.to_jgf])
def test_twins_outside_the_nodes(carry):
    graph = rgraph.generate("node")
    for _ in range(3):
        graph.add("/cluster0", "licence=4{unit:seat}", name="licence")
    for held in list(iter(lambda: graph.allocate("licence=4"), None)):
        carried = carry(held)
        graph.release(held.job)
        assert graph.claim(carried, job=held.job).vertices() == held.vertices()


def test_a_document_that_cannot_say_which_node_is_refused():
    vertices = {name: {"type": name[:-1], "id": 0} for name in ("rack0", "node0", "node1")}
    graph = rgraph.load(jgf_document(vertices, ["rack0 node0", "rack0 node1"]))
    with pytest.raises(UnknownResourceError, match="no rank to say which"):
        graph.claim(graph.match("node", under=1).to_jgf(), job=1)
    assert str(graph.claim(graph.match("node=2").to_jgf(), job=1).ranks) == "0-1"


def test_a_twin_that_the_graph_lacks_is_refused():
    graph = with_twins()
    graph.allocate("core=3")
    second = graph.allocate("core=3")
    with pytest.raises(UnknownResourceError, match=r"number 2 of those at .* has only 1"):
        rgraph.generate("node=2/socket/core=3").claim(second, job=1)


def test_members_are_never_given_the_same_vertex():
    graph = with_twins()
    gang = graph.allocate(Gang("core=3", 2), job=1)
    graph.release(1)
    graph.remove(0)  # so nothing says which twin was whose
    other = with_twins()
    with pytest.raises(
        ConflictError, match="two of its members name /cluster0/node0/socket0/core0"
    ):
        other.claim(gang, job=1)
    assert not other.jobs
    other.check()
