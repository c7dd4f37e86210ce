# Which vertices host a slot, for the exact search.
#
# The rule is that of match/slot_hosts.pyx, which judges whether a vertex is big enough by taking
# each member alone. That is right unless the members compete. If they do, the exact search itself
# is asked, of an idle cluster with no constraints.

from cpython.mem cimport PyMem_Calloc
from libc.stdint cimport int32_t


cdef enum:  # what is known of a slot and a vertex
    BIG_ENOUGH = 1 << 0
    HAS_HOST_BELOW = 1 << 1


cdef bint hosts_slot(ExactSearch x, Want want, int32_t r) except -1:
    """Whether a row is a host for a Want of SLOTS."""
    cdef Search s = x.search
    cdef const Goal* slot = want.goal
    if slot.inner and not s.rows[r].flags & (NODE | INNER):
        return False
    if not slot.contended:
        s.steps_left = LEAST_STEPS
        is_a_host = is_host(s, slot, r)
        spend(x, 1 + LEAST_STEPS - s.steps_left)
        return is_a_host
    cdef int known = hosting_when_idle(x, want, r)
    return known & BIG_ENOUGH and (not known & HAS_HOST_BELOW or hosts_above_others(s, slot, r))


cdef int hosting_when_idle(ExactSearch x, Want want, int32_t r) except -1:
    """A row's `hosting`, with the view changed and the picks hidden for as long as that takes."""
    cdef Search s = x.search
    cdef View view = s.view
    cdef Measure measure = s.measure
    cdef bint reads_holds = s.reads_holds, whole_nodes = s.policy.whole_nodes
    cdef bint ignores_constraints = s.ignores_constraints, is_ideal = x.is_ideal
    cdef Mark* marks = s.marks
    if not s.masked:  # else the marks are all that says what there is
        s.marks = blank_marks(x)
    s.view, s.measure, s.reads_holds = IF_PERFECT, TOTAL, False
    s.policy.whole_nodes, s.ignores_constraints, x.is_ideal = False, True, True
    try:
        return hosting(x, want, r)
    finally:
        s.view, s.measure, s.reads_holds = view, measure, reads_holds
        s.policy.whole_nodes, s.ignores_constraints = whole_nodes, ignores_constraints
        s.marks, x.is_ideal = marks, is_ideal


cdef Mark* blank_marks(ExactSearch x) except NULL:
    if x.blank_marks == NULL:
        x.blank_marks = <Mark*>PyMem_Calloc(x.search.graph.row_count, sizeof(Mark))
        if x.blank_marks == NULL:
            raise MemoryError
    return x.blank_marks


cdef int hosting(ExactSearch x, Want want, int32_t r) except -1:
    """Whether a row is BIG_ENOUGH for one slot, and whether it HAS_HOST_BELOW."""
    cdef Search s = x.search
    cdef const Goal* slot = want.goal
    if not may_give(s, slot, r, TOTAL):
        return 0
    spend(x, 10)
    key = mixed(likeness_of(x, r), want.number)
    if (remembered := x.hosts.get(key)) is not None:
        return remembered
    cdef int known = 0
    cdef int32_t edge = s.rows[r].first if may_have_hosts_below(slot, &s.rows[r]) else NONE
    while edge != NONE and not known:
        if is_searched(s, edge) and may_host(slot, &s.rows[followed(s.graph, edge)]):
            known = HAS_HOST_BELOW if hosting(x, want, followed(s.graph, edge)) else 0
        edge = s.rows[edge].next
    if has_member_from_host(s, slot, r) and (not known or hosts_above_others(s, slot, r)):
        if meet_here(x, r, new_demand(want, 1), pending=(), below=(), level=0):
            known |= BIG_ENOUGH
    x.hosts[key] = known
    return known
