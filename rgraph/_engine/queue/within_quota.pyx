# Planning one job within its account's quota.
#
# What a job will be charged depends on where it goes. So it is kept off the vertices of each key
# for which its account has too little room: it is planned as a *narrowed* class, which has searches
# and refusals of its own. The fit that it is about to take is measured all the same.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


cdef class OverQuota(Exception):
    """The fit that a job was about to take is more than its account has room for."""

    cdef Amounts amounts
    cdef double start


@cython.final
@cython.internal
cdef class WideningInQuota(Widening):
    cdef Widening in_window
    cdef Walk walk
    cdef Entry entry

    cdef bint fits(self) except -1:
        return self.in_window.fits() and is_fit_within_quota(self.walk, self.entry)


cdef inline Amounts amounts_of_fit(Walk w):
    return amounts_of(w.graph, w.quotas, &w.search.picks)


cdef inline bint is_fit_within_quota(Walk w, Entry entry) except -1:
    return has_quota(w, entry, amounts_of_fit(w), w.search.window.start)


cdef Plan fit_within_quota(Walk w, Entry entry, Plan plan):
    """The plan of the fit that was just found, with its ranges as wide as the quota lets them be.

    Raises OverQuota if even the least is too much.
    """
    cdef Search s = w.search
    cdef double start = s.window.start
    cdef Plan least
    if plan.ranged and not is_fit_within_quota(w, entry):
        s.takes_least = True
        least = fit_at(w, plan_for(w.graph, entry.request), start, entry.limit)
        s.takes_least = False
        plan = least or fit_at(w, plan, start, entry.limit)
    if not is_fit_within_quota(w, entry):
        refusal = OverQuota()
        refusal.amounts, refusal.start = amounts_of_fit(w), start
        raise refusal
    if not has_range_of_members(plan):
        return plan
    cdef WideningInQuota widening = WideningInQuota.__new__(WideningInQuota)
    widening.in_window = widening_in_window(s, entry.request, w.policy)
    widening.search, widening.plans = s, widening.in_window.plans
    widening.walk, widening.entry = w, entry
    widen(widening)
    return widening.plans[0]


cdef bint note_wants(Quotas q, JobClass job_class, Amounts amounts) except -1:
    """Expect a class to want as much of a type in any flavor. Returns whether that is news."""
    cdef bint is_news = False
    cdef int k, other
    for k in range(q.keys):
        for other in range(q.keys):
            if q.key_types[other] == q.key_types[k] and amounts.at[k] > job_class.wants.at[other]:
                job_class.wants.at[other], is_news = amounts.at[k], True
    return is_news


cdef inline JobClass class_within(Walk w, JobClass job_class, const double* room):
    """A class, narrowed if need be to what some room allows; None if it could then never fit."""
    if is_hopeless(w, job_class) or job_class.verdict == NOT_ASKED and is_impossible(w, job_class):
        return None
    if job_class.wanted_in != w.line.walks:
        job_class.wants, job_class.wanted_in = new_amounts(w.quotas), w.line.walks
        note_wants(w.quotas, job_class, job_class.usual)
    cdef uint64_t keys = keys_beyond(w.quotas, job_class.wants, room)
    if not keys:
        return job_class
    cdef JobClass narrow = job_class.last_narrowed
    if narrow is None or narrow.barred_keys != keys:
        narrow = job_class.last_narrowed = narrowed_class(job_class, keys)
    if is_hopeless(w, narrow) or narrow.verdict == NOT_ASKED and is_impossible(w, narrow):
        return None
    return narrow


cdef JobClass narrowed_class(JobClass wide, uint64_t keys):
    cdef JobClass narrow = wide.narrowed.get(keys)
    if narrow is None:
        narrow = wide.narrowed[keys] = new_class(wide.key, wide.query, wide.policy)
        narrow.wide, narrow.barred_keys = wide, keys
    return narrow


cdef inline AccountRecord with_rooms(Walk w, AccountRecord leaf):
    """A leaf, with its figures for the present usage and claims."""
    if leaf.version != w.quotas.version:
        work_out_rooms(w, leaf)
    return leaf


cdef int work_out_rooms(Walk w, AccountRecord leaf) except -1:
    """A job is within *reach* if it is guaranteed, or waits only for jobs of its tree to end."""
    cdef UsageTable now = w.tables[0], at_last = w.tables[len(w.tables) - 1]
    cdef double unused, in_time
    cdef int k
    for k in range(w.quotas.keys):
        unused = min(unused_guarantee(now, leaf, k), unused_guarantee(at_last, leaf, k))
        in_time = min(quota_room(now, leaf, k, shares_root=False), quota_room(at_last, leaf, k))
        leaf.room.at[k], leaf.unused.at[k] = quota_room(now, leaf, k), unused
        leaf.reach.at[k] = max(max(unused, in_time), leaf.room.at[k])
    leaf.version = w.quotas.version
    return 0


cdef JobClass class_at(Walk w, Entry entry, double start):
    """A job's class, narrowed to the quota that it would have from a time; or None."""
    cdef double room[MAX_KEYS]
    find_quota(w, entry.account_record, start, end_after(w.graph, start, entry.limit), room)
    return class_within(w, entry.own_class, room)


cdef bint may_start_within_quota(Walk w, Entry entry) except -1:
    """False if it takes no search to see that a job lacks the quota or the room to start now."""
    cdef JobClass job_class = class_at(w, entry, w.graph.clock)
    return job_class is not None and not cannot_start(w, job_class, entry.limit)


