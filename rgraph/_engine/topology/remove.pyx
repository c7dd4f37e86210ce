# Removing vertices, and reusing their rows.
#
# A removed row is GONE: out of the tree and the counts, but still able to name itself for the
# handles and allocations that pin it. A sweep frees the rest, once there are enough to pay for it.

from libc.stdint cimport int32_t, uint64_t


cdef int remove_vertices(State g, Picks* picks) except -1:
    """Remove a selection with all that is under it. Jobs keep what else they have."""
    cdef int32_t i, node
    keep_outermost(g, picks)
    for i in range(picks.used):
        erase(g, picks.at[i].row, picks.at[i].bits)
    if g.tangled:
        notice_tangles(g)
    for i in range(picks.used if g.debts else 0):  # a parent is free once its held child has gone
        if (node := enclosing(g, g.rows[picks.at[i].row].parent, NODE)) != NONE:
            g.creditors.add(node)
    settle_debts(g)
    if g.removed_rows > g.row_count // 2 + 64:
        sweep_rows(g)
    return 0


cdef int erase(State g, int32_t r, uint64_t bits) except -1:
    cdef int32_t child
    cdef uint64_t rest = bits if g.rows[r].flags & VARIED else 0
    while g.rows[r].first != NONE:
        child = g.rows[r].first
        if g.rows[child].flags & LINK:
            remove_links(g, g.rows[child].id, {child})
        else:
            erase(g, child, g.rows[child].present)
    if r in g.links:
        remove_links(g, r, set(g.links[r]))
    forget_layout(g)
    revoke(g, r, bits)
    lift_outages(g, r, bits, None)
    while rest:
        g.leaf_properties.pop(vertex_key(r, lowest(rest)), None)
        rest &= rest - 1
    set_masks(g, r, g.rows[r].present & ~bits, g.rows[r].down)
    if not g.rows[r].present:
        take_census(g, r, -1)
        retire_row(g, r)
    return 0


cdef int retire_row(State g, int32_t r) except -1:
    while g.rows[r].holds != NONE:
        drop_hold(g, g.rows[r].holds)
    if g.rows[r].flags & RANKED:
        g.rank_set = None
    detach_row(g, r)
    g.rows[r].flags |= GONE
    g.removed_rows += 1
    return 0


cdef int sweep_rows(State g) except -1:
    cdef set kept = set()
    cdef int32_t r, above
    for r in range(g.row_count):
        above = r
        while g.scratch[r].pins and g.rows[above].flags & GONE:
            kept.add(above)
            above = g.rows[above].parent
    for r in range(len(g.type_names)):
        drop_indexes(&g.types[r])
    g.by_rank_table.buckets = g.by_name_table.buckets = g.removed_rows = 0
    for r in range(g.row_count - 1, 0, -1):
        if g.rows[r].flags & GONE and r not in kept:
            if g.rows[r].seat != NONE:
                free_seat(g, r)
            g.names.pop(r, None)
            g.rows[r] = blank_row()
            g.rows[r].next, g.spare_row = g.spare_row, r
    return sweep_kinds(g)


cdef int sweep_kinds(State g) except -1:
    """Hosts with names of their own have kinds of their own."""
    cdef list fields = list(g.kind_ids)
    cdef dict renumbered = {}
    cdef int32_t r
    g.kinds, g.kind_ids = [], {}
    for r in range(g.row_count):
        if g.rows[r].parent != NONE:
            if g.rows[r].kind not in renumbered:
                renumbered[g.rows[r].kind] = intern_kind(g, fields[g.rows[r].kind])
            g.rows[r].kind = renumbered[g.rows[r].kind]
    change_schema(g)  # a Part remembers the number of its kind
    return 0
