# Lists of picks: what a `where` selects, what a search has chosen, and what a job was given.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport UINT16_MAX, int32_t, int64_t, uint64_t


@cython.final
@cython.freelist(4)
@cython.internal
cdef class Selection:
    """Owns a list of picks."""

    cdef Picks picks

    def __dealloc__(self):
        PyMem_Free(self.picks.at)


cdef inline Selection new_selection():
    return Selection.__new__(Selection)


cdef inline int append(Picks* picks, Pick pick) except -1:
    grow(&picks.at, &picks.capacity, picks.used + 1, sizeof(Pick))
    picks.at[picks.used] = pick
    picks.used += 1
    return 0


cdef inline int append_row(RowList* rows, int32_t r) except -1:
    grow(&rows.at, &rows.capacity, rows.used + 1, sizeof(int32_t))
    rows.at[rows.used] = r
    rows.used += 1
    return 0


cdef inline Pick pick_of(State g, int32_t r, uint64_t bits, int flags=0) noexcept:
    """A pick of some of a row, which is no member's."""
    return Pick(bits=bits, row=r, flags=flags, type=g.rows[r].type, member=0, fraction=0)


cdef inline uint64_t picked_vertices(State g, const Pick* pick) noexcept:
    """A pick as a mask of vertices. Units of a pool are its one vertex, and a debt is none."""
    if pick.flags & DEBT:
        return 0
    return (pick.bits != 0) if g.rows[pick.row].flags & POOL else pick.bits


cdef inline int64_t picked_units(State g, const Pick* pick) noexcept:
    if pick.flags & DEBT or g.rows[pick.row].flags & POOL:
        return pick.bits
    return popcount(pick.bits) * size_of(g, pick.row)


cdef inline bint counts_as_ranked(State g, const Pick* pick) noexcept:
    """Whether a hold with this pick counts towards Job.ranked."""
    return pick.bits != 0 and g.rows[pick.row].rank != NO_RANK


cdef inline object units_of_each(State g, const Pick* pick):
    """The units that a pick has of each of its vertices, or owes. Only a fraction's are a float."""
    if pick.fraction:
        return <double>pick.fraction / ONE_DEVICE
    if pick.flags & DEBT or g.rows[pick.row].flags & POOL:
        return pick.bits
    return size_of(g, pick.row)


cdef const Row* sorting_rows  # qsort passes no context. No Python code runs while this is in use.


cdef int by_graph_order(const void* a, const void* b) noexcept nogil:
    return compare_rows(sorting_rows, (<Pick*>a).row, (<Pick*>b).row)


cdef int by_graph_order_then_device(const void* a, const void* b) noexcept nogil:
    cdef uint64_t one = (<Pick*>a).bits if (<Pick*>a).fraction else 0
    cdef uint64_t other = (<Pick*>b).bits if (<Pick*>b).fraction else 0
    return by_graph_order(a, b) or (one > other) - (one < other)


cdef int by_rank_order(const void* a, const void* b) noexcept nogil:
    cdef const Row* one = &sorting_rows[(<Pick*>a).row]
    cdef const Row* other = &sorting_rows[(<Pick*>b).row]
    return (one.rank > other.rank) - (one.rank < other.rank)


cdef void sort_picks(State g, Picks* picks, Comparison compare) noexcept:
    global sorting_rows
    sorting_rows = g.rows
    sort_items(picks.at, picks.used, sizeof(Pick), compare)


cdef void merge_rows(State g, Picks* picks) noexcept:
    """Put picks in graph order, with one for each row, whoever's it is.

    Debts stay apart, and so does the sum of each device's fractions, after the rest of its row.
    """
    cdef int32_t i, kept = 0
    cdef Pick pick
    cdef Pick* last = NULL
    sort_picks(g, picks, by_graph_order_then_device)
    for i in range(picks.used):
        pick = picks.at[i]
        if last == NULL or not may_be_merged(last, &pick):
            last = &picks.at[kept]
            last[0] = pick
            kept += 1
        elif pick.fraction:
            last.fraction = min(<int>last.fraction + pick.fraction, <int>UINT16_MAX)
        elif g.rows[pick.row].flags & POOL:
            last.bits = plus(last.bits, pick.bits)
        else:
            last.bits |= pick.bits
    picks.used = kept


cdef inline bint may_be_merged(const Pick* one, const Pick* other) noexcept:
    if one.row != other.row or (one.flags | other.flags) & DEBT:
        return False
    if one.fraction and other.fraction:
        return one.bits == other.bits
    return not (one.fraction or other.fraction)


cdef Selection merged(State g, const Picks* picks):
    """A copy of some picks in graph order, with one for each row and no members' numbers."""
    cdef Selection copy = new_selection()
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        pick.member = 0
        append(&copy.picks, pick)
    merge_rows(g, &copy.picks)
    return copy


cdef void keep_outermost(State g, Picks* picks) noexcept:
    """Put a selection in graph order, with each row once and none that lies under another."""
    cdef int32_t i, kept = 0
    cdef Pick pick
    sort_picks(g, picks, by_graph_order)
    for i in range(picks.used):
        pick = picks.at[i]
        if kept and pick.row == picks.at[kept - 1].row:
            picks.at[kept - 1].bits |= pick.bits
        elif not (kept and lies_within(g, pick.row, picks.at[kept - 1].row)):
            picks.at[kept] = pick
            kept += 1
    picks.used = kept


cdef int add_descendants(State g, Picks* picks) except -1:
    """Widen a selection to all the vertices at or under it, in graph order."""
    cdef Selection wide = new_selection()
    cdef int32_t i, r, top
    keep_outermost(g, picks)
    for i in range(picks.used):
        top = picks.at[i].row
        append(&wide.picks, picks.at[i])
        r = walk(g, top, top)
        while r != NONE:
            if g.rows[r].present:
                append(&wide.picks, pick_of(g, r, g.rows[r].present))
            r = walk(g, r, top)
    picks[0], wide.picks = wide.picks, picks[0]
    return 0