cdef double first_with_quota(Walk w, Entry entry, double earliest, bint was_promised) except -2:
    """The first start at which a job has quota, or INFINITY. It is narrowed for that."""
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef Amounts hoped_for = leaf.idle_room if was_promised else leaf.reach
    cdef JobClass job_class
    while earliest != INFINITY:
        if (job_class := class_at(w, entry, earliest)) is not None:
            entry.job_class = job_class
            break
        if (job_class := class_within(w, entry.own_class, hoped_for.at)) is None:
            return INFINITY
        earliest = next_quota(w, leaf, job_class.usual, earliest)
    return earliest


cdef double plan_within_quota(Walk w, Entry entry, double earliest) except -2:
    """As `plan_entry`. It is NEVER if the job's account holds it back."""
    cdef State g = w.graph
    cdef bint was_promised = entry.standing.promise != NEVER
    cdef OverQuota refusal
    cdef Savepoint before
    cdef double start
    drop_claim(w, entry)
    if was_promised and not has_quota_for_promise(w, entry):
        withdraw(w, entry)
        note_more_room(w)
    while (start := first_with_quota(w, entry, earliest, was_promised)) != INFINITY:
        if entry.standing.promise != NEVER and start > max(entry.standing.promise, g.clock):
            break
        before, w.turn = savepoint(g), entry
        try:
            return plan_entry(w, entry, start)
        except OverQuota as error:
            refusal = error
            undo_refused(w, &before)
        finally:
            w.turn = None
        if not note_wants(w.quotas, entry.own_class, refusal.amounts):
            earliest = next_claim_end(w, refusal.start)
    if entry.standing.promise > g.clock:
        return entry.standing.promise
    if entry.standing.promise != NEVER:
        withdraw(w, entry)
        note_more_room(w)
    return NEVER


cdef bint has_quota_for_promise(Walk w, Entry entry) except -1:
    cdef int32_t j = job_of(w.graph, entry)
    if j == NONE:
        return True
    cdef Charge claim = new_charge(w.line, entry, j)
    return has_quota(w, entry, claim.amounts, max(claim.start, w.graph.clock))


cdef bint start_within_quota(Walk w, Entry entry) except -1:
    """As `start_now`."""
    cdef Savepoint before = savepoint(w.graph)
    cdef JobClass job_class
    while (job_class := class_at(w, entry, w.graph.clock)) is not None:
        if cannot_start(w, job_class, entry.limit):
            break
        entry.job_class, w.turn = job_class, entry
        try:
            if start_now(w, entry):
                return True
            probe_shortest(w, entry)
            break
        except OverQuota as refusal:
            undo_refused(w, &before)
            if not note_wants(w.quotas, entry.own_class, (<OverQuota>refusal).amounts):
                break
        finally:
            w.turn = None
    return False


cdef int undo_refused(Walk w, const Savepoint* before) except -1:
    cdef Availability profile
    roll_back(w.graph, before)
    for profile in w.line.availabilities:
        profile.walk = 0
    return 0


cdef tuple quota_shortfall(Walk w, Entry entry):
    """The account that holds a job back, a key, how much the job needs, the room and the idle room.

    None if it is not for want of quota that the job waits.
    """
    cdef Quotas q = w.quotas
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef JobClass job_class = class_within(w, entry.own_class, leaf.room.at)
    if is_hopeless(w, entry.own_class):
        return None
    cdef Amounts amounts = least_amounts_now(w, entry.own_class, entry.limit)
    cdef bint has_room = amounts is not None
    amounts = amounts if has_room else entry.own_class.usual
    cdef uint64_t lacked = keys_beyond(q, amounts, leaf.room.at)
    if not lacked:
        return None
    note_wants(q, entry.own_class, amounts)
    if (job_class := class_within(w, entry.own_class, leaf.room.at)) is not None:
        if not has_room or least_amounts_now(w, job_class, entry.limit) is not None:
            return None
    cdef int k = lowest(lacked)
    cdef bint is_ever_enough = class_within(w, entry.own_class, leaf.idle_room.at) is not None
    if not is_ever_enough:
        k = lowest(keys_beyond(q, amounts, leaf.idle_room.at) or lacked)
    limited = account_at_its_limit(w.tables[0], leaf, k).name
    most = None if is_ever_enough else leaf.idle_room.at[k]
    return limited, q.key_names[k], amounts.at[k], max(0, leaf.room.at[k]), most


cdef Amounts least_amounts_now(Walk w, JobClass job_class, double limit):
    """What the least fit that a class has now would count for, or None if it has none."""
    cdef Plan plan = prepare_search(w, job_class)
    w.search.takes_least = True
    plan = fit_at(w, plan, w.graph.clock, limit)
    w.search.takes_least = False
    return None if plan is None else amounts_of_fit(w)


cdef Entry claimant_before(Walk w, Entry entry):
    """The job for which the last pass set aside the quota that one would need; or None."""
    cdef Charge claim
    for claim in w.line.claims if class_at(w, entry, w.graph.clock) is not None else ():
        if claim.entry is not entry and claim.entry.standing.is_waiting:
            if claim.start >= w.graph.clock:
                add_claim(w, claim)
            else:
                claim_pin(w, claim.entry)
            if class_at(w, entry, w.graph.clock) is None:
                return claim.entry
    return None
