# Binding a request to one graph. A request keeps its latest Plan, which is good for as long as that
# graph's schema stands, and is never written once it is made.


cdef inline Plan plan_for(State g, Query query):
    """The plan of a request's first variant for this graph, made anew if the last is stale."""
    cdef Plan plan = query.plan  # another thread may replace it, for another graph
    if plan is None or plan.schema != g.schema:
        query.plan = plan = make_plans(g, query)
    return plan


cdef Plan make_plans(State g, Query query):
    """Make a plan for each variant. Returns the first, whose `next_variant` leads on."""
    cdef Plan plan = None, later, leader
    if not query._variants:
        raise TypeError("the request was never initialised")
    for terms in reversed(query._variants):
        later, plan = plan, make_plan(g, query, terms)
        plan.next_variant = later
        if (grouping := query._grouping) is not None:
            leader = None if grouping.leader is None else make_plans(g, <Query?>grouping.leader)
            plan.gang = make_gang_plan(g, plan, grouping, leader)
    return plan
