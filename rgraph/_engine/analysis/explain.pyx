# Why a request doesn't fit: the verdict, and the facts that an explanation is made from.
#
# A search that ran out of steps counts as one that may have fitted, so never makes a verdict worse.
#
# The figures for `busy` are of what `count` calls free. Reservations and maintenance windows lower
# none of them: if there is room but for those, what is short is time.

from libc.math cimport nextafter
from libc.stdint cimport int32_t


cdef dict diagnose(Search s, Query query, Plan plan, Policy policy):
    """The verdict on a request at present, with the facts that an explanation is made from.

    `plan` is for its first variant. The first with the best verdict is the one explained.
    """
    cdef State g = s.graph
    cdef Plan hopeful
    cdef double end = end_of(g, plan, g.clock)
    cdef View view, failing = AT_PRESENT  # the most generous view in which no fit is found
    cdef Selection fit = new_selection()
    cdef bint may_fit_there = False
    for view in (AT_PRESENT, IF_IDLE, IF_PERFECT):
        s.is_unsure = False
        hopeful = first_hopeful(s, plan, policy, view)
        if view == AT_PRESENT and hopeful is not None:
            return {"verdict": "fits"}
        if view != AT_PRESENT and (hopeful is not None or s.is_unsure):
            break
        failing, may_fit_there = view, s.is_unsure
    if failing == IF_PERFECT and (end == NEVER or plan.contradictory):
        return {"verdict": "impossible", "contradictory": plan.contradictory, "late": end == NEVER}
    if hopeful is not None and needs_its_fit(s, hopeful):
        fit.picks, s.picks = s.picks, fit.picks
    cdef dict facts = describe_graph(g, plan)
    facts["verdict"] = {AT_PRESENT: "busy", IF_IDLE: "down", IF_PERFECT: "impossible"}[failing]
    facts["gave_up"], facts["unproven"] = may_fit_there, hopeful is None and failing != IF_PERFECT
    cdef list allowed = allowed_variants(s, plan, policy)
    cdef double until = NEVER
    if failing == AT_PRESENT and g.bookings and not may_fit_there and plan.vacancies is None:
        until = fits_until(s, allowed, policy, end, facts)
    if is_composite(plan):
        add_causes_of_parts(s, query, hopeful or plan, policy, failing, fit, facts)
        return facts
    if not (may_fit_there or query._spill is True):
        facts["spill"] = would_fit_by_spilling(s, query, allowed, policy, failing, end)
    terms, plan = most_generous(g, query, allowed, hopeful or plan)
    facts["terms"], facts["one_node"] = terms, comes_from_one_node(g, terms)
    add_causes(s, query, plan, policy, failing, until, fit, facts)
    return facts


cdef Plan first_hopeful(Search s, Plan first, Policy policy, View view):
    """As `first_to_fit`, but it may leave no picks unless the variant `needs_its_fit`."""
    cdef Plan plan = first
    while plan is not None and not has_fit_from_now(s, plan, policy, view):
        plan = plan.next_variant
    if plan is None or not plan.is_last_resort:
        return plan
    if could_fit_without_spilling(s, first, policy):
        return None
    return plan if has_fit_from_now(s, plan, policy, view) else None  # to have its picks again


cdef bint has_fit_from_now(Search s, Plan plan, Policy policy, View view) except -1:
    cdef double end = end_of(s.graph, plan, s.graph.clock)
    set_view(s, view, s.graph.clock, end)
    if end == NEVER:
        return False
    return find_fit(s, plan, policy) if needs_its_fit(s, plan) else has_fit(s, plan, policy)


cdef bint needs_its_fit(Search s, Plan plan) noexcept:
    """Whether a request's bounds, or a gang's cells, may miss some of what is in its way."""
    if is_composite(plan) or plan.gang is None and not is_one_bound(s.graph, plan):
        return True
    # A vertex that is held may be kept from it by a job in a place that is ruled out.
    return is_restricted(s, plan) and holds_more_than_nodes(s.graph, plan)


cdef bint holds_more_than_nodes(State g, Plan plan) noexcept:
    """Whether a request may hold a vertex that has nodes below it."""
    cdef const TypeTable* table
    cdef Goal goal
    for goal in plan.goals[:plan.count]:
        if goal.type != SLOT and goal.mode != SHARED:
            table = &g.types[goal.type]
            if table.outer and table.traits.branches and not table.is_node:
                return True
    if plan.gang is None or plan.gang.leader is None:
        return False
    return holds_more_than_nodes(g, plan.gang.leader)


cdef dict describe_graph(State g, Plan plan):
    """The facts about the graph that the wording needs."""
    cdef list names = g.type_names
    cdef int t, total = TOTAL
    cdef dict facts = {
        "types": [names[t] for t in range(1, len(names)) if units_at(g, WORLD, t, total)],
        "pooled": {names[t] for t in range(len(names)) if g.types[t].pooled},
    }
    if plan.filter is not None:
        facts["allowed"] = count_allowed(g, plan.filter)
    if plan.filter is not None or plan.has_requirements:
        facts["properties"] = {name for each in g.property_sets if each for name in each}
    return facts


