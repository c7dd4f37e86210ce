# Whether a whole request fits, in some view and at some time.
#
# A search that succeeds leaves its fit in the Search, until the next one begins. Whether it
# succeeds or not, it leaves the marks zero and the graph as it was.

from libc.math cimport INFINITY, nextafter


cdef bint find_fit(Search s, Plan plan, Policy policy) except -1:
    """Search in the view that has been set. A fit is left in the Search's `picks` and `slots`."""
    begin_search(s, plan, policy)
    if plan.gang is not None or plan.parts is not None:
        return find_members(s, plan)
    if plan.contradictory or not may_give(s, plan.goals, WORLD, s.measure):
        return False
    if has_too_few_candidates(s, plan):
        return False
    if plan.spills and plan.goals.contended and is_ruled_out_early(s, plan, policy):
        return False
    if meet_children(s, plan.goals, WORLD):
        complete_picks(s, first=0)
    elif not (plan.goals.contended and rearrange(s, plan, policy)):
        return False
    return keep_picks(s, merge=True) > 0


cdef bint find_members(Search s, Plan plan) except -1:
    """As `find_fit`, for a gang or a group, once the search has been begun."""
    cdef bint is_found
    if plan.vacancies is not None:
        is_found = fill_vacancies(s, plan)
    elif plan.contradictory or not may_give(s, plan.goals, WORLD, s.measure):
        return False
    else:
        is_found = place_gang(s, plan) if plan.parts is None else place_group(s, plan)
    if is_found:
        keep_picks(s, merge=False)
    return is_found


cdef bint has_fit(Search s, Plan plan, Policy policy) except -1:
    """As `find_fit`, but where counting what the nodes yield tells, it may pick nothing."""
    cdef const Goal* top = plan.goals.children
    if plan.gang is not None or plan.ranged or not is_one_bound(s.graph, plan):
        return find_fit(s, plan, policy)
    begin_search(s, plan, counting_policy(policy.whole_nodes))
    if not (is_counted_by_nodes(s, top) and holds_anything(s, top)):
        return find_fit(s, plan, policy)
    if plan.contradictory or not may_give(s, plan.goals, WORLD, s.measure):
        return False
    if count_by_nodes(s, top) < top.low:
        return False
    # At present, a request that is too large to pick must be refused as `allocate` would refuse it.
    return s.view != AT_PRESENT or find_fit(s, plan, policy)


cdef inline double end_after(State g, double start, double duration) noexcept:
    """When a job would end, or NEVER if the graph's time would be up first."""
    cdef double end = g.expires_at if duration == INFINITY else start + duration
    if end == start and duration != INFINITY:  # it is too short for so large a time to show
        end = nextafter(start, INFINITY)
    return end if start < end <= g.expires_at else NEVER


cdef inline double end_of(State g, Plan plan, double start) noexcept:
    """As `end_after`. Vacancies are looked for in their job's own window, so have no end here."""
    return end_after(g, start, plan.duration) if plan.vacancies is None else INFINITY


cdef inline bint is_in_time(Search s, Plan plan, double start) noexcept:
    """Whether a start is before the search's deadline, and early enough for the graph's time."""
    return start < s.deadline and end_of(s.graph, plan, start) != NEVER


cdef inline bint fits_at(Search s, Plan plan, Policy policy, View view, double start) except -1:
    """Whether one variant fits in a view, from `start` for as long as it asks."""
    return fits_between(s, plan, policy, view, start, end_of(s.graph, plan, start))


cdef inline bint fits_between(
    Search s, Plan plan, Policy policy, View view, double start, double end
) except -1:
    if end == NEVER:
        return False
    set_view(s, view, start, end)
    return find_fit(s, plan, policy)


cdef inline Plan first_to_fit(Search s, Plan first, Policy policy, View view, double start):
    """The plan of the first variant that fits, or None."""
    return first_to_fit_in(s, first, policy, view, start, end_of(s.graph, first, start))


cdef inline Plan first_to_fit_in(
    Search s, Plan first, Policy policy, View view, double start, double end
):
    cdef Plan plan = first
    while plan is not None and not fits_between(s, plan, policy, view, start, end):
        plan = plan.next_variant
    if plan is None or not plan.is_last_resort:
        return plan
    if could_fit_without_spilling(s, first, policy):
        return None
    return plan if fits_between(s, plan, policy, view, start, end) else None  # for its picks


cdef bint may_fit(Search s, Plan first, Policy policy, View view, double start) except -1:
    """False only if it is certain that no variant fits."""
    s.is_unsure = False
    return first_to_fit(s, first, policy, view, start) is not None or s.is_unsure


cdef Plan variant_after(Search s, Plan first, Plan plan, Policy policy):
    """The variant to try after `plan`, or None. It may search, and so replace the Search's fit."""
    cdef Plan later = plan.next_variant
    if later is not None and later.is_last_resort and not plan.is_last_resort:
        return None if could_fit_without_spilling(s, first, policy) else later
    return later


cdef bint could_fit_without_spilling(Search s, Plan plan, Policy policy) except -1:
    """Whether a variant that is no last resort would fit with everything up and idle."""
    cdef bint was_unsure = s.is_unsure
    set_view(s, IF_PERFECT, s.graph.clock, INFINITY)
    while not plan.is_last_resort and not has_fit(s, plan, policy):
        plan = plan.next_variant
    s.is_unsure, s.picks.used = was_unsure, 0
    return not plan.is_last_resort


cdef list allowed_variants(Search s, Plan first, Policy policy):
    """The plans that a request may use."""
    cdef list plans = []
    cdef Plan plan = first
    while plan is not None:
        plans.append(plan)
        plan = plan.next_variant
    plan = plans[len(plans) - 1]
    if plan.is_last_resort and could_fit_without_spilling(s, first, policy):
        return [plan for plan in plans if not plan.is_last_resort]
    return plans


cdef Plan first_to_fit_between(Search s, list plans, Policy policy, double start, double end):
    """The first of some plans that fits between two times, the first of which is not past."""
    cdef Plan plan
    for plan in plans:
        set_view(s, AT_PRESENT if start == s.graph.clock else IN_FUTURE, start, end)
        if find_fit(s, plan, policy):
            return plan
    return None
