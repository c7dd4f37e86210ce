# How much of its devices a graph, or one allocation, is using. store/devices.pyx has the terms.
#
# A device's part that is in use is the largest of its fractions' sum and each of its pools' parts.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef double count_with_fractions(State g, const Picks* tops, int type, int state) except -1:
    """As `units_in_state` for some subtrees, with the rest of each partly used device as free."""
    cdef int32_t i
    parts = 0
    for i in range(tops.used):
        parts += <object>units_in_state(g, &tops.at[i], type, state) * <int>ONE_DEVICE
        if state == FREE:
            parts += spare_in_devices(g, tops.at[i].row, tops.at[i].bits, type, if_up=True)
        elif state == ALLOCATED:
            parts -= spare_in_devices(g, tops.at[i].row, tops.at[i].bits, type, if_up=False)
    return parts / <int>ONE_DEVICE


cdef int64_t spare_in_devices(State g, int32_t r, uint64_t among, int type, bint if_up) except -1:
    """What is left of the partly used devices at or under some vertices, and perhaps only if up."""
    cdef const Row* row = &g.rows[r]
    cdef int32_t child = row.first
    cdef int64_t spare = 0
    if not row.flags & LOADED or row.flags & (ANCESTOR_HELD | POOL):
        return 0
    if row.type == type:
        among &= used_vertices(row) & (up_vertices(g, row) if if_up else row.present)
        spare = spare_in_row(g, r, among)
    while child != NONE:
        spare += spare_in_devices(g, child, g.rows[child].present, type, if_up)
        child = g.rows[child].next
    return spare


cdef int64_t spare_in_row(State g, int32_t r, uint64_t used) except -1:
    """What is left of some vertices of a row that are in use."""
    cdef int32_t rooms[64]
    cdef int32_t pool = g.rows[r].first if used and is_device(g, r) else NONE
    cdef int64_t spare = 0
    find_unheld_rooms(g, r, used, rooms)
    while pool != NONE:
        if g.rows[pool].busy:
            in_use = fraction_of_pool(size_of(g, pool), g.rows[pool].busy)
            rooms[0] = min(rooms[0], ONE_DEVICE - in_use)
        pool = g.rows[pool].next
    while used:
        spare, used = spare + rooms[lowest(used)], used & (used - 1)
    return spare


cdef uint64_t vertices_used_by(State g, int32_t r, int32_t j) noexcept:
    """As `vertices_held_by`, with a device that the job has only units of a pool of."""
    cdef int32_t pool = g.rows[r].first if g.job_table[j].state != DOWNTIME else NONE
    while pool != NONE and is_pool_of_device(g, pool):
        if vertices_held_by(g, pool, j):
            return 1
        pool = g.rows[pool].next
    return vertices_held_by(g, r, j)


cdef Selection pools_of_devices(State g, const Picks* picks):
    """The pools of devices that some picks have units of, each with its size for `bits`; or None.

    An Allocation keeps this, since a pool may be resized, and a device may cease to be one.
    """
    cdef Selection pools = None
    cdef int32_t i, r
    for i in range(picks.used):
        r = picks.at[i].row
        if is_pool_of_device(g, r):
            pools = pools or new_selection()
            append(&pools.picks, pick_of(g, r, size_of(g, r)))
    return pools


cdef Selection with_devices_of_pools(State g, const Picks* picks, Selection pools):
    """Some picks, and for each device of `pools` any further fraction that its pools count as."""
    cdef Selection found = merged(g, picks)
    cdef dict sizes = {}, own = {}, through_pools = {}
    cdef Pick pick
    cdef int32_t device
    for pick in pools.picks.at[:pools.picks.used]:
        sizes[pick.row] = pick.bits
    for pick in found.picks.at[:found.picks.used]:
        if pick.row in sizes:
            device, part = g.rows[pick.row].parent, fraction_of_pool(sizes[pick.row], pick.bits)
            through_pools[device] = max(through_pools.get(device, 0), part)
        elif picked_vertices(g, &pick):
            own[pick.row] = fraction_of_each(&pick)
    for device, part in through_pools.items():
        if part > own.get(device, 0):
            pick = pick_of(g, device, 1)
            pick.fraction = part - own.get(device, 0)
            append(&found.picks, pick)
    return found
