"""Vertices. A graph hangs from one nameless vertex, `top`, which stands above its root."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from model.memo import forget, remembered

NODE_TYPES = ("node", "storage_node")
WHOLE = 10_000  # a fraction of a device is counted in these parts of one


@dataclass(eq=False, repr=False)
class Vertex:
    type: str
    id: int | None = -1
    children: list = field(default_factory=list)
    name: str | None = None
    own_rank: int | None = None
    size: int = 1
    unit: str = ""
    divisible: bool = False
    properties: dict = field(default_factory=dict)
    outages: dict = field(default_factory=dict)  # source to reason
    parent: "Vertex | None" = None
    is_share: bool = False

    def __post_init__(self):
        if self.name is None and self.id is not None:
            self.name = self.type if self.id < 0 else f"{self.type}{self.id}"
        for child in self.children:
            child.parent = self
        if self.children:
            forget()

    def __repr__(self):
        return self.path if self.rank is None else f"{self.path}@{self.rank}"

    def sketch(self):
        """The subtree in one line, for the report of a failure."""
        marks = [f"@{self.own_rank}"] * (self.own_rank is not None) + ["!"] * len(self.outages)
        marks += [f":{self.size}{'p' * self.divisible}"] * bool(self.unit)
        marks += [str(self.properties)] * bool(self.properties)
        inside = " ".join(child.sketch() for child in self.children)
        return self.name + "".join(marks) + (inside and f"({inside})")

    def copy(self):
        """Of the subtree, with no parent."""
        marks = {"properties": dict(self.properties), "outages": dict(self.outages)}
        return replace(self, children=[each.copy() for each in self.children], parent=None, **marks)

    def adopt(self, child):
        child.parent = self
        self.children.append(child)
        forget()

    def leave(self):
        """It goes on knowing where it was."""
        self.parent.children.remove(self)
        forget()

    @remembered
    def subtree(self):
        """This vertex and all below it, in graph order."""
        vertices = [self]
        for child in self.children:
            vertices += child.subtree() if child.children else [child]
        return vertices

    @remembered
    def below(self):
        return self.subtree()[1:]

    @cached_property
    def share(self):
        """What fractions of this vertex are units of: a pool under it that is not its child."""
        return Vertex("share", size=WHOLE, divisible=True, parent=self, is_share=True)

    @property
    def owner(self):
        """The vertex of the graph that this is, or is the share of."""
        return self.parent if self.is_share else self

    @remembered
    def holdables(self):
        """This vertex, and then all else at or below it that a job can have units of."""
        vertices = self.subtree()
        return vertices + [vertex.share for vertex in vertices]

    @remembered
    def lineage(self):
        """This vertex and its ancestors, from here up."""
        vertices = [self]
        while parent := vertices[-1].parent:
            vertices.append(parent)
        return vertices

    @remembered
    def outermost(self, type):
        """The descendants of a type that have no ancestor of that type."""
        return [
            vertex
            for child in self.children
            for vertex in ([child] if child.type == type else child.outermost(type))
        ]

    @remembered
    def nearest(self, type):
        """What a term under this vertex can use, each with how many nearer sets it lies behind.

        Outside nodes, children of the type hide those further down. Inside, they only come first.
        """
        own = {child: 0 for child in self.children if child.type == type}
        if own and not self.node:
            return own
        return own | {
            vertex: distance + bool(own)
            for child in self.children
            if child.children and child not in own
            for vertex, distance in child.nearest(type).items()
        }

    @property
    def is_node(self):
        return self.type in NODE_TYPES

    @property
    @remembered
    def node(self):
        """The node that this vertex is or lies in."""
        return self if self.type in NODE_TYPES else self.parent and self.parent.node

    @property
    @remembered
    def inside_node(self):
        return self.node not in (None, self)

    @property
    @remembered
    def is_device(self):
        is_single = self.size == 1 and not self.divisible
        return is_single and all(each.divisible for each in self.children) and self.inside_node

    @property
    def rank(self):
        return self.parent and self.parent.rank if self.own_rank is None else self.own_rank

    @property
    @remembered
    def path(self):
        return f"{self.parent.path}/{self.name}" if self.parent else ""

    @property
    def is_up(self):
        return not self.outages and (self.parent is None or self.parent.is_up)


def are_distinct(vertices, among):
    """Whether these vertices, and their ancestors, can be told from the rest by path and rank."""
    keys = Counter((vertex.path, vertex.rank) for vertex in among)
    return all(keys[each.path, each.rank] < 2 for vertex in vertices for each in vertex.lineage())


def to_jgf(root):
    """A tree as a JGF document. It can say that a vertex is down, but not why."""
    index = {vertex: str(i) for i, vertex in enumerate(root.subtree())}
    nodes = [{"id": i, "metadata": _metadata(vertex)} for vertex, i in index.items()]
    edges = [{"source": index[vertex.parent], "target": index[vertex]} for vertex in root.below()]
    return {"graph": {"nodes": nodes, "edges": edges}}


def _metadata(vertex):
    fields = ("type", "id", "name", "size", "unit", "divisible", "properties")
    rank = -1 if vertex.rank is None else vertex.rank
    status = 1 if vertex.outages else 0
    return {name: getattr(vertex, name) for name in fields} | {"rank": rank, "status": status}


def grow(terms):
    """A shape's vertices. They have no ids or ranks yet."""
    return [
        Vertex(term.type, None, size=term.count.least, unit=term.unit, divisible=True)
        if term.unit
        else Vertex(term.type, None, grow(term.children))
        for term in terms
        for _ in range(1 if term.unit else term.count.least)
    ]


def host_id(name):
    """The number that ends a name, or -1."""
    return int(name[len(name.rstrip("0123456789")) :] or -1)
