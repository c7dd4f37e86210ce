# Tallies: the units of each type on or below a row. Every row has them, except links and the leaves
# inside nodes.
#
# A row's own share is a pure function of the row, `own_tally`, so api/checks.pyx can work out every
# count afresh. Whatever changes a row goes through this file, which passes the difference to its
# ancestors and their indexes. Above the nodes, differences are gathered in State.pending, and the
# tallies there are stale until `flush_counts`.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

cdef Tally NOTHING = Tally(units=[0, 0, 0, 0])


cdef inline TypeTable* table_of(State g, const Row* row) noexcept:
    """The type table that has a row's tallies. Nodes of every type share one."""
    return &g.types[NODE_TYPE if row.flags & NODE else row.type]


cdef inline int column_in(const TypeTable* table, int type) noexcept:
    """The index of a type's column in a table, or NONE."""
    return table.column_of[type] - 1 if type < table.map_capacity else NONE


cdef inline uint64_t up_vertices(const Row* row) noexcept:
    return 0 if row.flags & ANCESTOR_DOWN else row.present & ~row.down


cdef inline uint64_t free_vertices(const Row* row) noexcept:
    """The vertices that are up and have something left to give."""
    if row.flags & ANCESTOR_HELD:
        return 0
    if row.flags & POOL:
        return up_vertices(row) if row.busy < <uint64_t>row.size else 0
    return up_vertices(row) & ~row.busy


cdef inline uint64_t allocated_vertices(const Row* row) noexcept:
    """The vertices that running jobs hold, or that are up and blocked by a held ancestor."""
    cdef uint64_t given = (row.busy != 0) if row.flags & POOL else row.busy
    return (given | up_vertices(row)) if row.flags & ANCESTOR_HELD else given


cdef inline Tally own_tally(const Row* row, uint64_t among) noexcept:
    """The units in those of a row's vertices that are in `among`, without their descendants."""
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
    """The units of a type on or below a row, which must have a tally index."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef int c = column_in(table, type)
    return &NOTHING if c == NONE else &table.columns[c].tallies[g.rows[r].tally_index]


cdef int64_t units_under(State g, const Pick* pick, int type, Measure measure) noexcept:
    """The units of a type on or below the picked vertices."""
    cdef Row* row = &g.rows[pick.row]
    if row.tally_index != NONE:
        return tally_at(g, pick.row, type).units[<int>measure]
    return own_tally(row, pick.bits).units[<int>measure] if row.type == type else 0


cdef inline void add_tally(Tally* tally, const Tally* change) noexcept:
    """Add a change to a tally. Working on copies lets the compiler add them as vectors."""
    cdef Tally sum = tally[0], more = change[0]
    cdef int m
    for m in range(<int>MEASURES):
        sum.units[m] += more.units[m]
    tally[0] = sum


cdef inline void add_at(TypeTable* table, const Row* row, int type, const Tally* change) noexcept:
    """Add to one row's tally of a type, and update its peaks. The column must exist."""
    cdef int c = table.column_of[type] - 1
    cdef Tally* tally = &table.columns[c].tallies[row.tally_index]
    add_tally(tally, change)
    if table.indexed:
        set_peaks(table, row, 1 + c, coarse(tally.units[<int>FREE]))


cdef inline void add_to_counts(State g, int32_t r, int type, const Tally* change) noexcept:
    """Add to the tallies of a row and its ancestors. Those above nodes wait for `flush_counts`."""
    cdef const Row* row = &g.rows[r]
    cdef PendingCounts* pending = &g.pending
    while row.flags & (NODE | INNER):
        if row.tally_index != NONE:
            add_at(table_of(g, row), row, type, change)
        r = row.parent
        row = &g.rows[r]
    if pending.used and (pending.row != r or pending.used == MAX_PENDING):
        flush_counts(g)
    pending.row = r
    add_to_pending(pending, type, change)


cdef inline void add_to_pending(PendingCounts* pending, int type, const Tally* change) noexcept:
    """Gather a change with the others of its type. Fewer than MAX_PENDING types may be waiting."""
    cdef int i
    for i in range(pending.used):
        if pending.types[i] == type:
            add_tally(&pending.changes[i], change)
            return
    pending.types[pending.used], pending.changes[pending.used] = type, change[0]
    pending.used += 1


