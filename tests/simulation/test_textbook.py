"""On interchangeable processors, each job starts when benchmarks/backfill/textbook.py starts it."""

import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import rgraph
from rgraph.queue import Queue
from rgraph.simulation import read_trace, simulate

FOLDER = ROOT / "benchmarks" / "backfill"
TEXTBOOK = runpy.run_path(str(FOLDER / "textbook.py"))
POLICIES = ["fcfs", "easy", "conservative"]


@st.composite
def logs(draw):
    """With ties, overruns, run times of 0, jobs that are too large and jobs that are skipped."""
    nodes, cores = draw(st.integers(1, 5)), draw(st.sampled_from([1, 2, 4]))
    sizes = st.integers(-1, nodes * cores + 1)
    times = st.integers(-1, 12) | st.integers(0, 60)
    job = st.tuples(times, times, sizes, sizes, times, st.sampled_from([1, 1, 0, 5, -1]))
    jobs = [(0, 1, 1, 1, 1, 1), *draw(st.lists(job, min_size=8, max_size=40))]
    return f"; MaxNodes: {nodes}\n; MaxProcs: {nodes * cores}\n" + "".join(
        f"{number} {submit} -1 {run} {given} -1 -1 {asked} {limit} -1 {status}{' -1' * 7}\n"
        for number, (submit, run, given, asked, limit, status) in enumerate(jobs, 1)
    )


def compare(path, policy):
    trace = read_trace(path)
    graph = rgraph.generate(trace.shape)
    result = simulate(Queue(graph, policy, depth=None), trace)
    starts = TEXTBOOK["Machine"](*TEXTBOOK["read"](str(path))).run(policy)
    ours = result.jobs["start"]
    assert ours[ours >= 0].tolist() == [starts[n] for n in sorted(starts)]
    assert not graph.jobs
    graph.check()
    return result.summary


@pytest.mark.parametrize("policy", POLICIES)
@given(log=logs())
def test_random_logs(tmp_path, policy, log):
    (path := tmp_path / "log.swf").write_text(log)
    summary, figures = compare(path, policy), TEXTBOOK["figures"](str(path), policy)
    assert summary["jobs"] == figures["jobs"]
    for name in "wait", "slowdown":
        assert summary[name]["mean"] == pytest.approx(figures[name]["mean"])


@pytest.mark.parametrize("policy", POLICIES)
def test_a_job_may_take_the_processor_that_the_first_will_not_need(policy):
    compare(FOLDER / "extra-processors.swf", policy)


def test_the_kth_log(shared):
    summary = compare(shared / "backfill" / "KTH-SP2-filtered.swf.gz", "easy")
    assert round(summary["slowdown"]["mean"], 2) == 92.69
