# Events: values at times, in a list that can be sorted, merged and searched by time.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


cdef struct Event:
    double time
    int64_t value


cdef int by_time(const void* a, const void* b) noexcept nogil:
    return ((<Event*>a).time > (<Event*>b).time) - ((<Event*>a).time < (<Event*>b).time)


@cython.final
@cython.internal
@cython.freelist(2)
cdef class Events:
    """A growing list of events, in the order in which they were added until it is sorted."""

    cdef Event* at
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int add(self, double time, int64_t value) except -1:
        grow(&self.at, &self.capacity, self.used + 1, sizeof(Event))
        self.at[self.used] = Event(time=time, value=value)
        self.used += 1
        return 0

    cdef void sort(self) noexcept:
        sort_items(self.at, self.used, sizeof(Event), by_time)

    cdef int merge(self, Events more) except -1:
        """Move all of `more` into this list, which must be sorted and stays so."""
        cdef int32_t unmoved = self.used
        more.sort()
        grow(&self.at, &self.capacity, unmoved + more.used, sizeof(Event))
        self.used += more.used
        while more.used:
            if unmoved and self.at[unmoved - 1].time > more.at[more.used - 1].time:
                unmoved -= 1
                self.at[unmoved + more.used] = self.at[unmoved]
            else:
                more.used -= 1
                self.at[unmoved + more.used] = more.at[more.used]
        return 0

    cdef double first_after(self, double time) noexcept:
        """The first time after `time` in a sorted list, or INFINITY if there is none."""
        cdef int32_t middle, low = 0, high = self.used
        while low < high:
            middle = (low + high) // 2
            if self.at[middle].time <= time:
                low = middle + 1
            else:
                high = middle
        return self.at[low].time if low < self.used else INFINITY
