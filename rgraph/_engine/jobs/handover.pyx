# Handing jobs over from vertices that are about to be rebuilt to the ones that replace them.
#
# Between `take_holds` and `put_holds` the jobs exist and hold less than they should, so both belong
# in one transaction.

cimport cython
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class LooseHold:
    """A hold that has been taken off its row."""

    cdef int32_t job
    cdef Pick pick
    cdef bint is_lost  # nothing has replaced its vertex


cdef LooseHold loose_hold(int32_t j, Pick pick, bint is_lost=False):
    cdef LooseHold loose = LooseHold.__new__(LooseHold)
    loose.job, loose.pick, loose.is_lost = j, pick, is_lost
    return loose


cdef list take_holds(State g, Picks* where):
    """Take every hold off some subtrees, and return them.

    The debts of the nodes around them are taken too, or they would seize the replacements.
    """
    cdef list taken = []
    cdef int32_t node
    cdef Pick pick
    add_descendants(g, where)
    for pick in where.at[:where.used]:
        taken += take_holds_of_row(g, pick.row, pick.bits)
        if g.debts and (node := enclosing(g, pick.row, NODE)) != NONE:
            taken += take_holds_of_row(g, node, bits=0)
    return taken


cdef list take_holds_of_row(State g, int32_t r, uint64_t bits):
    """Take a row's debts, and its holds on some vertices. Returns LooseHolds, the oldest first."""
    cdef list newest_first = [], taken = []
    cdef int32_t j, h = g.rows[r].holds
    cdef Pick pick, rest
    while h != NONE:
        newest_first.append(h)
        h = g.holds[h].next
    for h in reversed(newest_first):
        j, pick, rest = g.holds[h].job, g.holds[h].pick, g.holds[h].pick
        if pick.flags & DEBT or picked_vertices(g, &pick) & bits:
            drop_hold(g, h)
            if picked_vertices(g, &pick) & ~bits:
                pick.bits, rest.bits = pick.bits & bits, pick.bits & ~bits
                add_hold(g, j, rest)
            taken.append(loose_hold(j, pick))
    return taken


cdef set put_holds(State g, list holds):
    """Give jobs the holds that were taken from them, on the rows that those now name.

    A job loses a vertex that can't be shared with the job that got it first, or that now has
    another running job under it. Returns the jobs that lost any.
    """
    cdef set losers = set()
    cdef LooseHold hold
    for hold in holds:
        if hold.is_lost or is_taken(g, hold.job, &hold.pick):
            note_damage(g, hold.job, &hold.pick)
            hold.is_lost = True
            losers.add(hold.job)
        elif not hold.pick.flags & DEBT:
            join_hold(g, hold.job, hold.pick)
    for hold in holds:
        if not hold.is_lost:
            evict_above(g, hold.pick.row, hold.job, losers)
    for hold in holds:
        if hold.pick.flags & DEBT and not hold.is_lost:
            place_usage(g, hold.job, hold.pick.row, hold.pick.type, hold.pick.bits)
    return losers


cdef bint is_taken(State g, int32_t j, const Pick* pick) noexcept:
    """Whether a running job wants a vertex that can't be shared, or more of one than is left."""
    cdef const Row* row = &g.rows[pick.row]
    cdef bint is_single = not (row.flags & POOL or pick.flags & DEBT)
    return g.job_table[j].state == RUNNING and is_single and is_in_use_already(g, pick)


cdef int join_hold(State g, int32_t j, Pick pick) except -1:
    """Add a hold. Leaves that follow one another on a row go back to being one hold."""
    cdef int32_t newest = g.rows[pick.row].holds
    cdef Pick other
    if newest != NONE and g.holds[newest].job == j and g.rows[pick.row].flags & PACKED:
        other = g.holds[newest].pick
        is_whole = not (other.fraction or pick.fraction)
        if is_whole and other.flags == pick.flags and other.member == pick.member:
            drop_hold(g, newest)
            pick.bits |= other.bits
    return add_hold(g, j, pick)


cdef int evict_above(State g, int32_t r, int32_t j, set losers) except -1:
    """If a running job is on a row, take the row's ancestors from other running jobs."""
    cdef int32_t h
    cdef Hold hold
    while g.job_table[j].state == RUNNING and g.rows[r].flags & ANCESTOR_HELD:
        r = g.rows[r].parent
        h = g.rows[r].holds
        while h != NONE:
            hold = g.holds[h]
            if hold.job != j and g.job_table[hold.job].state == RUNNING:
                if picked_vertices(g, &hold.pick) and not hold.pick.fraction:
                    drop_hold(g, h)
                    losers.add(hold.job)
            h = hold.next
    return 0
