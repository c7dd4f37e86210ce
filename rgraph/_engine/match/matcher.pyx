# The matcher. docs/reference/matching.md says what it chooses; this is how.
#
# `meet` settles how many of a goal to take, `take` finds where they may come from, and `pull` takes
# them from a stream. They write only to the Search and the Scratch. `take` and `pull` leave
# whatever they got, for the caller to keep or unwind. The others leave nothing when they fail.

from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int begin_search(Search s, Plan plan, Policy policy) except -1:
    cdef int64_t members = 0 if plan.gang is None else plan.gang.count
    s.steps_left = LEAST_STEPS + STEPS_EACH * (members + s.graph.row_count + s.graph.hold_count)
    if s.stream_capacity < plan.streams:
        grow_zeroed(&s.streams, &s.stream_capacity, plan.streams, sizeof(Stream))
    s.policy, s.backwards, s.minimum_counts, s.masked = policy, False, False, False
    if goes_by_room(s):
        s.scarce = scarcest_type(s, plan, WORLD)
    s.picks.used = s.offer_count = s.sequence = 0
    s.subsystem = NULL if plan.subsystem is None else <PyObject*>plan.subsystem
    s.follows_links = plan.follows_links
    use_constraint(s, plan)
    return 0


cdef inline const Goal* nth_child(Search s, const Goal* goal, int i) noexcept:
    return &goal.children[goal.width - 1 - i if s.backwards else i]


cdef inline bint meet_children(Search s, const Goal* goal, int32_t scope) except -1:
    cdef int32_t before = s.picks.used
    cdef int i
    for i in range(goal.width):
        if not meet(s, nth_child(s, goal, i), scope):
            unwind(s, before)
            return False
    return True


cdef inline int64_t acceptable(const Goal* goal, int64_t amount) noexcept:
    """The largest count that the goal accepts, up to an amount of at least `low`."""
    if goal.only != NULL:
        return idset_floor(<IdSet>goal.only, amount)
    return amount if goal.step == 1 else amount - (amount - goal.low) % goal.step


cdef int64_t meet(Search s, const Goal* goal, int32_t scope) except -1:
    """Take the largest acceptable count of a goal, and return it; 0 if there is none."""
    cdef int64_t count = meet_as_capped(s, goal, scope)
    return shrink_slots(s, goal, scope) if count == 0 and goal.elastic else count


cdef inline int64_t meet_as_capped(Search s, const Goal* goal, int32_t scope) except -1:
    cdef int32_t before = s.picks.used
    cdef int64_t wanted = goal.low if s.minimum_counts else acceptable(goal, cap_of(s, goal))
    cdef int64_t got = take(s, goal, scope, wanted)
    if got >= wanted:
        return wanted
    wanted = acceptable(goal, got) if got >= goal.low else 0
    if wanted != got or not wanted:
        unwind(s, before)
        if wanted:
            take(s, goal, scope, wanted)
    return wanted


cdef int64_t take(Search s, const Goal* goal, int32_t scope, int64_t wanted) except -1:
    """Take up to `wanted` units or slots from a scope. Whole granules may come to more."""
    cdef int64_t got = 0
    cdef Stream* nodes
    cdef Candidate node
    count_step(s)
    if goal.inner and s.policy.by_node and not s.rows[scope].flags & (NODE | INNER):
        nodes = open_nodes(s, goal, goal, scope)
        while got < wanted and next_candidate(s, nodes, &node):
            if is_open(s, node.row):
                got += take(s, goal, node.row, wanted - got)
        return got
    if goal.type == SLOT:
        got = take_slots(s, goal, scope, wanted)
    else:
        open_stream(s, stream_of(s, goal), goal, goal.type, scope)
        if ranks_by_run(s, goal):
            tie_runs(s, goal)
        got = pull(s, goal, wanted)
    if goal.counted and got:
        add_pick(s, NONE, got, 0)
    return got


cdef int tie_runs(Search s, const Goal* goal) except -1:
    """Keep in a goal's stream the vertices that qualify, with each run of scores as a tie."""
    cdef Stream* stream = stream_of(s, goal)
    cdef Stream* runs = stream + 1
    cdef int32_t before = s.picks.used
    cdef Candidate next
    cdef Key previous = NO_KEY
    runs.used = 0
    while next_candidate(s, stream, &next):
        if s.rows[next.row].flags & (PACKED | POOL) or try_vertex(s, goal, next.row, next.edge):
            unwind(s, before)
            join_run(&next.key, &previous)
            push_candidate(runs, &next)
    stream.heap, runs.heap = runs.heap, stream.heap
    stream.capacity, runs.capacity, stream.used = runs.capacity, stream.capacity, runs.used
    return 0


cdef int64_t pull(Search s, const Goal* goal, int64_t wanted) except -1:
    """Take up to `wanted` units from the goal's open stream."""
    cdef Stream* stream = stream_of(s, goal)
    cdef Candidate candidate
    cdef const Row* row
    cdef int64_t got = 0
    while got < wanted and next_candidate(s, stream, &candidate):
        row = &s.rows[candidate.row]
        if row.flags & PACKED:
            got += pull_leaves(s, stream, &candidate, wanted - got)
        elif row.flags & POOL:
            got += pull_units(s, stream, &candidate, wanted - got)
        elif try_vertex(s, goal, candidate.row, candidate.edge):
            stream.score = plus(stream.score, score_of(s, candidate.row, 0))
            got += row.size
    return got


