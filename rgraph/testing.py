"""Hypothesis strategies for graphs, requests and event streams, to test a scheduler with.

Hypothesis shrinks towards fewer draws, and then smaller ones. So the ordinary value of each choice
comes first and takes no more draws than any other, and whatever belongs to a node is drawn with it.
A failure then shrinks to the few oddities that it needs.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from rgraph._core import IdSet, Part, Vertex
from rgraph._errors import FormatError
from rgraph._extras import missing_extra
from rgraph._fields import as_positive, mismatch
from rgraph._formats.layout import members, node_parts
from rgraph._graph import Graph, generate
from rgraph._requests.request import Request
from rgraph._terms import MAX_COUNT, NODE_TYPES

try:
    from hypothesis import note
    from hypothesis import strategies as st
except ModuleNotFoundError as error:
    raise missing_extra("testing", "hypothesis", "rgraph.testing") from error

__all__ = ["acquire_streams", "events", "graphs", "requests"]

_T = TypeVar("_T")


_POSITIONS = st.integers(0, 255)  # taken modulo a length, so that they mean something anywhere


def _mostly(usual: _T, *others: _T, odds: int = 2) -> st.SearchStrategy[_T]:
    """`usual` comes `odds` times as often as all the others together."""
    return st.sampled_from([usual] * (odds * len(others)) + list(others))


def _some(values: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    return st.lists(values, min_size=1, max_size=4)


def _optional(odds: Sequence[bool], values: st.SearchStrategy[_T]) -> st.SearchStrategy[_T | None]:
    return st.sampled_from(odds).flatmap(lambda present: values if present else st.none())


def _seldom(values: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    return _optional([False, False, True], _some(values)).map(lambda drawn: drawn or [])


def _lists(values: st.SearchStrategy[_T], most: int) -> st.SearchStrategy[list[_T]]:
    """The shrinker can't delete an item that took more than a few draws, but it can blank one."""
    items = st.lists(_optional([False] + [True] * 7, values), min_size=1, max_size=most)
    return items.map(lambda drawn: [item for item in drawn if item is not None])


# Graphs


class _Batch(NamedTuple):
    """Alike nodes with consecutive ranks."""

    nodes: int
    inside: str
    """The shape of what each has."""
    groups: tuple[tuple[str, int], ...]
    """The way to them from the cluster. Batches that name the same way are siblings."""
    neighbour: str
    """The shape of something with no rank that is beside them."""
    skipped_ranks: int
    host: str
    """A pattern for names, given the node's number counting up and counting down."""
    properties: dict[str, str]
    outages: list[tuple[int, str]]
    """Each is a position among the vertices near these nodes, and a source."""


def _siblings(terms: Sequence[str]) -> str:
    return terms[0] if len(terms) == 1 else f"[{';'.join(terms)}]"


def _counted(type: str, count: object) -> str:
    word = type if re.fullmatch(r"\w+", type, re.ASCII) else json.dumps(type)
    return word if str(count) == "1" else f"{word}={count}"


def _inside(cores: int, gpus: int, sockets: int, memory: int) -> str:
    terms = [_counted(type, count) for type, count in (("core", cores), ("gpu", gpus)) if count]
    if sockets:
        terms = [f"{_counted('socket', sockets)}/{_siblings(terms)}"]
    if memory:
        terms.append(f"memory={memory}{{unit:GB}}")
    return _siblings(terms)


_RACKS = [(("rack", rack),) for rack in range(3)]
_BATCHES = st.builds(
    _Batch,
    nodes=st.integers(1, 3),
    inside=st.builds(
        _inside,
        cores=st.sampled_from([1, 2, 3, 4] * 4 + [65]),
        gpus=_mostly(0, 1, 2, odds=1),
        sockets=_mostly(0, 1, 2, odds=1),
        memory=_mostly(0, 1, 5, 16),
    ),
    groups=st.sampled_from(
        [(), (), (), *_RACKS, *((("row", row), *rack) for row in (0, 1) for rack in _RACKS[:2])]
    ),
    neighbour=_mostly("", "disk", "disk=2", "storage=10{unit:GB}"),
    # No larger, so that code which loops up to the highest rank fails instead of hanging.
    skipped_ranks=_mostly(0, 1, 2, 10, 100, 2**16),
    host=_mostly("", "elm{down}", "elm{up:03}", "r{up}-ib", "vm"),
    properties=_seldom(
        st.sampled_from([("big", ""), ("ssd", ""), ("arch", "x86"), ("arch", "arm")])
    ).map(dict),
    outages=_seldom(st.tuples(st.integers(0, 15), _mostly("admin", "health"))),
)


