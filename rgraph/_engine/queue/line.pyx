# A queue's state: its jobs in the order of service, and the starts that it has promised them.
#
# A promise is of a time. Its *pin* is a reservation in the graph, which shows one way to keep it. A
# promise may go without one for as long as counting proves that it can be kept, and nobody looks.
#
# Every change to a job's place or promise is in the graph's undo log, so a rollback covers the
# queue too. All else here is remembered only to save searches, and is forgotten in a rollback.

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memmove


cdef enum Verdict:
    # Whether a class's request would fit if the graph had no jobs.
    NOT_ASKED, POSSIBLE, IMPOSSIBLE, UNDECIDED


cdef struct Refusal:
    # The time limits for which something has been found not to work.
    int64_t stamp  # it is forgotten once this is out of date
    double shortest  # 0 if none works, and INFINITY if no limit has been refused
    bint unlimited  # having no limit was refused


@cython.final
@cython.internal
cdef class JobClass:
    """The waiting jobs that differ only in their time limits, and what has been learnt of them."""

    cdef object key  # in Line.classes
    cdef Query query  # with no limit
    cdef object policy  # as `plain_policy` gives it
    cdef list entries  # in the order of service
    cdef double shortest  # no entry has a shorter limit
    cdef bint has_shortest  # and one has just that
    cdef int64_t probed_in, endless_in  # the latest walks in which it was probed, and had no start
    cdef str error  # why the matcher won't search for it; or None

    # A class is narrowed to keep off what an account has no quota for; see within_quota.pyx.
    cdef dict narrowed  # by their barred keys
    cdef JobClass last_narrowed
    cdef JobClass wide  # the one that this was narrowed from; or None
    cdef uint64_t barred_keys
    cdef Amounts wants, first_wants  # as learnt in the walk `wanted_in`, and before; see wants.pyx
    cdef PresentWants present_wants  # the first of a chain; or None
    cdef int64_t wanted_in

    # These hold for one era of the line.
    cdef int64_t era, schema
    cdef Goal least  # only its needs are set: what any fit holds
    cdef int counted_type  # if it asks just for a number of any vertices of a type; else NONE
    cdef Verdict verdict
    cdef Amounts usual  # what its least fit on the idle graph counts for, once there is a verdict
    cdef Spare allowed  # what its barred keys leave; None if it has none
    cdef Refusal shut_out  # by maintenance windows, for good

    # And these for one epoch.
    cdef Refusal no_room, no_time  # to start now, and at any time


cdef struct Standing:
    # The part of an Entry that changes and is no object.
    bint is_waiting
    double promise  # its promised start, or NEVER
    int64_t job_serial  # of its pin, or once it has started, of its job; 0 if it has had none
    int64_t pinned_in  # the era in which its pin was made
    int32_t pinned_holds  # how many that had
    int64_t checked_at  # Line.readings when it was found to have no start before that pin; or 0
    int64_t ranked_in  # Line.passes when its rank last changed


@cython.final
cdef class Entry:
    """A job that was submitted to a Queue. `Queue.entry` gives one, and `order` is given them."""

    cdef readonly object job
    """Its id."""
    cdef readonly Query request
    """What it asks for, as a Request, a Gang or a Group."""
    cdef readonly object priority
    """Its priority, as last set."""
    cdef readonly double submitted
    """The graph's `now` when it was submitted."""
    cdef readonly object account
    """The name of the account that it is charged to, or None if the queue has none."""
    cdef readonly bint preemptible
    """Whether it may be named to make way for another job."""
    cdef readonly object data
    """A read-only copy of the data that it was submitted with, or None."""
    cdef readonly int64_t _serial  # rises with each submission
    cdef JobClass own_class
    cdef JobClass job_class  # as which it was last planned: its own, perhaps narrowed
    cdef AccountRecord account_record  # None if its line has no Quotas
    cdef bint may_borrow  # false if its line preempts, and it is not preemptible
    cdef bint was_victim  # it was requeued while named to end; see fair_victims.pyx
    cdef tuple victims  # the Entries that are to end for it; or None
    cdef tuple immunity  # what it has gained by preempting, or None; see fair_victims.pyx
    cdef double limit  # INFINITY for none
    cdef object rank  # the highest goes first: its priority, or else minus its place
    cdef object last_rank  # the one before; None if it had none
    cdef Standing standing
    cdef int64_t walked_in  # the latest walk in which it has had its turn
    cdef int64_t started_in  # the Walk.serial of the walk that started it
    cdef int64_t preempts_from  # the pass before which it may be denied a search for victims
    cdef Py_ssize_t starts_seen  # how many jobs the pass had started when its victims were checked
    cdef int failures  # how many such searches in a row have found none
    cdef bint is_reported  # the caller has been told of its class's error

    def __cinit__(self, key):
        if key is not ENGINE_ONLY:
            raise TypeError("entries come from a queue: see Queue.entry")

    @property
    def _policy(self):
        return self.job_class.policy

    def __lt__(self, other):
        return is_ahead(self, <Entry>other) if isinstance(other, Entry) else NotImplemented

    def __hash__(self):
        return self._serial

    def __repr__(self):
        return f"<Entry for job {self.job!r}, submitted at {self.submitted:g}>"


