# Indexes: finding the next row of a type table, in a policy's order, that may have enough free.
#
# An index is a B-tree. Each entry has one peak per metric: in a leaf, the row's own figure, and
# above, the largest in the block below. Metric IDLE is 1 for a row that is up and has no job on,
# above or below it. Metric 1 + c is the free units in the table's column c, made `coarse`. An
# entry's place is `block * FANOUT + position`.
#
# An index only proposes, and the matcher checks each proposal. So removed rows can stay, with peaks
# of 0, until the sweep that frees them drops the index.

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t
from libc.string cimport memset


cdef inline int16_t coarse(int64_t units) noexcept:
    """Units squeezed into 15 bits, so that a block's peaks for one metric fill one cache line.

    The result is exact below 1024, and more units never give a smaller one.
    """
    if units < 1024:
        return units
    cdef int dropped = highest(units) - 9
    return (dropped << 9) + (units >> dropped)


cdef inline bint is_idle(const Row* row) noexcept:
    """Whether a row is up, and no running job is on, above or below it."""
    cdef int in_the_way = LOADED | HAS_OUTAGE | ANCESTOR_DOWN | ANCESTOR_HELD
    return row.present != 0 and not row.flags & in_the_way


cdef inline int16_t* peaks_of(const Index* index, int32_t block, int metric) noexcept:
    """The FANOUT peaks that a block's entries have for one metric."""
    return &index.peaks[(<int64_t>block * index.metrics + metric) * FANOUT]


