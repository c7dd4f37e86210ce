# Charges: what each running job of a line counts for in its account.
#
# They are worked out from what the jobs hold. Each walk begins by charging again the jobs whose
# revision has changed, so a release, a repair or a rollback needs no word to the queue.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class Charge:
    """What a job holds of its account's quota, or is to hold."""

    cdef Entry entry
    cdef AccountRecord account
    cdef Amounts amounts
    cdef double start, end
    cdef int32_t job  # its index, if it is running
    cdef double size  # the largest part of the graph's units that it has of any type

    # As a candidate to be ended, in one Choice
    cdef bint is_kin  # it is of the same account as the job that it would make way for
    cdef double work

    def __hash__(self):
        return self.entry._serial

    def __lt__(self, Charge other):
        """Whether it should be ended before another."""
        if self.is_kin != other.is_kin:
            return other.is_kin
        if self.entry.priority is not other.entry.priority:
            if self.entry.priority != other.entry.priority:
                return self.entry.priority < other.entry.priority
        if self.work != other.work:
            return self.work < other.work
        return self.entry._serial < other.entry._serial


cdef int charge_jobs(LineState line) except -1:
    """Bring a line's Quotas up to date with its graph."""
    cdef State g = line.graph
    cdef Quotas q = line.quotas
    cdef int32_t j
    cdef int k
    for k in range(q.keys):
        q.key_types[k] = g.type_ids.get(q.key_names[k][0], NONE)
    q.keys_of_sets = {}
    if q.is_torn:
        forget_charges(q)
    if q.relabellings != g.relabellings and popcount(q.plain_keys) < q.keys:
        for j in range(len(q.charges)):
            q.revisions[j] = 0
    q.relabellings = g.relabellings
    for j in range(len(g.job_ids)):
        if j >= len(q.charges) or q.revisions[j] != g.job_table[j].revision:
            charge_job(line, j)
    return 0


cdef int forget_charges(Quotas q) except -1:
    cdef AccountRecord account
    q.used, q.lasting = new_usage_table(q, None, 0), new_usage_table(q, None, 0)
    q.charges, q.by_end, q.unpreemptible = [], [], new_usage_table(q, None, 0)
    q.unpreemptible.is_unlent = True
    for account in q.accounts:
        account.running, account.is_surveyed = {}, False
    q.is_torn = False
    return 0


cdef Charge charge_job(LineState line, int32_t j):
    """Charge the job at an index in place of whichever was there. None if it is not the line's."""
    cdef State g = line.graph
    cdef Quotas q = line.quotas
    cdef Charge charge = None
    grow_zeroed(&q.revisions, &q.revision_capacity, j + 1, sizeof(q.revisions[0]))
    while len(q.charges) <= j:
        q.revisions[len(q.charges)] = 0
        q.charges.append(None)
    cdef Entry entry = line.started.get(g.job_ids[j]) if g.job_table[j].state == RUNNING else None
    if entry is not None and entry.standing.job_serial == g.job_table[j].serial:
        charge = new_charge(line, entry, j)
    q.is_torn = True
    if q.charges[j] is not None:
        count_charge(q, q.charges[j], -1)
    q.charges[j], q.revisions[j] = charge, g.job_table[j].revision
    if charge is not None:
        count_charge(q, charge, 1)
    q.is_torn = False
    return charge


cdef Charge new_charge(LineState line, Entry entry, int32_t j):
    """For a job or a pin, by what it holds."""
    cdef State g = line.graph
    cdef Selection held = holds_of(g, j)
    cdef Charge charge = Charge.__new__(Charge)
    charge.entry, charge.account, charge.job = entry, entry.account_record, j
    charge.start, charge.end = g.job_table[j].start, g.job_table[j].end
    charge.amounts = amounts_of(g, line.quotas, &held.picks)
    charge.size = largest_part(g, &held.picks) if line.preempts else 0
    return charge


cdef int count_charge(Quotas q, Charge charge, int sign) except -1:
    cdef Py_ssize_t i = charges_ended_by(q.by_end, charge.end)
    charge.account.is_surveyed = False
    add_use(q, q.used, charge.account, charge.amounts, sign)
    if not charge.entry.may_borrow:
        add_use(q, q.unpreemptible, charge.account, charge.amounts, sign)
    if charge.end == INFINITY:
        add_use(q, q.lasting, charge.account, charge.amounts, sign)
    elif sign > 0:
        q.by_end.insert(i, charge)
    else:
        while q.by_end[i - 1] is not charge:
            i -= 1
        del q.by_end[i - 1]
    if sign > 0:
        charge.account.running[charge.job] = charge
    else:
        del charge.account.running[charge.job]
    return 0


cdef Py_ssize_t charges_ended_by(list charges, double time) except -1:
    """How many of some charges, which are in the order of their ends, end by a time."""
    cdef Py_ssize_t middle, low = 0, high = len(charges)
    while low < high:
        middle = (low + high) // 2
        if (<Charge>charges[middle]).end <= time:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double parts_of_pick(State g, const Pick* pick) noexcept:
    return pick.fraction or <double>picked_units(g, pick) * <int>ONE_DEVICE


