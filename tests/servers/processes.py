"""Servers as child processes of the tests, on free loopback ports."""

import os
import random
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[2] / ".servers" / "bin"
PATIENCE = 180

# Has Linux kill the program when the tests end, even if they are killed and can't clean up.
TETHER = """
import ctypes, os, signal, sys
PR_SET_PDEATHSIG = 1
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""


def program(name):
    assert (PROGRAMS / name).exists(), f"{name} isn't installed: run make test-servers"
    return PROGRAMS / name


def run(name, *arguments):
    command = [program(name), *arguments]
    done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def free_ports(count):
    """Below those given to outgoing connections, which could take one during a restart."""
    ports = set()
    while len(ports) < count:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20_000, 32_000)))
            ports.add(probe.getsockname()[1])
    return list(ports)


def eventually(condition):
    """Its first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up after {PATIENCE} s"
        time.sleep(0.1)
    return result


class Daemon:
    """A server with an empty environment, so that only its flags configure it."""

    def __init__(self, folder, name, flags, is_ready):
        self.command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
        self.log = folder / f"{name}.log"
        self.is_ready = is_ready
        self.process = None

    def start(self):
        tethered = [sys.executable, "-c", TETHER, str(os.getpid()), *self.command]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                tethered, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(self._is_up)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return self.is_ready()
