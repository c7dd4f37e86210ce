# The matcher. docs/reference/matching.md says what it chooses; this is how.
#
# `meet` settles how many of a goal to take, `take` finds where they may come from, and `pull` takes
# them from a stream. They write only to the Search. `take` and `pull` leave whatever they got, for
# the caller to keep or unwind. `meet`, `meet_children` and `try_vertex` leave nothing when they
# fail.

from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int begin_search(Search s, Plan plan, Policy policy) except -1:
    """Reset the Search for a plan and a policy. Its view is left as it is."""
    cdef int64_t members = 0 if plan.gang is None and plan.parts is None else members_of_plan(plan)
    s.steps_left = LEAST_STEPS + STEPS_EACH * (members + s.graph.row_count + s.graph.hold_count)
    if s.stream_capacity < plan.streams:
        grow_zeroed(&s.streams, &s.stream_capacity, plan.streams, sizeof(Stream))
    s.policy, s.backwards, s.minimum_counts, s.masked = policy, False, s.takes_least, False
    s.has_fractions, s.has_requirements = plan.has_fractions, plan.has_requirements
    s.policy.by_node |= plan.has_fractions
    s.spent_pools = s.costs = None
    s.label_count = 1 + len(plan.labels)
    if s.label_capacity < s.label_count:
        grow(&s.slots_by_label, &s.label_capacity, s.label_count, sizeof(int64_t))
    if goes_by_free_units(s):
        s.scarce = scarcest_type(s, plan, WORLD)
    s.picks.used = s.offer_count = s.sequence = s.vertices_tried = 0
    s.subsystem = NULL if plan.subsystem is None else <PyObject*>plan.subsystem
    s.follows_links = plan.follows_links
    use_constraint(s, plan)
    return 0


cdef inline const Goal* nth_child(Search s, const Goal* goal, int i) noexcept:
    """The child of a goal to meet in position `i`, which a retry may count from the end."""
    return &goal.children[goal.width - 1 - i if s.backwards else i]


cdef inline bint meet_children(Search s, const Goal* goal, int32_t scope) except -1:
    """Meet every goal under this one inside a scope, or else pick nothing and return False."""
    cdef int32_t before = s.picks.used
    cdef const Goal* child
    cdef int i
    for i in range(goal.width):
        child = nth_child(s, goal, i)
        if not (is_taken_on_trust(s, child) or meet(s, child, scope)):
            unwind(s, before)
            return False
    return True


cdef bint holds_anything(Search s, const Goal* goal) noexcept:
    """False for a goal that is only a condition, and so is in the way of no other."""
    cdef int i
    if goal.type != SLOT:
        if goal.mode != SHARED or s.policy.whole_nodes and s.graph.types[goal.type].is_node:
            return True
    for i in range(goal.width):
        if holds_anything(s, &goal.children[i]):
            return True
    return False


cdef inline bint is_taken_on_trust(Search s, const Goal* goal) noexcept:
    """Whether a goal is a condition that can't be tested, as all but a job's own is masked."""
    return s.masked and not holds_anything(s, goal)


cdef inline int64_t largest_acceptable(const Goal* goal, int64_t amount) noexcept:
    """The largest count that the goal accepts, up to an amount of at least `low`."""
    if goal.only != NULL:
        return idset_floor(<IdSet>goal.only, amount)
    return amount if goal.step == 1 else amount - (amount - goal.low) % goal.step


cdef int64_t meet(Search s, const Goal* goal, int32_t scope) except -1:
    """Take the largest acceptable count of a goal, and return it; 0 if there is none."""
    cdef int64_t count = meet_as_capped(s, goal, scope)
    return shrink_slots(s, goal, scope) if count == 0 and goal.elastic else count


cdef inline int64_t meet_as_capped(Search s, const Goal* goal, int32_t scope) except -1:
    """Take the largest acceptable count under the present caps, and return it; 0 if none."""
    cdef int32_t before = s.picks.used
    cdef int64_t wanted = goal.low
    if not s.minimum_counts:
        wanted = largest_acceptable(goal, cap_of(s, goal))
    cdef int64_t got = take(s, goal, scope, wanted)
    if got >= wanted:
        return wanted
    wanted = largest_acceptable(goal, got) if got >= goal.low else 0
    if wanted != got or not wanted:
        unwind(s, before)
        if wanted:
            take(s, goal, scope, wanted)
    return wanted


