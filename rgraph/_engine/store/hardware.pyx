# Which nodes are built alike, so that a question about an idle node is asked of only one of them.
#
# A node's hardware is a 64-bit hash of the types, ids, sizes and units of all that is in it. It
# leaves out the node's own id, and jobs, outages, properties and links.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef inline uint64_t hardware_of(State g, int32_t node) except 0:
    """A node's hardware, which is worked out again only after something in it has come or gone."""
    cdef int32_t i = g.rows[node].tally_index
    if i >= g.hardware_capacity:
        grow_zeroed(&g.hardware, &g.hardware_capacity, i + 1, sizeof(uint64_t))
    if not g.hardware[i]:
        g.hardware[i] = hash_subtree(g, node) or 1
    return g.hardware[i]


cdef struct Precedent:
    # The latest answer to some question about idle nodes. Neighbours are mostly built alike.
    uint64_t hardware  # of the node that it was asked of; at first 0
    int64_t answer


cdef inline bint has_precedent(State g, Precedent* precedent, int32_t node) except -1:
    """Whether a precedent's answer holds for a node. If not, the caller must set a new one."""
    cdef uint64_t before = precedent.hardware
    precedent.hardware = hardware_of(g, node)
    return precedent.hardware == before


cdef uint64_t hash_subtree(State g, int32_t r) noexcept:
    cdef const Row* row = &g.rows[r]
    cdef int64_t size = size_of(g, r)
    cdef uint64_t state = mixed(row.type << 16 | row.flags & (PACKED | POOL | FOREIGN), size)
    cdef int32_t child = row.first
    state = mixed(mixed(state, row.present), kind_of(g, r).unit_bytes)
    while child != NONE:
        if not g.rows[child].flags & LINK:
            state = mixed(state + g.rows[child].id, hash_subtree(g, child))
        child = g.rows[child].next
    return state


cdef inline void forget_hardware(State g, int32_t node) noexcept:
    if g.rows[node].tally_index < g.hardware_capacity:
        g.hardware[g.rows[node].tally_index] = 0


cdef list sample_nodes(State g):
    """One node of each hardware: that with the lowest id, and of those the first in graph order.

    The list is kept until the layout changes, and must not be altered.
    """
    if g.samples is not None:
        return g.samples
    cdef dict samples = {}
    cdef uint64_t hardware, previous = 0
    cdef int32_t best = NONE, node = next_node(g, WORLD, WORLD)
    while node != NONE:
        hardware = hardware_of(g, node)
        if hardware != previous:
            best, previous = samples.setdefault(hardware, node), hardware
        if g.rows[node].id < g.rows[best].id:
            samples[hardware] = best = node
        node = next_node(g, node, WORLD)
    g.samples = list(samples.values())
    return g.samples
