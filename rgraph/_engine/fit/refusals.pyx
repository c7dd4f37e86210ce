# Quick proofs that a request doesn't fit: one of its top goals can't be met, even on its own.
#
# Each is certain, so it spares the retries and the exact search. Neither leaves any picks.

from libc.stdint cimport int64_t


cdef inline bint has_too_few_candidates(Search s, Plan plan) except -1:
    """Whether a top goal asks for more vertices than its index has to offer.

    An index is counted a block at a time, which only pays for a goal that wants more than that.
    """
    cdef const Goal* goal
    cdef int i
    for i in range(plan.goals.width):
        goal = &plan.goals.children[i]
        if goal.low > FANOUT and most_candidates(s, goal) < goal.low:
            return True
    return False


cdef int64_t most_candidates(Search s, const Goal* goal) except -1:
    """An upper limit on how many of a top goal the graph can give. It stops counting at `low`."""
    cdef Stream* stream = stream_of(s, goal)
    cdef int64_t found = 0
    if goal.type == SLOT or s.graph.types[goal.type].pooled or goal.grains_per_unit:
        return UNLIMITED
    stream.goal, stream.type, stream.scope = goal, goal.type, WORLD
    if not index_serves(s, stream):
        return UNLIMITED
    open_cursor(s, stream)
    while found < goal.low and next_indexed_row(&stream.cursor) != NONE:
        found += 1 + popcount(stream.cursor.pending)
        stream.cursor.pending = 0
    return found


cdef bint has_goal_that_fails_alone(Search s, Plan plan) except -1:
    """Whether the matcher can't meet the minimum of a top goal on which it has the last word.

    The search must have just been begun, and must be begun again afterwards.
    """
    cdef const Goal* goal
    cdef int i
    if plan.follows_links:
        return False  # even one goal's vertices may then be in each other's way
    s.minimum_counts = True
    for i in range(plan.goals.width):
        goal = &plan.goals.children[i]
        if is_settled_by_matcher(goal) and not has_enough(s, goal, WORLD):
            return True
    return False


cdef bint is_settled_by_matcher(const Goal* goal) noexcept:
    """Whether the exact search could do no better for a goal than the matcher.

    It may if parts compete, or if a leaf is shared: the matcher gives each slot its own granules
    of that, where the exact search only adds them up.
    """
    cdef int i
    for i in range(goal.width):
        if not is_settled_by_matcher(&goal.children[i]):
            return False
    return not goal.contended and (goal.width > 0 or goal.mode != SHARED)
