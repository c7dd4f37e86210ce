"""What a vertex is known by, apart from its path and rank, so that it can be found in a later R.

A node is known by its host name, a vertex in a node by that and its own name, and any other vertex
by its own name. Where names repeat, the identity also has what told the namesakes apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from rgraph._core import IdSet, Vertex
from rgraph._documents.fields import as_idset, as_text, mismatch
from rgraph._graph import Graph

_ByName = dict[str, list[Vertex]]


class Place(NamedTuple):
    path: str
    rank: int | None
    """None above the nodes."""

    @property
    def names(self) -> list[str]:
        return self.path.split("/")[1:]


class Identity(NamedTuple):
    host: str | None
    """None above the nodes."""
    ranks: IdSet
    """All those of the host, which may run several brokers."""
    under: tuple[str, ...] | None
    """The names of as many ancestors as it takes to rule out its namesakes. None for a node."""


class Directory:
    """A graph's vertices by name. It holds for as long as none is added or removed."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._scopes: dict[int | None, _ByName] = {}

    def identify(self, vertex: Vertex) -> Identity:
        host = None if vertex.rank is None else self._graph.by_rank[vertex.rank].name
        ranks = IdSet() if host is None else IdSet(self._ranks[host])
        if vertex.rank is not None and vertex == self._graph.by_rank[vertex.rank]:
            return Identity(host, ranks, None)
        others = [set(_ancestors(each)) for each in self._named(vertex.rank, vertex.name)]
        under = []
        for name in reversed(_ancestors(vertex)):
            if len(left := [names for names in others if name in names]) < len(others):
                others = left
                under.append(name)
        return Identity(host, ranks, tuple(under))

    def locate(self, place: Place, identity: Identity | None) -> list[Vertex]:
        """What has become of a vertex: nothing, one vertex, or the several that it was split into.

        With no identity, the place is all there is to go by, and a tie finds nothing.
        """
        if not place.names:
            return []
        if identity is not None:
            return self._search(place, identity)
        if same := [v for v in self._named(place.rank, place.names[-1]) if v.path == place.path]:
            return same
        host = None if place.rank is None else self._host_in(place)
        is_node = host is not None and place.names.index(host) == len(place.names) - 1
        found = self._search(place, Identity(host, IdSet(), None if is_node else ()))
        return found if len(found) == 1 else []

    def nodes(self, place: Place, identity: Identity | None) -> list[Vertex]:
        """What has become of the node that a vertex was in."""
        if place.rank is None:
            return []
        identity = identity or Identity(self._host_in(place), IdSet(), None)
        return [self._graph.by_rank[rank] for rank in self._ranks_now(place.rank, identity)]

    def _search(self, place: Place, identity: Identity) -> list[Vertex]:
        *above, name = place.names
        if place.rank is None:
            found = self._named(None, name)
            if not found and not above and len(roots := self._graph._roots) == 1:
                return roots  # a topology gives the cluster a name of its own
        else:
            nodes = self.nodes(place, identity)
            if identity.under is None:
                return nodes
            found = [v for node in nodes for v in self._named(node.rank, name) if v != node]
        misfits = {
            vertex: len(set(above) ^ set(_ancestors(vertex)))
            for vertex in found
            if set(identity.under or ()) <= set(_ancestors(vertex))
        }
        least = min(misfits.values(), default=0)
        return [vertex for vertex, misfit in misfits.items() if misfit == least]

    def _ranks_now(self, rank: int, identity: Identity) -> list[int]:
        """The brokers of one host keep their order, if their number is the same."""
        before, now = identity.ranks, self._ranks.get(identity.host or "", [])
        if len(before) == len(now) and rank in before:
            return [now[list(before).index(rank)]]
        if len(before) > 1 or (not before and len(now) > 1):
            return [rank] if rank in now else []
        return now

    def _host_in(self, place: Place) -> str | None:
        """Hosts may be named as GPUs are, so `gpu0` under an unknown name is not taken for one."""
        names = place.names
        for i, name in enumerate(names):
            if name in self._ranks:
                is_also_inside = len(self._named(self._ranks[name][0], name)) > 1
                if not is_also_inside or i < 2 or self._named(None, names[i - 1]):
                    return name
        return None

    @cached_property
    def _ranks(self) -> dict[str, list[int]]:
        """Each host's, in order."""
        ranks = defaultdict(list)
        for rank in self._graph.ranks:
            ranks[self._graph.by_rank[rank].name].append(rank)
        return dict(ranks)

    def _named(self, rank: int | None, name: str) -> list[Vertex]:
        """Among a rank's node and what is in it, or with None, among what is above the nodes."""
        if rank not in self._scopes:
            scope = self._scopes.setdefault(rank, {})
            if rank is None:
                tops = self._graph._roots
            else:
                tops = [self._graph.by_rank[rank]] if rank in self._graph.by_rank else []
            for vertex in dict.fromkeys(_of_rank(tops, rank)):
                scope.setdefault(vertex.name, []).append(vertex)
        return self._scopes[rank].get(name, [])


def read_identity(item: object, place: str) -> Identity | None:
    match item:
        case None:
            return None
        case [str(host), str(ranks), None]:
            return Identity(host, as_idset(ranks, place), None)
        case [str() | None as host, str(ranks), [*under]]:
            return Identity(host, as_idset(ranks, place), tuple(as_text(n, place) for n in under))
    raise mismatch(place, "a host, its ranks and a list of names", item)


def write_identity(identity: Identity | None) -> list[Any] | None:
    if identity is None:
        return None
    host, ranks, under = identity
    return [host, str(ranks), None if under is None else list(under)]


def _of_rank(vertices: Iterable[Vertex], rank: int | None) -> Iterator[Vertex]:
    for vertex in vertices:
        if vertex.rank == rank:
            yield vertex
            yield from _of_rank(vertex.children, rank)


def _ancestors(vertex: Vertex) -> list[str]:
    return vertex.path.split("/")[1:-1]
