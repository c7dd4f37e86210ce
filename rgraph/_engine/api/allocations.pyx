# Allocation: what a job was given, as a value.
#
# It has its own copy of the picks and pins their rows, so it reads the same after the job has been
# released or the vertices removed. Everything else is worked out when it is asked for, and needs a
# turn only if it looks at other rows, or at properties.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


cdef enum:
    FEW_PICKS = 4


@cython.final
@cython.no_gc_clear
@cython.freelist(8)
cdef class Allocation:
    """The resources of one job, and its times. Immutable."""

    cdef State g
    cdef Picks picks
    cdef Pick few[FEW_PICKS]  # where `picks` are, if they fit
    cdef Selection tops  # see `ranked_tops`; None until it is asked for
    cdef Job record
    cdef PlacedGang gang  # None unless it is a gang
    cdef tuple lite  # if it was unpickled, `is_lite` of it and then of each of its `parts_of`
    cdef readonly object job

    def __cinit__(self, key):
        if key is not ENGINE_ONLY:
            raise TypeError("allocations come from a graph: see Graph.allocate")

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.picks.used):
            self.g.pins[self.picks.at[i].row] -= 1
            self.g.types[self.picks.at[i].type].pins -= 1
        if self.picks.at != self.few:
            PyMem_Free(self.picks.at)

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
        return self.record.state != RUNNING

    @property
    def ranks(self):
        cdef Selection tops = ranked_tops(self)
        return ranks_in(self.g, &tops.picks)

    @property
    def hosts(self):
        """The names of its ranks, in rank order."""
        cdef Selection tops = ranked_tops(self)
        cdef Hostlist hosts = Hostlist.__new__(Hostlist)
        cdef int32_t i
        for i in range(tops.picks.used):
            add_host(self.g, hosts, tops.picks.at[i].row)
        return hosts

    @property
    def members(self):
        """An Allocation for each member of a gang, the leader first. Any other job is its own."""
        return [self] if self.gang is None else parts_of(self)[1:]

    def ids(self, type):
        """The ids that it has of a type, by rank. Those with no rank are under None."""
        cdef State g = self.g
        cdef int wanted = read_type(g, type)
        cdef IdRanges ranges = IdRanges.__new__(IdRanges)
        cdef Pick* pick
        cdef int32_t i
        for i in range(self.picks.used):
            pick = &self.picks.at[i]
            if pick.type == wanted:
                ranges.add_bits(g.rows[pick.row].rank, g.rows[pick.row].id, picked_vertices(g, pick))
        cdef dict ids = ranges.fold()
        if NO_RANK in ids:
            ids[None] = ids.pop(NO_RANK)
        return ids

    def amount(self, type):
        """The units that it has of a type."""
        cdef int wanted = read_type(self.g, type)
        cdef int64_t units = 0
        cdef int32_t i
        for i in range(self.picks.used):
            if self.picks.at[i].type == wanted:
                units += picked_units(self.g, &self.picks.at[i])
        return units

    def vertices(self, type=None):
        """The vertices that it holds or has a share of, in graph order."""
        cdef int wanted = NONE if type is None else read_type(self.g, type)
        cdef Selection found = merged_picks(self, 0)
        cdef int32_t i
        for i in range(found.picks.used):
            if wanted not in (NONE, found.picks.at[i].type):
                found.picks.at[i].bits = 0
        return vertices_in(self.g, &found.picks)

    def to_r(self):
        """It as R version 1 (Flux RFC 20)."""
        return self.g._hook("r", self)

    def to_jgf(self):
        """It as a JGF graph (Flux RFC 40), with the ancestors of its vertices."""
        return self.g._hook("jgf", self)

    def to_text(self, format="simple"):
        """It as `resource-query` prints it, in one of that program's match formats."""
        return self.g._hook("text", (self, format))

    @property
    def _slots(self):
        return self.record.slots or max(1, len(self.ranks))

    @property
    def _subsystem(self):
        """The one that it was matched in."""
        cdef Pick pick
        for pick in self.picks.at[:self.picks.used]:
            if self.g.rows[pick.row].flags & FOREIGN:
                return kind_of(self.g, pick.row).subsystem
        return CONTAINMENT

    def _gang(self):
        """Of a gang: its Gang, lost members, whether they take whole nodes, and `parts_of` it."""
        cdef PlacedGang placed = self.gang
        return None if placed is None else (placed.query, placed.lost, placed.whole_nodes, parts_of(self))

    def _r_lite(self):
        return r_lite(self)

    def _fits_r_lite(self):
        _guard = enter_call(self.g)
        return is_lite(self)

    def _properties(self):
        _guard = enter_call(self.g)
        return ranks_by_property(self.g, ranked_tops(self))

    def _outline(self, bint implied=False):
        return outline(self.g, merged_picks(self, 0 if implied else IMPLICIT))

    def _holdings(self):
        return holdings(self.g, merged_picks(self, 0))

    def _leaves(self):
        return leaves_by_rank(self.g, merged_picks(self, 0))

    def __eq__(self, other):
        if not isinstance(other, Allocation):
            return NotImplemented
        return self is other or (
            (self.job, self.start, self.end, self.reserved)
            == (other.job, other.start, other.end, other.reserved)
            and sorted([held[:5] for held in self._holdings()])
            == sorted([held[:5] for held in other._holdings()])
        )

    def __reduce__(self):
        return restore_allocation, reduce_allocation(self, self.g._hook("blank graph", None))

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
    cdef Allocation made = Allocation.__new__(Allocation, ENGINE_ONLY)
    cdef int32_t i
    if picks.used > FEW_PICKS:
        made.picks.at = <Pick*>duplicate(picks.at, picks.used, sizeof(Pick))
    else:
        made.picks.at = made.few
        for i in range(picks.used):
            made.few[i] = picks.at[i]
    made.g, made.job, made.record, made.picks.used = g, id, record[0], picks.used
    for i in range(picks.used):
        g.pins[picks.at[i].row] += 1
        g.types[picks.at[i].type].pins += 1
    return made


