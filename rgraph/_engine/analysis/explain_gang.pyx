# Why a gang doesn't fit: the region that comes closest, and the cells there that fall short.

from libc.stdint cimport int32_t


cdef set survey_shortfall(State g, Plan plan, Policy policy, View worse, View better, dict facts):
    """Add the figures of a view to `facts`. Returns the rows that a better view would gain from."""
    cdef Formation gang = plan.gang
    cdef Territory t = widest_territory(g, gang)
    cdef Window window = g.search.window
    cdef bint leads = gang.leader is not None
    cdef set rows = set()
    cdef int32_t d, best
    begin_search(g, plan, policy)
    set_view(g, better, window.start, window.end)
    survey(g, plan, t, 0, leads)
    cdef list regions = [d for d in range(t.used) if t.domains[d].flags & REGION]
    cdef list hopeful = [d for d in regions if has_room(t, d, gang.count, leads)]
    cdef list could = [(prospect(t, d, leads), prospect(t, d, False)) for d in range(t.used)]
    set_view(g, worse, window.start, window.end)
    survey(g, plan, t, 0, leads)
    if not regions:
        return rows
    if worse != better and not hopeful:
        # It fits there only since the policy goes by another type, which anything may sway.
        add_rows_around(g, WORLD, rows)
    best = -max([(prospect(t, d, leads), -d) for d in hopeful or regions])[1]
    facts["where"] = path_of(g, t.domains[best].row, 0)
    facts["leads"], facts["room"], facts["unsliced"] = prospect(t, best, leads)
    facts["type"] = g.type_names[scarcest_type(g, plan, t.domains[best].row)] or None
    for d in range(best, t.domains[best].end):
        if t.domains[d].flags & CELL:
            if (prospect(t, d, leads), prospect(t, d, False)) != could[d]:
                add_rows_around(g, t.domains[d].row, rows)
    return rows


cdef tuple prospect(Territory t, int32_t d, bint leads):
    """Whether the leader fits, the members that then do, and how many would without slices."""
    cdef bint is_led = leads and t.domains[d].flags & LEADS
    cdef const Room* room = counts_of(t, d, is_led)
    return is_led or not leads, in_slices(t, d, room.inside), room.loose
