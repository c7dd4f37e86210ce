# A gang's `max_per`: the most members that may use any one vertex of some types.
#
# Each member leaves a PRESENCE pick at every such vertex that it uses, so unwinding the member
# forgets it too. A vertex that is full is closed by a PLACEHOLDER pick.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int64_t most_members_in(Plan plan, int type) except -1:
    """How many of a plan's members may use one vertex of a type."""
    for limited, most in plan.max_per or ():
        if limited == type:
            return most
    return UNLIMITED


cdef inline int members_present(Search s, int32_t r, int bit) noexcept:
    return sharing_of(s, r).members[bit] if s.marks[r].sharing else 0


cdef int64_t members_admitted(Search s, Plan plan, int32_t r) except -1:
    """How many more of a plan's members a row, and each of its ancestors, will admit."""
    cdef int64_t admitted = UNLIMITED
    while r != WORLD and plan.max_per is not None:
        admitted = min(admitted, most_members_in(plan, s.rows[r].type) - members_present(s, r, 0))
        r = s.rows[r].parent
    return max(admitted, 0)


cdef set vertices_used(Search s, Plan plan, const Pick* picks, int32_t count):
    """The keys of the vertices that some picks are on or under, of the types that a plan limits."""
    cdef set used = set()
    cdef uint64_t rest
    cdef int32_t i, r
    for i in range(count):
        r = picks[i].row
        rest = 0 if r == NONE else picked_vertices(s.graph, &picks[i])
        while rest and r != WORLD:
            while rest and most_members_in(plan, s.rows[r].type) != UNLIMITED:
                used.add(vertex_key(r, lowest(rest)))
                rest &= rest - 1
            r, rest = s.rows[r].parent, 1
    return used


cdef bint admit_member(
    Search s, Plan plan, const Pick* picks, int32_t count, bint closes
) except -1:
    """Count the member that has some picks. Returns False if a vertex then has too many.

    With `closes`, one that it fills is closed to every pick, of this gang or not.
    """
    cdef bint fits = True
    cdef int64_t key, most
    cdef int32_t r
    for key in vertices_used(s, plan, picks, count):
        r = key >> 6
        most = most_members_in(plan, s.rows[r].type)
        if members_present(s, r, key & 63) == most:
            fits = False
            continue
        add_sharing_pick(s, r, key & 63, fraction=0, flags=PRESENCE | PLACEHOLDER)
        if closes and members_present(s, r, key & 63) == most:
            close_vertex(s, r, key & 63)
    return fits


cdef inline bint admit_picks_from(Search s, Plan plan, int32_t first) except -1:
    """As `admit_member`, for the member that the search has just picked."""
    if plan.max_per is None:
        return True
    return admit_member(s, plan, &s.picks.at[first], s.picks.used - first, closes=True)


cdef int close_vertex(Search s, int32_t r, int bit) except -1:
    """Keep any further pick off a vertex, and all that is under it."""
    if s.rows[r].flags & POOL:
        return add_pick(s, r, usable_units(s, r), PLACEHOLDER)
    if wholly_taken(s, r) >> bit & 1:
        return 0
    if s.rows[r].first == NONE:
        return add_sharing_pick(s, r, bit, ONE_DEVICE, PLACEHOLDER)
    return add_pick(s, r, 1, PLACEHOLDER)


cdef void cancel_placeholders(Search s, int32_t first) noexcept:
    """Give back the placeholders from one pick on, so that they don't bind another gang."""
    cdef int32_t i
    for i in range(first, s.picks.used):
        if s.picks.at[i].flags & PLACEHOLDER:
            cancel_pick(s, &s.picks.at[i])
