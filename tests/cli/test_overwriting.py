"""No command writes to a file that it reads, and none that fails has spoilt an old output."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.querying import jobspec_of, query, slot, write

import rgraph
from rgraph._cli import main

EXAMPLES = ROOT / "examples"
REFUSAL = "is the same file as"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = rgraph.generate("node=2/core=4")
    write("R", graph.to_r())
    write("held", graph.allocate("node", job=1).to_r())
    graph.save("graph")
    write("job", jobspec_of(slot({"type": "core", "count": 1})))
    write("stream", {"resources": graph.to_r(), "up": "0-1"})
    write("types", [{"name": "small", "resources": {"core": 4}}])
    write("state", {"version": 1})
    Path("script").write_text("list\n")
    Path("flux.toml").write_text('[resource]\npath = "R"\n')
    shutil.copy(EXAMPLES / "small.swf", "trace")
    shutil.copy(EXAMPLES / "kubernetes" / "job.yaml", "workload")
    shutil.copy(EXAMPLES / "kubernetes" / "cluster.yaml", "dump")


def run(words, **streams):
    command = [sys.executable, "-m", "rgraph", *words.split()]
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, text=True, check=False, **(defaults | streams))


WRITERS = [
    ("graph", "show graph --html out.dot"),
    ("stream", "show --acquire stream --html out.dot"),
    ("graph", "convert graph out.dot"),
    ("R", "convert flux.toml out.dot"),
    ("graph", "query -L graph -t out.dot"),
    ("graph", "query -L graph -o out"),
    ("stream", "query --acquire stream -t out.dot"),
    ("trace", "replay trace --plot out.svg"),
    ("graph", "replay trace -L graph --plot out.svg"),
]


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("input", "words"), WRITERS)
def test_an_output_that_is_an_input_by_another_name(capfd, link, input, words):
    if "--plot" in words:
        pytest.importorskip("matplotlib")
    before = Path(input).read_bytes()
    for name in "out.dot", "out.svg":
        link(input, name)
    assert main(words.split()) == 1
    assert REFUSAL in capfd.readouterr().err
    assert Path(input).read_bytes() == Path("out.dot").read_bytes() == before


@pytest.mark.parametrize(
    ("input", "words"),
    [
        ("graph", "convert - ./graph -t jgf"),
        ("graph", "show - --html graph"),
        ("script", "query -t script"),
    ],
)
def test_an_output_that_is_standard_input(input, words):
    before = Path(input).read_bytes()
    with open(input) as stdin:
        assert f"{REFUSAL} standard input" in run(words, stdin=stdin).stderr
    assert Path(input).read_bytes() == before


@pytest.mark.parametrize(
    ("input", "words", "status"),
    [
        ("graph", "show graph", 1),
        ("graph", "convert graph - -t r", 1),
        ("graph", "diff R graph", 2),
        ("graph", "query -L graph", 1),
        ("trace", "replay trace", 1),
        ("state", "plan types --graph graph --state state", 1),
        ("dump", "kubernetes place workload --dump dump --levels kubernetes.io/hostname", 2),
    ],
)
def test_standard_output_that_is_appended_to_an_input(input, words, status):
    before = Path(input).read_bytes()
    with open(input, "a") as stdout:
        done = run(words, stdout=stdout)
    assert (done.returncode, Path(input).read_bytes()) == (status, before)
    assert f"standard output {REFUSAL}" in done.stderr


@pytest.mark.parametrize("flags", [("-t", "out.dot"), ("-o", "out")])
@pytest.mark.parametrize(
    ("input", "command"),
    [
        ("job", "match allocate job"),
        ("job", "multi-match allocate node=9 job"),
        ("job", "explain job"),
        ("job", "cat job"),
        ("R", "attach R"),
        ("held", "partial-cancel 1 rv1exec held"),
        ("held", "update allocate rv1exec held 2 0 10"),
    ],
)
def test_an_output_that_a_command_at_the_prompt_reads(flags, input, command):
    before = Path(input).read_bytes()
    os.symlink(input, "out.dot")
    status, _, errors = query(command, "-L", "graph", *flags)
    assert (status, Path(input).read_bytes()) == (1, before)
    assert REFUSAL in errors[-1]


def test_two_outputs_that_are_one_file():
    assert query("", "-t", "./out.dot", "-o", "out")[0] == 1
    assert not Path("out.dot").exists()


@pytest.mark.parametrize(
    ("script", "flags"),
    [(b"list\n", ["-o", "missing/out"]), ("list\n".encode("utf-16") + b"\0\xd8a\0", [])],
)
def test_a_query_that_fails_leaves_the_old_results(script, flags):
    Path("results").write_text("old")
    before = sorted(os.listdir())
    assert query(script, "-t", "results", *flags)[0] == 1
    assert (Path("results").read_text(), sorted(os.listdir())) == ("old", before)
    assert query("get-status 0", "-L", "graph", "-t", "results")[0] == 0
    assert Path("results").read_text() == "/cluster0/node0 is up\n"


def test_a_log_that_is_standard_output_is_added_to():
    Path("log").write_text("old\n")
    with open("log", "a") as stdout:
        assert run("convert R /dev/stdout -t r", stdout=stdout).returncode == 0
    old, new = Path("log").read_text().splitlines()
    assert (old, json.loads(new)["version"]) == ("old", 1)


@pytest.mark.parametrize("spelling", ["graph/", "graph/.", "missing/../graph", "R/../graph"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_spelling_that_the_system_refuses_replaces_nothing(spelling, linked):
    before = Path("graph").read_bytes()
    os.symlink(spelling, "out.dot")
    name = "out.dot" if linked else spelling
    assert run(f"convert graph {name} -t jgf").stderr.startswith(f"rgraph: {name}: No")
    assert query("", "-L", "graph", *(("-o", "out") if linked else ("-t", name)))[0] == 1
    with pytest.raises((FileNotFoundError, NotADirectoryError)):
        rgraph.Graph().save(name)
    assert Path("graph").read_bytes() == before


def test_a_link_to_a_file_that_is_not_there_yet_is_followed():
    os.mkdir("folder")
    os.symlink("../new", "folder/link")
    assert main(["convert", "R", "folder/link", "-t", "r"]) == 0
    assert rgraph.load("new").count("core") == 8


def test_a_log_that_is_standard_error_is_added_to():
    Path("log").write_text("old\n")
    with open("log", "a") as stderr:
        for name in "/dev/stderr", "log":
            assert run(f"convert R {name} -t r", stderr=stderr).returncode == 0
    old, first, second = Path("log").read_text().splitlines()
    assert (old, json.loads(first)["version"], second) == ("old", 1, first)


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_a_log_that_is_an_open_descriptor_is_added_to(folder):
    with open("log", "wb", buffering=0) as log:
        log.write(b"old\n")
        os.symlink(name := f"{folder}/{log.fileno()}", "out.dot")
        assert query("get-status 0", "-L", "graph", "-t", name)[0] == 0
        assert query("", "-L", "graph", "-o", "out")[0] == 0
        assert main(["convert", "R", name, "-t", "r"]) == 0
        assert main(["plan", "types", "--graph", "graph", "--state", name]) != 0
        log.write(b"end\n")
    old, status, dot, *_, r, end = Path("log").read_text().splitlines()
    assert (old, status, end) == ("old", "/cluster0/node0 is up", "end")
    assert ("digraph" in dot, json.loads(r)["version"]) == (True, 1)


@pytest.mark.parametrize(
    ("input", "script"),
    [
        ("job", "match allocate job\n"),
        ("job", "help\nunknown\ncat job\n"),
        ("R", "help\nunknown\nattach flux.toml\n"),
    ],
)
@pytest.mark.parametrize("flags", ["", "-t /dev/fd/{}"])
def test_a_query_that_is_appended_to_a_file_that_it_comes_to_read(input, script, flags):
    before = Path(input).read_bytes()
    Path("script").write_text(f"get-status 0\n{script}")
    with open("script") as stdin, open(input, "a") as out:
        streams = {"pass_fds": [out.fileno()]} if flags else {"stdout": out}
        done = run(f"query -L graph {flags.format(out.fileno())}", stdin=stdin, **streams)
    assert (done.returncode, Path(input).read_bytes()) == (1, before)
    assert REFUSAL in done.stderr


def test_a_query_that_is_appended_to_a_log():
    Path("log").write_text("old\n")
    Path("script").write_text("get-status 0\n")
    with open("script") as stdin, open("log", "a") as stdout:
        assert run("query -L graph", stdin=stdin, stdout=stdout).returncode == 0
    assert Path("log").read_text() == "old\n/cluster0/node0 is up\n"


@pytest.mark.parametrize(
    ("call", "code"), [("open", errno.EACCES), ("replace", errno.EPERM), ("replace", errno.EBUSY)]
)
def test_a_writable_file_that_cannot_be_replaced_is_overwritten(monkeypatch, call, code):
    """The refusals are made up, since no folder refuses root."""
    real = getattr(os, call)

    def refuse_drafts(path, *args, **options):
        if str(path).endswith(".tmp"):
            raise OSError(code, os.strerror(code), path)
        return real(path, *args, **options)

    Path("results").write_text(old := "old\n" * 1000)
    before = sorted(os.listdir())
    monkeypatch.setattr(os, call, refuse_drafts)
    with pytest.raises(OSError, match="results"):
        rgraph.Graph().save("results")
    assert query("cat results", "-t", "results")[0] == 1
    assert Path("results").read_text() == old
    assert query("get-status 0", "-L", "graph", "-t", "results")[0] == 0
    assert Path("results").read_text() == "/cluster0/node0 is up\n"
    assert main(["convert", "R", "results", "-t", "r"]) == 0
    assert (rgraph.load("results").count("core"), sorted(os.listdir())) == (8, before)
