# Placing a gang: choosing its domains, sharing it out among them, and cutting its members.
#
# docs/reference/matching.md gives the rules. Sharing out works only on the figures that
# `count_room` left in the Search. Nothing is picked until `place_members` cuts the cells' shares.

from libc.stdint cimport int32_t, int64_t


cdef bint place_gang(Search s, Plan plan) except -1:
    """Pick a whole gang, or nothing. Each pick gets its member's number, from 1."""
    if goes_by_cost(s, plan.gang) and place_by_cost(s, plan) or place_by_room(s, plan):
        return True
    return may_have_missed_gang(s, plan, WORLD) and place_gang_exactly(s, plan)


cdef inline bint goes_by_cost(Search s, GangPlan gang) except -1:
    """Whether LeastFragmentation chooses a gang's nodes, as it does if any will do."""
    if s.policy.scoring != BY_FRAGMENTATION or s.view != AT_PRESENT:
        return False
    return gang.best_fit and not gang.slices and NODE_TYPE in gang.homes


cdef bint place_by_cost(Search s, Plan plan) except -1:
    """Pick a whole gang, or nothing, filling first the nodes where one member costs the least."""
    cdef int32_t before = s.picks.used, leaders = plan.gang.leader is not None
    if not leaders or fill_cheapest_nodes(s, plan.gang.leader, first=1, last=1):
        if fill_cheapest_nodes(s, plan, first=1 + leaders, last=leaders + plan.gang.count):
            return True
    unwind(s, before)
    return False


cdef bint fill_cheapest_nodes(Search s, Plan member, int32_t first, int32_t last) except -1:
    """Pick the members with a range of numbers, or as many of them as there is room for."""
    cdef Candidate node
    use_constraint(s, member)
    cdef Stream* nodes = open_nodes(s, member.goals, member.goals.children, WORLD)
    while first <= last and next_candidate(s, nodes, &node):
        while first <= last and place_member(s, member, node.row, first):
            first += 1
    return first > last


cdef bint place_by_room(Search s, Plan plan, int32_t top=WORLD) except -1:
    """Pick a whole gang at or under a row, going by the room that its domains are counted to have.

    It picks nothing if it fails. A preference must not decide whether it fits, so if that made the
    cells smaller, it is tried again without.
    """
    cdef DomainTree t = domain_tree_of(s.graph, plan.gang, plan.gang.prefer, plan.gang.slices)
    if place_in_tree(s, plan, t, top):
        return True
    return t.cuts_finer and place_in_tree(s, plan, widest_domain_tree(s.graph, plan.gang), top)


cdef bint place_in_tree(Search s, Plan plan, DomainTree t, int32_t top) except -1:
    """Pick a whole gang at or under a row, or nothing, on the domains of one tree."""
    cdef GangPlan gang = plan.gang
    cdef bint leads = gang.leader is not None
    cdef int32_t best = choose_domain(s, plan, t, top, gang.count, leads)
    if best == NONE:
        return False
    if s.policy.scoring == BY_RANK_SCORE:
        return place_members(s, plan, t, share_by_score(s, plan, t, top, best), numbers=None)
    return place_members(s, plan, t, share_by_room(s, plan, t, best), numbers=None)


cdef int32_t choose_domain(
    Search s, Plan plan, DomainTree t, int32_t top, int64_t count, bint leads
) except -2:
    """Count the room at and under a row. Returns the best domain for some members, or NONE."""
    cdef DomainRank best = NO_DOMAIN
    cdef int32_t i, d
    if top != WORLD:
        if (d := domain_of_row(s.graph, t, top)) == NONE:
            return NONE
        count_room(s, plan, t, 0 if may_keep_counts(s, plan) and not leads else d, leads)
        return best_under(s, t, d, count, leads, best).domain
    if not s.regions.used or s.policy.scoring == BY_RANK_SCORE:
        if not (may_keep_counts(s, plan) or has_units_for_gang(s, plan, t, count)):
            return NONE
        count_room(s, plan, t, 0, leads)
        return tightest_domain(s, t, count, leads)
    for i in range(s.regions.used):
        if (d := domain_of_row(s.graph, t, s.regions.at[i])) != NONE:
            count_room(s, plan, t, d, leads)
            best = best_under(s, t, d, count, leads, best)
    return best.domain


cdef bint has_units_for_gang(Search s, Plan plan, DomainTree t, int64_t count) noexcept:
    """False if the tallies show that no region has all that some members would hold."""
    cdef Goal total
    cdef Need need
    cdef int32_t d = 0
    total.need_count = 0
    for need in plan.goals.needs[:plan.goals.need_count if count else 0]:
        add_need(&total, need.type, times(need.units, count))
    while d < t.used:
        if not may_give(s, &total, t.domains[d].row, s.measure):
            d = t.domains[d].end
        elif t.domains[d].flags & REGION:
            return True
        else:
            d += 1
    return False


