# Which vertices are alike, so that the exact search need look at only one of them.
#
# A likeness is a 64-bit hash of all that the search could notice at and under a row. It leaves out
# ids, the order of children, and leaves of the types that the request doesn't name. If two that
# differ ever had the same hash, a fit could be missed, but never a false one given: every pick is
# checked.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef uint64_t likeness_of(ExactSearch x, int32_t r) except 0:
    """A row's likeness in the present view, which is worked out once."""
    cdef Search s = x.search
    cdef int32_t child = s.rows[r].first
    cdef int64_t slot = 2 * <int64_t>r + x.is_ideal
    cdef uint64_t children = 0
    cdef bint shares_pools = x.naming[s.rows[r].type] == NAMED_CHOOSILY
    if x.likenesses[slot]:
        return x.likenesses[slot]
    while child != NONE:
        if not is_searched(s, child):
            pass
        elif s.rows[child].flags & LINK:
            children += mixed(0, child)
        elif s.rows[child].tally_index != NONE or x.naming[s.rows[child].type] or shares_pools:
            children += likeness_of(x, child)
        child = s.rows[child].next
    spend(x, 3)
    x.likenesses[slot] = mixed(own_likeness(x, r), children) or 1
    return x.likenesses[slot]


cdef uint64_t own_likeness(ExactSearch x, int32_t r) except? 0:
    """The hash of a row without its children."""
    cdef Search s = x.search
    cdef const Row* row = &s.rows[r]
    cdef uint64_t facts = row.type << 16 | row.flags & (NODE | INNER | PACKED | POOL)
    cdef int64_t size = size_of(s.graph, r)
    facts = facts << 8 | popcount(row.present) << 1 | x.is_ideal
    cdef uint64_t state = mixed(mixed(0, facts), size)
    cdef Kind kind = kind_of(s.graph, r)
    if kind.unit_bytes:
        state = mixed(state, kind.unit_bytes)
    if x.naming[row.type] == NAMED_CHOOSILY:
        state = mixed(state, likeness_of_vertices(x, r, row.present))
    if row.flags & (PACKED | POOL):
        return mixed(state, pieces_in(s, r))
    facts = is_open(s, r) << 1 | (s.view == IF_PERFECT or up_vertices(s.graph, row) != 0)
    if x.naming[row.type]:
        facts = facts << 1 | may_have(s, r, HELD)
    if x.naming[row.type] or row.flags & NODE:
        facts = facts << 1 | has_something_to_give(s, r)
    if row.flags & (NODE | INNER) and not s.ignores_constraints:
        for filter in x.filters:
            is_allowed_there = passes(s.graph, (<Filter>filter).test, enclosing(s.graph, r, NODE))
            state = mixed(state, is_allowed_there)
    for type in x.domain_types:
        state = mixed(state, is_in_type(s, r, type))
    if x.limited_types:
        state = mixed(state, members_present(s, r, 0))
    if x.pinned_rows and r in x.pinned_rows:
        state = mixed(state, r)
    return mixed(state, facts)


cdef uint64_t likeness_of_vertices(ExactSearch x, int32_t r, uint64_t vertices) except? 0:
    """The sum of a hash, for each of some vertices of a row, of what a choosy goal could notice."""
    cdef Search s = x.search
    cdef int32_t rooms[64]
    cdef uint64_t state, total = 0, usable = usable_vertices(s, r)
    cdef uint64_t devices = find_rooms(s, r, rooms) if s.has_fractions else 0
    cdef int bit
    while vertices:
        bit, vertices = lowest(vertices), vertices & (vertices - 1)
        state = mixed(0, 2 * (rooms[bit] if devices >> bit & 1 else 0) + (usable >> bit & 1))
        state = mixed(state, members_present(s, r, bit))
        for filter in x.requirements:
            state = mixed(state, passes(s.graph, (<Filter>filter).test, r, bit))
        spend(x, 1 + 2 * len(x.requirements))
        total += state
    return total


cdef bint is_in_type(Search s, int32_t r, int type) noexcept:
    """Whether a row is, or lies in, a vertex of a type."""
    while r != WORLD and s.rows[r].type != type:
        r = s.rows[r].parent
    return r != WORLD
