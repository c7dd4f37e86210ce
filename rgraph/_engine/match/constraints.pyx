# Constraints: which nodes a request may use, and which vertices a term may.
# store/filters.pyx has the records.
#
# A Filter keeps, for each block of the node indexes, a mask of the entries that have an allowed
# node at or under them. It brings the masks up to date by visiting only the blocks that were
# stamped since it last looked. A constraint that names a few hosts or ranks starts from those.

from cpython.object cimport Py_EQ, Py_GE, Py_GT, Py_LE, Py_LT, PyObject_RichCompareBool
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


cdef enum:
    MAX_FILTERS = 256  # that a graph keeps, besides those that live requests hold


cdef dict OPERATORS = {
    "and": ALL_OF,
    "or": ANY_OF,
    "not": NONE_OF,
    "property": HAS_PROPERTY,
    "compare": COMPARES,
    "hosts": HAS_HOST,
    "ranks": HAS_RANK,
}
cdef dict COMPARISONS = {"<": Py_LT, "<=": Py_LE, "==": Py_EQ, ">=": Py_GE, ">": Py_GT}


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
            drop_oldest_filter(g)
        g.filters[constraint] = found
    return found


cdef int drop_oldest_filter(State g) except -1:
    """Drop it, with the lazy peaks of any that only a live request still holds."""
    cdef LazyPeaks peaks
    del g.filters[next(iter(g.filters))]
    for key, peaks in list(g.lazy_peaks.items()):
        if peaks.requirement is not None and peaks.requirement not in g.filters.values():
            del g.lazy_peaks[key]
    return 0


cdef bint passes(State g, ConstraintTest test, int32_t r, int bit=0) except -1:
    """Whether a vertex meets a test. The test caches its last verdict and its hosts' ranks."""
    cdef int64_t rank = g.rows[r].rank
    cdef dict properties
    if test.operator in (HAS_PROPERTY, COMPARES):
        properties = properties_of(g, r, bit)
        if properties is not test.last_properties:
            if test.operator == COMPARES:
                test.last_verdict = compares(properties, test.subject)
            else:
                test.last_verdict = has_property(properties, test.subject)
            test.last_properties = properties
        return test.last_verdict
    if test.operator in (HAS_HOST, HAS_RANK):
        return idset_floor(ranks_of_test(g, test), rank) == rank
    # One operand can decide: for ALL_OF one that fails, for ANY_OF and NONE_OF one that passes.
    for operand in test.operands:
        if passes(g, <ConstraintTest>operand, r, bit) != (test.operator == ALL_OF):
            return test.operator == ANY_OF
    return test.operator != ANY_OF


cdef bint compares(dict properties, tuple comparison) except -1:
    """Whether a property is a finite number, and stands in some relation to another."""
    name, relation, number = comparison
    if not (text := properties.get(name)):
        return False
    try:
        value = float(text)
    except ValueError:
        return False
    return isfinite(value) and PyObject_RichCompareBool(value, number, COMPARISONS[relation])


cdef uint64_t vertices_passing(State g, Filter filter, int32_t r, uint64_t among) except? 0:
    """Those of some vertices of a row that pass a filter, which may be None."""
    cdef uint64_t rest = among
    if filter is None or not g.rows[r].flags & VARIED:
        return among if filter is None or among and passes(g, filter.test, r) else 0
    while rest:
        if not passes(g, filter.test, r, lowest(rest)):
            among ^= bit_at(lowest(rest))
        rest &= rest - 1
    return among


cdef inline Filter requirement_of(const Goal* goal):
    return None if goal.requirement == NULL else <Filter>goal.requirement


cdef inline uint64_t suitable_vertices(
    Search s, const Goal* goal, int32_t r, uint64_t among
) except? 0:
    """Those of some vertices of a row that meet a goal's requirement.

    Any will do for a job whose resources are being divided with no regard for properties.
    """
    if goal.requirement == NULL or s.masked and s.ignores_constraints:
        return among
    return vertices_passing(s.graph, <Filter>goal.requirement, r, among)


cdef inline IdSet ranks_of_test(State g, ConstraintTest test):
    """The ranks that a test of hosts, or of ranks, allows."""
    if test.operator == HAS_HOST and test.nodes_added != g.nodes_added:
        test.ranks = ranks_of_hosts(g, test.subject)
        test.nodes_added = g.nodes_added
    return test.ranks


cdef IdSet ranks_named(State g, ConstraintTest test):
    """Some ranks that every node which meets a test is among, or None if it could be any."""
    if test.operator in (HAS_HOST, HAS_RANK):
        return ranks_of_test(g, test)
    if test.operator not in (ALL_OF, ANY_OF):
        return None
    cdef list named = [ranks_named(g, <ConstraintTest>operand) for operand in test.operands]
    cdef list known = [ranks for ranks in named if ranks is not None]
    if test.operator == ALL_OF:
        return min(known, key=len) if known else None
    cdef IdSet union = new_idset()
    for ranks in known:
        union = union | ranks
    return union if len(known) == len(named) else None


cdef const uint32_t* allowed_entries(State g, Filter filter, const Index* index) except NULL:
    """A filter's masks for a node index, brought up to date, for use as Cursor.allowed."""
    cdef int order = index.order
    cdef bint is_new = filter.masks[order] == NULL
    if is_new or index.blocks[index.root].stamp > filter.stamps[order]:
        grow_zeroed(&filter.masks[order], &filter.capacities[order], index.used, sizeof(uint32_t))
        if not (is_new and allow_named_nodes(g, filter, index)):
            recompute_block(g, filter, index, index.root)
        filter.stamps[order] = g.stamp
    return filter.masks[order]


cdef bint allow_named_nodes(State g, Filter filter, const Index* index) except -1:
    """Fill in blank masks from the nodes that a constraint names. False unless they are few."""
    cdef IdSet ranks = ranks_named(g, filter.test)
    cdef int32_t r
    if ranks is None or len(ranks) > g.types[NODE_TYPE].tally_count // 4:
        return False
    for rank in ranks:
        r = row_of_any_rank(g, rank)
        if r != NONE and g.rows[r].flags & NODE and passes(g, filter.test, r):
            mark_path(index, filter.masks[<int>index.order], g.rows[r].tally_index)
    return True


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
