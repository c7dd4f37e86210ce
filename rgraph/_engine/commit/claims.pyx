# Claims: a job is given exactly the resources that it names, up or not, unless another has them.

from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import ConflictError, FormatError


cdef int32_t claim_picks(
    State g, id, Job job, labels, Selection parts, list debts, PlacedGang placed
) except -1:
    """Open a job that holds exactly `parts`, and return its index. A conflict changes nothing.

    `debts` are (node's row, type, units) that it uses besides. `placed` is None except for a gang.
    """
    cdef Selection held = merged(g, &parts.picks)
    cdef double start = g.clock if job.state == RUNNING else job.start
    cdef Window window = settled_window(start, job.end, own=NONE)
    cdef const Pick* pick
    cdef int32_t i, j
    unused_job_id(g, id)
    if placed is not None:
        check_disjoint(g, id, &parts.picks)
    if (path := overfull_device(g, &held.picks)) is not None:
        raise ConflictError(f"job {quote(id)} can't have more than all of {path}")
    if debts and job.state != RUNNING:
        raise FormatError(f"job {quote(id)} uses more than its nodes have, so it can't be reserved")
    for j, r in firm_rivals(g, &window, held).items():
        has = "has" if g.job_table[j].state == RUNNING else "has reserved"
        raise ConflictError(
            f"job {quote(id)} can't have what it claims: "
            f"job {quote(g.job_ids[j])} {has} {describe_rival(g, j, r, held)}"
        )
    for i in range(held.picks.used):
        pick = &held.picks.at[i]
        if exceeds_pool(g, pick):
            raise ConflictError(
                f"job {quote(id)} can't have {pick.bits} units of "
                f"{path_of(g, pick.row, 0)}: it has {size_of(g, pick.row)}"
            )
    check_usage(g, [debt[1:] for debt in debts])
    g.phase = CHANGING
    cdef dict lifted = lift_promises(g, but=NONE)
    # A gang's picks stay unmerged, since each carries its member's number.
    j = commit_job(g, id, job, labels, &held.picks if placed is None else &parts.picks, placed)
    for node, type, units in debts:
        place_usage(g, j, node, intern_type(g, type), units)
    put_back_promises(g, lifted)
    return j


cdef dict firm_rivals(State g, const Window* window, Selection held):
    """As `find_rivals`, but as if there were no promises."""
    cdef Window firm = window[0]
    firm.promises = False
    return find_rivals(g, &firm, &held.picks)


cdef int check_disjoint(State g, id, const Picks* picks) except -1:
    """Raise if two of a gang's picks have one vertex. They may share a pool or a device."""
    cdef dict taken = {}
    cdef uint64_t before
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        if not (g.rows[pick.row].flags & POOL or pick.fraction):
            before = taken.get(pick.row, 0)
            if before & pick.bits:
                raise ConflictError(
                    f"job {quote(id)} can't have what it claims: two of its members name "
                    f"{path_of(g, pick.row, lowest(before & pick.bits))}"
                )
            taken[pick.row] = before | pick.bits
    return 0


cdef str overfull_device(State g, const Picks* picks):
    """The path of a device of which some merged picks have more than all, or None."""
    cdef dict whole = {}
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        if not pick.fraction:
            whole[pick.row] = picked_vertices(g, &pick)
        elif pick.fraction > ONE_DEVICE or whole.get(pick.row, 0) & pick.bits:
            return path_of(g, pick.row, lowest(pick.bits))
    return None


cdef str describe_rival(State g, int32_t j, int32_t r, Selection held):
    """The path of a vertex in a row that a job holds, and if possible one that is wanted."""
    cdef uint64_t bits = vertices_held_by(g, r, j)
    cdef int32_t i
    for i in range(held.picks.used):
        if held.picks.at[i].row == r:
            bits &= picked_vertices(g, &held.picks.at[i])
    return path_of(g, r, lowest(bits) if bits else 0)
