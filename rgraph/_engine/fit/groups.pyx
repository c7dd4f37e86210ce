# Groups: several requests that are placed together, perhaps in one region.
#
# A group's plan has a plan for each part. Its own goals are a looser request that any fit must also
# meet: a region with all that the parts hold of their scarcest type. So the indexes propose its
# regions, and the search for a later start bounds it, as for any other request.
#
# The parts are placed one after another in each region. Where each would fit alone but they are in
# one another's way, other orders are tried, and in the end the exact search.

from libc.stdint cimport int32_t


cdef enum:
    MAX_ORDERS = 8  # of a group's parts that are tried in one region, besides the one given


cdef Plan make_group_plan(State g, tuple parts, int within):
    cdef Plan part, plan = Plan.__new__(Plan)
    plan.parts, plan.schema = parts, g.schema
    for part in parts:
        plan.labels, plan.duration = part.labels, part.duration
        plan.streams = max(plan.streams, part.streams)
        plan.follows_links |= part.follows_links
        plan.contradictory |= part.contradictory
        plan.spills |= part.spills
        plan.ranged |= part.ranged
        plan.has_fractions |= part.has_fractions
        plan.has_requirements |= part.has_requirements
    grow_zeroed(&plan.goals, &plan.capacity, 3, sizeof(Goal))
    cdef Goal* region = &plan.goals[1]
    plan.goals.type, plan.goals.contended, plan.count = SLOT, True, 1
    if within != NONE:
        describe_leaf(g, region, within)
        region.mode, region.at_top = SHARED, True
        region.low = region.high = region.step = region.least_units = 1
        plan.goals.children, plan.goals.width, plan.count = region, 1, 2
    region.number, plan.goals[2].number = plan.streams // 2, plan.streams // 2 + 1  # their own
    plan.streams += 4
    add_up_parts(g, plan)
    return plan


cdef int add_up_parts(State g, Plan plan) except -1:
    """Work out a group's own goals from what its parts need."""
    cdef Goal* region = &plan.goals[1]
    cdef Goal* leaf = &plan.goals[2]
    cdef Plan part
    cdef Need need
    cdef double share, largest_share = 0
    cdef const TypeTable* table
    plan.goals.need_count = 0
    for part in plans_within(plan)[1:]:
        for need in part.goals.needs[:part.goals.need_count]:
            units = need.units if part.gang is None else times(need.units, part.gang.count)
            add_need(plan.goals, need.type, units)
    region.need_count, region.needs = plan.goals.need_count, plan.goals.needs
    for need in region.needs[:region.need_count if plan.goals.width else 0]:
        table = &g.types[need.type]
        share = <double>need.units / max(units_at(g, WORLD, need.type, TOTAL), 1)
        if not (table.is_node or table.inner and not table.outer) or table.traits.nested:
            continue
        if share > largest_share and is_above_nodes(g, region.type):
            describe_leaf(g, leaf, need.type)
            leaf.low = leaf.high = leaf.least_units = need.units
            leaf.step, region.children, region.width, largest_share = 1, leaf, 1, share
    return 0


cdef inline bint is_above_nodes(State g, int type) noexcept:
    """Whether a type's vertices are all outside the nodes, and are not nodes."""
    if type <= WORLD or g.types[type].is_node:
        return False
    return g.types[type].outer > 0 and g.types[type].inner == 0


cdef bint place_group(Search s, Plan plan) except -1:
    """Pick a whole group, or nothing. Each pick gets its member's number."""
    cdef const Goal* goal = plan.goals.children
    cdef list doubtful = []
    cdef Candidate region
    cdef int32_t only = s.regions.at[0] if s.regions.used == 1 else WORLD
    if only != WORLD or not plan.goals.width:
        if only != WORLD and not (is_open(s, only) and is_reachable(s, only, WORLD)):
            return False
        return place_in_region(s, plan, only, doubtful) or place_group_exactly(s, plan, doubtful)
    open_stream(s, stream_of(s, goal), goal, goal.type, WORLD)
    while next_candidate(s, stream_of(s, goal), &region):
        if not s.rows[region.row].flags & (PACKED | POOL) and is_open(s, region.row):
            if place_in_region(s, plan, region.row, doubtful):
                return True
    return place_group_exactly(s, plan, doubtful)


