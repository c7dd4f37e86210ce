# Windows of time, and the jobs that fall in them.
#
# A window is half open. A job that is past its end still has its resources, and is expected to give
# them up a second from now.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t

cdef double NEVER = -1  # in place of a time


cdef inline Window planning_window(double start, double end) noexcept:
    """The window for a new job, which must keep clear of every other job and booking."""
    return Window(
        start=start,
        end=end,
        own=NONE,
        due_before=INFINITY,
        overdue=True,
        downtime=True,
        promises=True,
        assumed_released=NULL,
    )


cdef inline Window settled_window(double start, double end, int32_t own) noexcept:
    """The window for a job whose resources are chosen already.

    Maintenance doesn't count, and reservations end when they say that they will.
    """
    return Window(
        start=start,
        end=end,
        own=own,
        due_before=INFINITY,
        overdue=False,
        downtime=False,
        promises=True,
        assumed_released=NULL,
    )


cdef inline bint is_booking(const Job* job) noexcept:
    """Whether a job is a reservation, or a maintenance window that is not over."""
    return job.state != RUNNING and not job.is_past


cdef inline double expected_start(const Job* job) noexcept:
    """When a job takes its resources: 0 if it is running, whatever start it was claimed with."""
    return 0 if job.state == RUNNING else job.start


cdef inline double soon(State g) noexcept:
    """A second from now, or if the clock is too large to show that, its next value."""
    return g.clock + 1 if g.clock < 2.0**53 else nextafter(g.clock, INFINITY)


cdef inline double expected_end(State g, const Job* job) noexcept:
    """When a job should give up its resources: at its end, or `soon` if it is past that."""
    return job.end if job.end > g.clock or job.state == DOWNTIME else soon(g)


cdef inline double counted_end(State g, const Window* window, const Job* job) noexcept:
    """When a job ends as far as a window is concerned, which may ignore overdue reservations."""
    return expected_end(g, job) if window.overdue or job.state == RUNNING else job.end


cdef inline bint is_counted(State g, const Window* window, int32_t j) noexcept:
    """Whether a window takes any notice of a job, whatever the job's times."""
    cdef const Job* job = &g.job_table[j]
    if j == window.own or (job.state == DOWNTIME and not window.downtime):
        return False
    if window.assumed_released != NULL and window.assumed_released[j]:
        return False
    if job.state != RESERVED:
        return True
    return job.start < window.due_before and (window.promises or not job.is_queued)


cdef inline bint overlaps(State g, const Window* window, const Job* job) noexcept:
    """Whether a job's time overlaps a window, whether or not the window counts the job."""
    if job.state == RUNNING:
        return window.start < expected_end(g, job)
    return max(job.start, window.start) < min(counted_end(g, window, job), window.end)


cdef inline bint falls_in(State g, const Window* window, int32_t j) noexcept:
    """Whether a job is in the way during a window: it is counted, and its time overlaps."""
    return is_counted(g, window, j) and overlaps(g, window, &g.job_table[j])


cdef inline double booked_after(const Window* window, const Job* job) noexcept:
    """The start of a booking that comes after a window. INFINITY for any other job."""
    return job.start if job.state != RUNNING and job.start >= window.end else INFINITY
