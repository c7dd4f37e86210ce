# The largest shares that one place could take of some demands.
#
# If a place can take a share, it can take any smaller one. So only those that no other exceeds are
# listed. They are found by asking `settle`, whose answers are remembered by the place's likeness.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t


@cython.final
@cython.internal
cdef class ShareSearch:
    """The state of one search for the largest shares of a vertex."""

    cdef ExactSearch search
    cdef int32_t row
    cdef int bit
    cdef int level
    cdef list demands
    cdef list limits  # by demand, the most that could be of use
    cdef list order  # the demands that have a limit, by their indexes, the highest limit last
    cdef list trial  # the share that is being tried
    cdef list found
    cdef list supplies  # if a trial fits whenever it adds up, what it must add up to; else None


cdef tuple shares_of(
    ExactSearch x, const Pick* place, uint64_t likeness, list demands, uint64_t reaching, int level
):
    """The largest shares for a vertex, or for one piece of a row of leaves or a pool.

    `reaching` has a bit for each demand that gets as far as the row.
    """
    cdef Demand demand
    cdef list limits = [0] * len(demands), supplies = None
    cdef int32_t i, r = place.row
    for i, demand in enumerate(demands):
        if reaching >> i & 1:
            limits[i] = most_at(x.search, demand, r)
    if x.search.rows[r].flags & PACKED and x.naming[place.type] == NAMED_CHOOSILY:
        supplies = supplies_of_leaf(x.search, place, demands, limits)
    if x.search.rows[r].flags & (PACKED | POOL) and supplies is None:
        zeros = (0,) * len(demands)
        return tuple([
            (*zeros[:i], limits[i], *zeros[i + 1:]) for i in range(len(demands)) if limits[i]
        ])
    key = likeness, tuple(limits), tuple([demand.want.number for demand in demands])
    cdef tuple shares = x.shares.get(key)
    if shares is not None:
        return shares
    cdef ShareSearch t = ShareSearch.__new__(ShareSearch)
    t.search, t.row, t.level, t.demands, t.limits, t.found = x, r, level, demands, limits, []
    t.bit = lowest(place.bits)
    t.order = sorted([i for i in range(len(limits)) if limits[i]], key=limits.__getitem__)
    t.trial, t.supplies = limits.copy(), supplies or plain_supplies(t)
    if t.order and trial_fits(t):
        t.found.append(tuple(limits))
    elif t.order:
        t.trial = [0] * len(limits)
        vary_demand(t, 0, limits[t.order[-1]])
    shares = x.shares[key] = largest_of(x, t.found)
    return shares


