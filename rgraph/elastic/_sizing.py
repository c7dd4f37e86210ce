"""Checks node types against the nodes that they brought.

If a type promises more than its nodes leave for tasks, a task that fits only on paper would be
bought for again each time that one arrived. One launch may be faulty, so it takes two to doubt a
type's size, and one that keeps the promise clears it. Overhead is the same on every node, so one
launch is enough to learn that from.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from statistics import median_low

from rgraph.elastic._asking import taints_in
from rgraph.elastic._hosts import Arrival
from rgraph.elastic._resting import Profile
from rgraph.elastic._state import Order, Resources
from rgraph.elastic._survey import Survey
from rgraph.elastic._units import Units
from rgraph.elastic._values import TAINTED, NodeType

WITNESSES = 2


def measure(order: Order, survey: Survey, units: Units, due: float) -> None:
    """Note what a launch's hosts show of what was promised, and what overhead takes of that.

    A host can be up before its GPUs are, so to have none counts only if it was requested by `due`.
    """
    if not (hosts := list(filter(survey.is_up, order.hosts))):
        return
    if order.found != order.promised:
        order.found = most = dict(order.found)
        for node in map(survey.node, hosts):
            for name, amount in order.promised.items():
                size = units.as_source(name, survey.graph.count(name, "up", under=node))
                if size or order.requested <= due:
                    most[name] = max(most.get(name, 0), min(amount, size))
    # Of a node that is larger than was promised, overhead takes the surplus first.
    order.overhead = {}
    for name, taken in survey.overhead(hosts[0], order.promised).items():
        whole = survey.graph.count(name, "up", under=survey.node(hosts[0]))
        rest = units.as_source(name, max(0, whole - taken))
        if (lost := _less(order.found.get(name, 0), rest)) > 0:
            order.overhead[name] = lost


def real_sizes(launches: Counter[Profile], types: Mapping[str, NodeType]) -> dict[str, Resources]:
    """By type, what its next node can be expected to leave for tasks."""
    sizes = {name: type.resources for name, type in types.items()}
    current = [each for each in launches if dict(each.promised) == sizes.get(each.type)]
    settled = {each.type for each in current if each.is_settled}
    seen: dict[tuple[str, str], Counter[float]] = defaultdict(Counter)
    overheads: dict[tuple[str, str], Counter[float]] = defaultdict(Counter)
    for each in current:
        for name, amount in each.found:
            seen[each.type, name][amount] += launches[each]
        if each.stands or each.type not in settled:
            for name, amount in each.overhead:
                overheads[each.type, name][amount] += launches[each]
    for (type, name), amounts in seen.items():
        if amounts.total() >= WITNESSES:
            sizes[type][name] = max(amounts)
    for (type, name), amounts in overheads.items():
        sizes[type][name] = max(0, _less(sizes[type].get(name, 0), median_low(amounts.elements())))
    return sizes


def still_to_come(
    host: str, type: NodeType, size: Resources, survey: Survey, units: Units
) -> Arrival | None:
    """A new host can be up before it has its GPUs or labels, or has shed its first taints."""
    node, labels = survey.node(host), type.labels
    absent = {name: n for name, n in size.items() if not survey.graph.count(name, "up", under=node)}
    present = node.properties
    changes: dict[str, str | None] = {k: v for k, v in labels.items() if k not in present}
    changes |= {taint: None for taint in taints_in(present) if taint not in labels}
    if TAINTED in present and not taints_in(labels):
        changes[TAINTED] = None
    elif TAINTED not in present and taints_in(labels):
        changes[TAINTED] = ""
    absent = {name: amount for name, amount in absent.items() if amount}
    return Arrival(units.capacity(absent), changes) if absent or changes else None


def _less(amount: float, taken: float) -> float:
    """Without the error of binary fractions, which rounding down would make a whole unit."""
    rest = Decimal(repr(amount)) - Decimal(repr(taken))
    return int(rest) if rest == int(rest) else float(rest)
