# Placing a gang: choosing its domains, sharing it out among them, and cutting its members.
#
# docs/reference/matching.md gives the rules.

from libc.stdint cimport int32_t, int64_t


cdef bint place_gang(Search s, Plan plan) except -1:
    """Each pick gets its member's number, from 1."""
    cdef DomainTree t = domain_tree_of(s.graph, plan.gang, plan.gang.prefer, plan.gang.slices)
    if place_in_tree(s, plan, t):
        return True
    return t.cuts_finer and place_in_tree(s, plan, widest_domain_tree(s.graph, plan.gang))


cdef bint place_in_tree(Search s, Plan plan, DomainTree t) except -1:
    cdef GangPlan gang = plan.gang
    cdef bint leads = gang.leader is not None
    cdef Shares shares, pool
    count_room(s, plan, t, 0, leads)
    cdef int32_t best = tightest_domain(s, t, gang.count, leads)
    if best == NONE:
        return False
    shares = one_share(best, gang.count, leads)
    if gang.best_fit:
        pool = pool_children(s, t, pool_children(s, t, shares, leads), leads)
        while not t.layers and is_pooling(t, pool):
            pool = pool_children(s, t, pool, leads)
        best = tightest_among(s, t, pool, gang.count, leads, False)
        if best == NONE:
            shares = fill(s, t, pool, gang.count, leads, gang, True)
        else:
            shares = one_share(best, gang.count, leads)
    return place_members(s, plan, t, share_out(s, t, shares, gang.count, leads, gang), None)


cdef inline DomainRank tightness(Search s, DomainTree t, int32_t d, bint leads) noexcept:
    cdef const Room* room = counts_of(s, d, leads)
    return DomainRank(
        distance=0, members_that_fit=in_slices(t, d, room.inside), spare=room.loose, domain=d
    )


cdef int32_t tightest_domain(Search s, DomainTree t, int64_t count, bint leads) noexcept:
    """Of those with room, the fewest steps above the preferred type; or else a region."""
    cdef DomainRank rank, best = NO_DOMAIN
    cdef int32_t d = 0
    while d < t.used:
        if not has_room(s, t, d, count, leads):
            d = t.domains[d].end
            continue
        if t.domains[d].flags & REGION or t.domains[d].flags & IN_REGION and t.domains[d].steps < FAR:
            rank = tightness(s, t, d, leads)
            rank.distance = t.domains[d].steps
            if ranks_before(rank, best):
                best = rank
        d += 1
    return best.domain


cdef int32_t tightest_among(
    Search s, DomainTree t, Shares pool, int64_t count, bint leads, bint in_plain_order
) noexcept:
    """The tightest with room. With `in_plain_order`, ties go as they would with no leader."""
    cdef DomainRank rank, best = NO_DOMAIN
    cdef int32_t i, d
    for i in range(pool.used):
        d = pool.at[i].domain
        if has_room(s, t, d, count, leads):
            rank = tightness(s, t, d, leads)
            if in_plain_order:
                rank = DomainRank(
                    distance=rank.members_that_fit,
                    members_that_fit=-room_of(s, t, d) if t.domains[d].flags & ABOVE_SLICES else 0,
                    spare=s.rooms[d].loose,
                    domain=d,
                )
            if ranks_before(rank, best):
                best = rank
    return best.domain


cdef bint is_pooling(DomainTree t, Shares shares) noexcept:
    cdef int32_t i
    for i in range(shares.used):
        if t.domains[shares.at[i].domain].flags & FILLED_TOGETHER:
            return True
    return False


cdef int add_children(Search s, DomainTree t, int32_t d, Shares pool, bint leads) except -1:
    """Those that have any room."""
    cdef int32_t child = d + 1
    while child < t.domains[d].end:
        if s.rooms[child].inside or leads and leader_fits(s, child):
            pool.add(Share(child, 0, False))
        child = t.domains[child].end
    return 0


cdef Shares pool_children(Search s, DomainTree t, Shares shares, bint leads):
    cdef Shares pool = new_shares()
    cdef int32_t i, d
    for i in range(shares.used):
        d = shares.at[i].domain
        if t.domains[d].flags & FILLED_TOGETHER:
            add_children(s, t, d, pool, leads)
        else:
            pool.add(Share(d, 0, False))
    return pool


cdef Shares share_out(
    Search s, DomainTree t, Shares shares, int64_t count, bint leads, GangPlan gang
):
    """From the shares of some domains to those of cells, in graph order."""
    cdef Shares cells = new_shares()
    cdef int32_t i, r
    while is_pooling(t, shares):
        r = t.domains[shares.at[0].domain].row
        at_top = gang.within == NONE and (r == WORLD or s.rows[r].parent == WORLD)
        shares = fill(s, t, pool_children(s, t, shares, leads), count, leads, gang, at_top)
    for i in range(shares.used):
        share_among_cells(s, t, shares.at[i], gang, cells)
    cells.sort()
    return cells