cdef Shares share_by_room(Search s, Plan plan, DomainTree t, int32_t best):
    """The cells' shares, in graph order, of a whole gang in the domain that is best for it."""
    cdef GangPlan gang = plan.gang
    cdef bint leads = gang.leader is not None
    cdef Shares pool, shares = one_share(best, gang.count, leads)
    if gang.best_fit:
        pool = pool_children(s, t, pool_children(s, t, shares, leads), leads)
        while not t.layers and is_pooling(t, pool):
            pool = pool_children(s, t, pool, leads)
        best = tightest_among(s, t, pool, gang.count, leads, in_plain_order=False)
        if best == NONE:
            shares = fill_domains(s, t, pool, gang.count, leads, gang, by_led=True)
        else:
            shares = one_share(best, gang.count, leads)
    return share_out(s, t, shares, gang.count, leads, gang)


cdef int32_t tightest_domain(Search s, DomainTree t, int64_t count, bint leads) noexcept:
    """The domain to put a whole gang in, or NONE.

    Of those with enough room, it is the tightest of the fewest steps above the preferred type, or
    else the tightest region.
    """
    return best_under(s, t, 0, count, leads, NO_DOMAIN).domain


cdef DomainRank best_under(
    Search s, DomainTree t, int32_t top, int64_t count, bint leads, DomainRank best
) noexcept:
    """The first, for a whole gang, of `best` and the domains at or under `top` that have room."""
    cdef const RoomSummary* summary
    cdef int32_t found, d = top
    cdef int nearest = FAR if t.prefer == NONE else 0
    while d < t.domains[top].end:
        summary, found = &s.counts.summaries[d], d
        if not has_room(s, t, d, count, leads) or summary.most < count:
            d = t.domains[d].end
            continue
        if count and not leads and room_of(s, t, summary.tightest) >= count:
            found, d = summary.tightest, t.domains[d].end
        else:
            d += 1
        if may_take_all(t, found) and ranks_before(rank_for_all(s, t, found, leads), best):
            best = rank_for_all(s, t, found, leads)
            if best.distance == nearest and best.spare == count == best.members_that_fit:
                break  # nothing can be tighter
    return best


cdef int32_t tightest_among(
    Search s, DomainTree t, Shares pool, int64_t count, bint leads, bint in_plain_order
) noexcept:
    """The domain in a pool with the least room that is enough, or NONE.

    With `in_plain_order`, ties go as they would with no leader.
    """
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
    """Whether any of these domains has its children filled together with its neighbours'."""
    cdef int32_t i
    for i in range(shares.used):
        if t.domains[shares.at[i].domain].flags & FILLED_TOGETHER:
            return True
    return False


cdef int add_children(Search s, DomainTree t, int32_t d, Shares pool, bint leads) except -1:
    """Add to a pool the children of a domain that have room for a member, or for the leader."""
    cdef int32_t child = d + 1
    while child < t.domains[d].end:
        if s.rooms[child].inside or leads and leader_fits(s, child):
            pool.add(Share(domain=child, members=0, has_leader=False))
        child = t.domains[child].end
    return 0


cdef Shares pool_children(Search s, DomainTree t, Shares shares, bint leads):
    """The pool one level down: each domain that is FILLED_TOGETHER gives way to its children."""
    cdef Shares pool = new_shares()
    cdef int32_t i, d
    for i in range(shares.used):
        d = shares.at[i].domain
        if t.domains[d].flags & FILLED_TOGETHER:
            add_children(s, t, d, pool, leads)
        else:
            pool.add(Share(domain=d, members=0, has_leader=False))
    return pool


cdef Shares share_out(
    Search s, DomainTree t, Shares shares, int64_t count, bint leads, GangPlan gang
):
    """Pass the shares of some domains down, level by level. Returns the cells', in graph order."""
    cdef Shares cells = new_shares()
    cdef int32_t i, r
    while is_pooling(t, shares):
        r = t.domains[shares.at[0].domain].row
        at_top = gang.within == NONE and (r == WORLD or s.rows[r].parent == WORLD)
        pool = pool_children(s, t, shares, leads)
        shares = fill_domains(s, t, pool, count, leads, gang, by_led=at_top)
    for i in range(shares.used):
        share_among_cells(s, t, shares.at[i], gang, cells)
    cells.sort()
    return cells


cdef int share_among_cells(
    Search s, DomainTree t, Share share, GangPlan gang, Shares cells
) except -1:
    """Divide one domain's share among the cells under it, and add theirs to `cells`."""
    if t.domains[share.domain].flags & CELL:
        return cells.add(share)
    cdef Shares children = new_shares()
    cdef int32_t i
    add_children(s, t, share.domain, children, share.has_leader)
    children = fill_domains(s, t, children, share.members, share.has_leader, gang, by_led=False)
    for i in range(children.used):
        share_among_cells(s, t, children.at[i], gang, cells)
    return 0


