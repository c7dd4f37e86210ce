import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from support.documents import describe, jgf_document, paths, r_document

import rgraph
from rgraph import FormatError, IdSet
from rgraph.adapters.acquire import AcquireAdapter

STREAMS = ROOT / "tests/data/acquire"
EXPECTED = json.loads((STREAMS / "expected.json").read_text())


def messages(name):
    return [json.loads(line) for line in (STREAMS / name).read_text().splitlines()]


def inventory(ranks="0-3", hosts="elm[0-3]", children=None, *, topology=None, **execution):
    resources = r_document(ranks, hosts, children, **execution)
    if topology is not None:
        resources["scheduling"] = rgraph.generate(topology, hosts=hosts).to_jgf()
    return {"resources": resources, "up": ranks}


def fed(*stream):
    adapter = AcquireAdapter()
    for message in stream:
        adapter.apply(message)
    return adapter, adapter.graph


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("name", EXPECTED)
def test_recorded_streams_give_the_right_state_after_every_message(name, repeats):
    adapter, graph = fed()
    for message, state in zip(messages(name), EXPECTED[name], strict=True):
        for _ in range(repeats):
            adapter.apply(message)
            assert {"ranks": str(graph.ranks), "down": str(graph.down)} == state
            graph.check()


def test_an_offline_last_rank_is_never_allocated():
    _, graph = fed(*messages("last-rank-offline.jsonl"))
    ranks = [rank for held in iter(lambda: graph.allocate("node"), None) for rank in held.ranks]
    assert len(ranks) == 85
    assert 100 not in ranks
    assert IdSet(ranks) == graph.up


def test_a_node_is_down_until_up_names_it():
    adapter, graph = fed(inventory() | {"up": ""})
    assert graph.allocate("core") is None
    assert {source for _, source, _ in graph.outages} == {"acquire"}
    adapter.apply({"up": "2"})
    assert graph.allocate("core").ranks == IdSet(2)


def test_shrink_beats_down_which_beats_up():
    _, graph = fed(inventory() | {"up": ""}, {"up": "0-3", "down": "1-2", "shrink": "2-3"})
    assert (graph.up, graph.down) == (IdSet(0), IdSet(1))


def test_jobs_are_reported_when_they_lose_something_and_not_again():
    adapter, graph = fed(inventory())
    graph.allocate("node=2", job="a")
    graph.allocate("node", job="b")
    assert adapter.apply({"down": "0-1,3"}) == ["a"]
    assert adapter.apply({"down": "0-1,3"}) == []
    assert sorted(adapter.apply({"shrink": "1-2"})) == ["a", "b"]
    assert adapter.apply({"shrink": "1-2"}) == []
    assert graph.jobs["a"].ranks == IdSet(0)
    graph.release("a")
    graph.release("b")
    graph.check()


def test_up_does_not_undo_a_drain():
    adapter, graph = fed(inventory())
    graph.mark_down(1)
    adapter.apply({"down": "1"})
    adapter.apply({"up": "1"})
    assert graph.down == IdSet(1)


def test_properties_come_and_go():
    adapter, graph = fed(inventory(properties={"batch": "0-3"}))
    for _ in range(2):
        adapter.apply({"property-add": {"event": "0-1"}, "property-remove": {"batch": "0-1"}})
        assert [set(node.properties) for node in graph.by_rank.values()] == [
            *[{"event"}] * 2,
            *[{"batch"}] * 2,
        ]


def test_expiration_and_now():
    adapter, graph = fed(inventory(expiration=1800))
    assert graph.expiration == 1800
    adapter.apply({"expiration": 3600.5}, now=2000)
    assert (graph.now, graph.allocate("core").end) == (2000, 3600.5)
    adapter.apply({"expiration": 0})
    assert graph.expiration is None


def test_unknown_ranks_and_keys_are_logged_and_block_nothing(caplog):
    _, graph = fed({"up": "7"}, inventory(), {"down": "3-4000000000", "shink": "3"})
    assert (graph.ranks, graph.down) == (IdSet("0-3"), IdSet(3))
    assert "4-4000000000" in caplog.text
    assert "shink" in caplog.text


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (None, "message"),
        ({"down": "0", "up": 1}, "up: expected an idset"),
        ({"down": "0", "shrink": "1-"}, "shrink"),
        ({"down": "0", "property-add": ["a"]}, "property-add"),
        ({"down": "0", "property-add": {"a=b": "0", "c\n": "0", "^": "0"}}, "property-add"),
        ({"down": "0", "property-remove": {"a": None}}, "property-remove"),
        ({"down": "0", "expiration": "never"}, "expiration"),
        ({"resources": None}, "resources"),
        (inventory("0-1", "elm0"), r"resources: execution\.nodelist"),
        (inventory("0,4294967295", "elm[0-1]"), "resources: .*rank"),
        (inventory("0", "elm0", {"core": "0-4000000000"}), "resources: .*the most is"),
        (inventory("0", "elm0") | {"up": "x"}, "up"),
    ],
)
def test_a_malformed_message_changes_nothing(message, complaint):
    adapter, graph = fed(inventory())
    before = describe(graph)
    with pytest.raises(FormatError, match=complaint):
        adapter.apply(message, now=50)
    assert (describe(graph), graph.now) == (before, 0)


def test_bad_arguments_are_refused():
    adapter, graph = fed(inventory())
    with pytest.raises(FormatError, match="now"):
        adapter.apply({"down": "0"}, now="noon")
    assert not graph.down
    with pytest.raises(FormatError, match="graph"):
        AcquireAdapter("snapshot.json")


