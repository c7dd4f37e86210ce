# Marking vertices up. `rgraph query` has a call of its own, so that names are looked up only once.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline int64_t lift_from_all(State g, const Picks* found, str source) except -1:
    """Lift a source's outages from some vertices. Returns how many had one."""
    cdef int64_t lifted = 0
    cdef int32_t i
    for i in range(found.used):
        lifted += lift_outages(g, found.at[i].row, found.at[i].bits, source)
    sweep_profiles_if_due(g)
    return lifted


def mark_up_and_check(State g not None, where):
    """Do as `Graph.mark_up` does, and return an Outage that those vertices still have, or None."""
    where = plain_where(where)
    _guard = enter_call(g)
    cdef const Picks* found = select_in_place(g, where)
    cdef Pick pick
    cdef uint64_t still_down
    cdef int32_t i
    lift_from_all(g, found, "admin")
    for i in range(found.used):
        pick = found.at[i]
        if still_down := pick.bits & down_vertices(g, &g.rows[pick.row]):
            return outages_on(g, pick.row, lowest(still_down))[0]
    return None
