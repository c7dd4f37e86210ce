"""Builds vertices from a shape, such as `rack=2/node=4/[core=16;memory=256{unit:GB}]`.

Types outside nodes are numbered across the graph, and types inside a node across that node. So all
the nodes of one term are alike, and share one description.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Hostlist, IdSet, Part
from rgraph._documents.fields import as_properties, as_text, at, mismatch
from rgraph._errors import FormatError
from rgraph._formats.layout import (
    MAX_LISTED,
    check_rows,
    host_names,
    leaf_rows,
    named_parts,
    rename,
    replace,
)
from rgraph._requests.shapes import parse_shape
from rgraph._terms import MAX_COUNT, MAX_TYPES, NODE_TYPES


class _Level(NamedTuple):
    """One term of a shape: `copies` vertices, or with a `unit` one pool of that `size`."""

    type: str
    copies: int
    size: int
    unit: str
    children: list[_Level]


class _Numbering:
    """Hands out each type's ids in order."""

    def __init__(self, first_id: Callable[[str], int] = lambda _: 0) -> None:
        self._first_id = first_id
        self._next: dict[str, int] = {}

    def take(self, type: str, count: int) -> range:
        start = self._next[type] if type in self._next else self._first_id(type)
        self._next[type] = start + count
        return range(start, start + count)


def read_shape(
    shape: str,
    *,
    name: str | None = None,
    ranks: IdSet | str | int | Iterable[int] | None = None,
    hosts: Hostlist | str | Iterable[str] | None = None,
    properties: Mapping[str, str] | None = None,
    down: str | None = None,
) -> Callable[[Callable[[str], int]], list[Part]]:
    """Reads the arguments now. The result makes the Parts, once told each type's first id.

    `ranks` and `hosts` go to the nodes in order; the other options, to the top vertices.
    """
    levels = _read_levels(as_text(shape, "shape"))
    if name is not None:
        _check_name(name, levels, hosts)
    nodes = sum(map(_count_nodes, levels))
    builder = _Builder(
        None if ranks is None else _read_ranks(ranks, nodes),
        None if hosts is None else _read_hosts(hosts, nodes),
    )
    changes: dict[str, Any] = {}
    if properties is not None:
        changes["properties"] = as_properties(properties, "properties")
    if down is not None:
        changes["down"] = [(as_text(down, "down"), "")]

    def parts(first_id: Callable[[str], int]) -> list[Part]:
        tops = builder.parts(levels, _Numbering(first_id))
        if name is not None:
            tops = [rename(tops[0], str(name))]
        return [replace(part, **changes) for part in tops] if changes else tops

    return parts


@lru_cache(maxsize=64)  # nodes that join one at a time mostly have the same shape
def _read_levels(shape: str) -> list[_Level]:
    levels = [_level(term, shape) for term in parse_shape(shape)]
    with at(f"shape {quote(shape)}"):
        _check_size(levels)
    return levels


def _level(term: Mapping[str, Any], shape: str, in_node: bool = False) -> _Level:
    type, count, unit = term["type"], term["count"], term.get("unit", "")
    extra = sorted(term.keys() - {"type", "count", "unit", "with"})
    if type == "slot":
        problem = "belongs in a request, not in a graph"
    elif "fraction" in term:
        problem = "has a fraction, which only a request can have; a graph's devices are whole"
    elif "requires" in term:
        problem = "has 'requires', which only a request can have; give a graph `properties`"
    elif extra:
        problem = f"has {quote(extra[0])}, but a graph's shape takes only a count and a unit"
    elif type in NODE_TYPES and in_node:
        problem = "can't be inside another node"
    elif not isinstance(count, int) or count < 1:
        problem = f"needs one count of at least 1, not {quote(count)}"
    elif unit and ("with" in term or type in NODE_TYPES):
        problem = "has a unit, which only a pool with nothing under it can have"
    else:
        in_node = in_node or type in NODE_TYPES
        children = [_level(child, shape, in_node) for child in term.get("with", ())]
        return _Level(type, 1, count, unit, []) if unit else _Level(type, count, 1, "", children)
    raise FormatError(f"shape {quote(shape)}: {quote(type)} {problem}")


