# Line: the engine's half of a Queue. Each method is one call on the graph, so is done or not begun.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from rgraph._errors import ConflictError, FormatError, RGraphError, UnknownJobError

cdef object UNRANKED = -float("inf")


cdef class Line(LineState):
    """The jobs that wait for a graph, under one queue policy."""

    def __init__(
        self,
        Engine graph not None,
        str policy,
        double depth,
        bint is_ranked_by_caller,
        tuple quotas,
        bint preempts,
        tuple fair_rules not None,
    ):
        self.quotas = None if quotas is None else new_quotas(quotas[0], quotas[1])
        self.preempts, self.preempting, self.claims = preempts, {}, []
        self.fair_rules = [FINAL if rule == "final" else INITIAL for rule in fair_rules]
        self.graph, self.is_ranked_by_caller = graph, is_ranked_by_caller
        self.has_one_promise, self.backfills = policy != "conservative", policy == "easy"
        self.depth, self.places = depth, 1 if self.has_one_promise else depth
        self.waiting, self.started, self.classes, self.changed_at = {}, {}, {}, {}
        self.order, self.promised, self.untold, self.endless = [], [], [], []
        self.availabilities, self.spares, self.extensions = [], [], graph.extensions

    def add(self, job, Query request not None, priority, policy, data, account, bint preemptible):
        """Add a job. `policy` is from `check_policy`, and `account` is None or names a leaf."""
        cdef State g = self.graph
        cdef Entry entry = new_entry(
            self, job, request, priority, policy, data, account, preemptible
        )
        _guard = enter_call(g)
        if entry.job in self.waiting or g.job_indexes.get(entry.job, NONE) != NONE:
            raise ConflictError(f"job {quote(entry.job)} already exists")
        self.submissions += 1
        entry.submitted, entry._serial = g.clock, self.submissions
        join_line(self, entry)

    def requeue(self, job):
        """Release a job that runs from this line, and have it wait again in its old place."""
        cdef State g = self.graph
        cdef Entry old = self.entry(job)
        policy = old.own_class.policy
        cdef Entry entry = new_entry(
            self, job, old.request, old.priority, policy, old.data, old.account, old.preemptible
        )
        _guard = enter_call(g)
        cdef int32_t j = job_of(g, old)
        if j == NONE or g.job_table[j].state != RUNNING:
            raise UnknownJobError(f"job {quote(entry.job)} is not running")
        g.phase = CHANGING
        release_job(g, j, None)
        if old.standing.is_waiting:
            note_started_by_caller(self, old)
        entry.submitted, entry._serial = old.submitted, old._serial
        entry.was_victim = any([old in (<Entry>each).victims for each in self.preempting.values()])
        join_line(self, entry)

    def check_policy(self, policy):
        """A job's match policy, in the form that `add` takes."""
        policy = plain_policy(self.graph, policy)
        cdef Policy chosen
        if type(policy) is tuple:
            raise FormatError("policy: scores are for the ranks of one moment, so can't wait")
        if type(policy) is str:
            read_policy(policy, &chosen)
        return policy

    def cancel(self, job):
        """Take out a waiting job, with its promise."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef Entry entry = waiting_entry(self, id)
        if is_finalizer_running(self.graph):
            note_dismissal(self, entry)
        cancel_entry(self, entry)

    def set_priority(self, job, priority):
        """Give a waiting job another priority, which is an int or a float."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef Entry entry = waiting_entry(self, id)
        cdef double promise = entry.standing.promise
        log_entry(self, entry)
        entry.priority = priority
        if not self.is_ranked_by_caller and priority != entry.rank:
            record_promise(self, entry, NEVER)
            unlist_entry(self, entry)
            rerank(self, entry, priority)
            list_entry(self, entry)
            record_promise(self, entry, promise)

    def reorder(self, list entries not None):
        """Serve the waiting jobs in this order from now on."""
        cdef Entry entry
        cdef Py_ssize_t place
        _guard = enter_call(self.graph)
        if has_finalizer_ended_any(self.graph):  # while the caller was sorting them
            entries = [entry for entry in entries if entry.standing.is_waiting]
        if len(entries) != len(self.order) or not all([
            entry.standing.is_waiting for entry in entries
        ]):
            raise RGraphError("order: it must not change the queue")
        if entries == self.order and not (entries and (<Entry>entries[-1]).rank is UNRANKED):
            return
        self.graph.phase = CHANGING
        log_order(self)
        for place, entry in enumerate(entries):
            rerank(self, entry, -place)
        self.order = entries[:]
        sort_line(self)

    def run(self, bint is_watched):
        """Make a pass, and return the ids of the jobs that it started.

        If it is watched, it adds their Allocations to `untold`, and pins every promise.
        """
        while True:
            report_errors(self)
            try:
                return make_pass(self, is_watched)
            except FormatError as error:
                set_aside(self, error)

    def pin(self):
        """Pin every promise, after passes that were not watched."""
        _guard = enter_call(self.graph)
        cdef Walk w = new_walk(self)
        cdef Savepoint before = begin_transaction(self.graph)
        try:
            reconcile(w)
            pin_all(w)
        except BaseException as error:
            abandon(self.graph, &before, error)
        end_transaction(self.graph)

    def estimates(self, double depth):
        """When the first jobs that have a start should start, by their ids."""
        while True:
            try:
                return make_forecast(self, depth)
            except FormatError as error:
                set_aside(self, error)

    def lift(self, job):
        """Take a waiting job's pin out of the graph. Returns False if another job has its id."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef int32_t j = job_of(self.graph, waiting_entry(self, id))
        if j != NONE and self.graph.job_table[j].state == RESERVED:
            self.graph.phase = CHANGING
            close_job(self.graph, j)
        return self.graph.job_indexes.get(id, NONE) == NONE

    def barrier(self, job):
        """The id of the job that the last pass would not let one by, or None."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef Entry ahead = barrier_of(new_walk(self), waiting_entry(self, id))
        return None if ahead is None else ahead.job

    def shortfall(self, job):
        """What `quota_shortfall` says of a waiting job. None if the line has no accounts."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef Entry entry = waiting_entry(self, id)
        if self.quotas is None:
            return None
        cdef Walk w = new_walk(self)
        forget_claims(w)
        return quota_shortfall(w, entry)

    def preemptions(self):
        """By the id of each preemptor, those of its victims that still run, if there are any."""
        cdef Entry entry, victim
        cdef dict named = {}
        _guard = enter_call(self.graph)
        for entry in sorted(self.preempting.values()):
            ids = [victim.job for victim in entry.victims if job_of(self.graph, victim) != NONE]
            if ids:
                named[entry.job] = ids
        return named

    def accounts(self):
        """For each account: its name and share, and by key its total, its use and its room."""
        cdef Quotas q = self.quotas
        cdef AccountRecord account
        cdef list found = []
        cdef int k
        _guard = enter_call(self.graph)
        if q is not None:
            charge_jobs(self)
        for account in () if q is None else q.accounts:
            figures = [
                (account.total.at[k], q.used.at[account.first + k], quota_room(q.used, account, k))
                for k in range(q.keys)
            ]
            share = share_of(q, q.used, account)
            found.append((account.name, share, dict(zip(q.key_names, figures))))
        return found

    def next_promise(self):
        """The earliest promised start after now, or infinity."""
        cdef double first = INFINITY
        cdef Entry entry
        _guard = enter_call(self.graph)
        for entry in self.promised:
            if entry.standing.promise > self.graph.clock:
                first = min(first, entry.standing.promise)
        return first

    def entry(self, job):
        """The Entry of a job that waits, or that this line started and that still runs."""
        id = job_id(job)
        _guard = enter_call(self.graph)
        cdef Entry entry = self.waiting.get(id) or self.started.get(id)
        if entry is None or not entry.standing.is_waiting and job_of(self.graph, entry) == NONE:
            raise UnknownJobError(f"no job {quote(id)} waits in the queue, or runs from it")
        return entry

    def entries(self):
        """The Entries of the waiting jobs, in the order of service."""
        _guard = enter_call(self.graph)
        return self.order[:]

    def dump(self, list entries):
        """For a journal: the line's settings, and some entries, or with None all of them."""
        _guard = enter_call(self.graph)
        return dump_line(self, entries)

    def load(self, settings, list records not None, list arguments not None):
        """Fill a new line from a journal's records, with the arguments of `add` for each."""
        cdef list entries = [
            new_entry(self, job, <Query?>request, priority, policy, data, account, preemptible)
            for job, request, priority, policy, data, account, preemptible in arguments
        ]
        _guard = enter_call(self.graph, CHANGING)
        load_line(self, settings, records, entries)

    def __len__(self):
        _guard = enter_call(self.graph)
        return len(self.order)

    def __contains__(self, job):
        id = job_id(job)
        _guard = enter_call(self.graph)
        return id in self.waiting


