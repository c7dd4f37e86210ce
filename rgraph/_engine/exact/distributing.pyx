# Dividing some demands among the places under a vertex.
#
# A place is the first row on the way down at which some demand may be met. The rows between, such
# as the racks above the nodes, are passed over, so that alike nodes are counted together wherever
# they are. A share is a tuple with an amount for each demand.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t

from collections import deque


@cython.final
@cython.internal
cdef class Distribution:
    """The state of one call of `distribute`."""

    cdef ExactSearch search
    cdef list demands  # with a different Want each
    cdef int level
    cdef dict classes  # the largest shares -> the Places that can take them
    cdef dict classes_by_likeness  # a likeness mixed with the demands that reach it -> the same


@cython.final
@cython.internal
cdef class Places:
    """The places that can take the same shares. Each leaf, or unit of a pool, is one."""

    cdef tuple shares
    cdef int64_t count
    cdef Picks picks  # in graph order, with 1 for the `bits` of a pool

    def __dealloc__(self):
        PyMem_Free(self.picks.at)


cdef bint distribute(ExactSearch x, int32_t r, tuple demands, int level) except -1:
    """Whether some demands can all be met strictly below a row."""
    cdef Distribution d = Distribution.__new__(Distribution)
    cdef Demand demand
    cdef Places places
    if not demands:
        return True
    spend(x, 100)
    d.search, d.demands, d.level = x, merged_demands(demands), level + 1
    d.classes, d.classes_by_likeness = {}, {}
    if has_too_little(x.search, r, d.demands) or would_share_a_node(x.search, r, d.demands):
        return False
    list_places(d, r, reaching=bit_at(len(d.demands)) - 1)
    # The classes with the least choice go first, so that a wrong choice shows soon.
    cdef list classes = sorted([each for each in d.classes.values()], key=number_of_shares)
    wanted = [demand.amount for demand in d.demands]
    offered = [(places.shares, places.count) for places in classes]
    chosen = cover(x, wanted, offered, costs_of(d.demands))
    if chosen is None:
        return False
    if (<Demand>d.demands[0]).owners is None:
        return True
    return hand_out(d, classes, chosen, wanted)


cdef Py_ssize_t number_of_shares(Places places) except -1:
    return len(places.shares)


cdef list merged_demands(tuple demands):
    """Copies of some demands, with one for each Want, in the order in which they are settled."""
    cdef dict by_want = {}
    cdef Demand demand, total
    for demand in demands:
        if (total := by_want.get(demand.want)) is None:
            owners = None if demand.owners is None else deque()
            total = by_want[demand.want] = new_demand(demand.want, 0, owners)
        total.amount = plus(total.amount, demand.amount)
        if demand.owners is not None:
            total.owners += demand.owners
    return sorted(by_want.values(), key=order_of_settling)


cdef bint has_too_little(Search s, int32_t r, list demands) except -1:
    """Whether a row's tallies show that it can't meet some demands together."""
    cdef Goal total
    cdef Demand demand
    cdef Need need
    total.need_count = 0
    for demand in demands:
        for need in demand.want.summary.needs[:demand.want.summary.need_count]:
            add_need(&total, need.type, times(need.units, demand.amount))
    if not may_give(s, &total, r, s.measure):
        return True
    return s.has_fractions and has_too_few_devices(s, r, demands)


cdef bint has_too_few_devices(Search s, int32_t r, list demands) except -1:
    """Whether some demands' fractions add up to more devices than are at and under a row."""
    cdef dict parts = {}  # by type
    cdef Demand demand
    if s.follows_links or s.rows[r].tally_index == NONE:
        return False
    for demand in demands:
        if demand.want.kind in (SLOTS, VERTICES):
            add_parts_of(s.graph, demand.want.goal, demand.amount, parts)
    for type, needed in parts.items():
        if divided_up(needed, ONE_DEVICE) > units_at(s.graph, r, type, TOTAL):
            return True
    return False


cdef int add_parts_of(State g, const Goal* goal, int64_t copies, dict parts) except -1:
    """Add up by type the least that some copies of a goal hold in fractions."""
    cdef int i
    if goal.fraction:
        parts[goal.type] = plus(parts.get(goal.type, 0), times(copies, goal.fraction))
    elif not goal.mixed and (goal.type == SLOT or not g.types[goal.type].pooled):
        for i in range(goal.width):
            add_parts_of(g, &goal.children[i], times(copies, goal.children[i].low), parts)
    return 0


