"""A journal of a queue: the loaded one has all that the live one has, and goes on as that does."""

import random
import shutil
from collections import Counter

import pytest
from support import ROOT
from support.busy import GANG, HALVES, TEAM
from support.journals import assert_same_queue, commits_of, rewrite, write_busy_journal
from support.queue_history import History

import rgraph
from rgraph import ConflictError, FormatError, Gang, Journal, LeastFragmentation, Request
from rgraph.queue import Account, Queue

POLICIES = ("fcfs", "easy", "conservative")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


class JournaledHistory(History):
    """Before a pass, the second site may be replaced by what the first one's journal gives back."""

    def run_with(self, path, passes):
        self.path = path
        with Journal(path, self.graph, self.queue) as self.journal:
            return self.run(passes)

    def schedule(self):
        self.journal.commit()
        if self.rng.random() < 0.4:
            loaded = Queue.load(self.path, order=self.order)
            assert_same_queue(loaded, self.queue)
            self.queues[1:] = [loaded]
            self.tally["restart"] += 1
        return super().schedule()


@pytest.mark.parametrize("policy", POLICIES)
def test_a_loaded_queue_goes_on_as_the_live_one_does(tmp_path, policy):
    tally = Counter()
    for seed in range(8):
        tally += JournaledHistory(seed, policy, 100).run_with(tmp_path / str(seed), passes=30)
    assert tally["restart"] > 50
    assert tally["promise kept"]


def team_queue(policy, order):
    graph = rgraph.generate("node=6/gpu=4")
    graph.set_property("0-2", "model", "a")
    graph.set_property("3-5", "model", "b")
    quota = {"gpu:model=a": 4, "gpu:model=b": 4}
    accounts = [Account("all")] + [
        Account(name, quota, borrow_limit=limit, parent="all")
        for name, limit in (("x", None), ("y", {"gpu:model=a": 0}), ("z", {"gpu:model=b": 2}))
    ]
    return Queue(graph, policy, order=order, accounts=accounts, preempt=True)


@pytest.mark.parametrize("order", [None, lambda entry, now: -entry.submitted])
@pytest.mark.parametrize("policy", POLICIES)
def test_accounts_and_preemptions_go_on_through_restarts(path, policy, order):
    rng, live, named = random.Random(1), team_queue(policy, order), 0
    shapes = ["node/gpu", "node/gpu=4", "gpu=0.5", Gang("node/gpu=2", 2)]
    Journal(path, live.graph, committed := live).close()
    for job in range(80):
        queue = Queue.load(path, order=order)
        assert_same_queue(queue, committed)
        named += len(live.preemptions())
        ending = [each for victims in live.preemptions().values() for each in victims]
        ending = {each for each in ending if rng.random() < 0.5}
        request = rng.choice(shapes)
        request = request if isinstance(request, Gang) else Request(request, duration=20)
        options = {"account": rng.choice("xxxyz"), "priority": rng.randint(0, 2)}
        with Journal(path, queue.graph, queue) as journal:
            for each in (queue, live):
                each.graph.now += 1
                for id, held in list(each.graph.jobs.items()):
                    if not held.reserved and (id in ending or held.start + 20 <= each.graph.now):
                        each.graph.release(id)
                each.submit(request, job=job, **options)
            assert [held.job for held in queue.schedule()] == [held.job for held in live.schedule()]
            assert queue.preemptions() == live.preemptions()
            journal.commit()
        committed = queue
        if dict(queue.graph.jobs) != dict(live.graph.jobs):  # a promise has other resources
            live = queue
    assert named > 5


