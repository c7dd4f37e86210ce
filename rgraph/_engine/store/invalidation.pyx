# Telling the caches that the graph has changed. Changes and their undoing both call these.
#
# The caches are the requests' Plans, the gangs' domain trees, the constraints' masks, those that
# read the change log, and the Agenda, which analysis/end_times.pyx fills and reads. The Agenda
# remembers gaps: how much is free on a job's nodes when it ends, and for how long.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t, int64_t

cdef int64_t last_schema = 0


cdef enum:
    PATIENCE = 256  # the Agenda is dropped once its unread ends outnumber the jobs by this many
    GAP_TYPES = 4  # the most types that gaps tell of


cdef struct Gap:
    # At most what a node has from some job's end. Units are `coarse`, and lengths in seconds.
    int32_t node
    float idle_for  # how long it has no job
    int16_t at_once[GAP_TYPES]  # the units that are free, by each of Agenda.types
    int16_t lasting[GAP_TYPES]  # those that a window gets if it is longer than `falls_after`
    float falls_after[GAP_TYPES]


cdef struct JobGaps:
    Gap widest  # as wide as any of them
    bint is_known  # or else the rest means nothing
    int32_t used, capacity
    double reach  # the latest time that they depend on
    Gap* at  # one for each of the job's nodes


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
    cdef JobGaps* gaps  # by job
    cdef int32_t capacity
    cdef int types[GAP_TYPES]  # that gaps tell of; WORLD where there is none yet
    cdef Invalidation invalidated  # the latest, which need not be repeated until the next search
    cdef list spare_bounds  # RunningBounds, kept for the next search to use again

    def __cinit__(self):
        self.ends, self.new, self.spare_bounds = Events.__new__(Events), Events.__new__(Events), []

    def __dealloc__(self):
        cdef int32_t j
        for j in range(self.capacity):
            PyMem_Free(self.gaps[j].at)
        PyMem_Free(self.gaps)


cdef void change_schema(State g) noexcept:
    """Make every Plan, and every Part's template, out of date for this graph."""
    global last_schema
    last_schema += 1
    g.schema = last_schema


cdef int forget_layout(State g) except -1:
    """Drop every cache that lists rows, because rows have been freed or links have changed."""
    g.agenda = g.samples = g.supply = None
    g.domain_trees.clear()
    g.forecasts.clear()
    g.packings.clear()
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
    forget_supply(g)
    invalidate_row(g, r)
    note_change(g, r)
    return 0


cdef void stamp_node(State g, int32_t r) noexcept:
    """Make the filters test a node again, and forget the gaps that depend on it."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef Index* index
    cdef int order
    invalidate_row(g, r)
    note_change(g, r)
    for order in range(<int>ORDERS):
        index = table.indexes[order]
        if index != NULL:
            stamp_blocks(g, index, index.places[g.rows[r].tally_index])


cdef inline int note_end(State g, int32_t j) except -1:
    """Tell the caches of a job that is new or has new times."""
    note_job(g, j)
    if g.agenda is not None:
        grow_zeroed(&g.agenda.gaps, &g.agenda.capacity, j + 1, sizeof(JobGaps))
        forget_gaps(g, j)
        g.agenda.new.add(g.job_table[j].end, j)
        if g.agenda.new.used > len(g.job_indexes) + PATIENCE:
            g.agenda = None
    return 0


cdef inline void invalidate_row(State g, int32_t r) noexcept:
    """Forget the gaps around a row, which may have more to give than it had at any time."""
    invalidate_between(g, r, 0, INFINITY)


cdef inline void invalidate_between(State g, int32_t r, double start, double end) noexcept:
    """Forget the gaps around a row, or its node, that has more to give between two times."""
    if g.agenda is not None:
        invalidate_subtree(g, enclosing(g, r, NODE) if g.rows[r].flags & INNER else r, start, end)


cdef void invalidate_subtree(State g, int32_t top, double start, double end) noexcept:
    """Forget the gaps, between two times, of the jobs on, under or above a row."""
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
    """Forget the gaps of the jobs that hold one row, if they overlap the two times."""
    cdef int32_t h = g.rows[r].holds
    cdef JobGaps* gaps
    while h != NONE:
        gaps = &g.agenda.gaps[g.holds[h].job]
        if gaps.is_known and gaps.reach >= start and g.job_table[g.holds[h].job].end <= end:
            gaps.is_known = False
        h = g.holds[h].next


cdef inline void forget_gaps(State g, int32_t j) noexcept:
    """Forget whatever the Agenda has learnt about a job's end."""
    if g.agenda is not None:
        g.agenda.gaps[j].is_known = False
