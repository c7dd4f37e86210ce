# Holds as plain data, so that an adapter can take them off vertices that it is about to rebuild and
# put them on the new ones. jobs/handover.pyx does the taking and putting.

from libc.stdint cimport uint64_t


cdef list describe_holds(State g, list holds):
    """(job id, vertex, type, units, is debt, is implicit, member) for each vertex of each hold."""
    cdef list described = []
    cdef LooseHold hold
    cdef uint64_t rest
    cdef Pick pick
    for hold in holds:
        pick = hold.pick
        rest = 1 if pick.flags & DEBT else picked_vertices(g, &pick)
        amount = g.type_names[pick.type], units_of_each(g, &pick)
        details = *amount, pick.flags & DEBT != 0, pick.flags & IMPLICIT != 0, pick.member
        while rest:
            described.append((g.job_ids[hold.job], vertex_at(g, pick.row, lowest(rest)), *details))
            rest &= rest - 1
    return described


cdef list read_holds(State g, list described):
    """The reverse of `describe_holds`. A hold on a vertex that has been removed is lost."""
    cdef list holds = []
    cdef Vertex vertex
    cdef VertexRef place
    cdef bint is_lost
    cdef Pick pick
    for id, vertex, type, units, is_debt, is_implicit, member in described:
        place = vertex.locate()
        pick = pick_of(g, place.row, bit_at(place.bit), IMPLICIT if is_implicit else 0)
        pick.member = member
        if is_debt:
            pick.flags, pick.type = DEBT, intern_type(g, type)
        is_lost = not is_present(g, place)
        if isinstance(units, float):
            pick.fraction = fraction_of_units(units)
            is_lost |= g.rows[place.row].flags & POOL != 0
        elif is_debt or g.rows[place.row].flags & POOL:
            pick.bits = units
        holds.append(loose_hold(job_index_of(g, id), pick, is_lost))
    return holds
