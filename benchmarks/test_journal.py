"""A journal on 16,384 nodes with 10,000 running jobs, against bare SQLite and a snapshot.

Single commits are timed in pytest's temporary folder, which should be on a disk. Long runs of them
go to Linux's /dev/shm, where a sync costs nothing: with JOURNAL_COMMITS, a million take minutes.
"""

import os
import random
import sqlite3
import statistics
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import pytest
from clusters import with_mixed_jobs

import rgraph

NODES, JOBS = 16_384, 10_000
COMMITS = int(os.environ.get("JOURNAL_COMMITS", 10_000))
REQUEST = rgraph.Request("[core=8;gpu]", duration=3600)


@pytest.fixture
def in_memory():
    with TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def start_a_job(graph, rng):
    graph.allocate(REQUEST)


def end_a_job(graph, rng):
    graph.release(next(job for job in iter(lambda: rng.randint(1, JOBS), 0) if job in graph.jobs))


def mark_a_node_down(graph, rng):
    graph.mark_down(rng.randrange(NODES), reason="failed again")


def churn(graph):
    """Makes one change for each item. Jobs end and start in turn, and nodes fail and return."""
    rng, jobs = random.Random(1), list(graph.jobs)
    for turn in count():
        graph.now += 0.25
        i, node = rng.randrange(JOBS), rng.randrange(NODES)
        yield graph.release(jobs[i])
        jobs[i] = graph.allocate(REQUEST).job
        yield
        if turn % 10 == 0:
            yield graph.mark_down(node, source="health")
            yield graph.mark_up(node, source="health")


def timed(function, *arguments, clock=perf_counter):
    start = clock()
    function(*arguments)
    return clock() - start


@pytest.mark.parametrize("change", [start_a_job, end_a_job, mark_a_node_down])
def test_a_commit_costs_about_as_much_as_a_bare_one(tmp_path, report, change):
    graph, rng, ours, bare = with_mixed_jobs(NODES, JOBS), random.Random(1), [], []
    database = sqlite3.connect(tmp_path / "bare.db", isolation_level=None)
    database.executescript(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA auto_vacuum = FULL;"
        "CREATE TABLE bare (number INTEGER PRIMARY KEY)"
    )
    with closing(database), rgraph.Journal(tmp_path / "state.db", graph) as journal:
        for _ in range(500):
            change(graph, rng)
            ours.append(timed(journal.commit))
            bare.append(timed(database.execute, "INSERT INTO bare VALUES (NULL)"))
    commit, ratio = statistics.median(ours), statistics.median(ours) / statistics.median(bare)
    report(f"{commit * 1e6:14,.2f} us {ratio:14,.2f} bare commits")
    assert ratio <= 2


def test_reopening_costs_about_as_much_as_loading_a_snapshot(in_memory, report):
    """At its worst, which is with as many commits as the file ever keeps."""
    graph, path = with_mixed_jobs(NODES, JOBS), in_memory / "state.db"
    with rgraph.Journal(path, graph) as journal:
        for _ in churn(graph):
            journal.commit()
            if journal._position.allowance < 1000:
                break
    graph.save(in_memory / "snapshot")

    def reopen():
        rgraph.Journal(path, rgraph.load(path)).close()

    times = [
        (
            timed(reopen, clock=process_time),
            timed(rgraph.load, in_memory / "snapshot", clock=process_time),
        )
        for _ in range(9)
    ]
    ours, snapshot = map(statistics.median, zip(*times, strict=True))
    report(f"{ours * 1e6:14,.2f} us {ours / snapshot:14,.2f} loads of a snapshot")
    assert not rgraph.diff(rgraph.load(path), graph)
    assert ours <= 2 * snapshot


def test_the_file_stays_near_the_size_of_a_snapshot(in_memory, report):
    graph, path = with_mixed_jobs(NODES, JOBS), in_memory / "state.db"
    seconds, slowest, largest = 0, 0, 0
    with rgraph.Journal(path, graph) as journal:
        for _ in zip(range(COMMITS), churn(graph), strict=False):
            seconds += (taken := timed(journal.commit))
            slowest, largest = max(slowest, taken), max(largest, path.stat().st_size)
    graph.save(in_memory / "snapshot")
    snapshot = (in_memory / "snapshot").stat().st_size
    report(
        f"{COMMITS:,} commits: {path.stat().st_size / snapshot:.2f} snapshots "
        f"of {snapshot:,} bytes, {largest / snapshot:.2f} at most; "
        f"mean {seconds / COMMITS * 1e6:.0f} us, slowest {slowest * 1e3:.0f} ms"
    )
    assert not rgraph.diff(rgraph.load(path), graph)
    assert largest <= 3 * snapshot
