"""Keeps a resource's jobs, outages and maintenance windows while its vertex is rebuilt.

A vertex can't change its size, rank or parent, so a source that reports a new one removes the
vertex and adds another. A `Handover` is made before that, and finished after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, inf
from typing import TYPE_CHECKING, NamedTuple

from rgraph._graph.pools import mount_of
from rgraph._graph.stocks import Ledger, Stock, find_stocks
from rgraph._graph.successors import ancestors, find_successors
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Vertex
    from rgraph._graph.graph import Graph


class Hold(NamedTuple):
    """One vertex of a job, reservation or window, as the engine gives it."""

    job: int | str
    vertex: Vertex
    type: str
    units: float
    """An int, unless it is a fraction of a device."""
    is_debt: bool = False
    """If so, `vertex` is a node, and `type` is what the job uses of it beyond what it has."""
    is_implied: bool = False
    member: int = 0


def summed(holds: Iterable[Hold]) -> list[Hold]:
    """One hold for all that a job, or one member of it, has of a vertex."""
    found: dict[Hold, float] = defaultdict(int)
    for hold in holds:
        found[hold._replace(units=0)] += hold.units
    return [hold._replace(units=units) for hold, units in found.items()]


class Handover:
    def __init__(self, graph: Graph, leaving: Sequence[Vertex]) -> None:
        """Take the jobs and windows off the subtrees that are about to be removed."""
        self._graph = graph
        self._old = graph.find(leaving)
        self._outages = {v: v._outages() for v in graph.find(leaving, state="down")}
        self._holds = [Hold(*hold) for hold in graph._take_holds(leaving)]
        self._times = {job: self._time_of(job) for job in {hold.job for hold in self._holds}}
        self._ledger = Ledger()

    def finish(
        self, arrived: Sequence[Vertex], new_ranks: Mapping[int, int | None]
    ) -> list[int | str]:
        """Put them on the subtrees that have been added. Returns the jobs that lost something.

        `new_ranks` is as for `find_successors`.
        """
        graph = self._graph
        heirs = _Heirs(graph, self._old, graph.find(arrived), new_ranks)
        self._carry_outages(heirs)
        # Running jobs choose first, and then reservations in turn. Debts get what is left.
        self._holds.sort(key=lambda hold: (hold.is_debt, self._times[hold.job][0]))
        holds = summed(carried for hold in self._holds for carried in self._carry(hold, heirs))
        return [job for job in graph._put_holds(holds) if graph._job_state(job) != "downtime"]

    def _time_of(self, job: int | str) -> tuple[float, float]:
        """Running jobs all overlap, even one that is past its end."""
        if (standing := self._graph._job_state(job)) == "downtime":
            return -inf, inf
        held = self._graph.jobs[job]
        return -inf if standing == "running" else held.start, inf if held.end is None else held.end

    def _carry_outages(self, heirs: _Heirs) -> None:
        """A topology's `status` is for new vertices, so it must not undo an operator's `up`."""
        graph = self._graph
        redivided = [pool for old in heirs.stocks for pool in heirs.covering(old)]
        for heir in (*heirs.successors.values(), *redivided):
            for _, source, _ in heir._outages():
                graph.mark_up(heir, source=source)
        for vertex, outages in self._outages.items():
            for _, source, reason in outages:
                graph.mark_down(heirs.covering(vertex), source=source, reason=reason)

    def _carry(self, hold: Hold, heirs: _Heirs) -> Iterator[Hold]:
        """A hold that is left on a vertex that has gone tells the engine of a loss."""
        heir, stock = heirs.successors.get(hold.vertex), heirs.stocks.get(hold.vertex)
        if hold.is_debt:
            node = heir or hold.vertex
            yield hold._replace(vertex=node, units=heirs.owed(node, hold.type, int(hold.units)))
        elif self._graph._job_state(hold.job) == "downtime":
            covering = heirs.covering(hold.vertex)
            yield from (hold._replace(vertex=vertex, units=1) for vertex in covering)
        elif isinstance(hold.units, float):
            yield hold._replace(vertex=heir or hold.vertex)
        elif stock is not None and (pools := heirs.covering(hold.vertex)):
            yield from self._charge(hold, stock, pools)
        elif heir is not None:
            yield hold._replace(vertex=heir, units=heir.size)
        elif not heirs.covering(hold.vertex):  # a socket whose cores remain is no loss
            yield hold

    def _charge(self, hold: Hold, stock: Stock, pools: list[Vertex]) -> Iterator[Hold]:
        """Keep a job's amount: where it was as far as that goes, and then anywhere in the stock."""
        first, time = pools[0], self._times[hold.job]
        if stock.redivision is None and not hold.vertex._divisible:  # a drive, of whatever size
            self._ledger.add(first, first.size, *time)
            yield hold._replace(vertex=first, units=first.size)
            return
        rates = {pool: stock.rate(hold.vertex, pool) for pool in (*pools, *stock.new)}
        taken, left = self._ledger.spread(int(hold.units), rates, *time)
        yield from (hold._replace(vertex=pool, units=units) for pool, units in taken.items())
        if left and time[0] == -inf and can_owe(self._graph, stock.home, first):
            yield Hold(hold.job, stock.home, hold.type, left, is_debt=True, member=hold.member)
        elif left:
            self._ledger.add(first, left, *time)
            yield hold._replace(vertex=first, units=left)


def can_owe(graph: Graph, home: Vertex, pool: Vertex) -> bool:
    """Whether what a pool has no room for should be a debt, which any of its node's pools pays.

    Otherwise it goes on the pool, which then has more held of it than there is.
    """
    if home.type not in NODE_TYPES or mount_of(pool):
        return False
    return not pool._divisible or len(graph.find(home, type=pool.type)) > 1


class _Heirs:
    """What has become of the vertices that were removed."""

    def __init__(
        self,
        graph: Graph,
        old: Sequence[Vertex],
        new: Sequence[Vertex],
        new_ranks: Mapping[int, int | None],
    ) -> None:
        self.successors = find_successors(old, new, new_ranks)
        self.stocks = find_stocks(graph, old, new, self.successors)
        self._by_home = {(stock.home, pool.type): pool for pool, stock in self.stocks.items()}
        self._children: defaultdict[Vertex | None, list[Vertex]] = defaultdict(list)
        for vertex in old:
            self._children[vertex.parent].append(vertex)

    def covering(self, vertex: Vertex) -> list[Vertex]:
        """The vertices that now stand for all that it stood for."""
        if (stock := self.stocks.get(vertex)) is not None and stock.redivision is not None:
            return stock.redivision[vertex]
        heir = self.successors.get(vertex)
        if heir is not None and (heir.name == vertex.name or vertex.rank is not None):
            return [heir]
        below = [v for child in self._children.get(vertex, ()) for v in self.covering(child)]
        if heir is not None:  # a renamed rack may have only most of what it had
            below = [heir, *(v for v in below if heir not in ancestors(v))]
        return list(dict.fromkeys(below))

    def owed(self, node: Vertex, type: str, units: int) -> int:
        """A debt, in the unit that the node's pools have now."""
        pool = self._by_home.get((node, type))
        if pool is None or not (stock := self.stocks[pool]).new:
            return units
        return ceil(units * stock.rate(pool, next(iter(stock.new))))
