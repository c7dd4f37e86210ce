"""A queue's part of a journal's commits, and the queue that those add up to."""

from __future__ import annotations

import json
import os
import weakref
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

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
from rgraph.queue._accounts import Account

if TYPE_CHECKING:
    from rgraph.queue import Queue

_Queue = TypeVar("_Queue", bound="Queue")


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
            if "data" in entry:
                entry["data"] = json.dumps(entry["data"], separators=(",", ":"), allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:  # as data that has been changed
            raise FormatError(f"job {quote(entry['job'])}: {error}") from None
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
        "accounts": accounts and [{"name": each.name, **each._options()} for each in accounts],
    }


def load_queue(cls: type[_Queue], path: str | os.PathLike[str], order: Any) -> _Queue:
    with at(printable(name := as_path(path))):
        contents = Contents(name)
        if not contents.position.has_queue:
            raise FormatError("the journal has no queue: load its graph with rgraph.load")
        settings = decode(contents.position.queue_settings, records.QueueSettings, "queue")
        graph = Graph._blank()._fill(contents.layout())
        queue = cls(graph, settings.policy, depth=settings.depth, order=order)
        accounts = [
            Account(
                each.name,
                each.guaranteed,
                borrow_limit=each.borrow_limit,
                lend_limit=each.lend_limit,
                weight=each.weight,
                parent=each.parent,
            )
            for each in settings.accounts or ()
        ]
        queue._make_line(accounts or None, settings.preempt)
        saved = list(contents.entries.values())
        queue._line.load(settings, saved, _arguments(queue, saved, contents.definitions))
    contents.position.queue = weakref.ref(queue)
    return queue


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

    return [
        (
            each.job,
            request(each.request, each.duration),
            each.priority,
            policy(each.policy),
            None if each.data is None else parse_text(each.data, "data"),
            queue._leaf(each.account),
            each.preemptible,
        )
        for each in saved
    ]
