# Collecting a slot's offers from only those hosts that may win.
#
# Both ways of doing so leave some of the offers that `visit_hosts` would, in the same order, with
# all of the winners among them. They rely on the hosts that they pass over having no bearing on
# what the others offer: separate nodes, or hosts above the nodes that don't nest.

cimport cython
from libc.stdint cimport int32_t, int64_t

from heapq import heappush, heappushpop


@cython.final
@cython.internal
cdef class Ranking:
    """The best keys that have been offered for one slot. Only `Key.tertiary` differs among them."""

    cdef int64_t wanted
    cdef list leaders  # a heap of the best `wanted` keys, negated so that the worst is on top
    cdef int64_t cutoff  # the worst of those; NO_OFFER until there are enough
    cdef int32_t ranked  # the Search's offers have been counted up to here


cdef Ranking new_ranking(Search s, int64_t wanted):
    cdef Ranking ranking = Ranking.__new__(Ranking)
    ranking.wanted, ranking.leaders = wanted, []
    ranking.cutoff, ranking.ranked = NO_OFFER, s.offer_count
    return ranking


cdef int64_t rank_new_offers(Search s, Ranking ranking) except? -1:
    """Count the offers made since the last call. Returns the best of their keys, or NO_OFFER."""
    cdef int64_t key, best = NO_OFFER
    cdef int32_t i
    for i in range(ranking.ranked, s.offer_count):
        key = s.offers[i].key.tertiary
        best = min(best, key)
        if len(ranking.leaders) < ranking.wanted:
            heappush(ranking.leaders, -key)
        elif key < ranking.cutoff:
            heappushpop(ranking.leaders, -key)
        if len(ranking.leaders) == ranking.wanted:
            ranking.cutoff = -<int64_t>ranking.leaders[0]
    ranking.ranked = s.offer_count
    return best


cdef inline int collect_offers(Search s, const Goal* slot, int32_t scope, int64_t wanted) except -1:
    """Have the hosts in a scope offer slots, among which are the best `wanted`."""
    cdef const Goal* guide
    cdef int64_t floor
    if s.rows[scope].flags & (NODE | INNER) or not has_floors(s):
        return visit_hosts(s, slot, scope, wanted, NO_KEY)
    if slot.inner and not s.policy.by_node:
        floor = floor_of_hardware(s, slot, scope)
        return visit_best_nodes(s, slot, scope, new_ranking(s, wanted), floor)
    if (guide := guiding_member(s, slot, scope)) != NULL:
        return visit_best_hosts(s, slot, guide, scope, wanted)
    return visit_hosts(s, slot, scope, wanted, NO_KEY)


cdef int visit_best_nodes(
    Search s, const Goal* slot, int32_t r, Ranking ranking, int64_t floor
) except -1:
    """Take offers from the nodes under a row in graph order, until the cutoff is down to a floor.

    A later offer loses a tie, so a node is passed over unless it may beat the cutoff.
    """
    cdef int32_t child, edge = s.rows[r].first
    count_step(s)
    while edge != NONE and ranking.cutoff > floor:
        child, edge = child_through(s, edge), s.rows[edge].next
        if child == NONE or not may_host(slot, &s.rows[child]):
            continue
        if not (may_give(s, slot, child, s.measure) and is_open(s, child)):
            continue
        if not s.rows[child].flags & NODE:
            visit_best_nodes(s, slot, child, ranking, floor)
        elif may_beat(s, slot, child, ranking.cutoff):
            visit_hosts(s, slot, child, ranking.wanted, NO_KEY)
            rank_new_offers(s, ranking)
    return 0


cdef inline bint may_beat(Search s, const Goal* slot, int32_t node, int64_t cutoff) except -1:
    """False if a node can offer no slot with a key below the cutoff."""
    return cutoff == NO_OFFER or floor_of_hosts(s, slot, node, cutoff, when_idle=False) < cutoff


cdef const Goal* guiding_member(Search s, const Goal* slot, int32_t scope) noexcept:
    """A member whose index can lead to a slot's hosts, which is a node if one will do; or NULL.

    Its vertices are all at one depth outside the nodes, so no host lies under another.
    """
    cdef const Goal* guide = NULL
    cdef const Goal* member
    cdef Stream* stream = stream_of(s, slot)
    cdef int i
    for i in range(slot.width):
        member = &slot.children[i]
        if member.type == SLOT or s.graph.types[member.type].traits.depth == NONE:
            continue
        stream.goal, stream.type, stream.scope = member, member.type, scope
        if index_serves(s, stream):
            if s.graph.types[member.type].is_node:
                return member
            if guide == NULL:
                guide = member
    return guide


