# Freeing the rows, kinds and types that have left a graph, once there are enough to pay for a pass.
#
# Whatever a Vertex or an Allocation can still describe is kept. Nothing is freed inside a
# transaction, since a rollback may bring it back.

from libc.stdint cimport int32_t
from libc.string cimport memset

from rgraph._terms import MAX_TYPES


cdef int sweep_if_due(State g) except -1:
    """Free whatever has left the graph, if enough has piled up and no transaction is open."""
    if g.undo is not None:
        return 0
    if g.removed_rows > g.row_count // 2 + 64 or len(g.type_ids) > g.type_limit + 64:
        sweep_rows(g)
        sweep_profiles(g)
        sweep_types(g)
    if len(g.next_ids) > 2 * MAX_TYPES:
        g.next_ids = {name: id for name, id in g.next_ids.items() if is_outside_nodes(g, name)}
    return sweep_profiles_if_due(g)


cdef bint is_outside_nodes(State g, str type) except -1:
    """Whether the graph has a vertex of some type that is not inside a node."""
    return g.types[read_type(g, type)].outer > 0


cdef int sweep_rows(State g) except -1:
    """Free the GONE rows that no handle needs, and drop the indexes and lookups of rows."""
    cdef set kept = rows_in_use(g)
    cdef int32_t r
    cdef int t
    g.successors = {r: later for r, later in g.successors.items() if r in kept}
    for t in range(len(g.type_names)):
        drop_indexes(&g.types[t])
    g.rows_by_rank.buckets = g.rows_by_name.buckets = g.removed_rows = 0
    for r in range(g.row_count - 1, 0, -1):
        if g.rows[r].flags & GONE and r not in kept:
            if g.rows[r].tally_index != NONE:
                stop_tallies(g, r)
            g.names.pop(r, None)
            g.identities.pop(r, None)
            g.rows[r] = blank_row()
            g.rows[r].next, g.spare_row = g.spare_row, r
    return 0


cdef set rows_in_use(State g):
    """The pinned rows that have lost vertices, and the rows that a handle on those may lead to."""
    cdef set kept = set()
    cdef int32_t r
    cdef list pending = [
        r
        for r in range(g.row_count)
        if pins_on(g, r)[0] and (g.rows[r].flags & GONE or r in g.successors)
    ]
    while pending:
        r = pending.pop()
        if r not in kept:
            kept.add(r)
            pending += [successor for _, successor in g.successors.get(r, ())]
            if g.rows[r].flags & GONE:  # its path needs its ancestors
                pending.append(g.rows[r].parent)
    return kept


cdef int sweep_types(State g) except -1:
    """Free the types that no row, debt or Allocation has, with their columns of tallies."""
    cdef set unused = {t for t in g.type_ids.values() if not (is_in_use(g, t) or g.types[t].pins)}
    cdef int32_t r
    cdef int c, t
    if unused:
        for r in range(g.row_count):
            if g.rows[r].flags & GONE:
                unused.discard(g.rows[r].type)
    for t in unused:
        free_type(&g.types[t])
        memset(&g.types[t], 0, sizeof(TypeTable))
        del g.type_ids[g.type_names[t]]
        g.type_names[t] = ""
        g.spare_types.append(t)
    if unused:
        for t in range(len(g.type_names)):
            for c in reversed(range(g.types[t].width)):
                if g.types[t].columns[c].type in unused:
                    drop_column(g, &g.types[t], c)
    g.type_limit = len(g.type_ids) + len(g.type_ids) // 4
    return forget_layout(g)