cdef int64_t take(Search s, const Goal* goal, int32_t scope, int64_t wanted) except -1:
    """Take up to `wanted` units or slots from a scope. Whole granules may come to more."""
    cdef int64_t got
    count_step(s)
    # Converted amounts are added up in one go, or each node's would be rounded.
    cdef bint goes_by_node = goal.inner and s.policy.by_node and not goal.grains_per_unit
    if goes_by_node and not s.rows[scope].flags & (NODE | INNER):
        return take_by_node(s, goal, scope, wanted)
    if goal.type == SLOT:
        got = take_slots(s, goal, scope, wanted)
    else:
        open_stream(s, stream_of(s, goal), goal, goal.type, scope)
        if ranks_by_run(s, goal):
            tie_runs(s, goal)
        got = pull(s, goal, wanted)
    if got and (goal.counted or goal.label):
        add_slots(s, goal.label, goal.counted, got)
    return got


cdef inline int64_t take_by_node(
    Search s, const Goal* goal, int32_t scope, int64_t wanted
) except -1:
    """As `take`, for a goal inside nodes: from one node after another, in the policy's order.

    Slots of one leaf each need no ranking in a node that must give them all. That makes a job of
    thousands of processors three times as quick to match.
    """
    cdef Stream* nodes = open_nodes(s, goal, goal, scope)
    cdef int leaf = goal.children.type if goal.is_one_leaf and not s.follows_links else NONE
    cdef int64_t left = wanted, unranked = 0, got
    cdef Candidate node
    while left > 0 and next_candidate(s, nodes, &node):
        if not is_open(s, node.row):
            continue
        if leaf != NONE and units_at(s.graph, node.row, leaf, s.measure) <= left:
            got = pick_all_leaves(s, leaf, node.row)
            unranked += got
        else:
            got = take(s, goal, node.row, left)
        left -= got
    if unranked and (goal.counted or goal.label):
        add_slots(s, goal.label, goal.counted, unranked)
    return wanted - left


cdef int64_t pick_all_leaves(Search s, int type, int32_t r) except -1:
    """Pick every usable leaf of a type under a row that is open. Returns how many there were."""
    cdef int64_t got = 0
    cdef uint64_t bits
    r = s.rows[r].first
    while r != NONE:
        if s.rows[r].flags & (FOREIGN | LINK):
            pass
        elif s.rows[r].type == type:
            if bits := usable_vertices(s, r):
                add_pick(s, r, bits, flags=0)
                got += popcount(bits)
        elif s.rows[r].first != NONE and is_open(s, r):
            got += pick_all_leaves(s, type, r)
        r = s.rows[r].next
    return got


cdef int tie_runs(Search s, const Goal* goal) except -1:
    """Keep in a goal's stream the vertices that qualify, with each run of scores as a tie."""
    cdef Stream* stream = stream_of(s, goal)
    cdef Stream* runs = stream + 1
    cdef int32_t before = s.picks.used
    cdef Candidate candidate
    cdef Key previous = NO_KEY
    runs.used = 0
    while next_candidate(s, stream, &candidate):
        if (
            s.rows[candidate.row].flags & (PACKED | POOL)
            or try_vertex(s, goal, candidate.row, candidate.edge)
        ):
            unwind(s, before)
            join_run(&candidate.key, &previous)
            push_candidate(runs, &candidate)
    stream.heap, runs.heap = runs.heap, stream.heap
    stream.capacity, runs.capacity, stream.used = runs.capacity, stream.capacity, runs.used
    return 0


cdef int64_t pull(Search s, const Goal* goal, int64_t wanted) except -1:
    """Take up to `wanted` units from the goal's open stream. Returns how many it got."""
    cdef Stream* stream = stream_of(s, goal)
    cdef Candidate candidate
    cdef const Row* row
    cdef int64_t units, got = 0
    wanted = in_grains(goal, wanted)
    while got < wanted and next_candidate(s, stream, &candidate):
        row, units = &s.rows[candidate.row], units_to_cover(s, goal, candidate.row, wanted - got)
        if goal.has_rivals and is_picked_above(s, candidate.row):
            continue
        elif goal.fraction:
            units = try_device(s, goal, candidate.row, lowest(candidate.bits), candidate.edge)
            stream.score = plus(stream.score, units * by_policy(s, candidate.key.tertiary))
        elif row.flags & PACKED:
            units = pull_leaves(s, stream, &candidate, units)
        elif row.flags & POOL:
            units = pull_units(s, stream, &candidate, units)
        elif try_vertex(s, goal, candidate.row, candidate.edge):
            stream.score = plus(stream.score, score_of(s, candidate.row, 0))
            units = profile_of(s.graph, row).size
        else:
            continue
        got += grains_in(s, goal, candidate.row, units)
    return in_count(goal, got)


