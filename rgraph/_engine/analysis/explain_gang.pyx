# Why a gang doesn't fit: the region that comes closest, and the cells there that fall short.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef struct RoomFigures:
    # What a domain has room for. The better of two is the one with more of the first that differs.
    bint leads  # the leader fits, or there is none
    int64_t members  # that then fit
    int64_t unsliced  # how many would without slices


@cython.final
@cython.internal
cdef class SavedRooms:
    """The figures of every domain, kept while room is counted in another view."""

    cdef RoomFigures* figures  # two for each domain: with the leader if there is one, and without
    cdef int32_t capacity

    def __dealloc__(self):
        PyMem_Free(self.figures)


cdef IndexSet gang_shortfall(
    Search s, Plan plan, Policy policy, View better, double until, dict facts
):
    """Add to `facts` the figures of the region that comes closest in the view that has been set.

    Returns the rows in and above its cells that have other figures in the `better` view. If the
    gang has room `until` some time in the future, the region is one that has it.
    """
    cdef GangPlan gang = plan.gang
    cdef DomainTree t = widest_domain_tree(s.graph, gang)
    cdef View worse = s.view
    cdef Window window = s.window
    cdef bint leads = gang.leader is not None
    cdef IndexSet rows = new_index_set(s.graph.row_count)
    cdef int32_t d, best
    begin_search(s, plan, policy)
    set_view(s, better, window.start, window.end)
    cdef list regions = regions_of(s, plan, t)
    if not regions:
        return rows
    count_room(s, plan, t, 0, leads)
    cdef list hopeful = [d for d in regions if has_room(s, t, d, gang.count, leads)]
    cdef SavedRooms at_best = save_rooms(s, t, leads)
    if worse != better and not hopeful:
        # It fits there only by the exact search, or in an order that anything may sway.
        rows.fill()
    if until > window.start:
        set_view(s, worse, window.start, until)
    else:
        set_view_of_figures(s, worse, window.end)
    count_room(s, plan, t, 0, leads)
    best = roomiest(s, t, hopeful or regions, leads)
    facts["where"] = path_of(s.graph, t.domains[best].row, 0)
    cdef RoomFigures room = room_figures(s, t, best, leads)
    facts["leads"], facts["room"], facts["unsliced"] = room.leads, room.members, room.unsliced
    d = roomiest(s, t, regions, leads)
    facts["passes_over"] = room_figures(s, t, d, leads).members > room.members
    facts["type"] = limiting_type(s, plan, t, best)
    if worse == AT_PRESENT and s.graph.bookings:
        set_view(s, worse, window.start, window.end)
        count_room(s, plan, t, 0, leads)
    for d in range(best, t.domains[best].end):
        if t.domains[d].flags & CELL and has_other_room(s, t, d, leads, at_best):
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
    cdef int32_t d, best = regions[0]
    for d in regions:
        if compare_rooms(room_figures(s, t, d, leads), room_figures(s, t, best, leads)) > 0:
            best = d
    return best


cdef object limiting_type(Search s, Plan plan, DomainTree t, int32_t region):
    """Of the types that a member holds, the one that a region's cells have for the fewest members.

    Of equals, it is one that the leader takes from them. None if a member holds nothing.
    """
    cdef Plan leader = plan.gang.leader
    cdef Need need
    cdef list shares = []
    cdef set leaders_types = set()
    cdef const Goal* goal
    cdef int32_t i
    use_constraint(s, plan)
    if plan.goals.need_count == 1 and not plan.has_fractions:
        return s.graph.type_names[plan.goals.needs[0].type] or None
    if leader is not None:
        for need in leader.goals.needs[:leader.goals.need_count]:
            leaders_types.add(need.type)
    for need in plan.goals.needs[:plan.goals.need_count]:
        shares.append((*members_with(s, t, region, need, NULL), need.type))
    for i in range(plan.count):
        goal = &plan.goals[i]
        if goal.inner and goal.mode != SHARED and is_choosy(goal):
            need = Need(units=goal.least_units, type=goal.type)
            shares.append((*members_with(s, t, region, need, goal), need.type))
    ranks = [
        (members, type not in leaders_types, share, position, type)
        for position, (members, share, type) in enumerate(shares)
    ]
    return s.graph.type_names[min(ranks)[4]] or None if ranks else None


cdef tuple members_with(Search s, DomainTree t, int32_t region, Need need, const Goal* goal):
    """For how many members a region's cells have a need: cell by cell, and if they were pooled.

    With a goal, only what suits that is counted.
    """
    cdef int64_t units, members = 0, total = 0
    cdef int32_t d, r
    for d in range(region, t.domains[region].end):
        r = t.domains[d].row
        if t.domains[d].flags & CELL and (r == WORLD or is_open(s, r)):
            if goal != NULL:
                units = supply_under(s, goal, r).count
            else:
                units = size_of(s.graph, r) if s.rows[r].type == need.type else 0
                units += units_to_hold(s, r, need.type)
            members, total = plus(members, units // need.units), plus(total, units)
    return members, <object>total / need.units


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


cdef SavedRooms save_rooms(Search s, DomainTree t, bint leads):
    cdef SavedRooms saved = SavedRooms.__new__(SavedRooms)
    cdef int32_t d
    grow(&saved.figures, &saved.capacity, t.used, 2 * sizeof(RoomFigures))
    for d in range(t.used):
        saved.figures[2 * d] = room_figures(s, t, d, leads)
        saved.figures[2 * d + 1] = room_figures(s, t, d, leads=False)
    return saved


cdef bint has_other_room(Search s, DomainTree t, int32_t d, bint leads, SavedRooms saved) noexcept:
    """Whether a domain's figures, with the leader or without, differ from those that were saved."""
    if compare_rooms(room_figures(s, t, d, leads), saved.figures[2 * d]):
        return True
    return compare_rooms(room_figures(s, t, d, leads=False), saved.figures[2 * d + 1]) != 0


cdef inline RoomFigures room_figures(Search s, DomainTree t, int32_t d, bint leads) noexcept:
    """A domain's figures as last counted."""
    cdef bint is_led = leads and leader_fits(s, d)
    cdef const Room* room = counts_of(s, d, is_led)
    return RoomFigures(
        leads=is_led or not leads, members=in_slices(t, d, room.inside), unsliced=room.loose
    )


cdef inline int64_t compare_rooms(RoomFigures a, RoomFigures b) noexcept:
    """Positive if `a` is the better, negative if `b` is, and 0 if they are the same."""
    return (a.leads - b.leads) or (a.members - b.members) or (a.unsliced - b.unsliced)
