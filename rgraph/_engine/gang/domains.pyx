# A gang bound to one graph: its GangPlan, and the DomainTree that it is laid out on.
#
# A territory is the tree of a gang's domains, in graph order. Its leaves are the cells, which
# members are cut from. It depends only on the topology and the types that the gang names, so a
# graph keeps the latest few until a row is added or removed.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from rgraph._terms import NODE_TYPES


cdef enum:
    MAX_LAYERS = 8  # of slices; one bit each in Domain.pending
    MAX_DOMAIN_TREES = 8
    FAR = 255  # in place of a number of steps


cdef enum:  # Domain.flags
    CELL = 1 << 0
    REGION = 1 << 1  # the whole gang may go here: the topmost of the `within` type, or the world
    IN_REGION = 1 << 2  # at or under a region
    ABOVE_SLICES = 1 << 3  # no domain above it is of the largest slice's type
    FILLED_TOGETHER = 1 << 4  # nor is it, so its children are filled together with its neighbours'
    UNSLICEABLE = 1 << 5  # a cell that lies in no vertex of some slice's type
    PLAIN_NODE = 1 << 6  # a cell of the type `node`, which a gang may use
    HAS_GROUPS = 1 << 7  # its row has GROUPS, such as sockets


cdef struct Domain:
    int32_t row, tally_index
    int32_t parent
    int32_t end  # the first domain that is not under it, and so its next sibling
    uint16_t flags
    uint8_t pending  # the layers of slices that no domain above it is the type of
    uint8_t steps  # up from the nearest of the preferred type


@cython.final
@cython.internal
cdef class DomainTree:
    cdef Domain* domains
    cdef int32_t used, capacity
    cdef int within, prefer, layers
    cdef int layer_types[MAX_LAYERS]
    cdef int64_t sizes[MAX_LAYERS]
    cdef tuple levels  # every type that makes a vertex a domain
    cdef bint cuts_finer  # the preferred type makes its cells smaller than they would be

    def __dealloc__(self):
        PyMem_Free(self.domains)


cdef GangPlan make_gang_plan(State g, Plan plan, grouping, Plan leader):
    cdef GangPlan gang = GangPlan.__new__(GangPlan)
    gang.count = grouping.members
    gang.within = NONE if grouping.within is None else read_type(g, grouping.within)
    gang.prefer = NONE if grouping.prefer is None else read_type(g, grouping.prefer)
    gang.slices = tuple([(read_type(g, type), size) for type, size in grouping.slices])
    gang.best_fit = gang.within == NONE and gang.prefer == NONE
    gang.homes = homes_of(g, plan)
    if len(gang.slices) > MAX_LAYERS:
        raise TypeError("the gang was never checked")
    if leader is not None:
        gang.leader = leader
        plan.streams = max(plan.streams, gang.leader.streams)
        plan.contradictory |= gang.leader.contradictory
        if homes_of(g, gang.leader) != gang.homes:
            gang.homes = ()
    describe_counting(g, plan, gang)
    return gang


cdef tuple homes_of(State g, Plan plan):
    cdef const Goal* top = plan.goals.children
    if plan.goals.width != 1 or top.low != 1:
        return ()
    if top.inner or top.type != SLOT and g.types[top.type].is_node:
        return tuple([read_type(g, type) for type in NODE_TYPES])
    return () if top.type == SLOT or top.may_be_inner or g.types[top.type].pooled else (top.type,)


cdef DomainTree domain_tree_of(State g, GangPlan gang, int prefer, tuple slices):
    key = gang.within, prefer, slices, gang.homes
    cdef DomainTree t = g.domain_trees.get(key)
    if t is not None:
        return t
    t = DomainTree.__new__(DomainTree)
    t.within, t.prefer, t.layers = gang.within, prefer, len(slices)
    for i, (type, size) in enumerate(slices):
        t.layer_types[i], t.sizes[i] = type, size
    needed = {gang.within, *gang.homes, *[type for type, _ in slices]}
    t.levels = tuple((needed | {prefer}) - {NONE, WORLD})
    add_domain(g, t, WORLD, NONE, bit_at(t.layers) - 1, 0)
    t.cuts_finer &= prefer not in needed
    if len(g.domain_trees) == MAX_DOMAIN_TREES:
        g.domain_trees.clear()
    g.domain_trees[key] = t
    return t


cdef inline DomainTree widest_domain_tree(State g, GangPlan gang):
    """The one that decides whether a gang fits, which a preference never does."""
    return domain_tree_of(g, gang, NONE, gang.slices)


cdef int add_domain(
    State g, DomainTree t, int32_t r, int32_t parent, int pending, int flags
) except -1:
    cdef int i, type = SLOT - 1 if r == WORLD else g.rows[r].type, left = pending
    cdef int steps = 0 if type == t.prefer else FAR
    cdef int32_t inner, d = t.used, child = g.rows[r].first if has_levels(g, t, r, 1) else NONE
    for i in range(t.layers):
        left &= ~(bit_at(i) if t.layer_types[i] == type else 0)
    if not flags & IN_REGION and t.within in (NONE, type):
        flags |= REGION | IN_REGION
    grow(&t.domains, &t.capacity, d + 1, sizeof(Domain))
    t.used += 1
    while child != NONE:
        if g.rows[child].tally_index != NONE and not g.rows[child].flags & FOREIGN:
            if has_levels(g, t, child, 0):
                inner = t.used
                add_domain(g, t, child, d, left, flags & IN_REGION)
                steps = min(steps, t.domains[inner].steps + 1)
        child = g.rows[child].next
    if t.used == d + 1:
        flags |= CELL | UNSLICEABLE if left else CELL
        flags |= PLAIN_NODE if type == NODE_TYPE and flags & (IN_REGION | UNSLICEABLE) == IN_REGION else 0
        flags |= HAS_GROUPS if g.rows[r].flags & GROUPS else 0
        t.cuts_finer |= type == t.prefer
    elif left & 1 or not t.layers:
        flags |= FILLED_TOGETHER
    if pending & 1 or not t.layers:
        flags |= ABOVE_SLICES
    t.domains[d] = Domain(r, g.rows[r].tally_index, parent, t.used, flags, pending, steps)
    return 0


cdef bint has_levels(State g, DomainTree t, int32_t r, bint strictly_below) except -1:
    cdef int64_t own
    cdef int type
    for type in t.levels:
        own = g.rows[r].size if g.rows[r].type == type and strictly_below else 0
        if tally_at(g, r, type).units[<int>TOTAL] > own:
            return True
    return False


cdef inline int64_t in_slices(DomainTree t, int32_t d, int64_t members) noexcept:
    """Round down to what a domain can take, which is a number of each slice that it is not in."""
    cdef int pending = t.domains[d].pending
    return members - members % t.sizes[lowest(pending)] if pending else members


cdef int32_t domain_around(State g, DomainTree t, int32_t r) noexcept:
    """The lowest domain at or above a row."""
    cdef int32_t middle, low = 0, high = t.used
    while high - low > 1:
        middle = (low + high) // 2
        if compare_rows(g.rows, t.domains[middle].row, r) <= 0:
            low = middle
        else:
            high = middle
    while not lies_within(g, r, t.domains[low].row):
        low = t.domains[low].parent
    return low


cdef int32_t domain_of_layer(DomainTree t, int32_t d, int layer) noexcept:
    """The domain above `d` that makes it a place for a slice. Above them all, -1 is the region."""
    while t.domains[d].parent != NONE:
        if t.domains[d].flags & REGION or layer >= 0 and t.domains[d].pending >> layer & 1:
            break
        d = t.domains[d].parent
    return d
