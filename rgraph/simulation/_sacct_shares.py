"""Divides a job's totals among its nodes, since sacct doesn't say what it had on each.

The division is as even as the nodes allow. What is left over goes to as few as can take it, so that
most jobs have one kind of share, or one node with more than the rest.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from rgraph.simulation._sacct_cluster import CORES, MEMORY, Hardware, Resource
from rgraph.simulation._sacct_constraints import Condition

_ROUNDING = 200  # sacct prints memory to two decimal places, so it may be 1 part in 200 too much


class Share(NamedTuple):
    """What each of some alike nodes gives."""

    nodes: int
    hardware: Hardware
    features: Condition
    """The counted features that they are there for, if any."""
    amounts: Mapping[Resource, int]


def divide(totals: Mapping[Resource, int], shares: list[Share]) -> list[Share]:
    """Fills empty shares, or gives none if they can't hold so much. CORES is in Slurm's CPUs."""
    for resource, total in totals.items():
        shares = shares and _spread(resource, total, shares)
    return shares


def _spread(resource: Resource, total: int, shares: list[Share]) -> list[Share]:
    rooms = [_room(resource, share) for share in shares]
    weights = [share.hardware.cpus_per_core if resource == CORES else 1 for share in shares]
    table = list(zip(shares, rooms, weights, strict=True))

    def filled_to(level: int) -> int:
        return sum(share.nodes * min(level, room) * weight for share, room, weight in table)

    level = min(total // sum(share.nodes * weight for share, _, weight in table), max(rooms))
    if level >= min(rooms):
        level = bisect_right(range(min(total, max(rooms)) + 1), total, key=filled_to) - 1
    level = max(level, int(resource == CORES))  # each node has a task
    left = max(total - filled_to(level), 0)
    if level >= max(rooms):
        spare = sum(s.nodes * s.hardware.reserved.get(resource, 0) * w for s, _, w in table)
        if left > spare + (total // _ROUNDING if resource == MEMORY else 0):
            return []
    if resource == MEMORY:
        left = 0  # under a MiB for each node
    divided = []
    for share, room, weight in table:
        nodes, even = share.nodes, min(level, room)
        while nodes:
            extra = min(room - even, -(-left // weight))
            count = min(nodes, max(left // (extra * weight), 1)) if extra else nodes
            amounts = {**share.amounts, resource: even + extra}
            divided.append(share._replace(nodes=count, amounts=amounts))
            nodes, left = nodes - count, max(left - count * extra * weight, 0)
    return divided


def _room(resource: Resource, share: Share) -> int:
    """A GPU of any model can't be one that the share already has by its model."""
    type, model = resource
    taken = 0 if model else sum(n for (other, _), n in share.amounts.items() if other == type)
    return share.hardware.amounts.get(resource, 0) - taken