@pytest.mark.parametrize("policy", POLICIES)
def test_a_job_that_has_preempted_is_still_safe_after_restarts(path, policy):
    def restarted(queue):
        Journal(path, queue.graph, queue).close()
        return Queue.load(path)

    accounts = [Account("all", {"gpu": 4}), Account("a", parent="all"), Account("b", parent="all")]
    queue = Queue(rgraph.generate("node/gpu=4"), policy, accounts=accounts, preempt=True)
    for job, account, shape in ("big", "a", "gpu=4"), ("small", "b", "gpu"):
        queue.submit(shape, job=job, account=account)
        queue.schedule()
        queue = restarted(queue)
    assert queue.preemptions() == {"small": ["big"]}
    queue.graph.release("big")
    queue.submit("gpu=3", job="rest", account="b", preemptible=False)
    queue = restarted(queue)
    assert [held.job for held in queue.schedule()] == ["small", "rest"]
    queue.submit("gpu", job="back", account="a")
    queue = restarted(queue)
    assert (queue.schedule(), queue.preemptions()) == ([], {})

    commits = commits_of(path)  # by their shares alone, the accounts would now change places
    for commit in commits:
        for entry in commit.get("entries", ()):
            entry.pop("immunity", None)
    rewrite(path, commits)
    queue = Queue.load(path)
    assert (queue.schedule(), queue.preemptions()) == ([], {"back": ["small"]})


REQUESTS = [
    GANG,
    TEAM,
    HALVES,
    Request("node=1-3/[core=2+;memory=2{unit:GB}]", duration=0.5, spill=False),
    Request("[slot{a}/gpu;slot{b}/core=2]", flexible=True, constraints="not host:elm[0-3] or v>=2"),
    Request("node/[xor_slot/gpu{requires:h100};xor_slot/core=8]"),
    Request("panel/node{-x}", subsystem="power"),
    Request(
        {
            "version": 1,
            "resources": [
                {"type": "slot", "count": 1, "label": label, "with": [{"type": "core", "count": 1}]}
                for label in ("busy", "spare")
            ],
            "tasks": [{"command": ["true"], "slot": "busy", "count": {"per_slot": 1}}],
            "attributes": {"system": {"duration": 9}},
        }
    ),
]


def test_an_entry_keeps_all_that_it_was_given(path):
    queue = Queue(rgraph.generate("rack/node/[core;gpu]"), depth=None)
    packing = LeastFragmentation({"gpu=0.25": 3, GANG: 1})
    with Journal(path, queue.graph, queue) as journal:
        for job, request in enumerate(REQUESTS):
            data = [0, False, {}, {"name": "caf\udce9", "big": 10**30}][job % 4]
            queue.submit(request, job=job, priority=[10**30, -0.5][job % 2], data=data)
            queue.submit(request, job=f"{job}", policy=packing)
            journal.commit()
    loaded = Queue.load(path)
    assert_same_queue(loaded, queue)
    assert loaded.entry("0")._policy.requests == packing._workload.requests
    assert sum(len(each.get("definitions", ())) for each in commits_of(path)) == len(REQUESTS) + 1


def test_a_commit_has_only_the_entries_that_have_changed(path):
    queue = Queue(rgraph.generate("node=2"))
    for job in range(100):
        queue.submit(Request("node", duration=10), job=job)
    queue.schedule()
    with Journal(path, queue.graph, queue) as journal:
        queue.estimates(), queue.explain(50), queue.schedule()
        journal.commit()
        assert len(commits_of(path)) == 1
        queue.set_priority(50, -1)
        journal.commit()
    assert [entry["job"] for entry in commits_of(path)[-1]["entries"]] == [50]


def test_a_promise_that_was_started_by_hand_is_not_started_again(path):
    queue = Queue(rgraph.generate("node"))
    for job in "ab":
        queue.submit(Request("node", duration=10), job=job)
    queue.schedule()
    with Journal(path, queue.graph, queue) as journal:
        queue.graph.release("a")
        assert queue.graph.start("b")
        queue.graph.release("b")
        journal.commit()
    for loaded in Queue.load(path), Queue.load(path, policy="fcfs"):
        assert (loaded.schedule(), len(loaded)) == ([], 0)


def test_a_requeued_job_keeps_its_place_through_a_restart(path):
    queue = Queue(rgraph.generate("node"), fair_rules=["initial"])
    with Journal(path, queue.graph, queue) as journal:
        for job in "ab":
            queue.submit(Request("node", duration=10), job=job)
        for _ in range(2):
            queue.schedule()
            journal.commit()
            queue.requeue("a")
        journal.commit()
    assert list(Queue.load(path)) == ["a", "b"]
    assert Queue.load(path)._fair_rules == ("initial",)


