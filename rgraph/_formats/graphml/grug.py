"""GRUG: Fluxion's recipes for graphs, in GraphML. docs/reference/formats.md says what they mean.

A recipe is followed depth first. An edge that multiplies makes one Batch, whose vertices are
numbers and not objects. Their ids repeat with a period, so the Parts of one period are made and
then shared.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from math import gcd, lcm, prod
from typing import TypeAlias

from rgraph._base.quoting import quote
from rgraph._core import Part
from rgraph._documents.fields import at, mismatch
from rgraph._documents.markup import Element, as_integer
from rgraph._errors import FormatError
from rgraph._formats.graphml.elements import GraphML, Item
from rgraph._formats.layout import CONTAINMENT, Layout, check_rows, default_name
from rgraph._terms import MAX_DEPTH, NODE_TYPES

_MAX_STEPS = 2**20  # links, and vertices that are handled one by one

_METHODS = ("MULTIPLY", "ASSOCIATE_IN", "ASSOCIATE_BY_PATH_IN")

_Vertex: TypeAlias = "tuple[_Batch, int]"
_Vertices: TypeAlias = "_Batch | list[_Vertex]"


def read_grug(root: Element) -> Layout:
    return _Recipe(GraphML(root)).layout()


def _text(item: Item, name: str, default: str = "") -> str:
    return item.data.get(name, "").strip() or default


def _number(item: Item, name: str, default: int, low: int | None = None) -> int:
    return as_integer(_text(item, name, str(default)), f"{item.element.place}: {name}", low)


def _type(node: Item) -> str:
    if not (type := _text(node, "type")):
        raise FormatError(f"{node.element.place}: it has no type")
    return type


class _Batch:
    """The vertices that an edge makes: `each` of them under every parent, numbered in one run."""

    def __init__(
        self, node: Item, edge: Item | None, parents: _Vertices | None, above: Sequence[int]
    ) -> None:
        """`above` is the multipliers on the way here. A root has no edge and no parents."""
        self.place, self.parents, self.type = node.element.place, parents, _type(node)
        self.basename, self.unit = _text(node, "basename", self.type), _text(node, "unit")
        self.size = _number(node, "size", 1, 1)
        self.subsystem = _text(node, "subsystem", CONTAINMENT)
        self.each, self.start, self.stride, self.width = 1, 0, 1, 1
        if edge is not None:
            self.subsystem = _text(edge, "e_subsystem", CONTAINMENT)
            self.each, scope = _number(edge, "multi_scale", 1, 0), _number(edge, "id_scope", 0)
            self.start = -1 if scope < 0 else _number(edge, "id_start", 0)
            self.stride = _number(edge, "id_stride", 1) if scope > 0 else int(scope == 0)
            self.width = prod(above[-scope:]) if scope > 0 else 1
        self.families = 1 if parents is None else len(parents)
        self.count = self.families * self.each
        self.in_node: bool = isinstance(parents, _Batch) and (
            parents.in_node or parents.type in NODE_TYPES
        )
        self.ranks: range | None = None
        self.below: list[_Batch] = []
        # By vertex, for those at either end of a link: what was made under them by way of it.
        self.linked: dict[int, list[tuple[_Batch, int]]] = {}
        self._parts: dict[int, list[Part]] = {}

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, i: int) -> _Vertex:
        return self, i

    def __iter__(self) -> Iterator[_Vertex]:
        return ((self, i) for i in range(self.count))

    def id(self, i: int) -> int:
        return self.start + i % (self.width * self.each) * self.stride

    def ids(self, family: int) -> Sequence[int]:
        """Those of the vertices under the parent with this number."""
        first, stride = self.id(family * self.each), self.stride
        return range(first, first + self.each * stride, stride) if stride else (first,) * self.each

    @cached_property
    def period(self) -> int:
        """After this many parents, the same Parts come again."""
        if self.ranks or self.linked:
            return self.families
        periods = (batch.period // gcd(batch.period, self.each) for batch in self.below)
        return min(lcm(self.width, *periods), self.families)

    @cached_property
    def is_varied(self) -> bool:
        """Whether siblings may need a Part each."""
        return bool(self.linked) or any(batch.period > 1 for batch in self.below)

    @property
    def steps(self) -> int:
        """How much work its Parts will be. A run of ids is far cheaper than a list."""
        listed = self.is_varied or not self.stride
        return self.period * (self.each if listed else 1 + self.each // 64)

    def parts(self, family: int) -> list[Part]:
        family %= self.period
        if family not in self._parts:
            self._parts[family] = list(self._make_parts(family))
        return self._parts[family]

    def _make_parts(self, family: int) -> Iterator[Part]:
        ids, first = self.ids(family), family * self.each
        runs = [(self._contents(first), self.each)]
        if self.is_varied:
            contents = map(self._contents, range(first, first + self.each))
            runs = [(alike, len(list(run))) for alike, run in groupby(contents)]
        start = 0
        for (children, tag), length in runs:
            with at(self.place):
                part = Part(
                    self.type,
                    ids[start : start + length],
                    children,
                    ranks=self.ranks and self.ranks[first + start : first + start + length],
                    basename=self.basename,
                    size=self.size,
                    unit=self.unit,
                    shows_rank=self.ranks is not None,
                    subsystem=self.subsystem,
                    tag=tag,
                )
            yield part
            start += length

    def _contents(self, i: int) -> tuple[list[Part], _Vertex | None]:
        """A vertex's children and its tag."""
        families = [(batch, i) for batch in self.below] + self.linked.get(i, [])
        children = [part for batch, family in families for part in batch.parts(family)]
        return children, (self, i) if i in self.linked else None


