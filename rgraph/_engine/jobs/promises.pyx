# Promises: the reservations that a queue makes. A promise is of a start time, so its resources are
# only one way to keep it, and give way to a call that can use no others.
#
# A promise that is lifted stays a job, but holds nothing. It must be put back, or its lifting
# rolled back, before the call ends.

from libc.stdint cimport int32_t


cdef inline bint is_promise(const Job* job) noexcept:
    return job.is_queued and job.state == RESERVED


cdef Selection lift_promise(State g, int32_t j):
    """Take all of a promise's holds from it, and return their picks."""
    cdef Selection held = holds_of(g, j)
    while g.job_table[j].holds != NONE:
        drop_hold(g, g.job_table[j].holds)
    return held


cdef bint put_back_promise(State g, int32_t j, Selection held) except -1:
    """Give a lifted promise its holds again. If others have taken some, close it instead."""
    cdef Window window = settled_window(g.job_table[j].start, g.job_table[j].end, own=j)
    cdef int32_t i
    if find_rivals(g, &window, &merged(g, &held.picks).picks):
        close_job(g, j)
        return False
    for i in range(held.picks.used - 1, -1, -1):
        add_hold(g, j, held.picks.at[i])
    return True


cdef dict lift_promises(State g, int32_t but):
    """Lift every promise but one job. Returns what each held, by its index."""
    cdef dict lifted = {}
    cdef int32_t j
    for j in range(len(g.job_ids) if g.promises else 0):
        if j != but and is_promise(&g.job_table[j]):
            lifted[j] = lift_promise(g, j)
    return lifted


cdef int put_back_promises(State g, dict lifted) except -1:
    for j, held in lifted.items():
        put_back_promise(g, j, held)
    return 0
