# Giving vertices new rows: to put them under another parent, or to take them out of a PACKED row.
#
# The new rows get the outages, properties and holds of the old ones, and become their successors.

from libc.stdint cimport int32_t, uint64_t

from rgraph._errors import ConflictError, FormatError
from rgraph._terms import MAX_DEPTH


cdef int move_vertices(State g, Selection tops, VertexRef parent) except -1:
    """Put subtrees last under a parent, in graph order. One that is there already stays as it is.

    It may raise half-way, so needs a transaction.
    """
    cdef int32_t above = own_row(g, parent)
    cdef dict links = {}
    cdef Pick top
    tops = located(g, &tops.picks)  # the parent may have shared a row with some
    keep_outermost(g, &tops.picks)
    for top in tops.picks.at[:tops.picks.used]:
        if g.rows[top.row].parent != above:
            check_move(g, &top, above)
            note_node_around(g, g.rows[top.row].parent)
            move_rows(g, top.row, top.bits, above, links)
            remove_subtree(g, top.row, bits=0)  # only the rows that the move has emptied
    if g.has_second_parents:
        notice_second_parents(g)
    if links:
        remake_links(g, [link for _, link in sorted(links.items())])
    return settle_debts(g)


cdef Selection located(State g, const Picks* picks):
    """The picked vertices, one to a pick, in the rows that they have now."""
    cdef Selection found = new_selection()
    cdef VertexRef place
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        while pick.bits:
            place = locate(g, VertexRef(row=pick.row, bit=lowest(pick.bits)))
            append(&found.picks, pick_of(g, place.row, bit_at(place.bit)))
            pick.bits &= pick.bits - 1
    return found


cdef int check_move(State g, const Pick* top, int32_t parent) except -1:
    """Raise if the picked subtrees can't go under a parent, for their shape or for their jobs."""
    cdef bint into_node = g.rows[parent].flags & (NODE | INNER)
    cdef int deeper = depth_of(g.rows, parent) + 1 - depth_of(g.rows, top.row)
    cdef int32_t r = top.row
    cdef str problem = None
    if lies_within(g, parent, top.row):
        problem = "that is itself, or under it"
    elif g.rows[parent].flags & POOL:
        problem = "that is divisible, so it can't have children"
    while r != NONE and problem is None:
        if into_node and g.rows[r].flags & NODE:
            problem = "a node can't lie inside a node"
        elif deeper > 0 and depth_of(g.rows, r) + deeper > MAX_DEPTH:
            problem = f"vertices would nest more than {MAX_DEPTH} deep"
        r = walk(g, r, top.row)
    if problem is not None:
        raise FormatError(f"{describe_move(g, top, parent)}: {problem}")
    for owner, user in owners_and_users(g, top, parent):
        raise ConflictError(
            f"{describe_move(g, top, parent)}: job {quote(g.job_ids[user])} is on it while job "
            f"{quote(g.job_ids[owner])} has all that is there"
        )
    return 0


cdef str describe_move(State g, const Pick* top, int32_t parent):
    """The start of the message that refuses a move."""
    return f"{path_of(g, top.row, lowest(top.bits))} can't go under {path_of(g, parent, 0)}"


cdef list owners_and_users(State g, const Pick* top, int32_t parent):
    """The pairs of jobs that would conflict if the picked subtrees went under a parent.

    In each, the owner holds a new ancestor at a time when the user holds part of the subtrees.
    """
    cdef list pairs = []
    cdef dict users
    cdef const Job* job
    cdef Window window
    cdef int32_t h, r, owner
    cdef uint64_t bits
    while not lies_within(g, top.row, parent):
        h = g.rows[parent].holds
        while h != NONE:
            owner = g.holds[h].job
            job, users, r = &g.job_table[owner], {}, top.row
            window = settled_window(max(expected_start(job), g.clock), job.end, own=owner)
            is_owner = not (g.holds[h].pick.flags & DEBT or g.holds[h].pick.fraction)
            if job.state != DOWNTIME and is_owner:
                while r != NONE:
                    bits = top.bits if r == top.row else ~0
                    add_holders_of(g, &window, r, bits, ALL_USERS, users)
                    r = walk(g, r, top.row)
            pairs += [(owner, user) for user in users]
            h = g.holds[h].next
        parent = g.rows[parent].parent
    return pairs


