# The changes to the topology that can find a fault only half-way, because they add links. Each runs
# in a transaction, so that it is whole or not at all.


cdef Selection add_parts(State g, VertexRef parent, tuple parts, list links):
    """Add parts and links under a parent, whole or not at all. Returns the new top vertices."""
    cdef Selection tops = None
    if not links:
        return build(g, parent, parts, links)
    cdef Savepoint before = begin_transaction(g)
    try:
        tops = build(g, parent, parts, links)
    finally:
        finish_transaction(g, &before, keep=tops is not None)
    return tops


cdef int move_subtrees(State g, Selection tops, VertexRef parent) except -1:
    """Move subtrees under a parent, all of them or none."""
    cdef bint is_done = False
    cdef Savepoint before = begin_transaction(g)
    try:
        move_vertices(g, tops, parent)
        is_done = True
    finally:
        finish_transaction(g, &before, keep=is_done)
    return sweep_if_due(g)
