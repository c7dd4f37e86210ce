# Holds: what one job has of one row. A hold is on two lists: its job's and its row's.
#
# Only a running job's holds show in the rows' `busy` and LOADED, and so in the tallies. Those of a
# booking, which is a reservation or a maintenance window, are only listed, for a search to find.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef int add_hold(State g, int32_t j, Pick pick) except -1:
    """Give a job a hold, and bring the counts up to date."""
    grow(&g.holds, &g.hold_capacity, g.hold_count + 1, sizeof(Hold))
    link_hold(g, j, pick)
    flush_counts(g)
    forget_gaps(g, j)
    return note_job(g, j)


cdef int drop_hold(State g, int32_t h) except -1:
    """Take a hold from its job and its row, and bring the counts up to date."""
    note_job(g, g.holds[h].job)
    unlink_hold(g, h)
    flush_counts(g)
    return 0


cdef int reduce_hold(State g, int32_t h, int64_t units) except -1:
    """Leave a debt with fewer units, and in its place among its row's holds."""
    cdef Hold hold = g.holds[h]
    hold.pick.bits = units
    drop_hold(g, h)
    log_event(g, HOLD_LINKED, h)
    insert_hold(g, h, hold)
    flush_counts(g)
    return 0


cdef inline float rounded_up(double time) noexcept:
    """A time as a float that is never earlier, for Hold.latest."""
    return <float>(time * (1 + 1e-7) + 1e-30) if time < 1e30 else INFINITY


cdef inline int link_hold(State g, int32_t j, Pick pick) except -1:
    """Give a job a hold. There must be capacity for one more. Call `flush_counts` afterwards."""
    cdef int32_t h = g.hold_count if g.spare_hold == NONE else g.spare_hold
    cdef int32_t newest = g.rows[pick.row].holds
    cdef float latest = rounded_up(g.job_table[j].end)
    log_event(g, HOLD_LINKED, h)
    if newest != NONE:
        latest = max(latest, g.holds[newest].latest)
    cdef Hold hold = Hold(
        pick=pick,
        job=j,
        next=newest,
        prev=NONE,
        next_of_job=g.job_table[j].holds,
        prev_of_job=NONE,
        latest=latest,
    )
    return insert_hold(g, h, hold)


cdef inline int insert_hold(State g, int32_t h, Hold hold) except -1:
    """Put a hold between the neighbours that it names. `h` must be the next hold that is spare."""
    cdef Job* job = &g.job_table[hold.job]
    if h == g.spare_hold:
        g.spare_hold = g.holds[h].next_of_job
    else:
        g.hold_count += 1
    # Copied whole, a struct that was just built stalls the processor: 3% of a small allocation.
    cdef Hold* stored = &g.holds[h]
    stored.pick, stored.job, stored.latest = hold.pick, hold.job, hold.latest
    stored.next, stored.prev = hold.next, hold.prev
    stored.next_of_job, stored.prev_of_job = hold.next_of_job, hold.prev_of_job
    if hold.prev == NONE:
        g.rows[hold.pick.row].holds = h
    else:
        g.holds[hold.prev].next = h
    if hold.next != NONE:
        g.holds[hold.next].prev = h
    if hold.prev_of_job == NONE:
        job.holds = h
    else:
        g.holds[hold.prev_of_job].next_of_job = h
    if hold.next_of_job != NONE:
        g.holds[hold.next_of_job].prev_of_job = h
    job.ranked += counts_as_ranked(g, &hold.pick)
    if job.state == RUNNING:
        charge(g, &hold.pick, 1)
    note_change(g, hold.pick.row)
    return track_hold(g, h, 1)


cdef inline int unlink_hold(State g, int32_t h) except -1:
    """Take a hold from its job and its row. Call `flush_counts` afterwards."""
    cdef Hold* hold = &g.holds[h]
    cdef Job* job = &g.job_table[hold.job]
    if g.undo is not None:
        log_change(g.undo, HOLD_UNLINKED, h).hold = hold[0]
    invalidate_between(g, hold.pick.row, expected_start(job), expected_end(g, job))
    note_change(g, hold.pick.row)
    track_hold(g, h, -1)
    if job.state == RUNNING:
        charge(g, &hold.pick, -1)
    job.ranked -= counts_as_ranked(g, &hold.pick)
    if hold.prev == NONE:
        g.rows[hold.pick.row].holds = hold.next
    else:
        g.holds[hold.prev].next = hold.next
    if hold.next != NONE:
        g.holds[hold.next].prev = hold.prev
    if hold.prev_of_job == NONE:
        job.holds = hold.next_of_job
    else:
        g.holds[hold.prev_of_job].next_of_job = hold.next_of_job
    if hold.next_of_job != NONE:
        g.holds[hold.next_of_job].prev_of_job = hold.prev_of_job
    hold.job, hold.next_of_job, g.spare_hold = NONE, g.spare_hold, h
    return 0


cdef inline int charge(State g, const Pick* pick, int sign) except -1:
    """Count a running job's hold in (1) or out (-1) of its row. Call `flush_counts` afterwards."""
    cdef Row* row = &g.rows[pick.row]
    cdef int32_t keeper = pick.row  # the lowest row whose tallies may change
    cdef Usage change
    if pick.flags & DEBT:
        change = Usage(allocated=sign * <int64_t>pick.bits, free=0)
        touch(g, DEBTS_TOUCHED, pick.row)
        g.debts += sign
        g.types[pick.type].debts += sign
    elif row.flags & PACKED:
        if pick.fraction and not changes_use(g, pick, sign):
            return 0
        change, keeper = charge_leaves(g, row, pick.bits, sign), row.parent
    elif pick.fraction:
        return update_partial_use(g, pick.row, ignored=pick if sign < 0 else NULL)
    else:
        change = charge_vertex(g, row, sign * pick.bits)
        if row.flags & POOL and g.rows[row.parent].flags & INNER and is_device(g, row.parent):
            update_partial_use(g, row.parent)
    if change.allocated or change.free:
        add_usage(g, keeper, pick.type, change)
    if row.first != NONE:
        update_descendants(g, pick.row)
    update_load(g, pick.row, change=sign if pick.flags & DEBT and pick.bits else 0)
    return 0


cdef bint changes_use(State g, const Pick* pick, int sign) noexcept:
    """Whether a fraction in a PACKED row is its device's first to come (1), or last to go (-1)."""
    cdef bint is_used = has_running_fraction(g, pick.row, pick.bits, pick if sign < 0 else NULL)
    return is_used != (g.rows[pick.row].busy & pick.bits != 0)


cdef uint64_t vertices_held_by(State g, int32_t r, int32_t j) noexcept:
    """A mask of the vertices of a row that one job holds."""
    cdef uint64_t bits = 0
    cdef int32_t h = g.rows[r].holds
    while h != NONE:
        if g.holds[h].job == j:
            bits |= picked_vertices(g, &g.holds[h].pick)
        h = g.holds[h].next
    return bits


cdef Selection holds_of(State g, int32_t j):
    """The pick of each of a job's holds, unsorted and unmerged."""
    cdef Selection held = new_selection()
    cdef int32_t h = g.job_table[j].holds
    while h != NONE:
        append(&held.picks, g.holds[h].pick)
        h = g.holds[h].next_of_job
    return held