class _Builder:
    """Makes a graph from batches, and keeps the Python that would make it again."""

    def __init__(self, batches: Sequence[_Batch], max_nodes: int) -> None:
        self.graph = Graph()
        self.lines = ["graph = rgraph.Graph()"]
        self._max_nodes = max_nodes
        self._nodes = self._next_rank = 0
        self._paths: dict[tuple[tuple[str, int], ...], str] = {(): "/cluster0"}
        for batch in batches:
            if self._nodes < max_nodes:
                self._add(batch, min(batch.nodes, max_nodes - self._nodes))

    def _add(self, batch: _Batch, count: int) -> None:
        parent = self._path(batch.groups)
        first = self._next_rank + batch.skipped_ranks
        hosts = [
            batch.host.format(up=number, down=self._max_nodes - number)
            for number in range(self._nodes, self._nodes + count)
        ]
        added = self._call(
            "add",
            parent,
            f"{_counted('node', count)}/{batch.inside}",
            ranks=batch.skipped_ranks and str(IdSet(range(first, first + count))),
            hosts=batch.host and ",".join(hosts),
            properties=batch.properties,
        )
        self._nodes += count
        self._next_rank = first + count
        if batch.neighbour:
            added += self._call("add", parent, batch.neighbour)
        near = [*added, *([self.graph[parent]] if batch.groups else [])]
        places = _places(self.graph, [*near, *self.graph.find(added)])
        for position, source in batch.outages:
            where = places[position % len(places)]
            self._call("mark_down", where, source=source != "admin" and source)

    def _path(self, groups: tuple[tuple[str, int], ...]) -> str:
        if groups not in self._paths:
            (group,) = self._call("add", self._path(groups[:-1]), groups[-1][0])
            self._paths[groups] = group.path
        return self._paths[groups]

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        """Options that are false are left to their defaults."""
        given = {name: value for name, value in options.items() if value}
        written = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in given.items())]
        self.lines.append(f"graph.{method}({', '.join(written)})")
        return getattr(self.graph, method)(*arguments, **given)


def _places(graph: Graph, vertices: Sequence[Vertex]) -> list[int | str]:
    """A `where` for each vertex that has one to itself: its rank, or else its path."""
    places: dict[int | str, None] = {}
    for vertex in vertices:
        if vertex.rank is not None and graph[vertex.rank] == vertex:
            places[vertex.rank] = None
        elif vertex.path in graph and graph._select(vertex.path) == [vertex]:
            places[vertex.path] = None
    return list(places)


def _builders(batches: st.SearchStrategy[_Batch], max_nodes: int) -> st.SearchStrategy[_Builder]:
    most = as_positive(max_nodes, "max_nodes")
    return _lists(batches, most).filter(bool).map(lambda drawn: _Builder(drawn, most))


def graphs(*, max_nodes: int = 8) -> st.SearchStrategy[Graph]:
    """New graphs with no jobs: uneven trees with gaps in their ranks, outages, properties, pools.

    A failing test's report has the Python that builds its graph.
    """
    return _graphs(_builders(_BATCHES, max_nodes))


@st.composite
def _graphs(draw: st.DrawFn, builders: st.SearchStrategy[_Builder]) -> Graph:
    builder = draw(builders)
    note("\n".join(builder.lines))
    return builder.graph


# Requests

_TYPICAL = "rack=2/[node=2/[socket=2/[core=2;gpu];memory=8{unit:GB}];storage=10{unit:GB}]"
_JOINTS = st.sampled_from(["", "", "", "/", "/", "/", "{x}/"])
_SECONDS = st.sampled_from([1, 2, 3, 5, 10, 60])  # few, so that times often coincide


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


