"""Journal: keeps a graph, and its queue, in a file that follows each commit."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Self

from msgspec import json

from rgraph._base.files import as_path
from rgraph._base.quoting import printable
from rgraph._documents.fields import as_instance
from rgraph._errors import ConflictError, FormatError, RGraphError
from rgraph._formats.journal.file import Writer
from rgraph._formats.journal.position import POSITIONS, Position, allowance_after
from rgraph._formats.journal.writer import count_sections, graph_fields
from rgraph._graph import Graph
from rgraph.queue import Queue
from rgraph.queue._journaling import queue_fields, take_queue_changes


class Journal:
    """One SQLite file that has a graph, and its queue, as of the last commit.

    `rgraph.load` and `Queue.load` read it. Opening it makes a first commit. Close it, or use it in
    a `with` block, whose end commits nothing. Threads can share it.

    Args:
        path: The file, which is made if it is missing.
        graph: Any graph for a new file, and otherwise the one that was loaded from it.
        queue: A Queue on that graph. If the file has one, this must be the one loaded from it.

    Raises:
        ConflictError: The file has another writer, or the graph another journal; or the graph or
            the queue is not as of the file's last commit.
        FormatError: An argument is malformed, or the file is damaged or is no journal.
        OSError: The file can't be written.
        RGraphError: This thread has a transaction open on the graph.
    """

    __module__ = "rgraph"
    __slots__ = (
        "__weakref__",
        "_graph",
        "_is_busy",
        "_lock",
        "_name",
        "_position",
        "_queue",
        "_writer",
    )

    def __init__(
        self, path: str | os.PathLike[str], graph: Graph, queue: Queue | None = None
    ) -> None:
        self._name, self._graph = printable(as_path(path)), as_instance(graph, Graph, "graph")
        if queue is not None and as_instance(queue, Queue, "queue").graph is not graph:
            raise FormatError("queue: it is a queue for another graph")
        self._queue = queue
        self._lock, self._is_busy = threading.RLock(), False
        self._position = POSITIONS.setdefault(graph, Position())
        graph._refuse_open_transaction()
        self._writer = Writer(as_path(path))
        try:
            self._take_over()
            self.commit()
        except BaseException:
            self.close()
            raise

    def commit(self) -> None:
        """Write all that has changed since the last commit. It is on disk when this returns.

        Now and then it writes everything afresh, which takes about as long as `Graph.save`. After
        an error or Ctrl-C the file has this commit or the last, and the call can be repeated.

        Raises:
            OSError: The file can't be written, as when the disk is full.
            FormatError: The file is damaged.
            ConflictError: Something else has written to the file.
            RGraphError: The journal is closed, or this thread has a transaction open on the graph.
        """
        self._graph._refuse_open_transaction()  # first, as the lock's holder may be waiting for it
        with self._lock:
            if self._position.journal() is not self:
                raise RGraphError(f"{self._name}: the journal is closed")
            self._refuse_interrupter()
            try:
                self._is_busy = True
                self._write()
            finally:
                self._is_busy = False

    def close(self) -> None:
        """Let go of the file. What has changed since the last commit is not written."""
        with self._lock:
            self._refuse_interrupter()
            self._writer.close()
            if self._position.journal() is self:
                self._position.journal = lambda: None
                self._graph._stop_noting_changes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "open" if self._position.journal() is self else "closed"
        return f"<Journal {self._name} ({state})>"

    def _refuse_interrupter(self) -> None:
        """Only a signal handler or a finalizer can have the lock in the middle of a commit."""
        if self._is_busy:
            raise RGraphError(f"{self._name}: this call has interrupted a commit")

    def _take_over(self) -> None:
        """Check that the file has nothing that the graph and the queue have never had."""
        position, last = self._position, self._writer.last()
        is_same_queue = self._queue is not None and self._queue is position.queue()
        if last is not None and last not in position.known:
            raise ConflictError(
                f"{self._name}: the graph was not loaded from this journal as it now stands: "
                "load it with rgraph.load or Queue.load, or name a new file"
            )
        if last is not None and position.has_queue and not is_same_queue:
            raise ConflictError(
                f"{self._name}: it has a queue, which would be lost: "
                "load that with Queue.load and pass it, or name a new file"
            )
        with self._graph._lock:
            if (other := POSITIONS[self._graph].journal()) is not None:
                raise ConflictError(f"the graph already has {other!r}")
            if last is None:
                position = self._position = POSITIONS[self._graph] = Position()
            position.journal = weakref.ref(self)
        if self._queue is not None and self._queue is not position.queue():
            position.allowance, position.has_queue = 0, True
            position.queue = weakref.ref(self._queue)

    def _write(self) -> None:
        position, queue = self._position, self._queue
        # The engine reports a change only once. So until this commit is surely in the file there
        # is no allowance, and whatever goes wrong, the next commit is of everything.
        allowance, position.allowance = position.allowance, 0
        with self._graph._lock:
            changes = self._graph._take_changes(allowance <= 0)
            queue_changes = {} if queue is None else take_queue_changes(queue, changes)
        if is_whole := changes["is_whole"]:
            position.start_afresh()
        fields = graph_fields(changes, position)
        if queue is not None:
            fields |= queue_fields(queue, queue_changes, position, is_needed=bool(fields))
        if fields:
            fields["last_serial"] = changes["last_serial"]
            data = json.encode({"journal": os.urandom(8).hex()} | fields if is_whole else fields)
            stamp = position.stamp = position.stamp.after(data, is_whole)
            position.known.add(stamp)
            if is_whole:
                self._writer.replace(position.known, stamp, data)
            else:
                self._writer.append(stamp, data)
            position.known = {stamp}
            allowance = allowance_after(allowance, data, count_sections(changes), is_whole)
        position.allowance = allowance