cdef Allocation allocation_of(State g, int32_t j):
    cdef Selection held = holds_of(g, j)
    cdef Job record = g.job_table[j]
    cdef Allocation made = new_allocation(g, g.job_ids[j], &record, &held.picks)
    made.gang = g.gangs.get(j)
    return made


cdef list parts_of(Allocation whole):
    """An Allocation for each member's number. Number 0 has what is no member's."""
    cdef Job record = whole.record
    cdef Selection member
    cdef Allocation part
    cdef list members = []
    record.slots = 0
    for member in picks_by_member(&whole.picks, whole.gang):
        part = new_allocation(whole.g, whole.job, &record, &member.picks)
        part.lite = whole.lite and whole.lite[1 + len(members):2 + len(members)]
        members.append(part)
    return members


cdef bint is_lite(Allocation allocation) except -1:
    """Whether R_lite says it all. That depends on its nodes' other vertices, which a pickle lacks."""
    return allocation.lite[0] if allocation.lite else fits_r_lite(allocation.g, &allocation.picks)


cdef Selection ranked_tops(Allocation allocation):
    """The top vertex of each of its ranks, in rank order."""
    if allocation.tops is not None:
        return allocation.tops
    cdef State g = allocation.g
    cdef Selection tops = new_selection()
    cdef int32_t i, r, kept = 0
    for i in range(allocation.picks.used):
        if counts_as_ranked(g, &allocation.picks.at[i]):
            r = enclosing(g, allocation.picks.at[i].row, RANKED)
            if not tops.picks.used or tops.picks.at[tops.picks.used - 1].row != r:
                append(&tops.picks, pick_of(g, r, 1))
    sort_by_rank(g, &tops.picks)
    for i in range(tops.picks.used):
        if not kept or tops.picks.at[kept - 1].row != tops.picks.at[i].row:
            tops.picks.at[kept] = tops.picks.at[i]
            kept += 1
    tops.picks.used, allocation.tops = kept, tops
    return tops


cdef int add_host(State g, Hostlist hosts, int32_t r) except -1:
    """A name that follows a pattern is added without being spelt out."""
    cdef Kind kind = kind_of(g, r)
    cdef int64_t id = g.rows[r].id
    if g.rows[r].flags & NAMED or kind.width or not 0 <= id < 10**15 or ends_in_digit(kind.prefix):
        return host_add_name(hosts, name_of(g, r, 0))
    return host_add_run(hosts, kind.prefix, id, 1, 0, "")


cdef Selection merged_picks(Allocation allocation, int without):
    """Its picks that have none of some flags, in graph order."""
    cdef State g = allocation.g
    cdef Selection found = new_selection()
    cdef int32_t i
    for i in range(allocation.picks.used):
        if not allocation.picks.at[i].flags & without:
            append(&found.picks, allocation.picks.at[i])
    merge_rows(g, &found.picks)
    return found