def _count(draw: st.DrawFn, most: int, ranges: Sequence[str] = ("{0}-{1}", "{0}+")) -> str:
    """Mostly small, and at most one more than there is."""
    low = draw(st.integers(1, min(most, MAX_COUNT - 3) + 1))
    if draw(_mostly(True, False)):
        low = 1 + (low - 1) % min(most, 2)
    return draw(_mostly("{0}", *ranges, odds=7)).format(low, low + 2)


def _shape(draw: st.DrawFn, stock: _Stock, in_slot: bool = False) -> str:
    """Terms for what one vertex has. Types come from any depth, so levels get skipped."""
    if not in_slot and draw(_mostly(False, True, odds=3)):
        slots = _count(draw, 3, ["{0}-{1}"])  # with no end, a pool of bytes would give billions
        return f"{_counted('slot', slots)}/{_shape(draw, stock, in_slot=True)}"
    terms, covered = [], set[str]()
    for type in draw(st.lists(st.sampled_from(list(stock.units)), min_size=1, max_size=3)):
        inner = draw(st.sampled_from(stock.below[type]))
        if covered.isdisjoint([type, *inner.units]):  # or they would compete
            covered.update([type, *inner.units])
            term = _counted(type, _count(draw, stock.units[type]))
            if (joint := draw(_JOINTS)) and inner.units:
                term += joint + _shape(draw, inner, in_slot)
            terms.append(term)
    return _siblings(terms)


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
            st.fixed_dictionaries({operator: _some(st.sampled_from(items))})
            for operator, items in operands.items()
            if items
        ]
    )
    either = (plain | plain.map(lambda constraint: {"not": [constraint]})).filter(_can_be_written)
    return _optional([False, False, False, True], either)


def _can_be_written(constraints: dict[str, Any]) -> bool:
    """A graph may have names that constraints have no way to quote."""
    try:
        Request("node", constraints=constraints)
    except FormatError:
        return False
    return True


def requests(graph: Graph | None = None) -> st.SearchStrategy[Request]:
    """Requests with slots, ranges, skipped levels, durations and constraints.

    They name what `graph` has, or a typical cluster, in amounts that mostly fit when it is idle.
    """
    roots, _ = (generate(_TYPICAL) if graph is None else _checked(graph))._parts()
    stock = _take_stock(tuple(part for root in roots for part in root.children), {})
    if not stock.units:
        return requests()
    return _requests(stock, _constraints(roots))


@st.composite
def _requests(
    draw: st.DrawFn, stock: _Stock, constraints: st.SearchStrategy[dict[str, Any] | None]
) -> Request:
    duration = draw(st.none() | _SECONDS)
    return Request(_shape(draw, stock), duration=duration, constraints=draw(constraints))


def _checked(graph: object) -> Graph:
    if not isinstance(graph, Graph):
        raise mismatch("graph", "a Graph", graph)
    return graph


# Scheduler events

_Event: TypeAlias = (
    tuple[Literal["submit"], int, Request]
    | tuple[Literal["finish"], int]
    | tuple[Literal["down", "up"], int | str]
    | tuple[Literal["time"], float]
)


def _streams(steps: st.SearchStrategy[_T]) -> st.SearchStrategy[list[_T]]:
    """Hypothesis keeps a plain list to about five items, too few for a queue to form."""
    return st.lists(_lists(steps, 10)).map(lambda bursts: [*chain(*bursts)])


def events(graph: Graph) -> st.SearchStrategy[list[_Event]]:
    """Lists of what may happen to a scheduler on `graph`, as it is now. Each event is a tuple:

    ("submit", job, request), ("finish", job), ("down", where), ("up", where) or ("time", now).
    """
    graph = _checked(graph).copy()
    steps: dict[str, st.SearchStrategy[tuple[str, Any]]] = {
        "submit": st.tuples(st.just("submit"), requests(graph)),
        "finish": st.tuples(st.just("finish"), _POSITIONS),
        "time": st.tuples(st.just("time"), _SECONDS),
        "down": st.tuples(st.just("down"), _failures(graph)),
        "up": st.tuples(st.just("up"), _POSITIONS),
    }
    weighted = st.sampled_from(["submit", "submit", *steps]).flatmap(steps.__getitem__)
    outages = [vertex for vertex in graph.find(state="down") if vertex._outages()]
    troubled = _places(graph, outages)
    return _streams(weighted).map(lambda drawn: [*_play(graph, [*troubled], drawn)])


