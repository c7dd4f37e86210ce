# Telling the caches that the graph has changed. Changes and their undoing both call these.
#
# The caches are the requests' Plans, the gangs' domain trees, the constraints' masks, those that
# read the change log, and the Agenda, which analysis/end_times.pyx fills and reads. The Agenda
# remembers dead ends: that when some job ends, its nodes still can't meet some kind of goal. A dead
# end is believed only while its job keeps the same version.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

cdef int64_t last_schema = 0


cdef enum:
    PATIENCE = 256  # the Agenda is dropped once its unread ends outnumber the jobs by this many


cdef struct Invalidation:
    # A subtree that may have more to give between two times than it had.
    double start, end
    int32_t row


@cython.final
@cython.internal
cdef class Agenda:
    """The jobs in the order of their ends, and what searches have learnt about each end."""

    cdef Events ends  # sorted, with jobs for values; a job that ends or moves leaves a stale one
    cdef Events new  # ends that are yet to be merged into `ends`
    cdef dict dead_ends  # kind of goal -> DeadEnds
    cdef list spare_bounds  # RunningBounds, kept for the next search to use again
    cdef Invalidation invalidated  # the latest, which need not be repeated until the next search


cdef void change_schema(State g) noexcept:
    """Make every Plan, and every Part's template, out of date for this graph."""
    global last_schema
    last_schema += 1
    g.schema = last_schema


cdef int forget_layout(State g) except -1:
    """Drop every cache that lists rows, because rows have been freed or links have changed."""
    g.agenda = g.samples = None
    g.domain_trees.clear()
    g.forecasts.clear()
    return 0


cdef inline int note_layout(State g, int32_t r) except -1:
    """Tell the caches that some of a row's vertices have come, gone or changed their size."""
    cdef int32_t node = enclosing(g, r, NODE) if g.rows[r].flags & (NODE | INNER) else NONE
    if node != NONE:
        forget_hardware(g, node)
    elif g.forecasts:
        g.forecasts.clear()
    if g.domain_trees:
        g.domain_trees.clear()
    g.samples = None
    invalidate_row(g, r)
    note_change(g, r)
    return 0


cdef void stamp_node(State g, int32_t r) noexcept:
    """Make the filters test a node again, and forget the dead ends that depend on it."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef Index* index
    cdef int order
    invalidate_row(g, r)
    note_change(g, r)
    for order in range(<int>ORDERS):
        index = table.indexes[order]
        if index != NULL:
            stamp_blocks(g, index, index.places[g.rows[r].tally_index])


cdef inline int64_t new_version(State g) noexcept:
    g.last_version += 1
    return g.last_version


cdef inline int note_end(State g, int32_t j) except -1:
    """Tell the Agenda of a job that is new or has a new end."""
    if g.agenda is not None:
        forget_dead_ends(g, j)
        g.agenda.new.add(g.job_table[j].end, j)
        if g.agenda.new.used > len(g.job_indexes) + PATIENCE:
            g.agenda = None
    return 0


cdef inline void invalidate_row(State g, int32_t r) noexcept:
    """Forget the dead ends around a row, which may have more to give than it had at any time."""
    invalidate_between(g, r, 0, INFINITY)


cdef inline void invalidate_between(State g, int32_t r, double start, double end) noexcept:
    """Forget the dead ends around a row, or its node, that has more to give between two times."""
    if g.agenda is not None:
        invalidate_subtree(g, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r, start, end)


cdef void invalidate_subtree(State g, int32_t top, double start, double end) noexcept:
    """Forget the dead ends, between two times, of the jobs on, under or above a row."""
    cdef Invalidation* last = &g.agenda.invalidated
    cdef int32_t r = top
    if last.row == top and last.start == start and last.end == end:
        return
    last[0] = Invalidation(start=start, end=end, row=top)
    while r != NONE:
        invalidate_holders(g, r, start, end)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE:
        invalidate_holders(g, r, start, end)
        r = g.rows[r].parent


cdef inline void invalidate_holders(State g, int32_t r, double start, double end) noexcept:
    """Forget the dead ends of the jobs that hold one row, if they overlap the two times."""
    cdef int32_t h = g.rows[r].holds
    cdef Job* job
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if job.end <= end and job.reach >= start:
            job.version, job.reach = new_version(g), 0
        h = g.holds[h].next


cdef inline void forget_dead_ends(State g, int32_t j) noexcept:
    """Make whatever the Agenda has learnt about a job's end out of date."""
    g.job_table[j].version = new_version(g)


cdef inline void note_reach(State g, int32_t j, double until) noexcept:
    """Record that a dead end of this job depends on what happens up to some time."""
    g.job_table[j].reach = max(g.job_table[j].reach, until)
