# Events: values at times, in a list that can be sorted, merged and searched by time, or be a heap.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove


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
        cdef int32_t moved, stays, unmoved = self.used
        more.sort()
        grow(&self.at, &self.capacity, unmoved + more.used, sizeof(Event))
        self.used += more.used
        while more.used:
            stays = count_until(self.at, unmoved, more.at[more.used - 1].time)
            moved, unmoved = unmoved - stays, stays
            memmove(&self.at[stays + more.used], &self.at[stays], moved * sizeof(Event))
            more.used -= 1
            self.at[stays + more.used] = more.at[more.used]
        return 0

    cdef int add_once(self, double time) except -1:
        """Add a time to a sorted list, which stays so, unless it has that time already."""
        cdef int32_t i = count_until(self.at, self.used, time)
        if not i or self.at[i - 1].time != time:
            self.add(time, 0)
            if i + 1 < self.used:
                memmove(&self.at[i + 1], &self.at[i], (self.used - 1 - i) * sizeof(Event))
            self.at[i] = Event(time=time, value=0)
        return 0

    cdef double first_after(self, double time) noexcept:
        """The first time after `time` in a sorted list, or INFINITY if there is none."""
        cdef int32_t i = count_until(self.at, self.used, time)
        return self.at[i].time if i < self.used else INFINITY

    cdef int push(self, double time, int64_t value) except -1:
        """Add an event to a list that is a heap."""
        cdef int32_t i = self.used
        self.add(time, value)
        while i and time < self.at[(i - 1) // 2].time:
            self.at[i] = self.at[(i - 1) // 2]
            i = (i - 1) // 2
        self.at[i] = Event(time=time, value=value)
        return 0

    cdef inline double soonest(self) noexcept:
        """The first time in a heap, or INFINITY if it is empty."""
        return self.at[0].time if self.used else INFINITY

    cdef int64_t pop(self) noexcept:
        """Take the first event from a heap, which must have one, and return its value."""
        cdef int64_t value = self.at[0].value
        cdef int32_t i = 0, child = 1
        self.used -= 1
        while child < self.used:
            child += child + 1 < self.used and self.at[child + 1].time < self.at[child].time
            if self.at[self.used].time <= self.at[child].time:
                break
            self.at[i] = self.at[child]
            i, child = child, 2 * child + 1
        self.at[i] = self.at[self.used]
        return value


cdef int32_t count_until(const Event* events, int32_t count, double time) noexcept:
    """How many of some sorted events are at or before a time."""
    cdef int32_t middle, low = 0
    while low < count:
        middle = (low + count) // 2
        if events[middle].time <= time:
            low = middle + 1
        else:
            count = middle
    return low
