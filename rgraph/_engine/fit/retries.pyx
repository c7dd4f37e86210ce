# What is tried when the terms of a request compete, and the first way of meeting them fails.
#
# Every policy ends up trying the same ways, so none decides whether there is a fit.


cdef bint try_other_ways(Search s, Plan plan) except -1:
    """Try each policy's order, with siblings forwards and backwards, then with ranges at their
    minimum. The Search is left set to the last way that was tried.
    """
    s.scarce = scarcest_type(s, plan, WORLD)
    for minimum_counts in range(1 + plan.ranged):
        for backwards in (False, True):
            for order, by_node, whole_nodes, scoring in POLICIES.values():
                s.minimum_counts, s.backwards = minimum_counts, backwards
                s.policy = Policy(
                    order=order, by_node=by_node, whole_nodes=s.policy.whole_nodes, scoring=scoring
                )
                # An `x` policy has the same order as the one without the `x`.
                if not whole_nodes and meet_children(s, plan.goals, WORLD):
                    return True
    return False
