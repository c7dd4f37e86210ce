# The different states that releasing some jobs can leave nodes with debts in.
#
# A debt takes what is freed first, so the order of the releases matters, and releasing one more job
# can even leave less: a debt of sockets takes a socket only once all its cores are free. So orders
# are tried for real. The caller must have a transaction open, and each function here rolls back
# what it does. Jobs go by their index in the job table.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    ORDER_EFFORT = 1 << 20  # the rows that listing outcomes may look at, which takes about 0.1 s
    RELEASE_EFFORT = 16  # what a release counts as


cdef set indebted_nodes_of(State g, int32_t j):
    """The nodes that have a debt, and that a running job has something in or above."""
    cdef set nodes = set()
    cdef int32_t top, node, h = g.job_table[j].holds if g.job_table[j].state == RUNNING else NONE
    while h != NONE:
        top = enclosing(g, g.holds[h].pick.row, NODE)
        top = g.holds[h].pick.row if top == NONE else top
        node = top if g.rows[top].flags & NODE else next_node(g, top, top)
        while node != NONE:
            if debts_on(g, node):
                nodes.add(node)
            node = NONE if node == top else next_node(g, node, top)
        h = g.holds[h].next_of_job
    return nodes


cdef list tangles_of(dict nodes_by_job):
    """Split jobs into lists that have no indebted node in common, keeping their order."""
    cdef dict jobs_by_node = {}, first_of = {}, tangles = {}
    cdef list reached
    for j, nodes in nodes_by_job.items():
        for node in nodes:
            jobs_by_node.setdefault(node, []).append(j)
    for j in nodes_by_job:
        reached = [j]
        while reached:
            if (other := reached.pop()) not in first_of:
                first_of[other] = j
                for node in nodes_by_job[other]:
                    reached += jobs_by_node.pop(node, ())
        tangles.setdefault(first_of[j], []).append(j)
    return list(tangles.values())


cdef int release_all(State g, jobs) except -1:
    for j in jobs:
        close_job(g, j)
    return 0


cdef list rows_swayed_by(State g, list jobs):
    """The rows that some jobs hold, and all the rows of their indebted nodes."""
    cdef set rows = set()
    cdef int32_t h, r, node
    for j in jobs:
        h = g.job_table[j].holds
        while h != NONE:
            rows.add(g.holds[h].pick.row)
            h = g.holds[h].next_of_job
        for node in indebted_nodes_of(g, j):
            r = node
            while r != NONE:
                rows.add(r)
                r = walk(g, r, node)
    return sorted(rows)


cdef frozenset holdings_on(State g, list rows):
    """Who has how much of some rows, which is all that decides what a further release does."""
    cdef dict held = {}
    cdef int32_t r, h
    for r in rows:
        h = g.rows[r].holds
        while h != NONE:
            key = r, g.holds[h].job, g.holds[h].pick.type, g.holds[h].pick.fraction
            held[key] = held.get(key, 0) + g.holds[h].pick.bits
            h = g.holds[h].next
    return frozenset(held.items())


cdef tuple use_of_rows(State g, list rows):
    """How rows are used: a mask for each, or for a pool its units.

    Above the bit of a single vertex is another, for whether anything is in use at or below it.
    """
    cdef list uses = []
    cdef const Row* row
    for r in rows:
        row = &g.rows[<int32_t>r]
        is_loaded = row.flags & LOADED != 0
        uses.append(row.busy if row.flags & (PACKED | POOL) else row.busy | is_loaded << 1)
    return tuple(uses)


cdef bint leaves_as_much(State g, list rows, tuple one, tuple other) except -1:
    """Whether all that is free in the `other` result of `use_of_rows` is free in `one`."""
    cdef uint64_t ours, theirs
    cdef Py_ssize_t i
    for i in range(len(rows)):
        ours, theirs = one[i], other[i]
        if ours > theirs if g.rows[<int32_t>rows[i]].flags & POOL else ours & ~theirs != 0:
            return False
    return True


cdef list best_orders(State g, list jobs, int64_t budget):
    """An order of releases for each outcome that no other betters, among those within a budget.

    It tries all the jobs as they are given, and then every order from the shortest up.
    """
    cdef list rows = rows_swayed_by(g, jobs), orders = [tuple(jobs), ()], best = []
    cdef set seen = set()
    cdef Savepoint before = begin_transaction(g)
    cdef Py_ssize_t tried = 0
    cdef tuple order, use
    try:
        while tried < len(orders) and (budget > 0 or tried < 2):
            order, tried = orders[tried], tried + 1
            release_all(g, order)
            state, use = (frozenset(order), holdings_on(g, rows)), use_of_rows(g, rows)
            roll_back(g, &before)
            budget -= RELEASE_EFFORT * len(order) + len(rows) * (1 + len(best))
            if state in seen:
                continue
            seen.add(state)
            if len(orders) - tried < budget // RELEASE_EFFORT:
                orders += [(*order, j) for j in jobs if j not in state[0]]
            if not any([leaves_as_much(g, rows, known[0], use) for known in best]):
                best = [known for known in best if not leaves_as_much(g, rows, use, known[0])]
                best.append((use, order))
    finally:
        finish_transaction(g, &before, keep=False)
    return [known[1] for known in best]
