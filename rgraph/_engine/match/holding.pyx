# Whether a vertex that is open may also be held, alone or with all that is below it.

from libc.stdint cimport int32_t


cdef inline bint may_have(Search s, int32_t r, Mode mode) except -1:
    """Whether a vertex that is open can be had in some mode."""
    if mode == SHARED:
        return True
    if s.marks[r].below or not is_inside(s, r):
        return False
    # Under an `x` policy, only a vacant node is open.
    if not (s.policy.whole_nodes and s.rows[r].flags & NODE or is_vacant(s, r)):
        return False
    return mode == HELD or has_something_to_give(s, r)


cdef inline bint has_something_to_give(Search s, int32_t r) except -1:
    """Whether a vertex that is open would be of any use to a job that took it whole."""
    cdef int32_t first = s.rows[r].first
    if all_parts_work(s):
        return True
    if first != NONE and s.rows[first].flags & (PACKED | FOREIGN) == PACKED and s.subsystem == NULL:
        if up_vertices(s.graph, &s.rows[first]):
            return True  # as is usual, a node's first row of leaves settles it
    return has_working_part(s, r)


cdef inline bint all_parts_work(Search s) except -1:
    """Whether no outage or constraint can leave a vertex with nothing to give."""
    return s.filter is None and (s.view == IF_PERFECT or s.graph.outage_reasons.used == 0)


cdef bint has_working_part(Search s, int32_t r) except -1:
    """Whether a leaf at or under a vertex is up, and in a node that is allowed if it has nodes."""
    cdef bint needs_node = has_nodes_below(s, r), is_leaf = True
    cdef int32_t child = s.rows[r].first
    while child != NONE:
        if s.rows[child].flags & LINK or not is_searched(s, child):
            pass
        elif not needs_node or s.rows[child].flags & NODE or has_nodes_below(s, child):
            is_leaf = False
            if s.view == IF_PERFECT or up_vertices(s.graph, &s.rows[child]):
                if is_allowed(s, child) and has_working_part(s, child):
                    return True
        child = s.rows[child].next
    return is_leaf


cdef inline bint has_nodes_below(Search s, int32_t r) noexcept:
    return not s.rows[r].flags & (NODE | INNER) and next_node(s.graph, r, r) != NONE
