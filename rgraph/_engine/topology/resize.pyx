# Resizing divisible pools. A pool may be left smaller than what its jobs use.

from libc.stdint cimport int32_t, int64_t

from rgraph._errors import FormatError, UnknownResourceError


cdef int resize_pools(State g, Selection where, str type, int64_t size) except -1:
    """Set the size of the pool of a type at or under each selected vertex. Debts take any gain."""
    cdef int32_t i, r
    pools = {pool_under(g, &where.picks.at[i], type) for i in range(where.picks.used)}
    check_total(g, type, sum([size - size_of(g, r) for r in pools]))
    for r in pools:
        set_size(g, r, size)
    for r in pools:
        collect_debts(g, r)
    return sweep_profiles_if_due(g)


cdef int32_t pool_under(State g, const Pick* top, str type) except -1:
    """The row of the pool of a type at or under a vertex. Raises unless there is just one."""
    cdef int wanted = read_type(g, type)
    cdef int32_t r = top.row, found = NONE
    while r != NONE:
        if g.rows[r].type == wanted and g.rows[r].present:
            if found != NONE or not g.rows[r].flags & POOL:
                path = path_of(g, top.row, lowest(top.bits))
                raise FormatError(f"the {quote(type)} of {path} is not one divisible pool")
            found = r
        r = walk(g, r, top.row)
    if found == NONE:
        raise UnknownResourceError(f"{path_of(g, top.row, lowest(top.bits))} has no {quote(type)}")
    return found
