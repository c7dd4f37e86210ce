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
    cdef bint by_portions  # or rather their portions, and its cells are the nodes
    cdef int is_divided  # as its goal; NONE until that is needed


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
    cdef int64_t needed
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        table = &g.types[WORLD if goal.type == SLOT else goal.type]
        needed = goal.low if shares_afresh(parent, goal) else times(copies, goal.low)
        if not (goal.inner or goal.mixed or table.is_node):
            add_bounds(g, goal, copies if table.pooled else needed, bounds)
        if goal.anywhere or not table.traits.nested:
            bounds.append(new_bound(goal, needed))
    return 0


cdef Bound new_bound(const Goal* goal, int64_t needed):
    cdef Bound bound = Bound.__new__(Bound)
    bound.goal, bound.needed, bound.is_divided = goal, needed, NONE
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


cdef Bound portion_bound(State g, Plan plan):
    """The bound on the portions of a gang's members, or None if they don't come in portions."""
    if not comes_in_portions(g, plan):
        return None
    cdef const Goal* top = plan.goals.children
    cdef Bound bound = new_bound(top, times(plan.gang.count, top.low))
    bound.gang, bound.by_portions = plan, True
    return bound


cdef inline bint is_on_nodes(State g, const Goal* goal) noexcept:
    """Whether a goal is for nodes, or can only be met inside them."""
    return goal.inner or goal.type != SLOT and g.types[goal.type].is_node


cdef bint is_one_bound(State g, Plan plan) noexcept:
    """Whether a request is a single goal on or in nodes, so that one bound decides its fit."""
    if plan.goals.contended or plan.follows_links or plan.goals.width != 1:
        return False
    return is_on_nodes(g, plan.goals.children)


cdef Bound sole_node_bound(State g, const Goal* parent):
    """The bound, for one of `parent`, of the only goal under it that has to do with nodes.

    None if there are several, or none.
    """
    cdef Bound bound, found = None
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.type != SLOT and g.types[goal.type].traits.nested:
            return None
        if not goal.at_top and shares_afresh(parent, goal):
            return None
        if is_on_nodes(g, goal):
            bound = new_bound(goal, goal.low)
        elif goal.may_be_inner or goal.mixed:
            return None
        elif goal.width == 0:
            continue
        elif (bound := sole_node_bound(g, goal)) is None:
            return None
        elif goal.type == SLOT or not g.types[goal.type].pooled:
            bound.needed = times(bound.needed, goal.low)
        if found is not None:
            return None
        found = bound
    return found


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
    return s.rows[cell].type == goal.type and holds_vertex(goal) and not s.rows[cell].flags & POOL


cdef int64_t cell_yield(Search s, Bound bound, int32_t cell) except -1:
    """An upper limit on what a cell can give towards a bound, in the search's view."""
    return yield_inside(s, bound, cell) if cell == WORLD or is_reachable(s, cell, WORLD) else 0


cdef int64_t yield_inside(Search s, Bound bound, int32_t cell) except -1:
    """As `cell_yield`, but taking no notice of who holds the cell's ancestors."""
    cdef const Goal* goal = bound.goal
    cdef int64_t got, size = at_most_worth(s, goal, cell, size_of(s.graph, cell))
    # Members that the matcher would have to cut one by one may come to fewer than could fit.
    if bound.by_portions and (goal.low > 1 or not bound.gang.gang.countable):
        return min(times_over(s, goal, cell), <int64_t>MAX_ROOM) if is_open(s, cell) else 0
    if bound.gang is not None:
        return members_in(s, bound.gang, cell)
    if s.rows[cell].type == goal.type and not suitable_vertices(s, goal, cell, 1):
        return 0
    if s.rows[cell].flags & POOL:
        return min(at_most_worth(s, goal, cell, usable_units(s, cell)), bound.needed)
    if cell != WORLD and not is_open(s, cell):
        return 0
    if goal.contended:  # one way of meeting it says nothing about the others
        if must_be_idle(s, goal, cell) and not is_vacant(s, cell):
            return 0
        return min(size, bound.needed) if s.rows[cell].type == goal.type else bound.needed
    if bound.is_divided == NONE:
        bound.is_divided = not s.follows_links and is_divided(s.graph, goal)
    if bound.is_divided and s.rows[cell].flags & NODE and not s.masked:
        got = times_over(s, goal, cell) if may_give(s, goal, cell, s.measure) else 0
        return min(got, bound.needed if goal.inner else 1)
    s.minimum_counts = True
    if s.rows[cell].type == goal.type:
        got = size * try_vertex(s, goal, cell, cell)
    else:
        got = take(s, goal, cell, bound.needed)
        got += goal.grains_per_unit != 0  # for what was lost in rounding down
    unwind(s, 0)
    if goal.fraction and bound.needed > goal.low:  # copies of the goal may share its devices
        got = times(got, ONE_DEVICE // goal.fraction)
    return min(got, bound.needed)
