"""Gives a running job what its R describes, in a graph that may describe the hardware otherwise.

`R_lite` names its cores and GPUs under any topology. Its amounts, such as of memory, are only under
`scheduling`, by paths and in units that may be another scheduler's or an earlier inventory's.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rgraph._base.quoting import quote
from rgraph._core import IdSet, Vertex
from rgraph._errors import ConflictError, RGraphError, UnknownResourceError
from rgraph._formats.r.document import jgf_section
from rgraph._formats.r.execution import read_lite
from rgraph._graph import Graph
from rgraph._graph.handover import Hold, can_owe, summed
from rgraph._graph.pools import home_of, in_line, is_amount, mount_of, rate
from rgraph._graph.stocks import Ledger
from rgraph._graph.successors import ancestors, by_rank, find_successors
from rgraph._terms import LITE_TYPES, NODE_TYPES


def take_over(graph: Graph, job: str, r: Mapping[str, Any], released: IdSet) -> None:
    """Hold all that a job has, or raise an RGraphError and hold nothing."""
    section = jgf_section(r)
    fractions = {} if section is None else _as_described(section)
    had = list(fractions)
    if not _is_the_jobs(had, r):
        graph.claim({**r, "scheduling": None}, job=job, released=released)
        return
    try:
        with graph.transaction() as step:
            held = graph.claim(r, job=job, released=released)
            if _amounts(held.vertices()) >= _amounts(_on(held.ranks, had)):
                return
            step.rollback()
    except RGraphError:
        pass  # the paths are not this graph's, or its pools have no room at those paths
    with graph.transaction():
        held = graph.claim({**r, "scheduling": None}, job=job, released=released)
        rest = _Rest(graph, job, _on(held.ranks, had), fractions)
        if graph._put_holds(summed(rest.holds())):
            raise ConflictError(f"another job has a device or drive of job {quote(job)}")


def _as_described(section: Mapping[str, Any]) -> dict[Vertex, float | None]:
    """What a job holds, in a graph of its own, where each pool has the size of the job's share.

    A device that it has only part of comes with that fraction.
    """
    # Imported late, since msgspec is slow to import and most jobs have no JGF.
    from rgraph._formats.jgf.reader import read_exclusive, read_jgf

    # The paths that a document states may start above its first vertex, so their ends decide.
    listed = read_exclusive(section, "scheduling.")
    held = {
        (rank, type, path.rpartition("/")[2]): units if isinstance(units, float) else None
        for path, rank, type, units, *_ in listed
    }
    if not held:
        return {}
    graph = Graph._blank()
    graph._fill(read_jgf(section, "scheduling."))
    keys = ((v, (rank, v.type, v.name)) for v in graph.find() for rank in (-1, v.rank))
    return {vertex: held[key] for vertex, key in keys if key in held}


def _is_the_jobs(had: Sequence[Vertex], r: Mapping[str, Any]) -> bool:
    """Flux's own scheduler passes on the instance's `scheduling`, which may be its parent job's."""
    if not had:
        return False
    children = {rank: ids for ranks, ids in read_lite(r)[0] for rank in ranks}
    here = [(v, children[v.rank]) for v in had if v.rank is not None and v.rank in children]
    if not here:
        return all(vertex.rank is None for vertex in had)
    return all(v.id in ids.get(v.type, ()) for v, ids in here if v.type in LITE_TYPES)


def _on(ranks: IdSet, vertices: Sequence[Vertex]) -> list[Vertex]:
    """Those on some ranks, or above the nodes."""
    return [vertex for vertex in vertices if vertex.rank is None or vertex.rank in ranks]


def _amounts(vertices: Sequence[Vertex]) -> set[tuple[object, ...]]:
    """A claim by path takes units that it can't convert as they are, and a drive whole."""
    return {
        (v.rank, v.type, v.name, v.unit, None if v._divisible else v.size)
        for v in vertices
        if is_amount(v)
    }


