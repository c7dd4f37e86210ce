# An allocation's picks in the order of their ranks, which is how R lists them.
#
# A search leaves its picks in a few runs that each rise or fall, such as the cores that were asked
# for and then the rest of their nodes. So they are sorted by merging those runs.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from rgraph._terms import LITE_TYPES


cdef struct RankedPick:
    uint32_t rank
    int32_t row
    int lite_type  # an index of LITE_TYPES; NONE for any other type, which has no ids here
    int64_t id  # its vertices' ids are this plus the position of each of the bits
    uint64_t bits


@cython.final
@cython.freelist(2)
@cython.internal
cdef class RankedPicks:
    """Owns a list of them."""

    cdef RankedPick* at
    cdef int32_t used, capacity

    def __dealloc__(self):
        PyMem_Free(self.at)


cdef RankedPicks new_ranked_picks(int32_t capacity):
    cdef RankedPicks ranked = RankedPicks.__new__(RankedPicks)
    grow(&ranked.at, &ranked.capacity, capacity, sizeof(RankedPick))
    return ranked


cdef RankedPicks in_rank_order(State g, const Picks* picks):
    """The cores and GPUs among some picks, with at least one entry for each rank of theirs."""
    cdef int core = g.type_ids.get(LITE_TYPES[0], NONE), gpu = g.type_ids.get(LITE_TYPES[1], NONE)
    cdef RankedPicks ranked = new_ranked_picks(picks.used), spare = None
    cdef RankedPick* entry = ranked.at
    cdef const Pick* pick
    cdef uint32_t rank
    cdef int32_t i
    for i in range(picks.used):
        pick = &picks.at[i]
        if not counts_as_ranked(g, pick):
            continue
        rank = g.rows[pick.row].rank
        if entry > ranked.at and entry[-1].rank == rank and entry[-1].lite_type == NONE:
            entry -= 1  # it served only to list its rank
        entry.rank, entry.row = rank, pick.row
        entry.lite_type, entry.id, entry.bits = NONE, 0, 0
        if pick.type in (core, gpu):
            entry.lite_type, entry.id = pick.type == gpu, g.rows[pick.row].id
            entry.bits = picked_vertices(g, pick)
        entry += 1
    ranked.used = entry - ranked.at
    reverse_falling_runs(ranked.at, ranked.used)
    while end_of_rise(ranked.at, 0, ranked.used) < ranked.used:
        if spare is None:
            spare = new_ranked_picks(ranked.used)
            spare.used = ranked.used
        merge_rising_runs(ranked.at, ranked.used, spare.at)
        ranked, spare = spare, ranked
    return ranked


cdef inline int32_t end_of_rise(const RankedPick* picks, int32_t first, int32_t count) noexcept:
    """The index after the run from `first` in which no rank is below the one before it."""
    cdef int32_t end = min(first + 1, count)
    while end < count and picks[end].rank >= picks[end - 1].rank:
        end += 1
    return end


cdef void reverse_falling_runs(RankedPick* picks, int32_t count) noexcept:
    cdef int32_t i, end, first = 0
    while first < count:
        end = first + 1
        while end < count and picks[end].rank <= picks[end - 1].rank:
            end += 1
        if picks[end - 1].rank == picks[first].rank:
            end = end_of_rise(picks, end - 1, count)
        else:
            for i in range((end - first) // 2):
                picks[first + i], picks[end - 1 - i] = picks[end - 1 - i], picks[first + i]
        first = end


cdef void merge_rising_runs(const RankedPick* picks, int32_t count, RankedPick* merged) noexcept:
    """Merge the runs in pairs, into another array."""
    cdef int32_t i, left, right, middle, end = 0
    while end < count:
        left = end
        right = middle = end_of_rise(picks, left, count)
        end = end_of_rise(picks, middle, count)
        for i in range(left, end):
            if right == end or left < middle and picks[left].rank <= picks[right].rank:
                merged[i], left = picks[left], left + 1
            else:
                merged[i], right = picks[right], right + 1


cdef Selection tops_of(State g, RankedPicks ranked):
    """The top vertex of each of the picks' ranks."""
    cdef Selection tops = new_selection()
    cdef int32_t i
    for i in range(ranked.used):
        if i == 0 or ranked.at[i].rank != ranked.at[i - 1].rank:
            append(&tops.picks, pick_of(g, enclosing(g, ranked.at[i].row, RANKED), 1))
    return tops
