# A pass: which waiting jobs start now, and what the rest are promised.
#
# The first jobs that can't start are each promised a start. A pass takes each promise in turn, and
# asks for the earliest start that keeps all the others. The old time is still open unless something
# has gone wrong, so promises only move earlier, and one that can't be kept is planned around the
# rest. Others' promises are withdrawn only for a job that has overtaken them, or that is *wronged*:
# kept from its start by a late pass, an overrun or a running job's longer limit. The exception is
# an overrun that is found just as the job is due, which the published algorithm plans around the
# rest.
#
# A job that waits for one with no limit takes its turn without a promise; see spare.pyx. A job that
# no release would help is stuck: it is promised nothing, and doesn't count.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t


cdef Entry run_pass(Walk w):
    """Returns the job behind which nothing could start, or None."""
    reconcile(w)
    if w.line.preempting:
        settle_preemptions(w)
    w.preempts = w.line.preempts
    cdef Entry last = serve_line(w)
    while w.line.preempting and drop_unfair_preemptions(w):
        w.line.walks += 1
        last = serve_line(w)
    return last


cdef Entry serve_line(Walk w):
    """Give each job its turn. Returns the one behind which nothing could start, or None."""
    if w.preempts:
        survey_accounts(w)
    cdef Entry entry, last = plan_in_order(w)
    if last is None:
        return None
    if w.line.backfills:
        backfill(w, last)
        return None
    for entry in [each for each in w.line.promised if comes_after(w, each, last)]:
        if entry.standing.promise != NEVER:
            start = take_turn(w, entry, w.graph.clock)
            if entry.standing.is_waiting:
                end_turn(w, entry, start)
    return last


cdef int reconcile(Walk w) except -1:
    """Allow for pins that the caller has started, released, displaced or broken."""
    cdef State g = w.graph
    cdef LineState line = w.line
    cdef list lost = []
    cdef int32_t j, pins = 0
    cdef Entry entry
    if w.is_quiet:
        w.has_bookings = line.had_bookings
        return 0
    for entry in line.promised[::-1] + list(line.preempting.values()):
        is_hopeless(w, entry.job_class)
        if not entry.standing.job_serial:
            continue
        if entry.standing.job_serial in g.started_promises:
            note_started_by_caller(line, entry)
        elif entry.victims is not None:
            continue
        elif (j := job_of(g, entry)) == NONE or not is_intact(g, j):
            unpin(w, entry)
            lost.append(entry)
        else:
            pins += 1
    w.has_bookings = g.bookings > pins
    if lost and w.quotas is not None:  # the other pins may be moved, within their claims
        forget_claims(w)
        for entry in line.promised:
            claim_pin(w, entry)
    if lost and not pin_some(w, lost, UNLIMITED) and line.extensions == g.extensions:
        for entry in lost:
            if job_of(g, entry) == NONE and entry.standing.promise >= g.clock:
                withdraw(w, entry)
    return 0


cdef Entry plan_in_order(Walk w):
    """Start or plan for jobs from the first. Returns the one that took the last place, or None.

    The first time that a promise slips or is withdrawn, it begins again, since the jobs ahead were
    planned around that.
    """
    cdef LineState line = w.line
    cdef bint has_slipped, is_wronged, has_withdrawn, may_begin_again = True
    cdef double old, start
    cdef Entry entry
    begin_turns(w)
    while (entry := next_turn(w)) is not None:
        old = entry.standing.promise
        if w.preempts and old == NEVER and not may_start_within_quota(w, entry):
            if preempt_for(w, entry):  # so it needs no later start
                continue
        start = take_turn(w, entry, w.graph.clock)
        if not entry.standing.is_waiting:
            continue
        has_slipped = old != NEVER and not NEVER < start <= old
        if has_slipped and old == w.graph.clock:  # unless that leaves it no time at all
            has_slipped = start == INFINITY or start == NEVER and w.quotas is not None
        is_wronged = has_slipped and is_kept_out(line, old)
        has_withdrawn = start != NEVER and withdraw_behind(w, entry, is_wronged)
        if w.quotas is not None and old == NEVER:
            has_withdrawn |= withdraw_from_borrowers(w, entry, start)
        if is_wronged and w.has_bookings:
            has_withdrawn |= drop_other_queues_pins(w, entry, promised_at=old)
        has_passed_any = w.places or w.quotas is not None
        if may_begin_again and (has_withdrawn or has_slipped and has_passed_any):
            may_begin_again = False
            line.walks += 1
            begin_turns(w)
        elif not has_withdrawn:
            if preempt_for(w, entry):
                start = NEVER
            end_turn(w, entry, start)
            if take_place(w, entry, start):
                return entry
    return None


