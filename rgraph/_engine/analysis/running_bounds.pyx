# A running bound keeps the total of what a bound's cells yield, while jobs come and go or time
# moves on.
#
# It recomputes only the cells that have been invalidated. A cell that never has been yields
# nothing. For a gang, the total is the number of regions that have room for all of it.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_RUNNING_BOUNDS = 8  # for the goals of one plan; bounds only prune, so some may be left out


cdef struct CellYield:
    # One cell, as it was last computed.
    int64_t gives  # its `cell_yield`
    double until  # it gives no less as long as the window ends by this time
    int32_t row
    int32_t domain  # in a gang's domain tree; else NONE
    bint is_stale, is_giving  # it is on the RunningBound's list of that name


cdef struct Visit:
    # A look at what a job leaves when it ends.
    double time
    int32_t job
    int32_t gap  # which of its gaps; NONE for all that it holds


@cython.final
@cython.internal
cdef class RunningBound:
    cdef Bound bound
    cdef Goal total_goal  # for a bound that stands for no term, but for one of the plan's needs
    cdef bint on_nodes  # its cells are the nodes, which get a CellYield when first invalidated
    cdef bint is_local  # no cell is larger than a node
    cdef CellYield* yields  # entry 0 is unused
    cdef int32_t* yield_of  # by row, its index in `yields`; 0 if it has none
    cdef int32_t used, yield_capacity, row_capacity
    cdef RowList stale  # the cells that are to be recomputed
    cdef RowList giving  # the cells that yield something, and perhaps some that have stopped
    cdef int64_t total, enough  # the request can only fit while total >= enough
    cdef DomainTree tree  # of a gang; else None
    cdef int64_t* rooms  # by domain, as Room.inside
    cdef int32_t domain_capacity
    cdef GapWanted wanted  # if it `is_local`, what a node must have to give it anything
    cdef bint trusts_gaps  # a node with such a gap is taken to give one, without being asked
    cdef int32_t ends_seen  # how many of the agenda's ends it has passed
    cdef Visit* visits  # that the last few of those call for
    cdef RowList visited  # the node of each
    cdef int32_t visits_paid, visit_capacity

    def __dealloc__(self):
        PyMem_Free(self.yields)
        PyMem_Free(self.yield_of)
        PyMem_Free(self.stale.at)
        PyMem_Free(self.giving.at)
        PyMem_Free(self.rooms)
        PyMem_Free(self.visits)
        PyMem_Free(self.visited.at)


cdef list running_bounds_for(Search s, Plan plan, list bounds, list spare):
    """Start running bounds for some of a plan's bounds, and for what its parts need between them.

    For a gang whose room is counted exactly, there is instead one for its members. They reuse the
    memory of the `spare` ones. A search must have been begun. One that follows links gets none,
    because a job can then matter far from its holds.
    """
    cdef list running_bounds = []
    cdef RunningBound running
    cdef int64_t copies = 1 if plan.gang is None else plan.gang.count
    cdef Need need
    if plan.follows_links:
        return running_bounds
    if plan.gang is not None and is_counted_exactly(s, plan):
        running = blank_running_bound(spare)
        running.tree = widest_domain_tree(s.graph, plan.gang)
        running.domain_capacity = 0
        grow_zeroed(&running.rooms, &running.domain_capacity, running.tree.used, sizeof(int64_t))
        start_running_bound(s, running, gang_bound(plan), running_bounds)
        return running_bounds
    cdef bint competes = copies > 1 or plan.goals.contended
    for need in plan.goals.needs[:plan.goals.need_count if competes else 0]:
        if not s.graph.types[need.type].traits.nested:  # goals that compete must also fit in total
            running = blank_running_bound(spare)
            describe_leaf(s.graph, &running.total_goal, need.type)  # with goal 0's streams
            bound = new_bound(&running.total_goal, times(need.units, copies))
            start_running_bound(s, running, bound, running_bounds)
    return running_bounds + follow_bounds(s, bounds, spare)


cdef list follow_bounds(Search s, list bounds, list spare):
    """Start a running bound for each of some bounds, with the memory of the `spare` ones."""
    cdef list running_bounds = []
    for bound in bounds[:MAX_RUNNING_BOUNDS]:
        start_running_bound(s, blank_running_bound(spare), bound, running_bounds)
    return running_bounds


cdef RunningBound blank_running_bound(list spare):
    """A running bound that knows no cells, taken from `spare` if that has one."""
    cdef RunningBound running = spare.pop() if spare else RunningBound.__new__(RunningBound)
    cdef int32_t i
    for i in range(1, running.used):
        running.yield_of[running.yields[i].row] = 0
    running.total = running.ends_seen = running.stale.used = running.giving.used = 0
    running.used, running.tree, running.visits_paid, running.visited.used = 1, None, 0, 0
    return running


