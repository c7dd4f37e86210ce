# How much of a pool is in use over time. A device that is shared is a pool of ONE_DEVICE units.
#
# A pool outside the nodes may have thousands of holders, so from the first search that asks, it has
# a PoolTimeline, which each hold's coming and going keeps up to date. A pool inside a node has few,
# and they are added up each time.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memmove


cdef struct PoolUse:
    # How a pool is used in a window.
    int64_t peak  # the most units at once
    double peaks_at  # the first time that it has those
    double crowded  # the last time that they rise above some limit, or NEVER
    double last_booking  # the last start inside the window, or NEVER
    double next_booking  # the first start after it, or INFINITY


cdef struct UseStep:
    # All that happens to a pool at one time. The sums may wrap, and come right again later.
    double time
    uint64_t taken, given  # the units of the jobs and reservations that start, and that end
    int32_t windows  # how many maintenance windows start, less those that end
    int32_t events  # how many starts and ends it stands for


@cython.final
@cython.internal
cdef class PoolTimeline:
    """The starts and ends of a pool's holders, in order. Running jobs start at 0."""

    cdef UseStep* steps
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.steps)


cdef struct UseReader:
    # A walk along a PoolTimeline, in which whatever is overdue ends `soon`.
    const UseStep* next
    const UseStep* end
    double clock, soon
    int64_t size  # of the pool
    uint64_t used, overdue
    int32_t windows
    double time  # where the walk has got to
    bint rose  # something starts then


cdef inline PoolUse no_use(const Window* window) noexcept:
    return PoolUse(
        peak=0,
        peaks_at=window.start,
        crowded=NEVER,
        last_booking=NEVER,
        next_booking=INFINITY,
    )


cdef inline void note_use(PoolUse* use, double time, int64_t units) noexcept:
    if units > use.peak:
        use.peak, use.peaks_at = units, time


cdef PoolUse pool_use(
    State g, const Window* window, int32_t pool, int64_t limit, uint64_t device=0
) except *:
    """Add up the holds on a pool over a window. More than `limit` units in use is `crowded`.

    With `device`, the pool is the vertex at that bit of the row.
    """
    cdef Events changes = g.pool_changes
    cdef PoolUse use = no_use(window)
    cdef int32_t i, h = g.rows[pool].holds
    cdef int64_t units, used = 0, whole_pool = ONE_DEVICE if device else max(size_of(g, pool), 1)
    cdef const Job* job
    cdef bint is_last_at_time, rose = False
    cdef double past = window.start if window.start >= soon(g) else NEVER
    changes.used = 0
    while h != NONE and g.holds[h].latest > past:
        job = &g.job_table[g.holds[h].job]
        if not is_counted(g, window, g.holds[h].job) or device & ~g.holds[h].pick.bits:
            pass
        elif overlaps(g, window, job):
            units = whole_pool
            if device:
                units = fraction_of_each(&g.holds[h].pick)
            elif job.state != DOWNTIME:
                units = min(<int64_t>g.holds[h].pick.bits, whole_pool)
            if expected_start(job) > window.start:
                use.last_booking = max(use.last_booking, job.start)
                changes.add(job.start, units)
            else:
                used, rose = plus(used, units), True
            changes.add(counted_end(g, window, job), -units)
        else:
            use.next_booking = min(use.next_booking, booked_after(window, job))
        h = g.holds[h].next
    use.peak = used
    use.crowded = window.start if rose and used > limit else NEVER
    if use.last_booking == NEVER:  # the use only falls
        return use
    changes.sort()
    rose = False
    for i in range(changes.used):
        used = <int64_t>(<uint64_t>used + changes.at[i].value)  # may wrap between equal times
        rose |= changes.at[i].value > 0
        is_last_at_time = i + 1 == changes.used or changes.at[i + 1].time != changes.at[i].time
        if is_last_at_time and rose:
            note_use(&use, changes.at[i].time, whole_pool if used < 0 else used)
            if not 0 <= used <= limit:
                use.crowded = changes.at[i].time
        rose &= not is_last_at_time
    return use


cdef PoolUse planned_use(State g, const Window* window, int32_t pool) except *:
    """As `pool_use`, for a `planning_window`, and with no `crowded`."""
    if g.rows[pool].flags & INNER or window.assumed_released != NULL:
        return pool_use(g, window, pool, UNLIMITED)
    cdef UseReader reader = read_timeline(g, pool)
    cdef PoolUse use = no_use(window)
    while next_use(&reader) and reader.time <= window.start:
        use.peak = units_in_use(&reader)
    while reader.time < window.end:
        if reader.rose:
            note_use(&use, reader.time, units_in_use(&reader))
            use.last_booking = reader.time
        next_use(&reader)
    while not reader.rose and next_use(&reader):
        pass
    use.next_booking = reader.time
    return use


