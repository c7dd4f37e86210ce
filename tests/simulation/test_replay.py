import gzip
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT

import rgraph
from rgraph._cli import main
from rgraph.queue import Queue
from rgraph.simulation import read_trace, simulate

SMALL = (ROOT / "examples" / "small.swf").read_text()


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    """Runs a trace, and returns what was printed, with single spaces."""
    monkeypatch.chdir(tmp_path)

    def run(trace, *flags, status=0):
        if trace is not None:
            Path("t.swf").write_bytes(trace if isinstance(trace, bytes) else trace.encode())
        assert main(["replay", "t.swf", *flags]) == status
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == status
        return [" ".join(line.split()) for line in (out + err).splitlines() if line]

    return run


def job(number=1, submit=0, run=10, allocated=1, requested=-1, limit=-1, status=1):
    return (
        f"{number} {submit} -1 {run} {allocated} -1 -1 {requested} {limit} -1 {status}{' -1' * 7}\n"
    )


# The five jobs are submitted at 0, 10, 20, 30 and 40, and use 1,055 core-seconds of 4 cores.
@pytest.mark.parametrize(
    ("policy", "makespan", "utilisation", "waits", "slowdowns"),
    [
        # They start at 0, 100, 200, 250 and 250.
        ("fcfs", 500, "52.8%", "140.0 180.0 220.0 220.0", "6.18 1.90 21.50 21.50"),
        # 0, 100, 280, 30 and 200: job 4 leaves job 2 alone, but delays job 3.
        ("easy", 330, "79.9%", "102.0 90.0 260.0 260.0", "5.32 1.90 16.50 16.50"),
        # 0, 100, 200, 250 and 40: only job 5 is short enough to pass.
        ("conservative", 500, "52.8%", "98.0 90.0 220.0 220.0", "2.08 1.88 4.60 4.60"),
    ],
)
def test_a_trace_worked_out_on_paper(replay, policy, makespan, utilisation, waits, slowdowns):
    assert replay(SMALL, "-Q", policy) == [
        "Graph node=2/core=2: 4 working processors of type core",
        f"Policies {policy} queue, lonode match",
        "Jobs 5 ran, 1 can't run here, 1 skipped",
        f"Makespan {makespan} s",
        f"Utilisation {utilisation}",
        "mean median p95 max",
        f"Wait (s) {waits}",
        f"Bounded slowdown {slowdowns}",
        "Can't run here:",
        f"job 6: {rgraph.generate('node=2/core=2').explain('slot=8/core')}",
        "Skipped:",
        "job 7: cancelled before it started",
    ]


@pytest.mark.parametrize(
    "trace",
    [
        gzip.compress(SMALL.encode()),
        SMALL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        SMALL.replace(" ", "\t").encode("utf-16"),
        ("; Acknowledge: J\xfcrgen\n" + SMALL.rstrip()).encode("latin-1"),
        "".join(reversed(SMALL.splitlines(keepends=True))),
        SMALL.replace("\n", "\r").replace(" ", "\N{NO-BREAK SPACE}"),
        SMALL.replace(" 100 ", " 100.00 "),
        SMALL.replace("-1\n", "-1 0.5 gpu ; a note\n"),
    ],
    ids=["gzip", "windows", "utf-16", "latin-1", "unsorted", "pasted", "decimals", "more columns"],
)
def test_other_forms_of_a_trace_give_the_same_report(replay, trace):
    assert replay(trace) == replay(SMALL)


def test_json_is_the_summary(replay):
    printed = json.loads("".join(replay(SMALL, "--json")))
    assert printed == simulate(Queue(rgraph.generate("node=2/core=2")), read_trace("t.swf")).summary
    assert (printed["wait"]["mean"], printed["skipped"]) == (
        102,
        {"cancelled before it started": 1},
    )


