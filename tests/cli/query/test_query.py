import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support import ROOT
from support.capped import run
from support.documents import r_document
from support.querying import RULE, jobspec_of, query, results, slot, write

import rgraph

QUERY = [sys.executable, "-m", "rgraph", "query"]
ALLOCATED = ["INFO: RESOURCES=ALLOCATED", "INFO: SCHEDULED AT=Now", RULE]


def jobspec(cores, duration):
    node = {"type": "node", "count": 1, "with": [slot({"type": "core", "count": cores})]}
    return json.dumps(jobspec_of(node, duration=duration))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(rgraph.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    Path("R").write_text(json.dumps(r_document(properties={"a": "0-1", "+b": "0"}, expiration=5)))
    Path("job.json").write_text(jobspec(2, 10.5))


def start(*flags):
    """A shell's background job ignores SIGINT, and so would its children."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen([*QUERY, *flags], **pipes, text=True, preexec_fn=heed)


def ask(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def test_reservations_and_explanations():
    commands = (
        "m allocate_orelse_reserve node=3\nm allocate node\nm allocate_orelse_reserve job.json\n"
        "cancel 2\nm allocate_orelse_reserve both.json\nexplain node=2\nwhy gpu=9\n"
    )
    Path("both.json").write_text(jobspec(1, 60).replace('"count": 1', '"count": 2', 1))
    status, out, err = query(commands, "-L", "R", "-P", "lonodex", "-F", "rv1_nosched")
    assert (status, err) == (0, [])
    assert out[1:4] == [
        "INFO: No matching resources found",
        "INFO: Unsatisfiable request",
        "INFO: JOBID=1",
    ]
    times = json.loads(out[-8])["execution"]
    assert (times["starttime"], times["expiration"]) == (11, 71)
    assert out[-6:-3] == ["INFO: JOBID=4", "INFO: RESOURCES=RESERVED", "INFO: SCHEDULED AT=11"]
    assert out[-2] == (
        "busy: needs 2 free nodes and there is 1; the policy takes only idle nodes; "
        "job 3 and reservation 4 (from 11) are in the way"
    )
    assert out[-1].startswith("impossible: needs 9 gpus")


def test_simple_output_and_job_ids():
    commands = "match allocate job.json\nm allocate node=3\nmatch allocate node\n"
    status, out, err = query(commands, "-L", "R", "-f", "rv1exec", "-P", "low", "-S", "CA", "-d")
    assert (status, err) == (0, [])
    assert out[:13] == [
        "      ---------core0[1:x]",
        "      ---------core1[1:x]",
        "      ------elm0[1:s]",
        "      ---cluster0[1:s]",
        *(RULE, "INFO: JOBID=1", *ALLOCATED),
        *(RULE, "INFO: No matching resources found", "INFO: JOBID=2", RULE),
    ]
    assert out[-7:] == [
        "      ------elm1[1:x]",
        "      ---cluster0[1:s]",
        *(RULE, "INFO: JOBID=3", *ALLOCATED),
    ]


def test_rv1_nosched_rounds_durations_up_and_ends_with_the_graph():
    commands = "match allocate job.json\ncancel 1\nmatch allocate node=2\nquit\nmatch allocate core"
    flags = ["--load-file=R", "--match-format=rv1_nosched", "--prune-filters=ALL:core", "-t", "out"]
    assert query(commands, *flags) == (0, [], [])
    assert [line for line in Path("out").read_text().splitlines() if line[0] == "{"] == [
        '{"version": 1, "execution": {"R_lite": [{"rank": "1", "children": {"core": "2-3"}}], '
        '"nodelist": ["elm1"], "properties": {"a": "1"}, "starttime": 0, "expiration": 11}}',
        '{"version": 1, "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0-3"}}], '
        '"nodelist": ["elm[0-1]"], "properties": {"a": "0-1"}, "starttime": 0, '
        '"expiration": 3153600000}}',
    ]


def test_status_is_each_vertexs_own():
    commands = """
        set-status /cluster0/elm0 down
        get-status /cluster0/elm0
        get-status /cluster0/elm0/core0
        get-status /cluster0/elm9
        match allocate node=2
        set-status /cluster0/elm0 up
        get-status /cluster0/elm0"""
    _, out, err = query(commands, "-L", "R")
    assert [line for line in out if line != RULE] + err == [
        "/cluster0/elm0 is down",
        "/cluster0/elm0/core0 is up",
        "Could not find path /cluster0/elm9 in resource graph.",
        "INFO: No matching resources found",
        "INFO: JOBID=1",
        "/cluster0/elm0 is up",
    ]


def test_job_ids_carry_on_from_a_snapshot():
    graph = rgraph.generate("node/core=2")
    graph.allocate("core", job=7)
    graph.save("snapshot")
    _, out, err = query("match allocate core\ncancel 7", "-L", "snapshot")
    assert "INFO: JOBID=8" in out
    assert err == []


def test_the_built_in_cluster_has_gpus():
    _, out, _ = query("match allocate [core=8;gpu]\r\nhelp\r\n", "-F", "rv1_nosched")
    assert "gpu" in json.loads(out[0])["execution"]["R_lite"][0]["children"]
    assert any(line.startswith("INFO: set-status (t) -- ") for line in out)


def test_a_stream_builds_the_graph_and_keeps_its_nodes_down():
    stream = ROOT / "tests" / "data" / "acquire" / "last-rank-offline.jsonl"
    commands = "set-status /cluster0/fluke103 up\nm allocate node=86\nm allocate node=85\n"
    _, out, err = query(commands, "--acquire", stream, "-F", "rv1_nosched")
    assert err == ["ERROR: set-status: /cluster0/fluke103 stays down until acquire reports it up"]
    assert "No matching" in out[1]
    assert json.loads(out[4])["execution"]["R_lite"][0]["rank"].endswith(",96-99")


def test_each_error_is_one_line_and_uses_no_job_id():
    Path("long.json").write_text(jobspec(1, 4e9))
    Path("bad.yaml").write_text("version: [")
    mistakes = {
        "frobnicate": "unknown command",
        "match": "usage",
        "quit now": "usage",
        "match sideways node": "sideways",
        "match allocate missing.yaml": "missing.yaml",
        "match allocate bad.yaml": "bad.yaml",
        "match allocate long.json": "duration",
        "match allocate node=": "node=",
        "match allocate \0[": "match",
        "cancel x": "'x'",
        "cancel " + "9" * 5000: "not a job id",
        "cancel 7": "7",
        "set-status /cluster0 sideways": "sideways",
    }
    status, out, err = query("\n".join([*mistakes, "# a comment", "m allocate core"]), "-L", "R")
    assert status == 0
    assert "INFO: JOBID=1" in out
    for line, cause in zip(err, mistakes.values(), strict=True):
        assert line.startswith("ERROR: ")
        assert cause in line


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-L", "missing"], "missing"),
        (["-L", "R", "-f", "jgf"], "graph"),
        (["-P", "best"], "best"),
        (["-P", "policy"], "policy"),
        (["-S", "nope"], "nope"),
        (["-S", "PA"], "power"),
        (["-o", "no/such/folder"], "no/such"),
        (["-t", "no/such/folder"], "no/such/folder"),
        (["--acquire", "stream"], "stream:3: down"),
        (["--acquire", "cut"], "cut:2:7: bad JSON"),
        (["--acquire", "empty"], "empty: it is empty"),
        (["--acquire", "list"], "list: expected one message on each line"),
        (["--acquire", "indented"], "indented: expected one message on each line"),
    ],
)
def test_a_bad_flag_is_one_line_and_a_failure(flags, cause):
    Path("stream").write_text('{}\n\n{"down": 4}\n')
    Path("cut").write_text('{}\n{"up":')
    Path("empty").touch()
    Path("indented").write_text('{\n  "up": "0"\n}\n')
    Path("list").write_text("[\n{}\n]")
    status, out, (line,) = query("", *flags)
    assert (status, out) == (1, [])
    assert cause in line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", " \n\n"])
def test_a_script_reads_the_same_however_it_was_saved(encoding, newline):
    lines = ["set-property 0 site=Zürich", *["# é"] * 20_000, "get-property 0"]
    assert query(newline.join(lines).encode(encoding)) == (0, ["site=Zürich"], [])


def test_a_script_that_is_cut_inside_a_character_is_refused():
    status, _, errors = query("list\nlist".encode("utf-16")[:-1])
    assert (status, errors) == (1, ["rgraph: standard input: not utf-16 text"])


def test_a_list_of_types_may_have_spaces():
    machine = ROOT / "tests/data/formats/hwloc-2.xml"
    _, out, _ = query("get-status /cluster0/*/*", "-L", machine, "-W", "node, gpu")
    assert out == ["/cluster0/elm07/gpu0 is up"]


def test_the_version_is_shown():
    assert run("-m", "rgraph", "--version").stdout.decode() == f"rgraph {rgraph.__version__}\n"


def test_answers_arrive_at_once_and_an_edited_jobspec_is_read_again():
    with start("-L", "R", "-F", "rv1_nosched") as process:
        assert '"expiration": 11}' in ask(process, "match allocate job.json")
        for _ in range(5):
            process.stdout.readline()
        Path("job.json").write_text(jobspec(1, 7))
        assert '"expiration": 7}' in ask(process, "match allocate job.json")


def test_an_interrupt_is_quiet():
    with start() as process:
        ask(process, "get-status /cluster0")
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "")


def test_a_closed_pipe_is_quiet():
    with start() as process:
        process.stdout.close()
        print("get-status /cluster0", file=process.stdin, flush=True)
        assert (process.wait(60), process.stderr.read()) == (141, "")


@pytest.mark.parametrize("format", ["snapshot", "graphml"])
def test_a_saved_graph_keeps_its_expiration(tmp_path, format):
    graph = rgraph.generate("node/core")
    graph.expiration = 60
    graph.save(path := tmp_path / "graph", format=format)
    job = write(tmp_path / "job.json", jobspec_of(slot({"type": "core", "count": 1}), duration=61))
    assert "No matching resources found" in results(f"match allocate {job}", "-L", path)
    written = results("match allocate core", "-L", path, "-F", "rv1_nosched")[0]
    assert json.loads(written)["execution"]["expiration"] == 60
    _, _, errors = query(f"update allocate rv1exec {job} 1 0 61", "-L", path)
    assert errors == ["ERROR: update: 61 seconds from 0 is not within 0 to 60"]


@pytest.mark.parametrize("now", [0, 4e9])
def test_a_snapshot_that_never_expires_is_not_given_an_end(tmp_path, now):
    graph = rgraph.generate("node/core")
    graph.now = now
    graph.save(path := tmp_path / "graph")
    flags = "-L", path, "-o", tmp_path / "out", "-g", "graphml"
    assert "RESOURCES=ALLOCATED" in results("match allocate core", *flags)
    assert rgraph.load(tmp_path / "out.graphml").expiration is None


def test_a_snapshot_keeps_the_ids_of_its_windows(tmp_path):
    graph = rgraph.generate("node=3/core")
    graph.downtime("node2", 0, None, job=1)
    graph.save(path := tmp_path / "graph")
    assert {"node1[1:x]", "JOBID=2"} <= {*results("match allocate node", "-L", path)}