cdef list supplies_of_leaf(Search s, const Pick* leaf, list demands, list limits):
    """Lower the limits to what one vertex of a PACKED row can take of each demand.

    If it can take a fraction, it returns `plain_supplies` for the vertex, and else None.
    """
    cdef int32_t rooms[64]
    cdef const Goal* goal
    cdef int32_t room = 0
    cdef list costs = []
    cdef bint is_shared = False
    for i in range(len(demands)):
        goal = (<Demand>demands[i]).want.goal
        if not limits[i]:
            continue
        if goal.fraction and find_rooms_for(s, goal, leaf.row, rooms) & leaf.bits:
            room = max(0, rooms[lowest(leaf.bits)])
            limits[i] = min(limits[i], room // goal.fraction)
            is_shared |= limits[i] > 0
        elif goal.fraction or not usable_vertices(s, leaf.row) & leaf.bits:
            limits[i] = 0
        elif not suitable_vertices(s, goal, leaf.row, leaf.bits):
            limits[i] = 0
        costs.append((i, goal.fraction or ONE_DEVICE))
    return [(room, costs)] if is_shared else None


cdef int64_t most_at(Search s, Demand demand, int32_t r) except -1:
    """An upper limit on how much of a demand a vertex, or one piece of a row, could take."""
    cdef Want want = demand.want
    cdef int64_t uses, most = demand.amount
    cdef Need need
    if want.kind == VERTICES and s.rows[r].type == want.goal.type:
        uses = 1 if mode_at(s, want.goal, r) in (HELD, ENTIRE) else want.sharers
        if want.goal.fraction:
            uses = min(uses, ONE_DEVICE // want.goal.fraction) if is_device(s.graph, r) else 0
            if not uses:
                return 0
        most = min(most, times(worth_of_piece(s, want, r), uses))
    if s.rows[r].tally_index != NONE and not s.follows_links:
        for need in want.summary.needs[:want.summary.need_count]:
            most = min(most, units_at(s.graph, r, need.type, s.measure) // need.units)
    return most


cdef int64_t vary_demand(ShareSearch t, int position, int64_t last_limit) except -1:
    """Try each amount of one demand, and for each those of the demands after it in `order`.

    The trial has none of those yet, and fits. The last demand is not varied, but gets the most that
    fits, which is known not to be over `last_limit`. Returns that for the trial as it was given.
    """
    cdef int i = t.order[position]
    cdef int64_t amount, most, first_most
    if position + 1 == len(t.order):
        t.trial[i] = most = most_that_fits(t, i, last_limit)
        t.found.append(tuple(t.trial))
        t.trial[i] = 0
        return most
    most = first_most = vary_demand(t, position + 1, last_limit)
    for amount in range(1, <int64_t>t.limits[i] + 1):
        t.trial[i] = amount
        if not trial_fits(t):
            break
        most = vary_demand(t, position + 1, most)
    t.trial[i] = 0
    return first_most


cdef int64_t most_that_fits(ShareSearch t, int i, int64_t limit) except -1:
    """The most of one demand that fits beside the rest of the trial. It is often the limit."""
    cdef int64_t fits = 0, too_much = limit + 1, amount = limit, step = 1
    while too_much - fits > 1:
        t.trial[i] = amount
        if trial_fits(t):
            fits = amount
        else:
            too_much = amount
        amount = max(too_much - step, fits + (too_much - fits) // 2)
        step = times(step, 2)
    return fits


cdef bint trial_fits(ShareSearch t) except -1:
    cdef ExactSearch x = t.search
    cdef uint64_t question = likeness_of(x, t.row)
    cdef Demand demand
    cdef list given = []
    if x.limited_types and would_crowd(x.search, t.row, t.bit, t.demands, t.trial):
        return False
    if t.supplies is not None:
        return is_supplied(t)
    spend(x, 10 + 5 * len(t.demands))
    for demand, amount in zip(t.demands, t.trial):
        if amount:
            question = mixed(mixed(question, demand.want.number), amount)
            given.append(new_demand(demand.want, amount))
    if has_too_little(x.search, t.row, given):
        return False
    if (verdict := x.verdicts.get(question)) is None:
        verdict = x.verdicts[question] = settle(x, t.row, tuple(given), (), t.level)
    return verdict


cdef list plain_supplies(ShareSearch t):
    """For each type that the demands hold, its usable units and how many one of each demand takes.

    That says all about a vertex of leaves, such as a socket, if the demands are for single units of
    those, in slots or not. It is None for any other.
    """
    cdef Search s = t.search.search
    cdef dict costs = {}, units = {}
    cdef Want want
    cdef Need need
    cdef int32_t child = s.rows[t.row].first
    if s.rows[t.row].flags & GROUPS or not s.rows[t.row].flags & (NODE | INNER):
        return None
    for i in t.order:
        want = (<Demand>t.demands[i]).want
        if want.tenant is not None or not is_of_single_units(t.search, want, t.row):
            return None
        for need in want.summary.needs[:want.summary.need_count]:
            costs.setdefault(need.type, []).append((i, need.units))
    while child != NONE:
        if is_searched(s, child) and (type := s.rows[child].type) in costs:
            units[type] = units.get(type, 0) + pieces_in(s, child)
        child = s.rows[child].next
    return [(units.get(type, 0), cost) for type, cost in costs.items()]


cdef bint is_of_single_units(ExactSearch x, Want want, int32_t r) except -1:
    """Whether a Want takes only single units from a row's children, and its needs list them all."""
    cdef const Goal* slot = want.goal
    cdef int i
    if want.kind == VERTICES:
        return is_single_units(x.search.graph, want.goal) and not stops_at(x, want, r)
    if want.kind != SLOTS or slot.width >= MAX_NEEDS:
        return False
    for i in range(slot.width):
        if not is_single_units(x.search.graph, &slot.children[i]):
            return False
    return stops_at(x, want, r)


cdef bint is_supplied(ShareSearch t) except -1:
    cdef int64_t left, amount, each
    cdef Py_ssize_t i
    spend(t.search, 2 + len(t.supplies) * len(t.order))
    for left, costs in t.supplies:
        for i, each in costs:
            amount = t.trial[i]
            left -= times(amount, each)
            if left < 0:
                return False
    return True


cdef tuple largest_of(ExactSearch x, list shares):
    """Those of some shares that no other is at least as large as in every demand, in order."""
    cdef list largest = []
    cdef tuple share, other
    for share in sorted(shares, reverse=True):
        spend(x, 5 + 2 * len(largest))
        for other in reversed(largest):
            if is_within(share, other):
                break
        else:
            if any(share):
                largest.append(share)
    return tuple(largest)


cdef inline bint is_within(tuple share, tuple other) except -1:
    cdef Py_ssize_t i
    for i in range(len(share)):
        if <int64_t>share[i] > <int64_t>other[i]:
            return False
    return True
