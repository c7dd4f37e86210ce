"""Checks node types against the nodes that they brought.

If a type promises more than its nodes have, a task that fits only on paper would be bought for
again each time that one arrived. One launch may be faulty, so it takes two to doubt a type, and
one that keeps the promise clears it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from rgraph.elastic._state import Order, Resources
from rgraph.elastic._survey import Survey
from rgraph.elastic._values import NodeType

_WITNESSES = 2


def measure(
    launches: Mapping[str, Order], types: Mapping[str, NodeType], survey: Survey, due: float
) -> dict[str, Resources]:
    """By launch, the most that a host has shown of what its type still promises.

    A host can be up before its GPUs are, so to have none counts only if it was requested by `due`.
    """
    promises, found = {name: type.resources for name, type in types.items()}, {}
    for id, order in launches.items():
        if order.promised != promises.get(order.type):
            continue
        found[id] = order.found
        if order.ended is None and order.found != order.promised:
            found[id] = most = dict(order.found)
            for size in (survey.size(host) for host in order.hosts if host in survey.hosts):
                for name, amount in order.promised.items():
                    if name in size or order.requested <= due:
                        most[name] = max(most.get(name, 0), min(amount, size.get(name, 0)))
    return found


def real_sizes(
    launches: Mapping[str, Order], types: Mapping[str, NodeType], found: Mapping[str, Resources]
) -> dict[str, Resources]:
    """By type, what to expect of its next node."""
    seen = defaultdict(list)
    for id, resources in found.items():
        for name, amount in resources.items():
            seen[launches[id].type, name].append(amount)
    sizes = {name: type.resources for name, type in types.items()}
    for (type, name), amounts in seen.items():
        if len(amounts) >= _WITNESSES:
            sizes[type][name] = max(amounts)
    return sizes
