# Tallies: for each row with a seat, the units of each type on or below it.
#
# A row's own share is a pure function of the row, `own_tally`. Whatever changes a row goes through
# this file, which passes the difference to its ancestors and their indexes. So `check` can rebuild
# every count.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

cdef Tally NOTHING = Tally([0, 0, 0, 0])


cdef inline Type* lane_of(State g, const Row* row) noexcept:
    return &g.types[NODE_TYPE if row.flags & NODE else row.type]


cdef inline int column_in(const Type* lane, int type) noexcept:
    return lane.column_of[type] - 1 if type < lane.map_room else NONE


cdef inline uint64_t up_vertices(const Row* row) noexcept:
    return 0 if row.flags & DARK else row.present & ~row.down


cdef inline uint64_t free_vertices(const Row* row) noexcept:
    """The vertices that are up and have something left to give."""
    if row.flags & FENCED:
        return 0
    if row.flags & POOL:
        return up_vertices(row) if row.busy < <uint64_t>row.size else 0
    return up_vertices(row) & ~row.busy


cdef inline uint64_t allocated_vertices(const Row* row) noexcept:
    cdef uint64_t given = row.busy != 0 if row.flags & POOL else row.busy
    return given | up_vertices(row) if row.flags & FENCED else given


cdef inline Tally own_tally(const Row* row, uint64_t among) noexcept:
    """The units in some of a row's vertices."""
    cdef Tally tally
    cdef uint64_t up = up_vertices(row) & among
    tally.units[<int>TOTAL] = popcount(row.present & among) * row.size
    tally.units[<int>UP] = popcount(up) * row.size
    if row.flags & POOL:
        tally.units[<int>FREE] = row.size - row.busy if free_vertices(row) else 0
        tally.units[<int>ALLOCATED] = max(
            <int64_t>row.busy, tally.units[<int>UP] - tally.units[<int>FREE]
        )
    else:
        tally.units[<int>FREE] = popcount(free_vertices(row) & among) * row.size
        tally.units[<int>ALLOCATED] = popcount(allocated_vertices(row) & among) * row.size
    return tally


cdef inline const Tally* tally_at(State g, int32_t r, int type) noexcept:
    """The units of a type on or below a row that has a seat."""
    cdef Type* lane = lane_of(g, &g.rows[r])
    cdef int c = column_in(lane, type)
    return &NOTHING if c == NONE else &lane.columns[c].tallies[g.rows[r].seat]


cdef int64_t units_under(State g, const Pick* pick, int type, Measure measure) noexcept:
    """The units of a type on or below the picked vertices."""
    cdef Row* row = &g.rows[pick.row]
    if row.seat != NONE:
        return tally_at(g, pick.row, type).units[<int>measure]
    return own_tally(row, pick.bits).units[<int>measure] if row.type == type else 0


cdef inline void add_tally(Tally* tally, const Tally* change) noexcept:
    """By way of copies, which tell the compiler that it may add them as vectors."""
    cdef Tally sum = tally[0], more = change[0]
    cdef int m
    for m in range(<int>MEASURES):
        sum.units[m] += more.units[m]
    tally[0] = sum


cdef inline void add_at(Type* lane, const Row* row, int type, const Tally* change) noexcept:
    cdef int c = lane.column_of[type] - 1
    cdef Tally* tally = &lane.columns[c].tallies[row.seat]
    add_tally(tally, change)
    if lane.indexed:
        set_peaks(lane, row, 1 + c, coarse(tally.units[<int>FREE]))


cdef inline void shift(State g, int32_t r, int type, const Tally* change) noexcept:
    """Add to the tallies of a row and its ancestors. Above the nodes, it waits for `catch_up`."""
    cdef const Row* row = &g.rows[r]
    cdef Lag* lag = &g.lag
    while row.flags & (NODE | INNER):
        if row.seat != NONE:
            add_at(lane_of(g, row), row, type, change)
        r = row.parent
        row = &g.rows[r]
    if lag.used and (lag.row != r or lag.used == MAX_LAG):
        catch_up(g)
    lag.row = r
    add_to_lag(lag, type, change)


