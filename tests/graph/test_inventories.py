"""A resource keeps its jobs, outages and windows when a later inventory describes it otherwise."""

from itertools import pairwise, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.documents import jgf_document, r_document

import rgraph
from rgraph import Gang, IdSet, Request
from rgraph.adapters.acquire import AcquireAdapter


class Site:
    def __init__(self, *args, **options):
        self.adapter = AcquireAdapter()
        self.graph = self.adapter.graph
        self.becomes(*args, **options)

    def becomes(self, described, **options):
        """From a shape or a graph. Returns the jobs that were hit."""
        if isinstance(described, str):
            described = rgraph.generate(described, **options)
        resources = described.to_r() | {"scheduling": described.to_jgf()}
        hit = self.adapter.apply({"resources": resources, "up": str(described.ranks)})
        self.graph.check()
        return hit


def with_drives(sizes, chassis="chassis0", host="elm0", rank=0, **more):
    vertices = {
        "top": {"type": "cluster", "id": 0},
        "box": {"type": "chassis", "name": chassis},
        "node": {"type": "node", "name": host, "rank": rank},
        "core": {"type": "core", "id": 0},
    }
    for id, size in sizes.items():
        vertices[f"ssd{id}"] = {"type": "ssd", "id": id, "size": size, "unit": "GiB", **more}
    edges = ["top box", "box node", "node core", *(f"box ssd{id}" for id in sizes)]
    return rgraph.load(jgf_document(vertices, edges))


@pytest.mark.parametrize(
    ("memory", "kept", "free"),
    [
        ("memory=65{unit:GB}", 60, 5),
        ("memory=32{unit:GB}", 60, 0),
        ("memory=65536{unit:MB}", 60000, 5536),
        ("memory=32000{unit:MB}", 60000, 0),
        ("memory=64{unit:GiB}", 47 + 10, 7),
        ("memory=128{unit:pages}", 120, 8),
        ("socket=2/memory=32{unit:GB}", 60, 4),
        ("socket=2/memory=16{unit:GB}", 60, 0),
    ],
)
def test_a_job_keeps_its_memory_however_that_is_described(memory, kept, free):
    site = Site("node/[core=4;memory=64{unit:GB}]")
    site.graph.allocate("[core;memory=50]", job="a")
    site.graph.allocate("[core;memory=10]", job="b")
    assert site.becomes(f"node/[core=4;{memory}]") == []
    assert sum(held.amount("memory") for held in site.graph.jobs.values()) == kept
    assert site.graph.count("memory", "free") == free
    site.graph.release("a")
    site.graph.release("b")
    assert site.graph.count("memory", "allocated") == 0


def test_two_pools_become_one():
    site = Site("node/socket=2/[core;memory=32{unit:GB}]")
    for job in "ab":
        site.graph.allocate("[core;memory=30]", job=job)
    assert site.becomes("node/[core=2;memory=64{unit:GB}]") == []
    assert [held.amount("memory") for held in site.graph.jobs.values()] == [30, 30]
    assert site.graph.count("memory", "free") == 4


def pools(*sizes, above=False):
    """A node with a socket for each size, or a rack with a shelf for each."""
    boxes = ";".join(f"{'shelf' if above else 'socket'}/memory={n}{{unit:GB}}" for n in sizes)
    return f"rack/[node/core;{boxes}]" if above else f"node/[core;{boxes}]"


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize(
    ("before", "which", "after", "left"),
    [
        ([64], 0, [32, 32], 0),
        ([32, 32], 1, [64], 0),
        ([32, 32], 1, [16, 16, 16, 16], 32),
        ([48, 16], 1, [32, 32], 32),
        ([48, 16], 0, [32, 32], 0),
        ([32, 32], 0, [30, 36], 36),
    ],
)
def test_outages_and_windows_cover_every_pool_that_has_a_part(before, which, after, left, above):
    down, closed = Site(pools(*before, above=above)), Site(pools(*before, above=above))
    down.graph.mark_down(down.graph.find(type="memory")[which])
    closed.graph.downtime(closed.graph.find(type="memory")[which], 0, 100)
    for site in down, closed:
        assert site.becomes(pools(*after, above=above)) == []
        usable = site.graph.find(type="memory", state="up")
        shut = {path for window in site.graph.windows.values() for path in window.paths}
        assert sum(v.size for v in usable if v.path not in shut) == left


