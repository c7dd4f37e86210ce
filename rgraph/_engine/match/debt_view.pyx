# What a node's debts will take of the resources that other jobs give back.
#
# A reservation assumes that they take all of that type, since other debts may come. `victims` must
# be exact, and follows the order in which `place_usage` charges. It does so for each type alone, so
# it misses what a debt of cores and one of their sockets do to each other.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef int64_t owed_units(State g, int32_t r) noexcept:
    """The debt that is left by the time that it comes to a row, in the search's view."""
    cdef int32_t other, node = NONE if g.search.view == AT_PRESENT else enclosing(g, r, NODE)
    cdef int32_t h = NONE if node == NONE else g.rows[node].holds
    cdef int64_t owed = 0
    cdef Pick spare
    cdef bint is_fence
    while h != NONE:
        if g.holds[h].pick.flags & DEBT and g.holds[h].pick.type == g.rows[r].type:
            owed += g.holds[h].pick.bits if in_window(g, h) else 0
        h = g.holds[h].next
    if g.search.view == IN_FUTURE:
        return UNLIMITED if owed else 0
    other = node
    while other != r and owed > 0:
        spare = spare_of(g, other, node)
        is_fence = not spare.bits
        if g.rows[other].type == g.rows[r].type and not is_used_below(g, other):
            owed -= picked_units(g, &spare)
            is_fence = True
        is_fence &= other != node and not lies_within(g, r, other)
        other = skip(g, other, node) if is_fence else walk(g, other, node)
    return max(owed, 0)


cdef uint64_t owed_vertices(State g, int32_t r) noexcept:
    cdef int64_t owed = owed_units(g, r)
    if owed == 0 or owed == UNLIMITED:
        return g.rows[r].present if owed else 0
    if is_used_below(g, r):
        return 0
    return lowest_for(&g.rows[r], spare_of(g, r, enclosing(g, r, NODE)).bits, owed)


cdef Pick spare_of(State g, int32_t r, int32_t node) noexcept:
    """What a row has that is healthy, and that no running job in the view holds."""
    cdef const Row* row = &g.rows[r]
    cdef uint64_t used = running_use(g, r), healthy = row.present & healthy_vertices(g, r, node)
    if row.flags & POOL:
        return pick_of(g, r, max(0, row.size - <int64_t>used) if healthy else 0)
    return pick_of(g, r, healthy & ~used)


cdef bint is_used_below(State g, int32_t r) noexcept:
    """Whether a debt must pass over a vertex, because a running job has part of it."""
    cdef int32_t below = walk(g, r, r)
    while below != NONE and not running_use(g, below):
        below = walk(g, below, r)
    return below != NONE


cdef uint64_t running_use(State g, int32_t r) noexcept:
    """The vertices of a row, or the units of a pool, that the view's running jobs hold."""
    cdef uint64_t used = 0
    cdef int32_t h = g.rows[r].holds
    cdef const Hold* hold
    while h != NONE:
        hold = &g.holds[h]
        if g.job_table[hold.job].standing == RUNNING and not hold.pick.flags & DEBT:
            used += hold.pick.bits if in_window(g, h) else 0
        h = hold.next
    return used
