"""Whom a pass names to end, and what becomes of the room."""

import pytest
from test_accounts import gpus, teams
from test_queue import every_policy, started

import rgraph
from rgraph import FormatError, Gang, Request
from rgraph.queue import Account, Queue


def carry_out(queue):
    for victims in queue.preemptions().values():
        for job in victims:
            queue.graph.release(job)
    return started(queue)


def lent_out(policy="easy", **options):
    """Account a has borrowed all of b's guarantee, a GPU at a time."""
    graph, queue = teams(policy, preempt=True, a=4, b=4)
    for job in range(8):
        graph.now = job
        queue.submit(gpus(1, 1000), job=job, account="a", **options)
        queue.schedule()
    graph.now = 10
    return graph, queue


@every_policy
def test_a_guarantee_is_won_back_from_the_jobs_that_lose_least(policy):
    graph, queue = lent_out(policy)
    queue.submit(gpus(2, 10), job="owner", account="b")
    assert (started(queue), queue.preemptions()) == ([], {"owner": [7, 6]})
    assert not graph.jobs[7].reserved
    assert (queue.explain("owner").jobs, queue.estimates()) == ([7, 6], {"owner": 10})
    assert (carry_out(queue), queue.preemptions()) == (["owner"], {})


def test_a_job_that_is_not_preemptible_is_never_named():
    _, queue = lent_out(preemptible=False)
    queue.submit("gpu", job="urgent", account="a", priority=1)
    queue.submit(gpus(4), job="owner", account="b", priority=1)
    assert (started(queue), queue.preemptions()) == (["owner"], {})


@every_policy
def test_jobs_that_are_not_preemptible_hold_no_other_guarantee(policy):
    graph, queue = lent_out(policy, preemptible=False)
    assert (list(graph.jobs), list(queue), queue.estimates()) == ([0, 1, 2, 3], [4, 5, 6, 7], {})
    assert str(queue.explain(4)) == (
        "quota: needs 1 of gpu, and account 'a' has room for 0 in jobs that are not preemptible"
    )
    queue.submit(gpus(4), job="borrower", account="a")
    assert started(queue) == ["borrower"]
    graph.release(0)
    assert started(queue) == [4]


def test_jobs_that_are_not_preemptible_may_use_what_an_ancestor_adds():
    leaves = [Account(name, {"gpu": 2}, parent="all") for name in "ab"]
    accounts = [Account("all", {"gpu": 3}), *leaves]
    queue = Queue(rgraph.generate("node/gpu=8"), accounts=accounts, preempt=True)
    for job, account, count in [(1, "a", 6), (2, "a", 4), (3, "b", 3)]:
        queue.submit(gpus(count), job=job, account=account, preemptible=False)
    assert sorted(started(queue)) == [2, 3]
    assert "can never have more than 5 in jobs that" in str(queue.explain(1))


def test_any_job_may_borrow_where_none_is_preempted():
    _, queue = teams(a=4, b=4)
    queue.submit(gpus(8), job="all", account="a", preemptible=False)
    assert started(queue) == ["all"]


@every_policy
def test_a_start_later_in_the_pass_leaves_no_unfair_victim(policy):
    graph, queue = teams(policy, preempt=True, a=0, b=0, idle=12)
    for job in range(2):
        queue.submit(Request("gpu=2", constraints="rank:0"), job=job, account="a")
    queue.schedule()
    queue.submit(Request("gpu=2", constraints="rank:0"), job="first", account="b")
    queue.submit(Request("gpu=4", constraints="rank:1"), job="second", account="b")
    assert (started(queue), queue.preemptions()) == (["second"], {})
    assert "first" not in graph.jobs


@pytest.mark.parametrize(
    ("rules", "victim"),
    [(["final", "initial"], "small"), (["final"], "small"), (["initial"], "big")],
)
def test_the_fair_rules_decide_between_borrowers(rules, victim):
    accounts = [Account("all", {"gpu": 8}), Account("a", parent="all"), Account("b", parent="all")]
    queue = Queue(rgraph.generate("node/gpu=8"), accounts=accounts, preempt=True, fair_rules=rules)
    queue.submit("gpu=6", job="big", account="a")
    queue.submit("gpu", job="small", account="a", priority=1)
    queue.submit("gpu", job="had", account="b")
    queue.schedule()
    queue.submit("gpu", job="new", account="b")
    queue.schedule()
    assert queue.preemptions() == {"new": [victim]}


@pytest.mark.parametrize("rules", ["final", [], ["initial", "final"], ["fair"], None])
def test_other_fair_rules_are_refused(rules):
    with pytest.raises(FormatError, match="fair_rules"):
        Queue(rgraph.generate("node"), fair_rules=rules)


