import math

import pytest
from support.interrupting import is_stopped_by_control_c

import rgraph
from rgraph import ConflictError, FormatError, Request, UnknownJobError
from rgraph.queue import Queue

POLICIES = ["fcfs", "easy", "conservative"]
every_policy = pytest.mark.parametrize("policy", POLICIES)


def cluster(nodes, policy="easy", **options):
    graph = rgraph.generate(f"node={nodes}/core=4")
    return graph, Queue(graph, policy, **options)


def nodes(count, duration=None, on=None):
    constraints = None if on is None else {"ranks": [on]}
    return Request(f"node={count}", duration=duration, constraints=constraints)


def submit(queue, **requests):
    for job, request in requests.items():
        queue.submit(request, job=job)


def started(queue):
    return [held.job for held in queue.schedule()]


@pytest.mark.parametrize(
    ("policy", "starts", "estimates"),
    [
        ("fcfs", ["a"], {"b": 100, "c": 200, "long": 300, "short": 300}),
        ("easy", ["a", "long"], {"b": 100, "c": 250, "short": 350}),
        ("conservative", ["a", "short"], {"b": 100, "c": 200, "long": 300}),
    ],
)
def test_the_policies_differ_in_who_may_pass(policy, starts, estimates):
    graph, queue = cluster(4, policy)
    submit(queue, a=nodes(3, 100), b=nodes(3, 100), c=nodes(4, 100))
    submit(queue, long=nodes(1, 250), short=nodes(1, 200))
    assert started(queue) == starts
    assert queue.estimates() == estimates
    assert list(queue) == list(estimates)
    assert not any(graph.jobs[job].reserved for job in starts)


@every_policy
def test_order_is_by_priority_then_submission(policy):
    _, queue = cluster(8, policy)
    for job, priority in [("a", 0), ("b", 2**32 - 1), (3, -0.5), ("d", 0), ("e", 7)]:
        queue.submit("node", job=job, priority=priority)
    queue.set_priority("a", 7)
    assert list(queue) == ["b", "a", "e", "d", 3]
    assert (len(queue), "a" in queue, "z" in queue, [] in queue) == (5, True, False, False)
    assert started(queue) == ["b", "a", "e", "d", 3]
    assert len(queue) == 0


@every_policy
def test_a_higher_priority_takes_over_a_reservation(policy):
    _, queue = cluster(2, policy)
    submit(queue, a=nodes(2, 100), b=nodes(2, 10), c=nodes(2, 20))
    queue.schedule()
    queue.set_priority("c", 1)
    queue.schedule()
    assert queue.estimates() == {"c": 100, "b": 120}
    queue.submit(nodes(2, 5), job="d", priority=2)
    queue.schedule()
    assert queue.estimates() == {"d": 100, "c": 105, "b": 125}
    queue.set_priority("d", -1)
    queue.schedule()
    assert queue.estimates() == {"c": 100, "b": 120, "d": 130}


@every_policy
def test_an_urgent_job_takes_nodes_that_were_being_kept(policy):
    _, queue = cluster(2, policy)
    submit(queue, a=nodes(1, 100), b=nodes(2, 10))
    queue.schedule()
    queue.submit(nodes(1, 500), job="urgent", priority=1)
    assert started(queue) == ["urgent"]
    assert queue.estimates() == {"b": 500}


@every_policy
def test_cancelling_gives_up_the_reservation(policy):
    graph, queue = cluster(2, policy)
    submit(queue, a=nodes(1, 100), b=nodes(2, 10), c=nodes(1, 500))
    assert started(queue) == ["a"]
    queue.cancel("b")
    assert "b" not in graph.jobs
    assert started(queue) == ["c"]


@every_policy
def test_a_limit_is_not_a_release_and_no_estimate_is_past(policy):
    graph, queue = cluster(1, policy)
    submit(queue, a=nodes(1, 60), b=nodes(1, 60), c=nodes(1, 60))
    queue.schedule()
    for now in (61, 10_000):
        graph.now = now
        assert min(queue.estimates().values()) >= now
        assert started(queue) == []
        assert queue.estimates() == {"b": now + 1, "c": now + 61}
    graph.release("a")
    assert started(queue) == ["b"]