@given(st.data(), st.booleans())
def test_jobs_keep_their_amounts_however_a_stock_is_divided(data, above):
    def division():
        cuts = sorted(data.draw(st.sets(st.integers(2, 31), max_size=3)))
        return pools(*(2 * (b - a) for a, b in pairwise([0, *cuts, 32])), above=above)

    site = Site(division())
    for units in data.draw(st.lists(st.integers(1, 30), max_size=5)):
        site.graph.allocate(f"memory={units}")
    amounts = {job: held.amount("memory") for job, held in site.graph.jobs.items()}
    for _ in range(2):
        assert site.becomes(division()) == []
        assert {job: held.amount("memory") for job, held in site.graph.jobs.items()} == amounts
        assert site.graph.count("memory", "free") == 64 - sum(amounts.values())


def test_reservations_share_a_new_pool_only_at_different_times():
    site = Site(pools(64))
    for job, start in {"a": 10, "b": 10, "c": 50, "d": 50}.items():
        site.graph.reserve(Request("memory=30", duration=10), job=job, not_before=start)
    assert site.becomes(pools(32, 32)) == []
    assert site.graph.match("memory=5") is None
    for job, start in {"a": 10, "b": 10, "c": 50, "d": 50}.items():
        site.graph.now = start
        if job == "c":
            site.graph.release("a")
            site.graph.release("b")
        assert site.graph.start(job).amount("memory") == 30


@pytest.mark.parametrize(
    ("before", "after"),
    list(
        permutations(
            [
                "[storage=1000{unit:GB};rack=2/node/core]",
                "rack=2/[storage=500{unit:GB};node/core]",
                "rack/[storage=1000{unit:GB};node=2/core]",
            ],
            2,
        )
    ),
)
def test_a_stock_above_the_nodes_follows_them(before, after):
    site = Site(before)
    for job in "ab":
        site.graph.allocate("storage=450", job=job)
    assert site.becomes(after) == []
    assert site.graph.count("storage", "free") == 100


def test_a_gpus_memory_is_not_another_gpus():
    site = Site("node/gpu=2/vram=40{unit:GB}")
    site.graph.allocate("vram=40", job="a")
    assert site.becomes("node/gpu=2/vram=30{unit:GB}") == []
    assert site.graph.count("vram", "free") == 30


def test_a_renamed_chassis_is_known_by_its_nodes():
    def boxes(**ranks):
        vertices, edges = {"top": {"type": "cluster", "id": 0}}, []
        for name, rank in ranks.items():
            vertices[name] = {"type": "chassis", "name": name}
            vertices[f"n{rank}"] = {"type": "node", "name": f"elm{rank}", "rank": rank}
            vertices[f"s{rank}"] = {"type": "storage", "id": 0, "size": 100, "unit": "GB"}
            edges += [f"top {name}", f"{name} n{rank}", f"{name} s{rank}"]
        return rgraph.load(jgf_document(vertices, edges))

    site = Site(boxes(box0=0, box1=1))
    site.graph.mark_down("/cluster0/box1/storage0")
    site.graph.allocate("chassis/[storage=90;node]", job="a")
    assert site.becomes(boxes(east=1, west=0)) == []
    assert [v.path for v in site.graph.jobs["a"].vertices("storage")] == ["/cluster0/west/storage0"]
    assert [path for path, _, _ in site.graph.outages] == ["/cluster0/east/storage0"]


