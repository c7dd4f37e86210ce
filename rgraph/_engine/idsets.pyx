# IdSet: an immutable set of non-negative integers, in the text form of Flux RFC 22.
#
# The spans are ascending, and neither overlap nor touch, so equal sets have equal spans.

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport int64_t


cdef struct Span:
    int64_t first
    int64_t last  # inclusive


@cython.final
cdef class IdSet:
    cdef Span* spans
    cdef Py_ssize_t used
    cdef Py_ssize_t room

    def __dealloc__(self):
        PyMem_Free(self.spans)


cdef inline IdSet new_idset():
    """An empty set, to fill with `extend_idset` before anyone else sees it."""
    return IdSet.__new__(IdSet)


cdef int extend_idset(IdSet ids, int64_t first, int64_t last) except -1:
    """Add a span that starts no lower than any added before."""
    cdef Span* spans
    if ids.used and first <= ids.spans[ids.used - 1].last + 1:
        ids.spans[ids.used - 1].last = max(last, ids.spans[ids.used - 1].last)
        return 0
    if ids.used == ids.room:
        spans = <Span*>PyMem_Realloc(ids.spans, (2 * ids.room + 1) * sizeof(Span))
        if spans == NULL:
            raise MemoryError
        ids.spans, ids.room = spans, 2 * ids.room + 1
    ids.spans[ids.used] = Span(first, last)
    ids.used += 1
    return 0


cdef int64_t idset_floor(IdSet ids, int64_t id) noexcept:
    """The largest member that is at most `id`, or -1."""
    cdef Py_ssize_t low = 0, high = ids.used, middle
    while low < high:
        middle = (low + high) // 2
        if ids.spans[middle].first <= id:
            low = middle + 1
        else:
            high = middle
    return min(id, ids.spans[low - 1].last) if low else -1
