"""The expressions of resource-query's `find`, such as `status=down and (names=a[1-4] or ...)`.

A space means `and`. `and` and `or` have equal precedence, and apply from left to right.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rgraph._base.quoting import quote
from rgraph._core import Hostlist
from rgraph._documents.fields import as_text, at
from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

if TYPE_CHECKING:
    from rgraph._core import Allocation, Vertex
    from rgraph._graph.graph import Graph

_OPERATORS = ("and", "or")


class Matches(NamedTuple):
    """A set of vertices, or all but that set, so that `status=up` costs only what is down."""

    vertices: frozenset[Vertex]
    inverted: bool = False

    def __invert__(self) -> Matches:
        return Matches(self.vertices, not self.inverted)

    def __and__(self, other: Matches) -> Matches:
        if self.inverted and other.inverted:
            return Matches(self.vertices | other.vertices, True)
        if self.inverted:
            return other & self
        if other.inverted:
            return Matches(self.vertices - other.vertices)
        return Matches(self.vertices & other.vertices)

    def __or__(self, other: Matches) -> Matches:
        return ~(~self & ~other)

    def among(self, vertices: Iterable[Vertex]) -> list[Vertex]:
        return [vertex for vertex in vertices if (vertex in self.vertices) != self.inverted]


def evaluate(graph: Graph, expression: object) -> Matches:
    text = as_text(expression, "expression")
    with at(f"expression {quote(text)}"):
        return _group(graph, iter(re.findall(r"[()]|[^\s()]+", text)), 0)


def _group(graph: Graph, tokens: Iterator[str], depth: int) -> Matches:
    """Up to the closing parenthesis, or at depth 0 the end."""
    if depth > MAX_DEPTH:
        raise FormatError(f"it is nested over {MAX_DEPTH} deep")
    matches = _operand(graph, next(tokens, ""), tokens, depth)
    while (token := next(tokens, "")) not in ("", ")"):
        operator = token.lower()
        first = next(tokens, "") if operator in _OPERATORS else token
        operand = _operand(graph, first, tokens, depth)
        matches = matches | operand if operator == "or" else matches & operand
    if (token == ")") != (depth > 0):
        raise FormatError("its parentheses don't balance")
    return matches


def _operand(graph: Graph, token: str, tokens: Iterator[str], depth: int) -> Matches:
    if token == "(":
        return _group(graph, tokens, depth + 1)
    key, _, value = token.partition("=")
    key = key.lower()
    if key in _STATES:
        marked, unmarked, find = _STATES[key]
        if value.lower() not in (marked, unmarked):
            raise FormatError(f"{key} is {unmarked} or {marked}, not {quote(value)}")
        return Matches(frozenset(find(graph)), value.lower() == unmarked)
    if key in _LOOKUPS and value:
        return Matches(frozenset(_LOOKUPS[key](graph, value)))
    found = quote(token) if token else "the end"
    raise FormatError(f"expected KEY=VALUE with a key in {', '.join(KEYS)}; not {found}")


def _allocated(graph: Graph) -> list[Vertex]:
    return graph.find(graph.find(state="allocated"))


def _reserved(graph: Graph) -> list[Vertex]:
    return graph.find([v for job in graph.jobs.values() if job.reserved for v in job.vertices()])


def _named(graph: Graph, hostlist: str) -> Iterator[Vertex]:
    names = Hostlist(hostlist)
    return (vertex for vertex in graph.find() if vertex.name in names)


def _of_job(
    wanted: Callable[[Allocation, bool], bool],
) -> Callable[[Graph, str], Iterable[Vertex]]:
    """`wanted` takes a job and whether it holds a vertex, or only something below it."""

    def find(graph: Graph, id: str) -> Iterable[Vertex]:
        job = graph.jobs.get(id)
        if job is None and re.fullmatch(r"[0-9]{1,20}", id):
            job = graph.jobs.get(int(id))
        if job is None:
            return ()
        return (vertex for vertex, _, _, held in job._outline() if wanted(job, held))

    return find


_STATES: dict[str, tuple[str, str, Callable[[Graph], list[Vertex]]]] = {
    "status": ("down", "up", lambda graph: graph.find(state="down")),
    "sched-now": ("allocated", "free", _allocated),
    "sched-future": ("reserved", "free", _reserved),
}
"""A state that descendants inherit, its opposite, and the vertices in the first."""

_LOOKUPS: dict[str, Callable[[Graph, str], Iterable[Vertex]]] = {
    "names": _named,
    "property": lambda graph, name: graph.find(property=name),
    "jobid-alloc": _of_job(lambda job, held: held and not job.reserved),
    "jobid-reserved": _of_job(lambda job, held: held and job.reserved),
    "jobid-span": _of_job(lambda job, held: not held),
    "jobid-tag": _of_job(lambda job, held: True),
}

KEYS = (*_STATES, *_LOOKUPS)
WORDS = (
    *(f"{key}={value}" for key, state in _STATES.items() for value in state[:2]),
    *(f"{key}=" for key in _LOOKUPS),
    *_OPERATORS,
)
"""For completion."""
