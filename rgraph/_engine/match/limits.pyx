# The part of the graph that a call with `under` is limited to.
#
# A row is inside if it is at or below a vertex that was named. A passage is on the way to one: a
# search may go through it and share it, but never hold it. Any other row is outside.
#
# Only the named rows and the passages are written down, with the call's stamp, so a limit costs
# nothing to clear. Like a constraint, it has no bearing on which vertices host a slot.

from libc.stdint cimport UINT64_MAX, int32_t, uint64_t


cdef int limit_search(Search s, Picks* named) except -1:
    """Keep the rest of this call's searches at and below some vertices."""
    cdef Pick pick
    grow_zeroed(&s.limits, &s.limit_capacity, s.graph.row_count, sizeof(Limit))
    s.limit_stamp += 1
    s.is_limited = True
    s.limits[<int>WORLD] = Limit(stamp=s.limit_stamp, named=0)
    keep_outermost(s.graph, named)
    for pick in named.at[:named.used]:
        s.limits[pick.row] = Limit(stamp=s.limit_stamp, named=pick.bits)
        open_passages(s, s.rows[pick.row].parent)
    while open_second_parents(s):
        pass
    return 0


cdef bint open_passages(Search s, int32_t r) noexcept:
    """Make passages of a row and its ancestors, as far as they are outside. False if none is."""
    cdef bint was_outside = not reachable_in_limits(s, r)
    while was_outside and s.limits[r].stamp != s.limit_stamp:
        s.limits[r] = Limit(stamp=s.limit_stamp, named=0)
        r = s.rows[r].parent
    return was_outside


cdef bint open_second_parents(Search s) except -1:
    """Make passages of the links' ways to what is not outside. False if they all were."""
    cdef bint has_opened = False
    for target, links in s.graph.links.items():
        if reachable_in_limits(s, target):
            for link in links:
                has_opened |= open_passages(s, s.rows[link].parent)
    return has_opened


cdef inline bint obeys_limits(Search s) noexcept:
    return s.is_limited and not s.ignores_constraints


cdef uint64_t inside_limits(Search s, int32_t r) noexcept:
    """A mask that covers a row's vertices that are inside. The search must be limited."""
    if s.limits[r].stamp == s.limit_stamp:
        return s.limits[r].named
    while s.limits[r].stamp != s.limit_stamp:
        r = s.rows[r].parent
    return UINT64_MAX if s.limits[r].named else 0


cdef inline uint64_t reachable_in_limits(Search s, int32_t r) noexcept:
    """As `inside_limits`, but a passage counts too."""
    if s.limits[r].stamp == s.limit_stamp:
        return s.limits[r].named or 1
    return inside_limits(s, r)


cdef inline bint is_outside(Search s, int32_t r) noexcept:
    """Whether the search's limits keep it from a row altogether."""
    return obeys_limits(s) and not reachable_in_limits(s, r)


cdef inline bint is_inside(Search s, int32_t r) noexcept:
    """Whether the search's limits, if it has any, let it hold a single vertex or use a pool."""
    return not obeys_limits(s) or inside_limits(s, r) != 0
