# Tallies: the units of each type on or below a row. Every row has them, except links and the leaves
# inside nodes.
#
# A row's own share is a pure function of the row, `own_share`, so api/checks.pyx can work out every
# count afresh. Whatever changes a row goes through this file, which passes the difference to its
# ancestors and their indexes. Above the nodes, differences are gathered in State.pending, and the
# tallies there are stale until `flush_counts`.
#
# A row keeps its UP and FREE units as if there were no outage on it or above it. They are read as 0
# while it is down, and are not passed up past an outage. So when a row goes down or comes up, only
# its ancestors' tallies change, and by just what it keeps.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset


cdef inline uint64_t up_vertices(State g, const Row* row) noexcept:
    if not row.flags & (ANCESTOR_DOWN | HAS_OUTAGE):
        return row.present
    return 0 if row.flags & ANCESTOR_DOWN else row.present & ~down_vertices(g, row)


cdef inline uint64_t used_vertices(const Row* row) noexcept:
    """The vertices of a row, other than a pool, that running jobs have all or part of."""
    return row.busy | row.flags // <uint32_t>PARTLY_USED  # which is the top flag


cdef inline uint64_t open_vertices(State g, const Row* row) noexcept:
    """The vertices that are free, or are partly used and have children that may be."""
    if not row.flags & (ANCESTOR_HELD | ANCESTOR_DOWN | HAS_OUTAGE | POOL | PARTLY_USED):
        return row.present & ~row.busy
    if row.flags & ANCESTOR_HELD or row.flags & PARTLY_USED and row.first == NONE:
        return 0
    if row.flags & POOL:
        return up_vertices(g, row) if row.busy < <uint64_t>profile_of(g, row).size else 0
    return up_vertices(g, row) & ~row.busy


cdef inline uint64_t free_vertices(State g, const Row* row) noexcept:
    """The vertices that are up, and that nobody has any of; or a pool that has some units left."""
    return 0 if row.flags & PARTLY_USED else open_vertices(g, row)


cdef inline uint64_t allocated_vertices(State g, const Row* row) noexcept:
    """The vertices that running jobs use, or that are up and blocked by a held ancestor."""
    cdef uint64_t given = (row.busy != 0) if row.flags & POOL else used_vertices(row)
    return (given | up_vertices(g, row)) if row.flags & ANCESTOR_HELD else given


cdef inline int64_t unheld_units(const Row* row, int64_t size, uint64_t among) noexcept:
    """The units in some of a row's vertices, each of some size, that no running job uses."""
    if row.flags & POOL:
        return size - row.busy if among and row.busy < <uint64_t>size else 0
    return popcount(among & ~used_vertices(row)) * size


cdef inline bint has_unheld_units(State g, const Row* row) noexcept:
    """Whether a row has units that no running job holds, though one may have a fraction of them."""
    if row.flags & POOL:
        return row.present != 0 and row.busy < <uint64_t>profile_of(g, row).size
    return row.present & ~row.busy != 0


cdef inline Tally count_units(State g, const Row* row, uint64_t among, uint64_t up) noexcept:
    """The units in some of a row's vertices, where UP and FREE go by those that are in `up`."""
    cdef Tally tally
    cdef int64_t size = profile_of(g, row).size, held = row.busy
    if not row.flags & POOL:
        held = popcount(used_vertices(row) & among) * size
    tally.units[<int>TOTAL] = popcount(among) * size
    tally.units[<int>UP] = popcount(up) * size
    if row.flags & ANCESTOR_HELD:
        tally.units[<int>ALLOCATED] = held + unheld_units(row, size, up_vertices(g, row) & among)
        tally.units[<int>FREE] = 0
    else:
        tally.units[<int>ALLOCATED] = held
        tally.units[<int>FREE] = unheld_units(row, size, up)
    return tally


cdef inline Tally own_tally(State g, const Row* row, uint64_t among) noexcept:
    """The units in those of a row's vertices that are in `among`, without their descendants."""
    return count_units(g, row, row.present & among, up=up_vertices(g, row) & among)


cdef inline Tally own_share(State g, const Row* row) noexcept:
    """What a row's vertices add to the tallies that it keeps, or else to its parent's."""
    cdef uint64_t down = down_vertices(g, row) if row.tally_index == NONE else 0
    return count_units(g, row, row.present, up=row.present & ~down)


cdef inline int64_t units_in(const Column* column, const Row* row, int measure) noexcept:
    """The units on or below a row, of the type of one of its table's columns."""
    if row.flags & (ANCESTOR_DOWN | HAS_OUTAGE) and (measure == UP or measure == FREE):
        return 0
    return read_figure(column, row.tally_index, measure)


