"""The list-and-watch protocol for one kind of object, as a generator that never sleeps.

`version` is always that of the last message yielded, so a new watch neither skips nor repeats one.
When the server can't carry on from there, or sends what can't be read, only a new list will do.
"""

import logging
from collections.abc import Generator, Iterator
from http import HTTPStatus
from random import uniform
from time import monotonic
from typing import Any, BinaryIO, Literal, NamedTuple, TypedDict

from rgraph._base.quoting import printable
from rgraph._documents import Document, parse_json
from rgraph._documents.fields import as_mapping, mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph.adapters.kubernetes._dra.kinds import KINDS
from rgraph.adapters.kubernetes._watch.listing import QUERIES, Message, list_all, refusal
from rgraph.adapters.kubernetes._watch.transport import Server, ServerError, plural

_FIRST_DELAY, _LONGEST_DELAY = 0.25, 30.0
_STEADY = 10  # seconds that a watch must last for earlier failures to be forgotten
_LONGEST_EVENT = 1 << 26  # bytes; etcd stores no object of over a few megabytes

# The version is too old for the server, or too new, as after a restore from a backup.
_VERSION_REFUSED = (HTTPStatus.GONE, HTTPStatus.GATEWAY_TIMEOUT)
DENIALS = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
"""For DRA's kinds these may last, and needn't stop anything but pods with claims."""

_log = logging.getLogger("rgraph.adapters.kubernetes")


class Contact(NamedTuple):
    """Whether the messages about a kind are keeping up with the cluster."""

    kind: str
    error: RGraphError | None


class Pause(NamedTuple):
    seconds: float


class _Event(TypedDict):
    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: dict[str, Any]


def follow(
    server: Server,
    kind: str,
    version: str | None,
    page_size: int,
    seconds: int,
    denied: int | None = None,
) -> Generator[Message | Contact | Pause, None, None]:
    """All that happens after `version`, for ever, in watches of `seconds` each.

    `denied` is the code of the denial that the caller last passed on, if no list has come since.
    """
    query = {"watch": True, "allowWatchBookmarks": True, "timeoutSeconds": seconds}
    delay, failure = _FIRST_DELAY, None
    has_listed = version is not None
    if denied:
        yield Pause(_LONGEST_DELAY)
    while True:
        began = None
        try:
            if version is None:
                yield (listed := list_all(server, kind, page_size))
                version = listed["metadata"]["resourceVersion"]
                del listed  # which may be gigabytes
                denied, has_listed = None, True
            began = monotonic()
            with server.get(kind, {**QUERIES[kind], **query, "resourceVersion": version}) as body:
                if failure is not None:
                    failure = None
                    yield Contact(kind, None)
                for line in _lines(kind, body):
                    event, version = _read_event(kind, line)
                    if event["type"] != "BOOKMARK":
                        yield dict(event)
        except RGraphError as error:
            was_failing, failure = failure is not None, error
            if not isinstance(error, ServerError) or error.status in _VERSION_REFUSED:
                version = None
            elif kind in KINDS and error.status in DENIALS:
                version = None
                if denied != error.status:
                    denied = error.status
                    yield refusal(kind, error)
                # Only objects that are still there, and can no longer be read, make a graph stale.
                if not (has_listed := has_listed and denied == HTTPStatus.FORBIDDEN):
                    if was_failing:
                        yield Contact(kind, None)
                    failure = None
                    yield Pause(_LONGEST_DELAY)
                    continue

        if began is not None and monotonic() - began >= min(seconds, _STEADY):
            delay = _FIRST_DELAY
        pause = max(uniform(delay / 2, delay), getattr(failure, "wait", 0))
        delay = min(2 * delay, _LONGEST_DELAY)
        if failure is not None:
            yield Contact(kind, failure)
            step = "listing" if version is None else "watching"
            _log.warning("%s; %s again in %.1f s", failure, step, pause)
        yield Pause(pause)


def _lines(kind: str, body: BinaryIO) -> Iterator[bytes]:
    """Whole lines. One that is cut short is dropped, and the next watch sends it again."""
    while (line := body.readline(_LONGEST_EVENT + 1)).endswith(b"\n"):
        if not line.isspace():
            yield line
    if len(line) > _LONGEST_EVENT:
        raise FormatError(f"a {kind.lower()} event: over {_LONGEST_EVENT} bytes")


def _read_event(kind: str, line: bytes) -> tuple[_Event, str]:
    """The event, and its version."""
    name = f"a {kind.lower()} event"
    event = parse_json(Document(name, line), _Event)
    subject = event["object"]
    if event["type"] == "ERROR":
        reason = printable(f"{subject.get('code')}: {subject.get('message')}")
        raise RGraphError(f"the watch of {plural(kind)} ended with error {reason}")
    version = as_mapping(subject.get("metadata"), f"{name}: metadata").get("resourceVersion")
    if not isinstance(version, str) or not version:
        raise mismatch(f"{name}: resourceVersion", "a version", version)
    return event, version
