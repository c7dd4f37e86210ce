# What a search has picked so far.
#
# Picks are recorded in the Search's list and in its marks, never in the graph. `add_pick` and
# `cancel_picks` keep the two in step, so unwinding every pick leaves every mark zero.
#
# A fraction marks its device as taken, unless that has pools: then it counts as a pick below it, so
# that the pools stay open. A pick with no row stands for `bits` slots, whose label is in `type`.

from libc.stdint cimport int32_t, int64_t, uint64_t

from rgraph._errors import FormatError


cdef int refuse_pieces() except -1:
    raise FormatError(f"the request falls into more than {MAX_PICKS} pieces")


cdef inline int list_pick(Search s, Pick pick) except -1:
    return refuse_pieces() if s.picks.used == MAX_PICKS else append(&s.picks, pick)


cdef inline int add_pick(Search s, int32_t r, uint64_t bits, int flags) except -1:
    """Pick some vertices or units of a row."""
    list_pick(s, Pick(bits=bits, row=r, flags=flags, type=s.rows[r].type, member=0, fraction=0))
    mark(s, r, bits, sign=1)
    return 0


cdef inline int add_slots(Search s, int label, bint run_tasks, int64_t count) except -1:
    """Count some slots towards the fit."""
    cdef int flags = RUNS_TASKS if run_tasks else 0
    return list_pick(s, Pick(bits=count, row=NONE, flags=flags, type=label, member=0, fraction=0))


cdef int add_sharing_pick(Search s, int32_t r, int bit, int fraction, int flags) except -1:
    """Pick a fraction of one vertex, or with the flag PRESENCE, count a member at it."""
    cdef Pick pick = pick_of(s.graph, r, bit_at(bit), flags)
    pick.fraction = fraction
    if not (s.marks[r].sharing or s.spare_sharing):
        grow_zeroed(&s.sharing, &s.sharing_capacity, s.sharing_count + 1, sizeof(SharingMark))
        s.sharing_count += 1
        s.spare_sharing = s.sharing_count
    list_pick(s, pick)
    if not s.marks[r].sharing:
        s.marks[r].sharing = s.spare_sharing
        s.spare_sharing = sharing_of(s, r).next_spare
    mark_sharing(s, &pick, sign=1)
    return 0


cdef inline SharingMark* sharing_of(Search s, int32_t r) noexcept:
    """A row's SharingMark, or NULL."""
    return &s.sharing[s.marks[r].sharing - 1] if s.marks[r].sharing else NULL


cdef inline uint64_t wholly_taken(Search s, int32_t r) noexcept:
    """The vertices of a row that have been picked whole, or for a pool the units."""
    if s.marks[r].sharing and s.rows[r].first == NONE:
        return s.marks[r].taken & ~sharing_of(s, r).partly_taken
    return s.marks[r].taken


cdef inline void mark(Search s, int32_t r, uint64_t bits, int sign) noexcept:
    """Add a pick to the marks of its row and its ancestors, or with a `sign` of -1 remove it.

    Picks of a row never share a vertex, so a sum serves for masks as well as for units.
    """
    s.marks[r].taken += sign * bits
    mark_below(s, s.rows[r].parent, sign)


cdef inline void mark_below(Search s, int32_t r, int sign) noexcept:
    """Count a pick below a row in (1) or out (-1)."""
    while r != NONE:
        s.marks[r].below += sign
        if s.marks[r].below != (sign > 0):
            return  # only a row's first pick below, or the loss of its last, concerns its parent
        r = s.rows[r].parent


cdef void mark_sharing(Search s, const Pick* pick, int sign) noexcept:
    """As `mark`, for a pick of `add_sharing_pick`."""
    cdef int32_t r = pick.row
    cdef SharingMark* sharing = sharing_of(s, r)
    cdef int bit = lowest(pick.bits)
    sharing.members[bit] += sign if pick.flags & PRESENCE else 0
    sharing.fractions[bit] += sign * pick.fraction
    if (sharing.fractions[bit] != 0) != (sharing.partly_taken & pick.bits != 0):
        sharing.partly_taken ^= pick.bits
        if s.rows[r].first != NONE:
            mark_below(s, r, sign)
        elif s.masked:  # which has marked it as taken already
            mark_below(s, s.rows[r].parent, sign)
        else:
            mark(s, r, pick.bits, sign)
    sharing.picks += sign
    if not sharing.picks:
        sharing.next_spare, s.spare_sharing = s.spare_sharing, s.marks[r].sharing
        s.marks[r].sharing = 0


cdef inline bint is_sharing(const Pick* pick) noexcept:
    return pick.fraction or pick.flags & PRESENCE


cdef inline void cancel_pick(Search s, Pick* pick) noexcept:
    """Give back a pick, leaving an empty entry."""
    if pick.row == NONE:
        pass
    elif is_sharing(pick):
        mark_sharing(s, pick, sign=-1)
    else:
        mark(s, pick.row, pick.bits, sign=-1)
    pick.row, pick.bits, pick.type = NONE, 0, 0


cdef void cancel_picks(Search s, int32_t first, int32_t end) noexcept:
    cdef int32_t i
    for i in range(first, end):
        cancel_pick(s, &s.picks.at[i])


cdef inline void unwind(Search s, int32_t kept) noexcept:
    """Give back all but the first `kept` picks."""
    cancel_picks(s, kept, s.picks.used)
    s.picks.used = kept


cdef inline void unwind_all_but_slots(Search s, int32_t kept) noexcept:
    """As `unwind`, but the slots that those picks counted stay counted."""
    cdef int32_t i
    for i in range(kept, s.picks.used):
        if s.picks.at[i].row != NONE:
            cancel_pick(s, &s.picks.at[i])
        elif s.picks.at[i].bits:
            s.picks.at[kept] = s.picks.at[i]
            kept += 1
    s.picks.used = kept


cdef inline int32_t keep_picks(Search s, bint merge) noexcept:
    """End a search: count the slots, drop the picks that hold nothing, and clear the marks.

    `merge` leaves one pick for each row, besides its fractions. A gang goes without, so that its
    members each keep their own. Returns how many picks are left.
    """
    cdef Picks* picks = &s.picks
    cdef int32_t i, kept = 0
    cdef Pick* pick
    s.slots = s.slots_by_label[0] = 0
    for i in range(1, s.label_count):
        s.slots_by_label[i] = 0
    for i in range(picks.used):
        pick = &picks.at[i]
        if pick.row == NONE:
            s.slots_by_label[pick.type] += pick.bits
            s.slots += pick.bits if pick.flags & RUNS_TASKS else 0
            continue
        if s.marks[pick.row].sharing and is_sharing(pick):
            mark_sharing(s, pick, sign=-1)
        else:
            if merge:
                pick.bits = wholly_taken(s, pick.row)
            mark(s, pick.row, pick.bits, sign=-1)
        if not pick.flags & PLACEHOLDER and (pick.bits or s.rows[pick.row].flags & LINK):
            if kept < i:  # to copy a pick that has just been written to stalls the processor
                picks.at[kept] = pick[0]
            picks.at[kept].flags &= IMPLICIT
            kept += 1
    picks.used = kept
    return kept
