# What a node's debts will take of the resources that other jobs give back.
#
# A reservation assumes that they take all of that type, since other debts may come. `victims` must
# be exact, and follows the order in which `place_usage` charges. It does so for each type alone, so
# it misses what a debt of cores and one of their sockets do to each other.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef int64_t owed_units(Search s, int32_t r) noexcept:
    """How much of its node's debt of a row's type is unpaid after the rows that come before it.

    In the future any debt is UNLIMITED. At present it is 0, as debts have taken all they can.
    """
    cdef int32_t other, node = NONE if s.view == AT_PRESENT else enclosing(s.graph, r, NODE)
    cdef int32_t h = NONE if node == NONE else s.rows[node].holds
    cdef int64_t owed = 0
    cdef Pick spare
    cdef bint skips_subtree
    while h != NONE:
        if s.graph.holds[h].pick.flags & DEBT and s.graph.holds[h].pick.type == s.rows[r].type:
            owed += s.graph.holds[h].pick.bits if in_window(s, h) else 0
        h = s.graph.holds[h].next
    if s.view == IN_FUTURE:
        return UNLIMITED if owed else 0
    # Pay the debt from the rows before this one, in the order of `place_usage`.
    other = node
    while other != r and owed > 0:
        spare = spare_of(s, other, node)
        skips_subtree = not spare.bits
        if s.rows[other].type == s.rows[r].type and not is_used_below(s, other):
            owed -= picked_units(s.graph, &spare)
            skips_subtree = True
        skips_subtree &= other != node and not lies_within(s.graph, r, other)
        other = skip(s.graph, other, node) if skips_subtree else walk(s.graph, other, node)
    return max(owed, 0)


cdef uint64_t owed_vertices(Search s, int32_t r) noexcept:
    """The vertices of a row that its node's debts would take."""
    cdef int64_t owed = owed_units(s, r)
    if owed == 0 or owed == UNLIMITED:
        return s.rows[r].present if owed else 0
    if is_used_below(s, r):
        return 0
    return lowest_for(&s.rows[r], spare_of(s, r, enclosing(s.graph, r, NODE)).bits, owed)


cdef Pick spare_of(Search s, int32_t r, int32_t node) noexcept:
    """What a row has that is healthy, and that no running job in the view holds."""
    cdef const Row* row = &s.rows[r]
    cdef uint64_t used = running_use(s, r)
    cdef uint64_t healthy = row.present & healthy_vertices(s.graph, r, node)
    if row.flags & POOL:
        return pick_of(s.graph, r, max(0, row.size - <int64_t>used) if healthy else 0)
    return pick_of(s.graph, r, healthy & ~used)


cdef bint is_used_below(Search s, int32_t r) noexcept:
    """Whether a debt must pass over a vertex, because a running job has part of it."""
    cdef int32_t below = walk(s.graph, r, r)
    while below != NONE and not running_use(s, below):
        below = walk(s.graph, below, r)
    return below != NONE


cdef uint64_t running_use(Search s, int32_t r) noexcept:
    """The vertices of a row, or the units of a pool, that the view's running jobs hold."""
    cdef uint64_t used = 0
    cdef int32_t h = s.rows[r].holds
    cdef const Hold* hold
    while h != NONE:
        hold = &s.graph.holds[h]
        if s.graph.job_table[hold.job].state == RUNNING and not hold.pick.flags & DEBT:
            used += hold.pick.bits if in_window(s, h) else 0
        h = hold.next
    return used
