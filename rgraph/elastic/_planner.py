"""Planner: from a graph and the demand that waits to launches and retirements.

`plan` writes in a copy of the ledger, and its last step is to keep that copy. So a call that raises
or is interrupted changes nothing, and no launch is recorded without being returned.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._documents.fields import as_flag, as_host, as_instance, as_seconds, as_text, mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph.elastic._lag import Look
from rgraph.elastic._ledger import Ledger
from rgraph.elastic._plan import Plan
from rgraph.elastic._round import Round
from rgraph.elastic._state import State, dump, restore
from rgraph.elastic._values import Demand, NodeType
from rgraph.elastic._waiting import as_demands


@sealed
class Planner:
    """Decides which nodes to launch and retire. The caller talks to the cloud, and reports back.

    Times are seconds of `graph.now`. A call that raises or is interrupted is done or not begun.
    A report may be repeated, for a day after its launch is over.

    Args:
        node_types: What can be launched.
        lag: How old a count of waiting tasks that have no id may be.
        launch_timeout: How long a launch or a retirement may take.
        idle_after: How long a host may be idle before it is retired.
        state: The `state` of an earlier planner, to carry on from.

    Raises:
        FormatError: An argument is malformed, or two types have one name.
    """

    __module__ = "rgraph.elastic"

    def __init__(
        self,
        node_types: Iterable[NodeType],
        *,
        lag: float = 10,
        launch_timeout: float = 900,
        idle_after: float = 600,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self._types = _by_name(node_types)
        self._lag = as_seconds(lag, "lag")
        if not (timeout := as_seconds(launch_timeout, "launch_timeout")):
            raise mismatch("launch_timeout", "a time above 0", launch_timeout)
        remembered = State() if state is None else restore(state)
        self._ledger = Ledger(remembered, timeout, as_seconds(idle_after, "idle_after"))
        if remembered.usage is not None:
            self._ledger.look = Look.of(remembered.usage)

    @property
    def _state(self) -> State:
        return self._ledger.state

    @property
    def state(self) -> dict[str, Any]:
        """All that the planner remembers, as new JSON data to pass as `state` after a restart."""
        state, look = self._state, self._ledger.look
        if state.usage is None and look is not None:
            state = replace(state, usage=look.usage())
        return dump(state)

    def joined(self, id: str, host: str) -> None:
        """Report that a node of a launch is, or will be, in the graph.

        Args:
            id: The launch's id.
            host: The node's name in the graph.

        Raises:
            ConflictError: The launch has all its hosts, or this one is still another launch's.
            FormatError: An argument is malformed.
            UnknownJobError: There is no such launch.
        """
        self._ledger.join(as_text(id, "id"), as_host(host, "host"))

    def failed(self, id: str, stockout: bool = False) -> None:
        """Give a launch up. The next plan retires any hosts that it has.

        Args:
            id: The launch's id.
            stockout: Whether the provider has none of its type, which is then left for a while.

        Raises:
            FormatError: An argument is malformed.
            UnknownJobError: There is no such launch.
        """
        self._ledger.fail(as_text(id, "id"), as_flag(stockout, "stockout"))

    def retired(self, host: str) -> None:
        """Report that the provider has taken a host back, whether or not a plan asked for that.

        Args:
            host: Its name, as given to `joined`.

        Raises:
            FormatError: `host` is not text.
            UnknownResourceError: No such host has joined.
        """
        self._ledger.drop(as_text(host, "host"))

    def plan(self, graph: Graph, demand: Iterable[Demand]) -> Plan:
        """Decide what to launch and retire at `graph.now`.

        The planner remembers a plan only if it returns it. You may act on a plan at once, so it
        stands even if a transaction around this call is rolled back.

        Args:
            graph: The cluster, which is only read.
            demand: All that waits now.

        Returns:
            What to do.

        Raises:
            FormatError: An argument is malformed, or names more resources than a graph can have.
        """
        as_instance(graph, Graph, "graph")
        demands, attributes = as_demands(demand), vars(self)
        with graph.transaction():  # so that no other thread changes it meanwhile
            ledger = self._ledger.copy()
            plan = Round(graph, demands, self._types, ledger, self._lag).plan()
        # Python looks for signals at calls and in loops, so there must be neither from here on.
        attributes["_ledger"] = ledger
        return plan


def _by_name(node_types: object) -> dict[str, NodeType]:
    if isinstance(node_types, str | bytes | Mapping) or not isinstance(node_types, Iterable):
        raise mismatch("node_types", "a list of NodeType", node_types)
    types = {}
    for index, type in enumerate(node_types):
        if not isinstance(type, NodeType):
            raise mismatch(f"node_types[{index}]", "a NodeType", type)
        if type.name in types:
            raise FormatError(f"node_types[{index}]: the name {quote(type.name)} is repeated")
        types[type.name] = type
    return types
