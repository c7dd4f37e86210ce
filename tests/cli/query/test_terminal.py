"""Drives `rgraph query` through a pseudo-terminal, and `ls`, `tree` and `help` through a pipe."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

import rgraph

QUERY = [sys.executable, "-m", "rgraph", "query", "-P", "lonode"]
ENVIRONMENT = {"PYTHONPATH": str(Path(rgraph.__file__).parents[1]), "TERM": "xterm"}
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"
ESCAPES = re.compile(rb"\x1b\[[0-9;?]*[ -/]*[A-Za-z]|\r")
PATIENCE = 60


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.received, self.position = descriptor, b"", 0

    def type(self, keys, until):
        """What is shown from now until some text appears."""
        os.write(self.descriptor, keys.encode())
        while until not in (shown := self.unread()):
            ready = select.select([self.descriptor], [], [], PATIENCE)[0]
            assert ready, f"waited for {until!r} after {shown!r}"
            self.received += os.read(self.descriptor, 1 << 16)
        shown = shown[: shown.index(until) + len(until)]
        self.position += len(shown)
        return shown

    def unread(self):
        return ESCAPES.sub(b"", self.received).decode(errors="replace")[self.position :]

    def enter(self, keys, until):
        return self.type(keys + "\r", until) + self.type("", "rgraph>")


@contextmanager
def repl(folder, state):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    settings = ENVIRONMENT | {"XDG_STATE_HOME": str(state), "PROMPT_TOOLKIT_NO_CPR": "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(QUERY, cwd=folder, env=os.environ | settings, **streams) as process:
        try:
            terminal = Terminal(ours)
            terminal.type("", "rgraph>")
            yield terminal
            terminal.type(CTRL_D, "\n")
            assert process.wait(PATIENCE) == 0
            assert b"Traceback" not in terminal.received
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal")
    (folder / "notes.yaml").write_text("a line of the file\n")
    # The history's folder would lie under a file, so it can't be written.
    with repl(folder, folder / "notes.yaml") as terminal:
        yield terminal


def test_commands_paths_and_fixed_arguments_are_completed(terminal):
    terminal.type("set-st\t", "atus")
    terminal.type("/clu\t", "ster0/")
    terminal.type("rack3/node31/mem\t", "ory0")
    terminal.type("d\t", "own")
    terminal.enter("", "memory0 down")
    assert "down (admin)" in terminal.enter("ls node31", "(512 GB)")


def test_hosts_are_offered_and_short_paths_grow(terminal):
    assert "node20" in terminal.type("get-status node2\t", "node21")
    terminal.type("9/socket1/gpu3\t", "/cluster0/")
    terminal.enter("", "/cluster0/rack3/node29/socket1/gpu3 is up")


def test_jobs_and_files_are_completed(terminal):
    job = re.search(r"JOBID=(\d+)", terminal.enter("match allocate node", "ALLOCATED"))[1]
    terminal.type("info \t", job)
    terminal.enter("", f"{job}, ALLOCATED")
    terminal.type("cat no\t", "tes.yaml")
    terminal.enter("", "a line of the file")


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("mtach allocate node", "match"),
        ("match alocate node", "allocate"),
        ("help explian", "explain"),
        ("get-status nod17", "node17"),
        ("get-status rack2", "/cluster0/rack2"),
        ("get-status /cluster0/rack0/node17/soket1", "/cluster0/rack2/node17/socket1"),
        ("tree /clustr0/rak1", "/cluster0/rack1"),
    ],
)
def test_a_typo_gets_a_suggestion(terminal, typo, meant):
    assert f"Did you mean {meant}?" in terminal.enter(typo, "Did you mean")


def test_what_is_right_gets_no_suggestion(terminal):
    assert "Did you" not in terminal.enter("ls -a rack1", "node[8-15]")


def test_a_refusal_is_explained(terminal):
    assert "impossible: needs 33 nodes" in terminal.enter("match allocate node=33", "No matching")


def test_help_has_examples(terminal):
    assert "match allocate node=2/gpu=4" in terminal.enter("help", "For example")


def test_ctrl_c_clears_the_line(terminal):
    terminal.type("nonsense", "nonsense")
    terminal.type(CTRL_C, "\n")
    terminal.type("", "rgraph>")
    assert "ERROR" not in terminal.enter("get-status 5", "node5 is up")


def test_history_outlives_a_run(tmp_path):
    with repl(tmp_path, tmp_path / "state") as terminal:
        terminal.enter("get-status node7", "node7 is up")
    with repl(tmp_path, tmp_path / "state") as terminal:
        terminal.type(UP, "get-status node7")
        terminal.enter("", "node7 is up")


PIPED = """\
/cluster0
├─ rack[0,2-3]  x3  1 outage inside
└─ rack1  down (admin)
/cluster0/rack0/node0  job 1
├─ socket0  job 1
│  ├─ core[0-3]  job 1
│  ├─ core[4-15]
│  ├─ gpu0  job 1
│  └─ gpu1
├─ socket1
│  ├─ core[16-31]
│  ├─ gpu2
│  └─ gpu3  down (admin)
└─ memory0 (512 GB)  job 1  448 GB free
/cluster0/rack1  down (admin)
node[8-9]  x2  down
└─ socket[0-1] memory0 (512 GB)
"""


def test_ls_tree_and_help_work_in_a_pipe():
    script = """
        match allocate [core=4;gpu;memory=64]
        set-status /cluster0/rack0/node0/socket1/gpu3 down
        set-status /cluster0/rack1 down
        ls
        tree node0
        ls node[8-9]
        ls nowhere
        help cancel
    """
    done = subprocess.run(
        QUERY, input=script, capture_output=True, encoding="utf-8", env=os.environ | ENVIRONMENT
    )
    drawn, _, described = done.stdout.rpartition("=\n")[2].partition("cancel JOBID")
    assert drawn == PIPED
    assert "For example:\n  cancel 1" in described
    assert done.stderr == "ERROR: ls: no host 'nowhere'\n"
