"""The life of each launch: requested, joined, up, and then retiring and gone, all as one.

Only the caller's word takes a node off the books. A launch that is late or lost stops counting as
capacity, but counts towards its type's limit, and is reported by every plan, until that word comes.
Reports come between plans and have no time of their own.

A report works everything out first, and then only assigns. Python looks for signals at calls and in
loops, so Ctrl-C can't come between those assignments.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from copy import copy
from itertools import filterfalse
from typing import Literal, NamedTuple

from msgspec.structs import replace

from rgraph._base.quoting import quote
from rgraph._errors import ConflictError, UnknownJobError, UnknownResourceError
from rgraph._terms import MAX_COUNT
from rgraph.elastic._lag import Look
from rgraph.elastic._resting import Profile, Resting
from rgraph.elastic._state import Order, State, Stockout
from rgraph.elastic._survey import Roster, Survey
from rgraph.elastic._values import NodeType

_FIRST_BACKOFF, _LONGEST_BACKOFF = 300, 1800
_MEMORY = 86_400
"""For at least how many seconds a launch that is over still takes late and repeated reports."""


class Overdue(NamedTuple):
    """Something that has lasted longer than `launch_timeout`.

    Attributes:
        kind: `launch` if it is not wholly up, `lost` if hosts that were up are down or missing,
            and `retirement` if retiring hosts have not been reported gone.
        id: The launch's id.
        hosts: Those that have joined, are lost or are retiring, respectively.
    """

    kind: Literal["launch", "lost", "retirement"]
    id: str
    hosts: list[str]


def node_name(id: str, index: int) -> str:
    """What a node goes by in a seating, before and after it joins. No host's name has a slash."""
    return f"{id}/{index}"


def launch_of(node: str) -> str:
    """The reverse, which is empty for a host that we didn't launch."""
    return node.rpartition("/")[0]


def _hosts(order: Order, *phases: str) -> list[str]:
    return [host for host, phase in order.hosts.items() if phase in phases]


def _present(order: Order) -> list[str]:
    return _hosts(order, "joined", "up", "retiring")


def _profile(order: Order, due: float) -> Profile:
    stands = order.ended is None
    return Profile(
        order.type,
        order.size if stands else len(_present(order)),
        stands,
        stands and bool(order.found) and order.requested <= due,
        tuple(order.promised.items()),
        tuple(order.found.items()),
        tuple(order.overhead.items()),
    )


