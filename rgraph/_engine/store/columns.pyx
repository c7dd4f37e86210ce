# Columns: where a type table keeps its rows' tallies of one type. counts.pyx says what is in them.
#
# A column's figures take 1, 2, 4 or 8 bytes each, and are all widened when one no longer fits.
# A node with sockets usually needs 48 bytes of them, where 8 bytes each would come to 352.
# Rows above the nodes are few and change often, so the columns that they use have 8 from the start.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef Tally NOTHING = Tally(units=[0, 0, 0, 0])

ctypedef fused NarrowFigure:
    uint8_t
    uint16_t
    uint32_t


cdef inline TypeTable* table_of(State g, const Row* row) noexcept:
    """The type table that has a row's tallies. Nodes of every type share one."""
    return &g.types[NODE_TYPE if row.flags & NODE else row.type]


cdef inline int column_in(const TypeTable* table, int type) noexcept:
    """The index of a type's column in a table, or NONE."""
    return table.column_of[type] - 1 if type < table.map_capacity else NONE


cdef inline int64_t read_figure(const Column* column, int32_t tally_index, int measure) noexcept:
    """One measure of a tally as it is kept, which leaves out some outages: see `units_in`."""
    cdef int64_t place = <int64_t>tally_index * MEASURES + measure
    if column.figure_bytes == 1:
        return (<const uint8_t*>column.figures)[place]
    if column.figure_bytes == 2:
        return (<const uint16_t*>column.figures)[place]
    if column.figure_bytes == 4:
        return (<const uint32_t*>column.figures)[place]
    return (<const int64_t*>column.figures)[place]


cdef inline Tally read_tally(const Column* column, int32_t tally_index) noexcept:
    cdef Tally tally
    cdef int m
    for m in range(<int>MEASURES):
        tally.units[m] = read_figure(column, tally_index, m)
    return tally


cdef inline void write_tally(Column* column, int32_t tally_index, const Tally* tally) noexcept:
    """Overwrite a tally with one that fits the column."""
    cdef int64_t first = <int64_t>tally_index * MEASURES
    if column.figure_bytes == 1:
        write_figures(<uint8_t*>column.figures + first, tally)
    elif column.figure_bytes == 2:
        write_figures(<uint16_t*>column.figures + first, tally)
    elif column.figure_bytes == 4:
        write_figures(<uint32_t*>column.figures + first, tally)
    else:
        (<Tally*>column.figures)[tally_index] = tally[0]


cdef inline void write_figures(NarrowFigure* figures, const Tally* tally) noexcept:
    cdef int m
    for m in range(<int>MEASURES):
        figures[m] = tally.units[m]


cdef inline void add_tally(Tally* tally, const Tally* change) noexcept:
    """Add a change to a tally. Working on copies lets the compiler add them as vectors."""
    cdef Tally sum = tally[0], more = change[0]
    cdef int m
    for m in range(<int>MEASURES):
        sum.units[m] += more.units[m]
    tally[0] = sum


cdef inline int add_in_column(
    const TypeTable* table, Column* column, int32_t tally_index, const Tally* change
) except -1:
    """Add a change to a tally in one of a table's columns."""
    cdef int64_t first = <int64_t>tally_index * MEASURES
    cdef bint fits = True
    if column.figure_bytes == 1:
        fits = add_if_it_fits(<uint8_t*>column.figures + first, change)
    elif column.figure_bytes == 2:
        fits = add_if_it_fits(<uint16_t*>column.figures + first, change)
    elif column.figure_bytes == 4:
        fits = add_if_it_fits(<uint32_t*>column.figures + first, change)
    else:
        add_tally(&(<Tally*>column.figures)[tally_index], change)
    return 0 if fits else widen_and_add(table, column, tally_index, change)


cdef int widen_and_add(
    const TypeTable* table, Column* column, int32_t tally_index, const Tally* change
) except -1:
    widen_column(table, column, 2 * column.figure_bytes)
    return add_in_column(table, column, tally_index, change)


cdef inline bint add_if_it_fits(NarrowFigure* figures, const Tally* change) noexcept:
    """Add a change to the figures of a tally, or if they are too narrow, return False."""
    cdef Tally sum
    cdef uint64_t bits = 0
    cdef int m
    for m in range(<int>MEASURES):
        sum.units[m] = figures[m] + change.units[m]
        bits |= sum.units[m]
    if bits >> 8 * sizeof(NarrowFigure):
        return False
    write_figures(figures, &sum)
    return True


