import random
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from support import ROOT
from support.documents import describe, jgf_document

import rgraph
from rgraph import FormatError, IdSet, Request
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.testing import acquire_streams, events, graphs, requests

CLUSTER = "rack=2/[node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}];storage=10{unit:GB}]"
SHRINKING = settings(max_examples=1000, phases=[Phase.generate, Phase.shrink])


def sample(strategy, size=200):
    drawn = []

    @settings(max_examples=size, phases=[Phase.generate])
    @given(strategy)
    def collect(value):
        drawn.append(value)

    collect()
    return drawn


def smallest(strategy, condition):
    return find(strategy, condition, random=random.Random(0), settings=SHRINKING)


def paired(strategy):
    return graphs().flatmap(lambda graph: st.tuples(st.just(graph), strategy(graph)))


def nodes(graph):
    return graph.find(type="node")


def outages(graph, type):
    return [v for v in graph.find(type=type) if v.why_down and v.why_down[0].path == v.path]


def report(test):
    """What Hypothesis says of a test's failure."""
    with pytest.raises(AssertionError) as failure:
        test()
    return "\n".join(failure.value.__notes__)


@pytest.fixture(scope="module")
def some_graphs():
    return sample(graphs())


@pytest.fixture(scope="module")
def some_requests():
    return sample(paired(requests), 300)


@pytest.fixture(scope="module")
def some_events():
    return sample(paired(events), 100)


@pytest.fixture(scope="module")
def some_streams():
    return sample(acquire_streams(), 150)


AWKWARD_GRAPHS = {
    "no rank 0": lambda g: 0 not in g.ranks,
    "a gap in the ranks": lambda g: max(g.ranks) - min(g.ranks) >= len(g.ranks),
    "a rank past 16 bits": lambda g: max(g.ranks) >= 2**16,
    "ranks out of graph order": lambda g: [v.rank for v in nodes(g)] != list(g.ranks),
    "ids out of rank order": lambda g: (ids := [v.id for v in g.by_rank.values()]) != sorted(ids),
    "a repeated host": lambda g: len({v.name for v in nodes(g)}) < len(g.ranks),
    "nodes at three depths": lambda g: len({v.path.count("/") for v in nodes(g)}) == 3,
    "sockets on some nodes": lambda g: len({v.parent.type for v in g.find(type="core")}) == 2,
    "more cores than a word has bits": lambda g: max(g.count_by_rank("core", "total")) > 64,
    "a pool in a node": lambda g: g.count("memory"),
    "a pool with no rank": lambda g: g.count("storage"),
    "a property with two values": lambda g: len({v.properties.get("arch") for v in nodes(g)}) > 1,
    "a down node": lambda g: outages(g, "node"),
    "a down rack": lambda g: outages(g, "rack"),
    "a down core in an up node": lambda g: any(v.parent.is_up for v in outages(g, "core")),
    "two outages on one vertex": lambda g: any(len(v.why_down) > 1 for v in g.find()),
    "every rank down": lambda g: not g.up,
}


@pytest.mark.parametrize("case", AWKWARD_GRAPHS)
def test_graphs_reach(some_graphs, case):
    assert any(map(AWKWARD_GRAPHS[case], some_graphs))


@given(st.integers(1, 40).flatmap(lambda n: st.tuples(st.just(n), graphs(max_nodes=n))))
def test_graphs_are_sound_idle_and_bounded(drawn):
    most, graph = drawn
    graph.check()
    assert 1 <= len(graph.ranks) <= most
    assert not graph.jobs


def test_a_graph_shrinks_to_the_one_oddity_that_is_needed():
    graph = smallest(graphs(), lambda graph: graph.count("gpu", "down"))
    assert [vertex.name for vertex in graph.find()] == ["cluster0", "node0", "core0", "gpu0"]
    assert len(graph.outages) == 1


def test_a_report_has_the_python_that_builds_the_graph():
    failed = []

    @SHRINKING
    @given(graphs())
    def test(graph):
        if graph.down and graph.count("rack") and graph.find(property="big"):
            failed.append(describe(graph))
            raise AssertionError

    lines = [line for line in report(test).splitlines() if line.startswith("graph")]
    namespace = {"rgraph": rgraph}
    exec("\n".join(lines), namespace)
    assert describe(namespace["graph"]) == failed[-1]