class Ledger:
    def __init__(self, state: State, timeout: float, idle_after: float) -> None:
        self.state, self.timeout, self._idle_after = state, timeout, idle_after
        self.look: Look | None = None
        """The last plan's. It becomes the state's `usage` only when that is asked for."""
        self.roster: Roster | None = None
        self._resting = Resting()
        self._awake: dict[str, Order] = {}
        """The launches that this plan reads, and alone may edit."""
        self._reported: set[str] = set()
        """The launches that a report has named since the last plan."""
        self._hosts = {
            node_name(id, index): host
            for id, order in state.launches.items()
            for index, host in enumerate(order.hosts)
        }
        # A name can be used again once its host has gone, and then belongs to the newer launch.
        self._nodes = {host: node for node, host in self._hosts.items()}
        for node, host in self._hosts.items():
            if state.launches[launch_of(node)].hosts[host] != "gone":
                self._nodes[host] = node

    def copy(self) -> Ledger:
        """One that a plan can write in. It shares only what a plan replaces, and never edits."""
        ledger, state = copy(self), self.state
        stockouts = {type: replace(record) for type, record in state.stockouts.items()}
        ledger.state = replace(state, launches=state.launches.copy(), stockouts=stockouts)
        ledger._resting = self._resting.copy()
        return ledger

    def wake(self, changed: Iterable[str]) -> None:
        """Choose the launches that a plan reads, given the hosts that may have changed."""
        owners = (launch_of(self._nodes[host]) for host in changed if host in self._nodes)
        self._resting.wake([*self._reported, *owners])
        launches = self.state.launches
        ids = filterfalse(self._resting.launches.__contains__, launches)
        self._awake = {id: replace(launches[id], hosts={**launches[id].hosts}) for id in ids}
        launches.update(self._awake)
        self._reported = set()

    # Reports.

    def join(self, id: str, host: str) -> None:
        order, other = self._reported_order(id), launch_of(self._nodes.get(host, ""))
        if host in order.hosts:
            return
        if host in self._nodes and self.state.launches[other].hosts[host] != "gone":
            raise ConflictError(f"the host {quote(host)} has joined as launch {quote(other)}")
        if len(order.hosts) == order.size:
            raise ConflictError(f"launch {quote(id)} has all its hosts: {quote([*order.hosts])}")
        node = node_name(id, len(order.hosts))
        order.hosts[host], self._nodes[host], self._hosts[node] = "joined", node, host

    def fail(self, id: str, stockout: bool) -> None:
        order = self._reported_order(id)
        if order.ended is not None:
            return
        if stockout and order.type not in self.sold_out(self.state.now):
            strikes = self.state.stockouts.get(order.type, Stockout()).strikes
            self.state.stockouts[order.type] = Stockout(min(strikes + 1, MAX_COUNT), None)
        order.ended, order.idle_since = self.state.now, None

    def drop(self, host: str) -> None:
        if host not in self._nodes:
            raise UnknownResourceError(f"{quote(host)} is not a host that has joined")
        order = self._reported_order(launch_of(self._nodes[host]))
        if order.hosts[host] != "gone":
            phases = reversed(order.hosts.items())
            is_last = all(phase == "gone" or name == host for name, phase in phases)
            order.hosts[host] = "gone"
            if order.ended is None or is_last:
                order.ended, order.idle_since = self.state.now, None

    def _reported_order(self, id: str) -> Order:
        if id not in self.state.launches:
            raise UnknownJobError(f"there is no launch {quote(id)}")
        self._reported.add(id)
        return self.state.launches[id]

    # Questions, which change nothing.

    def count_awaited(self) -> int:
        """The nodes of launches that stand, and that have yet to come up."""
        orders = self.state.launches.values()
        return sum(order.size - len(_hosts(order, "up")) for order in orders if order.ended is None)

    def sold_out(self, now: float) -> set[str]:
        stockouts = self.state.stockouts.items()
        return {type for type, each in stockouts if each.until is None or each.until > now}

    def retiring(self) -> list[str]:
        return [host for each in self.state.launches.values() for host in _hosts(each, "retiring")]

    def why_retiring(self, host: str) -> str:
        order = self.state.launches[launch_of(self._nodes[host])]
        if order.idle_since is not None and order.ended is not None:
            return f"idle for {order.ended - order.idle_since:.0f} s"
        return "its launch was given up, or lost a host"

    def node_of(self, host: str) -> str:
        """What a host goes by in a seating: its own name, unless it is of a launch that stands."""
        node = self._nodes.get(host)
        return node if node and self.state.launches[launch_of(node)].ended is None else host

    def host_of(self, node: str) -> str:
        """The reverse. A node that has not joined keeps its name, which is no host's."""
        host = self._hosts.get(node)
        return host if host and self.node_of(host) == node else node

    # Questions for a plan, once it has woken the launches that it reads.

    def profiles(self, now: float) -> Counter[Profile]:
        """Of every launch."""
        awake = Counter(_profile(order, now - self.timeout) for order in self._awake.values())
        return self._resting.tally + awake

    def standing(self) -> dict[str, Order]:
        """Less those that rest, whose hosts are all up and at work."""
        return {id: order for id, order in self._awake.items() if order.ended is None}

    def stalled(self, now: float) -> set[str]:
        """The types with a launch that is overdue, and another that was made after it became so."""
        times: dict[str, list[float]] = {}
        for order in self.standing().values():
            if now >= order.requested + self.timeout and len(_hosts(order, "up")) < order.size:
                times.setdefault(order.type, []).append(order.requested)
        return {type for type, late in times.items() if max(late) >= min(late) + self.timeout}

    def leaving(self, now: float) -> list[str]:
        """A graph may show a host for a while after it has gone."""
        return [
            host
            for id, order in self._awake.items()
            if order.ended is not None
            for host, phase in order.hosts.items()
            if launch_of(self._nodes.get(host, "")) == id
            and (phase != "gone" or now <= order.ended + self.timeout)
        ]

    def expected(self, is_up: Callable[[str], bool], now: float) -> Iterator[tuple[str, str]]:
        """The name and type of each node that still has time to arrive, or to finish arriving."""
        for id, order in self.standing().items():
            if now < order.requested + self.timeout:
                for index, (host, phase) in enumerate(order.hosts.items()):
                    if phase == "joined" or is_up(host):
                        yield node_name(id, index), order.type
                for index in range(len(order.hosts), order.size):
                    yield node_name(id, index), order.type

    # What a plan writes down.

    def advance(
        self, survey: Survey, wanted: Container[str], now: float
    ) -> tuple[list[str], list[Overdue]]:
        """Take in a look at the graph, and return the hosts to retire and what is overdue."""
        self.state.now = now
        for record in self.state.stockouts.values():
            if record.until is None:
                backoff = _FIRST_BACKOFF * 2 ** min(record.strikes - 1, 8)
                record.until = now + min(backoff, _LONGEST_BACKOFF)
        retire, overdue, forgotten = [], [], []
        for id, order in self._awake.items():
            if order.ended is None:
                overdue += self._watch(id, order, survey, wanted, now)
            if order.ended is None:
                if self._is_at_work(order, survey, now):
                    self._resting.add(id, _profile(order, now - self.timeout))
            elif hosts := _hosts(order, "joined", "up"):
                order.hosts.update(dict.fromkeys(hosts, "retiring"))
                order.ended = now
                retire += hosts
            elif hosts := _hosts(order, "retiring"):
                if now >= order.ended + self.timeout:
                    overdue.append(Overdue("retirement", id, hosts))
            elif now > order.ended + self.timeout + _MEMORY:
                forgotten.append(id)
            elif now > order.ended + self.timeout:
                self._resting.add(id, _profile(order, now - self.timeout))
        if forgotten:
            self._forget(forgotten)
        return retire, overdue

    def _is_at_work(self, order: Order, survey: Survey, now: float) -> bool:
        return (
            now >= order.requested + self.timeout
            and len(order.hosts) == order.size
            and all(survey.is_up(host) and survey.shows_work(host) for host in order.hosts)
        )

    def _forget(self, ids: list[str]) -> None:
        self._nodes, self._hosts = self._nodes.copy(), self._hosts.copy()
        for id in ids:
            for index, host in enumerate(self.state.launches.pop(id).hosts):
                del self._hosts[node := node_name(id, index)]
                if self._nodes.get(host) == node:
                    del self._nodes[host]

    def _watch(
        self, id: str, order: Order, survey: Survey, wanted: Container[str], now: float
    ) -> list[Overdue]:
        """Follow a launch that stands, and end it if it has been idle for long enough."""
        for host in _hosts(order, "joined"):
            if survey.is_up(host):
                order.hosts[host] = "up"
                if order.type in self.state.stockouts and order.type not in self.sold_out(now):
                    del self.state.stockouts[order.type]
        if len(_hosts(order, "up")) < order.size:
            late = now >= order.requested + self.timeout
            return [Overdue("launch", id, list(order.hosts))] if late else []
        lost = [host for host in order.hosts if not survey.is_up(host)]
        idle = len(lost) < order.size and not any(
            node_name(id, index) in wanted or survey.has_jobs(host)
            for index, host in enumerate(order.hosts)
        )
        order.idle_since = _since(order.idle_since, now) if idle else None
        order.lost_since = _since(order.lost_since, now) if lost else None
        if order.idle_since is not None and now >= order.idle_since + self._idle_after:
            order.ended = now
        elif order.lost_since is not None and now >= order.lost_since + self.timeout:
            return [Overdue("lost", id, lost)]
        return []

    def open(self, types: Iterable[NodeType]) -> list[str]:
        """Record a new launch of each, and return their ids."""
        state, ids = self.state, []
        for type in types:
            id = None
            while id is None or id in state.launches:
                state.issued = state.issued % MAX_COUNT + 1
                id = f"{type._name}-{state.issued}"
            state.launches[id] = Order(
                type._name, type._group, state.now, promised=type.resources, labels=type.labels
            )
            ids.append(id)
        return ids


def _since(start: float | None, now: float) -> float:
    return now if start is None else start
