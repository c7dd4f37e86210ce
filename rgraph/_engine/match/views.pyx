# What a search may use: the graph as its View sees it, less what the search has picked so far.

from cpython.list cimport PyList_GET_ITEM
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError


cdef inline void set_view(Search s, View view, double start, double end) noexcept:
    """Choose the view, and the window of time, for the searches that follow."""
    s.view, s.window = view, planning_window(start, end)
    if view == IF_RELEASED:
        s.window.assumed_released = s.assumed_released
    s.past = start if start >= soon(s.graph) else NEVER
    s.measure = FREE if view == AT_PRESENT else TOTAL if view == IF_PERFECT else UP
    s.reads_holds = view in (IN_FUTURE, IF_RELEASED) or view == AT_PRESENT and s.graph.bookings > 0


cdef inline void use_constraint(Search s, Plan plan) noexcept:
    """Apply a plan's constraint from here on. A gang's members and leader each have their own."""
    s.filter = None if s.ignores_constraints else plan.filter


cdef inline bint is_searched(Search s, int32_t edge) noexcept:
    """Whether the edge to a row, or a link, is in the search's subsystem."""
    if not s.rows[edge].flags & FOREIGN:
        return s.subsystem == NULL
    cdef int32_t kind = profile_of(s.graph, &s.rows[edge]).kind
    return <PyObject*>(<Kind>PyList_GET_ITEM(s.graph.kinds, kind)).subsystem == s.subsystem


cdef inline bint in_window(Search s, int32_t h) noexcept:
    """Whether a hold's job counts in the search's window.

    A booking's start is noted in `last_booking`, or if it is after the window in `next_booking`.
    """
    cdef int32_t j = s.graph.holds[h].job
    if not is_counted(s.graph, &s.window, j):
        return False
    if overlaps(s.graph, &s.window, &s.graph.job_table[j]):
        if s.graph.job_table[j].state != RUNNING:
            s.last_booking = max(s.last_booking, s.graph.job_table[j].start)
        return True
    s.next_booking = min(s.next_booking, booked_after(&s.window, &s.graph.job_table[j]))
    return False


cdef inline bint any_in_window(Search s, int32_t h) noexcept:
    """True if this hold or an older one on its row may overlap the search window.

    A row's newest holds come first, so a walk that stops here skips those that are over.
    """
    return h != NONE and s.graph.holds[h].latest > s.past


cdef inline uint64_t booked_vertices(Search s, int32_t r) noexcept:
    """The vertices of a row that some job or booking closes during the window."""
    cdef uint64_t bits = 0
    cdef int32_t h = s.rows[r].holds
    while bits != s.rows[r].present and any_in_window(s, h):
        if in_window(s, h):
            bits |= closed_vertices(s.graph, &s.graph.holds[h].pick)
        h = s.graph.holds[h].next
    return bits


cdef inline uint64_t usable_vertices(Search s, int32_t r) noexcept:
    """The vertices of a row, other than a pool, that the view offers and that are not yet picked.

    Bookings of its ancestors are for the caller to check.
    """
    cdef const Row* row = &s.rows[r]
    cdef uint64_t bits = row.present
    if s.view == AT_PRESENT:
        bits = open_vertices(s.graph, row)
    elif s.view != IF_PERFECT:
        bits = up_vertices(s.graph, row)
    if s.is_limited or s.reads_holds and (row.holds != NONE or s.graph.debts):
        bits = unbooked_in_limits(s, r, bits)
    return bits & ~s.marks[r].taken


cdef uint64_t unbooked_in_limits(Search s, int32_t r, uint64_t bits) noexcept:
    """Those of some vertices of a row that the call's limits and the view's holds leave."""
    if obeys_limits(s):
        bits &= reachable_in_limits(s, r)
    if s.reads_holds and bits:
        bits &= ~booked_vertices(s, r)
        if s.graph.debts and is_owed(s, r):
            return 0
    return bits


cdef int64_t usable_units(Search s, int32_t r) except -1:
    """The units of a pool that the view offers for the whole window, less those picked."""
    cdef const Row* row = &s.rows[r]
    cdef int64_t used = 0
    cdef PoolUse use
    if s.view != IF_PERFECT and not up_vertices(s.graph, row) or not is_inside(s, r):
        return 0
    if s.view == AT_PRESENT:
        used = profile_of(s.graph, row).size if row.flags & ANCESTOR_HELD else row.busy
    if s.reads_holds and (row.holds != NONE or s.graph.debts):
        use = planned_use(s.graph, &s.window, r)
        s.last_booking = max(s.last_booking, use.last_booking)
        s.next_booking = min(s.next_booking, use.next_booking)
        used = max(used, use.peak)
        if s.graph.debts and is_owed(s, r):
            return 0
    return max(0, profile_of(s.graph, row).size - used - <int64_t>s.marks[r].taken)


cdef inline bint is_vacant(Search s, int32_t r) noexcept:
    """Whether the view has no job on or below a row. The search's own picks are not checked."""
    s.visit += 1
    return is_subtree_vacant(s, r)