cdef inline int64_t units_at(State g, int32_t r, int type, int measure) noexcept:
    """The units of a type on or below a row, which must have a tally index."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef int c = column_in(table, type)
    return 0 if c == NONE else units_in(&table.columns[c], &g.rows[r], measure)


cdef int64_t units_under(State g, const Pick* pick, int type, Measure measure) noexcept:
    """The units of a type on or below the picked vertices."""
    cdef Row* row = &g.rows[pick.row]
    if row.tally_index != NONE:
        return units_at(g, pick.row, type, measure)
    return own_tally(g, row, pick.bits).units[<int>measure] if row.type == type else 0


cdef inline void refresh_peak(TypeTable* table, const Row* row, int c) noexcept:
    """Bring a row's peak for one column up to date in its table's indexes."""
    set_peaks(table, row, 1 + c, coarse(units_in(&table.columns[c], row, FREE)))


cdef inline int add_to_counts(State g, int32_t r, int type, Tally* change) except -1:
    """Add to the tallies of a row and its ancestors. Those above nodes wait for `flush_counts`.

    The columns for the type must exist. It may overwrite `change`.
    """
    cdef const Row* row = &g.rows[r]
    cdef TypeTable* table
    cdef int c
    while row.flags & (NODE | INNER):
        if row.tally_index != NONE:
            table = table_of(g, row)
            c = table.column_of[type] - 1
            add_in_column(table, &table.columns[c], row.tally_index, change)
            if table.indexed:
                refresh_peak(table, row, c)
            if row.flags & HAS_OUTAGE:
                stop_at_outage(change)
        r = row.parent
        row = &g.rows[r]
    add_tally(pending_change(g, r, type), change)
    return 0


cdef inline int add_usage(State g, int32_t r, int type, Usage change) except -1:
    """As `add_to_counts`, for a job's change. Having two figures, it takes half the time."""
    cdef const Row* row = &g.rows[r]
    cdef TypeTable* table
    cdef int64_t free
    cdef int c
    while row.flags & (NODE | INNER):
        if row.tally_index != NONE:
            table = table_of(g, row)
            c = table.column_of[type] - 1
            free = add_usage_in_column(table, &table.columns[c], row.tally_index, change)
            if row.flags & HAS_OUTAGE:
                change.free = 0
            elif table.indexed and not row.flags & ANCESTOR_DOWN:  # or else its peaks stay 0
                set_peaks(table, row, 1 + c, coarse(free))
        r = row.parent
        row = &g.rows[r]
    cdef Tally* pending = pending_change(g, r, type)
    pending.units[<int>ALLOCATED] += change.allocated
    pending.units[<int>FREE] += change.free
    return 0


cdef inline void stop_at_outage(Tally* change) noexcept:
    """Leave in a change only what is passed up from a row that has an outage."""
    change.units[<int>UP] = change.units[<int>FREE] = 0


cdef inline Tally* pending_change(State g, int32_t r, int type) noexcept:
    """Where to gather the changes of one type that are due to a row above the nodes."""
    cdef PendingCounts* pending = &g.pending
    cdef int i
    if pending.row == r:
        for i in range(pending.used):
            if pending.types[i] == type:
                return &pending.changes[i]
    if pending.used and (pending.row != r or pending.used == MAX_PENDING):
        flush_counts(g)
    i = pending.used
    pending.row, pending.types[i], pending.used = r, type, i + 1
    memset(&pending.changes[i], 0, sizeof(Tally))
    return &pending.changes[i]


cdef void flush_counts(State g) noexcept:
    """Pass on what `add_to_counts` has gathered. Gathering halves the cost of a many-node job."""
    cdef PendingCounts* pending = &g.pending
    cdef int32_t r = pending.row if pending.used else NONE
    cdef const Row* row
    cdef const TypeTable* table
    cdef Tally* tallies
    cdef int i
    while r != NONE:
        row = &g.rows[r]
        table, r = &g.types[row.type], row.parent
        for i in range(pending.used):
            tallies = <Tally*>table.columns[table.column_of[pending.types[i]] - 1].figures
            add_tally(&tallies[row.tally_index], &pending.changes[i])
        if table.indexed or row.flags & HAS_OUTAGE:
            finish_flushing(g, row)
    pending.used = 0


cdef void finish_flushing(State g, const Row* row) noexcept:
    """Update the peaks of a row that has just taken the pending counts, and apply its outage."""
    cdef TypeTable* table = table_of(g, row)
    cdef int i
    for i in range(g.pending.used):
        refresh_peak(table, row, column_in(table, g.pending.types[i]))
        if row.flags & HAS_OUTAGE:
            stop_at_outage(&g.pending.changes[i])