cdef UseReader read_timeline(State g, int32_t pool) except *:
    """A walk from the start of a pool's timeline, which is made if it has none."""
    cdef PoolTimeline timeline = g.pool_timelines.get(pool)
    if timeline is None:
        g.pool_timelines[pool] = timeline = make_timeline(g, pool)
    return UseReader(
        next=timeline.steps,
        end=timeline.steps + timeline.used,
        clock=g.clock,
        soon=soon(g),
        size=size_of(g, pool),
        used=0,
        overdue=0,
        windows=0,
        time=NEVER,
        rose=False,
    )


cdef inline bint next_use(UseReader* reader) noexcept:
    """Move on to the next time at which the use changes. False, and INFINITY, if there is none."""
    cdef const UseStep* step = reader.next
    reader.time, reader.rose = INFINITY if step == reader.end else step.time, False
    if reader.overdue and reader.soon <= reader.time:
        reader.time, reader.used, reader.overdue = reader.soon, reader.used - reader.overdue, 0
    if step != reader.end and step.time == reader.time:
        reader.used += step.taken
        reader.windows += step.windows
        reader.rose = step.taken != 0 or step.windows > 0
        if step.time <= reader.clock:
            reader.overdue += step.given
        else:
            reader.used -= step.given
        reader.next += 1
    return reader.time != INFINITY


cdef inline int64_t units_in_use(const UseReader* reader) noexcept:
    """The units in use where a walk has got to, up to the size of the pool."""
    return reader.size if reader.windows else min(reader.used, <uint64_t>reader.size)


cdef PoolTimeline make_timeline(State g, int32_t pool):
    cdef PoolTimeline timeline = PoolTimeline.__new__(PoolTimeline)
    cdef Events times = Events.__new__(Events)
    cdef int32_t i, h = g.rows[pool].holds
    while h != NONE:
        times.add(expected_start(&g.job_table[g.holds[h].job]), 2 * h)
        times.add(g.job_table[g.holds[h].job].end, 2 * h + 1)
        h = g.holds[h].next
    times.sort()  # so that each step is appended
    for i in range(times.used):
        count_event(g, timeline, times.at[i].value // 2, is_end=times.at[i].value % 2, sign=1)
    return timeline


cdef inline int track_hold(State g, int32_t h, int sign) except -1:
    """Count a hold into (1) or out of (-1) the timeline of its row, if that has one."""
    cdef int32_t r = g.holds[h].pick.row
    return track_pool_hold(g, r, h, sign) if g.rows[r].flags & (POOL | INNER) == POOL else 0


cdef int track_pool_hold(State g, int32_t r, int32_t h, int sign) except -1:
    cdef PoolTimeline timeline = g.pool_timelines.get(r)
    if timeline is not None:
        count_event(g, timeline, h, is_end=False, sign=sign)
        count_event(g, timeline, h, is_end=True, sign=sign)
    return 0


cdef int count_event(State g, PoolTimeline timeline, int32_t h, bint is_end, int sign) except -1:
    """Count the start or the end of a hold into (1) or out of (-1) a timeline."""
    cdef const Job* job = &g.job_table[g.holds[h].job]
    cdef double time = job.end if is_end else expected_start(job)
    if time == INFINITY:
        return 0
    cdef int32_t i = step_at(timeline, time)
    cdef UseStep* step = &timeline.steps[i]
    if job.state == DOWNTIME:
        step.windows += -sign if is_end else sign
    elif is_end:
        step.given += sign * g.holds[h].pick.bits
    else:
        step.taken += sign * g.holds[h].pick.bits
    step.events += sign
    if not step.events:
        timeline.used -= 1
        memmove(step, step + 1, (timeline.used - i) * sizeof(UseStep))
    return 0


cdef int32_t step_at(PoolTimeline timeline, double time) except -1:
    """The index of a timeline's step for a time, which is inserted if there is none."""
    cdef int32_t middle, i = 0, high = timeline.used
    while i < high:
        middle = (i + high) // 2
        if timeline.steps[middle].time < time:
            i = middle + 1
        else:
            high = middle
    if i == timeline.used or timeline.steps[i].time != time:
        grow(&timeline.steps, &timeline.capacity, timeline.used + 1, sizeof(UseStep))
        memmove(&timeline.steps[i + 1], &timeline.steps[i], (timeline.used - i) * sizeof(UseStep))
        timeline.steps[i] = UseStep(time=time, taken=0, given=0, windows=0, events=0)
        timeline.used += 1
    return i
