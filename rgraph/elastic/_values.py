"""What is wanted and what can be bought: immutable values, checked when they are built."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from rgraph._base.quoting import quote
from rgraph._core import property_name
from rgraph._documents.fields import (
    as_amount,
    as_count,
    as_flag,
    as_mapping,
    as_name,
    as_positive,
    as_unicode,
    at,
    mismatch,
)
from rgraph._requests.conditions import ALWAYS, join
from rgraph._requests.constraints import compile_constraint, constraint_data
from rgraph._terms import NODE_TYPES, Constraint

Shape: TypeAlias = tuple[tuple[str, float], ...]
"""Amounts above 0, as the source counts them, in the order of their names."""

MAX_GROUP = 2**16

# What a source can write in a graph for the planner.
OVERHEAD = "planner:overhead"
"""A node's property: the ids, with spaces between, of its jobs that come with every node."""
TAINT = "taint:"
"""Starts the name of a node's property that keeps off each task whose constraints don't name it."""
TAINTED = "kubernetes:tainted"
"""The property of a node that has any of those."""
COMPARTMENT = "compartment"
"""The type of a part of a node that no task may reach out of."""


def as_shape(resources: object, place: str) -> Shape:
    amounts = []
    for name, amount in as_mapping(resources, place).items():
        if as_name(name, place) in NODE_TYPES:
            raise mismatch(place, "the name of something inside a node", name)
        if amount := as_amount(amount, f"{place}[{quote(name)}]"):
            amounts.append((str(name), amount))
    return tuple(sorted(amounts))


def describe(resources: Mapping[str, float]) -> str:
    return " ".join(f"{name}={amount}" for name, amount in resources.items())


class Terms(NamedTuple):
    """All that bears on where a task may go, besides its amounts."""

    constraint: Constraint = ALWAYS
    most_per_node: int | None = None
    """Counted over the tasks of its group that have such a limit, or else over its Demand."""
    group: str | None = None
    floor: bool = False
    refusal: str | None = None
    """Why the task can't be planned for at all."""
    assumed: tuple[str, ...] = ()
    """Resources of which a node type that states none is taken to have enough."""
    implicit: tuple[str, ...] = ()
    """Resources of which a node type that states none has 1."""
    preferences: tuple[Constraint, ...] = ()
    """What a type that is bought should meet, the first if it can. Each implies `constraint`."""
    choice: int = 0
    """A group needs only its tasks of one choice. It buys for the lowest that it can."""
    within: str | None = None
    """A label that must have one value on all the nodes of its group's choice."""
    caseless: tuple[str, ...] | None = None
    """If given, a type's label meets `constraint` in any case of its name, and of these values."""


PLAIN = Terms()


