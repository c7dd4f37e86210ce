# The matcher. docs/reference/matching.md says what it chooses; this is how.
#
# `meet` settles how many of a goal to take, `take` finds where they may come from, and `pull` takes
# them from a stream. They write only to the Search and the Scratch. `take` and `pull` leave
# whatever they got, for the caller to keep or unwind. The others leave nothing when they fail.

from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef bint find_fit(State g, Plan plan, Policy policy) except -1:
    """Search in the view that has been set. A fit is left in the Search's `picks` and `slots`."""
    begin_search(g, plan, policy)
    if plan.contradictory or not may_give(g, plan.goals, WORLD, g.search.measure):
        return False
    if plan.gang is not None:
        return seat_gang(g, plan) and keep_picks(g, False) > 0
    if not meet_children(g, plan.goals, WORLD):
        if not (plan.goals.contended and try_other_ways(g, plan)):
            return False
    complete_picks(g, 0)
    return keep_picks(g, True) > 0


cdef inline int begin_search(State g, Plan plan, Policy policy) except -1:
    cdef Search* search = &g.search
    cdef int64_t members = 0 if plan.gang is None else plan.gang.count
    search.is_begun = True
    search.steps_left = LEAST_STEPS + STEPS_EACH * (members + g.row_count + g.hold_count)
    if search.stream_room < plan.streams:
        grow_zeroed(&search.streams, &search.stream_room, plan.streams, sizeof(Stream))
    search.policy, search.backwards, search.frugal, search.masked = policy, False, False, False
    if goes_by_room(g):
        search.scarce = scarcest_type(g, plan, WORLD)
    search.picks.used = search.offer_count = search.sequence = 0
    search.subsystem = NULL if plan.subsystem is None else <PyObject*>plan.subsystem
    search.tangled, g.filter = plan.tangled, plan.filter
    return 0


cdef bint try_other_ways(State g, Plan plan) except -1:
    """Every policy ends up trying the same ways, so none decides whether there is a fit."""
    cdef Search* search = &g.search
    search.scarce = scarcest_type(g, plan, WORLD)
    for frugal in range(1 + plan.ranged):
        for backwards in (False, True):
            for order, by_node, whole_nodes, scoring in POLICIES.values():
                search.frugal, search.backwards = frugal, backwards
                search.policy = Policy(order, by_node, search.policy.whole_nodes, scoring)
                if not whole_nodes and meet_children(g, plan.goals, WORLD):
                    return True
    return False


cdef inline Goal* nth_child(State g, const Goal* goal, int i) noexcept:
    return &goal.children[goal.width - 1 - i if g.search.backwards else i]


cdef inline bint meet_children(State g, const Goal* goal, int32_t scope) except -1:
    cdef int32_t before = g.search.picks.used
    cdef int i
    for i in range(goal.width):
        if not meet(g, nth_child(g, goal, i), scope):
            unwind(g, before)
            return False
    return True


cdef inline int64_t acceptable(const Goal* goal, int64_t amount) noexcept:
    """The largest count that the goal accepts, up to an amount of at least `low`."""
    if goal.only != NULL:
        return idset_floor(<IdSet>goal.only, amount)
    return amount if goal.step == 1 else amount - (amount - goal.low) % goal.step


cdef int64_t meet(State g, Goal* goal, int32_t scope) except -1:
    """Take the largest acceptable count of a goal, and return it; 0 if there is none."""
    cdef int64_t count = meet_as_capped(g, goal, scope)
    return shrink_slots(g, goal, scope) if count == 0 and goal.elastic else count


cdef inline int64_t meet_as_capped(State g, Goal* goal, int32_t scope) except -1:
    cdef int32_t before = g.search.picks.used
    cdef int64_t wanted = goal.low if g.search.frugal else acceptable(goal, goal.cap)
    cdef int64_t got = take(g, goal, scope, wanted)
    if got >= wanted:
        return wanted
    wanted = acceptable(goal, got) if got >= goal.low else 0
    if wanted != got or not wanted:
        unwind(g, before)
        if wanted:
            take(g, goal, scope, wanted)
    return wanted


