"""Reads the JSON Graph Format with the metadata that Fluxion writes (Flux RFC 40).

The edges give the structure. `paths` are consulted only for what is left unsaid: a vertex's name,
the subsystem of a root, and which way an edge leads.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Part, split_name
from rgraph._documents.fields import as_properties
from rgraph._documents.schemas import decode
from rgraph._errors import FormatError
from rgraph._formats.jgf.edges import Index, read_arcs
from rgraph._formats.jgf.schema import Graph, Metadata, Node, decode_graphs
from rgraph._formats.jgf.tree import Indexes, Tree, is_anonymous, metadata_of
from rgraph._formats.layout import CONTAINMENT, Layout, default_name, members
from rgraph._terms import MAX_DEPTH, NODE_TYPES, WHOLE_DEVICE

if TYPE_CHECKING:
    from rgraph._core import _Link

_DOWN = (("admin", ""),)


class Listed(NamedTuple):
    """A vertex that a job's graph says it holds."""

    path: str
    rank: int
    type: str
    units: float
    """An int, unless it is a fraction of a device."""
    with_all_below: bool
    position: int | None
    unit: str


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


def read_exclusive(document: Mapping[str, Any], prefix: str) -> Iterator[Listed]:
    """A vertex with nothing under it stands for all below it, unless it is a fraction."""
    for graph, place in decode_graphs(document, prefix):
        yield from _Reader(graph, place).exclusive()


def _truncated(fraction: float) -> float:
    """In whole parts of a device. 0.29 is 2,900 of them, though the float is a little less."""
    return int(round(fraction * WHOLE_DEVICE, 6)) / WHOLE_DEVICE


def _properties(vertex: Metadata[Any]) -> Mapping[str, str] | None:
    if not (stated := vertex.properties):
        return None
    named = dict.fromkeys(stated, "") if isinstance(stated, list) else stated
    return as_properties(named, "properties")


