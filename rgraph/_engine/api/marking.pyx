# What `rgraph query` needs to mark vertices up: one call, so that their names are looked up once.

from libc.stdint cimport int32_t, uint64_t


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
