# A node's outlook: how much of each type it has free at some time, and what bookings then leave.
#
# Less and less stays free as a window gets longer. An outlook keeps only the first and the last
# step of that, so it may promise too much but never too little, and it serves any request. It is an
# array of doubles: first IDLE, the time until which the node has no job, and then three for each
# column of the nodes' table. A time that is not after the outlook's own is given as 0.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int at_once_metric(int column) noexcept:
    """Where an outlook has the units that are free at its own time."""
    return 1 + 3 * column


cdef inline int lasting_metric(int column) noexcept:
    """Where it has those that no booking ever takes."""
    return 2 + 3 * column


cdef inline int until_metric(int column) noexcept:
    """Where it has the time after which a window gets only those."""
    return 3 + 3 * column


cdef int work_out_outlook(State g, int32_t node, double time, double* outlook) except -1:
    """Fill in a node's outlook from a time, which is no earlier than the clock."""
    cdef int32_t above = g.rows[node].parent
    cdef double closes = INFINITY
    cdef int metric
    for metric in range(at_once_metric(g.types[NODE_TYPE].width)):
        outlook[metric] = 0
    while above != NONE:
        closes, above = min(closes, first_holders(g, above, 1, time).start), g.rows[above].parent
    outlook[<int>IDLE] = closes
    add_to_outlook(g, node, time, closes, outlook)
    if outlook[<int>IDLE] == time:
        outlook[<int>IDLE] = 0
    return 0


cdef struct Holders:
    double start  # INFINITY if there are none
    uint64_t vertices


cdef Holders first_holders(State g, int32_t r, uint64_t among, double time) noexcept:
    """The jobs or bookings that are first, from a time, to have any of some vertices of a row."""
    cdef Holders first = Holders(start=INFINITY, vertices=0)
    cdef double start, past = time if time >= soon(g) else NEVER
    cdef const Job* job
    cdef uint64_t vertices
    cdef int32_t h = g.rows[r].holds if among else NONE
    while h != NONE and g.holds[h].latest > past:
        if vertices := picked_vertices(g, &g.holds[h].pick) & among:
            job = &g.job_table[g.holds[h].job]
            start = max(expected_start(job), time)
            if start <= first.start and start < expected_end(g, job):
                first.vertices = vertices | (first.vertices if start == first.start else 0)
                first.start = start
        h = g.holds[h].next
    return first


cdef int add_to_outlook(State g, int32_t r, double time, double closes, double* outlook) except -1:
    """Add a subtree to an outlook. `closes` is when someone first has one of its ancestors."""
    cdef const Row* row = &g.rows[r]
    cdef Holders first = first_holders(g, r, row.present, time)
    cdef uint64_t unheld = up_vertices(g, row) if closes > time else 0
    cdef int64_t at_once = popcount(unheld) * profile_of(g, row).size, lasting = at_once
    cdef int32_t child = row.first
    cdef double until = time
    cdef Window window
    cdef PoolUse use
    outlook[<int>IDLE] = min(outlook[<int>IDLE], first.start)
    if not row.flags & POOL:
        if unheld != row.present:
            first = first_holders(g, r, unheld, time)
        while first.start < closes:
            until, unheld = first.start, unheld & ~first.vertices
            lasting = popcount(unheld) * profile_of(g, row).size
            at_once = lasting if until == time else at_once
            closes = closes if child == NONE else until
            first = first_holders(g, r, unheld, time)
    elif unheld and first.start < closes:
        window = planning_window(time, closes)
        use = planned_use(g, &window, r)
        at_once = max(0, size_of(g, r) - use.at_start)
        lasting = max(0, size_of(g, r) - use.peak)
        until = use.peaks_at
    if lasting and closes != INFINITY:
        lasting, until = 0, closes
    cdef int c = column_in(&g.types[NODE_TYPE], row.type)
    outlook[at_once_metric(c)] += at_once
    outlook[lasting_metric(c)] += lasting
    if until > time:
        outlook[until_metric(c)] = max(outlook[until_metric(c)], until)
    while child != NONE and closes > time:
        if g.rows[child].present:
            add_to_outlook(g, child, time, closes, outlook)
        child = g.rows[child].next
    return 0
