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
from typing import Any, NamedTuple, TypeAlias

from rgraph._core import Allocation, IdSet, Part, Vertex
from rgraph._display import survey
from rgraph._display.devices import has_only_pools, shares_of
from rgraph._display.windows import read_windows
from rgraph._formats.layout import members, walk
from rgraph._graph import Graph
from rgraph._terms import DEFAULT_LABEL

_Held: TypeAlias = tuple[str, str, tuple[str, ...], float]
"""A type, a folder, names in it, and the units of each, as in `Allocation._leaves`."""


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
    """A vertex with nothing under it, or a device with only pools."""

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
    def share(children: tuple[Part, ...], held: tuple[_Held, ...]) -> int:
        return shares[_share(inside(children).positions, held)]

    holds: dict[int | None, list[int]] = {}
    children_of = {node.vertex.rank: node.part.children for node in nodes}
    jobs = list(graph.jobs.values())
    inner = {part for children in set(children_of.values()) for part in walk(children)}
    inner_types = {part.type for part in inner}
    with_pools = {part.type for part in inner if has_only_pools(part)}
    in_use: dict[Vertex, float] = {}  # of each device that running jobs have parts of
    for number, job in enumerate(jobs):
        parts = shares_of(job, inner_types)
        for device in parts:
            if not job.reserved and device not in in_use:
                in_use[device] = survey.count(graph, device.type, "allocated", device)
        for rank, held in _with_devices(graph, job, parts, with_pools).items():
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
        "devices": [[v.rank, "".join(_address(graph, v)), used] for v, used in in_use.items()],
        "jobs": [[str(j.job), j.start, j.end, int(j.reserved), *_makeup(j)] for j in jobs],
        "windows": [
            [str(id), start, end, phase, [(vertex.path, vertex.rank) for vertex in vertices]]
            for id, vertices, start, end, phase in read_windows(graph)
        ],
        "outages": [[*cause, paths] for cause, paths in outages.items()],
    }


def _leaves(parts: Iterable[Part], folder: str) -> Iterator[_Leaf]:
    for part in parts:
        for member in members(part):
            if not part.children or has_only_pools(part):
                yield _Leaf(folder, member.name, part.type, part.divisible)
            yield from _leaves(part.children, f"{folder}{member.name}/")


def _with_devices(
    graph: Graph, job: Allocation, parts: dict[Vertex, float], with_pools: set[str]
) -> dict[int | None, list[_Held]]:
    """A job's leaves by rank, with its `parts` of devices, and those that it has with pools."""
    leaves = job._leaves()
    if parts:
        leaves = {rank: [h for h in its if type(h[3]) is int] for rank, its in leaves.items()}
    whole = (v for kind in sorted(with_pools) for v in job.vertices(kind) if v.children)
    for device, units in (dict.fromkeys(whole, 1) | parts).items():
        if device.rank is not None:
            folder, name = _address(graph, device)
            leaves.setdefault(device.rank, []).append((device.type, folder, (name,), units))
    return leaves


def _address(graph: Graph, device: Vertex) -> tuple[str, str]:
    """Its folder, as a _Leaf has it, and its name."""
    top = "" if device.rank is None else graph[device.rank].path
    return device.path[len(top) + 1 : -len(device.name)], device.name


def _makeup(job: Allocation) -> list[object]:
    """Its members, its labelled slots and its parts. A plain job, as most are, has no entries."""
    slots = job.slots
    labelled = list(slots.items()) if slots.keys() - {DEFAULT_LABEL} else []
    parts = [[name, str(part.ranks), *_makeup(part)] for name, part in job.parts.items()]
    members = survey.members_left(job)
    if parts:
        return [None, [], parts]
    return [members, labelled] if labelled or members is not None else []


def _counts(graph: Graph, node: Vertex, types: Iterable[str]) -> Iterator[Hashable]:
    for type in types:
        yield type, *(survey.count(graph, type, state, node) for state in survey.STATES)


def _share(positions: dict[str, int], held: Iterable[_Held]) -> Hashable:
    """A job's part of a node: its leaves' positions, its units of each type, and its fractions."""
    taken: list[int] = []
    amounts: dict[str, float] = {}
    fractions: list[tuple[int, float]] = []
    for type, folder, names, units in held:
        found = [positions[folder + name] for name in names if folder + name in positions]
        taken += found
        fractions += [(position, units) for position in found] if isinstance(units, float) else []
        amounts[type] = round(amounts.get(type, 0) + units * max(1, len(names)), 4)
    return str(IdSet(taken)), tuple(amounts.items()), tuple(fractions)
