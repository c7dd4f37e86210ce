"""The module's side of Flux's protocol, against a model of Flux in which any event can be timed."""

import errno
import json

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support.flux_model import ADMIN_ROLE, OWNER, OWNER_ROLE, USER_ROLE, Instance
from test_flux_scheduler import RANKS, jobspec, r

import rgraph
from rgraph import IdSet

ALICE, BOB = OWNER + 1, OWNER + 2
PRIVATE = {"access": {"private-mode": True}}

# A job goes from its submission to its start in six steps: it is asked for, the module hears, makes
# an offer, the KVS stores its R, the module hears of that, and the job manager gets the offer.
STEPS_TO_START = ("ask", "deliver", "make_pass", "commit", "resume", "hear")
at_every_point = pytest.mark.parametrize("point", range(len(STEPS_TO_START) + 1))


def started(*arguments, inventory=None, **options):
    flux = Instance(inventory or r(RANKS), *arguments, **options)
    flux.settle()
    return flux


def part_way(point, **shape):
    flux = started()
    job = flux.submit(jobspec(**shape))
    for name in STEPS_TO_START[:point]:
        assert getattr(flux, name)()
    return flux, job


def ranks(job):
    return rgraph.load(job.r).ranks


def held_in_module(flux):
    graph = rgraph.load(json.loads(flux.request("dump")["text"]))
    return {job for job, held in graph.jobs.items() if not held.reserved}


def assert_all_is_well(flux):
    """Nothing is left over or leaked, and after a restart, every job that may start does."""
    flux.settle()
    assert flux.leftovers() == []
    assert held_in_module(flux) <= {f"f{job.id}" for job in flux.jobs_that("running")}
    waiting = flux.jobs_that("waiting")
    flux.restart()
    flux.down, flux.lost = set(), set()
    for job in flux.jobs_that("running"):
        flux.cancel(job)
    flux.load()
    flux.stop(False)
    for job in waiting:
        flux.hold(job, False)
    waiting.append(flux.submit(jobspec()))
    for _ in waiting:
        flux.settle()
        for job in flux.jobs_that("running"):
            flux.cancel(job)
    assert all(job.eventlog for job in waiting)


def test_a_job_starts_with_its_r_stored_and_summarised():
    _, job = part_way(len(STEPS_TO_START), cores=2, gpus=1)
    assert job.state == "running"
    assert job.annotations == {"resource_summary": "rank3/core[0-1],gpu0"}


EVENTS = {
    "cancel": lambda flux, job: flux.cancel(job),
    "hold": lambda flux, job: flux.hold(job),
    "hold and release": lambda flux, job: (flux.hold(job), flux.hold(job, False)),
    "hold and cancel": lambda flux, job: (flux.hold(job), flux.cancel(job)),
    "stop": lambda flux, job: flux.stop(),
    "stop and start": lambda flux, job: (flux.stop(), flux.stop(False)),
    "drain": lambda flux, job: flux.report("down", 3),
    "drain and stop": lambda flux, job: (flux.report("down", 3), flux.stop()),
    "stop and shrink": lambda flux, job: (flux.stop(), flux.report("shrink", 3)),
    "cancel and drain": lambda flux, job: (flux.cancel(job), flux.report("down", 3)),
    "shrink": lambda flux, job: flux.report("shrink", 3),
}


@at_every_point
@pytest.mark.parametrize("nodes", [1, 4])
@pytest.mark.parametrize("is_prompt", [True, False], ids=["prompt", "slow"])
@pytest.mark.parametrize("event", EVENTS.values(), ids=EVENTS)
def test_no_event_at_any_point_leaves_an_r(event, is_prompt, nodes, point):
    flux, job = part_way(point, nodes=nodes)
    event(flux, job)
    if not is_prompt:  # the module has answered by the time that it hears
        while flux.make_pass() or flux.commit() or flux.resume():
            pass
    assert_all_is_well(flux)


