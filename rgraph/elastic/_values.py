"""What is wanted and what can be bought: immutable values, checked when they are built."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

from rgraph._base.quoting import quote
from rgraph._documents.fields import as_amount, as_count, as_mapping, as_name, as_positive, mismatch
from rgraph._terms import NODE_TYPES

Shape: TypeAlias = tuple[tuple[str, float], ...]
"""Amounts above 0, as the source counts them, in the order of their names."""

MAX_GROUP = 2**16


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


class _Value(ABC):
    __slots__ = ("_shape",)
    _shape: Shape

    @property
    def resources(self) -> dict[str, float]:
        """Amounts by name, less any that are 0."""
        return dict(self._shape)

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The arguments of the constructor, besides `resources`."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return (self._shape, self._options()) == (other._shape, other._options())

    def __hash__(self) -> int:
        return hash((self._shape, *self._options().values()))


class Demand(_Value):
    """Tasks that wait, each for the same resources on one node. It is immutable.

    Args:
        resources: Amounts by name for one task, as the source counts them.
        count: How many tasks there are.
        id: The job that they will be in the graph once they run. Without one, the count is
            taken to be up to the planner's `lag` old.

    Raises:
        FormatError: An argument is malformed.
    """

    __module__ = "rgraph.elastic"
    __slots__ = ("_count", "_id")

    def __init__(
        self, resources: Mapping[str, float], count: int = 1, *, id: int | str | None = None
    ) -> None:
        if isinstance(id, bool) or not isinstance(id, int | str | None):
            raise mismatch("id", "an integer or text", id)
        self._shape = as_shape(resources, "resources")
        self._count = as_count(count, "count")
        self._id = id

    @property
    def count(self) -> int:
        """How many tasks there are."""
        return self._count

    @property
    def id(self) -> int | str | None:
        """The job that the tasks will be in the graph, or None."""
        return self._id

    def _options(self) -> dict[str, Any]:
        return {"count": self._count, "id": self._id}

    def __repr__(self) -> str:
        id = "" if self._id is None else f", id={self._id!r}"
        return f"Demand({self.resources}, {self._count}{id})"


class NodeType(_Value):
    """A kind of node that can be launched. It is immutable.

    Args:
        name: What plans call it.
        resources: Amounts by name for one node, as the source counts them.
        price: What one node costs, in any unit that all the types share.
        limit: The most nodes that a planner may have launched and not seen go.
        group: How many nodes come and go as one, at most 65,536.

    Raises:
        FormatError: An argument is malformed, or no amount is above 0.
    """

    __module__ = "rgraph.elastic"
    __slots__ = ("_group", "_limit", "_name", "_price")

    def __init__(
        self,
        name: str,
        resources: Mapping[str, float],
        *,
        price: float | None = None,
        limit: int | None = None,
        group: int = 1,
    ) -> None:
        self._name = as_name(name, "name")
        self._shape = as_shape(resources, "resources")
        self._price = None if price is None else as_amount(price, "price")
        self._limit = None if limit is None else as_count(limit, "limit")
        self._group = as_positive(group, "group")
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

    def _options(self) -> dict[str, Any]:
        return {"name": self.name, "price": self.price, "limit": self.limit, "group": self.group}

    def __repr__(self) -> str:
        options = f"price={self.price}, limit={self.limit}, group={self.group}"
        return f"NodeType({self.name!r}, {self.resources}, {options})"