cdef bint is_kept_out(LineState line, double promise) noexcept:
    """Whether a promise that has slipped is late, or may have met an overrun or a longer limit."""
    cdef State g = line.graph
    cdef int32_t j
    for j in range(len(g.job_ids) if g.clock <= promise < soon(g) else 0):
        if g.job_table[j].state == RUNNING and g.job_table[j].end <= g.clock:
            return True
    return promise < g.clock or line.extensions != g.extensions


cdef double plan_entry(Walk w, Entry entry, double earliest) except -2:
    """As `book`, whether or not a job has a promise."""
    cdef double start, old = entry.standing.promise
    if old == NEVER:
        return book(w, entry, earliest)
    if w.is_quiet and old >= soon(w.graph):
        return old
    if (start := book_again(w, entry, earliest)) != old:
        note_more_room(w)
    return start


cdef bint take_place(Walk w, Entry entry, double start) except -1:
    """Count a job that goes on waiting. Returns whether that has filled the last place."""
    if start == INFINITY and entry.job_class.endless_in != w.line.walks:
        entry.job_class.endless_in = w.line.walks
        w.endless.append(entry)
        if w.line.backfills and len(w.endless) < w.line.depth:
            return False  # the one promise goes to a job that can use it
    elif start in (INFINITY, NEVER):
        return False
    w.places += 1
    return w.places >= w.line.places


cdef bint withdraw_behind(Walk w, Entry entry, bint is_wronged) except -1:
    """Withdraw the promises that must give way to a job which can't start. False if none must."""
    cdef LineState line = w.line
    cdef bint all_must = is_wronged or line.has_one_promise, has_withdrawn = False
    cdef Entry other
    for other in line.promised[::-1] if all_must or line.is_reordered else ():
        if comes_after(w, other, entry):
            if all_must or is_ahead(entry, other) and not was_ahead(line, entry, other):
                withdraw(w, other)
                has_withdrawn = True
    if has_withdrawn:
        note_more_room(w)
    return has_withdrawn


cdef bint drop_other_queues_pins(Walk w, Entry wronged, double promised_at) except -1:
    """Drop those that were due after a job's promise, and may now keep it out. False if none did.

    Otherwise two queues whose passes are late could each plan the other's job ahead for ever.
    """
    cdef State g = w.graph
    cdef double end = end_after(g, g.clock, wronged.limit)
    cdef int32_t j, before = g.promises
    cdef Entry entry
    for j in range(len(g.job_ids)):
        if is_promise(&g.job_table[j]) and promised_at < g.job_table[j].start < end:
            if (entry := w.line.waiting.get(g.job_ids[j])) is None or job_of(g, entry) != j:
                g.phase = CHANGING
                close_job(g, j)
                note_more_room(w)
    return g.promises != before


cdef int backfill(Walk w, Entry head) except -1:
    """Start, in their turns, the jobs behind the first that keep its promise."""
    cdef Entry entry
    begin_backfill(w, head)
    while (entry := next_turn(w)) is not None:
        if not (start_or_probe(w, entry) if w.quotas is None else start_within_quota(w, entry)):
            preempt_for(w, entry)
        entry.walked_in = w.line.walks
    return 0


