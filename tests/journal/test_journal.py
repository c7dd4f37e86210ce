"""A journal of a graph: what a commit keeps, who may write, and what happens when things fail."""

import errno
import gc
import os
import pickle
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import weakref
from contextlib import closing, contextmanager
from itertools import count

import pytest
from support.busy import CHANGES, busy_graph, wreck
from support.documents import jgf_document
from support.interrupting import is_stopped_by_control_c
from support.journals import assert_same_graph, commits_of, rewrite

import rgraph
from rgraph import ConflictError, FormatError, Journal, RGraphError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state #1?.db"


@pytest.fixture
def graph():
    return rgraph.generate("rack=2/node=4/[core=4;gpu=2]")


@pytest.fixture
def journal(path, graph):
    with Journal(path, graph) as opened:
        yield opened


def commit_and_compare(journal, path, graph):
    journal.commit()
    assert_same_graph(rgraph.load(path), graph)


@pytest.mark.parametrize("name", CHANGES)
def test_every_kind_of_change_is_kept_after_reopening(path, name):
    Journal(path, busy_graph()).close()
    graph = rgraph.load(path)
    with Journal(path, graph) as journal:
        CHANGES[name](graph)()
        commit_and_compare(journal, path, graph)
        assert commits_of(path)[0]["settings"]["now"] == 0
        graph.now = 250
        commit_and_compare(journal, path, graph)


def test_rows_that_are_used_again_are_not_taken_for_what_they_were(path):
    graph = busy_graph()
    with Journal(path, graph) as journal:
        for _ in range(3):
            wreck(graph)
            commit_and_compare(journal, path, graph)
            graph.downtime("all", 5, 6, job="work")


def test_second_parents_are_kept(path):
    vertices = {
        "0": {"type": "cluster"},
        "1": {"type": "node", "name": "elm0", "rank": 0},
        "2": {"type": "node", "name": "elm1", "rank": 1},
        "3": {"type": "ssd"},
        "4": {"type": "panel", "paths": {"power": "/panel0"}},
    }
    edges = ["0 1", "0 2", "1 3", "2 3", "4 1 power"]
    Journal(path, rgraph.load(jgf_document(vertices, edges))).close()
    graph = rgraph.load(path)
    assert graph.to_jgf() == rgraph.load(jgf_document(vertices, edges)).to_jgf()
    with Journal(path, graph) as journal:
        for change in (
            lambda: graph.allocate(rgraph.Request("node/ssd"), policy="hinode").job,
            lambda: graph.add("elm0", "core=2"),
            lambda: graph.move("elm0", graph.add("/cluster0", "rack")[0]),
            lambda: graph.remove("elm1"),
            lambda: graph.remove("elm0"),
        ):
            change()
            commit_and_compare(journal, path, graph)


def test_a_commit_has_only_what_has_changed(journal, path, graph):
    graph.allocate("node=8/core", job="wide")
    journal.commit()
    graph.add("/cluster0/rack0", "node/core")
    graph.mark_down(5)
    journal.commit()
    last = commits_of(path)[-1]
    assert (len(last["sections"]), "jobs" in last) == (2, False)
    before = path.read_bytes()
    with graph.transaction() as trial:
        graph.release("wide")
        graph.allocate("node")
        graph.remove("/cluster0/rack1")
        trial.rollback()
    journal.commit()
    assert path.read_bytes() == before


def test_the_file_folds_its_history(journal, path, graph):
    sizes = []
    for turn in range(200):
        graph.set_property(turn % 8, "note", f"{turn:1000}")
        journal.commit()
        sizes.append(path.stat().st_size)
    assert max(sizes) < 100_000
    assert_same_graph(rgraph.load(path), graph)


def test_closing_commits_nothing_and_reopening_does(path, graph):
    with Journal(path, graph) as journal:
        graph.allocate("node", job="late")
    assert not rgraph.load(path).jobs
    with pytest.raises(RGraphError, match="closed"):
        journal.commit()
    Journal(path, graph).close()
    assert list(rgraph.load(path).jobs) == ["late"]


def test_nothing_is_committed_inside_a_transaction(journal, path, graph):
    with graph.transaction() as step:
        graph.allocate("node", job="undone")
        with pytest.raises(RGraphError, match="transaction is open"):
            journal.commit()
        step.rollback()
    commit_and_compare(journal, path, graph)


