"""Tells which new vertex stands for the same resource as one that has just been removed."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex


def find_successors(
    old: Sequence[Vertex], new: Sequence[Vertex], new_ranks: Mapping[int, int | None]
) -> dict[Vertex, Vertex]:
    """`new_ranks` has the rank that each node has now, which is None if it has gone.

    Nothing is followed from one node to another, or into or out of a node.
    """
    before, after = by_rank(old), by_rank(new)
    successors: dict[Vertex, Vertex] = {}
    for rank, vertices in before.items():
        if rank is not None and (new_rank := new_ranks.get(rank, rank)) is not None:
            successors |= _pair(vertices, after.get(new_rank, ()))

    # The drive of a chassis that left with all its nodes is not the drive of a new chassis.
    nodes = [vertex for vertex in old if vertex.type in NODE_TYPES]
    emptied = {above for node in nodes for above in ancestors(node)}.intersection(old)
    emptied -= {above for node in nodes if node in successors for above in ancestors(node)}
    paths = {vertex.path for vertex in after.get(None, ())}
    candidates = [
        vertex
        for vertex in before.get(None, ())
        if vertex.path in paths or emptied.isdisjoint([vertex, *ancestors(vertex)])
    ]
    arrivals = after.get(None, [])
    moved = {node: successors[node] for node in nodes if node in successors}
    successors |= _pair_by_nodes(candidates, arrivals, moved)
    successors |= _pair_inside(candidates, arrivals, successors)
    paired = set(successors.values())
    return successors | _pair(
        [v for v in candidates if v not in successors], [v for v in arrivals if v not in paired]
    )


def by_rank(vertices: Iterable[Vertex]) -> dict[int | None, list[Vertex]]:
    groups: defaultdict[int | None, list[Vertex]] = defaultdict(list)
    for vertex in vertices:
        groups[vertex.rank].append(vertex)
    return groups


def ancestors(vertex: Vertex) -> Iterator[Vertex]:
    """The nearest first."""
    above = vertex.parent
    while above is not None:
        yield above
        above = above.parent


def _pair_by_nodes(
    old: Sequence[Vertex], new: Sequence[Vertex], nodes: Mapping[Vertex, Vertex]
) -> dict[Vertex, Vertex]:
    """Pair racks and the like, under any names, where each has most of the other's nodes."""
    rebuilt = {*old, *new}
    sizes: Counter[Vertex] = Counter()
    shared: Counter[tuple[Vertex, Vertex]] = Counter()
    for node, heir in nodes.items():
        before, after = ([v for v in ancestors(each) if v in rebuilt] for each in (node, heir))
        sizes.update(before + after)
        shared.update((was, now) for was in before for now in after if was.type == now.type)

    def misfit(pair: tuple[Vertex, Vertex]) -> tuple[int, bool]:
        return sizes[pair[0]] + sizes[pair[1]] - 2 * shared[pair], pair[0].name != pair[1].name

    pairs: dict[Vertex, Vertex] = {}
    for was, now in sorted(shared, key=misfit):
        if {was, now} <= rebuilt and 2 * shared[was, now] > max(sizes[was], sizes[now]):
            pairs[was] = now
            rebuilt -= {was, now}
    return pairs


def _pair_inside(
    old: Sequence[Vertex], new: Sequence[Vertex], paired: Mapping[Vertex, Vertex]
) -> dict[Vertex, Vertex]:
    """Pair what lies under each ancestor that has stayed, or that is paired already."""
    unpaired = {*old, *new}.difference(paired, paired.values())
    groups: defaultdict[Vertex, tuple[list[Vertex], list[Vertex]]] = defaultdict(lambda: ([], []))
    for side, vertices in enumerate((old, new)):
        for vertex in filter(unpaired.__contains__, vertices):
            if (
                above := next((v for v in ancestors(vertex) if v not in unpaired), None)
            ) is not None:
                groups[paired.get(above, above)][side].append(vertex)
    return {was: now for group in groups.values() for was, now in _pair(*group).items()}


def _pair(old: Sequence[Vertex], new: Sequence[Vertex]) -> dict[Vertex, Vertex]:
    """Pair the vertices whose paths end most alike, and then those that have only been renamed."""
    depth = max((vertex.path.count("/") for vertex in old), default=0)
    likenesses: list[Callable[[Vertex], Hashable]]
    likenesses = [partial(_end_of_path, names) for names in range(depth, 0, -1)]
    pairs: dict[Vertex, Vertex] = {}
    for likeness in (*likenesses, _role):
        alike: defaultdict[Hashable, deque[Vertex]] = defaultdict(deque)
        for vertex in new:
            alike[likeness(vertex)].append(vertex)
        for vertex in old:
            if found := alike.get(likeness(vertex)):
                pairs[vertex] = found.popleft()
        paired = set(pairs.values())
        old, new = [v for v in old if v not in pairs], [v for v in new if v not in paired]
    return pairs


def _end_of_path(names: int, vertex: Vertex) -> Hashable:
    return vertex.type, *vertex.path.split("/")[-names:]


def _role(vertex: Vertex) -> Hashable:
    """What a vertex is known by under any name. Above the nodes, another name is another thing."""
    if vertex.type in NODE_TYPES:
        return None
    if vertex.rank is None:
        return vertex
    return vertex.type, None if vertex._divisible else vertex.id