cdef double largest_part(State g, const Picks* picks) except -1:
    cdef dict by_type = {}
    cdef double largest = 0
    cdef Pick pick
    for pick in picks.at[:picks.used]:
        by_type[pick.type] = by_type.get(pick.type, 0) + parts_of_pick(g, &pick)
    for type, parts in by_type.items():
        largest = max(largest, <double>parts / max(1, units_at(g, WORLD, type, TOTAL)))
    return largest


cdef Amounts amounts_of(State g, Quotas q, const Picks* picks):
    """What some picks count for under each key, as `Allocation.amount` would count them."""
    cdef Amounts amounts = new_amounts(q)
    cdef Selection named, pools = pools_of_devices(g, picks) if q.keys else None
    cdef uint64_t keys, above, own, rest
    cdef Pick pick
    if pools is not None:
        named = with_devices_of_pools(g, picks, pools)
        picks = &named.picks
    for pick in picks.at[:picks.used]:
        if not (keys := keys_of_type(q, pick.type)) or not pick.bits:
            continue
        above = keys_above(g, q, pick.row) if keys & ~q.plain_keys else keys
        rest = pick.bits if g.rows[pick.row].flags & VARIED else 0
        if not rest:
            own = keys_at(g, q, pick.row, 0)
            add_to_keys(amounts, keys & (above | own), parts_of_pick(g, &pick))
        while rest:
            pick.bits, rest = bit_at(lowest(rest)), rest & (rest - 1)
            own = keys_at(g, q, pick.row, lowest(pick.bits))
            add_to_keys(amounts, keys & (above | own), parts_of_pick(g, &pick))
    return amounts


cdef inline void add_to_keys(Amounts amounts, uint64_t keys, double parts) noexcept:
    while keys:
        amounts.at[lowest(keys)] += parts
        keys &= keys - 1


cdef inline uint64_t keys_of_type(Quotas q, int type) noexcept:
    cdef uint64_t keys = 0
    cdef int k
    for k in range(q.keys):
        keys |= bit_at(k) if q.key_types[k] == type else 0
    return keys


cdef uint64_t keys_at(State g, Quotas q, int32_t r, int bit) except? 0:
    """The keys, of any type, that have no property or whose property one vertex has."""
    cdef int32_t property_set = property_set_of(g, r, bit)
    cdef uint64_t keys = q.plain_keys
    cdef int k
    if not property_set:
        return keys
    if (known := q.keys_of_sets.get(property_set)) is not None:
        return known
    for k in range(q.keys):
        if not keys & bit_at(k) and has_property(properties_of(g, r, bit), q.key_names[k][1]):
            keys |= bit_at(k)
    q.keys_of_sets[property_set] = keys
    return keys


cdef uint64_t keys_above(State g, Quotas q, int32_t r) except? 0:
    """As `keys_at`, for any of a row's ancestors."""
    cdef uint64_t keys = q.plain_keys
    while (r := g.rows[r].parent) != WORLD:
        keys |= keys_at(g, q, r, 0)
    return keys


cdef Spare without_keys(State g, Quotas q, Spare wider, uint64_t keys):
    """What is left of some subtrees without the vertices that count under some keys.

    Those that are down count for nothing, as a job that takes their node is not given them.
    """
    cdef Spare left = wider.without_keys.get(keys)
    cdef Selection subtrees = new_selection()
    cdef Pick pick
    if left is None:
        for pick in wider.subtrees.picks.at[:wider.subtrees.picks.used]:
            add_without_keys(g, q, pick, keys, keys_above(g, q, pick.row), &subtrees.picks)
        left = wider.without_keys[keys] = new_spare(g, subtrees)
    return left


cdef bint add_without_keys(
    State g, Quotas q, Pick pick, uint64_t keys, uint64_t above, Picks* left
) except -1:
    """Add what is left of some vertices' subtrees. Returns whether that is all of them."""
    cdef uint64_t own_keys = keys & keys_of_type(q, pick.type), given = pick.bits
    cdef uint64_t rest = given & up_vertices(g, &g.rows[pick.row]) if own_keys else 0
    cdef int32_t before = left.used, r = g.rows[pick.row].first
    cdef bint is_whole = True
    while rest:
        if own_keys & (above | keys_at(g, q, pick.row, lowest(rest))):
            pick.bits &= ~bit_at(lowest(rest))
        rest &= rest - 1
    if r != NONE:
        if not pick.bits and is_device(g, pick.row):  # its pools count as the device
            return False
        above |= keys_at(g, q, pick.row, 0)
    while r != NONE:
        if g.rows[r].present and not g.rows[r].flags & LINK:
            is_whole &= add_without_keys(g, q, pick_of(g, r, g.rows[r].present), keys, above, left)
        r = g.rows[r].next
    if is_whole and pick.bits:
        left.used = before
        append(left, pick)
    return is_whole and pick.bits == given
