# Which vertices can host a slot. This depends on the topology alone: not on jobs, outages,
# constraints or the policy.
#
# At a host above the nodes, a member is *bound* if it can only come from inside them. All the bound
# members of one slot come from one node.

from libc.stdint cimport int32_t, int64_t


cdef inline bint may_have_hosts_below(const Goal* slot, const Row* row) noexcept:
    return row.flags & GROUPS or slot.may_be_inner and not row.flags & (NODE | INNER)


cdef inline bint may_host(const Goal* slot, const Row* row) noexcept:
    return row.first != NONE and (slot.may_be_inner or not row.flags & NODE)


cdef bint has_every_member(State g, const Goal* slot, int32_t r) noexcept:
    cdef int i
    for i in range(slot.width):
        if not has_child(g, r, slot.children[i].type):
            return False
    return True


cdef inline bint is_bound(State g, const Goal* member, int32_t host) noexcept:
    if g.rows[host].flags & (NODE | INNER) or not member.may_be_inner:
        return False
    return member.inner or member.type != SLOT and not has_outside_nodes(g, host, member.type)


cdef bint has_outside_nodes(State g, int32_t r, int type) noexcept:
    cdef int32_t child, edge = g.rows[r].first
    while edge != NONE:
        child = followed(g, edge)
        if is_searched(g, edge) and not g.rows[child].flags & NODE:
            if g.rows[child].type == type or has_outside_nodes(g, child, type):
                return True
        edge = g.rows[edge].next
    return False


cdef inline const Goal* first_bound_member(State g, const Goal* slot, int32_t host) noexcept:
    cdef int i
    for i in range(slot.width):
        if is_bound(g, &slot.children[i], host):
            return &slot.children[i]
    return NULL


cdef bint has_unbound_member(State g, const Goal* slot, int32_t host) noexcept:
    cdef int i
    for i in range(slot.width):
        if not is_bound(g, &slot.children[i], host):
            return True
    return False


cdef bint is_host(State g, const Goal* slot, int32_t r) except -1:
    if not (may_give(g, slot, r, TOTAL) and slots_at(g, slot, r, 1)):
        return False
    return has_every_member(g, slot, r) or not slots_below(g, slot, r, 1)


# Each of the rest counts what there is room for, and may stop once it has `wanted`.


cdef int64_t slots_below(State g, const Goal* slot, int32_t r, int64_t wanted) except -1:
    cdef int32_t edge = g.rows[r].first if may_have_hosts_below(slot, &g.rows[r]) else NONE
    cdef int64_t found = 0
    while edge != NONE and found < wanted:
        if is_searched(g, edge) and may_host(slot, &g.rows[followed(g, edge)]):
            found = plus(found, room_for(g, slot, followed(g, edge), wanted - found))
        edge = g.rows[edge].next
    return found


cdef int64_t slots_at(State g, const Goal* slot, int32_t host, int64_t wanted) except -1:
    if not has_unbound_member(g, slot, host):
        return 0
    wanted = shares_in(g, slot, host, host, wanted)
    if wanted and first_bound_member(g, slot, host) != NULL:
        wanted = min(wanted, shares_in_nodes(g, slot, host, host, wanted))
    return wanted


cdef int64_t shares_in(
    State g, const Goal* slot, int32_t host, int32_t scope, int64_t wanted
) except -1:
    """For how many slots a scope has the members that come from it."""
    cdef const Goal* member
    cdef int64_t room
    cdef int i
    for i in range(slot.width):
        member = &slot.children[i]
        if wanted and is_bound(g, member, host) == (scope != host):
            room = room_for(g, member, scope, times(wanted, member.low))
            wanted = min(wanted, room // member.low)
    return wanted


cdef int64_t shares_in_nodes(
    State g, const Goal* slot, int32_t host, int32_t r, int64_t wanted
) except -1:
    if g.rows[r].flags & NODE:
        return shares_in(g, slot, host, r, wanted)
    cdef int32_t edge = g.rows[r].first
    cdef int64_t found = 0
    while edge != NONE and found < wanted:
        if is_searched(g, edge):
            found += shares_in_nodes(g, slot, host, followed(g, edge), wanted - found)
        edge = g.rows[edge].next
    return found


cdef int64_t room_for(State g, const Goal* goal, int32_t scope, int64_t wanted) except -1:
    """The slots or units of a goal in a scope."""
    cdef int64_t found = 0
    cdef int i
    count_step(g)
    if not may_give(g, goal, scope, TOTAL):
        return 0
    if goal.mixed:
        for i in range(goal.width):
            found = plus(found, room_for(g, &goal.children[i], scope, wanted))
        return found
    if goal.type == SLOT:
        found = slots_below(g, goal, scope, wanted)
        if found < wanted and (found == 0 or has_every_member(g, goal, scope)):
            found += slots_at(g, goal, scope, wanted - found)
        return found
    cdef bint deeper = looks_deeper(g, goal, scope)
    cdef int32_t child, edge = g.rows[scope].first
    while edge != NONE and found < wanted:
        child = followed(g, edge)
        if not is_searched(g, edge):
            pass
        elif g.rows[child].type == goal.type:
            if is_big_enough(g, goal, child):
                found = plus(found, popcount(g.rows[child].present) * g.rows[child].size)
        elif deeper and may_enter(goal, &g.rows[child]):
            found = plus(found, room_for(g, goal, child, wanted - found))
        edge = g.rows[edge].next
    return found


cdef bint is_big_enough(State g, const Goal* goal, int32_t r) except -1:
    cdef int i
    for i in range(goal.width):
        if room_for(g, &goal.children[i], r, goal.children[i].low) < goal.children[i].low:
            return False
    return may_give(g, goal, r, TOTAL)
