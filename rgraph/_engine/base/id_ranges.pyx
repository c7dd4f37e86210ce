# IdRanges: ids collected in any order under keys, to be sorted and folded into IdSets or text.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef struct IdRange:
    int64_t key
    int64_t first
    int64_t last  # inclusive


cdef int by_key_and_id(const void* a, const void* b) noexcept nogil:
    cdef const IdRange* one = <const IdRange*>a
    cdef const IdRange* other = <const IdRange*>b
    if one.key != other.key:
        return -1 if one.key < other.key else 1
    return (one.first > other.first) - (one.first < other.first)


@cython.final
@cython.freelist(2)
@cython.internal
cdef class IdRanges:
    """A growing list of ranges of ids, each under a key."""

    cdef IdRange* at
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int add(self, int64_t key, int64_t first, int64_t last) except -1:
        """Add a range, joining it to the latest one if it follows on under the same key."""
        cdef IdRange* latest = &self.at[self.used - 1] if self.used else NULL
        if latest != NULL and latest.key == key and latest.last + 1 == first:
            latest.last = last
            return 0
        grow(&self.at, &self.capacity, self.used + 1, sizeof(IdRange))
        self.at[self.used] = IdRange(key=key, first=first, last=last)
        self.used += 1
        return 0

    cdef int add_bits(self, int64_t key, int64_t base, uint64_t bits) except -1:
        """Add the id `base + i` for each set bit i, leaving out any that is negative."""
        cdef uint64_t later
        if base < 0:
            bits &= ~(bit_at(-base) - 1)
        while bits:
            later = bits & (bits + bit_at(lowest(bits)))  # the carry clears the lowest run
            self.add(key, base + lowest(bits), base + highest(bits ^ later))
            bits = later
        return 0

    cdef void sort(self) noexcept:
        sort_items(self.at, self.used, sizeof(IdRange), by_key_and_id)

    cdef str text_of(self, int64_t key):
        """One key's ids as an IdSet would write them. The ranges must have been sorted."""
        cdef TextBuffer out = new_text()
        cdef int32_t i = 0
        cdef int64_t first, last
        while i < self.used and self.at[i].key < key:
            i += 1
        while i < self.used and self.at[i].key == key:
            first, last = self.at[i].first, self.at[i].last
            while i < self.used and self.at[i].key == key and self.at[i].first <= last + 1:
                last, i = max(last, self.at[i].last), i + 1
            if out.used:
                out.add_mark(b",")
            write_range(out, first, last, width=0)
        return out.text()

    cdef dict fold(self):
        """A dict of each key's IdSet, in order of key. Equal neighbours share one object."""
        cdef dict sets = {}
        cdef IdSet ids, previous = None
        cdef int32_t i = 0
        cdef int64_t key
        self.sort()
        while i < self.used:
            key, ids = self.at[i].key, new_idset()
            while i < self.used and self.at[i].key == key:
                extend_idset(ids, self.at[i].first, self.at[i].last)
                i += 1
            if ids == previous:
                ids = previous
            sets[key] = previous = ids
        return sets
