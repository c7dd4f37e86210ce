"""Remembers what follows from the tree and the requests alone, until the tree changes.

Nothing that depends on jobs, outages or the time may be remembered, and no caller may change a
remembered value.
"""

from functools import cache

_MEMOS = []


def remembered(function):
    _MEMOS.append(memo := cache(function))
    return memo


def forget():
    """To be called when a vertex comes, goes or moves, or its id, size or properties change."""
    for memo in _MEMOS:
        memo.cache_clear()