cdef int move_rows(State g, int32_t r, uint64_t bits, int32_t parent, dict links) except -1:
    """Replace some of a row's vertices, and all under them, with new rows under a parent.

    The links to and from them are added to `links`, by their serials, to be made again.
    """
    cdef bint into_node = g.rows[parent].flags & (NODE | INNER)
    cdef bint packed = into_node and g.rows[r].flags & PACKED
    cdef int32_t link, new = NONE, child = g.rows[r].first
    cdef uint64_t some
    while bits:
        some = bits if packed else bit_at(lowest(bits))
        new = replace_row(g, r, some, packed, parent)
        bits ^= some
        note_node_around(g, new)
        if not into_node:
            note_id(g, g.type_names[g.rows[new].type], g.rows[new].id)
    for link in g.links.get(r, ()):
        links[g.rows[link].serial] = describe_link(g, link)
    while child != NONE:
        if g.rows[child].flags & LINK:
            links[g.rows[child].serial] = describe_link(g, child)
        else:
            move_rows(g, child, g.rows[child].present, new, links)
        child = g.rows[child].next
    return 0


cdef tuple describe_link(State g, int32_t link):
    """A link's parent, child and subsystem, and the holds of the jobs that came by it."""
    cdef list holds = []
    cdef int32_t h = g.rows[link].holds
    while h != NONE:
        holds.append(loose_hold(g.holds[h].job, g.holds[h].pick))
        h = g.holds[h].next
    parent, child = VertexRef(row=g.rows[link].parent, bit=0), VertexRef(row=g.rows[link].id, bit=0)
    return parent, child, kind_of(g, link).subsystem, holds[::-1]


cdef int remake_links(State g, list links) except -1:
    """Make the links that `describe_link` described, between their ends' successors."""
    cdef LooseHold hold
    cdef int32_t link
    add_links(g, [((False, one), (False, other), name) for one, other, name, _ in links], tagged={})
    for parent, child, subsystem, holds in links:
        for link in g.links.get(locate(g, child).row, ()):
            is_same = g.rows[link].parent == locate(g, parent).row
            for hold in holds if is_same and kind_of(g, link).subsystem == subsystem else ():
                hold.pick.row = link
                add_hold(g, hold.job, hold.pick)
    return 0


cdef int32_t own_row(State g, VertexRef vertex) except -1:
    """The row that a vertex has to itself, as parents and the targets of links must.

    If it is in a PACKED row, every vertex there is given a row of its own.
    """
    vertex = locate(g, vertex)
    cdef int32_t r = vertex.row
    if g.rows[r].flags & PACKED:
        while g.rows[r].present:
            replace_row(g, r, bit_at(lowest(g.rows[r].present)), packed=False, parent=NONE)
        remove_subtree(g, r, bits=0)
    return locate(g, vertex).row


cdef int32_t replace_row(State g, int32_t r, uint64_t bits, bint packed, int32_t parent) except -1:
    """Put some of a row's vertices in a new row, and return it. The old row is left in the tree.

    Unless the new row is `packed`, there is one vertex. It goes last under `parent`, or if that is
    NONE, stays where it is.
    """
    cdef Row old = g.rows[r], row = blank_row()
    cdef int bit, shift = 0 if packed else lowest(bits)
    cdef LooseHold hold
    cdef list holds = take_holds_of_row(g, r, bits)
    cdef Profile profile = profile_of(g, &old)[0]
    cdef bint has_details = (old.flags & (HAS_OUTAGE | VARIED)) != 0
    cdef list details = [
        (bit, reasons_on(g, r, bit), property_set_of(g, r, bit))
        for bit in range(64 if has_details else 0)
        if bits >> bit & 1
    ]
    empty_row(g, r, bits)

    row.parent = old.parent if parent == NONE else parent
    row.type, row.profile = old.type, new_profile(g, profile.kind, profile.size, profile.properties)
    row.id, row.present, row.rank, row.serial = old.id + shift, bits >> shift, old.rank, old.serial
    row.flags = (old.flags & (NODE | RANKED | POOL | FOREIGN)) | (PACKED if packed else 0)
    name = g.names[r] if old.flags & NAMED else None
    cdef int32_t new = insert_row(g, row, name, before=r if parent == NONE else NONE)
    add_successor(g, r, bits, new)

    for bit, reasons, properties in details:
        for source, reason in reasons:
            record_outage(g, new, bit_at(bit - shift), source, reason)
        if properties != profile.properties:
            assign_properties(g, new, bit - shift, properties)
    for hold in holds:
        hold.pick.row = new
        hold.pick.bits >>= shift
        make_columns(g, new, hold.pick.type)  # for a debt
        add_hold(g, hold.job, hold.pick)
    return new