def guaranteeing(**gpus):
    return [Account("all"), *(Account(name, {"gpu": n}, parent="all") for name, n in gpus.items())]


@pytest.mark.parametrize("policy", POLICIES)
def test_new_settings_keep_the_jobs_and_their_charges(path, policy):
    queue = Queue(rgraph.generate("node/gpu=4"), accounts=guaranteeing(a=4, b=0, gone=0))
    with Journal(path, queue.graph, queue) as journal:
        queue.submit("gpu", job="ended", account="gone")
        queue.schedule()
        journal.commit()
        queue.graph.release("ended")
        for job, account in ("runs", "a"), ("waits", "b"):
            queue.submit(Request("gpu=4", duration=10), job=job, account=account)
        queue.schedule()
        journal.commit()
    assert_same_queue(Queue.load(path, accounts=guaranteeing(a=4, b=0, gone=0), depth=100), queue)
    with pytest.raises(FormatError, match="job 'waits': account: the queue has no account 'b'"):
        Queue.load(path, accounts=guaranteeing(a=4))
    with pytest.raises(FormatError, match="did you mean 'gpu'"):
        Queue.load(path, accounts=[Account("a", {"gpus": 1})])

    queue = Queue.load(path, policy=policy, accounts=guaranteeing(a=0, b=4), preempt=True)
    assert (list(queue.graph.jobs), list(queue)) == (["runs"], ["waits"])
    with Journal(path, queue.graph, queue) as journal:
        assert (queue.schedule(), queue.preemptions()) == ([], {"waits": ["runs"]})
        journal.commit()
    assert_same_queue(Queue.load(path), queue)
    queue = Queue.load(path, preempt=False)
    assert (queue.schedule(), queue.preemptions(), queue.estimates()) == ([], {}, {"waits": 10})


def test_a_journal_never_drops_its_queue(path):
    graph = rgraph.generate("node=2")
    Journal(path, graph).close()
    with pytest.raises(FormatError, match="has no queue"):
        Queue.load(path)
    with pytest.raises(FormatError, match="another graph"):
        Journal(path, graph, Queue(graph.copy()))
    queue = Queue(graph)
    queue.submit("node", job="waits")
    Journal(path, graph, queue).close()
    for other in (graph, rgraph.load(path)):
        for replacement in (None, Queue(other)):
            with pytest.raises(ConflictError, match="has a queue"):
                Journal(path, other, replacement)
    assert list(Queue.load(path)) == ["waits"]


def test_a_queue_loads_when_its_types_have_left_the_graph(path):
    graph = rgraph.generate("node/[gpu;gpus]")
    queue = Queue(graph, accounts=[Account("a", {"gpu": 1})])
    graph.remove(graph.find(type="gpu"))
    Journal(path, graph, queue).close()
    assert_same_queue(Queue.load(path), queue)


def test_a_loaded_queue_can_be_used_at_length_before_it_is_reopened(path):
    queue = Queue(rgraph.generate("node"))
    Journal(path, queue.graph, queue).close()
    queue = Queue.load(path)
    for job in range(3000):
        queue.submit("node", job=job)
        if job % 100:
            queue.cancel(job)
    Journal(path, queue.graph, queue).close()
    assert_same_queue(Queue.load(path), queue)


def test_some_of_everything_is_kept(path):
    queue = write_busy_journal(path)
    assert_same_queue(Queue.load(path), queue)


def test_version_1_opens_and_can_be_written_to(path):
    shutil.copy(ROOT / "tests" / "data" / "journal-v1.db", path)
    queue = Queue.load(path)
    queue.graph.check()
    assert (queue.graph.now, queue.graph["node5"].parent.name) == (2, "rack0")
    assert (queue.entry("b1").data, queue.entry(8).request) == (["b1"], TEAM)
    assert (queue.entry("b3").priority, "cancelled" in queue) == (-1, False)
    (victim,) = queue.preemptions()["r1"]
    with Journal(path, queue.graph, queue) as journal:
        queue.graph.release(victim)
        assert "r1" in [held.job for held in queue.schedule()]
        journal.commit()
    assert_same_queue(Queue.load(path), queue)