def test_csv_has_a_row_for_each_job_and_no_formulas(replay):
    trace = "1 0 0 1.5 1 -1 -1 1 10 -1 1 =1+1 @a,b -1 \x1b[2J -1 -1 -1\n" + job(2, allocated=2)
    rows = [
        "job,submit,start,end,restarts,user,group,queue",
        "1,0,0,1.5,0,'=1+1,\"'@a,b\",\\x1b[2J",
        "2,0,,,0,,,",
    ]
    assert replay(trace, "--shape", "node", "--csv", "-") == rows
    assert replay(trace, "--shape", "node", "--csv", "j.csv")[0].startswith("Graph")
    assert Path("j.csv").read_text().splitlines() == rows


def test_csv_has_no_formulas_where_semicolons_divide_cells(replay):
    trace = "1 0 0 1 1 -1 -1 1 10 -1 1 a;=1+1 a;b-c -1 -1 -1 -1 -1\n"
    assert replay(trace, "--csv", "-")[1] == "1,0,0,1,0,a;'=1+1,a;b-c,"


def test_p95_is_not_the_maximum(replay):
    assert "Wait (s) 495.0 495.0 940.0 990.0" in replay(job() * 100)


def test_a_job_keeps_its_processors_past_the_requested_time(replay):
    lines = replay(job(run=100, limit=20) + job(2, submit=50))
    assert "Jobs 2 ran, 0 can't run here, 0 skipped; 1 overran the requested time" in lines
    assert "Wait (s) 25.0 25.0 50.0 50.0" in lines


def test_requested_processors_count_before_allocated_ones(replay):
    assert "Utilisation 25.0%" in replay(job(allocated=4, requested=2), "--shape", "node=8")


def test_jobs_that_take_no_time(replay):
    lines = replay(job(run=0) * 3, "--plot", "p.png")
    assert lines[2:4] == ["Jobs 3 ran, 0 can't run here, 0 skipped", "Makespan 0 s"]


@pytest.mark.parametrize("last", [3, 4, 1])
@pytest.mark.parametrize("summary", ["", job(2, submit=5, run=70)], ids=["parts", "both"])
def test_a_job_in_parts_runs_once_for_their_total_time(replay, summary, last):
    parts = job(2, submit=5, run=30, status=2) + job(2, submit=-1, run=40, status=last)
    lines = replay(job() + summary + parts)
    assert lines[2].startswith("Jobs 2 ran")
    assert {"Makespan 80 s", "Wait (s) 2.5 2.5 5.0 5.0"} <= set(lines)


def test_fields_that_are_not_used_may_hold_names(replay):
    assert "Makespan 10 s" in replay("1 0 0 10 1 -1 -1 1 10 -1 1 ann staff a.out batch -1 -1 -1")


def test_skipped_jobs_are_named_with_their_reasons(replay):
    trace = job() + job(2, submit=-1) + job(3, allocated=-1) + job(4, status=2) + job(4)
    trace += "".join(job(number, run=-1) for number in range(5, 12))
    assert replay(trace)[-4:] == [
        "jobs 5, 6, 7, 8, 9 and 2 more: no run time",
        "job 2: no submit time",
        "job 3: no processors",
        "job 4: one part of a job that has a line of its own",
    ]


@pytest.mark.parametrize(
    ("header", "shape"),
    [
        ("", "node=3/core=1"),
        ("; MaxNodes: 8\n", "node=8/core=1"),
        ("; MaxNodes: -1\n;MaxProcs: 6 (batch only)\n", "node=6/core=1"),
        ("; MaxNodes: 4\n; MaxProcs: 10\n", "node=10/core=1"),
        ("; maxnodes: 2(1 1)\n; MaxProcs: 1,024\n", "node=2/core=512"),
        ("; MaxNodes: 4\n; MaxProcs: 32\n", "node=4/core=8"),
    ],
)
def test_the_default_graph(replay, header, shape):
    assert replay(header + job(allocated=3))[0].startswith(f"Graph {shape}:")


