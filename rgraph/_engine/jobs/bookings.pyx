# Jobs whose resources are already settled: starting reservations, moving ends, and booking
# maintenance windows. Nothing here searches, so a job keeps the holds that it has.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError


cdef Selection picks_of_job(State g, int32_t j):
    """All that a job holds, in graph order, with one pick for each row."""
    cdef Selection held = holds_of(g, j)
    merge_rows(g, &held.picks)
    return held


cdef bint start_job(State g, int32_t j) except -1:
    """Start a reservation now, if it can be. Returns whether the job is running."""
    cdef Job job = g.job_table[j]
    if job.state == DOWNTIME:
        raise FormatError(f"{quote(g.job_ids[j])} is a maintenance window, not a reservation")
    if job.state == RUNNING:
        return True
    cdef Selection held = picks_of_job(g, j)
    cdef double end = min(g.clock + job.duration, g.expires_at)
    cdef Window window = settled_window(g.clock, end, own=j)
    cdef int32_t i
    window.due_before, window.downtime = job.start, True
    if job.damaged or window.end <= window.start or find_rivals(g, &window, &held.picks):
        return False
    for i in range(held.picks.used):
        if not can_give(g, &held.picks.at[i]):
            return False
    job.start, job.end, job.state = window.start, window.end, RUNNING
    change_job(g, j, &job)
    if job.is_queued:  # its queue must hear of this, even if the job has ended by then
        set_item(g, g.started_promises, job.serial, g.job_ids[j])
    return True


cdef bint can_give(State g, const Pick* pick) noexcept:
    """Whether the picked vertices are up, and a pool is big enough, ignoring other jobs."""
    cdef uint64_t down = picked_vertices(g, pick) & ~up_vertices(g, &g.rows[pick.row])
    return not down and not exceeds_pool(g, pick)


cdef inline bint exceeds_pool(State g, const Pick* pick) noexcept:
    """Whether a pick has more units of a pool than the pool's size."""
    return g.rows[pick.row].flags & POOL and <int64_t>pick.bits > size_of(g, pick.row)


cdef list move_end(State g, int32_t j, double end, bint unlimited):
    """Give a job a new end. Returns the ids of the reservations that were dropped to make way.

    With `unlimited`, the job is recorded as having asked for no limit on its duration.
    """
    cdef Job job = g.job_table[j]
    cdef Window window = settled_window(job.end, end, own=j)
    if end < job.start or (end == job.start and job.state != RUNNING):
        raise FormatError(f"job {quote(g.job_ids[j])} starts at {job.start}, so can't end at {end}")
    job.end, job.duration = end, INFINITY if unlimited else end - job.start
    job.is_past = False
    change_job(g, j, &job)
    retire_past_windows(g)
    if job.state == DOWNTIME or not g.bookings:
        return []
    cdef list dropped = displace(g, &window, picks_of_job(g, j))
    g.extensions += len(dropped) > 0
    return ids_in_order(dropped)


cdef list displace(State g, const Window* window, Selection held):
    """Drop the reservations that need any of `held` in a window, and return their ids.

    On a pool or a shared device, only as many go as must, starting with the one that starts last.
    """
    cdef dict holders = {}
    cdef list dropped = [], sharers
    cdef int32_t i, j
    for i in range(held.picks.used):
        add_holders(g, window, &held.picks.at[i], holders)
    for j in holders:
        if g.job_table[j].state == RESERVED:
            dropped.append(g.job_ids[j])
            close_job(g, j)
    for i in range(held.picks.used):
        while True:
            sharers = [
                (g.job_table[j].start, g.job_table[j].serial, j)
                for j in pool_rivals(g, window, &held.picks.at[i])
                if g.job_table[j].state == RESERVED
            ]
            if not sharers:
                break
            j = max(sharers)[2]
            dropped.append(g.job_ids[j])
            close_job(g, j)
    return dropped


cdef object add_downtime(State g, Selection where, double start, double end, id):
    """Book a maintenance window on a selection. Returns its id, which for None is made up."""
    if end <= start:
        raise FormatError(f"a maintenance window from {start} can't end at {end}")
    while id is None:
        g.default_windows += 1
        id = f"downtime{g.default_windows}"
        if id in g.job_indexes:
            id = None
    keep_outermost(g, &where.picks)
    open_job(g, unused_job_id(g, id), new_job(start, end, DOWNTIME), &where.picks)
    retire_past_windows(g)
    return id
