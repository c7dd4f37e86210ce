# The agenda: the jobs in the order of their ends, and what earliest.pyx has learnt about each end.
# Its record is in store/invalidation.pyx.
#
# It is made by the first search for a later start, and dropped when nobody has searched for a
# while, so a graph that doesn't plan ahead pays nothing for it.
#
# A dead end says that when some job ends, none of its nodes can give anything of some kind for so
# long. More bookings or outages leave that true. Whatever else could undo it calls `invalidate_row`
# or `invalidate_between`, or drops the agenda.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_KINDS = 256  # of goal, that have dead ends kept for them


cdef struct DeadEnd:
    double until  # a window from the job's end finds nothing if it lasts this long
    int64_t version  # of the job when that was found; the dead end holds while they are equal


@cython.final
@cython.internal
cdef class DeadEnds:
    """The dead ends that are known for one kind of goal."""

    cdef DeadEnd* at  # by job
    cdef int32_t capacity

    def __dealloc__(self):
        PyMem_Free(self.at)


cdef Agenda agenda_of(State g):
    """The graph's agenda, made or brought up to date, with every job's expected end in order."""
    cdef Agenda agenda = g.agenda
    cdef int32_t j
    if agenda is None:
        agenda = Agenda.__new__(Agenda)
        agenda.ends, agenda.new = Events.__new__(Events), Events.__new__(Events)
        agenda.dead_ends, agenda.spare_bounds = {}, []
    if g.agenda is None or agenda.ends.used > 2 * len(g.job_indexes) + PATIENCE:
        agenda.ends.used = agenda.new.used = 0
        for j in g.job_indexes.values():
            forget_dead_ends(g, j)
            agenda.new.add(g.job_table[j].end, j)
    agenda.ends.merge(agenda.new)
    retime_overdue(g, agenda.ends)
    g.agenda, agenda.invalidated.row = agenda, NONE
    return agenda


cdef void retime_overdue(State g, Events ends) noexcept:
    """Move the ends of overdue jobs to a second from now, when they are next expected."""
    cdef const Job* job
    cdef int32_t i = 0
    while i < ends.used and ends.at[i].time <= soon(g):
        job = &g.job_table[ends.at[i].value]
        if job.state != VACANT and job.end <= g.clock:
            if ends.at[i].time != expected_end(g, job) and job.state != DOWNTIME:
                ends.at[i].time = expected_end(g, job)
                forget_dead_ends(g, ends.at[i].value)
        i += 1
    sort_items(ends.at, i, sizeof(Event), by_time)


cdef DeadEnds dead_ends_of(State g, tuple kind):
    """The dead ends for a kind of goal. A full cache drops the least recently used kind."""
    cdef dict known = g.agenda.dead_ends
    cdef DeadEnds found = known.pop(kind, None) or DeadEnds.__new__(DeadEnds)
    grow_zeroed(&found.at, &found.capacity, len(g.job_ids), sizeof(DeadEnd))
    if len(known) == MAX_KINDS:
        del known[next(iter(known))]
    known[kind] = found
    return found


cdef tuple kind_of_goal(const Goal* goal):
    """A key made of all that decides whether a cell can give one of a goal."""
    cdef list inside = []
    cdef int i
    for i in range(goal.width):
        inside.append((goal.children[i].low, kind_of_goal(&goal.children[i])))
    flags = goal.anywhere, goal.mixed, goal.spills, goal.contended
    return goal.type, goal.mode, goal.grain, goal.grains_per_unit, flags, *inside
