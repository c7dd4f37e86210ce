# What a request that doesn't fit is short of, in the view that has been set.
#
# The trail starts at the first goal that can't be met. If its vertices fall short inside, the trail
# goes on into the one that comes closest.

from libc.stdint cimport int32_t, int64_t


cdef struct Shortfall:
    # The first of some sibling goals that can't be met.
    const Goal* goal  # NULL if nothing is short
    int64_t got  # the units or slots that it did get
    int32_t first_pick  # of what it got
    double progress  # how many siblings were met before it, plus the fraction of it that was


cdef list trail_of_shortfalls(Search s, Plan plan, Policy policy):
    """The goals that fall short, the outermost first.

    Each is (its term, the path of its scope, how many it got, the slots that the scope gave).
    """
    cdef list trail = []
    cdef const Goal* parent = plan.goals
    cdef int32_t scope = WORLD
    cdef int64_t slots = 0
    cdef Shortfall short
    policy = Policy(order=LOW_ID, by_node=True, whole_nodes=policy.whole_nodes, scoring=BY_ID)
    begin_search(s, plan, policy)
    s.minimum_counts = True
    while scope != NONE:
        short = first_shortfall(s, parent, scope)
        if short.goal == NULL:
            break
        trail.append((plan.terms[short.goal.number], path_of(s.graph, scope, 0), short.got, slots))
        if short.goal.width == 0 or short.goal.mixed or short.got and short.goal.type != SLOT:
            break
        parent, scope, slots = short.goal, closest_to(s, short.goal, scope), 0
        if scope != NONE and short.got:
            unwind(s, short.first_pick)
            slots = take(s, short.goal, scope, short.goal.low)
    unwind(s, 0)
    return trail


cdef bint is_crowded_out(Search s, Plan plan) except -1:
    """Whether the first goal that falls short would have got more without the ones before it.

    Call it after `trail_of_shortfalls`, whose search it goes on with.
    """
    cdef Shortfall short = first_shortfall(s, plan.goals, WORLD)
    unwind(s, 0)
    cdef int64_t alone = 0 if short.goal == NULL else take(s, short.goal, WORLD, short.goal.low)
    unwind(s, 0)
    return alone > short.got


cdef Shortfall first_shortfall(Search s, const Goal* parent, int32_t scope) except *:
    """Take the lowest count of each goal under `parent`, until one falls short.

    The picks are left for the caller to unwind.
    """
    cdef const Goal* goal
    cdef int32_t before
    cdef int64_t got
    cdef int i
    for i in range(parent.width):
        goal, before = &parent.children[i], s.picks.used
        got = take(s, goal, scope, goal.low)
        if got < goal.low:
            return Shortfall(
                goal=goal, got=got, first_pick=before, progress=i + <double>got / goal.low
            )
    return Shortfall(goal=NULL, got=0, first_pick=0, progress=NONE)


cdef int32_t closest_to(Search s, const Goal* goal, int32_t scope) except -2:
    """The vertex that comes closest to giving one more of a goal, or NONE."""
    cdef Selection options = new_selection()
    cdef int32_t i, r, best = NONE, before = s.picks.used
    cdef double progress, most = NONE
    if goal.type == SLOT:
        list_hosts(s, goal, scope, &options.picks)
        if not options.picks.used and goal.inner and not s.rows[scope].flags & (NODE | INNER):
            list_candidates(s, goal, ANY_NODE, scope, &options.picks)
        elif not options.picks.used:
            append(&options.picks, pick_of(s.graph, scope, 1))
    else:
        list_candidates(s, goal, goal.type, scope, &options.picks)
    for i in range(options.picks.used):
        r = options.picks.at[i].row
        if r == scope or is_open(s, r) and is_reachable(s, r, WORLD):
            if goal.type == SLOT or goal.mode == SHARED or is_vacant(s, r):
                progress = first_shortfall(s, goal, r).progress
                unwind(s, before)
                if progress > most:
                    best, most = r, progress
    return best


cdef int list_candidates(
    Search s, const Goal* goal, int type, int32_t scope, Picks* rows
) except -1:
    """Add to `rows` the vertices of a type that a goal looks at, however little they have."""
    cdef Goal undemanding = goal[0]
    cdef Stream* stream = stream_of(s, goal)
    cdef Candidate candidate
    undemanding.need_count, undemanding.mode = 0, SHARED
    open_stream(s, stream, &undemanding, type, scope)
    while next_candidate(s, stream, &candidate):
        append(rows, pick_of(s.graph, candidate.row, 1))
    return 0


cdef int list_hosts(Search s, const Goal* slot, int32_t r, Picks* hosts) except -1:
    """Add a slot's hosts at or under a row to `hosts`, each after those below it."""
    cdef int32_t edge = s.rows[r].first if may_have_hosts_below(slot, &s.rows[r]) else NONE
    while edge != NONE:
        if is_searched(s, edge) and may_host(slot, &s.rows[followed(s.graph, edge)]):
            list_hosts(s, slot, followed(s.graph, edge), hosts)
        edge = s.rows[edge].next
    return append(hosts, pick_of(s.graph, r, 1)) if is_host(s, slot, r) else 0
