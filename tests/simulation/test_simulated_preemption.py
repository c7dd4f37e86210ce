import random

import pytest

import rgraph
from rgraph import Gang, Request
from rgraph.queue import Account, Queue
from rgraph.simulation import Job, simulate

pytestmark = pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
TEAMS = [
    Account("all"),
    Account("a", {"gpu": 4}, parent="all"),
    Account("b", {"gpu": 4}, parent="all"),
]


def job(id, submit=0, run=100, shape="node/gpu=4", **options):
    return Job(id, Request(shape, duration=run or 1), submit=submit, run=run, **options)


def queue_for(policy, **options):
    return Queue(rgraph.generate("node=2/gpu=4"), policy, **{"preempt": True} | options)


def outcome(queue, jobs, **options):
    """Each job's last start, and how often it was submitted again."""
    columns = simulate(queue, jobs, **options).jobs
    return list(zip(columns["start"].tolist(), columns["restarts"].tolist(), strict=True))


@pytest.mark.parametrize(
    ("preempt", "expected"),
    [(True, [(0, 0), (50, 1), (20, 0)]), (False, [(0, 0), (10, 0), (100, 0)])],
)
def test_a_guarantee_is_won_back_at_once(policy, preempt, expected):
    jobs = [job(1, account="a"), job(2, 10, account="a"), job(3, 20, 30, account="b")]
    assert outcome(queue_for(policy, accounts=TEAMS, preempt=preempt), jobs) == expected


def test_a_job_that_is_not_preemptible_runs_on(policy):
    jobs = [job(1), job(2, 10, preemptible=False), job(3, 20, 30, priority=1)]
    assert outcome(queue_for(policy), jobs) == [(50, 1), (10, 0), (20, 0)]


def test_a_victim_can_preempt_in_its_turn(policy):
    jobs = [
        job("low", shape="node/gpu=4", priority=0),
        job("middle", 1, priority=1),
        job("high", 5, 10, "node=2/gpu=4", priority=2),
        job("top", 8, 1, priority=3),
    ]
    assert outcome(queue_for(policy), jobs) == [(19, 1), (19, 1), (9, 1), (8, 0)]


def test_a_gang_preempts_fractions_at_the_instant_of_an_event(policy):
    jobs = [job(number, shape="gpu=0.5") for number in range(16)]
    jobs.append(Job("gang", Gang("node/gpu=4", 2, duration=10), submit=5, run=10, priority=1))
    events = [(5, lambda graph: graph.check())]
    assert outcome(queue_for(policy), jobs, events=events) == [(15, 1)] * 16 + [(5, 0)]


def test_a_victim_from_before_the_simulation_is_submitted_again_as_it_was(policy):
    queue = queue_for(policy)
    queue.submit("node=2", job="old", priority=-1, data={"user": "u"})
    queue.schedule()
    assert outcome(queue, [job(1, 5, 10)]) == [(5, 0)]
    entry = queue.entry("old")
    assert (queue.graph.jobs["old"].start, entry.priority, entry.data) == (15, -1, {"user": "u"})


def test_a_job_that_its_account_can_never_run_says_so(policy):
    queue = queue_for(policy, accounts=[Account("a", {"gpu": 2})])
    result = simulate(queue, [job(1, account="a"), job(2, shape="gpu", account="a")])
    ((reason, ids),) = result.unfinished.items()
    assert (reason.split(":")[0], ids) == ("quota", [1])


def test_an_unknown_account_is_refused_before_anything_runs(policy):
    queue = queue_for(policy, accounts=TEAMS)
    with pytest.raises(rgraph.FormatError, match=r"job 2: account: .* no account 'c'"):
        simulate(queue, [job(1, account="a"), job(2, 5, account="c")])
    assert not queue.graph.jobs


@pytest.mark.parametrize("seed", range(5))
def test_every_job_of_a_busy_day_finishes_and_no_gpu_is_used_twice(policy, seed):
    chance = random.Random(seed)
    sizes = [chance.randint(1, 4) for _ in range(150)]
    jobs = [
        job(
            number,
            chance.randrange(1500),
            chance.choice([0, 5, 30, 90]),
            f"node/gpu={size}",
            account=chance.choice("ab"),
            priority=chance.randrange(3),
        )
        for number, size in enumerate(sizes)
    ]
    queue = queue_for(policy, accounts=TEAMS)
    result = simulate(queue, jobs)
    assert (result.summary["jobs"], len(queue), len(queue.graph.jobs)) == (150, 0, 0)
    assert result.summary["restarts"] == result.jobs["restarts"].sum() > 0
    start, end = result.jobs["start"], result.jobs["end"]
    assert max(((start <= now) & (now < end)) @ sizes for now in start) <= 8