cdef inline int64_t add_usage_in_column(
    const TypeTable* table, Column* column, int32_t tally_index, Usage change
) except -1:
    """As `add_in_column`, for a job's change. Returns the new FREE figure."""
    cdef int64_t free, first = <int64_t>tally_index * MEASURES
    if column.figure_bytes == 1:
        free = use_if_it_fits(<uint8_t*>column.figures + first, change)
    elif column.figure_bytes == 2:
        free = use_if_it_fits(<uint16_t*>column.figures + first, change)
    else:
        free = NONE
    return free if free != NONE else add_wide_usage(table, column, tally_index, change)


cdef int64_t add_wide_usage(
    const TypeTable* table, Column* column, int32_t tally_index, Usage change
) except -1:
    cdef Tally tally = tally_of_usage(change)
    add_in_column(table, column, tally_index, &tally)
    return read_figure(column, tally_index, FREE)


cdef inline int64_t use_if_it_fits(NarrowFigure* figures, Usage change) noexcept:
    """Add a job's change to a tally and return its FREE figure, or NONE if it is too narrow."""
    cdef int64_t allocated = figures[<int>ALLOCATED] + change.allocated
    cdef int64_t free = figures[<int>FREE] + change.free
    if <uint64_t>(allocated | free) >> 8 * sizeof(NarrowFigure):
        return NONE
    figures[<int>ALLOCATED], figures[<int>FREE] = allocated, free
    return free


cdef inline Tally tally_of_usage(Usage change) noexcept:
    cdef Tally tally
    tally.units[<int>TOTAL] = tally.units[<int>UP] = 0
    tally.units[<int>ALLOCATED], tally.units[<int>FREE] = change.allocated, change.free
    return tally


cdef inline Column empty_column(int type, int figure_bytes) noexcept:
    return Column(figures=NULL, figure_bytes=figure_bytes, capacity=0, type=type)


cdef inline size_t tally_bytes(const Column* column) noexcept:
    return <int>MEASURES * column.figure_bytes


cdef int widen_column(const TypeTable* table, Column* column, int figure_bytes) except -1:
    """Rewrite one of a table's columns with more bytes for each figure."""
    cdef Column wider = empty_column(column.type, figure_bytes)
    cdef Tally tally
    cdef int32_t i
    grow(&wider.figures, &wider.capacity, column.capacity, tally_bytes(&wider))
    for i in range(table.tally_count):
        tally = read_tally(column, i)
        write_tally(&wider, i, &tally)
    PyMem_Free(column.figures)
    column[0] = wider
    return 0


cdef int32_t new_tallies(TypeTable* table) except -1:
    """Take a tally index of a table, with nothing in any of its columns and no load."""
    cdef int32_t tally_index = table.tally_count
    cdef Column* column
    cdef int c
    if table.spare:
        tally_index = table.spare_tally_indexes[table.spare - 1]
    grow(&table.loads, &table.load_capacity, tally_index + 1, sizeof(int32_t))
    table.loads[tally_index] = 0
    for c in range(table.width):
        column = &table.columns[c]
        grow(&column.figures, &column.capacity, tally_index + 1, tally_bytes(column))
        write_tally(column, tally_index, &NOTHING)
    if table.spare:
        table.spare -= 1
    else:
        table.tally_count += 1
    return tally_index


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
            make_column(g, &g.rows[r], type)
        r = g.rows[r].parent
    return 0


cdef int make_column(State g, const Row* row, int type) except -1:
    """Make sure that a row's table has a column for a type, of the width that the row needs."""
    cdef TypeTable* table = table_of(g, row)
    cdef int c = column_in(table, type), figure_bytes = 1 if row.flags & (NODE | INNER) else 8
    if c == NONE:
        return add_column(g, table, empty_column(type, figure_bytes))
    if table.columns[c].figure_bytes < figure_bytes:
        widen_column(table, &table.columns[c], figure_bytes)
    return 0


cdef int add_column(State g, TypeTable* table, Column column) except -1:
    """Give a table a new column, with nothing in it. This drops the table's indexes."""
    grow_zeroed(&table.column_of, &table.map_capacity, column.type + 1, sizeof(int16_t))
    grow(&table.columns, &table.column_capacity, table.width + 1, sizeof(Column))
    log_event(g, COLUMN_ADDED, table - g.types)
    grow_zeroed(&column.figures, &column.capacity, table.tally_count, tally_bytes(&column))
    drop_indexes(table)
    change_schema(g)
    table.columns[table.width] = column
    table.width += 1
    table.column_of[column.type] = table.width
    return 0


cdef void drop_column(State g, TypeTable* table, int c) noexcept:
    """Stop tallying a type that nothing under a table's rows has. The last column fills the gap."""
    PyMem_Free(table.columns[c].figures)
    table.column_of[table.columns[c].type] = 0
    table.width -= 1
    if c < table.width:
        table.columns[c] = table.columns[table.width]
        table.column_of[table.columns[c].type] = c + 1
    drop_indexes(table)
    change_schema(g)