cdef int64_t take(State g, Goal* goal, int32_t scope, int64_t wanted) except -1:
    """Take up to `wanted` units or slots from a scope. Whole granules may come to more."""
    cdef int64_t got = 0
    cdef Stream* nodes
    cdef Candidate node
    count_step(g)
    if goal.inner and g.search.policy.by_node and not g.rows[scope].flags & (NODE | INNER):
        nodes = open_nodes(g, goal, goal, scope)
        while got < wanted and next_candidate(g, nodes, &node):
            if is_open(g, node.row):
                got += take(g, goal, node.row, wanted - got)
        return got
    if goal.type == SLOT:
        got = take_slots(g, goal, scope, wanted)
    else:
        open_stream(g, stream_of(g, goal), goal, goal.type, scope)
        if ranks_by_run(g, goal):
            tie_runs(g, goal)
        got = pull(g, goal, wanted)
    if goal.counted and got:
        add_pick(g, NONE, got, 0)
    return got


cdef int tie_runs(State g, const Goal* goal) except -1:
    """Keep in a goal's stream the vertices that qualify, with each run of scores as a tie."""
    cdef Stream* stream = stream_of(g, goal)
    cdef Stream* runs = stream + 1
    cdef int32_t before = g.search.picks.used
    cdef Candidate next
    cdef Key previous = NO_KEY
    runs.used = 0
    while next_candidate(g, stream, &next):
        if g.rows[next.row].flags & (PACKED | POOL) or try_vertex(g, goal, next.row, next.edge):
            unwind(g, before)
            join_run(&next.key, &previous)
            push_candidate(runs, &next)
    stream.heap, runs.heap = runs.heap, stream.heap
    stream.room, runs.room, stream.used = runs.room, stream.room, runs.used
    return 0


cdef int64_t pull(State g, const Goal* goal, int64_t wanted) except -1:
    """Take up to `wanted` units from the goal's open stream."""
    cdef Stream* stream = stream_of(g, goal)
    cdef Candidate candidate
    cdef const Row* row
    cdef int64_t got = 0
    while got < wanted and next_candidate(g, stream, &candidate):
        row = &g.rows[candidate.row]
        if row.flags & PACKED:
            got += pull_leaves(g, stream, &candidate, wanted - got)
        elif row.flags & POOL:
            got += pull_units(g, stream, &candidate, wanted - got)
        elif try_vertex(g, goal, candidate.row, candidate.edge):
            stream.score = plus(stream.score, score_of(g, candidate.row, 0))
            got += row.size
    return got


