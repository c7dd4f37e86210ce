"""What a guest of a real Flux instance is told under `access.private-mode`."""

import errno
import json
import os
import shutil
from base64 import b64encode

import pytest
from support.flux_instance import eventually, start

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="`flux` is not on PATH")

GUEST = os.getuid() + 1
OWNER_ROLE, USER_ROLE, ADMIN_ROLE = 1, 2, 8
WAITS = "busy: it waits for resources, or for its turn"


def config(is_private):
    return {
        "access": {"allow-guest-user": True, "private-mode": is_private},
        "resource": {"noverify": True, "config": [{"hosts": "elm0", "cores": "0-1"}]},
    }


@pytest.fixture(scope="module")
def flux(tmp_path_factory):
    with start(tmp_path_factory.mktemp("flux"), config(True), hosts="elm0") as flux:
        flux("rgraph flux load")
        yield flux


@pytest.fixture(scope="module")
def guest(flux):
    return flux.as_user(GUEST, USER_ROLE)


@pytest.fixture(scope="module")
def other(flux):
    job = flux.submit("-N1 -t 1h sleep inf")
    flux.wait(job, "start")
    return job


@pytest.fixture(scope="module")
def own(flux, other):
    """The guest's job. An owner may submit one for another user, with the signature `none`."""
    header = f"version\0i1\0userid\0i{GUEST}\0mechanism\0snone\0"
    parts = (header, flux("flux submit --dry-run -N1 -t 1m true"))
    signed = ".".join([*(b64encode(part.encode()).decode() for part in parts), "none"])
    job = flux.as_user(GUEST, OWNER_ROLE)("flux job submit --flags=signed", signed)
    return job.replace("ƒ", "f")


def notes(guest, job):
    script = f"""if True:
        import json, flux, flux.job
        job = flux.job.job_list_id(flux.Flux(), flux.job.JobID("{job}"), ["annotations"])
        print(json.dumps(job.get()["job"].get("annotations", {{}}).get("sched")))
    """
    return json.loads(guest("flux python -", script))


def test_a_guest_is_told_of_their_own_job_and_no_other(flux, guest, own, other):
    for _ in ("as it ran", "reloaded"):
        assert eventually(lambda: notes(guest, own)) == {"reason_pending": WAITS}
        assert guest(f"rgraph flux explain {own}") == WAITS
        assert other not in guest(f"rgraph flux explain --json {own}")
        known, unknown = (guest.attempt(f"rgraph flux explain {job}") for job in (other, "f2"))
        assert (known.returncode, known.stdout) == (1, "")
        assert known.stderr.replace(other, "f2") == unknown.stderr
        flux("rgraph flux load")


def test_the_owner_and_admins_are_told_everything(flux, own, other):
    for user in (flux, flux.as_user(GUEST + 1, USER_ROLE | ADMIN_ROLE)):
        assert f"job {other} is in the way" in eventually(
            lambda user=user: user.attempt(f"rgraph flux explain {own}").stdout
        )


def test_no_other_service_answers_a_guest(guest):
    topics = [f"sched-rgraph.{name}" for name in ("dump", "down", "up", "stats-get")]
    topics += ["sched-rgraph.config-reload", "sched.resource-status", "feasibility.check"]
    script = f"""if True:
        import flux
        for topic in {topics}:
            try:
                flux.Flux().rpc(topic, {{}}).get()
            except OSError as error:
                print(error.errno)
    """
    assert guest("flux python -", script).split() == [str(errno.EPERM)] * len(topics)


def test_the_mode_follows_a_reload_of_the_configuration(flux, guest, own, other):
    flux("flux config load", json.dumps(config(False)))
    assert guest(f"rgraph flux explain {other}") == "running: it holds elm0 (ranks 0)"
    eventually(lambda: other in str(notes(guest, own)))
    flux("flux config load", json.dumps(config(True)))
    assert guest.attempt(f"rgraph flux explain {other}").returncode == 1
    assert notes(guest, own) == {"reason_pending": WAITS}
