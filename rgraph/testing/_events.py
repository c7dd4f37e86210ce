"""What may happen to a scheduler."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias, TypeVar, overload

from hypothesis import strategies as st

from rgraph._documents.fields import as_instance
from rgraph._graph import Graph
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request
from rgraph.testing._drawing import (
    POSITIONS,
    SECONDS,
    streams,
)
from rgraph.testing._graphs import places_of
from rgraph.testing._requests import requests

_Wanted = TypeVar("_Wanted")
_Event: TypeAlias = (
    tuple[Literal["submit"], int, _Wanted]
    | tuple[Literal["finish"], int]
    | tuple[Literal["down", "up"], int | str]
    | tuple[Literal["time"], float]
)


@overload
def events(
    graph: Graph, *, devices: bool = False, gangs: Literal[False] = False
) -> st.SearchStrategy[list[_Event[Request]]]: ...
@overload
def events(
    graph: Graph, *, devices: bool = False, gangs: bool
) -> st.SearchStrategy[list[_Event[Request | Gang | Group]]]: ...
def events(
    graph: Graph, *, devices: bool = False, gangs: bool = False
) -> st.SearchStrategy[list[_Event[Any]]]:
    """Draw what may happen to a scheduler.

    Args:
        graph: The cluster, as it is now. It is not changed.
        devices: As for `requests`.
        gangs: As for `requests`.

    Returns:
        A strategy for lists of tuples: `("submit", job, request)`, `("finish", job)`,
        `("down", where)`, `("up", where)` and `("time", now)`.

    Raises:
        FormatError: `graph` is not a Graph, or another argument is not a bool.
    """
    graph = as_instance(graph, Graph, "graph").copy()
    steps: dict[str, st.SearchStrategy[tuple[str, Any]]] = {
        "submit": st.tuples(st.just("submit"), requests(graph, devices=devices, gangs=gangs)),
        "finish": st.tuples(st.just("finish"), POSITIONS),
        "time": st.tuples(st.just("time"), SECONDS),
        "down": st.tuples(st.just("down"), _failures(graph)),
        "up": st.tuples(st.just("up"), POSITIONS),
    }
    weighted = st.sampled_from(["submit", "submit", *steps]).flatmap(steps.__getitem__)
    outages = [vertex for vertex in graph.find(state="down") if vertex._outages()]
    troubled = places_of(graph, outages)
    return streams(weighted).map(lambda drawn: [*_play(graph, [*troubled], drawn)])


def _failures(graph: Graph) -> st.SearchStrategy[Sequence[int | str]]:
    """One place to fail, which is most often a rank; or none, if it has no `where` to itself."""

    def follow(turns: list[int]) -> list[int | str]:
        vertices, children = [], graph._roots
        for turn in turns:
            if children:
                vertices = [children[turn % len(children)]]
                children = vertices[0].children
        return places_of(graph, vertices)

    anywhere = st.lists(POSITIONS, min_size=2, max_size=6).map(follow)
    if not graph.ranks:
        return anywhere
    return st.lists(st.sampled_from([*graph.ranks]), min_size=1, max_size=1) | anywhere


def _play(
    graph: Graph, troubled: list[int | str], steps: Sequence[tuple[str, Any]]
) -> Iterator[_Event[Any]]:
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
