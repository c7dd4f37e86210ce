# A gauge keeps the total of what a probe's cells yield, while jobs come and go or time moves on.
#
# It judges only the cells that it is told are disturbed. A cell that it has not heard of yields
# nothing. For a gang, the total is of the regions that have room for all of it.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_GAUGES = 8


cdef struct Outlook:
    # One cell, as it was last judged.
    int64_t gives
    double until  # no less, while the window ends by this time
    int32_t row
    int32_t domain  # for a gang
    bint is_stale, is_giving  # it is on that list


@cython.final
@cython.internal
cdef class Gauge:
    cdef Probe probe
    cdef Goal total_goal  # for a probe that stands for no term, but for one of the plan's needs
    cdef bint on_nodes  # its cells are the nodes, and get an outlook when they are first disturbed
    cdef bint is_local  # no cell is larger than a node
    cdef Outlook* outlooks  # from 1
    cdef int32_t* outlook_of  # by row, or 0
    cdef int32_t used, outlook_room, row_room
    cdef RowList stale, giving  # cells; `giving` may also have some that have stopped
    cdef int64_t total, enough
    cdef Territory territory  # of a gang
    cdef int64_t* rooms  # by domain, as Room.inside
    cdef int32_t domain_room
    cdef DeadEnds dead_ends
    cdef int32_t ends_seen  # in the agenda

    def __dealloc__(self):
        PyMem_Free(self.outlooks)
        PyMem_Free(self.outlook_of)
        PyMem_Free(self.stale.at)
        PyMem_Free(self.giving.at)
        PyMem_Free(self.rooms)


cdef list gauges_for(Search s, Plan plan, list spare, bint only_tops):
    """They reuse the memory of the `spare` ones. Needs a search to have been begun.

    A search that follows links has none, because a job can then matter far from its holds.
    """
    cdef list gauges = []
    cdef Gauge gauge
    cdef Need need
    if plan.tangled:
        return gauges
    if plan.gang is not None:
        gauge = blank_gauge(spare)
        gauge.territory = widest_territory(s.graph, plan.gang)
        gauge.domain_room = 0
        grow_zeroed(&gauge.rooms, &gauge.domain_room, gauge.territory.used, sizeof(int64_t))
        start_gauge(s, gauge, gang_probe(plan), gauges)
        return gauges
    for need in plan.goals.needs[:plan.goals.need_count if plan.goals.contended else 0]:
        if not s.graph.types[need.type].traits.nested:  # goals that compete must also fit in total
            gauge = blank_gauge(spare)
            describe_leaf(s.graph, &gauge.total_goal, need.type)
            start_gauge(s, gauge, new_probe(&gauge.total_goal, need.units), gauges)
    for probe in (top_probes(plan) if only_tops else probes_of(s.graph, plan))[:MAX_GAUGES]:
        start_gauge(s, blank_gauge(spare), probe, gauges)
    return gauges


cdef Gauge blank_gauge(list spare):
    cdef Gauge gauge = spare.pop() if spare else Gauge.__new__(Gauge)
    cdef int32_t i
    for i in range(1, gauge.used):
        gauge.outlook_of[gauge.outlooks[i].row] = 0
    gauge.total = gauge.ends_seen = gauge.stale.used = gauge.giving.used = 0
    gauge.used, gauge.territory, gauge.dead_ends = 1, None, None
    return gauge


cdef void describe_leaf(State g, Goal* goal, int type) noexcept:
    """A goal for any vertices of a type, which borrows the streams of the plan's first."""
    goal.type, goal.mode, goal.anywhere = type, HELD, True
    goal.may_be_inner = goal.enters_nodes = g.types[type].inner > 0


