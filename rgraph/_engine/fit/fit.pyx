# Whether a whole request fits, in some view and at some time.
#
# A search that succeeds leaves its fit in the Search, until the next one begins. Whether it
# succeeds or not, it leaves the marks zero and the graph as it was.

from libc.math cimport INFINITY, nextafter


cdef bint find_fit(Search s, Plan plan, Policy policy) except -1:
    """Search in the view that has been set. A fit is left in the Search's `picks` and `slots`."""
    begin_search(s, plan, policy)
    if plan.contradictory or not may_give(s, plan.goals, WORLD, s.measure):
        return False
    if plan.gang is not None:
        return place_gang(s, plan) and keep_picks(s, merge=False) > 0
    if not meet_children(s, plan.goals, WORLD):
        if not (plan.goals.contended and try_other_ways(s, plan)):
            return False
    complete_picks(s, first=0)
    return keep_picks(s, merge=True) > 0


cdef inline double end_of(State g, Plan plan, double start) noexcept:
    """When a job would end, or NEVER if the graph's time would be up first."""
    cdef double end = g.expires_at if plan.duration == INFINITY else start + plan.duration
    if end == start and plan.duration != INFINITY:  # it is too short for so large a time to show
        end = nextafter(start, INFINITY)
    return end if start < end <= g.expires_at else NEVER


cdef inline bint fits_at(Search s, Plan plan, Policy policy, View view, double start) except -1:
    """Whether one variant fits in a view, from `start` for as long as it asks."""
    cdef double end = end_of(s.graph, plan, start)
    if end == NEVER:
        return False
    set_view(s, view, start, end)
    return find_fit(s, plan, policy)


cdef inline Plan first_to_fit(Search s, Plan plan, Policy policy, View view, double start):
    """The plan of the first variant that fits, or None."""
    while plan is not None and not fits_at(s, plan, policy, view, start):
        plan = plan.next_variant
    return plan