def test_a_commit_waits_for_the_transaction_of_another_thread(journal, path, graph):
    committer = threading.Thread(target=journal.commit)
    with graph.transaction() as step:
        graph.allocate("node", job="undone")
        committer.start()
        committer.join(0.05)
        step.rollback()
        graph.allocate("node", job="kept")
    committer.join()
    assert list(rgraph.load(path).jobs) == ["kept"]


def test_a_second_writer_is_refused(journal, path, graph, tmp_path):
    (link := tmp_path / "link").symlink_to(path)
    with pytest.raises(ConflictError, match="another writer"):
        Journal(link, rgraph.load(path))
    program = "import rgraph, sys; rgraph.Journal(sys.argv[1], rgraph.load(sys.argv[1]))"
    other = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert "ConflictError" in other.stderr
    with pytest.raises(ConflictError, match="already has"):
        Journal(tmp_path / "other.db", graph)
    graph.now = 1
    commit_and_compare(journal, path, graph)


def test_a_second_writer_is_refused_through_a_hard_link(journal, path, graph, tmp_path):
    (link := tmp_path / "link").hardlink_to(path)
    with pytest.raises(ConflictError, match="2 hard links"):
        Journal(link, rgraph.load(link))
    graph.now = 1
    commit_and_compare(journal, path, graph)


def test_a_writer_that_has_lost_its_lock_overwrites_nothing(journal, path, graph):
    os.unlink(f"{path}-lock")
    newer = rgraph.load(path)
    newer.now = 5
    Journal(path, newer).close()
    graph.now = 1
    for _ in range(2):
        with pytest.raises(ConflictError, match="something else"):
            journal.commit()
    assert rgraph.load(path).now == 5


def test_only_a_graph_from_the_last_commit_may_reopen_it(path, graph, tmp_path):
    twin = graph.copy()
    Journal(tmp_path / "twin.db", twin).close()
    with Journal(path, graph) as journal:
        stale = rgraph.load(path)
        graph.now = twin.now = 1
        journal.commit()
    before = path.read_bytes()
    for other in (stale, twin, graph.copy(), pickle.loads(pickle.dumps(graph))):
        with pytest.raises(ConflictError, match="not loaded from this journal"):
            Journal(path, other)
    assert path.read_bytes() == before


def test_a_loaded_graph_can_go_to_a_new_file_and_is_freed_at_once(journal, path, tmp_path):
    loaded = rgraph.load(path, policy="hinode")
    Journal(tmp_path / "new.db", loaded).close()
    assert_same_graph(rgraph.load(tmp_path / "new.db"), loaded)
    gc.disable()
    try:
        dropped = weakref.ref(rgraph.load(path))
        assert dropped() is None
    finally:
        gc.enable()


def test_other_files_are_left_alone(path, graph, tmp_path):
    graph.save(snapshot := tmp_path / "snapshot")
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE mine (a)")
    for other in (snapshot, path):
        before = other.read_bytes()
        with pytest.raises(FormatError, match="not a journal"):
            Journal(other, graph)
        with pytest.raises(FormatError, match="not a journal"):
            rgraph.load(other, format="journal")
        assert other.read_bytes() == before
    with pytest.raises(FormatError, match="not a regular file"):
        Journal(tmp_path, graph)
    with pytest.raises(FileNotFoundError):
        Journal(tmp_path / "missing" / "state.db", graph)


@contextmanager
def no_file_beyond(size):
    """As on a full disk, a write fails part of the way."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 5000, 30_000])
def test_a_commit_that_could_not_be_written_can_be_repeated(journal, path, graph, room):
    graph.allocate("node", job="safe")
    journal.commit()
    before = graph.copy()
    graph.set_property(0, "note", "x" * 50_000)
    for _ in range(2):
        with no_file_beyond(room), pytest.raises(OSError, match=r"state #1"):
            journal.commit()
        assert_same_graph(rgraph.load(path), before)
    commit_and_compare(journal, path, graph)


def test_a_full_disk_is_named(journal, path, graph):
    journal._writer._database.execute("PRAGMA max_page_count = 4")
    graph.set_property(0, "note", "x" * 50_000)
    with pytest.raises(OSError, match="full") as caught:
        journal.commit()
    assert caught.value.errno == errno.ENOSPC
    graph.remove_property(0, "note")
    commit_and_compare(journal, path, graph)


def test_a_file_that_has_been_replaced_takes_no_commit(journal, path, graph):
    graph.save(path)
    graph.now = 1
    with pytest.raises(OSError, match="moved or replaced"):
        journal.commit()


@pytest.mark.parametrize("is_whole", [False, True])
def test_control_c_in_a_commit_loses_nothing(journal, path, graph, is_whole):
    for n in count():
        before = graph.now
        graph.now += 1
        graph.mark_down(n % 8, reason=str(n))
        if is_whole:
            journal._position.allowance = 0
        was_stopped = is_stopped_by_control_c(journal.commit, n)
        assert rgraph.load(path).now in (before, graph.now)
        commit_and_compare(journal, path, graph)
        if not was_stopped:
            break
    assert n > 10


KILLED = """
import rgraph, sys
graph = rgraph.load(sys.argv[1])
with rgraph.Journal(sys.argv[1], graph) as journal:
    while True:
        graph.now += 1
        graph.set_property(0, "note", f"{graph.now:9000}")
        journal.commit()
        print(graph.now, flush=True)
