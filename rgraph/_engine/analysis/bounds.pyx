# A bound is a goal that a request must meet, in a form that can be judged one *cell* at a time.
#
# The cells are the disjoint subtrees that the goal can be met in: nodes, racks, pools or a slot's
# hosts. The request can only fit if each of its bounds' cells yield `needed` between them. The
# timeline uses that to skip hopeless start times, and explanations to find what makes a difference.

cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class Bound:
    cdef const Goal* goal
    cdef int64_t needed
    cdef Selection cells  # None until `cells_of` lists them
    cdef Plan gang  # if it counts this one's members instead


cdef list top_bounds(Plan plan):
    """One for each term at the top. If those don't compete, a request fits when they add up."""
    cdef const Goal* tops = plan.goals.children
    return [new_bound(&tops[i], tops[i].low) for i in range(plan.goals.width)]


cdef list bounds_of(State g, Plan plan):
    """The deepest goals come first. Needs a search to have been begun."""
    cdef list bounds = []
    add_bounds(g, plan.goals, 1, bounds)
    return bounds


cdef int add_bounds(State g, const Goal* parent, int64_t copies, list bounds) except -1:
    cdef const Goal* goal
    cdef const TypeTable* census
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        census = &g.types[WORLD if goal.type == SLOT else goal.type]
        if not (goal.inner or goal.mixed or census.is_node):
            add_bounds(g, goal, copies if census.pooled else times(copies, goal.low), bounds)
        if goal.anywhere or not census.traits.nested:
            bounds.append(new_bound(goal, times(copies, goal.low)))
    return 0


cdef Bound new_bound(const Goal* goal, int64_t needed):
    cdef Bound bound = Bound.__new__(Bound)
    bound.goal, bound.needed = goal, needed
    return bound


cdef Picks* cells_of(Search s, Bound bound) except NULL:
    cdef const Goal* goal = bound.goal
    if bound.cells is not None:
        return &bound.cells.picks
    bound.cells = new_selection()
    if goal.type != SLOT or goal.inner:
        list_cells(s.graph, goal, WORLD, &bound.cells.picks)
    elif goal.mixed:
        append(&bound.cells.picks, pick_of(s.graph, WORLD, 1))
    else:
        list_hosts(s, goal, WORLD, &bound.cells.picks)
        keep_outermost(s.graph, &bound.cells.picks)
    return &bound.cells.picks


cdef Bound gang_bound(Plan plan):
    """Its cells are those of the gang's domain tree."""
    cdef const Goal* goal = plan.goals.children if plan.goals.width == 1 else plan.goals
    cdef Bound bound = new_bound(goal, plan.gang.count)
    bound.gang = plan
    return bound


cdef int list_cells(State g, const Goal* goal, int32_t r, Picks* cells) except -1:
    r = g.rows[r].first
    while r != NONE:
        if g.rows[r].type == goal.type or g.rows[r].flags & NODE and goal.may_be_inner:
            if g.rows[r].present:
                append(cells, pick_of(g, r, 1))
        elif not g.rows[r].flags & NODE:
            list_cells(g, goal, r, cells)
        r = g.rows[r].next
    return 0


cdef inline bint must_be_idle(Search s, const Goal* goal, int32_t cell) noexcept:
    if s.rows[cell].flags & NODE and s.policy.whole_nodes:
        return True
    return s.rows[cell].type == goal.type and goal.mode != SHARED and not s.rows[cell].flags & POOL


cdef int64_t cell_yield(Search s, Bound bound, int32_t cell) except -1:
    """No less than a cell can give towards a bound, in the search's view."""
    cdef const Goal* goal = bound.goal
    cdef int64_t got, size = s.rows[cell].size
    if cell != WORLD and not is_reachable(s, cell, WORLD):
        return 0
    if bound.gang is not None:
        return members_in(s, bound.gang, cell)
    if s.rows[cell].flags & POOL:
        return min(usable_units(s, cell), bound.needed)
    if cell != WORLD and not is_open(s, cell):
        return 0
    if goal.contended:  # one way of meeting it says nothing about the others
        if must_be_idle(s, goal, cell) and not is_vacant(s, cell):
            return 0
        return min(size, bound.needed) if s.rows[cell].type == goal.type else bound.needed
    s.minimum_counts = True
    if s.rows[cell].type == goal.type:
        got = size * try_vertex(s, goal, cell, cell)
    else:
        got = take(s, goal, cell, bound.needed)
    unwind(s, 0)
    return min(got, bound.needed)