cdef inline DomainRank filling_order(
    Search s, DomainTree t, int32_t d, GangPlan gang, bint leads
) noexcept:
    """The rank in which domains are filled.

    The roomiest comes first, unless the gang takes the smallest gaps or the domain is inside a
    slice's. Then the smallest does.
    """
    cdef DomainRank rank = tightness(s, t, d, leads)
    if not t.domains[d].flags & ABOVE_SLICES:
        rank.members_that_fit = 0
    elif not gang.best_fit:
        rank.members_that_fit = -rank.members_that_fit
    return rank


cdef Shares fill_domains(
    Search s, DomainTree t, Shares pool, int64_t count, bint leads, GangPlan gang, bint by_led
):
    """Share `count` members, and the leader if `leads`, among a pool that has room for them.

    With `by_led`, the leader's domain is chosen by the room that it would have left, and not by the
    room that it has now.
    """
    cdef Shares shares = new_shares()
    cdef Stream* heap = &s.streams[0]  # borrowed from goal 0; a candidate's `row` is a domain
    cdef DomainRank rank
    cdef int64_t members
    cdef Candidate candidate
    cdef int32_t i, d, with_leader = NONE
    if leads:
        with_leader = leaders_domain(s, t, pool, count, gang, by_led)
        members = min(count, in_slices(t, with_leader, s.rooms_with_leader[with_leader].inside))
        shares.add(Share(domain=with_leader, members=members, has_leader=True))
        count -= members
    heap.used = 0
    for i in range(pool.used if count else 0):
        d = pool.at[i].domain
        # A domain with no room is kept too, as the leader may move to its children.
        if d != with_leader and (room_of(s, t, d) or leads):
            rank = filling_order(s, t, d, gang, leads=False)
            candidate = Candidate(key=rank_key(rank), bits=0, row=d, edge=d)
            push_candidate(heap, &candidate)
    while count and heap.used:
        pop_candidate(heap, &candidate)
        d = candidate.row
        if room_of(s, t, d) >= count:
            d = tightest_left(s, t, heap, d, count)
        members = min(count, room_of(s, t, d))
        shares.add(Share(domain=d, members=members, has_leader=False))
        count -= members
    return shares


cdef int32_t tightest_left(
    Search s, DomainTree t, const Stream* heap, int32_t d, int64_t count
) noexcept:
    """Of `d` and the domains in the heap, the tightest that has room for the rest of the gang."""
    cdef DomainRank rank, best = tightness(s, t, d, leads=False)
    cdef int32_t i
    for i in range(heap.used):
        rank = tightness(s, t, heap.heap[i].row, leads=False)
        if rank.members_that_fit >= count and ranks_before(rank, best):
            best = rank
    return best.domain


cdef int32_t leaders_domain(
    Search s, DomainTree t, Shares pool, int64_t count, GangPlan gang, bint by_led
) noexcept:
    """The domain in a pool that gets the leader.

    It is the first in filling order that can spare the room. If that one could take all the members
    too, it is the tightest that could.
    """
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
    if gang.best_fit or not has_room(s, t, first.domain, count, leads=True):
        return first.domain
    d = tightest_among(s, t, pool, count, leads=True, in_plain_order=not by_led)
    rank, first = tightness(s, t, d, leads=True), tightness(s, t, first.domain, leads=True)
    return d if rank.members_that_fit < first.members_that_fit else first.domain


cdef bint place_members(Search s, Plan plan, DomainTree t, Shares cells, list numbers) except -1:
    """Cut each cell's share, or else pick nothing and return False.

    The members get `numbers`, where 0 means that one is skipped. If that is None, they are numbered
    in order, after the leader.
    """
    cdef int32_t i, row, number, before = s.picks.used, placed = 0
    cdef int64_t _
    cdef int first_number = 1 + (plan.gang.leader is not None)
    for i in range(cells.used):
        row = t.domains[cells.at[i].domain].row
        if cells.at[i].has_leader and not place_member(s, plan.gang.leader, row, number=1):
            unwind(s, before)
            return False
        for _ in range(cells.at[i].members):
            number = first_number + placed if numbers is None else <int32_t>numbers[placed]
            if number and not place_member(s, plan, row, number):
                unwind(s, before)
                return False
            placed += 1
    return True


cdef inline bint place_member(Search s, Plan plan, int32_t cell, int32_t number) except -1:
    """Cut one member, or the leader, from a cell, and put its number on its picks."""
    cdef int32_t i, before = s.picks.used
    if not cut_member(s, plan, cell):
        return False
    for i in range(before, s.picks.used):
        s.picks.at[i].member = number
    return True
