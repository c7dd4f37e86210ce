"""What a job is submitted with, an order of the caller's, and requests too large to match."""

import copy
import json
import math

import numpy
import pytest
from support.finalizers import finalize_with
from support.oversized import oversized_once_busy
from support.querying import jobspec_of
from test_queue import cluster, every_policy, nodes, started, submit

import rgraph
from rgraph import FormatError, LeastFragmentation, Request, RGraphError, UnknownJobError
from rgraph.queue import Queue

OVERSIZED = "slot=1-2/" * 24 + "core"


def shortest_first(entry, now):
    return entry.request.duration


def test_an_entry_lasts_while_its_job_waits_or_runs():
    graph, queue = cluster(1)
    graph.now, request = 5, nodes(1, 10)
    queue.submit(request, job="a", priority=3)
    queue.set_priority("a", 4)
    for _ in ("waiting", "running"):
        entry = queue.entry("a")
        assert (entry.job, entry.request, entry.priority) == ("a", request, 4)
        assert (entry.submitted, entry.account, entry.data) == (5, None, None)
        queue.schedule()
    graph.release("a")
    graph.allocate("node", job="a")  # another job, which was never in the queue
    with pytest.raises(UnknownJobError, match="no job 'a' waits in the queue, or runs from it"):
        queue.entry("a")
    assert queue.graph is graph


def test_data_is_copied_as_json_would():
    _, queue = cluster(1)
    data = {"user": "ann", "tags": ["x"], "shape": (1, 2.5)}
    queue.submit("node", job="a", data=data)
    data["tags"].append("y")
    assert queue.entry("a").data == {"user": "ann", "tags": ["x"], "shape": [1, 2.5]}


def test_data_is_read_only_and_its_copies_are_not():
    _, queue = cluster(1)
    queue.submit("node", job="a", data={"tags": ["x"]})
    data = queue.entry("a").data
    for change in (data.clear, data["tags"].pop, lambda: data.__setitem__("tags", 1)):
        with pytest.raises(TypeError, match="can't be changed"):
            change()
    copy.deepcopy(data)["tags"].append("y")
    assert json.dumps(data) == '{"tags": ["x"]}'


@pytest.mark.parametrize("order", [None, lambda entry, now: 0])
@every_policy
def test_a_requeued_job_keeps_its_age_and_all_that_it_was_given(policy, order):
    graph = rgraph.generate("node=2")
    queue = Queue(graph, policy, order=order)
    queue.submit(nodes(1, 10), job="old", policy="hinode", data=[1], preemptible=False)
    queue.schedule()
    graph.now = 5
    queue.submit(nodes(2, 10), job="young")
    queue.schedule()
    with graph.transaction() as trial:
        queue.requeue("old")
        trial.rollback()
    assert (list(queue), graph.jobs["old"].start) == (["young"], 0)
    queue.requeue("old")
    entry = queue.entry("old")
    assert (list(queue), "old" in graph.jobs) == (["old", "young"], False)
    assert (entry.submitted, entry.data, entry.preemptible) == (0, [1], False)
    assert [(held.job, str(held.ranks), held.end) for held in queue.schedule()] == [
        ("old", "1", 15)
    ]


def test_only_a_job_that_runs_from_the_queue_can_be_requeued():
    graph, queue = cluster(1)
    graph.allocate(nodes(1, 10), job="other")
    queue.submit(nodes(1, 10), job="waits")
    queue.schedule()
    for job in "other", "waits", "unknown":
        with pytest.raises(UnknownJobError):
            queue.requeue(job)
    graph.release("other")
    assert graph.start("waits")
    queue.requeue("waits")
    assert (list(graph.jobs), started(queue)) == ([], ["waits"])


@pytest.mark.parametrize("case", ["waits", "has started", "is requeued"])
def test_a_job_that_a_finalizer_ends_stays_ended_after_a_rollback(case):
    graph, queue = cluster(1)
    for job in "ab":
        queue.submit(nodes(1, 10), job=job)
    queue.schedule()
    with graph.transaction() as trial:
        if case == "has started":
            graph.release("a")
            queue.schedule()
            finalize_with(lambda: graph.release("b"))
        elif case == "is requeued":
            queue.requeue("a")
            finalize_with(lambda: queue.cancel("a"))
        else:
            finalize_with(lambda: queue.cancel("b"))
        trial.rollback()
    graph.check()
    left = (["b"], ["b"]) if case == "is requeued" else (["a"], [])
    assert (list(graph.jobs), list(queue)) == left


def test_a_finalizer_may_cancel_a_job_while_they_are_being_ordered():
    def order(entry, now):
        if "b" in queue:
            finalize_with(lambda: queue.cancel("b"))
        return 0

    queue = Queue(rgraph.generate("node=2"), order=order)
    for job in "ab":
        queue.submit("node", job=job)
    assert (queue.estimates(), list(queue)) == ({"a": 0}, ["a"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": {1: 2}}, "data: expected text for each key"),
        ({"data": [{"a": {None: 2}}]}, "data: expected text for each key"),
        ({"data": {"a", "b"}}, "data: it is not JSON data"),
        ({"data": math.nan}, "data: it is not JSON data"),
        ({"data": json.loads("[" * 101 + "]" * 101)}, "data: it is over 100 levels deep"),
        ({"policy": "easy"}, "no policy 'easy'"),
        ({"policy": numpy.zeros(1)}, "policy: scores"),
    ],
)
def test_a_bad_option_submits_nothing(options, message):
    _, queue = cluster(1)
    with pytest.raises(FormatError, match=message) as caught:
        queue.submit("node", job="a", **options)
    assert not queue
    assert not caught.value.jobs