cdef int share_among_cells(Search s, DomainTree t, Share share, GangPlan gang, Shares cells) except -1:
    if t.domains[share.domain].flags & CELL:
        return cells.add(share)
    cdef Shares children = new_shares()
    cdef int32_t i
    add_children(s, t, share.domain, children, share.has_leader)
    children = fill(s, t, children, share.members, share.has_leader, gang, False)
    for i in range(children.used):
        share_among_cells(s, t, children.at[i], gang, cells)
    return 0


cdef inline DomainRank filling_order(
    Search s, DomainTree t, int32_t d, GangPlan gang, bint led
) noexcept:
    """The roomiest comes first, unless the gang takes the smallest gaps."""
    cdef DomainRank rank = tightness(s, t, d, led)
    if not t.domains[d].flags & ABOVE_SLICES:
        rank.members_that_fit = 0
    elif not gang.best_fit:
        rank.members_that_fit = -rank.members_that_fit
    return rank


cdef Shares fill(
    Search s, DomainTree t, Shares pool, int64_t count, bint leads, GangPlan gang, bint by_led
):
    """Share members among domains that have room for them. `by_led` is for the leader's place."""
    cdef Shares shares = new_shares()
    cdef Stream* heap = &s.streams[0]
    cdef Candidate next
    cdef int32_t i, d, host = NONE
    if leads:
        host = leaders_domain(s, t, pool, count, gang, by_led)
        shares.add(Share(host, min(count, in_slices(t, host, s.led[host].inside)), True))
        count -= shares.at[0].members
    heap.used = 0
    for i in range(pool.used if count else 0):
        d = pool.at[i].domain
        if d != host and (room_of(s, t, d) or leads):  # the leader may move to its children
            next = Candidate(rank_key(filling_order(s, t, d, gang, False)), 0, d, d)
            push_candidate(heap, &next)
    while count and heap.used:
        pop_candidate(heap, &next)
        d = next.row if room_of(s, t, next.row) < count else tightest_left(s, t, heap, next.row, count)
        shares.add(Share(d, min(count, room_of(s, t, d)), False))
        count -= min(count, room_of(s, t, d))
    return shares


cdef int32_t tightest_left(
    Search s, DomainTree t, const Stream* heap, int32_t d, int64_t count
) noexcept:
    """Of `d` and the domains in the heap, the tightest that has room for the rest of the gang."""
    cdef DomainRank rank, best = tightness(s, t, d, False)
    cdef int32_t i
    for i in range(heap.used):
        rank = tightness(s, t, heap.heap[i].row, False)
        if rank.members_that_fit >= count and ranks_before(rank, best):
            best = rank
    return best.domain


cdef int32_t leaders_domain(
    Search s, DomainTree t, Shares pool, int64_t count, GangPlan gang, bint by_led
) noexcept:
    """The first that can spare the room. If it could take everything, the tightest that could."""
    cdef DomainRank rank, first = NO_DOMAIN
    cdef int64_t spare = -count
    cdef int32_t i, d
    for i in range(pool.used):
        spare += room_of(s, t, pool.at[i].domain)
    for i in range(pool.used):
        d = pool.at[i].domain
        if leader_fits(s, d) and cost_of_leader(s, t, d) <= spare:
            rank = filling_order(s, t, d, gang, by_led)
            if ranks_before(rank, first):
                first = rank
    if gang.best_fit or not has_room(s, t, first.domain, count, True):
        return first.domain
    d = tightest_among(s, t, pool, count, True, not by_led)
    rank, first = tightness(s, t, d, True), tightness(s, t, first.domain, True)
    return d if rank.members_that_fit < first.members_that_fit else first.domain


cdef bint place_members(Search s, Plan plan, DomainTree t, Shares cells, list numbers) except -1:
    """Cut each cell's share. The members get these numbers, or else the next after the leader's."""
    cdef int32_t i, row, number, before = s.picks.used, placed = 0
    cdef int64_t _
    cdef int first = 1 + (plan.gang.leader is not None)
    for i in range(cells.used):
        row = t.domains[cells.at[i].domain].row
        if cells.at[i].has_leader and not place_member(s, plan.gang.leader, row, 1):
            unwind(s, before)
            return False
        for _ in range(cells.at[i].members):
            number = first + placed if numbers is None else <int32_t>numbers[placed]
            if number and not place_member(s, plan, row, number):
                unwind(s, before)
                return False
            placed += 1
    return True


cdef inline bint place_member(Search s, Plan plan, int32_t cell, int32_t number) except -1:
    cdef int32_t i, before = s.picks.used
    if not cut_member(s, plan, cell):
        return False
    for i in range(before, s.picks.used):
        s.picks.at[i].member = number
    return True
