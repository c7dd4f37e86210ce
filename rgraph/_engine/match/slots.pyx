# Slots: finding their hosts, carving them, and keeping the best.
#
# Slots are ranked by what is in them, so the hosts in the scope make their offers before any is
# kept. An offer is a slot whose members have been picked, and those that lose give their picks
# back. To stop early, `take` narrows the scope to one node at a time where the policy allows, and
# best_offers.pyx leaves out the hosts that can't win.
#
# The Search's offers are a stack: a slot inside another uses the top, and pops it when done.

from libc.stdint cimport INT64_MIN, int32_t, int64_t


cdef enum:
    LONG_RUN = 1024  # slots from one host, where a policy ranks runs of them


cdef int by_offer_key(const void* a, const void* b) noexcept nogil:
    return -1 if key_precedes(&(<const Offer*>a).key, &(<const Offer*>b).key) else 1


cdef void sort_offers(Offer* offers, int32_t count, bint by_run) noexcept:
    """Put the best offers first. With `by_run`, those with consecutive scores tie."""
    cdef Key previous = NO_KEY
    cdef int32_t i
    sort_items(offers, count, sizeof(Offer), by_offer_key)
    if by_run:
        for i in range(count):
            join_run(&offers[i].key, &previous)
        sort_items(offers, count, sizeof(Offer), by_offer_key)


cdef inline int64_t take_slots(Search s, const Goal* slot, int32_t scope, int64_t wanted) except -1:
    """Pick the best `wanted` slots in a scope, or as many as there are. Returns how many."""
    cdef Stream* stream = stream_of(s, slot)
    cdef int32_t i, offers, first = s.offer_count
    cdef int64_t from_each = max(wanted, LONG_RUN) if ranks_by_run(s, slot) else wanted
    if slot.mixed:
        visit_mixed_hosts(s, slot, scope, from_each, NO_KEY)
    else:
        collect_offers(s, slot, scope, from_each)
    offers, s.offer_count = s.offer_count - first, first
    if offers > wanted:
        sort_offers(&s.offers[first], offers, by_run=ranks_by_run(s, slot))
        for i in range(first + wanted, first + offers):
            cancel_picks(s, s.offers[i].first, s.offers[i].last)
    for i in range(first, first + min(offers, wanted)):
        stream.score = plus(stream.score, s.offers[i].score)
    return min(offers, wanted)


cdef int visit_hosts(Search s, const Goal* slot, int32_t r, int64_t wanted, Key key) except -1:
    """Carve up to `wanted` slots from each host at or under a row."""
    cdef int32_t child, edge = s.rows[r].first, offers_before = s.offer_count
    count_step(s)
    if may_have_hosts_below(slot, &s.rows[r]) and not hosts_alone(s, slot, r):
        while edge != NONE:
            child = child_through(s, edge)
            if child != NONE and may_host(slot, &s.rows[child]):
                if may_give(s, slot, child, s.measure) and is_open(s, child):
                    visit_hosts(s, slot, child, wanted, key_within(s, child, key))
            edge = s.rows[edge].next
        if slot.inner and not s.rows[r].flags & (NODE | INNER):
            return 0
        if has_every_member(s, slot, r):
            pass
        elif slot.spills and s.rows[r].flags & (NODE | INNER):
            wanted -= s.offer_count - offers_before  # only what the hosts below couldn't give
        elif s.offer_count > offers_before or slots_below(s, slot, r, wanted=1):
            return 0
    return offer_slots(s, slot, r, wanted, key)


cdef int offer_slots(Search s, const Goal* slot, int32_t host, int64_t wanted, Key key) except -1:
    """Carve up to `wanted` slots from one host, trying its nodes in order if members need one."""
    cdef const Goal* from_node = first_member_from_node(s, slot, host)
    cdef int64_t enough = s.offer_count + wanted
    cdef Stream* nodes
    cdef Candidate node
    cdef int i
    for i in range(slot.width):
        stream_of(s, &slot.children[i]).is_drawn_on = False
    s.sequence += 1
    key.tertiary = -s.sequence
    if from_node == NULL:
        cut_slots(s, slot, host, NONE, wanted, key)
    elif has_member_from_host(s, slot, host):
        nodes = open_nodes(s, slot, from_node, host)
        while s.offer_count < enough and next_candidate(s, nodes, &node):
            wanted = enough - s.offer_count
            if is_open(s, node.row) and not cut_slots(s, slot, host, node.row, wanted, key):
                break
    return 0


