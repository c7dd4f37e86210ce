"""Runs `rgraph query` in this process, on real file descriptors."""

import io
import json
import os
from contextlib import ExitStack, redirect_stderr
from tempfile import TemporaryFile

from rgraph._cli import main

RULE = "INFO: ============================="


def query(commands, *flags):
    """The exit status, and the lines of stdout and of stderr."""
    with TemporaryFile() as stdin, TemporaryFile() as stdout:
        stdin.write(commands if isinstance(commands, bytes) else commands.encode())
        stdin.seek(0)
        with ExitStack() as stack:
            stderr = stack.enter_context(redirect_stderr(io.StringIO()))
            for descriptor, file in enumerate((stdin, stdout)):
                saved = os.dup(descriptor)
                stack.callback(os.close, saved)
                stack.callback(os.dup2, saved, descriptor)
                os.dup2(file.fileno(), descriptor)
            status = main(["query", *map(str, flags)])
        stdout.seek(0)
        return status, stdout.read().decode().splitlines(), stderr.getvalue().splitlines()


def results(commands, *flags):
    """What commands that make no error print, without indents, rules and `INFO: `."""
    status, out, err = query(commands, *flags)
    assert (status, err) == (0, [])
    return [line.lstrip(" -").removeprefix("INFO: ") for line in out if line != RULE]


def write(path, document):
    with open(path, "w") as file:
        json.dump(document, file)
    return path


def jobspec_of(*resources, duration=0):
    return {
        "version": 1,
        "resources": resources,
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": duration}},
    }


def slot(*members):
    return {"type": "slot", "count": 1, "label": "task", "with": members}
