# The jobs and outages that are in a request's way.
#
# One is in the way if it lowers what some cell yields for one of the request's bounds. Where the
# request is more than one bound, so is whatever stands on the fit that it would have.

cimport cython
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t


cdef enum:
    LOOKAHEAD = 16  # how many jobs ahead `jobs_holding` asks for a hold to be fetched


@cython.final
@cython.internal
cdef class WantedRows:
    """The rows whose holders are in a request's way, if the request may use what they hold."""

    cdef Plan plan
    cdef IndexSet rows
    cdef IndexSet named  # the types whose leaves matter
    cdef bint is_restricted  # some of the rows may be ruled out
    cdef bint checks_outer  # a row outside the nodes counts only if some node under it does


cdef IndexSet rows_worth_having(Search s, Plan plan, Policy policy):
    """The rows in, and above, the cells that could give some term at the top of a request."""
    cdef IndexSet rows = new_index_set(s.graph.row_count)
    cdef Bound bound
    cdef Yields y
    cdef Picks* cells
    cdef Pick cell
    begin_search(s, plan, policy)
    for bound in top_bounds(plan):
        cells, y = cells_of(s, bound), new_yields(s, bound)
        for cell in cells.at[:cells.used]:
            if yield_of(s, y, cell.row) and not lacks_nodes_for(s, bound.goal, cell.row):
                add_rows_around(s.graph, cell.row, rows)
    return rows


cdef int begin_ruling_out(Search s, Plan plan, Policy policy, IndexSet rows) except -1:
    """Drop from `rows` the cells that the constraints and `under` make useless to a request.

    It sets the view that `vertices_not_ruled_out` needs.
    """
    set_view(s, IF_PERFECT, s.window.start, s.window.end)
    if is_restricted(s, plan) and plan.gang is None and plan.parts is None:
        if not (plan.follows_links or is_one_bound(s.graph, plan)):
            rows.intersect(rows_worth_having(s, plan, policy))
    return begin_search(s, plan, policy)


cdef inline uint64_t vertices_not_ruled_out(Search s, Plan plan, int32_t r) except? 0:
    """A mask that covers the vertices of a row that the constraints and `under` leave."""
    if not is_restricted(s, plan):
        return UINT64_MAX
    cdef Plan leader = None if plan.gang is None else plan.gang.leader
    if is_permitted(s, plan, r) or leader is not None and is_permitted(s, leader, r):
        return usable_vertices(s, r)
    return 0


cdef inline bint is_restricted(Search s, Plan plan) noexcept:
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


cdef IndexSet types_named(State g, Plan plan):
    """The types that a request names, with those of its parts and leaders."""
    cdef IndexSet types = new_index_set(len(g.type_names))
    cdef int32_t i
    for plan in plans_within(plan):
        for i in range(plan.count):
            if plan.goals[i].type != SLOT:
                types.add(plan.goals[i].type)
    return types


cdef inline bint may_use_row(State g, IndexSet named, const Pick* pick) noexcept:
    """Whether a request names the type of a pick's row, or may need to pass through the row."""
    cdef int type = g.rows[pick.row].type if pick.flags & DEBT else pick.type
    return named.has(type) or g.types[type].traits.branches and g.rows[pick.row].first != NONE


cdef bint takes_branches(Search s, Plan plan) except -1:
    """Whether any job at all in a node may be in the request's way."""
    cdef int32_t i
    for plan in plans_within(plan):
        for i in range(plan.count):
            if plan.goals[i].mode != SHARED and s.graph.types[plan.goals[i].type].traits.branches:
                return True
    return s.policy.whole_nodes


cdef IndexSet jobs_in_the_way(Search s, Plan plan, Policy policy, IndexSet rows, Selection fit):
    """The jobs that keep a request from some rows, or from the fit it would have."""
    cdef State g = s.graph
    cdef Window window = s.window
    cdef WantedRows wanted = WantedRows.__new__(WantedRows)
    cdef dict rivals = {}
    cdef Pick pick, unit
    cdef int32_t j, pool
    wanted.plan, wanted.rows, wanted.named = plan, rows, types_named(g, plan)
    wanted.checks_outer = has_only_node_cells(g, plan)
    # A node that fails the constraint is never a costly cell.
    wanted.is_restricted = s.is_limited if wanted.checks_outer else is_restricted(s, plan)
    if takes_branches(s, plan):
        wanted.named.fill()
    begin_ruling_out(s, plan, policy, rows)
    cdef IndexSet jobs = jobs_holding(s, &window, wanted)
    for pick in fit.picks.at[:fit.picks.used]:
        add_holders(g, &window, &pick, rivals)
        if pool_rivals(g, &window, &pick) and may_use_row(g, wanted.named, &pick):
            add_holders_of(g, &window, pick.row, picked_vertices(g, &pick), ALL_USERS, rivals)
        pool = g.rows[pick.row].first if pick.fraction else NONE
        while pool != NONE:  # its share may round to nothing, but the pool must not be used up
            unit = pick_of(g, pool, 1)
            rivals.update(dict.fromkeys(pool_rivals(g, &window, &unit)))
            pool = g.rows[pool].next
    for j in rivals:
        jobs.add(j)
    add_debtors(g, fit, jobs)
    return jobs


