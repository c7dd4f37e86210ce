# Fractions of devices, as a search sees them. store/devices.pyx says what a device is.
#
# A device's room is the part of it that the view offers for the whole window, less what the search
# has picked. As with any row, bookings of its ancestors are for the caller to check.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    ID_BITS = 32  # of a fraction's score; the rest are for the device's room


cdef uint64_t find_rooms(Search s, int32_t r, int32_t* rooms) except? 0:
    """Find the room in each of a row's vertices. Returns those whose entries it has filled in."""
    cdef const Row* row = &s.rows[r]
    cdef const SharingMark* sharing = sharing_of(s, r)
    cdef uint64_t vertices = row.present if s.view == IF_PERFECT else up_vertices(s.graph, row)
    cdef uint64_t rest
    if not is_device(s.graph, r) or s.view == AT_PRESENT and row.flags & ANCESTOR_HELD:
        return 0
    if s.follows_links and has_held_second_parent(s, r):
        return 0
    vertices &= ~wholly_taken(s, r)
    if obeys_limits(s):
        vertices &= inside_limits(s, r)
    if s.masked:
        vertices = find_masked_rooms(s, r, rooms)
    elif s.reads_holds:
        find_rooms_in_window(s, r, vertices, rooms)
    elif s.view == AT_PRESENT:
        find_unheld_rooms(s.graph, r, vertices, rooms)
    else:
        fill_rooms(rooms, vertices)
    if s.graph.debts and s.view not in (IF_IDLE, IF_PERFECT) and has_debt(s, r):
        vertices = left_by_debt(s, r, vertices, rooms)
    rest = 0 if sharing == NULL else vertices & sharing.partly_taken
    while rest:
        rooms[lowest(rest)] -= sharing.fractions[lowest(rest)]
        rest &= rest - 1
    return vertices


cdef uint64_t left_by_debt(Search s, int32_t r, uint64_t vertices, const int32_t* rooms) noexcept:
    """Those of some devices that may be shared although their node has a debt of their type.

    The debt is waiting for them to be idle. The view IF_RELEASED has it take nothing more, so it
    offers those that would be.
    """
    cdef uint64_t rest = vertices
    if s.view != IF_RELEASED or is_owed(s, r) or s.rows[r].first != NONE and not is_vacant(s, r):
        return 0
    while rest:
        if rooms[lowest(rest)] < ONE_DEVICE:
            vertices ^= bit_at(lowest(rest))
        rest &= rest - 1
    return vertices


cdef int find_rooms_in_window(Search s, int32_t r, uint64_t vertices, int32_t* rooms) except -1:
    """Find what the holds in the search's window leave of some vertices, at their busiest."""
    cdef int32_t h = s.rows[r].holds
    cdef uint64_t device, changing = 0  # those that someone starts on during the window
    cdef const Hold* hold
    fill_rooms(rooms, vertices)
    while any_in_window(s, h):
        hold = &s.graph.holds[h]
        if hold.pick.bits & vertices and in_window(s, h):
            subtract_pick(rooms, vertices, &hold.pick)
            if hold.pick.fraction and expected_start(&s.graph.job_table[hold.job]) > s.window.start:
                changing |= hold.pick.bits
        h = hold.next
    while changing:
        device = bit_at(lowest(changing))
        changing ^= device
        rooms[lowest(device)] = ONE_DEVICE - pool_use(s.graph, &s.window, r, UNLIMITED, device).peak
    return 0


cdef uint64_t find_rooms_for(Search s, const Goal* goal, int32_t r, int32_t* rooms) except? 0:
    """As `find_rooms`, for the devices that suit a goal, and with the pools that it would share."""
    cdef uint64_t vertices = suitable_vertices(s, goal, r, find_rooms(s, r, rooms))
    cdef int32_t pool = s.rows[r].first if vertices and not goal.width else NONE
    if s.masked:  # the job has this fraction as one, unless it came with a vertex above
        vertices &= ~0 if goal.is_covered or s.policy.whole_nodes else fractions_held(s, r)
        pool = NONE if s.may_lack_pools else pool
    if pool != NONE and not has_something_to_give(s, r):
        return 0
    while pool != NONE:
        if comes_with_fraction(s, pool):
            rooms[0] = min(rooms[0], room_in_view(s, pool))
        pool = s.rows[pool].next
    return vertices


cdef int room_in_view(Search s, int32_t pool) except -1:
    """As `room_in_pools`, for one pool in the view.

    The search's own picks don't count as using it up, so that their order makes no difference.
    """
    cdef int64_t size = size_of(s.graph, pool), spare = usable_units(s, pool)
    if size and not spare:
        if not s.marks[pool].taken or s.spent_pools is not None and pool in s.spent_pools:
            return 0
    return room_in_pool(size, spare)


