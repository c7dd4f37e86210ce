# Hints that fetch a node's rows, holds and jobs from memory a few steps before a search reads them.
#
# A sweep visits nodes at random, and each of those three is found only from the one before, so it
# would otherwise spend most of its time waiting. A wrong hint does no harm.

from libc.stdint cimport int32_t


cdef enum:
    NEARBY_ROWS = 8  # a node's rows mostly follow it, and are about this many
    JOBS_AT_ONCE = 16  # whose holds `fetch_jobs` walks side by side
    FIRST_HOLDS = 16  # that it walks of each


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
    if count > 5:
        will_read_rows(g, nodes[5])
    if count > 3:
        will_read_holds(g, nodes[3])
    if count > 1:
        will_read_jobs(g, nodes[1])


cdef void fetch_jobs(State g, const Event* ends, int count) noexcept:
    """Fetch the first holds of up to JOBS_AT_ONCE jobs, and their rows.

    Taking one step along each list in turn lets the waits overlap.
    """
    cdef int32_t holds[JOBS_AT_ONCE]
    cdef const Job* job
    cdef int _, i
    for i in range(count):
        job = &g.job_table[ends[i].value]
        holds[i] = NONE if job.state == VACANT else job.holds
    for _ in range(FIRST_HOLDS):
        for i in range(count):
            if holds[i] != NONE:
                will_read(&g.rows[g.holds[holds[i]].pick.row])
                holds[i] = g.holds[holds[i]].next_of_job