cdef bint cut_slots(
    Search s, const Goal* slot, int32_t host, int32_t node, int64_t wanted, Key key
) except -1:
    """Offer up to `wanted` slots from a host. Returns False once the host itself runs short.

    The members that come from a node all come from `node`, which is NONE if there are none.
    """
    cdef int32_t before
    cdef int64_t made, score, least
    for made in range(wanted):
        before, score = s.picks.used, 0
        if node != NONE and not fill_members(s, slot, host, node, is_first=made == 0, score=&score):
            unwind(s, before)
            return True
        if not fill_members(s, slot, host, host, is_first=made == 0, score=&score):
            unwind(s, before)
            return False
        if s.policy.order != LAST_FIRST or s.rows[host].flags & (NODE | INNER):
            # A device is only the fuller if the earlier slots are kept.
            least = key.tertiary if s.has_fractions and made else INT64_MIN
            key.tertiary = max(least, by_policy(s, score))
        if slot.is_form:
            add_slots(s, slot.label, run_tasks=False, count=1)
        add_offer(s, key, score, before)
    return True


cdef inline bint fill_members(
    Search s, const Goal* slot, int32_t host, int32_t scope, bint is_first, int64_t* score
) except -1:
    """Pick one slot's share of the members that come from `scope`, the host or a node in it.

    The first slot from a scope settles the shares. What is picked adds to `score`, and on failure
    is left for the caller to unwind.
    """
    cdef const Goal* member
    cdef Stream* stream
    cdef int64_t got
    cdef bint carries_on
    cdef int i
    for i in range(slot.width):
        member = nth_child(s, slot, i)
        if comes_from_node(s, member, host) != (scope != host) or is_taken_on_trust(s, member):
            continue
        stream = stream_of(s, member)
        # Opening a shared member's stream again would offer the vertices that other slots have.
        carries_on = scope == host and member.type != SLOT and member.mode == SHARED
        if is_first and not (carries_on and stream.is_drawn_on or settle_share(s, member, scope)):
            return False
        stream.score = 0
        if member.type == SLOT:
            got = meet_up_to(s, member, scope, stream.share)
        else:
            if member.fraction and not is_first:  # this slot may share the last one's devices
                open_stream(s, stream, member, member.type, scope)
            got = pull(s, member, stream.share)
            if member.label:  # it stands for an inner slot
                add_slots(s, member.label, member.counted, got)
        if got < stream.share:
            return False
        score[0], stream.is_drawn_on = plus(score[0], stream.score), True
    return True


cdef int64_t meet_up_to(Search s, const Goal* goal, int32_t scope, int64_t most) except -1:
    """Meet a goal with its count capped at `most`. Returns the count, or 0."""
    cdef Stream* stream = stream_of(s, goal)
    cdef int64_t cap = stream.cap
    stream.cap = most
    cdef int64_t got = meet(s, goal, scope)
    stream.cap = cap
    return got


cdef inline bint settle_share(Search s, const Goal* member, int32_t scope) except -1:
    """Decide what each slot gets of a member, and open its stream. False if it can't be met."""
    cdef Stream* stream = stream_of(s, member)
    cdef int32_t before = s.picks.used
    stream.share = member.low
    if member.low != cap_of(s, member):
        stream.share = meet(s, member, scope)
        unwind(s, before)
    if member.type != SLOT:
        open_stream(s, stream, member, member.type, scope)
    return stream.share > 0


cdef inline int add_offer(Search s, Key key, int64_t score, int32_t first_pick) except -1:
    """Record the picks from `first_pick` on as one slot on offer."""
    if s.offer_count == MAX_PICKS:
        return refuse_pieces()
    grow(&s.offers, &s.offer_capacity, s.offer_count + 1, sizeof(Offer))
    s.sequence += 1
    key.sequence = s.sequence
    s.offers[s.offer_count] = Offer(key=key, score=score, first=first_pick, last=s.picks.used)
    s.offer_count += 1
    return 0


cdef int64_t shrink_slots(Search s, const Goal* slot, int32_t scope) except -1:
    """Meet a slot whose members' ranges took too much, by capping each as high as still fits."""
    cdef int64_t got = 0
    cdef int i
    for i in range(slot.width):
        stream_of(s, &slot.children[i]).cap = slot.children[i].low
    if has_enough(s, slot, scope):
        for i in range(slot.width):
            raise_cap(s, slot, &slot.children[i], scope)
        stream_of(s, slot).score = 0
        got = meet_as_capped(s, slot, scope)
    for i in range(slot.width):
        stream_of(s, &slot.children[i]).cap = 0
    return got


cdef int raise_cap(Search s, const Goal* slot, const Goal* member, int32_t scope) except -1:
    """Raise one member's cap to the highest value that still leaves enough slots.

    The cap at most doubles at each try, since a range with no maximum ends at 2**62.
    """
    cdef Stream* stream = stream_of(s, member)
    cdef int64_t fits = member.low, too_much = member.high + 1
    while too_much - fits > 1:
        stream.cap = fits + min(fits, (too_much - fits) // 2)
        if has_enough(s, slot, scope):
            fits = stream.cap
        else:
            too_much = stream.cap
    stream.cap = fits
    return 0


cdef bint has_enough(Search s, const Goal* goal, int32_t scope) except -1:
    """Whether a scope can give a goal's lowest count. Leaves no picks."""
    cdef int32_t before = s.picks.used
    cdef bint enough = take(s, goal, scope, goal.low) >= goal.low
    unwind(s, before)
    return enough
