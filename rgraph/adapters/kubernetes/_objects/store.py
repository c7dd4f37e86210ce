"""The known objects of one kind, and which reports about them to believe.

A list is always believed, but drops an object only once all of its pages have been seen. A watch
event is believed unless what is known of its object is newer.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, NamedTuple

from rgraph.adapters.kubernetes._objects.messages import Page, Report, T

_MAX_DEPARTED = 50_000


class _Pages(NamedTuple):
    """The pages seen of one list."""

    version: str
    names: set[str]
    total: int
    """The list has at least this many items."""


class Store(Generic[T]):
    def __init__(self, matters: Callable[[T], bool]) -> None:
        self.objects: dict[str, T] = {}
        self._matters: Callable[[T], bool] = matters
        self._departed: OrderedDict[str, int] = OrderedDict()  # last versions, the oldest first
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
            listed = earlier.names | report.objects.keys()
            if len(listed) >= earlier.total:
                for name in self.objects:
                    if name not in listed and name.startswith(report.page.scope):
                        changes[name] = None
        return changes

    def commit(self, report: Report[T], changes: dict[str, T | None]) -> None:
        if report.page is not None:
            self._turn(report.page, report)
        for name, item in changes.items():
            self._departed.pop(name, None)
            if item is not None:
                self.objects[name] = item
                continue
            self.objects.pop(name, None)
            if (last := report.objects.get(name)) is not None and last.version is not None:
                self._departed[name] = last.version
                if len(self._departed) > _MAX_DEPARTED:
                    self._departed.popitem(last=False)

    def _is_stale(self, item: T, event: str) -> bool:
        known = self.objects.get(item.name)
        version = self._departed.get(item.name) if known is None else known.version
        if version is not None and item.version is not None and item.version != version:
            return item.version < version
        if event != "DELETED" or known is None:
            return False
        return bool(known.uid and item.uid) and known.uid != item.uid

    def _earlier(self, page: Page) -> _Pages:
        if self._pages is not None and self._pages.version == page.version:
            return self._pages
        return _Pages(page.version, set(), 0)

    def _turn(self, page: Page, report: Report[T]) -> None:
        """Pages are remembered after their list ends, since the last one may be repeated."""
        pages = self._earlier(page)
        if page.is_last:
            self._departed.clear()  # a restored cluster's versions start lower
            if pages is not self._pages or not page.version:
                self._pages = None
                return
        pages.names.update(report.objects)
        self._pages = pages._replace(total=max(pages.total, len(report.objects) + page.remaining))
