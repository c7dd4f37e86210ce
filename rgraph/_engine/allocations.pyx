# Allocation: what a job was given, as a value.
#
# It has its own copy of the picks and pins their rows, so it reads the same after the job has been
# released or the vertices removed. Everything else is worked out when it is asked for.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


@cython.final
@cython.no_gc_clear
@cython.freelist(8)
cdef class Allocation:
    """The resources of one job, and its times. Immutable."""

    cdef State g
    cdef Picks picks
    cdef Job record
    cdef readonly object job

    def __init__(self):
        raise TypeError("allocations come from a graph: see Graph.allocate")

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.picks.used):
            self.g.scratch[self.picks.at[i].row].pins -= 1
        PyMem_Free(self.picks.at)

    cdef State graph(self):
        if self.g is None:
            self.__init__()
        return self.g

    @property
    def start(self):
        return self.record.start

    @property
    def end(self):
        """When its time is up, or None if it has no limit."""
        return None if self.record.end == INFINITY else self.record.end

    @property
    def reserved(self):
        """Whether it is a reservation, which has yet to be started."""
        return self.record.standing != RUNNING

    @property
    def ranks(self):
        cdef Selection tops = ranked_tops(self)
        return ranks_in(self.g, &tops.picks)

    @property
    def hosts(self):
        """The names of its ranks, in rank order."""
        cdef Selection tops = ranked_tops(self)
        return Hostlist([name_of(self.g, tops.picks.at[i].row, 0) for i in range(tops.picks.used)])

    def ids(self, type):
        """The ids that it has of a type, by rank. Those with no rank are under None."""
        cdef State g = self.graph()
        cdef int wanted = read_type(g, type)
        cdef Runs runs = Runs.__new__(Runs)
        cdef Pick* pick
        cdef int32_t i
        for i in range(self.picks.used):
            pick = &self.picks.at[i]
            if pick.type == wanted:
                runs.add_bits(g.rows[pick.row].rank, g.rows[pick.row].id, picked_vertices(g, pick))
        cdef dict ids = runs.fold()
        if NO_RANK in ids:
            ids[None] = ids.pop(NO_RANK)
        return ids

    def amount(self, type):
        """The units that it has of a type."""
        cdef int wanted = read_type(self.graph(), type)
        cdef int64_t units = 0
        cdef int32_t i
        for i in range(self.picks.used):
            if self.picks.at[i].type == wanted:
                units += picked_units(self.g, &self.picks.at[i])
        return units

    def vertices(self, type=None):
        """The vertices that it holds or has a share of, in graph order."""
        cdef int wanted = NONE if type is None else read_type(self.graph(), type)
        cdef Selection found = merged_picks(self, 0)
        cdef int32_t i
        for i in range(found.picks.used):
            if wanted not in (NONE, found.picks.at[i].type):
                found.picks.at[i].bits = 0
        return vertices_in(self.g, &found.picks)

    def to_r(self):
        """It as R version 1 (Flux RFC 20)."""
        return self.graph()._hook("r", self)

    def to_jgf(self):
        """It as a JGF graph (Flux RFC 40), with the ancestors of its vertices."""
        return self.graph()._hook("jgf", self)

    @property
    def _slots(self):
        return self.record.slots or max(1, len(self.ranks))

    def _r_lite(self):
        cdef dict cores = self.ids("core"), gpus = self.ids("gpu"), groups = {}
        cdef IdSet ranks = None
        last_cores = last_gpus = None
        for rank in self.ranks:
            its_cores, its_gpus = cores.get(rank), gpus.get(rank)
            if ranks is None or its_cores is not last_cores or its_gpus is not last_gpus:
                last_cores, last_gpus = its_cores, its_gpus
                ranks = groups.setdefault((its_cores, its_gpus), new_idset())
            extend_idset(ranks, rank, rank)
        return [
            (ranks, {type: ids for type, ids in zip(("core", "gpu"), children) if ids is not None})
            for children, ranks in groups.items()
        ]

    def _properties(self):
        cdef Selection tops = ranked_tops(self)
        cdef dict found = {}
        cdef int32_t i, r
        for i in range(tops.picks.used):
            r = tops.picks.at[i].row
            for name in properties_of(self.g, r, 0):
                if name not in found:
                    found[name] = new_idset()
                extend_idset(found[name], self.g.rows[r].rank, self.g.rows[r].rank)
        return found

    def _fits_r_lite(self):
        """Whether R_lite says it all, given that a node with every core and GPU listed is held."""
        cdef State g = self.graph()
        cdef tuple lite = (read_type(g, "core"), read_type(g, "gpu"))
        cdef dict listed = {}
        cdef set held = set(), unlisted = set()
        cdef Pick pick
        cdef int32_t node
        for pick in self.picks.at[:self.picks.used]:
            node = enclosing(g, pick.row, NODE)
            if not picked_vertices(g, &pick):
                continue
            if pick.row == node:
                held.add(node)
            elif pick.type in lite and node != NONE and not is_pooled(&g.rows[pick.row]):
                listed[node] = listed.get(node, 0) + popcount(pick.bits)
            else:
                unlisted.add(node)
        for node in held:
            pick = pick_of(g, node, 1)
            if listed.get(node, 0) < sum([units_under(g, &pick, type, TOTAL) for type in lite]):
                return False
        return unlisted <= held

    def _outline(self, bint implied=False):
        return outline(self.graph(), merged_picks(self, 0 if implied else QUIET))

    def _holdings(self):
        """Its (path, rank or -1, type, units, is debt, is quiet). A debt has its node's path."""
        cdef Selection found = merged_picks(self, 0)
        cdef State g = self.g
        cdef list holdings = []
        cdef Pick pick
        cdef uint64_t rest
        cdef int32_t i
        for i in range(found.picks.used):
            pick = found.picks.at[i]
            rest = 1 if pick.flags & DEBT else picked_vertices(g, &pick)
            while rest:
                holdings.append((
                    path_of(g, pick.row, lowest(rest)),
                    -1 if g.rows[pick.row].rank == NO_RANK else <int64_t>g.rows[pick.row].rank,
                    g.type_names[pick.type],
                    units_of_each(g, &pick),
                    pick.flags & DEBT != 0,
                    pick.flags & QUIET != 0,
                ))
                rest &= rest - 1
        return holdings

    def __eq__(self, other):
        if not isinstance(other, Allocation):
            return NotImplemented
        return self is other or (
            (self.job, self.start, self.end, self.reserved)
            == (other.job, other.start, other.end, other.reserved)
            and sorted([held[:5] for held in self._holdings()])
            == sorted([held[:5] for held in other._holdings()])
        )

    def __copy__(self):
        return self

    def __deepcopy__(self, memo):
        return self

    def __hash__(self):
        return hash((self.job, self.start, self.end))

    def __repr__(self):
        until = "" if self.end is None else f" until {self.end:.15g}"
        what = "Reservation" if self.reserved else "Allocation"
        return f"<{what} of job {self.job!r} on ranks '{self.ranks}' from {self.start:.15g}{until}>"


