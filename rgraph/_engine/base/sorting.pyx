# Sorting C arrays.

from libc.stdint cimport int32_t
from libc.stdlib cimport qsort


ctypedef int (*Comparison)(const void*, const void*) noexcept nogil


cdef void sort_items(void* items, int32_t count, size_t size, Comparison compare) noexcept:
    """Sort, at the cost of one pass where the items are in order already, as they mostly are."""
    cdef int32_t i
    for i in range(1, count):
        if compare(<char*>items + (i - 1) * size, <char*>items + i * size) > 0:
            qsort(items, count, size, compare)
            return
