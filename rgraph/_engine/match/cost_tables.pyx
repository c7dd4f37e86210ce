# The cost of one kind of task on every node, under a LeastFragmentation policy.
#
# A table works out again only the nodes that have changed since it was last used. Its nodes are the
# leaves of a tournament tree, in which position 1 is the root and i has the children 2i and 2i + 1.
# So the cheapest is known at once, and a stream finds the next by opening the branches that lost.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t


cdef enum:
    KEPT_COSTS = 1 << 21  # about how many a Packing keeps, over all its tables


@cython.final
@cython.internal
cdef class CostTable:
    cdef Task task
    cdef Goal goal  # has only the `needs` of the task
    cdef tuple filters  # see `filters_of`
    cdef Cost* costs  # by a node's tally index
    cdef int64_t* versions  # the NodeUse.version that each is for
    cdef int32_t* winners  # by position, the tally index of the cheapest node under it
    cdef int32_t capacities[3]
    cdef int64_t seen  # its place in the change log

    def __dealloc__(self):
        PyMem_Free(self.costs)
        PyMem_Free(self.versions)
        PyMem_Free(self.winners)


cdef inline bint ranks_by_cost(Search s, const Stream* stream) noexcept:
    """Whether a stream offers nodes in the order of their costs, which are only of the present."""
    if s.policy.scoring != BY_FRAGMENTATION or s.view != AT_PRESENT or s.follows_links:
        return False
    if s.rows[stream.scope].flags & (NODE | INNER) or stream.goal.mixed:
        return False
    return stream.type == ANY_NODE or s.graph.types[stream.type].is_node


cdef CostTable cost_table_for(Search s, const Goal* goal):
    """The search's table for one of a goal, up to date. It keeps the most recently used."""
    cdef Packing p = s.packing
    update_packing(s.graph, p)
    cdef Task task = task_of(s.graph, p.mix, goal)
    cdef tuple filters = (s.filter, None, required_of(goal, p.mix.prized))
    cdef list needs = []
    cdef int i
    for i in range(goal.need_count):
        needs += goal.needs[i].type, goal.needs[i].units
    key = tuple(needs), portion_key(&task.portion), task.takes_node, filters
    cdef CostTable table = p.tables.pop(key, None)
    if table is None:
        table = new_cost_table(p, task, goal, filters)
        if len(p.tables) > KEPT_COSTS // p.slots:
            del p.tables[next(iter(p.tables))]
    update_costs(s.graph, p, table)
    p.tables[key] = table
    return table


cdef CostTable new_cost_table(Packing p, Task task, const Goal* goal, tuple filters):
    """A table in which no node has a cost yet."""
    cdef CostTable table = CostTable.__new__(CostTable)
    cdef int32_t i
    table.task, table.filters = task, filters
    for i in range(goal.need_count):
        add_need(&table.goal, goal.needs[i].type, goal.needs[i].units)
    grow(&table.costs, &table.capacities[0], p.slots, sizeof(Cost))
    grow_zeroed(&table.versions, &table.capacities[1], p.slots, sizeof(int64_t))
    grow(&table.winners, &table.capacities[2], 2 * p.slots, sizeof(int32_t))
    for i in range(p.slots):
        table.costs[i], table.winners[p.slots + i] = NO_COST, i
    return table


cdef int update_costs(State g, Packing p, CostTable table) except -1:
    """Work out the costs on the nodes that have changed. The Packing must be up to date."""
    cdef Unseen unseen = catch_up(g, &table.seen)
    cdef int64_t number
    cdef int32_t i, top, node
    if unseen.is_lost:
        for i in range(p.slots):
            update_cost(g, p, table, i)
        for i in reversed(range(1, p.slots)):
            play_match(g, p, table, i)
    for number in range(unseen.first, unseen.end):
        top = changed_row(g, number)
        node = first_node_at(g, top)
        while node != NONE:
            i = g.rows[node].tally_index
            i = (p.slots + i) // 2 if update_cost(g, p, table, i) else 0
            while i:
                play_match(g, p, table, i)
                i //= 2
            node = node_after(g, node, top)
    return 0


