"""Packs tasks onto the nodes that exist or are on their way, with the engine, on a scratch graph.

Tasks without an id may also take the room of what started lately, since that may be themselves. So
a node has two pools of each type: every task draws on one that includes that room, and a task with
an id draws as well on one that is only what is free.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from rgraph._graph import Graph
from rgraph._mirror.pools import Amounts
from rgraph._mirror.scratch import scratch_graph
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT, Count, Term
from rgraph.elastic._waiting import Kind

Seating: TypeAlias = dict[Kind, dict[str, int]]
"""How many tasks of each kind are on each node."""

_Pools: TypeAlias = dict[str, int]
_ANY, _FREE = "any ", "free "
_MOST_SLOTS = 2**18  # in one match, where each costs time and memory


class Room(NamedTuple):
    free: Amounts
    started: Amounts


def seat(
    needs: Mapping[Kind, Amounts],
    counts: Mapping[Kind, int],
    rooms: Mapping[str, Room],
    kept: Seating,
) -> tuple[Seating, dict[Kind, int]]:
    """Where tasks go, and how many are left. Kinds and rooms are taken in the order given.

    Tasks first take the seats in `kept`, as far as those still have room. Nodes that share one
    Room share the work of reading it.
    """
    draws = {kind: _draw(need, named=kind[1]) for kind, need in needs.items()}
    wanted = {pool for draw in draws.values() for pool in draw}
    alike = {id(room): room for room in rooms.values()}
    shared = {key: _pools(room, wanted) for key, room in alike.items()}
    nodes = {node: shared[id(room)] for node, room in rooms.items()}
    seating: Seating = {kind: {} for kind in needs}
    left = dict(counts)
    for kind, draw in draws.items():
        for node, count in kept.get(kind, {}).items():
            pools = nodes.get(node, {})
            if count := min(count, left[kind], *(pools.get(p, 0) // n for p, n in draw.items())):
                seating[kind][node] = count
                left[kind] -= count
                nodes[node] = {p: units - count * draw.get(p, 0) for p, units in pools.items()}
    names = [node for node, pools in nodes.items() if any(pools.values())]
    if names and any(left.values()):
        graph, steps = _scratch([nodes[node] for node in names])
        for kind, draw in draws.items():
            coarse = {pool: -(-units // steps.get(pool, 1)) for pool, units in draw.items()}
            for rank, count in _place(graph, coarse, left[kind]).items():
                seating[kind][names[rank]] = seating[kind].get(names[rank], 0) + count
                left[kind] -= count
    return seating, left


def _draw(need: Amounts, *, named: bool) -> _Pools:
    sides = (_ANY, _FREE) if named else (_ANY,)
    return {side + type: units for side in sides for type, units in need.items()}


def _pools(room: Room, wanted: set[str]) -> _Pools:
    pools = {side + type: units for side in (_ANY, _FREE) for type, units in room.free.items()}
    for type, units in room.started.items():
        pools[_ANY + type] = pools.get(_ANY + type, 0) + units
    return {pool: units for pool, units in pools.items() if units and pool in wanted}


def _scratch(nodes: list[_Pools]) -> tuple[Graph, _Pools]:
    """A graph of those nodes, ranked and preferred in that order, and the step of each pool.

    A step is one unit, unless the total would be more than a graph can count.
    """
    exact = [tuple(pools.items()) for pools in nodes]
    alike = Counter(exact)
    totals: Counter[str] = Counter()
    for sizes, count in alike.items():
        totals.update({pool: size * count for pool, size in sizes})
    steps = {pool: 1 << (total // MAX_COUNT).bit_length() for pool, total in totals.items()}
    coarse = {sizes: tuple([(pool, n // steps[pool]) for pool, n in sizes]) for sizes in alike}
    return scratch_graph([coarse[sizes] for sizes in exact], in_graph_order=False), steps


def _place(graph: Graph, draw: _Pools, most: int) -> dict[int, int]:
    """Allocate as many tasks as fit, filling each rank in turn, and return how many each got."""
    most = min(most, *(graph.count(pool, "free") // units for pool, units in draw.items()))
    if not most:
        return {}
    return (_match if most <= _MOST_SLOTS else _fill)(graph, draw, most)


def _match(graph: Graph, draw: _Pools, most: int) -> dict[int, int]:
    members = tuple(Term(pool, Count(units, units)) for pool, units in draw.items())
    pool, units = next(iter(draw.items()))
    before = _free(graph, pool)
    held = graph.allocate(Request._of((Term("slot", Count(1, most), children=members),)))
    if held is None:
        return {}
    after = _free(graph, pool)
    return {rank: (before[rank] - after[rank]) // units for rank in held.ranks}


def _fill(graph: Graph, draw: _Pools, most: int) -> dict[int, int]:
    """What `_match` gives, at a cost for each node instead of each task.

    The matcher places slots one by one, and a count of waiting tasks may be in the trillions.
    Larger slots won't do, as they would start on the next node before this one is full.
    """
    fits = ([free // units for free in _free(graph, pool)] for pool, units in draw.items())
    job, placed = f"fill {len(graph.jobs)}", {}
    for rank, room in enumerate(map(min, zip(*fits, strict=True))):
        if count := min(room, most):
            graph.set_usage(rank, {pool: count * units for pool, units in draw.items()}, job=job)
            placed[rank] = count
            most -= count
    return placed


def _free(graph: Graph, pool: str) -> Sequence[int]:
    return memoryview(graph._count_by_rank(pool, "free")).cast("q")