cdef inline void add_to_lag(Lag* lag, int type, const Tally* change) noexcept:
    """There must be room for one more type."""
    cdef int i
    for i in range(lag.used):
        if lag.types[i] == type:
            add_tally(&lag.changes[i], change)
            return
    lag.types[lag.used], lag.changes[lag.used] = type, change[0]
    lag.used += 1


cdef void catch_up(State g) noexcept:
    """Pass on what `shift` has gathered. This halves the cost of a job of many nodes."""
    cdef Lag* lag = &g.lag
    cdef int32_t r = lag.row if lag.used else NONE
    cdef const Row* row
    cdef Type* lane
    cdef int i
    while r != NONE:
        row = &g.rows[r]
        lane, r = &g.types[row.type], row.parent
        for i in range(lag.used):
            add_at(lane, row, lag.types[i], &lag.changes[i])
    lag.used = 0


cdef inline void add_load(State g, int32_t r, int sign) noexcept:
    """A running job's hold comes to a row (1), or leaves it (-1)."""
    cdef Row* row
    while r != NONE:
        row = &g.rows[r]
        row.load += sign
        if row.load != (sign > 0):
            return
        note_idleness(g, row)
        r = row.parent


cdef inline void note_idleness(State g, const Row* row) noexcept:
    if row.seat != NONE and lane_of(g, row).indexed:
        set_peaks(lane_of(g, row), row, IDLE, is_idle(row))


cdef inline bint change_since(const Row* row, Tally* tally) noexcept:
    """Turn what a row's own tally was into how it has changed. Returns whether it has."""
    cdef Tally now = own_tally(row, row.present)
    cdef int64_t differs = 0
    cdef int m
    for m in range(<int>MEASURES):
        tally.units[m] = now.units[m] - tally.units[m]
        differs |= tally.units[m]
    return differs != 0


cdef inline void retally(State g, int32_t r, Tally before) noexcept:
    """Account for a change to a row, given its tally before it."""
    if change_since(&g.rows[r], &before):
        shift(g, r, g.rows[r].type, &before)
    note_idleness(g, &g.rows[r])


cdef inline int set_masks(State g, int32_t r, uint64_t present, uint64_t down) except -1:
    """Set which of a row's vertices exist, and which have an outage."""
    log_row(g, r)
    if g.rows[r].flags & RANKED and present != g.rows[r].present:
        g.rank_set = None
    change_row(g, r, present, down, g.rows[r].busy)
    catch_up(g)
    return 0


cdef int set_size(State g, int32_t r, int64_t size) except -1:
    cdef Tally before = own_tally(&g.rows[r], g.rows[r].present)
    log_row(g, r)
    forget_layout(g)
    g.rows[r].size = size
    retally(g, r, before)
    catch_up(g)
    return 0


cdef void change_row(State g, int32_t r, uint64_t present, uint64_t down, uint64_t busy) noexcept:
    """Its descendants follow. Call `catch_up` before anything reads a tally."""
    cdef Row* row = &g.rows[r]
    cdef Tally before = own_tally(row, row.present)
    cdef Lag below
    row.present, row.down, row.busy = present, down, busy
    retally(g, r, before)
    if row.first != NONE:
        below.row, below.used = r, 0
        hand_down(g, r, &below)
        pass_up(g, &below)


cdef inline void charge_leaves(State g, int32_t r, uint64_t bits, int sign) noexcept:
    """`change_row` for the `busy` of a PACKED row, which is most changes, at half the cost."""
    cdef Row* row = &g.rows[r]
    cdef Tally change = NOTHING
    cdef uint64_t up = up_vertices(row)
    row.busy ^= bits
    if row.flags & FENCED:  # those that are up count as allocated already
        bits &= ~up
    if bits:
        change.units[<int>ALLOCATED] = sign * popcount(bits) * row.size
        change.units[<int>FREE] = -sign * popcount(bits & up) * row.size
        shift(g, row.parent, row.type, &change)