cdef Entry new_entry(
    LineState line, job, Query request, priority, policy, data, account, bint preemptible
):
    """An entry that is in no list yet. This runs Python code, so comes before a call is entered."""
    cdef Query query = request._kind or line.graph._hook("kind", request)
    cdef Entry entry = Entry.__new__(Entry, ENGINE_ONLY)
    entry.job, entry.request, entry.priority, entry.data = job_id(job), request, priority, data
    entry.limit = INFINITY if request._duration is None else request._duration
    entry.rank = UNRANKED if line.is_ranked_by_caller else priority
    entry.account, entry.preemptible = account, preemptible
    entry.may_borrow = preemptible or not line.preempts
    if line.quotas is not None:
        entry.account_record = line.quotas.leaves[account]
    key = id(query) if policy is None else (id(query), policy)
    cdef JobClass job_class = line.classes.get(key) or new_class(key, query, policy)
    entry.own_class = entry.job_class = job_class
    return entry


cdef int join_line(LineState line, Entry entry) except -1:
    """Have a new entry wait, once it has its serial."""
    cdef JobClass job_class = line.classes.get(entry.own_class.key, entry.own_class)
    entry.own_class = entry.job_class = job_class
    entry.standing.promise, entry.standing.ranked_in = NEVER, line.passes
    log_entry(line, entry)
    list_entry(line, entry)
    line.may_have_unreported |= job_class.error is not None
    if line.quotas is not None or line.order[len(line.order) - 1] is not entry:
        line.is_reordered, line.is_settled = True, False
    return 0


