# A node's outlook: what bookings leave of all that it has free now.
#
# Less and less stays free as a window gets longer. An outlook keeps only the last step of that, so
# it may promise too much but never too little, and it serves any request. It is an array of
# doubles: first IDLE, the time until which the node has no job, and then two for each column of the
# nodes' table. A time that is not after the clock is given as 0.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int lasting_metric(int column) noexcept:
    """Where an outlook has the units that are free, and that no booking ever takes."""
    return 1 + 2 * column


cdef inline int until_metric(int column) noexcept:
    """Where it has the time after which a window gets only those."""
    return 2 + 2 * column


cdef int work_out_outlook(State g, int32_t node, double* outlook) except -1:
    """Fill in a node's outlook, which must be all 0."""
    cdef int32_t above = g.rows[node].parent
    cdef double closes = INFINITY
    while above != NONE:
        closes, above = min(closes, first_holders(g, above, 1).start), g.rows[above].parent
    outlook[<int>IDLE] = closes
    add_to_outlook(g, node, closes, outlook)
    if outlook[<int>IDLE] == g.clock:
        outlook[<int>IDLE] = 0
    return 0


cdef struct Holders:
    double start  # INFINITY if there are none
    uint64_t vertices


cdef Holders first_holders(State g, int32_t r, uint64_t among) noexcept:
    """The jobs or bookings that are first, from now on, to close any of some vertices of a row."""
    cdef Holders first = Holders(start=INFINITY, vertices=0)
    cdef double start
    cdef const Job* job
    cdef uint64_t vertices
    cdef int32_t h = g.rows[r].holds if among else NONE
    while h != NONE and g.holds[h].latest > -INFINITY:
        if vertices := closed_vertices(g, &g.holds[h].pick) & among:
            job = &g.job_table[g.holds[h].job]
            start = max(expected_start(job), g.clock)
            if start <= first.start and start < expected_end(g, job):
                first.vertices = vertices | (first.vertices if start == first.start else 0)
                first.start = start
        h = g.holds[h].next
    return first


cdef int add_to_outlook(State g, int32_t r, double closes, double* outlook) except -1:
    """Add a subtree to an outlook. `closes` is when someone first has one of its ancestors."""
    cdef const Row* row = &g.rows[r]
    cdef Holders first = first_holders(g, r, row.present)
    cdef uint64_t unheld = up_vertices(g, row) if closes > g.clock else 0
    cdef int64_t lasting = popcount(unheld) * profile_of(g, row).size
    cdef int32_t child = row.first
    cdef double until = g.clock
    cdef Window window
    cdef PoolUse use
    outlook[<int>IDLE] = min(outlook[<int>IDLE], first.start)
    if not row.flags & POOL:
        if unheld != row.present:
            first = first_holders(g, r, unheld)
        while first.start < closes:
            until, unheld = first.start, unheld & ~first.vertices
            lasting = popcount(unheld) * profile_of(g, row).size
            closes = closes if child == NONE else until
            first = first_holders(g, r, unheld)
    elif unheld and first.start < closes:
        window = planning_window(g.clock, closes)
        use = planned_use(g, &window, r)
        lasting = max(0, size_of(g, r) - use.peak)
        until = use.peaks_at
    if lasting and closes != INFINITY:
        lasting, until = 0, closes
    cdef int c = column_in(&g.types[NODE_TYPE], row.type)
    outlook[lasting_metric(c)] += lasting
    if until > g.clock:
        outlook[until_metric(c)] = max(outlook[until_metric(c)], until)
    while child != NONE and closes > g.clock:
        if g.rows[child].present:
            add_to_outlook(g, child, closes, outlook)
        child = g.rows[child].next
    return 0