@pytest.mark.parametrize("point", [3, 4])
@pytest.mark.parametrize("key", ["down", "shrink"])
def test_the_removal_of_an_r_does_not_take_the_next_offers(key, point):
    flux, job = part_way(point, nodes=1)
    flux.report(key, 3)
    flux.deliver()
    while flux.resume() or flux.make_pass():
        pass
    flux.settle()
    assert (ranks(job), flux.kvs["job.1.R"]) == (IdSet("4"), job.r)


@at_every_point
def test_a_hold_keeps_a_job_back_until_it_has_an_offer(point):
    flux, job = part_way(point)
    flux.hold(job)
    flux.settle()
    assert (job.state, job.is_asked) == ("waiting" if point < 3 else "running", False)


@at_every_point
@pytest.mark.parametrize("event", ["stop", "drain and stop", "stop and shrink"])
def test_a_stopped_queue_is_idle_only_once_no_r_is_left(event, point):
    flux, job = part_way(point)
    EVENTS[event](flux, job)
    while job.is_asked:
        assert flux.deliver() or flux.hear() or flux.step()
    assert flux.leftovers() == []


def test_a_job_that_is_refused_after_its_r_was_stored_is_left_with_none():
    cluster = rgraph.generate("rack/[power;node=4/core]", ranks=RANKS, hosts="elm[3-6]")
    flux, spec = started(inventory=cluster.to_r()), jobspec()
    spec["resources"][0]["with"][0]["type"] = "power"
    job = flux.submit(spec)
    while job.state == "waiting":
        assert flux.hear() or flux.step()
    assert "where it has a core" in job.note
    assert flux.leftovers() == []


@at_every_point
@pytest.mark.parametrize("failure", [None, KeyError("a bug")], ids=["removed", "failed"])
def test_a_module_that_leaves_takes_its_offers_with_it(failure, point):
    flux, _ = part_way(point)
    flux.remove(failure)
    assert flux.leftovers() == []
    assert ("KeyError: 'a bug'" in flux.log) == bool(failure)
    flux.load()
    assert_all_is_well(flux)


def test_no_job_starts_if_its_r_cannot_be_stored():
    flux, job = part_way(3)
    flux.fails_next_commit = True
    with pytest.raises(OSError, match="No space") as caught:
        flux.settle()
    flux.remove(caught.value)
    assert (job.state, flux.leftovers()) == ("waiting", [])


@at_every_point
@pytest.mark.parametrize("then", ["nothing", "hold", "stop"])
def test_the_next_module_removes_what_a_killed_one_left(then, point):
    flux, job = part_way(point)
    flux.kill()
    assert bool(flux.leftovers()) == (point in (3, 4))
    EVENTS.get(then, lambda flux, job: None)(flux, job)
    flux.load()
    assert_all_is_well(flux)


@at_every_point
def test_a_crash_of_the_instance_costs_at_most_the_job_that_was_starting(point):
    flux, job = part_way(point)
    flux.restart()
    flux.load()
    other = flux.submit(jobspec())
    flux.settle()
    assert other.state == "running"
    assert job.state == ("denied" if point in (4, 5) else "running")
    assert job.note.endswith("submit it again") == (job.state == "denied")
    assert_all_is_well(flux)


def test_a_job_that_is_held_through_a_crash_runs_after_the_next_restart():
    flux, job = part_way(4)
    flux.restart()
    flux.hold(job)
    flux.load()
    assert "job f1 can't start" in flux.log[-1]
    assert_all_is_well(flux)


def test_the_r_of_a_job_that_bypasses_the_scheduler_is_left_alone():
    flux = started()
    flux.remove()
    job = flux.submit(jobspec())
    job.is_held, job.r = True, r("3")
    job.eventlog.append({"name": "set-flags", "context": {"flags": ["alloc-bypass"]}})
    flux.kvs["job.1.R"] = job.r
    flux.load()
    flux.settle()
    assert (flux.kvs["job.1.R"], flux.log) == (job.r, [])


