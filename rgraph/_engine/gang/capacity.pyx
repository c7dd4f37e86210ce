# How many of a gang's members each domain has room for, in the search's view. `count_room` leaves
# that in the Search's `rooms` and `rooms_with_leader`, and no picks.
#
# Where each member fits in a node, the domain tree keeps the counts for each kind of member, and
# counts again only where something has changed. Each count holds for a range of windows.
#
# Here and in the rest of this folder, `leads` says that the leader must be placed as well.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset


cdef enum:
    NO_LEADER = -MAX_ROOM  # in place of the room that the leader leaves, where it doesn't fit
    KEPT_ROOMS = 1 << 20  # about how many one domain tree keeps, over all kinds of member
    LEAST_KEPT = 8  # RoomCounts, however large the tree
    MOST_KEPT = 256  # and however small


cdef struct Counting:
    # What stays the same through one call of `count_room`.
    Divisors divisors
    bint is_kept  # the counts that still hold can stay
    double booked_before  # a count holds only if the bookings that it met start before this
    Precedent idle  # the room of an idle node


cdef inline int64_t room_of(Search s, DomainTree t, int32_t d) noexcept:
    """The members that a domain has room for, in whole slices and with no leader in it."""
    return in_slices(t, d, s.rooms[d].inside)


cdef inline const Room* counts_of(Search s, int32_t d, bint leads) noexcept:
    """A domain's room as last counted: with `leads`, what is left once the leader is in it."""
    return &s.rooms_with_leader[d] if leads else &s.rooms[d]


cdef inline bint leader_fits(Search s, int32_t d) noexcept:
    return s.rooms_with_leader[d].inside != NO_LEADER


cdef inline bint has_room(Search s, DomainTree t, int32_t d, int64_t count, bint leads) noexcept:
    """Whether a domain can take `count` members in whole slices, and the leader if `leads`."""
    if leads and not leader_fits(s, d):
        return False
    return in_slices(t, d, counts_of(s, d, leads).inside) >= count


cdef int count_room(Search s, Plan plan, DomainTree t, int32_t d, bint leads) except -1:
    """Count the room in a domain and all under it. With `leads`, also what the leader leaves."""
    cdef int32_t r = t.domains[d].row
    cdef Counting counting
    counting.idle.hardware = 0
    use_constraint(s, plan)
    cdef bint is_reached = r == WORLD or is_reachable(s, r, WORLD)
    cdef double next_booking = s.next_booking
    counting.divisors, counting.is_kept = divisors_for(s, plan), d == 0 and may_keep_counts(s, plan)
    cdef RoomCounts counts = kept_counts(s, plan, t) if counting.is_kept else s.fresh_counts
    # As the clock moves on, a job that overruns may come to meet a booking of the same pool.
    counting.booked_before = s.window.end if counts.clock == s.graph.clock else 0
    counts.clock, counts.end = s.graph.clock, s.window.end
    grow(&counts.rooms, &counts.room_capacity, t.used, sizeof(Room))
    grow_zeroed(&counts.summaries, &counts.summary_capacity, t.used, sizeof(RoomSummary))
    s.counts, s.rooms = counts, counts.rooms
    if not still_holds(s, &counting, d):
        count_members(s, plan, t, d, is_reached, &counting)
    s.next_booking = min(next_booking, counts.summaries[d].until)
    if leads:
        grow(&s.rooms_with_leader, &s.leader_capacity, t.used, sizeof(Room))
        count_leader(s, plan, t, d, is_reached)
    s.costs = None  # or the choice of devices would depend on whether the counts had been kept
    return 0


cdef bint may_keep_counts(Search s, Plan plan) except -1:
    """Whether a gang's room, where nothing is picked, depends only on its kind and the view."""
    if s.masked or s.is_limited or s.ignores_constraints or s.shortlist != NULL:
        return False
    if s.picks.used and plan.max_per is not None:
        return False
    if s.view == AT_PRESENT:
        if s.reads_holds != (s.graph.bookings > 0):
            return False
    elif s.view not in (IF_IDLE, IF_PERFECT):
        return False
    if NODE_TYPE not in plan.gang.homes or plan.follows_links:
        return False
    # What the matcher cuts from a node may depend on the order, so that is kept for only one.
    return plan.gang.countable or s.policy.order == LOW_ID and s.policy.scoring == BY_ID