cdef bint would_share_a_node(Search s, int32_t r, list demands) except -1:
    """Whether a row is in a node that must be one member's, and the demands are for several."""
    cdef Demand demand
    cdef int64_t members = 0
    cdef set tenants = set()
    if not (s.policy.whole_nodes and s.rows[r].flags & (NODE | INNER)):
        return False
    for demand in demands:
        if demand.want.kind == DOMAINS:
            members += times(demand.amount, demand.want.members)
        else:
            tenants.add(demand.want.tenant)
    return members + len(tenants) > 1


cdef bint would_crowd(Search s, int32_t r, int bit, list demands, list amounts) except -1:
    """Whether so much of some demands is more of a gang's members than may use one vertex."""
    cdef Demand demand
    cdef Plan plan
    cdef dict members = {}  # by the gang's index in its group
    cdef set tenants = set()
    for demand, amount in zip(demands, amounts):
        if amount and demand.want.limited is not None:
            plan, count = demand.want.limited, times(amount, demand.want.members)
        elif amount and demand.want.tenant is not None and demand.want.tenant not in tenants:
            plan, count = demand.want.plan, 1
            tenants.add(demand.want.tenant)
        else:
            continue
        members[plan.part] = count = members.get(plan.part, 0) + count
        if count + members_present(s, r, bit) > most_members_in(plan, s.rows[r].type):
            return True
    return False


cdef list costs_of(list demands):
    """For each type that several demands need, how much of it one of each does."""
    cdef dict costs = {}
    cdef Demand demand
    cdef Need need
    for i, demand in enumerate(demands):
        for need in demand.want.summary.needs[:demand.want.summary.need_count]:
            costs.setdefault(need.type, [0] * len(demands))[i] = need.units
    return [cost for cost in costs.values() if len(cost) - cost.count(0) > 1]


cdef int list_places(Distribution d, int32_t parent, uint64_t reaching) except -1:
    """Put each place under a row in its class. `reaching` has a bit for each demand to try."""
    cdef ExactSearch x = d.search
    cdef Search s = x.search
    cdef int32_t r, edge = s.rows[parent].first
    cdef uint64_t rest = reaching, going_deeper = 0, entering
    cdef bint is_place
    cdef Want want
    while rest:
        if goes_deeper(s, (<Demand>d.demands[lowest(rest)]).want, parent):
            going_deeper |= bit_at(lowest(rest))
        rest &= rest - 1
    while edge != NONE:
        spend(x, 1 + popcount(reaching))
        r = child_through(s, edge) if x.takes_links or not s.rows[edge].flags & LINK else NONE
        edge, rest, entering, is_place = s.rows[edge].next, 0 if r == NONE else reaching, 0, False
        while rest:
            want = (<Demand>d.demands[lowest(rest)]).want
            if enters(x, want, r, going_deeper >> lowest(rest) & 1):
                entering |= bit_at(lowest(rest))
                is_place = is_place or stops_at(x, want, r)
            rest &= rest - 1
        if not entering:
            pass
        elif s.rows[r].flags & PACKED and x.naming[s.rows[r].type] == NAMED_CHOOSILY:
            add_each_leaf(d, r, entering)
        elif s.rows[r].flags & (PACKED | POOL) or is_open(s, r) or may_have_room(s, r):
            is_place = is_place or x.limited_types and s.rows[r].type in x.limited_types
            if is_place or s.policy.whole_nodes and s.rows[r].flags & NODE:
                add_place(d, pick_of(s.graph, r, s.rows[r].present), likeness_of(x, r), entering)
            else:
                list_places(d, r, entering)
    return 0


cdef inline bint may_have_room(Search s, int32_t r) noexcept:
    """Whether a vertex that is not open may still take a fraction."""
    return s.has_fractions and s.rows[r].first == NONE and is_device(s.graph, r)


cdef int add_each_leaf(Distribution d, int32_t r, uint64_t reaching) except -1:
    """Make a place of each vertex of a PACKED row, since they may differ in what they can take."""
    cdef ExactSearch x = d.search
    cdef uint64_t leaf, likeness, rest = x.search.rows[r].present
    while rest:
        leaf = bit_at(lowest(rest))
        rest ^= leaf
        likeness = mixed(likeness_of(x, r), likeness_of_vertices(x, r, leaf))
        add_place(d, pick_of(x.search.graph, r, leaf), likeness, reaching)
    return 0


cdef inline bint goes_deeper(Search s, Want want, int32_t r) noexcept:
    """Whether a Want may be met further down than a row's children, or for a slot, at them."""
    if want.kind == VERTICES:
        return looks_deeper(s, want.goal, r)
    return want.kind != SLOTS or may_have_hosts_below(want.goal, &s.rows[r])


