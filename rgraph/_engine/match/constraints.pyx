# Constraints: which nodes a request may use. store/filters.pyx has the records.
#
# A Filter keeps, for each block of the node indexes, a mask of the entries that have an allowed
# node at or under them. It brings the masks up to date by visiting only the blocks that were
# stamped since it last looked.

from libc.stdint cimport int32_t, int64_t, uint32_t


cdef enum:
    MAX_FILTERS = 256  # that a graph keeps, besides those that live requests hold


cdef dict OPERATORS = {
    "and": ALL_OF,
    "or": ANY_OF,
    "not": NONE_OF,
    "property": HAS_PROPERTY,
    "hosts": HAS_HOST,
    "ranks": HAS_RANK,
}


cdef ConstraintTest compile_test(tuple constraint):
    """Turn a `_terms.Constraint` into a tree of ConstraintTests."""
    cdef ConstraintTest test = ConstraintTest.__new__(ConstraintTest)
    test.operator, subject = OPERATORS[constraint[0]], constraint[1]
    test.operands, test.nodes_added = (), NONE
    if test.operator == NONE_OF:
        test.operands = (compile_test(subject),)
    elif test.operator in (ALL_OF, ANY_OF):
        test.operands = tuple([compile_test(operand) for operand in subject])
    elif test.operator == HAS_RANK:
        test.ranks = <IdSet?>subject
    else:
        test.subject = subject
    return test


cdef Filter filter_for(State g, tuple constraint):
    """The graph's Filter for a constraint, made if need be. A full cache drops its oldest."""
    cdef Filter found = g.filters.get(constraint)
    if found is None:
        found = Filter.__new__(Filter)
        found.test = compile_test(constraint)
        if len(g.filters) == MAX_FILTERS:
            del g.filters[next(iter(g.filters))]
        g.filters[constraint] = found
    return found


cdef bint passes(State g, ConstraintTest test, int32_t node) except -1:
    """Whether a node meets a test. The test caches its last verdict and its hosts' ranks."""
    cdef int64_t rank = g.rows[node].rank
    cdef dict properties
    if test.operator == HAS_PROPERTY:
        properties = g.property_sets[g.rows[node].properties]
        if properties is not test.last_properties:
            test.last_verdict = has_property(properties, test.subject)
            test.last_properties = properties
        return test.last_verdict
    if test.operator == HAS_HOST and test.nodes_added != g.nodes_added:
        test.ranks = ranks_of_hosts(g, test.subject)
        test.nodes_added = g.nodes_added
    if test.operator in (HAS_HOST, HAS_RANK):
        return idset_floor(test.ranks, rank) == rank
    # One operand can decide: for ALL_OF one that fails, for ANY_OF and NONE_OF one that passes.
    for operand in test.operands:
        if passes(g, <ConstraintTest>operand, node) != (test.operator == ALL_OF):
            return test.operator == ANY_OF
    return test.operator != ANY_OF


cdef const uint32_t* allowed_entries(State g, Filter filter, const Index* index) except NULL:
    """A filter's masks for a node index, brought up to date, for use as Cursor.allowed."""
    cdef int order = index.order
    if index.blocks[index.root].stamp > filter.stamps[order] or filter.masks[order] == NULL:
        grow_zeroed(&filter.masks[order], &filter.capacities[order], index.used, sizeof(uint32_t))
        recompute_block(g, filter, index, index.root)
        filter.stamps[order] = g.stamp
    return filter.masks[order]


cdef int recompute_block(State g, Filter filter, const Index* index, int32_t number) except -1:
    """Recompute the mask of one block, and of the blocks under it that have changed."""
    cdef const Block* block = &index.blocks[number]
    cdef uint32_t* masks = filter.masks[<int>index.order]
    cdef uint32_t mask = 0
    cdef int32_t entry
    cdef int i
    for i in range(block.used):
        entry = block.entries[i]
        if block.leaf:
            mask |= <uint32_t>passes(g, filter.test, entry) << i
        else:
            if index.blocks[entry].stamp > filter.stamps[<int>index.order]:
                recompute_block(g, filter, index, entry)
            mask |= <uint32_t>(masks[entry] != 0) << i
    masks[number] = mask
    return 0


cdef tuple count_allowed(State g, Filter filter):
    """How many nodes pass a filter, and how many there are."""
    cdef int32_t allowed = 0, nodes = 0, node = next_node(g, WORLD, WORLD)
    while node != NONE:
        allowed, nodes = allowed + passes(g, filter.test, node), nodes + 1
        node = next_node(g, node, WORLD)
    return allowed, nodes