cdef inline void update_load(State g, int32_t r, int change) noexcept:
    """Add to a row's load, and bring its flag LOADED into line with that and its own use.

    The change goes on upwards only while it sets or clears the flag.
    """
    cdef Row* row
    cdef TypeTable* table
    cdef int32_t load
    while r != NONE:
        row, table, load = &g.rows[r], NULL, 0
        if row.tally_index != NONE:
            table = table_of(g, row)
            table.loads[row.tally_index] += change
            load = table.loads[row.tally_index]
        if row.busy or load or row.flags & PARTLY_USED:
            if row.flags & LOADED:
                return
            change = 1
        elif row.flags & LOADED:
            change = -1
        else:
            return
        row.flags ^= LOADED
        if table != NULL and table.indexed:
            set_peaks(table, row, IDLE, is_idle(row))
        r = row.parent


cdef inline void note_idleness(State g, const Row* row) noexcept:
    """Bring a row's IDLE peak up to date in its table's indexes."""
    if row.tally_index != NONE and table_of(g, row).indexed:
        set_peaks(table_of(g, row), row, IDLE, is_idle(row))


cdef void refresh_peaks(const TypeTable* table, const Row* row) noexcept:
    """Bring all of a row's peaks up to date in its table's indexes."""
    cdef uint32_t place, orders = table.indexed
    cdef Index* index
    cdef int c
    while orders:
        index = table.indexes[lowest(orders)]
        place = index.places[row.tally_index]
        set_peak(index, place, IDLE, is_idle(row))
        for c in range(table.width):
            set_peak(index, place, 1 + c, coarse(units_in(&table.columns[c], row, FREE)))
        orders &= orders - 1


cdef inline int recount_row(State g, int32_t r, const Tally* before) except -1:
    """Account for a change to a row, given its `own_share` before it."""
    cdef Tally change = own_share(g, &g.rows[r])
    cdef int64_t differs = 0
    cdef int m
    for m in range(<int>MEASURES):
        change.units[m] -= before.units[m]
        differs |= change.units[m]
    return add_to_counts(g, r, g.rows[r].type, &change) if differs else 0


cdef int set_present(State g, int32_t r, uint64_t present) except -1:
    """Set which of a row's vertices exist, and recount it."""
    cdef Row* row = &g.rows[r]
    cdef Tally before = own_share(g, row)
    log_row(g, r)
    if present != row.present:
        touch_section(g, SECTION_RESHAPED, r)
        note_layout(g, r)
        if row.flags & RANKED:
            g.rank_set = None
    row.present = present
    recount_row(g, r, &before)
    note_idleness(g, row)
    flush_counts(g)
    return 0


cdef int set_size(State g, int32_t r, int64_t size) except -1:
    """Set the units in each of a row's vertices, and recount it."""
    cdef Tally before = own_share(g, &g.rows[r])
    cdef Profile profile = profile_of(g, &g.rows[r])[0]
    log_row(g, r)
    note_layout(g, r)
    profile.size = size
    g.rows[r].profile = intern_profile(g, profile)
    recount_row(g, r, &before)
    flush_counts(g)
    return 0


cdef int set_down(State g, int32_t r, uint64_t down) except -1:
    """Set which of a row's vertices have an outage, and recount what that affects."""
    cdef const Row* row = &g.rows[r]
    log_row(g, r)
    note_change(g, r)
    forget_supply(g)
    if down == down_vertices(g, row):
        return 0
    if row.tally_index == NONE:
        set_leaves_down(g, r, down)
    else:
        count_in_ancestors(g, row, sign=-1 if down else 1)
        flip_flags(g, r, HAS_OUTAGE)
    flush_counts(g)
    return 0


cdef int set_leaves_down(State g, int32_t r, uint64_t down) except -1:
    """Set the outages of a row that has no tallies. Call `flush_counts` afterwards."""
    cdef Row* row = &g.rows[r]
    cdef Profile profile = profile_of(g, row)[0]
    cdef Tally before = own_share(g, row)
    if row.flags & PACKED:
        profile.down = down
        row.profile = intern_profile(g, profile)
    row.flags = row.flags | HAS_OUTAGE if down else row.flags & ~HAS_OUTAGE
    return recount_row(g, r, &before)