def test_a_resized_pool_keeps_its_reservations_outages_and_windows():
    site = Site("node=3/[core;memory=8{unit:GB}]")
    graph = site.graph
    graph.mark_down("/cluster0/node0/memory0", source="health", reason="ECC")
    graph.downtime("/cluster0/node1/memory0", 0, 500, job="swap")
    graph.reserve(Request("memory=6", duration=10), job="later", not_before=5)
    outages, windows = graph.outages, dict(graph.windows)
    assert site.becomes("node=3/[core;memory=9{unit:GB}]") == []
    assert (graph.outages, dict(graph.windows)) == (outages, windows)
    assert graph.match("memory=4") is None
    graph.now = 5
    assert graph.start("later").amount("memory") == 6


def test_reported_usage_does_not_take_what_a_job_holds():
    site = Site("node/core=4")
    site.graph.allocate("core=3", job="a")
    site.graph.set_usage(0, {"core": 3}, job="pod")
    assert site.becomes("node/socket=2/core=2") == []
    assert site.graph.jobs["a"].ids("core") == {0: IdSet("0-2")}
    assert site.graph.jobs["pod"].amount("core") == 3


def test_a_drive_is_the_same_drive_at_another_size_or_in_a_renamed_chassis():
    site = Site(with_drives({0: 450, 1: 450}))
    site.graph.allocate("slot/[node;ssd=450]", job="a")
    assert site.becomes(with_drives({0: 300, 1: 600})) == []
    assert site.becomes(with_drives({0: 300, 1: 600}, chassis="box7")) == []
    assert [v.path for v in site.graph.jobs["a"].vertices("ssd")] == ["/cluster0/box7/ssd0"]
    assert site.graph.count("ssd", "free") == 600


def test_a_job_is_told_of_a_drive_that_has_gone_and_is_given_no_other():
    site = Site(with_drives({0: 450, 1: 450}))
    site.graph.allocate("slot/ssd=450", job="a")
    assert site.becomes(with_drives({1: 500})) == ["a"]
    assert site.graph.count("ssd", "allocated") == 0


def test_the_drive_of_a_new_chassis_is_not_that_of_one_that_left():
    site = Site(with_drives({0: 450}))
    site.graph.allocate("slot/ssd=450", job="a")
    assert site.becomes(with_drives({0: 450}, chassis="chassis1", host="oak0", rank=1)) == ["a"]
    assert site.graph.count("ssd", "free") == 450


def test_a_shared_drive_that_stops_being_divisible_has_one_holder_and_the_rest_are_told():
    site = Site(with_drives({0: 450}, divisible=True))
    for job in "ab":
        site.graph.allocate("slot/ssd=100", job=job)
    assert site.becomes(with_drives({0: 450})) == ["b"]
    assert site.graph.jobs["a"].amount("ssd") == 450


def test_a_gang_keeps_its_members_when_its_hosts_are_renumbered():
    site = Site("rack=2/node=2/[core=2;gpu]", hosts="elm[0-3]")
    site.graph.allocate(Gang("[core;gpu]", 3), job="a")
    hosts = [member.hosts for member in site.graph.jobs["a"].members]
    assert site.becomes("rack=2/node=2/[core=2;gpu]", hosts="elm[0-3]", ranks="1-4") == []
    assert [member.hosts for member in site.graph.jobs["a"].members] == hosts
    assert site.graph.repair("a") == site.graph.jobs["a"]
    site.graph.release("a", "1-3")
    assert not site.graph.jobs


def test_what_was_under_a_vertex_that_goes_takes_over_its_outage_and_window():
    site = Site("node/socket=3/core=2")
    site.graph.mark_down("/cluster0/node0/socket0", reason="hot")
    site.graph.downtime("/cluster0/node0/socket1", 0, None, job="swap")
    site.graph.allocate("socket{x}", job="a")
    assert site.becomes("node/core=6") == []
    cores = [f"/cluster0/node0/core{i}" for i in range(6)]
    assert site.graph.outages == [(core, "admin", "hot") for core in cores[:2]]
    assert site.graph.windows["swap"].paths == tuple(cores[2:4])
    assert site.graph.jobs["a"].ids("core") == {0: IdSet("4-5")}


