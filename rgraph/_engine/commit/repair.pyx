# Repairing a gang: replacing the members that have down or removed resources.
#
# The broken members are released inside a transaction, so that their replacements can use what they
# had, and are put back if no replacements are found.

from libc.stdint cimport int32_t

from rgraph._errors import FormatError


cdef bint repair_job(State g, int32_t j) except -1:
    """Replace a gang's broken members. Returns whether it is whole; if not, nothing has changed."""
    cdef PlacedGang placed = g.gangs.get(j)
    cdef Selection held = holds_of(g, j)
    cdef Pick pick
    cdef int32_t after, h = g.job_table[j].holds
    cdef bint is_mended = False
    if placed is None:
        raise FormatError(f"job {quote(g.job_ids[j])} is not a gang")
    cdef Plan first = plan_for(g, placed.query), plan = first
    cdef set broken = set(placed.lost)
    for pick in held.picks.at[:held.picks.used]:
        if pick.member and picked_vertices(g, &pick) & ~up_vertices(g, &g.rows[pick.row]):
            broken.add(pick.member)
    if not broken:
        return True
    cdef dict survivors = {
        pick.member: pick.row
        for pick in held.picks.at[:held.picks.used]
        if pick.member and pick.bits and pick.member not in broken
    }
    cdef Search s = search_of(g)
    cdef Savepoint before = begin_transaction(g)
    try:
        while h != NONE:
            after = g.holds[h].next_of_job
            if g.holds[h].pick.member in broken:
                give_back(g, h)
            h = after
        while plan is not None and not is_mended:
            is_mended = find_replacements(s, plan, j, placed, sorted(broken), survivors)
            plan = None if is_mended else variant_after(s, first, plan, s.policy)
    finally:
        finish_transaction(g, &before, keep=is_mended)
    if not is_mended:
        unwind(s, kept=0)
        return False
    for pick in s.picks.at[:keep_picks(s, merge=False)]:
        add_hold(g, j, pick)
    cdef Job job = g.job_table[j]
    job.damaged = job.lost_rank = False
    change_job(g, j, &job)
    cdef IdSet none_lost = new_idset()
    record_gang(g, j, new_placed_gang(placed.query, none_lost, placed.whole_nodes))
    settle_debts(g)
    return True
