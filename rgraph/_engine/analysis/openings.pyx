# When a part of a request that must lie in one region, or come from shared pools, could next start.
#
# An Opening keeps the regions in a heap, by the soonest that each might have room. The one on top
# is looked up in the forecast, and then tried for the real window. So the cost follows the regions
# that come close, and not the jobs that end meanwhile.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t


@cython.final
@cython.internal
cdef class Opening:
    """One search's way through a forecast."""

    cdef Forecast forecast
    cdef Bound bound  # of the part that it stands for
    cdef int region_type  # as in Outline
    cdef int64_t room  # that a region must have in the forecast
    cdef int64_t regions  # how many must have it at once
    cdef Events waiting  # a heap of the other regions, by a time before which they have none
    cdef Events open  # a heap of those that have, by the latest that the window may end


cdef list openings_for(Search s, Plan plan):
    """An Opening for each part of a request that can have one. A search must have been begun."""
    cdef list openings = []
    cdef Bound bound
    cdef Opening opening
    if plan.follows_links or s.is_limited:
        return openings
    if plan.gang is not None:
        return [] if (opening := gang_opening(s, plan)) is None else [opening]
    for bound in reversed(bounds_of(s.graph, plan)):  # each comes before those under it
        if not any([is_at_or_under(bound.goal, opening.bound.goal) for opening in openings]):
            if (opening := goal_opening(s, plan, bound)) is not None:
                openings.append(opening)
    return openings[:MAX_RUNNING_BOUNDS]


cdef Opening gang_opening(Search s, Plan plan):
    """The Opening for a gang that must lie in one vertex above the nodes, or None."""
    cdef GangPlan gang = plan.gang
    cdef Outline outline = Outline(
        region_type=gang.within, cell_type=ANY_NODE, slice_type=NONE, slice_size=1
    )
    if not is_above_nodes(s.graph, gang.within):
        return None
    cdef Bound bound = portion_bound(s.graph, plan)
    if bound is None:
        return None
    cdef const TypeTable* sliced = &s.graph.types[<int>gang.slices[0][0]] if gang.slices else NULL
    if sliced != NULL and not (sliced.inner or sliced.traits.nested):
        outline.slice_type = gang.slices[0][0]
        outline.slice_size = times(gang.slices[0][1], bound.goal.low)
    cdef Bound portions = new_bound(bound.goal, MAX_ROOM)  # so that gangs of any size share it
    portions.gang, portions.by_portions = plan, True
    cdef Forecast forecast = forecast_for(s, plan, portions, outline)
    return new_opening(forecast, bound, bound.needed, regions=1, among=s.changed_regions)


cdef Opening goal_opening(Search s, Plan plan, Bound bound):
    """The Opening for a bound on pools, or on whole regions at the top of a request; or None."""
    cdef const Goal* goal = bound.goal
    cdef Outline outline = Outline(
        region_type=NONE, cell_type=goal.type, slice_type=NONE, slice_size=1
    )
    if not is_above_nodes(s.graph, goal.type) or goal.grains_per_unit:
        return None
    cdef const TypeTable* table = &s.graph.types[goal.type]
    cdef Bound cells = new_bound(goal, 1)
    if table.traits.granule == 0 and goal.width == 0:  # they are all pools
        return new_opening(forecast_for(s, plan, cells, outline), bound, bound.needed, regions=1)
    if table.pooled or table.traits.nested or not goal.at_top:
        return None
    outline.region_type = goal.type
    if goal.width:
        outline.cell_type, cells = ANY_NODE, sole_node_bound(s.graph, goal)
        if cells is None or times(cells.needed, s.graph.row_count) == UNLIMITED:
            return None
    cdef int64_t room = cells.needed
    if goal.width and not (cells.goal.inner or s.graph.types[cells.goal.type].pooled):
        cells.needed = 1  # a node yields no more, so any number of them can share the forecast
    elif goal.width and cells.goal.inner and not (cells.goal.width or cells.goal.fraction):
        cells.needed = max(cells.needed, <int64_t>MAX_ROOM)  # likewise, with all that each has
    return new_opening(forecast_for(s, plan, cells, outline), bound, room, regions=bound.needed)


cdef Opening new_opening(
    Forecast forecast, Bound bound, int64_t room, int64_t regions, set among=None
):
    cdef Opening opening = Opening.__new__(Opening)
    cdef double time
    cdef int32_t i
    opening.forecast, opening.bound, opening.room, opening.regions = forecast, bound, room, regions
    opening.region_type = forecast.outline.region_type
    opening.waiting, opening.open = Events.__new__(Events), Events.__new__(Events)
    for i in range(forecast.used):
        if among is not None and forecast.regions[i].row not in among:
            continue
        if (time := never_before(&forecast.regions[i], room)) != INFINITY:
            opening.waiting.push(time, i)
    return opening


