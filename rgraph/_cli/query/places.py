"""Finds vertices from what a person types: a bare name, the start of a path, or a typo."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rgraph._core import Vertex
from rgraph._graph import Graph
from rgraph._terms import NODE_TYPES

_LONGEST_TYPO = 200  # comparing texts takes quadratic time


def landmarks(graph: Graph) -> Iterator[Vertex]:
    """The nodes and the vertices outside them, whose names tend to be unique, widest first."""
    level = graph._roots
    while level:
        yield from level
        level = [
            child for above in level if above.type not in NODE_TYPES for child in above.children
        ]


def look_up(graph: Graph, where: str) -> list[Vertex]:
    """Any `where`, or a path that starts at a landmark, such as `rack1` or `node3/gpu0`."""
    if where == "/":
        return graph._roots
    if where in graph:
        return graph._select(where)
    name, slash, rest = where.partition("/")
    paths = (vertex.path + slash + rest for vertex in landmarks(graph) if vertex.name == name)
    return graph._select([path for path in paths if path in graph])


def address(vertex: Vertex) -> str:
    """The shortest text that every command takes for a vertex."""
    return vertex.name if vertex.type in NODE_TYPES else vertex.path


def nearest_word(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    if len(word) > _LONGEST_TYPO:
        return None
    by_lower = {each.lower(): each for each in known}
    return next(map(by_lower.get, get_close_matches(word.lower(), by_lower, n=1)), None)


def nearest_place(graph: Graph, where: str) -> str | None:
    """What a `where` that names nothing may have meant."""
    if any(wildcard in where for wildcard in "*?["):
        return None
    steps = [step for step in where.split("/") if step]
    by_name = {vertex.name: vertex for vertex in landmarks(graph)}
    # The last name that is a landmark's settles all before it, such as the wrong rack.
    start = max((i for i, step in enumerate(steps) if step in by_name), default=0)
    found = None
    for step in steps[start:]:
        among = by_name if found is None else {child.name: child for child in found.children}
        name = step if step in among else nearest_word(step, among)
        if name is None:
            return None
        found = among[name]
    if found is None:
        return None
    return found.path if where.startswith("/") else address(found)
