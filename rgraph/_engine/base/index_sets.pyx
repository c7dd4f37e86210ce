# Sets of indexes into an array, such as rows or jobs, with a bit for each.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset


@cython.final
@cython.internal
cdef class IndexSet:
    """A set of numbers from 0 up to the limit that `new_index_set` was given."""

    cdef uint64_t* words
    cdef int32_t capacity

    def __dealloc__(self):
        PyMem_Free(self.words)

    cdef inline bint has(self, int32_t index) noexcept:
        return self.words[index >> 6] >> (index & 63) & 1

    cdef inline void add(self, int32_t index) noexcept:
        self.words[index >> 6] |= bit_at(index & 63)

    cdef inline void discard(self, int32_t index) noexcept:
        self.words[index >> 6] &= ~bit_at(index & 63)

    cdef int64_t size(self) noexcept:
        """How many numbers it has. After `fill`, that includes some beyond the limit."""
        cdef int64_t count = 0
        cdef int32_t i
        for i in range(self.capacity):
            count += popcount(self.words[i])
        return count

    cdef void fill(self) noexcept:
        """Add every number."""
        memset(self.words, 0xFF, self.capacity * sizeof(uint64_t))

    cdef void update(self, IndexSet other) noexcept:
        """Add all that is in another set, which has the same limit."""
        cdef int32_t i
        for i in range(self.capacity):
            self.words[i] |= other.words[i]

    cdef void intersect(self, IndexSet other) noexcept:
        """Keep only what another set, which has the same limit, has too."""
        cdef int32_t i
        for i in range(self.capacity):
            self.words[i] &= other.words[i]


cdef IndexSet new_index_set(int32_t limit):
    """An empty set that can take the numbers below `limit`."""
    cdef IndexSet indexes = IndexSet.__new__(IndexSet)
    grow_zeroed(&indexes.words, &indexes.capacity, limit // 64 + 1, sizeof(uint64_t))
    return indexes