cdef RoomCounts kept_counts(Search s, Plan plan, DomainTree t):
    """A tree's counts for a kind of member, with the domains that have changed marked as stale."""
    key = kind_of_goal(plan.goals), plan.schema, plan.filter, s.view, s.policy.whole_nodes
    # Unless it is division, room for more than the gang is estimated, and not always the same way.
    key += plan.max_per, None if plan.gang.countable else (plan.gang.count, s.reads_holds)
    cdef RoomCounts counts = t.kept_counts.pop(key, None) or RoomCounts.__new__(RoomCounts)
    cdef Unseen unseen = catch_up(s.graph, &counts.seen)
    cdef int64_t number
    cdef int32_t r
    if len(t.kept_counts) >= min(max(KEPT_ROOMS // t.used, <int>LEAST_KEPT), <int>MOST_KEPT):
        del t.kept_counts[next(iter(t.kept_counts))]
    t.kept_counts[key], counts.plan = counts, plan
    if unseen.is_lost:
        counts.summary_capacity = 0
    for number in range(unseen.first, unseen.end):
        forget_count(t, counts, domain_of_row(s.graph, t, changed_row(s.graph, number)))
    for r in counts.picked.at[:0 if unseen.is_lost else counts.picked.used]:
        forget_count(t, counts, domain_of_row(s.graph, t, r))
    list_picked_rows(s, &counts.picked)
    for r in counts.picked.at[:0 if unseen.is_lost else counts.picked.used]:
        forget_count(t, counts, domain_of_row(s.graph, t, r))
    return counts


cdef int list_picked_rows(Search s, RowList* rows) except -1:
    """Replace a list with the nodes, and the rows outside them, that the search has picks in."""
    cdef int32_t i, r
    rows.used = 0
    for i in range(s.picks.used):
        r = s.picks.at[i].row
        if r != NONE:
            r = enclosing(s.graph, r, NODE) if s.rows[r].flags & INNER else r
            if not rows.used or rows.at[rows.used - 1] != r:
                append_row(rows, r)
    return 0


cdef inline void forget_count(DomainTree t, RoomCounts counts, int32_t d) noexcept:
    """Mark a domain, which may be NONE, as stale, with all those under it and above it."""
    if d != NONE:
        memset(&counts.summaries[d], 0, (t.domains[d].end - d) * sizeof(RoomSummary))
    while d != NONE:
        counts.summaries[d].until, d = 0, t.domains[d].parent


cdef inline bint still_holds(Search s, const Counting* counting, int32_t d) noexcept:
    """Whether a domain's last count holds for the search's window."""
    cdef const RoomSummary* summary = &s.counts.summaries[d]
    if not counting.is_kept:
        return False
    return summary.last_booking < counting.booked_before and s.window.end <= summary.until


cdef inline bint is_worth_entering(Search s, Plan plan, int32_t r) except -1:
    """Switch to a plan's constraint, and say whether a row may give one member of that plan."""
    use_constraint(s, plan)
    return r == WORLD or may_give(s, plan.goals, r, s.measure) and is_open(s, r)


cdef int count_members(
    Search s, Plan plan, DomainTree t, int32_t d, bint is_reached, Counting* counting
) except -1:
    """Fill in the rooms and summaries of a domain and all under it.

    `is_reached` says that the vertices above it are open. If they are not, it has no room.
    """
    cdef const Domain* domain = &t.domains[d]
    cdef Room* rooms = s.rooms
    cdef RoomSummary* summaries = s.counts.summaries
    cdef Room total = Room(inside=0, loose=0)
    cdef int32_t child = d + 1
    if domain.flags & CELL:
        return count_cell(s, plan, t, d, is_reached, counting)
    s.last_booking, s.next_booking = NEVER, INFINITY
    is_reached = is_reached and is_worth_entering(s, plan, domain.row)
    summaries[d] = RoomSummary(
        last_booking=s.last_booking, until=s.next_booking, most=0, tightest=NONE
    )
    if not is_reached:
        memset(&rooms[d], 0, (domain.end - d) * sizeof(Room))
        memset(&summaries[child], 0, (domain.end - child) * sizeof(RoomSummary))
        return 0
    while child < domain.end:
        if still_holds(s, counting, child):
            pass
        elif t.domains[child].flags & CELL:
            count_cell(s, plan, t, child, is_reached, counting)
        else:
            count_members(s, plan, t, child, is_reached, counting)
        total.inside += room_of(s, t, child)
        total.loose += rooms[child].loose
        summaries[d].last_booking = max(summaries[d].last_booking, summaries[child].last_booking)
        summaries[d].until = min(summaries[d].until, summaries[child].until)
        if summaries[child].most:
            add_takers(s, t, d, summaries[child].tightest, summaries[child].most)
        child = t.domains[child].end
    if plan.max_per is not None:
        total.inside = min(total.inside, members_admitted(s, plan, domain.row))
        total.loose = min(total.loose, members_admitted(s, plan, domain.row))
    if not domain.flags & FILLED_TOGETHER:
        total.loose = total.inside
    rooms[d] = total
    if may_take_all(t, d) and room_of(s, t, d):
        add_takers(s, t, d, d, room_of(s, t, d))
    return 0


cdef inline int count_cell(
    Search s, Plan plan, DomainTree t, int32_t d, bint is_reached, Counting* counting
) except -1:
    """As `count_members`, for a domain that is a cell."""
    cdef int64_t room = 0
    s.last_booking, s.next_booking = NEVER, INFINITY
    if is_reached and t.domains[d].flags & (IN_REGION | UNSLICEABLE) == IN_REGION:
        room = members_in_cell(s, plan, &t.domains[d], counting)
    s.rooms[d] = Room(inside=room, loose=room)
    s.counts.summaries[d] = RoomSummary(
        last_booking=s.last_booking,
        until=s.next_booking,
        most=room_of(s, t, d) if may_take_all(t, d) else 0,
        tightest=d,
    )
    return 0


cdef inline int64_t members_in_cell(
    Search s, Plan plan, const Domain* cell, Counting* counting
) except -1:
    if not cell.flags & PLAIN_NODE:
        return members_in(s, plan, cell.row)
    if s.shortlist != NULL and is_off_shortlist(s, cell.row):
        return 0
    if plan.max_per is not None:
        return members_in(s, plan, cell.row)
    if not cell.flags & counting.divisors.unless:
        return divide_node(s, cell, &counting.divisors)
    if s.view not in (IF_IDLE, IF_PERFECT) or not is_as_built(s, cell.row):
        return members_in(s, plan, cell.row)
    if not has_precedent(s.graph, &counting.idle, cell.row):
        counting.idle.answer = members_in(s, plan, cell.row)
    return counting.idle.answer


cdef inline bint may_take_all(DomainTree t, int32_t d) noexcept:
    """Whether a domain is a region, or is in one and has the preferred type at or under it."""
    cdef const Domain* domain = &t.domains[d]
    return domain.flags & REGION or domain.flags & IN_REGION and domain.steps < FAR


cdef inline DomainRank tightness(Search s, DomainTree t, int32_t d, bint leads) noexcept:
    """The rank that puts the domain with the least room first."""
    cdef const Room* room = counts_of(s, d, leads)
    return DomainRank(
        distance=0, members_that_fit=in_slices(t, d, room.inside), spare=room.loose, domain=d
    )


cdef inline DomainRank rank_for_all(Search s, DomainTree t, int32_t d, bint leads) noexcept:
    """A domain's rank for a whole gang: by its steps above the preferred type, then `tightness`."""
    cdef DomainRank rank = tightness(s, t, d, leads)
    rank.distance = t.domains[d].steps
    return rank


cdef void add_takers(Search s, DomainTree t, int32_t d, int32_t tightest, int64_t most) noexcept:
    """Add to a domain's summary some that may take a whole gang: their first, and most room."""
    cdef RoomSummary* summary = &s.counts.summaries[d]
    if not summary.most or ranks_before(
        rank_for_all(s, t, tightest, leads=False), rank_for_all(s, t, summary.tightest, leads=False)
    ):
        summary.tightest = tightest
    summary.most = max(summary.most, most)


cdef int count_leader(Search s, Plan plan, DomainTree t, int32_t d, bint is_reached) except -1:
    """Fill in `s.rooms_with_leader` for a domain and all under it, after `count_members`.

    A domain loses as little room to the leader as any of its children does.
    """
    cdef const Domain* domain = &t.domains[d]
    cdef const Room* rooms = s.rooms
    cdef Room* led = s.rooms_with_leader
    cdef Room loss = Room(inside=UNLIMITED, loose=UNLIMITED)
    cdef int32_t child = d + 1, before = s.picks.used
    cdef int64_t unlimited = rooms[d].inside if domain.flags & CELL else 0  # as if by no `max_per`
    is_reached = is_reached and is_worth_entering(s, plan.gang.leader, domain.row)
    if domain.flags & CELL and is_reached and cut_member(s, plan.gang.leader, domain.row):
        use_constraint(s, plan)
        loss.inside = rooms[d].inside - members_in(s, plan, domain.row) if rooms[d].inside else 0
        unwind(s, before)
    while child < domain.end:
        count_leader(s, plan, t, child, is_reached)
        unlimited += room_of(s, t, child)
        if leader_fits(s, child):
            loss.inside = min(loss.inside, cost_of_leader(s, t, child))
            loss.loose = min(loss.loose, rooms[child].loose - led[child].loose)
        child = t.domains[child].end
    led[d].inside = NO_LEADER
    if loss.inside != UNLIMITED:
        led[d].inside = led[d].loose = unlimited - max(loss.inside, 0)
        if domain.flags & FILLED_TOGETHER:
            led[d].loose = rooms[d].loose - loss.loose
        if plan.max_per is not None:
            led[d].inside = min(led[d].inside, members_admitted(s, plan, domain.row) - 1)
            led[d].loose = max(led[d].inside, min(led[d].loose, rooms[d].loose - 1))
    return 0


cdef inline int64_t cost_of_leader(Search s, DomainTree t, int32_t d) noexcept:
    """The room, in whole slices, that a domain loses by taking the leader, who must fit there."""
    return room_of(s, t, d) - in_slices(t, d, s.rooms_with_leader[d].inside)
