"""A promise is of a start time: who may pass it, when it moves, and which calls look through it."""

import pickle

import pytest
from test_queue import cluster, every_policy, nodes, started, submit

import rgraph
from rgraph import ConflictError, Gang, Repair, Request
from rgraph.queue import Queue

with_backfill = pytest.mark.parametrize("policy", ["easy", "conservative"])


def promises(queue):
    return {job: queue.graph.jobs[job].start for job in queue if job in queue.graph.jobs}


def one_behind_another(jobs="abcd"):
    graph, queue = cluster(1, "conservative")
    submit(queue, **dict.fromkeys(jobs, nodes(1, 10)))
    queue.schedule()
    return graph, queue


# Passing


@with_backfill
@pytest.mark.parametrize("shape", ["slot={}/core", "node={}", "node={}/core", "slot={}/[core;gpu]"])
def test_a_job_passes_on_what_was_reserved_if_the_promise_can_be_kept_elsewhere(policy, shape):
    graph = rgraph.generate("node=4/[core;gpu]")
    queue = Queue(graph, policy)
    for job, count, limit in [("a", 1, 10), ("b", 3, 100), ("head", 3, 100)]:
        queue.submit(Request(shape.format(count), duration=limit), job=job)
    queue.schedule()
    assert 0 in graph.jobs["head"].ranks
    graph.now = 20
    graph.release("a")
    queue.submit(Request(shape.format(1), duration=1000), job="small")
    assert started(queue) == ["small"]
    assert (promises(queue), str(graph.jobs["head"].ranks)) == ({"head": 100}, "1-3")


@with_backfill
def test_a_job_does_not_pass_on_what_the_promise_cannot_do_without(policy):
    graph, queue = cluster(4, policy)
    submit(queue, b=nodes(3, 100, on="1-3"), head=nodes(3, 100, on="0-2"), small=nodes(1, 1000))
    assert started(queue) == ["b"]
    assert graph.jobs["head"].start == 100


@with_backfill
def test_a_job_passes_on_cores_that_no_one_node_has_spare(policy):
    graph, queue = cluster(3, policy)
    for job, cores, limit in [("a", 8, 100), ("head", 9, 10), ("over", 4, 500), ("spare", 3, 500)]:
        queue.submit(Request(f"slot={cores}/core", duration=limit), job=job)
    assert started(queue) == ["a", "spare"]
    assert graph.jobs["head"].start == 100


def test_the_next_pass_uses_the_room_that_a_reservation_left_by_moving():
    queue = Queue(rgraph.generate("node=2/[core;gpu]"), "conservative")
    submit(
        queue, a=Request("node=2/core", duration=10), any=nodes(1, 20), only=nodes(1, 30, on="0")
    )
    queue.schedule()
    submit(queue, small=Request("gpu", duration=12, constraints="rank:0"))
    assert started(queue) == ["small"]
    assert (started(queue), promises(queue)) == ([], {"any": 10, "only": 12})


# Keeping a promise


@pytest.mark.parametrize("depth", [1, 2, 100, None])
def test_a_promise_stands_when_jobs_ahead_of_it_get_a_start(depth):
    graph, queue = cluster(3, "conservative", depth=depth)
    for job, limit in [("service", None), ("long", 1000), ("short", 10)]:
        graph.allocate(nodes(1, limit), job=job)
    graph.mark_down(0)
    for job in range(100):
        queue.submit(nodes(3, 50), job=job)
    submit(queue, small=nodes(1, 5000))
    queue.schedule()
    assert promises(queue) == {"small": 10}
    graph.release("service")
    graph.mark_up(0)
    graph.allocate(nodes(1, 20), job="other")
    queue.schedule()
    assert (promises(queue)["small"], promises(queue)[0]) == (10, 5010)
    graph.now = 10
    graph.release("short")
    assert started(queue) == ["small"]


def test_a_promise_stands_when_a_job_with_no_limit_ends():
    graph, queue = cluster(3, "conservative")
    for job, limit in [("service", None), ("long", 1000), ("short", 10)]:
        graph.allocate(nodes(1, limit), job=job)
    for job in range(100):
        queue.submit(nodes(3, 50), job=job)
    submit(queue, small=nodes(1, 5))
    queue.schedule()
    assert promises(queue) == {"small": 10}
    graph.release("service")
    assert started(queue) == ["small"]


