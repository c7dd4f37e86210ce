# Floors: the best key that a slot could be offered with, found without cutting it.
#
# They serve the policies that rank slots by the sum of their members' ids. Like any key, a floor is
# lower for the better, so under `high` it is minus a score. It may be too low but never too high.

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint64_t

cdef int64_t NO_OFFER = INT64_MAX  # as a key or a floor: worse than that of any offer
cdef int64_t NO_FLOOR = INT64_MIN


cdef struct Sizes:
    # The least and the most, in grains, that one of some vertices may give towards a goal.
    int64_t least, most


cdef inline bint has_floors(Search s) noexcept:
    """Whether a slot's rank follows from the ids of all its members, which lie under its host."""
    return s.policy.scoring == BY_ID and not (s.follows_links or s.masked or s.has_fractions)


cdef int64_t floor_of_hardware(Search s, const Goal* slot, int32_t scope) except? -1:
    """A floor for the slots of all the nodes, from one idle node of each hardware.

    It is NO_FLOOR if the scope has so few nodes, or they are so unlike, that it is no help.
    """
    cdef dict samples = sample_nodes(s.graph)
    cdef int64_t floor = NO_OFFER
    if s.has_requirements:  # properties, which decide a slot's hosts, are no part of the hardware
        return NO_FLOOR
    if len(samples) > min(units_at(s.graph, scope, NODE_TYPE, TOTAL), <int64_t>MAX_SAMPLES):
        return NO_FLOOR
    for node in samples.values():
        floor = floor_of_hosts(s, slot, node, floor, when_idle=True)
    return floor


cdef int64_t floor_of_hosts(
    Search s, const Goal* slot, int32_t r, int64_t cutoff, bint when_idle
) except? -1:
    """A floor for the slots of the hosts at or under a row of a node, or `cutoff` if that is lower.

    It counts what the search can still use, or with `when_idle` all that exists.
    """
    cdef int32_t child = s.rows[r].first
    if not may_give(s, slot, r, TOTAL if when_idle else s.measure):
        return cutoff
    cdef int64_t floor = floor_of_host(s, slot, r, when_idle)
    if floor >= cutoff:
        return cutoff  # a host below has only some of the same vertices to choose from
    if not may_have_hosts_below(slot, &s.rows[r]) or hosts_above_others(s, slot, r):
        return floor
    if not slots_below(s, slot, r, wanted=1):
        return floor
    while child != NONE and cutoff > floor:
        if may_host(slot, &s.rows[child]):
            cutoff = floor_of_hosts(s, slot, child, cutoff, when_idle)
        child = s.rows[child].next
    return cutoff


cdef int64_t floor_of_host(Search s, const Goal* slot, int32_t host, bint when_idle) except? -1:
    """The key of a slot whose members each had the best ids under a row, or NO_OFFER."""
    cdef int64_t best, score = 0
    cdef int i
    for i in range(slot.width):
        if (best := best_score_at(s, &slot.children[i], host, when_idle)) == NO_OFFER:
            return NO_OFFER
        score = plus(score, best)
    return by_policy(s, score)


cdef int64_t best_score_at(Search s, const Goal* member, int32_t host, bint when_idle) except -1:
    """The best score that a host could give one member, or NO_OFFER if it has nothing for it."""
    if member.type == SLOT or member.may_be_inner and not s.rows[host].flags & (NODE | INNER):
        return best_unknown_score(s)
    cdef Sizes sizes = line_up(s, member, host, when_idle)
    if not sizes.most:
        return NO_OFFER
    return sum_of_best(s, stream_of(s, member), best_count(s, member, sizes))


cdef inline int64_t best_unknown_score(Search s) noexcept:
    """A score that no member can better."""
    return 0 if s.policy.order == LOW_ID else UNLIMITED


cdef inline int64_t best_count(Search s, const Goal* member, Sizes sizes) noexcept:
    """The number of vertices that would give a member its best score.

    Each adds to the score, so that is as few as could cover it under `low`, and else as many.
    """
    if s.policy.order == LOW_ID:
        return divided_up(in_grains(member, member.low), sizes.most)
    return divided_up(in_grains(member, cap_of(s, member)), sizes.least)


cdef Sizes line_up(Search s, const Goal* member, int32_t host, bint when_idle) except *:
    """Fill a member's heap with the rows of its type under a host, by id alone.

    From a host above the nodes, it doesn't look inside them.
    """
    cdef Stream* stream = stream_of(s, member)
    cdef Candidate candidate = Candidate(key=NO_KEY, bits=0, row=NONE, edge=NONE)
    cdef Sizes sizes = Sizes(least=UNLIMITED, most=0)
    cdef const Row* row
    cdef int32_t r, later = walk(s.graph, host, host)
    stream.used = 0
    while later != NONE:
        r, row = later, &s.rows[later]
        later = skip(s.graph, r, host) if row.flags & NODE else walk(s.graph, r, host)
        if row.type != member.type or not profile_of(s.graph, row).size:
            continue
        candidate.row = r
        candidate.bits = row.present if when_idle or row.flags & POOL else usable_vertices(s, r)
        if candidate.bits:
            candidate.key.tertiary = by_policy(s, row.id + best_bit(s, candidate.bits))
            push_candidate(stream, &candidate)
            sizes.most = max(sizes.most, grains_in(s, member, r, profile_of(s.graph, row).size))
            sizes.least = min(
                sizes.least, grains_in(s, member, r, 1 if row.flags & POOL else size_of(s.graph, r))
            )
    return sizes


cdef int64_t sum_of_best(Search s, Stream* stream, int64_t count) except -1:
    """Add up the scores of the best `count` vertices on a heap from `line_up`, or of all."""
    cdef Candidate candidate
    cdef int64_t score, total = 0
    cdef uint64_t rest
    cdef int bit
    while count and stream.used:
        pop_candidate(stream, &candidate)
        rest = candidate.bits
        while count and rest:
            bit = best_bit(s, rest)
            candidate.key.tertiary = by_policy(s, s.rows[candidate.row].id + bit)
            if stream.used and stream.heap[0].key.tertiary < candidate.key.tertiary:
                candidate.bits = rest
                push_candidate(stream, &candidate)
                break
            score = score_of(s, candidate.row, bit)
            if s.policy.order == LOW_ID:
                score = min(score, UNLIMITED // 128)  # `pull_leaves` may count no more than this
            total, count, rest = plus(total, score), count - 1, rest ^ bit_at(bit)
    return total


cdef inline int64_t best_score_from(Search s, const Goal* member, int32_t r) except -1:
    """The best score of a member outside the nodes, if no vertex has a better id than this row."""
    cdef const TypeTable* table = &s.graph.types[member.type]
    cdef int64_t count = member.low if s.policy.order == LOW_ID else cap_of(s, member)
    if table.pooled or member.grains_per_unit:
        if s.policy.order == LOW_ID:
            count = 1
        elif member.grains_per_unit:
            count = table.outer
    return times(min(count, table.outer), score_of(s, r, 0))


cdef int64_t best_score_anywhere(Search s, const Goal* member) except -1:
    """The best score that a member of a slot above the nodes could have, at any host."""
    cdef State g = s.graph
    if member.type == SLOT or member.may_be_inner or not g.types[member.type].outer:
        return best_unknown_score(s)
    cdef TypeTable* table = &g.types[NODE_TYPE if g.types[member.type].is_node else member.type]
    cdef const Index* index = index_of(g, table, s.policy.order)
    return best_score_from(s, member, first_row_under(index, index.root, 0))
