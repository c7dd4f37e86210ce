"""The hardware that a vertex stands for, by which it is found when its name no longer means that.

A socket or a rack stands for its contents, and a pool for its stretch of a stock.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from rgraph._core import Vertex
from rgraph._documents.fields import as_text, mismatch
from rgraph._flux.identity import Directory, Identity, Place, read_identity, write_identity
from rgraph._graph import Graph
from rgraph._graph.pools import Pool, describe, home_of, in_line, is_amount, mount_of, overlaps
from rgraph._graph.successors import ancestors
from rgraph._terms import LITE_TYPES, NODE_TYPES


class Stretch(NamedTuple):
    """Which of a stock's pools a pool was."""

    type: str
    mount: str
    home: str
    hosts: list[str]
    """Above the nodes, those under its home."""
    rivals: list[str]
    """The other homes that had such pools for the same hosts, and so are not its home renamed."""
    pools: list[Pool]
    position: int


class Target(NamedTuple):
    place: Place
    identity: Identity | None
    extent: Stretch | list[Target] | None


class Finder:
    """It holds for as long as no vertex is added to the graph or removed."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._directory = Directory(graph)
        self._hosts = cache(self._hosts_under)
        self._stocks = cache(self._stocks_by_home)

    def describe(self, vertex: Vertex) -> Target:
        extent: Stretch | list[Target] | None = None
        if not _is_whole(vertex):
            extent = [self.describe(part) for part in _contents(vertex)]
        elif is_amount(vertex) and vertex.type not in NODE_TYPES:
            extent = self._stretch(vertex)
        return Target(Place(vertex.path, vertex.rank), self._directory.identify(vertex), extent)

    def locate(self, target: Target) -> tuple[list[Vertex], list[Target]]:
        """The vertices that now stand for a target, and whatever of it is not in the graph."""
        found = self._directory.locate(target.place, target.identity)
        if isinstance(target.extent, Stretch):
            found = self._locate_stretch(target, target.extent, found)
        elif target.extent is None:
            found = self._guess_pools(target) or found
        elif not found or target.place.rank is not None:  # a rack goes by its name while it has one
            parts = [self.locate(part) for part in target.extent]
            inside = dict.fromkeys(vertex for vertices, _ in parts for vertex in vertices)
            strays = [vertex for vertex in inside if set(found).isdisjoint(ancestors(vertex))]
            if inside and not (found and all(map(is_amount, strays))):
                return list(inside), [part for _, missing in parts for part in missing]
            found += strays
        return found, [] if found else [target]

    def _stretch(self, pool: Vertex) -> Stretch:
        home, stocks = home_of(pool, self._hosts), self._stocks(pool.type, pool.rank)
        line = [each for each in stocks[home] if mount_of(each) == mount_of(pool)]
        hosts = self._hosts(home)
        rivals = [v.name for v in stocks if v != home and (not hosts or hosts & self._hosts(v))]
        pools = [describe(each, home) for each in line]
        where = home.name, sorted(hosts), rivals
        return Stretch(pool.type, mount_of(pool), *where, pools, line.index(pool))

    def _locate_stretch(self, target: Target, was: Stretch, named: list[Vertex]) -> list[Vertex]:
        if target.place.rank is None:
            homes = self._homes_above(was)
        else:
            nodes = self._directory.nodes(target.place, target.identity)
            was_node = target.identity is None or was.home == target.identity.host
            homes = {
                home: pools
                for node in nodes
                for home, pools in self._stocks(was.type, node.rank).items()
                if (home == node if was_node else home.name == was.home)
            }
        now = {pool: home for home, pools in homes.items() for pool in pools}
        line = in_line([pool for pool in now if mount_of(pool) == was.mount])
        if not line and not (was.mount and any(map(mount_of, now))):
            line = in_line(now)
        if not line:
            return named
        pools = [describe(pool, now[pool]) for pool in line]
        spans = overlaps(was.pools, pools, in_node=target.place.rank is not None)
        if spans is not None:
            return [line[i] for i in spans[was.position]]
        if found := [pool for pool in named if pool in line]:
            return found
        pool = line[was.position] if len(line) == len(was.pools) else None
        is_same = pool is not None and (pool._divisible or pool.name == target.place.names[-1])
        return [pool] if pool is not None and is_same else []

    def _homes_above(self, was: Stretch) -> dict[Vertex, list[Vertex]]:
        """Those that serve any of the hosts, or with none of these here, the one of that name."""
        stocks, hosts = self._stocks(was.type, None), frozenset(was.hosts)
        near = [v for v in stocks if v.name not in was.rivals and hosts & self._hosts(v)]
        same = [home for home in near if self._hosts(home) == hosts]
        named = [home for home in near or stocks if home.name == was.home]
        if named and all(self._hosts(home) <= hosts for home in near):
            named = near or named  # it has been divided, and one part keeps the name
        return {home: stocks[home] for home in same or named or near}

    def _guess_pools(self, target: Target) -> list[Vertex]:
        """A pool's mark from an earlier release has no extent, so it takes all that it may be."""
        for node in self._directory.nodes(target.place, target.identity):
            if node.name not in target.place.names[:-1]:
                continue
            *domains, name = target.place.names[target.place.names.index(node.name) + 1 :]
            inside = self._graph.find(node)
            if any(v.path == "/".join([node.path, *domains, name]) for v in inside):
                continue
            for domain in domains:
                if any(v._basename == _stem(domain) for v in inside):
                    inside = self._graph.find([v for v in inside if v.name == domain])
            return [v for v in inside if v._divisible and v._basename == _stem(name)]
        return []

    def _hosts_under(self, vertex: Vertex) -> frozenset[str]:
        if vertex.rank is not None:
            return frozenset()
        return frozenset(v.name for type in NODE_TYPES for v in self._graph.find(vertex, type=type))

    def _stocks_by_home(self, type: str, rank: int | None) -> dict[Vertex, list[Vertex]]:
        found = self._graph.find(type=type) if rank is None else self._graph.find(rank, type=type)
        stocks = defaultdict(list)
        for pool in in_line(v for v in found if v.rank == rank and is_amount(v)):
            stocks[home_of(pool, self._hosts)].append(pool)
        return dict(stocks)