cdef int start_running_bound(
    Search s, RunningBound running, Bound bound, list running_bounds
) except -1:
    """Set a blank running bound to follow `bound`, and add it to the list.

    Its cells all start stale, unless it is `on_nodes`: then the caller invalidates those that
    matter.
    """
    cdef const Goal* goal = bound.goal
    cdef const Picks* cells
    cdef DomainTree t = running.tree
    cdef int32_t i
    if times(bound.needed, s.graph.row_count) == UNLIMITED:
        return 0  # its total could overflow
    running.bound, running.enough = bound, bound.needed if t is None else 1
    running.on_nodes = t is None and is_on_nodes(s.graph, goal)
    running.is_local = True
    grow_zeroed(&running.yield_of, &running.row_capacity, s.graph.row_count, sizeof(int32_t))
    if t is not None:
        for i in range(t.used):
            if t.domains[i].flags & (CELL | IN_REGION | UNSLICEABLE) == CELL | IN_REGION:
                invalidate_cell(running, t.domains[i].row).domain = i
    elif not running.on_nodes:
        cells = cells_of(s, bound)
        for i in range(cells.used):
            invalidate_cell(running, cells.at[i].row)
    for i in range(running.stale.used):
        running.is_local &= s.rows[running.stale.at[i]].flags & (NODE | INNER) != 0
    running_bounds.append(running)
    return 0


cdef inline CellYield* record_of(RunningBound running, int32_t cell) except NULL:
    """A cell's record, which is made if it has none."""
    if not running.yield_of[cell]:
        grow(&running.yields, &running.yield_capacity, running.used + 1, sizeof(CellYield))
        running.yields[running.used] = CellYield(
            gives=0, until=0, row=cell, domain=NONE, is_stale=False, is_giving=False
        )
        running.yield_of[cell] = running.used
        running.used += 1
    return &running.yields[running.yield_of[cell]]


cdef inline CellYield* invalidate_cell(RunningBound running, int32_t cell) except NULL:
    """Mark a cell to be recomputed, and return its record."""
    cdef CellYield* known = record_of(running, cell)
    if not known.is_stale:
        append_row(&running.stale, cell)
        known.is_stale = True
    return known


cdef inline bint is_cell(State g, RunningBound running, int32_t r) noexcept:
    return g.rows[r].flags & NODE != 0 if running.on_nodes else running.yield_of[r] != 0


cdef inline int32_t invalidate_around(State g, RunningBound running, int32_t top) except -2:
    """Invalidate the cell that a row is in, or else the cells under the row.

    Returns that cell, or else the row.
    """
    cdef int32_t r = top
    while r != NONE and not is_cell(g, running, r):
        r = g.rows[r].parent
    if r != NONE:
        top = r
    r = top
    while r != NONE:
        if is_cell(g, running, r):
            invalidate_cell(running, r)
            r = skip(g, r, top)
        else:
            r = walk(g, r, top)
    return top


cdef int invalidate_job(State g, RunningBound running, int32_t j) except -1:
    """Invalidate every cell that a job's holds lie in or above."""
    cdef int32_t r, last = NONE, h = g.job_table[j].holds
    while h != NONE:
        r = g.holds[h].pick.row
        if g.holds[h].pick.bits and (last == NONE or g.rows[r].parent != last):
            last = invalidate_around(g, running, r)
        h = g.holds[h].next_of_job
    return 0


cdef bint recompute_stale(Search s, RunningBound running) except -1:
    """Recompute the stale cells in the search's view. Returns whether any gives something."""
    cdef bint gives = False
    cdef int32_t i
    for i in range(running.stale.used):
        gives |= recompute_cell(s, running, &running.yields[running.yield_of[running.stale.at[i]]])
    running.stale.used = 0
    return gives


cdef inline bint recompute_cell(Search s, RunningBound running, CellYield* known) except -1:
    """Bring one cell's yield, and the total, up to date. Returns whether it gives anything."""
    s.next_booking = INFINITY
    return record_yield(s, running, known, cell_yield(s, running.bound, known.row))


cdef inline bint record_yield(
    Search s, RunningBound running, CellYield* known, int64_t gives
) except -1:
    """Set a cell's yield, which holds until `s.next_booking`. Returns whether it is above 0."""
    if running.tree is None:
        running.total += gives - known.gives
    else:
        add_room(s, running, known.domain, gives - known.gives)
    known.gives, known.until, known.is_stale = gives, s.next_booking, False
    if gives and not known.is_giving:
        append_row(&running.giving, known.row)
        known.is_giving = True
    return gives > 0


cdef int add_room(Search s, RunningBound running, int32_t d, int64_t members) except -1:
    """Pass a change in a cell's room up to its region, in whole slices and within any `max_per`."""
    cdef DomainTree t = running.tree
    cdef Plan plan = running.bound.gang
    cdef int64_t before, most = UNLIMITED, needed = running.bound.needed
    while members:
        if plan.max_per is not None:
            most = members_admitted(s, plan, t.domains[d].row)
        before = in_slices(t, d, min(running.rooms[d], most))
        running.rooms[d] += members
        members = in_slices(t, d, min(running.rooms[d], most)) - before
        if t.domains[d].flags & REGION:
            running.total += (before + members >= needed) - (before >= needed)
            break
        d = t.domains[d].parent
    return 0
