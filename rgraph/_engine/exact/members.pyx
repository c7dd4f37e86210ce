# Members of a gang in the exact search. A request that is no gang is one member, in the world.

from libc.stdint cimport int32_t, int64_t

from collections import deque


cdef bint fill_domain(
    ExactSearch x, int32_t r, Demand demand, tuple pending, tuple below, int level
) except -1:
    """Put the contents of a demand for DOMAINS in a row."""
    cdef list inside = [], slots = []
    cdef int64_t total
    cdef Copies copies
    for part, (what, count, first, size) in enumerate(demand.want.contents):
        total, owners = times(demand.amount, count), None
        copies = Copies(count=total, sharers=total, scope=r, level=level)
        if demand.owners is not None:
            starts = [start + first for start, _ in demand.owners]
            owners = deque([(start + i * size, 1) for start in starts for i in range(count)])
        if isinstance(what, Want):
            inside.append(new_demand(what, total, owners))
        elif not add_members(x, inside, (demand.want.number, part), what, copies, owners):
            return False
        else:
            for i in range((<Plan>what).goals.width):
                note_slots(x, slots, demand, &(<Plan>what).goals.children[<int>i], total)
    # A member may hold the row itself, and `take_vertex` can only judge that after all the rest.
    inside = sorted([*inside, *pending], key=order_of_settling)
    return settle_counting(x, r, tuple(inside), below, level, slots)


cdef bint add_members(
    ExactSearch x, list demands, tuple source, Plan plan, Copies copies, owners
) except -1:
    """Add to a list what some members demand of the row that they go in. False if it can't be.

    `source` names the part of a domain's contents that they are.
    """
    cdef Search s = x.search
    cdef const Goal* top = plan.goals.children
    cdef int32_t r = copies.scope
    cdef int64_t tenant
    cdef int i
    if not (holds_anything(s, plan.goals) and is_allowed_in(x, plan, r)):
        return False
    cdef bint is_limited = x.tells_members_apart and plan.max_per is not None
    if not (is_limited or s.policy.whole_nodes and takes_parts_of_nodes(s.graph, plan.goals)):
        tenants = (None,)
    elif copies.count > MAX_DEMANDS:
        raise OutOfSteps
    else:
        tenants = [(source, copies.level, tenant) for tenant in range(copies.count)]
        copies.count = copies.sharers = 1
    for name in tenants:
        parent, own = member_want(x, source, plan, name), deal(owners, copies.count)
        for i in range(plan.goals.width):
            if not add_top_goal(x, demands, parent, &top[i], copies, own):
                return False
    return True


cdef bint add_top_goal(
    ExactSearch x, list demands, Want parent, const Goal* goal, Copies copies, owners
) except -1:
    """As `add_demands`, for a goal that may be met by the domain itself, and not only under it."""
    cdef int i, type = x.search.rows[copies.scope].type
    if copies.scope == WORLD or not starts_with_type(goal, type):
        return add_demands(x, demands, parent, goal, copies, owners)
    if goal.type != SLOT:
        return add_own_vertex(x, demands, parent, goal, copies, owners)
    if goal.low > 1:
        return False
    for i in range(goal.width):
        if not add_top_goal(x, demands, parent, &goal.children[i], copies, owners):
            return False
    return True


cdef bint starts_with_type(const Goal* goal, int type) noexcept:
    """Whether a goal is of a type, or is a slot with such a member."""
    cdef int i
    if goal.type != SLOT:
        return goal.type == type
    for i in range(goal.width):
        if starts_with_type(&goal.children[i], type):
            return True
    return False


cdef bint add_own_vertex(
    ExactSearch x, list demands, Want parent, const Goal* goal, Copies copies, owners
) except -1:
    """Add the demand of a goal that names the very vertex that its members go in."""
    cdef Search s = x.search
    cdef int64_t size = size_of(s.graph, copies.scope)
    cdef Pieces pieces = Pieces(grains=grains_in(s, goal, copies.scope, size), units=size)
    if in_grains(goal, goal.low) > pieces.grains:
        return False
    cdef Want want = want_for(x, parent, goal, copies, pieces, copy=NONE)
    demands.append(new_demand(want, copies.count, owners))
    return True


cdef Want member_want(ExactSearch x, tuple source, Plan plan, tenant):
    """A Want that stands for a whole member, as the parent of its goals' Wants."""
    cdef Want want = x.wants.get((source, tenant))
    if want is None:
        want = x.wants[source, tenant] = new_want(x, SLOTS, plan, plan.goals, tenant)
    return want


cdef bint takes_parts_of_nodes(State g, const Goal* parent) noexcept:
    """Whether a goal under this one may be met inside a node that the goals above leave open."""
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.may_be_inner:
            return True
        if goal.type == SLOT or goal.mode == SHARED and not g.types[goal.type].is_node:
            if takes_parts_of_nodes(g, goal):
                return True
    return False


cdef bint is_allowed_in(ExactSearch x, Plan plan, int32_t r) except -1:
    """Whether the node that a row is or lies in, if there is one, meets a plan's constraint."""
    cdef Search s = x.search
    if plan.filter is None or s.ignores_constraints or not s.rows[r].flags & (NODE | INNER):
        return True
    return passes(s.graph, plan.filter.test, enclosing(s.graph, r, NODE))