cdef inline bint start_or_probe(Walk w, Entry entry) except -1:
    """As `start_now`, but from a refusal it learns what it can of the job's class."""
    if cannot_start(w, entry.job_class, entry.limit):
        return False
    if start_now(w, entry):
        return True
    probe_shortest(w, entry)
    return False


cdef int probe_shortest(Walk w, Entry refused) except -1:
    """Once in a walk, see whether the refusal of one job goes for the shortest of its class too."""
    cdef JobClass job_class = refused.job_class
    cdef Availability profile
    cdef bint may_start
    if job_class.probed_in == w.line.walks:
        return 0
    job_class.probed_in = w.line.walks
    cdef double limit = shortest_limit(job_class)
    if cannot_start(w, job_class, limit) or limit == INFINITY:
        return 0
    cdef double end = end_after(w.graph, w.graph.clock, limit)
    if (profile := exact_availability(w, job_class)) is not None:
        may_start = lasts_until(profile, job_class, end)
    elif may_pass_by_moving(w, job_class, end):
        may_start = has_room_for_an_instant(w, job_class)
    else:
        may_start = fit_at(w, prepare_search(w, job_class), w.graph.clock, limit) is not None
    if not may_start:
        refuse(&job_class.no_room, w.line.epoch, limit)
    return 0


cdef dict forecast_starts(Walk w, double depth, bint in_order):
    """The promises that stand, and for the jobs after them, what they would be promised.

    It books those jobs, so the caller must roll it back.
    """
    cdef dict starts = {}
    cdef double start, earliest = w.graph.clock
    cdef Entry entry
    reconcile(w)
    for entry in sorted(w.line.preempting.values()):
        if len(starts) < depth:
            starts[entry.job] = earliest
    begin_turns(w)
    while len(starts) < depth and len(w.endless) < depth and (entry := next_turn(w)) is not None:
        if (start := entry.standing.promise) == NEVER:
            start = take_turn(w, entry, earliest)
        if entry.standing.is_waiting:
            end_turn(w, entry, start)
        take_place(w, entry, start)
        if start == INFINITY and in_order:
            break
        if start not in (INFINITY, NEVER):
            starts[entry.job] = start = max(start, w.graph.clock)
            earliest = start if in_order else earliest
    return starts


cdef Entry barrier_of(Walk w, Entry entry):
    """The job that the last pass would not let one by, for which there is room; or None."""
    cdef LineState line = w.line
    cdef Entry ahead
    if w.quotas is not None:
        forget_claims(w)
    for ahead in line.endless if entry.limit == INFINITY else ():
        if ahead.standing.is_waiting and had_turn_before(line, ahead, entry):
            w.endless.append(ahead)
            if not fits_in_spare(w, entry):
                return ahead
    ahead = line.stopped_at
    if ahead is not None and ahead.standing.is_waiting and had_turn_before(line, ahead, entry):
        return ahead
    return None if w.quotas is None else claimant_before(w, entry)


cdef bint fits_in_spare(Walk w, Entry entry) except -1:
    """Whether a job with no limit could start in what is spare, within any quota."""
    cdef JobClass job_class
    cdef Spare spare
    while (job_class := entry.own_class if w.quotas is None else class_now(w, entry)) is not None:
        if is_hopeless(w, job_class) or (spare := spare_for(w, job_class)) is None:
            break
        plan = prepare_search(w, job_class)
        limit_search(w.search, &spare.subtrees.picks)
        w.search.takes_least = True
        plan = fit_at(w, plan, w.graph.clock, INFINITY)
        w.search.takes_least = False
        if plan is None:
            break
        if w.quotas is None or is_fit_within_quota(w, entry):
            return True
        if not note_wants_now(w, job_class, entry.limit, amounts_of_fit(w)):
            break
    return False


cdef bint had_turn_before(LineState line, Entry ahead, Entry entry) except -1:
    """Whether a job that had a turn in the last pass came before another."""
    if ahead.account_record is entry.account_record:
        return is_ahead(ahead, entry)
    return entry.walked_in != ahead.walked_in or entry.standing.promise == NEVER