def test_a_later_inventory_keeps_jobs_and_other_outages():
    adapter, graph = fed(inventory(properties={"batch": "0-3"}))
    for job in "abc":
        graph.allocate("node/core=4" if job != "c" else "node/core=2", job=job)
    graph.mark_down("elm3", reason="fan")
    later = inventory("1-4", "elm[1-4]", {"core": "0-2", "gpu": "0"}, properties={"event": "2"})
    assert sorted(adapter.apply(later | {"up": "1-3"})) == ["a", "b"]
    assert adapter.apply(later | {"up": "1-3"}) == []
    assert (graph.ranks, graph.count("core"), graph.count("gpu")) == (IdSet("1-4"), 12, 4)
    assert [outage[:2] for outage in graph.outages] == [
        ("/cluster0/elm3", "admin"),
        ("/cluster0/elm4", "acquire"),
    ]
    assert [set(node.properties) for node in graph.by_rank.values()] == [
        set(),
        {"event"},
        set(),
        set(),
    ]
    assert graph.jobs["b"].ids("core") == {1: IdSet("0-2")}
    assert graph.jobs["c"].ids("core") == {2: IdSet("0-1")}
    graph.check()


def test_a_later_inventory_reports_jobs_on_nodes_that_it_leaves_out_of_up():
    adapter, graph = fed(inventory())
    graph.allocate("node", job="a")
    assert adapter.apply(inventory() | {"up": "1-3"}) == ["a"]


@pytest.mark.parametrize("topology", [None, "rack=2/node=2/core=4"])
def test_outages_follow_a_host_to_its_new_rank_or_a_rank_to_its_new_name(topology):
    adapter, graph = fed(inventory(topology=topology))
    graph.mark_down("elm1", reason="fan")
    graph.mark_down(graph.find("elm3", type="core", id=2))
    adapter.apply(inventory(hosts="elm[1,0,2],oak", topology=topology))
    assert [node.name for node in graph.by_rank.values()] == ["elm1", "elm0", "elm2", "oak"]
    assert sorted((path.split("/")[-1], reason) for path, _, reason in graph.outages) == [
        ("core2", ""),
        ("elm1", "fan"),
    ]
    graph.check()


def test_an_inventory_without_a_topology_keeps_the_graphs_own():
    graph = rgraph.generate("rack=2/node=2/[socket=2/core=2;memory=8{unit:GB}]", hosts="elm[0-3]")
    held = graph.allocate("node/[core;memory=2]")
    assert AcquireAdapter(graph).apply(inventory("0-2", "elm[0-2]")) == []
    assert paths(graph, "node")[-1] == "/cluster0/rack1/elm2"
    assert (graph.count("socket"), graph.count("memory", "free")) == (6, 22)
    assert graph.jobs[held.job].ids("core") == held.ids("core")


def test_a_new_topology_takes_its_jobs_with_it():
    adapter, graph = fed(inventory())
    held = graph.allocate("core")
    racked = inventory(topology="rack=2/node=2/core=4")
    assert adapter.apply(racked) == []
    assert describe(graph) == describe(rgraph.load(racked["resources"]))
    assert [core.path for core in graph.find(job=held.job)] == ["/cluster0/rack0/elm0/core0"]


def test_a_new_node_is_linked_to_a_second_parent_that_exists():
    vertices = {"root": {"type": "cluster", "name": "tiny"}, "pdu": {"type": "pdu", "id": 0}}
    vertices |= {str(i): {"type": "node", "name": f"elm{i}", "rank": i} for i in range(2)}
    topology = jgf_document(vertices, ["root 0", "root 1", "pdu 0 power", "pdu 1 power"])
    first, second = inventory("0", "elm0"), inventory("0-1", "elm[0-1]")
    for message in (first, second):
        message["resources"]["scheduling"] = topology
    _, graph = fed(first, second)
    assert graph.to_jgf() == rgraph.load(second["resources"]).to_jgf()


def idsets(size, min_size=0):
    return st.sets(st.integers(0, size - 1), min_size=min_size).map(lambda ids: str(IdSet(ids)))


@st.composite
def inventories(draw):
    ranks = draw(idsets(6, min_size=1))
    count = len(IdSet(ranks))
    hosts = draw(st.lists(st.sampled_from("abcdefg"), min_size=count, max_size=count))
    message = inventory(
        ranks,
        ",".join(hosts),
        {"core": draw(idsets(4)), "gpu": draw(idsets(2))},
        topology=draw(st.sampled_from([None, f"rack={count}/node/socket=2/core=2"])),
        properties={"big": draw(idsets(6))},
    )
    return message | {"up": draw(idsets(6))}


def nodes_of(graph):
    return {
        rank: (
            node.name,
            dict(node.properties),
            *(sorted(v.id for v in graph.find(rank, type=type)) for type in ("core", "gpu")),
        )
        for rank, node in graph.by_rank.items()
    }


def cores_of(held):
    return list(held.hosts), list(held.ids("core").values())


@given(st.lists(inventories(), min_size=2, max_size=4))
def test_each_inventory_gives_its_own_nodes_and_reports_every_loss(stream):
    adapter, graph = fed()
    for message in stream:
        before = {job: cores_of(held) for job, held in graph.jobs.items()}
        hit = adapter.apply(message)
        graph.check()
        assert nodes_of(graph) == nodes_of(rgraph.load(message["resources"]))
        assert graph.up == IdSet(message["up"]) & graph.ranks
        assert {job for job in before if cores_of(graph.jobs[job]) != before[job]} <= set(hit)
        settled = describe(graph)
        assert adapter.apply(message) == []
        assert describe(graph) == settled
        graph.allocate("core")
