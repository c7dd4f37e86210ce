# What a search may use: the graph as its View sees it, less what the search has picked so far.

from cpython.list cimport PyList_GET_ITEM
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError


cdef inline void set_view(State g, View view, double start, double end) noexcept:
    g.search.view, g.search.window = view, planning_window(start, end)
    g.search.past = start if start >= soon(g) else NEVER
    g.search.measure = FREE if view == AT_PRESENT else TOTAL if view == IF_PERFECT else UP
    g.search.reads_holds = view in (IN_FUTURE, IF_RELEASED) or view == AT_PRESENT and g.bookings > 0


cdef inline bint is_searched(State g, int32_t edge) noexcept:
    """Whether the edge to a row, or a link, is in the search's subsystem."""
    if not g.rows[edge].flags & FOREIGN:
        return g.search.subsystem == NULL
    cdef PyObject* kind = PyList_GET_ITEM(g.kinds, g.rows[edge].kind)
    return <PyObject*>(<Kind>kind).subsystem == g.search.subsystem


cdef inline bint in_window(State g, int32_t h) noexcept:
    return falls_in(g, &g.search.window, g.holds[h].job)


cdef inline bint any_in_window(State g, int32_t h) noexcept:
    """Whether a hold, or one after it, may be. The newest come first, so the past is cut short."""
    return h != NONE and g.holds[h].latest > g.search.past


cdef inline uint64_t booked_vertices(State g, int32_t r) noexcept:
    cdef uint64_t bits = 0
    cdef int32_t h = g.rows[r].holds
    while bits != g.rows[r].present and any_in_window(g, h):
        if in_window(g, h):
            bits |= picked_vertices(g, &g.holds[h].pick)
        h = g.holds[h].next
    return bits


cdef inline uint64_t usable_vertices(State g, int32_t r) noexcept:
    """For any row but a pool. Bookings of its ancestors are for the caller to check."""
    cdef const Row* row = &g.rows[r]
    cdef uint64_t bits = row.present
    if g.search.view == AT_PRESENT:
        bits = free_vertices(row)
    elif g.search.view != IF_PERFECT:
        bits = up_vertices(row)
    if g.search.reads_holds and bits:
        bits &= ~(booked_vertices(g, r) | owed_vertices(g, r) if g.debts else booked_vertices(g, r))
    return bits & ~g.scratch[r].taken


cdef int64_t usable_units(State g, int32_t r) except -1:
    """The same, for a pool."""
    cdef const Row* row = &g.rows[r]
    cdef int64_t used = 0
    cdef double crowded
    if g.search.view != IF_PERFECT and not up_vertices(row):
        return 0
    if g.search.view == AT_PRESENT:
        used = row.size if row.flags & FENCED else row.busy
    if g.search.reads_holds:
        used = max(used, peak_use(g, &g.search.window, r, row.size, &crowded))
        used = plus(min(used, row.size), owed_units(g, r)) if g.debts else used
    return max(0, row.size - used - <int64_t>g.scratch[r].taken)


cdef bint is_vacant(State g, int32_t r) noexcept:
    """Whether no job is on or below a row."""
    cdef int32_t h = g.rows[r].holds, child = g.rows[r].first
    if g.search.view == AT_PRESENT and g.rows[r].load:
        return False
    if not (g.search.reads_holds or g.search.tangled):
        return True
    if g.debts and g.search.reads_holds and g.rows[r].flags & INNER and owed_units(g, r):
        return False
    while g.search.reads_holds and any_in_window(g, h):
        if g.holds[h].pick.bits and in_window(g, h):
            return False
        h = g.holds[h].next
    while child != NONE:
        if not g.rows[child].flags & LINK:
            if not is_vacant(g, child):
                return False
        elif is_searched(g, child) and not is_linked_vacant(g, followed(g, child)):
            return False
        child = g.rows[child].next
    return True


cdef bint is_linked_vacant(State g, int32_t r) noexcept:
    """A link's target is out of sight of the counts that the link's parent keeps."""
    return not (is_held_at_or_above(g, r) or g.scratch[r].below) and is_vacant(g, r)


