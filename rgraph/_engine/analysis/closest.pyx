# The vertex that comes closest to giving one of a goal that it can't give.
#
# Vertices are compared by the `progress` of their first shortfall, and of equals the first wins.
# The matcher runs only in those whose tallies leave them a chance of beating the best so far.

from libc.stdint cimport int32_t, int64_t


cdef struct Closest:
    # A search for the vertex in a scope that goes furthest towards one of a goal.
    const Goal* goal
    int32_t scope
    int32_t row  # the best so far, or NONE
    double progress  # that row's, or NONE
    bint has_host  # the goal is a slot, and some host of it has been seen


cdef int32_t closest_to(Search s, const Goal* goal, int32_t scope) except -2:
    """The vertex that comes closest to giving one more of a goal, or NONE."""
    cdef Closest best = Closest(goal=goal, scope=scope, row=NONE, progress=NONE, has_host=False)
    cdef Selection options = new_selection()
    cdef Pick option
    if goal.type != SLOT:
        list_contenders(s, goal, goal.type, scope, &options.picks)
    elif s.follows_links and goal.spills and goal.inner:
        list_hosts(s, goal, scope, &options.picks)
        keep_outermost(s.graph, &options.picks)  # links may lead to them in any order
        best.has_host = options.picks.used > 0
    else:
        consider_hosts(s, &best, scope)
    for option in options.picks.at[:options.picks.used]:
        consider(s, &best, option.row)
    if goal.inner and goal.type == SLOT and not s.rows[scope].flags & (NODE | INNER):
        if goal.width == 1 or best.row == NONE:
            consider_small_nodes(s, &best)
    elif goal.type == SLOT and not best.has_host:
        consider(s, &best, scope)
    return best.row


cdef int consider(Search s, Closest* best, int32_t r) except -1:
    """Make a vertex the best so far, if it may be used and goes further."""
    cdef const Goal* goal = best.goal
    cdef double progress
    if not may_be_closer(s, best, r):
        return 0
    if r == best.scope or is_open(s, r) and is_reachable(s, r, WORLD):
        if goal.type == SLOT or may_use_itself(s, goal, r):
            progress = first_shortfall(s, goal, r).progress
            if progress > best.progress and not lacks_nodes_for(s, goal, r):
                best.row, best.progress = r, progress
    return 0


cdef inline bint may_use_itself(Search s, const Goal* goal, int32_t r) except -1:
    """Whether a goal could have an open vertex, if the goals under it were met."""
    if goal.fraction:
        return has_room_for(s, goal, r, 0)
    return suitable_vertices(s, goal, r, 1) and (goal.mode == SHARED or may_have(s, r, HELD))


cdef inline bint may_be_closer(Search s, const Closest* best, int32_t r) noexcept:
    """False if the tallies show that no vertex at or under a row goes further than the best."""
    cdef const Goal* child
    cdef int64_t most
    cdef int i
    for i in range(best.goal.width):
        child = &best.goal.children[i]
        most = most_by_tallies(s, child, r)
        if most < child.low:
            return i + <double>most / child.low > best.progress
    return best.goal.width > best.progress


cdef inline int64_t most_by_tallies(Search s, const Goal* goal, int32_t r) noexcept:
    """An upper limit on how many of a goal a row gives."""
    if goal.type == SLOT or goal.grains_per_unit or s.follows_links:
        return UNLIMITED
    if s.rows[r].tally_index == NONE:
        return UNLIMITED
    if s.measure == FREE and not holds_vertex(goal):  # a device that is partly used may do
        return units_at(s.graph, r, goal.type, UP)
    return units_in_view(s, r, goal.type)


cdef int consider_hosts(Search s, Closest* best, int32_t r) except -1:
    """Consider a slot's hosts at or under a row, each after those below it.

    If the slot spills within nodes, a host stands for all those below it.
    """
    cdef const Goal* slot = best.goal
    cdef bint is_outermost = slot.spills and slot.inner
    cdef int32_t edge = s.rows[r].first if may_have_hosts_below(slot, &s.rows[r]) else NONE
    if not (may_give(s, slot, r, TOTAL) and may_be_closer(s, best, r)):
        return 0
    if is_outermost and is_host(s, slot, r):
        edge = NONE
    while edge != NONE:
        if is_searched(s, edge) and may_host(slot, &s.rows[followed(s.graph, edge)]):
            consider_hosts(s, best, followed(s.graph, edge))
        edge = s.rows[edge].next
    if is_host(s, slot, r):
        best.has_host = True
        consider(s, best, r)
    return 0


cdef int consider_small_nodes(Search s, Closest* best) except -1:
    """Consider the nodes that are too small to have a host of a slot."""
    cdef Selection nodes = new_selection()
    cdef Pick node
    list_contenders(s, best.goal, ANY_NODE, best.scope, &nodes.picks)
    for node in nodes.picks.at[:nodes.picks.used]:
        if may_be_closer(s, best, node.row) and not room_for(s, best.goal, node.row, wanted=1):
            consider(s, best, node.row)
    return 0


cdef int list_contenders(
    Search s, const Goal* goal, int type, int32_t scope, Picks* rows
) except -1:
    """List the vertices of a type that a goal looks at, however little they have, by id.

    It may leave out nodes that have just what an earlier one has. `rows` must be empty.
    """
    cdef Goal undemanding = goal[0]
    cdef Stream* stream = stream_of(s, goal)
    cdef Candidate candidate
    if scope == WORLD and (type == ANY_NODE or goal.anywhere and s.graph.types[type].is_node):
        if list_samples(s, type, rows):
            return 0
    undemanding.need_count, undemanding.mode, undemanding.fraction = 0, SHARED, 0
    open_stream(s, stream, &undemanding, type, scope)
    while next_candidate(s, stream, &candidate):
        append(rows, pick_of(s.graph, candidate.row, 1))
    return 0


cdef bint list_samples(Search s, int type, Picks* rows) except -1:
    """List the first node of each hardware, by id. False if those can't stand for the rest."""
    cdef int32_t node
    if s.view != IF_PERFECT or s.follows_links or s.is_limited or s.picks.used:
        return False
    if s.has_requirements:
        return False
    for node in sample_nodes(s.graph).values():
        if not (is_open(s, node) and is_reachable(s, node, WORLD)):
            rows.used = 0
            return False
        if type == ANY_NODE or s.rows[node].type == type:
            append(rows, pick_of(s.graph, node, 1))
    sort_picks(s.graph, rows, by_id_then_graph_order)
    return True


cdef int by_id_then_graph_order(const void* a, const void* b) noexcept nogil:
    cdef int64_t one = sorting_rows[(<Pick*>a).row].id, other = sorting_rows[(<Pick*>b).row].id
    return (one > other) - (one < other) or by_graph_order(a, b)
