# What thousands of nodes yield for a bound, without running the matcher in each.
#
# A node is untouched if the view has no job, booking or outage in it, and `under` leaves all of it.
# Untouched nodes of one hardware yield the same, so only the first is asked. Of the other nodes,
# the tallies settle most.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    KNOWN_HARDWARE = 256  # the answers that a Yields keeps; a power of two


@cython.final
@cython.internal
cdef class Yields:
    """What has been learnt about one bound in one view, by a search that has no picks."""

    cdef Bound bound
    cdef bint is_exact  # see `has_exact_yields`
    cdef IndexSet damaged  # the nodes that have an outage inside; None until it is needed
    cdef int32_t parent  # of the last node, since siblings come together
    cdef bint is_reached  # whether that parent's children can be reached
    cdef uint64_t hardware[KNOWN_HARDWARE]  # by its lowest bits; 0 for none
    cdef int64_t answers[KNOWN_HARDWARE]  # what an untouched node of that hardware yields


cdef Yields new_yields(Search s, Bound bound):
    cdef Yields y = Yields.__new__(Yields)
    y.bound, y.parent, y.is_exact = bound, NONE, has_exact_yields(s, bound.goal)
    return y


cdef inline bint has_exact_yields(Search s, const Goal* goal) noexcept:
    """Whether a goal's yields are what can be had, and not only upper limits."""
    return not (goal.contended or goal.grains_per_unit or s.follows_links)


cdef inline int64_t yield_of(Search s, Yields y, int32_t cell) except -1:
    """The same as `cell_yield`."""
    cdef const Row* row = &s.rows[cell]
    if not y.is_exact or row.flags & (NODE | FOREIGN) != NODE:
        return cell_yield(s, y.bound, cell)
    if row.parent != y.parent:
        y.parent, y.is_reached = row.parent, is_reachable(s, cell, WORLD)
    if not (y.is_reached and is_open(s, cell)):
        return 0
    if s.has_requirements or not is_untouched(s, y, cell):
        return yield_inside(s, y.bound, cell)
    cdef uint64_t hardware = hardware_of(s.graph, cell)
    cdef int i = hardware & (KNOWN_HARDWARE - 1)
    if y.hardware[i] != hardware:
        y.hardware[i], y.answers[i] = hardware, yield_inside(s, y.bound, cell)
    return y.answers[i]


cdef inline bint is_untouched(Search s, Yields y, int32_t node) except -1:
    """Whether the view offers all that is in an open node."""
    if not is_inside(s, node) or s.view == AT_PRESENT and not is_vacant(s, node):
        return False
    if s.view == IF_PERFECT or len(s.graph.outage_reasons) == 0:
        return True
    if y.damaged is None:
        y.damaged = nodes_with_outages_inside(s.graph)
    return not y.damaged.has(node)


cdef IndexSet nodes_with_outages_inside(State g):
    cdef IndexSet nodes = new_index_set(g.row_count)
    cdef int64_t key
    for key in g.outage_reasons:
        if g.rows[key >> 6].flags & INNER:
            nodes.add(enclosing(g, key >> 6, NODE))
    return nodes


cdef inline bint yields_less(Search s, Yields y, int32_t cell, int64_t amount) except -1:
    """Whether a cell yields less than some amount, which it does yield in a better view."""
    cdef const Goal* goal = y.bound.goal
    cdef int64_t copies = amount
    cdef int i
    if y.is_exact and s.rows[cell].flags & NODE:
        if s.view == AT_PRESENT and s.rows[cell].flags & LOADED and must_be_idle(s, goal, cell):
            return True
        if goal.type != SLOT and goal.width and s.graph.types[goal.type].pooled:
            copies = 1  # one vertex may be worth the whole amount
        for i in range(goal.need_count):
            if units_in_view(s, cell, goal.needs[i].type) < goal.needs[i].units * copies:
                return True
    return yield_of(s, y, cell) < amount


cdef inline int64_t units_in_view(Search s, int32_t r, int type) noexcept:
    """The most of a type that the view can offer on or below a row that has tallies."""
    return units_at(s.graph, r, type, s.measure)


cdef inline bint is_counted_by_nodes(Search s, const Goal* top) noexcept:
    """Whether a goal at the top gets exactly the sum of what the nodes yield."""
    return has_exact_yields(s, top) and is_on_nodes(s.graph, top)


cdef int64_t count_by_nodes(Search s, const Goal* top) except -1:
    """How many of such a goal the graph gives. It stops once it has the goal's lowest count."""
    cdef Yields y = new_yields(s, new_bound(top, top.low))
    cdef Candidate node
    cdef int64_t gives, got = count_from_samples(s, y.bound)
    if got != NONE:
        return got
    got = 0
    cdef Stream* nodes = open_promising_nodes(s, top)
    while got < top.low and next_candidate(s, nodes, &node):
        if gives := yield_of(s, y, node.row):
            got, nodes.picks_seen = plus(got, gives), NONE  # no miss, though it made no pick
    return got


cdef Stream* open_promising_nodes(Search s, const Goal* top) except NULL:
    """Open a stream that has every node which yields something for a goal, and few others."""
    cdef Stream* nodes = stream_of(s, top) + 1
    open_stream(s, nodes, top, ANY_NODE if top.inner else top.type, WORLD)
    return nodes


cdef bint ask_samples(Search s, Bound bound, int64_t* least, int64_t* most) except -1:
    """Find the least and the most that any node yields when idle and up. False if it can't."""
    cdef View view = s.view
    cdef int64_t got
    cdef int32_t node
    if s.filter is not None or s.has_requirements or s.is_limited or s.graph.has_other_subsystems:
        return False
    if not 0 < len(sample_nodes(s.graph)) <= MAX_SAMPLES:
        return False
    least[0], most[0] = UNLIMITED, 0
    set_view(s, IF_PERFECT, s.window.start, s.window.end)
    for node in sample_nodes(s.graph).values():
        got = cell_yield(s, bound, node)
        least[0], most[0] = min(least[0], got), max(most[0], got)
    set_view(s, view, s.window.start, s.window.end)
    return True


cdef int64_t count_from_samples(Search s, Bound bound) except -2:
    """As `count_by_nodes`, from one node of each hardware. NONE unless that is enough to tell."""
    cdef State g = s.graph
    cdef int64_t got, least, most
    if s.view == AT_PRESENT or not ask_samples(s, bound, &least, &most):
        return NONE
    if most == 0:
        return 0
    # Each outage may be inside another node, and leave that with nothing to give.
    cdef int64_t outages = 0 if s.view == IF_PERFECT else len(g.outage_reasons)
    cdef int64_t nodes = units_in_view(s, WORLD, NODE_TYPE) - outages
    if least == 0 or nodes <= 0 or g.types[NODE_TYPE].pooled:
        return NONE
    got = times(nodes, least)
    cdef bint is_exact = least == most and nodes == g.types[NODE_TYPE].tally_count
    return got if is_exact or got >= bound.needed else NONE


cdef inline Policy counting_policy(bint whole_nodes) noexcept:
    """The policy to count by: `lonode`, or for whole nodes `lonodex`."""
    return Policy(order=LOW_ID, by_node=True, whole_nodes=whole_nodes, scoring=BY_ID)
