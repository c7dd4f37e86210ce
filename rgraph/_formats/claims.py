"""Finds in a graph the resources that an Allocation, an R or a JGF document describes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Allocation, IdSet
from rgraph._documents.fields import as_seconds, mismatch
from rgraph._errors import FormatError, UnknownResourceError
from rgraph._formats.jgf.writer import SHORTHAND
from rgraph._formats.layout import CONTAINMENT
from rgraph._formats.r.document import is_jgf, jgf_section
from rgraph._formats.r.execution import Entry, Execution, read_execution, read_lite
from rgraph._terms import BYTE_UNITS, LITE_TYPES, MAX_DEPTH, NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Engine, Query, Vertex


class Holding(NamedTuple):
    """One vertex of another graph, or of a document, that a job holds."""

    path: str
    rank: int
    """-1 if it has none, or the source doesn't say."""
    type: str
    units: float
    """A whole number, unless it is a fraction of a device."""
    is_debt: bool = False
    """If so, `path` is a node's, and `type` what is owed on it."""
    is_implied: bool = False
    with_all_below: bool = False
    names_all_below: bool = False
    """Shorthand stands for the vertices that it leaves out. In plain JGF they are implied."""
    position: int | None = None
    """Which it is, from 0, of the vertices with its path, rank and type, if the source says."""
    unit: str = ""


class Claim(NamedTuple):
    held: list[tuple[Vertex, float, bool]]
    """Each with its units, and whether it is implied."""
    debts: list[tuple[Vertex, str, float]]
    start: float | None = None
    end: float | None = None
    reserved: bool = False
    slots: int = 0
    labels: list[list[Any]] | None = None
    """Of its slots, as `Allocation._labels` gives them."""
    gang: tuple[Query, IdSet, bool, tuple[int, ...] | None] | None = None
    """Of a gang or a group, as `Allocation._gang` gives it."""
    members: Sequence[int] = ()
    """Of a gang, the member that has each of `held`."""


def read_claim(graph: Engine, resources: object, released: IdSet) -> Claim:
    if isinstance(resources, Allocation):
        return _from_allocation(graph, resources, released)
    if isinstance(resources, Mapping) and "execution" in resources:
        return _from_r(graph, resources, released)
    if isinstance(resources, Mapping) and is_jgf(resources):
        return _from_jgf(graph, resources, "", released)
    raise mismatch("resources", "an Allocation, or R or JGF as a dict", resources)


def ranks_to_release(graph: Engine, job: Allocation, document: Mapping[str, Any]) -> IdSet:
    """The ranks in R or JGF. R stands for whole ranks, but JGF must list all the job has there."""
    if "execution" in document:
        return IdSet(_read_for(graph, document, IdSet()).hosts)
    listed = set(_listed(graph, document))
    ranks = IdSet(vertex.rank for vertex in listed if vertex.rank is not None)
    if not ranks:
        raise FormatError("graph: it has no vertex of any rank")
    parents = {vertex.parent for vertex in listed}
    covered = listed.union(graph.find(list(listed - parents)))
    for vertex in job.vertices():
        if vertex.rank in ranks and vertex not in covered:
            raise FormatError(f"ranks are freed whole, and it leaves out {vertex.path}")
    return ranks


def _listed(graph: Engine, document: Mapping[str, Any]) -> Iterator[Vertex]:
    """Every vertex of a JGF document, exclusive or not."""
    from rgraph._documents.schemas import decode
    from rgraph._formats.jgf.schema import decode_graphs

    directory = _Directory(graph)
    nodes = (
        (f"{place}.nodes[{i}].metadata", node.metadata)
        for each, place in decode_graphs(document, "")
        for i, node in enumerate(each.nodes)
    )
    for place, stated in nodes:
        paths = decode(stated.paths, dict[str, str], f"{place}.paths")
        path = paths.get(CONTAINMENT) or next(iter(paths.values()), "")
        held = Holding(path, stated.rank, stated.type, stated.size, position=stated.position)
        vertex = directory.find(held)
        if stated.rank < 0 and vertex.rank is not None and vertex._shows_rank:
            raise FormatError(f"{place}.rank: {vertex.path} has rank {vertex.rank}, not -1")
        yield vertex


