# IntMap: a hash table from 64-bit integers to objects. A dict must make an object of each key, and
# that was a fifth of the cost of marking a node down and up.
#
# A key is in the first slot from its home on that was empty, and at most half the slots are in use.
# The collector doesn't see the values, so they must not lead back to the map.

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    LEAST_SLOTS = 16


cdef struct MapSlot:
    int64_t key
    PyObject* value  # NULL if the slot is empty


@cython.final
@cython.internal
cdef class IntMap:
    """Its keys are in no particular order, and None stands for the value of a missing one."""

    cdef MapSlot* slots
    cdef int32_t used, capacity  # the capacity is a power of two

    def __cinit__(self):
        grow_zeroed(&self.slots, &self.capacity, LEAST_SLOTS, sizeof(MapSlot))

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.capacity):
            Py_XDECREF(self.slots[i].value)
        PyMem_Free(self.slots)

    def __len__(self):
        return self.used

    def __iter__(self):
        cdef int32_t i
        keys = [self.slots[i].key for i in range(self.capacity) if self.slots[i].value != NULL]
        return iter(keys)

    def __setitem__(self, int64_t key, value):
        self.put(key, value)

    cdef inline int32_t home(self, int64_t key) noexcept:
        """The first slot to try for a key, by Fibonacci hashing."""
        return <uint64_t>key * 0x9E3779B97F4A7C15ULL >> 64 - lowest(self.capacity)

    cdef inline int32_t find(self, int64_t key) noexcept:
        """The slot that has a key, or else the empty one that it would go in."""
        cdef int32_t i = self.home(key)
        while self.slots[i].value != NULL and self.slots[i].key != key:
            i = (i + 1) & (self.capacity - 1)
        return i

    cdef inline object get(self, int64_t key):
        cdef PyObject* value = self.slots[self.find(key)].value
        return None if value == NULL else <object>value

    cdef int put(self, int64_t key, value) except -1:
        """Set a key's value, or with None, remove any that it has."""
        if 2 * self.used >= self.capacity:
            self.rehash(2 * <int64_t>self.capacity)
        elif self.capacity > LEAST_SLOTS and self.used < self.capacity // 16:
            self.rehash(self.capacity // 2)
        cdef int32_t i = self.find(key)
        cdef PyObject* old = self.slots[i].value
        if value is not None:
            Py_INCREF(value)
            self.slots[i] = MapSlot(key=key, value=<PyObject*>value)
            self.used += old == NULL
        elif old != NULL:
            self.vacate(i)
        Py_XDECREF(old)
        return 0

    cdef inline void vacate(self, int32_t gap) noexcept:
        """Empty a slot, and move back the later keys that could not be found across the gap."""
        cdef int32_t mask = self.capacity - 1, i = (gap + 1) & mask
        while self.slots[i].value != NULL:
            if (i - self.home(self.slots[i].key)) & mask >= (i - gap) & mask:
                self.slots[gap] = self.slots[i]
                gap = i
            i = (i + 1) & mask
        self.slots[gap].value = NULL
        self.used -= 1

    cdef int rehash(self, int64_t capacity) except -1:
        cdef MapSlot* old = self.slots
        cdef MapSlot* slots = NULL
        cdef int32_t i, old_capacity = self.capacity, new_capacity = 0
        grow_zeroed(&slots, &new_capacity, capacity, sizeof(MapSlot))
        self.slots, self.capacity = slots, new_capacity
        for i in range(old_capacity):
            if old[i].value != NULL:
                slots[self.find(old[i].key)] = old[i]
        PyMem_Free(old)
        return 0

    cdef IntMap copy(self):
        cdef IntMap copy = IntMap.__new__(IntMap)
        cdef int32_t i
        copy.rehash(self.capacity)
        for i in range(self.capacity):
            if self.slots[i].value != NULL:
                Py_INCREF(<object>self.slots[i].value)
                copy.slots[i] = self.slots[i]
        copy.used = self.used
        return copy