"""


def test_a_writer_can_be_read_and_then_killed(path, graph):
    Journal(path, graph).close()
    for reads in range(4):
        with subprocess.Popen(
            [sys.executable, "-c", KILLED, path], stdout=subprocess.PIPE
        ) as child:
            try:
                last = float(child.stdout.readline())
                assert all(rgraph.load(path).now >= last for _ in range(reads))
            finally:
                child.send_signal(signal.SIGKILL)
            last = max([last, *map(float, child.stdout)])
        loaded = rgraph.load(path)
        assert loaded.now in (last, last + 1)
        assert float(loaded["node0"].properties["note"]) == loaded.now


@pytest.fixture
def written(path, graph):
    with Journal(path, graph) as journal:
        for job in range(40):
            graph.allocate("core=0.5", job=job)
            journal.commit()
    return path.read_bytes()


def test_a_file_that_is_cut_short_is_refused(written, path, graph):
    for size in [1, 15, 16, 99, *range(100, len(written), 509), len(written) - 1]:
        path.write_bytes(written[:size])
        with pytest.raises(FormatError, match=r"state #1"):
            rgraph.load(path)
        with pytest.raises(FormatError, match=r"state #1"):
            Journal(path, graph)
        assert path.read_bytes() == written[:size]


def test_damage_never_passes_for_another_state(written, path, graph):
    headers = [page + i for page in range(0, len(written), 4096) for i in range(16)]
    refused = 0
    for place in [*range(16, 120), *headers, *range(120, len(written), 97)]:
        path.write_bytes(written[:place] + bytes([written[place] ^ 1]) + written[place + 1 :])
        try:
            assert_same_graph(rgraph.load(path), graph)
        except FormatError:
            refused += 1
    assert refused > 50


def test_the_commits_before_a_damaged_one_can_be_had(written, path, tmp_path):
    path.write_bytes(written.replace(b'"id":30,', b'"id":99,'))
    with pytest.raises(FormatError, match="damaged at commit 32"):
        rgraph.load(path)
    with (
        closing(sqlite3.connect(copy := shutil.copy(path, tmp_path / "copy"))) as database,
        database,
    ):
        database.execute("DELETE FROM commits WHERE number >= 32")
    assert list(rgraph.load(copy).jobs) == list(range(30))


def test_a_newer_version_is_refused(written, path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(FormatError, match="version 2, from a newer rgraph"):
        rgraph.load(path)


@pytest.mark.parametrize(
    ("commit", "message"),
    [
        ({"extra": 1}, "commit 2: data: unknown key 'extra'"),
        ({"journal": "again"}, "must be a whole one"),
        ({"removed": [2]}, "section 2 has children, and is missing"),
        ({"sections": [[50, 1, 900, 1, 0]]}, "no group has the number 0"),
        ({"sections": [[1, 1, 900, 1, 0]]}, "no younger than its parent"),
        ({"sections": [[50, 1, 3, 1, 0]], "groups": [{"type": "a", "ids": "0"}]}, "first number"),
        ({"sections": [[50, 3, 900, 1, 0]], "groups": [{"type": "a", "ids": "0"}]}, "neither one"),
        (
            {"sections": [[50, 1, 900, 1, 0]], "groups": [{"type": "a", "ids": "0-999999999"}]},
            "many",
        ),
        ({"links": [[0, 900, "power"]]}, "a vertex's number"),
    ],
)
def test_a_commit_that_makes_no_sense_is_refused(journal, path, commit, message):
    rewrite(path, [*commits_of(path), commit])
    with pytest.raises(FormatError, match=message):
        rgraph.load(path)
