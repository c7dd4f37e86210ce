# Allocation: what a job was given, as a value.
#
# It has its own copy of the picks and pins their rows, so it reads the same after the job has been
# released or the vertices removed. Everything else is worked out when it is asked for, and takes
# the graph's lock only if it looks at other rows, or at properties.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyTypeObject, newfunc
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


cdef enum:
    FEW_PICKS = 4


@cython.final
@cython.no_gc_clear
@cython.freelist(8)
cdef class Allocation:
    """The resources of one job, and its times.

    A graph makes it, as in `Graph.allocate`. It is an immutable value, which reads the same after
    its job has changed or gone: `graph.jobs[job]` gives the present one. It can be hashed and
    pickled, and equals another with the same job, times, `reserved` and resources.
    """

    cdef State g
    cdef Picks picks
    cdef Pick few[FEW_PICKS]  # where `picks` are, if they fit
    cdef Selection tops  # see `ranked_tops`; None until it is asked for
    cdef Job record
    cdef object labels  # of its slots; see jobs/slot_labels.pyx
    cdef PlacedGang gang  # None unless it is a gang or a group
    cdef Selection device_pools  # see `pools_of_devices`
    cdef Selection named  # see `named_picks`; None until it is asked for
    cdef tuple lite  # None unless unpickled: see `lite_verdicts`
    cdef object id  # the job's

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.picks.used):
            pins_on(self.g, self.picks.at[i].row)[0] -= 1
            self.g.types[self.picks.at[i].type].pins -= 1
        if self.picks.at != self.few:
            PyMem_Free(self.picks.at)

    @property
    def job(self):
        """The job's id, an integer or text."""
        return self.id

    @property
    def start(self):
        """When it started, or for a reservation when it is due to, in seconds."""
        return self.record.start

    @property
    def end(self):
        """When its time is up, in seconds, or None if it has no limit."""
        return None if self.record.end == INFINITY else self.record.end

    @property
    def reserved(self):
        """Whether it is a reservation, which has yet to be started."""
        return self.record.state != RUNNING

    @property
    def ranks(self):
        """The ranks that it has resources on, as an IdSet."""
        cdef Selection tops = ranked_tops(self)
        return ranks_in(self.g, &tops.picks)

    @property
    def hosts(self):
        """The names of its ranks, as a Hostlist in the order of `ranks`."""
        cdef Selection tops = ranked_tops(self)
        return hosts_of(self.g, &tops.picks)

    @property
    def members(self):
        """A list with an Allocation for each member of a gang, the leader first.

        A member that has been released is empty. Any other job is its own only member.
        """
        return [self] if self.gang is None or is_group(self.gang) else members_of_job(self)[1:]

    @property
    def parts(self):
        """A dict of the name of each part of a group to its Allocation. Any other job has none."""
        if self.gang is None or not is_group(self.gang):
            return {}
        return dict(zip([name for name, _ in self.gang.query._assembly.parts], parts_of(self)))

    @property
    def slots(self):
        """A dict of the label of each slot that was used to how many there are.

        That shows which of some alternatives was chosen. R has no labels, so the slots of a job
        that was claimed from it are "default".
        """
        cdef dict counts = {}
        for _, label, number in list_labels(self.labels, self.record.slots):
            counts[label] = counts.get(label, 0) + number
        return counts

    def ids(self, type):
        """List the ids of its vertices of one type, with the devices that it has a part of.

        Args:
            type: A vertex type, such as "gpu".

        Returns:
            A dict of rank to IdSet. Ids that have no rank are under None, and -1 is left out.

        Raises:
            FormatError: `type` is not text.
        """
        cdef State g = self.g
        cdef int wanted = read_type(g, type)
        cdef IdRanges ranges = IdRanges.__new__(IdRanges)
        cdef const Picks* picks = named_picks(self)
        cdef const Pick* pick
        cdef const Row* row
        cdef int32_t i
        for i in range(picks.used):
            pick = &picks.at[i]
            if pick.type == wanted:
                row = &g.rows[pick.row]
                ranges.add_bits(row.rank, row.id, picked_vertices(g, pick))
        cdef dict ids = ranges.fold()
        if NO_RANK in ids:
            ids[None] = ids.pop(NO_RANK)
        return ids

    def amount(self, type):
        """Count its units of one type, debts included.

        Args:
            type: A vertex type, such as "memory".

        Returns:
            The number of units, which is 0 if it has none. It is a float if it has parts of
            devices. Units of a device's pool count as the same part of the device.

        Raises:
            FormatError: `type` is not text.
        """
        cdef int wanted = read_type(self.g, type)
        cdef const Picks* picks = named_picks(self)
        cdef int64_t units = 0, fractions = 0
        cdef int32_t i
        for i in range(picks.used):
            if picks.at[i].type == wanted and picks.at[i].fraction:
                fractions += picks.at[i].fraction
            elif picks.at[i].type == wanted:
                units += picked_units(self.g, &picks.at[i])
        return (<double>units * ONE_DEVICE + fractions) / ONE_DEVICE if fractions else <object>units

    def vertices(self, type=None):
        """List the vertices that it holds or has a share of.

        Args:
            type: The only type to list, or None for all.

        Returns:
            The vertices in graph order. Like any Vertex, each shows the graph's present state.

        Raises:
            FormatError: `type` is not text.
        """
        cdef int wanted = NONE if type is None else read_type(self.g, type)
        cdef const Picks* picks = named_picks(self)
        cdef Selection found = new_selection()
        cdef Pick pick
        for pick in picks.at[:picks.used]:
            if wanted in (NONE, pick.type):
                pick.fraction = 0
                append(&found.picks, pick)
        merge_rows(self.g, &found.picks)
        return vertices_in(self.g, &found.picks)

    def to_r(self):
        """Describe it as R version 1 (Flux RFC 20).

        Returns:
            A dict for `json.dump` or `Graph.claim`, with the properties that its vertices have now.
        """
        return self.g._hook("r", self)

    def to_jgf(self):
        """Describe it as a JGF graph (Flux RFC 40), with the ancestors of its vertices.

        Returns:
            A dict for `json.dump` or `Graph.claim`, with the properties that its vertices have now.
        """
        return self.g._hook("jgf", self)

    def to_text(self, format="simple"):
        """Describe it as `rgraph query` prints a match, less the labels.

        Args:
            format: "simple", "pretty_simple", "jgf", "jgf_shorthand", "rlite", "rv1",
                "rv1_nosched" or "rv1_shorthand".

        Returns:
            The text, with any JSON on one line.

        Raises:
            FormatError: The format is none of those.
        """
        return self.g._hook("text", (self, format))

    @property
    def _slots(self):
        return self.record.slots or max(1, len(self.ranks))

    def _labels(self):
        """How many of its slots run tasks, and their `list_labels`, or None for the default."""
        slots = self.record.slots
        return slots, None if self.labels is None else list_labels(self.labels, slots)

    @property
    def _subsystem(self):
        """The subsystem that it was matched in."""
        cdef Pick pick
        for pick in self.picks.at[:self.picks.used]:
            if self.g.rows[pick.row].flags & FOREIGN:
                return kind_of(self.g, pick.row).subsystem
        return CONTAINMENT

    def _gang(self):
        """(Gang or Group, lost members, whether they take whole nodes, sizes, `members_of_job`).

        It is None for any other job.
        """
        cdef PlacedGang placed = self.gang
        if placed is None:
            return None
        return placed.query, placed.lost, placed.whole_nodes, placed.sizes, members_of_job(self)

    def _r_lite(self):
        return r_lite(self)

    def _r_lite_text(self):
        return r_lite_text(self)

    def _r_text(self, str scheduling=None):
        _guard = enter_call(self.g)
        return r_text(self, scheduling)

    def _fits_r_lite(self):
        _guard = enter_call(self.g)
        return is_lite(self)

    def _is_flat(self):
        return is_flat(self.g, &self.picks)

    def _properties(self):
        _guard = enter_call(self.g)
        return ranks_by_property(self.g, ranked_tops(self))

    def _outline(self, bint implied=False):
        return outline(self.g, merged_picks(self, without=0 if implied else IMPLICIT))

    def _holdings(self):
        return holdings(self.g, merged_picks(self, without=0))

    def _positions(self):
        return positions_among_twins(self.g, merged_picks(self, without=0))

    def _leaves(self):
        return leaves_by_rank(self.g, merged_picks(self, without=0))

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


