"""rgraph as the scheduler of a real Flux instance."""

import json
import os
import random
import shutil
import signal
import sys
import time
from collections import defaultdict
from itertools import pairwise

import pytest
from support.flux_instance import CONFIGURED, DISCOVERED, PATIENCE, eventually, start

import rgraph
from rgraph import IdSet

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="`flux` is not on PATH")

AGREES = "the scheduler agrees with Flux"
FOREVER = "sleep inf"


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    with start(tmp_path_factory.mktemp("flux"), CONFIGURED) as flux:
        yield flux


@pytest.fixture
def flux(instance):
    instance("rgraph flux load")
    yield instance
    assert instance("rgraph flux audit").startswith(AGREES)
    instance("flux cancel --all")
    instance("flux queue idle")
    instance.attempt("flux resource undrain --force 3-7")


def running(flux, arguments):
    job = flux.submit(f"{arguments} {FOREVER}")
    flux.wait(job, "start")
    return job


def leaves(execution):
    return {
        (rank, type, id)
        for entry in execution["R_lite"]
        for rank in IdSet(entry["rank"])
        for type, ids in entry["children"].items()
        for id in IdSet(ids)
    }


def history(flux):
    """Each job's events and R, as Flux recorded them."""
    script = """if True:
        import json, flux, flux.job
        handle = flux.Flux()
        for job in flux.job.JobList(handle, max_entries=0).jobs():
            kept = flux.job.job_kvs_lookup(handle, job.id, keys=["eventlog"])
            events = [json.loads(line) for line in kept["eventlog"].splitlines()]
            times = {event["name"]: event["timestamp"] for event in events}
            if "alloc" in times:
                r = flux.job.job_kvs_lookup(handle, job.id, keys=["R"])["R"]["execution"]
                print(json.dumps({"times": times, "r": r, "result": job.result}))
    """
    return [json.loads(line) for line in flux("flux python -", script).splitlines()]


def assert_nothing_double_booked(jobs):
    spans = defaultdict(list)
    for job in jobs:
        for leaf in leaves(job["r"]):
            spans[leaf].append((job["times"]["alloc"], job["times"].get("free", float("inf"))))
    assert spans
    for leaf, held in spans.items():
        assert all(one[1] <= other[0] for one, other in pairwise(sorted(held))), leaf


@pytest.mark.parametrize(
    ("arguments", "r_lite", "slots"),
    [
        ("-n6", {"3": {"core": "0-3"}, "4": {"core": "0-1"}}, 6),
        ("-n2 -c2 -g1", {"3": {"core": "0-3", "gpu": "0-1"}}, 2),
        ("-N2", {"3-4": {"core": "0-3", "gpu": "0-1"}}, 2),
        ("-N2 -n2", {"3-4": {"core": "0"}}, 2),
        ("-N2 --requires=big", {"6-7": {"core": "0-3", "gpu": "0-1"}}, 2),
        ("-n1 --requires='not host:elm[3-4]'", {"5": {"core": "0"}}, 1),
    ],
)
def test_jobs_run_to_completion(flux, arguments, r_lite, slots):
    job = flux.submit(f"{arguments} true")
    flux.wait(job, "clean")
    flux(f"flux job status {job}")
    r = flux.r(job)
    assert {entry["rank"]: entry["children"] for entry in r["R_lite"]} == r_lite
    assert r["nslots"] == slots


@pytest.mark.parametrize("ask", ["-n1 -c2 -g1 --requires=rank:7", "-N2 --requires=big"])
def test_a_jobs_summary_and_the_status_are_as_under_fluxs_own_scheduler(flux, ask):
    def seen():
        job = running(flux, ask)
        summary = eventually(lambda: flux.field(job, "sched.resource_summary"))
        listing = "flux resource list -n -s allocated -o '{properties} {rlist}'"
        allocated = flux(f"env FLUX_RESOURCE_LIST_RPC=sched.resource-status {listing}")
        flux(f"flux cancel {job}")
        flux("flux queue idle")
        return summary, allocated

    summary, allocated = seen()
    assert allocated == f"big {summary}"
    flux("flux module remove sched-rgraph")
    flux("flux module load sched-simple")
    assert seen() == (summary, allocated)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("-N6", "needs 6 nodes with 1 core and 5 have them"),
        ("-n1 -g3", "has 2 of the 3 gpus"),
        ("-n1 --requires=rank:0", "there is no rank 0"),
        ("-n1 --requires=huge", "there is no node with the property 'huge'"),
    ],
)
def test_an_impossible_job_is_refused_at_submission(flux, arguments, reason):
    done = flux.attempt(f"flux submit {arguments} true")
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr


