"""The adapter against what a real API server and scheduler said."""

import pytest
from support.kubernetes_objects import HOSTNAME, captured, event, following, node, picture, pod

from rgraph import FormatError, Gang, UnknownResourceError

EXPECTED = captured("expected.json")
LEVELS = [*(f"cloud.google.com/gce-topology-{level}" for level in ("block", "subblock")), HOSTNAME]
PAGES = [captured(f"list-{kind}-page{n}.json") for kind in ("nodes", "pods") for n in (1, 2, 3)]


def fresh(name="cluster.json", **options):
    return following(captured(name), levels=LEVELS, **options)


@pytest.fixture(scope="module")
def adapter():
    return fresh()


def assert_node_is(adapter, name, expected):
    vertex = adapter.graph[name]
    assert adapter.free(name) == expected["free"]
    assert vertex.is_up == (expected["ready"] and not expected["cordoned"])
    assert vertex.properties["kubernetes:uid"] == expected["uid"]


def test_free_capacity_and_status(adapter):
    assert {v.name for v in adapter.graph.find(type="node")} == EXPECTED["nodes"].keys()
    for name, expected in EXPECTED["nodes"].items():
        assert_node_is(adapter, name, expected)


def test_each_pod_is_a_job_an_orphan_or_nothing(adapter):
    pods = EXPECTED["pods"]
    counted = {f"pod/{name}": pod for name, pod in pods.items() if pod["state"] == "counted"}
    assert adapter.graph.jobs.keys() == counted.keys()
    for job, expected in counted.items():
        held = adapter.graph.jobs[job]
        assert list(held.hosts) == [expected["node"]]
    missing = sorted(name for name, pod in pods.items() if pod["state"] == "node-missing")
    assert adapter.orphans == {"cpu-gone": missing}


def test_the_schedulers_verdicts(adapter):
    assert len(EXPECTED["probes"]) == 157
    for probe in EXPECTED["probes"]:
        requests = {k: f"{n}m" if k == "cpu" else str(n) for k, n in probe["request"].items()}
        candidate = pod("probe", None, requests, tolerations=probe["tolerations"])
        assert adapter.fits(candidate, probe["node"]) == probe["fits"], probe


@pytest.mark.parametrize("form", ["sent", "stored"])
@pytest.mark.parametrize("case", EXPECTED["quantities"], ids=lambda case: case["sent"])
def test_quantities(case, form):
    adapter = following(node("a", allocatable={case["resource"]: case[form]}))
    assert adapter.free("a")[case["resource"]] == case["value"]


@pytest.mark.parametrize("pages", [PAGES, PAGES[3:] + PAGES[:3]], ids=["nodes", "pods"])
def test_the_servers_pages_equal_kubectls_list_whichever_kind_is_first(adapter, pages):
    assert picture(following(*pages, levels=LEVELS)) == picture(adapter)


def test_each_step_of_a_shutdown():
    def version(event):
        return int(event["object"]["metadata"]["resourceVersion"])

    adapter = following(*PAGES, levels=LEVELS)
    events = sorted(captured("watch-nodes.jsonl") + captured("watch-pods.jsonl"), key=version)
    for step in EXPECTED["shutdown"]:
        while events and version(events[0]) <= int(step["last_resource_version"]):
            adapter.apply(events.pop(0))
            adapter.graph.check()
        states = step["pods_naming_it"]
        if step["node"] is None:
            with pytest.raises(UnknownResourceError, match="no node 'gpu-b11'"):
                adapter.free("gpu-b11")
        else:
            assert_node_is(adapter, "gpu-b11", step["node"])
            counted = [f"pod/{name}" for name in sorted(states) if states[name] == "counted"]
            assert sorted(adapter.graph.jobs_on("gpu-b11")) == counted
        missing = [name for name in sorted(states) if states[name] == "node-missing"]
        assert adapter.orphans.get("gpu-b11", []) == missing
    assert picture(adapter) == picture(fresh("cluster-after.json"))


def test_a_later_dump_replaces_an_earlier():
    adapter = fresh()
    hit = adapter.apply(captured("cluster-after.json"))
    assert picture(adapter) == picture(fresh("cluster-after.json"))
    assert hit == []  # the pods went with their node


def test_an_expired_watch_or_page_drops_nothing(adapter, caplog):
    before = picture(adapter)
    assert adapter.apply(captured("watch-410.jsonl")[0]) == []
    assert "too old resource version" in caplog.text
    with pytest.raises(FormatError, match="the server refused"):
        adapter.apply(captured("list-410.json"))
    assert picture(adapter) == before


def test_a_health_label():
    state = "cloud.google.com/gke-tpu-partition-4x4x4-state"
    graph = fresh(require={state: ["HEALTHY", "DEGRADED"]}).graph
    up = [vertex.name for vertex in graph.find(type="node", state="up")]
    assert up == [f"tpu-p{partition}-{n}" for partition in (1, 2, 3) for n in (1, 2)]
    assert graph["tpu-p4-1"].why_down[0].reason == f"has {state}=UNHEALTHY, not DEGRADED or HEALTHY"


def test_a_gang_is_placed_around_pods_and_repaired_when_a_node_goes():
    adapter = fresh()
    graph = adapter.graph
    held = graph.allocate(Gang("[gpu=4;cpu=8000]", 3, within="block"), job="mine")
    assert len({graph[host].parent.parent for host in held.hosts}) == 1
    assert all(adapter.free(host)["nvidia.com/gpu"] >= 0 for host in held.hosts)
    lost = held.members[0].hosts[0]
    assert "mine" in adapter.apply(event("DELETED", {"kind": "Node", "metadata": {"name": lost}}))
    repaired = graph.repair("mine")
    assert (repaired.amount("gpu"), lost in repaired.hosts) == (12, False)
    graph.check()
