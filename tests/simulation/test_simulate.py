import io
import json
import pickle
import subprocess
import sys
from math import nan

import pytest
from numpy.testing import assert_equal
from support import ROOT

import rgraph
from rgraph import ConflictError, FormatError, Gang, Request
from rgraph.queue import Queue
from rgraph.simulation import Job, read_trace, simulate

SMALL = ROOT / "examples" / "small.swf"
each_policy = pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])


def job(id, submit=0, run=10, shape="node", limit=None, **options):
    request = Request(shape, duration=run if limit is None else limit)
    return Job(id, request, submit=submit, run=run, **options)


def queue_for(shape="node/core=2", policy="easy", **options):
    return Queue(rgraph.generate(shape), policy, **options)


def starts(*arguments, **options):
    return simulate(*arguments, **options).jobs["start"].tolist()


def test_results_are_in_the_order_given_and_jobs_may_come_from_a_generator():
    jobs = [job("late", 5), job(7, 0, 20), job("huge", 1, shape="node=2"), job("tie", 5, 0.5)]
    result = simulate(queue_for(), iter(jobs))
    assert_equal(
        {name: column.tolist() for name, column in result.jobs.items()},
        {
            "job": ["late", 7, "huge", "tie"],
            "submit": [5, 0, 1, 5],
            "start": [20, 0, nan, 30],
            "end": [30, 20, nan, 30.5],
            "restarts": [0, 0, 0, 0],
        },
    )
    reason = str(rgraph.generate("node/core=2").explain("node=2"))
    assert result.unfinished == {reason: ["huge"]}
    assert result.summary == {
        "jobs": 3,
        "unfinished": {reason: 1},
        "skipped": {},
        "overran": 0,
        "restarts": 0,
        "processor": "core",
        "processors": 2,
        "makespan": 30.5,
        "utilisation": 1,
        "wait": {"mean": 40 / 3, "median": 15, "p95": 25, "max": 25},
        "slowdown": {"mean": pytest.approx(6.05 / 3), "median": 2.5, "p95": 2.55, "max": 2.55},
    }


def test_no_jobs():
    result = simulate(queue_for(), [])
    assert len(result.jobs["job"]) == result.summary["jobs"] == 0
    assert json.loads(json.dumps(result.summary, allow_nan=False))["wait"]["mean"] is None


def test_options_reach_the_queue():
    assert starts(queue_for(), [job(1), job(2, priority=1)]) == [10, 0]
    queue = queue_for(order=lambda entry, now: (entry.data["rank"], entry.submitted))
    assert starts(queue, [job(n, data={"rank": -n}) for n in range(3)]) == [20, 10, 0]
    jobs = [job(1, shape="core", policy="lonodex"), job(2, shape="core")]
    assert starts(queue_for(), jobs) == [0, 10]


@pytest.mark.parametrize(
    ("jobs", "events", "message"),
    [
        ([job(1, 5), job(1, 5)], [], r"jobs\[1\]: an earlier job has the id 1"),
        ([job(1, 5), "node"], [], r"jobs\[1\]: expected a Job"),
        ("log.swf", [], "jobs: expected a list of Jobs"),
        ([job(1, 5), job(2, 9, priority="high")], [], "job 2: priority: expected"),
        ([job(1, 5), job(2, 9, prority=1)], [], "job 2: .*'prority'"),
        ([job(1, 5), job(2, 4)], [], "job 2: it is submitted at 4, but the graph's time is"),
        ([job(1, 5)], [(4, print)], r"events\[0\]: it is at 4, but the graph's time is already 5"),
        ([job(1, 5)], [(nan, print)], r"events\[0\]: its time"),
        ([job(1, 5)], [(9, print), (9, None)], r"events\[1\]: expected a time and a function"),
        ([job(1, 5)], (9, print), r"events\[0\]: expected a time and a function"),
        ([job(1, 5)], print, "events: expected a list"),
    ],
)
def test_bad_arguments_change_nothing(jobs, events, message):
    queue = queue_for()
    queue.graph.now = 5
    with pytest.raises(FormatError, match=message):
        simulate(queue, jobs, events=events)
    assert (queue.graph.now, len(queue.graph.jobs), len(queue)) == (5, 0, 0)


@pytest.mark.parametrize(
    "wrong", [{"submit": -1}, {"run": nan}, {"run": "1h"}, {"submit": 1e18}, {"request": "node="}]
)
def test_a_bad_job_is_named(wrong):
    with pytest.raises(FormatError, match=r"^job 'a': "):
        Job("a", **{"request": "node", "submit": 0, "run": 1} | wrong)


