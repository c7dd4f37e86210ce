# Devices, and how much of each the running jobs use.
#
# A device is a vertex of size 1 inside a node, with nothing under it but pools. Jobs may have
# fractions of it, or units of its pools. Either way it counts as allocated: in a PACKED row by its
# bit in `busy`, and otherwise by the flag PARTLY_USED, which leaves its pools open to others.
#
# How large the fractions are is only in the row's holds, so a graph that has none pays nothing.
# A vertex keeps its holders if it stops being a device. A `rooms` array has an entry for each bit
# of a row, out of ONE_DEVICE.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline bint is_device(State g, int32_t r) noexcept:
    cdef int32_t child = g.rows[r].first
    while child != NONE and g.rows[child].flags & POOL:
        child = g.rows[child].next
    return child == NONE and g.rows[r].flags & (INNER | POOL) == INNER and size_of(g, r) == 1


cdef inline bint is_pool_of_device(State g, int32_t r) noexcept:
    return g.rows[r].flags & POOL and is_device(g, g.rows[r].parent)


cdef inline int fraction_of_each(const Pick* pick) noexcept:
    """How much a pick has of each of its vertices."""
    return pick.fraction or ONE_DEVICE


cdef inline uint64_t closed_vertices(State g, const Pick* pick) noexcept:
    """The vertices that a pick leaves of no use to anything but a fraction."""
    return 0 if pick.fraction and g.rows[pick.row].first != NONE else picked_vertices(g, pick)


cdef inline int64_t share_of_pool(int64_t size, int64_t fraction) noexcept:
    """A fraction of a pool's units, rounded down so that the shares of a device never exceed it."""
    return size // ONE_DEVICE * fraction + size % ONE_DEVICE * fraction // ONE_DEVICE


cdef int room_in_pool(int64_t size, int64_t spare) noexcept:
    """The largest fraction whose share of a pool fits in some spare units, perhaps none."""
    if spare >= size:
        return ONE_DEVICE
    cdef int fraction = min(<int>((spare + 1.0) / size * ONE_DEVICE) + 1, <int>ONE_DEVICE)
    while share_of_pool(size, fraction) > spare:
        fraction -= 1
    return fraction


cdef int room_in_pools(State g, int32_t device) noexcept:
    """The largest fraction that the running jobs leave a share for in each of a device's pools.

    A pool that they have used up leaves none, even for a fraction whose share would round to 0.
    """
    cdef int32_t pool = g.rows[device].first
    cdef int room = ONE_DEVICE
    cdef int64_t size, spare
    while pool != NONE:
        if up_vertices(g, &g.rows[pool]) and not g.rows[pool].flags & FOREIGN:
            size, spare = size_of(g, pool), size_of(g, pool) - <int64_t>g.rows[pool].busy
            room = min(room, room_in_pool(size, max(spare, 0))) if spare > 0 or not size else 0
        pool = g.rows[pool].next
    return room


cdef int fraction_of_pool(size, units) except -1:
    """The fraction of a device that some units of one of its pools count as."""
    return max(1, units * <int>ONE_DEVICE // size) if units < size else ONE_DEVICE


cdef inline void fill_rooms(int32_t* rooms, uint64_t vertices) noexcept:
    while vertices:
        rooms[lowest(vertices)] = ONE_DEVICE
        vertices &= vertices - 1


cdef inline void subtract_pick(int32_t* rooms, uint64_t vertices, const Pick* pick) noexcept:
    """Take a pick from the rooms of some vertices of its row, which is no pool."""
    vertices &= 0 if pick.flags & DEBT else pick.bits
    while vertices:
        rooms[lowest(vertices)] = max(0, rooms[lowest(vertices)] - fraction_of_each(pick))
        vertices &= vertices - 1


cdef void find_unheld_rooms(State g, int32_t r, uint64_t vertices, int32_t* rooms) noexcept:
    """Find what the holds of running jobs leave of some vertices of a row, which is no pool."""
    cdef int32_t h = g.rows[r].holds if used_vertices(&g.rows[r]) & vertices else NONE
    fill_rooms(rooms, vertices)
    while h != NONE:
        if g.job_table[g.holds[h].job].state == RUNNING:
            subtract_pick(rooms, vertices, &g.holds[h].pick)
        h = g.holds[h].next


cdef bint is_in_use_already(State g, const Pick* pick) noexcept:
    """Whether the running jobs' holds on a pick's own vertices leave too little for it."""
    cdef int32_t rooms[64]
    cdef uint64_t rest = pick.bits
    find_unheld_rooms(g, pick.row, pick.bits, rooms)
    while rest and rooms[lowest(rest)] >= fraction_of_each(pick):
        rest &= rest - 1
    return rest != 0


cdef bint has_running_fraction(State g, int32_t r, uint64_t bits, const Pick* ignored) noexcept:
    """Whether a running job has a fraction of some vertices, besides one hold that is leaving."""
    cdef int32_t h = g.rows[r].holds
    cdef const Pick* pick
    while h != NONE:
        pick = &g.holds[h].pick
        if pick.fraction and pick.bits & bits and pick != ignored:
            if g.job_table[g.holds[h].job].state == RUNNING:
                return True
        h = g.holds[h].next
    return False


cdef bint is_partly_used(State g, int32_t r, const Pick* ignored) noexcept:
    """What the flag PARTLY_USED must be for a row that is not PACKED."""
    cdef int32_t pool = g.rows[r].first if is_device(g, r) else NONE
    while pool != NONE and not g.rows[pool].busy:
        pool = g.rows[pool].next
    return pool != NONE or has_running_fraction(g, r, 1, ignored)


cdef int update_partial_use(State g, int32_t r, const Pick* ignored=NULL) except -1:
    """Bring a row's PARTLY_USED up to date, and recount it. Call `flush_counts` afterwards."""
    if is_partly_used(g, r, ignored) != (g.rows[r].flags & PARTLY_USED != 0):
        flip_and_recount(g, r, PARTLY_USED)
        update_load(g, r, change=0)
    return 0


cdef inline int note_other_children(State g, int32_t r) except -1:
    """Recount a row that has gained or lost a child, which may decide whether it is a device."""
    if g.rows[r].flags & (INNER | LOADED) == INNER | LOADED:
        update_partial_use(g, r)
        flush_counts(g)
    return 0
