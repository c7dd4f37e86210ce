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
    cdef const Goal* goal
    cdef int64_t needed
    cdef Selection cells  # None until `cells_of` lists them
    cdef Plan gang  # if it counts this one's members instead


cdef list top_probes(Plan plan):
    """One for each term at the top. If those don't compete, a request fits when they add up."""
    cdef const Goal* tops = plan.goals.children
    return [new_probe(&tops[i], tops[i].low) for i in range(plan.goals.width)]


cdef list probes_of(State g, Plan plan):
    """The deepest goals come first. Needs a search to have been begun."""
    cdef list probes = []
    add_probes(g, plan.goals, 1, probes)
    return probes


cdef int add_probes(State g, const Goal* parent, int64_t copies, list probes) except -1:
    cdef const Goal* goal
    cdef const Type* census
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        census = &g.types[WORLD if goal.type == SLOT else goal.type]
        if not (goal.inner or goal.mixed or census.is_node):
            add_probes(g, goal, copies if census.pooled else times(copies, goal.low), probes)
        if goal.anywhere or not census.traits.nested:
            probes.append(new_probe(goal, times(copies, goal.low)))
    return 0


cdef Probe new_probe(const Goal* goal, int64_t needed):
    cdef Probe probe = Probe.__new__(Probe)
    probe.goal, probe.needed = goal, needed
    return probe


cdef Picks* cells_of(Search s, Probe probe) except NULL:
    cdef const Goal* goal = probe.goal
    if probe.cells is not None:
        return &probe.cells.picks
    probe.cells = new_selection()
    if goal.type != SLOT or goal.inner:
        list_cells(s.graph, goal, WORLD, &probe.cells.picks)
    elif goal.mixed:
        append(&probe.cells.picks, pick_of(s.graph, WORLD, 1))
    else:
        list_hosts(s, goal, WORLD, &probe.cells.picks)
        keep_outermost(s.graph, &probe.cells.picks)
    return &probe.cells.picks


cdef Probe gang_probe(Plan plan):
    """Its cells are those of the gang's domain tree."""
    cdef const Goal* goal = plan.goals.children if plan.goals.width == 1 else plan.goals
    cdef Probe probe = new_probe(goal, plan.gang.count)
    probe.gang = plan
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


cdef inline bint must_be_idle(Search s, const Goal* goal, int32_t cell) noexcept:
    if s.rows[cell].flags & NODE and s.policy.whole_nodes:
        return True
    return s.rows[cell].type == goal.type and goal.mode != SHARED and not s.rows[cell].flags & POOL


cdef int64_t cell_yield(Search s, Probe probe, int32_t cell) except -1:
    """No less than a cell can give towards a probe, in the search's view."""
    cdef const Goal* goal = probe.goal
    cdef int64_t got, size = s.rows[cell].size
    if cell != WORLD and not is_reachable(s, cell, WORLD):
        return 0
    if probe.gang is not None:
        return members_in(s, probe.gang, cell)
    if s.rows[cell].flags & POOL:
        return min(usable_units(s, cell), probe.needed)
    if cell != WORLD and not is_open(s, cell):
        return 0
    if goal.contended:  # one way of meeting it says nothing about the others
        if must_be_idle(s, goal, cell) and not is_vacant(s, cell):
            return 0
        return min(size, probe.needed) if s.rows[cell].type == goal.type else probe.needed
    s.frugal = True
    if s.rows[cell].type == goal.type:
        got = size * try_vertex(s, goal, cell, cell)
    else:
        got = take(s, goal, cell, probe.needed)
    unwind(s, 0)
    return min(got, probe.needed)
