# Conflicts: finding the rivals for particular resources, which are the jobs that stand in the way
# of them at a particular time.
#
# The matcher never needs these. They serve the calls that are told which resources are meant.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


cdef enum Users:
    # Which of the jobs on a vertex count. Each includes those before it.
    OWNERS_ONLY  # those that hold all of it
    SHARERS_TOO  # those that have a fraction
    ALL_USERS  # those that have a debt on it


cdef list jobs_on(State g, Selection where, bint with_windows):
    """The ids of the jobs and reservations on, above or below a selection.

    With `with_windows`, maintenance windows are listed too.
    """
    cdef Window ever = settled_window(0, INFINITY, own=NONE)
    cdef dict holders = {}
    cdef Pick pick
    ever.overdue, ever.downtime = True, with_windows
    keep_outermost(g, &where.picks)
    for pick in where.picks.at[:where.picks.used]:
        add_holders_of(g, &ever, pick.row, pick.bits, ALL_USERS, holders)
        add_holders(g, &ever, &pick, holders, above=SHARERS_TOO)
    return ids_in_order([g.job_ids[j] for j in holders])


cdef dict find_rivals(State g, const Window* window, const Picks* picks):
    """Map the index of each job in the way of some picks to a row where it is in the way.

    No row may be picked twice.
    """
    cdef dict rivals = {}
    cdef int32_t i
    for i in range(picks.used):
        add_holders(g, window, &picks.at[i], rivals)
        for j in pool_rivals(g, window, &picks.at[i]):
            rivals.setdefault(j, picks.at[i].row)
    return rivals


cdef int add_holders(
    State g, const Window* window, const Pick* pick, dict rivals, Users above=OWNERS_ONLY
) except -1:
    """Add to `rivals` the jobs that hold the picked vertices, or anything above or below them.

    A pool or a fraction's device can be shared, so those that share it are left to `pool_rivals`.
    """
    cdef int32_t r = pick.row
    if not picked_vertices(g, pick):
        return 0
    if not g.rows[r].flags & POOL:
        add_holders_of(g, window, r, pick.bits, OWNERS_ONLY if pick.fraction else ALL_USERS, rivals)
    r = NONE if pick.fraction else walk(g, r, pick.row)
    while r != NONE:
        add_holders_of(g, window, r, g.rows[r].present, ALL_USERS, rivals)
        r = walk(g, r, pick.row)
    r = g.rows[pick.row].parent
    while r != NONE:
        add_holders_of(g, window, r, 1, above, rivals)
        r = g.rows[r].parent
    return 0


cdef int add_holders_of(
    State g, const Window* window, int32_t r, uint64_t bits, Users users, dict rivals
) except -1:
    """Add to `rivals` the jobs that hold some of one row's vertices in a window."""
    cdef int32_t h = g.rows[r].holds
    cdef Hold hold
    cdef bint counts
    while h != NONE:
        hold = g.holds[h]
        if hold.pick.flags & DEBT:
            counts = users == ALL_USERS
        else:
            counts = picked_vertices(g, &hold.pick) & bits != 0
            counts &= users != OWNERS_ONLY or not hold.pick.fraction
        if counts and falls_in(g, window, hold.job):
            rivals.setdefault(hold.job, r)
        h = hold.next
    return 0


cdef list pool_rivals(State g, const Window* window, const Pick* pick):
    """The jobs that use a pool, or a fraction's device, at the last time in a window when too
    little of it is left for a pick.

    The past is ignored. The list is empty if the pick always fits, or is of neither.
    """
    cdef list users = []
    cdef double time = NEVER
    cdef const Job* job
    cdef Window remaining = window[0]
    cdef uint64_t device = pick.bits if pick.fraction else 0
    remaining.start = max(remaining.start, g.clock)
    if device:
        time = pool_use(g, &remaining, pick.row, ONE_DEVICE - <int>pick.fraction, device).crowded
    elif g.rows[pick.row].flags & POOL:
        time = pool_use(g, &remaining, pick.row, size_of(g, pick.row) - pick.bits).crowded
    cdef int32_t h = NONE if time == NEVER else g.rows[pick.row].holds
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if falls_in(g, &remaining, g.holds[h].job) and not device & ~g.holds[h].pick.bits:
            if expected_start(job) <= time < counted_end(g, &remaining, job):
                users.append(g.holds[h].job)
        h = g.holds[h].next
    return users


cdef bint is_trespassing(State g, int32_t r) noexcept:
    """Whether a running job holds some of a row, and another holds an ancestor."""
    cdef int32_t above, h = g.rows[r].holds if g.rows[r].flags & ANCESTOR_HELD else NONE
    while h != NONE:
        if g.job_table[g.holds[h].job].state == RUNNING and picked_vertices(g, &g.holds[h].pick):
            above = g.rows[r].parent
            while above != NONE:
                if g.rows[above].busy and not vertices_held_by(g, above, g.holds[h].job):
                    return True
                above = g.rows[above].parent
        h = g.holds[h].next
    return False
