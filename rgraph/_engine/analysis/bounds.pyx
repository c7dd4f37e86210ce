# A probe is a goal that a request must meet, in a form that can be judged one *cell* at a time.
#
# The cells are the disjoint subtrees that the goal can be met in: nodes, racks, pools or a slot's
# hosts. The request can only fit if each of its probes' cells yield `needed` between them. The
# timeline uses that to skip hopeless start times, and explanations to find what makes a difference.

cimport cython
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class Probe:
    cdef Goal* goal
    cdef int64_t needed
    cdef Selection cells  # None until `cells_of` lists them
    cdef Plan gang  # if it counts this one's members instead; each cell's `member` is its domain


cdef list top_probes(Plan plan):
    """One for each term at the top. If those don't compete, a request fits when they add up."""
    cdef Goal* tops = plan.goals.children
    return [new_probe(&tops[i], tops[i].low) for i in range(plan.goals.width)]


cdef list probes_of(State g, Plan plan):
    """The deepest goals come first. Needs a search to have been begun."""
    cdef list probes = []
    add_probes(g, plan.goals, 1, probes)
    return probes


cdef int add_probes(State g, const Goal* parent, int64_t copies, list probes) except -1:
    cdef Goal* goal
    cdef const Type* census
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        census = &g.types[WORLD if goal.type == SLOT else goal.type]
        if not (goal.inner or goal.mixed or census.is_node):
            add_probes(g, goal, copies if census.pooled else times(copies, goal.low), probes)
        if goal.anywhere or not census.nested:
            probes.append(new_probe(goal, times(copies, goal.low)))
    return 0


cdef Probe new_probe(Goal* goal, int64_t needed):
    cdef Probe probe = Probe.__new__(Probe)
    probe.goal, probe.needed = goal, needed
    return probe


cdef Picks* cells_of(State g, Probe probe) except NULL:
    cdef const Goal* goal = probe.goal
    if probe.cells is not None:
        return &probe.cells.picks
    probe.cells = new_selection()
    if goal.type != SLOT or goal.inner:
        list_cells(g, goal, WORLD, &probe.cells.picks)
    elif goal.mixed:
        append(&probe.cells.picks, pick_of(g, WORLD, 1))
    else:
        list_hosts(g, goal, WORLD, &probe.cells.picks)
        keep_outermost(g, &probe.cells.picks)
    return &probe.cells.picks


cdef Probe gang_probe(State g, Plan plan, Territory t):
    cdef Probe probe = Probe.__new__(Probe)
    cdef int32_t d
    probe.goal = plan.goals.children if plan.goals.width == 1 else plan.goals
    probe.needed, probe.cells, probe.gang = plan.gang.count, new_selection(), plan
    for d in range(t.used):
        if t.domains[d].flags & (CELL | INSIDE | BARREN) == CELL | INSIDE:
            append(&probe.cells.picks, Pick(1, t.domains[d].row, 0, 0, d))
    return probe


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


cdef inline bint must_be_idle(State g, const Goal* goal, int32_t cell) noexcept:
    if g.rows[cell].flags & NODE and g.search.policy.whole_nodes:
        return True
    return g.rows[cell].type == goal.type and goal.mode != SHARED and not g.rows[cell].flags & POOL


cdef int64_t cell_yield(State g, Probe probe, int32_t cell) except -1:
    """No less than a cell can give towards a probe, in the search's view."""
    cdef Goal* goal = probe.goal
    cdef int64_t got, size = g.rows[cell].size
    if cell != WORLD and not is_reachable(g, cell, WORLD):
        return 0
    if probe.gang is not None:
        return members_in(g, probe.gang, cell)
    if g.rows[cell].flags & POOL:
        return min(usable_units(g, cell), probe.needed)
    if cell != WORLD and not is_open(g, cell):
        return 0
    if goal.contended:  # one way of meeting it says nothing about the others
        if must_be_idle(g, goal, cell) and not is_vacant(g, cell):
            return 0
        return min(size, probe.needed) if g.rows[cell].type == goal.type else probe.needed
    g.search.frugal = True
    if g.rows[cell].type == goal.type:
        got = size * try_vertex(g, goal, cell, cell)
    else:
        got = take(g, goal, cell, probe.needed)
    unwind(g, 0)
    return min(got, probe.needed)
