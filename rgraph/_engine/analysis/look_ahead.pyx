# Hints that fetch a node's rows, holds and jobs from memory a few steps before a search reads them.
#
# A sweep visits nodes at random, and each of those three is found only from the one before, so it
# would otherwise spend most of its time waiting. A wrong hint does no harm.

from libc.stdint cimport int32_t


cdef enum:
    NEARBY_ROWS = 8  # a node's rows mostly follow it, and are about this many


cdef inline void will_read_rows(State g, int32_t node) noexcept:
    cdef int32_t r
    for r in range(node, min(node + NEARBY_ROWS, g.row_count)):
        will_read(&g.rows[r])


cdef inline void will_read_holds(State g, int32_t node) noexcept:
    cdef int32_t r
    for r in range(node, min(node + NEARBY_ROWS, g.row_count)):
        if g.rows[r].holds != NONE:
            will_read(&g.holds[g.rows[r].holds])


cdef inline void will_read_jobs(State g, int32_t node) noexcept:
    """Fetch the job of each row's newest hold, and the hold behind that."""
    cdef const Hold* hold
    cdef int32_t r
    for r in range(node, min(node + NEARBY_ROWS, g.row_count)):
        if g.rows[r].holds != NONE:
            hold = &g.holds[g.rows[r].holds]
            will_read(&g.job_table[hold.job])
            will_read(&g.holds[max(hold.next, 0)])


cdef inline void look_ahead(State g, const int32_t* nodes, int32_t count) noexcept:
    """Give each hint for some of the nodes that a search will visit next, in that order."""
    if count > 2:
        will_read_rows(g, nodes[2])
    if count > 1:
        will_read_holds(g, nodes[1])
    if count > 0:
        will_read_jobs(g, nodes[0])
