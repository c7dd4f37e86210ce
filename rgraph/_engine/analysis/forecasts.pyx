# A forecast says how much each region could give a bound, at each instant from now on.
#
# A region is a rack or the like, and its room is the sum of what its cells yield. A request needs
# that room all through its window, so a forecast tells when it can't start, and openings.pyx tries
# the times that are left. A forecast may promise too much, but never too little: it leaves out who
# holds a cell's ancestors, and jobs that have overrun since it was made.
#
# The graph keeps the latest few. They follow the change log, and work out again only the cells that
# have changed.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef enum:
    MAX_FORECASTS = 32  # that a graph keeps
    LEVEL_BITS = 4
    LEVELS = 1 << LEVEL_BITS  # of room, for each of which a region knows when it is first reached


cdef struct Outline:
    # What a forecast's regions and cells are.
    int region_type  # the topmost of this type; with NONE, the lowest row that has all the cells
    int cell_type  # or ANY_NODE
    int slice_type  # a region's room is in whole slices from each vertex of this type; or NONE
    int64_t slice_size


cdef struct RoomStep:
    # A change in what one cell yields.
    double time
    int64_t change
    int64_t room  # of the region, once all that happens at this time has
    int32_t cell
    int32_t slice_row  # the vertex that its slices would lie in


cdef struct Region:
    int32_t row
    int32_t used, capacity
    int shift  # a level is 1 << shift of room
    double reaches[LEVELS]  # by level, the first time that it has so much; or INFINITY
    RoomStep* steps  # in order of time
    RowList stale  # the cells whose steps are out of date


@cython.final
@cython.internal
cdef class Forecast:
    cdef Plan plan  # that it was made for, and that owns its bound's goal
    cdef Policy policy
    cdef Bound bound  # for its cells' yields
    cdef Outline outline
    cdef double clock  # when its oldest steps were worked out
    cdef Region* regions
    cdef int32_t used, capacity
    cdef dict region_of  # by row, its index in `regions`
    cdef RowList stale  # the indexes of the regions that have stale cells
    cdef uint8_t* is_stale  # by row, for cells
    cdef int64_t* sums  # by row, for `add_up_steps` to work in
    cdef Events times  # for `add_cell_steps` to work in
    cdef int32_t row_capacity, sum_capacity
    cdef Precedent idle  # what an idle node yields
    cdef int64_t seen  # its place in the change log

    def __dealloc__(self):
        cdef int32_t i
        for i in range(self.used):
            PyMem_Free(self.regions[i].steps)
            PyMem_Free(self.regions[i].stale.at)
        PyMem_Free(self.regions)
        PyMem_Free(self.stale.at)
        PyMem_Free(self.is_stale)
        PyMem_Free(self.sums)


cdef Forecast forecast_for(Search s, Plan plan, Bound bound, Outline outline):
    """The forecast for a bound's kind of goal, up to date. A search must have been begun."""
    cdef dict known = s.graph.forecasts
    kind = kind_of_goal(bound.goal if bound.gang is None else plan.goals), bound.gang is None
    kind += (plan.max_per,)
    cells = kind, bound.needed, outline.cell_type, plan.schema, plan.filter, s.policy.whole_nodes
    key = cells, outline.region_type, outline.slice_type, outline.slice_size
    cdef Forecast forecast = known.pop(key, None)
    if forecast is None:
        forecast = Forecast.__new__(Forecast)
        start_forecast(s, forecast, plan, bound, outline)
        alike = [other for other in known if other[0] == cells]
        if alike and outline.cell_type == ANY_NODE:
            borrow_steps(s, forecast, known[alike.pop()])
    if len(known) == MAX_FORECASTS:
        del known[next(iter(known))]
    known[key] = forecast
    update_forecast(s, forecast)
    return forecast


cdef int start_forecast(Search s, Forecast f, Plan plan, Bound bound, Outline outline) except -1:
    """Give a blank forecast its regions, with no steps yet."""
    cdef int32_t r = WORLD
    f.plan, f.bound, f.outline, f.clock, f.region_of = plan, bound, outline, s.graph.clock, {}
    f.times = Events.__new__(Events)
    f.policy = counting_policy(s.policy.whole_nodes)
    if outline.region_type == NONE:
        return add_region(f, lowest_with_all(s.graph, outline.cell_type))
    while r != NONE:
        if s.rows[r].type == outline.region_type:
            add_region(f, r)
        r = next_with(s.graph, r, WORLD, outline.region_type)
    return 0


