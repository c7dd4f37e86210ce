"""What a planner answers with."""

from __future__ import annotations

from typing import NamedTuple

from rgraph.elastic._ledger import Overdue
from rgraph.elastic._values import Demand


class Launch(NamedTuple):
    """One group of nodes to ask the provider for.

    Attributes:
        id: What to call it in `Planner.joined` and `Planner.failed`.
        type: The name of its NodeType.
    """

    id: str
    type: str


class Unmet(NamedTuple):
    """Tasks that no node, present or to come, has room for, or that don't start where one has.

    Attributes:
        demand: Their Demand, with the count that has no place.
        reason: Text that starts with `no type`, `limit`, `stockout`, `group` or `waiting`, unless
            an adapter has given its own.
    """

    demand: Demand
    reason: str


class Plan(NamedTuple):
    """What to do now. Read its lists, and the fields of their items, by name.

    Attributes:
        launch: An `(id, type)` for each group of nodes to launch. Each is in one plan only.
        retire: Hosts to drain, and to terminate once closed and empty. Each is in one plan only.
        unmet: A `(demand, reason)` for the tasks that have no place, while that lasts.
        overdue: A `(kind, id, hosts)` for each launch or retirement that is late, while it is.
    """

    launch: list[Launch]
    retire: list[str]
    unmet: list[Unmet]
    overdue: list[Overdue]


Plan.__module__ = "rgraph.elastic"
Plan.launch.__doc__ = "An `(id, type)` for each group of nodes to launch."
Plan.retire.__doc__ = "Hosts to drain, and to terminate once closed and empty."
Plan.unmet.__doc__ = "A `(demand, reason)` for the tasks that have no place."
Plan.overdue.__doc__ = "A `(kind, id, hosts)` for each launch or retirement that is late."