cdef uint64_t find_masked_rooms(Search s, int32_t r, int32_t* rooms) except? 0:
    """Find how much of each vertex of a row a job has, whose resources are being divided."""
    cdef uint64_t rest, vertices = s.rows[r].present & ~s.marks[r].taken
    fill_rooms(rooms, vertices)
    rest = fractions_held(s, r)
    while rest:
        rooms[lowest(rest)] = s.held_fractions[r][lowest(rest)]
        vertices, rest = vertices | bit_at(lowest(rest)), rest & (rest - 1)
    return vertices


cdef uint64_t fractions_held(Search s, int32_t r) except? 0:
    """The vertices of a row that a job, whose resources are being divided, has only part of."""
    cdef uint64_t vertices = 0
    for bit in s.held_fractions.get(r, ()):
        vertices |= bit_at(bit)
    return vertices


cdef inline bint comes_with_fraction(Search s, int32_t pool) noexcept:
    """Whether a fraction of a device has a share of one of its pools."""
    if s.view != IF_PERFECT and not up_vertices(s.graph, &s.rows[pool]):
        return False
    return is_searched(s, pool)


cdef inline int64_t score_of_fraction(Search s, int32_t r, int bit, int64_t room) except -1:
    """What a device adds to a slot's score: first by its room, and then by its id.

    The fullest is the best, of those that have at least the room that the policy favours.
    """
    cdef int64_t own = min(score_by_itself(s, r, bit), <int64_t>bit_at(ID_BITS - 1))
    room = (room + ONE_DEVICE + 1 - favoured_room(s, r)) % (ONE_DEVICE + 1)
    return (room if s.policy.order == LOW_ID else ONE_DEVICE - room) << ID_BITS | own


cdef int pick_fraction(Search s, int32_t r, int bit, int fraction, bint with_pools) except -1:
    """Pick part of a device that has room for it, and perhaps as much of each of its pools."""
    cdef int32_t pool = s.rows[r].first if with_pools else NONE
    cdef int64_t units
    add_sharing_pick(s, r, bit, fraction, flags=0)
    while pool != NONE:
        units = share_of_pool(size_of(s.graph, pool), fraction)
        if s.masked:  # as a last resort, the pool is taken to have been down at the time
            units = min(units, usable_units(s, pool))
        if units and comes_with_fraction(s, pool):
            add_pick(s, pool, units, IMPLICIT)
        pool = s.rows[pool].next
    return 0


cdef bint has_room_for(Search s, const Goal* goal, int32_t r, int bit) except -1:
    """Whether one vertex is a device that has room for a goal's fraction."""
    cdef int32_t rooms[64]
    return find_rooms_for(s, goal, r, rooms) >> bit & 1 and rooms[bit] >= goal.fraction


cdef bint has_fraction_in_view(Search s, int32_t r) except -1:
    """Whether a job in the view has part of a single vertex."""
    cdef int32_t h = s.rows[r].holds
    if not s.reads_holds:
        return s.view == AT_PRESENT and has_running_fraction(s.graph, r, 1, NULL)
    while any_in_window(s, h):
        if s.graph.holds[h].pick.fraction and in_window(s, h):
            return True
        h = s.graph.holds[h].next
    return False


cdef struct FractionSupply:
    # What the rows under some vertex have for a goal that takes leaves.
    int64_t count  # how many units, or how many times over the fraction
    int32_t largest_room  # of one device, if the goal is for a fraction


cdef int add_supply(Search s, const Goal* goal, int32_t top, FractionSupply* supply) except -1:
    """Add up what the view leaves for a goal under a row, whatever the goals under it ask."""
    cdef int32_t rooms[64]
    cdef int32_t r = s.rows[top].first
    cdef uint64_t rest
    while r != NONE:
        if not is_searched(s, r):
            pass
        elif s.rows[r].type != goal.type:
            if s.rows[r].first != NONE and is_open(s, r):
                add_supply(s, goal, r, supply)
        elif goal.fraction:
            rest = find_rooms_for(s, goal, r, rooms)
            while rest:
                supply.count += max(0, rooms[lowest(rest)]) // goal.fraction
                supply.largest_room = max(supply.largest_room, rooms[lowest(rest)])
                rest &= rest - 1
        elif s.rows[r].flags & POOL:
            supply.count += usable_units(s, r) * suitable_vertices(s, goal, r, 1)
        else:
            rest = suitable_vertices(s, goal, r, usable_vertices(s, r))
            supply.count += popcount(rest) * size_of(s.graph, r)
        r = s.rows[r].next
    return 0


cdef inline FractionSupply supply_under(Search s, const Goal* goal, int32_t r) except *:
    cdef FractionSupply supply = FractionSupply(count=0, largest_room=0)
    add_supply(s, goal, r, &supply)
    return supply
