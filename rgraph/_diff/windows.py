"""Compares what a maintenance window covers in two graphs, and when."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from rgraph._diff.findings import Finding, Findings, fold, only, when
from rgraph._graph import Graph


class Window(NamedTuple):
    start: float
    end: float | None
    paths: dict[int | None, set[str]]
    """By rank, from its top vertex, which is `/`. With no rank, they are whole paths."""


def read_windows(graph: Graph) -> dict[int | str, Window]:
    windows = {}
    for id, (_, start, end) in graph.windows.items():
        paths = defaultdict(set)
        for vertex in graph._window_vertices(id):
            top = "" if vertex.rank is None else graph[vertex.rank].path
            paths[vertex.rank].add(vertex.path[len(top) :] or "/")
        windows[id] = Window(start, end, dict(paths))
    return windows


def without_twins(
    ours: dict[int | str, Window], theirs: dict[int | str, Window]
) -> dict[int | str, Window]:
    """`ours`, less each window with a default id that `theirs` has under a default id too.

    Such an id says only in what order the windows were added.
    """
    mine, others = _unnamed(ours), _unnamed(theirs)
    spare, left = Counter(others.values()), dict(ours)
    # Of several that are alike, those whose ids agree are paired first.
    for id in sorted(mine, key=lambda id: mine[id] != others.get(id)):
        if spare[mine[id]]:
            spare[mine[id]] -= 1
            del left[id]
    return left


def _unnamed(windows: dict[int | str, Window]) -> dict[int | str, Hashable]:
    return {
        id: (start, end, frozenset((rank, frozenset(its)) for rank, its in paths.items()))
        for id, (start, end, paths) in windows.items()
        if re.fullmatch(r"downtime[1-9][0-9]*", str(id))
    }


def compare_windows(a: Window | None, b: Window | None) -> Findings:
    if a is None or b is None:
        paths = next(window.paths for window in (a, b) if window is not None)
        yield from _say(only(b is None), paths or {None: set()})
        return
    for verb, ours, theirs in (("starts", a.start, b.start), ("ends", a.end, b.end)):
        if ours != theirs:
            yield None, Finding("windows", f"{verb} {when(ours, theirs)}")
    for one, other in (a, b), (b, a):
        extra = {rank: paths - other.paths.get(rank, set()) for rank, paths in one.paths.items()}
        yield from _say(f"covered {only(one is a)}", {r: each for r, each in extra.items() if each})


def _say(words: str, paths: dict[int | None, set[str]]) -> Findings:
    finding = Finding("windows", words)
    for rank, its in paths.items():
        yield rank, fold((path, finding) for path in its)[0] if its else finding
