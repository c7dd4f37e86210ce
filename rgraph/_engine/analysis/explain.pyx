# Why a request doesn't fit: the verdict, and the jobs and outages that are in its way.
#
# A job or outage is in the way if it lowers what some cell yields for one of the request's probes.
# Where the request is more than one probe, so is whatever stands on the fit that it would have.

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
    elif end == NEVER or plan.contradictory:
        return {"verdict": "impossible", "contradictory": plan.contradictory, "late": end == NEVER}
    if failing != IF_PERFECT and plan.gang is None and not is_one_probe(g, plan):
        fit.picks, g.search.picks = g.search.picks, fit.picks
    set_view(g, failing, g.clock, end)
    cdef dict facts = {
        "verdict": {AT_PRESENT: "busy", IF_IDLE: "down", IF_PERFECT: "impossible"}[failing],
        "pooled": {g.type_names[t] for t in range(len(g.type_names)) if g.types[t].pooled},
        "allowed": None if plan.filter is None else count_allowed(g, plan.filter),
    }
    cdef View better = IF_IDLE if failing == AT_PRESENT else IF_PERFECT
    cdef set rows
    if plan.gang is None:
        facts["trail"] = trail_of_shortfalls(g, plan, policy)
        facts["crowded"] = plan.goals.contended and is_crowded_out(g, plan)
        rows = None if failing == better else costly_rows(g, plan, policy, failing, better)
    else:
        rows = survey_shortfall(g, plan, policy, failing, better, facts)
    if failing == AT_PRESENT:
        facts["jobs"] = jobs_in_the_way(g, plan, rows, fit)
    elif failing == IF_IDLE:
        facts["down"] = outages_in_the_way(g, plan, rows, fit)
    return facts


cdef bint is_one_probe(State g, Plan plan) noexcept:
    cdef const Goal* top = plan.goals.children
    if plan.goals.contended or plan.tangled or plan.goals.width != 1:
        return False
    return top.inner or top.type != SLOT and g.types[top.type].is_node


cdef tuple count_allowed(State g, Filter filter):
    """How many nodes pass a filter, and how many there are."""
    cdef int32_t allowed = 0, nodes = 0, node = next_node(g, WORLD, WORLD)
    while node != NONE:
        allowed, nodes = allowed + passes(g, filter.test, node), nodes + 1
        node = next_node(g, node, WORLD)
    return allowed, nodes


cdef set costly_rows(State g, Plan plan, Policy policy, View worse, View better):
    """The rows in, and above, the cells that yield less in one view than in another."""
    cdef Window window = g.search.window
    cdef set rows = set()
    cdef Probe probe
    cdef Picks* cells
    cdef Pick cell
    cdef Goal goal
    cdef bint is_unsure
    for goal in plan.goals[:plan.count]:
        if goal.type != SLOT and not goal.anywhere and g.types[goal.type].nested:
            add_rows_around(g, WORLD, rows)  # it has no probe, so anything may matter
            return rows
    begin_search(g, plan, policy)
    for probe in probes_of(g, plan):
        cells = cells_of(g, probe)
        # A condition is not among the fit's picks, and its rivals may take what it has left.
        is_unsure = probe.goal.contended or plan.goals.contended and has_condition(probe.goal)
        for cell in cells.at[:cells.used]:
            if probe.goal.width and not g.rows[cell.row].flags & NODE:
                continue  # the probes under it tell more exactly
            set_view(g, better, window.start, window.end)
            most = cell_yield(g, probe, cell.row)
            set_view(g, worse, window.start, window.end)
            if most and (is_unsure or cell_yield(g, probe, cell.row) < most):
                add_rows_around(g, cell.row, rows)
    return rows


cdef bint has_condition(const Goal* goal) noexcept:
    """Whether it is, or has under it, a leaf that must be usable but is not held."""
    cdef int i
    for i in range(goal.width):
        if has_condition(&goal.children[i]):
            return True
    return goal.width == 0 and goal.mode == SHARED


cdef int add_rows_around(State g, int32_t top, set rows) except -1:
    cdef int32_t r = top
    while r != NONE:
        rows.add(r)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE and r not in rows:
        rows.add(r)
        r = g.rows[r].parent
    return 0


cdef bint is_named(State g, Plan plan, int32_t r) noexcept:
    """Whether the request names a row's type, or may need to pass through it."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].type == g.rows[r].type:
            return True
    if plan.gang is not None and plan.gang.leader is not None:
        return is_named(g, plan.gang.leader, r)
    return g.rows[r].first != NONE


cdef bint takes_branches(State g, Plan plan) noexcept:
    """Whether any job at all in a node may be in the request's way."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].mode != SHARED and g.types[plan.goals[i].type].branches:
            return True
    if plan.gang is not None and plan.gang.leader is not None:
        return takes_branches(g, plan.gang.leader)
    return g.search.policy.whole_nodes


cdef list jobs_in_the_way(State g, Plan plan, set rows, Selection fit):
    cdef Window window = g.search.window
    cdef dict rivals = {}
    cdef bint everything = takes_branches(g, plan)
    cdef Pick pick
    cdef int32_t r
    for pick in fit.picks.at[:fit.picks.used]:
        add_holders(g, &window, &pick, rivals)
        if pool_rivals(g, &window, &pick):
            rows.add(pick.row)
    for r in rows:
        if everything or is_named(g, plan, r):
            add_holders_of(g, &window, r, g.rows[r].present, True, rivals)
    return ids_in_order([g.job_ids[j] for j in rivals])


cdef list outages_in_the_way(State g, Plan plan, set rows, Selection fit):
    """The vertices that have them."""
    cdef dict wanted = dict.fromkeys(rows, -1)
    cdef Vertex vertex
    cdef Pick pick
    cdef int32_t r
    for pick in fit.picks.at[:fit.picks.used]:
        wanted[pick.row] = wanted.get(pick.row, 0) | picked_vertices(g, &pick)
        r = g.rows[pick.row].parent
        while r != NONE:
            wanted[r], r = -1, g.rows[r].parent
    return [
        vertex
        for vertex in vertices_with_outages(g)
        if wanted.get(vertex.row, 0) >> vertex.bit & 1 and is_named(g, plan, vertex.row)
    ]
