"""The topology that Flux's TreePool keeps under `scheduling` (RFC 49)."""

import pytest
from support.documents import paths, r_document

import rgraph
from rgraph import FormatError
from rgraph.adapters.acquire import AcquireAdapter

CHILDREN = {"core": "0-3", "gpu": "0-1"}
SOCKETS = {"socket": [{"cores": "0,2", "gpus": "1"}, {"cores": "1,3", "gpus": "0"}]}


def document(topos, ranks="0-1", hosts="elm[0-1]", children=CHILDREN, **execution):
    entries = [{"ranks": each, "topo": topo} for each, topo in topos.items()]
    scheduling = {"writer": "TreePool", "children": entries}
    return r_document(ranks, hosts, children, **execution) | {"scheduling": scheduling}


def test_cores_and_gpus_are_on_their_sockets():
    adapter = AcquireAdapter()
    adapter.apply({"resources": document({"0-1": SOCKETS}, properties={"big": "1"}), "up": "1"})
    held = adapter.graph.allocate("[core=2;gpu]")
    assert held.to_r()["execution"]["R_lite"] == [
        {"rank": "1", "children": {"core": "0,2", "gpu": "1"}}
    ]
    assert adapter.graph[1].properties == {"big": ""}


def test_domains_nest_and_have_memory_and_storage():
    numa = [[{"cores": str(2 * s + n), "memory": 16} for n in range(2)] for s in range(2)]
    disks = [{"path": "/mnt/a", "capacity": 1.5, "unit": "TiB"}, {"path": "/b", "capacity": 9}]
    topo = {"socket": [{"numa": each} for each in numa], "gpus": "0-1", "storage": disks}
    graph = rgraph.load(document({"0": topo}, "0", "elm0"))
    assert paths(graph, "core")[3] == "/cluster0/elm0/socket1/numa3/core3"
    assert paths(graph, "gpu") == ["/cluster0/elm0/gpu0", "/cluster0/elm0/gpu1"]
    assert [(v.size, v.unit, v.properties) for v in graph.find(type="storage")] == [
        (1536, "GiB", {"path": "/mnt/a"}),
        (9, "GiB", {"path": "/b"}),
    ]
    assert graph.allocate("[core;memory=10]").amount("memory") == 10
    assert graph.count("memory", "free") == 54


@pytest.mark.parametrize(
    ("described", "ranks", "with_sockets"),
    [
        ({"0-1": SOCKETS, "2": {"cores": "0-3"}}, "1-2", [1]),  # rank 0 is excluded
        ({"5": {"cores": "0-3"}, "9": SOCKETS}, "0-1", [1]),  # the ranks are the parent's
        ({"0": SOCKETS}, "0-1", [0]),
        ({"1-4000000000": SOCKETS}, "0-1", [1]),
    ],
)
def test_ranks_are_matched(described, ranks, with_sockets):
    graph = rgraph.load(document(described, ranks))
    assert [rank for rank in graph.ranks if graph.count("socket", under=rank)] == with_sockets
    assert (graph.count("core"), graph.count("gpu")) == (8, 4)


@pytest.mark.parametrize(
    ("described", "sockets"),
    [
        ({"0": SOCKETS, "1-2": {"socket": [{"cores": "0-1"}, {"cores": "2-3"}]}}, 0),
        ({"0": SOCKETS}, 0),
        ({"0-3": SOCKETS}, 4),
        ({"4": SOCKETS, "5-9": SOCKETS}, 4),
    ],
)
def test_an_untrimmed_section_counts_only_if_all_its_nodes_are_alike(described, sockets):
    assert rgraph.load(document(described, nslots=2)).count("socket") == sockets


def test_a_nested_instance_has_sockets_on_its_whole_nodes_only():
    whole = rgraph.load(document({"6-7": SOCKETS}, nslots=2))
    part = rgraph.load(document({"6-7": SOCKETS}, children={"core": "0-1"}, nslots=2))
    assert (whole.count("socket"), part.count("socket"), part.count("core")) == (4, 0, 4)


@pytest.mark.parametrize(
    ("topos", "complaint"),
    [
        ({"0-1": SOCKETS, "1": SOCKETS}, r"children\[1\].ranks: rank 1 is listed twice"),
        ({"0": {"socket": [{"cores": "0-1"}, {"cores": "1-2"}]}}, "'1' is also in another"),
        ({"0": {"socket": [{"cores": 3}]}}, r"\['socket'\]\[0\]\['cores'\]: expected an idset"),
        ({"0": {"core": "0-3"}}, r"topo\['core'\]: expected a list"),
        ({"0": {"memory": -1}}, "memory.*expected a number"),
        ({"0": {"storage": [{"path": "/a"}]}}, "capacity"),
        ({"0": {"node": [{"cores": "0"}]}}, "a node can't lie inside a node"),
        ({"x": SOCKETS}, "ranks"),
    ],
)
def test_a_malformed_topology_is_refused(topos, complaint):
    with pytest.raises(FormatError, match=complaint):
        rgraph.load(document(topos))


def test_a_topology_that_nests_without_end_is_refused():
    topo = {}
    topo["numa"] = [topo]
    with pytest.raises(FormatError, match="more than 64 deep"):
        rgraph.load(document({"0": topo}))