cdef void hand_down(State g, int32_t r, Lag* sum) noexcept:
    """Bring the DARK and FENCED flags under a row into line with it.

    The tallies below `sum.row` are changed, and what is due to that row is added to `sum`.
    """
    cdef int wanted = inherited_flags(&g.rows[r]) & (DARK | FENCED)
    cdef int32_t above, child = g.rows[r].first
    cdef Row* row
    cdef Tally change
    while child != NONE:
        row = &g.rows[child]
        if row.flags & (DARK | FENCED) == wanted:
            return  # siblings always agree
        change = own_tally(row, row.present)
        row.flags = row.flags & ~(DARK | FENCED) | wanted
        if change_since(row, &change):
            above = r if row.seat == NONE else child
            while above != sum.row:
                add_at(lane_of(g, &g.rows[above]), &g.rows[above], row.type, &change)
                above = g.rows[above].parent
            if sum.used == MAX_LAG:
                pass_up(g, sum)
            add_to_lag(sum, row.type, &change)
        note_idleness(g, row)
        if row.first != NONE:
            hand_down(g, child, sum)
        child = row.next


cdef inline void pass_up(State g, Lag* sum) noexcept:
    cdef int i
    for i in range(sum.used):
        shift(g, sum.row, sum.types[i], &sum.changes[i])
    sum.used = 0


cdef int give_seat(State g, int32_t r) except -1:
    """Start keeping tallies for a row that has no children yet."""
    cdef Row* row = &g.rows[r]
    cdef Type* lane = lane_of(g, row)
    cdef int c, own = make_column(g, lane, row.type)
    cdef int32_t seat = lane.spare_seats[lane.spare - 1] if lane.spare else lane.seats
    for c in range(lane.width):
        grow(&lane.columns[c].tallies, &lane.columns[c].room, seat + 1, sizeof(Tally))
        lane.columns[c].tallies[seat] = NOTHING
    if lane.spare:
        lane.spare -= 1
    else:
        lane.seats += 1
    row.seat = seat
    lane.columns[own].tallies[seat] = own_tally(row, row.present)
    return enter_in_indexes(g, lane, r)


cdef int free_seat(State g, int32_t r) except -1:
    cdef Type* lane = lane_of(g, &g.rows[r])
    grow(&lane.spare_seats, &lane.spare_room, lane.spare + 1, sizeof(int32_t))
    lane.spare_seats[lane.spare] = g.rows[r].seat
    lane.spare += 1
    g.rows[r].seat = NONE
    return 0


cdef int make_columns(State g, int32_t r, int type) except -1:
    """See that a row and its ancestors can tally a type."""
    while r != NONE:
        if g.rows[r].seat != NONE:
            make_column(g, lane_of(g, &g.rows[r]), type)
        r = g.rows[r].parent
    return 0


cdef int make_column(State g, Type* lane, int type) except -1:
    if column_in(lane, type) != NONE:
        return column_in(lane, type)
    cdef Column column = Column(NULL, 0, type)
    grow_zeroed(&lane.column_of, &lane.map_room, type + 1, sizeof(int16_t))
    grow(&lane.columns, &lane.column_room, lane.width + 1, sizeof(Column))
    log_event(g, COLUMN_ADDED, lane - g.types)
    grow_zeroed(&column.tallies, &column.room, lane.seats, sizeof(Tally))
    drop_indexes(lane)
    change_schema(g)
    lane.columns[lane.width] = column
    lane.width += 1
    lane.column_of[type] = lane.width
    return lane.width - 1


cdef void drop_column(State g, Type* lane, int c) noexcept:
    """Stop tallying a type that nothing under a table's rows has."""
    PyMem_Free(lane.columns[c].tallies)
    lane.column_of[lane.columns[c].type] = 0
    lane.width -= 1
    if c < lane.width:
        lane.columns[c] = lane.columns[lane.width]
        lane.column_of[lane.columns[c].type] = c + 1
    drop_indexes(lane)
    change_schema(g)