cdef void flush_counts(State g) noexcept:
    """Pass on what `add_to_counts` has gathered. Gathering halves the cost of a many-node job."""
    cdef PendingCounts* pending = &g.pending
    cdef int32_t r = pending.row if pending.used else NONE
    cdef const Row* row
    cdef TypeTable* table
    cdef int i
    while r != NONE:
        row = &g.rows[r]
        table, r = &g.types[row.type], row.parent
        for i in range(pending.used):
            add_at(table, row, pending.types[i], &pending.changes[i])
    pending.used = 0


cdef inline void add_load(State g, int32_t r, int sign) noexcept:
    """Count a running job's hold on to a row (1) or off it (-1).

    The change goes on upwards only while it gives a row its first load or takes its last.
    """
    cdef Row* row
    while r != NONE:
        row = &g.rows[r]
        row.load += sign
        if row.load != (1 if sign > 0 else 0):
            return
        note_idleness(g, row)
        r = row.parent


cdef inline void note_idleness(State g, const Row* row) noexcept:
    """Bring a row's IDLE peak up to date in its table's indexes."""
    if row.tally_index != NONE and table_of(g, row).indexed:
        set_peaks(table_of(g, row), row, IDLE, is_idle(row))


cdef inline bint change_since(const Row* row, Tally* tally) noexcept:
    """Turn what a row's own tally was into how it has changed. Returns whether it has."""
    cdef Tally now = own_tally(row, row.present)
    cdef int64_t differs = 0
    cdef int m
    for m in range(<int>MEASURES):
        tally.units[m] = now.units[m] - tally.units[m]
        differs |= tally.units[m]
    return differs != 0


cdef inline void recount_row(State g, int32_t r, Tally before) noexcept:
    """Account for a change to a row, given its tally before it."""
    if change_since(&g.rows[r], &before):
        add_to_counts(g, r, g.rows[r].type, &before)
    note_idleness(g, &g.rows[r])


cdef inline int set_masks(State g, int32_t r, uint64_t present, uint64_t down) except -1:
    """Set which of a row's vertices exist, and which have an outage."""
    log_row(g, r)
    note_change(g, r)
    if present != g.rows[r].present:
        note_layout(g, r)
        if g.rows[r].flags & RANKED:
            g.rank_set = None
    change_row(g, r, present, down, g.rows[r].busy)
    flush_counts(g)
    return 0


cdef int set_size(State g, int32_t r, int64_t size) except -1:
    """Set the units in each of a row's vertices, and recount it."""
    cdef Tally before = own_tally(&g.rows[r], g.rows[r].present)
    log_row(g, r)
    note_layout(g, r)
    g.rows[r].size = size
    recount_row(g, r, before)
    flush_counts(g)
    return 0


cdef void change_row(State g, int32_t r, uint64_t present, uint64_t down, uint64_t busy) noexcept:
    """Set a row's masks, and recount it and its descendants. Call `flush_counts` afterwards."""
    cdef Row* row = &g.rows[r]
    cdef Tally before = own_tally(row, row.present)
    cdef PendingCounts below
    row.present, row.down, row.busy = present, down, busy
    recount_row(g, r, before)
    if row.first != NONE:
        below.row, below.used = r, 0
        update_descendants(g, r, &below)
        flush_descendants(g, &below)


cdef inline void charge_leaves(State g, int32_t r, uint64_t bits, int sign) noexcept:
    """Mark some vertices of a PACKED row busy (1) or not (-1). Call `flush_counts` afterwards.

    Most changes are of this kind, and this takes half the time of `change_row`.
    """
    cdef Row* row = &g.rows[r]
    cdef Tally change = NOTHING
    cdef uint64_t up = up_vertices(row)
    row.busy ^= bits
    if row.flags & ANCESTOR_HELD:  # those that are up count as allocated already
        bits &= ~up
    if bits:
        change.units[<int>ALLOCATED] = sign * popcount(bits) * row.size
        change.units[<int>FREE] = -sign * popcount(bits & up) * row.size
        add_to_counts(g, row.parent, row.type, &change)