def _is_whole(vertex: Vertex) -> bool:
    """Whether it is hardware in its own right, and not only a way to group some."""
    return vertex.type in NODE_TYPES + LITE_TYPES or not vertex.children


def _contents(vertex: Vertex) -> Iterator[Vertex]:
    for child in vertex.children:
        yield from [child] if _is_whole(child) else _contents(child)


def _stem(name: str) -> str:
    return name.rstrip("0123456789")


def write_extent(extent: Stretch | list[Target] | None) -> Any:
    if isinstance(extent, Stretch):
        return extent._asdict() | {"pools": [list(pool) for pool in extent.pools]}
    return extent and [
        [*part.place, write_identity(part.identity), write_extent(part.extent)] for part in extent
    ]


def read_extent(item: object, place: str) -> Stretch | list[Target] | None:
    if isinstance(item, list):
        return [_read_part(part, f"{place}[{i}]") for i, part in enumerate(item)]
    return _read_stretch(item, place)


def _read_part(item: object, place: str) -> Target:
    match item:
        case [str(path), int() | None as rank, identity, stretch]:
            known_by = read_identity(identity, place)
            return Target(Place(path, rank), known_by, _read_stretch(stretch, place))
    raise mismatch(place, "a path, a rank, an identity and an extent", item)


def _read_stretch(item: object, place: str) -> Stretch | None:
    match item:
        case None:
            return None
        case {
            "type": str(type),
            "mount": str(mount),
            "home": str(home),
            "hosts": [*hosts],
            "rivals": [*rivals],
            "pools": [*pools],
            "position": int(position),
        } if 0 <= position < len(pools):
            served, others = ([as_text(name, place) for name in each] for each in (hosts, rivals))
            line = [_read_pool(pool, f"{place}.pools[{i}]") for i, pool in enumerate(pools)]
            return Stretch(type, mount, home, served, others, line, position)
    raise mismatch(place, "a pool's place in its stock", item)


def _read_pool(item: object, place: str) -> Pool:
    match item:
        case [int(size), str(unit), bool(is_divisible), str(domain)] if size >= 0:
            return Pool(size, unit, is_divisible, domain)
    raise mismatch(place, "a size, a unit, whether it is divisible, and a domain", item)
