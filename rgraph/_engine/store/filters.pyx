# The records of a constraint that is bound to one graph. match/constraints.pyx makes and reads
# them.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint32_t


cdef enum Operator:
    ALL_OF, ANY_OF, NONE_OF, HAS_PROPERTY, HAS_HOST, HAS_RANK


@cython.final
@cython.internal
cdef class ConstraintTest:
    """One operator of a constraint, with what it remembers of its last answer."""

    cdef Operator operator
    cdef tuple operands  # of ConstraintTests
    cdef object subject  # a property, or a Hostlist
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