cdef void update_descendants(State g, int32_t r, PendingCounts* due) noexcept:
    """Bring the ANCESTOR_DOWN and ANCESTOR_HELD flags under a row into line with it.

    The tallies below `due.row` are changed at once, and that row's changes are gathered in `due`.
    """
    cdef int wanted = inherited_flags(&g.rows[r]) & (ANCESTOR_DOWN | ANCESTOR_HELD)
    cdef int32_t above, child = g.rows[r].first
    cdef Row* row
    cdef Tally change
    while child != NONE:
        row = &g.rows[child]
        if row.flags & (ANCESTOR_DOWN | ANCESTOR_HELD) == wanted:
            return  # siblings always agree
        change = own_tally(row, row.present)
        row.flags = row.flags & ~(ANCESTOR_DOWN | ANCESTOR_HELD) | wanted
        if change_since(row, &change):
            above = r if row.tally_index == NONE else child
            while above != due.row:
                add_at(table_of(g, &g.rows[above]), &g.rows[above], row.type, &change)
                above = g.rows[above].parent
            if due.used == MAX_PENDING:
                flush_descendants(g, due)
            add_to_pending(due, row.type, &change)
        note_idleness(g, row)
        if row.first != NONE:
            update_descendants(g, child, due)
        child = row.next


cdef inline void flush_descendants(State g, PendingCounts* due) noexcept:
    """Add what `update_descendants` has gathered to the counts of `due.row` and its ancestors."""
    cdef int i
    for i in range(due.used):
        add_to_counts(g, due.row, due.types[i], &due.changes[i])
    due.used = 0


cdef int start_tallies(State g, int32_t r) except -1:
    """Start keeping tallies for a row that has no children yet."""
    cdef Row* row = &g.rows[r]
    cdef TypeTable* table = table_of(g, row)
    cdef int c, own_column = make_column(g, table, row.type)
    cdef int32_t tally_index = table.tally_count
    if table.spare:
        tally_index = table.spare_tally_indexes[table.spare - 1]
    for c in range(table.width):
        grow(&table.columns[c].tallies, &table.columns[c].capacity, tally_index + 1, sizeof(Tally))
        table.columns[c].tallies[tally_index] = NOTHING
    if table.spare:
        table.spare -= 1
    else:
        table.tally_count += 1
    row.tally_index = tally_index
    table.columns[own_column].tallies[tally_index] = own_tally(row, row.present)
    return enter_in_indexes(g, table, r)


cdef int stop_tallies(State g, int32_t r) except -1:
    """Take a row's tally index back for reuse. No index may still list the row."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    grow(&table.spare_tally_indexes, &table.spare_capacity, table.spare + 1, sizeof(int32_t))
    table.spare_tally_indexes[table.spare] = g.rows[r].tally_index
    table.spare += 1
    g.rows[r].tally_index = NONE
    return 0


cdef int make_columns(State g, int32_t r, int type) except -1:
    """Make sure that the tables of a row and its ancestors have a column for a type."""
    while r != NONE:
        if g.rows[r].tally_index != NONE:
            make_column(g, table_of(g, &g.rows[r]), type)
        r = g.rows[r].parent
    return 0


cdef int make_column(State g, TypeTable* table, int type) except -1:
    """The index of a type's column in a table. Adding one drops the table's indexes."""
    if column_in(table, type) != NONE:
        return column_in(table, type)
    cdef Column column = Column(tallies=NULL, capacity=0, type=type)
    grow_zeroed(&table.column_of, &table.map_capacity, type + 1, sizeof(int16_t))
    grow(&table.columns, &table.column_capacity, table.width + 1, sizeof(Column))
    log_event(g, COLUMN_ADDED, table - g.types)
    grow_zeroed(&column.tallies, &column.capacity, table.tally_count, sizeof(Tally))
    drop_indexes(table)
    change_schema(g)
    table.columns[table.width] = column
    table.width += 1
    table.column_of[type] = table.width
    return table.width - 1


cdef void drop_column(State g, TypeTable* table, int c) noexcept:
    """Stop tallying a type that nothing under a table's rows has. The last column fills the gap."""
    PyMem_Free(table.columns[c].tallies)
    table.column_of[table.columns[c].type] = 0
    table.width -= 1
    if c < table.width:
        table.columns[c] = table.columns[table.width]
        table.column_of[table.columns[c].type] = c + 1
    drop_indexes(table)
    change_schema(g)