def test_a_job_is_told_when_another_comes_into_the_rack_that_it_had_to_itself():
    site = Site("rack=2/node/core")
    site.graph.allocate("rack{x}", job="owner")
    site.graph.allocate("node", job="guest")
    assert site.becomes("rack/node=2/core") == ["owner"]
    assert [str(held.hosts) for held in site.graph.jobs.values()] == ["node0", "node1"]
    assert site.graph.match("core") is None


def test_a_job_keeps_a_rank_whose_host_is_renamed_and_is_told():
    site = Site("node=2/core", hosts="elm[0-1]")
    site.graph.allocate("node", job="a")
    assert site.becomes("node=2/core", hosts="oak,elm1") == ["a"]
    assert str(site.graph.jobs["a"].hosts) == "oak"


def test_the_status_in_a_topology_does_not_undo_an_up():
    first, second = (rgraph.generate("node/core=2", ranks=rank, hosts="elm") for rank in "05")
    for described in first, second:
        described.mark_down("/cluster0/elm/core1")
    site = Site(first)
    assert site.graph.mark_up("/cluster0/elm/core1") == 1
    site.becomes(second)
    assert site.graph.outages == []


def test_everything_follows_a_host_to_a_new_rank_with_no_topology_given():
    graph = rgraph.generate("rack/node=2/[socket=2/core=2;memory=8{unit:GB}]", hosts="elm[0-1]")
    adapter = AcquireAdapter(graph)
    graph.allocate("[core=2;memory=5]", job="a")
    graph.downtime("elm1", 0, 100, job="work")
    message = {"resources": r_document("0-2", "oak,elm[0-1]"), "up": "0-2"}
    assert adapter.apply(message) == []
    assert graph.jobs["a"].ids("core") == {1: IdSet("0-1")}
    assert graph.count("memory", "free", under="elm0") == 3
    assert graph.windows["work"].paths == ("/cluster0/rack0/elm1",)


@st.composite
def descriptions(draw):
    """The same four hosts, with the same cores and GPUs."""
    above = draw(st.sampled_from(["node=4", "rack=2/node=2", "rack=4/node", "row/rack/node=4"]))
    inside = draw(st.sampled_from(["core=4;gpu=2", "socket=2/[core=2;gpu]", "gpu=2;numa=4/core"]))
    memory = f"memory={draw(st.integers(6, 10))}{{unit:GB}}"
    ranks = draw(st.sets(st.integers(0, 6), min_size=4, max_size=4))
    hosts = draw(st.permutations(["ash", "elm1", "elm2", "oak"]))
    return rgraph.generate(f"{above}/[{inside};{memory}]", hosts=hosts, ranks=ranks)


def state_by_host(graph):
    def name(vertex):
        return graph[vertex.rank].name, vertex.name

    kept = ("node", "core", "gpu", "memory")
    jobs = {
        job: ({name(v) for v in held.vertices() if v.type in kept}, held.amount("memory"))
        for job, held in graph.jobs.items()
    }
    outages = {(name(graph[path]), source, reason) for path, source, reason in graph.outages}
    windows = {id: {name(graph[path]) for path in w.paths} for id, w in graph.windows.items()}
    return jobs, outages, windows


@given(st.lists(descriptions(), min_size=2, max_size=4), st.randoms(use_true_random=True))
def test_nothing_is_lost_however_the_same_hardware_is_described(stream, rng):
    site = Site(stream[0])
    graph = site.graph
    shapes = ["node", "core=3", "[core;memory=3]", "[core;gpu]", Gang("gpu", 3)]
    for described in stream[1:]:
        for _ in range(3):
            graph.reserve(rng.choice(shapes), not_before=rng.choice([0, 0, 50]))
        places = [v for v in graph.find() if v.type in ("node", "core", "gpu", "memory")]
        graph.mark_down(rng.choice(places), source=rng.choice("xy"), reason="fan")
        graph.downtime(rng.choice(places), 100, 200)
        before = state_by_host(graph)
        assert site.becomes(described) == []
        assert state_by_host(graph) == before
        assert sorted((v.path, v.rank, v.size) for v in graph.find()) == sorted(
            (v.path, v.rank, v.size) for v in described.find()
        )
