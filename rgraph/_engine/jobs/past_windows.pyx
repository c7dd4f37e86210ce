# Maintenance windows that are over. They stay until they are released, but cost a search nothing.
#
# Such a window is no longer counted in State.bookings. Its holds move behind the others on their
# rows, with a `latest` of minus infinity, where a search's walk along the holds stops.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t


cdef int retire_past_windows(State g) except -1:
    """Set aside the windows that have ended. Call it when the clock, or a window, has moved."""
    cdef int32_t j
    if g.clock < g.first_window_end:
        return 0
    g.phase, g.first_window_end = CHANGING, INFINITY
    for j in range(len(g.job_ids)):
        if g.job_table[j].state == DOWNTIME and not g.job_table[j].is_past:
            if g.job_table[j].end <= g.clock:
                retire_window(g, j)
            else:
                g.first_window_end = min(g.first_window_end, g.job_table[j].end)
    return 0


cdef int retire_window(State g, int32_t j) except -1:
    cdef Job job = g.job_table[j]
    cdef int32_t h = job.holds
    job.is_past = True
    change_job(g, j, &job)
    while h != NONE:
        move_behind(g, h)
        h = g.holds[h].next_of_job
    return 0


cdef int move_behind(State g, int32_t h) except -1:
    """Put a hold behind all on its row but those of past windows. It keeps its index."""
    cdef Hold hold = g.holds[h]
    unlink_hold(g, h)
    hold.prev, hold.next, hold.latest = NONE, g.rows[hold.pick.row].holds, -INFINITY
    while hold.next != NONE and g.holds[hold.next].latest > -INFINITY:
        hold.prev, hold.next = hold.next, g.holds[hold.next].next
    log_event(g, HOLD_LINKED, h)
    return insert_hold(g, h, hold)
