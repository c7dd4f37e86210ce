"""Keeps a resource's jobs, outages and maintenance windows while its vertex is rebuilt.

A vertex can't change its size, rank or parent, so a source that reports a new one removes the
vertex and adds another. A `Handover` is made before that, and finished after it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rgraph._graph.successors import ancestors, find_successors
from rgraph._terms import NODE_TYPES

if TYPE_CHECKING:
    from rgraph._core import Engine, Vertex


class Hold(NamedTuple):
    """One vertex of a job, reservation or window, as the engine gives it."""

    job: int | str
    vertex: Vertex
    type: str
    units: int
    is_debt: bool = False
    """If so, `vertex` is a node, and `type` is what the job uses of it beyond what it has."""
    is_implied: bool = False
    member: int = 0


class Handover:
    def __init__(self, graph: Engine, leaving: Sequence[Vertex]) -> None:
        """Take the jobs and windows off the subtrees that are about to be removed."""
        self._graph = graph
        self._old = graph.find(leaving)
        self._outages = {v: v._outages() for v in graph.find(leaving, state="down")}
        holds = (Hold(*hold) for hold in graph._take_holds(leaving))
        self._holds = sorted(holds, key=lambda hold: hold.is_debt)  # debts get what is left

    def finish(
        self, arrived: Sequence[Vertex], new_ranks: Mapping[int, int | None]
    ) -> list[int | str]:
        """Put them on the subtrees that have been added. Returns the jobs that lost something.

        `new_ranks` is as for `find_successors`.
        """
        graph = self._graph
        new = graph.find(arrived)
        heirs = _Heirs(self._old, new, find_successors(self._old, new, new_ranks))
        self._carry_outages(heirs)
        holds = [carried for hold in self._holds for carried in self._carry(hold, heirs)]
        return [job for job in graph._put_holds(holds) if graph._job_state(job) != "downtime"]

    def _carry_outages(self, heirs: _Heirs) -> None:
        """A topology's `status` is for new vertices, so it must not undo an operator's `up`."""
        graph = self._graph
        for heir in heirs.successors.values():
            for _, source, _ in heir._outages():
                graph.mark_up(heir, source=source)
        for vertex, outages in self._outages.items():
            for _, source, reason in outages:
                graph.mark_down(heirs.covering(vertex), source=source, reason=reason)

    def _carry(self, hold: Hold, heirs: _Heirs) -> Iterator[Hold]:
        """A hold that is left on a vertex that has gone tells the engine of a loss."""
        standing, heir = self._graph._job_state(hold.job), heirs.successors.get(hold.vertex)
        if hold.is_debt:
            yield hold._replace(vertex=heir or hold.vertex)
        elif standing == "downtime":
            covering = heirs.covering(hold.vertex)
            yield from (hold._replace(vertex=vertex, units=1) for vertex in covering)
        elif standing == "running" and (stock := heirs.redivided(hold.vertex)) is not None:
            yield from stock.charge(hold, heir)
        elif heir is not None:
            yield hold._replace(vertex=heir, units=_share(hold, heir))
        elif not heirs.covering(hold.vertex):  # a socket whose cores remain is no loss
            yield hold


class _Heirs:
    """What has become of the vertices that were removed."""

    def __init__(
        self, old: Sequence[Vertex], new: Sequence[Vertex], successors: dict[Vertex, Vertex]
    ) -> None:
        self.successors = successors
        self._below: defaultdict[Vertex, list[Vertex]] = defaultdict(list)
        for vertex, heir in successors.items():
            for above in ancestors(vertex):
                if above in successors:
                    break
                self._below[above].append(heir)
        self._stocks: defaultdict[Hashable, _Stock] = defaultdict(_Stock)
        for vertex in filter(_is_amount, old):
            self._stocks[self._place(vertex)].old.append(vertex)
        for vertex in filter(_is_amount, new):
            self._stocks[self._place(vertex)].new.append(vertex)

    def covering(self, vertex: Vertex) -> list[Vertex]:
        """Its successor, or failing that the successors of what was under it."""
        heir = self.successors.get(vertex)
        return self._below.get(vertex, []) if heir is None else [heir]

    def redivided(self, vertex: Vertex) -> _Stock | None:
        """The stock that a vertex was part of, if that is now divided in another way."""
        stock = self._stocks.get(self._place(vertex)) if _is_amount(vertex) else None
        return stock if stock is not None and stock.is_redivided() else None

    def _place(self, vertex: Vertex) -> Hashable:
        node = _node_of(vertex)
        return node and self.successors.get(node, node), vertex.type


class _Stock:
    """The vertices in which one node has an amount of something, such as memory."""

    def __init__(self) -> None:
        self.old: list[Vertex] = []
        self.new: list[Vertex] = []
        self._charged: Counter[Vertex] = Counter()

    def is_redivided(self) -> bool:
        """As when one pool becomes two. A new size alone, or a lost drive alone, is not that."""
        if not (self.old and self.new and _node_of(self.new[0])):
            return False
        if {(v.unit, v._divisible) for v in self.old} != {(v.unit, v._divisible) for v in self.new}:
            return True
        has_other_sizes = {v.size for v in self.old} != {v.size for v in self.new}
        return has_other_sizes and len(self.old) != len(self.new)

    def charge(self, hold: Hold, heir: Vertex | None) -> Iterator[Hold]:
        """Keep a job's amount: on the successor as far as that goes, and then anywhere."""
        units = hold.units
        if hold.vertex.unit != self.new[0].unit:
            units = _scaled(units, sum(v.size for v in self.old), sum(v.size for v in self.new))
        if heir is not None and (room := heir.size - self._charged[heir]):
            taken = min(units, room) if heir._divisible else room
            self._charged[heir] += taken
            units -= taken
            yield hold._replace(vertex=heir, units=taken)
        if units > 0 and (node := _node_of(self.new[0])) is not None:
            yield Hold(hold.job, node, hold.type, units, is_debt=True)


def _share(hold: Hold, heir: Vertex) -> int:
    """The units that a hold has of its vertex's successor, if that is a pool."""
    if hold.vertex._divisible and hold.vertex.unit == heir.unit:
        return hold.units
    return _scaled(hold.units, hold.vertex.size, heir.size)


def _scaled(units: int, old_total: int, new_total: int) -> int:
    """The same fraction of the whole, rounded up. It needs no table of units."""
    return max(1, -(-min(units, old_total) * new_total // max(old_total, 1)))


def _is_amount(vertex: Vertex) -> bool:
    return vertex._divisible or vertex.size != 1 or bool(vertex.unit)


def _node_of(vertex: Vertex) -> Vertex | None:
    return next((above for above in ancestors(vertex) if above.type in NODE_TYPES), None)
