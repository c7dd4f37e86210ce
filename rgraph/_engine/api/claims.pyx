# Reading the arguments of a claim. Nothing here changes the graph, or looks for conflicts.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from rgraph._errors import FormatError


cdef Job claimed_job(start, end, bint reserved, slots) except *:
    cdef double first = seconds(start, "start")
    cdef double last = INFINITY if end is None else seconds(end, "end")
    cdef Job job = new_job(first, last, RESERVED if reserved else RUNNING)
    if last < first or (last == first and reserved):
        raise FormatError(f"a job that starts at {start} can't end at {end}")
    job.slots = integer_in(slots, 0, UNLIMITED, "the number of slots")
    return job


cdef Selection claimed_picks(State g, list held, PlacedGang placed):
    """Picks for a list of (vertex, units, is implicit, member), less any of 0 units of a pool."""
    cdef Selection found = new_selection()
    cdef int32_t members = 0 if placed is None else placed.size
    cdef Pick pick
    for vertex, units, is_implicit, member in held:
        pick = pick_of_vertex(g, <Vertex?>vertex)
        pick.flags = IMPLICIT if is_implicit else 0
        pick.member = integer_in(member, 0, members, "a member")
        if g.rows[pick.row].flags & POOL:
            pick.bits = integer_in(units, 0, UNLIMITED, "the units of a pool")
        elif type(units) is float:
            pick.fraction = fraction_of_units(units)
        if pick.bits:
            append(&found.picks, pick)
    return found


cdef int fraction_of_units(double units) except -1:
    """The reverse of `units_of_each`, for a fraction."""
    if not 1 <= units * ONE_DEVICE + 0.5 < ONE_DEVICE + 1:
        raise FormatError(f"a fraction of a device must be from 0.0001 to 1, not {units}")
    return <int>(units * ONE_DEVICE + 0.5)