class _Recipe:
    def __init__(self, document: GraphML) -> None:
        self._nodes = document.nodes
        self._edges: defaultdict[str, list[tuple[str, Item]]] = defaultdict(list)
        for source, target, edge in document.edges:
            self._edges[source].append((target, edge))
        self._reached: set[str] = set()
        self._batches: list[_Batch] = []
        self._of_type: defaultdict[str, list[_Batch]] = defaultdict(list)
        self._links: list[tuple[_Vertex, _Vertex, str]] = []
        self._linked_from: dict[tuple[_Vertex, str], _Vertex] = {}
        self._rows = self._ranks = self._steps = 0

    def layout(self) -> Layout:
        roots: dict[str, _Batch] = {}
        for id, node in self._nodes.items():
            if _number(node, "root", 0):
                root = self._add(_Batch(node, None, None, ()))
                if roots.setdefault(root.subsystem, root) is not root:
                    raise FormatError(f"{root.place}: {quote(root.subsystem)} has a root already")
                self._follow((id,), root, ())
        if not roots:
            raise FormatError("no node of the recipe has `root` set to 1")
        for batch in reversed(self._batches):
            self._spend(batch.steps, batch.place)
        return Layout([part for root in roots.values() for part in root.parts(0)], self._links)

    def _follow(self, trail: tuple[str, ...], sources: _Vertices, above: tuple[int, ...]) -> None:
        """Apply the edges out of the last node of `trail`, which stands for `sources`."""
        self._reached.add(trail[-1])
        for target, edge in self._edges[trail[-1]]:
            place, method = edge.element.place, _text(edge, "gen_method", "MULTIPLY")
            if method not in _METHODS:
                raise mismatch(f"{place}: gen_method", " or ".join(_METHODS), method)
            if target in trail:
                raise FormatError(f"{place}: it leads back to {quote(target)}, in a cycle")
            if len(trail) == MAX_DEPTH:
                raise FormatError(f"{place}: the recipe is over {MAX_DEPTH} levels deep")
            if target in self._reached:  # Fluxion follows only the first edge into a node
                continue
            node = self._nodes[target]
            if method == "MULTIPLY":
                batch = self._add(_Batch(node, edge, sources, above))
                self._follow((*trail, target), batch, (*above, batch.each))
            else:
                targets = self._associate(sources, _type(node), edge, method != "ASSOCIATE_IN")
                self._follow((*trail, target), targets, above)

    def _add(self, batch: _Batch) -> _Batch:
        self._rows += batch.count // 64 if batch.in_node else batch.count
        with at(batch.place):
            check_rows(self._rows)
        if not batch.count:
            return batch
        self._batches.append(batch)
        self._of_type[batch.type].append(batch)
        if batch.type == "node":
            batch.ranks = range(self._ranks, self._ranks + batch.count)
            self._ranks += batch.count
        if isinstance(batch.parents, _Batch):
            batch.parents.below.append(batch)
        elif batch.parents:
            self._spend(batch.families, batch.place)
            for family, (owner, i) in enumerate(batch.parents):
                owner.linked[i].append((batch, family))
        return batch

    def _associate(self, sources: _Vertices, type: str, edge: Item, by_path: bool) -> list[_Vertex]:
        """Link to vertices that exist by now. Returns the target of each link."""
        place, subsystem = edge.element.place, _text(edge, "e_subsystem", CONTAINMENT)
        within = _text(edge, "as_tgt_subsystem", CONTAINMENT)
        source_up, target_up = (_number(edge, f"as_{end}_uplvl", 0, 0) for end in ("src", "tgt"))

        def prefix(vertex: _Vertex, up: int) -> tuple[str, ...]:
            return self._path(vertex, within)[: -up or None] if by_path else ()

        batches = self._of_type[type]
        self._spend(len(sources) + sum(map(len, batches)), place)
        candidates: defaultdict[tuple[str, ...], list[_Vertex]] = defaultdict(list)
        for batch in batches:
            for vertex in batch:
                candidates[prefix(vertex, target_up)].append(vertex)
        found = [(source, candidates[prefix(source, source_up)]) for source in sources]
        self._spend(sum(len(targets) for _, targets in found), place)
        for source, targets in found:
            for target in targets:
                self._links.append((source, target, subsystem))
                self._linked_from[target, subsystem] = source
                for batch, i in (source, target):
                    batch.linked.setdefault(i, [])
        return [target for _, targets in found for target in targets]

    def _path(self, vertex: _Vertex, subsystem: str) -> tuple[str, ...]:
        """By way of the latest links. It is cut short if they have made a cycle."""
        names: list[str] = []
        above: _Vertex | None = vertex
        while above is not None and len(names) < MAX_DEPTH:
            batch, i = above
            above = self._linked_from.get((above, subsystem))
            if above is None and batch.subsystem != subsystem:
                break
            names.append(default_name(batch.basename, batch.id(i)))
            if above is None and batch.parents:
                above = batch.parents[i // batch.each]
        return tuple(reversed(names))

    def _spend(self, steps: int, place: str) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise FormatError(f"{place}: too many links, or vertices that are not alike")
