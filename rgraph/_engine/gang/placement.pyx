# Placing a gang: choosing its domains, sharing it out among them, and cutting its members.
#
# docs/reference/matching.md gives the rules. A list of shares is a Selection whose picks name a
# domain in `row` and a number of members in `bits`. The one that also gets the leader has `member`
# set.

from libc.stdint cimport int32_t, int64_t


cdef bint seat_gang(State g, Plan plan) except -1:
    """Each pick gets its member's number, from 1."""
    cdef Territory t = territory_of(g, plan.gang, plan.gang.prefer, plan.gang.slices)
    if place_gang(g, plan, t):
        return True
    return t.cuts_finer and place_gang(g, plan, widest_territory(g, plan.gang))


cdef bint place_gang(State g, Plan plan, Territory t) except -1:
    cdef Formation gang = plan.gang
    cdef bint leads = gang.leader is not None
    cdef Selection shares, pool
    survey(g, plan, t, 0, leads)
    cdef int32_t best = tightest_domain(t, gang.count, leads)
    if best == NONE:
        return False
    shares = one_share(best, gang.count, leads)
    if gang.mops_up:
        pool = pool_children(t, pool_children(t, shares))
        while not t.layers and is_pooling(t, pool):
            pool = pool_children(t, pool)
        best = tightest_among(t, pool, gang.count, leads, False)
        if best == NONE:
            shares = fill(g, t, pool, gang.count, leads, gang, True)
        else:
            shares = one_share(best, gang.count, leads)
    return seat_members(g, plan, t, share_out(g, t, shares, gang.count, leads, gang), None)


cdef Selection one_share(int32_t d, int64_t count, bint leads):
    cdef Selection shares = new_selection()
    add_share(shares, d, count, leads)
    return shares


cdef inline int add_share(Selection shares, int32_t d, int64_t count, bint leads) except -1:
    return append(&shares.picks, Pick(count, d, 0, 0, leads))


cdef inline Key tightness(Territory t, int32_t d, bint leads) noexcept:
    cdef const Room* room = counts_of(t, d, leads)
    return Key(0, in_slices(t, d, room.inside), room.loose, d)


cdef int32_t tightest_domain(Territory t, int64_t count, bint leads) noexcept:
    """Of those with room, the fewest steps above the preferred type; or else a region."""
    cdef Key key, least = NO_KEY
    cdef int32_t d = 0, best = NONE
    while d < t.used:
        if not has_room(t, d, count, leads):
            d = t.domains[d].end
            continue
        if t.domains[d].flags & REGION or t.domains[d].flags & INSIDE and t.domains[d].steps < FAR:
            key = tightness(t, d, leads)
            key.node_first = t.domains[d].steps
            if best == NONE or key_precedes(&key, &least):
                best, least = d, key
        d += 1
    return best


cdef int32_t tightest_among(
    Territory t, Selection pool, int64_t count, bint leads, bint in_plain_order
) noexcept:
    cdef Key key, least = NO_KEY
    cdef int32_t i, d, best = NONE
    for i in range(pool.picks.used):
        d = pool.picks.at[i].row
        if has_room(t, d, count, leads):
            key = tightness(t, d, leads)
            if in_plain_order:
                key.node_first, key.own = key.node_second, t.domains[d].room.loose
                key.node_second = -room_of(t, d) if t.domains[d].flags & BROAD else 0
            if best == NONE or key_precedes(&key, &least):
                best, least = d, key
    return best


cdef bint is_pooling(Territory t, Selection shares) noexcept:
    cdef int32_t i
    for i in range(shares.picks.used):
        if t.domains[shares.picks.at[i].row].flags & POOLED:
            return True
    return False


cdef int add_children(Territory t, int32_t d, Selection pool) except -1:
    """Those that have any room."""
    cdef int32_t child = d + 1
    while child < t.domains[d].end:
        if t.domains[child].room.inside or t.domains[child].flags & LEADS:
            add_share(pool, child, 0, False)
        child = t.domains[child].end
    return 0


cdef Selection pool_children(Territory t, Selection shares):
    cdef Selection pool = new_selection()
    cdef int32_t i, d
    for i in range(shares.picks.used):
        d = shares.picks.at[i].row
        if t.domains[d].flags & POOLED:
            add_children(t, d, pool)
        else:
            add_share(pool, d, 0, False)
    return pool


cdef Selection share_out(
    State g, Territory t, Selection shares, int64_t count, bint leads, Formation gang
):
    """From the shares of some domains to those of cells, in graph order."""
    cdef Selection cells = new_selection()
    cdef int32_t i, r
    while is_pooling(t, shares):
        r = t.domains[shares.picks.at[0].row].row
        at_top = gang.within == NONE and (r == WORLD or g.rows[r].parent == WORLD)
        shares = fill(g, t, pool_children(t, shares), count, leads, gang, at_top)
    for i in range(shares.picks.used):
        hand_on(g, t, shares.picks.at[i], gang, cells)
    sort_items(cells.picks.at, cells.picks.used, sizeof(Pick), by_domain)
    return cells