def test_most_requests_fit_their_graph_and_some_do_not(some_requests):
    verdicts = Counter(graph.explain(request).verdict for graph, request in some_requests)
    assert verdicts["fits"] > len(some_requests) / 2
    assert verdicts["down"]
    assert verdicts["impossible"]


@pytest.mark.parametrize(
    "text",
    ["slot", "rack/", "node/core", "memory", "storage", ";", "+", "{x}", "duration", "'not'"]
    + [f"'{operator}'" for operator in ("properties", "ranks", "hostlist")],
)
def test_requests_reach(some_requests, text):
    assert any(text in repr(request) for _, request in some_requests)


def test_requests_print_as_python(some_requests):
    for _, request in some_requests:
        assert eval(repr(request), {"Request": Request}) == request


def test_requests_shrink_to_one_node():
    assert smallest(requests(), lambda _: True) == Request("node")
    assert smallest(requests(), lambda request: "gpu" in str(request)) == Request("gpu")


def odd_graph():
    graph = rgraph.generate('"a b"=2/node/"nvidia.com/gpu"=2', hosts=["x[1", "y *"])
    graph.add(0, "memory=4{unit:GB}")
    graph.resize(0, "memory", 0)
    return graph


@pytest.mark.parametrize(
    "make",
    [
        odd_graph,
        rgraph.Graph,
        lambda: rgraph.generate("disk=2"),
        lambda: rgraph.generate(f"storage={2**62}{{unit:B}}"),
        lambda: rgraph.load(jgf_document({"0": {"type": "node", "name": "solo", "rank": 3}}, [])),
    ],
)
def test_any_graph_can_be_given(make):
    streams = sample(events(make()), 25)
    assert any(streams)
    for stream in streams:
        schedule(make(), stream)


def schedule(graph, stream, *, release_waiting=False):
    """First come, first served."""
    waiting = {}
    for event in stream:
        match event:
            case "submit", job, request:
                waiting[job] = request
            case "finish", job if job in waiting and not release_waiting:
                del waiting[job]
            case "finish", job:
                assert job in graph.jobs
                graph.release(job)
            case "down", where:
                graph.mark_down(graph[where])
            case "up", where:
                graph.mark_up(graph[where])
            case "time", now:
                assert now > graph.now
                graph.now = now
        for job, request in list(waiting.items()):
            if graph.allocate(request, job=job):
                del waiting[job]
        graph.check()


def test_events_are_valid(some_events):
    for graph, stream in some_events:
        schedule(graph.copy(), stream)


def test_events_reach_the_awkward_cases(some_events):
    seen = Counter()
    for graph, stream in some_events:
        graph = graph.copy()
        for kind, subject, *rest in stream:
            if kind == "submit":
                seen[graph.explain(rest[0]).verdict] += 1
                graph.allocate(rest[0], job=subject)
            elif kind == "finish" and subject in graph.jobs:
                graph.release(subject)
            elif kind == "finish":
                seen["cancelled"] += 1
            elif kind == "down":
                seen["down again"] += not graph[subject].is_up
                seen["down under a job"] += bool(graph.jobs_on(subject))
                seen[f"{graph[subject].type} down"] += 1
                graph.mark_down(subject)
            elif kind == "up":
                seen["up" if graph.mark_up(subject) else "up again"] += 1
            else:
                graph.now = subject
                seen["overrun"] += any(0 < (job.end or 0) < subject for job in graph.jobs.values())
                seen["on time"] += any(job.end == subject for job in graph.jobs.values())
    assert set(+seen) >= {
        *("fits", "busy", "down", "impossible", "cancelled", "overrun", "on time"),
        *("node down", "rack down", "core down", "down again", "down under a job"),
        *("up", "up again"),
    }


def test_events_go_on_from_the_graph_as_it_was():
    graph = rgraph.generate(CLUSTER)
    graph.now = 1000
    graph.allocate("core", job=41)
    before = graph.copy()
    strategy = events(graph)
    graph.remove("all")
    for stream in sample(strategy, 30):
        assert all(event[1] > 41 for event in stream if event[0] == "submit")
        schedule(before.copy(), stream)


def test_events_catch_a_scheduler_that_forgets_cancellation():
    @SHRINKING
    @given(st.data())
    def test(data):
        graph = rgraph.generate("node/core")
        schedule(graph, data.draw(events(graph)), release_waiting=True)

    told = report(test)
    assert told.count("('submit'") <= 2
    assert told.count("('finish'") == 1