def test_a_waiting_job_says_why_and_until_when(flux):
    first = running(flux, "-N4 -t 1h")
    second = flux.submit("-N2 -t 1m true")
    reason = eventually(lambda: flux.field(second, "sched.reason_pending"))
    assert reason.startswith("busy: needs 2 nodes")
    assert f"job {first} is in the way" in reason
    assert flux(f"rgraph flux explain {second}").startswith(f"{reason}\nexpected to start in 3")
    assert json.loads(flux(f"rgraph flux explain --json {second}"))["jobs"] == [first]
    assert flux(f"rgraph flux explain {first}") == "running: it holds elm[3-6] (ranks 3-6)"

    def estimate_is_the_end():
        estimate = float(flux.field(second, "sched.t_estimate") or 0)
        return estimate == pytest.approx(flux.r(first)["expiration"], abs=0.01, rel=0)

    eventually(estimate_is_the_end)
    flux(f"flux update --wait {first} duration=+1h")
    eventually(estimate_is_the_end)
    flux("rgraph flux load")
    assert flux.graph().jobs[first].end == flux.r(first)["expiration"]

    flux(f"flux cancel {first}")
    flux.wait(second, "clean")
    assert flux.field(second, "sched.reason_pending") == ""


def test_priorities_holds_and_cancellation(flux):
    blocker = running(flux, "-N5")
    cancelled, held, plain, urgent = (flux.submit("-N5 true") for _ in range(4))
    flux(f"flux cancel {cancelled}")
    flux(f"flux job urgency {held} hold")
    flux(f"flux job urgency {urgent} 20")
    assert "has not asked" in flux.attempt(f"rgraph flux explain {held}").stderr
    flux(f"flux job urgency {held} default")
    flux(f"flux cancel {blocker}")
    flux("flux queue drain")
    starts = [flux.r(job)["starttime"] for job in (urgent, held, plain)]
    assert starts == sorted(starts)
    assert flux.field(cancelled, "result") == "CANCELED"


@pytest.mark.parametrize(("policy", "passes"), [("fcfs", False), ("easy", True)])
def test_the_policies_are_options(flux, policy, passes):
    flux(f"rgraph flux load --queue-policy={policy} --match-policy='policy=high node_centric=true'")
    assert flux.r(running(flux, "-N4 -t 1h"))["nodelist"] == ["elm[4-7]"]
    big, small = flux.submit("-N5 -t 1m true"), flux.submit("-N1 -t 1m true")
    if passes:
        flux.wait(small, "clean")
    else:
        reason = eventually(lambda: flux.field(small, "sched.reason_pending"))
        assert reason == f"busy: there is room, but it may not pass job {big}"


def test_a_bad_option_leaves_the_scheduler_alone(flux):
    flux("rgraph flux load --queue-policy=fcfs")
    for option in ("match-policy=best", "plan-depth=0", "queue-depth=-1", f"queue-depth={2**31}"):
        assert flux.attempt(f"rgraph flux load --{option}").returncode == 1
    assert json.loads(flux("flux module stats sched-rgraph"))["queue_policy"] == "fcfs"


def test_other_ranks_can_do_all_but_load(flux):
    assert flux("flux exec -r 3 rgraph flux audit") == AGREES
    assert "a scheduler runs on rank 0" in flux.attempt("flux exec -r 3 rgraph flux load").stderr


def test_a_job_with_no_node_does_not_halt_the_others(tmp_path):
    cluster = rgraph.generate("rack/[power;node=8/core]", hosts="elm[0-7]")
    cluster.save(tmp_path / "R", format="r")
    with start(tmp_path, {"resource": {"noverify": True, "path": str(tmp_path / "R")}}) as flux:
        flux("rgraph flux load")
        job = flux("flux batch --resources-shape=slot/power --wrap true")
        flux.wait(job, "clean")
        assert "where it has a core" in flux.field(job, "exception.note")
        flux.wait(flux.submit("true"), "finish")


