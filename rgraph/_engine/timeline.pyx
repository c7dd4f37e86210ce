# The earliest start of a request that doesn't fit now.
#
# Nothing is kept between calls, so jobs cost the same whether or not anyone plans ahead. A request
# that doesn't fit can only come to fit when some job ends. So a sweep slides the request's window
# from one end to the next. A gauge for each probe notes the cells that jobs enter and leave, and
# judges those again when it is asked. The matcher runs only when every gauge has enough.
#
# A search that follows links has no gauges, because a job can then matter far from its holds.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_GAUGES = 8


cdef struct Outlook:
    # One cell, in the window.
    int64_t gives
    int64_t gives_if_idle  # one more than that; 0 until it is needed
    int32_t touching  # the holds on or in it
    int32_t blocking  # the holds that take all of it
    bint stale


@cython.final
@cython.internal
cdef class Gauge:
    cdef Probe probe
    cdef Goal total_goal  # for a probe that stands for no term, but for one of the plan's needs
    cdef Outlook* outlooks  # from 1, in the order of the probe's cells
    cdef int32_t* outlook_of  # by row; 0 if it is not a cell
    cdef int32_t outlook_room, row_room
    cdef Picks stale  # cells
    cdef int64_t total  # of what the cells give; for a gang, the regions that have room for it
    cdef int64_t enough
    cdef Territory territory  # of a gang
    cdef int64_t* rooms  # by domain, as Room.inside
    cdef int32_t domain_room

    def __dealloc__(self):
        PyMem_Free(self.outlooks)
        PyMem_Free(self.outlook_of)
        PyMem_Free(self.stale.at)
        PyMem_Free(self.rooms)


cdef bint fits_later(State g, Plan plan, Policy policy, double after) except -1:
    """Find the first fit after a time at which there is none."""
    if not fits_at(g, plan, policy, IF_IDLE, after):
        return False
    cdef Events starts = Events.__new__(Events), ends = Events.__new__(Events)
    cdef list gauges = gauges_for(g, plan, policy)
    cdef int32_t j, entered = 0, left = 0
    cdef double start, end
    for j in range(len(g.job_ids)):
        if g.job_table[j].standing != VACANT and expected_end(g, &g.job_table[j]) > after:
            starts.add(expected_start(&g.job_table[j]), j)
            ends.add(expected_end(g, &g.job_table[j]), j)
    starts.sort()
    ends.sort()
    while left < ends.used:
        start = ends.at[left].time
        end = end_of(g, plan, start)
        if end == NEVER:
            break
        while entered < starts.used and starts.at[entered].time < end:
            cross(g, gauges, starts.at[entered].value, 1)
            entered += 1
        while left < ends.used and ends.at[left].time == start:
            cross(g, gauges, ends.at[left].value, -1)
            left += 1
        begin_search(g, plan, policy)
        if all_add_up(g, gauges, IN_FUTURE, start, end):
            if fits_at(g, plan, policy, IN_FUTURE, start):
                return True
    return False


cdef list gauges_for(State g, Plan plan, Policy policy, bint only_tops=False):
    cdef list gauges = []
    cdef Gauge gauge
    cdef Need need
    begin_search(g, plan, policy)
    if plan.tangled:
        return gauges
    if plan.gang is not None:
        gauge = Gauge.__new__(Gauge)
        gauge.territory = widest_territory(g, plan.gang)
        grow_zeroed(&gauge.rooms, &gauge.domain_room, gauge.territory.used, sizeof(int64_t))
        start_gauge(g, gauge, gang_probe(g, plan, gauge.territory), gauges)
        return gauges
    for need in plan.goals.needs[:plan.goals.need_count if plan.goals.contended else 0]:
        if not g.types[need.type].nested:  # goals that compete must also fit in total
            gauge = Gauge.__new__(Gauge)
            describe_leaf(g, &gauge.total_goal, need.type)
            start_gauge(g, gauge, new_probe(g, &gauge.total_goal, need.units), gauges)
    for probe in (top_probes(g, plan) if only_tops else probes_of(g, plan))[:MAX_GAUGES]:
        start_gauge(g, Gauge.__new__(Gauge), probe, gauges)
    return gauges


cdef void describe_leaf(State g, Goal* goal, int type) noexcept:
    """A goal for any vertices of a type, which borrows the streams of the plan's first."""
    goal.type, goal.mode, goal.anywhere = type, HELD, True
    goal.may_be_inner = goal.enters_nodes = g.types[type].inner > 0


