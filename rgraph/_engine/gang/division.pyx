# How many of a gang's members one cell has room for, in the search's view. It leaves no picks.
#
# The matcher is the definition: a cell has room for as many members as can be cut from it one after
# another. Where that is plain division it is done as such: on what the view leaves of each row, or
# where the tallies tell all, on those. A node then costs 100 ns or 5 ns, instead of 300 ns for each
# member.

from libc.stdint cimport int32_t, int64_t


cdef enum:
    MAX_ROOM = 1 << 30  # of one cell, so that sums can't overflow


cdef struct Divisors:
    # How to count members from the tallies of PLAIN_NODE cells.
    int unless  # a cell with any of these flags must be counted the slow way
    bint whole  # a member needs a node to itself
    bint checks_parts  # and some node may be up with nothing to give
    int used  # the entries in the two arrays
    const Column* columns[MAX_NEEDS]  # for each type that a member needs, the nodes' tallies
    int64_t units[MAX_NEEDS]  # and how much of it one member needs


cdef int describe_counting(State g, Plan plan, GangPlan gang) except -1:
    """Work out whether a gang's room can be counted by division."""
    cdef const Goal* top = plan.goals.children
    cdef int i
    gang.countable = comes_in_portions(g, plan) and (top.inner or top.low == 1)
    for i in range(1, plan.count):
        gang.has_slots |= plan.goals[i].type == SLOT
    return 0


cdef bint comes_in_portions(State g, Plan plan) except -1:
    """Whether a member is so many portions, each of which is one of a goal that `is_divided`."""
    if plan.goals.width != 1 or plan.goals.contended or plan.follows_links:
        return False
    return is_divided(g, plan.goals.children)


cdef bint is_divided(State g, const Goal* goal) except -1:
    """Whether each one of a goal is exact amounts of one node's leaves, so is counted by division.

    The tallies also count what hangs by an edge of another subsystem, so the graph must have none.
    """
    cdef int i
    if goal.contended or g.has_other_subsystems:
        return False
    if goal.type == SLOT or not g.types[goal.type].is_node:
        return is_exact(g, goal)
    for i in range(goal.width):
        if not is_exact(g, &goal.children[i]):
            return False
    return (goal.width or goal.mode != SHARED) and not g.types[goal.type].pooled


cdef bint is_exact(State g, const Goal* goal) noexcept:
    """Whether a goal is a leaf that comes in single units or fractions, or a slot of those."""
    cdef int i
    if goal.type != SLOT:
        return goal.inner and takes_units(g, goal) and not (goal.fraction and goal.high > 1)
    for i in range(goal.width):
        if goal.children[i].type == SLOT or not is_exact(g, &goal.children[i]):
            return False
    return True


cdef inline bint may_cut_from(Search s, int32_t cell) except -1:
    """Whether a cell is open to members. One inside a node is not, if they need whole nodes."""
    if s.policy.whole_nodes and s.rows[cell].flags & INNER:
        return False
    return cell == WORLD or is_open(s, cell)


cdef int64_t members_in(Search s, Plan plan, int32_t cell) except -1:
    """How many members a cell has room for. What lies above it is for the caller to check."""
    cdef const Row* row = &s.rows[cell]
    cdef int64_t room
    if not (may_give(s, plan.goals, cell, s.measure) and may_cut_from(s, cell)):
        return 0
    if plan.gang.countable and row.flags & (NODE | INNER) and not s.masked:
        room = members_by_division(s, plan, cell)
    else:
        room = members_by_matching(s, plan, cell)
        if room > plan.gang.count and not (plan.follows_links or s.masked):
            # The whole gang fits. How much room is spare only ranks the cell, so a bound will do.
            room = max(room, members_by_needs(s, plan, cell))
    return room if plan.max_per is None else min(room, members_admitted(s, plan, cell))


cdef int64_t members_by_division(Search s, Plan plan, int32_t cell) except -1:
    """How many countable members an open cell has room for, from its usable units."""
    cdef const Goal* top = plan.goals.children
    cdef int64_t room = times_over(s, top, cell) // (top.low if top.inner else 1)
    if room and s.policy.whole_nodes and top.inner:
        return may_have(s, cell, ENTIRE)
    return min(room, <int64_t>MAX_ROOM)


cdef int64_t times_over(Search s, const Goal* goal, int32_t cell) except -1:
    """How many times over an open cell could give one of a goal that `is_divided`."""
    cdef int64_t count
    if goal.type == SLOT:
        count = slots_in(s, goal, cell)
    elif goal.inner:
        count = usable_for(s, goal, cell)
    elif goal.type != s.rows[cell].type or not suitable_vertices(s, goal, cell, 1):
        return 0
    else:
        count = sets_in(s, goal, cell)
        if count and (s.policy.whole_nodes or goal.mode != SHARED):
            return may_have(s, cell, ENTIRE)
    return count


