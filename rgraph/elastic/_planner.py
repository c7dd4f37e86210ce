"""Planner: from a graph and the demand that waits to launches and retirements.

`plan` writes in a copy of the ledger, and its last step is to keep that copy. So a call that raises
or is interrupted changes nothing, and no launch is recorded without being returned.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from math import ceil, floor
from typing import Any, NamedTuple

from rgraph._base.quoting import quote
from rgraph._base.sealing import sealed
from rgraph._documents.fields import as_flag, as_host, as_instance, as_seconds, as_text, mismatch
from rgraph._errors import FormatError
from rgraph._graph import Graph
from rgraph._mirror.pools import Amounts
from rgraph.elastic._lag import recent_changes, started
from rgraph.elastic._ledger import Ledger, Overdue, node_name
from rgraph.elastic._node_selection import Market, Purchase
from rgraph.elastic._packing import Room, Seating, seat
from rgraph.elastic._sizing import measure, real_sizes
from rgraph.elastic._state import Resources, Seats, State, Usage, dump, restore
from rgraph.elastic._survey import Survey
from rgraph.elastic._values import Demand, NodeType, Shape, describe
from rgraph.elastic._waiting import Kind, as_demands, by_kind, last

_NO_LIMIT = 100_000
"""The limit of a type that has none, or a higher one, so that a wild count costs little."""
_MOST_NODES = 250_000
"""The same for all types together."""


class Launch(NamedTuple):
    """One group of nodes to ask the provider for.

    Attributes:
        id: What to call it in `Planner.joined` and `Planner.failed`.
        type: The name of its NodeType.
    """

    id: str
    type: str


class Unmet(NamedTuple):
    """Tasks that no node, present or to come, has room for.

    Attributes:
        demand: Their Demand, with the count that has no place.
        reason: Text that starts with `no type`, `limit` or `stockout`.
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

    @property
    def _state(self) -> State:
        return self._ledger.state

    @property
    def state(self) -> dict[str, Any]:
        """All that the planner remembers, as new JSON data to pass as `state` after a restart."""
        return dump(self._state)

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
            plan, ledger = self._plan(graph, by_kind(demands, graph))
        # Python looks for signals at calls and in loops, so there must be neither from here on.
        attributes["_ledger"] = ledger
        return plan

    def _plan(self, graph: Graph, waiting: Mapping[Kind, list[Demand]]) -> tuple[Plan, Ledger]:
        """The plan, and a new ledger that records it."""
        now = max(graph.now, self._state.now)
        state = self._state
        shapes = [type._shape for type in self._types.values()] + [kind[0] for kind in waiting]
        survey = Survey(graph, sorted({name for shape in shapes for name, _ in shape}))
        usage = {name: host.used for name, host in survey.hosts.items()}
        changes = recent_changes(state, usage, now, self._lag)

        found = measure(state.launches, self._types, survey, now - self._ledger.timeout)
        real = real_sizes(state.launches, self._types, found)
        sizes = {
            type: {name: floor(survey.units(name, n)) for name, n in resources.items()}
            for type, resources in real.items()
        }
        market = Market({self._types[name]: size for name, size in sizes.items()})
        needs = {k: {name: ceil(survey.units(name, n)) for name, n in k[0]} for k in waiting}
        needs = dict(sorted(needs.items(), key=lambda item: (-market.worth(item[1]), item[0])))
        counts = {kind: sum([each._count for each in alike]) for kind, alike in waiting.items()}
        rooms = self._rooms(survey, started(changes, usage), sizes, now) if needs else {}
        seating, left = self._seat(needs, counts, rooms, market)
        sold_out = self._ledger.sold_out(now)
        owned = self._ledger.owned()
        allowed = self._allowed(owned, sold_out)
        purchases = list(market.buy(needs, left, allowed, _MOST_NODES - owned.total()))
        unmet: list[Unmet] = []
        for kind, alike in waiting.items():
            if left[kind]:
                types = market.types_for(needs[kind])
                reason = _withheld(types, allowed, sold_out) or self._too_small(kind[0], real)
                unmet += (Unmet(each, reason) for each in last(alike, left[kind]))

        wanted = {node for nodes in seating.values() for node in nodes}
        ledger = self._ledger.copy()
        retire, overdue = ledger.advance(survey, wanted, now)
        launch = [each for purchase in purchases for each in _launch(ledger, purchase, seating)]
        after = ledger.state
        after.usage, after.changes = usage, changes
        for id in found.keys() & after.launches.keys():
            after.launches[id].found = found[id]
        after.seats = [Seats(dict(kind[0]), kind[1], at) for kind, at in seating.items() if at]
        return Plan(launch, retire, unmet, overdue), ledger

    def _too_small(self, shape: Shape, real: Mapping[str, Resources]) -> str:
        """Why no type can take a task."""
        for name, type in self._types.items():
            promised = type.resources
            if all(n <= promised.get(resource, 0) for resource, n in shape):
                short = {r: real[name][r] for r, n in shape if real[name][r] < n}
                if short:
                    return f"no type: the nodes of {name} came up with only {describe(short)}"
        beyond = {r: n for r, n in shape if all(size.get(r, 0) < n for size in real.values())}
        return f"no type: none has {describe(beyond) or 'all of that on one node'}"

    def _rooms(
        self, survey: Survey, lately: Usage, sizes: Mapping[str, Amounts], now: float
    ) -> dict[str, Room]:
        """Hosts in use, then idle ones, so that those can go, and then the nodes on their way."""
        names, rooms = self._ledger.node_names(), {}
        shared = {id(host): host for host in survey.hosts.values()}
        plain = {key: Room(host.free, {}) for key, host in shared.items()}
        idle = {key: not any(host.used.values()) for key, host in shared.items()}
        for name, host in sorted(survey.hosts.items(), key=lambda item: idle[id(item[1])]):
            room = Room(host.free, lately[name]) if name in lately else plain[id(host)]
            if self._ledger.is_leaving(name, now):
                room = room._replace(free={})
            rooms[names.get(name, name)] = room
        for name, type in islice(self._ledger.expected(survey.hosts, now), _MOST_NODES):
            # A host can be up before its GPUs are, so what it has none of is still to come.
            shown = rooms.get(name, Room({}, {}))
            rooms[name] = Room({**sizes.get(type, {}), **shown.free}, shown.started)
        return rooms

    def _seat(
        self,
        needs: Mapping[Kind, Amounts],
        counts: Mapping[Kind, int],
        rooms: Mapping[str, Room],
        market: Market,
    ) -> tuple[Seating, dict[Kind, int]]:
        """Packing afresh can miss the fit that nodes were bought for, so that is tried too."""
        tries = [seat(needs, counts, rooms, {})]
        if any(tries[0][1].values()) and self._state.seats:
            kept = {
                (tuple(sorted(s.resources.items())), s.named): s.nodes for s in self._state.seats
            }
            tries.insert(0, seat(needs, counts, rooms, kept))
        return min(tries, key=lambda t: sum(market.worth(needs[k]) * n for k, n in t[1].items()))

    def _allowed(self, owned: Counter[str], sold_out: set[str]) -> dict[str, int]:
        """How many launches each type has left."""
        return {
            name: 0 if name in sold_out else max(0, _limit(type) - owned[name]) // type.group
            for name, type in self._types.items()
        }


def _launch(ledger: Ledger, purchase: Purchase, seating: Seating) -> list[Launch]:
    """Record a purchase in the ledger, and seat its tasks on the nodes to come."""
    ids = ledger.open(purchase.type, purchase.times)
    for index, load in enumerate(purchase.loads):
        nodes = [node_name(id, index) for id in ids]
        for kind, count in load.items():
            seating[kind].update(dict.fromkeys(nodes, count))
    name = purchase.type.name
    return [Launch(id, name) for id in ids]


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


def _limit(type: NodeType) -> int:
    return _NO_LIMIT if type.limit is None else min(type.limit, _NO_LIMIT)


def _withheld(types: list[NodeType], allowed: Mapping[str, int], sold_out: set[str]) -> str:
    """Why none of the types that are big enough was launched. Empty if there are none."""
    if any(allowed[type.name] for type in types):
        return f"limit: a planner has at most {_MOST_NODES} nodes in all"
    causes = [
        f"{type.name} is out of stock"
        if type.name in sold_out
        else f"{type.name} would pass its limit of {_limit(type)}"
        for type in types
    ]
    word = "stockout" if any(type.name in sold_out for type in types) else "limit"
    return f"{word}: {'; '.join(causes)}" if causes else ""