def has_edges_in(document: Mapping[str, Any], subsystem: str) -> bool:
    """Whether R or JGF describes a subsystem other than containment."""
    from rgraph._formats.jgf.schema import decode_graphs

    section = jgf_section(document) if "execution" in document else document
    graphs = [] if section is None else decode_graphs(section, "")
    edges = [edge for graph, _ in graphs for edge in graph.edges]
    return any(subsystem in (e.metadata.subsystem, *e.metadata.name) for e in edges if e.metadata)


def _from_allocation(graph: Engine, job: Allocation, released: IdSet) -> Claim:
    gang, members = job._gang(), []
    claim = Claim([], [], job.start, job.end, job.reserved, *job._labels())
    for number, part in enumerate([job] if gang is None else gang[4]):
        found = _find(graph, list(_holdings(part)), released)
        claim.held.extend(found.held)
        claim.debts.extend(found.debts)
        members += [number] * len(found.held)
    return claim if gang is None else claim._replace(gang=gang[:4], members=members)


def _holdings(job: Allocation) -> Iterator[Holding]:
    positions = {key: iter(found) for key, found in job._positions().items()}
    holdings = [Holding(*fields) for fields in job._holdings()]
    types = {held.type for held in holdings}.difference(LITE_TYPES, NODE_TYPES)
    units = {v.path: v.unit for type in types for v in job.vertices(type) if v._divisible}
    for held in holdings:
        if not held.is_debt and (twins := positions.get((held.path, held.rank, held.type))):
            held = held._replace(position=next(twins, None))
        yield held._replace(unit=units[held.path]) if held.path in units else held


def _read_for(graph: Engine, document: Mapping[str, Any], released: IdSet) -> Execution:
    """Ranks that don't exist are refused first, as a short R can stand for millions of hosts."""
    graph._select(read_lite(document)[1] - released)
    return read_execution(document)


def _from_r(graph: Engine, document: Mapping[str, Any], released: IdSet) -> Claim:
    execution, section = _read_for(graph, document, released), document["execution"]
    for rank, host in execution.hosts.items():
        if rank not in released and graph[rank].name != host:
            ours = quote(graph[rank].name)
            raise UnknownResourceError(f"rank {rank} is the host {ours}, not {quote(host)}")
    scheduling = jgf_section(document)
    if scheduling is None:
        claim = Claim([*_from_lite(graph, execution.entries, released)], [])
    else:  # it is passed on whole when R is cut down, so may describe ranks that R no longer has
        others = IdSet(range(2**32)) - IdSet(execution.hosts)
        claim = _from_jgf(graph, scheduling, "scheduling.", released | others)
    slots = section.get("nslots", 0)
    if type(slots) is not int or slots < 0:
        raise mismatch("execution.nslots", "a number of slots", slots)
    start = as_seconds(section.get("starttime", 0), "execution.starttime")
    return claim._replace(start=start, end=execution.expiration, slots=slots)


def _from_lite(
    graph: Engine, entries: list[Entry], released: IdSet
) -> Iterator[tuple[Vertex, int, bool]]:
    """R can't say that a node is held, so one is if all its cores and GPUs are.

    Nor can it say that a job has only part of a device, so each is held whole.
    """
    for ranks, children in entries:
        for rank in filterfalse(released.__contains__, ranks):
            named: list[Vertex] = []
            whole = graph[rank].type in NODE_TYPES
            for type, ids in (dict.fromkeys(LITE_TYPES, IdSet()) | dict(children)).items():
                there = graph.find(rank, type=type)
                wanted = [vertex for vertex in there if vertex.id in ids]
                if missing := ids - IdSet(vertex.id for vertex in wanted):
                    raise UnknownResourceError(f"rank {rank} has no {type} {quote(str(missing))}")
                named += wanted
                whole &= len(wanted) == len(there)
            yield from ((v, v.size, False) for v in (graph.find(rank) if whole else named))


def _from_jgf(graph: Engine, document: Mapping[str, Any], prefix: str, released: IdSet) -> Claim:
    from rgraph._formats.jgf.reader import read_exclusive

    is_short = document.get("writer") == SHORTHAND
    holdings = [
        Holding(**listed._asdict(), names_all_below=is_short)
        for listed in read_exclusive(document, prefix)
    ]
    if not holdings:
        raise FormatError(f"{prefix}graph: no vertex is `exclusive`, so it holds nothing")
    claim = _find(graph, holdings, released)
    for vertex, units, _ in claim.held:
        if type(units) is float and not _is_device(vertex):
            raise FormatError(
                f"{prefix}graph: {quote(vertex.path)} has a `fraction`, but is not a device: "
                "a vertex of size 1 inside a node, with nothing under it but pools"
            )
    return claim


