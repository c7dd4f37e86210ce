# Which vertices can host a slot. This depends on the topology and on what its members require:
# not on jobs, outages, constraints or the policy.
#
# At a host above the nodes, each member comes either from the host's vertices outside any node, or
# from a node. All the members of one slot that come from a node come from the same one.
#
# A function that counts up to `wanted` may stop once it has that many, and may return more.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline bint may_have_hosts_below(const Goal* slot, const Row* row) noexcept:
    """False if a row's flags show that nothing under it can host the slot."""
    return row.flags & GROUPS or slot.may_be_inner and not row.flags & (NODE | INNER)


cdef inline bint may_host(const Goal* slot, const Row* row) noexcept:
    """False if neither a row nor anything under it can host the slot."""
    return row.first != NONE and (slot.may_be_inner or not row.flags & NODE)


cdef bint has_every_member(Search s, const Goal* slot, int32_t r) noexcept:
    """Whether the type of each of a slot's members is among a row's own children."""
    cdef int i
    for i in range(slot.width):
        if not has_child(s, r, slot.children[i].type):
            return False
    return True


cdef inline bint hosts_above_others(Search s, const Goal* slot, int32_t r) noexcept:
    """Whether a row that is big enough for a slot is its host even if there are hosts below."""
    return slot.spills and s.rows[r].flags & (NODE | INNER) or has_every_member(s, slot, r)


cdef inline bint hosts_alone(Search s, const Goal* slot, int32_t r) noexcept:
    """Whether a host in a node cuts all the slots itself, though there may be hosts below it.

    Only one host at a time can see to it that slots don't share a vertex.
    """
    if not (slot.has_shared_member and slot.high > 1 and s.rows[r].flags & (NODE | INNER)):
        return False
    return hosts_above_others(s, slot, r)


cdef inline bint comes_from_node(Search s, const Goal* member, int32_t host) noexcept:
    """Whether a host is above the nodes, and can only get this member from inside one."""
    if s.rows[host].flags & (NODE | INNER) or not member.may_be_inner:
        return False
    return member.inner or member.type != SLOT and not has_outside_nodes(s, host, member.type)


cdef bint has_outside_nodes(Search s, int32_t r, int type) noexcept:
    """Whether a row has a descendant of a type that is neither a node nor inside one."""
    cdef int32_t child, edge = s.rows[r].first
    while edge != NONE:
        child = followed(s.graph, edge)
        if is_searched(s, edge) and not s.rows[child].flags & NODE:
            if s.rows[child].type == type or has_outside_nodes(s, child, type):
                return True
        edge = s.rows[edge].next
    return False


cdef inline const Goal* first_member_from_node(Search s, const Goal* slot, int32_t host) noexcept:
    """The first of a slot's members that this host must get from a node, or NULL."""
    cdef int i
    if s.rows[host].flags & (NODE | INNER):
        return NULL
    for i in range(slot.width):
        if comes_from_node(s, &slot.children[i], host):
            return &slot.children[i]
    return NULL


cdef bint has_member_from_host(Search s, const Goal* slot, int32_t host) noexcept:
    """Whether a host gives some member of a slot itself, rather than from one of its nodes."""
    cdef int i
    for i in range(slot.width):
        if not comes_from_node(s, &slot.children[i], host):
            return True
    return False


cdef bint is_host(Search s, const Goal* slot, int32_t r) except -1:
    """Whether a row is big enough for one slot, and no host below it takes precedence."""
    if not (may_give(s, slot, r, TOTAL) and slots_at(s, slot, r, wanted=1)):
        return False
    return hosts_above_others(s, slot, r) or not slots_below(s, slot, r, wanted=1)


cdef int64_t slots_below(Search s, const Goal* slot, int32_t r, int64_t wanted) except -1:
    """How many slots the hosts strictly below a row are big enough for, up to `wanted`."""
    cdef int32_t edge = s.rows[r].first if may_have_hosts_below(slot, &s.rows[r]) else NONE
    cdef int64_t found = 0
    while edge != NONE and found < wanted:
        if is_searched(s, edge) and may_host(slot, &s.rows[followed(s.graph, edge)]):
            found = plus(found, room_for(s, slot, followed(s.graph, edge), wanted - found))
        edge = s.rows[edge].next
    return found


