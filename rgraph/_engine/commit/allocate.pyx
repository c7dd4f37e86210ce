# From a request to a job: now, or at the earliest time that works.
#
# `find_start` only searches. The graph changes in `commit_job`, when nothing can refuse the job any
# more.

from libc.stdint cimport int32_t, int64_t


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


cdef inline object labels_of_fit(Search s, Plan plan):
    """The record of the labels of the slots in the fit that was just found."""
    if s.label_count == 1:
        return None
    if s.label_count == 2 and s.slots_by_label[1] == s.slots:
        return plan.labels[0]
    return record_of_labels(counts_of_fit(s, plan), s.slots)


cdef dict counts_of_fit(Search s, Plan plan):
    """How many slots the fit that was just found has, by the key of their label."""
    cdef const int64_t* slots = s.slots_by_label
    cdef int32_t i
    return {plan.labels[i - 1]: slots[i] for i in range(1, s.label_count) if slots[i]}


cdef inline int32_t commit_job(
    State g, id, Job job, labels, const Picks* picks, PlacedGang placed
) except -1:
    """Open a job that has been found to fit, and return its index.

    `placed` is None unless the job is a gang or a group.
    """
    g.phase = CHANGING
    cdef int32_t j = open_job(g, id, job, picks)
    g.job_labels[j] = labels
    if placed is not None:
        record_gang(g, j, placed)
    return j