def test_a_job_whose_resources_fail_is_planned_again_around_the_others():
    graph, queue = cluster(2, "conservative")
    submit(queue, **dict.fromkeys("abcdef", nodes(1, 10)))
    queue.schedule()
    assert [job for job in queue if 1 in graph.jobs[job].ranks] == ["d", "f"]
    graph.mark_down(0)
    queue.schedule()
    assert promises(queue) == {"c": 30, "d": 10, "e": 40, "f": 20}


def test_a_job_whose_resources_fail_keeps_its_promise_if_others_will_do():
    graph, queue = cluster(3, "conservative")
    submit(queue, a=nodes(3, 10), b=nodes(2, 10), c=nodes(2, 10))
    queue.schedule()
    graph.mark_down(0)
    queue.schedule()
    assert (promises(queue), str(graph.jobs["b"].ranks)) == ({"b": 10, "c": 20}, "1-2")


def test_a_job_that_an_overrun_keeps_out_as_it_is_due_is_planned_again_around_the_others():
    graph, queue = one_behind_another()
    graph.now = 10
    queue.schedule()
    assert promises(queue) == {"b": 40, "c": 11, "d": 21}


def test_after_a_late_pass_the_promises_behind_give_way():
    graph, queue = one_behind_another()
    graph.now = 10.25
    graph.release("a")
    assert (started(queue), promises(queue)) == (["b"], {"c": 20.25, "d": 30.25})


def test_after_a_longer_limit_the_promises_behind_give_way():
    graph, queue = one_behind_another()
    assert graph.set_end("a", 15) == ["b"]
    queue.schedule()
    assert promises(queue) == {"b": 15, "c": 25, "d": 35}


def test_passes_during_an_overrun_keep_the_order():
    graph, queue = one_behind_another()
    for now in (10.125, 10.25):
        graph.now = now
        assert started(queue) == []
    graph.release("a")
    assert (started(queue), promises(queue)) == (["b"], {"c": 20.25, "d": 30.25})


def test_an_overrun_does_not_cost_a_job_its_turn_to_one_with_no_limit():
    graph, queue = cluster(2, "conservative")
    submit(queue, a=nodes(2, 10), head=nodes(2, 10), service=nodes(1))
    queue.schedule()
    graph.now = 10
    queue.schedule()
    graph.now = 10.5
    graph.release("a")
    assert started(queue) == ["head"]


def test_a_pass_that_is_rolled_back_does_not_use_up_the_news_of_a_longer_limit():
    graph, queue = one_behind_another()
    graph.set_end("a", 15)
    with graph.transaction() as trial:
        queue.schedule()
        trial.rollback()
    queue.schedule()
    assert promises(queue) == {"b": 15, "c": 25, "d": 35}


def test_a_longer_limit_that_is_rolled_back_costs_no_promise():
    graph, queue = cluster(2, "conservative")
    submit(queue, **dict.fromkeys("abcdef", nodes(1, 10)))
    queue.schedule()
    with graph.transaction() as trial:
        graph.set_end("a", 15)
        trial.rollback()
    graph.mark_down(0)
    queue.schedule()
    assert promises(queue) == {"c": 30, "d": 10, "e": 40, "f": 20}


def test_a_job_that_is_submitted_again_overtakes_the_promises_that_it_was_planned_around():
    graph, queue = cluster(2, "conservative")
    graph.mark_down(0)
    submit(queue, a=nodes(1, 10), stuck=nodes(2, 10), b=nodes(1, 50))
    queue.schedule()
    graph.mark_up(0)
    graph.allocate(nodes(1, 10), job="other")
    queue.schedule()
    assert promises(queue) == {"stuck": 60, "b": 10}
    queue.cancel("stuck")
    queue.submit(nodes(2, 10), job="stuck", priority=1)
    queue.schedule()
    assert promises(queue) == {"stuck": 10, "b": 20}


# Behind a job that waits for one with no limit


