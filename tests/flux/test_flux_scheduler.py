"""The decisions of the Flux scheduler, which need no Flux."""

import json

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import rgraph
from rgraph import FormatError, IdSet, UnknownJobError
from rgraph._flux.audit import drift
from rgraph._flux.marks import Marks
from rgraph._flux.options import Options
from rgraph._flux.scheduler import Refusal, Scheduler
from rgraph._flux.status import resource_status, resource_summary

RANKS = IdSet("3-6")


def r(ranks, cores="0-3", gpus="0-1", **more):
    children = {"core": cores} | ({"gpu": gpus} if gpus else {})
    lite = [{"rank": str(ranks), "children": children}]
    return {"version": 1, "execution": {"R_lite": lite, "nodelist": [f"elm[{ranks}]"], **more}}


def jobspec(nodes=0, cores=1, gpus=0, duration=0):
    inside = [{"type": type, "count": n} for type, n in (("core", cores), ("gpu", gpus)) if n]
    top = {"type": "slot", "count": 1, "label": "task", "with": inside}
    if nodes:
        top = {"type": "node", "count": nodes, "exclusive": True, "with": [top]}
    return {
        "version": 1,
        "resources": [top],
        "tasks": [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": duration}},
    }


class Bench(Scheduler):
    def __init__(self, inventory=None, up=RANKS, **options):
        self.time = 1000
        super().__init__(Options(**options), lambda: self.time)
        self.acquire({"resources": inventory or r(RANKS), "up": str(up)})

    def ask(self, job, priority=16, **shape):
        self.submit(job, jobspec(**shape), number=ord(job), priority=priority)

    def start(self):
        return {offer.job: str(offer.ranks) for offer in self.schedule() if self.confirm(offer)}


def test_jobs_go_by_priority_and_then_by_id():
    bench = Bench()
    for job in "dcba":
        bench.ask(job, nodes=1)
    bench.prioritize("c", 2**32 - 1)
    bench.prioritize("z", 0)
    assert bench.start() == {"c": "3", "a": "4", "b": "5", "d": "6"}


def test_a_job_is_refused_only_if_it_could_never_run():
    bench = Bench(up=IdSet())
    bench.ask("a", nodes=4)
    with pytest.raises(Refusal, match="impossible: needs 5 nodes"):
        bench.ask("b", nodes=5)
    with pytest.raises(FormatError, match="jobspec: the key 'version' is missing"):
        bench.vet({})
    with pytest.raises(FormatError, match="jobspec: expected a mapping"):
        bench.vet("node=1")
    assert list(bench.queue) == ["a"]


def test_a_shrink_turns_away_the_jobs_that_no_longer_fit():
    bench = Bench(up=IdSet())
    bench.ask("a", nodes=4)
    bench.ask("b", nodes=3)
    assert bench.acquire({"shrink": "6"}) == {
        "a": "impossible: needs 4 nodes with 1 core and 3 have them"
    }
    assert list(bench.queue) == ["b"]


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
@pytest.mark.parametrize(
    ("wait", "news"), [(50, {}), (200, {}), (0, {"expiration": 1010}), (50, {"shrink": "6"})]
)
def test_a_job_whose_limit_comes_to_outlast_the_instance_runs_with_all_of_it(policy, wait, news):
    bench = Bench(r(RANKS, expiration=1100), queue_policy=policy)
    bench.ask("a", nodes=4)
    bench.start()
    bench.ask("b", duration=60)
    bench.time += wait
    assert bench.acquire(news) == bench.start() == {}
    assert bench.annotate()["b"]["reason_pending"].startswith("busy")
    bench.free("a", None)
    assert bench.start() == {"b": "3"}
    assert bench.graph.jobs["b"].end == bench.time + 60


def test_a_job_that_flux_sends_late_is_not_refused_for_its_limit():
    bench = Bench(r(RANKS, expiration=1100))
    bench.ask("a", duration=500)
    assert bench.start() == {"a": "3"}


def test_a_job_keeps_its_turn_though_its_limit_would_outlast_the_instance():
    bench = Bench(r(RANKS, expiration=1100))
    bench.ask("a", nodes=3, duration=50)
    bench.ask("b", nodes=4, duration=90)
    bench.ask("c", nodes=1, duration=80)
    assert bench.start() == {"a": "3-5"}
    assert {job: note["t_estimate"] for job, note in bench.annotate().items()} == {
        "b": 1050,
        "c": None,
    }


def test_a_job_with_no_limit_gets_a_valid_r_after_the_instances_end():
    bench = Bench(r(RANKS, expiration=900))
    bench.ask("a")
    [offer] = bench.schedule()
    assert rgraph.load(offer.to_r()).expiration == 1001


def test_the_instances_end_is_in_its_picture():
    bench = Bench(r(RANKS, expiration=1100))
    bench.acquire({"down": "3"})
    assert bench.picture().expiration == 1100


def test_jobs_with_no_limit_follow_the_instances():
    bench = Bench(r(RANKS, expiration=1100))
    bench.ask("a")
    bench.ask("b", duration=50)
    bench.start()
    bench.ask("c")
    [offer] = bench.schedule()
    bench.acquire({"expiration": 1200})
    assert not bench.confirm(offer)
    bench.start()
    assert [bench.graph.jobs[job].end for job in "abc"] == [1200, 1050, 1200]


def test_an_instances_limit_may_come_go_and_move_before_a_start():
    bench = Bench()
    bench.ask("a")
    bench.start()
    for expiration, end in [(1200, 1200), (0, None), (900, 1000)]:
        bench.acquire({"expiration": expiration})
        assert bench.graph.jobs["a"].end == end


@pytest.mark.parametrize("type", ["power", "gpu"])
def test_flux_is_never_given_an_r_that_it_cannot_run(type):
    graph = rgraph.generate("rack/[power;node=4/[core;gpu]]", ranks=RANKS, hosts="elm[3-6]")
    bench, spec = Bench(graph.to_r()), jobspec()
    spec["resources"][0]["with"][0]["type"] = type
    bench.submit("a", spec, number=1, priority=16)
    with pytest.raises(Refusal, match="only on nodes where it has a core"):
        bench.start()
    assert (len(bench.graph.jobs), len(bench.queue), bench.cancel("a")) == (0, 0, False)


def test_the_status_has_what_jobs_were_given_and_not_what_they_block():
    bench = Bench()
    marks = Marks(bench.graph)
    marks.down("/cluster0/elm3/gpu0", "")
    bench.ask("a", nodes=1, duration=10)
    bench.ask("b", nodes=4)
    bench.start()
    marks.up("/cluster0/elm3/gpu0")
    assert bench.graph.jobs["b"].reserved
    allocated = resource_status(bench.graph)["allocated"]["execution"]
    assert allocated["R_lite"] == r("3", gpus="1")["execution"]["R_lite"]


def test_every_set_in_the_status_keeps_its_properties():
    bench = Bench(r(RANKS, properties={"quick": "3-4", "big": "4-6", "+own": "3"}), up=IdSet("3-5"))
    Marks(bench.graph).down("/cluster0/elm4/gpu0", "")
    bench.ask("a")
    bench.start()
    status = resource_status(bench.graph)
    assert {name: each["execution"]["properties"] for name, each in status.items()} == {
        "all": {"quick": "3-4", "big": "4-6", "+own": "3"},
        "allocated": {"quick": "3", "+own": "3"},
        "down": {"quick": "4", "big": "4,6"},
        "marked": {"quick": "4", "big": "4"},
    }


def test_a_summary_is_worded_as_fluxs():
    lite = [
        {"rank": "5", "children": {"core": "0"}},
        {"rank": "3-4,7", "children": {"gpu": "1", "core": "0-1,3"}},
    ]
    summary = resource_summary({"version": 1, "execution": {"R_lite": lite}})
    assert summary == "rank[3-4,7]/core[0-1,3],gpu1 rank5/core0"


@pytest.mark.parametrize("news", [{"down": "3"}, {"shrink": "3"}])
@pytest.mark.parametrize(("nodes", "ranks"), [(1, "4"), (2, "4-5")])
def test_an_offer_is_made_again_if_its_rank_fails_before_flux_hears(news, nodes, ranks):
    bench = Bench()
    bench.ask("a", nodes=nodes)
    [offer] = bench.schedule()
    bench.acquire(news)
    assert not bench.confirm(offer)
    assert bench.start() == {"a": ranks}


def test_an_offer_that_no_longer_fits_at_all_is_turned_away():
    bench = Bench()
    bench.ask("a", nodes=4)
    [offer] = bench.schedule()
    assert list(bench.acquire({"shrink": "3"})) == ["a"]
    assert not bench.confirm(offer)
    assert not bench.graph.jobs


def test_a_cancelled_offer_is_not_mistaken_for_the_next():
    bench = Bench()
    bench.ask("a")
    [first] = bench.schedule()
    assert bench.cancel("a")
    bench.ask("a")
    [second] = bench.schedule()
    assert not bench.confirm(first)
    assert bench.confirm(second)
    assert not bench.cancel("a")
    assert "a" in bench.graph.jobs


def test_release_by_rank_outlasts_the_loss_of_a_rank():
    bench = Bench()
    bench.ask("a", nodes=3)
    bench.start()
    bench.acquire({"shrink": "5"})
    bench.free("a", r("3"))
    assert bench.graph.jobs["a"].ranks == IdSet("4")
    for resources in (r("4"), r("5"), None):
        bench.free("a", resources)
        assert not bench.graph.jobs


def test_annotations_are_sent_once_and_follow_a_new_limit():
    bench = Bench(plan_depth=1)
    bench.ask("a", nodes=4, duration=100)
    bench.ask("b", nodes=2, duration=10)
    bench.ask("c")
    bench.start()
    reason = "busy: needs 2 nodes with 1 free core and none has them; job a is in the way"
    assert bench.annotate() == {
        "b": {"reason_pending": reason, "t_estimate": 1100},
        "c": {"reason_pending": "it is not among the first 1 in the queue", "t_estimate": None},
    }
    assert bench.annotate() == {}
    bench.set_expiration("a", 1500)
    bench.start()
    assert bench.annotate() == {"b": {"reason_pending": reason, "t_estimate": 1500}}
    assert json.loads(json.dumps(bench.explain("b")))["start"] == 1500
    with pytest.raises(UnknownJobError, match="Flux has not asked"):
        bench.explain("z")


def test_replay_allows_for_released_missing_and_down_ranks():
    bench = Bench(up=IdSet("6"))
    bench.replay("a", r("2-5", expiration=2000), "4")
    bench.replay("b", r("0"))
    assert (bench.graph.jobs["a"].ranks, bench.graph.jobs["a"].end) == (IdSet("3,5"), 2000)
    bench.free("b", None)
    assert list(bench.graph.jobs) == ["a"]


def test_frees_that_were_missed_during_replay_are_caught_up():
    bench = Bench()
    for job, ranks in {"a": "3", "b": "4-5", "c": "6", "fenced": "6"}.items():
        bench.replay(job, r(ranks, "0", ""))
    bench.ask("d")
    bench.start()
    bench.catch_up({"b": "4", "c": ""})
    held = {job: str(each.ranks) for job, each in bench.graph.jobs.items()}
    assert (held, bench.graph.up) == ({"b": "5", "c": "6", "d": "3"}, RANKS)


def test_replay_falls_back_on_r_lite_if_the_paths_are_another_graphs():
    held = rgraph.generate("rack/node=4/core=4", ranks=RANKS, hosts="elm[3-6]").allocate("core=2")
    bench = Bench()
    bench.replay("a", held.to_r() | {"scheduling": held.to_jgf()})
    assert bench.graph.jobs["a"].ids("core") == {3: IdSet("0-1")}


@pytest.mark.parametrize("second", [r("3-4", "0", ""), r("3-4", "1-9", "")])
def test_a_job_that_cannot_be_claimed_keeps_others_off_its_ranks(second, caplog):
    bench = Bench(up=IdSet("3-4"))
    bench.replay("a", r("3", "0", ""))
    bench.replay("b", second)
    assert "ranks 3-4 take no new job until b ends" in caplog.text
    assert "held down" in bench.explain("b")["text"]
    bench.free("a", None)
    bench.ask("c", nodes=1)
    bench.ask("d", nodes=1)
    assert bench.start() == {}
    bench.free("b", r("4"))
    assert bench.start() == {"c": "4"}
    bench.free("b", None)
    assert bench.start() == {"d": "3"}


def test_options_survive_fluxs_splitting_at_spaces():
    options = Options("fcfs", "policy=high node_centric=true", 7)
    words = " ".join([*options.arguments(), "queue-depth=5"]).split()
    assert Options.take(words) == (options, ["queue-depth=5"])
    with pytest.raises(FormatError, match="plan-depth: expected a positive integer, not 'x'"):
        Options.take(["plan-depth=x"])


class JobManager(RuleBasedStateMachine):
    """Plays Flux, with its own books of what is up and who holds what."""

    def __init__(self):
        super().__init__()
        self.ranks = self.up = RANKS
        self.bench = Bench()
        self.waiting, self.offers, self.running, self.released = {}, [], {}, {}
        self.last = ord("a")

    def forget(self, refused):
        for job in refused:
            assert self.waiting.pop(job)["nodes"] > len(self.ranks) or not self.ranks

    def ask(self, job):
        try:
            self.bench.ask(job, **self.waiting[job])
        except Refusal:
            self.forget([job])

    @rule(
        nodes=st.integers(0, 4),
        cores=st.integers(1, 4),
        gpus=st.integers(0, 2),
        limit=st.sampled_from([0, 5, 50]),
    )
    def submit(self, nodes, cores, gpus, limit):
        self.last += 1
        self.waiting[job := chr(self.last)] = {
            "nodes": nodes,
            "cores": cores,
            "gpus": gpus,
            "duration": limit,
        }
        self.ask(job)

    @rule(seconds=st.integers(0, 10))
    def schedule(self, seconds):
        self.bench.time += seconds
        self.offers += self.bench.schedule()
        assert self.bench.annotate().keys() <= self.waiting.keys()

    @precondition(lambda self: self.offers)
    @rule()
    def stored(self):
        for offer in self.offers:
            if self.bench.confirm(offer):
                assert offer.ranks <= self.up
                del self.waiting[offer.job]
                self.running[offer.job], self.released[offer.job] = offer.to_r(), IdSet()
        self.offers = []

    @precondition(lambda self: self.waiting)
    @rule(data=st.data(), again=st.booleans())
    def cancel(self, data, again):
        job = data.draw(st.sampled_from(sorted(self.waiting)))
        assert self.bench.cancel(job)
        if again:
            self.ask(job)
        else:
            del self.waiting[job]

    @precondition(lambda self: self.running)
    @rule(data=st.data())
    def free(self, data):
        job = data.draw(st.sampled_from(sorted(self.running)))
        left = IdSet(rank for rank, _, _ in self.held_by(job))
        rank = data.draw(st.sampled_from(list(left)))
        self.released[job] |= IdSet(rank)
        self.bench.free(job, r(rank) if len(left) > 1 else None)
        if len(left) == 1:
            del self.running[job]

    @rule(key=st.sampled_from(["up", "up", "down", "down", "shrink"]), rank=st.integers(3, 6))
    def acquire(self, key, rank):
        ranks = IdSet(rank) & self.ranks
        self.up = self.up | ranks if key == "up" else self.up - ranks
        self.ranks -= ranks if key == "shrink" else IdSet()
        self.forget(self.bench.acquire({key: str(ranks)}))

    @precondition(lambda self: self.ranks)
    @rule(policy=st.sampled_from(["fcfs", "easy", "conservative"]))
    def reload(self, policy):
        time, self.offers = self.bench.time, []
        self.bench = Bench(r(self.ranks), self.up, queue_policy=policy)
        self.bench.time = time
        for job, resources in self.running.items():
            self.bench.replay(job, resources, str(self.released[job]))
        for job in list(self.waiting):
            self.ask(job)

    def held_by(self, job):
        return [
            (rank, type, id)
            for entry in self.running[job]["execution"]["R_lite"]
            for rank in IdSet(entry["rank"]) - self.released[job]
            for type, ids in entry["children"].items()
            for id in IdSet(ids)
        ]

    @invariant()
    def the_books_agree(self):
        self.bench.graph.check()
        held = [leaf for job in self.running for leaf in self.held_by(job)]
        assert len(held) == len(set(held))
        if self.offers:
            return
        allocated = rgraph.generate("node=4/[core=4;gpu=2]", ranks=RANKS, hosts="elm[3-6]")
        for job, resources in self.running.items():
            allocated.claim(resources, job=job, released=self.released[job])
        allocated.mark_down(RANKS - self.up, source="flux")
        assert drift([(resource_status(allocated), resource_status(self.bench.graph))]) == []
        assert set(self.bench.queue) == set(self.waiting)


TestAgainstAJobManager = JobManager.TestCase


@pytest.mark.parametrize("type", ["a\0\nb", "x" * 5000])
def test_a_refusal_is_one_short_line_whatever_the_job_asks_for(type):
    spec = jobspec()
    spec["resources"][0]["with"][0]["type"] = type
    with pytest.raises(Refusal, match="impossible") as caught:
        Bench().vet(spec)
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) <= 300


def test_a_task_draws_on_two_sockets_instead_of_waiting():
    bench = Bench(rgraph.generate("node/socket=2/core=3").to_r(), up=IdSet(0))
    for job in "abc":
        bench.ask(job, cores=2)
    assert bench.start() == {"a": "0", "b": "0", "c": "0"}


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
def test_a_job_that_the_search_is_unsure_of_waits_and_holds_up_no_other(policy):
    bench = Bench(r(RANKS, cores="0-199"), queue_policy=policy)
    sizes = [*range(101, 106), *[1] * 64]  # more competing parts than the exact search takes
    unsure = jobspec() | {"resources": [jobspec(cores=n)["resources"][0] for n in sizes]}
    bench.vet(unsure)
    bench.submit("a", unsure, number=1, priority=16)
    assert bench.acquire({"shrink": "6"}) == {}
    for job in "bc":
        bench.ask(job)
        assert bench.start() == {job: "3"}
    assert list(bench.queue) == ["a"]
