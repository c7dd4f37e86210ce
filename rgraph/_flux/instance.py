"""The Flux instance that this process is in, reached through the `flux` command."""

from __future__ import annotations

import errno
import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote as escape

from rgraph._documents.fields import as_positive, mismatch
from rgraph._errors import RGraphError
from rgraph._flux import MODULE
from rgraph._flux.options import Options

_HERE = Path(__file__).resolve().parent
_SERVICES = ("sched", "feasibility")
_FLUXION_GRAPH = "sched-fluxion-resource"  # provides neither, but is the one acquirer allowed
_DEEPEST = 2**31 - 1  # RFC 27
_IMPORT_TEST = "import sys, flux.scheduler; sys.path[:0] = sys.argv[1:]; import rgraph.queue"


class FluxError(RGraphError):
    """Flux is missing, or has refused something."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Instance:
    def __init__(self, relay: socket.socket, answers: BinaryIO) -> None:
        self._relay, self._answers = relay, answers

    def request(self, topic: str, payload: object = None) -> Any:
        line = b""
        with suppress(ConnectionError):
            self._relay.sendall(f"{json.dumps([topic, payload])}\n".encode())
            line = self._answers.readline()
        if not line:
            raise FluxError(f"`flux python` ended without answering {topic}")
        answer = json.loads(line)
        if "result" not in answer:
            raise FluxError(answer["error"], answer["errno"])
        return answer["result"]

    def ask(self, module: str, method: str, payload: object = None) -> Any:
        """A request to a scheduler, which may not be there."""
        try:
            return self.request(f"{module}.{method}", payload)
        except FluxError as error:
            if error.code != errno.ENOSYS:
                raise
        if module == MODULE:
            raise FluxError("rgraph is not this instance's scheduler: run `rgraph flux load`")
        raise FluxError(f"no scheduler that answers {module}.{method} is loaded")

    def load(self, options: Options, queue_depth: int | None) -> None:
        """Put rgraph in the place of the current scheduler, or else put that one back."""
        options.build()
        limit = "unlimited" if queue_depth is None else as_positive(queue_depth, "queue depth")
        if queue_depth is not None and queue_depth > _DEEPEST:
            raise mismatch("queue depth", f"at most {_DEEPEST}", queue_depth)
        old = self._schedulers()
        if (rank := _flux("getattr", "rank")) != "0":
            raise FluxError(f"a scheduler runs on rank 0, and this is rank {rank}: load it there")
        paths = _import_paths()
        try:
            _flux("python", "-c", _IMPORT_TEST, *paths)
        except FluxError as error:
            raise FluxError(
                "this needs flux-core 0.85 or later, and rgraph built for the version of Python "
                f"that `flux python` runs: {error}"
            ) from None
        path_arguments = [f"python-path={escape(path)}" for path in paths]
        arguments = [*path_arguments, *options.arguments(), f"queue-depth={limit}"]
        for module in old:
            _flux("module", "remove", module["name"])
        try:
            self._load(MODULE, str(_HERE / "module.py"), *arguments)
            self.request(f"{MODULE}.stats-get")  # it answers once the running jobs are replayed
        except FluxError as error:
            _flux("module", "remove", "--force", MODULE)
            for module in reversed(old):
                needed = path_arguments if module["name"] == MODULE else []
                self._load(module["name"], module["path"], *needed)
            back = " and ".join(module["name"] for module in old)
            back = back and f"; {back} is loaded again, without the arguments that it had"
            raise FluxError(f"{MODULE} did not start ({error}): see `flux dmesg`{back}") from None

    def _load(self, name: str, path: str, *arguments: str) -> None:
        _flux("module", "load", f"--name={name}", path, *arguments)

    def _schedulers(self) -> list[dict[str, Any]]:
        """The modules to remove, each before those that it depends on."""
        modules = self.request("module.list")["mods"]
        found = [m for service in _SERVICES for m in modules if service in m["services"]]
        found += [m for m in modules if m["name"] == _FLUXION_GRAPH]
        return list({module["name"]: module for module in found}.values())


@contextmanager
def connect() -> Iterator[Instance]:
    command = [_program(), "python", "-P", str(_HERE / "relay.py")]
    ours, theirs = socket.socketpair()
    end = theirs.fileno()
    with ours, theirs, subprocess.Popen(command, stdin=end, stdout=end) as relay:
        theirs.close()
        try:
            with ours.makefile("rb") as answers:
                yield Instance(ours, answers)
        finally:
            relay.kill()


def _flux(*arguments: str) -> str:
    done = subprocess.run([_program(), *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise FluxError(done.stderr.strip().rpartition("\n")[2] or f"flux {arguments[0]} failed")
    return done.stdout.strip()


def _program() -> str:
    if (path := shutil.which("flux")) is None:
        raise FluxError("the command `flux` is not on PATH")
    return path


def _import_paths() -> list[str]:
    """Where this Python finds rgraph and what it needs, for Flux's Python to look first."""
    packages = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    return list(dict.fromkeys([str(_HERE.parents[1]), *packages]))