cdef int cancel_entry(LineState line, Entry entry) except -1:
    cdef State g = line.graph
    cdef int32_t j = job_of(g, entry)
    g.phase, line.is_settled = CHANGING, False
    if j != NONE and g.job_table[j].state == RESERVED:
        close_job(g, j)
    if entry.standing.job_serial in g.started_promises:
        if line.quotas is not None:
            charge_jobs(line)
        return note_started_by_caller(line, entry)
    forget_victims(line, entry)
    record_promise(line, entry, NEVER)
    return unlist_entry(line, entry)


cdef Entry waiting_entry(LineState line, id):
    if id not in line.waiting:
        raise UnknownJobError(f"no waiting job {quote(id)}")
    return line.waiting[id]


cdef list make_pass(LineState line, bint is_watched):
    cdef State g = line.graph
    _guard = enter_call(g)
    if not (line.order or line.untold or line.extensions != g.extensions):
        return []
    cdef Walk w = new_walk(line)
    cdef Entry entry
    cdef Savepoint before = begin_transaction(g)
    try:
        entry = run_pass(w)
        if is_watched:
            pin_all(w)
    except BaseException as error:
        abandon(g, &before, error)
    end_transaction(g)
    g.phase = CHANGING
    log_pass(line)
    line.endless, line.stopped_at, line.is_reordered = w.endless, entry, False
    line.changes, line.clock, line.had_bookings = line.supply.changes, g.clock, w.has_bookings
    line.extensions, line.lacked_effort = g.extensions, w.preempting_effort > PREEMPTING_EFFORT
    if w.claims is not None:
        line.claims = list(w.claims.values())
    line.passes, line.is_settled = line.passes + 1, not w.has_moved_promises
    if len(line.started) > 2 * len(g.job_indexes) + PATIENCE:
        line.started = {id: entry for id, entry in line.started.items() if job_of(g, entry) != NONE}
    if is_watched:
        line.untold = [held for held in line.untold if is_still_held(g, held)]
        line.untold += [allocation_of(g, job_of(g, entry)) for entry in w.started]
    return [entry.job for entry in w.started]


cdef inline bint is_still_held(State g, Allocation held) except -1:
    return g.job_indexes.get(held.id, NONE) != NONE


cdef dict make_forecast(LineState line, double depth):
    cdef State g = line.graph
    _guard = enter_call(g)
    cdef Walk w = new_walk(line)
    cdef bint was_quiet = w.is_quiet
    cdef dict starts = None
    cdef Savepoint before = begin_transaction(g)
    try:
        starts = forecast_starts(w, depth, in_order=line.has_one_promise and not line.backfills)
    except BaseException as error:
        abandon(g, &before, error)
    finish_transaction(g, &before, keep=False)
    line.epoch += 1
    line.is_settled, line.changes = was_quiet, line.supply.changes
    return starts


cdef int abandon(State g, const Savepoint* before, error) except -1:
    """Undo a walk that an error has ended, and raise that again.

    A change that ran out of memory half-way can't be undone, and leaves the graph BROKEN.
    """
    cdef bint is_torn = g.phase == CHANGING and isinstance(error, (MemoryError, RecursionError))
    finish_transaction(g, before, keep=is_torn)
    g.phase = CHANGING if is_torn else READING
    raise error


cdef int set_aside(LineState line, error) except -1:
    """Have passes skip the class whose search raised an error. Any other error is raised again."""
    cdef str message = str(error)
    _guard = enter_call(line.graph)
    if line.searched is None or line.searched.error is not None:
        raise error
    for job_class in [line.searched, *line.searched.narrowed.values()]:
        (<JobClass>job_class).error = message
    line.may_have_unreported = True
    return 0


cdef int report_errors(LineState line) except -1:
    """Raise for the jobs of one class that has been set aside, unless the caller knows of them."""
    cdef JobClass job_class
    cdef Entry entry
    if not line.may_have_unreported:
        return 0
    _guard = enter_call(line.graph)
    for job_class in line.classes.values():
        if job_class.error is not None:
            if jobs := [entry.job for entry in job_class.entries if not entry.is_reported]:
                more = f" and {len(jobs) - 1} more" if len(jobs) > 1 else ""
                error = FormatError(f"job {quote(jobs[0])}{more} can't start: {job_class.error}")
                error.jobs = jobs
                for entry in job_class.entries:
                    entry.is_reported = True
                raise error from FormatError(job_class.error)
    line.may_have_unreported = False
    return 0
