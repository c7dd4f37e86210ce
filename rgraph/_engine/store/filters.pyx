# The records that let a cursor pass over more of an index: constraints that are bound to one graph,
# and lazy peaks. match/constraints.pyx and match/lazy_peaks.pyx make and read them.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint32_t


cdef enum Operator:
    ALL_OF, ANY_OF, NONE_OF, HAS_PROPERTY, COMPARES, HAS_HOST, HAS_RANK


@cython.final
@cython.internal
cdef class ConstraintTest:
    """One operator of a constraint, with what it remembers of its last answer."""

    cdef Operator operator
    cdef tuple operands  # of ConstraintTests
    cdef object subject  # a property, a Hostlist, or (property, comparison, number)
    cdef IdSet ranks  # for HAS_RANK, the ranks; for HAS_HOST, the ranks that had those names
    cdef int64_t nodes_added  # State.nodes_added when the names were looked up
    cdef dict last_properties  # the last that were tested, since neighbours mostly share theirs
    cdef bint last_verdict  # whether those passed


@cython.final
@cython.internal
cdef class Filter:
    """A whole constraint, and which entries of the node indexes lead to a node that meets it."""

    cdef ConstraintTest test
    cdef uint32_t* masks[3]  # by Order and then by block, a mask of those entries
    cdef int32_t capacities[3]
    cdef int64_t stamps[3]  # by Order, State.stamp when the masks were last brought up to date

    def __dealloc__(self):
        cdef int order
        for order in range(<int>ORDERS):
            PyMem_Free(self.masks[order])


cdef enum Subject:
    # What lazy peaks tell of each row.
    TOTALS  # for each column, the units that exist
    PIECES  # for each column, the most that is free in any one vertex of some type
    IDLE_NODES  # how many idle nodes are under it
    OUTLOOK  # what bookings leave of a node from now on; see match/outlooks.pyx
    CHOICES  # the ChoiceMetrics of the vertices of some type that meet some requirement


cdef enum ChoiceMetric:
    EXISTING_UNITS, FREE_UNITS
    LARGEST_ROOM  # the largest fraction that one device has free
    LARGEST_ROOM_WITH_POOLS  # and that its pools have free too
    CHOICE_METRICS


cdef size_t VALUES_OF_BLOCK = FANOUT * sizeof(double)  # the bytes of one metric of LazyPeaks


@cython.final
@cython.internal
cdef class LazyPeaks:
    """The peaks of one Subject for one index."""

    cdef Subject subject
    cdef int type  # for PIECES and CHOICES
    cdef Filter requirement  # for CHOICES, or None
    cdef bint ignores_bookings  # only while an OUTLOOK is being started
    cdef double clock  # when that was
    cdef int metrics  # how many values each entry has
    cdef double* values  # by place, and then by metric
    cdef uint32_t* stale  # by block, the entries that are to be worked out again
    cdef int32_t capacity, stale_capacity
    cdef int64_t stamp  # State.stamp when they were last brought up to date
    cdef int64_t misses  # that cursors have had for want of them since then
    cdef int64_t seen  # their place in the change log

    def __dealloc__(self):
        PyMem_Free(self.values)
        PyMem_Free(self.stale)