@every_policy
def test_stuck_jobs_stall_nobody(policy):
    graph, queue = cluster(4, policy, depth=2)
    graph.mark_down(0)
    for job in range(1000):
        queue.submit(nodes(1, 1000 - job, on="0"), job=job)
    for job in range(1000, 1010):
        queue.submit(nodes(5), job=job)
    submit(queue, any=nodes(1))
    assert started(queue) == ["any"]
    assert (list(graph.jobs), queue.estimates()) == (["any"], {})
    assert queue.explain(999).down == ["/cluster0/node0"]
    assert queue.explain(1000).verdict == "impossible"
    graph.mark_up(0)
    assert started(queue) == [0]


@every_policy
def test_estimates_follow_a_changed_limit(policy):
    graph, queue = cluster(1, policy)
    submit(queue, a=nodes(1, 100), b=nodes(1, 100), c=nodes(1, 10))
    queue.schedule()
    assert graph.set_end("a", 150) == ["b"]
    queue.schedule()
    assert queue.estimates() == {"b": 150, "c": 250}
    graph.set_end("a", 50)
    queue.schedule()
    assert queue.estimates() == {"b": 50, "c": 150}


@every_policy
@pytest.mark.parametrize("lose", [rgraph.Graph.mark_down, rgraph.Graph.remove])
def test_estimates_follow_failures(policy, lose):
    graph, queue = cluster(2, policy)
    submit(queue, a=nodes(1, 100), b=nodes(1, 200), c=nodes(1, 50))
    queue.schedule()
    assert queue.estimates() == {"c": 100}
    lose(graph, 0)
    queue.schedule()
    assert queue.estimates() == {"c": 200}
    lose(graph, 1)
    queue.schedule()
    assert (queue.estimates(), list(graph.jobs)) == ({}, ["a", "b"])


@pytest.mark.parametrize(
    "mishap", [lambda graph: graph.mark_down(2), lambda graph: graph.downtime(2, 5, 500)]
)
def test_a_job_moves_up_when_the_reservation_that_it_was_behind_fails(mishap):
    graph, queue = cluster(3, "conservative")
    submit(queue, a=nodes(2, 100, on="0-1"), b=nodes(1, 5, on="2"), first=nodes(2, 50, on="0-1"))
    queue.schedule()
    graph.release("a", ranks=0)
    submit(queue, second=nodes(2, 90, on="0,2"))
    queue.schedule()
    assert queue.estimates() == {"first": 100, "second": 5}
    graph.release("a")
    mishap(graph)
    assert started(queue) == ["first"]


@every_policy
def test_windows_and_other_reservations_are_left_alone(policy):
    graph, queue = cluster(4, policy)
    window = graph.downtime("all", 100, 200)
    theirs = graph.reserve(nodes(4, 10), not_before=500, job="theirs")
    submit(queue, fits=nodes(1, 100), over=nodes(1, 101), endless=nodes(1))
    assert started(queue) == ["fits"]
    assert started(queue) == []
    assert queue.estimates() == {"over": 200, "endless": 510}
    assert "maintenance window" in str(queue.explain("over"))
    assert graph.jobs["theirs"] == theirs
    graph.release(window)
    assert started(queue) == ["over"]


@every_policy
def test_a_window_with_no_end_is_like_an_outage(policy):
    graph, queue = cluster(2, policy)
    graph.downtime(0, 0, None)
    submit(queue, both=nodes(2), one=nodes(1))
    assert started(queue) == ["one"]


@every_policy
def test_a_window_that_ends_does_not_cost_a_job_its_turn(policy):
    graph, queue = cluster(2, policy)
    graph.downtime(0, 0, 10)
    submit(queue, a=nodes(1, 20), endless=nodes(2))
    queue.schedule()
    queue.submit(nodes(2, 50), job="urgent", priority=1)
    queue.schedule()
    assert queue.estimates() == {"urgent": 20, "endless": 70}
    graph.set_end("a", None)
    queue.submit(nodes(1), job="late")
    queue.schedule()
    assert (list(graph.jobs), queue.estimates()) == (["a"], {})


