# How many of a gang's members each domain has room for, in the search's view.
#
# The matcher is the definition: a cell has room for as many members as can be cut from it in turn.
# Where that is plain division it is done as such: on what the view leaves of each row, or where the
# tallies tell all, on those. A node then costs 100 ns or 5 ns, instead of 300 ns for each member.

from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_ROOM = 1 << 30  # of one cell, so that sums can't overflow


cdef struct Divisors:
    # How to count members from the tallies of SIMPLE cells.
    int unless  # the flags of the cells that it doesn't serve
    bint whole  # a member needs a node to itself
    int used
    const Tally* columns[MAX_NEEDS]
    int64_t units[MAX_NEEDS]


cdef void describe_counting(State g, Plan plan, Formation gang) noexcept:
    """A member is `countable` if it takes exact amounts of leaves, all from one node.

    If it is also `even`, each of those types is at one depth, so sockets hide none of it.
    """
    cdef const Goal* top = plan.goals.children
    cdef int i
    gang.even = True
    gang.countable = plan.goals.width == 1 and not (plan.goals.contended or plan.tangled)
    if top.type != SLOT and g.types[top.type].is_node:
        gang.countable &= top.low == 1 and (top.width > 0 or top.mode != SHARED)
        for i in range(top.width):
            gang.countable &= is_exact(g, &top.children[i], gang)
    else:
        gang.countable &= is_exact(g, top, gang)


cdef bint is_exact(State g, const Goal* goal, Formation gang) noexcept:
    """Whether a goal is a leaf that comes in single units, or a slot of those."""
    cdef int i
    if goal.type == SLOT:
        gang.has_slots = True
        for i in range(goal.width):
            if goal.children[i].type == SLOT or not is_exact(g, &goal.children[i], gang):
                return False
        return True
    cdef const Type* census = &g.types[goal.type]
    gang.even &= census.depth != NONE
    if goal.width or goal.mode == SHARED or census.branches:
        return False
    return goal.inner and census.granule in (0, 1)


cdef inline bint may_cut_from(State g, int32_t cell) except -1:
    """A whole node lies in no socket."""
    if g.search.policy.whole_nodes and g.rows[cell].flags & INNER:
        return False
    return cell == WORLD or is_open(g, cell)


cdef int64_t members_in(State g, Plan plan, int32_t cell) except -1:
    """What lies above the cell is for the caller to check."""
    cdef const Row* row = &g.rows[cell]
    if not may_cut_from(g, cell):
        return 0
    cdef bint divides = plan.gang.countable and row.flags & (NODE | INNER) and not g.search.masked
    if divides and (plan.gang.even or not row.flags & GROUPS):
        return members_by_division(g, plan, cell)
    cdef int64_t room = members_by_matching(g, plan, cell)
    if room <= plan.gang.count or plan.tangled or g.search.masked:
        return room
    # The whole gang fits with room to spare. How much only ranks the cell, so a bound will do.
    if divides:
        return max(room, members_by_division(g, plan, cell))
    return max(room, members_by_needs(g, plan, cell))


cdef int64_t members_by_division(State g, Plan plan, int32_t cell) except -1:
    cdef const Goal* top = plan.goals.children
    cdef int64_t room
    if top.inner:
        room = sets_in(g, plan.goals, cell)
    else:
        room = sets_in(g, top, cell) if top.type == g.rows[cell].type else 0
    if room and (g.search.policy.whole_nodes or not top.inner and top.mode != SHARED):
        return not g.scratch[cell].below and is_vacant(g, cell)
    return room


