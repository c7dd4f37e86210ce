# The jobs and outages that are in a request's way.
#
# One is in the way if it lowers what some cell yields for one of the request's bounds. Where the
# request is more than one bound, so is whatever stands on the fit that it would have.

from libc.stdint cimport UINT64_MAX, int32_t, uint64_t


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


cdef set rows_worth_having(Search s, Plan plan, Policy policy):
    """The rows in, and above, the cells that could give some term at the top of a request."""
    cdef set rows = set()
    cdef Bound bound
    cdef Picks* cells
    cdef Pick cell
    begin_search(s, plan, policy)
    for bound in top_bounds(plan):
        cells = cells_of(s, bound)
        for cell in cells.at[:cells.used]:
            if cell_yield(s, bound, cell.row) and not lacks_nodes_for(s, bound.goal, cell.row):
                add_rows_around(s.graph, cell.row, rows)
    return rows


cdef dict vertices_not_ruled_out(Search s, Plan plan, Policy policy, set rows):
    """Map each of some rows to its vertices that the constraints and `under` leave to a request.

    It changes the view.
    """
    cdef Plan leader = None if plan.gang is None else plan.gang.leader
    cdef dict vertices = {}
    cdef int32_t r
    if not is_restricted(s, plan):
        return dict.fromkeys(rows, UINT64_MAX)
    set_view(s, IF_PERFECT, s.window.start, s.window.end)
    if plan.gang is None and not (plan.follows_links or is_one_bound(s.graph, plan)):
        rows &= rows_worth_having(s, plan, policy)
    begin_search(s, plan, policy)
    for r in rows:
        if is_permitted(s, plan, r) or leader is not None and is_permitted(s, leader, r):
            vertices[r] = usable_vertices(s, r)
    return vertices


cdef bint is_restricted(Search s, Plan plan) noexcept:
    """Whether a constraint, or `under`, may rule out some places."""
    if plan.gang is not None and plan.gang.leader is not None:
        if plan.gang.leader.filter is not None:
            return True
    return plan.filter is not None or s.is_limited


cdef bint is_permitted(Search s, Plan plan, int32_t r) except -1:
    """Whether a row, and all above it, pass a plan's constraint, which it switches to."""
    use_constraint(s, plan)
    while r != WORLD:
        if not is_allowed(s, r):
            return False
        r = s.rows[r].parent
    return True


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


cdef set jobs_in_the_way(Search s, Plan plan, Policy policy, set rows, Selection fit):
    """The indexes of the jobs that keep a request from some rows, or from the fit it would have."""
    cdef Window window = s.window
    cdef dict rivals = {}, wanted = vertices_not_ruled_out(s, plan, policy, rows)
    cdef bint any_job_matters = takes_branches(s, plan)
    cdef Pick pick
    cdef int32_t r
    cdef uint64_t bits
    for pick in fit.picks.at[:fit.picks.used]:
        add_holders(s.graph, &window, &pick, rivals)
        if pool_rivals(s.graph, &window, &pick):
            wanted[pick.row] = UINT64_MAX
    for r, bits in wanted.items():
        if any_job_matters or may_use_row(s.graph, plan, r):
            add_holders_of(s.graph, &window, r, bits & s.rows[r].present, True, rivals)
    return set(rivals)


cdef Selection outages_in_the_way(Search s, Plan plan, Policy policy, set rows, Selection fit):
    """The vertices whose outages keep a request from some rows, or from the fit it would have."""
    cdef State g = s.graph
    cdef Selection down = rows_with_outages(g)
    cdef dict wanted = vertices_not_ruled_out(s, plan, policy, rows), outages = {}
    cdef bint needs_some_leaf = takes_branches(s, plan)
    cdef Pick pick
    cdef int32_t i, r
    for pick in fit.picks.at[:fit.picks.used]:
        wanted[pick.row] = wanted.get(pick.row, 0) | picked_vertices(g, &pick)
        r = g.rows[pick.row].parent
        while r != NONE:
            wanted[r], r = UINT64_MAX, g.rows[r].parent
    for pick in down.picks.at[:down.picks.used]:
        outages[pick.row] = outages.get(pick.row, 0) | pick.bits
    for i in range(down.picks.used):
        r = down.picks.at[i].row
        down.picks.at[i].bits &= <uint64_t>wanted.get(r, 0)
        if down.picks.at[i].bits and not may_use_row(g, plan, r):
            if not needs_some_leaf or has_spare_leaf(g, r, outages):
                down.picks.at[i].bits = 0
    return down


cdef bint has_spare_leaf(State g, int32_t leaves, dict outages) except -1:
    """Whether the parent of a row of leaves has something to give without them.

    `outages` maps a row to the vertices that have outages of their own. Those higher up don't
    count, since they are named anyway.
    """
    cdef int32_t r, parent = g.rows[leaves].parent
    if g.rows[leaves].flags & NODE:
        return False
    r = walk(g, parent, parent)
    while r != NONE:
        if g.rows[r].first == NONE and not g.rows[r].flags & (LINK | FOREIGN):
            if g.rows[r].present & ~<uint64_t>outages.get(r, 0):
                return True
        r = walk(g, r, parent)
    return False
