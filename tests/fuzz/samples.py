"""What the targets share: sample files, a small graph in use, and checks on a graph."""

import pickle
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import rgraph
from fuzz import Refused, attempt

DATA = Path(__file__).parents[1] / "data"
LARGE = 2000  # vertices. Past this, the checks would take the fuzzer's time and find no more.

_scratch = TemporaryDirectory()
SCRATCH = Path(_scratch.name)


def sample(name):
    return (DATA / name).read_bytes()


def idle_graph():
    graph = rgraph.generate("rack=2/node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}]")
    graph.set_property("node1", "big", "yes")
    return graph


def busy_graph():
    graph = idle_graph()
    graph.mark_down("/cluster0/rack1/node3/socket0", reason="hot")
    graph.allocate(rgraph.Request("[core=3;memory=2]", duration=60))
    graph.reserve(rgraph.Request("node=2", duration=60), not_before=100)
    return graph


def saved(graph, format):
    graph.save(SCRATCH / "saved", format=format)
    return (SCRATCH / "saved").read_bytes()


def exercise(graph):
    """A graph that has been read is sound, survives a snapshot, and can be shown and used."""
    graph.check()
    if len(graph.ranks) > LARGE or size_of(graph) > LARGE:
        return
    assert rgraph.diff(graph, pickle.loads(pickle.dumps(graph))) == []
    rgraph.show(graph)
    with suppress(Refused):  # not every name can be written in a host list
        attempt(graph.to_r)
    try_request(graph, "core")
    for job in list(graph.jobs):
        graph.release(job)
    graph.check()


def size_of(graph):
    """An upper bound on its vertices. No public call says this without making each one."""

    def size(parts):
        return sum(len(part.ids) * (1 + size(part.children)) for part in parts)

    return size(graph._parts()[0])


def try_request(graph, request):
    why = attempt(graph.explain, request)
    held = attempt(graph.allocate, request)
    assert (held is not None) == (why.verdict == "fits"), why
    graph.check()
