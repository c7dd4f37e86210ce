"""Keeps a job's unlike shares on different nodes.

Two terms of a shape may be met by one node, but a gang can keep its members from its leader. If a
node has room for two shares, one kind is the members, and the others are the leader's terms. Nodes
that have room for two of those terms are dealt out between them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from rgraph._core import IdSet
from rgraph.simulation._sacct_cluster import Hardware, Resource
from rgraph.simulation._sacct_constraints import Condition


class Need(NamedTuple):
    """Some nodes that each give the same."""

    inside: str
    """What follows `node/` in a shape."""
    features: Condition
    """What they must have, besides what all the job's nodes must."""
    amounts: Counter[Resource]
    """What each gives that no other job can then have."""
    measured_on: Counter[Hardware]
    is_whole: bool
    avoids: IdSet = IdSet()
    """Ranks."""

    @property
    def nodes(self) -> int:
        return self.measured_on.total()


class Arrangement(NamedTuple):
    terms: list[Need]
    members: Need | None
    """If there are some, the terms are their leader."""


def kept_apart(needs: Collection[Need], usable: Mapping[Hardware, Sequence[int]]) -> Arrangement:
    """Of equally good ways, the quickest to match: no gang, or else the fewest members.

    `usable` has the ranks that the job may use, in graph order.
    """
    ordered = sorted(needs, key=lambda need: -need.nodes)
    ways = (
        Arrangement(_terms([need for need in ordered if need is not members], usable), members)
        for members in (None, *reversed(ordered))
    )
    return min(ways, key=lambda way: sum(need.nodes for need in way.terms if need.avoids))


def _terms(needs: list[Need], usable: Mapping[Hardware, Sequence[int]]) -> list[Need]:
    """Those that were measured on some hardware have its nodes, and else the first term has."""
    for hardware, ranks in usable.items():
        rivals = _rivals(needs, hardware)
        # Any stretch of nodes, such as a block, then has enough for each term if it has for all.
        turns = [index for index in rivals for _ in range(needs[index].measured_on[hardware])]
        for index in rivals:
            owners = zip(ranks, cycle(turns or rivals[:1]), strict=False)
            others = IdSet(rank for rank, owner in owners if owner != index)
            needs[index] = needs[index]._replace(avoids=needs[index].avoids | others)
    return needs


def _rivals(needs: list[Need], hardware: Hardware) -> list[int]:
    """The indexes of those that one such node could meet together with another."""
    room = Counter(hardware.amounts)
    able = {i: n.amounts for i, n in enumerate(needs) if not n.is_whole and n.features in hardware}
    return [i for i in able if any(i != j and able[i] + able[j] <= room for j in able)]
