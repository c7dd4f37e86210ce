# A bound is a goal that a request must meet, in a form that can be checked one cell at a time.
#
# Its cells are the disjoint subtrees that the goal can be met in: nodes, racks, pools or a slot's
# hosts. The request can only fit if each of its bounds' cells yield `needed` between them. A yield
# may be too high, but is never too low. earliest.pyx uses that to skip hopeless start times,
# preemption.pyx to skip hopeless sets of jobs, and explain.pyx to find what makes a difference.

cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class Bound:
    cdef const Goal* goal
    cdef int64_t needed  # the units, slots or members that the whole request needs
    cdef Selection cells  # None until `cells_of` lists them
    cdef Plan gang  # if not None, the bound counts this plan's members instead of the goal


cdef list top_bounds(Plan plan):
    """A bound for each term at the top. If those don't compete, the request fits when all do."""
    cdef const Goal* tops = plan.goals.children
    return [new_bound(&tops[i], tops[i].low) for i in range(plan.goals.width)]


cdef list bounds_of(State g, Plan plan):
    """The bounds of a plan's goals, down to the level of nodes, with the deepest first."""
    cdef list bounds = []
    add_bounds(g, plan.goals, copies=1, bounds=bounds)
    return bounds


cdef int add_bounds(State g, const Goal* parent, int64_t copies, list bounds) except -1:
    """Add the bounds of the goals under `parent`, of which the request needs `copies`."""
    cdef const Goal* goal
    cdef const TypeTable* table
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        table = &g.types[WORLD if goal.type == SLOT else goal.type]
        if not (goal.inner or goal.mixed or table.is_node):
            add_bounds(g, goal, copies if table.pooled else times(copies, goal.low), bounds)
        if goal.anywhere or not table.traits.nested:
            bounds.append(new_bound(goal, times(copies, goal.low)))
    return 0


cdef Bound new_bound(const Goal* goal, int64_t needed):
    cdef Bound bound = Bound.__new__(Bound)
    bound.goal, bound.needed = goal, needed
    return bound


cdef Picks* cells_of(Search s, Bound bound) except NULL:
    """A bound's cells, which are listed on first use. Needs a search to have been begun."""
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
    """The bound on a gang's members. Its cells are those of the gang's domain tree."""
    cdef const Goal* goal = plan.goals.children if plan.goals.width == 1 else plan.goals
    cdef Bound bound = new_bound(goal, plan.gang.count)
    bound.gang = plan
    return bound


cdef int list_cells(State g, const Goal* goal, int32_t r, Picks* cells) except -1:
    """Add the topmost rows under `r` that are of a goal's type, or are nodes that may have it."""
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
    """Whether any job on or below a cell keeps it from giving anything to a goal."""
    if s.rows[cell].flags & NODE and s.policy.whole_nodes:
        return True
    return s.rows[cell].type == goal.type and goal.mode != SHARED and not s.rows[cell].flags & POOL


cdef int64_t cell_yield(Search s, Bound bound, int32_t cell) except -1:
    """An upper limit on what a cell can give towards a bound, in the search's view."""
    cdef const Goal* goal = bound.goal
    cdef int64_t got, size = at_most_worth(s, goal, cell, s.rows[cell].size)
    if cell != WORLD and not is_reachable(s, cell, WORLD):
        return 0
    if bound.gang is not None:
        return members_in(s, bound.gang, cell)
    if s.rows[cell].flags & POOL:
        return min(at_most_worth(s, goal, cell, usable_units(s, cell)), bound.needed)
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
        got += goal.grains_per_unit != 0  # for what was lost in rounding down
    unwind(s, 0)
    return min(got, bound.needed)
