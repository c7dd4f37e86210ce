"""The small languages that fit on a line."""

from itertools import islice

from fuzz import attempt, target, text_of
from fuzz.samples import busy_graph, try_request
from rgraph import Hostlist, IdSet, generate

GRAPH = busy_graph()


@target("0-3,7,9-12", "[1,2]", "", "4294967294", words="-,[] ")
def idset(data):
    ids = attempt(IdSet, text_of(data))
    assert IdSet(str(ids)) == ids
    first = list(islice(ids, 100))
    assert first == sorted(set(first))
    assert len(first) == min(len(ids), 100)
    assert all(id in ids for id in first)
    assert len(ids - IdSet(first)) == len(ids) - len(first)


@target("elm[0-3,07-12]-ib,oak,oak", "[005,4,11-13]", "", "a1b[2-3]c4", words="-,[] ")
def hostlist(data):
    hosts = attempt(Hostlist, text_of(data))
    assert Hostlist(str(hosts)) == hosts
    first = list(islice(hosts, 100))
    assert first == [hosts[i] for i in range(min(len(hosts), 100))]
    assert all(name in hosts for name in first)
    assert list(Hostlist(str(Hostlist(first)))) == first


@target(
    *("all", "0-1,3", "node[0-2]", "/cluster0/rack?/*/socket[01]", "/cluster0/rack0/node1/memory0"),
    words=["/cluster0", "/rack1", "/node2", "/socket0", "/core1", "[!", *"*?[]/,-"],
)
def where(data):
    text, graph = text_of(data), GRAPH.copy()
    attempt(graph.__contains__, text)
    attempt(graph.mark_down, text)
    assert not any(vertex.is_up for vertex in graph.find(text))
    graph.remove(text)
    graph.check()


@target(
    *("lonode", "pack", "variation", "policy=high node_centric=true stop_on_1_matches=false"),
    words=["node_exclusive=", "true", "false", "first", "hinodex", "locality", " ", "="],
)
def policy(data):
    try_request(attempt(generate, "node=2/core=2", policy=text_of(data)), "core")


@target(
    "status=down or (names=node[0-1] and sched-now=allocated) property=big",
    "jobid-alloc=1 OR jobid-reserved=2 or (sched-future=free (jobid-span=1 jobid-tag=2))",
    words=["status=up", " and ", " or ", "(", ")"],
)
def criteria(data):
    found = attempt(GRAPH.find, matching=text_of(data))
    assert found == attempt(GRAPH.find, matching=f"({text_of(data)}) or (status=up status=down)")
