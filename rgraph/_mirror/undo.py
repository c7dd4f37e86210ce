"""Makes a source's own state follow its graph when a transaction is rolled back.

Save a thing, and then change it. Restoring it is harmless if the change never came, and runs no
Python code, so a second Ctrl-C can't stop a rollback half-way. A key that is restored may come
later in its dict than it did, so nothing may depend on that order.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import filterfalse, repeat
from operator import setitem
from typing import Any, TypeVar

from rgraph._core import Engine

K = TypeVar("K")

_FEW = 4  # keys, which are quicker to save one by one


def save_attribute(graph: Engine, owner: object, name: str) -> None:
    """Saves which object the attribute is, and not what that object holds."""
    graph._on_rollback(setattr, owner, name, getattr(owner, name))


def save_item(graph: Engine, items: dict[K, Any], key: K) -> None:
    """Saves the key's value, or that it has none."""
    if key in items:
        graph._on_rollback(setitem, items, key, items[key])
    else:
        graph._on_rollback(items.pop, key, None)


def save_items(graph: Engine, items: dict[K, Any], keys: Collection[K]) -> None:
    """As `save_item` for each key, but with no object per key for the garbage collector to scan."""
    if len(keys) <= _FEW:
        for key in keys:
            save_item(graph, items, key)
        return
    graph._on_rollback(items.update, {key: items[key] for key in keys if key in items})
    absent = list(filterfalse(items.__contains__, keys))
    graph._on_rollback(list, map(items.pop, absent, repeat(None)))
