"""Brings a topology into line with R's `execution`, which has the last word on every node.

`execution` says which nodes exist, and gives their ranks, host names, cores, GPUs and the names of
their properties. The topology says where they are and what else there is. It may be older, describe
excluded nodes, or carry the ranks and core ids of an enclosing instance.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from rgraph._core import IdSet, Part
from rgraph._formats.layout import (
    CONTAINMENT,
    Layout,
    Member,
    cluster,
    ids_of,
    members,
    node_parts,
    only,
    rename,
    replace,
    walk,
)
from rgraph._formats.r.execution import Execution
from rgraph._terms import LITE_TYPES, NODE_TYPES


def overlay(topology: Layout, execution: Execution, *, is_inherited: bool = True) -> Layout:
    """Nodes that the topology lacks go under its first root.

    `is_inherited` is False for a topology whose core ids are known to be this instance's own.
    """
    described = [member for part in node_parts(topology.parts) for member in members(part)]
    if is_inherited:
        described = _with_our_ranks(described, execution.hosts)
    ranks = match_ranks(described, execution.hosts)
    roots = list(_Fitter(execution, iter(ranks), is_inherited).fit(topology.parts))
    undescribed = list(execution.nodes(IdSet(execution.hosts.keys() - set(ranks))))
    for i, root in enumerate(roots):
        if root.subsystem == CONTAINMENT and root.type not in NODE_TYPES:
            roots[i] = replace(root, children=[*root.children, *undescribed])
            break
    else:
        if undescribed or not roots:
            roots.append(cluster(undescribed))
    tags = {part.tag for part in walk(roots)} if topology.links else set()
    links = [link for link in topology.links if link[0] in tags and link[1] in tags]
    return Layout(roots, links, execution.expiration)


def _with_our_ranks(nodes: list[Member], hosts: dict[int, str]) -> list[Member]:
    """A nested instance numbers its ranks from 0, in order. Only that tells namesakes apart."""
    names = {node.rank: node.name for node in nodes if node.rank is not None}
    ours: dict[int | None, int] = {rank: i for i, rank in enumerate(sorted(names))}
    if {ours[rank]: name for rank, name in names.items()} != hosts:
        return nodes
    return [node._replace(rank=ours.get(node.rank)) for node in nodes]


def match_ranks(nodes: list[Member], hosts: dict[int, str]) -> list[int | None]:
    """Each node's rank, if it has one: by host and rank, failing that by host, then by rank."""
    spare = dict(hosts)
    ranks: list[int | None] = [None] * len(nodes)
    for i, (_, name, rank) in enumerate(nodes):
        if rank is not None and spare.get(rank) == name:
            ranks[i] = rank
            del spare[rank]
    by_host: defaultdict[str, deque[int]] = defaultdict(deque)
    for rank, host in spare.items():
        by_host[host].append(rank)
    for i, (_, name, _) in enumerate(nodes):
        if ranks[i] is None and by_host.get(name):
            ranks[i] = rank = by_host[name].popleft()
            del spare[rank]
    for i, (_, _, rank) in enumerate(nodes):
        if ranks[i] is None and rank is not None and rank in spare:
            ranks[i] = rank
            del spare[rank]
    return ranks


class _Fitter:
    def __init__(
        self, execution: Execution, ranks: Iterator[int | None], is_inherited: bool
    ) -> None:
        self._execution = execution
        self._is_inherited = is_inherited
        self._insides: dict[tuple[int, ...], Sequence[Part]] = {}
        self._ranks = ranks  # one for each node, in graph order
        self._children = {rank: ids for ranks, ids in execution.entries for rank in ranks}

    def fit(self, parts: Sequence[Part]) -> Iterator[Part]:
        for part in parts:
            if part.type in NODE_TYPES:
                yield from self._fit_nodes(part)
            elif part.children:
                for member in members(part):
                    yield replace(only(part, [member]), children=list(self.fit(part.children)))
            else:
                yield part

    def _fit_nodes(self, part: Part) -> Iterator[Part]:
        for member in members(part):
            if (rank := next(self._ranks)) is None:
                continue
            names = self._execution.properties.get(rank, ())
            node = replace(
                part,
                ids=(member.id,),
                names=(member.name,),
                ranks=(rank,),
                shows_rank=True,
                children=self._inside(part.children, self._children[rank]),
                properties={name: part.properties.get(name, "") for name in names},
            )
            host = self._execution.hosts[rank]
            yield node if host == member.name else rename(node, host)

    def _inside(self, parts: Sequence[Part], children: Mapping[str, IdSet]) -> Sequence[Part]:
        """Alike nodes share their Parts and their entry of `R_lite`, and so share the result."""
        key = id(children), *map(id, parts)
        if key not in self._insides:
            if self._is_inherited:
                parts = self._with_our_core_ids(parts, children.get("core", IdSet()))
            self._insides[key] = _fit_inside(parts, children)
        return self._insides[key]

    def _with_our_core_ids(self, parts: Sequence[Part], cores: IdSet) -> Sequence[Part]:
        """A nested instance numbers each node's cores from 0, in order. GPUs keep their ids."""
        described = ids_of("core", parts)
        if described == cores or cores != IdSet(range(len(cores))):
            return parts
        if len(described) == len(cores):
            return list(_renumber(parts, dict(zip(described, cores, strict=True))))
        if len(described) > len(cores) > 0 and self._execution.is_allocation:
            # It has some part of what is described, and nothing says which. To guess would put
            # cores on the wrong sockets, and offer the memory that the parent gave to others.
            return ()
        return parts


def _renumber(parts: Sequence[Part], new_ids: Mapping[int, int]) -> Iterator[Part]:
    for part in parts:
        if part.type == "core":
            ids = [new_ids.get(id, id) for id in part.ids]
            yield replace(part, ids=ids, names=None, shows_name=True)
        else:
            yield replace(part, children=list(_renumber(part.children, new_ids)))


def _fit_inside(parts: Sequence[Part], children: Mapping[str, IdSet]) -> Sequence[Part]:
    for type, wanted in (dict.fromkeys(LITE_TYPES, IdSet()) | dict(children)).items():
        found = ids_of(type, parts)
        if wanted - found:
            parts = _add(parts, Part(type, wanted - found))
        if found - wanted:
            parts = list(_drop(parts, type, found - wanted))
    return parts


def _add(parts: Sequence[Part], new: Part) -> list[Part]:
    """Add beside the last of their type, since requests look no deeper than the nearest ones."""
    if all(part.type != new.type for part in parts):
        for i, part in reversed(list(enumerate(parts))):
            if len(part.ids) == 1 and ids_of(new.type, part.children):
                grown = replace(part, children=_add(part.children, new))
                return [*parts[:i], grown, *parts[i + 1 :]]
    return [*parts, new]


def _drop(parts: Sequence[Part], type: str, ids: IdSet) -> Iterator[Part]:
    for part in parts:
        if part.type != type:
            yield replace(part, children=list(_drop(part.children, type, ids)))
        elif kept := [member for member in members(part) if member.id not in ids]:
            yield only(part, kept)