cdef object refuse_allocation(type cls, PyObject* arguments, PyObject* keywords):
    raise TypeError("allocations come from a graph: see Graph.allocate")


# Python makes an object through this slot. The engine doesn't, and so needs no arguments to tell
# its own calls by.
(<PyTypeObject*>Allocation).tp_new = <newfunc>refuse_allocation


cdef inline Allocation new_allocation(State g, id, const Job* record, labels, const Picks* picks):
    """An Allocation with a copy of the picks. It pins their rows and types until it is freed."""
    cdef Allocation made = Allocation.__new__(Allocation)
    cdef bint may_have_pools = False
    cdef int32_t i
    if picks.used > FEW_PICKS:
        made.picks.at = <Pick*>duplicate(picks.at, picks.used, sizeof(Pick))
    else:
        made.picks.at = made.few
        for i in range(picks.used):
            made.few[i] = picks.at[i]
    made.g, made.id, made.record, made.picks.used = g, id, record[0], picks.used
    for i in range(picks.used):
        pins_on(g, picks.at[i].row)[0] += 1
        g.types[picks.at[i].type].pins += 1
        may_have_pools |= g.types[picks.at[i].type].traits.divisible
    if labels is not None:
        made.labels = labels
    if may_have_pools and record.state != DOWNTIME:
        made.device_pools = pools_of_devices(g, picks)
    return made


