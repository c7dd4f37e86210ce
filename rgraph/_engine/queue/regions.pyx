# Where the graph has changed since a promise was last checked.
#
# A gang that must lie in one rack, or the like, can only have gained a start in a rack that has
# changed. So a line reads the graph's change log, and dates each row above the nodes by the latest
# reading that found a change under it. A trial that is rolled back is left out.

from libc.stdint cimport int32_t, int64_t


cdef int date_changes(LineState line) except -1:
    cdef State g = line.graph
    cdef Unseen unseen = catch_up(g, &line.seen)
    cdef int32_t r, last_parent = NONE
    cdef int64_t number
    line.readings += 1
    for number in range(unseen.first, unseen.end):
        r = changed_row(g, number)
        if not g.rows[r].flags & NODE and g.rows[r].first != NONE:
            unseen.is_lost = True
        elif g.rows[r].parent != last_parent:
            r = last_parent = g.rows[r].parent
            while r != NONE:
                line.changed_at[r], r = line.readings, g.rows[r].parent
    if unseen.is_lost:
        line.lost_at, line.changed_at = line.readings, {}
    return 0


cdef Savepoint begin_trial(LineState line) except *:
    """A point for `undo_trial` to go back to."""
    if line.seen:
        date_changes(line)
    line.graph.phase = CHANGING
    return savepoint(line.graph)


cdef int undo_trial(LineState line, const Savepoint* before) except -1:
    roll_back(line.graph, before)
    if line.seen:
        catch_up(line.graph, &line.seen)
    return 0


cdef set regions_changed_for(LineState line, Entry entry, Plan plan):
    """The rows above the nodes that have changed since a job was checked. None if any may serve."""
    if plan.gang is None or plan.follows_links or not is_above_nodes(line.graph, plan.gang.within):
        return None
    if line.quotas is not None and line.quotas.keys:  # which may have come free anywhere
        return None
    date_changes(line)
    if entry.standing.checked_at < line.lost_at:
        return None
    return {r for r, reading in line.changed_at.items() if reading > entry.standing.checked_at}


cdef bint is_pinned_in(State g, int32_t j, int type, set regions) except -1:
    """Whether a gang's pin lies in one of some rows that is of a type."""
    cdef int32_t r = g.holds[g.job_table[j].holds].pick.row
    while r != NONE and not (g.rows[r].type == type and r in regions):
        r = g.rows[r].parent
    return r != NONE
