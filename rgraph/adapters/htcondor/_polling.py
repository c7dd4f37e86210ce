"""Queries a pool's collector and schedds. This is the only user of HTCondor's bindings."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import as_list, as_name, mismatch
from rgraph._mirror.polling import as_timeout

_TIMEOUT = "QUERY_TIMEOUT"

_MASTER = ["Name", "Machine", "LastHeardFrom", "DaemonStartTime", "STARTD_StartTime"]
_WHOLE: list[str] = []
"""The projection of slots and jobs, since their expressions may read any attribute."""

_log = logging.getLogger("rgraph.adapters.htcondor")


def poll(
    collector: str | None = None, schedds: Sequence[str] | None = None, *, timeout: float = 30
) -> dict[str, list[dict[str, Any]] | None]:
    """Ask an HTCondor pool for its slots, masters and jobs. Call it from one thread at a time.

    Args:
        collector: Its `HOST[:PORT]`. By default, the one in HTCondor's configuration.
        schedds: Names that the collector knows. By default, the local schedd.
        timeout: Seconds for each query of the collector. A schedd gets a fixed 20.

    Returns:
        A message for `HTCondorAdapter.apply`. A part whose query fails is logged, and is None.

    Raises:
        FormatError: An argument is malformed.
        RGraphError: The `htcondor` extra is not installed.
    """
    if collector is not None:
        as_name(collector, "collector")
    names = None if schedds is None else [_as_schedd(name) for name in as_list(schedds, "schedds")]
    if names == []:
        raise mismatch("schedds", "at least one name", schedds)
    timeout = as_timeout(timeout)
    try:
        import htcondor2
    except ImportError as error:
        raise missing_extra("htcondor", "htcondor2", "reading a live pool") from error

    def collect(ad_type: Any, projection: list[str]) -> Any:
        return htcondor2.Collector(collector).query(ad_type, projection=projection)

    def locate(name: str) -> Any:
        location = htcondor2.Collector(collector).locate(htcondor2.DaemonType.Schedd, name)
        if location is None:  # which Schedd would take to mean this host's
            raise LookupError(f"the collector knows no schedd {quote(name)}")
        return location

    def read_queues() -> Iterator[Any]:
        for location in [None] if names is None else map(locate, names):
            yield from htcondor2.Schedd(location).query(projection=_WHOLE)

    # The queue comes last, so that a job that starts meanwhile is seen to be running.
    with _timeout(htcondor2.param, timeout):
        return {
            "startd": _attempt("startd", lambda: collect(htcondor2.AdType.Startd, _WHOLE)),
            "master": _attempt("master", lambda: collect(htcondor2.AdType.Master, _MASTER)),
            "queue": _attempt("queue", read_queues),
        }


def _as_schedd(name: object) -> str:
    """The bindings paste it into a query."""
    if not set(text := as_name(name, "schedds")).isdisjoint('"\\'):
        raise mismatch("schedds", "a schedd's name", name)
    return text


def _attempt(part: str, query: Callable[[], Iterable[Any]]) -> list[dict[str, Any]] | None:
    try:
        return [json.loads(ad.printJson()) for ad in query()]
    except Exception as error:  # the bindings raise many unrelated types
        _log.warning("can't read the %s ads: %s", part, printable(error))
        return None


@contextmanager
def _timeout(settings: Any, seconds: float) -> Iterator[None]:
    """The bindings take a timeout only from their configuration."""
    before = str(settings[_TIMEOUT])
    settings[_TIMEOUT] = str(math.ceil(seconds))
    try:
        yield
    finally:
        settings[_TIMEOUT] = before
