# A probe is one goal that a request must meet among the nodes, which can be judged node by node.
#
# The request can only fit if the nodes' yields add up to `needed`. The timeline uses that to skip
# hopeless start times, and explanations to find the nodes that make a difference.

from libc.stdint cimport int32_t, int64_t


cdef struct Probe:
    Goal* goal  # NULL if the request has none
    int64_t needed


cdef Probe probe_of(State g, Plan plan) noexcept:
    return Probe(NULL, 0) if plan.tangled else probe_under(g, plan.goals, 1)


cdef Probe probe_under(State g, const Goal* parent, int64_t copies) noexcept:
    cdef Probe probe = Probe(NULL, 0)
    cdef Goal* goal
    cdef bint pooled
    cdef int i
    for i in range(0 if parent.mixed else parent.width):
        goal = &parent.children[i]
        pooled = goal.type != SLOT and g.types[goal.type].pooled
        if goal.inner or goal.type != SLOT and g.types[goal.type].is_node:
            return Probe(goal, times(copies, goal.low))
        probe = probe_under(g, goal, copies if pooled else times(copies, goal.low))
        if probe.goal != NULL:
            break
    return probe


cdef int64_t node_yield(State g, Plan plan, Probe probe, int32_t node) except -1:
    """The most that a node can give towards a probe, in the search that has been begun."""
    cdef int64_t got = probe.needed
    if not (is_open(g, node) and is_reachable(g, node, WORLD)):
        return 0
    if plan.contended:
        return got  # one way of meeting the goal says nothing about the others
    g.search.frugal = True
    try:
        if probe.goal.inner:
            got = take(g, probe.goal, node, probe.needed)
        elif g.rows[node].type == probe.goal.type and try_vertex(g, probe.goal, node, node):
            got = g.rows[node].size
        else:
            got = 0
    finally:
        unwind(g, 0)
    return min(got, probe.needed)
