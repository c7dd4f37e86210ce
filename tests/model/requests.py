"""Requests as plain trees, which can be written out for the engine to parse."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile

import rgraph
from model.constraints import Query, written
from model.memo import remembered
from model.tree import NODE_TYPES, WHOLE

MANY = 10_000  # more units than any test's graph has
BYTES = {"MB": 10**6, "GB": 10**9, "GiB": 2**30}


@dataclass(frozen=True)
class Count:
    text: str
    values: Sequence[int]  # ascending

    @classmethod
    def of(cls, number):
        return cls(str(number), [number])

    @property
    def least(self):
        return self.values[0]

    @property
    def is_range(self):
        return len(self.values) > 1

    def largest(self, available):
        """The largest value that is available, or None."""
        return max(takewhile(lambda value: value <= available, self.values), default=None)


ONE = Count.of(1)
RANGES = [
    Count("1+", range(1, MANY)),
    Count("2+", range(2, MANY)),
    Count("1-2", [1, 2]),
    Count("2-5", [2, 3, 4, 5]),
    Count("1-7:3", [1, 4, 7]),
    Count("1+:2:*", [2**power for power in range(14)]),
    Count("2-100:2:^", [2, 4, 16]),
    Count("1,3-4,66", [1, 3, 4, 66]),
]


@dataclass(frozen=True, eq=False)
class Term:
    type: str
    count: Count = ONE
    children: tuple = ()
    exclusive: bool | None = None
    unit: str = ""
    is_pod: bool = False  # a slot that nobody wrote, which only keeps its members in one node
    fraction: int = 0  # of WHOLE, on each of its devices
    requires: Query | None = None
    label: str | None = None  # of a slot

    @property
    @remembered
    def is_slot(self):
        return self.type == "slot"

    @property
    @remembered
    def is_one_node(self):
        """Whether this is a slot of just one node."""
        only = self.children[0] if self.is_slot and len(self.children) == 1 else None
        return bool(only) and only.type in NODE_TYPES and list(only.count.values[:2]) == [1]

    @remembered
    def worth(self, vertex):
        """What one of a vertex's units counts for."""
        if self.unit in BYTES and vertex.unit in BYTES:
            return Fraction(BYTES[vertex.unit], BYTES[self.unit])
        return 1

    @remembered
    def holds(self, in_slot):
        """Whether the term holds its own vertices, or fractions of them."""
        in_slot = bool(in_slot or self.fraction)
        return not self.is_slot and (in_slot if self.exclusive is None else self.exclusive)

    @remembered
    def passes_on(self, in_slot):
        """Whether the terms under this one are held, unless they say otherwise."""
        return bool(
            in_slot or self.exclusive or self.fraction or (self.is_slot and not self.is_pod)
        )

    @remembered
    def is_condition(self, in_slot):
        """Whether neither this term nor any under it holds anything."""
        inner = self.passes_on(in_slot)
        return not self.holds(in_slot) and all(each.is_condition(inner) for each in self.children)

    @remembered
    def capped(self, cap):
        values = list(takewhile(lambda value: value <= cap, self.count.values))
        return replace(self, count=Count(",".join(map(str, values)), values))

    def __str__(self):
        options = {None: [], True: ["x"], False: ["-x"]}[self.exclusive]
        options += [f"unit:{self.unit}"] if self.unit else []
        options += [self.label] if self.label else []
        options += [f"requires:{json.dumps(str(self.requires))}"] if self.requires else []
        count = "" if self.count == ONE else f"={self.count.text}"
        if self.fraction and count:
            options.append(f"fraction:{self.fraction / WHOLE}")
        elif self.fraction:
            count = f"={self.fraction / WHOLE}"
        options = f"{{{','.join(options)}}}" if options else ""
        return self.type + count + options + (f"/{shape(self.children)}" if self.children else "")

    def to_jobspec(self):
        resource = {"type": self.type, "count": self.count.text}
        if self.is_slot:
            resource["label"] = self.label or "default"
        if self.fraction:
            resource["fraction"] = self.fraction / WHOLE
        if self.requires:
            resource["requires"] = str(self.requires)
        if self.exclusive is not None:
            resource["exclusive"] = self.exclusive
        if self.unit:
            resource["unit"] = self.unit
        if self.children:
            resource["with"] = [child.to_jobspec() for child in self.children]
        return resource