cdef int64_t slots_at(Search s, const Goal* slot, int32_t host, int64_t wanted) except -1:
    """How many slots a row is big enough for as their host, up to `wanted`."""
    if not has_member_from_host(s, slot, host):
        return 0
    wanted = shares_in(s, slot, host, host, wanted)
    if wanted and first_member_from_node(s, slot, host) != NULL:
        wanted = min(wanted, shares_in_nodes(s, slot, host, host, wanted))
    return wanted


cdef int64_t shares_in(
    Search s, const Goal* slot, int32_t host, int32_t scope, int64_t wanted
) except -1:
    """For how many slots, up to `wanted`, a scope has the members that come from it.

    The scope is the host, or one of its nodes.
    """
    cdef const Goal* member
    cdef int64_t room
    cdef int i
    for i in range(slot.width):
        member = &slot.children[i]
        if wanted and comes_from_node(s, member, host) == (scope != host):
            room = room_for(s, member, scope, times(wanted, member.low))
            if member.fraction and room >= member.low:  # slots may share its devices
                room = times(room, ONE_DEVICE // member.fraction)
            wanted = min(wanted, room // member.low)
    return wanted


cdef int64_t shares_in_nodes(
    Search s, const Goal* slot, int32_t host, int32_t r, int64_t wanted
) except -1:
    """For how many slots, up to `wanted`, the nodes at or under a row have their members."""
    if s.rows[r].flags & NODE:
        return shares_in(s, slot, host, r, wanted)
    cdef int32_t edge = s.rows[r].first
    cdef int64_t found = 0
    while edge != NONE and found < wanted:
        if is_searched(s, edge):
            found += shares_in_nodes(s, slot, host, followed(s.graph, edge), wanted - found)
        edge = s.rows[edge].next
    return found


cdef int64_t room_for(Search s, const Goal* goal, int32_t scope, int64_t wanted) except -1:
    """How many slots or units of a goal a scope has when idle and up, up to `wanted`."""
    cdef int64_t found = 0
    cdef int i
    count_step(s)
    if not may_give(s, goal, scope, TOTAL):
        return 0
    if goal.mixed:
        for i in range(goal.width):
            found = plus(found, room_for(s, &goal.children[i], scope, wanted))
        return found
    if goal.type == SLOT:
        found = slots_below(s, goal, scope, wanted)
        if found < wanted and (found == 0 or hosts_above_others(s, goal, scope)):
            found += slots_at(s, goal, scope, wanted - found)
        return found
    return in_count(goal, grains_under(s, goal, scope, in_grains(goal, wanted)))


cdef int64_t grains_under(Search s, const Goal* goal, int32_t scope, int64_t wanted) except -1:
    """How much of a goal that is no slot a scope has when idle and up, up to `wanted` grains."""
    cdef bint deeper = looks_deeper(s, goal, scope)
    cdef int32_t child, edge = s.rows[scope].first
    cdef int64_t units, found = 0
    cdef uint64_t vertices
    while edge != NONE and found < wanted:
        child = followed(s.graph, edge)
        if not is_searched(s, edge):
            pass
        elif s.rows[child].type == goal.type:
            if is_big_enough(s, goal, child):
                vertices = suitable_vertices(s, goal, child, s.rows[child].present)
                units = popcount(vertices) * size_of(s.graph, child)
                found = plus(found, grains_in(s, goal, child, units))
        elif deeper and may_enter(goal, &s.rows[child]) and may_give(s, goal, child, TOTAL):
            count_step(s)
            found = plus(found, grains_under(s, goal, child, wanted - found))
        edge = s.rows[edge].next
    return found


cdef bint is_big_enough(Search s, const Goal* goal, int32_t r) except -1:
    """Whether a vertex, when idle and up, has enough for each goal under this one, taken alone."""
    cdef int i
    for i in range(goal.width):
        if room_for(s, &goal.children[i], r, goal.children[i].low) < goal.children[i].low:
            return False
    return may_give(s, goal, r, TOTAL) and (not goal.fraction or is_device(s.graph, r))


cdef int list_hosts(Search s, const Goal* slot, int32_t r, Picks* hosts) except -1:
    """Add a slot's hosts at or under a row to `hosts`, each after those below it."""
    cdef int32_t edge = s.rows[r].first if may_have_hosts_below(slot, &s.rows[r]) else NONE
    while edge != NONE:
        if is_searched(s, edge) and may_host(slot, &s.rows[followed(s.graph, edge)]):
            list_hosts(s, slot, followed(s.graph, edge), hosts)
        edge = s.rows[edge].next
    return append(hosts, pick_of(s.graph, r, 1)) if is_host(s, slot, r) else 0
