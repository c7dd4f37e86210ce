"""Limits, reservations and maintenance windows."""

import pytest
from support.checked import generate

from rgraph import ConflictError, FormatError, Request


def node_for(duration):
    return Request("node", duration=duration)


def test_a_time_limit_is_not_a_release():
    graph = generate("node/core=4")
    graph.allocate(node_for(60), job="a")
    for now in (61, 10_000):
        graph.now = now
        assert graph.allocate("node") is None
        assert graph.explain("node").verdict == "busy"
        assert graph.match("node", reserve=True).start == now + 1
    graph.release("a")
    assert graph.allocate("node")


def test_a_job_with_no_limit_ends_when_the_graph_expires():
    graph = generate("node=2/core=4")
    graph.expiration = 1800
    graph.now = 600
    first = graph.allocate("node")
    assert first.end == 1800

    graph.expiration = 3600
    graph.now = 2000
    assert graph.allocate(node_for(1601)) is None
    assert graph.explain(node_for(1601)).verdict == "impossible"
    assert graph.allocate("node").end == 3600
    assert graph.jobs[first.job].end == 1800


def test_a_longer_limit_displaces_a_reservation_and_says_so():
    graph = generate("node/core=4")
    graph.allocate(node_for(100), job="a")
    assert graph.reserve(node_for(100), job="b").start == 100

    assert graph.set_end("a", 150) == ["b"]
    assert "b" not in graph.jobs
    assert graph.reserve(node_for(100), job="b").start == 150

    assert graph.set_end("a", 50) == []
    graph.release("b")
    assert graph.reserve(node_for(100), job="b").start == 50


def test_a_maintenance_window_keeps_off_the_jobs_that_would_run_into_it():
    graph = generate("node=4/core=4")
    window = graph.downtime("all", 100, 200)
    assert not graph.match(node_for(100), reserve=True).reserved

    for request in (node_for(101), node_for(None)):
        assert graph.explain(request).jobs == [window]
        assert graph.reserve(request).start == 200
        for job in list(graph.jobs):
            graph.release(job)
        assert graph.match(request) is None

    graph.release(window)
    assert graph.match(node_for(101))
    assert graph.match(node_for(None))


def test_a_socket_is_not_reserved_while_a_debt_waits_for_its_cores():
    graph = generate("node/socket/core=2")
    graph.allocate(Request("core=2", duration=10))
    graph.set_usage(0, {"core": 2}, job="pod")
    graph.set_end("pod", 30)
    assert graph.reserve(Request("socket", duration=5)).start == 30


def test_a_longer_limit_displaces_a_reservation_of_a_pool_that_has_shrunk_to_nothing():
    graph = generate("node/memory=8{unit:GB}")
    graph.allocate(Request("memory=8", duration=10), job="first")
    graph.reserve(Request("memory=8", duration=10), job="second")
    graph.resize(0, "memory", 0)
    assert graph.set_end("first", 11) == ["second"]


def test_a_duration_too_short_for_the_clock_to_show_still_gets_its_resources():
    graph = generate("node/core")
    graph.now = 1.7e9
    held = graph.allocate(Request("core", duration=1e-9))
    assert held.start < held.end < held.start + 1e-6


def test_an_overdue_job_keeps_its_resources_when_time_is_in_nanoseconds():
    graph = generate("node/core")
    held = graph.allocate(Request("core", duration=10))
    graph.now = 1.7e18
    with pytest.raises(ConflictError):
        graph.claim(held, job="heir")
    assert graph.reserve("core").start > graph.now


def test_usage_beyond_a_nodes_capacity_cannot_be_claimed_for_later():
    graph = generate("node/core")
    graph.set_usage(0, {"core": 2}, job="pod")
    with pytest.raises(FormatError, match="can't be reserved"):
        generate("node/core").claim(graph.jobs["pod"], job="pod", start=10)


def pool_with_a_late_reservation():
    """Half of the pool was reserved until 20, and a job has had that half since."""
    graph = generate("memory=4{unit:GB}")
    graph.reserve(Request("memory=2", duration=10), job="lapsed", not_before=10)
    graph.reserve(Request("memory=2", duration=90), job="late", not_before=10)
    graph.now = 50
    graph.claim(generate("memory=4{unit:GB}").allocate("memory=2"), job="running")
    return graph


def test_a_late_reservation_can_be_replayed_on_a_pool_that_others_have_used_since():
    graph = pool_with_a_late_reservation()
    late = graph.jobs["late"]
    graph.release("late")
    assert graph.claim(late, job="late") == late


def test_a_pool_is_never_short_in_the_past():
    graph = pool_with_a_late_reservation()
    assert graph.set_end("lapsed", 40) == []
    assert graph.set_end("lapsed", 60) == ["late"]