class _Value(ABC):
    __slots__ = ("_shape",)
    _shape: Shape

    @property
    def resources(self) -> dict[str, float]:
        """Amounts by name, less any that are 0."""
        return dict(self._shape)

    @abstractmethod
    def _key(self) -> tuple[object, ...]:
        """All that tells it from another, besides `resources`."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return (self._shape, self._key()) == (other._shape, other._key())

    def __hash__(self) -> int:
        return hash((self._shape, self._key()))


class Demand(_Value):
    """Tasks that wait, each for the same resources on one node. It is immutable.

    Args:
        resources: Amounts by name for one task, as the source counts them.
        count: How many tasks there are.
        id: The job that they will be in the graph once they run. Without one, the count is
            taken to be up to the planner's `lag` old.
        constraints: Which nodes will do, as for a Request. A new node has only its type's labels.
        apart: Whether each task needs another node than the other `apart` tasks of its group, or
            with no group, of this Demand.
        group: A name. Demands that share it get room, and are bought for, together or not at all.
        floor: Whether this is not work that waits, but capacity that must exist, busy or not.

    Raises:
        FormatError: An argument is malformed.
    """

    __module__ = "rgraph.elastic"
    __slots__ = ("_count", "_id", "_terms")

    def __init__(
        self,
        resources: Mapping[str, float],
        count: int = 1,
        *,
        id: int | str | None = None,
        constraints: str | Mapping[str, Any] | None = None,
        apart: bool = False,
        group: str | None = None,
        floor: bool = False,
    ) -> None:
        if isinstance(id, bool) or not isinstance(id, int | str | None):
            raise mismatch("id", "an integer or text", id)
        self._shape = as_shape(resources, "resources")
        self._count = as_count(count, "count")
        self._id = id
        terms = Terms(
            ALWAYS if constraints is None else compile_constraint(constraints, "constraints"),
            1 if as_flag(apart, "apart") else None,
            None if group is None else as_name(group, "group"),
            as_flag(floor, "floor"),
        )
        self._terms = PLAIN if terms == PLAIN else terms

    @classmethod
    def _of(
        cls,
        resources: Mapping[str, float],
        count: int = 1,
        *,
        most_per_node: int | None = None,
        refusal: str | None = None,
        assumed: Iterable[str] = (),
        implicit: Iterable[str] = (),
        fallbacks: Iterable[Mapping[str, Any]] = (),
        choice: int = 0,
        within: str | None = None,
        caseless: tuple[str, ...] | None = None,
        **options: Any,
    ) -> Self:
        """For adapters. `fallbacks` will do in place of `constraints`. Terms has the others."""
        demand = cls(resources, count, **options)
        terms = demand._terms._replace(
            refusal=refusal, assumed=tuple(sorted(assumed)), implicit=tuple(sorted(implicit))
        )
        terms = terms._replace(choice=choice, within=within, caseless=caseless)
        if others := [compile_constraint(each, "fallbacks") for each in fallbacks]:
            choices = terms.constraint, *others
            terms = terms._replace(constraint=join("or", choices), preferences=choices)
        if most_per_node is not None:
            terms = terms._replace(most_per_node=as_positive(most_per_node, "most_per_node"))
        demand._terms = PLAIN if terms == PLAIN else terms
        return demand

    def _with_count(self, count: int) -> Demand:
        part = Demand.__new__(Demand)
        part._shape, part._count, part._id, part._terms = self._shape, count, self._id, self._terms
        return part

    def _for(self, id: int | str | None, group: str | None) -> Demand:
        """The same for another job, without reading the constraints again."""
        other = self._with_count(self._count)
        other._id = id
        if group is not None:
            other._terms = self._terms._replace(group=group)
        return other

    @property
    def count(self) -> int:
        """How many tasks there are."""
        return self._count

    @property
    def id(self) -> int | str | None:
        """The job that the tasks will be in the graph, or None."""
        return self._id

    @property
    def constraints(self) -> dict[str, Any] | None:
        """Which nodes will do, as a mapping (RFC 31), or None if any will."""
        constraint = self._terms.constraint
        return None if constraint == ALWAYS else constraint_data(constraint)

    @property
    def apart(self) -> bool:
        """Whether each task needs a node to itself, among those of its group or this Demand."""
        return self._terms.most_per_node == 1

    @property
    def group(self) -> str | None:
        """The name that it shares with the demands that it starts with, or None."""
        return self._terms.group

    @property
    def floor(self) -> bool:
        """Whether it is capacity that must exist, busy or not."""
        return self._terms.floor

    def _key(self) -> tuple[object, ...]:
        return self._count, self._id, self._terms

    def __repr__(self) -> str:
        options = {name: getattr(self, name) for name in ("id", "constraints", "group")}
        options |= {"apart": self.apart or None, "floor": self.floor or None}
        options["most_per_node"] = None if self.apart else self._terms.most_per_node
        options["refusal"] = self._terms.refusal
        given = "".join(f", {k}={value!r}" for k, value in options.items() if value is not None)
        return f"Demand({self.resources}, {self._count}{given})"


class NodeType(_Value):
    """A kind of node that can be launched. It is immutable.

    Args:
        name: What plans call it.
        resources: Amounts by name for one node, as the source counts them.
        price: What one node costs, in any unit that all the types share.
        limit: The most nodes that a planner may have launched and not seen go.
        group: How many nodes come and go as one, at most 65,536.
        labels: The properties that its nodes will have, by name.

    Raises:
        FormatError: An argument is malformed, or no amount is above 0.
    """

    __module__ = "rgraph.elastic"
    __slots__ = ("_group", "_labels", "_limit", "_name", "_price")

    def __init__(
        self,
        name: str,
        resources: Mapping[str, float],
        *,
        price: float | None = None,
        limit: int | None = None,
        group: int = 1,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self._name = as_name(name, "name")
        self._shape = as_shape(resources, "resources")
        self._price = None if price is None else as_amount(price, "price")
        self._limit = None if limit is None else as_count(limit, "limit")
        self._group = as_positive(group, "group")
        self._labels = () if labels is None else _as_labels(labels)
        if not self._shape:
            raise mismatch("resources", "some amount above 0", resources)
        if self._group > MAX_GROUP:
            raise mismatch("group", f"at most {MAX_GROUP} nodes", group)

    @property
    def name(self) -> str:
        """What plans call it."""
        return self._name

    @property
    def price(self) -> float | None:
        """What one node costs, or None."""
        return self._price

    @property
    def limit(self) -> int | None:
        """The most nodes that a planner may have launched and not seen go, or None."""
        return self._limit

    @property
    def group(self) -> int:
        """How many nodes come and go as one."""
        return self._group

    @property
    def labels(self) -> dict[str, str]:
        """The properties that its nodes will have."""
        return dict(self._labels)

    def _key(self) -> tuple[object, ...]:
        return self._name, self._price, self._limit, self._group, self._labels

    def __repr__(self) -> str:
        options = f"price={self.price}, limit={self.limit}, group={self.group}"
        labels = f", labels={self.labels}" if self._labels else ""
        return f"NodeType({self.name!r}, {self.resources}, {options}{labels})"


def _as_labels(labels: object) -> tuple[tuple[str, str], ...]:
    pairs = []
    for name, value in as_mapping(labels, "labels").items():
        with at("labels"):
            checked = property_name(name)
        pairs.append((checked, as_unicode(value, f"labels[{quote(name)}]")))
    return tuple(sorted(pairs))
