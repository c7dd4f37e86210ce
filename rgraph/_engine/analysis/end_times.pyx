# The agenda: the jobs in the order of their ends, and what the timeline has learnt about each end.
#
# It is made by the first search for a later start, and dropped when nobody has searched for a
# while, so a graph that doesn't plan ahead pays nothing for it.
#
# A dead end says that when some job ends, none of its nodes can give anything of some kind for so
# long. More bookings or outages leave that true. Whatever else could undo it calls `revise`, or
# drops the agenda.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

cdef enum:
    MAX_KINDS = 256  # of goal, that have dead ends kept for them
    PATIENCE = 256  # jobs that may open with no search, besides as many as there are


cdef struct DeadEnd:
    double until  # a window from the job's end finds nothing if it lasts this long
    int64_t version  # of the job, when that was found


cdef struct Revision:
    double start, end
    int32_t row


@cython.final
@cython.internal
cdef class DeadEnds:
    cdef DeadEnd* at  # by job
    cdef int32_t room

    def __dealloc__(self):
        PyMem_Free(self.at)


@cython.final
@cython.internal
cdef class Agenda:
    cdef Events ends  # in order, with jobs for values; a job that ends or moves leaves one behind
    cdef Events new  # yet to be merged in
    cdef dict dead_ends  # by kind of goal
    cdef list spare_gauges
    cdef Revision revised  # the latest, if nothing has been learnt since


cdef Agenda agenda_of(State g):
    """With every job's expected end in order."""
    cdef Agenda agenda = g.agenda
    cdef int32_t j
    if agenda is None:
        agenda = Agenda.__new__(Agenda)
        agenda.ends, agenda.new = Events.__new__(Events), Events.__new__(Events)
        agenda.dead_ends, agenda.spare_gauges = {}, []
    if g.agenda is None or agenda.ends.used > 2 * len(g.job_places) + PATIENCE:
        agenda.ends.used = agenda.new.used = 0
        for j in g.job_places.values():
            g.job_table[j].version = new_version(g)
            agenda.new.add(g.job_table[j].end, j)
    agenda.ends.merge(agenda.new)
    retime_overdue(g, agenda.ends)
    g.agenda, agenda.revised.row = agenda, NONE
    return agenda


cdef void retime_overdue(State g, Events ends) noexcept:
    """A job that is past its end is expected to end a second from now, whenever that is."""
    cdef Job* job
    cdef int32_t i = 0
    while i < ends.used and ends.at[i].time <= soon(g):
        job = &g.job_table[ends.at[i].value]
        if job.standing != VACANT and job.end <= g.clock:
            if ends.at[i].time != expected_end(g, job) and job.standing != DOWNTIME:
                ends.at[i].time, job.version = expected_end(g, job), new_version(g)
        i += 1
    sort_items(ends.at, i, sizeof(Event), by_time)


cdef inline int64_t new_version(State g) noexcept:
    g.versions += 1
    return g.versions


cdef inline int note_end(State g, int32_t j) except -1:
    """A job is new, or is about to be used with a new end."""
    if g.agenda is not None:
        g.job_table[j].version = new_version(g)
        g.agenda.new.add(g.job_table[j].end, j)
        if g.agenda.new.used > len(g.job_places) + PATIENCE:
            g.agenda = None
    return 0


cdef inline void revise(State g, int32_t r) noexcept:
    """A row, or its node, may have more to give than it had."""
    revise_between(g, r, 0, INFINITY)


cdef inline void revise_between(State g, int32_t r, double start, double end) noexcept:
    if g.agenda is not None:
        revise_around(g, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r, start, end)


cdef void revise_around(State g, int32_t top, double start, double end) noexcept:
    cdef Revision* last = &g.agenda.revised
    cdef int32_t r = top
    if last.row == top and last.start == start and last.end == end:
        return
    last[0] = Revision(start, end, top)
    while r != NONE:
        revise_holders(g, r, start, end)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE:
        revise_holders(g, r, start, end)
        r = g.rows[r].parent


cdef inline void revise_holders(State g, int32_t r, double start, double end) noexcept:
    """Those whose dead ends overlap the time."""
    cdef int32_t h = g.rows[r].holds
    cdef Job* job
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if job.end <= end and job.reach >= start:
            job.version, job.reach = new_version(g), 0
        h = g.holds[h].next


cdef inline int forget_layout(State g) except -1:
    """Call it when a vertex comes, goes or changes its size."""
    g.agenda = None
    if g.territories:
        g.territories.clear()
    return 0


cdef DeadEnds dead_ends_of(State g, tuple kind):
    cdef dict known = g.agenda.dead_ends
    cdef DeadEnds found = known.pop(kind, None) or DeadEnds.__new__(DeadEnds)
    grow_zeroed(&found.at, &found.room, len(g.job_ids), sizeof(DeadEnd))
    if len(known) == MAX_KINDS:
        del known[next(iter(known))]
    known[kind] = found
    return found


cdef tuple kind_of_goal(const Goal* goal):
    """All that decides whether a cell can give one of a goal."""
    cdef list inside = []
    cdef int i
    for i in range(goal.width):
        inside.append((goal.children[i].low, kind_of_goal(&goal.children[i])))
    return goal.type, goal.mode, goal.anywhere, goal.mixed, goal.contended, *inside
