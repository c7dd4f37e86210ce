# Running an exact search, and turning the fit that it finds into picks.
#
# It has three outcomes: a fit; none, for certain; or no answer within the budget, which sets
# Search.is_unsure.

from libc.stdint cimport int32_t, int64_t, uint64_t

from collections import deque


cdef enum Outcome:
    NO_FIT, FOUND, UNSURE


cdef bint place_exactly(ExactSearch x, Want whole, numbers) except -1:
    """Find room for one of a Want for DOMAINS, and pick it. If there is none, nothing is picked."""
    return finish(x, whole, decide(x, whole), numbers)


cdef Outcome decide(ExactSearch x, Want whole) except? UNSURE:
    """Whether there is room for one of a Want for DOMAINS. It picks nothing."""
    cdef Search s = x.search
    cdef tuple demands = (new_demand(whole, 1),)
    cdef int64_t steps_before = x.steps
    s.minimum_counts, s.filter = True, None
    try:
        if x.verdicts is None or x.takes_links:
            start_afresh(x, takes_links=False)
        if settle(x, x.top, demands, (), level=0):
            return FOUND
        if not s.follows_links or has_too_little_in_all(s, whole):
            return NO_FIT
        start_afresh(x, takes_links=True)
        return UNSURE if settle(x, x.top, demands, (), level=0) else NO_FIT
    except OutOfSteps:
        return UNSURE
    finally:
        s.exact_steps += x.steps - steps_before


cdef bint has_too_little_in_all(Search s, Want whole) noexcept:
    """Whether the whole graph's tallies are too low, which no link can make up for."""
    cdef Need need
    for need in whole.summary.needs[:whole.summary.need_count]:
        if units_at(s.graph, WORLD, need.type, s.measure) < need.units:
            return True
    return False


cdef bint finish(ExactSearch x, Want whole, Outcome outcome, numbers) except -1:
    """Pick the fit that `decide` found, and say whether there was one.

    `numbers` gives the number of the member at each position.
    It is None unless the request is a gang or a group.
    """
    cdef Search s = x.search
    cdef int64_t budget = x.budget
    if outcome == FOUND:
        s.minimum_counts, s.filter = True, None
        x.budget = UNLIMITED  # all that is left to do is in proportion to the fit
        if settle(x, x.top, (new_demand(whole, 1, deque([(0, 1)])),), (), level=0):
            if pick_takings(x, numbers):
                return True
        x.budget, x.takings, x.slots = budget, [], []
        if x.limited_types and not x.tells_members_apart:
            x.tells_members_apart, x.verdicts = True, None
            return finish(x, whole, decide(x, whole), numbers)
    s.is_unsure |= outcome != NO_FIT
    return False


cdef bint pick_takings(ExactSearch x, numbers) except -1:
    """Pick what the search has noted, member by member. False if that is not all free.

    Through a second parent, one part of a fit can be in the way of another. And unless it
    tells members apart, the search may overlook a `max_per` below their nodes.
    """
    cdef Search s = x.search
    cdef dict by_owner = {}
    cdef int32_t i, first, before = s.picks.used, first_of_part = before
    cdef Plan member, previous, part = None
    for owner, *taking in x.takings:
        if owner is not None:
            by_owner.setdefault(owner, []).append(taking)
    for owner in sorted(by_owner):
        first, previous = s.picks.used, part
        part, member = plans_of_member(x.plan, 0 if numbers is None else numbers[owner])
        if part is not previous:
            cancel_placeholders(s, first_of_part)
            first_of_part = first
        for count, r, among, fraction, flags in by_owner[owner]:
            if not (
                pick_fractions(s, r, lowest(among), count, fraction, with_pools=flags == WHOLE)
                if fraction
                else pick_pieces(s, r, among, count, flags)
            ):
                unwind(s, before)
                return False
        use_constraint(s, member)
        complete_picks(s, first)
        s.filter = None
        if not admit_picks_from(s, member, first):
            unwind(s, before)
            return False
        if numbers is not None:
            for i in range(first, s.picks.used):
                s.picks.at[i].member = numbers[owner]
    for label, run_tasks, count in x.slots:
        add_slots(s, label, run_tasks, count)
    return True


cdef tuple plans_of_member(Plan plan, int64_t number):
    """The plan of the part that a member is in, and its own, which differs for a leader."""
    for part in plan.parts or ():
        if number <= members_of_plan(part):
            return plans_of_member(part, number)
        number -= members_of_plan(part)
    if number == 1 and plan.gang is not None and plan.gang.leader is not None:
        return plan, plan.gang.leader
    return plan, plan


cdef bint pick_fractions(
    Search s, int32_t r, int bit, int64_t count, int fraction, bint with_pools
) except -1:
    """Pick a fraction of one device so many times, if it can be had."""
    cdef int32_t rooms[64]
    if not (find_rooms(s, r, rooms) >> bit & 1 and is_reachable(s, r, WORLD)):
        return False
    if rooms[bit] < count * fraction:
        return False
    for _ in range(count):
        pick_fraction(s, r, bit, fraction, with_pools)
    return True


cdef bint pick_pieces(Search s, int32_t r, uint64_t among, int64_t count, int flags) except -1:
    """Pick so many of some vertices of a row, or of a pool's units, if they can be had."""
    cdef uint64_t bit, bits = 0, usable = usable_vertices(s, r) & among
    cdef int64_t pieces = usable_units(s, r) if s.rows[r].flags & POOL else popcount(usable)
    if pieces < count or not is_reachable(s, r, WORLD):
        return False
    if s.rows[r].flags & POOL:
        bits = count
    elif s.rows[r].flags & PACKED:
        for _ in range(count):
            bit = bit_at(best_bit(s, usable))
            bits, usable = bits | bit, usable ^ bit
    elif is_open(s, r) and is_vacant(s, r) and not (flags & WHOLE and s.marks[r].below):
        bits = 1
    else:
        return False
    add_pick(s, r, bits, flags)
    return True
