# Following a vertex to another row.
#
# A row never changes its parent, name or rank, so that an Allocation can go on describing it. When
# a vertex is moved, or leaves a PACKED row, a new row takes its place, and is noted here as its
# successor. A vertex is known for life by its id and its identity, which is its first row's serial.

from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef struct VertexRef:
    # One vertex.
    int32_t row
    int bit


cdef inline bint is_present(State g, VertexRef place) noexcept:
    return g.rows[place.row].present >> place.bit & 1


cdef inline uint32_t identity_of(State g, int32_t r) except? 0:
    """The serial of the first row that this row's vertices were in."""
    return g.identities.get(r, g.rows[r].serial) if g.identities else g.rows[r].serial


cdef int add_successor(State g, int32_t r, uint64_t bits, int32_t successor) except -1:
    """Record that some of a row's vertices are now in another row, under the same ids."""
    if (identity := identity_of(g, r)) != g.rows[successor].serial:
        g.identities[successor] = identity
    g.successors[r] = (*g.successors.get(r, ()), (bits, successor))
    return log_event(g, ROW_REPLACED, r)


cdef int reverse_successor(State g, int32_t r) except -1:
    """Undo the latest `add_successor` for a row. Handles that have followed it are led back."""
    cdef uint64_t bits
    cdef int32_t successor
    *earlier, (bits, successor) = g.successors[r]
    g.successors[r] = tuple(earlier)
    bits >>= g.rows[successor].id - g.rows[r].id
    g.successors[successor] = (*g.successors.get(successor, ()), (bits, r))
    return 0


cdef VertexRef locate(State g, VertexRef place) except *:
    """Where a vertex is now, or if it has been removed, where it was last."""
    cdef uint64_t bits
    cdef int32_t successor
    cdef int bit
    while not is_present(g, place):
        for bits, successor in reversed(g.successors.get(place.row, ())):
            if bits >> place.bit & 1:
                bit = g.rows[place.row].id + place.bit - g.rows[successor].id
                place = VertexRef(row=successor, bit=bit)
                break
        else:  # it has no successor, so it was removed
            break
    return place