cdef inline int32_t next_with(State g, int32_t r, int32_t top, int type) noexcept:
    """The next row of a walk that looks for the topmost rows of a type outside the nodes."""
    if g.rows[r].type == type or g.rows[r].flags & NODE:
        return skip(g, r, top)
    return walk(g, r, top)


cdef int32_t lowest_with_all(State g, int type) noexcept:
    """The lowest row that has all the units of a type on or below it."""
    cdef int64_t total = units_at(g, WORLD, type, TOTAL)
    cdef int32_t r = WORLD, child = g.rows[r].first
    while child != NONE and total:
        if g.rows[child].present and units_at(g, child, type, TOTAL) == total:
            r, child = child, g.rows[child].first
        else:
            child = g.rows[child].next
    return r


cdef int add_region(Forecast f, int32_t r) except -1:
    grow_zeroed(&f.regions, &f.capacity, f.used + 1, sizeof(Region))
    f.regions[f.used].row, f.region_of[r] = r, f.used
    f.used += 1
    return 0


cdef int borrow_steps(Search s, Forecast f, Forecast lender) except -1:
    """Fill a new forecast from one that differs only in its regions or slices.

    Nodes that lie in none of the lender's regions are left stale.
    """
    cdef State g = s.graph
    cdef Region* region
    cdef RoomStep step
    cdef int32_t i, j, node, parent = NONE, target = NONE
    update_forecast(s, lender)
    f.seen, f.clock = lender.seen, lender.clock
    grow_zeroed(&f.is_stale, &f.row_capacity, g.row_count, sizeof(uint8_t))
    for i in range(lender.used):
        for step in lender.regions[i].steps[:lender.regions[i].used]:
            if g.rows[step.cell].parent != parent:
                parent = g.rows[step.cell].parent
                target = region_around(g, f, parent)
            if target != NONE:
                step.slice_row = slice_row_of(g, f, step.cell, f.regions[target].row)
                append_step(&f.regions[target], &step)
    for j in range(f.used):
        region, parent = &f.regions[j], NONE
        grow(&region.steps, &region.capacity, 2 * <int64_t>region.used, sizeof(RoomStep))
        sort_steps(region.steps, region.used, aside=&region.steps[region.used])
        mark_region(f, j)
        node = region.row
        while (node := next_node(g, node, region.row)) != NONE:
            if g.rows[node].parent != parent:
                parent = g.rows[node].parent
                target = region_around(g, lender, parent)
            if target == NONE:
                mark_cells(g, f, node, j)
    return 0


cdef int32_t region_around(State g, Forecast f, int32_t r) except -2:
    """The index of the region that a row is, or lies in; or NONE."""
    while r != NONE and r not in f.region_of:
        r = g.rows[r].parent
    return NONE if r == NONE else f.region_of[r]


cdef inline int32_t slice_row_of(State g, Forecast f, int32_t r, int32_t region_row) noexcept:
    """The vertex of the slices' type that a cell is in, or else its region."""
    while r != region_row and g.rows[r].type != f.outline.slice_type:
        r = g.rows[r].parent
    return r


cdef int update_forecast(Search s, Forecast f) except -1:
    """Work out again the cells that have changed. It changes the search's view."""
    cdef Unseen unseen = catch_up(s.graph, &f.seen)
    cdef int64_t number
    cdef int32_t i
    grow_zeroed(&f.is_stale, &f.row_capacity, s.graph.row_count, sizeof(uint8_t))
    for i in range(f.used if unseen.is_lost else 0):
        f.regions[i].used = 0
        mark_region(f, i)
        mark_cells(s.graph, f, f.regions[i].row, i)
    for number in range(unseen.first, unseen.end):
        mark_cells_around(s.graph, f, changed_row(s.graph, number))
    for i in range(f.stale.used):
        update_region(s, f, &f.regions[f.stale.at[i]])
    f.stale.used = 0
    return 0


cdef inline bint is_cell_of(State g, Forecast f, int32_t r) noexcept:
    if f.outline.cell_type == ANY_NODE:
        return g.rows[r].flags & NODE
    return g.rows[r].type == f.outline.cell_type and not g.rows[r].flags & LINK


cdef int mark_cells_around(State g, Forecast f, int32_t changed) except -1:
    """Mark as stale the cell that a row is in, or else the cells under the row."""
    cdef int32_t r = changed
    while r != NONE:
        changed, r = r if is_cell_of(g, f, r) else changed, g.rows[r].parent
    return mark_cells(g, f, changed, region_around(g, f, changed))


