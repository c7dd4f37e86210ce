# What is tried when the terms of a request compete, and the first way of meeting them fails.
#
# The exact search decides whether there is a fit. But other greedy ways are often quicker, and they
# keep to a policy's order and fill ranges, so the first of those to work is the one that is used.

from libc.stdint cimport int64_t


cdef enum:
    QUICK_RETRIES = 2000  # the work that other ways may take before the exact search is asked
    LAST_RETRIES = 20000  # and after it, if it has no answer


cdef bint rearrange(Search s, Plan plan, Policy policy) except -1:
    """Find a fit for a request that is no gang, after `meet_children` has failed.

    Its picks are left complete.
    """
    cdef int64_t work_of_a_try = work_done(s)
    if work_of_a_try < QUICK_RETRIES and try_other_ways(s, plan, limit=QUICK_RETRIES):
        return True
    cdef bint has_tried_all = work_done(s) < QUICK_RETRIES
    begin_search(s, plan, policy)
    if has_goal_that_fails_alone(s, plan):
        return False
    begin_search(s, plan, policy)
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef Want whole = whole_request(x)
    cdef Outcome outcome = decide(x, whole)
    cdef int64_t limit = UNLIMITED if outcome == FOUND else LAST_RETRIES
    if outcome != NO_FIT and not has_tried_all and work_of_a_try < limit:
        begin_search(s, plan, policy)
        if try_other_ways(s, plan, limit):
            return True
        begin_search(s, plan, policy)
    return finish(x, whole, outcome, numbers=None)


cdef inline Want whole_request(ExactSearch x):
    return domain_want(x, NONE, WORLD, ((x.plan, 1, 0, 1),))


cdef bint is_ruled_out_early(Search s, Plan plan, Policy policy) except -1:
    """Whether the exact search refuses a large plan that spills, sparing the greedy matcher.

    The same terms have just failed without spilling, so they are likely to fail again.
    """
    cdef Goal top
    cdef int64_t size = 0
    for top in plan.goals.children[:plan.goals.width]:
        size = plus(size, top.low)
    if size < QUICK_RETRIES:
        return False
    cdef ExactSearch x = new_exact_search(s, plan)
    cdef Outcome outcome = decide(x, whole_request(x))
    begin_search(s, plan, policy)
    return outcome == NO_FIT


cdef inline int64_t work_done(Search s) noexcept:
    """About how many vertices the search has looked at since it began."""
    return s.sequence + s.vertices_tried


cdef bint try_other_ways(Search s, Plan plan, int64_t limit) except -1:
    """Try each policy's order, with siblings forwards and backwards, then with ranges at their
    minimum. It gives up once `work_done` reaches the limit. A fit is left as complete picks.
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
                    complete_picks(s, first=0)
                    return True
                if work_done(s) >= limit:
                    return False
    return False