def test_the_old_scheduler_comes_back_if_the_module_fails(flux):
    flux("flux module remove sched-rgraph")
    flux("flux module load sched-simple")
    flux("""flux kvs put sched-rgraph.marks='{"version": 99, "marks": []}'""")
    done = flux.attempt("rgraph flux load")
    flux("flux kvs unlink sched-rgraph.marks")
    assert done.returncode == 1
    assert "sched-simple is loaded again" in done.stderr
    assert "marks: version: expected 1, not 99" in flux("flux dmesg")
    assert "rgraph flux load" in flux.attempt("rgraph flux dump").stderr
    flux("flux run true")


def test_a_gpu_marked_down_stays_out_of_jobs_through_a_reload(flux):
    assert flux("rgraph flux down /cluster0/elm3/gpu0 ECC errors") == "marked 1 vertex down"
    flux("rgraph flux load")
    assert flux.r(running(flux, "-n1 -g1"))["R_lite"][0]["children"]["gpu"] == "1"
    assert "note: elm3 (rank 3): gpu 0: marked down" in flux("rgraph flux audit")
    job = flux.submit("-n1 -g1 --requires=host:elm3 true")
    assert "/cluster0/elm3/gpu0" in flux("rgraph flux up elm3")
    assert flux("rgraph flux up /cluster0/elm3/gpu0") == "lifted the mark on 1 vertex"
    flux.wait(job, "clean")


def test_bad_requests_get_errors_and_the_module_lives(flux):
    script = """if True:
        import flux
        for method in ("explain", "down", "up", "dump"):
            for payload in ("{", '{"id": [], "where": 1, "format": 2}', '{"id": -1, "format": ""}'):
                try:
                    flux.Flux().rpc("sched-rgraph." + method, payload).get()
                except OSError as error:
                    print(error.errno)
    """
    assert flux("flux python -", script).split() == ["22"] * 12
    assert "no host 'oak1'" in flux.attempt("rgraph flux down oak1").stderr


def test_a_rack_from_the_inventory_can_be_marked_down(tmp_path):
    cluster = rgraph.generate("rack=2/node=4/core=2", hosts="elm[0-7]")
    cluster.save(tmp_path / "R", format="r")
    resource = {"exclude": "0-2", "noverify": True, "path": str(tmp_path / "R")}
    with start(tmp_path, {"resource": resource}) as flux:
        flux("rgraph flux load")
        flux("rgraph flux down /cluster0/rack1 power work")
        job = flux.submit("-N2 true")
        reason = eventually(lambda: flux.field(job, "sched.reason_pending"))
        assert reason.endswith("/cluster0/rack1 (power work) is down")
        flux("rgraph flux up '/cluster0/rack*'")
        flux.wait(job, "clean")


def test_a_reload_keeps_running_and_partly_released_jobs(tmp_path):
    slow = 'test "$(flux getattr rank)" != 4 || until test -e "$0"; do sleep 0.1; done'
    housekeeping = {"command": ["sh", "-c", slow, str(tmp_path / "swept")], "release-after": "0s"}
    with start(tmp_path, CONFIGURED | {"job-manager": {"housekeeping": housekeeping}}) as flux:
        # These start under Flux's own scheduler.
        ended = flux.submit("-N3 --requires=rank:3-5 true")
        others = [running(flux, f"--requires=big {ask}") for ask in ("-N1", "-n1 -c2 -g1")]
        flux.wait(ended, "clean")
        flux("rgraph flux load")
        eventually(lambda: flux.graph().jobs[ended].ranks == IdSet("4"))
        others.append(running(flux, "-N2"))
        flux("flux resource drain 3")
        waiting = flux.submit(f"-N1 {FOREVER}")

        before = flux.graph()
        flux("rgraph flux load")
        after = flux.graph()
        for job in (ended, *others):
            assert after.jobs[job].to_r()["execution"] == before.jobs[job].to_r()["execution"]
        assert flux("rgraph flux audit") == AGREES
        assert flux.field(waiting, "state") == "SCHED"

        (tmp_path / "swept").touch()
        flux.wait(waiting, "start")
        assert flux.r(waiting)["nodelist"] == ["elm4"]
        assert [flux.field(job, "state") for job in others] == ["RUN"] * 3
        assert_nothing_double_booked(history(flux))


def test_a_reload_kills_no_job_when_flux_cannot_look_it_up(flux):
    job = running(flux, "-S system.exec.test.run_duration=1h")
    flux("flux module remove job-info")
    flux.attempt("rgraph flux load")
    flux("flux module load job-info")
    assert (flux.field(job, "state"), list(flux.graph().jobs)) == ("RUN", [job])