def test_a_saved_graph_keeps_its_outages_but_not_its_jobs_or_times(replay):
    graph = rgraph.generate("node=3/gpu=2")
    graph.now, graph.expiration = 1000, 1001
    graph.allocate("node=3")
    graph.mark_down(2, reason="fan")
    graph.save("g.json")
    lines = replay(job(allocated=4) + job(2, allocated=5), "-L", "g.json", "--processor", "gpu")
    assert {"Makespan 10 s", "Utilisation 100.0%"} <= set(lines)
    assert lines[-1].startswith("job 2: down:")


def test_the_match_policy_is_used(replay):
    assert "Makespan 10 s" in replay(job() * 2, "--shape", "node/core=2")
    assert "Makespan 20 s" in replay(job() * 2, "--shape", "node/core=2", "-P", "lonodex")


@pytest.mark.parametrize(
    ("trace", "flags", "message"),
    [
        (
            ";\n" + job(run="1h"),
            [],
            "t.swf, line 2: field 4 (run time): expected a number, not '1h'",
        ),
        (job(submit="nan"), [], "line 1: field 2 (submit time): expected -1 or a number from 0"),
        (job(limit=-2), [], "line 1: field 9 (requested time): expected -1 or a number from 0"),
        (job(allocated=1.5), [], "field 5 (allocated processors): expected a whole number"),
        ("1 0 0 10 4\n", [], "line 1: field 6 (average CPU time) is missing"),
        (gzip.compress(b"0" * 10**6), [], "line 1: it has 100000 characters or more"),
        (
            gzip.compress(SMALL.encode())[:-20],
            [],
            "t.swf: can't be read: it is compressed, and ends",
        ),
        (None, [], "t.swf: can't be read: No such file"),
        ("; MaxProcs: 4\n", [], "t.swf: it has no jobs"),
        ("; MaxProcs: 4000000000\n" + job(), [], "t.swf: its machine, node=4000000000/core=1: "),
        (job(allocated=2), ["--shape", "node"], "t.swf: no job could run"),
        (job(run=-1), [], "t.swf: no job could run"),
        (job(), ["--processor", "gpu"], "the graph has no 'gpu'"),
        (job(), ["-P", "best"], "no policy 'best'"),
        (job(), ["--depth", "-1"], "depth: expected a positive integer"),
        (job(), ["--csv", "nowhere/j.csv"], "--csv: there is no folder 'nowhere'"),
        (job(), ["--csv", "."], "--csv: '.' is a folder"),
        (job(), ["--csv", "t.swf"], "is the same file as the input"),
        (job(), ["--csv", "-", "--json"], "can't both write to standard output"),
        (job(), ["--csv", "p.png", "--plot", "./p.png"], "can't both write to './p.png'"),
        (job(), ["--plot", "p.txt"], "--plot: expected a name that ends in one of .png"),
        (job(), ["--plot", "nowhere/p.png"], "--plot: there is no folder 'nowhere'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_gets_one_line(replay, trace, flags, message):
    assert message in replay(trace, *flags, status=1)[-1]


@pytest.mark.parametrize("jobs", [5, 1000])
def test_the_plot(replay, jobs):
    replay("".join(job(number, submit=number, run=60) for number in range(jobs)), "--plot", "p.svg")
    picture = Path("p.svg").read_text()
    assert all(text in picture for text in ("t.swf: easy queue", "In use (%)", "Jobs waiting"))


def test_a_plot_without_matplotlib_says_how_to_get_it(replay, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    [message] = replay(SMALL, "--plot", "p.png", status=1)
    assert 'pip install ".[plot]"' in message


def test_a_terminal_gets_a_progress_bar_and_the_trace_may_be_piped():
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "rgraph", "replay", "-"],
        input=gzip.compress(SMALL.encode()),
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"PYTHONPATH": str(Path(rgraph.__file__).parents[1]), "TERM": "xterm"},
        timeout=60,
    )
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"Replaying" in shown
    assert b"79.9%" in done.stdout
