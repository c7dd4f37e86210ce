# A gang bound to one graph: its GangPlan, and the DomainTree that it is laid out on.
#
# A domain tree is an array of a gang's domains in graph order, so domain 0 is the world and each
# subtree is a range. Its leaves are the cells, which members are cut from. It depends only on the
# topology and the types that the gang names, so a graph keeps the latest few until a row is added
# or removed. Ties go to the earlier domain, so a gang that breaks them by name has a tree in which
# siblings are sorted.
#
# A layer is one of the gang's kinds of slice, numbered from 0 for the largest.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from rgraph._errors import FormatError
from rgraph._terms import NODE_TYPES


cdef enum:
    MAX_LAYERS = 8  # of slices; one bit each in Domain.pending
    MAX_LEVELS = MAX_LAYERS + 5  # with `within`, its group's, `prefer` and the two types of node
    MAX_DOMAIN_TREES = 8  # that a graph keeps
    FAR = 255  # in Domain.steps: no domain of the preferred type is at or under it


cdef frozenset NO_TYPES = frozenset()


cdef enum:  # Domain.flags
    CELL = 1 << 0  # a leaf of the tree
    REGION = 1 << 1  # the whole gang may go here: the topmost that is IN_WITHIN and IN_ENCLOSURE
    IN_REGION = 1 << 2  # at or under a region
    ABOVE_SLICES = 1 << 3  # no domain above it is of the largest slice's type
    FILLED_TOGETHER = 1 << 4  # no slice or `max_per` keeps its children from its neighbours'
    UNSLICEABLE = 1 << 5  # a cell that lies in no vertex of some slice's type
    PLAIN_NODE = 1 << 6  # a cell of the type `node`, which a gang may use
    HAS_GROUPS = 1 << 7  # its row has GROUPS, such as sockets
    IN_WITHIN = 1 << 8  # at or under a vertex of the `within` type, or the gang has none
    IN_ENCLOSURE = 1 << 9  # the same for the `within` of the gang's group


cdef struct Domain:
    # A vertex that a gang's members are shared out through.
    int32_t row  # the vertex
    int32_t parent  # a domain; NONE for the world
    int32_t end  # the first domain that is not under it, and so its next sibling
    uint16_t flags
    uint8_t pending  # a bit for each layer whose type no domain above it has
    uint8_t steps  # the levels down to the nearest domain of the preferred type, or FAR


@cython.final
@cython.internal
cdef class DomainTree:
    cdef Domain* domains
    cdef int32_t used, capacity
    cdef int within, enclosure, prefer  # types, or NONE
    cdef frozenset limited  # the types that the gang's `max_per` names
    cdef int layers  # how many there are
    cdef int layer_types[MAX_LAYERS]  # by layer, the type that each slice lies in one vertex of
    cdef int64_t sizes[MAX_LAYERS]  # by layer, the members in each slice
    cdef int levels[MAX_LEVELS]  # every type that makes a vertex a domain
    cdef int level_count
    cdef bint by_name  # siblings are in the order of their names
    cdef bint cuts_finer  # the preferred type makes its cells smaller than they would be
    cdef int32_t* of_node  # by a node's tally index, its domain; 0 if it is none
    cdef int32_t node_capacity
    cdef dict kept_counts  # see capacity.pyx

    def __dealloc__(self):
        PyMem_Free(self.of_node)
        PyMem_Free(self.domains)


cdef GangPlan make_gang_plan(State g, Plan plan, grouping, Plan leader, int enclosure):
    """Bind a `_terms.Grouping`. Its member's plan takes on the leader's streams and faults."""
    cdef GangPlan gang = GangPlan.__new__(GangPlan)
    gang.count, gang.amount, gang.enclosure = grouping.members, grouping.amount, enclosure
    gang.within = NONE if grouping.within is None else read_type(g, grouping.within)
    gang.prefer = NONE if grouping.prefer is None else read_type(g, grouping.prefer)
    gang.slices = tuple([(read_type(g, type), size) for type, size in grouping.slices])
    gang.best_fit = gang.within == NONE and gang.prefer == NONE
    gang.by_name = grouping.by_name
    gang.homes, gang.limited = homes_of(g, plan), NO_TYPES
    gang.spans_nodes = NODE_TYPE not in gang.homes
    if len(gang.slices) > MAX_LAYERS:
        raise TypeError("the gang was never checked")
    if leader is not None:
        gang.leader = leader
        plan.streams = max(plan.streams, gang.leader.streams)
        plan.contradictory |= gang.leader.contradictory
        plan.has_fractions |= gang.leader.has_fractions
        plan.has_requirements |= gang.leader.has_requirements
        if homes_of(g, gang.leader) != gang.homes:
            gang.homes = ()
    if plan.has_fractions:
        refuse_leaf_domain(g, gang.within, "within")
        for type, _ in gang.slices:
            refuse_leaf_domain(g, type, "slices")
    describe_counting(g, plan, gang)
    gang.contended = is_contended(g, plan, gang)
    if grouping.max_per:
        bind_max_per(g, plan, gang, grouping.max_per)
    return gang