class AnyOrder(RuleBasedStateMachine):
    """Several jobs, with every event and step in any order."""

    def __init__(self):
        super().__init__()
        self.flux = started()
        self.has_crashed = False

    def some_job(self, data):
        return data.draw(st.sampled_from(list(self.flux.jobs.values())))

    @rule(nodes=st.integers(0, 4), duration=st.sampled_from([0, 600]), steps=st.integers(0, 6))
    def submit(self, nodes, duration, steps):
        self.flux.submit(jobspec(nodes=nodes, duration=duration))
        self.take(STEPS_TO_START[:steps])

    @rule(names=st.lists(st.sampled_from(Instance.STEPS), max_size=6))
    def take(self, names):
        for name in names:
            getattr(self.flux, name)()

    @precondition(lambda self: self.flux.jobs)
    @rule(data=st.data(), event=st.sampled_from(list(EVENTS)), is_prompt=st.booleans())
    def happen(self, data, event, is_prompt):
        EVENTS[event](self.flux, self.some_job(data))
        while is_prompt and self.flux.deliver():
            pass

    @rule(key=st.sampled_from(["up", "up", "down"]), rank=st.integers(3, 6))
    def reopen(self, key, rank):
        self.flux.report(key, rank)
        self.flux.stop(False)

    @rule(how=st.sampled_from(["remove", "kill", "restart"]))
    def reload(self, how):
        getattr(self.flux, how)()
        assert how != "remove" or self.has_crashed or not self.waiting_leftovers()
        self.has_crashed = how != "remove"
        self.flux.load()

    @rule()
    def rest(self):
        self.flux.settle()
        assert not self.waiting_leftovers()
        assert held_in_module(self.flux) <= {f"f{j.id}" for j in self.flux.jobs_that("running")}

    def waiting_leftovers(self):
        return [job for job in self.flux.leftovers() if job.state == "waiting"]

    @invariant()
    def running_jobs_keep_their_r_and_share_nothing(self):
        cluster = rgraph.load(r(RANKS))
        for job in self.flux.jobs_that("running"):
            assert self.flux.kvs[f"job.{job.id}.R"] == job.r
            cluster.claim(job.r, job=job.id)


TestInAnyOrder = AnyOrder.TestCase


# Private mode


def as_guest(flux, job, user=ALICE, roles=USER_ROLE):
    try:
        return flux.request("explain", {"id": job}, user, roles)
    except OSError as error:
        return error.errno, error.strerror


def busy(config, *others, policy="easy", depth=100):
    """An instance in which Alice's job, the last, waits behind some of Bob's."""
    flux = started(f"queue-policy={policy}", f"plan-depth={depth}", config=config)
    for shape in others:
        flux.submit(jobspec(**shape), BOB)
    job = flux.submit(jobspec(nodes=2, duration=60), ALICE)
    flux.settle()
    assert job.state == "waiting"
    return flux, job


def test_what_a_guest_is_told_does_not_depend_on_others_jobs():
    instances = [
        busy(PRIVATE, {"nodes": 4, "duration": 100}),
        busy(PRIVATE, {"nodes": 1}, {"nodes": 2, "duration": 900}),
        busy(PRIVATE, {"nodes": 1}, {"nodes": 4}, policy="fcfs"),
        busy(PRIVATE, *[{"nodes": 4, "duration": 100}] * 3, depth=1),
    ]
    first, *rest = ((job.annotations, as_guest(flux, job.id)) for flux, job in instances)
    assert rest == [first] * 3
    assert first[0] == {"reason_pending": "busy: it waits for resources, or for its turn"}


def test_a_guest_cannot_tell_anothers_job_from_none():
    flux, _ = busy(PRIVATE, {"nodes": 4}, {"nodes": 4})
    error = errno.EINVAL, "no job 'f{}' of yours waits for resources or holds any"
    for _ in ("as it ran", "reloaded"):
        for job in (1, 2, 99):
            assert as_guest(flux, job) == (error[0], error[1].format(job))
        assert as_guest(flux, 1, BOB)["text"] == "running: it holds elm[3-6] (ranks 3-6)"
        flux.remove()
        flux.load()
        flux.settle()