def test_a_job_that_ends_during_the_handshake_is_freed(flux):
    job = running(flux, "-N5")
    (flux.folder / "slow.py").write_text(
        f"import sys; sys.path += {sys.path}\n"
        "import flux.job\n"
        "from rgraph._flux.broker import Broker\n"
        "class Slow(Broker):\n"
        "    def _sched_hello(self):\n"
        "        super()._sched_hello()\n"
        f"        flux.job.cancel(self.handle, flux.job.JobID('{job}'))\n"
        f"        flux.job.event_wait(self.handle, flux.job.JobID('{job}'), 'clean', "
        "raiseJobException=False)\n"
        "def mod_main(handle):\n"
        "    Slow(handle).run()\n"
    )
    waiting = flux.submit("-N5 true")
    flux("flux module remove sched-rgraph")
    flux(f"flux module load --name=sched-rgraph {flux.folder / 'slow.py'}")
    flux.wait(waiting, "clean")


def test_inside_flux_batch(flux):
    script = "rgraph flux load && touch loaded && sleep inf"
    batch = flux(f"flux batch -N2 --requires=big -t 10m -o cpu-affinity=off --wrap '{script}'")
    inner = flux.inside(batch)
    eventually((flux.folder / "loaded").exists)
    job = running(inner, "-n1 -g2")
    inner("rgraph flux load")
    other = running(inner, "-N1 --requires=big")
    assert [entry["rank"] for j in (job, other) for entry in inner.r(j)["R_lite"]] == ["0", "1"]
    assert inner.r(job)["expiration"] == inner.graph().expiration == flux.r(batch)["expiration"]

    flux(f"flux update --wait {batch} duration=+10m")
    eventually(lambda: inner.graph().jobs[job].end == flux.r(batch)["expiration"])
    assert inner.graph().expiration == flux.r(batch)["expiration"]
    assert inner.field(job, "state") == "RUN"
    assert inner("rgraph flux audit") == AGREES


def test_a_job_whose_limit_comes_to_outlast_the_instance_runs(flux):
    script = "rgraph flux load && touch limited && sleep inf"
    batch = flux(f"flux batch -N1 -t 20m -o cpu-affinity=off --wrap '{script}'")
    inner = flux.inside(batch)
    eventually((flux.folder / "limited").exists)
    assert "exceeds remaining instance lifetime" in inner.attempt("flux submit -t 1h true").stderr
    first = running(inner, "-N1")
    asked, held = (inner.submit(f"-t 15m --urgency={urgency} true") for urgency in (16, 0))
    flux(f"flux update --wait {batch} duration=10m")
    eventually(lambda: inner.graph().expiration == flux.r(batch)["expiration"])
    inner(f"flux job urgency {held} default")
    inner(f"flux cancel {first}")
    for job in (asked, held):
        inner(f"flux job status {job}")
        assert inner.r(job)["expiration"] - inner.r(job)["starttime"] == pytest.approx(900)


def test_marks_follow_their_vertices_through_a_restart(tmp_path):
    def instance(shape, hosts):
        rgraph.generate(shape, hosts=hosts).save(tmp_path / "R", format="r")
        config = {"resource": {"noverify": True, "path": str(tmp_path / "R")}}
        return start(tmp_path, config, f"statedir={tmp_path}", hosts=hosts)

    with instance("node=3/[core=2;gpu=2]", "fir[0,2-3]") as flux:
        released = '{"version": 1, "marks": [["/cluster0/fir3", 2, "fan"]]}'
        flux(f"flux kvs put sched-rgraph.marks='{released}'")
        flux("rgraph flux load")
        flux("rgraph flux down /cluster0/fir2/gpu0 bad memory")
    with instance("rack=2/node=2/socket=2/[core;gpu]", "fir[0-3]") as flux:
        flux("rgraph flux load")
        assert {path: reason for path, _, reason in flux.graph().outages} == {
            "/cluster0/rack1/fir2/socket0/gpu0": "bad memory",
            "/cluster0/rack1/fir3": "fan",
        }
        job = running(flux, "-n1 -g1 --requires=host:fir2")
        assert flux.r(job)["R_lite"][0]["children"]["gpu"] == "1"
        assert flux("rgraph flux up fir3") == "lifted the mark on 1 vertex"


