# Counting what the running jobs will give back. The records are in store/supply.pyx.

from libc.stdint cimport int32_t, int64_t


cdef Returns returns_of(State g, int type):
    """A type's Returns, made or brought up to date. The graph must have a supply."""
    cdef Supply supply = g.supply
    cdef Returns returns, found = None
    cdef int32_t j
    for returns in supply.returns:
        if supply.stale.used:
            for j in supply.stale.at[:supply.stale.used]:
                recount_job(g, returns, j)
            merge_returns(returns)
        if returns.type == type:
            found = returns
    for j in supply.stale.at[:supply.stale.used]:
        supply.is_stale[j] = False
    supply.stale.used = 0
    if found is None:
        supply.returns.append(found := new_returns(g, type))
    return found


cdef Returns new_returns(State g, int type):
    cdef Returns returns = Returns.__new__(Returns)
    cdef int64_t key
    cdef int32_t j
    returns.type = type
    for j in range(len(g.job_ids)):
        recount_job(g, returns, j)
    merge_returns(returns)
    if g.types[type].is_node:
        for key in g.outage_reasons:
            returns.blemishes += g.rows[key >> 6].flags & INNER != 0
    return returns


cdef int recount_job(State g, Returns returns, int32_t j) except -1:
    """Count a job as it is now, in place of how it was. Call `merge_returns` afterwards."""
    grow_zeroed(&returns.by_job, &returns.capacity, j + 1, sizeof(JobReturn))
    cdef JobReturn old = returns.by_job[j], new = return_of_job(g, returns.type, j)
    if old.units:
        returns.unmerged.add(old.end, -old.units)
    if new.units:
        returns.unmerged.add(new.end, new.units)
    returns.held += new.units - old.units
    returns.blemishes += new.shares_node - old.shares_node
    returns.by_job[j] = new
    return 0


cdef JobReturn return_of_job(State g, int type, int32_t j) noexcept:
    cdef const Job* job = &g.job_table[j]
    cdef JobReturn found = JobReturn(end=job.end, units=0, shares_node=False)
    cdef int32_t node, h = job.holds if job.state == RUNNING else NONE
    cdef const Pick* pick
    while h != NONE:
        pick, h = &g.holds[h].pick, g.holds[h].next_of_job
        if pick.type == type and not (pick.flags & DEBT or pick.fraction):
            found.units += popcount(pick.bits & up_vertices(g, &g.rows[pick.row]))
        elif g.types[type].is_node and g.rows[pick.row].flags & INNER:
            node = enclosing(g, pick.row, NODE)
            found.shares_node |= not (g.rows[node].busy and vertices_held_by(g, node, j))
    return found


cdef int merge_returns(Returns returns) except -1:
    """Move the unmerged changes into `by_end`, with one event for each time."""
    cdef Events ends = returns.by_end
    cdef int32_t i, kept = 0
    if not returns.unmerged.used:
        return 0
    ends.merge(returns.unmerged)
    for i in range(ends.used):
        if kept and ends.at[kept - 1].time == ends.at[i].time:
            ends.at[kept - 1].value += ends.at[i].value
            kept -= ends.at[kept - 1].value == 0
        else:
            ends.at[kept] = ends.at[i]
            kept += 1
    ends.used = kept
    return 0


cdef inline bint are_interchangeable(State g, Returns returns) noexcept:
    """Whether each working vertex of a type is either idle now, or comes back whole as counted."""
    cdef int64_t unheld = units_at(g, WORLD, returns.type, UP) - returns.held
    return unheld == units_at(g, WORLD, returns.type, FREE) and not (returns.blemishes or g.debts)