cdef inline int64_t pull_leaves(
    Search s, Stream* stream, Candidate* candidate, int64_t wanted
) except -1:
    """Take leaves from one row for as long as they are the best in the stream."""
    cdef const Row* row = &s.rows[candidate.row]
    cdef uint64_t chosen = 0, rest = candidate.bits & ~s.marks[candidate.row].taken
    cdef int64_t got = 0, size = row.size, count = 0, offsets = 0
    cdef int64_t base = score_of(s, candidate.row, lowest(candidate.bits)) - lowest(candidate.bits)
    cdef bint is_low = s.policy.order == LOW_ID, has_rival = False
    cdef int bit
    if rest and stream.used:  # only if the next best is ahead of this row's worst
        candidate.key.tertiary = by_policy(s, base + (highest(rest) if is_low else lowest(rest)))
        has_rival = key_precedes(&stream.heap[0].key, &candidate.key)
    while rest:
        bit = lowest(rest) if is_low else highest(rest)
        if rest != candidate.bits and (got >= wanted or has_rival):
            candidate.key.tertiary = by_policy(s, base + bit)
            if got >= wanted or key_precedes(&stream.heap[0].key, &candidate.key):
                candidate.bits = rest
                push_candidate(stream, candidate)
                break
        chosen |= bit_at(bit)
        rest ^= bit_at(bit)
        count, offsets, got = count + 1, offsets + bit, got + size
    stream.score = plus(stream.score, min(base, UNLIMITED // 128) * count + offsets)
    if chosen and stream.goal.mode != SHARED:
        add_pick(s, candidate.row, chosen, 0)
    return got


cdef int64_t pull_units(Search s, Stream* stream, Candidate* candidate, int64_t wanted) except -1:
    cdef int64_t spare = usable_units(s, candidate.row)
    if spare > wanted:
        push_candidate(stream, candidate)
    if spare:
        stream.score = plus(stream.score, score_of(s, candidate.row, 0))
        if stream.goal.mode != SHARED:
            add_pick(s, candidate.row, min(spare, wanted), 0)
    return min(spare, wanted)


cdef bint try_vertex(Search s, const Goal* goal, int32_t r, int32_t edge) except -1:
    """Meet one of a goal with a single vertex, if it qualifies."""
    cdef bint whole_node = s.policy.whole_nodes and s.rows[r].flags & NODE
    cdef Mode mode = ENTIRE if whole_node else goal.mode
    cdef int32_t before = s.picks.used
    cdef int64_t slots
    if not is_open(s, r):
        return False
    if mode != SHARED and (s.marks[r].below or not (whole_node or is_vacant(s, r))):
        return False
    if not meet_children(s, goal, r):
        return False
    if mode == ENTIRE:
        slots = unwind(s, before)
        add_pick(s, r, 1, WHOLE | CHILDREN_IMPLICIT if goal.children_implicit and not whole_node else WHOLE)
        if slots:
            add_pick(s, NONE, slots, 0)
    elif mode == HELD:
        add_pick(s, r, 1, 0)
    if edge != r and s.picks.used > before:
        add_pick(s, edge, 0, 0)
    return True


cdef int complete_picks(Search s, int32_t first) except -1:
    """Add what comes with the picks: whole nodes if the policy says so, then whole subtrees."""
    cdef Picks* picks = &s.picks
    cdef int32_t i, node
    if s.policy.whole_nodes:
        for i in range(first, picks.used):
            if picks.at[i].row != NONE and s.rows[picks.at[i].row].flags & INNER:
                picks.at[i].flags &= ~CHILDREN_IMPLICIT
                node = enclosing(s.graph, picks.at[i].row, NODE)
                if not s.marks[node].taken:
                    add_pick(s, node, 1, WHOLE)
    for i in range(first, picks.used):
        if picks.at[i].row != NONE and picks.at[i].flags & WHOLE:
            pick_below(s, picks.at[i].row, IMPLICIT if picks.at[i].flags & CHILDREN_IMPLICIT else 0)
    return pick_ways(s) if s.subsystem != NULL else 0


cdef int pick_ways(Search s) except -1:
    """Add the links that lead to the picks from the root of the search's subsystem."""
    cdef set reached = {WORLD, NONE}
    cdef int32_t i, r, edge
    for i in range(s.picks.used):
        r = s.picks.at[i].row
        while r not in reached:
            reached.add(r)
            edge = ([way for way in (r, *s.graph.links.get(r, ())) if is_searched(s, way)] or [r])[0]
            if edge != r:
                add_pick(s, edge, 0, 0)
            r = s.rows[edge].parent
    return 0


cdef int pick_below(Search s, int32_t r, int flags) except -1:
    cdef int32_t child, edge = s.rows[r].first
    cdef uint64_t bits
    cdef const Row* row
    while edge != NONE:
        child = followed(s.graph, edge)
        row = &s.rows[child]
        bits = row.present if s.view == IF_PERFECT else up_vertices(row)
        if bits and is_searched(s, edge) and is_allowed(s, child):
            bits = (row.size if row.flags & POOL else bits) - s.marks[child].taken
            if bits:
                add_pick(s, child, bits, flags)
            if edge != child:
                add_pick(s, edge, 0, flags)
            pick_below(s, child, flags)
        edge = s.rows[edge].next
    return 0


cdef inline int32_t keep_picks(Search s, bint merge) noexcept:
    """End a search: count the slots, and clear the Scratch. Returns how many picks are left.

    `merge` leaves one for each row. A gang's members each keep their own.
    """
    cdef Picks* picks = &s.picks
    cdef int32_t i, kept = 0
    cdef Pick pick
    s.slots = 0
    for i in range(picks.used):
        pick = picks.at[i]
        if pick.row == NONE:
            s.slots += pick.bits
            continue
        if merge:
            pick.bits = s.marks[pick.row].taken
        pick.flags &= IMPLICIT
        mark(s, pick.row, pick.bits, -1)
        if pick.bits or s.rows[pick.row].flags & LINK:
            picks.at[kept] = pick
            kept += 1
    picks.used = kept
    return kept