cdef bint place_in_region(Search s, Plan plan, int32_t top, list doubtful) except -1:
    """Pick a group's parts one after another, at or under a row, or else nothing.

    If they may fit there in some other way, the row is added to `doubtful`.
    """
    cdef Py_ssize_t failed = place_parts(s, plan, list(range(len(plan.parts))), top)
    cdef Plan part
    if failed != NONE and all([may_fit_alone(s, part, top) for part in plan.parts]):
        failed = reorder_parts(s, plan, failed, top)
        if failed != NONE and plan.ranged:
            s.minimum_counts = True
            failed = reorder_parts(s, plan, 0, top)
        if failed != NONE:
            doubtful.append(top)
    s.filter, s.minimum_counts = None, False
    return failed == NONE


cdef Py_ssize_t reorder_parts(Search s, Plan plan, Py_ssize_t failed, int32_t top) except -2:
    """As `place_parts`, each time with the part that failed moved to the front, for a few times."""
    cdef list order = list(range(len(plan.parts)))
    cdef set tried = set()
    while failed != NONE and len(tried) < MAX_ORDERS:
        order.remove(failed)
        order.insert(0, failed)
        if tuple(order) in tried:
            break
        tried.add(tuple(order))
        failed = place_parts(s, plan, order, top)
    return failed


cdef list first_numbers(Plan plan):
    """For each part of a group, how many members come before its own."""
    cdef list offsets = [0]
    for part in plan.parts:
        offsets.append(offsets[len(offsets) - 1] + members_of_plan(part))
    return offsets


cdef Py_ssize_t place_parts(Search s, Plan plan, list order, int32_t top) except -2:
    """Pick the parts in some order. Returns NONE, or else picks nothing and says which failed."""
    cdef list offsets = first_numbers(plan)
    cdef int32_t first, before = s.picks.used
    for i in order:
        first = s.picks.used
        if not place_part(s, plan.parts[i], top):
            unwind(s, before)
            return i
        finish_part(s, first, offsets[i])
    return NONE


cdef inline int begin_part(Search s, Plan part) except -1:
    """Have the search go by one part's constraint, and its scarcest type."""
    use_constraint(s, part)
    if goes_by_free_units(s):
        s.scarce = scarcest_type(s, part, WORLD)
    return 0


cdef bint place_part(Search s, Plan part, int32_t top) except -1:
    """Pick one part at or under a row, or nothing. Its members are numbered from 1."""
    begin_part(s, part)
    if part.gang is not None:
        return place_by_room(s, part, top)
    if top != WORLD and not is_reachable(s, top, WORLD):
        return False
    return place_member(s, part, top, number=1)


cdef void finish_part(Search s, int32_t first, int32_t offset) noexcept:
    """Give the picks of a part, which start at `first`, their numbers in the group."""
    cdef int32_t i
    cancel_placeholders(s, first)
    for i in range(first, s.picks.used):
        s.picks.at[i].member += offset


cdef bint may_fit_alone(Search s, Plan part, int32_t top) except -1:
    """False if it is certain that a part doesn't fit at or under a row."""
    cdef int32_t before = s.picks.used
    if members_admitted(s, part, top) < members_of_plan(part):
        return False
    if place_part(s, part, top):
        unwind(s, before)
        return True
    if part.gang is not None:
        return may_have_missed_gang(s, part, top)
    return not is_part_certain(s, part, top)


cdef inline bint is_part_certain(Search s, Plan part, int32_t top) noexcept:
    """Whether the matcher has the last word on a part that is no gang."""
    if top != WORLD and starts_with_type(part.goals, s.rows[top].type):
        if part.goals.width > 1 or part.goals.children.type != s.rows[top].type:
            return False
    return not part.goals.contended


cdef bint place_group_exactly(Search s, Plan plan, list regions) except -1:
    """Pick a whole group by the exact search, in the first of some rows that has room for it."""
    if not regions:
        return False
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef list contents = [], offsets = first_numbers(plan)
    cdef Plan part
    for i, part in enumerate(plan.parts):
        what = part if part.gang is None else gang_want(x, part, WORLD)
        contents.append((what, 1, offsets[i], members_of_plan(part)))
    cdef Want whole = domain_want(x, NONE, WORLD, tuple(contents))
    for region in regions:
        x.top = whole.row = region
        if place_exactly(x, whole, numbers=range(1, 1 + whole.members)):
            return True
        if x.steps > x.budget:
            s.is_unsure = True
            break
    return False
