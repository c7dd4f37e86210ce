"""The Flux module's use of its queue: promises in real time, and jobs too large to match."""

import random

import pytest
from support.flux_model import OWNER
from support.oversized import oversized_once_busy
from test_flux_broker import ALICE, PRIVATE, assert_all_is_well, started
from test_flux_scheduler import RANKS, Bench, jobspec, r

from rgraph._flux.scheduler import Refusal, TooLarge

every_policy = pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
TOO_LARGE = "the request takes over 8388608 steps to match: nest fewer ranges and slots"
LAG = 0.004  # between an event and its pass


def oversized():
    return jobspec() | {"resources": oversized_once_busy(nodes=4)}


def estimates(bench):
    return {job: bench.explain(job)["start"] for job in bench.queue}


@every_policy
def test_jobs_too_large_to_match_are_denied_and_the_rest_start(policy):
    flux = started(f"queue-policy={policy}")
    flux.submit(jobspec(duration=600))
    flux.settle()
    large = [flux.submit(oversized(), user=user) for user in (OWNER, ALICE)]
    small = flux.submit(jobspec())
    flux.settle()
    assert [(job.state, job.note) for job in large] == [("denied", TOO_LARGE)] * 2
    assert small.state == "running"
    assert_all_is_well(flux)


@pytest.mark.parametrize("config", [None, PRIVATE], ids=["open", "private"])
def test_a_job_too_large_to_explain_waits_until_a_pass_denies_it(config):
    flux = started("queue-policy=fcfs", config=config)
    for nodes in (1, 4):
        flux.submit(jobspec(nodes=nodes, duration=600))
    flux.settle()
    large = flux.submit(oversized(), user=ALICE)
    flux.settle()
    assert large.annotations["reason_pending"].startswith("busy")
    assert flux.request("explain", {"id": large.id})["verdict"] == "busy"
    flux.submit(jobspec())
    flux.settle()
    assert (large.state, large.note) == ("denied", TOO_LARGE)


def test_a_pass_that_finds_a_job_too_large_offers_nothing_and_forgets_that_job():
    bench = Bench()
    bench.ask("a", duration=10)
    bench.submit("b", oversized(), number=ord("b"), priority=16)
    with pytest.raises(TooLarge) as caught:
        bench.schedule()
    assert (caught.value.reasons, "b" in bench) == ({"b": TOO_LARGE}, False)
    assert bench.start() == {"a": "3"}


def test_a_shrink_that_makes_a_job_too_large_to_match_turns_it_away():
    bench = Bench()
    bench.submit("a", oversized(), number=1, priority=16)
    assert bench.acquire({"shrink": "6"}) == {"a": TOO_LARGE}
    with pytest.raises(Refusal, match=TOO_LARGE):
        bench.vet(oversized())


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_job_passes_on_the_rank_that_was_being_kept_if_another_will_do(policy):
    bench = Bench(queue_policy=policy)
    bench.ask("a", nodes=1, duration=10)
    bench.ask("b", nodes=3, duration=100)
    bench.ask("c", nodes=3, duration=100)
    bench.start()
    bench.time += 10 + LAG
    bench.free("a", None)
    bench.ask("d", nodes=1, duration=1000)
    assert (bench.start(), estimates(bench)) == ({"d": "3"}, {"c": 1100})


@pytest.mark.parametrize("policy", ["easy", "conservative"])
def test_a_job_that_waits_for_gpus_does_not_hold_up_jobs_for_other_ranks(policy):
    inventory = r(RANKS, gpus="")
    inventory["execution"]["R_lite"] = [
        *r("3")["execution"]["R_lite"],
        *r("4-6", gpus="")["execution"]["R_lite"],
    ]
    bench = Bench(inventory, queue_policy=policy)
    bench.ask("a", gpus=2)
    bench.ask("b", gpus=1)
    bench.ask("c")
    assert bench.start() == {"a": "3", "c": "4"}


@every_policy
def test_a_replayed_job_takes_what_was_being_kept_for_another(policy):
    bench = Bench(queue_policy=policy)
    bench.replay("a", r("3-5", starttime=900, expiration=1100))
    bench.ask("b", nodes=4, duration=10)
    bench.start()
    bench.replay("c", r("6", starttime=900, expiration=1500))
    assert (bench.start(), bench.graph.up, estimates(bench)) == ({}, RANKS, {"b": 1500})


@every_policy
def test_a_spoiled_offer_is_planned_again_ahead_of_those_that_were_behind_it(policy):
    bench = Bench(queue_policy=policy)
    bench.ask("a", nodes=3, duration=100)
    bench.ask("b", nodes=3, duration=100)
    [offer] = bench.schedule()
    bench.acquire({"down": "3"})
    assert not bench.confirm(offer)
    assert (bench.start(), estimates(bench)) == ({"a": "4-6"}, {"b": 1100})


@every_policy
def test_a_longer_limit_delays_the_waiting_jobs_and_keeps_their_order(policy):
    bench = Bench(r(RANKS, expiration=2000), queue_policy=policy)
    for job, duration in zip("abcd", [0, 100, 100, 100], strict=True):
        bench.ask(job, nodes=4, duration=duration)
    bench.start()
    bench.start()
    bench.acquire({"expiration": 5000})
    bench.set_expiration("a", 2050)
    assert (bench.start(), estimates(bench)) == ({}, {"b": 2050, "c": 2150, "d": 2250})


@every_policy
@pytest.mark.parametrize("seed", range(10))
def test_late_passes_cost_the_first_job_no_more_than_their_lag(policy, seed):
    """Flux frees a job a little after its limit, and nothing else brings about a pass."""
    rng, bench, frees = random.Random(seed), Bench(queue_policy=policy), {}
    for job in "abcdefghijklmnopqrst":
        shape = rng.choice([{"nodes": rng.randint(1, 4)}, {"cores": 3}, {"gpus": 2}])
        bench.ask(job, duration=rng.choice([10, 20, 60]), **shape)
    promised = {}
    while True:
        bench.time += rng.uniform(0, LAG)
        for job in bench.start():
            assert bench.time <= promised.get(job, bench.time) + 1
            frees[job] = bench.graph.jobs[job].end + rng.choice([-5, rng.uniform(0, 3 * LAG)])
        for job in list(bench.queue)[:1]:
            promised.setdefault(job, bench.graph.jobs[job].start)
        if not frees:
            break
        job = min(frees, key=frees.get)
        bench.time = max(bench.time, frees.pop(job))
        bench.free(job, None)
    assert not bench.queue
