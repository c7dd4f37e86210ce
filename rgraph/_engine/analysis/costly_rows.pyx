# Where jobs or outages cost a request something: the cells that yield less for one of its bounds in
# one view than in a better one.
#
# The answer is a set of rows, which has all that is in those cells, and all that is above them.
# If a request `has_only_node_cells`, it may have other outer rows too, which the reader must check.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class ViewComparison:
    """One bound, as two views see it."""

    cdef const Goal* goal
    cdef View worse, better
    cdef Yields at_worst, at_best
    cdef bint is_unsure  # any cell that yields something in the better view may be costly
    cdef RowList costly, others  # nodes; `others` also has the outer rows above no costly node

    def __dealloc__(self):
        PyMem_Free(self.costly.at)
        PyMem_Free(self.others.at)


cdef IndexSet costly_rows(Search s, Plan plan, Policy policy, View worse, View better):
    """The rows in, and above, the cells that yield less in one view than in another."""
    cdef IndexSet rows = new_index_set(s.graph.row_count)
    cdef ViewComparison c
    cdef Bound bound
    cdef Picks* cells
    cdef Pick cell
    cdef bint is_one = has_only_node_cells(s.graph, plan)
    if has_unbounded_goal(s.graph, plan):
        rows.fill()  # anything may matter
        return rows
    begin_search(s, plan, counting_policy(policy.whole_nodes) if is_one else policy)
    for bound in bounds_of(s.graph, plan):
        c = ViewComparison.__new__(ViewComparison)
        c.goal, c.worse, c.better = bound.goal, worse, better
        c.at_worst, c.at_best = new_yields(s, bound), new_yields(s, bound)
        # A condition is not among the fit's picks, and its rivals may take what it has left.
        c.is_unsure = c.goal.contended or plan.goals.contended and has_condition(c.goal)
        c.is_unsure |= c.goal.grains_per_unit != 0  # yields in another unit are rounded up
        if is_one and list_exceptions(s, c):
            return all_rows_but(s.graph, &c.others)
        if is_on_nodes(s.graph, c.goal):
            rows.update(rows_of_costly_nodes(s, c))
            continue
        cells = cells_of(s, bound)
        for cell in cells.at[:cells.used]:
            if c.goal.width and not s.rows[cell.row].flags & NODE:
                continue  # the bounds under it tell more exactly
            if is_costly(s, c, cell.row):
                add_rows_around(s.graph, cell.row, rows)
    return rows


cdef bint has_unbounded_goal(State g, Plan plan) noexcept:
    """Whether some goal has no bound, as its vertices may lie in one another."""
    cdef Goal goal
    for goal in plan.goals[:plan.count]:
        if goal.type != SLOT and not goal.anywhere and g.types[goal.type].traits.nested:
            return True
    return False


cdef bint has_only_node_cells(State g, Plan plan) noexcept:
    """Whether what is costly to a request is just some nodes, and what is above those."""
    return plan.gang is None and is_one_bound(g, plan) and not has_unbounded_goal(g, plan)


cdef bint has_condition(const Goal* goal) noexcept:
    """Whether a goal is, or has under it, a leaf that must be usable but is not held."""
    cdef int i
    for i in range(goal.width):
        if has_condition(&goal.children[i]):
            return True
    return goal.width == 0 and goal.mode == SHARED


cdef inline bint is_costly(Search s, ViewComparison c, int32_t cell) except -1:
    set_view(s, c.better, s.window.start, s.window.end)
    cdef int64_t most = yield_of(s, c.at_best, cell)
    set_view(s, c.worse, s.window.start, s.window.end)
    return most and (c.is_unsure or yields_less(s, c.at_worst, cell, most))


cdef bint list_exceptions(Search s, ViewComparison c) except -1:
    """List in `others` the nodes that are not costly, without visiting the rest, if that can be.

    It can if every node would yield something when idle and up. A node is then costly unless it
    yields something at present, or has an outage in or above it.
    """
    cdef State g = s.graph
    cdef IndexSet seen = new_index_set(g.row_count)
    cdef Candidate candidate
    cdef int64_t key, least, most
    cdef int32_t node, top
    if c.worse != AT_PRESENT or not c.at_worst.is_exact:
        return False
    if not ask_samples(s, c.at_best.bound, &least, &most) or least == 0:
        return False
    set_view(s, c.worse, s.window.start, s.window.end)
    cdef Stream* nodes = open_promising_nodes(s, c.goal)
    while next_candidate(s, nodes, &candidate):
        note_exception(s, c, candidate.row, seen)
    for key in g.outage_reasons:
        top = key >> 6
        if g.rows[top].flags & (NODE | INNER):
            note_exception(s, c, enclosing(g, top, NODE), seen)
            continue
        node = next_node(g, top, top)
        while node != NONE:
            note_exception(s, c, node, seen)
            node = next_node(g, node, top)
    return True


cdef int note_exception(Search s, ViewComparison c, int32_t node, IndexSet seen) except -1:
    if not (seen.has(node) or is_costly(s, c, node)):
        append_row(&c.others, node)
    seen.add(node)
    return 0


cdef IndexSet rows_of_costly_nodes(Search s, ViewComparison c):
    """The rows in, and above, the costly cells of a bound whose cells are nodes.

    Reading the rows in a node takes longer than judging it. So it reads only those of the costly
    nodes, or only those of the others, whichever are fewer.
    """
    cdef IndexSet rows = new_index_set(s.graph.row_count)
    cdef int32_t node
    sort_out_nodes(s, c, WORLD)
    if c.costly.used > c.others.used:
        return all_rows_but(s.graph, &c.others)
    for node in c.costly.at[:c.costly.used]:
        add_rows_around(s.graph, node, rows)
    return rows


cdef IndexSet all_rows_but(State g, const RowList* others):
    """Every row, except some and the rows inside those of them that are nodes."""
    cdef IndexSet rows = new_index_set(g.row_count)
    cdef int32_t r, top
    rows.fill()
    for top in others.at[:others.used]:
        r = top
        while r != NONE:
            rows.discard(r)
            r = walk(g, r, top) if g.rows[top].flags & NODE else NONE
    return rows


cdef int sort_out_nodes(Search s, ViewComparison c, int32_t top) except -1:
    """Add the rows at or under an outer row to the comparison's lists."""
    cdef int32_t r = s.rows[top].first, costly_before = c.costly.used
    cdef const Row* row
    while r != NONE:
        row = &s.rows[r]
        if not row.flags & NODE:
            sort_out_nodes(s, c, r)
        elif (c.goal.inner or row.type == c.goal.type) and is_costly(s, c, r):
            append_row(&c.costly, r)
        else:
            append_row(&c.others, r)
        r = row.next
    return append_row(&c.others, top) if c.costly.used == costly_before else 0


cdef int add_rows_around(State g, int32_t top, IndexSet rows) except -1:
    """Add a row, its descendants and its ancestors to `rows`."""
    cdef int32_t r = top
    while r != NONE:
        rows.add(r)
        r = walk(g, r, top)
    r = g.rows[top].parent
    while r != NONE and not rows.has(r):
        rows.add(r)
        r = g.rows[r].parent
    return 0
