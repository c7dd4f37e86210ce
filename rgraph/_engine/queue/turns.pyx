# Whose turn is next in a walk.
#
# With no accounts that is the next job in the line. Otherwise each account offers its first job
# that is worth a turn, and a heap has the offers: first those within a guarantee, then by the
# lowest share at each level of the tree, and then in the line's order. A start only ever moves
# offers back, so each is brought up to date when it comes to the top.
#
# To backfill a line with no accounts, it is the classes that offer jobs, and only those that may
# have room. So the length of the line costs nothing.

from libc.math cimport INFINITY

from heapq import heapify as _heapify
from heapq import heappop as _heappop
from heapq import heapreplace as _heapreplace


cdef int begin_turns(Walk w) except -1:
    """Go to the head of the line."""
    cdef AccountRecord leaf
    cdef Entry entry
    w.position, w.places, w.endless, w.is_backfilling = 0, 0, [], False
    if w.quotas is None:
        return 0
    forget_claims(w)
    for entry in w.line.preempting.values():
        claim_for_preemptor(w, entry)
    for entry in () if w.line.has_one_promise else w.line.promised:
        claim_pin(w, entry)
    for leaf in w.quotas.leaves.values():
        leaf.cursor, leaf.has_promises = 0, False
    for entry in w.line.promised:
        entry.account_record.has_promises = True
    return list_offers(w)


cdef int begin_backfill(Walk w, Entry head) except -1:
    """From now on, give turns only to the jobs behind one that may start at once."""
    cdef JobClass job_class
    cdef Entry entry
    w.is_backfilling = True
    if w.quotas is not None:
        return list_offers(w)
    w.offers = []
    for job_class in w.line.classes.values():
        if (entry := next_hopeful(w, job_class, head)) is not None:
            w.offers.append(entry)
    if len(w.offers) > 1:
        _heapify(w.offers)
    return 0


cdef int list_offers(Walk w) except -1:
    cdef AccountRecord leaf
    cdef Entry entry
    w.offers = []
    for leaf in w.quotas.leaves.values():
        if (entry := next_offer(w, leaf)) is not None:
            w.offers.append(offer_of(w, entry))
    _heapify(w.offers)
    return 0


cdef inline Entry next_turn(Walk w):
    """The job whose turn it is, until it starts or `end_turn` is called; None after the last."""
    if w.quotas is not None:
        return best_offer(w)
    if w.is_backfilling:
        return best_class_offer(w)
    return <Entry>w.line.order[w.position] if w.position < len(w.line.order) else None


cdef inline Entry best_class_offer(Walk w):
    cdef Entry entry
    while w.offers:
        entry = <Entry>w.offers[0]
        if entry.walked_in != w.line.walks:
            return entry
        if (entry := next_hopeful(w, entry.job_class, entry)) is None:
            _heappop(w.offers)
        else:
            _heapreplace(w.offers, entry)
    return None


cdef inline Entry next_hopeful(Walk w, JobClass job_class, Entry after):
    """The first job of a class, behind some other, that is not known to have no room; or None."""
    cdef State g = w.graph
    cdef Py_ssize_t i
    cdef Entry entry
    if cannot_start(w, job_class, job_class.shortest):
        if g.expires_at == INFINITY or cannot_start(w, job_class, INFINITY):
            return None
    for i in range(first_behind(job_class.entries, after), len(job_class.entries)):
        entry = <Entry>job_class.entries[i]
        if not is_refused(g, &job_class.no_room, w.line.epoch, entry.limit):
            if g.job_indexes.get(entry.job, NONE) == NONE:
                return entry
    return None


cdef Entry best_offer(Walk w):
    cdef tuple offer, first
    cdef Entry entry
    while w.offers:
        first = w.offers[0]
        if (entry := next_offer(w, (<Entry>first[len(first) - 1]).account_record)) is None:
            _heappop(w.offers)
        elif (offer := offer_of(w, entry)) == first:
            return entry
        else:
            _heapreplace(w.offers, offer)
    return None


cdef inline double take_turn(Walk w, Entry entry, double earliest) except -2:
    """Start a job or plan for it, as `book` does."""
    if w.quotas is None or not w.quotas.keys:
        return plan_entry(w, entry, earliest)
    if entry.standing.promise != NEVER:
        w.lifted, w.lifted_from = entry, entry.standing.promise
    cdef double start = plan_within_quota(w, entry, earliest)
    w.lifted = None
    return start


cdef inline int end_turn(Walk w, Entry entry, double start) except -1:
    """Go on from a job that still waits, and set aside the quota that it has a right to."""
    w.position += 1
    entry.walked_in = w.line.walks
    if w.quotas is None or entry.victims is not None:
        return 0
    if start not in (NEVER, INFINITY):
        return claim_pin(w, entry)
    cdef AccountRecord leaf = with_rooms(w, entry.account_record)
    cdef JobClass guaranteed = class_for(w, entry, leaf.unused.at, as_usual=True)
    if start == NEVER and guaranteed is not None:
        if class_at(w, entry, w.graph.clock, as_usual=True) is None:
            claim_eventually(w, entry, guaranteed.usual)
    return 0


