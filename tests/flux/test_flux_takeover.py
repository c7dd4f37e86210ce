"""A running job keeps its amounts when the scheduler is loaded again under another topology."""

import json
import shutil

import pytest
from support.flux_instance import start

import rgraph
from rgraph import IdSet
from rgraph._flux.options import Options
from rgraph._flux.scheduler import Scheduler, r_of

NODE = "node/[core=4;memory=64{unit:GB}]"
RACKS = "rack=2/[storage=1000{unit:GB};node/core=4]"


def replayed(before, requests, after):
    old, new = rgraph.generate(before), rgraph.generate(after)
    scheduler = Scheduler(Options(), lambda: 1000)
    scheduler.acquire({"resources": new.to_r(), "up": str(new.ranks)})
    for job, request in zip("abc", requests, strict=False):
        scheduler.replay(job, r_of(old.allocate(request)))
    scheduler.graph.check()
    return scheduler


@pytest.mark.parametrize(
    ("after", "amounts", "free"),
    [
        (f"rack/{NODE}", [40, 10], 14),
        ("node/socket/[core=4;memory=64{unit:GB}]", [40, 10], 14),
        ("node/socket=2/[core=2;memory=32{unit:GB}]", [40, 10], 14),
        ("node/[core=4;memory=39{unit:GB}]", [40, 10], 0),
        ("node/socket=2/[core=2;memory=16{unit:GB}]", [40, 10], 0),
        ("node/[core=4;memory=64000{unit:MB}]", [40000, 10000], 14000),
        ("node/[core=4;memory=64{unit:GiB}]", [38, 10], 16),
        ("node/core=4", [40, 10], 0),
    ],
)
def test_jobs_keep_their_memory(after, amounts, free):
    scheduler = replayed(NODE, ["[core;memory=40]", "[core;memory=10]"], after)
    graph = scheduler.graph
    assert [held.amount("memory") for held in graph.jobs.values()] == amounts
    assert (graph.count("memory", "free"), graph.count("core", "free")) == (free, 2)
    for job in "ab":
        scheduler.free(job, None)
    assert graph.count("memory", "allocated") == 0


def test_a_job_keeps_its_storage_in_its_own_rack():
    after = "rack=2/[shelf=2/storage=500{unit:GB};node/core=4]"
    graph = replayed(RACKS, ["rack/[storage=900;node/core]"], after).graph
    assert [graph.count("storage", "free", under=v) for v in graph.find(type="rack")] == [100, 1000]


def test_a_job_keeps_its_storage_when_its_rack_is_divided():
    before = "rack/[storage=1000{unit:GB};node=2/core]"
    after = "rack=2/[storage=500{unit:GB};node/core]"
    graph = replayed(before, ["rack/[storage=900;node/core]"], after).graph
    assert graph.count("storage", "free") == 100


def test_a_job_keeps_a_device_that_r_lite_does_not_list():
    graph = replayed("node/[core=2;nic=2]", ["[core;nic]"], "node/socket=2/[core;nic]").graph
    assert [v.path for v in graph.jobs["a"].vertices("nic")] == ["/cluster0/node0/socket0/nic0"]


@pytest.mark.parametrize(
    ("before", "shape", "after"),
    [
        (NODE, "[core;memory=40]", "node/[core=4;memory=640{unit:pages}]"),
        ("node/[core=2;nic]", "[core;nic]", "node/core=2"),
    ],
)
def test_a_job_whose_share_is_unknown_keeps_others_off_its_ranks(before, shape, after):
    scheduler = replayed(before, [shape], after)
    assert (scheduler.graph.up, dict(scheduler.graph.jobs)) == (IdSet(), {})
    scheduler.free("a", None)
    assert scheduler.graph.up == IdSet("0")


def test_the_section_of_an_enclosing_job_is_not_taken_for_a_jobs_own():
    inventory = r_of(rgraph.generate(NODE).allocate("[core=4;memory=40]"))
    scheduler = Scheduler(Options(), lambda: 1000)
    scheduler.acquire({"resources": inventory, "up": "0"})
    lite = [{"rank": "0", "children": {"core": "1"}}]
    scheduler.replay("a", inventory | {"execution": inventory["execution"] | {"R_lite": lite}})
    assert [v.name for v in scheduler.graph.jobs["a"].vertices()] == ["core1"]


@pytest.mark.skipif(not shutil.which("flux"), reason="`flux` is not on PATH")
def test_memory_is_not_given_twice_when_a_live_instance_gains_sockets(tmp_path):
    def describe(topo):
        section = {"children": [{"ranks": "0", "topo": topo}]}
        (tmp_path / "topology.json").write_text(json.dumps(section))

    inside = [{"type": "core", "count": 1}, {"type": "memory", "count": 40}]
    jobspec = {
        "version": 1,
        "resources": [{"type": "slot", "label": "task", "count": 1, "with": inside}],
        "tasks": [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": 0, "exec": {"test": {"run_duration": "100s"}}}},
    }
    describe({"cores": "0-3", "memory": 64})
    hardware = [{"hosts": "elm0", "cores": "0-3"}]
    resource = {"noverify": True, "config": hardware, "scheduling": str(tmp_path / "topology.json")}
    with start(tmp_path, {"resource": resource}, hosts="elm0") as flux:
        flux("rgraph flux load")
        job = flux("flux job submit --flags=novalidate", json.dumps(jobspec))
        flux.wait(job, "start")
        describe({"socket": [{"cores": "0-1", "memory": 32}, {"cores": "2-3", "memory": 32}]})
        flux("flux module remove sched-rgraph")
        flux("flux module reload resource")
        flux("rgraph flux load")
        graph = flux.graph()
        assert (graph.count("socket"), graph.count("memory", "free")) == (2, 24)