cdef Allocation allocation_of(State g, int32_t j):
    cdef Selection held = holds_of(g, j)
    cdef Job record = g.job_table[j]
    cdef Allocation made = new_allocation(g, g.job_ids[j], &record, g.job_labels[j], &held.picks)
    made.gang = g.gangs.get(j)
    return made


cdef const Picks* named_picks(Allocation allocation) except NULL:
    """An allocation's picks, with the devices that it uses through their pools."""
    if allocation.device_pools is None:
        return &allocation.picks
    if allocation.named is None:
        pools = allocation.device_pools
        allocation.named = with_devices_of_pools(allocation.g, &allocation.picks, pools)
    return &allocation.named.picks


cdef bint is_lite(Allocation allocation) except -1:
    """Whether R_lite describes an allocation in full.

    That depends on its nodes' other vertices, which a pickle lacks, so a pickle has the answer.
    """
    return allocation.lite[0] if allocation.lite else fits_r_lite(allocation.g, &allocation.picks)


cdef Selection ranked_tops(Allocation allocation, RankedPicks ranked=None):
    """The top vertex of each of its ranks, in rank order. `ranked` saves sorting its picks."""
    if allocation.tops is None:
        if ranked is None:
            ranked = in_rank_order(allocation.g, &allocation.picks)
        allocation.tops = tops_of(allocation.g, ranked)
    return allocation.tops


cdef Hostlist hosts_of(State g, const Picks* picks):
    """The names of some rows. One that is just a prefix and an id is not spelt out."""
    cdef Hostlist hosts = Hostlist.__new__(Hostlist)
    cdef const Row* row
    cdef Kind kind
    cdef int32_t end, first = 0
    while first < picks.used:
        row, end = &g.rows[picks.at[first].row], first + 1
        kind = kind_of(g, picks.at[first].row)
        if kind.width or ends_in_digit(kind.prefix) or not has_plain_id(row):
            host_add_name(hosts, name_of(g, picks.at[first].row, 0))
        else:
            while end < picks.used and follows_by(g, &g.rows[picks.at[end].row], row, end - first):
                end += 1
            host_add_run(hosts, kind.prefix, row.id, end - first, 0, "")
        first = end
    return hosts


cdef inline bint has_plain_id(const Row* row) noexcept:
    """Whether a row's name ends in its id, and a host list would take that for a number."""
    return not row.flags & NAMED and 0 <= row.id < 1_000_000_000_000_000LL


cdef inline bint follows_by(State g, const Row* row, const Row* first, int32_t step) noexcept:
    """Whether a row has the name of `first`, with a number that is higher by `step`."""
    cdef bint is_same_kind = profile_of(g, row).kind == profile_of(g, first).kind
    return is_same_kind and row.id == first.id + step and has_plain_id(row)


cdef Selection merged_picks(Allocation allocation, int without):
    """An allocation's picks that have none of the flags in `without`, in graph order."""
    cdef State g = allocation.g
    cdef Selection found = new_selection()
    cdef int32_t i
    for i in range(allocation.picks.used):
        if not allocation.picks.at[i].flags & without:
            append(&found.picks, allocation.picks.at[i])
    merge_rows(g, &found.picks)
    return found