cdef int add_debtors(State g, Selection fit, IndexSet jobs) except -1:
    """Add to `jobs` those whose debts would take any of a fit, or what it lies in, once freed."""
    cdef Pick pick
    cdef int32_t node
    for pick in fit.picks.at[:fit.picks.used if g.debts else 0]:
        node = enclosing(g, pick.row, NODE)
        for h, type, _ in () if node == NONE else debts_on(g, node):
            if is_in_line_with(g, pick.row, node, type):
                jobs.add(g.holds[<int32_t>h].job)
    return 0


cdef bint is_in_line_with(State g, int32_t top, int32_t node, int type) noexcept:
    """Whether a row in a node is of a type, or has one of that type below it or above it there."""
    cdef int32_t r = top
    while r != NONE and g.rows[r].type != type:
        r = walk(g, r, top)
    while top != node and g.rows[top].type != type:
        top = g.rows[top].parent
    return r != NONE or g.rows[top].type == type


cdef IndexSet jobs_holding(Search s, const Window* window, WantedRows wanted):
    """The jobs that have something that is wanted during a window.

    If there are more rows than jobs it goes job by job, as a job's first hold then mostly tells.
    """
    cdef State g = s.graph
    cdef int32_t h, j, r, job_count = len(g.job_ids)
    cdef IndexSet jobs = new_index_set(job_count)
    if wanted.rows.size() < job_count:
        for r in range(g.row_count):
            h = g.rows[r].holds if wanted.rows.has(r) else NONE
            while h != NONE:
                j = g.holds[h].job
                if falls_in(g, window, j) and is_in_the_way(s, wanted, &g.holds[h].pick):
                    jobs.add(j)
                h = g.holds[h].next
        return jobs
    for j in range(job_count):
        if j + LOOKAHEAD < job_count and 0 <= g.job_table[j + LOOKAHEAD].holds < g.hold_count:
            will_read(&g.holds[g.job_table[j + LOOKAHEAD].holds].pick.row)
        if g.job_table[j].state != VACANT and falls_in(g, window, j):
            h = g.job_table[j].holds
            while h != NONE and not is_in_the_way(s, wanted, &g.holds[h].pick):
                h = g.holds[h].next_of_job
            if h != NONE:
                jobs.add(j)
    return jobs


cdef inline bint is_in_the_way(Search s, WantedRows wanted, const Pick* held) except -1:
    """Whether a hold has something that is wanted, or is a debt on a node that is."""
    cdef uint64_t left
    if not (wanted.rows.has(held.row) and (held.bits or held.flags & DEBT)):
        return False
    if not may_use_row(s.graph, wanted.named, held):
        return False
    if wanted.checks_outer and is_outer(s.graph, held):
        if not has_node_among(s.graph, held.row, wanted.rows):
            return False
    if not wanted.is_restricted:
        return True
    left = vertices_not_ruled_out(s, wanted.plan, held.row)
    return (left if held.flags & DEBT else left & picked_vertices(s.graph, held)) != 0


cdef inline bint is_outer(State g, const Pick* pick) noexcept:
    """Whether a pick is of a row that is neither a node nor in one. Its type mostly tells."""
    if g.types[pick.type].is_node or not g.types[pick.type].outer:
        return False
    return not g.rows[pick.row].flags & (NODE | INNER)


cdef bint has_node_among(State g, int32_t top, IndexSet rows) noexcept:
    """Whether some node under an outer row is one of `rows`."""
    cdef int32_t node = next_node(g, top, top)
    while node != NONE and not rows.has(node):
        node = next_node(g, node, top)
    return node != NONE


cdef Selection outages_in_the_way(Search s, Plan plan, Policy policy, IndexSet rows, Selection fit):
    """The vertices whose outages keep a request from some rows, or from the fit it would have."""
    cdef State g = s.graph
    cdef Selection down = rows_with_outages(g)
    cdef dict on_fit = {}, outages = {}  # masks by row
    cdef IndexSet named = types_named(g, plan)
    cdef bint needs_some_leaf = takes_branches(s, plan)
    cdef Pick pick
    cdef int32_t i, r
    cdef uint64_t wanted
    begin_ruling_out(s, plan, policy, rows)
    for pick in fit.picks.at[:fit.picks.used]:
        r, wanted = pick.row, picked_vertices(g, &pick)
        while r != NONE:
            if down_vertices(g, &g.rows[r]):
                on_fit[r] = on_fit.get(r, 0) | wanted
            r, wanted = g.rows[r].parent, UINT64_MAX
    for pick in down.picks.at[:down.picks.used]:
        outages[pick.row] = outages.get(pick.row, 0) | pick.bits
    for i in range(down.picks.used):
        r = down.picks.at[i].row
        wanted = vertices_not_ruled_out(s, plan, r) if rows.has(r) else 0
        down.picks.at[i].bits &= wanted | <uint64_t>on_fit.get(r, 0)
        if down.picks.at[i].bits and not may_use_row(g, named, &down.picks.at[i]):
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