@every_policy
def test_a_jobs_own_match_policy_places_it_and_its_reservation(policy):
    graph, queue = cluster(3, policy)
    queue.submit(nodes(1, 10), job="high", policy="hinode")
    queue.submit(Request("core", duration=10), job="whole", policy="lonodex")
    queue.submit(nodes(1, 10), job="plain")
    queue.submit(nodes(1, 10), job="later", policy="hinode")
    queue.schedule()
    ranks = {job: str(held.ranks) for job, held in graph.jobs.items()}
    assert ranks == {"high": "2", "whole": "0", "plain": "1", "later": "2"}
    assert graph.jobs["whole"].amount("core") == 4


def test_a_job_can_be_packed_for_a_workload():
    graph = rgraph.generate("node=2/gpu")
    graph.allocate("gpu=0.25", under=0)
    queue, workload = Queue(graph), LeastFragmentation(["gpu=0.75"])
    queue.submit("gpu=0.25", job="a", policy=workload)
    assert str(graph.match("gpu=0.25").ranks) == "0"
    assert [str(held.ranks) for held in queue.schedule()] == ["1"]


@every_policy
def test_an_order_replaces_priority_and_equals_go_by_age(policy):
    _, queue = cluster(1, policy, order=shortest_first)
    for job, limit, priority in [("a", 30, 9), ("b", 10, 0), ("c", 20, 0), ("d", 10, 5)]:
        queue.submit(nodes(1, limit), job=job, priority=priority)
    assert list(queue) == ["b", "d", "c", "a"]
    assert queue.estimates() == {"b": 0, "d": 10, "c": 20, "a": 40}
    assert started(queue) == ["b"]


@every_policy
def test_a_job_that_an_order_moves_ahead_in_time_takes_over_the_promise(policy):
    def by_deadline(entry, now):
        return now < entry.data["deadline"]

    graph, queue = cluster(1, policy, order=by_deadline)
    for job, deadline in [("a", 999), ("b", 999), ("c", 50)]:
        queue.submit(nodes(1, 100), job=job, data={"deadline": deadline})
    queue.schedule()
    assert queue.estimates() == {"b": 100, "c": 200}
    graph.now = 50
    queue.schedule()
    assert (graph.jobs["c"].start, queue.estimates()) == (100, {"c": 100, "b": 200})


def test_an_order_that_fails_or_meddles_starts_nothing():
    orders = [lambda entry: 1 / 0, lambda entry: queue.submit("node", job=f"{entry.job}2") or 0]
    graph, queue = cluster(4, order=lambda entry, now: orders[0](entry))
    submit(queue, a="node", b="node")
    for error in (ZeroDivisionError, RGraphError):
        with pytest.raises(error):
            queue.schedule()
        assert (len(queue), len(graph.jobs)) == (2, 0)
        orders = [*orders[1:], lambda entry: 0]
    assert started(queue) == ["a", "b"]
    with pytest.raises(FormatError, match="order: expected a function"):
        Queue(graph, order="size")


@every_policy
@pytest.mark.parametrize("order", [None, lambda entry, now: 0])
def test_jobs_too_large_to_match_are_reported_once_and_then_skipped(policy, order):
    graph, queue = cluster(4, policy, order=order)
    submit(queue, a=nodes(1, 10), x=OVERSIZED, y=Request(OVERSIZED, duration=5), b=nodes(1, 10))
    with pytest.raises(FormatError, match=r"job 'x' and 1 more can't start: .* steps") as caught:
        queue.schedule()
    assert (caught.value.jobs, len(graph.jobs), len(queue)) == (["x", "y"], 0, 4)
    assert started(queue) == ["a", "b"]
    graph.mark_down(3)
    assert (started(queue), list(queue), queue.estimates()) == ([], ["x", "y"], {})
    submit(queue, z=OVERSIZED)
    with pytest.raises(FormatError, match="job 'z' can't start") as caught:
        queue.schedule()
    assert caught.value.jobs == ["z"]


def test_a_job_that_estimates_finds_too_large_is_reported_by_the_next_pass():
    _, queue = cluster(4)
    submit(queue, x=OVERSIZED, a=nodes(1, 10))
    assert queue.estimates() == {"a": 0}
    with pytest.raises(FormatError, match="steps"):
        queue.explain("x")
    with pytest.raises(FormatError, match="job 'x' can't start"):
        queue.schedule()
    assert started(queue) == ["a"]


@every_policy
def test_a_job_may_be_too_large_only_once_the_graph_is_busy(policy):
    graph, queue = cluster(2, policy)
    request = Request(jobspec_of(*oversized_once_busy(nodes=2)), duration=10)
    assert graph.satisfiable(request)
    submit(queue, a=nodes(1, 10), x=request)
    with pytest.raises(FormatError, match="job 'x' can't start"):
        queue.schedule()
    assert (started(queue), list(graph.jobs)) == (["a"], ["a"])


@pytest.mark.parametrize("key", [float("nan"), (1, float("nan"))])
def test_a_key_that_cannot_be_ordered_is_refused(key):
    queue = Queue(rgraph.generate("node"), order=lambda entry, now: key)
    queue.submit("node", job="a")
    with pytest.raises(FormatError, match="order: the key of job 'a' is or has a NaN"):
        queue.schedule()