cdef int mark_cells(State g, Forecast f, int32_t r, int32_t region) except -1:
    """Mark the cells at or under a row as stale. It lies in `region`, or with NONE above any."""
    cdef int32_t child = g.rows[r].first
    if region == NONE and not g.rows[r].flags & NODE:
        region = f.region_of.get(r, NONE)
    if is_cell_of(g, f, r):
        if region != NONE and not f.is_stale[r]:
            mark_region(f, region)
            append_row(&f.regions[region].stale, r)
            f.is_stale[r] = True
    elif not g.rows[r].flags & NODE:
        while child != NONE:
            mark_cells(g, f, child, region)
            child = g.rows[child].next
    return 0


cdef inline int mark_region(Forecast f, int32_t i) except -1:
    """List a region as stale, which its `shift` of NONE then shows."""
    if f.regions[i].shift != NONE:
        append_row(&f.stale, i)
        f.regions[i].shift = NONE
    return 0


cdef int update_region(Search s, Forecast f, Region* region) except -1:
    """Replace the steps of a region's stale cells."""
    cdef int32_t i, cell, kept = 0
    for i in range(region.used):
        if not f.is_stale[region.steps[i].cell]:
            region.steps[kept] = region.steps[i]
            kept += 1
    region.used = kept
    for i in range(region.stale.used):
        cell = region.stale.at[i]
        look_ahead(s.graph, &region.stale.at[i + 1], region.stale.used - i - 1)
        f.is_stale[cell] = False
        if s.rows[cell].flags & POOL:
            add_pool_steps(s, region, cell)
        elif s.rows[cell].present:
            add_cell_steps(s, f, region, cell)
    region.stale.used = 0
    grow(&region.steps, &region.capacity, 2 * <int64_t>region.used - kept, sizeof(RoomStep))
    sort_steps(&region.steps[kept], region.used - kept, aside=&region.steps[region.used])
    merge_steps(region.steps, kept, region.used - kept, aside=&region.steps[region.used])
    return add_up_steps(s.graph, f, region)


