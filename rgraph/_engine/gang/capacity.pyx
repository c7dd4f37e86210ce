# How many of a gang's members each domain has room for, in the search's view. `count_room` writes
# that to the Search's `rooms` and `rooms_with_leader`, and leaves no picks.
#
# The matcher is the definition: a cell has room for as many members as can be cut from it one after
# another. Where that is plain division it is done as such: on what the view leaves of each row, or
# where the tallies tell all, on those. A node then costs 100 ns or 5 ns, instead of 300 ns for each
# member.
#
# Here and in the rest of this folder, `leads` says that the leader must be placed as well.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset


cdef enum:
    MAX_ROOM = 1 << 30  # of one cell, so that sums can't overflow
    NO_LEADER = -MAX_ROOM  # in place of the room that the leader leaves, where it doesn't fit


cdef struct Divisors:
    # How to count members from the tallies of PLAIN_NODE cells.
    int unless  # a cell with any of these flags must be counted the slow way
    bint whole  # a member needs a node to itself
    bint checks_parts  # and some node may be up with nothing to give
    int used  # the entries in the two arrays
    const Tally* columns[MAX_NEEDS]  # for each type that a member needs, the nodes' tallies
    int64_t units[MAX_NEEDS]  # and how much of it one member needs


cdef inline int64_t room_of(Search s, DomainTree t, int32_t d) noexcept:
    """The members that a domain has room for, in whole slices and with no leader in it."""
    return in_slices(t, d, s.rooms[d].inside)


cdef inline const Room* counts_of(Search s, int32_t d, bint leads) noexcept:
    """A domain's room as last counted: with `leads`, what is left once the leader is in it."""
    return &s.rooms_with_leader[d] if leads else &s.rooms[d]


cdef inline bint leader_fits(Search s, int32_t d) noexcept:
    return s.rooms_with_leader[d].inside != NO_LEADER


cdef inline bint has_room(Search s, DomainTree t, int32_t d, int64_t count, bint leads) noexcept:
    """Whether a domain can take `count` members in whole slices, and the leader if `leads`."""
    if leads and not leader_fits(s, d):
        return False
    return in_slices(t, d, counts_of(s, d, leads).inside) >= count


cdef int describe_counting(State g, Plan plan, GangPlan gang) except -1:
    """Work out whether a gang's room can be counted by division.

    A member is `countable` if it takes exact amounts of leaves, all from one node. The tallies also
    count what hangs by an edge of another subsystem, so the graph must have none.
    """
    cdef const Goal* top = plan.goals.children
    cdef int i
    gang.countable = plan.goals.width == 1 and not (plan.goals.contended or plan.follows_links)
    gang.countable &= all([subsystem == CONTAINMENT for _, _, _, subsystem, *_ in g.kind_ids])
    if top.type != SLOT and g.types[top.type].is_node:
        gang.countable &= top.low == 1 and (top.width > 0 or top.mode != SHARED)
        for i in range(top.width):
            gang.countable &= is_exact(g, &top.children[i], gang)
    else:
        gang.countable &= is_exact(g, top, gang)
    return 0


cdef bint is_exact(State g, const Goal* goal, GangPlan gang) noexcept:
    """Whether a goal is a leaf that comes in single units, or a slot of those.

    It updates the gang's `has_slots` on the way.
    """
    cdef int i
    if goal.type == SLOT:
        gang.has_slots = True
        for i in range(goal.width):
            if goal.children[i].type == SLOT or not is_exact(g, &goal.children[i], gang):
                return False
        return True
    return goal.inner and is_single_units(g, goal)


cdef inline bint may_cut_from(Search s, int32_t cell) except -1:
    """Whether a cell is open to members. One inside a node is not, if they need whole nodes."""
    if s.policy.whole_nodes and s.rows[cell].flags & INNER:
        return False
    return cell == WORLD or is_open(s, cell)


cdef int64_t members_in(Search s, Plan plan, int32_t cell) except -1:
    """How many members a cell has room for. What lies above it is for the caller to check."""
    cdef const Row* row = &s.rows[cell]
    if not may_cut_from(s, cell):
        return 0
    if plan.gang.countable and row.flags & (NODE | INNER) and not s.masked:
        return members_by_division(s, plan, cell)
    cdef int64_t room = members_by_matching(s, plan, cell)
    if room <= plan.gang.count or plan.follows_links or s.masked:
        return room
    # The whole gang fits with room to spare. How much only ranks the cell, so a bound will do.
    return max(room, members_by_needs(s, plan, cell))


cdef int64_t members_by_division(Search s, Plan plan, int32_t cell) except -1:
    """How many countable members a cell has room for, from its usable units."""
    cdef const Goal* top = plan.goals.children
    cdef int64_t room
    if top.inner:
        room = sets_in(s, plan.goals, cell)
    else:
        room = sets_in(s, top, cell) if top.type == s.rows[cell].type else 0
    if room and (s.policy.whole_nodes or not top.inner and top.mode != SHARED):
        return may_have(s, cell, ENTIRE)
    return room