def shape(terms):
    return str(terms[0]) if len(terms) == 1 else f"[{';'.join(map(str, terms))}]"


@remembered
def every(terms):
    """These terms and all those under them."""
    return tuple(each for term in terms for each in (term, *every(term.children)))


def rewrite(terms, change):
    """Apply `change` to every term, from the leaves up."""
    return tuple(change(replace(term, children=rewrite(term.children, change))) for term in terms)


@remembered
def at_minimum(terms):
    return rewrite(terms, lambda term: term.capped(term.count.least))


@remembered
def backwards(terms):
    return rewrite(terms, lambda term: replace(term, children=term.children[::-1]))[::-1]


@dataclass(frozen=True, repr=False)
class Request:
    terms: tuple
    constraints: dict | Query | None = None
    duration: int | None = None
    is_jobspec: bool = False
    spill: bool | None = None

    def __str__(self):
        return shape(self.terms)

    def __repr__(self):
        kind = "jobspec" if self.is_jobspec else "shape"
        return f"<{kind} {self} for {self.duration} on {self.constraints}, spill={self.spill}>"

    @cached_property
    def compiled(self):
        spec = str(self)
        if self.is_jobspec:
            resources = [term.to_jobspec() for term in self.terms]
            spec = {"version": 1, "resources": resources, "tasks": [], "attributes": None}
        constraints = written(self.constraints)
        return rgraph.Request(
            spec, duration=self.duration, constraints=constraints, spill=self.spill
        )

    def meaning(self, top, whole_nodes=False):
        """The terms, with all that a shape with no slot or an `x` policy leaves unsaid."""
        return _meaning(top, self.terms, self.is_jobspec, whole_nodes)


@remembered
def _meaning(top, terms, is_jobspec, whole_nodes):
    terms = terms if is_jobspec else _holding(top, terms)
    if _is_one_pod(top, terms):
        terms = (Term("slot", ONE, terms, is_pod=True),)
    return rewrite(terms, _hold_node) if whole_nodes else terms


def _holding(top, terms):
    if any(term.is_slot for term in every(terms)):
        return terms
    if any(term.children for term in terms) or _from_anywhere(top, terms):
        return rewrite(terms, _hold_leaf)
    return (Term("slot", ONE, terms),)


def _from_anywhere(top, terms):
    vertices = [vertex for vertex in top.below() if vertex.type == terms[0].type]
    return len(terms) == 1 and not any(
        vertex.inside_node or vertex.divisible or vertex.size > 1 for vertex in vertices
    )


def _is_one_pod(top, terms):
    if len(terms) < 2 or any(term.is_slot for term in every(terms)):
        return False
    types = {term.type for term in terms}
    return all(vertex.inside_node for vertex in top.below() if vertex.type in types)


def _hold_node(term):
    return replace(term, exclusive=True) if term.type in NODE_TYPES else term


def _hold_leaf(term):
    is_settled = term.children or term.fraction or term.exclusive is False
    return term if is_settled else replace(term, exclusive=True)


@remembered
def has_fraction(terms):
    return any(term.fraction for term in every(terms))


@remembered
def has_range(terms):
    return any(term.count.is_range for term in every(terms))


@remembered
def has_condition(terms, in_slot=False):
    return any(
        term.is_condition(in_slot) or has_condition(term.children, term.passes_on(in_slot))
        for term in terms
    )


@remembered
def contradicts_itself(terms):
    """Whether a term is marked as shared under an exclusive term."""
    holders = [term for term in every(terms) if term.exclusive]
    return any(term.exclusive is False for holder in holders for term in every(holder.children))
