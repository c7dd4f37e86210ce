# Twins: vertices with one path, rank and type, which `move` or a file can make.
#
# Only their order tells them apart, so `claim` goes by it, and a pickled Allocation takes along the
# twins of what it holds. A vertex that has been moved or removed has none.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef Selection twins_around(State g, const Picks* picks):
    """The siblings that share a name on the way to some picks, and all under them, in graph order.

    It is empty unless there are such, and otherwise has every twin of a picked vertex.
    """
    cdef Selection found = new_selection()
    cdef dict ways = {}  # by parent, its child rows that lead to a pick
    cdef Pick pick
    cdef int32_t r
    for pick in picks.at[:picks.used]:
        r = pick.row
        if g.rows[r].present & picked_vertices(g, &pick):
            while r != WORLD and not g.rows[r].flags & RANKED:  # from there, the rank decides
                ways.setdefault(g.rows[r].parent, set()).add(r)
                r = g.rows[r].parent
    for parent, rows in ways.items():
        add_namesakes(g, parent, rows, &found.picks)
    add_descendants(g, &found.picks)
    return found


cdef int add_namesakes(State g, int32_t parent, set rows, Picks* found) except -1:
    """Add each group of a parent's children that have one name, if any of them is in `rows`."""
    cdef dict by_name = {}
    cdef int32_t r = g.rows[parent].first
    cdef uint64_t rest
    while r != NONE:
        rest = 0 if g.rows[r].flags & (LINK | RANKED) else g.rows[r].present
        while rest:
            by_name.setdefault(name_of(g, r, lowest(rest)), []).append((r, lowest(rest)))
            rest &= rest - 1
        r = g.rows[r].next
    for group in by_name.values():
        if len(group) > 1 and not rows.isdisjoint([row for row, _ in group]):
            for r, bit in group:
                append(found, pick_of(g, r, bit_at(bit)))
    return 0


cdef dict positions_among_twins(State g, Selection held):
    """By (path, rank or -1, type), which of the vertices there are held, counting from 0."""
    cdef Selection twins = twins_around(g, &held.picks)
    cdef dict ours = {}, counts = {}, positions = {}
    cdef Pick pick
    cdef int64_t rank
    if not twins.picks.used:
        return positions
    for pick in held.picks.at[:held.picks.used]:
        ours[pick.row] = ours.get(pick.row, 0) | picked_vertices(g, &pick)
    for pick in twins.picks.at[:twins.picks.used]:
        rank = -1 if g.rows[pick.row].rank == NO_RANK else <int64_t>g.rows[pick.row].rank
        while pick.bits and not g.rows[pick.row].flags & LINK:
            key = path_of(g, pick.row, lowest(pick.bits)), rank, g.type_names[pick.type]
            if ours.get(pick.row, 0) & bit_at(lowest(pick.bits)):
                positions.setdefault(key, []).append(counts.get(key, 0))
            counts[key] = counts.get(key, 0) + 1
            pick.bits &= pick.bits - 1
    return positions
