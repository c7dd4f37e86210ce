# Usage that someone else reports: so many units of a type on a node, with no ids.
#
# It is charged to particular vertices, like any job, as far as the node has any left. The rest is a
# DEBT on the node, which takes whatever is freed or added there. So a node with a debt of some type
# has none of it to spare, and only a search of the future needs to know about debts.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from rgraph._errors import ConflictError, FormatError
from rgraph._terms import MAX_COUNT


cdef int set_usage(State g, Selection nodes, list amounts, id) except -1:
    """Set what a job uses on each of some nodes to `amounts`, which are (type, units).

    The job is opened if it is new, and closed if this leaves it with nothing.
    """
    cdef Picks nothing = Picks(at=NULL, used=0, capacity=0)
    cdef int32_t i, j = g.job_indexes.get(id, NONE)
    keep_outermost(g, &nodes.picks)
    for i in range(nodes.picks.used):
        if not g.rows[nodes.picks.at[i].row].flags & NODE:
            path = path_of(g, nodes.picks.at[i].row, lowest(nodes.picks.at[i].bits))
            raise FormatError(f"usage is reported for a node, and {path} is not one")
    if j != NONE and g.job_table[j].state != RUNNING:
        raise ConflictError(f"{quote(id)} is a reservation or a maintenance window")
    check_usage(g, amounts * nodes.picks.used)
    cdef bint is_new = j == NONE
    if is_new:
        j = open_job(g, id, new_job(g.clock, INFINITY, RUNNING), &nothing)
    for i in range(nodes.picks.used):
        if not is_new:
            give_back_rank(g, nodes.picks.at[i].row, j)
            give_back_above(g, nodes.picks.at[i].row, j)
        for type, units in amounts:
            place_usage(g, j, nodes.picks.at[i].row, intern_type(g, type), units)
    return close_job(g, j) if g.job_table[j].holds == NONE else settle_debts(g)


cdef int check_usage(State g, list amounts) except -1:
    """Raise FormatError if these (type, units) would make too many units in use, or types."""
    cdef dict totals = {}
    for type, units in amounts:
        totals[type] = totals.get(type, 0) + units
        if units_at(g, WORLD, read_type(g, type), ALLOCATED) + totals[type] >= MAX_COUNT:
            raise FormatError(f"too many units of {quote(type)} in use: the most is {MAX_COUNT}")
    return check_type_limit(g, totals)


cdef int place_usage(State g, int32_t j, int32_t node, int type, int64_t units) except -1:
    """Charge a job for units on a node. What the node can't spare is a debt."""
    units = take_spare(g, j, node, type, units)
    if units > 0:
        make_columns(g, node, type)
        add_hold(g, j, Pick(bits=units, row=node, flags=DEBT, type=type, member=0, fraction=0))
    return 0


cdef int64_t take_spare(State g, int32_t j, int32_t node, int type, int64_t units) except -1:
    """Give a job what a node can spare, first what has no outage. Returns the units still due."""
    cdef bint healthy
    cdef int32_t r
    cdef uint64_t among
    for healthy in (True, False):
        r = node
        while r != NONE and units > 0:
            if g.rows[r].type == type and not g.rows[r].flags & ANCESTOR_HELD:
                among = healthy_vertices(g, r, node) if healthy else ~0
                units -= charge_row(g, j, r, units, among)
            r = walk(g, r, node)
    return max(units, 0)


cdef uint64_t healthy_vertices(State g, int32_t r, int32_t node) noexcept:
    """The row's vertices that are up whenever the node is."""
    cdef uint64_t bits = ~0 if r == node else ~down_vertices(g, &g.rows[r])
    while r != node:
        r = g.rows[r].parent
        if r != node and g.rows[r].flags & HAS_OUTAGE:
            return 0
    return bits


