"""A request that doesn't fit says why, and leaves nothing behind."""

import pytest
from support.checked import generate, on_hosts

from rgraph import ConflictError, FormatError, Request


def test_stuck_jobs_reserve_nothing_and_stall_nobody():
    graph = generate("node=4/core=4", hosts="pin[0-3]")
    graph.mark_down("pin0")
    stuck, too_big = on_hosts("node", "pin0", duration=60), Request("node=5", duration=60)
    assert not any(graph.reserve(request) for request in [stuck] * 1000 + [too_big] * 10)
    assert not graph.jobs
    assert (graph.explain(stuck).verdict, graph.explain(too_big).verdict) == ("down", "impossible")

    assert not graph.reserve(Request("node", duration=60)).reserved
    graph.mark_up("pin0")
    assert not graph.reserve(stuck).reserved


@pytest.fixture
def chassis():
    return generate("chassis=2/[node=4/core=4;storage=100{unit:GB}]", hosts="rye[0-7]")


def test_a_shortage_of_storage_is_counted_in_slots(chassis):
    why = chassis.explain("slot=8/[node;storage=30]")
    assert (why.verdict, why.type, why.in_slots) == ("impossible", "storage", True)
    assert (why.available, why.needed) == (6, 8)


def test_an_unknown_host_is_named(chassis):
    why = chassis.explain(on_hosts("node", "rye99"))
    assert why.verdict == "impossible"
    assert "rye99" in str(why)


def test_a_malformed_rank_list_is_an_error_and_not_a_verdict():
    with pytest.raises(FormatError, match="ranks"):
        Request("node", constraints={"ranks": ["3-1"]})


def test_a_down_node_and_a_busy_one_are_told_apart(chassis):
    chassis.mark_down("rye0")
    chassis.allocate(on_hosts("node", "rye1"), job="a")
    chassis.allocate(on_hosts("node", "rye2"), job="bystander")
    down, busy = (chassis.explain(on_hosts("node", host)) for host in ("rye0", "rye1"))
    assert (down.verdict, down.down, down.jobs) == ("down", ["/cluster0/chassis0/rye0"], [])
    assert (busy.verdict, busy.down, busy.jobs) == ("busy", [], ["a"])


def test_what_is_in_the_way_of_a_mere_condition_is_listed_too():
    graph, shape = generate("[node/core;disk]"), "[node/slot/core;disk]"
    graph.allocate("core", job="a")
    graph.allocate("disk", job="b")
    assert graph.explain(shape).jobs == ["a", "b"]
    graph.mark_down("/cluster0/*")
    assert graph.explain(shape).down == ["/cluster0/node0", "/cluster0/disk0"]


def test_a_pools_running_job_is_in_the_way_as_well_as_its_reservation():
    graph = generate("storage=4{unit:GB}")
    graph.allocate(Request("storage=4", duration=10), job="a")
    graph.reserve(Request("storage", duration=10), job="b")
    assert graph.explain("storage=4").jobs == ["a", "b"]


def test_a_failure_leaves_nothing_behind(tmp_path):
    graph = generate("node=3/[core=4;gpu=2]", hosts="kip[0-2]")
    graph.allocate(on_hosts("gpu", "kip2"), job="a")

    def state():
        graph.save(tmp_path / "state")
        return (tmp_path / "state").read_bytes()

    before = state()
    assert graph.allocate("node=3/gpu=2") is None
    assert state() == before
    assert graph.match("node=2/gpu=2")
    assert state() == before
    with pytest.raises(ConflictError):
        graph.allocate("node=2/gpu=2", job="a")
    assert state() == before
    with pytest.raises(FormatError, match="nonesuch"):
        graph.allocate("node=2/gpu=2", policy="nonesuch")
    assert state() == before
    assert graph.allocate("node=2/gpu=2")
