"""Any argument of the adapters, the planner, the queue and the strategies may be wrong."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from support.kubernetes_objects import BLOCK, following, listing, node, pod

import rgraph
from rgraph import RGraphError, testing
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import Demand, NodeType, Planner
from rgraph.queue import Queue

TYPE, DEMAND = NodeType("t", {"core": 4}), Demand({"core": 4}, 3)
ODD = [
    *(None, True, -1, 0, 1.5, 10**400, float("nan"), float("inf"), Fraction(10**400), 1j),
    *("", "a\nb", "\ud800", b"core", object(), int, Decimal(1), np.arange(3), np.float32("nan")),
    *([], [None], [[]], ["a", 1], {}, {None: None}, {"a": None}, {"a": [[]]}, {1}, range(10**20)),
]
JOB = {"kind": "Job", "spec": {"template": pod("p")}}
RAY = {"node_states": [{"node_id": "ab" * 28, "status": "IDLE", "total_resources": {"CPU": 1}}]}
ADS = {"startd": [], "master": [{"Machine": "a", "LastHeardFrom": 1}], "queue": []}


def world():
    graph = rgraph.generate("node=2/core=4")
    queue, planner = Queue(graph), Planner([TYPE])
    for job in (1, 2):
        queue.submit(rgraph.Request("node=2", duration=5), job=job)
    queue.schedule()
    planner.plan(graph, [DEMAND])
    planner.joined("t-1", "a")
    return SimpleNamespace(
        graph=graph,
        queue=queue,
        planner=planner,
        acquire=AcquireAdapter(graph),
        kubernetes=following(node("n")),
        ray=RayAdapter(graph),
        htcondor=HTCondorAdapter(graph=graph),
    )


def picture(w):
    return pickle.dumps([w.graph, w.kubernetes.graph]), list(w.queue), w.planner.state


def calls(w):
    """Each with good arguments."""
    return {
        "AcquireAdapter": partial(AcquireAdapter, graph=w.graph),
        "acquire.apply": partial(w.acquire.apply, message={"down": "0"}, now=1),
        "KubernetesAdapter": partial(KubernetesAdapter, levels=[BLOCK], require={}, graph=w.graph),
        "kubernetes.apply": partial(w.kubernetes.apply, message=node("m"), now=1),
        "kubernetes.free": partial(w.kubernetes.free, node="n"),
        "kubernetes.fits": partial(w.kubernetes.fits, pod=pod("p"), node="n"),
        "kubernetes.place": partial(w.kubernetes.place, workload=JOB, current=None),
        "RayAdapter": partial(RayAdapter, graph=w.graph),
        "ray.apply": partial(w.ray.apply, message=RAY, now=1),
        "HTCondorAdapter": partial(HTCondorAdapter, stale_after=1, graph=w.graph),
        "htcondor.apply": partial(w.htcondor.apply, message=ADS, now=1),
        "htcondor.retire": partial(w.htcondor.retire, host="a"),
        "Demand": partial(Demand, resources={"core": 1}, count=1, id=1),
        "NodeType": partial(NodeType, name="t", resources={"core": 1}, price=1, limit=1, group=1),
        "Planner": partial(
            Planner, node_types=[TYPE], lag=1, launch_timeout=1, idle_after=1, state=None
        ),
        "planner.plan": partial(w.planner.plan, graph=w.graph, demand=[DEMAND]),
        "planner.joined": partial(w.planner.joined, id="t-1", host="a"),
        "planner.failed": partial(w.planner.failed, id="t-1", stockout=True),
        "planner.retired": partial(w.planner.retired, host="a"),
        "Queue": partial(Queue, graph=w.graph, policy="fcfs", depth=1),
        "queue.submit": partial(w.queue.submit, request="core", job=3, priority=1),
        "queue.cancel": partial(w.queue.cancel, job=2),
        "queue.set_priority": partial(w.queue.set_priority, job=2, priority=1),
        "queue.explain": partial(w.queue.explain, job=2),
        "in queue": partial(w.queue.__contains__, job=2),
        "graphs": partial(testing.graphs, max_nodes=1),
        "requests": partial(testing.requests, graph=w.graph),
        "events": partial(testing.events, graph=w.graph),
        "acquire_streams": partial(testing.acquire_streams, max_nodes=1),
    }


def schedule_without_refused_jobs(queue):
    try:
        queue.schedule()
    except rgraph.FormatError as error:
        if not error.jobs:
            raise
        queue.schedule()


@pytest.mark.parametrize("name", calls(world()))
def test_an_odd_argument_is_taken_or_refused_in_a_line_with_nothing_changed(name):
    calls(world())[name]()
    for keyword in calls(world())[name].keywords:
        for value in ODD:
            w = world()
            before = picture(w)
            try:
                calls(w)[name](**{keyword: value})
            except RGraphError as error:
                complaint = str(error)
            else:
                schedule_without_refused_jobs(w.queue)
                w.planner.plan(w.graph, [DEMAND])
                w.graph.check()
                continue
            assert complaint.isprintable()
            assert 0 < len(complaint) < 300
            assert picture(w) == before


def breaking(*items):
    yield from items
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "call",
    [
        lambda w: Planner(breaking(TYPE)),
        lambda w: w.planner.plan(w.graph, breaking(Demand({"core": 4}, 9))),
        lambda w: w.kubernetes.apply(listing("List", []) | {"items": breaking(node("m"))}, now=5),
    ],
)
def test_an_iterable_that_raises_changes_nothing(call):
    w = world()
    before = picture(w)
    with pytest.raises(ZeroDivisionError):
        call(w)
    assert picture(w) == before


def ray_with(count):
    return {"node_states": [RAY["node_states"][0] | {"node_id": f"{i:056x}"} for i in range(count)]}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (RayAdapter, ray_with),
        (
            KubernetesAdapter,
            lambda count: listing("NodeList", [node(f"n{i}") for i in range(count)]),
        ),
        (
            lambda: AcquireAdapter(rgraph.generate("node=10")),
            {2: {"up": "0-1", "down": "2-9"}, 8: {"up": "2-9", "down": "0-1"}}.get,
        ),
    ],
)
def test_another_thread_never_sees_half_of_a_message(make, message):
    adapter, seen, interval = make(), set(), sys.getswitchinterval()
    adapter.apply(message(2))
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(lambda: [adapter.apply(message(n)) for n in (8, 2) * 50])
            while not writer.done():
                seen.add(adapter.graph.count("node", "up"))
    finally:
        sys.setswitchinterval(interval)
    writer.result()
    assert seen <= {2, 8}