@pytest.mark.parametrize("expiration", [None, 1000])
@every_policy
def test_only_jobs_with_a_limit_pass_one_that_waits_with_no_estimate(policy, expiration):
    graph, queue = cluster(3, policy)
    graph.expiration = expiration
    submit(queue, a=nodes(1), all=nodes(3), endless=nodes(1), brief=nodes(1, 10))
    assert started(queue) == (["a"] if policy == "fcfs" else ["a", "brief"])
    assert queue.estimates() == {}
    assert queue.explain("endless").jobs == ["all"]
    for job in graph.jobs:
        graph.release(job)
    assert started(queue) == ["all"]


@every_policy
def test_a_job_too_long_for_the_graph_does_not_hold_up_its_like(policy):
    graph, queue = cluster(2, policy)
    graph.expiration = 100
    submit(queue, long=nodes(1, 101), endless=nodes(1), short=nodes(1, 100))
    assert started(queue) == ["endless", "short"]
    assert queue.explain("long").type == "time"


def test_depth_bounds_reservations_and_nothing_passes_the_rest():
    graph, queue = cluster(2, "conservative", depth=2)
    submit(queue, a=nodes(1, 100), b=nodes(2, 10), c=nodes(2, 10), d=nodes(1, 10))
    assert started(queue) == ["a"]
    assert (list(graph.jobs), queue.estimates()) == (["a", "b", "c"], {"b": 100, "c": 110})
    assert queue.explain("d").jobs == ["c"]
    queue.cancel("b")
    assert started(queue) == ["d"]


def test_easy_backfills_from_any_depth():
    _, queue = cluster(2, depth=3)
    for job in range(2000):
        queue.submit(nodes(2 if job else 1, 100), job=job)
    submit(queue, last=nodes(1, 100))
    assert started(queue) == [0, "last"]
    assert queue.estimates() == {1: 100, 2: 200, 3: 300}


def test_explain_names_what_is_in_the_way_but_never_the_job_itself():
    graph, queue = cluster(2, "fcfs")
    submit(queue, a=nodes(1, 100), b=nodes(2, 500), c=nodes(1, 10))
    assert queue.explain("a").verdict == "fits"
    queue.schedule()
    before = dict(graph.jobs)
    assert (queue.explain("b").verdict, queue.explain("b").jobs) == ("busy", ["a"])
    assert str(queue.explain("c")) == "busy: there is room, but it may not pass job b"
    queue.estimates()
    assert dict(graph.jobs) == before


@every_policy
def test_a_job_whose_reservation_the_caller_starts_leaves_the_queue(policy):
    graph, queue = cluster(1, policy)
    submit(queue, a=nodes(1, 100), b=nodes(1, 100))
    queue.schedule()
    graph.release("a")
    held = graph.start("b")
    assert (started(queue), len(queue), graph.jobs["b"]) == ([], 0, held)


@every_policy
def test_a_job_waits_while_another_has_its_id(policy):
    graph, queue = cluster(3, policy)
    submit(queue, x=nodes(1, 10), y=nodes(1, 10))
    theirs = graph.reserve(nodes(1, 10), not_before=50, job="x")
    assert started(queue) == ["y"]
    assert str(queue.explain("x")) == "busy: a job in the graph already has its id"
    assert graph.jobs["x"] == theirs
    graph.release("x")
    assert started(queue) == ["x"]