@cython.internal
cdef class LineState:
    cdef State graph
    cdef double depth
    cdef double places  # how many jobs a pass plans for
    cdef bint has_one_promise  # which is always that of the first job that can't start
    cdef bint backfills  # jobs behind that one may start all the same
    cdef bint is_ranked_by_caller  # and not by priority
    cdef Quotas quotas  # None unless it has accounts, or preempts
    cdef bint preempts
    cdef list fair_rules  # FairRules, in the order in which they are tried
    cdef dict preempting  # the Entries that have victims, by id
    cdef dict waiting, started  # Entries by id; one in `started` may have ended
    cdef list order, promised  # all that wait, and those with a promise; in the order of service
    cdef dict classes  # those that have entries
    cdef int64_t submissions, passes, walks

    # What the last pass left
    cdef public list untold
    """The Allocations that passes have made, until the caller has them."""
    cdef list endless  # the first Entry of each class that waits for a job with no limit
    cdef list claims  # see quota_claims.pyx
    cdef bint lacked_effort  # to look for victims for every job
    cdef Entry stopped_at  # nothing behind this could start; or None

    # An era lasts while the cluster, its windows and the expiration stay as they are. An epoch
    # lasts while no job may have more room than it had.
    cdef int64_t era, epoch
    cdef Supply supply
    cdef int64_t schema, extensions, changes  # the graph's, and the supply's, when last seen
    cdef double clock, expires_at
    cdef Policy policy
    cdef bint had_bookings  # other than its own pins
    cdef bint is_settled  # no promise could move up, were the graph to stay as it is
    cdef bint is_reordered  # since the last pass, a job may have come ahead of a promised one
    cdef bint may_lack_pins
    cdef bint may_have_unreported
    cdef JobClass searched  # the class of the latest search
    cdef list availabilities  # see availability.pyx
    cdef list spares  # see spare.pyx
    cdef Spare everything  # the whole graph; None until it is asked for

    # Where the graph has changed; see regions.pyx
    cdef int64_t seen, readings, lost_at
    cdef dict changed_at


cdef JobClass new_class(key, Query query, policy):
    cdef JobClass job_class = JobClass.__new__(JobClass)
    job_class.key, job_class.query, job_class.policy = key, query, policy
    job_class.entries, job_class.narrowed = [], {}
    return job_class


cdef inline bint outranks(rank, int64_t serial, other_rank, int64_t other_serial) except -1:
    return serial < other_serial if rank is other_rank or rank == other_rank else rank > other_rank


cdef inline bint is_ahead(Entry entry, Entry other) except -1:
    return outranks(entry.rank, entry._serial, other.rank, other._serial)


cdef bint was_ahead(LineState line, Entry entry, Entry other) except -1:
    """Whether one job was ahead of another at the last pass. The other must have been waiting."""
    rank = entry.last_rank if entry.standing.ranked_in == line.passes else entry.rank
    other_rank = other.last_rank if other.standing.ranked_in == line.passes else other.rank
    if rank is None or other_rank is None:
        return other_rank is None
    return outranks(rank, entry._serial, other_rank, other._serial)


cdef Py_ssize_t count_ahead(list entries, Entry entry) except -1:
    """How many of some entries, which are in the order of service, are ahead of one."""
    cdef Py_ssize_t middle, low = 0, high = len(entries)
    if not high or entries[0] is entry:
        return 0
    if is_ahead(<Entry>entries[high - 1], entry):
        return high
    while low < high:
        middle = (low + high) // 2
        if is_ahead(<Entry>entries[middle], entry):
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t first_behind(list entries, Entry entry) except -1:
    """The index of the first of some entries that is behind one, or else their number."""
    cdef Py_ssize_t i = count_ahead(entries, entry)
    return i + (i < len(entries) and entries[i] is entry)


cdef int list_entry(LineState line, Entry entry) except -1:
    cdef JobClass job_class = entry.own_class
    cdef AccountRecord account = entry.account_record
    line.waiting[entry.job], entry.standing.is_waiting = entry, True
    if account is not None:
        list_in_account(account, entry)
    line.order.insert(count_ahead(line.order, entry), entry)
    if not job_class.entries:
        line.classes[job_class.key], job_class.shortest = job_class, INFINITY
    job_class.entries.insert(count_ahead(job_class.entries, entry), entry)
    if entry.limit <= job_class.shortest:
        job_class.shortest, job_class.has_shortest = entry.limit, True
    return 0