cdef inline bint enters(ExactSearch x, Want want, int32_t r, bint is_going_deeper) except -1:
    """Whether something of a Want may be met at or under a row, if the row is open."""
    cdef Search s = x.search
    cdef const Row* row = &s.rows[r]
    cdef bint may
    if want.kind == VERTICES and row.type == want.goal.type:
        may = want.goal.width == 0 or not row.flags & (PACKED | POOL)
        may = may and suitable_vertices(s, want.goal, r, row.present)
    elif want.kind == VERTICES:
        may = is_going_deeper and may_enter(want.goal, row)
    elif want.kind == SLOTS:
        may = is_going_deeper and may_host(want.goal, row)
    elif want.kind != DOMAINS:
        may = row.first != NONE
    elif want.type == ANY_NODE:
        may = row.tally_index != NONE and not row.flags & POOL
    elif want.type == NONE:
        may = lies_within(s.graph, want.row, r)
    else:
        may = row.tally_index != NONE and units_at(s.graph, r, want.type, TOTAL) > 0
    if not (may and may_give(s, &want.summary, r, s.measure)):
        return False
    return want.plan is None or not row.flags & NODE or is_allowed_in(x, want.plan, r)


cdef int add_place(Distribution d, Pick place, uint64_t likeness, uint64_t reaching) except -1:
    """Put some alike vertices of one row in their class."""
    cdef ExactSearch x = d.search
    cdef int64_t count = pieces_of_place(x, &place)
    if not count:
        return 0
    spend(x, 6)
    key = mixed(likeness, reaching)
    cdef Places places = d.classes_by_likeness.get(key)
    if places is None:
        spend(x, 40)
        shares = shares_of(x, &place, likeness, d.demands, reaching, d.level)
        if (places := d.classes.get(shares)) is None:
            places = Places.__new__(Places)
            places.shares = shares
        if shares:
            d.classes[shares] = places
        d.classes_by_likeness[key] = places
    places.count = plus(places.count, count)
    return append(&places.picks, place)


cdef inline int64_t pieces_of_place(ExactSearch x, const Pick* place) except -1:
    """How many vertices or units of a place can each take a share."""
    cdef int flags = x.search.rows[place.row].flags
    if flags & POOL or flags & PACKED and x.naming[place.type] != NAMED_CHOOSILY:
        return pieces_in(x.search, place.row)
    return 1


cdef bint hand_out(Distribution d, list classes, list chosen, list wanted) except -1:
    """Write down a fit: give the places the shares that were chosen for their classes."""
    cdef Search s = d.search.search
    cdef Places places
    cdef int64_t count, pieces, left
    cdef const Pick* place = NULL
    counts = iter(chosen)
    for places in classes:
        # The best comes last.
        order = list(range(places.picks.used))
        if s.policy.scoring == BY_RANK_SCORE:
            scored = sorted([(mean_score(s, places.picks.at[<int32_t>i].row), -i) for i in order])
            order = [-i for _, i in scored]
        elif s.policy.order == LOW_ID:
            order.reverse()
        left = 0
        for share in places.shares:
            count = next(counts)
            while count:
                if not left:
                    place = &places.picks.at[<int32_t>order.pop()]
                    left = pieces_of_place(d.search, place)
                pieces = min(count, left)
                if not give(d, place, pieces, share, wanted):
                    return False
                count, left = count - pieces, left - pieces
    return True


cdef double mean_score(Search s, int32_t r) noexcept:
    """The caller's score for the rank that a row is in, or else the mean for the nodes under it."""
    cdef int32_t nodes = 0, node = enclosing(s.graph, r, RANKED)
    cdef double total = 0
    if node != NONE:
        return s.scores[node]
    node = next_node(s.graph, r, r)
    while node != NONE:
        nodes, total = nodes + 1, total + mean_score(s, node)
        node = next_node(s.graph, node, r)
    return total / max(nodes, 1)


cdef bint give(
    Distribution d, const Pick* place, int64_t pieces, tuple share, list wanted
) except -1:
    """Have some pieces of a place each take a share, or as much of that as is still `wanted`."""
    cdef int32_t r = place.row
    cdef ExactSearch x = d.search
    cdef Demand demand
    cdef list given = []
    for i, demand in enumerate(d.demands):
        if amount := min(share[i] * pieces, wanted[i]):
            wanted[i] -= amount
            given.append(new_demand(demand.want, amount, deal(demand.owners, amount)))
    if not x.search.rows[r].flags & (PACKED | POOL):
        return settle(x, r, tuple(given), (), d.level)
    for demand in given:
        for owner, amount in demand.owners:
            pieces = divided_up(amount, worth_of_piece(x.search, demand.want, r))
            note_taking(x, owner, pieces, demand.want.goal, r, place.bits, flags=0)
    return True