@pytest.mark.parametrize(
    ("config", "roles"),
    [(PRIVATE, OWNER_ROLE), (PRIVATE, USER_ROLE | ADMIN_ROLE), ({}, USER_ROLE)],
    ids=["owner", "admin", "not private"],
)
def test_others_are_told_everything(config, roles):
    flux, job = busy(config, {"nodes": 4, "duration": 100})
    assert as_guest(flux, job.id, roles=roles)["jobs"] == ["f1"]
    assert as_guest(flux, 1, roles=roles)["verdict"] == "running"


def test_the_owners_annotations_stay_whole():
    flux, _ = busy(PRIVATE, {"nodes": 4, "duration": 100})
    job = flux.submit(jobspec(nodes=4))
    flux.settle()
    assert "f1" in job.annotations["reason_pending"]


def test_a_guest_hears_of_outages_but_not_of_a_job_that_could_not_be_claimed():
    flux = started(config=PRIVATE)
    first, second = flux.submit(jobspec(), BOB), flux.submit(jobspec(), BOB)
    flux.settle()
    flux.remove()
    flux.kvs["job.2.R"] = second.r = first.r
    flux.load()
    job = flux.submit(jobspec(nodes=4), ALICE)
    flux.settle()
    assert "f2" in flux.request("explain", {"id": job.id})["text"]
    assert job.annotations["reason_pending"].startswith("busy: it waits")
    flux.request("down", {"where": "elm6", "reason": "fan"})
    flux.settle()
    assert job.annotations["reason_pending"].endswith("3 have them; /cluster0/elm6 (fan) is down")
    assert as_guest(flux, job.id)["down"] == ["/cluster0/elm6"]


def test_a_refusal_does_not_depend_on_others_jobs():
    instances = [started(config=PRIVATE), busy(PRIVATE, {"nodes": 3})[0]]
    jobs = [flux.submit(jobspec(nodes=5), ALICE) for flux in instances]
    for flux in instances:
        flux.settle()
    assert {job.note for job in jobs} == {"impossible: needs 5 nodes with 1 core and 4 have them"}


@pytest.mark.parametrize("roles", [USER_ROLE, USER_ROLE | ADMIN_ROLE])
@pytest.mark.parametrize("topic", ["dump", "down", "up", "config-reload"])
def test_the_other_requests_are_the_owners(topic, roles):
    with pytest.raises(PermissionError):
        started().request(topic, {}, ALICE, roles)


def test_a_reload_of_the_configuration_takes_effect_at_once():
    flux, job = busy({}, {"nodes": 4, "duration": 100})
    public = job.annotations
    assert public.keys() == {"reason_pending", "t_estimate"}
    for config, is_private in ((PRIVATE, True), ({"access": {}}, False)):
        flux.configure(config)
        while flux.hear():
            pass
        assert (job.annotations != public) == ("f1" not in str(job.annotations)) == is_private
        assert isinstance(as_guest(flux, 1), tuple) == is_private


def test_the_mode_is_on_until_it_is_known_and_an_old_answer_does_not_undo_a_reload():
    flux, _ = busy({}, {"nodes": 4})
    flux.remove()
    flux.load()
    assert as_guest(flux, 1)[0] == errno.EINVAL
    flux.configure(PRIVATE)
    flux.settle()
    assert as_guest(flux, 1)[0] == errno.EINVAL


# Marks


def test_marks_are_stored_again_where_they_have_moved_to():
    flux = started()
    flux.request("down", {"where": "/cluster0/elm4/gpu0", "reason": "hot"})
    flux.restart()
    flux.r = r("0-3") | {"execution": r("0-3")["execution"] | {"nodelist": ["elm[3-6]"]}}
    flux.load()
    assert flux.kvs["sched-rgraph.marks"]["marks"] == [["/cluster0/elm4/gpu0", 1, "hot"]]
    assert flux.request("up", {"where": "/cluster0/elm4/gpu0"})["count"] == 1
    assert flux.kvs["sched-rgraph.marks"]["marks"] == []