class _Rest:
    """Places what a job has besides the cores, GPUs and whole nodes that it holds already."""

    def __init__(
        self,
        graph: Graph,
        job: str,
        had: Sequence[Vertex],
        fractions: Mapping[Vertex, float | None],
    ) -> None:
        self._graph, self._job, self._had, self._fractions = graph, job, had, fractions
        self._held = set(graph.jobs[job].vertices())
        self._around = {above for vertex in self._held for above in ancestors(vertex)}
        self._ledger = Ledger()
        self._known: set[Vertex] = set()

    def holds(self) -> Iterator[Hold]:
        for rank, vertices in by_rank(self._had).items():
            if rank is not None and self._graph[rank] in self._held:
                continue
            others = [v for v in vertices if v.type not in LITE_TYPES and not is_amount(v)]
            yield from self._by_name(others, rank)
            for pool in filter(is_amount, vertices):
                yield from self._by_amount(pool)

    def _by_name(self, had: Sequence[Vertex], rank: int | None) -> Iterator[Hold]:
        """A socket or a rack is no loss, since the job has what was in it. A device is."""
        wanted = [v for v in had if not v.children or v.type in NODE_TYPES or self._fractions[v]]
        there = [v for type in {v.type for v in wanted} for v in self._of_type(type, rank)]
        heirs = find_successors(wanted, there, {})
        for vertex in wanted:
            if (heir := heirs.get(vertex)) is None:
                raise UnknownResourceError(f"nothing stands for {quote(vertex.path)}")
            if heir not in self._held:
                self._around.add(heir)
                yield Hold(self._job, heir, heir.type, self._fractions[vertex] or heir.size)

    def _by_amount(self, share: Vertex) -> Iterator[Hold]:
        home, pools = self._stock(share)
        pools = [pool for pool in pools if mount_of(pool) == mount_of(share)] or pools
        if not pools:
            if home.type not in NODE_TYPES or self._of_type(share.type, None):
                raise UnknownResourceError(f"nothing stands for {quote(share.path)}")
            yield Hold(self._job, home, share.type, share.size, is_debt=True)
            return
        pools = sorted(in_line(pools), key=lambda pool: self._distance(share, pool))
        if share.rank is None:  # R doesn't say whether its rack has since been divided
            others = self._of_type(share.type, None)
            pools += (pool for pool in others if pool._divisible and pool.unit == pools[0].unit)
        rates = {}
        for pool in pools:
            if (its_rate := rate(share.unit, pool.unit)) is None:
                units = f"{quote(share.unit)} to {quote(pool.unit)}"
                raise UnknownResourceError(f"can't convert {quote(share.path)} from {units}")
            rates[pool] = its_rate
            if pool not in self._known:
                self._known.add(pool)
                self._ledger.add(pool, self._graph.count(pool.type, "allocated", under=pool))
        taken, left = self._ledger.spread(share.size, rates)
        yield from (Hold(self._job, pool, pool.type, units) for pool, units in taken.items())
        if left:
            first = next(iter(rates))
            is_debt = can_owe(self._graph, home, first)
            yield Hold(self._job, home if is_debt else first, share.type, left, is_debt)

    def _distance(self, share: Vertex, pool: Vertex) -> tuple[bool, ...]:
        """The same path comes first, and then a pool beside the job's cores."""
        return pool.path != share.path, pool.parent not in self._around, pool.name != share.name

    def _stock(self, share: Vertex) -> tuple[Vertex, list[Vertex]]:
        """The home that a share of a pool has now, and the pools of its type there."""
        was = home_of(share, _nodes_under)
        if share.rank is not None:
            homes = [self._graph[share.rank]]
            if was.type in LITE_TYPES:
                homes = [v for v in self._of_type(was.type, share.rank) if v.id == was.id] or homes
        else:
            ranks = IdSet(v.rank for v in _nodes_under(was) if v.rank is not None)
            rank = next(iter(ranks & self._graph.ranks), None)
            homes = [] if rank is None else [*ancestors(self._graph.by_rank[rank])]
            same = [i for i, home in enumerate(homes) if home.type == was.type]
            homes = homes[same[0] if same else 0 :] or self._graph._roots
        for home in homes:
            found = self._graph.find(home, type=share.type)
            if pools := [pool for pool in found if pool.rank == share.rank]:
                return home, pools
        return homes[0], []

    def _of_type(self, type: str, rank: int | None) -> list[Vertex]:
        found = self._graph.find(type=type) if rank is None else self._graph.find(rank, type=type)
        return [vertex for vertex in found if vertex.rank == rank]


def _nodes_under(vertex: Vertex) -> list[Vertex]:
    if vertex.type in NODE_TYPES:
        return [vertex]
    return [node for child in vertex.children for node in _nodes_under(child)]
