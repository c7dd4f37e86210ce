# Lazy peaks: further figures for an index, which are worked out only when a cursor asks for them.
#
# An index's own peaks know only what is free now, anywhere in a row. These know the rest: see
# `Subject` in store/filters.pyx. They follow the change log, so asking costs about as much as what
# has changed since they were last asked for. Like any peak, one may be too high but never too low.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef double JUST_UNDER = 1 - 1e-12  # a sum of huge counts, as a double, may have been rounded down


cdef LazyPeaks lazy_peaks(
    State g, TypeTable* table, const Index* index, Subject subject, int type, Filter requirement
):
    """The peaks of one subject for an index, which may be out of date."""
    key = table - g.types, index.order, subject, type, requirement
    cdef LazyPeaks peaks = g.lazy_peaks.get(key)
    if peaks is None:
        g.lazy_peaks[key] = peaks = LazyPeaks.__new__(LazyPeaks)
        peaks.subject, peaks.type, peaks.requirement = subject, type, requirement
    return peaks


cdef LazyPeaks refreshed(State g, TypeTable* table, const Index* index, LazyPeaks peaks):
    """Bring an index's lazy peaks up to date, and return them."""
    cdef Subject subject = peaks.subject
    cdef Unseen unseen = catch_up(g, &peaks.seen)
    cdef int64_t number
    peaks.metrics = 1 if subject == IDLE_NODES else table.width
    if subject == OUTLOOK:
        peaks.metrics = lasting_metric(table.width)
    elif subject == CHOICES:
        peaks.metrics = CHOICE_METRICS
    grow_zeroed(&peaks.stale, &peaks.stale_capacity, index.used, sizeof(uint32_t))
    grow(&peaks.values, &peaks.capacity, <int64_t>index.used * peaks.metrics, VALUES_OF_BLOCK)
    if unseen.is_lost:
        peaks.stamp = NONE
        if subject == OUTLOOK:
            start_outlooks(g, table, index, peaks)
    for number in range(unseen.first, unseen.end):
        mark_stale_around(g, table, index, peaks, changed_row(g, number))
    refresh_block(g, table, index, peaks, index.root)
    peaks.stamp = g.stamp
    return peaks


cdef int start_outlooks(State g, TypeTable* table, const Index* index, LazyPeaks peaks) except -1:
    """Fill in every outlook as if nothing were booked, which reads no holds. Then mark as stale the
    nodes of which that is false.
    """
    cdef int32_t j, h
    peaks.ignores_bookings, peaks.clock = True, g.clock
    refresh_block(g, table, index, peaks, index.root)
    peaks.ignores_bookings, peaks.stamp = False, g.stamp
    for j in range(len(g.job_ids)):
        h = g.job_table[j].holds if g.job_table[j].state in (RESERVED, DOWNTIME) else NONE
        while h != NONE:
            mark_stale_around(g, table, index, peaks, g.holds[h].pick.row)
            h = g.holds[h].next_of_job
    return 0


cdef void mark_stale_around(
    State g, TypeTable* table, const Index* index, LazyPeaks peaks, int32_t top
) noexcept:
    """Mark the entries of the table's rows that are at, above or below a row."""
    cdef int32_t r = g.rows[top].parent
    while r != NONE:
        mark_stale(g, table, index, peaks, r)
        r = g.rows[r].parent
    r = top
    while r != NONE:
        mark_stale(g, table, index, peaks, r)
        r = skip(g, r, top) if g.rows[r].flags & (NODE | INNER) else walk(g, r, top)


cdef inline void mark_stale(
    State g, TypeTable* table, const Index* index, LazyPeaks peaks, int32_t r
) noexcept:
    if g.rows[r].tally_index != NONE and table_of(g, &g.rows[r]) == table:
        if is_in_index(g, index, r):
            mark_path(index, peaks.stale, g.rows[r].tally_index)


cdef int refresh_block(
    State g, TypeTable* table, const Index* index, LazyPeaks peaks, int32_t number
) except -1:
    """Work out a block's stale entries again, or all of them if its rows have moved."""
    cdef const Block* block = &index.blocks[number]
    cdef uint64_t stale = peaks.stale[number]
    cdef double* values
    cdef int i, metric
    if block.stamp > peaks.stamp:
        stale = bit_at(block.used) - 1
    peaks.stale[number] = 0
    while stale:
        i, stale = lowest(stale), stale & (stale - 1)
        values = &peaks.values[(<int64_t>number * FANOUT + i) * peaks.metrics]
        for metric in range(peaks.metrics):
            values[metric] = 0
        if block.leaf:
            measure_row(g, table, peaks, block.entries[i], values)
        else:
            refresh_block(g, table, index, peaks, block.entries[i])
            raise_to_block(index, peaks, block.entries[i], values)
    return 0


