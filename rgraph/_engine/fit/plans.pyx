# Binding a request to one graph. A request keeps its latest Plan, which is good for as long as that
# graph's schema stands, and is never written once it is made.

from itertools import product as _product

from rgraph._errors import FormatError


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
    if query._repair is not None:
        raise FormatError("a Repair can be matched or explained; `repair` carries one out")
    if query._assembly is not None:
        return make_group_plans(g, query)
    cdef list labels = []
    cdef Plan first = make_variant(g, query, query._variants[0], False, labels), last = first
    cdef Py_ssize_t i
    for i in range(1, len(query._variants)):
        last.next_variant = make_variant(g, query, query._variants[i], False, labels)
        last = last.next_variant
    if query._spill is False:
        return first
    cdef Plan plan = first
    for terms in query._variants:
        if may_gain_by_spilling(g, plan):
            last.next_variant = make_variant(g, query, terms, True, labels)
            last = last.next_variant
            last.is_last_resort = query._spill is None
        plan = plan.next_variant
    return first


cdef Plan make_group_plans(State g, Query query):
    """As `make_plans`, with a plan for each way to choose a variant of every part.

    They come up to three times: with no spilling, then with it for the parts that ask for it, and
    as a last resort for all that allow it.
    """
    cdef list parts = parts_of_query(query), plans = [], labels = [], chosen
    level = query._assembly.within
    cdef int within = NONE if level is None else read_type(g, level)
    cdef Plan plan, part_plan
    cdef Query part
    refuse_leaf_domain(g, within, "within")
    for spilling in ((), (True,), (True, None)):
        if spilling and not any([part._spill is spilling[len(spilling) - 1] for part in parts]):
            continue
        for choice in _product(*[part._variants for part in parts]):
            chosen = []
            for i, part in enumerate(parts):
                part_plan = make_variant(g, part, choice[i], False, labels, i, within)
                if part._spill in spilling and may_gain_by_spilling(g, part_plan):
                    part_plan = make_variant(g, part, choice[i], True, labels, i, within)
                chosen.append(part_plan)
            plan = make_group_plan(g, tuple(chosen), within)
            plan.is_last_resort = None in spilling
            if plan.spills or not spilling:
                plans.append(plan)
    return chained(plans)


cdef Plan chained(list plans):
    """Make each of some plans lead to the next, and the last to none. Returns the first."""
    cdef Plan plan, following = None
    for plan in reversed(plans):
        plan.next_variant, following = following, plan
    return following


cdef Plan make_variant(
    State g, Query query, tuple terms, bint spills, list labels, part=None, int enclosure=NONE
):
    """The plan for one variant of a request, with what a gang has besides.

    If it is part of a group, `part` is its index, and `enclosure` the type that the group lies in.
    """
    cdef Plan plan = make_plan(g, query, terms, spills, labels, part), leader = None
    cdef Query leader_query
    if (grouping := query._grouping) is not None:
        if (leader_query := grouping.leader) is not None:
            leader = make_plan(g, leader_query, leader_query._variants[0], spills, labels, part)
        plan.gang = make_gang_plan(g, plan, grouping, leader, enclosure)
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