def with_two_kinds_of_node():
    graph = rgraph.generate("node/[core=4;gpu=2;memory=64]")
    graph.add("/cluster0", "node/[core=2;gpu=2;memory=16]")
    graph.set_property(0, "large")
    graph.set_property("/cluster0/node0/gpu*", "model", "h100")
    return graph


@with_backfill
@pytest.mark.parametrize(
    "wanted",
    [
        Request("gpu=2", constraints="large"),
        Request('gpu=2{requires:"model=h100"}'),
        Request("node/[gpu=2;memory=32]"),
        Gang("gpu", 2, constraints="large"),
    ],
    ids=str,
)
def test_a_job_with_no_limit_gets_only_what_the_waiting_job_could_not_use(policy, wanted):
    graph = with_two_kinds_of_node()
    graph.allocate("gpu", job="service", under=0)
    queue = Queue(graph, policy)
    submit(queue, waiting=wanted, a="gpu", b="gpu", c="gpu", brief=Request("gpu", duration=10))
    ranks = {held.job: str(held.ranks) for held in queue.schedule()}
    assert ranks == {"a": "1", "b": "1", "brief": "0"}
    graph.release("brief")
    assert (started(queue), queue.explain("c").jobs) == ([], ["waiting"])
    graph.release("service")
    assert started(queue) == ["waiting"]


@every_policy
def test_a_job_for_other_types_passes_one_with_no_estimate_but_never_under_fcfs(policy):
    queue = Queue(rgraph.generate("node/[core=4;gpu]"), policy)
    submit(queue, a="gpu", b="gpu", c="core")
    assert started(queue) == (["a"] if policy == "fcfs" else ["a", "c"])


@pytest.mark.parametrize(("depth", "expected"), [(2, []), (3, ["brief"])])
def test_each_kind_of_request_with_no_estimate_counts_once_towards_depth(depth, expected):
    graph, queue = cluster(3, "conservative", depth=depth)
    graph.allocate("node=2", job="service")
    for job in range(20):
        queue.submit(nodes(2 + job % 2, 1 + job), job=job)
    submit(queue, brief=nodes(1, 10))
    assert started(queue) == expected


# The graph's own calls


def with_a_promise(policy):
    """A gang has node 0, and "a" node 1. Nodes 1 and 2 are promised to "head"."""
    graph, queue = cluster(3, policy)
    graph.allocate(Gang("node", 1, duration=1000), job="gang")
    submit(queue, a=nodes(1, 100), head=nodes(2, 50))
    queue.schedule()
    assert (promises(queue), str(graph.jobs["head"].ranks)) == ({"head": 100}, "1-2")
    return graph, queue


@every_policy
def test_allocate_reserve_and_grow_respect_a_promise(policy):
    graph, queue = with_a_promise(policy)
    assert graph.allocate(nodes(1, 101)) is graph.grow("gang", 1) is None
    assert "head" in graph.explain(nodes(1, 101)).jobs
    assert graph.reserve(nodes(1, 101)).start == 150
    assert graph.allocate(nodes(1, 100))
    assert (started(queue), promises(queue)) == ([], {"head": 100})


@every_policy
def test_victims_looks_through_a_promise(policy):
    graph, _ = with_a_promise(policy)
    before, costs = dict(graph.jobs), {"gang": 5, "a": 1, "head": 0}
    assert graph.victims(nodes(1, 500), costs) == []
    assert graph.victims(nodes(2, 500), costs) == ["a"]
    assert dict(graph.jobs) == before


@every_policy
def test_repair_takes_what_is_promised_and_the_next_pass_plans_again(policy):
    graph, queue = with_a_promise(policy)
    graph.mark_down(0)
    assert str(graph.match(Repair("gang")).ranks) == "2"
    assert (graph.explain(Repair("gang")).verdict, promises(queue)) == ("fits", {"head": 100})
    assert (str(graph.repair("gang").ranks), promises(queue)) == ("2", {})
    assert (started(queue), promises(queue)) == ([], {"head": 1000})


