"""Finds things by a key that many can share. It follows the rollbacks of a graph."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from rgraph._core import Engine
from rgraph._mirror.undo import save_item

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


class Index(Generic[K, V]):
    def __init__(self, graph: Engine, entries: Iterable[tuple[K, V]] = ()) -> None:
        self._graph = graph
        self._entries: dict[K, dict[V, None]] = {}
        for key, value in entries:
            self._entries.setdefault(key, {})[value] = None

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries)

    def __getitem__(self, key: K) -> Iterable[V]:
        return self._entries.get(key, ())

    def move(self, value: V, old: Iterable[K], new: Iterable[K]) -> None:
        """From the keys that it was under to others."""
        before, after = dict.fromkeys(old), dict.fromkeys(new)
        for key in (key for key in before if key not in after):
            save_item(self._graph, self._entries[key], value)
            del self._entries[key][value]
            if not self._entries[key]:
                save_item(self._graph, self._entries, key)
                del self._entries[key]
        for key in (key for key in after if key not in before):
            save_item(self._graph, self._entries, key)
            save_item(self._graph, self._entries.setdefault(key, {}), value)
            self._entries[key][value] = None
