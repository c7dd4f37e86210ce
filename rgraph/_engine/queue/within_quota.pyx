# Planning one job within its account's quota.
#
# What a job will be charged depends on where it goes. So it is kept off the vertices of each key
# for which its account has too little room: it is planned as a *narrowed* class, which has searches
# and refusals of its own. To start, it is kept off only what has been seen to be too much. For what
# lies ahead, it is judged by its *usual* fit, on the idle graph. Either way, the fit that it is
# about to take is measured.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t


@cython.final
@cython.internal
cdef class OverQuota(Exception):
    """The fit that a job was about to take is more than its account has room for."""

    cdef Amounts amounts
    cdef double start


@cython.final
@cython.internal
cdef class QuotaCheck:
    """A `with` block in which a job's fits are measured. One that is too much undoes the block."""

    cdef Walk walk
    cdef Entry entry
    cdef Savepoint before
    cdef OverQuota refusal  # that ended the block; or None

    def __enter__(self):
        self.before, self.walk.turn = savepoint(self.walk.graph), self.entry

    def __exit__(self, type, error, traceback):
        self.walk.turn = None
        if type is OverQuota:
            self.refusal = error
            undo_refused(self.walk, &self.before)
        return type is OverQuota


cdef inline QuotaCheck quota_check(Walk w, Entry entry):
    cdef QuotaCheck check = QuotaCheck.__new__(QuotaCheck)
    check.walk, check.entry = w, entry
    return check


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


cdef inline JobClass class_within(
    Walk w, JobClass job_class, double limit, const double* room, bint as_usual
):
    """A class, narrowed if need be to what some room allows; None if it could then never fit."""
    cdef JobClass narrow
    cdef double* wants
    cdef double wanted
    cdef uint64_t keys
    cdef int k
    while not is_hopeless(w, job_class):
        if job_class.verdict == NOT_ASKED and is_impossible(w, job_class):
            break
        if job_class.wanted_in != w.line.walks:
            forget_wants(w, job_class)
        wants = job_class.wants.at if as_usual else wants_now(w, job_class, limit)
        keys = 0
        for k in range(w.quotas.keys):
            wanted = max(wants[k], job_class.usual.at[k]) if as_usual else wants[k]
            if wanted and wanted > room[k]:
                keys |= bit_at(k)
        if not keys:
            return job_class
        if not keys & ~job_class.barred_keys:  # its fit comes with them all the same
            break
        narrow, keys = job_class.last_narrowed, keys | job_class.barred_keys
        if narrow is None or narrow.barred_keys != keys:
            narrow = job_class.last_narrowed = narrowed_class(job_class.wide or job_class, keys)
        job_class = narrow
    return None


cdef inline JobClass class_for(Walk w, Entry entry, const double* room, bint as_usual):
    """As `class_within`, for as much of its account's room as one job may use."""
    cdef double limited[MAX_KEYS]
    limit_room(w, entry, w.unpreemptible, room, limited)
    return class_within(w, entry.own_class, entry.limit, limited, as_usual)


cdef JobClass class_without_straying(Walk w, Entry entry, JobClass job_class):
    """A class, kept off the flavors that its usual fit doesn't use and that lack room for it.

    A flavor has room only if that is both within the account's guarantee and free now.
    """
    cdef Quotas q = w.quotas
    cdef AccountRecord leaf = entry.account_record
    cdef double left[MAX_KEYS]
    cdef double room
    cdef int k, other
    for k in range(q.keys):
        left[k], room = INFINITY, min(leaf.unused.at[k], leaf.room.at[k])
        for other in range(0 if job_class.usual.at[k] else q.keys):
            if q.key_types[other] == q.key_types[k] and job_class.usual.at[other] > room:
                left[k] = 0
    return class_within(w, job_class, entry.limit, left, as_usual=True)


cdef JobClass class_on_other_flavors(Walk w, Entry entry, JobClass job_class):
    """A class, kept off the flavors of its usual fit and within its guarantee; or None."""
    cdef uint64_t flavors = keys_in(w.quotas, job_class.usual) & ~w.quotas.plain_keys
    cdef double left[MAX_KEYS]
    cdef int k
    if not flavors:
        return None
    limit_room(w, entry, w.unpreemptible, entry.account_record.unused.at, left)
    for k in range(w.quotas.keys):
        if flavors & bit_at(k):
            left[k] = 0
    return class_within(w, job_class, entry.limit, left, as_usual=True)


