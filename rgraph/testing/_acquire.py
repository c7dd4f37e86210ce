"""Streams of responses to Flux's `resource.acquire`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from hypothesis import strategies as st

from rgraph._core import IdSet
from rgraph.testing._drawing import (
    POSITIONS,
    mostly,
    seldom,
    some,
    streams,
)
from rgraph.testing._graphs import BATCHES, Builder, builders_of

_UPDATES = st.tuples(
    st.sampled_from(
        [
            *("down", "up", "down", "up", "down and up", "shrink"),
            *("expiration", "property-add", "property-remove"),
        ]
    ),
    some(POSITIONS),
)


def acquire_streams(*, max_nodes: int = 8) -> st.SearchStrategy[list[dict[str, Any]]]:
    """Draw what Flux may answer to one `resource.acquire` request (RFC 28), quirks and all.

    Args:
        max_nodes: The most nodes that the inventory may have.

    Returns:
        A strategy for lists of valid responses.

    Raises:
        FormatError: `max_nodes` is not a count above 0.
    """
    return st.builds(
        _acquire_stream,
        builders_of(BATCHES.map(lambda batch: batch._replace(outages=[])), max_nodes),
        excluded=seldom(POSITIONS),
        offline=st.lists(POSITIONS, max_size=2),
        backwards=st.booleans(),
        with_topology=mostly(False, True),
        updates=streams(_UPDATES),
    )


def _acquire_stream(
    builder: Builder,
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