cdef inline void set_peak(Index* index, uint32_t place, int metric, int16_t value) noexcept:
    """Set one entry's peak, and those of the entries above it as far as they change."""
    cdef int16_t* peaks = peaks_of(index, place // FANOUT, metric)
    cdef int16_t* below
    cdef int16_t old_below, old = peaks[place % FANOUT]
    while old != value:
        peaks[place % FANOUT] = value
        place = index.blocks[place // FANOUT].place
        if <int32_t>place == NONE:
            return
        below, old_below = peaks, old
        peaks = peaks_of(index, place // FANOUT, metric)
        old = peaks[place % FANOUT]
        if value < old:  # the peak above falls only if this entry was what set it
            if old_below != old:
                return
            value = largest(below)


cdef inline void set_peaks(TypeTable* table, const Row* row, int metric, int16_t value) noexcept:
    """Set a row's peak for one metric in each index that its table has built."""
    cdef Index* index
    cdef uint32_t orders = table.indexed
    while orders:
        index = table.indexes[lowest(orders)]
        set_peak(index, index.places[row.tally_index], metric, value)
        orders &= orders - 1


cdef void stamp_blocks(State g, Index* index, int32_t place) noexcept:
    """Mark the block of a place, and those above it, as changed, so filters look at them again."""
    g.stamp += 1
    while place != NONE:
        index.blocks[place // FANOUT].stamp = g.stamp
        place = index.blocks[place // FANOUT].place


cdef Index* index_of(State g, TypeTable* table, Order order) except NULL:
    """A table's index in some order, which is built if this is its first use."""
    cdef Index* index = table.indexes[<int>order]
    if index != NULL:
        return index
    index = <Index*>PyMem_Calloc(1, sizeof(Index))
    if index == NULL:
        raise MemoryError
    table.indexes[<int>order], table.indexed = index, table.indexed | bit_at(order)
    index.order, index.metrics = order, 1 + table.width
    index.root = index.tail = new_block(index, leaf=True)
    enter_subtree(g, table, index, WORLD)
    return index


cdef int enter_subtree(State g, TypeTable* table, Index* index, int32_t r) except -1:
    """Enter a table's rows at or under `r`, in the direction that makes most of them appends."""
    cdef int32_t child, first = g.rows[r].first
    if g.rows[r].tally_index != NONE and table_of(g, &g.rows[r]) == table:
        enter_row(g, table, index, r)
    if first == NONE or g.rows[r].flags & NODE:
        return 0
    child = first if index.order == LOW_ID else g.rows[first].prev
    while True:
        enter_subtree(g, table, index, child)
        if index.order == LOW_ID:
            child = g.rows[child].next
        else:
            child = NONE if child == first else g.rows[child].prev
        if child == NONE:
            return 0


cdef void drop_indexes(TypeTable* table) noexcept:
    """Free a table's indexes. Each is built again when it is next asked for."""
    cdef int order
    for order in range(<int>ORDERS):
        if table.indexes[order] != NULL:
            PyMem_Free(table.indexes[order].blocks)
            PyMem_Free(table.indexes[order].peaks)
            PyMem_Free(table.indexes[order].places)
            PyMem_Free(table.indexes[order])
            table.indexes[order] = NULL
    table.indexed = 0


cdef int enter_in_indexes(State g, TypeTable* table, int32_t r) except -1:
    """Enter a row that has just got its tallies. Types found inside nodes have no indexes."""
    cdef int order
    if g.rows[r].flags & INNER:
        drop_indexes(table)
    for order in range(<int>ORDERS):
        if table.indexes[order] != NULL:
            enter_row(g, table, table.indexes[order], r)
    return 0


cdef int return_to_indexes(State g, int32_t r) except -1:
    """Enter a row that has been put back in those indexes that were built while it was out."""
    cdef TypeTable* table = table_of(g, &g.rows[r])
    cdef int order
    if g.rows[r].flags & INNER:
        drop_indexes(table)
    for order in range(<int>ORDERS):
        if table.indexes[order] != NULL and not is_in_index(g, table.indexes[order], r):
            enter_row(g, table, table.indexes[order], r)
    return 0


cdef bint is_in_index(State g, const Index* index, int32_t r) noexcept:
    """Whether an index lists a row. `places` alone can't tell, since 0 is also a real place."""
    cdef int32_t tally_index = g.rows[r].tally_index
    cdef int32_t place = index.places[tally_index] if tally_index < index.place_capacity else 0
    cdef const Block* block = &index.blocks[place // FANOUT]
    return block.leaf and place % FANOUT < block.used and block.entries[place % FANOUT] == r


cdef inline bint comes_before(State g, Order order, int32_t a, int32_t b) noexcept:
    """Whether row `a` precedes row `b` in an Order. Equal ids go by graph order."""
    if order == LAST_FIRST:
        return compare_rows(g.rows, a, b) > 0
    if g.rows[a].id == g.rows[b].id:
        return compare_rows(g.rows, a, b) < 0
    return (g.rows[a].id < g.rows[b].id) == (order == LOW_ID)


cdef int32_t first_row_under(const Index* index, int32_t block, int position) noexcept:
    """The first row at or under an entry."""
    while not index.blocks[block].leaf:
        block, position = index.blocks[block].entries[position], 0
    return index.blocks[block].entries[position]


cdef int position_after(State g, const Index* index, int32_t block, int32_t r) noexcept:
    """How many of a block's entries start with a row that comes before `r`."""
    cdef int middle, low = 0, high = index.blocks[block].used
    while low < high:
        middle = (low + high) // 2
        if comes_before(g, index.order, first_row_under(index, block, middle), r):
            low = middle + 1
        else:
            high = middle
    return low


cdef int enter_row(State g, TypeTable* table, Index* index, int32_t r) except -1:
    """Insert a row where it belongs in an index, and set its peaks. Appending is the fast case."""
    cdef int32_t place, block = index.tail
    cdef int c, position = index.blocks[block].used
    cdef int64_t free_units
    grow_zeroed(&index.places, &index.place_capacity, table.tally_count, sizeof(int32_t))
    if position and comes_before(g, index.order, r, first_row_under(index, block, position - 1)):
        block = index.root
        while not index.blocks[block].leaf:
            block = index.blocks[block].entries[max(position_after(g, index, block, r) - 1, 0)]
        position = position_after(g, index, block, r)
    place = insert_entry(g, index, block, position, r)
    set_peak(index, place, IDLE, is_idle(&g.rows[r]))
    for c in range(table.width):
        free_units = units_in(&table.columns[c], &g.rows[r], FREE)
        set_peak(index, place, 1 + c, coarse(free_units))
    return 0


cdef int32_t new_block(Index* index, bint leaf) except -1:
    """Add an empty block that nothing points to yet, and return its number."""
    cdef int32_t block = index.used
    cdef size_t peak_size = index.metrics * FANOUT * sizeof(int16_t)
    grow(&index.blocks, &index.capacity, block + 1, sizeof(Block))
    grow(&index.peaks, &index.peak_capacity, block + 1, peak_size)
    memset(&index.blocks[block], 0, sizeof(Block))
    memset(peaks_of(index, block, 0), 0, peak_size)
    index.blocks[block].leaf, index.blocks[block].place = leaf, NONE
    index.used += 1
    return block


cdef void put_entry(State g, Index* index, int32_t place, int32_t entry) noexcept:
    """Write a row or a block at a place, and record there where it now is."""
    index.blocks[place // FANOUT].entries[place % FANOUT] = entry
    if index.blocks[place // FANOUT].leaf:
        index.places[g.rows[entry].tally_index] = place
    else:
        index.blocks[entry].place = place


cdef void move_entry(State g, Index* index, int32_t source, int32_t target) noexcept:
    """Move an entry and its peaks, leaving peaks of 0."""
    cdef int metric
    cdef int16_t* peak
    put_entry(g, index, target, index.blocks[source // FANOUT].entries[source % FANOUT])
    for metric in range(index.metrics):
        peak = &peaks_of(index, source // FANOUT, metric)[source % FANOUT]
        peaks_of(index, target // FANOUT, metric)[target % FANOUT] = peak[0]
        peak[0] = 0


cdef int32_t insert_entry(
    State g, Index* index, int32_t block, int position, int32_t entry
) except -1:
    """Insert an entry with peaks of 0, and return its place."""
    cdef int i, kept
    cdef int32_t sibling
    if index.blocks[block].used == FANOUT:
        # Rows that arrive in order leave their blocks all but full.
        kept = FANOUT - 1 if position == FANOUT else FANOUT // 2
        sibling = split_block(g, index, block, kept)
        if position > kept:
            block, position = sibling, position - kept
    for i in range(index.blocks[block].used, position, -1):
        move_entry(g, index, block * FANOUT + i - 1, block * FANOUT + i)
    put_entry(g, index, block * FANOUT + position, entry)
    index.blocks[block].used += 1
    stamp_blocks(g, index, block * FANOUT)
    return block * FANOUT + position


cdef int32_t split_block(State g, Index* index, int32_t block, int kept) except -1:
    """Move all but `kept` entries to a new block after this one, and return it."""
    cdef int32_t above, sibling = new_block(index, index.blocks[block].leaf)
    cdef int i
    if block == index.root:
        index.root = new_block(index, leaf=False)
        insert_entry(g, index, index.root, 0, block)
    above = index.blocks[block].place
    insert_entry(g, index, above // FANOUT, above % FANOUT + 1, sibling)
    for i in range(kept, FANOUT):
        move_entry(g, index, block * FANOUT + i, sibling * FANOUT + i - kept)
    index.blocks[block].used, index.blocks[sibling].used = kept, FANOUT - kept
    if block == index.tail:
        index.tail = sibling
    publish_block(g, index, block)
    publish_block(g, index, sibling)
    return sibling


cdef void publish_block(State g, Index* index, int32_t block) noexcept:
    """Recompute the peaks of the entry that points to a block, and stamp the block."""
    cdef int metric
    for metric in range(index.metrics):
        set_peak(index, index.blocks[block].place, metric, largest(peaks_of(index, block, metric)))
    stamp_blocks(g, index, block * FANOUT)


cdef inline void require_peak(Cursor* cursor, int metric, int64_t units) noexcept:
    """Make a cursor pass over rows with less than `units`. Tests beyond MAX_TESTS are ignored."""
    if cursor.tests < MAX_TESTS:
        cursor.metrics[cursor.tests], cursor.floors[cursor.tests] = metric, coarse(units)
        cursor.tests += 1


cdef inline uint32_t passing_entries(const Cursor* cursor, int32_t block) noexcept:
    """A mask of the entries of a block that pass a cursor's tests.

    If there are no tests, it may include entries that are not in use.
    """
    cdef uint32_t passing = ~0 if cursor.allowed == NULL else cursor.allowed[block]
    cdef int t
    for t in range(cursor.tests):
        passing &= at_least(peaks_of(cursor.index, block, cursor.metrics[t]), cursor.floors[t])
    return passing_lazily(cursor, block, passing) if cursor.lazy_count else passing


cdef uint32_t passing_lazily(const Cursor* cursor, int32_t block, uint32_t among) noexcept:
    """Those of some entries of a block that pass a cursor's tests of lazy peaks."""
    cdef uint32_t rest = among & (bit_at(cursor.index.blocks[block].used) - 1)
    cdef const LazyTest* test
    cdef const double* values
    cdef int t
    while rest:
        for t in range(cursor.lazy_count):
            test = &cursor.lazy_tests[t]
            values = &test.values[(<int64_t>block * FANOUT + lowest(rest)) * test.stride]
            if values[test.metric] < test.floor and values[test.other] < test.other_floor:
                among &= ~bit_at(lowest(rest))
                break
        rest &= rest - 1
    return among


cdef inline void mark_path(const Index* index, uint32_t* masks, int32_t tally_index) noexcept:
    """In masks by block, set the bit of a row's entry and those of the entries above it."""
    cdef int32_t place = index.places[tally_index]
    while place != NONE:
        masks[place // FANOUT] |= bit_at(place % FANOUT)
        place = index.blocks[place // FANOUT].place


cdef inline bint is_marked(const Index* index, const uint32_t* masks, int32_t tally_index) noexcept:
    """Whether a row's entry has its bit set, in masks by block."""
    return masks[index.places[tally_index] // FANOUT] >> index.places[tally_index] % FANOUT & 1


cdef inline void enter_block(Cursor* cursor, int32_t block, uint32_t passing) noexcept:
    """Move a cursor to a block, to visit those of the `passing` entries that are in use."""
    cdef uint32_t in_use = bit_at(cursor.index.blocks[block].used) - 1
    cursor.block, cursor.pending = block, passing & in_use


cdef inline void start_cursor(Cursor* cursor) noexcept:
    """Put a cursor before the first row of its index. Its tests must be set already."""
    enter_block(cursor, cursor.index.root, passing_entries(cursor, cursor.index.root))


cdef inline int32_t next_indexed_row(Cursor* cursor) noexcept:
    """The next row that passes a cursor's tests, or NONE.

    A block with nothing that passes is not entered, so it costs only a read of its peaks.
    """
    cdef const Block* block
    cdef int32_t entry = NONE
    cdef uint32_t passing, pending
    while True:
        block, pending, passing = &cursor.index.blocks[cursor.block], cursor.pending, 0
        if pending and block.leaf:
            cursor.pending &= pending - 1
            return block.entries[lowest(pending)]
        while pending and not passing:
            entry, pending = block.entries[lowest(pending)], pending & (pending - 1)
            passing = passing_entries(cursor, entry)
        if passing:
            enter_block(cursor, entry, passing)
        elif block.place == NONE:
            return NONE
        else:  # go up, to the entries after this block's
            passing = passing_entries(cursor, block.place // FANOUT)
            passing &= ~(bit_at(block.place % FANOUT + 1) - 1)
            enter_block(cursor, block.place // FANOUT, passing)