def _is_device(vertex: Vertex) -> bool:
    above = vertex.parent
    while above is not None and above.type not in NODE_TYPES:
        above = above.parent
    is_single = vertex.size == 1 and not vertex._divisible
    return above is not None and is_single and all(pool._divisible for pool in vertex.children)


def _find(graph: Engine, holdings: list[Holding], released: IdSet) -> Claim:
    claim = Claim([], [])
    directory = _Directory(graph)
    directory.refuse_doubt(holdings)
    given_up = _ancestors(held.path for held in holdings if held.rank in released)
    for held in holdings:
        if held.rank in released or (held.rank < 0 and held.path in given_up):
            continue
        vertex = directory.find(held)
        if held.is_debt:
            claim.debts.append((vertex, held.type, held.units))
        elif held.with_all_below and not vertex._divisible:
            below = graph.find(vertex)
            gone = _ancestors(v.path for v in below if v.rank in released)
            claim.held.extend(
                (v, v.size, v != vertex and not (gone or held.names_all_below))
                for v in below
                if v.rank not in released and v.path not in gone
            )
        else:
            claim.held.append((vertex, _units_of(vertex, held), held.is_implied))
    return claim


def _units_of(vertex: Vertex, held: Holding) -> float:
    """As in a request, bytes are converted and rounded up, and any other unit is only a label."""
    if vertex._divisible and held.unit in BYTE_UNITS and vertex.unit in BYTE_UNITS:
        return -(-held.units * BYTE_UNITS[held.unit] // BYTE_UNITS[vertex.unit])
    return held.units


def _ancestors(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


class _Directory:
    """Looks vertices up by path. Where a path repeats, the rank decides, and then the order."""

    def __init__(self, graph: Engine) -> None:
        self._graph = graph
        self._found: set[Vertex] = set()
        self._untried: dict[tuple[str, int, str], Iterator[Vertex]] = {}
        self._folders: dict[tuple[str, int], dict[str, list[Vertex]]] = {}

    def find(self, held: Holding) -> Vertex:
        if held.is_debt:
            for vertex in self._at(held.path, held.rank):
                if vertex.type in NODE_TYPES:
                    return vertex
        key = held.path, held.rank, held.type
        if held.position is not None:
            twins = [v for v in self._at(held.path, held.rank) if v.type == held.type]
            if 0 < len(twins) <= held.position:
                raise UnknownResourceError(
                    f"it has {quote(held.type)} number {held.position + 1} of those at "
                    f"{quote(held.path)}, and this graph has only {len(twins)} there"
                )
            self._untried[key] = iter(twins[held.position :])
        elif key not in self._untried:
            self._untried[key] = iter(self._at(held.path, held.rank))
        for vertex in self._untried[key]:
            if vertex.type == held.type and vertex not in self._found:
                self._found.add(vertex)
                return vertex
        rank = "" if held.rank < 0 else f" of rank {held.rank}"
        raise UnknownResourceError(f"no {quote(held.type)} at {quote(held.path)}{rank}")

    def refuse_doubt(self, holdings: list[Holding]) -> None:
        """With no rank, only a job that has them all can name vertices of nodes with one path."""
        listed = Counter((held.path, held.type) for held in holdings if held.rank < 0)
        for (path, type), count in listed.items():
            there = [vertex for vertex in self._at(path, -1) if vertex.type == type]
            if count < len(there) and len({vertex.rank for vertex in there}) > 1:
                raise UnknownResourceError(
                    f"{quote(path)} is in several nodes, and has no rank to say which"
                )

    def _at(self, path: str, rank: int) -> list[Vertex]:
        if not path.startswith("/") or path.count("/") > MAX_DEPTH:
            return []
        if rank < 0:
            return self._graph._select(path) if path in self._graph else []
        if (top := self._graph[rank]).path == path:
            return [top]
        if not path.startswith(top.path):  # it may be the path in another subsystem
            return [vertex for vertex in self._at(path, -1) if vertex.rank == rank]
        folder, _, name = path.rpartition("/")
        if (folder, rank) not in self._folders:
            children: dict[str, list[Vertex]] = defaultdict(list)
            self._folders[folder, rank] = children
            for parent in self._at(folder, rank):
                for child in parent.children:
                    children[child.name].append(child)
        return self._folders[folder, rank].get(name, [])