cdef int visit_best_hosts(
    Search s, const Goal* slot, const Goal* guide, int32_t scope, int64_t wanted
) except -1:
    """Take offers from the hosts of one member's vertices, best vertex first, until none can win.

    A host that has not been visited has no vertex for that member which is better than the next.
    """
    cdef Stream* stream = stream_of(s, slot)
    cdef Ranking ranking = new_ranking(s, wanted)
    cdef dict best_keys = {}  # each row that has been asked -> its best offer's key, or NO_OFFER
    cdef int32_t host, previous = NONE, first_pick = s.picks.used, first_offer = s.offer_count
    cdef int64_t rest = best_score_without(s, slot, guide)
    cdef int64_t unvisited = units_at(s.graph, scope, guide.type, TOTAL)
    cdef bint is_in_order = True
    cdef Candidate vertex
    open_stream(s, stream, guide, guide.type, scope)
    while unvisited and next_candidate(s, stream, &vertex):
        if ranking.cutoff != NO_OFFER:
            if s.policy.order == LAST_FIRST:
                break  # hosts are ranked in the very order that they are found in
            if by_policy(s, plus(rest, best_score_from(s, guide, vertex.row))) > ranking.cutoff:
                break
        if not may_serve(s, guide, vertex.row):
            continue
        skip_siblings(s, &stream.cursor, vertex.row)
        if (host := new_host_of(s, slot, vertex.row, scope, best_keys)) == NONE:
            continue
        unvisited -= units_at(s.graph, host, guide.type, TOTAL)
        if ranking.cutoff != NO_OFFER:
            if floor_by_guide(s, slot, host, guide, vertex.row) > ranking.cutoff:
                continue
        offer_slots(s, slot, host, wanted, NO_KEY)
        best_keys[host] = rank_new_offers(s, ranking)
        is_in_order &= previous == NONE or compare_rows(s.rows, previous, host) < 0
        previous = host
    if not is_in_order and s.offer_count > first_offer:
        unwind(s, first_pick)
        s.offer_count = first_offer
        offer_in_graph_order(s, slot, best_keys, ranking)
    return 0


cdef int64_t best_score_without(Search s, const Goal* slot, const Goal* guide) except -1:
    """The best that all but one of a slot's members could add to its score."""
    cdef int64_t score = 0
    cdef int i
    for i in range(slot.width):
        if &slot.children[i] != guide and s.policy.order != LAST_FIRST:
            score = plus(score, best_score_anywhere(s, &slot.children[i]))
    return score


cdef int64_t floor_by_guide(
    Search s, const Goal* slot, int32_t host, const Goal* guide, int32_t best_vertex
) except? -1:
    """A floor for the slots of a host above the nodes, given its best vertex for one member."""
    cdef int64_t best, score = best_score_from(s, guide, best_vertex)
    cdef int i
    for i in range(slot.width):
        if &slot.children[i] != guide:
            if (best := best_score_at(s, &slot.children[i], host, when_idle=False)) == NO_OFFER:
                return NO_OFFER
            score = plus(score, best)
    return by_policy(s, score)


cdef inline bint may_serve(Search s, const Goal* member, int32_t r) except -1:
    """False if a member can't have a vertex outside the nodes, whatever lies below it."""
    if s.rows[r].flags & POOL:
        return True
    return is_open(s, r) and may_have(s, r, mode_at(s, member, r))


cdef inline void skip_siblings(Search s, Cursor* cursor, int32_t r) noexcept:
    """Move a cursor past those of a row's siblings that come next in its block."""
    cdef const int32_t* entries = cursor.index.blocks[cursor.block].entries
    while cursor.pending and s.rows[entries[lowest(cursor.pending)]].parent == s.rows[r].parent:
        cursor.pending &= cursor.pending - 1


cdef int32_t new_host_of(
    Search s, const Goal* slot, int32_t r, int32_t scope, dict best_keys
) except -2:
    """The host above a row in a scope, or NONE if it has been asked already or is of no use.

    The rows on the way are entered in `best_keys`, so that each is looked at once.
    """
    while r != scope and s.rows[r].parent not in best_keys:
        r = s.rows[r].parent
        best_keys[r] = NO_OFFER
        if may_give(s, slot, r, s.measure) and is_host(s, slot, r):
            return r
    return NONE


cdef int offer_in_graph_order(
    Search s, const Goal* slot, dict best_keys, Ranking ranking
) except -1:
    """Have the hosts that may win make their offers again, in the order that settles ties."""
    cdef Selection hosts = new_selection()
    cdef int64_t key
    cdef Pick host
    for r, key in best_keys.items():
        if key != NO_OFFER and (key <= ranking.cutoff or s.policy.order == LAST_FIRST):
            append(&hosts.picks, pick_of(s.graph, r, 1))
    sort_picks(s.graph, &hosts.picks, by_graph_order)
    for host in hosts.picks.at[:hosts.picks.used]:
        offer_slots(s, slot, host.row, ranking.wanted, NO_KEY)
    return 0
