# Removing vertices.
#
# A removed row is GONE: out of the tree and the counts, but still able to name itself for the
# handles and allocations that pin it. sweep.pyx frees it once nothing does.

from libc.stdint cimport int32_t, uint64_t


cdef int remove_vertices(State g, Picks* picks) except -1:
    """Remove a selection with all that is under it. Jobs keep what else they have."""
    cdef int32_t i
    keep_outermost(g, picks)
    for i in range(picks.used):
        remove_subtree(g, picks.at[i].row, picks.at[i].bits)
    if g.has_second_parents:
        notice_second_parents(g)
    for i in range(picks.used):  # a parent is free once its held child has gone
        note_node_around(g, g.rows[picks.at[i].row].parent)
    settle_debts(g)
    return sweep_if_due(g)


cdef int remove_subtree(State g, int32_t r, uint64_t bits) except -1:
    """Remove some of a row's vertices, all under them, and their links. Retire it if empty."""
    cdef int32_t child
    while g.rows[r].first != NONE:
        child = g.rows[r].first
        if g.rows[child].flags & LINK:
            remove_links(g, g.rows[child].id, {child})
        else:
            remove_subtree(g, child, g.rows[child].present)
    if r in g.links:
        remove_links(g, r, set(g.links[r]))
    revoke(g, r, bits)
    empty_row(g, r, bits)
    return 0 if g.rows[r].present else retire_row(g, r)


cdef int empty_row(State g, int32_t r, uint64_t bits) except -1:
    """Take vertices that no job holds out of a row, with their outages and properties."""
    cdef uint64_t rest = bits if g.rows[r].flags & VARIED else 0
    lift_outages(g, r, bits, source=None)
    while rest:
        delete_item(g, g.leaf_properties, vertex_key(r, lowest(rest)))
        rest &= rest - 1
    return set_present(g, r, g.rows[r].present & ~bits)


cdef int retire_row(State g, int32_t r) except -1:
    """Take a row with no vertices or children out of the tree, dropping any holds left on it."""
    while g.rows[r].holds != NONE:
        drop_hold(g, g.rows[r].holds)
    return take_out_row(g, r)
