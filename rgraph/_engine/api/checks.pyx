# `check`: rebuild everything that is kept up to date step by step, and compare.
#
# The facts are the tree, the outages and the holds. Masks, flags, loads, tallies, the number of
# rows of each type, lookup tables, indexes and filters all follow from those.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import RGraphError


cdef int expect(State g, int32_t r, str what, kept, true) except -1:
    """Raise, naming row `r`, unless the figure that is kept equals the true one."""
    if kept != true:
        subject = "the graph" if r == WORLD else path_of(g, r, 0)
        raise RGraphError(f"{subject} is inconsistent: {what} is kept as {kept}, but is {true}")
    return 0


cdef int check_state(State g) except -1:
    cdef list live = []
    cdef int t, order
    recount(g, WORLD, live)
    check_censuses(g, live)
    check_profiles(g, live)
    check_jobs(g, live)
    check_lookups(g, live)
    expect(g, WORLD, "the changes that are still to be passed up", g.pending.used, 0)
    outages = sum([popcount(down_vertices(g, &g.rows[r])) for r in live])
    expect(g, WORLD, "the number of vertices with outages", len(g.outage_reasons), outages)
    for t in range(len(g.type_names)):
        for order in range(<int>ORDERS):
            if g.types[t].indexes[order] != NULL:
                check_index(g, &g.types[t], g.types[t].indexes[order], live)
    return check_caches(g, live)


cdef tuple recount(State g, int32_t r, list live):
    """Check a subtree, and return whether it is loaded, and its units by type and measure."""
    cdef Row row = g.rows[r]
    cdef Tally own = own_tally(g, &row, row.present)
    cdef dict units = {(row.type, m): own.units[m] for m in range(<int>MEASURES)}
    cdef int32_t child = row.first, previous = NONE
    cdef int c, m
    cdef TypeTable* table = table_of(g, &row)
    live.append(r)
    load = check_row(g, r, units)
    while child != NONE:
        expect(g, child, "its parent", g.rows[child].parent, r)
        if previous != NONE:
            expect(g, child, "its place", g.rows[child].prev, previous)
            expect(g, child, "its order", compare_rows(g.rows, previous, child), -1)
        is_loaded, child_units = recount(g, child, live)
        load += is_loaded
        for key, amount in child_units.items():
            units[key] = units.get(key, 0) + amount
        previous, child = child, g.rows[child].next
    if previous != NONE:
        expect(g, r, "its last child", g.rows[row.first].prev, previous)
    is_loaded = load > 0 or used_vertices(&row) != 0
    expect(g, r, "being loaded", (row.flags & LOADED) != 0, is_loaded)
    if row.tally_index != NONE:
        expect(g, r, "its load", table.loads[row.tally_index], load)
        if row.flags & (ANCESTOR_DOWN | HAS_OUTAGE):
            check_hidden_units(g, r)
        tallied_types = {table.columns[c].type for c in range(table.width)}
        for type in {key[0] for key in units} | tallied_types:
            for m in range(<int>MEASURES):
                if units_at(g, r, type, m) != units.get((type, m), 0):
                    what = f"{STATES[m]} {g.type_names[type]}"
                    expect(g, r, what, units_at(g, r, type, m), units.get((type, m), 0))
    return is_loaded, units


cdef int check_hidden_units(State g, int32_t r) except -1:
    """Check the UP and FREE units that a row keeps while it is down against its children's."""
    cdef const TypeTable* table = table_of(g, &g.rows[r])
    cdef int32_t child
    cdef int c, m, type
    for c in range(table.width):
        type = table.columns[c].type
        for m in (UP, FREE):
            true = own_share(g, &g.rows[r]).units[m] if g.rows[r].type == type else 0
            child = g.rows[r].first
            while child != NONE:
                true += share_in_parent(g, &g.rows[child], type, m)
                child = g.rows[child].next
            kept = read_figure(&table.columns[c], g.rows[r].tally_index, m)
            if kept != true:
                expect(g, r, f"{STATES[m]} {g.type_names[type]} but for outages", kept, true)
    return 0


cdef int64_t share_in_parent(State g, const Row* row, int type, int measure) noexcept:
    """The UP or FREE units of a type that a row passes to its parent."""
    if row.tally_index == NONE:
        return own_share(g, row).units[measure] if row.type == type else 0
    cdef int c = column_in(table_of(g, row), type)
    if c == NONE or row.flags & HAS_OUTAGE:
        return 0
    return read_figure(&table_of(g, row).columns[c], row.tally_index, measure)


