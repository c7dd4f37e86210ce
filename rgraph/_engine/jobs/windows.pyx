# Windows of time, and the jobs that fall in them.
#
# A window is half open. A job that is past its end still has its resources, and is expected to give
# them up a second from now.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef double NEVER = -1  # in place of a time


cdef struct Window:
    double start, end
    # Running jobs always count. These say which others do.
    int32_t own  # this one doesn't; or NONE
    double due_before  # nor do reservations that start at this time or later
    bint overdue  # reservations count after their end, as overrunning jobs do
    bint downtime  # maintenance windows count


cdef struct Event:
    double time
    int64_t value


cdef int by_time(const void* a, const void* b) noexcept nogil:
    return ((<Event*>a).time > (<Event*>b).time) - ((<Event*>a).time < (<Event*>b).time)


@cython.final
@cython.internal
@cython.freelist(2)
cdef class Events:
    cdef Event* at
    cdef int32_t used, room

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int add(self, double time, int64_t value) except -1:
        grow(&self.at, &self.room, self.used + 1, sizeof(Event))
        self.at[self.used] = Event(time, value)
        self.used += 1
        return 0

    cdef void sort(self) noexcept:
        sort_items(self.at, self.used, sizeof(Event), by_time)

    cdef int merge(self, Events more) except -1:
        """Move some events into these, which are in order."""
        cdef int32_t old = self.used
        more.sort()
        grow(&self.at, &self.room, old + more.used, sizeof(Event))
        self.used += more.used
        while more.used:
            if old and self.at[old - 1].time > more.at[more.used - 1].time:
                old -= 1
                self.at[old + more.used] = self.at[old]
            else:
                more.used -= 1
                self.at[old + more.used] = more.at[more.used]
        return 0

    cdef double first_after(self, double time) noexcept:
        """Of events that are in order; INFINITY if there is none."""
        cdef int32_t middle, low = 0, high = self.used
        while low < high:
            middle = (low + high) // 2
            if self.at[middle].time <= time:
                low = middle + 1
            else:
                high = middle
        return self.at[low].time if low < self.used else INFINITY


cdef inline Window planning_window(double start, double end) noexcept:
    """For a new job, which must keep clear of everything."""
    return Window(start, end, NONE, INFINITY, True, True)


cdef inline Window settled_window(double start, double end, int32_t own) noexcept:
    """For a job that has its resources already, and takes reservations at their word."""
    return Window(start, end, own, INFINITY, False, False)


cdef inline double expected_start(const Job* job) noexcept:
    """A running job has its resources already, whatever start it was claimed with."""
    return 0 if job.standing == RUNNING else job.start


cdef inline double soon(State g) noexcept:
    """A second from now, or as little more as so large a time can show."""
    return g.clock + 1 if g.clock < 2.0**53 else nextafter(g.clock, INFINITY)


cdef inline double expected_end(State g, const Job* job) noexcept:
    return job.end if job.end > g.clock or job.standing == DOWNTIME else soon(g)


cdef inline double counted_end(State g, const Window* window, const Job* job) noexcept:
    return expected_end(g, job) if window.overdue or job.standing == RUNNING else job.end


cdef inline bint falls_in(State g, const Window* window, int32_t j) noexcept:
    cdef const Job* job = &g.job_table[j]
    if j == window.own or job.excused or job.standing == DOWNTIME and not window.downtime:
        return False
    if job.standing == RESERVED and job.start >= window.due_before:
        return False
    if job.standing == RUNNING:
        return window.start < expected_end(g, job)
    if job.start >= window.end:
        g.search.next_booking = min(g.search.next_booking, job.start)
    return max(job.start, window.start) < min(counted_end(g, window, job), window.end)


cdef int64_t peak_use(
    State g, const Window* window, int32_t pool, int64_t room, double* crowded
) except -1:
    """The most of a pool in use at once. `crowded` gets the last time that it passes `room`."""
    cdef Events changes = Events.__new__(Events)
    cdef int32_t i, h = g.rows[pool].holds
    cdef int64_t units, peak = 0, used = 0, most = max(g.rows[pool].size, 1)
    cdef const Job* job
    cdef bint rose = False
    while h != NONE:
        if falls_in(g, window, g.holds[h].job):
            job = &g.job_table[g.holds[h].job]
            units = most if job.standing == DOWNTIME else min(<int64_t>g.holds[h].pick.bits, most)
            changes.add(max(expected_start(job), window.start), units)
            changes.add(counted_end(g, window, job), -units)
        h = g.holds[h].next
    changes.sort()
    crowded[0] = NEVER
    for i in range(changes.used):
        used = <int64_t>(<uint64_t>used + changes.at[i].value)  # may wrap between equal times
        rose |= changes.at[i].value > 0
        if i + 1 == changes.used or changes.at[i + 1].time != changes.at[i].time:
            peak = max(peak, most if used < 0 else used)
            if rose and not 0 <= used <= room:
                crowded[0] = changes.at[i].time
            rose = False
    return peak
