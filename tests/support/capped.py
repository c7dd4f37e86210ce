"""Runs Python in a process of its own, under caps on memory and CPU time."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import rgraph

_REPORT = """
import io, json, sys
import rgraph
from rgraph import *
try:
    exec(sys.argv[1])
except RGraphError as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


def run(*arguments, input=b"", megabytes=500, seconds=10):
    """Run the interpreter with these arguments. It can import rgraph and the tests' helpers."""
    # AddressSanitizer reserves terabytes of addresses, and is several times slower.
    is_sanitized = "ASAN_OPTIONS" in os.environ

    settings = {"OPENBLAS_NUM_THREADS": "1"}
    if is_sanitized:
        seconds *= 10
        settings["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"] + ":hard_rss_limit_mb=4096"

    def cap():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if sys.platform == "linux" and not is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

    path = os.pathsep.join(map(str, (Path(rgraph.__file__).parents[1], Path(__file__).parents[1])))
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=input,
        capture_output=True,
        env=os.environ | settings | {"PYTHONPATH": path},
        preexec_fn=cap,
        timeout=60 * seconds,
    )


def output(code, **caps):
    """What some code prints, if it succeeds. It has io, json, rgraph and rgraph's names."""
    done = run("-c", _REPORT, dedent(code), **caps)
    assert done.returncode == 0, (done.returncode, done.stderr.decode()[-2000:])
    return done.stdout.decode().strip()


def refusal(code, **caps):
    """The RGraphError that some code must end in, as "FormatError: ..." on one short line."""
    done = run("-c", _REPORT, dedent(code), **caps)
    message = done.stderr.decode().strip()
    assert (done.returncode, message.count("\n")) == (1, 0), (done.returncode, message[-2000:])
    assert 0 < len(message) < 500
    return message
