# Handing a gang to the exact search, where cutting its members one after another may miss a fit.

from libc.stdint cimport int64_t


cdef bint is_contended(State g, Plan plan, GangPlan gang) except -1:
    """Whether the way that one member is cut, or the cell that it must lie in, may lose room."""
    cdef list levels = [gang.within, gang.enclosure, *gang.homes]
    levels += [layer[0] for layer in gang.slices]
    cdef const Goal* top = plan.goals.children
    cdef int type
    if plan.goals.contended or leaves_a_choice(g, plan.goals, is_in_slot=False):
        return True
    for type in levels:  # the matcher can give a member its very cell only as its one goal
        if type != NONE and starts_with_type(plan.goals, type):
            if plan.goals.width > 1 or top.type != type:
                return True
    if NODE_TYPE not in gang.homes:
        for type in levels:
            if type != NONE and g.types[type].traits.nested:
                return True
    return False


cdef bint leaves_a_choice(State g, const Goal* parent, bint is_in_slot) noexcept:
    """Whether a goal under this one takes pieces of unequal sizes, or several shared vertices."""
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.type != SLOT and is_uneven(g, goal) or goal.fraction and goal.low > 1:
            return True
        if goal.type != SLOT and goal.mode == SHARED and goal.width:
            if goal.low > 1 or is_in_slot:
                return True
        if leaves_a_choice(g, goal, is_in_slot=goal.type == SLOT and (is_in_slot or goal.low > 1)):
            return True
    return False


cdef inline bint is_counted_exactly(Search s, Plan plan) except -1:
    """Whether `members_in` is the most members that a cell could hold, with no leader in it."""
    if plan.gang.contended:
        return False
    if not s.policy.whole_nodes:
        return True
    # A member that spans nodes wastes the rest of each, and no cell inside a node is counted.
    if plan.gang.spans_nodes and takes_parts_of_nodes(s.graph, plan.goals):
        return False
    return not names_inner_domain(s, plan)


cdef bint names_inner_domain(Search s, Plan plan) except -1:
    """Whether a gang, or its slices, must lie in something that is found inside nodes."""
    cdef GangPlan gang = plan.gang
    cdef int type
    for type, _ in ((gang.within, 0), (gang.enclosure, 0), *gang.slices):
        if type != NONE and s.graph.types[type].inner:
            return True
    return False


cdef inline bint leader_has_a_choice(Search s, Plan plan) except -1:
    """Whether there is a leader, and it may fit, or leave more room, if it is cut another way."""
    cdef Plan leader = plan.gang.leader
    if leader is None:
        return False
    if leader.goals.contended or NODE_TYPE not in plan.gang.homes:
        return True
    return not s.policy.whole_nodes and nodes_have_groups(s.graph)


cdef bint may_have_missed_gang(Search s, Plan plan, int32_t top) except -1:
    """Whether a gang might fit under a row, though its domains seem to have too little room."""
    if not is_counted_exactly(s, plan):
        return True
    if not leader_has_a_choice(s, plan):
        return False
    cdef DomainTree t = widest_domain_tree(s.graph, plan.gang)
    return choose_domain(s, plan, t, top, plan.gang.count, leads=False) != NONE


cdef bint place_gang_exactly(Search s, Plan plan) except -1:
    """Pick a whole gang by the exact search, or nothing."""
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef Want gang = gang_want(x, plan, WORLD)
    return place_exactly(x, gang, numbers=range(1, 1 + gang.members))


cdef Want gang_want(ExactSearch x, Plan plan, int32_t top):
    """The Want for a whole gang. Unless it has a `within`, it lies at or under the row `top`."""
    cdef int leaders = plan.gang.leader is not None
    cdef tuple contents = (slices_of(x, plan, 0, plan.gang.count, first=leaders),)
    if leaders:
        contents += (members_entry(x, plan, plan.gang.leader, count=1, first=0),)
    return want_of_members(x, plan, plan.gang.within, top, contents)


cdef Want want_of_members(ExactSearch x, Plan plan, int type, int32_t row, tuple contents):
    """As `domain_want`, for members of one gang."""
    cdef Want want = domain_want(x, type, row, contents)
    want.limited = None if plan.max_per is None else plan
    return want


cdef tuple slices_of(ExactSearch x, Plan plan, int layer, int64_t count, int64_t first):
    """Some members, in slices from one layer down, as an entry of a Want's `contents`."""
    if layer == len(plan.gang.slices):
        return members_entry(x, plan, plan, count, first)
    type, size = plan.gang.slices[layer]
    members = slices_of(x, plan, layer + 1, size, first=0)
    return want_of_members(x, plan, type, NONE, (members,)), count // size, first, size


cdef tuple members_entry(ExactSearch x, Plan plan, Plan member, int64_t count, int64_t first):
    """Some members of a gang, or its leader, as an entry of a Want's `contents`.

    If they are limited, each stays in one piece as far as its node, so that they can be counted.
    """
    if plan.max_per is None or NODE_TYPE not in plan.gang.homes:
        return member, count, first, 1
    return want_of_members(x, plan, ANY_NODE, NONE, ((member, 1, 0, 1),)), count, first, 1