cdef inline bint update_cost(State g, Packing p, CostTable table, int32_t slot) except -1:
    """Bring the cost on one node up to date. Returns False if it is sure to be the same."""
    cdef const NodeUse* use = &p.nodes[slot]
    cdef bint had_cost = table.costs[slot].stranded != UNLIMITED
    cdef int i
    if table.versions[slot] == use.version:
        return False
    table.versions[slot], table.costs[slot] = use.version, NO_COST
    for i in range(table.goal.need_count):
        if units_at(g, use.row, table.goal.needs[i].type, FREE) < table.goal.needs[i].units:
            return had_cost
    if suits_node(g, table.filters, p.mix.prized, use.row):
        table.costs[slot] = cost_on(p, &table.task, slot)
    return had_cost or table.costs[slot].stranded != UNLIMITED


cdef inline Key key_by_cost(State g, Packing p, CostTable table, int32_t slot) noexcept:
    """The key of a node that has a cost. Its id, and then its rank, break ties."""
    cdef const Row* row = &g.rows[p.nodes[slot].row]
    cdef const Cost* cost = &table.costs[slot]
    return Key(primary=cost.stranded, secondary=cost.room_left, tertiary=row.id, sequence=row.rank)


cdef inline void play_match(State g, Packing p, CostTable table, int32_t position) noexcept:
    """Find the winner at a position from those at its children."""
    cdef int32_t one = table.winners[2 * position], other = table.winners[2 * position + 1]
    cdef int64_t ours = table.costs[one].stranded, theirs = table.costs[other].stranded
    cdef Key our_key, their_key
    if ours == theirs != UNLIMITED:
        our_key, their_key = key_by_cost(g, p, table, one), key_by_cost(g, p, table, other)
        table.winners[position] = one if key_precedes(&our_key, &their_key) else other
    else:
        table.winners[position] = one if ours < theirs else other


cdef int open_by_cost(Search s, Stream* stream) except -1:
    """Start a stream of nodes, from the tree if that is worth walking, and else on the heap."""
    cdef CostTable table = cost_table_for(s, stream.goal)
    cdef int32_t i
    s.costs = s.cost_tables[stream - s.streams] = table
    if index_serves(s, stream):
        return push_branch(s, stream, table, position=1)
    gather(s, stream, stream.scope, NO_KEY, seen=None)
    cdef int32_t gathered = stream.used
    cdef Candidate node
    stream.used = 0
    for i in range(gathered):
        node = stream.heap[i]
        if table.costs[s.rows[node.row].tally_index].stranded != UNLIMITED:
            node.key = key_by_cost(s.graph, s.packing, table, s.rows[node.row].tally_index)
            push_candidate(stream, &node)
    return 0


cdef inline int push_branch(Search s, Stream* stream, CostTable table, int32_t position) except -1:
    """Push a branch of the tree onto a stream's heap, as a Candidate with no row."""
    cdef int32_t slot = table.winners[position]
    cdef Candidate branch
    cdef Key key
    if table.costs[slot].stranded != UNLIMITED:
        key = key_by_cost(s.graph, s.packing, table, slot)
        branch = Candidate(key=key, bits=0, row=NONE, edge=position)
        push_candidate(stream, &branch)
    return 0


cdef bint open_branch(Search s, Stream* stream, Candidate* branch) except -1:
    """Turn a branch into its cheapest node, and push those that lost to it.

    Returns False if the node fails the cheap checks.
    """
    cdef CostTable table = s.cost_tables[stream - s.streams]
    cdef Packing p = s.packing
    cdef int32_t slot = table.winners[branch.edge], position = p.slots + slot
    while position != branch.edge:
        push_branch(s, stream, table, position ^ 1)
        position //= 2
    branch.row = branch.edge = p.nodes[slot].row
    branch.bits = 1
    return passes_cheap_checks(s, stream, branch.row)


cdef int32_t favoured_room(Search s, int32_t r) except -1:
    """The least room that the policy would like in a device of a row. Most want the fullest."""
    if s.policy.scoring != BY_FRAGMENTATION or s.costs is None:
        return 0
    return (<CostTable>s.costs).costs[s.rows[enclosing(s.graph, r, NODE)].tally_index].room
