"""Requests for what a graph has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, overload

from hypothesis import strategies as st

from rgraph._core import Part
from rgraph._documents.fields import as_flag, as_instance
from rgraph._errors import FormatError
from rgraph._formats.layout import members, node_parts
from rgraph._graph import Graph, generate
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT, NODE_TYPES
from rgraph.testing._devices import device_terms, node_conditions
from rgraph.testing._drawing import (
    SECONDS,
    counted,
    mostly,
    optional,
    siblings,
    some,
)
from rgraph.testing._gangs import composites

_Constraints: TypeAlias = "st.SearchStrategy[dict[str, Any] | str | None]"

_TYPICAL = "rack=2/[node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}];storage=10{unit:GB}]"
_JOINTS = st.sampled_from(["", "", "", "/", "/", "/", "{x}/"])
_AROUND_DEVICES = mostly("", "node/", "slot=2/", "node=2/", "node/slot=2/", odds=1)


class _Stock(NamedTuple):
    """What lies below one vertex."""

    units: Counter[str]
    """By type, with nodes first and then from the top down."""
    below: dict[str, list[_Stock]]
    """What lies below each different vertex of a type."""


def _take_stock(parts: tuple[Part, ...], known: dict[tuple[Part, ...], _Stock]) -> _Stock:
    if parts not in known:
        units: Counter[str] = Counter()
        below: dict[str, dict[int, _Stock]] = {}
        for part in parts:
            inner = _take_stock(part.children, known)
            units[part.type] += len(part.ids) * part.size
            units.update({type: len(part.ids) * n for type, n in inner.units.items()})
            for type, stocks in ((part.type, [inner]), *inner.below.items()):
                below.setdefault(type, {}).update((id(stock), stock) for stock in stocks)
        types = sorted(filter(units.get, units), key=lambda type: type not in NODE_TYPES)
        known[parts] = _Stock(
            Counter({type: units[type] for type in types if type != "slot"}),
            {type: list(stocks.values()) for type, stocks in below.items()},
        )
    return known[parts]


def _count(draw: st.DrawFn, most: int, ranges: Sequence[str]) -> str:
    """Mostly small, and at most one more than there is."""
    low = draw(st.integers(1, min(most, MAX_COUNT - 3) + 1))
    if draw(mostly(True, False)):
        low = 1 + (low - 1) % min(most, 2)
    return draw(mostly("{0}", *ranges, odds=7)).format(low, low + 2) if ranges else str(low)


def _shape(draw: st.DrawFn, stock: _Stock, has_ranges: bool, in_slot: bool = False) -> str:
    """Terms for what one vertex has. Types come from any depth, so levels get skipped."""
    ranges = ["{0}-{1}", "{0}+"] if has_ranges else []
    if not in_slot and draw(mostly(False, True, odds=3)):
        slots = _count(draw, 3, ranges[:1])  # with no end, a pool of bytes would give billions
        return f"{counted('slot', slots)}/{_shape(draw, stock, has_ranges, in_slot=True)}"
    terms, covered = [], set[str]()
    for type in draw(st.lists(st.sampled_from(list(stock.units)), min_size=1, max_size=3)):
        inner = draw(st.sampled_from(stock.below[type]))
        if covered.isdisjoint([type, *inner.units]):  # or they would compete
            covered.update([type, *inner.units])
            term = counted(type, _count(draw, stock.units[type], ranges))
            if (joint := draw(_JOINTS)) and inner.units:
                term += joint + _shape(draw, inner, has_ranges, in_slot)
            terms.append(term)
    return siblings(terms)


def _constraints(roots: Sequence[Part]) -> st.SearchStrategy[dict[str, Any] | None]:
    nodes = list(node_parts(roots))
    everyone = [member for part in nodes for member in members(part)]
    properties = {
        item: None
        for part in nodes
        for name, value in part.properties.items()
        for item in (name, f"{name}={value}" if value else name, f"^{name}")
    }
    operands = {
        "properties": list(properties) or ["big", "^big"],
        "ranks": [str(member.rank) for member in everyone],
        "hostlist": [member.name for member in everyone],
    }
    plain = st.one_of(
        [
            st.fixed_dictionaries({operator: some(st.sampled_from(items))})
            for operator, items in operands.items()
            if items
        ]
    )
    either = (plain | plain.map(lambda constraint: {"not": [constraint]})).filter(_can_be_written)
    return optional([False, False, False, True], either)


def _can_be_written(constraints: dict[str, Any]) -> bool:
    """A graph may have names that constraints have no way to quote."""
    try:
        Request("node", constraints=constraints)
    except FormatError:
        return False
    return True


@overload
def requests(
    graph: Graph | None = None, *, devices: bool = False, gangs: Literal[False] = False
) -> st.SearchStrategy[Request]: ...
@overload
def requests(
    graph: Graph | None = None, *, devices: bool = False, gangs: bool
) -> st.SearchStrategy[Request | Gang | Group]: ...
def requests(
    graph: Graph | None = None, *, devices: bool = False, gangs: bool = False
) -> st.SearchStrategy[Request | Gang | Group]:
    """Draw requests with slots, ranges, skipped levels, durations and constraints.

    Args:
        graph: The cluster whose resources they name, as it is now. By default, a typical one.
        devices: Whether to draw fractions, `requires` and constraints as text too.
        gangs: Whether to draw Gangs and Groups too.

    Returns:
        A strategy for requests, most of which fit when the cluster is idle.

    Raises:
        FormatError: `graph` is not a Graph, or another argument is not a bool.
    """
    devices, gangs = as_flag(devices, "devices"), as_flag(gangs, "gangs")
    cluster = generate(_TYPICAL) if graph is None else as_instance(graph, Graph, "graph")
    roots, _ = cluster._parts()
    stock = _take_stock(tuple(part for root in roots for part in root.children), {})
    if not stock.units:
        return requests(devices=devices, gangs=gangs)
    constraints: _Constraints = _constraints(roots)
    if devices:
        constraints |= optional([False, True], node_conditions(roots))
    terms = device_terms(roots) if devices else None
    plain = _requests(stock, terms, constraints, has_ranges=True)
    if not gangs:
        return plain
    levels = [type for type in stock.units if any(inner.units for inner in stock.below[type])]
    return composites(plain, _requests(stock, terms, constraints, has_ranges=False), levels)


@st.composite
def _requests(
    draw: st.DrawFn,
    stock: _Stock,
    devices: st.SearchStrategy[str] | None,
    constraints: _Constraints,
    has_ranges: bool,
) -> Request:
    duration = draw(st.none() | SECONDS)
    if devices is not None and draw(st.booleans()):
        shape = draw(_AROUND_DEVICES) + siblings(draw(st.lists(devices, min_size=1, max_size=2)))
    else:
        shape = _shape(draw, stock, has_ranges)
    return Request(shape, duration=duration, constraints=draw(constraints))