def test_an_id_that_is_in_use():
    queue = queue_for()
    queue.graph.allocate("core", job=1)
    with pytest.raises(ConflictError, match="job 1"):
        simulate(queue, [job(1)])


def test_a_clock_that_is_not_at_0():
    queue = queue_for()
    queue.graph.now = 1e9
    assert starts(queue, [job(1, 1e9), job(2, 1e9 + 1)]) == [1e9, 1e9 + 10]
    assert queue.graph.now == 1e9 + 20


@each_policy
@pytest.mark.parametrize("limit", [None, 50])
def test_a_job_that_was_there_before_never_ends(policy, limit):
    queue = queue_for("node=2/core=2", policy)
    queue.graph.allocate(Request("node", duration=limit), job="old")
    result = simulate(queue, [job(1), job(2, 1, shape="node=2")])
    assert_equal(result.jobs["start"], [0, nan])
    [(reason, ids)] = result.unfinished.items()
    assert (reason[:4], ids, list(queue)) == ("busy", [2], [2])


@each_policy
def test_a_job_that_is_too_large_to_match_stops_no_other(policy):
    jobs = [job(1, shape="slot=1+/" * 30 + "core"), job(2), job(3)]
    result = simulate(queue_for("node=2/core=2", policy), jobs)
    assert_equal(result.jobs["start"], [nan, 0, 0])
    [(reason, ids)] = result.unfinished.items()
    assert ("steps to match" in reason, ids) == (True, [1])


def test_a_job_that_waited_before_is_started():
    queue = queue_for("node=2/core=2")
    queue.submit("node", job="old")
    assert starts(queue, [job(1, 5), job(2, 5)]) == [5, 15]
    assert queue.graph.jobs["old"].start == 0


def test_an_overrun_of_years_is_not_played_second_by_second():
    jobs = [job(1, run=1e9, limit=1), job(2)]
    result = simulate(queue_for(policy="conservative"), jobs)
    assert (result.jobs["start"].tolist(), result.summary["overran"]) == ([0, 1e9], 1)


@each_policy
def test_jobs_start_when_a_window_or_a_reservation_ends(policy):
    queue = queue_for(policy=policy)
    queue.graph.downtime(0, 5, 100)
    queue.graph.reserve(Request("node", duration=50), not_before=115, job="theirs")
    queue.graph.downtime(0, 5000, 6000)
    assert starts(queue, [job(1), job(2)]) == [100, 165]
    assert (queue.graph.now, len(queue.graph.jobs), len(queue.graph.windows)) == (175, 0, 2)


@each_policy
def test_a_window_that_an_event_makes(policy):
    events = [(1, lambda graph: graph.downtime(0, 1, 70))]
    result = simulate(queue_for(policy=policy), [job(1), job(2)], events=events)
    assert (result.jobs["start"].tolist(), result.summary["restarts"]) == ([0, 70], 0)


def test_events_come_after_ends_and_before_arrivals():
    queue, seen = queue_for(), []

    def look(name):
        return lambda graph: seen.append((name, graph.now, list(graph.jobs), list(queue)))

    events = [(99, look("last")), (10, look("a")), (10, look("b")), (0, look("first"))]
    assert starts(queue, [job(1), job(2, 10)], events=iter(events)) == [0, 10]
    assert seen == [
        ("first", 0, [], []),
        ("a", 10, [], []),
        ("b", 10, [], []),
        ("last", 99, [], []),
    ]


LOSSES = {
    "node down": lambda graph: graph.mark_down(0),
    "core down": lambda graph: graph.mark_down(graph.find(0, type="core")[1]),
    "rack down": lambda graph: graph.mark_down(graph[0].parent),
    "node removed": lambda graph: graph.remove(0),
    "core removed": lambda graph: graph.remove(graph.find(0, type="core")[1]),
    "released": lambda graph: graph.release("a"),
    "rank released": lambda graph: graph.release("a", [0]),
}


@each_policy
@pytest.mark.parametrize("loss", LOSSES)
def test_a_job_that_loses_a_resource_starts_again(policy, loss):
    queue = queue_for("rack=4/node/core=2", policy)
    jobs = [job("a", shape="node=2/core=2"), job("b")]
    result = simulate(queue, jobs, events=[(4, LOSSES[loss])])
    columns = [result.jobs[name].tolist() for name in ("submit", "start", "end", "restarts")]
    assert columns == [[0, 0], [4, 0], [14, 10], [1, 0]]
    assert (result.summary["restarts"], len(queue.graph.jobs)) == (1, 0)