cdef inline int count_in_ancestors(State g, const Row* row, int64_t sign) except -1:
    """Add the UP and FREE units that a row keeps to its ancestors' (1), or take them away (-1).

    No counts may be pending. Call `flush_counts` afterwards.
    """
    cdef const TypeTable* table = table_of(g, row)
    cdef const Column* column
    cdef Tally change
    cdef int c
    change.units[<int>TOTAL] = change.units[<int>ALLOCATED] = 0
    for c in range(table.width):
        column = &table.columns[c]
        change.units[<int>UP] = sign * read_figure(column, row.tally_index, UP)
        change.units[<int>FREE] = sign * read_figure(column, row.tally_index, FREE)
        if not change.units[<int>UP]:  # the ancestors may not even have the column
            continue
        if row.flags & INNER:
            add_to_counts(g, row.parent, column.type, &change)
        else:
            add_tally(pending_change(g, row.parent, column.type), &change)
    return 0


cdef inline Usage charge_vertex(State g, Row* row, int64_t units) noexcept:
    """Add to what running jobs hold of a row that is not PACKED.

    Returns the change in its `own_share`, for `add_usage`. Call `update_descendants` afterwards.
    """
    cdef int64_t size = profile_of(g, row).size, before = held_units(row, size)
    row.busy += units
    cdef int64_t after = held_units(row, size)
    cdef int64_t spare = max(size - after, 0) - max(size - before, 0)
    if row.flags & ANCESTOR_HELD:  # what is spare counts as allocated, if it is up
        return Usage(allocated=after - before + (spare if up_vertices(g, row) else 0), free=0)
    if not row.present or row.flags & HAS_OUTAGE and row.tally_index == NONE:
        spare = 0
    return Usage(allocated=after - before, free=spare)


cdef inline int64_t held_units(const Row* row, int64_t size) noexcept:
    """The units that running jobs hold of a row that is not PACKED."""
    return row.busy if row.flags & POOL else (used_vertices(row) & row.present) * size


cdef inline Usage charge_leaves(State g, Row* row, uint64_t bits, int sign) noexcept:
    """Mark some vertices of a PACKED row busy (1) or not (-1).

    Returns the change in its `own_share`, for `add_usage`.
    """
    cdef int64_t size = sign * profile_of(g, row).size
    row.busy ^= bits
    if row.flags & ANCESTOR_HELD:  # those that are up count as allocated already
        return Usage(allocated=popcount(bits & ~up_vertices(g, row)) * size, free=0)
    cdef int64_t units = popcount(bits) * size
    if row.flags & HAS_OUTAGE:
        return Usage(allocated=units, free=-popcount(bits & ~down_vertices(g, row)) * size)
    return Usage(allocated=units, free=-units)


cdef inline int flip_flags(State g, int32_t r, int flags) except -1:
    """Flip a row's ANCESTOR_DOWN or ANCESTOR_HELD, or if it has tallies, its HAS_OUTAGE.

    Its peaks and its descendants follow. Call `flush_counts` afterwards.
    """
    cdef Row* row = &g.rows[r]
    if (row.flags | flags) & ANCESTOR_HELD and has_unheld_units(g, row):
        flip_and_recount(g, r, flags)
    else:  # its share depends on them only through what a held ancestor blocks
        row.flags ^= flags
    if row.tally_index == NONE:
        return 0
    if table_of(g, row).indexed:
        refresh_peaks(table_of(g, row), row)
    return update_descendants(g, r) if row.first != NONE else 0


cdef int flip_and_recount(State g, int32_t r, int flags) except -1:
    cdef Tally before = own_share(g, &g.rows[r])
    g.rows[r].flags ^= flags
    return recount_row(g, r, &before)


cdef int update_descendants(State g, int32_t r) except -1:
    """Bring the ANCESTOR_DOWN and ANCESTOR_HELD flags under a row into line with it.

    Call `flush_counts` afterwards.
    """
    cdef int32_t child = g.rows[r].first
    if child == NONE:
        return 0
    cdef int wrong = inherited_flags(&g.rows[r]) ^ g.rows[child].flags  # siblings always agree
    wrong &= ANCESTOR_DOWN | ANCESTOR_HELD
    while wrong and child != NONE:
        flip_flags(g, child, wrong)
        child = g.rows[child].next
    return 0


cdef int start_tallies(State g, int32_t r) except -1:
    """Start keeping tallies for a row that has no children yet."""
    cdef Row* row = &g.rows[r]
    cdef TypeTable* table = table_of(g, row)
    make_column(g, row, row.type)
    row.tally_index = new_tallies(table)
    cdef Tally share = own_share(g, row)
    add_in_column(table, &table.columns[column_in(table, row.type)], row.tally_index, &share)
    return enter_in_indexes(g, table, r)
