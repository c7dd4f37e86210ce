"""Reads one graph, so that alike vertices share one Family of children."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from rgraph._core import Part
from rgraph._diff.findings import renumbered
from rgraph._diff.windows import read_windows
from rgraph._formats.layout import members, walk
from rgraph._graph import Graph
from rgraph._terms import KUBERNETES_UID


class Traits(NamedTuple):
    type: str
    size: int
    unit: str
    divisible: bool
    subsystem: str
    is_up: bool
    properties: tuple[tuple[str, str], ...]


class _Vertex(NamedTuple):
    traits: Traits
    id: int
    family: Family


class _Top(NamedTuple):
    """The top vertex of a rank. Its id is left out: like sibling order, it only breaks ties."""

    folder: str
    host: str
    traits: Traits
    family: Family


class Family:
    """The children of a vertex, as Parts until they are needed one by one."""

    def __init__(self, runs: Sequence[tuple[Part, Traits, Family]]) -> None:
        self._runs = runs
        self._has_ranks: bool = any(part.ranks or below._has_ranks for part, _, below in runs)

    @cached_property
    def unranked(self) -> dict[str, _Vertex]:
        """By name. Those that share one are numbered, in the order of what they are."""
        named: defaultdict[str, list[_Vertex]] = defaultdict(list)
        for part, traits, below in self._runs:
            for id, name, _ in () if part.ranks else members(part):
                named[name].append(_Vertex(traits, id, below))
        vertices: dict[str, _Vertex] = {}
        for name, twins in named.items():
            if len(twins) > 1:
                twins.sort(key=_likeness)
                labels = (label for n in count(2) if (label := f"{name}#{n}") not in named)
                vertices.update(zip(labels, twins[1:], strict=False))
            vertices[name] = twins[0]
        return vertices

    def tops(self, folder: str = "") -> Iterator[tuple[int, _Top]]:
        """The ranks that begin in it or below."""
        if not self._has_ranks:
            return
        for part, traits, below in self._runs:
            for _, name, rank in members(part):
                if rank is not None:
                    yield rank, _Top(folder or "/", name, traits, below)
                    if below._has_ranks:
                        yield from below.tops(f"{folder}/{name}")
        for name, vertex in self.unranked.items():
            yield from vertex.family.tops(f"{folder}/{name}")


def _likeness(vertex: _Vertex) -> tuple[object, ...]:
    ranks = sorted(rank for rank, _ in vertex.family.tops())
    children = sorted((name, _likeness(child)) for name, child in vertex.family.unranked.items())
    return ranks, vertex.id, vertex.traits, children


class Survey:
    def __init__(self, graph: Graph, families: dict[Hashable, Family]) -> None:
        """Surveys that are given the same `families` share those that are alike."""
        with graph.transaction():
            roots, links = graph._parts()
            self.edges = set(_extra_edges(graph, roots)) if links else set()
            self.jobs = dict(graph.jobs)
            self.windows = read_windows(graph)
            self.expiration = graph.expiration
        self._families = families
        self._by_parts: dict[tuple[tuple[Part, ...], bool], Family] = {}
        self.roots = self._family(tuple(roots), True)
        self.tops = dict(self.roots.tops())
        self.hosts = {rank: top.host for rank, top in self.tops.items()}

    @property
    def goes_by_name(self) -> bool:
        """Whether its nodes are Kubernetes', whose ranks say only when they arrived."""
        named = [KUBERNETES_UID in dict(top.traits.properties) for top in self.tops.values()]
        return any(named) and len(set(self.hosts.values())) == len(self.hosts)

    def renumber(self, ranks: Mapping[int, int]) -> None:
        """Know every rank by another number. Its `jobs` keep their own."""
        self.tops = {ranks[rank]: top for rank, top in self.tops.items()}
        self.hosts = {ranks[rank]: host for rank, host in self.hosts.items()}
        self.edges = {(renumbered(rank, ranks), path, words) for rank, path, words in self.edges}
        for id, window in self.windows.items():
            paths = {renumbered(rank, ranks): its for rank, its in window.paths.items()}
            self.windows[id] = window._replace(paths=paths)

    def _family(self, parts: tuple[Part, ...], is_up: bool) -> Family:
        if (parts, is_up) not in self._by_parts:
            runs = []
            for part in parts:
                traits = _traits(part, is_up)
                runs.append((part, traits, self._family(part.children, traits.is_up)))
            key = tuple([(p.basename, p.ids, p.names, p.ranks, *rest) for p, *rest in runs])
            self._by_parts[parts, is_up] = self._families.setdefault(key, Family(runs))
        return self._by_parts[parts, is_up]


def _traits(part: Part, is_up: bool) -> Traits:
    nature = part.type, part.size, part.unit, part.divisible, part.subsystem
    return Traits(*nature, is_up and not part.down, tuple(sorted(part.properties.items())))


def _extra_edges(graph: Graph, roots: Sequence[Part]) -> Iterator[tuple[int | None, str, str]]:
    """The rank and path of each vertex that has a second parent, and the edge in words."""
    for type in {part.type for part in walk(roots) if part.tag is not None}:
        for parent in graph.find(type=type):
            origin = parent.path + ("" if parent.rank is None else f" of rank {parent.rank}")
            for subsystem, child in parent._links():
                top = "" if child.rank is None else graph[child.rank].path
                yield child.rank, child.path[len(top) :], f"{subsystem} edge from {origin}"