cdef inline int64_t pull_leaves(
    State g, Stream* stream, Candidate* candidate, int64_t wanted
) except -1:
    """Take leaves from one row for as long as they are the best in the stream."""
    cdef const Row* row = &g.rows[candidate.row]
    cdef uint64_t chosen = 0, rest = candidate.bits & ~g.scratch[candidate.row].taken
    cdef int64_t got = 0, size = row.size, count = 0, offsets = 0
    cdef int64_t base = score_of(g, candidate.row, lowest(candidate.bits)) - lowest(candidate.bits)
    cdef bint is_low = g.search.policy.order == LOW_ID, has_rival = False
    cdef int bit
    if rest and stream.used:  # only if the next best is ahead of this row's worst
        candidate.key.own = by_policy(g, base + (highest(rest) if is_low else lowest(rest)))
        has_rival = key_precedes(&stream.heap[0].key, &candidate.key)
    while rest:
        bit = lowest(rest) if is_low else highest(rest)
        if rest != candidate.bits and (got >= wanted or has_rival):
            candidate.key.own = by_policy(g, base + bit)
            if got >= wanted or key_precedes(&stream.heap[0].key, &candidate.key):
                candidate.bits = rest
                push_candidate(stream, candidate)
                break
        chosen |= bit_at(bit)
        rest ^= bit_at(bit)
        count, offsets, got = count + 1, offsets + bit, got + size
    stream.score = plus(stream.score, min(base, UNLIMITED // 128) * count + offsets)
    if chosen and stream.goal.mode != SHARED:
        add_pick(g, candidate.row, chosen, 0)
    return got


cdef int64_t pull_units(State g, Stream* stream, Candidate* candidate, int64_t wanted) except -1:
    cdef int64_t spare = usable_units(g, candidate.row)
    if spare > wanted:
        push_candidate(stream, candidate)
    if spare:
        stream.score = plus(stream.score, score_of(g, candidate.row, 0))
        if stream.goal.mode != SHARED:
            add_pick(g, candidate.row, min(spare, wanted), 0)
    return min(spare, wanted)


cdef bint try_vertex(State g, const Goal* goal, int32_t r, int32_t edge) except -1:
    """Meet one of a goal with a single vertex, if it qualifies."""
    cdef bint whole_node = g.search.policy.whole_nodes and g.rows[r].flags & NODE
    cdef Mode mode = ENTIRE if whole_node else goal.mode
    cdef int32_t before = g.search.picks.used
    cdef int64_t slots
    if not is_open(g, r):
        return False
    if mode != SHARED and (g.scratch[r].below or not (whole_node or is_vacant(g, r))):
        return False
    if not meet_children(g, goal, r):
        return False
    if mode == ENTIRE:
        slots = unwind(g, before)
        add_pick(g, r, 1, WHOLE | HUSHES if goal.hushes and not whole_node else WHOLE)
        if slots:
            add_pick(g, NONE, slots, 0)
    elif mode == HELD:
        add_pick(g, r, 1, 0)
    if edge != r and g.search.picks.used > before:
        add_pick(g, edge, 0, 0)
    return True


cdef int complete_picks(State g, int32_t first) except -1:
    """Add what comes with the picks: whole nodes if the policy says so, then whole subtrees."""
    cdef Picks* picks = &g.search.picks
    cdef int32_t i, node
    if g.search.policy.whole_nodes:
        for i in range(first, picks.used):
            if picks.at[i].row != NONE and g.rows[picks.at[i].row].flags & INNER:
                picks.at[i].flags &= ~HUSHES
                node = enclosing(g, picks.at[i].row, NODE)
                if not g.scratch[node].taken:
                    add_pick(g, node, 1, WHOLE)
    for i in range(first, picks.used):
        if picks.at[i].row != NONE and picks.at[i].flags & WHOLE:
            pick_below(g, picks.at[i].row, QUIET if picks.at[i].flags & HUSHES else 0)
    return pick_ways(g) if g.search.subsystem != NULL else 0


cdef int pick_ways(State g) except -1:
    """Add the links that lead to the picks from the root of the search's subsystem."""
    cdef set reached = {WORLD, NONE}
    cdef int32_t i, r, edge
    for i in range(g.search.picks.used):
        r = g.search.picks.at[i].row
        while r not in reached:
            reached.add(r)
            edge = ([way for way in (r, *g.links.get(r, ())) if is_searched(g, way)] or [r])[0]
            if edge != r:
                add_pick(g, edge, 0, 0)
            r = g.rows[edge].parent
    return 0


cdef int pick_below(State g, int32_t r, int flags) except -1:
    cdef int32_t child, edge = g.rows[r].first
    cdef uint64_t bits
    cdef const Row* row
    while edge != NONE:
        child = followed(g, edge)
        row = &g.rows[child]
        bits = row.present if g.search.view == IF_PERFECT else up_vertices(row)
        if bits and is_searched(g, edge) and is_allowed(g, child):
            bits = (row.size if row.flags & POOL else bits) - g.scratch[child].taken
            if bits:
                add_pick(g, child, bits, flags)
            if edge != child:
                add_pick(g, edge, 0, flags)
            pick_below(g, child, flags)
        edge = g.rows[edge].next
    return 0


cdef inline int32_t keep_picks(State g, bint merge) noexcept:
    """End a search: count the slots, and clear the Scratch. Returns how many picks are left.

    `merge` leaves one for each row. A gang's members each keep their own.
    """
    cdef Picks* picks = &g.search.picks
    cdef int32_t i, kept = 0
    cdef Pick pick
    g.search.slots = 0
    for i in range(picks.used):
        pick = picks.at[i]
        if pick.row == NONE:
            g.search.slots += pick.bits
            continue
        if merge:
            pick.bits = g.scratch[pick.row].taken
        pick.flags &= QUIET
        mark(g, pick.row, pick.bits, -1)
        if pick.bits or g.rows[pick.row].flags & LINK:
            picks.at[kept] = pick
            kept += 1
    picks.used = kept
    return kept
