"""What lands in a real Flux instance while the R of an offer is being stored."""

import os
import shutil
import signal
import sys

import pytest
from support.flux_instance import eventually, start

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="`flux` is not on PATH")

CONFIG = {"resource": {"noverify": True, "config": [{"hosts": "elm[0-1]", "cores": "0-1"}]}}
QUICK = "-S system.exec.test.run_duration=0.01s true"

# The real module, but for as long as the file `gate` exists, it doesn't hear that a commit is done.
# With `blind`, it handles no message at all meanwhile, so its offer crosses whatever Flux sends.
GATED = """\
import os, sys, time
sys.path += {path}
from rgraph._flux.broker import Broker

class Gated:
    def __init__(self, handle, commit):
        self.handle, self.commit, self.get = handle, commit, commit.get

    def then(self, callback, *arguments):
        def poll(*_):
            while {blind} and os.path.exists("{gate}"):
                time.sleep(0.02)
            if not os.path.exists("{gate}"):
                self.timer.stop()
                callback(self, *arguments)

        self.timer = self.handle.timer_watcher_create(0, poll, repeat=0.02)
        self.commit.then(lambda _: self.timer.start())

class Module(Broker):
    commits = []

    def _commit(self, changes):
        self.commits.append(Gated(self.handle, super()._commit(changes)))
        return self.commits[-1]

def mod_main(handle):
    with open("{gate}.pid", "w") as file:
        file.write(str(os.getpid()))
    Module(handle).run()
"""


def instance(folder, *attributes):
    return start(folder, CONFIG, f"statedir={folder}", *attributes, hosts="elm[0-1]")


@pytest.fixture(scope="module")
def shared_instance(tmp_path_factory):
    with instance(tmp_path_factory.mktemp("flux"), "broker.module-nopanic=1") as flux:
        flux("rgraph flux load")
        yield flux


@pytest.fixture
def flux(shared_instance):
    yield shared_instance
    (shared_instance.folder / "gate").unlink(missing_ok=True)
    shared_instance("flux cancel --all")
    shared_instance("flux queue start --all")
    shared_instance.attempt("flux resource undrain --force 0-1")
    shared_instance("rgraph flux load")
    assert "already allocated" not in shared_instance("flux dmesg")


def has_r(flux, job):
    key = flux(f"flux job id --to=kvs {job}")
    return flux.attempt(f"flux kvs get {key}.R").returncode == 0


def offered(flux, arguments="-N2", blind=False):
    """A job whose R is in the KVS, though Flux has yet to hear of it."""
    gate, module = flux.folder / "gate", flux.folder / "gated.py"
    module.write_text(GATED.format(path=sys.path, gate=gate, blind=blind))
    flux("flux module remove --force sched-simple")
    flux("flux module remove --force sched-rgraph")
    flux(f"flux module load --name=sched-rgraph {module}")
    gate.touch()
    job = flux.submit(f"{arguments} {QUICK}")
    eventually(lambda: has_r(flux, job))
    assert flux.field(job, "state") == "SCHED"
    return job


def open_gate(flux):
    (flux.folder / "gate").unlink()


def kill_module(flux):
    os.kill(int((flux.folder / "gate.pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize("blind", [False, True])
def test_a_cancelled_job_is_left_with_no_r(flux, blind):
    job = offered(flux, blind=blind)
    flux(f"flux cancel {job}")
    open_gate(flux)
    eventually(lambda: not has_r(flux, job))
    flux(f"flux run -N2 {QUICK}")


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("command", ["flux job urgency {} hold", "flux queue stop --all"])
def test_an_offer_stands_through_a_hold_or_a_stop_and_keeps_its_r(flux, command, blind):
    job = offered(flux, blind=blind)
    flux(command.format(job))
    open_gate(flux)
    flux(f"flux job status {job}")
    eventually(lambda: not flux.graph().jobs)
    assert has_r(flux, job)


@pytest.mark.parametrize("command", ["true", "flux job urgency {} hold", "flux queue stop --all"])
def test_an_offer_that_a_drain_spoils_is_left_with_no_r(flux, command):
    job = offered(flux)
    flux(command.format(job))
    flux("flux resource drain 1")
    eventually(lambda: 1 not in flux.graph().up)
    open_gate(flux)
    eventually(lambda: not has_r(flux, job))
    flux("flux queue idle" if command != "true" else command)
    for again in ("resource undrain 1", "queue start --all", f"job urgency {job} default"):
        flux.attempt(f"flux {again}")
    flux(f"flux job status {job}")


def test_a_job_whose_offer_is_made_again_keeps_the_new_r(flux):
    job = offered(flux, "-N1")
    flux("rgraph flux down elm0")
    open_gate(flux)
    flux(f"flux job status {job}")
    flux("rgraph flux up elm0")
    assert flux.r(job)["nodelist"] == ["elm1"]


def test_a_module_that_is_removed_takes_its_offer_with_it(flux):
    job = offered(flux)
    flux("flux module remove sched-rgraph")
    assert not has_r(flux, job)


def test_the_next_module_removes_what_a_killed_one_left(flux):
    job = offered(flux)
    kill_module(flux)
    eventually(lambda: "sched-rgraph" not in flux("flux module list"))
    flux(f"flux job urgency {job} hold")
    assert has_r(flux, job)
    flux("rgraph flux load")
    eventually(lambda: not has_r(flux, job))
    flux(f"flux job urgency {job} default")
    flux(f"flux job status {job}")


def test_a_load_copes_with_many_waiting_jobs(flux):
    flux("flux queue stop --all")
    last = flux.submit(f"--cc=1-700 {QUICK}").split()[-1]
    flux(f"flux kvs put {flux(f'flux job id --to=kvs {last}')}.R={{}}")
    flux("rgraph flux load")
    eventually(lambda: not has_r(flux, last))


def test_a_lost_broker_takes_the_r_of_an_offer_that_needed_it(tmp_path):
    with start(tmp_path, {}, hosts="elm[0-1]") as flux:
        job = offered(flux)
        os.kill(int(flux("flux exec -r 1 flux getattr broker.pid")), signal.SIGKILL)
        eventually(lambda: 1 not in flux.graph().ranks)
        open_gate(flux)
        flux.wait(job, "clean")
        assert flux.field(job, "exception.note").startswith("impossible")
        assert not has_r(flux, job)


def test_a_job_whose_offer_was_withdrawn_runs_after_a_restart(tmp_path):
    with instance(tmp_path) as flux:
        job = offered(flux)
        flux("flux resource drain 1")
        eventually(lambda: 1 not in flux.graph().up)
        open_gate(flux)
        flux("flux shutdown --quiet")
    with instance(tmp_path) as flux:
        flux("rgraph flux load")
        flux("flux resource undrain 1")
        flux(f"flux job status {job}")


def test_a_restart_with_a_leftover_r_costs_only_that_job(tmp_path):
    with instance(tmp_path, "broker.module-nopanic=1") as flux:
        job = offered(flux)
        kill_module(flux)
        eventually(lambda: "sched-rgraph" not in flux("flux module list"))
        other = flux.submit(QUICK)
        flux("flux shutdown --quiet")
    with instance(tmp_path) as flux:
        eventually(lambda: "already allocated" in flux("flux dmesg"))  # under Flux's own scheduler
        flux("rgraph flux load")
        flux(f"flux job status {other}")
        flux.wait(job, "clean")
        assert flux.field(job, "exception.note").endswith("submit it again")
        assert flux("rgraph flux audit") == "the scheduler agrees with Flux"