cdef int check_profiles(State g, list live) except -1:
    """Check that each profile is listed under its fields, and agrees with its rows' flags."""
    cdef const Profile* profile
    cdef const Row* row
    cdef int32_t number, r
    for number in range(1, g.profile_count):
        profile = &g.profiles[number]
        kept = g.profile_ids.get((profile.size, profile.down, profile.kind, profile.properties))
        expect(g, WORLD, "the number of a profile", kept, number)
    for r in live:
        row = &g.rows[r]
        has_down_leaves = row.flags & (PACKED | HAS_OUTAGE) == PACKED | HAS_OUTAGE
        expect(g, r, "having leaves with outages", has_down_leaves, profile_of(g, row).down != 0)
    return 0


cdef int check_row(State g, int32_t r, dict units) except -1:
    """Check a row's masks and flags. Adds its debts to `units`, and returns how many there are."""
    cdef Row row = g.rows[r]
    cdef uint64_t busy = 0, rest = down_vertices(g, &row)
    cdef int32_t h = row.holds, previous = NONE
    cdef int debts = 0, inherited = INNER | ANCESTOR_DOWN | ANCESTOR_HELD
    cdef double latest = INFINITY  # the least that this hold and the newer ones say
    cdef Hold hold
    cdef dict fractions = {}  # their sum, by a device's bit
    while h != NONE:
        hold = g.holds[h]
        expect(g, r, "a hold's place", (hold.pick.row, hold.prev), (r, previous))
        expect(g, r, "what is held but gone", 0, picked_vertices(g, &hold.pick) & ~row.present)
        latest = min(latest, hold.latest)
        if not g.job_table[hold.job].is_past:
            expect(g, r, "a last end", latest, max(latest, g.job_table[hold.job].end))
        if g.job_table[hold.job].state == RUNNING and hold.pick.bits:
            if hold.pick.flags & DEBT:
                debts += 1
                key = hold.pick.type, ALLOCATED
                units[key] = units.get(key, 0) + hold.pick.bits
            elif hold.pick.fraction:
                expect(g, r, "the devices of a fraction", popcount(hold.pick.bits), 1)
                fractions[hold.pick.bits] = fractions.get(hold.pick.bits, 0) + hold.pick.fraction
            else:
                if not row.flags & POOL:
                    expect(g, r, "what is held twice", 0, busy & hold.pick.bits)
                busy += hold.pick.bits
        previous, h = h, hold.next
    for device, total in fractions.items():
        expect(g, r, "what is held twice", 0, busy & device or total > ONE_DEVICE)
        busy |= device if row.flags & PACKED else 0
    expect(g, r, "what is held", row.busy, busy)
    is_partial = not row.flags & PACKED and is_partly_used(g, r, NULL)
    expect(g, r, "being partly used", row.flags & PARTLY_USED != 0, is_partial)
    while rest:
        expect(g, r, "having an outage", True, bool(reasons_on(g, r, lowest(rest))))
        rest &= rest - 1
    if r != WORLD:
        expect(g, r, "its flags", row.flags & inherited, inherited_flags(&g.rows[row.parent]))
        expect(g, r, "being held inside a held vertex", False, is_trespassing(g, r))
        if not row.flags & RANKED:
            expect(g, r, "its rank", row.rank, g.rows[row.parent].rank)
    if r < g.search.mark_capacity:
        expect(g, r, "what the last search left", Mark(0, 0, 0), g.search.marks[r])
    return debts


cdef int check_censuses(State g, list live) except -1:
    """Check each type's numbers of rows inside nodes, other rows, pooled rows and debts."""
    cdef list counts = [[0, 0, 0, 0] for _ in g.type_names]
    cdef int32_t r
    cdef const Row* row
    for r in live:
        row = &g.rows[r]
        if row.present:
            counts[row.type][0 if row.flags & INNER else 1] += 1
            counts[row.type][2] += is_pooled(g, row)
        for _, type, _ in debts_on(g, r):
            counts[type][3] += 1
    for t, name in enumerate(g.type_names):
        kept = [g.types[t].inner, g.types[t].outer, g.types[t].pooled, g.types[t].debts]
        expect(g, WORLD, f"the census of {name}", kept, counts[t])
    return 0


