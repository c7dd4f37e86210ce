# Handing jobs over from vertices that are about to be rebuilt to the ones that replace them.
#
# Between the two steps the jobs exist, and hold less than they should. The caller keeps the lock.

from libc.stdint cimport int32_t, uint64_t


cdef list take_holds(State g, Selection where):
    """Take every hold off some subtrees, and the debts off the nodes that they are in.

    Returns (job id, vertex, type, units, is debt, is implied, member) for each vertex of each hold,
    the oldest on a vertex first. The debts go so that they don't take the replacements.
    """
    cdef list taken = []
    cdef int32_t i, r, node
    add_descendants(g, &where.picks)
    for i in range(where.picks.used):
        r = where.picks.at[i].row
        take_holds_of_row(g, r, where.picks.at[i].bits, taken)
        if g.debts and (node := enclosing(g, r, NODE)) != NONE:
            take_holds_of_row(g, node, 0, taken)
    return taken


cdef int take_holds_of_row(State g, int32_t r, uint64_t bits, list taken) except -1:
    """Take the row's debts, and its holds on some of its vertices."""
    cdef list newest_first = []
    cdef int32_t h = g.rows[r].holds
    cdef uint64_t rest
    cdef Hold hold
    while h != NONE:
        newest_first.append(h)
        h = g.holds[h].next
    for h in reversed(newest_first):
        hold = g.holds[h]
        rest = 1 if hold.pick.flags & DEBT else picked_vertices(g, &hold.pick) & bits
        if not rest:
            continue
        details = (
            g.type_names[hold.pick.type],
            units_of_each(g, &hold.pick),
            hold.pick.flags & DEBT != 0,
            hold.pick.flags & QUIET != 0,
            hold.pick.member,
        )
        while rest:
            taken.append((g.job_ids[hold.job], vertex_at(g, r, lowest(rest)), *details))
            rest &= rest - 1
        drop_hold(g, h)
        if picked_vertices(g, &hold.pick) & ~bits:
            hold.pick.bits &= ~bits
            add_hold(g, hold.job, hold.pick)
    return 0


cdef list put_holds(State g, list holds):
    """Give back what `take_holds` took, on the vertices that it now names.

    A job loses a vertex that has been removed, or that can't be shared with the job that got it
    first, or that now has another running job under it. Returns the ids of the jobs that lost any.
    """
    cdef set losers = set()
    cdef list debts = []
    cdef Vertex vertex
    cdef Pick pick
    cdef int32_t j
    for id, vertex, type, units, is_debt, is_implied, member in holds:
        j = place_of_job(g, id)
        vertex.locate()
        pick = pick_of(g, vertex.row, bit_at(vertex.bit), QUIET if is_implied else 0)
        pick.member = member
        if not vertex.exists() or not is_debt and is_taken(g, j, &pick):
            note_damage(g, j, &pick)
            losers.add(j)
        elif is_debt:
            debts.append((j, vertex.row, type, units))
        else:
            pick.bits = units if g.rows[pick.row].flags & POOL else pick.bits
            join_hold(g, j, pick)
    for id, vertex, *_ in holds:
        if vertex.exists():
            evict_above(g, vertex.row, place_of_job(g, id), losers)
    for j, node, type, units in debts:
        place_usage(g, j, node, intern_type(g, type), units)
    return ids_in_order([g.job_ids[j] for j in losers])


cdef bint is_taken(State g, int32_t j, const Pick* pick) noexcept:
    """Whether a running job wants a vertex that can't be shared, and that another has."""
    cdef const Row* row = &g.rows[pick.row]
    return g.job_table[j].standing == RUNNING and not row.flags & POOL and row.busy & pick.bits


cdef int join_hold(State g, int32_t j, Pick pick) except -1:
    """Add a hold. Leaves that follow one another on a row go back to being one hold."""
    cdef int32_t newest = g.rows[pick.row].holds
    cdef Pick other
    if newest != NONE and g.holds[newest].job == j and g.rows[pick.row].flags & PACKED:
        other = g.holds[newest].pick
        if other.flags == pick.flags and other.member == pick.member:
            drop_hold(g, newest)
            pick.bits |= other.bits
    return add_hold(g, j, pick)


cdef int evict_above(State g, int32_t r, int32_t j, set losers) except -1:
    """If a running job is on a row, take the row's ancestors from other running jobs."""
    cdef int32_t h
    cdef Hold hold
    while g.job_table[j].standing == RUNNING and g.rows[r].flags & FENCED:
        r = g.rows[r].parent
        h = g.rows[r].holds
        while h != NONE:
            hold = g.holds[h]
            if hold.job != j and g.job_table[hold.job].standing == RUNNING:
                if picked_vertices(g, &hold.pick):
                    drop_hold(g, h)
                    losers.add(hold.job)
            h = hold.next
    return 0
