# Windows of time, and the jobs that fall in them.
#
# A window is half open. A job that is past its end still has its resources, and is expected to give
# them up a second from now.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef double NEVER = -1  # in place of a time


cdef inline Window planning_window(double start, double end) noexcept:
    """For a new job, which must keep clear of everything."""
    return Window(start, end, NONE, INFINITY, overdue=True, downtime=True, assumed_released=NULL)


cdef inline Window settled_window(double start, double end, int32_t own) noexcept:
    """For a job that has its resources already, and takes reservations at their word."""
    return Window(start, end, own, INFINITY, overdue=False, downtime=False, assumed_released=NULL)


cdef inline double expected_start(const Job* job) noexcept:
    """A running job has its resources already, whatever start it was claimed with."""
    return 0 if job.state == RUNNING else job.start


cdef inline double soon(State g) noexcept:
    """A second from now, or as little more as so large a time can show."""
    return g.clock + 1 if g.clock < 2.0**53 else nextafter(g.clock, INFINITY)


cdef inline double expected_end(State g, const Job* job) noexcept:
    return job.end if job.end > g.clock or job.state == DOWNTIME else soon(g)


cdef inline double counted_end(State g, const Window* window, const Job* job) noexcept:
    return expected_end(g, job) if window.overdue or job.state == RUNNING else job.end


cdef inline bint is_counted(State g, const Window* window, int32_t j) noexcept:
    """Whether a window takes any notice of a job, whatever the job's times."""
    cdef const Job* job = &g.job_table[j]
    if j == window.own or job.state == DOWNTIME and not window.downtime:
        return False
    if window.assumed_released != NULL and window.assumed_released[j]:
        return False
    return job.state != RESERVED or job.start < window.due_before


cdef inline bint overlaps(State g, const Window* window, const Job* job) noexcept:
    if job.state == RUNNING:
        return window.start < expected_end(g, job)
    return max(job.start, window.start) < min(counted_end(g, window, job), window.end)


cdef inline bint falls_in(State g, const Window* window, int32_t j) noexcept:
    return is_counted(g, window, j) and overlaps(g, window, &g.job_table[j])


cdef inline double booked_after(const Window* window, const Job* job) noexcept:
    """The start of a booking that comes after a window. INFINITY for any other job."""
    return job.start if job.state != RUNNING and job.start >= window.end else INFINITY


cdef struct PoolUse:
    # How a pool is used in a window.
    int64_t peak  # the most units at once
    double crowded  # the last time that they rise above some limit, or NEVER
    double next_booking  # the first start after the window


cdef PoolUse pool_use(State g, const Window* window, int32_t pool, int64_t limit) except *:
    cdef Events changes = Events.__new__(Events)
    cdef PoolUse use = PoolUse(peak=0, crowded=NEVER, next_booking=INFINITY)
    cdef int32_t i, h = g.rows[pool].holds
    cdef int64_t units, used = 0, most = max(g.rows[pool].size, 1)
    cdef const Job* job
    cdef bint rose = False
    while h != NONE:
        job = &g.job_table[g.holds[h].job]
        if not is_counted(g, window, g.holds[h].job):
            pass
        elif overlaps(g, window, job):
            units = most if job.state == DOWNTIME else min(<int64_t>g.holds[h].pick.bits, most)
            changes.add(max(expected_start(job), window.start), units)
            changes.add(counted_end(g, window, job), -units)
        else:
            use.next_booking = min(use.next_booking, booked_after(window, job))
        h = g.holds[h].next
    changes.sort()
    for i in range(changes.used):
        used = <int64_t>(<uint64_t>used + changes.at[i].value)  # may wrap between equal times
        rose |= changes.at[i].value > 0
        if i + 1 == changes.used or changes.at[i + 1].time != changes.at[i].time:
            use.peak = max(use.peak, most if used < 0 else used)
            if rose and not 0 <= used <= limit:
                use.crowded = changes.at[i].time
            rose = False
    return use