@pytest.mark.parametrize("config", [CONFIGURED, DISCOVERED], ids=["configured", "discovered"])
def test_500_jobs_through_drains_and_a_lost_broker(tmp_path, config):
    def heard(rank):
        """A time by which the module knew, and Flux had logged all that it started before that."""
        eventually(lambda: rank not in flux.graph().up)
        flux("flux ping --count=1 job-manager")
        return time.time()

    with start(tmp_path, config) as flux:
        flux("rgraph flux load")
        flux("flux queue stop")
        # Flux only pretends to run these. A real job can hang if its broker dies as it launches.
        for ask in ("--cc=1-400 -n1", "--cc=1-70 -N2 -n2", "--cc=1-30 -N1"):
            flux.submit(f"{ask} -t 5m -S system.exec.test.run_duration=0.3s true")
        broker = int(flux("flux exec -r 5 flux getattr broker.pid"))
        flux("flux queue start")

        outages, lost, choose = [], None, random.Random(0).choice
        deadline = time.monotonic() + 5 * PATIENCE
        while active := len(flux("flux jobs --no-header --count=0").splitlines()):
            assert time.monotonic() < deadline, flux("flux jobs")
            if lost is None and active < 350:
                os.kill(broker, signal.SIGKILL)
                outages.append(lost := (5, heard(5), float("inf")))
            rank = choose([3, 4, 6, 7])
            flux(f"flux resource drain {rank}")
            since = heard(rank)
            time.sleep(0.3)
            outages.append((rank, since, time.time()))
            flux(f"flux resource undrain {rank}")

        jobs = history(flux)
        assert len(jobs) == 500
        starts = [(job["times"]["alloc"], {leaf[0] for leaf in leaves(job["r"])}) for job in jobs]
        during = [(rank, on) for rank, a, b in outages for at, on in starts if a < at < b]
        assert len({rank for rank, _ in during}) > 2
        assert not [rank for rank, on in during if rank in on]
        assert {job["result"] for job in jobs} == {"COMPLETED"}
        assert_nothing_double_booked(jobs)
        for _ in ("as it ran", "reloaded"):
            assert flux("rgraph flux audit") == AGREES
            graph = flux.graph()
            assert (graph.up, len(graph.jobs)) == (IdSet("3-4,6-7"), 0)
            assert (5 in graph.ranks) == (config is CONFIGURED)
            flux("rgraph flux load")


def test_the_audit_finds_a_scheduler_that_missed_a_drain(flux):
    (flux.folder / "deaf.py").write_text(
        "from flux.scheduler import Scheduler\n"
        "class Deaf(Scheduler):\n"
        "    def _apply_resource_update(self, data):\n"
        "        self.resources.mark_up('all')\n"
        "def mod_main(handle):\n"
        "    Deaf(handle).run()\n"
    )
    flux("flux module remove sched-rgraph")
    assert flux.attempt("rgraph flux audit").returncode == 2
    flux(f"flux module load {flux.folder / 'deaf.py'}")
    flux("flux resource drain 6-7")
    done = flux.attempt("rgraph flux audit")
    assert done.returncode == 1
    assert done.stdout == "elm[6-7] (ranks 6-7): down in Flux, up in the scheduler\n"
    flux("rgraph flux load")


def test_taking_over_from_fluxion(flux):
    flux("flux module remove sched-rgraph")
    if flux.attempt("flux module load sched-fluxion-resource match-format=rv1").returncode:
        flux("rgraph flux load")
        pytest.skip("Fluxion is not installed")
    flux("flux module load sched-fluxion-feasibility")
    flux("flux module load sched-fluxion-qmanager")
    jobs = [running(flux, ask) for ask in ("-N2", "-n3", "-n1 -g1")]
    flux("flux resource drain 3")
    assert flux("rgraph flux audit") == AGREES
    flux("rgraph flux load")
    assert "fluxion" not in flux("flux module list")
    graph = flux.graph()
    for job in jobs:
        assert leaves(graph.jobs[job].to_r()["execution"]) == leaves(flux.r(job))


def test_the_rgraph_that_loads_is_the_one_that_runs(tmp_path):
    for package in "rgraph", "msgspec":
        (folder := tmp_path / "others" / package).mkdir(parents=True)
        (folder / "__init__.py").write_text("raise ImportError('the one in Flux')")
    with start(tmp_path, {}, hosts="elm0", python_path=tmp_path / "others") as flux:
        flux("rgraph flux load")
        assert len(flux.graph().ranks) == 1