cdef int refuse_leaf_domain(State g, int type, str place) except -1:
    """Raise FormatError for a type of leaves, which can't be a domain even if members share one."""
    cdef int32_t r = WORLD
    if type <= WORLD or not g.types[type].inner:
        return 0
    while r != NONE and (g.rows[r].type != type or g.rows[r].first == NONE):
        r = walk(g, r, WORLD)
    if r == NONE:
        raise FormatError(
            f"{place}: a {quote(g.type_names[type])} has nothing under it to place members in; "
            "to keep fractions on one device, ask for their sum"
        )
    return 0


cdef int bind_max_per(State g, Plan plan, GangPlan gang, tuple max_per) except -1:
    """Give a gang its limits. One on something inside a cell makes it matter how that is cut."""
    cdef int type
    plan.max_per = tuple([(read_type(g, name), most) for name, most in max_per])
    gang.limited = frozenset([type for type, _ in plan.max_per])
    if gang.leader is not None:
        gang.leader.max_per = plan.max_per
    note_most_sharers(plan, plan.goals)
    for type, _ in plan.max_per:
        if NODE_TYPE not in gang.homes or g.types[type].inner:
            gang.countable, gang.contended = False, True
    return 0


cdef int note_most_sharers(Plan plan, Goal* parent) except -1:
    """Set `most_sharers` for the goals under this one that each member meets just once."""
    cdef Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if goal.type != SLOT and most_members_in(plan, goal.type) != UNLIMITED:
            goal.most_sharers = most_members_in(plan, goal.type)
        if goal.low == 1:
            note_most_sharers(plan, goal)
    return 0


cdef tuple homes_of(State g, Plan plan):
    """The types whose vertices one member is sure to fit in one of. Empty if it may span any."""
    cdef const Goal* top = plan.goals.children
    if plan.goals.width != 1 or top.low != 1:
        return ()
    if top.inner or top.type != SLOT and g.types[top.type].is_node:
        return tuple([read_type(g, type) for type in NODE_TYPES])
    if top.type == SLOT or top.may_be_inner or g.types[top.type].pooled:
        return ()
    return (top.type,)


cdef DomainTree domain_tree_of(State g, GangPlan gang, int prefer, tuple slices):
    """A gang's domain tree for this preference and these slices, built unless it is cached."""
    key = gang.within, gang.enclosure, prefer, slices, gang.homes, gang.limited, gang.by_name
    cdef DomainTree t = g.domain_trees.get(key)
    if t is not None:
        return t
    t = DomainTree.__new__(DomainTree)
    t.within, t.prefer, t.layers = gang.within, prefer, len(slices)
    t.enclosure, t.limited, t.by_name = gang.enclosure, gang.limited, gang.by_name
    for i, (type, size) in enumerate(slices):
        t.layer_types[i], t.sizes[i] = type, size
    needed = {gang.within, gang.enclosure, *gang.homes, *[type for type, _ in slices]}
    for type in (needed | {prefer}) - {NONE, WORLD}:
        t.levels[t.level_count] = type
        t.level_count += 1
    t.kept_counts = {}
    grow_zeroed(&t.of_node, &t.node_capacity, g.types[NODE_TYPE].tally_count, sizeof(int32_t))
    add_domain(g, t, WORLD, parent=NONE, pending=bit_at(t.layers) - 1, flags=0)
    t.cuts_finer &= prefer not in needed
    if len(g.domain_trees) == MAX_DOMAIN_TREES:
        g.domain_trees.clear()
    g.domain_trees[key] = t
    return t


cdef inline DomainTree widest_domain_tree(State g, GangPlan gang):
    """The tree without the gang's preference, which is the one that decides whether it fits."""
    return domain_tree_of(g, gang, NONE, gang.slices)


