# Why a gang doesn't fit: the region that comes closest, and the cells there that fall short.

from libc.stdint cimport int32_t


cdef set gang_shortfall(Search s, Plan plan, Policy policy, View worse, View better, dict facts):
    """Add to `facts` the figures of the region that comes closest in the `worse` view.

    Returns the rows in and above its cells that have other figures in the `better` view.
    """
    cdef GangPlan gang = plan.gang
    cdef DomainTree t = widest_domain_tree(s.graph, gang)
    cdef Window window = s.window
    cdef bint leads = gang.leader is not None
    cdef set rows = set()
    cdef int32_t d, best
    begin_search(s, plan, policy)
    set_view(s, better, window.start, window.end)
    count_room(s, plan, t, 0, leads)
    cdef list regions = [d for d in range(t.used) if t.domains[d].flags & REGION]
    cdef list hopeful = [d for d in regions if has_room(s, t, d, gang.count, leads)]
    cdef list better_figures = [cell_figures(s, t, d, leads) for d in range(t.used)]
    set_view(s, worse, window.start, window.end)
    count_room(s, plan, t, 0, leads)
    if not regions:
        return rows
    if worse != better and not hopeful:
        # It fits there only since the policy goes by another type, which anything may sway.
        add_rows_around(s.graph, WORLD, rows)
    # The roomiest, and of those the first in graph order.
    best = -max([(room_figures(s, t, d, leads), -d) for d in hopeful or regions])[1]
    facts["where"] = path_of(s.graph, t.domains[best].row, 0)
    facts["leads"], facts["room"], facts["unsliced"] = room_figures(s, t, best, leads)
    facts["type"] = s.graph.type_names[scarcest_type(s, plan, t.domains[best].row)] or None
    for d in range(best, t.domains[best].end):
        if t.domains[d].flags & CELL and cell_figures(s, t, d, leads) != better_figures[d]:
            add_rows_around(s.graph, t.domains[d].row, rows)
    return rows


cdef tuple cell_figures(Search s, DomainTree t, int32_t d, bint leads):
    """A domain's `room_figures` with the leader in it, if there is one, and without."""
    return room_figures(s, t, d, leads), room_figures(s, t, d, leads=False)


cdef tuple room_figures(Search s, DomainTree t, int32_t d, bint leads):
    """Whether the leader fits, the members that then do, and how many would without slices."""
    cdef bint is_led = leads and leader_fits(s, d)
    cdef const Room* room = counts_of(s, d, is_led)
    return is_led or not leads, in_slices(t, d, room.inside), room.loose
