# What a node's debts will take of the resources that other jobs give back.
#
# A reservation assumes that they take all of that type, since other debts may come. At present they
# have taken all that they can. The view IF_RELEASED has them take nothing more, so it may offer too
# much, or too little if a debt would be paid off. So commit/victims.pyx tests its answers.

from libc.stdint cimport int32_t


cdef inline bint is_owed(Search s, int32_t r) noexcept:
    """Whether the view is of the future, and a row's node then has a debt of the row's type."""
    cdef bint is_later = s.view == IF_RELEASED and s.window.start > s.graph.clock
    return (s.view == IN_FUTURE or is_later) and has_debt(s, r)


cdef bint has_debt(Search s, int32_t r) noexcept:
    """Whether a row's node has a debt of the row's type in the search's window."""
    cdef int32_t node = enclosing(s.graph, r, NODE)
    cdef int32_t h = NONE if node == NONE else s.rows[node].holds
    while h != NONE:
        if s.graph.holds[h].pick.flags & DEBT and s.graph.holds[h].pick.type == s.rows[r].type:
            if in_window(s, h):
                return True
        h = s.graph.holds[h].next
    return False