cdef int add_domain(
    State g, DomainTree t, int32_t r, int32_t parent, int pending, int flags
) except -1:
    """Append the domain of a row, and those under it. `flags` are what it inherits."""
    cdef int type = SLOT - 1 if r == WORLD else g.rows[r].type  # the world's equals no other
    cdef int i, pending_below = pending
    cdef int steps = 0 if type == t.prefer else FAR
    cdef int32_t child, child_domain, d = t.used
    for i in range(t.layers):
        pending_below &= ~(bit_at(i) if t.layer_types[i] == type else 0)
    flags |= IN_WITHIN if t.within in (NONE, type) else 0
    flags |= IN_ENCLOSURE if t.enclosure in (NONE, type) else 0
    cdef int inherited = IN_REGION | IN_WITHIN | IN_ENCLOSURE
    if flags & inherited == IN_WITHIN | IN_ENCLOSURE:
        flags |= REGION | IN_REGION
    grow(&t.domains, &t.capacity, d + 1, sizeof(Domain))
    t.used += 1
    if g.rows[r].flags & NODE:
        t.of_node[g.rows[r].tally_index] = d
    for child in child_levels(g, t, r) if has_levels(g, t, r, strictly_below=True) else ():
        child_domain = t.used
        add_domain(g, t, child, d, pending_below, flags & inherited)
        steps = min(steps, t.domains[child_domain].steps + 1)
    if t.used == d + 1:
        flags |= CELL | UNSLICEABLE if pending_below else CELL
        if type == NODE_TYPE and flags & (IN_REGION | UNSLICEABLE) == IN_REGION:
            flags |= PLAIN_NODE
        flags |= HAS_GROUPS if g.rows[r].flags & GROUPS else 0
        t.cuts_finer |= type == t.prefer
    elif (pending_below & 1 or not t.layers) and type not in t.limited:
        flags |= FILLED_TOGETHER
    if pending & 1 or not t.layers:
        flags |= ABOVE_SLICES
    t.domains[d] = Domain(
        row=r,
        parent=parent,
        end=t.used,
        flags=flags,
        pending=pending,
        steps=steps,
    )
    return 0


cdef list child_levels(State g, DomainTree t, int32_t r):
    """The children of a row that are domains, in the tree's order."""
    cdef list children = []
    cdef int32_t child = g.rows[r].first
    while child != NONE:
        if g.rows[child].tally_index != NONE and not g.rows[child].flags & FOREIGN:
            if has_levels(g, t, child, strictly_below=False):
                children.append(child)
        child = g.rows[child].next
    if not t.by_name:
        return children
    return [row for _, row in sorted([(name_of(g, child, 0), child) for child in children])]


cdef inline bint has_levels(State g, DomainTree t, int32_t r, bint strictly_below) noexcept:
    """Whether a vertex of one of the tree's types is under a row, or else is the row itself.

    With `strictly_below`, the row itself does not count.
    """
    cdef int64_t own
    cdef int type
    for type in t.levels[:t.level_count]:
        own = size_of(g, r) if g.rows[r].type == type and strictly_below else 0
        if units_at(g, r, type, TOTAL) > own:
            return True
    return False


cdef inline int64_t in_slices(DomainTree t, int32_t d, int64_t members) noexcept:
    """Round members down to whole slices, of the largest kind that a domain is not inside."""
    cdef int pending = t.domains[d].pending
    return members - members % t.sizes[lowest(pending)] if pending else members


cdef int32_t domain_around(State g, DomainTree t, int32_t r) noexcept:
    """The lowest domain at or above a row."""
    cdef int32_t middle, low = 0, high = t.used
    if t.by_name:
        return descend_to(g, t, r)
    while high - low > 1:
        middle = (low + high) // 2
        if compare_rows(g.rows, t.domains[middle].row, r) <= 0:
            low = middle
        else:
            high = middle
    while not lies_within(g, r, t.domains[low].row):
        low = t.domains[low].parent
    return low


cdef int32_t descend_to(State g, DomainTree t, int32_t r) noexcept:
    """As `domain_around`, for a tree that can't be bisected since it is not in graph order."""
    cdef int32_t d = 0, child = 1
    while child < t.domains[d].end and t.domains[d].row != r:
        if lies_within(g, r, t.domains[child].row):
            d, child = child, child + 1
        else:
            child = t.domains[child].end
    return d


cdef int32_t domain_of_row(State g, DomainTree t, int32_t r) noexcept:
    """The domain that a row is, or NONE."""
    if not g.rows[r].present:
        return NONE
    cdef int32_t d
    d = t.of_node[g.rows[r].tally_index] if g.rows[r].flags & NODE else domain_around(g, t, r)
    return d if t.domains[d].row == r else NONE


cdef int32_t domain_of_layer(DomainTree t, int32_t d, int layer) noexcept:
    """The domain at or above `d` that a slice of this layer lies in, going no higher than the
    region. With NONE for the layer, it is the region.
    """
    while t.domains[d].parent != NONE:
        if t.domains[d].flags & REGION or layer >= 0 and t.domains[d].pending >> layer & 1:
            break
        d = t.domains[d].parent
    return d