cdef inline Allocation new_allocation(State g, id, const Job* record, const Picks* picks):
    cdef Allocation made = Allocation.__new__(Allocation)
    cdef int32_t i
    made.picks.at = <Pick*>duplicate(picks.at, picks.used, sizeof(Pick))
    made.g, made.job, made.record, made.picks.used = g, id, record[0], picks.used
    for i in range(picks.used):
        g.scratch[picks.at[i].row].pins += 1
    return made


cdef Allocation allocation_of(State g, int32_t j):
    cdef Selection held = new_selection()
    cdef Job record = g.job_table[j]
    list_holds(g, j, &held.picks)
    return new_allocation(g, g.job_ids[j], &record, &held.picks)


cdef inline int64_t units_of_each(State g, const Pick* pick) noexcept:
    if pick.flags & DEBT or g.rows[pick.row].flags & POOL:
        return pick.bits
    return g.rows[pick.row].size


cdef Selection ranked_tops(Allocation allocation):
    """The top vertex of each of its ranks, in rank order."""
    cdef State g = allocation.graph()
    cdef Selection tops = new_selection()
    cdef int32_t i, r, kept = 0
    for i in range(allocation.picks.used):
        if counts_as_ranked(g, &allocation.picks.at[i]):
            r = enclosing(g, allocation.picks.at[i].row, RANKED)
            if not tops.picks.used or tops.picks.at[tops.picks.used - 1].row != r:
                append(&tops.picks, pick_of(g, r, 1))
    sort_picks(g, &tops.picks, by_rank_order)
    for i in range(tops.picks.used):
        if not kept or tops.picks.at[kept - 1].row != tops.picks.at[i].row:
            tops.picks.at[kept] = tops.picks.at[i]
            kept += 1
    tops.picks.used = kept
    return tops


cdef Selection merged_picks(Allocation allocation, int without):
    """Its picks that have none of some flags, in graph order."""
    cdef State g = allocation.graph()
    cdef Selection found = new_selection()
    cdef int32_t i
    for i in range(allocation.picks.used):
        if not allocation.picks.at[i].flags & without:
            append(&found.picks, allocation.picks.at[i])
    merge_rows(g, &found.picks)
    return found


cdef list outline(State g, Selection held):
    """(vertex, depth, amount, exclusive) for the picks and the vertices that lead to them."""
    cdef dict picks = {}, ways = {}, children = {}
    cdef list lines = []
    cdef set reached = set()
    cdef Pick pick
    cdef int32_t i, r, edge
    for i in range(held.picks.used):
        pick = held.picks.at[i]
        if g.rows[pick.row].flags & LINK:
            ways.setdefault(g.rows[pick.row].id, pick.row)
        elif not pick.flags & DEBT:
            picks[pick.row] = i
    for r in picks:
        while r != WORLD and r not in reached:
            reached.add(r)
            edge = ways.get(r, r)
            siblings = children.setdefault(g.rows[edge].parent, [])
            siblings.append((g.rows[edge].serial, g.rows[r].id, r))
            r = g.rows[edge].parent
    cdef list pending = [(WORLD, -1)]
    cdef uint64_t rest
    while pending:
        r, depth = pending.pop()
        if r in picks:
            pick = held.picks.at[<int32_t>picks[r]]
            rest = picked_vertices(g, &pick)
            while rest:
                lines.append((vertex_at(g, r, lowest(rest)), depth, units_of_each(g, &pick), True))
                rest &= rest - 1
        elif r != WORLD:
            lines.append((vertex_at(g, r, 0), depth, g.rows[r].size, False))
        pending += [(child[2], depth + 1) for child in sorted(children.get(r, ()), reverse=True)]
    return lines