cdef bint is_held_at_or_above(State g, int32_t r) noexcept:
    while r != NONE:
        if g.scratch[r].taken or g.search.view == AT_PRESENT and g.rows[r].busy:
            return True
        if g.search.reads_holds and booked_vertices(g, r):
            return True
        r = g.rows[r].parent
    return False


cdef bint has_held_second_parent(State g, int32_t r) except -1:
    for link in g.links.get(r, ()):
        if is_searched(g, link) and is_held_at_or_above(g, g.rows[link].parent):
            return True
    return False


cdef inline bint is_open(State g, int32_t r) except -1:
    """Whether a single vertex may be used, or passed through."""
    if not usable_vertices(g, r) or g.search.tangled and has_held_second_parent(g, r):
        return False
    if g.search.policy.whole_nodes and g.rows[r].flags & NODE and not is_vacant(g, r):
        return False
    return is_allowed(g, r)


cdef inline bint is_allowed(State g, int32_t r) except -1:
    return g.filter is None or not g.rows[r].flags & NODE or passes(g, g.filter.test, r)


cdef bint is_reachable(State g, int32_t r, int32_t scope) except -1:
    """Whether a row lies under `scope`, by way of its real parents, all of them open."""
    while g.search.subsystem != NULL or not g.rows[r].flags & FOREIGN:
        r = g.rows[r].parent
        if r == scope:
            return True
        if r == WORLD or not is_open(g, r):
            break
    return False


cdef inline int32_t child_through(State g, int32_t edge) except -2:
    """The row that a child entry leads a search to, or NONE."""
    if not is_searched(g, edge):
        return NONE
    if g.rows[edge].flags & LINK and not is_reachable(g, followed(g, edge), WORLD):
        return NONE
    return followed(g, edge)


cdef inline bint may_give(State g, const Goal* goal, int32_t r, Measure measure) noexcept:
    """Whether the tallies leave room for one of a goal on or below a row."""
    cdef int i
    if g.rows[r].seat != NONE and not g.search.tangled:
        for i in range(goal.need_count):
            if tally_at(g, r, goal.needs[i].type).units[<int>measure] < goal.needs[i].units:
                return False
    return True


cdef inline int count_step(State g) except -1:
    """Each range or slot inside another multiplies the work, so a short request may never end."""
    g.search.steps_left -= 1
    if g.search.steps_left < 0:
        raise FormatError(
            f"the request takes over {LEAST_STEPS} steps to match: nest fewer ranges and slots"
        )
    return 0


cdef inline int add_pick(State g, int32_t r, uint64_t bits, int flags) except -1:
    if g.search.picks.used == MAX_PICKS:
        raise FormatError(f"the request falls into more than {MAX_PICKS} pieces")
    append(&g.search.picks, Pick(bits, r, flags, 0 if r == NONE else g.rows[r].type, 0))
    if r != NONE:
        mark(g, r, bits, 1)
    return 0


cdef inline void mark(State g, int32_t r, uint64_t bits, int sign) noexcept:
    """Picks of a row never share a vertex, so a sum serves for masks as well as for units."""
    g.scratch[r].taken += sign * bits
    r = g.rows[r].parent
    while r != NONE:
        g.scratch[r].below += sign
        if g.scratch[r].below != (sign > 0):
            return
        r = g.rows[r].parent


cdef int64_t cancel_picks(State g, int32_t first, int32_t last) noexcept:
    """Leave picks in place but empty. Returns the slots that they counted."""
    cdef int64_t slots = 0
    cdef Pick* pick
    cdef int32_t i
    for i in range(first, last):
        pick = &g.search.picks.at[i]
        if pick.row == NONE:
            slots += pick.bits
        else:
            mark(g, pick.row, pick.bits, -1)
        pick.row, pick.bits = NONE, 0
    return slots


cdef inline int64_t unwind(State g, int32_t kept) noexcept:
    cdef int64_t slots = cancel_picks(g, kept, g.search.picks.used)
    g.search.picks.used = kept
    return slots
