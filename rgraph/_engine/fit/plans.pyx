# Binding a request to one graph. A request keeps its latest Plan, which is good for as long as that
# graph's schema stands, and is never written once it is made.


cdef inline Plan plan_for(State g, Query query):
    """The plan of a request's first variant for this graph, made anew if the last is stale."""
    cdef Plan plan = query.plan  # another thread may replace it, for another graph
    if plan is None or plan.schema != g.schema:
        query.plan = plan = make_plans(g, query)
    return plan


cdef Plan make_plans(State g, Query query):
    """Make a plan for each variant, and after them one that spills for each that could gain by it.

    Returns the first, whose `next_variant` leads on.
    """
    if not query._variants:
        raise TypeError("the request was never initialised")
    cdef Plan first = make_variant(g, query, query._variants[0], spills=False), last = first
    cdef Py_ssize_t i
    for i in range(1, len(query._variants)):
        last.next_variant = make_variant(g, query, query._variants[i], spills=False)
        last = last.next_variant
    if query._spill is False:
        return first
    cdef Plan plan = first
    for terms in query._variants:
        if may_gain_by_spilling(g, plan):
            last.next_variant = make_variant(g, query, terms, spills=True)
            last = last.next_variant
            last.is_last_resort = query._spill is None
        plan = plan.next_variant
    return first


cdef Plan make_variant(State g, Query query, tuple terms, bint spills):
    """The plan for one variant of a request, with what a gang has besides."""
    cdef Plan plan = make_plan(g, query, terms, spills), leader = None
    cdef Query leader_query
    if (grouping := query._grouping) is not None:
        if (leader_query := grouping.leader) is not None:
            leader = make_plan(g, leader_query, leader_query._variants[0], spills)
        plan.gang = make_gang_plan(g, plan, grouping, leader)
    return plan


cdef bint may_gain_by_spilling(State g, Plan plan) except -1:
    """Whether a plan has a slot of several vertices inside nodes, and nodes may have sockets."""
    cdef const Goal* goal
    cdef int32_t i
    if plan.gang is not None and plan.gang.leader is not None:
        if may_gain_by_spilling(g, plan.gang.leader):
            return True
    for i in range(1, plan.count):
        goal = &plan.goals[i]
        if goal.type == SLOT and goal.may_be_inner and not goal.spills and is_divisible(goal):
            return nodes_have_groups(g)
    return False


cdef inline bint is_divisible(const Goal* slot) noexcept:
    """Whether a slot may be made of more than one vertex."""
    cdef const Goal* member = slot.children
    return slot.width > 1 or member.low > 1 or member.type == SLOT or member.grains_per_unit
