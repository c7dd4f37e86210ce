# Why a gang doesn't fit: the region that comes closest, and the cells there that fall short.

from libc.stdint cimport int32_t, int64_t


cdef set gang_shortfall(Search s, Plan plan, Policy policy, View better, double until, dict facts):
    """Add to `facts` the figures of the region that comes closest in the view that has been set.

    Returns the rows in and above its cells that have other figures in the `better` view. If the
    gang has room `until` some time in the future, the region is one that has it.
    """
    cdef GangPlan gang = plan.gang
    cdef DomainTree t = widest_domain_tree(s.graph, gang)
    cdef View worse = s.view
    cdef Window window = s.window
    cdef bint leads = gang.leader is not None
    cdef set rows = set()
    cdef int32_t d, best
    begin_search(s, plan, policy)
    set_view(s, better, window.start, window.end)
    cdef list regions = regions_of(s, plan, t)
    if not regions:
        return rows
    count_room(s, plan, t, 0, leads)
    cdef list hopeful = [d for d in regions if has_room(s, t, d, gang.count, leads)]
    cdef list better_figures = [cell_figures(s, t, d, leads) for d in range(t.used)]
    if worse != better and not hopeful:
        # It fits there only by the exact search, or in an order that anything may sway.
        add_rows_around(s.graph, WORLD, rows)
    if until > window.start:
        set_view(s, worse, window.start, until)
    else:
        set_view_of_figures(s, worse, window.end)
    count_room(s, plan, t, 0, leads)
    best = roomiest(s, t, hopeful or regions, leads)
    facts["where"] = path_of(s.graph, t.domains[best].row, 0)
    facts["leads"], facts["room"], facts["unsliced"] = room_figures(s, t, best, leads)
    d = roomiest(s, t, regions, leads)
    facts["passes_over"] = room_figures(s, t, d, leads)[1] > facts["room"]
    facts["type"] = limiting_type(s, plan, t, best)
    if worse == AT_PRESENT and s.graph.bookings:
        set_view(s, worse, window.start, window.end)
        count_room(s, plan, t, 0, leads)
    for d in range(best, t.domains[best].end):
        if t.domains[d].flags & CELL and cell_figures(s, t, d, leads) != better_figures[d]:
            add_rows_around(s.graph, t.domains[d].row, rows)
    return rows


cdef list regions_of(Search s, Plan plan, DomainTree t):
    """The domains that a whole gang may lie in, less those that are ruled out."""
    cdef list regions = []
    cdef int32_t d, r
    for d in range(t.used):
        r = t.domains[d].row
        if t.domains[d].flags & REGION and is_permitted(s, plan, r):
            if r == WORLD or not lacks_nodes_for(s, plan.goals, r):
                regions.append(d)
    return regions


cdef int32_t roomiest(Search s, DomainTree t, list regions, bint leads) except -1:
    """The region with the most room, and of those the first in graph order."""
    return -max([(room_figures(s, t, d, leads), -d) for d in regions])[1]


cdef object limiting_type(Search s, Plan plan, DomainTree t, int32_t region):
    """Of the types that a member holds, the one that a region's cells have for the fewest members.

    Of equals, it is one that the leader takes from them. None if a member holds nothing.
    """
    cdef Plan leader = plan.gang.leader
    cdef Need need
    cdef list shares = []
    cdef set leaders_types = set()
    cdef int32_t d, r
    use_constraint(s, plan)
    if plan.goals.need_count == 1:
        return s.graph.type_names[plan.goals.needs[0].type] or None
    if leader is not None:
        for need in leader.goals.needs[:leader.goals.need_count]:
            leaders_types.add(need.type)
    for need in plan.goals.needs[:plan.goals.need_count]:
        members = total = 0
        for d in range(region, t.domains[region].end):
            r = t.domains[d].row
            if t.domains[d].flags & CELL and (r == WORLD or is_open(s, r)):
                units = s.rows[r].size if s.rows[r].type == need.type else 0
                units += units_to_hold(s, r, need.type)
                members, total = members + units // need.units, total + units
        rank = members, need.type not in leaders_types, total / need.units, len(shares)
        shares.append((rank, s.graph.type_names[need.type]))
    return min(shares)[1] or None if shares else None


cdef int settle_room(Search s, Plan plan, Policy policy, dict facts) except -1:
    """Raise the room in `facts` to the most there is, where counting it may have missed some.

    It tries smaller gangs, so the plan must be its own. The room becomes None if a search gives up.
    """
    cdef GangPlan gang = plan.gang
    cdef DomainTree t = widest_domain_tree(s.graph, gang)
    cdef int64_t step = gang.slices[0][1] if gang.slices else 1
    cdef int64_t fits = facts["room"] // step if facts["leads"] else 0
    cdef int64_t middle = fits + 1, too_many = gang.count // step
    cdef int32_t region
    begin_search(s, plan, policy)
    if len(gang.slices) > 1:
        facts["unsliced"] = 0  # the count leaves out only the largest slice
    if is_counted_exactly(s, plan) and not leader_has_a_choice(s, plan):
        return 0
    facts["room"], facts["unsliced"] = fits * step, 0
    if gang.leader is not None and (gang.leader.goals.contended or gang.spans_nodes):
        facts["leads"] = True  # or at least, it is not known that the leader alone has no room
    while too_many - fits > 1:
        gang.count, s.is_unsure = middle * step, False
        if find_fit(s, plan, policy):
            fits = middle
            region = domain_of_layer(t, domain_around(s.graph, t, s.picks.at[0].row), NONE)
            facts["where"] = path_of(s.graph, t.domains[region].row, 0)
            facts["leads"], facts["room"], facts["passes_over"] = True, gang.count, False
            facts["type"] = limiting_type(s, plan, t, region)
        elif s.is_unsure:
            facts["room"] = None
            break
        else:
            too_many = middle
        middle = (fits + too_many) // 2
    return 0


cdef tuple cell_figures(Search s, DomainTree t, int32_t d, bint leads):
    """A domain's `room_figures` with the leader in it, if there is one, and without."""
    return room_figures(s, t, d, leads), room_figures(s, t, d, leads=False)


cdef tuple room_figures(Search s, DomainTree t, int32_t d, bint leads):
    """Whether the leader fits, the members that then do, and how many would without slices."""
    cdef bint is_led = leads and leader_fits(s, d)
    cdef const Room* room = counts_of(s, d, is_led)
    return is_led or not leads, in_slices(t, d, room.inside), room.loose