cdef inline int64_t sets_in(Search s, const Goal* parent, int32_t r) except -1:
    """How many times over a row has all that is under a goal."""
    cdef int64_t sets = MAX_ROOM
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.type == SLOT:
            sets = min(sets, slots_in(s, goal, r) // goal.low)
        else:
            sets = min(sets, usable_under(s, r, goal.type) // goal.low)
    return sets


cdef int64_t slots_in(Search s, const Goal* slot, int32_t r) except -1:
    """How many slots of plain leaves can be cut from the hosts at or under a row."""
    if not s.rows[r].flags & GROUPS or hosts_above_others(s, slot, r):
        return sets_in(s, slot, r)
    cdef int64_t found = 0
    cdef int32_t child = s.rows[r].first
    while child != NONE:
        if s.rows[child].first != NONE and is_open(s, child):
            found += slots_in(s, slot, child)
        child = s.rows[child].next
    return found if found or slots_below(s, slot, r, wanted=1) else sets_in(s, slot, r)


cdef inline int64_t usable_under(Search s, int32_t r, int type) except -1:
    """The usable units of a type under a row, from its tally where that tells all."""
    if s.reads_holds or s.marks[r].below or not is_inside(s, r):
        return usable_by_row(s, r, type)
    return tally_at(s.graph, r, type).units[<int>s.measure]


cdef int64_t usable_by_row(Search s, int32_t r, int type) except -1:
    """The usable units of a type under a row, added up child by child."""
    cdef int64_t units = 0
    r = s.rows[r].first
    while r != NONE:
        if s.rows[r].type == type and s.rows[r].flags & POOL:
            units += usable_units(s, r)
        elif s.rows[r].type == type:
            units += popcount(usable_vertices(s, r))
        elif s.rows[r].first != NONE and is_open(s, r):
            units += usable_under(s, r, type)
        r = s.rows[r].next
    return units


cdef int64_t members_by_matching(Search s, Plan plan, int32_t cell) except -1:
    """Count a cell's room by cutting members from it, up to one more than the gang needs."""
    cdef int32_t before = s.picks.used
    cdef int64_t room = 0
    while room <= plan.gang.count and cut_member(s, plan, cell):
        room += 1
    unwind(s, before)
    return room


cdef int64_t members_by_needs(Search s, Plan plan, int32_t cell) except -1:
    """How many times over a cell has the units that a member holds, wherever they lie."""
    cdef int64_t room = MAX_ROOM
    cdef Need need
    for need in plan.goals.needs[:plan.goals.need_count]:
        room = min(room, usable_under(s, cell, need.type) // need.units)
    return room


cdef bint cut_member(Search s, Plan plan, int32_t cell) except -1:
    """Pick one member, or the leader, from a cell. Leaves nothing when it fails."""
    cdef const Goal* top = plan.goals.children
    cdef int32_t i, before = s.picks.used
    use_constraint(s, plan)
    if not (may_cut_from(s, cell) and may_give(s, plan.goals, cell, s.measure)):
        return False
    if cell != WORLD and plan.goals.width == 1 and top.type == s.rows[cell].type:
        if top.low > s.rows[cell].size or not try_vertex(s, top, cell, cell):
            return False
    elif not meet_children(s, plan.goals, cell):
        return False
    complete_picks(s, before)
    for i in range(before, s.picks.used):
        if s.picks.at[i].row != NONE:
            return True
    unwind(s, before)  # it would hold nothing
    return False


cdef int count_room(Search s, Plan plan, DomainTree t, int32_t d, bint leads) except -1:
    """Count the room in a domain and all under it. With `leads`, also what the leader leaves."""
    cdef int32_t r = t.domains[d].row
    cdef bint is_reached = r == WORLD or is_reachable(s, r, WORLD)
    cdef Divisors divisors = divisors_for(s, plan)
    use_constraint(s, plan)
    grow(&s.rooms, &s.room_capacity, t.used, sizeof(Room))
    count_members(s, plan, t, d, is_reached, &divisors)
    if leads:
        grow(&s.rooms_with_leader, &s.leader_capacity, t.used, sizeof(Room))
        count_leader(s, plan, t, d, is_reached)
    return 0


cdef inline bint is_worth_entering(Search s, Plan plan, int32_t r) except -1:
    """Switch to a plan's constraint, and say whether a row may give one member of that plan."""
    use_constraint(s, plan)
    return r == WORLD or may_give(s, plan.goals, r, s.measure) and is_open(s, r)


cdef Divisors divisors_for(Search s, Plan plan) except *:
    """Prepare for `divide_node`. If the tallies don't tell all, `unless` excludes every node."""
    cdef const Goal* top = plan.goals.children
    cdef const TypeTable* table = &s.graph.types[NODE_TYPE]
    cdef Divisors divisors
    cdef Need need
    divisors.unless, divisors.used = PLAIN_NODE, 0
    divisors.whole = s.policy.whole_nodes or not top.inner and top.mode != SHARED
    divisors.checks_parts = divisors.whole and len(s.graph.outage_reasons) > 0
    if s.reads_holds or s.masked or s.is_limited or s.picks.used or not plan.gang.countable:
        return divisors
    if plan.goals.need_count == MAX_NEEDS or not (top.inner or top.type == NODE_TYPE):
        return divisors
    for need in plan.goals.needs[:plan.goals.need_count]:
        if column_in(table, need.type) == NONE:
            return divisors
        divisors.columns[divisors.used] = table.columns[column_in(table, need.type)].tallies
        divisors.units[divisors.used] = need.units
        divisors.used += 1
    divisors.unless = HAS_GROUPS if plan.gang.has_slots and not plan.spills else 0
    return divisors


cdef inline int64_t divide_node(Search s, const Domain* cell, const Divisors* divisors) except -1:
    """How many members a PLAIN_NODE cell has room for, from its tallies alone."""
    cdef int64_t room = 1 if divisors.whole else MAX_ROOM
    cdef int i, measure = s.measure
    for i in range(divisors.used):
        room = min(room, divisors.columns[i][cell.tally_index].units[measure] // divisors.units[i])
    if divisors.whole and s.view == AT_PRESENT:
        room &= s.rows[cell.row].load == 0
    if s.filter is not None and room and not is_allowed(s, cell.row):
        return 0
    if room and divisors.checks_parts and not has_something_to_give(s, cell.row):
        return 0
    return room


cdef int count_members(
    Search s, Plan plan, DomainTree t, int32_t d, bint is_reached, const Divisors* divisors
) except -1:
    """Fill in `s.rooms` for a domain and all under it.

    `is_reached` says that the vertices above it are open. If they are not, it has no room.
    """
    cdef const Domain* domain = &t.domains[d]
    cdef const Domain* below
    cdef Room* rooms = s.rooms
    cdef Room total = Room(inside=0, loose=0)
    cdef int32_t child = d + 1
    if domain.flags & CELL:
        if is_reached and domain.flags & (IN_REGION | UNSLICEABLE) == IN_REGION:
            total.inside = members_in(s, plan, domain.row)
    else:
        is_reached = is_reached and is_worth_entering(s, plan, domain.row)
    if not is_reached:
        memset(&rooms[d], 0, (domain.end - d) * sizeof(Room))
        return 0
    while child < domain.end:
        below = &t.domains[child]
        if below.flags & PLAIN_NODE and not below.flags & divisors.unless:
            rooms[child].inside = rooms[child].loose = divide_node(s, below, divisors)
        else:
            count_members(s, plan, t, child, is_reached, divisors)
        total.inside += room_of(s, t, child)
        total.loose += rooms[child].loose
        child = below.end
    if not domain.flags & FILLED_TOGETHER:
        total.loose = total.inside
    rooms[d] = total
    return 0


cdef int count_leader(Search s, Plan plan, DomainTree t, int32_t d, bint is_reached) except -1:
    """Fill in `s.rooms_with_leader` for a domain and all under it, after `count_members`.

    A domain loses as little room to the leader as any of its children does.
    """
    cdef const Domain* domain = &t.domains[d]
    cdef const Room* rooms = s.rooms
    cdef Room* led = s.rooms_with_leader
    cdef Room loss = Room(inside=UNLIMITED, loose=UNLIMITED)
    cdef int32_t child = d + 1, before = s.picks.used
    is_reached = is_reached and is_worth_entering(s, plan.gang.leader, domain.row)
    if domain.flags & CELL and is_reached and cut_member(s, plan.gang.leader, domain.row):
        use_constraint(s, plan)
        loss.inside = rooms[d].inside - members_in(s, plan, domain.row) if rooms[d].inside else 0
        unwind(s, before)
    while child < domain.end:
        count_leader(s, plan, t, child, is_reached)
        if leader_fits(s, child):
            loss.inside = min(loss.inside, cost_of_leader(s, t, child))
            loss.loose = min(loss.loose, rooms[child].loose - led[child].loose)
        child = t.domains[child].end
    led[d].inside = NO_LEADER
    if loss.inside != UNLIMITED:
        led[d].inside = led[d].loose = rooms[d].inside - max(loss.inside, 0)
        if domain.flags & FILLED_TOGETHER:
            led[d].loose = rooms[d].loose - loss.loose
    return 0


cdef inline int64_t cost_of_leader(Search s, DomainTree t, int32_t d) noexcept:
    """The room, in whole slices, that a domain loses by taking the leader, who must fit there."""
    return room_of(s, t, d) - in_slices(t, d, s.rooms_with_leader[d].inside)
