"""Writes the page: page.html, with its style, its script and the graph's data put inside it.

The user's text is only ever in the data, which the script shows as text. Nodes refer by number to
tables of what they have in common, so each costs a few tens of bytes.
"""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import groupby
from string import Template
from typing import Any, NamedTuple

from rgraph._core import IdSet, Part, Vertex
from rgraph._display import survey
from rgraph._display.windows import read_windows
from rgraph._formats.layout import members
from rgraph._graph import Graph


def page(graph: Graph) -> str:
    from importlib.resources import files  # it is a third of the time that a command takes to start

    html, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    data = json.dumps(_data(graph), separators=(",", ":")).replace("<", "\\u003c")
    return Template(html).substitute(style=style, script=script, data=data)


class _Table(dict[Hashable, int]):
    """Numbers each distinct value."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


class _Leaf(NamedTuple):
    folder: str
    """The path from its node, which is empty or ends in a slash."""
    name: str
    type: str
    divisible: bool


class _Inside(NamedTuple):
    """What is in a node."""

    layout: int
    positions: dict[str, int]
    """Of each leaf in the layout, by its path from the node."""
    types: tuple[str, ...]
    outages: tuple[tuple[str, int], ...]


def _data(graph: Graph) -> dict[str, Any]:
    tops = survey.roots(graph)
    nodes = list(survey.nodes(tops))
    layouts, kinds, counts, shares = _Table(), _Table(), _Table(), _Table()
    outages: dict[tuple[str, str], list[str]] = {}
    for path, source, reason in graph.outages:
        outages.setdefault((source, reason), []).append(path)
    causes = {cause: number for number, cause in enumerate(outages)}

    @cache
    def inside(children: tuple[Part, ...]) -> _Inside:
        leaves = tuple(_leaves(children, ""))
        positions = {leaf.folder + leaf.name: i for i, leaf in enumerate(leaves)}
        types = tuple(dict.fromkeys(leaf.type for leaf in leaves))
        down = tuple((path, causes[cause]) for path, cause in survey.inner_outages(children))
        return _Inside(layouts[leaves], positions, types, down)

    @cache
    def share(children: tuple[Part, ...], held: tuple[Any, ...]) -> int:
        return shares[_share(inside(children).positions, held)]

    holds: dict[int | None, list[int]] = {}
    children_of = {node.vertex.rank: node.part.children for node in nodes}
    jobs = list(graph.jobs.values())
    for number, job in enumerate(jobs):
        for rank, held in job._leaves().items():
            if rank in children_of:
                holds.setdefault(rank, []).extend((number, share(children_of[rank], tuple(held))))

    def record(node: survey.Item) -> list[object]:
        vertex, part = node
        layout, _, types, below = inside(part.children)
        own = tuple(("", causes[cause]) for cause in part.down)
        kind = kinds[layout, tuple(part.properties.items()), own + below]
        usage = counts[tuple(_counts(graph, vertex, types or (part.type,)))]
        return [vertex.name, vertex.rank, kind, usage, *holds.get(vertex.rank, ())]

    def group(parent: Vertex | None, run: Iterable[survey.Item]) -> list[object]:
        path, above = ("", []) if parent is None else (parent.path, parent.why_down)
        down = [(outage.path, causes[outage.source, outage.reason]) for outage in above]
        return [path, down, [record(node) for node in run]]

    groups = [group(*each) for each in groupby(nodes, lambda node: node.vertex.parent)]
    return {
        "title": ", ".join(top.vertex.name for top in tops[:3]),
        "now": graph.now,
        "expiration": graph.expiration,
        "totals": survey.totals(graph, tops),
        "groups": groups,
        "layouts": list(layouts),
        "kinds": list(kinds),
        "counts": list(counts),
        "shares": list(shares),
        "jobs": [[str(job.job), job.start, job.end, int(job.reserved)] for job in jobs],
        "windows": [
            [str(id), start, end, phase, [(vertex.path, vertex.rank) for vertex in vertices]]
            for id, vertices, start, end, phase in read_windows(graph)
        ],
        "outages": [[*cause, paths] for cause, paths in outages.items()],
    }


def _leaves(parts: Iterable[Part], folder: str) -> Iterator[_Leaf]:
    for part in parts:
        for member in members(part):
            if part.children:
                yield from _leaves(part.children, f"{folder}{member.name}/")
            else:
                yield _Leaf(folder, member.name, part.type, part.divisible)


def _counts(graph: Graph, node: Vertex, types: Iterable[str]) -> Iterator[Hashable]:
    for type in types:
        yield type, *(graph.count(type, state, under=node) for state in survey.STATES)


def _share(
    positions: dict[str, int], held: Iterable[tuple[str, str, tuple[str, ...], int]]
) -> Hashable:
    """A job's part of a node: the positions of its leaves, and its units of each type."""
    taken: list[int] = []
    amounts: dict[str, int] = {}
    for type, folder, names, units in held:
        taken += (positions[folder + name] for name in names if folder + name in positions)
        amounts[type] = amounts.get(type, 0) + units * max(1, len(names))
    return str(IdSet(taken)), tuple(amounts.items())
