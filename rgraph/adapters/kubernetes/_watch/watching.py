"""A thread follows each kind of a cluster's objects, and queues messages for the caller.

The readers share nothing with the caller but the queue. News of lost and regained contact goes
through it too, so that `error` describes the messages handed over so far.
"""

from __future__ import annotations

import queue
import threading
from contextlib import closing, suppress
from time import monotonic
from typing import Self

from rgraph._documents.fields import as_positive, as_seconds, mismatch
from rgraph._errors import RGraphError
from rgraph.adapters.kubernetes._watch.following import DENIALS, Contact, Pause, follow
from rgraph.adapters.kubernetes._watch.listing import (
    PAGE_SIZE,
    QUERIES,
    TIMEOUT,
    Message,
    first_list,
)
from rgraph.adapters.kubernetes._watch.transport import Kubeconfig, Server, plural

_BACKLOG = 10_000  # messages, at which the readers wait for the caller
_BACKLOG_CHECK = 0.05  # seconds
_TIMEOUTS = 2, 86_400
_WATCH_SHARE = 0.75  # of the timeout, so that the server ends a quiet watch before we give up on it
_STOP_TIMEOUT = 2


class Watch:
    """Messages for a KubernetesAdapter, from a live cluster, which it only reads.

    It lists the cluster at once. From then on it outlasts every failure, until it is closed, as
    it is at the end of a `with` block.

    Args:
        kubeconfig: Its path. By default `$KUBECONFIG` or `~/.kube/config`, or in a pod that has
            no such file, the service account.
        context: The kubeconfig's context to use. By default, its current one.
        page_size: How many objects to ask for in each page of a list.
        timeout: Seconds of silence, from 2 to 86,400, after which a connection is replaced.

    Raises:
        FormatError: An argument or the kubeconfig is malformed.
        RGraphError: The cluster can't be listed, or the `kubernetes` extra is not installed.
    """

    __module__ = "rgraph.adapters.kubernetes"

    def __init__(
        self,
        kubeconfig: Kubeconfig = None,
        *,
        context: str | None = None,
        page_size: int = PAGE_SIZE,
        timeout: float = TIMEOUT,
    ) -> None:
        self._page_size = as_positive(page_size, "page_size")
        least, most = _TIMEOUTS
        if not isinstance(timeout, int | float) or not least <= timeout <= most:
            raise mismatch("timeout", f"{least} to {most} seconds", timeout)
        self._watch_seconds = int(timeout * _WATCH_SHARE)
        # Unlike other queues, this one may be added to from a signal handler.
        self._queue: queue.SimpleQueue[Message | Contact | None] = queue.SimpleQueue()
        self._errors: dict[str, RGraphError | None] = {}
        self._closed = threading.Event()
        self._readers: list[threading.Thread] = []
        self._server = Server(kubeconfig, context, timeout)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def error(self) -> RGraphError | None:
        """Why the messages were falling behind the cluster at the last `poll`, or else None."""
        return next(filter(None, self._errors.values()), None)

    def poll(self, timeout: float | None = None) -> list[Message]:
        """Take the messages that have arrived. Call it from one thread.

        Args:
            timeout: How many seconds to wait for the first. By default, for ever.

        Returns:
            The messages, in order. There may be none: it also returns at the timeout, on `wake`,
            on `close`, and with news of `error`.

        Raises:
            FormatError: `timeout` is not a number of seconds.
            RGraphError: The watch is closed.
        """
        if timeout is not None:
            timeout = min(as_seconds(timeout, "timeout"), threading.TIMEOUT_MAX / 2)
        if self._closed.is_set():
            raise RGraphError("the watch is closed")
        arrived = []
        with suppress(queue.Empty):
            arrived.append(self._queue.get(timeout=timeout))
            for _ in range(self._queue.qsize()):
                arrived.append(self._queue.get_nowait())
        self._errors.update(item for item in arrived if isinstance(item, Contact))
        return [item for item in arrived if isinstance(item, dict)]

    def wake(self) -> None:
        """Make the current or next `poll` return at once. Any thread or signal handler may."""
        self._queue.put(None)

    def close(self) -> None:
        """Stop reading. Any thread may, and more than once."""
        self._closed.set()
        self.wake()
        self._server.close()
        deadline = monotonic() + _STOP_TIMEOUT
        for reader in self._readers:
            # One that is still connecting can't be interrupted. It ends when its request does.
            reader.join(max(0, deadline - monotonic()))

    def _start(self) -> None:
        lists = {kind: first_list(self._server, kind, self._page_size) for kind in QUERIES}
        for listed in lists.values():
            self._queue.put(listed)
        for kind, listed in lists.items():
            denied = listed.get("code") if listed.get("code") in DENIALS else None
            start = kind, listed.get("metadata", {}).get("resourceVersion"), denied
            name = f"rgraph {kind} watch"
            reader = threading.Thread(target=self._read, args=start, name=name, daemon=True)
            reader.start()
            self._readers.append(reader)

    def _read(self, kind: str, version: str | None, denied: int | None) -> None:
        steps = follow(self._server, kind, version, self._page_size, self._watch_seconds, denied)
        try:
            with closing(steps):
                while not self._closed.is_set():
                    self._take(next(steps))
        except Exception as error:
            stopped = RGraphError(f"the watch of {plural(kind)} has stopped for good: {error!r}")
            self._queue.put(Contact(kind, stopped))
            raise

    def _take(self, step: Message | Contact | Pause) -> None:
        if isinstance(step, Pause):
            self._closed.wait(step.seconds)
            return
        self._queue.put(step)
        while self._queue.qsize() >= _BACKLOG and not self._closed.wait(_BACKLOG_CHECK):
            pass