cdef JobClass narrowed_class(JobClass wide, uint64_t keys):
    cdef JobClass narrow = wide.narrowed.get(keys)
    if narrow is None:
        narrow = wide.narrowed[keys] = new_class(wide.key, wide.query, wide.policy)
        narrow.wide, narrow.barred_keys = wide, keys
    return narrow


cdef inline int plan_as(Walk w, Entry entry, JobClass job_class) except -1:
    """Set the class in which a job is planned. Its pin is moved in that, so a journal has it."""
    if entry.job_class is not job_class:
        log_entry(w.line, entry)
        entry.job_class = job_class
    return 0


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


cdef JobClass class_at(Walk w, Entry entry, double start, bint as_usual):
    """A job's class, narrowed to the quota that it would have from a time; or None."""
    cdef double room[MAX_KEYS]
    find_quota(w, entry, start, room)
    return class_within(w, entry.own_class, entry.limit, room, as_usual)


cdef inline JobClass class_now(Walk w, Entry entry):
    return class_at(w, entry, w.graph.clock, as_usual=False)


cdef bint may_start_within_quota(Walk w, Entry entry) except -1:
    """False if it takes no search to see that a job lacks the quota or the room to start now."""
    cdef JobClass job_class = class_now(w, entry)
    return job_class is not None and not cannot_start(w, job_class, entry.limit)


cdef double first_with_quota(Walk w, Entry entry, double earliest, bint was_promised) except -2:
    """The first start at which a job has quota, or INFINITY. It is narrowed for that."""
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef Amounts amounts, hoped_for = leaf.idle_room if was_promised else leaf.reach
    cdef JobClass job_class
    cdef int k
    while earliest != INFINITY:
        if (job_class := class_at(w, entry, earliest, as_usual=True)) is not None:
            plan_as(w, entry, job_class)
            break
        if (job_class := class_for(w, entry, hoped_for.at, as_usual=True)) is None:
            return INFINITY
        amounts = new_amounts(w.quotas)
        for k in range(w.quotas.keys):
            if job_class.usual.at[k]:
                amounts.at[k] = max(job_class.usual.at[k], job_class.wants.at[k])
        earliest = next_quota(w, leaf, amounts, earliest)
    return earliest


cdef double plan_within_quota(Walk w, Entry entry, double earliest) except -2:
    """As `plan_entry`. It is NEVER if the job's account holds it back."""
    cdef State g = w.graph
    cdef bint was_promised = entry.standing.promise != NEVER
    cdef QuotaCheck check
    cdef double start
    drop_claim(w, entry)
    if was_promised and check_promise(w, entry):
        return g.clock
    while not (earliest == g.clock and start_unusually(w, entry)):
        start = first_with_quota(w, entry, earliest, was_promised)
        if start == INFINITY or NEVER < entry.standing.promise < start:
            break
        with (check := quota_check(w, entry)):
            return plan_entry(w, entry, start)
        if not note_wants(w.quotas, entry.job_class, check.refusal.amounts):
            earliest = next_claim_end(w, check.refusal.start)
        if check.refusal.start == g.clock:
            note_wants_now(w, entry.job_class, entry.limit, check.refusal.amounts)
    return entry.standing.promise if entry.standing.is_waiting else g.clock


cdef bint start_unusually(Walk w, Entry entry) except -1:
    """Start a job if its fit now is within quota, though its usual one is not."""
    if class_now(w, entry) is class_at(w, entry, w.graph.clock, as_usual=True):
        return False
    if entry.standing.promise == NEVER:
        return start_within_quota(w, entry)
    cdef Savepoint before = savepoint(w.graph)
    withdraw(w, entry)
    if start_within_quota(w, entry):
        note_more_room(w)
        return True
    undo_refused(w, &before)
    return False


