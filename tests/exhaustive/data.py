"""Clusters and requests as plain data.

A *unit* is what only one holder can have: a vertex, `(pool, n)` for part of a divisible pool, or
`(device, n)` for a tenth of a device.
What jobs have is a set of units, which includes all that lies below a held vertex.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

Units = frozenset[object]


@dataclass(eq=False, repr=False)
class Vertex:
    type: str
    id: int
    parent: Vertex | None
    size: int = 1
    is_pool: bool = False
    children: list[Vertex] = field(default_factory=list)
    is_device: bool = False  # whether requests may ask for a fraction of it
    properties: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.topmost, self.nearest = cache(self.find_topmost), cache(self.find_nearest)

    @cached_property
    def path(self) -> str:
        return f"{self.parent.path if self.parent else ''}/{self.type}{self.id}"

    @cached_property
    def node(self) -> Vertex | None:
        """The node that this is or lies in."""
        return self if self.type == "node" else self.parent and self.parent.node

    @cached_property
    def subtree(self) -> list[Vertex]:
        return [self, *(vertex for child in self.children for vertex in child.subtree)]

    @cached_property
    def own_units(self) -> list[object]:
        return [(self, n) for n in range(self.size)] if self.is_pool else [self]

    @cached_property
    def tenths(self) -> list[object]:
        return [(self, n) for n in range(10)] if self.is_device else []

    @cached_property
    def units(self) -> Units:
        return frozenset(self.own_units + self.tenths).union(
            *(child.units for child in self.children)
        )

    @cached_property
    def worths(self) -> dict[str, dict[object, int]]:
        """For each type, what each of its units at or below this vertex counts for."""
        worths: dict[str, dict[object, int]] = {}
        for vertex in self.subtree:
            own = dict.fromkeys(vertex.own_units, 1 if vertex.is_pool else vertex.size)
            worths.setdefault(vertex.type, {}).update(own)
            worths.setdefault(tenths_of(vertex.type), {}).update(dict.fromkeys(vertex.tenths, 1))
        return worths

    def amount(self, type: str, units: Units) -> int:
        return sum(worth for unit, worth in self.worths.get(type, {}).items() if unit in units)

    def find_topmost(self, type: str) -> list[Vertex]:
        """The highest vertices of a type, at or below this one."""
        if self.type == type:
            return [self]
        return [vertex for child in self.children for vertex in child.topmost(type)]

    def find_nearest(self, type: str) -> list[Vertex]:
        """The vertices that a term under this vertex can use."""
        if self.node:
            return [vertex for child in self.children for vertex in child.topmost(type)]
        own = [child for child in self.children if child.type == type]
        return own or [vertex for child in self.children for vertex in child.nearest(type)]


def tenths_of(type: str) -> str:
    """What fractions of a type are counted under, apart from its whole vertices."""
    return f"tenths of {type}"


def speed(vertex: Vertex) -> float:
    """Not a number if the property is missing or is none, so that no comparison holds."""
    text = vertex.properties.get("speed", "")
    return float(text if text.isdigit() else "nan")


# What a term may require, and what that means. They overlap, so a greedy choice can go wrong.
REQUIREMENTS: dict[str, Callable[[Vertex], bool]] = {
    "a": lambda vertex: "a" in vertex.properties,
    "b": lambda vertex: "b" in vertex.properties,
    "not a": lambda vertex: "a" not in vertex.properties,
    "a or b": lambda vertex: "a" in vertex.properties or "b" in vertex.properties,
    "speed>=2": lambda vertex: speed(vertex) >= 2,
    "speed<3": lambda vertex: speed(vertex) < 3,
    "not rank:0": lambda vertex: vertex.node is None or vertex.node.id != 0,
}


def units_of(vertices: Iterable[Vertex]) -> Units:
    return frozenset().union(*(vertex.units for vertex in vertices))


def to_jgf(amounts: dict[Vertex, int], *, held: bool = False) -> dict[str, Any]:
    """So much of each vertex, with its ancestors: a cluster, or if `held`, a job to claim."""
    listed: dict[Vertex, dict[str, Any]] = {}

    def add(vertex: Vertex) -> None:
        if vertex.parent and vertex.parent not in listed:
            add(vertex.parent)
        listed[vertex] = metadata = {"type": vertex.type, "id": vertex.id}
        if vertex.node:
            metadata["rank"] = vertex.node.id
        if vertex.is_pool or vertex.size > 1:
            metadata.update(size=amounts[vertex], divisible=vertex.is_pool)
        if vertex.properties and not held:
            metadata["properties"] = vertex.properties
        if held:
            metadata.update(exclusive=vertex in amounts, paths={"containment": vertex.path})

    for vertex in amounts:
        add(vertex)
    nodes = [{"id": vertex.path, "metadata": metadata} for vertex, metadata in listed.items()]
    edges = [{"source": v.parent.path, "target": v.path} for v in listed if v.parent]
    return {"graph": {"nodes": nodes, "edges": edges}}


@dataclass(eq=False)
class Term:
    type: str
    count: int = 1
    under: list[Term] = field(default_factory=list)
    exclusive: bool | None = None
    extra: int = 0  # how far its range goes above `count`
    tenths: int = 0  # its fraction of each device
    requires: str | None = None  # a key of REQUIREMENTS

    @cached_property
    def holds(self) -> bool:
        """Of a term that is spelt out: whether it is more than a condition."""
        return any(part.type != "slot" and part.exclusive is not False for part in self.walk())

    @cached_property
    def members(self) -> str:
        """Of a slot that is spelt out: all that its hosts depend on."""
        return shape(self.under)

    def walk(self) -> Iterator[Term]:
        yield self
        for term in self.under:
            yield from term.walk()

    def __str__(self) -> str:
        text = f"{self.type}={self.count}" + (f"-{self.count + self.extra}" if self.extra else "")
        options = [] if self.exclusive is None else ["x" if self.exclusive else "-x"]
        options += [f"fraction:0.{self.tenths}"] if self.tenths else []
        options += [f'requires:"{self.requires}"'] if self.requires else []
        text += f"{{{','.join(options)}}}" if options else ""
        return f"{text}/{shape(self.under)}" if self.under else text


def shape(terms: list[Term]) -> str:
    return str(terms[0]) if len(terms) == 1 else f"[{';'.join(map(str, terms))}]"


def alternatives(terms: list[Term]) -> list[list[Term]]:
    """Each way to use one of every set of sibling `xor_slot`s, in the order they are tried."""
    choices = [
        [replace(term, under=under) for under in alternatives(term.under)]
        for term in terms
        if term.type != "xor_slot"
    ]
    if slots := [replace(term, type="slot") for term in terms if term.type == "xor_slot"]:
        choices.append(slots)
    return [list(chosen) for chosen in product(*choices)]


@dataclass
class Job:
    """A request, or if it has a `count`, a gang."""

    member: list[Term]
    count: int | None = None
    leader: list[Term] | None = None
    within: str | None = None
    prefer: str | None = None
    slices: dict[str, int] = field(default_factory=dict)  # the widest first
    spill: bool | None = None
    barred: list[Vertex] = field(default_factory=list)  # the nodes that fail its constraints
    policy: str = "lonode"
    max_per: dict[str, int] = field(default_factory=dict)
    extra: int = 0  # how far a gang's range goes above `count`
    stride: int = 1  # the step of that range

    def __str__(self) -> str:
        """All that one attempt at it depends on."""
        shapes = [shape(terms) for terms in (self.member, self.leader) if terms]
        barred = [node.id for node in self.barred]
        limits = f"{self.within} {self.slices} {self.max_per}"
        return f"{shapes} {self.count} {limits} {barred} {self.whole_nodes}"

    @property
    def whole_nodes(self) -> bool:
        return self.policy.endswith("x")

    @property
    def members(self) -> list[list[Term]]:
        return ([self.leader] if self.leader else []) + [self.member] * (self.count or 1)

    @property
    def counts(self) -> list[int]:
        """Of a gang: the acceptable numbers of members, the least first."""
        least, largest_slice = self.count or 1, max(self.slices.values(), default=1)
        in_range = range(least, least + self.extra + 1, self.stride)
        return [count for count in in_range if count % largest_slice == 0]

    def terms(self) -> list[Term]:
        return [term for top in self.member + (self.leader or []) for term in top.walk()]

    def forms(self) -> list[Job]:
        """The job with each of its alternatives."""
        if all(term.type != "xor_slot" for term in self.terms()):
            return [self]
        return [replace(self, member=terms) for terms in alternatives(self.member)]


@dataclass
class Group:
    """Jobs that are placed together. Any other job is searched for as a group of one."""

    parts: list[Job]
    within: str | None = None

    def __str__(self) -> str:
        return f"{[str(part) for part in self.parts]} {self.within}"

    def with_part(self, number: int, **changes: Any) -> Group:
        parts = list(self.parts)
        parts[number] = replace(parts[number], **changes)
        return Group(parts, self.within)