cdef int start_gauge(State g, Gauge gauge, Probe probe, list gauges) except -1:
    cdef Picks* cells = &probe.cells.picks
    cdef int32_t i
    if times(probe.needed, cells.used + 1) == UNLIMITED:
        return 0  # its total could overflow
    gauge.probe, gauge.enough = probe, probe.needed if probe.gang is None else 1
    grow_zeroed(&gauge.outlooks, &gauge.outlook_room, cells.used + 1, sizeof(Outlook))
    grow_zeroed(&gauge.outlook_of, &gauge.row_room, g.row_count, sizeof(int32_t))
    for i in range(cells.used):
        gauge.outlook_of[cells.at[i].row] = i + 1
        disturb(g, gauge, cells.at[i].row, 0, 0)
    gauges.append(gauge)
    return 0


cdef int cross(State g, list gauges, int32_t j, int sign) except -1:
    """A job enters the window (1) or leaves it (-1)."""
    cdef int32_t h
    for gauge in gauges:
        h = g.job_table[j].holds
        while h != NONE:
            if g.holds[h].pick.bits:
                note_hold(g, <Gauge>gauge, &g.holds[h].pick, sign)
            h = g.holds[h].next_of_job
    return 0


cdef inline int note_hold(State g, Gauge gauge, const Pick* pick, int sign) except -1:
    cdef bint blocks = not (pick.flags & DEBT or g.rows[pick.row].flags & POOL)
    cdef int32_t r = pick.row
    while r != NONE and not gauge.outlook_of[r]:
        r = g.rows[r].parent
    if r != NONE:
        return disturb(g, gauge, r, sign, sign if blocks and r == pick.row else 0)
    r = walk(g, pick.row, pick.row)
    while r != NONE:
        if gauge.outlook_of[r]:
            disturb(g, gauge, r, sign, sign if blocks else 0)
        r = skip(g, r, pick.row) if gauge.outlook_of[r] else walk(g, r, pick.row)
    return 0


cdef inline int disturb(State g, Gauge gauge, int32_t cell, int touching, int blocking) except -1:
    cdef Outlook* outlook = &gauge.outlooks[gauge.outlook_of[cell]]
    outlook.touching += touching
    outlook.blocking += blocking
    if not outlook.stale:
        outlook.stale = True
        append(&gauge.stale, pick_of(g, cell, 1))
    return 0


cdef bint all_add_up(State g, list gauges, View view, double start, double end) except -1:
    cdef Gauge gauge
    cdef Outlook* outlook
    cdef int32_t i, cell
    cdef int64_t gives
    for gauge in gauges:
        for i in range(gauge.stale.used):
            cell = gauge.stale.at[i].row
            outlook = &gauge.outlooks[gauge.outlook_of[cell]]
            gives = judge_cell(g, gauge.probe, cell, outlook, view, start, end)
            if gauge.territory is None:
                gauge.total += gives - outlook.gives
            else:
                add_room(gauge, gauge.outlook_of[cell] - 1, gives - outlook.gives)
            outlook.gives, outlook.stale = gives, False
        gauge.stale.used = 0
        if gauge.total < gauge.enough:
            return False
    return True


cdef void add_room(Gauge gauge, int32_t cell, int64_t members) noexcept:
    """Pass a change in a cell's room up to its region, in whole slices."""
    cdef Territory t = gauge.territory
    cdef int32_t d = gauge.probe.cells.picks.at[cell].member
    cdef int64_t before, needed = gauge.probe.needed
    while members:
        before = in_slices(t, d, gauge.rooms[d])
        gauge.rooms[d] += members
        members = in_slices(t, d, gauge.rooms[d]) - before
        if t.domains[d].flags & REGION:
            gauge.total += (before + members >= needed) - (before >= needed)
            return
        d = t.domains[d].parent


cdef inline int64_t judge_cell(
    State g, Probe probe, int32_t cell, Outlook* outlook, View view, double start, double end
) except -1:
    if outlook.blocking or outlook.touching and must_be_idle(g, probe.goal, cell):
        return 0
    if outlook.touching:
        set_view(g, view, start, end)
        return cell_yield(g, probe, cell)
    if not outlook.gives_if_idle:
        set_view(g, IF_IDLE, start, end)
        outlook.gives_if_idle = 1 + cell_yield(g, probe, cell)
    return outlook.gives_if_idle - 1
