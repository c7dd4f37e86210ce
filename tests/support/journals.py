"""Comparing what a journal gives back with what it was given, and editing one by hand."""

import json
import sqlite3
from contextlib import closing, suppress
from itertools import repeat
from zlib import crc32

import rgraph
from rgraph import LeastFragmentation, Request, UnknownJobError
from rgraph.queue import Account, Queue
from support.busy import GANG, TEAM, busy_graph


def entries_of(queue):
    """By id, for the jobs that wait or run."""
    fields = ("job", "request", "priority", "submitted", "account", "preemptible", "data")
    found = {}
    for job in [*queue, *queue.graph.jobs]:
        with suppress(UnknownJobError):
            found[job] = [getattr(queue.entry(job), field) for field in fields]
    return found


def state_of(graph):
    """Its snapshot with each vertex spelt out, since equal graphs may group them differently."""
    snapshot = json.loads(graph.__getstate__())
    groups, linked = snapshot.pop("groups"), {}

    def spelt(numbers):
        vertices = []
        for number in numbers:
            group = dict(groups[number])
            children = spelt(group.pop("children", ()))
            own = [group.pop(key, None) for key in ("ids", "names", "ranks")]
            own = [rgraph.IdSet(each) if isinstance(each, str) else each for each in own]
            each = zip(
                *[repeat(None) if column is None else column for column in own], strict=False
            )
            vertices += [(*fields, group, children) for fields in each]
            linked[number] = vertices[-1]
        return vertices

    roots = spelt(snapshot["roots"])
    links = [(linked[parent], linked[child], kind) for parent, child, kind in snapshot["links"]]
    return snapshot | {"roots": roots, "links": links}


def assert_same_graph(loaded, graph):
    loaded.check()
    assert state_of(loaded) == state_of(graph)


def assert_same_queue(loaded, queue):
    assert_same_graph(loaded.graph, queue.graph)
    assert (repr(loaded), list(loaded)) == (repr(queue), list(queue))
    assert entries_of(loaded) == entries_of(queue)
    assert loaded.preemptions() == queue.preemptions()


def commits_of(path):
    with closing(sqlite3.connect(path)) as database:
        return [json.loads(data) for (data,) in database.execute("SELECT data FROM commits")]


def rewrite(path, commits):
    """Put other commits in a journal, with the checksums that they should have."""
    checksum = 0
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("DELETE FROM commits")
        for number, commit in enumerate(commits, 1):
            checksum = crc32(data := json.dumps(commit).encode(), checksum)
            database.execute("INSERT INTO commits VALUES (?, ?, ?)", (number, checksum, data))


def write_busy_journal(path):
    """A journal with some of everything, over several commits. Returns its queue."""
    graph = busy_graph()
    graph.add("/cluster0", "shelf/node=2/fpga=2", hosts="elm[0-1]")
    accounts = [
        Account("all"),
        Account("red", {"fpga": 2}, weight=2, parent="all"),
        Account("blue", {"fpga": 2}, borrow_limit={"fpga": 2}, parent="all"),
    ]
    queue = Queue(graph, "conservative", depth=7, accounts=accounts, preempt=True)
    with rgraph.Journal(path, graph, queue) as journal:
        for job in ("b1", "b2"):
            queue.submit(Request("node/fpga=2", duration=90), job=job, account="blue", data=[job])
        queue.schedule()
        journal.commit()
        graph.now = 2
        graph.move("node5", "/cluster0/rack0")
        graph.remove("/cluster0/rack1/node3/socket1")
        graph.release("tenant")
        queue.submit("node/fpga=2", job="r1", account="red", priority=1.5, preemptible=False)
        queue.submit(Request("node/fpga=2", duration=5), job="b3", account="blue", policy="hinode")
        queue.submit(GANG, job=7, account="red", policy=LeastFragmentation(["gpu=0.5", GANG]))
        queue.submit(TEAM, job=8, account="red")
        queue.submit("node=99", job="cancelled", account="red")
        queue.schedule()
        journal.commit()
        queue.cancel("cancelled")
        queue.set_priority("b3", -1)
        journal.commit()
    return queue