def _check_size(levels: list[_Level]) -> None:
    """Refuse what the engine would, before millions of Parts are made for it."""
    if sum(map(_count_parts, levels)) > MAX_LISTED:
        raise FormatError(f"too many vertices: the most outside nodes is {MAX_LISTED}")
    units: Counter[str] = Counter()
    rows = 0
    pending = [(level, 1, False) for level in levels]
    for level, parents, in_node in pending:
        count = parents * level.copies
        units[level.type] += count * level.size
        rows += parents * leaf_rows(level.copies) if in_node and not level.children else count
        pending += ((child, count, in_node or level.type in NODE_TYPES) for child in level.children)
    check_rows(rows)
    if len(units) > MAX_TYPES:
        raise FormatError(f"too many types: the most is {MAX_TYPES}")
    for type, total in units.items():
        if total > MAX_COUNT:
            raise FormatError(f"too many units of {quote(type)}: the most is {MAX_COUNT}")


def _count_parts(level: _Level) -> int:
    below = sum(map(_count_parts, level.children))
    return level.copies * (1 + below) if below and level.type not in NODE_TYPES else 1 + below


def _count_nodes(level: _Level) -> int:
    return level.copies * ((level.type in NODE_TYPES) + sum(map(_count_nodes, level.children)))


def _check_name(name: object, levels: list[_Level], hosts: object) -> None:
    if not isinstance(name, str) or not name:
        raise mismatch("name", "text", name)
    if (tops := sum(level.copies for level in levels)) != 1:
        raise FormatError(f"name: {quote(name)} can't name the shape's {tops} top vertices")
    if hosts is not None and levels[0].type in NODE_TYPES:
        raise FormatError("name: a node takes either `name` or `hosts`")


def _read_ranks(ranks: IdSet | str | int | Iterable[int], nodes: int) -> list[int]:
    """A list keeps its order, so that it pairs with the hosts as written."""
    ordered = ranks if isinstance(ranks, list | tuple) else IdSet(ranks)
    with at("ranks"):
        _check_one_each(len(ordered), nodes)
    return list(ordered)


def _read_hosts(hosts: Hostlist | str | Iterable[str], nodes: int) -> list[str]:
    hostlist = Hostlist(hosts)
    with at("hosts"):
        _check_one_each(len(hostlist), nodes)
        return host_names(hostlist)


def _check_one_each(given: int, nodes: int) -> None:
    if nodes > MAX_LISTED:
        raise FormatError(f"too many nodes ({nodes}): the most is {MAX_LISTED}")
    if given != nodes:
        raise FormatError(f"{given} given for the shape's {nodes} nodes")


class _Builder:
    """Walks a shape in graph order, and gives each node the next rank and host."""

    def __init__(self, ranks: list[int] | None, hosts: list[str] | None) -> None:
        self._ranks = ranks
        self._hosts = hosts
        self._nodes = 0
        self._insides: dict[int, list[Part]] = {}  # by the identity of the node's level

    def parts(self, levels: list[_Level], numbering: _Numbering) -> list[Part]:
        return [part for level in levels for part in self._level_parts(level, numbering)]

    def _level_parts(self, level: _Level, numbering: _Numbering) -> Iterable[Part]:
        ids = numbering.take(level.type, level.copies)
        if level.unit:
            return [Part(level.type, ids, size=level.size, unit=level.unit, divisible=True)]
        if level.type in NODE_TYPES:
            return self._node_parts(level, ids)
        if not level.children:
            return [Part(level.type, ids)]
        # These differ in their children's ids, so each needs a Part of its own.
        return [Part(level.type, (id,), self.parts(level.children, numbering)) for id in ids]

    def _node_parts(self, level: _Level, ids: range) -> Iterable[Part]:
        span = slice(self._nodes, self._nodes + level.copies)
        self._nodes = span.stop
        if id(level) not in self._insides:
            self._insides[id(level)] = self.parts(level.children, _Numbering())
        inside = self._insides[id(level)]
        ranks = None if self._ranks is None else self._ranks[span]
        if self._hosts is None:
            return [Part(level.type, ids, inside, ranks=ranks)]
        return named_parts(level.type, self._hosts[span], inside, ranks)
