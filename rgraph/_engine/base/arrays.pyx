# Growing and copying the C arrays that the engine keeps its records in.
#
# An array is a pointer and a capacity, counted in items of `size` bytes. A function that may move
# an array takes the address of its pointer, and if memory runs out, leaves it as it was.

from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy


cdef inline int grow(void* array, int32_t* capacity, int64_t needed, size_t size) except -1:
    """Make sure that an array has capacity for `needed` items. New items are not set."""
    return 0 if needed <= capacity[0] else enlarge(<void**>array, capacity, needed, size)


cdef int enlarge(void** array, int32_t* capacity, int64_t needed, size_t size) except -1:
    """Reallocate an array to hold `needed` items, at least doubling its capacity."""
    cdef int64_t items = min(max(needed, 2 * <int64_t>capacity[0], 4), INT32_MAX)
    cdef void* moved = PyMem_Realloc(array[0], items * size) if needed <= items else NULL
    if moved == NULL:
        raise MemoryError
    will_roam(moved, items * size)
    array[0], capacity[0] = moved, items
    return 0


cdef int grow_zeroed(void* array, int32_t* capacity, int64_t needed, size_t size) except -1:
    """Make sure that an array has capacity for `needed` items. New items are zeroed."""
    cdef int32_t before = capacity[0]
    grow(array, capacity, needed, size)
    if capacity[0] > before:
        clear_memory((<char**>array)[0] + before * size, (capacity[0] - before) * size)
    return 0


cdef void free_array(void* array, int32_t* capacity) noexcept:
    """Free an array, and leave it empty and ready to grow again."""
    PyMem_Free((<void**>array)[0])
    (<void**>array)[0], capacity[0] = NULL, 0


cdef void* duplicate(const void* array, int64_t items, size_t size, int64_t spare=0) except NULL:
    """A newly allocated copy of some items, with `spare` capacity, which the caller must free."""
    cdef void* copy = PyMem_Malloc((items + spare) * size)
    if copy == NULL:
        raise MemoryError
    will_roam(copy, items * size)
    will_fill(copy, items * size)
    if items:
        memcpy(copy, array, items * size)
    return copy


cdef int copy_array(
    void* array, int32_t* capacity, const void* source, int32_t items, size_t size, int spare=0
) except -1:
    """Replace an array with a copy of the first `items` items of `source`."""
    spare = min(spare, INT32_MAX - items)
    cdef void* fresh = duplicate(source, items, size, spare)
    PyMem_Free((<void**>array)[0])
    (<void**>array)[0], capacity[0] = fresh, items + spare
    return 0