cdef int by_domain(const void* a, const void* b) noexcept nogil:
    return (<const Pick*>a).row - (<const Pick*>b).row


cdef int hand_on(State g, Territory t, Pick share, Formation gang, Selection cells) except -1:
    if t.domains[share.row].flags & CELL:
        return append(&cells.picks, share)
    cdef Selection children = new_selection()
    cdef int32_t i
    add_children(t, share.row, children)
    children = fill(g, t, children, share.bits, share.member, gang, False)
    for i in range(children.picks.used):
        hand_on(g, t, children.picks.at[i], gang, cells)
    return 0


cdef inline Key filling_order(Territory t, int32_t d, Formation gang, bint led) noexcept:
    cdef Key key = tightness(t, d, led)
    if not t.domains[d].flags & BROAD:
        key.node_second = 0
    elif not gang.mops_up:
        key.node_second = -key.node_second
    return key


cdef Selection fill(
    State g, Territory t, Selection pool, int64_t count, bint leads, Formation gang, bint by_led
):
    """Share members among domains that have room for them. `by_led` is for the leader's place."""
    cdef Selection shares = new_selection()
    cdef Stream* heap = &g.search.streams[0]
    cdef Candidate next
    cdef int32_t i, d, host = NONE
    if leads:
        host = leaders_domain(t, pool, count, gang, by_led)
        add_share(shares, host, min(count, in_slices(t, host, t.led[host].inside)), True)
        count -= shares.picks.at[0].bits
    heap.used = 0
    for i in range(pool.picks.used if count else 0):
        d = pool.picks.at[i].row
        if d != host and (room_of(t, d) or leads):  # the leader may move to its children
            next = Candidate(filling_order(t, d, gang, False), 0, d, d)
            push_candidate(heap, &next)
    while count and heap.used:
        pop_candidate(heap, &next)
        d = next.row if room_of(t, next.row) < count else tightest_left(t, heap, next.row, count)
        add_share(shares, d, min(count, room_of(t, d)), False)
        count -= min(count, room_of(t, d))
    return shares


cdef int32_t tightest_left(Territory t, const Stream* heap, int32_t best, int64_t count) noexcept:
    cdef Key key, least = tightness(t, best, False)
    cdef int32_t i
    for i in range(heap.used):
        key = tightness(t, heap.heap[i].row, False)
        if key.node_second >= count and key_precedes(&key, &least):
            best, least = heap.heap[i].row, key
    return best


cdef int32_t leaders_domain(
    Territory t, Selection pool, int64_t count, Formation gang, bint by_led
) noexcept:
    """The first that can spare the room. If it could take everything, the tightest that could."""
    cdef Key key, least = NO_KEY
    cdef int64_t spare = -count
    cdef int32_t i, d, first = NONE
    for i in range(pool.picks.used):
        spare += room_of(t, pool.picks.at[i].row)
    for i in range(pool.picks.used):
        d = pool.picks.at[i].row
        if t.domains[d].flags & LEADS and cost_of_leader(t, d) <= spare:
            key = filling_order(t, d, gang, by_led)
            if first == NONE or key_precedes(&key, &least):
                first, least = d, key
    if gang.mops_up or not has_room(t, first, count, True):
        return first
    d = tightest_among(t, pool, count, True, not by_led)
    return d if tightness(t, d, True).node_second < tightness(t, first, True).node_second else first


cdef bint seat_members(State g, Plan plan, Territory t, Selection cells, list numbers) except -1:
    """Cut each cell's share. The members get these numbers, or else the next after the leader's."""
    cdef int32_t i, row, number, before = g.search.picks.used, seated = 0
    cdef int64_t _
    cdef int first = 1 + (plan.gang.leader is not None)
    for i in range(cells.picks.used):
        row = t.domains[cells.picks.at[i].row].row
        if cells.picks.at[i].member and not seat(g, plan.gang.leader, row, 1):
            unwind(g, before)
            return False
        for _ in range(<int64_t>cells.picks.at[i].bits):
            number = first + seated if numbers is None else <int32_t>numbers[seated]
            if number and not seat(g, plan, row, number):
                unwind(g, before)
                return False
            seated += 1
    return True


cdef inline bint seat(State g, Plan plan, int32_t cell, int32_t number) except -1:
    cdef int32_t i, before = g.search.picks.used
    if not cut_member(g, plan, cell):
        return False
    for i in range(before, g.search.picks.used):
        g.search.picks.at[i].member = number
    return True