cdef int unlist_entry(LineState line, Entry entry) except -1:
    cdef JobClass job_class = entry.own_class
    cdef AccountRecord account = entry.account_record
    entry.standing.is_waiting = False
    if account is not None:
        unlist_from_account(account, entry)
    del line.waiting[entry.job]
    del line.order[count_ahead(line.order, entry)]
    del job_class.entries[count_ahead(job_class.entries, entry)]
    if not job_class.entries:
        del line.classes[job_class.key]
    job_class.has_shortest &= entry.limit != job_class.shortest
    return 0


cdef inline Brief brief_of(Entry entry) noexcept:
    return Brief(job_class=<PyObject*>entry.own_class, limit=entry.limit)


cdef int list_in_account(AccountRecord leaf, Entry entry) except -1:
    cdef Py_ssize_t i = count_ahead(leaf.entries, entry), used = len(leaf.entries)
    grow(&leaf.briefs, &leaf.brief_capacity, used + 1, sizeof(Brief))
    leaf.entries.insert(i, entry)
    memmove(&leaf.briefs[i + 1], &leaf.briefs[i], (used - i) * sizeof(Brief))
    leaf.briefs[i] = brief_of(entry)
    return 0


cdef int unlist_from_account(AccountRecord leaf, Entry entry) except -1:
    cdef Py_ssize_t i = count_ahead(leaf.entries, entry)
    del leaf.entries[i]
    memmove(&leaf.briefs[i], &leaf.briefs[i + 1], (len(leaf.entries) - i) * sizeof(Brief))
    return 0


cdef int sort_account(AccountRecord leaf) except -1:
    cdef Py_ssize_t i
    leaf.entries.sort()
    for i in range(len(leaf.entries)):
        leaf.briefs[i] = brief_of(leaf.entries[i])
    return 0


cdef int record_promise(LineState line, Entry entry, double start) except -1:
    """Set when a job is promised to start, or with NEVER that it is not."""
    if entry.standing.promise == NEVER and start != NEVER:
        line.promised.insert(count_ahead(line.promised, entry), entry)
    elif entry.standing.promise != NEVER and start == NEVER:
        del line.promised[count_ahead(line.promised, entry)]
    entry.standing.promise = start
    return 0


cdef int rerank(LineState line, Entry entry, rank) except -1:
    """Give a job another rank. The lists that it is in are for the caller to put in order."""
    if entry.standing.ranked_in != line.passes:
        entry.last_rank, entry.standing.ranked_in = entry.rank, line.passes
    entry.rank = rank
    line.is_reordered, line.is_settled = True, False
    return 0


cdef int sort_line(LineState line) except -1:
    cdef JobClass job_class
    line.order.sort()
    line.promised.sort()
    for job_class in line.classes.values():
        job_class.entries.sort()
    for account in () if line.quotas is None else line.quotas.accounts:
        sort_account(account)
    return 0


cdef double shortest_limit(JobClass job_class) except -1:
    cdef Entry entry
    if not job_class.has_shortest:
        job_class.shortest, job_class.has_shortest = INFINITY, True
        for entry in job_class.entries:
            job_class.shortest = min(job_class.shortest, entry.limit)
    return job_class.shortest


cdef inline int32_t job_of(State g, Entry entry) except -2:
    """The index of an entry's pin, or of the job that it has become; NONE if that is gone."""
    cdef int32_t j = g.job_indexes.get(entry.job, NONE) if entry.standing.job_serial else NONE
    return j if j != NONE and g.job_table[j].serial == entry.standing.job_serial else NONE


cdef inline bint is_refused(State g, const Refusal* refusal, int64_t stamp, double limit) noexcept:
    """Whether a limit is known not to work, since it or a shorter one didn't.

    If the graph expires, a job with no limit may be the shortest of all.
    """
    if refusal.stamp != stamp:
        return False
    if limit != INFINITY or refusal.shortest == 0:
        return limit >= refusal.shortest
    return refusal.unlimited or refusal.shortest != INFINITY and g.expires_at == INFINITY


cdef inline void refuse(Refusal* refusal, int64_t stamp, double limit) noexcept:
    if refusal.stamp != stamp:
        refusal[0] = Refusal(stamp=stamp, shortest=INFINITY, unlimited=False)
    refusal.shortest = min(refusal.shortest, limit)
    refusal.unlimited |= limit == INFINITY
