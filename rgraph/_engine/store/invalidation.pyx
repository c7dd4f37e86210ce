# Telling the caches that the graph has changed. Changes and their undoing both call these.
#
# The caches are the requests' Plans, the gangs' domain trees, the constraints' masks, and the Agenda,
# which analysis/end_times.pyx fills and reads.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

cdef int64_t last_schema = 0


cdef enum:
    PATIENCE = 256  # jobs that may open with no search, besides as many as there are


cdef struct Invalidation:
    double start, end
    int32_t row


@cython.final
@cython.internal
cdef class Agenda:
    cdef Events ends  # in order, with jobs for values; a job that ends or moves leaves one behind
    cdef Events new  # yet to be merged in
    cdef dict dead_ends  # by kind of goal
    cdef list spare_bounds
    cdef Invalidation invalidated  # the latest, if nothing has been learnt since


cdef void change_schema(State g) noexcept:
    global last_schema
    last_schema += 1
    g.schema = last_schema


cdef inline int forget_layout(State g) except -1:
    """Call it when a vertex comes, goes or changes its size."""
    g.agenda = None
    if g.domain_trees:
        g.domain_trees.clear()
    return 0


cdef void stamp_member(State g, int32_t r) noexcept:
    """Tell the filters and the timeline, when they next look, to judge a member again."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef int order
    invalidate_row(g, r)
    for order in range(<int>ORDERS):
        if table.indexes[order] != NULL:
            stamp_blocks(g, table.indexes[order], table.indexes[order].places[g.rows[r].tally_index])


cdef inline int64_t new_version(State g) noexcept:
    g.versions += 1
    return g.versions


cdef inline int note_end(State g, int32_t j) except -1:
    """A job is new, or is about to be used with a new end."""
    if g.agenda is not None:
        forget_dead_ends(g, j)
        g.agenda.new.add(g.job_table[j].end, j)
        if g.agenda.new.used > len(g.job_indexes) + PATIENCE:
            g.agenda = None
    return 0


cdef inline void invalidate_row(State g, int32_t r) noexcept:
    """A row, or its node, may have more to give than it had."""
    invalidate_between(g, r, 0, INFINITY)


cdef inline void invalidate_between(State g, int32_t r, double start, double end) noexcept:
    if g.agenda is not None:
        invalidate_subtree(g, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r, start, end)


cdef void invalidate_subtree(State g, int32_t top, double start, double end) noexcept:
    cdef Invalidation* last = &g.agenda.invalidated
    cdef int32_t r = top
    if last.row == top and last.start == start and last.end == end:
        return
    last[0] = Invalidation(start, end, top)
    while r != NONE:
        invalidate_holders(g, r, start, end)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE:
        invalidate_holders(g, r, start, end)
        r = g.rows[r].parent


cdef inline void invalidate_holders(State g, int32_t r, double start, double end) noexcept:
    """Those whose dead ends overlap the time."""
    cdef int32_t h = g.rows[r].holds
    cdef Job* job
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if job.end <= end and job.reach >= start:
            job.version, job.reach = new_version(g), 0
        h = g.holds[h].next


cdef inline void forget_dead_ends(State g, int32_t j) noexcept:
    """Whatever the agenda has learnt about a job's end no longer holds."""
    g.job_table[j].version = new_version(g)


cdef inline void note_reach(State g, int32_t j, double until) noexcept:
    """The agenda has a dead end for this job that depends on what happens up to some time."""
    g.job_table[j].reach = max(g.job_table[j].reach, until)
