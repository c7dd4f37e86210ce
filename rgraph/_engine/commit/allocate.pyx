# From a request to a job: now, or at the earliest time that works.
#
# `find_start` only searches. The graph changes in `commit_job`, when nothing can refuse the job any
# more.

from libc.stdint cimport int32_t


cdef inline bint find_start(
    Search s, Plan plan, Policy policy, double earliest, bint may_wait
) except -1:
    """Whether a plan fits at `earliest`, or with `may_wait`, later. The Search keeps the fit."""
    cdef View view = AT_PRESENT if earliest <= s.graph.clock else IN_FUTURE
    earliest = max(earliest, s.graph.clock)
    if first_to_fit(s, plan, policy, view, earliest) is not None:
        return True
    return may_wait and any_fits_later(s, plan, policy, earliest)


cdef inline Job job_for_fit(Search s, Plan plan) noexcept:
    """The record of a job that takes the fit that was just found."""
    cdef double start = s.window.start
    cdef Job job = new_job(start, s.window.end, RUNNING if start == s.graph.clock else RESERVED)
    job.duration, job.slots = plan.duration, s.slots
    return job


cdef inline int32_t commit_job(
    State g, id, Job job, const Picks* picks, PlacedGang placed
) except -1:
    """Open a job that has been found to fit, and return its index.

    `placed` is None unless the job is a gang.
    """
    g.phase = CHANGING
    cdef int32_t j = open_job(g, id, job, picks)
    if placed is not None:
        record_gang(g, j, placed)
    return j