cdef int64_t charge_row(State g, int32_t j, int32_t r, int64_t units, uint64_t among) except -1:
    """Give a job what is spare of a row, towards `units`, and return how many units it got.

    Only a pool is divided, so whole vertices may come to more than was asked for.
    """
    cdef Row* row = &g.rows[r]
    cdef uint64_t rest = row.present & among
    cdef Pick pick = pick_of(g, r, 0)
    if row.flags & POOL:
        pick.bits = max(0, min(units, size_of(g, r) - <int64_t>row.busy)) if rest else 0
    elif row.first == NONE or not row.flags & LOADED:
        pick.bits = lowest_for(size_of(g, r), rest & ~used_vertices(row), units)
    if pick.bits:
        add_hold(g, j, pick)
    return picked_units(g, &pick)


cdef uint64_t lowest_for(int64_t size, uint64_t among, int64_t units) noexcept:
    """The first of some vertices of one size, as many as cover a number of units."""
    cdef uint64_t rest = among
    while rest and units > 0:
        rest, units = rest & (rest - 1), units - size
    return among ^ rest


cdef int note_nodes_to_settle(State g, int32_t r) except -1:
    """Note the nodes that may have something to spare once a row is given back."""
    cdef int32_t node = enclosing(g, r, NODE)
    if node != NONE:
        g.nodes_to_settle.add(node)
        return 0
    node = next_node(g, r, r)
    while node != NONE:
        g.nodes_to_settle.add(node)
        node = next_node(g, node, r)
    return 0


cdef int note_node_around(State g, int32_t r) except -1:
    """Note the node that a row is or lies in, if any, because its debts may now be payable."""
    cdef int32_t node = enclosing(g, r, NODE) if g.debts else NONE
    if node != NONE:
        g.nodes_to_settle.add(node)
    return 0


cdef inline int settle_debts(State g) except -1:
    """Let the debts of every node in State.nodes_to_settle take what is now spare there."""
    return settle_noted_nodes(g) if g.nodes_to_settle else 0


cdef int settle_noted_nodes(State g) except -1:
    for node in g.nodes_to_settle:
        collect_debts(g, node)
    g.nodes_to_settle.clear()
    return 0


cdef list debts_on(State g, int32_t node):
    """(hold, type, units) for each debt on a node, the oldest first."""
    cdef int32_t h = g.rows[node].holds
    cdef list debts = []
    while h != NONE:
        if g.holds[h].pick.flags & DEBT:
            debts.append((h, g.holds[h].pick.type, g.holds[h].pick.bits))
        h = g.holds[h].next
    return debts[::-1]


cdef int collect_debts(State g, int32_t r) except -1:
    """Let the debts of the node around a row take what is spare, the oldest first."""
    cdef int32_t h, newer = NONE, node = enclosing(g, r, NODE)
    cdef uint64_t[512] exhausted  # a bit for each of MAX_TYPE_NUMBERS
    cdef int type
    if node == NONE or not g.debts:
        return 0
    memset(exhausted, 0, sizeof(exhausted))
    h = g.rows[node].holds
    while h != NONE:
        newer, h = h, g.holds[h].next
    while newer != NONE:
        h = newer
        newer, type = g.holds[h].prev, g.holds[h].pick.type
        if g.holds[h].pick.flags & DEBT and not exhausted[type >> 6] >> (type & 63) & 1:
            if not pay_debt(g, h):
                exhausted[type >> 6] |= <uint64_t>1 << (type & 63)
    return 0


cdef bint pay_debt(State g, int32_t h) except -1:
    """Let one debt take what is spare, and return whether that was enough."""
    cdef Pick owed = g.holds[h].pick
    cdef int32_t j = g.holds[h].job
    cdef int64_t rest
    if owed.type == g.rows[owed.row].type:  # the node itself is not spare while it has this debt
        drop_hold(g, h)
        place_usage(g, j, owed.row, owed.type, owed.bits)
        return False
    rest = take_spare(g, j, owed.row, owed.type, owed.bits)
    if rest == 0:
        drop_hold(g, h)
    elif rest < <int64_t>owed.bits:
        reduce_hold(g, h, rest)
    return rest == 0
