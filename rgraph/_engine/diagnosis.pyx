# Why a request doesn't fit: the verdict, and the jobs and outages that are in its way.
#
# A job or outage is in the way if it lowers some node's yield for the request's probe.
# Where the request is more than its probe, so is whatever stands on the fit that it would have.

from libc.stdint cimport int32_t


cdef dict diagnose(State g, Plan plan, Policy policy):
    """Of several variants, the first with the best verdict is the one explained."""
    cdef double end = end_of(g, plan, g.clock)
    cdef Selection fit = new_selection()
    cdef View failing = IF_PERFECT
    cdef int t
    if first_to_fit(g, plan, policy, AT_PRESENT, g.clock) is not None:
        return {"verdict": "fits"}
    if (hopeful := first_to_fit(g, plan, policy, IF_IDLE, g.clock)) is not None:
        plan, failing = hopeful, AT_PRESENT
    elif (hopeful := first_to_fit(g, plan, policy, IF_PERFECT, g.clock)) is not None:
        plan, failing = hopeful, IF_IDLE
    elif end == NONE or plan.contradictory:
        return {"verdict": "impossible", "contradictory": plan.contradictory, "late": end == NONE}
    if failing != IF_PERFECT and not is_all_probe(g, plan):
        fit.picks, g.search.picks = g.search.picks, fit.picks
    set_view(g, failing, g.clock, end)
    cdef dict facts = {
        "verdict": {AT_PRESENT: "busy", IF_IDLE: "down", IF_PERFECT: "impossible"}[failing],
        "trail": trail_of_shortfalls(g, plan, policy),
        "whole_nodes": policy.whole_nodes,
        "pooled": {g.type_names[t] for t in range(len(g.type_names)) if g.types[t].pooled},
        "allowed": None if plan.filter is None else count_allowed(g, plan.filter),
    }
    if failing == AT_PRESENT:
        facts["jobs"] = jobs_in_the_way(g, plan, policy, fit)
    elif failing == IF_IDLE:
        facts["down"] = outages_in_the_way(g, plan, policy, fit)
    return facts


cdef bint is_all_probe(State g, Plan plan) noexcept:
    if plan.contended or plan.goals.width != 1:
        return False
    return probe_of(g, plan).goal == plan.goals.children


cdef tuple count_allowed(State g, Filter filter):
    """How many nodes pass a filter, and how many there are."""
    cdef int32_t allowed = 0, nodes = 0, node = next_node(g, WORLD, WORLD)
    while node != NONE:
        allowed, nodes = allowed + passes(g, filter.test, node), nodes + 1
        node = next_node(g, node, WORLD)
    return allowed, nodes


cdef bint costs_something(State g, Plan plan, int32_t node, View worse, View better) except -1:
    cdef Probe probe = probe_of(g, plan)
    if probe.goal == NULL:
        return False
    set_view(g, better, g.search.start, g.search.end)
    most = node_yield(g, plan, probe, node)
    set_view(g, worse, g.search.start, g.search.end)
    return most and (plan.contended or node_yield(g, plan, probe, node) < most)


cdef bint is_named(State g, Plan plan, int32_t r) noexcept:
    """Whether the request names a row's type, or may need to pass through it."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].type == g.rows[r].type:
            return True
    return g.rows[r].first != NONE


cdef bint takes_branches(State g, Plan plan) noexcept:
    """Whether any job at all in a node may be in the request's way."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].mode != SHARED and g.types[plan.goals[i].type].branches:
            return True
    return g.search.policy.whole_nodes


cdef list jobs_in_the_way(State g, Plan plan, Policy policy, Selection fit):
    cdef Contest contest = contest_for(g.search.start, g.search.end, NONE)
    cdef int32_t r, node = next_node(g, WORLD, WORLD)
    contest.late = contest.downtime = True
    cdef dict rivals = find_rivals(g, &contest, &fit.picks)
    begin_search(g, plan, policy)
    cdef bint everything = takes_branches(g, plan)
    while node != NONE:
        if g.bookings or not is_idle(&g.rows[node]):
            if costs_something(g, plan, node, AT_PRESENT, IF_IDLE):
                for r in rows_around(g, node):
                    if everything or is_named(g, plan, r):
                        add_holders_of(g, &contest, r, g.rows[r].present, everything, rivals)
        node = next_node(g, node, WORLD)
    return ids_in_order([g.job_ids[j] for j in rivals])


cdef list rows_around(State g, int32_t top):
    """A row, its descendants and its ancestors."""
    cdef list rows = []
    cdef int32_t r = top
    while r != NONE:
        rows.append(r)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != WORLD:
        rows.append(r)
        r = g.rows[r].parent
    return rows


cdef list outages_in_the_way(State g, Plan plan, Policy policy, Selection fit):
    """The vertices that have them."""
    cdef set on_fit = set()
    cdef list found = []
    cdef Vertex vertex
    cdef int32_t i, r
    for i in range(fit.picks.used):
        r = fit.picks.at[i].row
        while r != WORLD and r not in on_fit:
            on_fit.add(r)
            r = g.rows[r].parent
    begin_search(g, plan, policy)
    for vertex in vertices_with_outages(g):
        if is_named(g, plan, vertex.row):
            if vertex.row in on_fit or darkens_a_node(g, plan, vertex.row):
                found.append(vertex)
    return found


cdef bint darkens_a_node(State g, Plan plan, int32_t r) except -1:
    cdef int32_t node = enclosing(g, r, NODE)
    if node != NONE:
        return costs_something(g, plan, node, IF_IDLE, IF_PERFECT)
    node = next_node(g, r, r)
    while node != NONE and not costs_something(g, plan, node, IF_IDLE, IF_PERFECT):
        node = next_node(g, node, r)
    return node != NONE