cdef int check_jobs(State g, list live) except -1:
    cdef int32_t j, h, r
    cdef int64_t holds = 0, bookings = 0, downtimes = 0, debts = 0, promises = 0, ranked
    for id, j in g.job_indexes.items():
        expect(g, WORLD, "the id of a job", g.job_ids[j], id)
        expect(g, WORLD, "the index of a job", g.job_indexes.get(id, NONE), j)
        is_past = g.job_table[j].state == DOWNTIME and g.job_table[j].end <= g.clock
        expect(g, WORLD, "whether a window is past", g.job_table[j].is_past, is_past)
        bookings += is_booking(&g.job_table[j])
        promises += is_promise(&g.job_table[j])
        downtimes += g.job_table[j].state == DOWNTIME
        h, ranked = g.job_table[j].holds, 0
        members = (<PlacedGang>g.gangs[j]).size if j in g.gangs else 0
        while h != NONE:
            expect(g, g.holds[h].pick.row, "a hold's job", g.holds[h].job, j)
            ranked += counts_as_ranked(g, &g.holds[h].pick)
            debts += g.holds[h].pick.flags & DEBT != 0
            member = g.holds[h].pick.member
            expect(g, g.holds[h].pick.row, "a hold's member", member, min(member, members))
            holds += 1
            h = g.holds[h].next_of_job
        expect(g, WORLD, "a job's ranked holds", g.job_table[j].ranked, ranked)
    for r in live:
        h = g.rows[r].holds
        while h != NONE:
            holds -= 1
            h = g.holds[h].next
    expect(g, WORLD, "the gangs that are no jobs", g.gangs.keys() - g.job_indexes.values(), set())
    expect(g, WORLD, "the jobs' holds less the rows'", 0, holds)
    expect(g, WORLD, "the number of promises", g.promises, promises)
    kept = g.bookings, g.downtimes, g.debts
    return expect(g, WORLD, "bookings, windows and debts", kept, (bookings, downtimes, debts))


cdef int check_lookups(State g, list live) except -1:
    cdef int32_t r, found
    cdef list ranks = []
    for r in live:
        if has_rank(&g.rows[r]):
            ranks.append(g.rows[r].rank)
            expect(g, r, "the row of its rank", row_of_rank(g, g.rows[r].rank), r)
    if g.rows_by_name.buckets:
        listed = [r for r in live if has_listed_name(&g.rows[r])]
        named = []
        for name in {name_of(g, r, 0) for r in listed}:
            found = next_named(g, name, NONE)
            while found != NONE:
                named.append(found)
                found = next_named(g, name, found)
        expect(g, WORLD, "the rows by name", IdSet(named), IdSet(listed))
    return expect(g, WORLD, "the set of ranks", order_ranks(g), IdSet(ranks))


cdef int check_index(State g, TypeTable* table, Index* index, list live) except -1:
    cdef list members = []
    cdef int32_t r, previous = NONE
    cdef Filter filter
    check_block(g, table, index, index.root, members)
    members = [r for r in members if g.rows[r].present]
    for r in members:
        if previous != NONE:
            expect(g, r, "its order in an index", True, comes_before(g, index.order, previous, r))
        previous = r
    tallied = [
        r for r in live if g.rows[r].tally_index != NONE and table_of(g, &g.rows[r]) == table
    ]
    expect(g, WORLD, "an index's members", sorted(members), sorted(tallied))
    if table.is_node:
        for filter in g.filters.values():
            check_filter(g, filter, index, members)
    return 0


cdef int check_block(State g, TypeTable* table, Index* index, int32_t b, list members) except -1:
    cdef Block* block = &index.blocks[b]
    cdef int i, metric
    cdef int32_t entry, r = WORLD
    cdef int64_t peak
    for i in range(FANOUT):
        entry = block.entries[i]
        if i < block.used and block.leaf:
            r = entry
            members.append(r)
            kept = index.places[g.rows[r].tally_index]
            expect(g, r, "its place in an index", kept, b * FANOUT + i)
        elif i < block.used:
            expect(g, r, "a block's place", index.blocks[entry].place, b * FANOUT + i)
            check_block(g, table, index, entry, members)
        for metric in range(index.metrics):
            if i >= block.used:
                peak = 0
            elif not block.leaf:
                peak = largest(peaks_of(index, entry, metric))
            elif metric == IDLE:
                peak = is_idle(&g.rows[r])
            else:
                peak = coarse(units_at(g, r, table.columns[metric - 1].type, FREE))
            expect(g, r, "a peak in an index", peaks_of(index, b, metric)[i], peak)
    return 0


cdef int check_filter(State g, Filter filter, const Index* index, list members) except -1:
    cdef Cursor cursor
    cdef int32_t r
    cdef list allowed = []
    cursor.index, cursor.allowed, cursor.tests = index, allowed_entries(g, filter, index), 0
    cursor.lazy_count = 0
    start_cursor(&cursor)
    r = next_indexed_row(&cursor)
    while r != NONE:
        if g.rows[r].present:
            allowed.append(r)
        r = next_indexed_row(&cursor)
    true = [r for r in members if passes(g, filter.test, r)]
    return expect(g, WORLD, "the rows that a constraint allows", allowed, true)