cdef double first_opening(Search s, Plan plan, Opening opening, double start) except -1:
    """The first time from `start` at which enough regions have room, or INFINITY.

    `start` must be no earlier than at the last call.
    """
    while is_in_time(s, plan, start):
        while opening.open.soonest() < end_of(s.graph, plan, start):
            opening.waiting.push(start, opening.open.pop())
        while opening.waiting.soonest() <= start:
            try_region(s, plan, opening, opening.waiting.pop(), start)
        if opening.open.used >= opening.regions:
            return start
        start = opening.waiting.soonest()
    return INFINITY


cdef int try_region(Search s, Plan plan, Opening opening, int32_t i, double start) except -1:
    """List a region as open if it has room from `start`, or else as waiting for a later time."""
    cdef const Region* region = &opening.forecast.regions[i]
    cdef double time = first_with_room(s.graph, plan, region, opening.room, start)
    if time == start:
        set_view(s, IN_FUTURE, start, end_of(s.graph, plan, start))
        s.next_booking = INFINITY
        if region_has_room(s, plan, opening, region.row):
            return opening.open.push(s.next_booking, i)
        time = next_chance(s, opening, region.row)
    return 0 if time == INFINITY else opening.waiting.push(time, i)


cdef bint region_has_room(Search s, Plan plan, Opening opening, int32_t r) except -1:
    """Whether a region has room in the search's window. That holds until `s.next_booking`."""
    cdef DomainTree t
    cdef int32_t d
    if opening.region_type == NONE:
        return units_in_pools(s, opening) >= opening.room
    if plan.gang is None:
        return cell_yield(s, opening.bound, r) > 0
    if not is_counted_exactly(s, plan):
        return portions_under(s, opening, r) >= opening.room
    t = widest_domain_tree(s.graph, plan.gang)
    if (d := domain_of_row(s.graph, t, r)) == NONE:
        return False
    count_room(s, plan, t, d, leads=False)
    return has_room(s, t, d, plan.gang.count, leads=False)


cdef int64_t units_in_pools(Search s, Opening opening) except -1:
    """What an opening's pools can give in the search's window, up to about what is wanted."""
    cdef const Picks* pools = cells_of(s, opening.forecast.bound)
    cdef int64_t total = 0
    cdef int32_t i = 0
    while i < pools.used and total < opening.room:
        total, i = plus(total, cell_yield(s, opening.bound, pools.at[i].row)), i + 1
    return total


cdef int64_t portions_under(Search s, Opening opening, int32_t top) except -1:
    """The portions of a gang that a region has room for, up to about what is wanted."""
    cdef int64_t total = 0
    cdef int32_t node = top
    while total < opening.room and (node := next_node(s.graph, node, top)) != NONE:
        total += cell_yield(s, opening.bound, node)
    return total


cdef double next_chance(Search s, Opening opening, int32_t top) except -1:
    """The next time at which a region might have the room that it lacks in the search's window."""
    cdef double time = s.window.start
    cdef int32_t i, r = s.rows[top].parent if s.rows[top].flags & POOL else top
    cdef const Picks* pools
    while r != NONE:  # whoever holds all of it must end first
        time, r = max(time, ends_in_window(s, r).last), s.rows[r].parent
    if time > s.window.start:
        return time
    time, r = INFINITY, top
    if opening.region_type != NONE:
        while r != NONE:
            time, r = min(time, ends_in_window(s, r).first), walk(s.graph, r, top)
        return time
    pools = cells_of(s, opening.forecast.bound)
    for i in range(pools.used):
        r = pools.at[i].row
        while r != NONE:
            time, r = min(time, ends_in_window(s, r).first), s.rows[r].parent
    return time


cdef int list_open_regions(Opening opening, RowList* rows) except -1:
    cdef int32_t i
    for i in range(opening.open.used):
        append_row(rows, opening.forecast.regions[opening.open.at[i].value].row)
    return 0


cdef struct Ends:
    double first, last


cdef Ends ends_in_window(Search s, int32_t r) noexcept:
    """When the holders of a row that overlap the window end: INFINITY and NEVER if none does."""
    cdef Ends ends = Ends(first=INFINITY, last=NEVER)
    cdef int32_t h = s.rows[r].holds
    cdef double end
    while any_in_window(s, h):
        if s.graph.holds[h].pick.bits and in_window(s, h):
            end = expected_end(s.graph, &s.graph.job_table[s.graph.holds[h].job])
            ends.first, ends.last = min(ends.first, end), max(ends.last, end)
        h = s.graph.holds[h].next
    return ends
