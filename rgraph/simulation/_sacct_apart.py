"""Keeps a job's unlike shares on different nodes.

Two terms of a shape may be met by one node, but a gang can keep its members from its leader. If a
node has room for two shares, one kind is the members, and the others are the leader's terms. Each
term keeps off the hardware that has room for it and another, unless it was measured there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from rgraph.simulation._sacct_cluster import Hardware, Resource


class Need(NamedTuple):
    """Some nodes that each give the same."""

    inside: str
    """What follows `node/` in a shape."""
    amounts: Counter[Resource]
    """What each gives that no other job can then have."""
    measured_on: Counter[Hardware]
    is_whole: bool
    avoids: tuple[Hardware, ...] = ()

    @property
    def nodes(self) -> int:
        return self.measured_on.total()


class Arrangement(NamedTuple):
    terms: list[Need]
    members: Need | None
    """If there are some, the terms are their leader."""


def kept_apart(needs: Collection[Need], usable: Mapping[Hardware, int]) -> Arrangement:
    """Of equally good ways, the quickest to match: no gang, or else the fewest members."""
    ordered = sorted(needs, key=lambda need: -need.nodes)
    ways = (
        Arrangement(_terms([need for need in ordered if need is not members], usable), members)
        for members in (None, *reversed(ordered))
    )
    return min(ways, key=_cost)


def _cost(way: Arrangement) -> tuple[int, int]:
    """The nodes that are taken whole, and those that have less choice."""
    needs = [*way.terms, *filter(None, [way.members])]
    whole = sum(need.nodes for need in needs if need.is_whole)
    return whole, sum(need.nodes for need in needs if need.avoids)


def _terms(needs: list[Need], usable: Mapping[Hardware, int]) -> list[Need]:
    """Where two were measured on hardware with room for both, the later takes whole nodes."""
    for hardware in dict.fromkeys([*(h for need in needs for h in need.measured_on), *usable]):
        room, welcome = Counter(hardware.amounts), list[Need]()
        for index in sorted(range(len(needs)), key=lambda i: hardware not in needs[i].measured_on):
            need = needs[index]
            if need.is_whole:
                continue
            if not any(need.amounts + other.amounts <= room for other in welcome):
                welcome.append(need)
            elif hardware in need.measured_on:
                needs[index] = need._replace(is_whole=True, avoids=())
            else:
                needs[index] = need._replace(avoids=(*need.avoids, hardware))
    return needs
