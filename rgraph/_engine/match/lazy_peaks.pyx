# Lazy peaks: further figures for an index, which are worked out only when a cursor asks for them.
#
# An index's own peaks know only what is free now, anywhere in a row. These know the rest: see
# `Subject` in store/filters.pyx. They follow the change log, so asking costs about as much as what
# has changed since they were last asked for. Like any peak, one may be too high but never too low.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef inline int until_metric(int column) noexcept:
    """Of BOOKINGS: a window that ends after this time gets no more than `lasting_metric`."""
    return 1 + 2 * column


cdef inline int lasting_metric(int column) noexcept:
    """Of BOOKINGS: the units that are free now and that no booking ever takes."""
    return 2 + 2 * column


cdef LazyPeaks lazy_peaks(State g, TypeTable* table, const Index* index, Subject subject, int type):
    """The peaks of one subject for an index, brought up to date. `type` is for PIECES."""
    key = table - g.types, index.order, subject, type
    cdef LazyPeaks peaks = g.lazy_peaks.get(key)
    if peaks is None:
        g.lazy_peaks[key] = peaks = LazyPeaks.__new__(LazyPeaks)
        peaks.subject, peaks.type = subject, type
    cdef Unseen unseen = catch_up(g, &peaks.seen)
    cdef int64_t number
    peaks.metrics = 1 if subject == IDLE_NODES else table.width
    if subject == BOOKINGS:
        peaks.metrics = until_metric(table.width)
    grow_zeroed(&peaks.stale, &peaks.stale_capacity, index.used, sizeof(uint32_t))
    grow(&peaks.values, &peaks.capacity, <int64_t>index.used * peaks.metrics, VALUES_OF_BLOCK)
    if unseen.is_lost:
        peaks.stamp = NONE
    for number in range(unseen.first, unseen.end):
        mark_stale_around(g, table, index, peaks, changed_row(g, number))
    refresh_block(g, table, index, peaks, index.root)
    peaks.stamp = g.stamp
    return peaks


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
    cdef int32_t above = g.rows[r].parent, node = r
    cdef double closes = INFINITY
    cdef int c
    if not g.rows[r].present:
        return 0
    if peaks.subject == TOTALS:
        for c in range(table.width):
            values[c] = tally_at(g, r, table.columns[c].type).units[<int>TOTAL]
    elif peaks.subject == PIECES:
        find_largest_pieces(g, table, r, peaks.type, values)
    elif peaks.subject == IDLE_NODES:
        while (node := next_node(g, node, r)) != NONE:
            values[0] += is_idle(&g.rows[node])
    else:
        while above != NONE:
            closes, above = min(closes, first_booking(g, above, 1).start), g.rows[above].parent
        values[<int>IDLE] = closes
        measure_bookings(g, table, r, closes, values)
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


cdef struct Booking:
    double start  # INFINITY if there is none
    uint64_t vertices


cdef Booking first_booking(State g, int32_t r, uint64_t among) noexcept:
    """The reservation or window that is first to take any of some vertices of a row."""
    cdef Booking first = Booking(start=INFINITY, vertices=0)
    cdef const Job* job
    cdef int32_t h = g.rows[r].holds
    while h != NONE and g.holds[h].latest > -INFINITY:
        job = &g.job_table[g.holds[h].job]
        if is_booking(job) and job.start < min(job.end, first.start):
            if picked_vertices(g, &g.holds[h].pick) & among:
                first = Booking(start=job.start, vertices=picked_vertices(g, &g.holds[h].pick))
        h = g.holds[h].next
    return first


cdef int measure_bookings(
    State g, TypeTable* table, int32_t r, double closes, double* values
) except -1:
    """Add a subtree to a row's BOOKINGS. `closes` is when a booking first takes an ancestor."""
    cdef const Row* row = &g.rows[r]
    cdef Booking first = first_booking(g, r, row.present)
    cdef uint64_t unbooked = free_vertices(row)
    cdef int32_t child = row.first
    cdef int64_t lasting = 0
    cdef double until = 0
    cdef Window window
    cdef PoolUse use
    values[<int>IDLE] = min(values[<int>IDLE], first.start)
    if not row.flags & POOL:
        if unbooked != row.present:
            first = first_booking(g, r, unbooked)
        while first.start < closes:
            until, unbooked = first.start, unbooked & ~first.vertices
            closes = until if child != NONE else closes
            first = first_booking(g, r, unbooked)
        lasting = popcount(unbooked) * row.size
    elif unbooked:
        lasting = row.size - row.busy
        if first.start < closes and g.clock < closes:
            window = planning_window(g.clock, closes)
            use = planned_use(g, &window, r)
            lasting, until = max(0, min(lasting, row.size - use.peak)), use.last_booking
    if lasting and closes != INFINITY:
        lasting, until = 0, closes
    cdef int c = column_in(table, row.type)
    values[until_metric(c)] = max(values[until_metric(c)], until)
    values[lasting_metric(c)] += lasting
    while child != NONE:
        if g.rows[child].present:
            measure_bookings(g, table, child, closes, values)
        child = g.rows[child].next
    return 0


cdef inline void require_either(
    Cursor* cursor, LazyPeaks peaks, int one, double floor, int other, double other_floor
) noexcept:
    """Make a cursor pass over the rows where neither of two metrics reaches its floor."""
    if cursor.lazy_count < MAX_LAZY_TESTS:
        cursor.lazy_tests[cursor.lazy_count] = LazyTest(
            values=peaks.values,
            stride=peaks.metrics,
            metric=one,
            floor=floor,
            other=other,
            other_floor=other_floor,
        )
        cursor.lazy_count += 1


cdef inline void require_lazy(Cursor* cursor, LazyPeaks peaks, int metric, double floor) noexcept:
    """Make a cursor pass over the rows where a metric is below a floor."""
    require_either(cursor, peaks, metric, floor, metric, floor)