cdef bint is_subtree_vacant(Search s, int32_t r) noexcept:
    cdef int32_t h = s.rows[r].holds, child = s.rows[r].first
    if s.view == AT_PRESENT and s.rows[r].flags & LOADED:
        return False
    if not (s.reads_holds or s.follows_links):
        return True
    if s.graph.debts and s.reads_holds and s.rows[r].flags & INNER and is_owed(s, r):
        return False
    while s.reads_holds and any_in_window(s, h):
        if s.graph.holds[h].pick.bits and in_window(s, h):
            return False
        h = s.graph.holds[h].next
    while child != NONE:
        if not s.rows[child].flags & LINK:
            if not is_subtree_vacant(s, child):
                return False
        elif is_searched(s, child) and not is_linked_vacant(s, followed(s.graph, child)):
            return False
        child = s.rows[child].next
    return True


cdef bint is_linked_vacant(Search s, int32_t r) noexcept:
    """Whether no job or pick is on, above or below the target of a link.

    The target needs its own check, because the link's parent counts nothing that lies there. Each
    is checked once, since links of one subsystem may lead back up the edges of another.
    """
    if s.visits[r] == s.visit:
        return True
    s.visits[r] = s.visit
    return not (is_held_at_or_above(s, r) or s.marks[r].below) and is_subtree_vacant(s, r)


cdef bint is_held_at_or_above(Search s, int32_t r) noexcept:
    """Whether a job in the view, or this search, holds a row or one of its ancestors."""
    while r != NONE:
        if s.marks[r].taken or s.view == AT_PRESENT and s.rows[r].busy:
            return True
        if s.reads_holds and booked_vertices(s, r):
            return True
        r = s.rows[r].parent
    return False


cdef bint has_held_second_parent(Search s, int32_t r) except -1:
    """Whether a link in the search's subsystem leads to a row from under a held vertex."""
    for link in s.graph.links.get(r, ()):
        if is_searched(s, link) and is_held_at_or_above(s, s.rows[link].parent):
            return True
    return False


cdef inline bint is_open(Search s, int32_t r) except -1:
    """Whether a single vertex may be used, or passed through."""
    if not usable_vertices(s, r):
        return False
    if s.follows_links or s.policy.whole_nodes or s.is_limited or s.filter is not None:
        return is_open_on_terms(s, r)
    return True


cdef bint is_open_on_terms(Search s, int32_t r) except -1:
    """Whether links, an `x` policy, limits and a constraint all leave a usable vertex open."""
    if s.follows_links and has_held_second_parent(s, r):
        return False
    if s.policy.whole_nodes and s.rows[r].flags & NODE:
        if not (is_inside(s, r) and is_vacant(s, r)):
            return False
    return is_allowed(s, r)


cdef inline bint is_allowed(Search s, int32_t r) except -1:
    """Whether a row is within the call's limits, and if it is a node, passes the constraint."""
    if is_outside(s, r):
        return False
    return s.filter is None or not s.rows[r].flags & NODE or passes(s.graph, s.filter.test, r)


cdef bint is_reachable(Search s, int32_t r, int32_t scope) except -1:
    """Whether a row lies under `scope`, by way of its real parents, all of them open."""
    while s.subsystem != NULL or not s.rows[r].flags & FOREIGN:
        r = s.rows[r].parent
        if r == scope:
            return True
        if r == WORLD or not is_open(s, r):
            break
    return False


cdef inline int32_t child_through(Search s, int32_t edge) except -2:
    """The row that an edge leads a search to, or NONE if the search can't go that way.

    An edge is an entry in a row's list of children: the child itself, or a LINK row.
    """
    if not s.rows[edge].flags & (FOREIGN | LINK):
        return edge if s.subsystem == NULL else NONE
    return child_through_other(s, edge)


cdef int32_t child_through_other(Search s, int32_t edge) except -2:
    """As `child_through`, for a link or an edge outside containment."""
    if not is_searched(s, edge):
        return NONE
    if s.rows[edge].flags & LINK and not is_reachable(s, followed(s.graph, edge), WORLD):
        return NONE
    return followed(s.graph, edge)


cdef inline bint may_give(Search s, const Goal* goal, int32_t r, Measure measure) noexcept:
    """False if the tallies show too little on or below a row for one of a goal."""
    cdef const Row* row = &s.rows[r]
    if row.tally_index == NONE or s.follows_links:
        return True
    cdef const TypeTable* table = table_of(s.graph, row)
    cdef int c, i
    for i in range(goal.need_count):
        c = column_in(table, goal.needs[i].type)
        if (0 if c == NONE else units_in(&table.columns[c], row, measure)) < goal.needs[i].units:
            return False
    return True


cdef inline int count_step(Search s) except -1:
    """Spend one step of the search's budget, and raise FormatError when it runs out.

    Each range or slot inside another multiplies the work, so without a budget even a short request
    might never end.
    """
    s.steps_left -= 1
    return refuse_steps() if s.steps_left < 0 else 0


cdef int refuse_steps() except -1:
    """Raise the error of `count_step`. Wording it there would make that too large to inline."""
    raise FormatError(
        f"the request takes over {LEAST_STEPS} steps to match: nest fewer ranges and slots"
    )


cdef inline bint is_as_built(Search s, int32_t node) except -1:
    """Whether, jobs aside, a search would find in a node just what its hardware has."""
    cdef const TypeTable* table = &s.graph.types[NODE_TYPE]
    cdef const Row* row = &s.rows[node]
    cdef int c
    if s.masked or s.is_limited or s.follows_links or s.picks.used or s.has_requirements:
        return False
    for c in range(table.width if s.view != IF_PERFECT and s.graph.outage_reasons else 0):
        if units_in(&table.columns[c], row, UP) != units_in(&table.columns[c], row, TOTAL):
            return False
    return is_allowed(s, node)
