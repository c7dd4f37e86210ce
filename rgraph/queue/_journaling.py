"""A queue's part of a journal's commits, and the queue that those add up to."""

from __future__ import annotations

import json
import os
import weakref
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import asdict

from rgraph._base.files import as_path
from rgraph._base.quoting import printable, quote
from rgraph._core import Query, Workload
from rgraph._documents.fields import at
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._formats.journal import records
from rgraph._formats.journal.definitions import parse_text, read_definition, write_definition
from rgraph._formats.journal.position import Position
from rgraph._formats.journal.reader import Contents
from rgraph._formats.journal.writer import news_in
from rgraph._graph import Graph
from rgraph._requests.fragmentation import LeastFragmentation
from rgraph._requests.jobspecs import compile_duration
from rgraph.queue._accounts import Account, as_accounts, refuse_misspelt_keys
from rgraph.queue._data import read_only

if TYPE_CHECKING:
    from rgraph.queue import Queue

_Queue = TypeVar("_Queue", bound="Queue")
_SETTINGS = ("policy", "depth", "preempt", "fair_rules")


def take_queue_changes(queue: Queue, changes: dict[str, Any]) -> dict[str, Any]:
    """The queue's side of what the graph has just reported. Hold the graph's lock across both."""
    return queue._line.dump(None if changes["is_whole"] else changes["entries"])


def queue_fields(
    queue: Queue, changes: dict[str, Any], position: Position, is_needed: bool
) -> dict[str, Any]:
    """The fields that have something to say. The counters alone are not worth a commit."""
    settings = changes["settings"]
    if not position.queue_settings:
        settings |= _arguments_of(queue)
    definitions: list[str] = []

    def number_of(defined: Query | Workload) -> int:
        if (known := position.numbers.get(id(defined))) is None:
            definitions.append(write_definition(defined))
            known = position.numbers[id(defined)] = position.definitions, defined
            position.definitions += 1
        return known[0]

    for entry in changes["entries"]:
        try:
            entry["request"] = number_of(entry["request"])
            if isinstance(entry.get("policy"), Workload):
                entry["policy"] = number_of(entry["policy"])
        except FormatError as error:
            raise FormatError(f"job {quote(entry['job'])}: {error}") from None
        if "data" in entry:
            entry["data"] = json.dumps(entry["data"], separators=(",", ":"))
    news = news_in(settings, position.queue_settings)
    if is_needed or news or changes["entries"] or changes["left"]:
        news |= news_in(changes["counters"], position.queue_settings)
    fields = {"queue": news, "definitions": definitions}
    fields |= {"left": changes["left"], "entries": changes["entries"]}
    return {key: value for key, value in fields.items() if value}


def _arguments_of(queue: Queue) -> dict[str, Any]:
    accounts = queue._accounts
    return {
        "policy": queue._policy,
        "depth": None if queue._depth == inf else queue._depth,
        "preempt": queue._preempt,
        "fair_rules": list(queue._fair_rules),
        "accounts": accounts and [{"name": each.name, **each._options()} for each in accounts],
    }


def load_queue(
    cls: type[_Queue], path: str | os.PathLike[str], order: Any, changes: dict[str, Any]
) -> _Queue:
    with at(printable(name := as_path(path))):
        contents = Contents(name)
        if not contents.position.has_queue:
            raise FormatError("the journal has no queue: load its graph with rgraph.load")
        settings = decode(contents.position.queue_settings, records.QueueSettings, "queue")
        graph = Graph._blank()._fill(contents.layout())
        arguments = {name: getattr(settings, name) for name in _SETTINGS}
        queue = cls(graph, order=order, **arguments)
        if settings.accounts:  # unchecked against the graph, which may since have changed
            queue._make_line(tuple(Account(**asdict(each)) for each in settings.accounts))
    saved = contents.entries()
    if changes:
        arguments |= changes
        accounts = arguments.pop("accounts", queue._accounts)
        changed = cls(graph, order=order, **arguments)
        changed._make_line(None if accounts is None else as_accounts(accounts))
        if changed._accounts != queue._accounts:
            refuse_misspelt_keys(changed._accounts or (), graph)
        if _arguments_of(changed) != _arguments_of(queue):
            queue, contents.position.allowance = changed, 0
            _drop_plans(graph, settings, saved, contents)
    with at(printable(name)):
        queue._line.load(settings, saved, _arguments(queue, saved, contents.definitions))
    contents.position.queue = weakref.ref(queue)
    return queue


def _drop_plans(
    graph: Graph, settings: records.QueueSettings, saved: list[records.Entry], contents: Contents
) -> None:
    """Take back what passes under other settings have decided for the waiting jobs."""
    settings.endless, settings.stopped_at = [], None
    for entry in saved:
        entry.victims, entry.barred_keys = None, 0
        if entry.job_serial in settings.started_early:  # as the next pass will find
            entry.promise = graph.now
        elif not entry.started:
            if contents.has_job_of(entry):
                graph.release(entry.job)
            entry.promise, entry.immunity, entry.job_serial = None, None, 0


def _arguments(
    queue: Queue, saved: list[records.Entry], definitions: list[str]
) -> list[tuple[Any, ...]]:
    """Those of `Line.add`. They are not checked against the graph, which may since have changed."""

    @cache
    def defined(number: int, is_workload: bool) -> Any:
        if number >= len(definitions):
            raise FormatError(f"there is no definition {number}")
        found = read_definition(definitions[number])
        if isinstance(found, LeastFragmentation) != is_workload:
            raise FormatError(f"definition {number} is of the wrong kind")
        return found

    @cache
    def request(number: int, duration: float | None) -> Any:
        kind = defined(number, False)
        limit = compile_duration(duration or 0, "duration")
        return kind if limit is None else kind._timed(limit)

    @cache
    def policy(given: str | int | None) -> Any:
        return queue._line.check_policy(defined(given, True) if isinstance(given, int) else given)

    def leaf(entry: records.Entry) -> str | None:
        try:
            return queue._leaf(entry.account)
        except FormatError as error:
            raise FormatError(f"job {quote(entry.job)}: {error}") from None

    return [
        (
            each.job,
            request(each.request, each.duration),
            each.priority,
            policy(each.policy),
            None if each.data is None else read_only(parse_text(each.data, "data")),
            leaf(each),
            each.preemptible,
        )
        for each in saved
    ]
