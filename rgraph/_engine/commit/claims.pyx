# Claims: a job is given exactly the resources that it names, up or not, unless another has them.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import ConflictError, FormatError
from rgraph._quoting import quote


cdef Job claimed_job(start, end, bint reserved, slots) except *:
    cdef double first = seconds(start, "start")
    cdef double last = INFINITY if end is None else seconds(end, "end")
    cdef Job job = new_job(first, last, RESERVED if reserved else RUNNING)
    if last < first or last == first and reserved:
        raise FormatError(f"a job that starts at {start} can't end at {end}")
    job.slots = integer_in(slots, 0, UNLIMITED, "the number of slots")
    return job


cdef Selection claimed_picks(State g, list held, Crew crew):
    cdef Selection found = new_selection()
    cdef int32_t members = 0 if crew is None else size_of(crew.query)
    cdef Pick pick
    for vertex, units, quiet, member in held:
        pick = pick_of_vertex(g, <Vertex?>vertex)
        pick.flags = QUIET if quiet else 0
        pick.member = integer_in(member, 0, members, "a member")
        if g.rows[pick.row].flags & POOL:
            pick.bits = integer_in(units, 0, UNLIMITED, "the units of a pool")
        if pick.bits:
            append(&found.picks, pick)
    return found


cdef Allocation claim_picks(State g, id, Job job, Selection parts, list debts, Crew crew):
    """Hold exactly these. `debts` are (node's row, type, units)."""
    cdef Selection held = merged(g, &parts.picks)
    cdef double start = g.clock if job.standing == RUNNING else job.start
    cdef Window window = settled_window(start, job.end, NONE)
    cdef int32_t i, j
    unused_job_id(g, id)
    if debts and job.standing != RUNNING:
        raise FormatError(f"job {quote(id)} uses more than its nodes have, so it can't be reserved")
    for j, r in find_rivals(g, &window, &held.picks).items():
        has = "has" if g.job_table[j].standing == RUNNING else "has reserved"
        raise ConflictError(
            f"job {quote(id)} can't have what it claims: "
            f"job {quote(g.job_ids[j])} {has} {describe_rival(g, j, r, held)}"
        )
    for i in range(held.picks.used):
        if exceeds(g, &held.picks.at[i]):
            raise ConflictError(
                f"job {quote(id)} can't have {held.picks.at[i].bits} units of "
                f"{path_of(g, held.picks.at[i].row, 0)}: it has {g.rows[held.picks.at[i].row].size}"
            )
    check_usage(g, [debt[1:] for debt in debts])
    g.phase = CHANGING
    j = open_job(g, id, job, &held.picks if crew is None else &parts.picks)
    if crew is not None:
        g.crews[j] = crew
    for node, type, units in debts:
        place_usage(g, j, node, intern_type(g, type), units)
    return allocation_of(g, j)


cdef str describe_rival(State g, int32_t j, int32_t r, Selection held):
    """The path of a vertex in a row that a job holds, and if possible one that is wanted."""
    cdef uint64_t bits = vertices_held_by(g, r, j)
    cdef int32_t i
    for i in range(held.picks.used):
        if held.picks.at[i].row == r:
            bits &= picked_vertices(g, &held.picks.at[i])
    return path_of(g, r, lowest(bits) if bits else 0)
