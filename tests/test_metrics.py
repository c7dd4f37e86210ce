import threading

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import rgraph
from rgraph import Request
from rgraph.metrics import Collector
from rgraph.queue import Account, Queue


def scrape(*arguments):
    """By way of the text that Prometheus reads: for each metric, its labels' values to its own."""
    registry = CollectorRegistry()
    registry.register(Collector(*arguments))
    return {
        family.name.removeprefix("rgraph_"): {
            " ".join(sample.labels.values()): sample.value for sample in family.samples
        }
        for family in text_string_to_metric_families(generate_latest(registry).decode())
    }


def test_a_graph():
    graph = rgraph.generate("node=3/gpu=2")
    graph.allocate("node/gpu=2")
    graph.allocate(Request("gpu=0.3", duration=10))
    graph.reserve(Request("gpu", duration=10), not_before=50)
    graph.downtime("node2", 100, 200)
    graph.mark_down("node0", source="health")
    graph.mark_down(["node0", "/cluster0/node2/gpu1"], source="drain")
    found = scrape(graph)
    resources = found.pop("resources")
    assert [resources[f"{state} gpu"] for state in ("free", "busy", "down")] == [2.7, 0.3, 3]
    assert sum(resources[f"{state} node"] for state in ("free", "busy", "down")) == 3
    assert found == {
        "running_jobs": {"": 2},
        "reservations": {"": 1},
        "outages": {"health": 1, "drain": 2},
    }


def test_a_queue_with_no_accounts():
    queue = Queue(graph := rgraph.generate("node"), preempt=True)
    assert scrape(graph, queue)["oldest_wait_seconds"] == {"": 0}
    for job, (now, priority) in enumerate([(0, 0), (5, 0), (20, 1)]):
        graph.now = now
        queue.submit("node", job=job, priority=priority)
        queue.schedule()
    found = scrape(graph, queue)
    assert found["waiting_jobs"] == {"": 2}
    assert found["oldest_wait_seconds"] == {"": 15}
    assert found["pending_preemptions"] == {"": 1}
    assert "account_share" not in found
    graph.release(0)
    assert scrape(graph, queue)["pending_preemptions"] == {"": 0}


def test_accounts():
    graph = rgraph.generate("node/gpu=8")
    graph.set_property("node0", "model", "h100")
    key = "gpu:model=h100"
    accounts = [Account("a", {key: 2}, parent="all"), Account("b", {key: 6}, parent="all")]
    queue = Queue(graph, accounts=[Account("all"), *accounts])
    for job, request in enumerate(["gpu=3", "gpu=0.5", "gpu=8"]):
        queue.submit(request, job=job, account="a")
    queue.schedule()
    graph.now = 7
    found = scrape(graph, queue)
    assert found["waiting_jobs"] == {"a": 1, "b": 0}
    assert found["oldest_wait_seconds"] == {"a": 7, "b": 0}
    assert found["account_guaranteed_resources"] == {f"all {key}": 8, f"a {key}": 2, f"b {key}": 6}
    assert found["account_used_resources"] == {f"all {key}": 3.5, f"a {key}": 3.5, f"b {key}": 0}
    assert found["account_share"] == {"all": 0, "a": 1.5 / 8, "b": 0}
    graph.release(0)
    assert scrape(graph, queue)["account_used_resources"][f"a {key}"] == 0.5


def test_a_source_stays_text():
    graph, source = rgraph.generate("node"), 'a"} 1\nup{b="\\é'
    graph.mark_down("node0", source=source)
    assert scrape(graph)["outages"] == {source: 1}


def test_each_scrape_sees_one_moment_while_another_thread_schedules():
    graph = rgraph.generate("node=4/gpu=2")
    queue = Queue(graph, accounts=[Account("a", {"gpu": 8})])
    is_done = threading.Event()

    def churn():
        while not is_done.is_set():
            for job in range(8):
                queue.submit("gpu", job=job, account="a")
                queue.schedule()
            for job in range(8):
                graph.release(job)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        scrapes = [scrape(graph, queue) for _ in range(100)]
    finally:
        is_done.set()
        thread.join()
    for found in scrapes:
        used = found["account_used_resources"]["a gpu"]
        assert found["running_jobs"][""] == found["resources"]["busy gpu"] == used


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([None], "graph: "),
        ([rgraph.Graph(), "easy"], "queue: "),
        ([rgraph.Graph(), Queue(rgraph.Graph())], "another graph"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(rgraph.FormatError, match=message):
        Collector(*arguments)
