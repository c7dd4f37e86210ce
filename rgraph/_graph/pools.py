"""How one description of an amount of something, such as a node's memory, lies over another.

A stock is the pools of one type that have one home, laid end to end. Whoever compares two
descriptions of a stock does so here, on plain data, so that a stored one will do as well.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from rgraph._graph.successors import ancestors
from rgraph._terms import BYTE_UNITS, LITE_TYPES, NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex


class Pool(NamedTuple):
    size: int
    unit: str
    is_divisible: bool
    domain: str
    """The name of the socket or the like, just under its home, that it is in. It may be empty."""


def is_amount(vertex: Vertex) -> bool:
    return vertex._divisible or vertex.size != 1 or bool(vertex.unit)


def mount_of(pool: Vertex) -> str:
    """File systems at different paths don't stand in for one another."""
    return pool.properties.get("path", "")


def home_of(pool: Vertex, has_nodes: Callable[[Vertex], object]) -> Vertex:
    """Its GPU or else its node, or outside the nodes, the nearest ancestor that has some."""
    above = pool
    for above in ancestors(pool):
        if above.type in NODE_TYPES + LITE_TYPES or (above.rank is None and has_nodes(above)):
            break
    return above


def in_line(pools: Iterable[Vertex]) -> list[Vertex]:
    """By the ids along their paths, which don't depend on the order of a document."""
    return sorted(pools, key=lambda pool: [v.id for v in (pool, *ancestors(pool))][::-1])


def describe(pool: Vertex, home: Vertex) -> Pool:
    *domains, _ = pool.path.removeprefix(f"{home.path}/").split("/")
    return Pool(pool.size, pool.unit, pool._divisible, domains[0] if domains else "")


def rate(old_unit: str, new_unit: str) -> Fraction | None:
    """How many of the new unit make one of the old, if that is known."""
    if old_unit in BYTE_UNITS and new_unit in BYTE_UNITS:
        return Fraction(BYTE_UNITS[old_unit], BYTE_UNITS[new_unit])
    return Fraction(1) if old_unit == new_unit else None


def overlaps(old: Sequence[Pool], new: Sequence[Pool], *, in_node: bool) -> list[list[int]] | None:
    """For each old pool, the positions of the new ones that have any of it.

    None means that the stock is divided as it was, so that each pool goes by its name. That is so
    if pools have only been resized, lost or added.
    """
    if not (old and new):
        return None
    before, after = _sizes(old), _sizes(new)
    is_comparable = all(rate(old[0].unit, pool.unit) for pool in (*old, *new))
    is_same_total = is_comparable and sum(before) == sum(after)
    are_drives = not any(pool.is_divisible for pool in (*old, *new))
    if len(old) == len(new):
        if are_drives or before == after or not is_same_total:
            return None
    elif not is_same_total:
        fewer, more = sorted((before, after), key=len)
        if (is_comparable and Counter(fewer) <= Counter(more)) or (are_drives and not in_node):
            return None
        if {pool.domain for pool in old} == {pool.domain for pool in new}:
            return _by_domain(old, new)
    return _end_to_end(before, after)


def _by_domain(old: Sequence[Pool], new: Sequence[Pool]) -> list[list[int]]:
    """Where the total has changed too, a socket's pools are still that socket's."""
    found: dict[int, list[int]] = {}
    for domain in {pool.domain for pool in old}:
        was, now = ([i for i, p in enumerate(side) if p.domain == domain] for side in (old, new))
        spans = _end_to_end(_sizes([old[i] for i in was]), _sizes([new[i] for i in now]))
        found |= {i: [now[j] for j in span] for i, span in zip(was, spans, strict=True)}
    return [found[i] for i in range(len(old))]


def _end_to_end(before: list[int], after: list[int]) -> list[list[int]]:
    """Both lines are stretched to one length. An empty pool lies in the one that follows it."""
    old_ends = accumulate((size * sum(after) for size in before), initial=0)
    new_ends = list(accumulate(size * sum(before) for size in after))
    spans = []
    for start, end in pairwise(old_ends):
        first = min(bisect_right(new_ends, start), len(after) - 1)
        spans.append(list(range(first, max(first, bisect_left(new_ends, end)) + 1)))
    return spans


def _sizes(pools: Sequence[Pool]) -> list[int]:
    return [pool.size * BYTE_UNITS.get(pool.unit, 1) for pool in pools]