cdef inline void raise_to_block(
    const Index* index, LazyPeaks peaks, int32_t block, double* values
) noexcept:
    """Raise each of some values to the largest that a block's entries have."""
    cdef const double* below = &peaks.values[<int64_t>block * FANOUT * peaks.metrics]
    cdef int _, metric
    for _ in range(index.blocks[block].used):
        for metric in range(peaks.metrics):
            values[metric] = max(values[metric], below[metric])
        below += peaks.metrics


cdef int measure_row(
    State g, TypeTable* table, LazyPeaks peaks, int32_t r, double* values
) except -1:
    """Work out one row's values, which start at 0."""
    cdef int32_t node = r
    cdef int c
    if not g.rows[r].present:
        return 0
    if peaks.subject == TOTALS:
        for c in range(table.width):
            values[c] = units_at(g, r, table.columns[c].type, TOTAL)
    elif peaks.subject == PIECES:
        find_largest_pieces(g, table, r, peaks.type, values)
    elif peaks.subject == CHOICES:
        measure_choices(g, peaks, r, values)
    elif peaks.subject == IDLE_NODES:
        while (node := next_node(g, node, r)) != NONE:
            values[0] += is_idle(&g.rows[node])
    elif peaks.ignores_bookings:
        values[<int>IDLE] = INFINITY if is_idle(&g.rows[r]) else 0
        for c in range(table.width):
            values[lasting_metric(c)] = units_at(g, r, table.columns[c].type, FREE)
    else:
        work_out_outlook(g, r, values)
    return 0


cdef void find_largest_pieces(
    State g, TypeTable* table, int32_t top, int type, double* values
) noexcept:
    """Find the most that is free, of each column, in any one vertex of a type under a row."""
    cdef int32_t r = top
    cdef Pick pick
    cdef int c
    while r != NONE:
        if g.rows[r].type == type:
            pick = pick_of(g, r, g.rows[r].present)
            for c in range(table.width):
                values[c] = max(values[c], units_under(g, &pick, table.columns[c].type, FREE))
        r = walk(g, r, top)


cdef int measure_choices(State g, LazyPeaks peaks, int32_t top, double* values) except -1:
    """Work out the ChoiceMetrics of the vertices at and under a row."""
    cdef int32_t r = top
    cdef uint64_t suitable
    cdef Tally tally
    while r != NONE:
        if g.rows[r].type == peaks.type:
            suitable = vertices_passing(g, peaks.requirement, r, g.rows[r].present)
            tally = own_tally(g, &g.rows[r], suitable)
            values[<int>EXISTING_UNITS] += tally.units[<int>TOTAL]
            values[<int>FREE_UNITS] += tally.units[<int>FREE]
            if is_device(g, r) and not g.rows[r].flags & ANCESTOR_HELD:
                measure_rooms(g, r, suitable & up_vertices(g, &g.rows[r]), values)
        r = walk(g, r, top)
    return 0


cdef void measure_rooms(State g, int32_t r, uint64_t devices, double* values) noexcept:
    """Raise the largest rooms to those of some devices of a row."""
    cdef int32_t rooms[64]
    cdef int32_t room = 0
    find_unheld_rooms(g, r, devices, rooms)
    while devices:
        room, devices = max(room, rooms[lowest(devices)]), devices & (devices - 1)
    values[<int>LARGEST_ROOM] = max(values[<int>LARGEST_ROOM], room)
    room = min(room, room_in_pools(g, r))
    values[<int>LARGEST_ROOM_WITH_POOLS] = max(values[<int>LARGEST_ROOM_WITH_POOLS], room)


cdef inline void require_either(
    Cursor* cursor, LazyPeaks peaks, int one, double floor, int other, double other_floor
) noexcept:
    """Make a cursor pass over the rows where neither of two metrics reaches its floor."""
    if cursor.lazy_count < MAX_LAZY_TESTS:
        cursor.lazy_tests[cursor.lazy_count] = LazyTest(
            values=peaks.values,
            stride=peaks.metrics,
            metric=one,
            floor=floor * JUST_UNDER,
            other=other,
            other_floor=other_floor * JUST_UNDER,
        )
        cursor.lazy_count += 1


cdef inline void require_lazy(Cursor* cursor, LazyPeaks peaks, int metric, double floor) noexcept:
    """Make a cursor pass over the rows where a metric is below a floor."""
    require_either(cursor, peaks, metric, floor, metric, floor)
