# Pickling an Allocation. Pickles name `restore_allocation`, so it may only gain arguments.
#
# The pickle has a Graph of just the allocation's vertices, their ancestors and their twins, which
# is saved as any graph is, and the picks by their numbers in that graph, as a snapshot has a job's.

from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import FormatError


cdef tuple reduce_allocation(Allocation allocation, State excerpt):
    """The arguments for `restore_allocation`. `excerpt` is a blank graph."""
    cdef State g = allocation.g
    cdef PlacedGang placed = allocation.gang
    cdef Selection picks = new_selection()
    cdef Job job = allocation.record
    cdef Pick pick
    _theirs, _ours = enter_call(g), enter_call(excerpt, CHANGING)
    cdef dict rows = copy_rows(excerpt, g, &allocation.picks)
    cdef Numbering numbering = Numbering(excerpt)
    cdef list debts = []
    for pick in allocation.picks.at[:allocation.picks.used]:
        pick.row, pick.member = rows[pick.row], 0 if placed is None else pick.member
        if pick.flags & DEBT:
            debts.append((numbering.firsts[pick.row], g.type_names[pick.type], pick.bits))
        else:
            append(&picks.picks, pick)
    parts = [picks] if placed is None else picks_by_member(&picks.picks, placed)
    cdef Selection pools = allocation.device_pools or new_selection()
    cdef list device_pools = []
    for pick in pools.picks.at[:pools.picks.used]:
        if pick.row in rows:
            device_pools.append((numbering.firsts[<int32_t>rows[pick.row]], pick.bits))
    return (
        excerpt,
        allocation.id,
        (job.start, finite(job.end), job.state != RUNNING, job.slots),
        [dump_picks(excerpt, numbering, part) for part in parts],
        debts,
        None if placed is None else (placed.query, str(placed.lost), placed.whole_nodes),
        lite_verdicts(allocation),
        None if placed is None else placed.sizes,
        None if allocation.labels is None else list_labels(allocation.labels, job.slots),
        device_pools,
    )


cdef dict copy_rows(State copy, State g, const Picks* picks):
    """Add the picked vertices, their ancestors and twins to a graph. Returns each row's copy."""
    cdef Selection wanted = new_selection(), twins = twins_around(g, picks)
    cdef dict copies = {WORLD: WORLD}
    cdef list links = []
    cdef set reached = {WORLD}
    cdef int32_t r
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        if g.rows[pick.row].flags & LINK:
            links.append(pick.row)
        elif g.rows[pick.row].flags & PACKED:
            append(&wanted.picks, pick_of(g, pick.row, pick.bits))
        for r in (pick.row, followed(g, pick.row)):
            while r not in reached:
                reached.add(r)
                if not g.rows[r].flags & (PACKED | LINK):
                    append(&wanted.picks, pick_of(g, r, 1))
                r = g.rows[r].parent
    for pick in twins.picks.at[:twins.picks.used]:
        if g.rows[pick.row].flags & PACKED or not (
            g.rows[pick.row].flags & LINK or pick.row in reached
        ):
            append(&wanted.picks, pick)
    merge_rows(g, &wanted.picks)
    for pick in wanted.picks.at[:wanted.picks.used]:
        copies[pick.row] = copy_row(copy, g, &pick, copies[g.rows[pick.row].parent])
    for r in dict.fromkeys(links):
        target = copies[g.rows[r].id]
        edge = copies[g.rows[r].parent], target, kind_of(g, r).subsystem
        copies[r] = insert_link(copy, edge)
        copy.links[target] = (*copy.links.get(target, ()), copies[r])
    return copies


cdef int32_t copy_row(State copy, State g, const Pick* pick, int32_t parent) except -1:
    """Add one pick's vertices to the copy, with their present properties. Returns the new row."""
    cdef const Row* old = &g.rows[pick.row]
    cdef Kind kind = kind_of(g, pick.row)
    cdef Row row = blank_row()
    cdef uint64_t rest = pick.bits
    cdef VertexRef place
    row.parent, row.id, row.present = parent, old.id, pick.bits
    row.rank, row.flags = old.rank, old.flags & (NODE | RANKED | PACKED | POOL | FOREIGN)
    row.type = intern_type(copy, kind.type)
    row.profile = new_profile(copy, intern_kind(copy, kind.fields), size_of(g, pick.row), 0)
    cdef int32_t r = insert_row(copy, row, g.names[pick.row] if old.flags & NAMED else None)
    while rest:
        place = locate(g, VertexRef(pick.row, lowest(rest)))
        if properties := properties_of(g, place.row, place.bit):
            assign_properties(copy, r, lowest(rest), intern_properties(copy, properties))
        rest &= rest - 1
    return r


def restore_allocation(
    State excerpt not None,
    id,
    tuple times,
    parts,
    debts,
    gang,
    tuple lite,
    sizes=None,
    labels=None,
    device_pools=(),
):
    """Rebuild a pickled Allocation from what `reduce_allocation` returned."""
    cdef Job job = claimed_job(start=times[0], end=times[1], reserved=times[2], slots=times[3])
    cdef PlacedGang placed = None
    if gang is not None:
        query, lost, whole_nodes = gang
        placed = checked_gang(<Query?>query, sizes, IdSet(lost), whole_nodes)
    cdef Selection found, held = new_selection()
    cdef Pick pick
    _guard = enter_call(excerpt)
    cdef Numbering numbering = Numbering(excerpt)
    if len(parts) != (1 if placed is None else 1 + placed.size):
        raise FormatError("a pickled allocation's members are not those of its gang")
    for member, part in enumerate(parts):
        found = load_picks(excerpt, numbering, part)
        for pick in found.picks.at[:found.picks.used]:
            pick.member = member
            append(&held.picks, pick)
    check_type_limit(excerpt, [type for _, type, _ in debts])
    for node, type, units in debts:
        pick = pick_of(excerpt, numbering.row_with(node, NODE, "a node"), units, DEBT)
        pick.type = intern_type(excerpt, type)
        append(&held.picks, pick)
    cdef Selection pools = new_selection()
    for number, size in device_pools:
        pick = pick_of(excerpt, numbering.row_with(number, POOL, "divisible"), size)
        append(&pools.picks, pick)
    labels = read_labels(labels, job.slots)
    cdef Allocation made = new_allocation(excerpt, id, &job, labels, &held.picks)
    made.gang, made.lite, made.device_pools = placed, lite, pools if device_pools else None
    return made