cdef bint check_promise(Walk w, Entry entry) except -1:
    """Withdraw a promise that is due or lacks quota. Returns whether the job has started."""
    cdef State g = w.graph
    cdef int32_t j = job_of(g, entry)
    cdef Selection held = None if j == NONE else holds_of(g, j)
    cdef double due = max(entry.standing.promise, g.clock)
    cdef bint is_covered = held is not None
    is_covered = is_covered and has_quota(w, entry, amounts_of(g, w.quotas, &held.picks), due)
    if is_covered and due > g.clock and not is_hopeless(w, entry.own_class):
        return False
    withdraw(w, entry)
    note_more_room(w)
    if not is_covered or start_within_quota(w, entry) or is_hopeless(w, entry.own_class):
        return not entry.standing.is_waiting
    plan_as(w, entry, entry.own_class)
    with quota_check(w, entry):
        return return_to_pin(w, entry, held, due)
    return False


cdef bint start_within_quota(Walk w, Entry entry) except -1:
    """As `start_now`."""
    cdef JobClass job_class
    cdef QuotaCheck check
    if w.graph.job_indexes.get(entry.job, NONE) != NONE:
        return False
    while (job_class := class_now(w, entry)) is not None:
        if cannot_start(w, job_class, entry.limit):
            break
        plan_as(w, entry, job_class)
        with (check := quota_check(w, entry)):
            return start_or_probe(w, entry)
        if not note_wants_now(w, job_class, entry.limit, check.refusal.amounts):
            break
    return False


cdef int undo_refused(Walk w, const Savepoint* before) except -1:
    cdef Availability profile
    roll_back(w.graph, before)
    for profile in w.line.availabilities:
        profile.walk = 0
    return 0


cdef tuple quota_shortfall(Walk w, Entry entry):
    """The account that holds a job back, a key, how much the job needs, the room and the idle room.

    Last is whether the room is so little because the job may not borrow. It is None if it is not
    for want of quota that the job waits.
    """
    cdef Quotas q = w.quotas
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef JobClass job_class = entry.own_class
    cdef Amounts amounts, refused = None
    cdef double room[MAX_KEYS]
    cdef double idle_room[MAX_KEYS]
    limit_room(w, entry, w.unpreemptible, leaf.room.at, room)
    limit_room(w, entry, None, leaf.idle_room.at, idle_room)
    if is_hopeless(w, job_class) or is_impossible(w, job_class):
        return None
    forget_wants(w, job_class)
    while (amounts := least_amounts_now(w, job_class, entry.limit)) is not None:
        if not keys_beyond(q, amounts, room):
            return None
        refused = refused or amounts
        note_wants_now(w, job_class, entry.limit, amounts)
        job_class = class_within(w, entry.own_class, entry.limit, room, as_usual=False)
        if job_class is None:
            break
    if refused is None:
        if class_within(w, entry.own_class, entry.limit, room, as_usual=True) is not None:
            return None
    amounts = refused or entry.own_class.usual
    cdef uint64_t lacked = keys_beyond(q, amounts, room)
    cdef uint64_t never = keys_beyond(q, amounts, idle_room)
    if not lacked:
        return None
    if class_within(w, entry.own_class, entry.limit, idle_room, as_usual=True) is not None:
        never = 0
    cdef int k = lowest(never or lacked)
    is_unlent = idle_room[k] < leaf.idle_room.at[k] if never else room[k] < leaf.room.at[k]
    limited = leaf if is_unlent else account_at_its_limit(w.tables[0], leaf, k)
    most = idle_room[k] if never else None
    return limited.name, q.key_names[k], amounts.at[k], max(0, room[k]), most, is_unlent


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
    cdef JobClass job_class
    cdef Amounts amounts = least_amounts_now(w, entry.own_class, entry.limit)
    if amounts is None:
        return None
    if not has_quota(w, entry, amounts, w.graph.clock):
        job_class = class_at(w, entry, w.graph.clock, as_usual=True)
        amounts = None if job_class is None else least_amounts_now(w, job_class, entry.limit)
    for claim in () if amounts is None else w.line.claims:
        if claim.entry is not entry and claim.entry.standing.is_waiting:
            if claim.start >= w.graph.clock:
                add_claim(w, claim)
            else:
                claim_pin(w, claim.entry)
            if not has_quota(w, entry, amounts, w.graph.clock):
                return claim.entry
    return None