def ranks_of(resources):
    return IdSet(",".join(entry["rank"] for entry in resources["execution"]["R_lite"]))


def test_acquire_streams_are_valid(some_streams, caplog):
    for first, *rest in some_streams:
        adapter = AcquireAdapter()
        adapter.apply(first)
        graph = adapter.graph
        assert graph.ranks == ranks_of(first["resources"])
        for message in rest:
            up, down, lost = (IdSet(message.get(key, "")) for key in ("up", "down", "shrink"))
            assert message
            assert up <= graph.down
            assert down <= graph.up
            assert lost & graph.up <= down
            assert "expiration" not in message or len(message) == 1
            adapter.apply(message)
    assert not caplog.records


def lowest_ranks(stream):
    return [min(IdSet(entry["rank"])) for entry in stream[0]["resources"]["execution"]["R_lite"]]


def described_ranks(stream):
    topology = stream[0]["resources"].get("scheduling")
    return rgraph.load(topology).ranks if topology else IdSet()


QUIRKS = {
    "nothing up at first": lambda s: s[0]["up"] == "",
    "the last rank offline": lambda s: max(ranks_of(s[0]["resources"])) not in IdSet(s[0]["up"]),
    "rank 0 excluded": lambda s: 0 not in ranks_of(s[0]["resources"]),
    "R_lite out of order": lambda s: lowest_ranks(s) != sorted(lowest_ranks(s)),
    "a repeated host": lambda s: "vm,vm" in s[0]["resources"]["execution"]["nodelist"][0],
    "a topology with excluded ranks": lambda s: described_ranks(s) > ranks_of(s[0]["resources"]),
    "shrink alone": lambda s: any(m.keys() == {"shrink"} for m in s),
    "shrink with down": lambda s: any(m.keys() == {"down", "shrink"} for m in s),
    "up with down": lambda s: any(m.keys() == {"up", "down"} for m in s),
    "a new expiration": lambda s: any("expiration" in m for m in s),
    "a new property": lambda s: any("property-add" in m for m in s),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_acquire_streams_reach(some_streams, quirk):
    assert any(map(QUIRKS[quirk], some_streams))


def up_ranks(stream, *, dense=False, shrinks=True):
    """A scheduler's picture, with two bugs to choose from."""
    ranks = ranks_of(stream[0]["resources"])
    down = (IdSet(range(len(ranks))) if dense else ranks) - IdSet(stream[0]["up"])
    for message in stream[1:]:
        down = (down - IdSet(message.get("up", ""))) | IdSet(message.get("down", ""))
        ranks -= IdSet(message.get("shrink", "") if shrinks else "")
    return ranks - down, ranks


def truth(stream):
    adapter = AcquireAdapter()
    for message in stream:
        adapter.apply(message)
    return adapter.graph.up, adapter.graph.ranks


def test_acquire_streams_pass_a_correct_scheduler(some_streams):
    assert all(up_ranks(stream) == truth(stream) for stream in some_streams)


def test_acquire_streams_catch_a_scheduler_that_takes_ranks_to_count_from_0():
    (only,) = smallest(acquire_streams(), lambda s: up_ranks(s, dense=True) != truth(s))
    assert only["up"] == ""
    assert only["resources"]["execution"]["R_lite"] == [{"rank": "1", "children": {"core": "0"}}]


def test_acquire_streams_catch_a_scheduler_that_ignores_shrink():
    first, second = smallest(acquire_streams(), lambda s: up_ranks(s, shrinks=False) != truth(s))
    assert ranks_of(first["resources"]) == IdSet(0)
    assert second["shrink"] == "0"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: graphs(max_nodes=0), "max_nodes: expected a positive integer, not 0"),
        (lambda: acquire_streams(max_nodes=None), "max_nodes: expected a positive integer"),
        (lambda: requests("node=2"), "graph: expected a Graph, not 'node=2'"),
        (lambda: events(graphs()), "graph: expected a Graph"),
        (lambda: events(None), "graph: expected a Graph, not None"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, message):
    with pytest.raises(FormatError, match=message):
        call()


def test_without_hypothesis_the_import_says_how_to_get_it():
    program = "import sys; sys.modules['hypothesis'] = None; import rgraph.testing"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    assert b'pip install ".[testing]"' in done.stderr.splitlines()[-1]
