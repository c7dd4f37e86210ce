# Why a group doesn't fit, or the members that a job lacks.
#
# What is in the way is whatever stands on the fit that it would have in a better view. If one part
# of a group fares no better alone, the explanation is mostly that part's.

from libc.stdint cimport int32_t, int64_t


cdef int add_causes_of_parts(
    Search s, Query query, Plan plan, Policy policy, View failing, Selection fit, dict facts
) except -1:
    """As `add_causes`, for a composite plan."""
    cdef State g = s.graph
    cdef dict own = None
    cdef IndexSet jobs, rows = new_index_set(g.row_count)
    cdef Selection down
    cdef Pick pick
    cdef bint wants_figures = "until" not in facts and not facts["gave_up"]
    if any([has_condition((<Plan>each).goals) for each in plans_within(plan)]):
        rows.fill()  # what meets a condition is on no fit, so may be anywhere
    if plan.vacancies is not None:
        policy.whole_nodes = plan.vacancies.whole_nodes
        add_room_for_vacancies(s, plan, policy, failing, facts)
    elif wants_figures and (own := diagnose_a_part(s, query, policy, facts)) is None:
        set_view(s, failing, g.clock, end_of(g, plan, g.clock))
        facts["total"] = short_in_every_region(s, plan)
    facts["whole_nodes"], facts["limited"] = policy.whole_nodes, s.is_limited
    set_view(s, failing, g.clock, end_of(g, plan, g.clock))
    if plan.vacancies is not None:
        set_view(s, failing, plan.vacancies.start, plan.vacancies.end)
    begin_search(s, plan, policy)
    if failing == IF_IDLE:
        facts["down"] = down = outages_in_the_way(s, plan, policy, rows, fit)
        if own is not None:
            for pick in (<Selection>own["down"]).picks.at[:(<Selection>own["down"]).picks.used]:
                append(&down.picks, pick)
            merge_rows(g, &down.picks)
    elif failing == AT_PRESENT:
        jobs = jobs_in_the_way(s, plan, policy, rows, merged(g, &fit.picks))
        for id in () if own is None else own["jobs"]:
            jobs.add(job_index_of(g, id))
        if query._repair is not None:
            jobs.discard(job_index_of(g, query._repair[0]))
        add_jobs(g, jobs, facts)
    return 0


cdef dict diagnose_a_part(Search s, Query group, Policy policy, dict facts):
    """The facts on the first part that has a group's verdict by itself, or None.

    They are also added to the group's, as `part`: (its name, its request, its facts).
    """
    cdef dict own
    for name, part in group._assembly.parts:
        own = diagnose(s, part, plan_for(s.graph, part), policy)
        if own["verdict"] == facts["verdict"] and not own.get("gave_up"):
            facts["part"] = name, part, own
            return own
    return None


cdef tuple short_in_every_region(Search s, Plan plan):
    """A type of which no region has as much as a group holds. It is as for `short_total`."""
    cdef State g = s.graph
    cdef Selection regions = new_selection()
    cdef Need need
    cdef Pick region
    cdef int64_t units, most
    cdef int32_t best = WORLD
    if plan.goals.width:
        regions = topmost_of_type(g, plan.goals.children.type)
    else:
        append(&regions.picks, pick_of(g, WORLD, 1))
    for need in plan.goals.needs[:plan.goals.need_count if regions.picks.used else 0]:
        most = NONE
        for region in regions.picks.at[:regions.picks.used]:
            if (units := units_under(g, &region, need.type, s.measure)) > most:
                most, best = units, region.row
        if most < need.units and all([adds_up(g, each, need.type) for each in plans_within(plan)]):
            return g.type_names[need.type], path_of(g, best, 0), need.units, most
    return None


cdef int add_room_for_vacancies(
    Search s, Plan plan, Policy policy, View view, dict facts
) except -1:
    """Add to `facts` the members that are `wanted`, and the `room` for the first so many of them.

    The room is None if a search gave up.
    """
    cdef Vacancies wanted = plan.vacancies
    cdef list numbers = wanted.numbers
    cdef Py_ssize_t middle, fits = 0, too_many = len(numbers)
    cdef DomainTree t
    cdef int32_t region = 0
    s.is_unsure = False
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        wanted.numbers = numbers[:middle]
        set_view(s, view, s.graph.clock, end_of(s.graph, plan, s.graph.clock))
        fits, too_many = (middle, too_many) if find_fit(s, plan, policy) else (fits, middle)
    wanted.numbers = numbers
    facts["wanted"], facts["room"] = numbers, None if s.is_unsure else fits
    if plan.gang is not None:
        t = widest_domain_tree(s.graph, plan.gang)
        if wanted.survivors.picks.used:
            region = domain_around(s.graph, t, wanted.survivors.picks.at[0].row)
            region = domain_of_layer(t, region, NONE)
        set_view(s, view, wanted.start, wanted.end)
        begin_search(s, plan, policy)
        facts["where"] = path_of(s.graph, t.domains[region].row, 0)
        facts["type"] = limiting_type(s, plan, t, region)
    elif (region := region_of_group(s.graph, plan, wanted.survivors)) != NONE:
        facts["where"] = path_of(s.graph, region, 0)
    return 0