cdef void sort_steps(RoomStep* steps, int32_t count, RoomStep* aside) noexcept:
    if count > 1:
        sort_steps(steps, count // 2, aside)
        sort_steps(&steps[count // 2], count - count // 2, aside)
        merge_steps(steps, count // 2, count - count // 2, aside)


cdef inline void merge_steps(RoomStep* steps, int32_t old, int32_t new, RoomStep* aside) noexcept:
    """Merge two runs of steps that are each in order. `aside` has capacity for the second."""
    cdef int32_t i
    if not (old and new and steps[old - 1].time > steps[old].time):
        return
    for i in range(new):
        aside[i] = steps[old + i]
    while new:
        if old and steps[old - 1].time > aside[new - 1].time:
            old -= 1
            steps[old + new] = steps[old]
        else:
            new -= 1
            steps[old + new] = aside[new]


cdef inline int add_step(Region* region, RoomStep* step, double time, int64_t gives) except -1:
    """Record what a cell yields from some time. `step.room` carries what it yielded before."""
    if gives != step.room:
        step.time, step.change, step.room = time, gives - step.room, gives
        append_step(region, step)
    return 0


cdef inline int append_step(Region* region, const RoomStep* step) except -1:
    grow(&region.steps, &region.capacity, region.used + 1, sizeof(RoomStep))
    region.steps[region.used] = step[0]
    region.used += 1
    return 0


cdef int add_pool_steps(Search s, Region* region, int32_t pool) except -1:
    cdef RoomStep step = RoomStep(time=0, change=0, room=0, cell=pool, slice_row=NONE)
    cdef UseReader reader = read_timeline(s.graph, pool)
    if up_vertices(s.graph, &s.rows[pool]):
        add_step(region, &step, 0, reader.size)
        while next_use(&reader):
            add_step(region, &step, reader.time, reader.size - units_in_use(&reader))
    return 0


cdef int add_cell_steps(Search s, Forecast f, Region* region, int32_t cell) except -1:
    """Add a step for each time at which a cell's yield changes, starting with the present."""
    cdef RoomStep step = RoomStep(time=0, change=0, room=0, cell=cell, slice_row=NONE)
    cdef Events times = f.times
    cdef int32_t i
    cdef int64_t gives
    step.slice_row = slice_row_of(s.graph, f, cell, region.row)
    list_times_of_holds(s.graph, cell, times)
    for i in range(times.used):
        if times.at[i].time != INFINITY:
            gives = yield_at(s, f, cell, times.at[i].time, is_idle=i + 1 == times.used)
            add_step(region, &step, times.at[i].time, gives)
    return 0


cdef int64_t yield_at(Search s, Forecast f, int32_t cell, double time, bint is_idle) except -1:
    """What a cell yields at an instant. `is_idle` says that all its holders have ended by then."""
    if time == s.graph.clock and not s.rows[cell].flags & ANCESTOR_HELD:
        if not may_give(s, f.bound.goal, cell, FREE):
            return 0
    set_view(s, IN_FUTURE, time, nextafter(time, INFINITY))
    # With a `max_per`, like nodes differ by what they lie in.
    cdef bint is_typical = is_idle and s.rows[cell].flags & NODE and f.plan.max_per is None
    if not (is_typical and is_as_built(s, cell)):
        return yield_inside(s, f.bound, cell)
    if not has_precedent(s.graph, &f.idle, cell):
        f.idle.answer = yield_inside(s, f.bound, cell)
    return f.idle.answer


cdef int list_times_of_holds(State g, int32_t top, Events times) except -1:
    """List the present, and the later times at which holders in a subtree start or end.

    INFINITY is among them if one never ends.
    """
    cdef const Job* job
    cdef int32_t h, last_job = NONE, r = top
    times.used = 0
    times.add(g.clock, 0)
    while r != NONE:
        h, r = g.rows[r].holds, walk(g, r, top)
        while h != NONE and g.holds[h].latest > -INFINITY:
            if g.holds[h].job != last_job:
                last_job = g.holds[h].job
                job = &g.job_table[last_job]
                if expected_start(job) > g.clock:
                    times.add_once(job.start)
                if expected_end(g, job) > g.clock:
                    times.add_once(expected_end(g, job))
            h = g.holds[h].next
    return 0


cdef int add_up_steps(State g, Forecast f, Region* region) except -1:
    """Work out a region's room after each step, and when it first reaches each level."""
    cdef RoomStep* steps = region.steps
    cdef int64_t size = f.outline.slice_size, room = 0, most = 0
    cdef int32_t i
    cdef int level = 1
    if f.outline.slice_type != NONE:
        grow(&f.sums, &f.sum_capacity, g.row_count, sizeof(int64_t))
        for i in range(region.used):
            f.sums[steps[i].slice_row] = 0
    for i in range(region.used):
        if f.outline.slice_type == NONE:
            room += steps[i].change
        else:
            room -= f.sums[steps[i].slice_row] // size * size
            f.sums[steps[i].slice_row] += steps[i].change
            room += f.sums[steps[i].slice_row] // size * size
        steps[i].room = room
    for i in reversed(range(region.used)):
        if i + 1 < region.used and steps[i + 1].time == steps[i].time:
            steps[i].room = steps[i + 1].room
        most = max(most, steps[i].room)
    region.shift, region.reaches[0] = max(0, highest(most | 1) + 1 - LEVEL_BITS), 0
    for i in range(region.used):
        while level <= steps[i].room >> region.shift:
            region.reaches[level] = steps[i].time
            level += 1
    for i in range(level, LEVELS):
        region.reaches[i] = INFINITY
    return 0


cdef inline double never_before(const Region* region, int64_t needed) noexcept:
    """A time before which a region certainly hasn't so much room."""
    return region.reaches[needed >> region.shift] if needed >> region.shift < LEVELS else INFINITY


cdef int32_t steps_until(const Region* region, double time) noexcept:
    """How many of a region's steps are at or before a time."""
    cdef int32_t middle, low = 0, high = region.used
    while low < high:
        middle = (low + high) // 2
        if region.steps[middle].time <= time:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline int64_t room_at(const Region* region, double time) noexcept:
    cdef int32_t i = steps_until(region, time)
    return region.steps[i - 1].room if i else 0


cdef double first_with_room(
    State g, Plan plan, const Region* region, int64_t needed, double start
) noexcept:
    """The first time from `start` with enough room all through a plan's window, or INFINITY."""
    cdef int32_t i, first = steps_until(region, start)
    cdef double found = start if first and region.steps[first - 1].room >= needed else INFINITY
    for i in range(first, region.used):
        if found != INFINITY and region.steps[i].time >= end_of(g, plan, found):
            break
        if region.steps[i].room < needed:
            found = INFINITY
        elif found == INFINITY:
            found = region.steps[i].time
    return found