@every_policy
def test_replayed_jobs_are_planned_around(policy):
    earlier = rgraph.generate("node=2/core=4").allocate(nodes(2, 100))
    graph, queue = cluster(2, policy)
    submit(queue, both=nodes(2, 10))
    graph.claim(earlier.to_r(), job="old", released="0")
    assert (started(queue), queue.estimates()) == ([], {"both": 100})
    graph.release("old", ranks=1)
    assert started(queue) == ["both"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda q: Queue(None), FormatError, "graph: expected a Graph, not None"),
        (lambda q: Queue(rgraph.Graph(), "lonode"), FormatError, "one of fcfs, easy, conservative"),
        (lambda q: Queue(rgraph.Graph(), depth=0), FormatError, "depth: expected a positive"),
        (lambda q: q.submit(None, job="n"), FormatError, "request: expected"),
        (lambda q: q.submit("node=", job="n"), FormatError, "shape 'node='"),
        (lambda q: q.submit("node", job=None), FormatError, "a job id"),
        (lambda q: q.submit("node", job=True), FormatError, "a job id"),
        (lambda q: q.submit("node", job="n", priority="1"), FormatError, "priority: expected"),
        (lambda q: q.submit("node", job="running"), ConflictError, "job 'running' already"),
        (lambda q: q.submit("node", job="waiting"), ConflictError, "job 'waiting' already"),
        (lambda q: q.set_priority("waiting", math.nan), FormatError, "a finite number, not nan"),
        (lambda q: q.set_priority("n", 1), UnknownJobError, "no waiting job 'n'"),
        (lambda q: q.cancel("running"), UnknownJobError, "no waiting job 'running'"),
        (lambda q: q.explain([]), FormatError, "a job id"),
    ],
)
def test_bad_input_changes_nothing(call, error, message):
    graph, queue = cluster(1)
    submit(queue, running=nodes(1, 10), waiting=nodes(1, 10))
    queue.schedule()
    before = dict(graph.jobs)
    with pytest.raises(error, match=message):
        call(queue)
    assert (list(queue), dict(graph.jobs)) == (["waiting"], before)


def waiting_line():
    graph = rgraph.generate("node=3/core")
    queue = Queue(graph, "conservative")
    for job, nodes in enumerate([2, 3, 1, 2]):
        queue.submit(Request(f"node={nodes}", duration=10), job=job)
    queue.schedule()
    for job in list(graph.jobs):
        if not graph.jobs[job].reserved:
            graph.release(job)
    graph.now = 10
    queue.submit(Request("node", duration=5), job="new", priority=1)
    return graph, queue


def state_of(graph, queue):
    return dict(graph.jobs), list(queue), queue.estimates()


CALLS = {
    "schedule": lambda queue: queue.schedule(),
    "submit": lambda queue: queue.submit("node", job="more"),
    "cancel": lambda queue: queue.cancel(1),
    "set_priority": lambda queue: queue.set_priority(3, 5),
    "estimates": lambda queue: queue.estimates(),
    "explain": lambda queue: queue.explain(3),
}


# Python reports, and drops, a Ctrl-C that comes as a generator is closed.
@pytest.mark.filterwarnings("ignore:Exception ignored.*generator")
@pytest.mark.parametrize("name", CALLS)
def test_control_c_leaves_a_call_done_or_not_begun_and_no_start_untold(name):
    graph, queue = waiting_line()
    before = state_of(graph, queue)
    CALLS[name](queue)
    allowed = [before, state_of(graph, queue)]
    n, is_stopped = 0, True
    while is_stopped:
        (graph, queue), told = waiting_line(), []

        def call(queue=queue, told=told):
            told += [CALLS[name](queue)]

        is_stopped = is_stopped_by_control_c(call, n)
        assert state_of(graph, queue) in allowed, n
        started = [*(told[0] if told and name == "schedule" else ()), *queue.schedule()]
        running = [job for job, held in graph.jobs.items() if not held.reserved]
        assert [held.job for held in started] == running, n
        n += 1


@pytest.mark.parametrize("name", CALLS)
def test_a_queue_goes_back_with_its_graph(name):
    (graph, queue), (other, untouched) = waiting_line(), waiting_line()
    with graph.transaction() as step:
        CALLS[name](queue)
        step.rollback()
    assert state_of(graph, queue) == state_of(other, untouched)
    assert queue.schedule() == untouched.schedule()