cdef bint is_picked_above(Search s, int32_t r) noexcept:
    """Whether the search has picked one of a row's ancestors."""
    r = s.rows[r].parent
    while r != NONE and not s.marks[r].taken:
        r = s.rows[r].parent
    return r != NONE


cdef inline int64_t pull_leaves(
    Search s, Stream* stream, Candidate* candidate, int64_t wanted
) except -1:
    """Take leaves from one row for as long as they are the best in the stream.

    The rest of the row goes back on the heap. Returns the units that were taken.
    """
    cdef const Row* row = &s.rows[candidate.row]
    cdef uint64_t chosen = 0, rest = candidate.bits & ~s.marks[candidate.row].taken
    cdef int64_t got = 0, size = profile_of(s.graph, row).size, count = 0, bit_sum = 0
    cdef int first_bit = lowest(candidate.bits)
    cdef int64_t base_score = score_of(s, candidate.row, first_bit) - first_bit  # that of bit 0
    cdef bint is_low = s.policy.order == LOW_ID, has_rival = False
    cdef int bit, run, low_bit
    if rest and stream.used:  # the next candidate is a rival if it is ahead of this row's worst
        bit = highest(rest) if is_low else lowest(rest)
        candidate.key.tertiary = by_policy(s, base_score + bit)
        has_rival = key_precedes(&stream.heap[0].key, &candidate.key)
    while rest:
        bit = lowest(rest) if is_low else highest(rest)
        if rest != candidate.bits and (got >= wanted or has_rival):
            candidate.key.tertiary = by_policy(s, base_score + bit)
            if got >= wanted or key_precedes(&stream.heap[0].key, &candidate.key):
                candidate.bits = rest
                push_candidate(stream, candidate)
                break
        run = 1 if has_rival or size != 1 else min(run_from(rest, bit, is_low), wanted - got)
        low_bit = bit if is_low else bit - run + 1
        chosen |= bit_at(run) - 1 << low_bit
        rest &= ~chosen
        count, got = count + run, got + run * size
        bit_sum += run * low_bit + (run * (run - 1) >> 1)
    stream.score = plus(stream.score, min(base_score, UNLIMITED // 128) * count + bit_sum)
    if chosen and stream.goal.mode != SHARED:
        add_pick(s, candidate.row, chosen, flags=0)
    return got


cdef inline int run_from(uint64_t bits, int bit, bint upwards) noexcept:
    """How many bits in a row are set, from one that is and going up or down. At most 63."""
    if upwards:
        return lowest(~(bits >> bit) | bit_at(63))
    return 63 - highest(~(bits << 63 - bit) | 1)


cdef int64_t pull_units(Search s, Stream* stream, Candidate* candidate, int64_t wanted) except -1:
    """Take up to `wanted` units from a pool, and put it back on the heap if it has more."""
    cdef int64_t spare = usable_units(s, candidate.row)
    if stream.goal.mode == SHARED:  # no pick records what other slots have counted on
        spare = max(0, spare - <int64_t>(candidate.bits - 1))
        candidate.bits += min(spare, wanted)
    if spare > wanted:
        push_candidate(stream, candidate)
    if spare:
        stream.score = plus(stream.score, score_of(s, candidate.row, 0))
        if stream.goal.mode != SHARED:
            add_pick(s, candidate.row, min(spare, wanted), flags=0)
    return min(spare, wanted)


cdef bint try_vertex(Search s, const Goal* goal, int32_t r, int32_t edge) except -1:
    """Meet one of a goal with a single vertex, if it qualifies.

    `edge` is the link that led to the vertex, or else its own row.
    """
    cdef Mode mode = mode_at(s, goal, r)
    cdef int32_t before = s.picks.used
    s.vertices_tried += 1
    if goal.fraction:
        return try_device(s, goal, r, 0, edge)
    if not (is_open(s, r) and suitable_vertices(s, goal, r, 1) and may_have(s, r, mode)):
        return False
    if mode == SHARED and not goal.width and has_fraction_in_view(s, r):
        return False  # it is open only for the sake of its pools
    if not meet_children(s, goal, r):
        return False
    if mode == ENTIRE:
        unwind_all_but_slots(s, before)  # all that is below comes with the vertex
        add_pick(s, r, bits=1, flags=flags_of_whole(s, goal, r))
    elif mode == HELD:
        add_pick(s, r, bits=1, flags=0)
    if edge != r and s.picks.used > before:
        add_pick(s, edge, bits=0, flags=0)
    return True


cdef bint try_device(Search s, const Goal* goal, int32_t r, int bit, int32_t edge) except -1:
    """As `try_vertex`, for a goal's fraction of one of a row's vertices."""
    if not (has_room_for(s, goal, r, bit) and meet_children(s, goal, r)):
        return False
    pick_fraction(s, r, bit, goal.fraction, with_pools=goal.width == 0)
    if edge != r:
        add_pick(s, edge, bits=0, flags=0)
    return True


cdef inline Mode mode_at(Search s, const Goal* goal, int32_t r) noexcept:
    """How much of a vertex a goal would hold, under the search's policy."""
    return ENTIRE if s.policy.whole_nodes and s.rows[r].flags & NODE else goal.mode


cdef inline int flags_of_whole(Search s, const Goal* goal, int32_t r) noexcept:
    """The flags for the pick of a vertex that a goal holds with all that is below it."""
    if goal.children_implicit and not (s.policy.whole_nodes and s.rows[r].flags & NODE):
        return WHOLE | CHILDREN_IMPLICIT
    return WHOLE


cdef int complete_picks(Search s, int32_t first) except -1:
    """Add what comes with the picks from `first` on.

    That is whole nodes if the policy says so, then the subtrees of WHOLE picks, and outside
    containment the links that lead to them.
    """
    cdef Picks* picks = &s.picks
    cdef int32_t i, node
    cdef int flags
    if s.policy.whole_nodes:
        for i in range(first, picks.used):
            if picks.at[i].row != NONE and s.rows[picks.at[i].row].flags & INNER:
                picks.at[i].flags &= ~CHILDREN_IMPLICIT
                node = enclosing(s.graph, picks.at[i].row, NODE)
                if picks.at[i].fraction:
                    cancel_pick(s, &picks.at[i])  # all of the device comes with the node
                if not s.marks[node].taken:
                    add_pick(s, node, bits=1, flags=WHOLE)
    for i in range(first, picks.used):
        if picks.at[i].row != NONE and picks.at[i].flags & WHOLE:
            flags = IMPLICIT if picks.at[i].flags & CHILDREN_IMPLICIT else 0
            pick_below(s, picks.at[i].row, flags)
    return pick_links(s) if s.subsystem != NULL else 0


cdef int pick_links(Search s) except -1:
    """Add the links that lead to the picks from the root of the search's subsystem."""
    cdef set reached = {WORLD, NONE}
    cdef int32_t i, r, edge
    for i in range(s.picks.used):
        r = s.picks.at[i].row
        while r not in reached:
            reached.add(r)
            ways = [way for way in (r, *s.graph.links.get(r, ())) if is_searched(s, way)]
            edge = ways[0] if ways else r
            if edge != r:
                add_pick(s, edge, bits=0, flags=0)
            r = s.rows[edge].parent
    return 0


cdef int pick_below(Search s, int32_t r, int flags) except -1:
    """Pick all that is under a row and is up, allowed and not yet picked."""
    cdef int32_t child, edge = s.rows[r].first
    cdef uint64_t bits
    cdef const Row* row
    while edge != NONE:
        child = followed(s.graph, edge)
        row = &s.rows[child]
        bits = row.present if s.view == IF_PERFECT else up_vertices(s.graph, row)
        if bits and is_searched(s, edge) and is_allowed(s, child):
            bits = (size_of(s.graph, child) if row.flags & POOL else bits) - s.marks[child].taken
            if bits:
                add_pick(s, child, bits, flags)
            if edge != child:
                add_pick(s, edge, bits=0, flags=flags)
            if row.first != NONE:
                pick_below(s, child, flags)
        edge = s.rows[edge].next
    return 0
