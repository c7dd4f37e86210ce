# The supply: how many vertices of a type the running jobs will give back, and when.
#
# A graph has one only once a queue has made a pass. A change to a job just notes it as stale, and
# is counted when the supply is next read. A change to the cluster itself drops the whole supply,
# which is also how a queue learns of that.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef int64_t last_revision = 0  # of any job in any graph, so that a copy's never repeat


cdef struct JobReturn:
    # What one job was last counted for.
    double end
    int32_t units
    bint shares_node  # it uses part of a node that it doesn't hold


@cython.final
@cython.internal
cdef class Returns:
    """The supply of one type, whose vertices are all of size 1. Those that are down don't count."""

    cdef int type
    cdef Events by_end  # the units that come back at each time, in order; none is 0
    cdef Events unmerged  # changes to those; empty once it has caught up
    cdef int64_t held  # the sum of them all
    cdef int64_t blemishes  # for nodes: the jobs that share one, and the outages inside one
    cdef JobReturn* by_job
    cdef int32_t capacity

    def __cinit__(self):
        self.by_end, self.unmerged = Events.__new__(Events), Events.__new__(Events)

    def __dealloc__(self):
        PyMem_Free(self.by_job)


@cython.final
@cython.internal
cdef class Supply:
    cdef list returns  # for each type that has been asked about
    cdef int64_t changes  # rises with each change to a job or a reservation
    cdef RowList stale  # the jobs that have changed since they were counted
    cdef uint8_t* is_stale  # by job
    cdef int32_t capacity

    def __cinit__(self):
        self.returns = []

    def __dealloc__(self):
        PyMem_Free(self.stale.at)
        PyMem_Free(self.is_stale)


cdef inline int note_job(State g, int32_t j) except -1:
    """Tell the supply that a job has come, is going, or has other holds or times."""
    global last_revision
    touch(g, JOB_TOUCHED, j)
    last_revision += 1
    g.job_table[j].revision = last_revision
    return 0 if g.supply is None else note_stale_job(g, j)


cdef int note_stale_job(State g, int32_t j) except -1:
    cdef Supply supply = g.supply
    if g.job_table[j].state == DOWNTIME:
        forget_supply(g)
        return 0
    supply.changes += 1
    grow_zeroed(&supply.is_stale, &supply.capacity, j + 1, sizeof(uint8_t))
    if not supply.is_stale[j]:
        append_row(&supply.stale, j)
        supply.is_stale[j] = True
    return 0


cdef inline void forget_supply(State g) noexcept:
    """Tell the queues that vertices, their status or properties, or windows have changed."""
    if g.supply is not None:
        g.supply = None