cdef inline int64_t sets_in(Search s, const Goal* parent, int32_t r) except -1:
    """How many times over a row has all that is under a goal."""
    cdef int64_t sets = MAX_ROOM
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if not sets:
            break
        if goal.type == SLOT:
            sets = min(sets, slots_in(s, goal, r) // goal.low)
        else:
            sets = min(sets, usable_for(s, goal, r) // goal.low)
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
    if found or not (found := sets_in(s, slot, r)):
        return found
    return 0 if slots_below(s, slot, r, wanted=1) else found


cdef inline int64_t usable_for(Search s, const Goal* goal, int32_t r) except -1:
    """How many units, or fractions, a row has for a goal that `takes_units`."""
    return supply_under(s, goal, r).count if is_choosy(goal) else usable_under(s, r, goal.type)


cdef inline int64_t usable_under(Search s, int32_t r, int type) except -1:
    """The usable units of a type under a row, from its tally where that tells all."""
    if s.reads_holds or s.marks[r].below or not is_inside(s, r):
        return usable_by_row(s, r, type)
    return units_at(s.graph, r, type, s.measure)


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
    cdef const Goal* goal
    cdef int32_t i
    for need in plan.goals.needs[:plan.goals.need_count]:
        room = min(room, usable_under(s, cell, need.type) // need.units)
    for i in range(plan.count):
        goal = &plan.goals[i]
        if goal.inner and goal.mode != SHARED and is_choosy(goal):
            room = min(room, supply_under(s, goal, cell).count // goal.least_units)
    return room


cdef bint cut_member(Search s, Plan plan, int32_t cell) except -1:
    """Pick one member, a leader or a group's plain part from a cell, or else nothing."""
    cdef const Goal* top = plan.goals.children
    cdef int32_t i, before = s.picks.used
    use_constraint(s, plan)
    if not (may_cut_from(s, cell) and may_give(s, plan.goals, cell, s.measure)):
        return False
    if cell != WORLD and plan.goals.width == 1 and top.type == s.rows[cell].type:
        if top.low > size_of(s.graph, cell) or not try_vertex(s, top, cell, cell):
            return False
        if top.label:
            add_slots(s, top.label, top.counted, top.low)
    elif not meet_children(s, plan.goals, cell):
        return False
    complete_picks(s, before)
    for i in range(before, s.picks.used):
        if s.picks.at[i].row != NONE:
            if admit_picks_from(s, plan, before):
                return True
            break
    unwind(s, before)  # it would hold nothing, or be one member too many somewhere
    return False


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
    if plan.has_fractions or plan.has_requirements:
        return divisors
    if plan.goals.need_count == MAX_NEEDS or not (top.inner or top.type == NODE_TYPE):
        return divisors
    for need in plan.goals.needs[:plan.goals.need_count]:
        if column_in(table, need.type) == NONE:
            return divisors
        divisors.columns[divisors.used] = &table.columns[column_in(table, need.type)]
        divisors.units[divisors.used] = need.units
        divisors.used += 1
    divisors.unless = HAS_GROUPS if plan.gang.has_slots and not plan.spills else 0
    return divisors


cdef inline int64_t divide_node(Search s, const Domain* cell, const Divisors* divisors) except -1:
    """How many members a PLAIN_NODE cell has room for, from its tallies alone."""
    cdef int64_t units, room = 1 if divisors.whole else MAX_ROOM
    cdef int i, measure = s.measure
    for i in range(divisors.used):
        units = units_in(divisors.columns[i], &s.rows[cell.row], measure)
        room = min(room, units // divisors.units[i])
    if divisors.whole and s.view == AT_PRESENT:
        room &= not s.rows[cell.row].flags & LOADED
    if s.filter is not None and room and not is_allowed(s, cell.row):
        return 0
    if room and divisors.checks_parts and not has_something_to_give(s, cell.row):
        return 0
    return room


cdef tuple kind_of_goal(const Goal* goal):
    """A key made of all that decides whether a cell can give one of a goal."""
    cdef list inside = []
    cdef int i
    for i in range(goal.width):
        inside.append((goal.children[i].low, kind_of_goal(&goal.children[i])))
    flags = goal.anywhere, goal.mixed, goal.spills, goal.contended
    choice = goal.fraction, requirement_of(goal)
    return goal.type, goal.mode, goal.grain, goal.grains_per_unit, flags, choice, *inside