def test_repair_keeps_off_a_promise_if_there_is_other_room():
    graph, queue = cluster(4)
    graph.allocate(Gang("node", 1, duration=1000), job="gang")
    submit(queue, a=nodes(1, 10, on="2"), head=nodes(2, 10, on="1-2"))
    queue.schedule()
    graph.mark_down(0)
    assert str(graph.match(Repair("gang")).ranks) == str(graph.repair("gang").ranks) == "3"
    assert promises(queue) == {"head": 10}


@every_policy
@pytest.mark.parametrize(("limit", "promise"), [(100, 100), (300, 300)])
def test_claim_drops_only_a_promise_that_is_in_its_way(policy, limit, promise):
    graph, queue = with_a_promise(policy)
    graph.claim(cluster(3)[0].allocate(nodes(1, limit, on="2")), job="found")
    assert ("head" in graph.jobs) == (promise == 100)
    assert (started(queue), promises(queue)) == ([], {"head": promise})


def test_a_reservation_of_the_callers_still_pins():
    graph, queue = cluster(2)
    graph.allocate(nodes(1, 10, on="1"), job="a")
    theirs = graph.reserve(nodes(1, 10), not_before=50, job="theirs")
    submit(queue, long=nodes(1, 100))
    assert (started(queue), graph.jobs["theirs"]) == ([], theirs)
    assert graph.victims(nodes(1, 100, on="0"), {"theirs": 1}) == ["theirs"]


def test_a_snapshot_has_promises_as_plain_reservations():
    graph, _ = with_a_promise("easy")
    loaded = pickle.loads(pickle.dumps(graph))
    assert dict(loaded.jobs) == dict(graph.jobs)
    assert loaded.victims(nodes(1, 500), {"head": 1}) == ["head"]
    with pytest.raises(ConflictError, match="job 'head' has reserved"):
        loaded.claim(cluster(3)[0].allocate(nodes(1, 300, on="2")), job="found")


def test_a_plan_for_a_gang_is_still_sound_when_a_rollback_takes_the_clock_back():
    graph = rgraph.generate("rack=2/node=2/socket=2/core=2", policy="low")
    graph.allocate(Request("node=4/core=3", duration=30), job="a")
    graph.allocate(Request("slot=2/core", duration=10), job="b")
    gang = Gang("core=2", 3, within="rack", duration=5)
    with graph.transaction() as trial:
        graph.now = 10
        assert graph.reserve(gang).start == 30
        trial.rollback()
    graph.release("a")
    for now in (0, 10):
        graph.now = now
        graph.check()
    assert graph.reserve(gang).start == 10


@every_policy
def test_a_promise_that_the_caller_starts_and_ends_between_passes_does_not_run_again(policy):
    graph, queue = cluster(1, policy)
    submit(queue, a=nodes(1, 10), b=nodes(1, 10))
    queue.schedule()
    graph.release("a")
    assert graph.start("b")
    graph.release("b")
    assert (started(queue), list(queue)) == ([], [])


def test_under_easy_the_promise_goes_to_the_first_job_that_has_a_start():
    graph, queue = cluster(3, "easy")
    graph.allocate("node", job="service")
    submit(queue, a=nodes(1, 10), head=nodes(3, 10), wide=nodes(2, 10), long=nodes(1, 50))
    assert (started(queue), promises(queue)) == (["a"], {"wide": 10})


@every_policy
def test_a_late_job_is_not_planned_behind_the_later_promise_of_another_queue(policy):
    graph, queue = cluster(1, policy)
    other = Queue(graph, policy)
    submit(queue, a=nodes(1, 10), first=nodes(1, 10))
    submit(other, second=nodes(1, 10))
    queue.schedule()
    other.schedule()
    graph.now = 11
    graph.release("a")
    assert (started(queue), started(other), promises(other)) == (["first"], [], {"second": 21})


def test_a_promised_job_starts_early_by_moving_the_reservations_behind_it():
    graph, queue = cluster(6, "conservative")
    graph.mark_down(graph.find(0, type="core")[0])  # so that the queue can't just count nodes
    submit(queue, x=nodes(4, 10), y=nodes(2, 10))
    queue.submit(nodes(2, 10), job="a", policy="hinode")
    submit(queue, b=nodes(4, 10))
    queue.schedule()
    graph.now = 7
    graph.release("x")
    assert (started(queue), promises(queue)) == (["a"], {"b": 10})
