"""Reads the JSON Graph Format with the metadata that Fluxion writes (Flux RFC 40).

The edges give the structure. `paths` are consulted only for what is left unsaid: a vertex's name,
the subsystem of a root, and which way an edge leads.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from rgraph._base.quoting import quote
from rgraph._core import Part, split_name
from rgraph._documents.fields import as_properties, at
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._formats.jgf.edges import Arc, Index, read_arcs
from rgraph._formats.jgf.schema import Graph, Metadata, Node, decode_graphs
from rgraph._formats.layout import CONTAINMENT, Layout, default_name, members
from rgraph._terms import MAX_DEPTH, NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import _Link

_DOWN = (("admin", ""),)

_look = attrgetter("type", "basename", "rank", "size", "unit", "divisible", "status", "properties")


def read_jgf(document: Mapping[str, Any], prefix: str = "") -> Layout:
    """`prefix` is the document's own place, for messages. Several graphs stand side by side."""
    parts: list[Part] = []
    links: list[_Link] = []
    roots: set[str] = set()
    first = 0
    for graph, place in decode_graphs(document, prefix):
        layout = _Reader(graph, place, first).layout()
        names = {member.name for part in layout.parts for member in members(part)}
        if repeated := names & roots:
            raise FormatError(f"{place}: an earlier graph has the root {quote(min(repeated))} too")
        roots |= names
        parts += layout.parts
        links += layout.links
        first += len(graph.nodes)
    return Layout(parts, links)


def read_exclusive(
    document: Mapping[str, Any], prefix: str
) -> Iterator[tuple[str, int, str, int, bool]]:
    """The path, rank, type and size of each exclusive vertex, and whether nothing is under it."""
    for graph, place in decode_graphs(document, prefix):
        yield from _Reader(graph, place).exclusive()


def _properties(vertex: Metadata[Any]) -> Mapping[str, str] | None:
    if not (stated := vertex.properties):
        return None
    named = dict.fromkeys(stated, "") if isinstance(stated, list) else stated
    return as_properties(named, "properties")


def _is_anonymous(vertex: Metadata[Any]) -> bool:
    """Its path gives it a name, but Fluxion prints its basename and unique id instead."""
    return vertex.name is None and vertex.id is None