def _failures(graph: Graph) -> st.SearchStrategy[Sequence[int | str]]:
    """One place to fail, which is most often a rank; or none, if it has no `where` to itself."""

    def follow(turns: list[int]) -> list[int | str]:
        vertices, children = [], graph._roots
        for turn in turns:
            if children:
                vertices = [children[turn % len(children)]]
                children = vertices[0].children
        return _places(graph, vertices)

    anywhere = st.lists(_POSITIONS, min_size=2, max_size=6).map(follow)
    if not graph.ranks:
        return anywhere
    return st.lists(st.sampled_from([*graph.ranks]), min_size=1, max_size=1) | anywhere


def _play(
    graph: Graph, troubled: list[int | str], steps: Sequence[tuple[str, Any]]
) -> Iterator[_Event]:
    """Turn steps into events. Those with nothing to act on are dropped, so any can be deleted."""
    now = graph.now
    job = max((job for job in graph.jobs if isinstance(job, int)), default=0)
    unfinished: list[int] = []
    for kind, value in steps:
        if kind == "submit":
            job += 1
            unfinished.append(job)
            yield "submit", job, value
        elif kind == "finish" and unfinished:
            yield "finish", unfinished.pop(value % len(unfinished))
        elif kind == "time":
            now += value
            yield "time", now
        elif kind == "down" and value:
            troubled += value
            yield "down", value[0]
        elif kind == "up" and troubled:
            yield "up", troubled[value % len(troubled)]


# Flux's resource.acquire

_UPDATES = st.tuples(
    st.sampled_from(
        [
            *("down", "up", "down", "up", "down and up", "shrink"),
            *("expiration", "property-add", "property-remove"),
        ]
    ),
    _some(_POSITIONS),
)


def acquire_streams(*, max_nodes: int = 8) -> st.SearchStrategy[list[dict[str, Any]]]:
    """Lists of valid responses to one `resource.acquire` request (Flux RFC 28), quirks and all."""
    return st.builds(
        _acquire_stream,
        _builders(_BATCHES.map(lambda batch: batch._replace(outages=[])), max_nodes),
        excluded=_seldom(_POSITIONS),
        offline=st.lists(_POSITIONS, max_size=2),
        backwards=st.booleans(),
        with_topology=_mostly(False, True),
        updates=_streams(_UPDATES),
    )


def _acquire_stream(
    builder: _Builder,
    excluded: list[int],
    offline: list[int],
    backwards: bool,
    with_topology: bool,
    updates: list[tuple[str, list[int]]],
) -> list[dict[str, Any]]:
    graph = builder.graph
    # Excluded ranks leave `execution`, but `scheduling` still describes them.
    topology = {"scheduling": graph.to_jgf()} if with_topology else {}
    graph.remove(_picked(graph.ranks, excluded[: len(graph.ranks) - 1]))
    execution = graph.to_r()["execution"]
    if backwards:
        execution["R_lite"].reverse()
    down = _picked(graph.ranks, offline)
    up = graph.ranks - down
    first = {"resources": {"version": 1, "execution": execution, **topology}, "up": str(up)}
    return [first, *_responses(up, down, updates)]


def _responses(
    up: IdSet, down: IdSet, updates: Sequence[tuple[str, list[int]]]
) -> Iterator[dict[str, Any]]:
    """Flux reports only changes: a lost rank is not said to go down if it is down already."""
    for kind, positions in updates:
        fell = _picked(up, positions) if "down" in kind else IdSet()
        rose = _picked(down, positions) if "up" in kind else IdSet()
        named = _picked(up | down, positions)
        lost = named if kind == "shrink" else IdSet()
        changes = {"up": rose, "down": fell | (lost & up), "shrink": lost}
        up, down = (up | rose) - fell - lost, (down | fell) - rose - lost
        if kind == "expiration":
            yield {kind: 3600.0 * (1 + positions[0])}
        elif kind.startswith("property") and named:
            yield {kind: {"big": str(named)}}
        elif response := {key: str(ranks) for key, ranks in changes.items() if ranks}:
            yield response


def _picked(ranks: IdSet, positions: Sequence[int]) -> IdSet:
    listed = list(ranks)
    return IdSet(listed[position % len(listed)] for position in positions if listed)
