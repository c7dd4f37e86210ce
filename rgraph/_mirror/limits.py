"""Refuses reports that would overflow a graph's counts, or fill its table of types."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from rgraph._base.quoting import quote
from rgraph._core import Engine
from rgraph._errors import FormatError
from rgraph._mirror.pools import Amounts
from rgraph._terms import MAX_COUNT

MAX_KINDS = 2000
"""Half of the types that a graph has room for, so that one message can replace them all."""


def check_kinds(kinds: Collection[str]) -> None:
    """`kinds` are the resources that the cluster will have, or use, after a message."""
    if len(kinds) > MAX_KINDS:
        raise FormatError(f"message: it brings the kinds of resource to over {MAX_KINDS}")


def check_units(
    graph: Engine,
    kinds: Collection[str],
    amounts: Sequence[Amounts],
    type_of: Callable[[str], str] = str,
) -> None:
    """`amounts` are the sizes and usage that a message brings, and `kinds` are their keys."""
    of_all_kinds = sum([sum(each.values()) for each in amounts])  # a bound that is quick to find
    for kind in sorted(kinds):
        type = type_of(kind)
        room = MAX_COUNT - graph.count(type) - graph.count(type, "allocated")
        if of_all_kinds >= room and sum(each.get(kind, 0) for each in amounts) >= room:
            raise FormatError(f"message: it brings {quote(kind)} to over {MAX_COUNT} units")