cdef int add_causes(
    Search s,
    Query query,
    Plan plan,
    Policy policy,
    View failing,
    double until,
    Selection fit,
    dict facts,
) except -1:
    """Add to `facts` what is short in a view, and what is in the way there.

    `until` is when the room that the request has now comes to an end, or NEVER if it has none.
    """
    cdef State g = s.graph
    cdef View better = IF_IDLE if failing == AT_PRESENT else IF_PERFECT
    cdef double end = end_of(g, plan, g.clock)
    cdef bint wants_figures = until == NEVER and not facts["gave_up"]
    cdef IndexSet rows = None
    facts["whole_nodes"], facts["limited"] = policy.whole_nodes, s.is_limited
    set_view(s, failing, g.clock, end)
    if plan.gang is not None:
        rows = gang_shortfall(s, plan, policy, better, until, facts)
    elif failing != better:
        rows = costly_rows(s, plan, policy, failing, better)
    set_view_of_figures(s, failing, end)
    if wants_figures and plan.gang is None:
        add_shortfalls(s, plan, policy, facts)
    elif wants_figures and "where" in facts:
        settle_room(s, make_variant(g, query, facts["terms"], plan.spills, []), policy, facts)
    set_view(s, failing, g.clock, end)
    if failing == IF_IDLE:
        facts["down"] = outages_in_the_way(s, plan, policy, rows, fit)
    elif failing == AT_PRESENT:
        add_jobs(g, jobs_in_the_way(s, plan, policy, rows, fit), facts)
    return 0


cdef int add_jobs(State g, IndexSet jobs, dict facts) except -1:
    """Add to `facts` the ids of some `jobs`, and what the wording needs of the `bookings`.

    Both are in the order of `ids_in_order`. Ids mostly rise with age, so they are taken oldest
    first, which leaves the sort little to do.
    """
    cdef list numbers = [], names = []
    cdef dict bookings = {}
    cdef int32_t j = g.job_indexes.oldest
    while j != NONE:
        if jobs.has(j):
            id = g.job_ids[j]
            (numbers if type(id) is int else names).append(id)
            if (g.bookings or g.downtimes) and g.job_table[j].state != RUNNING:
                bookings[id] = g.job_table[j].start, g.job_table[j].state == DOWNTIME
        j = g.job_indexes.after(j)
    numbers.sort()
    names.sort()
    numbers.extend(names)
    facts["jobs"] = numbers
    facts["bookings"] = {id: bookings[id] for id in ids_in_order(list(bookings))}
    return 0


cdef tuple most_generous(State g, Query query, list allowed, Plan plan):
    """The terms of a plan's variant, and the plan for them that spills if one is allowed to."""
    cdef list spilled = allowed[len(query._variants):]
    cdef Plan strict, loosest
    for terms, strict in zip(query._variants, allowed):
        loosest = spilled.pop(0) if spilled and may_gain_by_spilling(g, strict) else strict
        if plan is strict or plan is loosest:
            return terms, loosest
    return query._variants[0], allowed[0]


cdef bint would_fit_by_spilling(
    Search s, Query query, list allowed, Policy policy, View view, double end
) except -1:
    """Whether a request that is not allowed to spill would fit in a view if it were."""
    if len(allowed) > len(query._variants):
        return False
    set_view(s, view, s.graph.clock, end)
    for terms, plan in zip(query._variants, allowed):
        if may_gain_by_spilling(s.graph, plan):
            if has_fit(s, make_variant(s.graph, query, terms, spills=True, labels=[]), policy):
                return True
    return False


cdef double fits_until(Search s, list plans, Policy policy, double end, dict facts) except -2:
    """When reservations and maintenance windows take the room that a request has but for them.

    That is the present if they have taken it already, and NEVER if there is no such room. It adds
    the time to `facts`, with the longest duration that ends by then.
    """
    cdef State g = s.graph
    cdef int32_t j
    s.is_unsure = False
    set_view_of_figures(s, AT_PRESENT, end)
    if not any([has_fit(s, plan, policy) for plan in plans]):
        facts["gave_up"] = s.is_unsure
        return NEVER
    cdef list times = sorted({
        g.job_table[j].start
        for j in g.job_indexes.values()
        if g.job_table[j].state != RUNNING and g.clock < g.job_table[j].start < end
    })
    cdef Py_ssize_t middle, fits = -1, too_late = len(times)
    while too_late - fits > 1:
        middle = (fits + too_late) // 2
        set_view(s, AT_PRESENT, g.clock, times[middle])
        if any([has_fit(s, plan, policy) for plan in plans]):
            fits = middle
        else:
            too_late = middle
    cdef double until = g.clock if fits < 0 else times[fits], longest = until - g.clock
    while g.clock + longest > until:
        longest = nextafter(longest, 0)
    facts["until"], facts["longest"] = until, longest
    return until
