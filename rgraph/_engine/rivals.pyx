# Rivals: the jobs that stand in the way of particular resources, at a particular time.
#
# The matcher never needs these. They are for the calls that are told which resources a job has.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef struct Contest:
    # Which jobs count. Running ones do until they are expected to end.
    double start, end
    int32_t own  # a job that doesn't, or NONE
    double due_before  # reservations count if they start before this
    bint late  # and, with this, even after their end
    bint downtime


cdef Contest contest_for(double start, double end, int32_t own) noexcept:
    return Contest(start, end, own, INFINITY, False, False)


cdef inline bint contends(State g, const Contest* contest, int32_t j) noexcept:
    cdef const Job* job = &g.job_table[j]
    if j == contest.own or job.standing == DOWNTIME and not contest.downtime:
        return False
    if job.standing == RESERVED and job.start >= contest.due_before:
        return False
    if job.standing == RUNNING:
        return contest.start < expected_end(g, job)
    return max(job.start, contest.start) < min(contested_end(g, contest, job), contest.end)


cdef inline double contested_end(State g, const Contest* contest, const Job* job) noexcept:
    return expected_end(g, job) if contest.late or job.standing == RUNNING else job.end


cdef list jobs_on(State g, Selection where):
    """The jobs and reservations that hold any of a selection, or anything above or below it."""
    cdef Contest ever = contest_for(0, INFINITY, NONE)
    cdef dict holders = {}
    cdef Pick pick
    ever.late = True
    keep_outermost(g, &where.picks)
    for pick in where.picks.at[:where.picks.used]:
        add_holders_of(g, &ever, pick.row, pick.bits, True, holders)
        add_holders(g, &ever, &pick, holders)
    return ids_in_order([g.job_ids[j] for j in holders])


cdef dict find_rivals(State g, const Contest* contest, const Picks* picks):
    """Maps the place of each rival to a row that it is wanted for. Each row is picked once."""
    cdef dict rivals = {}
    cdef int32_t i
    for i in range(picks.used):
        add_holders(g, contest, &picks.at[i], rivals)
        for j in pool_rivals(g, contest, &picks.at[i]):
            rivals.setdefault(j, picks.at[i].row)
    return rivals


cdef int add_holders(State g, const Contest* contest, const Pick* pick, dict rivals) except -1:
    """Add the jobs that hold the picked vertices, or anything above or below them."""
    cdef int32_t r = pick.row
    if not picked_vertices(g, pick):
        return 0
    if not g.rows[r].flags & POOL:
        add_holders_of(g, contest, r, pick.bits, True, rivals)
    r = walk(g, r, pick.row)
    while r != NONE:
        add_holders_of(g, contest, r, g.rows[r].present, True, rivals)
        r = walk(g, r, pick.row)
    r = g.rows[pick.row].parent
    while r != NONE:
        add_holders_of(g, contest, r, 1, False, rivals)
        r = g.rows[r].parent
    return 0


cdef int add_holders_of(
    State g, const Contest* contest, int32_t r, uint64_t bits, bint debtors, dict rivals
) except -1:
    cdef int32_t h = g.rows[r].holds
    cdef Hold hold
    while h != NONE:
        hold = g.holds[h]
        if picked_vertices(g, &hold.pick) & bits or debtors and hold.pick.flags & DEBT:
            if contends(g, contest, hold.job):
                rivals.setdefault(hold.job, r)
        h = hold.next
    return 0


cdef list pool_rivals(State g, const Contest* contest, const Pick* pick):
    """The jobs that use a pool at the last time when it has no room for the pick."""
    cdef list uses = [], users
    cdef int32_t h = g.rows[pick.row].holds if g.rows[pick.row].flags & POOL else NONE
    cdef const Job* job
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if contends(g, contest, g.holds[h].job):
            units = UNLIMITED if job.standing == DOWNTIME else <int64_t>g.holds[h].pick.bits
            start = max(expected_start(job), contest.start)
            uses.append((start, contested_end(g, contest, job), units, g.holds[h].job))
        h = g.holds[h].next
    for time in sorted({use[0] for use in uses}, reverse=True):
        users = [use for use in uses if use[0] <= time < use[1]]
        if sum([use[2] for use in users]) + pick.bits > g.rows[pick.row].size:
            return [use[3] for use in users]
    return []