def test_a_job_survives_what_takes_nothing_from_it():
    def repair(graph):
        graph.mark_down(0)
        assert graph.repair("gang")

    jobs = [Job("gang", Gang("node", 2), submit=0, run=10), job("small", shape="core")]
    events = [
        (1, lambda graph: graph.mark_down(graph.find(2, type="core")[1])),
        (2, repair),
        (3, lambda graph: graph.set_end("small", 500)),
        (4, lambda graph: graph.grow("gang", 1)),
    ]
    assert starts(queue_for("node=5/core=2"), jobs, events=events) == [0, 0]


def test_a_restarted_job_goes_behind_those_that_wait_and_ahead_of_arrivals():
    reboot = [(5, lambda graph: graph.mark_down(0)), (5, lambda graph: graph.mark_up(0))]
    assert starts(queue_for(), [job(1), job(2), job(3, 5)], events=reboot) == [15, 5, 25]


def test_a_job_that_never_gets_its_resources_back():
    result = simulate(queue_for(), [job(1)], events=[(5, LOSSES["node down"])])
    assert_equal([result.jobs[name][0] for name in ("start", "end", "restarts")], [nan, nan, 1])
    assert [reason[:4] for reason in result.summary["unfinished"]] == ["down"]


def test_a_job_may_wait_for_the_graph_to_grow():
    events = [(30, lambda graph: graph.add(graph[0].parent, "node/core=2"))]
    result = simulate(queue_for(), [job(1, shape="node=2")], events=events)
    assert result.jobs["start"].tolist() == [30]
    assert result.summary["utilisation"] == 4 * 10 / (2 * 30 + 4 * 10)


def test_an_event_may_use_the_queue():
    queue = queue_for()

    def swap(graph):
        queue.cancel(3)
        graph.release(1)
        assert graph.start(2)

    result = simulate(queue, [job(1), job(2), job(3)], events=[(5, swap)])
    assert_equal(result.jobs["start"], [15, 5, nan])
    assert result.unfinished == {"it was taken out of the queue": [3]}


def test_what_an_event_raises_is_passed_on():
    queue = queue_for()
    with pytest.raises(ZeroDivisionError) as caught:
        simulate(queue, [job(1), job(2)], events=[(5, lambda graph: 1 / 0)])
    assert caught.value.__notes__ == ["in events[0], at the simulated time 5"]
    assert [held.reserved for held in queue.graph.jobs.values()] == [False, True]


def test_an_event_may_not_set_the_time():
    with pytest.raises(FormatError, match=r"it set graph\.now"):
        simulate(queue_for(), [job(1)], events=[(5, lambda graph: setattr(graph, "now", 50))])


def test_a_trace():
    trace = read_trace(SMALL)
    assert [job.job for job in trace] == [1, 2, 3, 4, 5, 6]
    assert (trace[2].request, trace[2].run) == (Request("slot=4/core", duration=100), 50)
    assert (trace.header, trace.shape) == ({"MaxNodes": 2, "MaxProcs": 4}, "node=2/core=2")
    assert trace.skipped == {"cancelled before it started": [7]}
    assert starts(queue_for(trace.shape), trace[:3]) == [0, 100, 200]


def test_a_trace_asks_for_what_the_graph_has():
    graph = rgraph.generate("node=4/gpu")
    assert str(read_trace(SMALL, graph=graph)[0].request) == str(Request("slot=3/node"))
    jobs = list(read_trace(SMALL, processor="gpu"))
    assert simulate(Queue(graph), jobs).summary["utilisation"] == pytest.approx(1055 / 1320)


def test_jobs_of_a_log_have_their_own_ids_and_carry_their_owners():
    line = "1 0 0 10 1 -1 -1 1 10 -1 1 {} 7 a.out -1 -1 -1 -1\n"
    trace = read_trace(io.StringIO(line.format("ann") * 2 + line.format(0)))
    assert [job.job for job in trace] == [1, "1#2", "1#3"]
    trace[0].options["data"]["user"] = "only a copy"
    assert [job.options for job in trace] == [
        {"data": {"user": user, "group": 7, "queue": None}} for user in ("ann", "ann", 0)
    ]


def test_traces_and_results_can_be_sent_to_other_processes():
    trace = read_trace(SMALL)
    copy = pickle.loads(pickle.dumps(trace))
    assert list(map(repr, copy)) == list(map(repr, trace))
    results = [simulate(queue_for(trace.shape), jobs) for jobs in (trace, copy)]
    assert pickle.loads(pickle.dumps(results[1])).summary == results[0].summary


def test_a_summary_needs_no_numpy():
    code = f"from rgraph._cli import main; import sys; main(['replay', {str(SMALL)!r}, '--json'])"
    subprocess.run([sys.executable, "-c", code + "; assert 'numpy' not in sys.modules"], check=True)