@every_policy
def test_the_room_is_kept_while_the_victims_end_one_by_one(policy):
    graph, queue = lent_out(policy)
    queue.submit(gpus(2, 10), job="owner", account="b")
    queue.schedule()
    graph.release(7)
    queue.submit(gpus(1, 5), job="urgent", account="a", priority=-1)
    graph.now = 50
    assert (started(queue), queue.preemptions()) == ([], {"owner": [6]})
    assert graph.allocate(gpus(1, 1)) is None
    assert carry_out(queue) == ["owner"]
    graph.check()


def test_victims_are_no_longer_named_once_there_is_other_room():
    graph, queue = lent_out()
    queue.submit("gpu", job="owner", account="b")
    queue.schedule()
    graph.release(0)
    assert (started(queue), queue.preemptions()) == (["owner"], {})


@pytest.mark.parametrize("undo", ["cancel", "rollback"])
def test_a_choice_goes_with_its_job(undo):
    graph, queue = lent_out()
    with graph.transaction() as trial:
        queue.submit("gpu", job="owner", account="b")
        queue.schedule()
        queue.cancel("owner") if undo == "cancel" else trial.rollback()
    assert (queue.preemptions(), "owner" in graph.jobs, started(queue)) == ({}, False, [])


@every_policy
def test_victims_are_taken_where_the_job_can_use_their_room(policy):
    graph, queue = teams(policy, preempt=True, a=4, b=4)
    for job in range(8):
        graph.now = job
        request = Request("gpu", constraints=f"rank:{job % 2}")
        queue.submit(request, job=job, account="a")
        queue.schedule()
    queue.submit(Gang("gpu=2", 2, within="node"), job="owner", account="b")
    queue.schedule()
    assert sorted(queue.preemptions()["owner"]) == [1, 3, 5, 7]
    assert carry_out(queue) == ["owner"]


def test_nobody_is_named_for_a_job_that_would_still_not_start():
    graph, queue = lent_out()
    graph.downtime("all", 2000, 3000)
    queue.submit("gpu", job="owner", account="b")
    assert (started(queue), queue.preemptions()) == ([], {})


@every_policy
def test_with_no_accounts_the_lowest_priority_goes_first_and_equals_stay(policy):
    graph = rgraph.generate("node=3/gpu=4")
    queue = Queue(graph, policy, preempt=True)
    for job, priority in [("old", 0), ("middling", 1), ("equal", 2)]:
        queue.submit("node", job=job, priority=priority)
        queue.schedule()
        graph.now += 100
    for job in "xyz":
        queue.submit("node", job=job, priority=2)
    assert (started(queue), queue.preemptions()) == ([], {"x": ["old"], "y": ["middling"]})
    graph.release("middling")
    assert (started(queue), queue.preemptions()) == (["y"], {"x": ["old"]})


def test_a_borrower_wins_an_equal_share_and_no_more():
    graph, queue = teams(preempt=True, a=0, b=0, idle=8)
    for account in "ab":
        for n in range(8):
            queue.submit("gpu", job=f"{account}{n}", account=account)
        queue.schedule()
    assert len(carry_out(queue)) == 4
    assert (started(queue), queue.preemptions()) == ([], {})
    assert sum(job.startswith("a") for job in graph.jobs) == 4


@every_policy
def test_a_requeued_victim_ends_no_job_by_its_share(policy):
    graph, queue = teams(policy, preempt=True, a=0, b=0, owner=8)
    for job, account, rank in ("a1", "a", 0), ("b1", "b", 1), ("b2", "b", 1):
        request = Request("gpu=2", constraints=f"rank:{rank}")
        queue.submit("gpu=2" if account == "a" else request, job=job, account=account)
        queue.schedule()
    queue.submit(Request("gpu=4", constraints="rank:0"), job="owner", account="owner")
    assert (started(queue), queue.preemptions()) == ([], {"owner": ["a1"]})
    queue.requeue("a1")
    assert (started(queue), queue.preemptions()) == (["owner"], {})
    queue.submit("gpu=2", job="a2", account="a")
    assert (started(queue), list(queue.preemptions())) == ([], ["a2"])
    graph.check()


def test_victims_are_spared_once_the_job_would_pass_its_limit():
    graph = rgraph.generate("node/gpu=4")
    graph.mark_down("/cluster0/node0/gpu3")
    queue = Queue(graph, accounts=[Account("a", {"gpu": 3})], preempt=True)
    for job, shape in enumerate(["gpu", "node"]):
        queue.submit(shape, job=job, account="a", priority=job)
        queue.schedule()
    assert queue.preemptions() == {1: [0]}
    graph.mark_up("/cluster0/node0/gpu3")
    assert (started(queue), queue.preemptions()) == ([], {})