class _Reader:
    def __init__(self, graph: Graph, place: str, first_tag: int = 0) -> None:
        """Tags count on from `first_tag`, so that those of several graphs differ."""
        self._place, self._first_tag = place, first_tag
        self._nodes = graph.nodes
        self._vertices = [node.metadata for node in graph.nodes]
        self._parents: dict[Index, Index] = {}  # in the order of their edges
        self._subsystems: dict[Index, str] = {}  # of the edge from the parent, if not containment
        self._links: dict[tuple[Index, Index, str], None] = {}  # an ordered set
        self._follow(read_arcs(graph, self._index(graph.nodes), self._paths, place))
        self._children: defaultdict[Index, list[Index]] = defaultdict(list)
        for child, parent in self._parents.items():
            self._children[parent].append(child)
        self._linked = {end for link in self._links for end in link[:2]}
        self._reached = 0

    def layout(self) -> Layout:
        if not self._vertices:
            raise FormatError(f"{self._place}.nodes: there are no vertices")
        roots = [i for i in range(len(self._vertices)) if i not in self._parents]
        linked_by: defaultdict[Index, list[str]] = defaultdict(list)
        for parent, _, subsystem in self._links:
            linked_by[parent].append(subsystem)
        for root in roots:
            self._subsystems[root] = self._root_subsystem(root, linked_by[root])
        parts = self._parts(roots, -1, False, 1)
        if self._reached < len(self._vertices):
            raise FormatError(f"{self._name(self._find_cycle())} is its own ancestor")
        first = self._first_tag
        return Layout(parts, [(first + a, first + b, subsystem) for a, b, subsystem in self._links])

    def exclusive(self) -> Iterator[tuple[str, int, str, int, bool]]:
        """A job's graph may start anywhere, so here `paths` come before the edges."""
        self.layout()  # to refuse what is malformed
        pending = [(i, "", -1) for i in range(len(self._vertices)) if i not in self._parents]
        while pending:
            i, above, rank = pending.pop()
            vertex, paths = self._vertices[i], self._paths(i)
            path = paths.get(CONTAINMENT) or next(iter(paths.values()), None)
            if not path:
                default = default_name(vertex.basename or vertex.type, self._id(i))
                path = f"{above}/{self._given_name(i) or default}"
            rank = rank if vertex.rank < 0 else vertex.rank
            if vertex.exclusive:
                yield path, rank, vertex.type, vertex.size, i not in self._children
            pending += ((child, path, rank) for child in reversed(self._children.get(i, ())))

    def _index(self, nodes: list[Node[Any]]) -> dict[str | int, Index]:
        index = {node.id: i for i, node in enumerate(nodes)}
        if len(index) < len(nodes):
            first = next(i for i, node in enumerate(nodes) if index[node.id] != i)
            raise FormatError(f"{self._name(index[nodes[first].id])} repeats nodes[{first}]'s id")
        return index

    def _follow(self, arcs: list[Arc]) -> None:
        parents, subsystems = self._parents, self._subsystems
        for parent, child, subsystem in arcs:
            if child not in parents:
                parents[child] = parent
                if subsystem != CONTAINMENT:
                    subsystems[child] = subsystem
            elif subsystem == CONTAINMENT and child in subsystems:
                self._links[parents.pop(child), child, subsystems.pop(child)] = None
                parents[child] = parent
            elif (parent, subsystem) != (parents[child], subsystems.get(child, CONTAINMENT)):
                self._links[parent, child, subsystem] = None

    def _root_subsystem(self, root: Index, of_links: list[str]) -> str:
        of_children = (self._subsystems.get(i, CONTAINMENT) for i in self._children.get(root, ()))
        subsystems = list(self._paths(root)) or [*of_children, *of_links]
        return CONTAINMENT if CONTAINMENT in subsystems or not subsystems else subsystems[0]

    def _parts(self, siblings: list[Index], rank: int, ranked: bool, depth: int) -> list[Part]:
        """`ranked` says whether an ancestor has a rank, and `rank` is the one that it shows."""
        if depth > MAX_DEPTH:
            raise FormatError(f"{self._name(siblings[0])} is over {MAX_DEPTH} levels deep")
        self._reached += len(siblings)
        parts = []
        for _, group in groupby(siblings, self._likeness):
            run = list(group)
            first, vertex = run[0], self._vertices[run[0]]
            is_node = vertex.type in NODE_TYPES
            owns_rank = vertex.rank >= 0 and (is_node or vertex.rank != rank)
            children = []
            if first in self._children:
                shown = vertex.rank if owns_rank or is_node else rank
                below = ranked or is_node or owns_rank
                children = self._parts(self._children[first], shown, below, depth + 1)
            ids, names = self._identify(run)
            with at(self._name(first)):
                part = Part(
                    vertex.type,
                    ids,
                    children,
                    names=names,
                    ranks=[vertex.rank] * len(run) if owns_rank else None,
                    basename=vertex.basename or None,
                    size=vertex.size,
                    unit=vertex.unit,
                    divisible=vertex.divisible,
                    properties=_properties(vertex),
                    down=_DOWN if vertex.status else (),
                    shows_rank=vertex.rank >= 0 or not (ranked or is_node),
                    shows_name=names is None or not _is_anonymous(vertex),
                    subsystem=self._subsystems.get(first, CONTAINMENT),
                    tag=self._first_tag + first if first in self._linked else None,
                )
            parts.append(part)
        return parts

    def _likeness(self, i: Index) -> object:
        """Equal for siblings that one Part can describe."""
        if i in self._children or i in self._linked:
            return i
        vertex = self._vertices[i]
        return _look(vertex), _is_anonymous(vertex), self._subsystems.get(i)

    def _identify(self, run: list[Index]) -> tuple[list[int], list[str] | None]:
        """The ids of some alike vertices, and their names unless those are the default ones."""
        vertices = [self._vertices[i] for i in run]
        ids = [vertex.id for vertex in vertices if vertex.id is not None and vertex.name is None]
        if len(ids) == len(run):
            return ids, None
        basename = vertices[0].basename or vertices[0].type
        ids = [self._id(i) for i in run]
        defaults = [default_name(basename, id) for id in ids]
        names = [self._given_name(i) or name for i, name in zip(run, defaults, strict=True)]
        return ids, None if names == defaults else names

    def _id(self, i: Index) -> int:
        """With no id and no number in its name, a vertex goes by its unique id, as in Fluxion."""
        vertex = self._vertices[i]
        if vertex.id is not None:
            return vertex.id
        if (suffix := split_name(str(vertex.name or ""))[1]) >= 0:
            return suffix
        stem, number = split_name(
            str(self._nodes[i].id if vertex.uniq_id is None else vertex.uniq_id)
        )
        return -1 if stem else number

    def _given_name(self, i: Index) -> str | None:
        vertex = self._vertices[i]
        if not _is_anonymous(vertex):
            return vertex.name
        return self._paths(i).get(self._subsystems.get(i, CONTAINMENT), "").rpartition("/")[2]

    def _paths(self, i: Index) -> dict[str, str]:
        place = f"{self._place}.nodes[{i}].metadata.paths"
        return decode(self._vertices[i].paths, dict[str, str], place)

    def _find_cycle(self) -> Index:
        """A vertex on a cycle of parents. There is one whenever the roots don't reach them all."""
        visitor: dict[Index, Index] = {}
        for start in self._parents:
            vertex = start
            while vertex in self._parents and vertex not in visitor:
                visitor[vertex] = start
                vertex = self._parents[vertex]
            if visitor.get(vertex) == start:
                break
        return vertex

    def _name(self, i: Index) -> str:
        return f"{self._place}.nodes[{i}] (id {quote(self._nodes[i].id)})"