cdef inline int64_t sets_in(State g, const Goal* parent, int32_t r) except -1:
    """How many times over a row has all that is under a goal."""
    cdef int64_t sets = MAX_ROOM
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.type == SLOT:
            sets = min(sets, slots_in(g, goal, r) // goal.low)
        else:
            sets = min(sets, usable_under(g, r, goal.type) // goal.low)
    return sets


cdef int64_t slots_in(State g, const Goal* slot, int32_t r) except -1:
    if not g.rows[r].flags & GROUPS:
        return sets_in(g, slot, r)
    cdef int64_t found = 0
    cdef int32_t child = g.rows[r].first
    while child != NONE:
        if g.rows[child].first != NONE and is_open(g, child):
            found += slots_in(g, slot, child)
        child = g.rows[child].next
    return found if found or slots_below(g, slot, r, 1) else sets_in(g, slot, r)


cdef inline int64_t usable_under(State g, int32_t r, int type) except -1:
    if g.search.reads_holds or g.scratch[r].below:
        return usable_by_row(g, r, type)
    return tally_at(g, r, type).units[<int>g.search.measure]


cdef int64_t usable_by_row(State g, int32_t r, int type) except -1:
    cdef int64_t units = 0
    r = g.rows[r].first
    while r != NONE:
        if g.rows[r].type == type and g.rows[r].flags & POOL:
            units += usable_units(g, r)
        elif g.rows[r].type == type:
            units += popcount(usable_vertices(g, r))
        elif g.rows[r].first != NONE and is_open(g, r):
            units += usable_under(g, r, type)
        r = g.rows[r].next
    return units


cdef int64_t members_by_matching(State g, Plan plan, int32_t cell) except -1:
    """It counts no further than one more than the gang needs."""
    cdef int32_t before = g.search.picks.used
    cdef int64_t room = 0
    while room <= plan.gang.count and cut_member(g, plan, cell):
        room += 1
    unwind(g, before)
    return room


cdef int64_t members_by_needs(State g, Plan plan, int32_t cell) except -1:
    """How many times over a cell has the units that a member holds, wherever they lie."""
    cdef int64_t room = MAX_ROOM
    cdef Need need
    for need in plan.goals.needs[:plan.goals.need_count]:
        room = min(room, usable_under(g, cell, need.type) // need.units)
    return room


cdef bint cut_member(State g, Plan plan, int32_t cell) except -1:
    """Pick one member, or the leader, from a cell. Leaves nothing when it fails."""
    cdef const Goal* top = plan.goals.children
    cdef int32_t i, before = g.search.picks.used
    g.filter = plan.filter
    if not (may_cut_from(g, cell) and may_give(g, plan.goals, cell, g.search.measure)):
        return False
    if cell != WORLD and plan.goals.width == 1 and top.type == g.rows[cell].type:
        if top.low > g.rows[cell].size or not try_vertex(g, top, cell, cell):
            return False
    elif not meet_children(g, plan.goals, cell):
        return False
    complete_picks(g, before)
    for i in range(before, g.search.picks.used):
        if g.search.picks.at[i].row != NONE:
            return True
    unwind(g, before)  # it would hold nothing
    return False


cdef int survey(State g, Plan plan, Territory t, int32_t d, bint leads) except -1:
    """Count the room in a domain and all under it. With `leads`, also what the leader leaves."""
    cdef int32_t r = t.domains[d].row
    cdef bint is_reached = r == WORLD or is_reachable(g, r, WORLD)
    cdef Divisors divisors = divisors_for(g, plan)
    g.filter = plan.filter
    count_members(g, plan, t, d, is_reached, &divisors)
    if leads:
        grow(&t.led, &t.led_room, t.used, sizeof(Room))
        count_leader(g, plan, t, d, is_reached)
    return 0


cdef inline bint is_worth_entering(State g, Plan plan, int32_t r) except -1:
    g.filter = plan.filter
    return r == WORLD or may_give(g, plan.goals, r, g.search.measure) and is_open(g, r)


cdef Divisors divisors_for(State g, Plan plan) noexcept:
    cdef const Goal* top = plan.goals.children
    cdef const Type* lane = &g.types[NODE_TYPE]
    cdef Divisors divisors
    cdef Need need
    divisors.unless, divisors.used = SIMPLE, 0
    divisors.whole = g.search.policy.whole_nodes or not top.inner and top.mode != SHARED
    if g.search.reads_holds or g.search.masked or g.search.picks.used or not plan.gang.countable:
        return divisors
    if plan.goals.need_count == MAX_NEEDS or not (top.inner or top.type == NODE_TYPE):
        return divisors
    for need in plan.goals.needs[:plan.goals.need_count]:
        if column_in(lane, need.type) == NONE:
            return divisors
        divisors.columns[divisors.used] = lane.columns[column_in(lane, need.type)].tallies
        divisors.units[divisors.used] = need.units
        divisors.used += 1
    divisors.unless = 0 if plan.gang.even and not plan.gang.has_slots else SPLIT
    return divisors


cdef inline int64_t divide_node(State g, const Domain* cell, const Divisors* divisors) except -1:
    cdef int64_t room = 1 if divisors.whole else MAX_ROOM
    cdef int i, measure = g.search.measure
    for i in range(divisors.used):
        room = min(room, divisors.columns[i][cell.seat].units[measure] // divisors.units[i])
    if divisors.whole and g.search.view == AT_PRESENT:
        room &= g.rows[cell.row].load == 0
    return room if g.filter is None or room and is_allowed(g, cell.row) else 0


cdef int count_members(
    State g, Plan plan, Territory t, int32_t d, bint is_reached, const Divisors* divisors
) except -1:
    cdef Domain* domain = &t.domains[d]
    cdef Domain* below
    cdef Room sum = Room(0, 0)
    cdef int32_t child = d + 1
    if domain.flags & CELL:
        if is_reached and domain.flags & (INSIDE | BARREN) == INSIDE:
            sum.inside = members_in(g, plan, domain.row)
    else:
        is_reached = is_reached and is_worth_entering(g, plan, domain.row)
    while child < domain.end:
        below = &t.domains[child]
        if is_reached and below.flags & SIMPLE and not below.flags & divisors.unless:
            below.room.inside = below.room.loose = divide_node(g, below, divisors)
        else:
            count_members(g, plan, t, child, is_reached, divisors)
        sum.inside += room_of(t, child)
        sum.loose += below.room.loose
        child = below.end
    domain.room = Room(sum.inside, sum.loose if domain.flags & POOLED else sum.inside)
    return 0


cdef int count_leader(State g, Plan plan, Territory t, int32_t d, bint is_reached) except -1:
    """A domain loses as little to the leader as any of its children does."""
    cdef Domain* domain = &t.domains[d]
    cdef Room loss = Room(UNLIMITED, UNLIMITED)
    cdef int32_t child = d + 1, before = g.search.picks.used
    is_reached = is_reached and is_worth_entering(g, plan.gang.leader, domain.row)
    if domain.flags & CELL and is_reached and cut_member(g, plan.gang.leader, domain.row):
        g.filter = plan.filter
        loss.inside = domain.room.inside and domain.room.inside - members_in(g, plan, domain.row)
        unwind(g, before)
    while child < domain.end:
        count_leader(g, plan, t, child, is_reached)
        if t.domains[child].flags & LEADS:
            loss.inside = min(loss.inside, cost_of_leader(t, child))
            loss.loose = min(loss.loose, t.domains[child].room.loose - t.led[child].loose)
        child = t.domains[child].end
    domain.flags &= ~LEADS
    if loss.inside != UNLIMITED:
        domain.flags |= LEADS
        t.led[d].inside = t.led[d].loose = domain.room.inside - max(loss.inside, 0)
        if domain.flags & POOLED:
            t.led[d].loose = domain.room.loose - loss.loose
    return 0


cdef inline int64_t cost_of_leader(Territory t, int32_t d) noexcept:
    return room_of(t, d) - in_slices(t, d, t.led[d].inside)
