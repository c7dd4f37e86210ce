# Slots: finding their hosts, carving them, and keeping the best.
#
# Slots are ranked by what is in them, so every host in the scope makes its offers before any is
# kept. To stop early, `take` narrows the scope to one node at a time where the policy allows.

from libc.stdint cimport int32_t, int64_t


cdef enum:
    LONG_RUN = 1024  # slots from one host, where a policy ranks runs of them


cdef int by_offer_key(const void* a, const void* b) noexcept nogil:
    return -1 if key_precedes(&(<const Offer*>a).key, &(<const Offer*>b).key) else 1


cdef void sort_offers(Offer* offers, int32_t count, bint by_run) noexcept:
    cdef Key previous = NO_KEY
    cdef int32_t i
    sort_items(offers, count, sizeof(Offer), by_offer_key)
    if by_run:
        for i in range(count):
            join_run(&offers[i].key, &previous)
        sort_items(offers, count, sizeof(Offer), by_offer_key)


cdef inline int64_t take_slots(State g, Goal* slot, int32_t scope, int64_t wanted) except -1:
    cdef Search* search = &g.search
    cdef Stream* stream = stream_of(g, slot)
    cdef int32_t i, offers, first = search.offer_count
    cdef int64_t from_each = max(wanted, LONG_RUN) if ranks_by_run(g, slot) else wanted
    if slot.mixed:
        visit_mixed_hosts(g, slot, scope, from_each, NO_KEY)
    else:
        visit_hosts(g, slot, scope, from_each, NO_KEY)
    offers, search.offer_count = search.offer_count - first, first
    if offers > wanted:
        sort_offers(&search.offers[first], offers, ranks_by_run(g, slot))
        for i in range(first + wanted, first + offers):
            cancel_picks(g, search.offers[i].first, search.offers[i].last)
    for i in range(first, first + min(offers, wanted)):
        stream.score = plus(stream.score, search.offers[i].score)
    return min(offers, wanted)


cdef int visit_hosts(State g, Goal* slot, int32_t r, int64_t wanted, Key key) except -1:
    """Carve up to `wanted` slots from each host at or under a row."""
    cdef int32_t child, edge = g.rows[r].first, offers = g.search.offer_count
    count_step(g)
    if may_have_hosts_below(slot, &g.rows[r]):
        while edge != NONE:
            child = child_through(g, edge)
            if child != NONE and may_host(slot, &g.rows[child]):
                if may_give(g, slot, child, g.search.measure) and is_open(g, child):
                    visit_hosts(g, slot, child, wanted, key_within(g, child, key))
            edge = g.rows[edge].next
        if slot.inner and not g.rows[r].flags & (NODE | INNER):
            return 0
        if not has_every_member(g, slot, r):
            if g.search.offer_count > offers or slots_below(g, slot, r, 1):
                return 0
    return carve(g, slot, r, wanted, key)


cdef int carve(State g, Goal* slot, int32_t host, int64_t wanted, Key key) except -1:
    cdef const Goal* bound = first_bound_member(g, slot, host)
    cdef int64_t enough = g.search.offer_count + wanted
    cdef Stream* nodes
    cdef Candidate node
    g.search.sequence += 1
    key.own = -g.search.sequence
    if bound == NULL:
        cut_slots(g, slot, host, NONE, wanted, key)
    elif has_unbound_member(g, slot, host):
        nodes = open_nodes(g, slot, bound, host)
        while g.search.offer_count < enough and next_candidate(g, nodes, &node):
            wanted = enough - g.search.offer_count
            if is_open(g, node.row) and not cut_slots(g, slot, host, node.row, wanted, key):
                break
    return 0


cdef bint cut_slots(
    State g, Goal* slot, int32_t host, int32_t node, int64_t wanted, Key key
) except -1:
    """Offer slots whose bound members come from `node`. Returns False once the host is spent."""
    cdef int32_t before
    cdef int64_t made, score
    for made in range(wanted):
        before, score = g.search.picks.used, 0
        if node != NONE and not fill_members(g, slot, host, node, made == 0, &score):
            unwind(g, before)
            return True
        if not fill_members(g, slot, host, host, made == 0, &score):
            unwind(g, before)
            return False
        if g.search.policy.order != LAST_FIRST or g.rows[host].flags & (NODE | INNER):
            key.own = by_policy(g, score)
        add_offer(g, key, score, before)
    return True


cdef inline bint fill_members(
    State g, Goal* slot, int32_t host, int32_t scope, bint first, int64_t* score
) except -1:
    """Take one slot's share of the members that come from `scope`, the host or a node in it."""
    cdef Goal* member
    cdef Stream* stream
    cdef int64_t got
    cdef int i
    for i in range(slot.width):
        member = nth_child(g, slot, i)
        if is_bound(g, member, host) != (scope != host):
            continue
        stream = stream_of(g, member)
        if first and not settle_share(g, member, scope):
            return False
        stream.score = 0
        if member.type == SLOT:
            got = meet_up_to(g, member, scope, stream.share)
        else:
            got = pull(g, member, stream.share)
        if got < stream.share:
            return False
        score[0] = plus(score[0], stream.score)
    return True


cdef int64_t meet_up_to(State g, Goal* goal, int32_t scope, int64_t most) except -1:
    cdef int64_t cap = goal.cap
    goal.cap = most
    cdef int64_t got = meet(g, goal, scope)
    goal.cap = cap
    return got


cdef inline bint settle_share(State g, Goal* member, int32_t scope) except -1:
    """Decide what each slot gets of a member, and open its stream."""
    cdef Stream* stream = stream_of(g, member)
    cdef int32_t before = g.search.picks.used
    stream.share = member.low
    if member.low != member.cap:
        stream.share = meet(g, member, scope)
        unwind(g, before)
    if member.type != SLOT:
        open_stream(g, stream, member, member.type, scope)
    return stream.share > 0


cdef inline int add_offer(State g, Key key, int64_t score, int32_t first_pick) except -1:
    cdef Search* search = &g.search
    grow(&search.offers, &search.offer_room, search.offer_count + 1, sizeof(Offer))
    search.sequence += 1
    key.sequence = search.sequence
    search.offers[search.offer_count] = Offer(key, score, first_pick, search.picks.used)
    search.offer_count += 1
    return 0


cdef int64_t shrink_slots(State g, Goal* slot, int32_t scope) except -1:
    """Meet a slot whose members' ranges took too much, by capping each as high as still fits."""
    cdef int64_t got = 0
    cdef int i
    for i in range(slot.width):
        slot.children[i].cap = slot.children[i].low
    if has_enough(g, slot, scope):
        for i in range(slot.width):
            raise_cap(g, slot, &slot.children[i], scope)
        stream_of(g, slot).score = 0
        got = meet_as_capped(g, slot, scope)
    for i in range(slot.width):
        slot.children[i].cap = slot.children[i].high
    return got


cdef int raise_cap(State g, Goal* slot, Goal* member, int32_t scope) except -1:
    cdef int64_t fits = member.low, too_much = member.high + 1
    while too_much - fits > 1:
        member.cap = fits + min(fits, (too_much - fits) // 2)
        if has_enough(g, slot, scope):
            fits = member.cap
        else:
            too_much = member.cap
    member.cap = fits
    return 0


cdef bint has_enough(State g, Goal* goal, int32_t scope) except -1:
    cdef int32_t before = g.search.picks.used
    cdef bint enough = take(g, goal, scope, goal.low) >= goal.low
    unwind(g, before)
    return enough
