"""The known objects of one kind, and which reports about them to believe.

A list is always believed, but drops an object only once all of its pages have been seen. A watch
event is believed unless what is known of its object is newer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple

from rgraph._core import Engine
from rgraph._mirror.undo import save_attribute, save_item, save_items
from rgraph.adapters.kubernetes._objects.messages import Page, Report, T

_MAX_DEPARTED = 50_000


class _Pages(NamedTuple):
    """The pages seen of one list."""

    version: str
    names: dict[str, None]
    total: int
    """The list has at least this many items."""


class _Departures:
    """The last versions of the objects that went most lately."""

    def __init__(self, graph: Engine) -> None:
        self._graph = graph
        self.versions: dict[str, int] = {}
        self._count = 0
        self._ring: dict[int, tuple[str, int]] = {}  # each one takes the place of the oldest

    def add(self, name: str, version: int) -> None:
        if self.versions.get(name) == version:
            return
        graph, place = self._graph, self._count % _MAX_DEPARTED
        if (oldest := self._ring.get(place)) and self.versions.get(oldest[0]) == oldest[1]:
            self.forget(oldest[0])
        save_item(graph, self.versions, name)
        save_item(graph, self._ring, place)
        save_attribute(graph, self, "_count")
        self.versions[name], self._ring[place] = version, (name, version)
        self._count += 1

    def forget(self, name: str) -> None:
        save_item(self._graph, self.versions, name)
        del self.versions[name]


class Store(Generic[T]):
    """It follows the rollbacks of `graph`."""

    def __init__(self, graph: Engine, matters: Callable[[T], bool]) -> None:
        self.objects: dict[str, T] = {}
        self._graph = graph
        self._matters: Callable[[T], bool] = matters
        self._departed = _Departures(graph)
        self._pages: _Pages | None = None

    def changes(self, report: Report[T]) -> dict[str, T | None]:
        """What the report would make of each name that it bears on. This changes nothing."""
        changes: dict[str, T | None] = {
            name: item if report.event != "DELETED" and self._matters(item) else None
            for name, item in report.objects.items()
            if not (report.event and self._is_stale(item, report.event))
        }
        if report.page is not None and report.page.is_last:
            earlier = self._earlier(report.page)
            listed = earlier.names | report.objects if earlier.names else report.objects
            if len(listed) >= earlier.total:
                unlisted = (name for name in self.objects if name not in listed)
                for name in sorted(unlisted):
                    if name.startswith(report.page.scope):
                        changes[name] = None
        return changes

    def commit(self, report: Report[T], changes: dict[str, T | None]) -> None:
        if report.page is not None:
            self._turn(report.page, report)
        if not changes:
            return
        save_items(self._graph, self.objects, changes)
        for name, item in changes.items():
            if item is not None:
                self.objects[name] = item
            else:
                self.objects.pop(name, None)
                if (last := report.objects.get(name)) is not None and last.version is not None:
                    self._departed.add(name, last.version)
                    continue
            if name in self._departed.versions:
                self._departed.forget(name)

    def _is_stale(self, item: T, event: str) -> bool:
        known = self.objects.get(item.name)
        version = self._departed.versions.get(item.name) if known is None else known.version
        if version is not None and item.version is not None and item.version != version:
            return item.version < version
        if event != "DELETED" or known is None:
            return False
        return bool(known.uid and item.uid) and known.uid != item.uid

    def _earlier(self, page: Page) -> _Pages:
        if self._pages is not None and self._pages.version == page.version:
            return self._pages
        return _Pages(page.version, {}, 0)

    def _turn(self, page: Page, report: Report[T]) -> None:
        """Pages are remembered after their list ends, since the last one may be repeated."""
        pages = self._earlier(page)
        save_attribute(self._graph, self, "_pages")
        if page.is_last:
            save_attribute(self._graph, self, "_departed")
            self._departed = _Departures(self._graph)  # a restored cluster's versions start lower
            if pages is not self._pages or not page.version:
                self._pages = None
                return
        save_items(self._graph, pages.names, report.objects)
        pages.names.update(dict.fromkeys(report.objects))
        self._pages = pages._replace(total=max(pages.total, len(report.objects) + page.remaining))