cdef inline bint comes_after(Walk w, Entry other, Entry entry) except -1:
    """Whether another job has its turn after that of the one whose turn it is."""
    if w.quotas is None:
        return is_ahead(entry, other)
    return other is not entry and other.walked_in != w.line.walks


cdef Entry next_offer(Walk w, AccountRecord leaf):
    cdef Entry entry
    cdef Py_ssize_t i
    cdef Brief brief
    cdef bint is_worth_it
    if leaf.cursor >= len(leaf.entries):
        return None
    with_rooms(w, leaf)
    cdef bint reads_all = leaf.has_promises and not w.is_backfilling or any_may_preempt(w, leaf)
    for i in range(leaf.cursor, len(leaf.entries)):
        brief = leaf.briefs[i]
        is_worth_it = is_worth_a_turn(w, leaf, <JobClass>brief.job_class, brief.limit)
        if not (is_worth_it or reads_all):
            continue
        entry = <Entry>leaf.entries[i]
        if entry.walked_in == w.line.walks or entry.victims is not None:
            continue
        if is_worth_it and w.is_backfilling:
            is_worth_it = may_start_within_quota(w, entry)
        elif is_worth_it and not entry.may_borrow:
            is_worth_it = class_for(w, entry, leaf.reach.at, as_usual=False) is not None
        if is_worth_it or entry.standing.promise != NEVER or may_preempt(w, leaf, entry):
            leaf.cursor = i
            return entry
    leaf.cursor = len(leaf.entries)
    return None


cdef inline bint is_worth_a_turn(
    Walk w, AccountRecord leaf, JobClass job_class, double limit
) except -1:
    """False if it takes no search to see that a job would get neither a start nor a promise."""
    if not cannot_start(w, job_class, limit):
        narrow = class_within(w, job_class, limit, leaf.room.at, as_usual=False)
        if narrow is not None and not cannot_start(w, narrow, limit):
            return True
    if w.is_backfilling or class_within(w, job_class, limit, leaf.reach.at, as_usual=True) is None:
        return False
    if (job_class := class_within(w, job_class, limit, leaf.room.at, as_usual=True)) is None:
        return True
    if is_refused(w.graph, &job_class.shut_out, w.line.era, limit):
        return False
    if job_class.endless_in != w.line.walks:
        return True
    return not is_refused(w.graph, &job_class.no_time, w.line.epoch, limit)


cdef tuple offer_of(Walk w, Entry entry):
    """A job's key in the heap: a figure for each level below the root, and then its Entry.

    The figure is -1 from the level at which the job needn't borrow, and else the account's share.
    Claims count, so that promises are shared out as starts are.
    """
    cdef Quotas q = w.quotas
    cdef AccountRecord account = entry.account_record
    cdef list key = [-1.0] * q.depth
    cdef int level = q.depth
    while account.parent is not None and not is_guaranteed(w, entry, account):
        share = share_of(q, w.booked, account)
        while level >= account.depth:  # a leaf's stands for the levels that it lacks too
            level -= 1
            key[level] = share
        account = account.parent
    key.append(entry)
    return tuple(key)


cdef bint is_guaranteed(Walk w, Entry entry, AccountRecord account) except -1:
    """Whether an account needn't borrow for one of its jobs, beside all that it has claimed."""
    cdef double unused[MAX_KEYS]
    cdef Charge own = w.claims.get(entry) if entry.standing.promise != NEVER else None
    cdef int k
    for k in range(w.quotas.keys):
        unused[k] = account.total.at[k] - w.booked.at[account.first + k]
        unused[k] += 0 if own is None else own.amounts.at[k]
    return class_within(w, entry.own_class, entry.limit, unused, as_usual=True) is not None


cdef bint withdraw_from_borrowers(Walk w, Entry owner, double start) except -1:
    """Have a job that is guaranteed overtake the borrowers that may keep it from an earlier start.

    If it has no start, they are those with no limit, and only in its first pass.
    """
    cdef AccountRecord leaf = owner.account_record
    cdef bint has_withdrawn = False, has_start = NEVER < start < INFINITY
    cdef double end = start + owner.limit if has_start else INFINITY
    cdef Entry other
    if not has_start and owner.standing.ranked_in != w.line.passes:
        return False
    if leaf.parent is None or not is_guaranteed(w, owner, leaf):
        return False
    for other in w.line.promised[::-1]:
        if not has_start and other.limit != INFINITY:
            continue
        if other.standing.promise < end and comes_after(w, other, owner):
            if other.account_record.root is leaf.root:
                if keys_borrowed(w.quotas, w.booked, other.account_record):
                    withdraw(w, other)
                    has_withdrawn = True
    if has_withdrawn:
        note_more_room(w)
    return has_withdrawn
