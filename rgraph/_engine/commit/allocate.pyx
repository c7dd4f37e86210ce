# From a fit to a job: now, or at the earliest time that works.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t


cdef inline double end_of(State g, Plan plan, double start) noexcept:
    """When a job would end, or NEVER if the graph's time would be up first."""
    cdef double end = g.horizon if plan.duration == INFINITY else start + plan.duration
    if end == start and plan.duration != INFINITY:  # it is too short for so large a time to show
        end = nextafter(start, INFINITY)
    return end if start < end <= g.horizon else NEVER


cdef inline bint fits_at(State g, Plan plan, Policy policy, View view, double start) except -1:
    cdef double end = end_of(g, plan, start)
    if end == NEVER:
        return False
    set_view(g, view, start, end)
    return find_fit(g, plan, policy)


cdef inline Plan first_to_fit(State g, Plan plan, Policy policy, View view, double start):
    """The plan of the first variant that fits, or None."""
    while plan is not None and not fits_at(g, plan, policy, view, start):
        plan = plan.otherwise
    return plan


cdef bint any_fits_later(State g, Plan first, Policy policy, double after) except -1:
    if first.otherwise is None:
        return fits_later(g, first, policy, after)
    cdef Plan plan = first
    cdef double start = INFINITY
    while plan is not None:
        if fits_later(g, plan, policy, after):
            start = min(start, g.search.window.start)
        plan = plan.otherwise
    return first_to_fit(g, first, policy, IN_FUTURE, start) is not None


cdef inline Allocation place(
    State g, Query query, Policy policy, job, double earliest, bint may_wait, bint commit
):
    if job is not None:
        unused_job_id(g, job)
    cdef Plan plan = plan_for(g, query)
    cdef View view = AT_PRESENT if earliest <= g.clock else IN_FUTURE
    earliest = max(earliest, g.clock)
    if first_to_fit(g, plan, policy, view, earliest) is None:
        if not (may_wait and any_fits_later(g, plan, policy, earliest)):
            return None
    cdef Search* fit = &g.search
    cdef int32_t j
    cdef double start = fit.window.start
    cdef Job record = new_job(start, fit.window.end, RUNNING if start == g.clock else RESERVED)
    record.duration, record.slots = plan.duration, fit.slots
    id = unused_job_id(g, None) if job is None else job
    cdef Allocation allocation = new_allocation(g, id, &record, &fit.picks)
    if plan.gang is not None:
        allocation.crew = new_crew(query, new_idset(), policy.whole_nodes)
    if commit:
        g.phase = CHANGING
        j = open_job(g, id, record, &allocation.picks)
        if plan.gang is not None:
            g.crews[j] = allocation.crew
        g.next_job += job is None
    return allocation
