# The earliest start of a request that doesn't fit now.
#
# Nothing is kept between calls, so jobs cost the same whether or not anyone plans ahead. A request
# that doesn't fit can only come to fit when some job ends. So a sweep slides the request's window
# from one end to the next, and keeps each node's yield up to date as jobs enter and leave it. The
# matcher is asked only when the yields add up.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef struct Event:
    double time
    int32_t job


cdef struct Outlook:
    # One node, in the window.
    int64_t gives
    int64_t gives_if_idle  # one more than that; 0 until it is needed
    int32_t touching  # the holds on or in it
    int32_t blocking  # the holds on or above it
    bint stale


@cython.final
@cython.internal
cdef class Sweep:
    cdef Plan plan
    cdef Policy policy
    cdef Probe probe
    cdef Event* starts
    cdef Event* ends
    cdef Outlook* outlooks  # by seat
    cdef int32_t jobs, start_room, end_room, outlook_room
    cdef Picks stale  # nodes
    cdef int64_t total  # of what the nodes give

    def __dealloc__(self):
        PyMem_Free(self.starts)
        PyMem_Free(self.ends)
        PyMem_Free(self.outlooks)
        PyMem_Free(self.stale.at)


cdef int by_time(const void* a, const void* b) noexcept nogil:
    return ((<Event*>a).time > (<Event*>b).time) - ((<Event*>a).time < (<Event*>b).time)


cdef bint fits_later(State g, Plan plan, Policy policy, double after) except -1:
    """Find the first fit after a time at which there is none."""
    if not fits_at(g, plan, policy, IF_IDLE, after):
        return False
    cdef Sweep sweep = begin_sweep(g, plan, policy, after)
    cdef int32_t entered = 0, left = 0
    cdef double start, end
    while left < sweep.jobs:
        start = sweep.ends[left].time
        end = end_of(g, plan, start)
        if end == NONE:
            break
        while entered < sweep.jobs and sweep.starts[entered].time < end:
            cross(g, sweep, sweep.starts[entered].job, 1)
            entered += 1
        while left < sweep.jobs and sweep.ends[left].time == start:
            cross(g, sweep, sweep.ends[left].job, -1)
            left += 1
        if adds_up(g, sweep, start, end) and fits_at(g, plan, policy, IN_FUTURE, start):
            return True
    return False


cdef Sweep begin_sweep(State g, Plan plan, Policy policy, double after):
    cdef Sweep sweep = Sweep.__new__(Sweep)
    cdef int32_t j, node, seats = g.types[NODE_TYPE].seats
    cdef const Job* job
    sweep.plan, sweep.policy, sweep.probe = plan, policy, probe_of(g, plan)
    reserve(&sweep.starts, &sweep.start_room, len(g.job_ids), sizeof(Event))
    reserve(&sweep.ends, &sweep.end_room, len(g.job_ids), sizeof(Event))
    for j in range(len(g.job_ids)):
        job = &g.job_table[j]
        if job.standing != VACANT and expected_end(g, job) > after:
            sweep.starts[sweep.jobs] = Event(expected_start(job), j)
            sweep.ends[sweep.jobs] = Event(expected_end(g, job), j)
            sweep.jobs += 1
    sort_items(sweep.starts, sweep.jobs, sizeof(Event), by_time)
    sort_items(sweep.ends, sweep.jobs, sizeof(Event), by_time)
    if sweep.probe.needed > UNLIMITED // MAX_ROWS:
        sweep.probe = Probe(NULL, 0)  # the total could overflow
    if sweep.probe.goal != NULL:
        reserve_zeros(&sweep.outlooks, &sweep.outlook_room, seats, sizeof(Outlook))
        node = next_node(g, WORLD, WORLD)
        while node != NONE:
            disturb(g, sweep, node, 0, 0)
            node = next_node(g, node, WORLD)
    return sweep


cdef int cross(State g, Sweep sweep, int32_t j, int sign) except -1:
    """A job enters the window (1) or leaves it (-1)."""
    cdef int32_t r, node, h = NONE if sweep.probe.goal == NULL else g.job_table[j].holds
    cdef const Pick* pick
    while h != NONE:
        pick = &g.holds[h].pick
        r = pick.row
        if not pick.bits:
            pass
        elif g.rows[r].flags & (NODE | INNER):
            node = enclosing(g, r, NODE)
            disturb(g, sweep, node, sign, sign if r == node and not pick.flags & DEBT else 0)
        else:
            node = next_node(g, r, r)
            while node != NONE:
                disturb(g, sweep, node, 0, sign)
                node = next_node(g, node, r)
        h = g.holds[h].next_of_job
    return 0


cdef inline int disturb(State g, Sweep sweep, int32_t node, int touching, int blocking) except -1:
    cdef Outlook* outlook = &sweep.outlooks[g.rows[node].seat]
    outlook.touching += touching
    outlook.blocking += blocking
    if not outlook.stale:
        outlook.stale = True
        append(&sweep.stale, pick_of(g, node, 1))
    return 0


cdef bint adds_up(State g, Sweep sweep, double start, double end) except -1:
    cdef Goal* goal = sweep.probe.goal
    cdef Outlook* outlook
    cdef int32_t i, node
    if goal == NULL:
        return True
    cdef bint needs_idle = sweep.policy.whole_nodes or not goal.inner and goal.mode != SHARED
    begin_search(g, sweep.plan, sweep.policy)
    for i in range(sweep.stale.used):
        node = sweep.stale.at[i].row
        outlook = &sweep.outlooks[g.rows[node].seat]
        sweep.total -= outlook.gives
        if outlook.blocking or outlook.touching and needs_idle:
            outlook.gives = 0
        elif outlook.touching:
            set_view(g, IN_FUTURE, start, end)
            outlook.gives = node_yield(g, sweep.plan, sweep.probe, node)
        else:
            if not outlook.gives_if_idle:
                set_view(g, IF_IDLE, start, end)
                outlook.gives_if_idle = 1 + node_yield(g, sweep.plan, sweep.probe, node)
            outlook.gives = outlook.gives_if_idle - 1
        sweep.total += outlook.gives
        outlook.stale = False
    sweep.stale.used = 0
    return sweep.total >= sweep.probe.needed
