# Claims: the quota that a walk sets aside for jobs that have yet to start.
#
# Only running jobs are charged, but a promise is empty if others take the quota that it needs. So a
# walk keeps a table of usage for now, for the start of each claim, and for EVENTUALLY, when every
# job with a limit has ended. Usage rises only at those times, so they are all that need checking.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

cdef double EVENTUALLY = DBL_MAX


cdef int forget_claims(Walk w) except -1:
    cdef Quotas q = w.quotas
    now = new_usage_table(q, q.used, w.graph.clock)
    w.tables, w.claims, w.named = [now, new_usage_table(q, q.lasting, EVENTUALLY)], {}, set()
    w.booked = new_usage_table(q, q.used, w.graph.clock)
    w.unpreemptible = new_usage_table(q, q.unpreemptible, w.graph.clock)
    q.version += 1
    return 0


cdef int claim_pin(Walk w, Entry entry) except -1:
    """Set aside what a job's pin would count for. One that is late counts from now."""
    cdef int32_t j = job_of(w.graph, entry)
    if j == NONE or not w.quotas.keys:
        return 0
    cdef Charge claim = new_charge(w.line, entry, j)
    claim.start = max(claim.start, w.graph.clock)
    claim.end = end_after(w.graph, claim.start, entry.limit)
    return add_claim(w, claim)


cdef int claim_eventually(Walk w, Entry entry, Amounts amounts) except -1:
    """Set some quota aside against the jobs that have no limit."""
    cdef Charge claim = Charge.__new__(Charge)
    claim.entry, claim.account, claim.amounts = entry, entry.account_record, amounts
    claim.start, claim.end = EVENTUALLY, INFINITY
    return add_claim(w, claim)


cdef int add_claim(Walk w, Charge claim) except -1:
    cdef Py_ssize_t i = table_before(w, claim.start)
    drop_claim(w, claim.entry)
    if (<UsageTable>w.tables[i]).time != claim.start:
        w.tables.insert(i + 1, usage_at(w, claim.start))
    w.claims[claim.entry] = claim
    return count_in_tables(w, claim, 1)


cdef inline int drop_claim(Walk w, Entry entry) except -1:
    claim = w.claims.pop(entry, None) if w.claims else None
    return 0 if claim is None else count_in_tables(w, claim, -1)


cdef int count_in_tables(Walk w, Charge charge, int sign) except -1:
    cdef UsageTable table
    for table in w.tables:
        if charge.start <= table.time < charge.end:
            add_use(w.quotas, table, charge.account, charge.amounts, sign)
    add_use(w.quotas, w.booked, charge.account, charge.amounts, sign)
    if not charge.entry.may_borrow:
        add_use(w.quotas, w.unpreemptible, charge.account, charge.amounts, sign)
    w.quotas.version += 1
    return 0


cdef inline Py_ssize_t table_before(Walk w, double time) except -1:
    """The index of the last table that is for a time or before it."""
    cdef Py_ssize_t i = 0
    while i + 1 < len(w.tables) and (<UsageTable>w.tables[i + 1]).time <= time:
        i += 1
    return i


cdef inline Py_ssize_t charges_gone_from(Walk w, UsageTable table) except -1:
    """How many of Quotas.by_end a table leaves out. Jobs that have overrun still count now."""
    return 0 if table.time == w.graph.clock else charges_ended_by(w.quotas.by_end, table.time)


cdef UsageTable usage_at(Walk w, double time):
    """The table for a time from now, which is not to be changed."""
    cdef Quotas q = w.quotas
    cdef UsageTable earlier = w.tables[table_before(w, time)]
    cdef Charge charge
    cdef Py_ssize_t i
    if earlier.time == time:
        return earlier
    cdef UsageTable table = new_usage_table(q, earlier, time)
    for i in range(charges_gone_from(w, earlier), charges_gone_from(w, table)):
        charge = <Charge>q.by_end[i]
        add_use(q, table, charge.account, charge.amounts, -1)
    for charge in w.claims.values():
        if charge.start <= earlier.time < charge.end <= time:
            add_use(q, table, charge.account, charge.amounts, -1)
    return table


cdef int find_quota(Walk w, Entry entry, double start, double* room) except -1:
    """Work out the room that a job's account has for each key, from a time until it would end."""
    cdef double end = end_after(w.graph, start, entry.limit)
    cdef UsageTable table
    cdef int k
    fill_quota_rooms(w.quotas, usage_at(w, start), entry.account_record, room)
    for table in w.tables:
        for k in range(w.quotas.keys if start < table.time < end else 0):
            room[k] = min(room[k], quota_room(table, entry.account_record, k))
    limit_room(w, entry, w.unpreemptible, room, room)
    return 0


cdef inline void limit_room(
    Walk w, Entry entry, UsageTable unpreemptible, const double* room, double* limited
) noexcept:
    """Work out how much of its account's room a job may use."""
    cdef int k
    for k in range(w.quotas.keys):
        limited[k] = room[k]
        if not entry.may_borrow:
            limited[k] = min(room[k], unlent_room(unpreemptible, entry.account_record, k))


cdef bint has_quota(Walk w, Entry entry, Amounts amounts, double start) except -1:
    """Whether a job's account has room for some amounts, from a time until the job would end."""
    cdef double room[MAX_KEYS]
    find_quota(w, entry, start, room)
    return not keys_beyond(w.quotas, amounts, room)


cdef bint is_fit_beyond_claim(Walk w, Entry entry) except -1:
    """Whether a pin that moved to the fit just found would need quota that is not kept for it."""
    cdef Charge claim = w.claims.get(entry) if w.claims else None
    return claim is not None and keys_beyond(w.quotas, amounts_of_fit(w), claim.amounts.at) != 0


cdef bint borrows_without_leave(Walk w, Entry entry, Amounts amounts) noexcept:
    """Whether some amounts are too much for a job that may not borrow, whoever is preempted."""
    cdef double room[MAX_KEYS]
    limit_room(w, entry, w.unpreemptible, entry.account_record.idle_room.at, room)
    return not entry.may_borrow and keys_beyond(w.quotas, amounts, room)


cdef double next_claim_end(Walk w, double after) except -1:
    cdef double first = INFINITY
    cdef Charge claim
    for claim in w.claims.values():
        if claim.end > after:
            first = min(first, claim.end)
    return first


cdef double next_quota(Walk w, AccountRecord leaf, Amounts amounts, double after) except -1:
    """The next time at which an account may have the room that it lacks, or INFINITY."""
    cdef Quotas q = w.quotas
    cdef UsageTable table = new_usage_table(q, usage_at(w, after), after)
    cdef double latest = next_claim_end(w, after)
    cdef Charge charge
    cdef Py_ssize_t i
    if not keys_lacked(q, table, leaf, amounts):  # so a later claim is in the way
        return latest
    for i in range(charges_gone_from(w, table), len(q.by_end)):
        charge = <Charge>q.by_end[i]
        if charge.end >= latest:
            break
        if charge.account.root is leaf.root:
            add_use(q, table, charge.account, charge.amounts, -1)
            if not keys_lacked(q, table, leaf, amounts):
                return charge.end if charge.end > w.graph.clock else soon(w.graph)
    return latest
