"""A whole Flux instance on this host, for the live tests. Its brokers talk over Unix sockets."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import rgraph

PATIENCE = 60

# Ranks 3-7 are left. Flux reports a lost broker as down if the inventory was configured, and
# shrinks the instance if it was discovered.
DISCOVERED = {
    "resource": {"exclude": "0-2"},
    "ingest": {"validator": {"plugins": ["jobspec", "feasibility"]}},
}
HARDWARE = [
    {"hosts": "elm[0-7]", "cores": "0-3", "gpus": "0-1"},
    {"hosts": "elm[6-7]", "properties": ["big"]},
]
CONFIGURED = DISCOVERED | {"resource": {"exclude": "0-2", "noverify": True, "config": HARDWARE}}


class Flux:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment

    def attempt(self, line, stdin=None):
        return subprocess.run(
            shlex.split(line),
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=self.environment,
            timeout=PATIENCE,
        )

    def __call__(self, line, stdin=None):
        done = self.attempt(line, stdin)
        assert done.returncode == 0, f"{line}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def submit(self, arguments):
        return self(f"flux submit -o cpu-affinity=off {arguments}").replace("ƒ", "f")

    def wait(self, job, event):
        self(f"flux job wait-event --timeout={PATIENCE} {job} {event}")

    def field(self, job, name):
        return self(f"flux jobs --no-header --format={{{name}}} {job}")

    def r(self, job):
        return json.loads(self(f"flux job info {job} R"))["execution"]

    def graph(self):
        return rgraph.load(json.loads(self("rgraph flux dump")))

    def as_user(self, user, roles):
        """The same instance, as another user. These variables are Flux's own way to test that."""
        other = {"FLUX_HANDLE_USERID": str(user), "FLUX_HANDLE_ROLEMASK": hex(roles)}
        return Flux(self.folder, self.environment | other)

    def inside(self, job):
        """The instance that a batch job runs."""
        return Flux(
            self.folder, self.environment | {"FLUX_URI": self(f"flux uri --wait --local {job}")}
        )


def eventually(probe):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


@contextmanager
def start(folder, config, *attributes, hosts="elm[0-7]", python_path=None):
    """`attributes` are the broker's, as NAME=VALUE. With a `statedir`, it can be started again.

    `python_path` is the brokers' own, and not that of the commands.
    """
    (folder / "config.json").write_text(json.dumps(config))
    command = folder / "rgraph"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m rgraph "$@"\n')
    command.chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if name != "FLUX_URI"}
    environment["PATH"] = f"{folder}{os.pathsep}{environment['PATH']}"
    environment["PYTHONPATH"] = str(Path(rgraph.__file__).parents[1])
    options = [f"--test-size={len(rgraph.Hostlist(hosts))}", f"--test-hosts={hosts}"]
    options += ["--test-exit-mode=leader", "--config-path=config.json"]
    options += [f"--setattr={attribute}" for attribute in attributes]
    script = "echo $FLUX_URI; read line; flux cancel --all --quiet; flux housekeeping kill --all"
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(
            ["flux", "start", *options, "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=folder,
            env=environment | ({"PYTHONPATH": str(python_path)} if python_path else {}),
        ) as leader,
    ):
        try:
            uri = leader.stdout.readline().strip()
            assert uri, (folder / "log").read_text()
            yield Flux(folder, environment | {"FLUX_URI": uri})
        finally:
            leader.stdin.close()
            try:
                leader.wait(PATIENCE)
            finally:
                leader.kill()
