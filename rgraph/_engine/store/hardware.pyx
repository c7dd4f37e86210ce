# Which nodes are built alike, so that a question about an idle node is asked of only one of them.
#
# A node's hardware is a 64-bit hash of the types, ids, sizes and units of all that is in it. It
# leaves out the node's own id, and jobs, outages, properties and links.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    MAX_SAMPLES = 64  # with more kinds of hardware, asking each may cost more than a search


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
    cdef uint64_t state = mixed(0, row.type << 16 | row.flags & (PACKED | POOL | FOREIGN))
    cdef int32_t child = row.first
    state = mixed(mixed(mixed(state, size), row.present), kind_of(g, r).unit_bytes)
    while child != NONE:
        if not g.rows[child].flags & LINK:
            state = mixed(state + g.rows[child].id, hash_subtree(g, child))
        child = g.rows[child].next
    return state


cdef inline int forget_hardware(State g, int32_t node) except -1:
    """Note that something in a node, or the node itself, has come, gone or changed its size."""
    cdef int32_t i = g.rows[node].tally_index
    if i < g.hardware_capacity:
        if g.samples is not None and g.samples.get(g.hardware[i]) == node:
            g.samples = None
        g.hardware[i] = 0
    if g.samples is not None:
        g.unsampled.add(node)
    return 0


cdef dict sample_nodes(State g):
    """Map each hardware to its first node by id, and then in graph order. Don't alter the dict."""
    cdef int32_t node
    if g.samples is None:
        g.samples = {}
        sample_all_nodes(g)
    else:
        for node in g.unsampled:
            if g.rows[node].present:
                offer_sample(g, node)
    g.unsampled.clear()
    return g.samples


cdef int sample_all_nodes(State g) except -1:
    cdef int32_t best = NONE, node = WORLD
    while (node := next_node(g, node, WORLD)) != NONE:
        is_like_best = best != NONE and hardware_of(g, node) == hardware_of(g, best)
        if not is_like_best or g.rows[node].id < g.rows[best].id:
            best = offer_sample(g, node)
    return 0


cdef int32_t offer_sample(State g, int32_t node) except -1:
    """Make a node the sample of its hardware if it comes first. Returns whichever then is."""
    cdef int32_t best = g.samples.setdefault(hardware_of(g, node), node)
    if comes_before(g, LOW_ID, node, best):
        g.samples[hardware_of(g, node)] = best = node
    return best