class _Reader:
    def __init__(self, graph: Graph, place: str, first_tag: int = 0) -> None:
        """Tags count on from `first_tag`, so that those of several graphs differ."""
        self._place, self._first_tag = place, first_tag
        self._nodes = graph.nodes
        self._vertices = metadata_of(graph.nodes)
        arcs = read_arcs(graph, self._index(graph.nodes), self._paths, place)
        self._tree = Tree(self._vertices, arcs)
        self._reached = 0

    def layout(self) -> Layout:
        if not self._vertices:
            raise FormatError(f"{self._place}.nodes: there are no vertices")
        roots = self._tree.roots()
        linked_by: defaultdict[Index, list[str]] = defaultdict(list)
        for parent, _, subsystem in self._tree.links:
            linked_by[parent].append(subsystem)
        for root in roots:
            self._tree.subsystems[root] = self._root_subsystem(root, linked_by[root])
        parts = self._parts(roots, -1, False, 1)
        if self._reached < len(self._vertices):
            raise FormatError(f"{self._name(self._find_cycle())} is its own ancestor")
        if any(map(attrgetter("fraction"), self._vertices)):
            self._check_fractions()
        first = self._first_tag
        return Layout(
            parts, [(first + a, first + b, subsystem) for a, b, subsystem in self._tree.links]
        )

    def exclusive(self) -> Iterator[Listed]:
        """A job's graph may start anywhere, so here `paths` come before the edges."""
        self.layout()  # to refuse what is malformed
        pending = [(i, "", -1) for i in self._tree.roots()]
        while pending:
            i, above, rank = pending.pop()
            vertex, paths = self._vertices[i], self._paths(i)
            path = paths.get(CONTAINMENT) or next(iter(paths.values()), None)
            if not path:
                default = default_name(vertex.basename or vertex.type, self._id(i))
                path = f"{above}/{self._given_name(i) or default}"
            rank = rank if vertex.rank < 0 else vertex.rank
            children = self._tree.children(i)
            is_part = vertex.fraction is not None
            if is_part or vertex.exclusive:
                units = _truncated(vertex.fraction) if vertex.fraction else vertex.size
                with_all = not (is_part or children)
                yield Listed(path, rank, vertex.type, units, with_all, vertex.position, vertex.unit)
            pending += ((child, path, rank) for child in reversed(children))

    def _check_fractions(self) -> None:
        for i, vertex in enumerate(self._vertices):
            if vertex.fraction is not None and (
                vertex.type in NODE_TYPES or vertex.divisible or vertex.size != 1
            ):
                raise FormatError(
                    f"{self._name(i)}: only a device, such as a GPU, can have a `fraction`; "
                    "a node can't be split, and a share of a pool is its `size`"
                )

    def _index(self, nodes: list[Node[Any]]) -> Indexes:
        index = Indexes(nodes)
        if index.has_repeats:
            last = {node.id: i for i, node in enumerate(nodes)}
            first = next(i for i, node in enumerate(nodes) if last[node.id] != i)
            raise FormatError(f"{self._name(last[nodes[first].id])} repeats nodes[{first}]'s id")
        return index

    def _root_subsystem(self, root: Index, of_links: list[str]) -> str:
        of_children = (self._tree.subsystems.get(i, CONTAINMENT) for i in self._tree.children(root))
        subsystems = list(self._paths(root)) or [*of_children, *of_links]
        return CONTAINMENT if CONTAINMENT in subsystems or not subsystems else subsystems[0]

    def _parts(self, siblings: list[Index], rank: int, ranked: bool, depth: int) -> list[Part]:
        """`ranked` says whether an ancestor has a rank, and `rank` is the one that it shows."""
        if depth > MAX_DEPTH:
            raise FormatError(f"{self._name(siblings[0])} is over {MAX_DEPTH} levels deep")
        self._reached += len(siblings)
        parts = []
        for run in self._tree.runs(siblings):
            first, vertex = run[0], self._vertices[run[0]]
            is_node = vertex.type in NODE_TYPES
            owns_rank = vertex.rank >= 0 and (is_node or vertex.rank != rank)
            children = []
            if below_first := self._tree.children(first):
                shown = vertex.rank if owns_rank or is_node else rank
                below = ranked or is_node or owns_rank
                children = self._parts(below_first, shown, below, depth + 1)
            ids, names = self._identify(run)
            try:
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
                    shows_name=names is None or not is_anonymous(vertex),
                    subsystem=self._tree.subsystems.get(first, CONTAINMENT),
                    tag=self._first_tag + first if first in self._tree.linked else None,
                )
            except FormatError as error:  # `at` would spell the name of every vertex
                raise FormatError(f"{self._name(first)}: {error}") from None
            parts.append(part)
        return parts

    def _identify(self, run: list[Index]) -> tuple[Sequence[int], list[str] | None]:
        """The ids of some alike vertices, and their names unless those are the default ones."""
        if (ids := self._tree.plain_ids(run)) is not None:
            return ids, None
        basename = self._vertices[run[0]].basename or self._vertices[run[0]].type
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
        if not is_anonymous(vertex):
            return vertex.name
        return self._paths(i).get(self._tree.subsystems.get(i, CONTAINMENT), "").rpartition("/")[2]

    def _paths(self, i: Index) -> dict[str, str]:
        place = f"{self._place}.nodes[{i}].metadata.paths"
        return decode(self._vertices[i].paths, dict[str, str], place)

    def _find_cycle(self) -> Index:
        """A vertex on a cycle of parents. There is one whenever the roots don't reach them all."""
        visitor: dict[Index, Index] = {}
        parents = self._tree.parents()
        for start in parents:
            vertex = start
            while vertex in parents and vertex not in visitor:
                visitor[vertex] = start
                vertex = parents[vertex]
            if visitor.get(vertex) == start:
                break
        return vertex

    def _name(self, i: Index) -> str:
        return f"{self._place}.nodes[{i}] (id {quote(self._nodes[i].id)})"
