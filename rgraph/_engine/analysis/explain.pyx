# Why a request doesn't fit: the verdict, and the jobs and outages that are in its way.
#
# A job or outage is in the way if it lowers what some cell yields for one of the request's bounds.
# Where the request is more than one bound, so is whatever stands on the fit that it would have.

from libc.stdint cimport UINT64_MAX, int32_t, uint64_t


cdef dict diagnose(Search s, Plan plan, Policy policy):
    """The verdict on a request at present, with the facts that an explanation is made from.

    Of several variants, the first with the best verdict is the one explained.
    """
    cdef double end = end_of(s.graph, plan, s.graph.clock)
    cdef Selection fit = new_selection()
    cdef View failing = IF_PERFECT  # the most generous view in which it doesn't fit
    cdef int t
    if first_to_fit(s, plan, policy, AT_PRESENT, s.graph.clock) is not None:
        return {"verdict": "fits"}
    if (hopeful := first_to_fit(s, plan, policy, IF_IDLE, s.graph.clock)) is not None:
        plan, failing = hopeful, AT_PRESENT
    elif (hopeful := first_to_fit(s, plan, policy, IF_PERFECT, s.graph.clock)) is not None:
        plan, failing = hopeful, IF_IDLE
    elif end == NEVER or plan.contradictory:
        return {"verdict": "impossible", "contradictory": plan.contradictory, "late": end == NEVER}
    if failing != IF_PERFECT and plan.gang is None and not is_one_bound(s.graph, plan):
        fit.picks, s.picks = s.picks, fit.picks
    set_view(s, failing, s.graph.clock, end)
    cdef list type_names = s.graph.type_names
    cdef dict facts = {
        "verdict": {AT_PRESENT: "busy", IF_IDLE: "down", IF_PERFECT: "impossible"}[failing],
        "pooled": {type_names[t] for t in range(len(type_names)) if s.graph.types[t].pooled},
        "allowed": None if plan.filter is None else count_allowed(s.graph, plan.filter),
    }
    cdef View better = IF_IDLE if failing == AT_PRESENT else IF_PERFECT
    cdef set rows
    if plan.gang is None:
        facts["trail"] = trail_of_shortfalls(s, plan, policy)
        facts["crowded"] = plan.goals.contended and is_crowded_out(s, plan)
        rows = None if failing == better else costly_rows(s, plan, policy, failing, better)
    else:
        rows = gang_shortfall(s, plan, policy, failing, better, facts)
    if failing == AT_PRESENT:
        facts["jobs"] = jobs_in_the_way(s, plan, rows, fit)
    elif failing == IF_IDLE:
        facts["down"] = outages_in_the_way(s.graph, plan, rows, fit)
    return facts


cdef bint is_one_bound(State g, Plan plan) noexcept:
    """Whether a request is a single goal on or in nodes, so that one bound decides its fit."""
    cdef const Goal* top = plan.goals.children
    if plan.goals.contended or plan.follows_links or plan.goals.width != 1:
        return False
    return top.inner or top.type != SLOT and g.types[top.type].is_node


cdef set costly_rows(Search s, Plan plan, Policy policy, View worse, View better):
    """The rows in, and above, the cells that yield less in one view than in another."""
    cdef Window window = s.window
    cdef set rows = set()
    cdef Bound bound
    cdef Picks* cells
    cdef Pick cell
    cdef Goal goal
    cdef bint is_unsure
    for goal in plan.goals[:plan.count]:
        if goal.type != SLOT and not goal.anywhere and s.graph.types[goal.type].traits.nested:
            add_rows_around(s.graph, WORLD, rows)  # it has no bound, so anything may matter
            return rows
    begin_search(s, plan, policy)
    for bound in bounds_of(s.graph, plan):
        cells = cells_of(s, bound)
        # A condition is not among the fit's picks, and its rivals may take what it has left.
        is_unsure = bound.goal.contended or plan.goals.contended and has_condition(bound.goal)
        for cell in cells.at[:cells.used]:
            if bound.goal.width and not s.rows[cell.row].flags & NODE:
                continue  # the bounds under it tell more exactly
            set_view(s, better, window.start, window.end)
            most = cell_yield(s, bound, cell.row)
            set_view(s, worse, window.start, window.end)
            if most and (is_unsure or cell_yield(s, bound, cell.row) < most):
                add_rows_around(s.graph, cell.row, rows)
    return rows


cdef bint has_condition(const Goal* goal) noexcept:
    """Whether a goal is, or has under it, a leaf that must be usable but is not held."""
    cdef int i
    for i in range(goal.width):
        if has_condition(&goal.children[i]):
            return True
    return goal.width == 0 and goal.mode == SHARED


cdef int add_rows_around(State g, int32_t top, set rows) except -1:
    """Add a row, its descendants and its ancestors to `rows`."""
    cdef int32_t r = top
    while r != NONE:
        rows.add(r)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE and r not in rows:
        rows.add(r)
        r = g.rows[r].parent
    return 0


cdef bint may_use_row(State g, Plan plan, int32_t r) noexcept:
    """Whether the request names a row's type, or may need to pass through it."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].type == g.rows[r].type:
            return True
    if plan.gang is not None and plan.gang.leader is not None:
        return may_use_row(g, plan.gang.leader, r)
    return g.rows[r].first != NONE


cdef bint takes_branches(Search s, Plan plan) noexcept:
    """Whether any job at all in a node may be in the request's way."""
    cdef int32_t i
    for i in range(plan.count):
        if plan.goals[i].mode != SHARED and s.graph.types[plan.goals[i].type].traits.branches:
            return True
    if plan.gang is not None and plan.gang.leader is not None:
        return takes_branches(s, plan.gang.leader)
    return s.policy.whole_nodes


cdef list jobs_in_the_way(Search s, Plan plan, set rows, Selection fit):
    """The ids of the jobs that keep a request from some rows, or from the fit it would have."""
    cdef Window window = s.window
    cdef dict rivals = {}
    cdef bint any_job_matters = takes_branches(s, plan)
    cdef Pick pick
    cdef int32_t r
    for pick in fit.picks.at[:fit.picks.used]:
        add_holders(s.graph, &window, &pick, rivals)
        if pool_rivals(s.graph, &window, &pick):
            rows.add(pick.row)
    for r in rows:
        if any_job_matters or may_use_row(s.graph, plan, r):
            add_holders_of(s.graph, &window, r, s.rows[r].present, True, rivals)
    return ids_in_order([s.graph.job_ids[j] for j in rivals])


cdef Selection outages_in_the_way(State g, Plan plan, set rows, Selection fit):
    """The vertices whose outages keep a request from some rows, or from the fit it would have."""
    cdef Selection down = rows_with_outages(g)
    cdef dict wanted = dict.fromkeys(rows, UINT64_MAX)
    cdef Pick pick
    cdef int32_t i, r
    for pick in fit.picks.at[:fit.picks.used]:
        wanted[pick.row] = wanted.get(pick.row, 0) | picked_vertices(g, &pick)
        r = g.rows[pick.row].parent
        while r != NONE:
            wanted[r], r = UINT64_MAX, g.rows[r].parent
    for i in range(down.picks.used):
        r = down.picks.at[i].row
        down.picks.at[i].bits &= <uint64_t>wanted.get(r, 0) if may_use_row(g, plan, r) else 0
    return down