cdef int start_gauge(Search s, Gauge gauge, Probe probe, list gauges) except -1:
    cdef const Goal* goal = probe.goal
    cdef const Picks* cells
    cdef Territory t = gauge.territory
    cdef int32_t i
    if times(probe.needed, s.graph.row_count) == UNLIMITED:
        return 0  # its total could overflow
    gauge.probe, gauge.enough = probe, probe.needed if probe.gang is None else 1
    gauge.on_nodes = goal.inner or goal.type != SLOT and s.graph.types[goal.type].is_node
    gauge.on_nodes &= probe.gang is None
    gauge.is_local = True
    grow_zeroed(&gauge.outlook_of, &gauge.row_room, s.graph.row_count, sizeof(int32_t))
    if t is not None:
        for i in range(t.used):
            if t.domains[i].flags & (CELL | INSIDE | BARREN) == CELL | INSIDE:
                disturb(gauge, t.domains[i].row).domain = i
    elif not gauge.on_nodes:
        cells = cells_of(s, probe)
        for i in range(cells.used):
            disturb(gauge, cells.at[i].row)
    for i in range(gauge.stale.used):
        gauge.is_local &= s.rows[gauge.stale.at[i]].flags & (NODE | INNER) != 0
    gauges.append(gauge)
    return 0


cdef inline Outlook* disturb(Gauge gauge, int32_t cell) except NULL:
    if not gauge.outlook_of[cell]:
        grow(&gauge.outlooks, &gauge.outlook_room, gauge.used + 1, sizeof(Outlook))
        gauge.outlooks[gauge.used] = Outlook(0, 0, cell, NONE, False, False)
        gauge.outlook_of[cell] = gauge.used
        gauge.used += 1
    cdef Outlook* outlook = &gauge.outlooks[gauge.outlook_of[cell]]
    if not outlook.is_stale:
        append_row(&gauge.stale, cell)
        outlook.is_stale = True
    return outlook


cdef inline bint is_cell(State g, Gauge gauge, int32_t r) noexcept:
    return g.rows[r].flags & NODE != 0 if gauge.on_nodes else gauge.outlook_of[r] != 0


cdef inline int32_t disturb_around(State g, Gauge gauge, int32_t top) except -2:
    """The cell that a row is in, or else those under it. Returns the top of all that."""
    cdef int32_t r = top
    while r != NONE and not is_cell(g, gauge, r):
        r = g.rows[r].parent
    top = r = top if r == NONE else r
    while r != NONE:
        if is_cell(g, gauge, r):
            disturb(gauge, r)
            r = skip(g, r, top)
        else:
            r = walk(g, r, top)
    return top


cdef int disturb_by_job(State g, Gauge gauge, int32_t j) except -1:
    cdef int32_t r, last = NONE, h = g.job_table[j].holds
    while h != NONE:
        r = g.holds[h].pick.row
        if g.holds[h].pick.bits and (last == NONE or g.rows[r].parent != last):
            last = disturb_around(g, gauge, r)
        h = g.holds[h].next_of_job
    return 0


cdef bint judge_stale(Search s, Gauge gauge) except -1:
    """In the search's view. Returns whether any of those cells gives something."""
    cdef bint gives = False
    cdef int32_t i
    for i in range(gauge.stale.used):
        gives |= judge(s, gauge, &gauge.outlooks[gauge.outlook_of[gauge.stale.at[i]]])
    gauge.stale.used = 0
    return gives


cdef inline bint judge(Search s, Gauge gauge, Outlook* outlook) except -1:
    s.next_booking = INFINITY
    cdef int64_t gives = cell_yield(s, gauge.probe, outlook.row)
    if gauge.territory is None:
        gauge.total += gives - outlook.gives
    else:
        add_room(gauge, outlook.domain, gives - outlook.gives)
    outlook.gives, outlook.until, outlook.is_stale = gives, s.next_booking, False
    if gives and not outlook.is_giving:
        append_row(&gauge.giving, outlook.row)
        outlook.is_giving = True
    return gives > 0


cdef void add_room(Gauge gauge, int32_t d, int64_t members) noexcept:
    """Pass a change in a cell's room up to its region, in whole slices."""
    cdef Territory t = gauge.territory
    cdef int64_t before, needed = gauge.probe.needed
    while members:
        before = in_slices(t, d, gauge.rooms[d])
        gauge.rooms[d] += members
        members = in_slices(t, d, gauge.rooms[d]) - before
        if t.domains[d].flags & REGION:
            gauge.total += (before + members >= needed) - (before >= needed)
            return
        d = t.domains[d].parent
